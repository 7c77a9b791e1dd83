"""The walls, standing obstacles and people of one episode, and where each is at any time."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Points
from brakelab.sim.scene.walks import Disc as Disc
from brakelab.sim.scene.walks import RobotInSight, Walk
from brakelab.sim.scene.walls import NO_WALLS, Walls

PIECE_HEIGHT = 0.4  # m, of the leg that commissioning engineers stand on the floor


class Surroundings:
    """Discs, each given by the fields of a `Disc`, among walls.

    To a sensor, all are `height` m high: by default, as a test piece is.
    """

    def __init__(
        self, discs: Iterable[Sequence[Any]] = (), walls: Walls = NO_WALLS, height: float = PIECE_HEIGHT
    ) -> None:
        self.height = height
        listed = [Disc(*disc) for disc in discs]
        self.walls, self.radii = walls, np.array([each.radius for each in listed], float)
        self.is_person = np.array([each.speed is not None for each in listed], bool)
        self.top_speed = max((each.speed or 0.0 for each in listed), default=0.0)
        self.leaves = np.full(len(listed), np.inf)  # s at which each has left the scene
        self._origins: Points = np.array([complex(each.x, each.y) for each in listed], complex)
        self._walks = {index: Walk(each, walls) for index, each in enumerate(listed) if each.speed}
        self.cue(0.0, 0.0)

    def cue(self, progress: float, time: float, robot: RobotInSight | None = None) -> None:
        """Let people set off, or react to the robot, now that it has come `progress` m along its route."""
        for index, walk in self._walks.items():
            if self.leaves[index] > time:
                walk.cue(progress, time, robot)

    def centres(self, times: float | Floats) -> Points:
        """Return each disc's centre at a time, or a row of them for each of a column of times."""
        if not self._walks:
            return self._origins
        centres = self._origins + 0 * times
        for index, walk in self._walks.items():
            centres[..., index : index + 1] = np.interp(times, walk.times, walk.places)
        return centres

    def present(self, time: float) -> tuple[Points, Floats]:
        """Return the centres and radii of the discs that are in the scene at a time."""
        there = self.leaves > time
        return self.centres(time)[there], self.radii[there]
