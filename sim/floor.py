"""The friction at each place along the robot's way."""

import math
from bisect import bisect_right

from brakelab.worlds import Conditions


class Floor:
    """A floor with patches, measured from a wall at `end`. Where they overlap, the slipperiest counts."""

    def __init__(self, conditions: Conditions, end: float) -> None:
        patches = [(end - gap - length, end - gap, grip) for gap, length, grip in conditions.patches]
        self._edges = [-math.inf, *sorted({edge for patch in patches for edge in patch[:2]}), math.inf]
        self._frictions = [
            min([grip for start, stop, grip in patches if start <= edge < stop], default=conditions.friction)
            for edge in self._edges
        ]

    def stretch(self, place: float) -> tuple[float, float, float]:
        """Return the friction at this place, and where the stretch that has it begins and ends."""
        index = bisect_right(self._edges, place)
        return self._frictions[index - 1], self._edges[index - 1], self._edges[index]
