"""The walls, standing obstacles and people of one episode, and where each is at any time."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Points
from brakelab.sim.scene.walls import NO_WALLS, Walls

PIECE_HEIGHT = 0.4  # m, of the leg that commissioning engineers stand on the floor


class Disc(NamedTuple):
    """A standing obstacle, or with a speed a person. The fields are the keys of `[[scene.people]]`."""

    x: float
    y: float
    radius: float
    heading: float = 0.0  # degrees
    speed: float = 0.0
    distance: float = math.inf
    start: float = 0.0
    after: float = 0.0


class Surroundings:
    """Discs, each given by the fields of a `Disc`, among walls.

    To a sensor, all are `height` m high: by default, as a test piece is.
    """

    def __init__(
        self, discs: Iterable[Sequence[float]] = (), walls: Walls = NO_WALLS, height: float = PIECE_HEIGHT
    ) -> None:
        self.height = height
        table = np.array([Disc(*disc) for disc in discs], float).reshape(-1, len(Disc._fields))
        x, y, self.radii, heading, self.speeds, self._distances, self._waits, self._after = table.T
        self._origins: Points = x + 1j * y
        self.walls, self._directions = walls, np.exp(1j * np.radians(heading))
        self.top_speed = float(self.speeds.max(initial=0.0))
        self.leaves = np.full(len(table), np.inf)  # s at which each has left the scene
        self._starts, self._next_cue = np.full(len(table), 1e9), 0.0
        self.cue(0.0, 0.0)

    def cue(self, progress: float, time: float) -> None:
        """Let those set off who have waited for the robot to come `progress` metres along its route."""
        if progress >= self._next_cue:
            due = (self._after >= self._next_cue) & (self._after <= progress)
            self._starts[due] = time + self._waits[due]
            self._next_cue = float(self._after[self._after > progress].min(initial=np.inf))

    def centres(self, times: float | Floats) -> Points:
        """Return each disc's centre at a time, or a row of them for each of a column of times."""
        if not self.top_speed:
            return self._origins
        walked = np.minimum(np.maximum(times - self._starts, 0.0) * self.speeds, self._distances)
        return np.asarray(self._origins + self._directions * walked)

    def present(self, time: float) -> tuple[Points, Floats]:
        """Return the centres and radii of the discs that are in the scene at a time."""
        there = self.leaves > time
        return self.centres(time)[there], self.radii[there]

    def walks(self, disc: int, time: float) -> bool:
        """Whether a disc is on its way at a time."""
        return bool(0 < (time - self._starts[disc]) * self.speeds[disc] < self._distances[disc])
