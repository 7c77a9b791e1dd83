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
        self._walks = {index: Walk(each, walls) for index, each in enumerate(listed) if each.speed}
        self._heeding = list(self._walks)
        # Each disc's latest straight leg, so that a crowd moves at once and only those who turn are asked.
        self._begins, self._ends = np.zeros(len(listed)), np.full(len(listed), np.inf)
        self._starts: Points = np.array([complex(each.x, each.y) for each in listed], complex)
        self._velocities = np.zeros(len(listed), complex)
        self.cue(0.0, 0.0)

    def cue(self, progress: float, time: float, robot: RobotInSight | None = None) -> None:
        """Let people set off, or react to the robot, now that it has come `progress` m along its route."""
        for index in self._heeding:
            if self.leaves[index] > time:
                self._walks[index].cue(progress, time, robot)
                self._ends[index] = -np.inf
        self._heeding = [index for index in self._heeding if not self._walks[index].planned]

    def centres(self, times: float | Floats) -> Points:
        """Return each disc's centre at a time, or a row of them for each of a column of times."""
        if not self._walks:
            return self._starts
        centres, moments = self._starts + self._velocities * (times - self._begins), np.ravel(times).tolist()
        first, last = min(moments, default=0.0), max(moments, default=0.0)
        for index in np.flatnonzero((first < self._begins) | (last >= self._ends)).tolist():
            if walk := self._walks.get(index):
                centres[..., index : index + 1] = np.interp(times, walk.times, walk.places)
                leg = walk.leg(max(last, 0.0))
                self._begins[index], self._ends[index], self._starts[index], self._velocities[index] = leg
        return centres

    def present(self, time: float) -> tuple[Points, Floats]:
        """Return the centres and radii of the discs that are in the scene at a time."""
        there = self.leaves > time
        return self.centres(time)[there], self.radii[there]
