"""What the closed loop gets from every kind of sensor: messages that give points."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Points, Pose, as_pairs
from brakelab.ros.nav2.chain import Intake
from brakelab.sim.scene.contact import Poses
from brakelab.sim.scene.surroundings import Surroundings


class Scan(NamedTuple):
    """A sensor's message. As in ROS, a range is inf where nothing is in reach, and -inf where too near.

    A beam that the robot itself blocks is -inf too.
    """

    topic: str
    time: float  # s at which it was taken
    ranges: Floats  # m along each beam
    angles: Floats  # rad of each beam from the robot's x axis
    position: tuple[float, float]  # m, of the sensor on the robot
    pose: Pose  # of the robot at that time
    farthest: float = math.inf  # m that the sensor reads
    as_taken_in: "Callable[[Scan, Intake], Scan | None] | None" = None  # for a cloud or a range

    def taken_in(self, intake: Intake) -> "Scan | None":
        """Return a range for each point that the monitor makes of it, or None if it is invalid."""
        return self.as_taken_in(self, intake) if self.as_taken_in else self

    def points(self, pose: Sequence[float] | None = None) -> Floats:
        """Return the (x, y) of each return in the robot's frame: at that time, or once it is at `pose`."""
        hit = np.isfinite(self.ranges)
        places = complex(*self.position) + self.ranges[hit] * np.exp(1j * self.angles[hit])
        return as_pairs(places if pose is None else self.seen_from(pose, places))

    def seen_from(self, pose: Sequence[float], places: Points) -> Points:
        """Move places from the robot's frame at this scan into its frame at another pose."""
        return Pose(*self.pose).relative_to(Pose(*pose)).to_world(places)

    def __repr__(self) -> str:
        return f"Scan('{self.topic}', time={self.time:.3f}, {len(self.ranges)} ranges)"


class Feed(Protocol):
    """A source's messages during one run."""

    def latest(self, now: float, poses: Poses, surroundings: Surroundings) -> Scan:
        """Return the newest one that has arrived. `now` must not go back, and `poses` must reach it."""
