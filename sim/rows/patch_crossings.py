"""A stop that really crosses the edge of a patch, for its trace. No bound may rest on such stops."""

from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.sim.engine.floor import FrictionMap, worst_floors
from brakelab.sim.rows.result_columns import Columns
from brakelab.sim.simulator import Simulator, Stop
from brakelab.worlds import Conditions


class Crossing(NamedTuple):
    """The stop, its floor, and where the front and the rear braked axle start, in metres from the bumper."""

    stop: Stop
    floor: FrictionMap
    axles: tuple[float, float]

    @classmethod
    def of(cls, simulator: Simulator, conditions: Conditions, speed: float, share: float) -> "Crossing":
        """Brake so that the front axle meets an edge. `share` (0 to 1) picks the edge, and how soon."""
        body, edges = (
            simulator.body,
            [at for gap, length, _ in conditions.patches for at in (gap + length, gap)],
        )
        front, rear = (body.braked[end].x - body.front for end in (0, -1))
        index, part = divmod(share * len(edges), 1)
        shortest, longest = sorted(simulator.stop(each, speed).distance for each in worst_floors(conditions))
        wall = 2 * longest + 1  # it places the patches, and only a robot that cannot stop gets there
        shift = wall - (front + part * shortest) - edges[int(index)]
        patches = tuple((gap + shift, length, grip) for gap, length, grip in conditions.patches)
        placed = conditions._replace(patches=patches, obstacle=())
        return cls(simulator.stop(placed, speed, wall, True), FrictionMap(placed, wall, 1), (front, rear))

    def frictions(self, positions: Floats) -> Columns:
        """Return the friction under each of the two axles, with the robot at these positions."""
        return {
            f"friction_{name}": np.array(
                [self.floor.stretch(place)[0] for place in (positions + axle).tolist()]
            )
            for name, axle in zip(("front", "rear"), self.axles, strict=True)
        }


def crossing_columns(crossings: list[Crossing]) -> Columns:
    """Return how each ended, under names that `fit` does not take for a stop's."""
    stops = [each.stop for each in crossings]
    return {
        "crossing_length": np.array([stop.distance if stop.outcome == "safe" else np.nan for stop in stops]),
        "crossing_tipped": np.array([stop.outcome == "tipped" for stop in stops]),
    }
