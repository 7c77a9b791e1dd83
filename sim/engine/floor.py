"""The friction at each place along the robot's way."""

import math
from bisect import bisect_right

from brakelab.worlds import Conditions


class FrictionMap:
    """The floor, and its friction under each axle. Where patches overlap, the slipperiest counts."""

    def __init__(self, conditions: Conditions, wall: float, axles: int) -> None:
        self.frictions = [conditions.friction] * axles
        self.next_edge = math.inf  # the robot's position when some axle meets other floor
        self.patched = bool(conditions.patches)
        if self.patched:
            # Patches lie by the wall, even where an obstacle comes first.
            end = max(wall, conditions.distance) if conditions.obstacle else wall
            patches = [(end - gap - length, end - gap, grip) for gap, length, grip in conditions.patches]
            self._edges = [-math.inf, *sorted({edge for patch in patches for edge in patch[:2]}), math.inf]
            covers = ([grip for start, stop, grip in patches if start <= edge < stop] for edge in self._edges)
            self._grips = [min(grips, default=conditions.friction) for grips in covers]

    def stretch(self, place: float) -> tuple[float, float, float]:
        """Return the friction at a place on a patched floor, and where its stretch begins and ends."""
        index = bisect_right(self._edges, place)
        return self._grips[index - 1], self._edges[index - 1], self._edges[index]

    def feel(self, position: float, hubs: list[float]) -> None:
        """Read the patches under these places of the axles, with the robot at this position."""
        self.next_edge = math.inf
        for axle, hub in enumerate(hubs):
            self.frictions[axle], _, end = self.stretch(hub)
            self.next_edge = min(self.next_edge, position + end - hub)


def worst_floors(conditions: Conditions) -> list[Conditions]:
    """Return the even floors that stand in for patches with no place: the slipperiest, then the grippiest."""
    frictions = [conditions.friction, *(patch[2] for patch in conditions.patches)]
    return [conditions._replace(friction=pick(frictions), patches=()) for pick in (min, max)]


def scaled_floor(conditions: Conditions, grip: float, rolling: float) -> Conditions:
    """Return the conditions with these shares of every friction and of the rolling resistance."""
    return conditions._replace(
        friction=conditions.friction * grip,
        rolling_resistance=conditions.rolling_resistance * rolling,
        patches=tuple((gap, length, friction * grip) for gap, length, friction in conditions.patches),
    )
