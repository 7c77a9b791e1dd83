"""What the closed loop asks of every kind of sensor: points, and its own worst case."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np
from shapely.geometry.base import BaseGeometry

from brakelab.common.arrays import Floats, Integers
from brakelab.common.geometry import Points, Pose, as_pairs
from brakelab.ros.nav2.chain import Intake
from brakelab.sim.scene.contact import Poses
from brakelab.sim.scene.surroundings import PIECE_HEIGHT, Surroundings
from brakelab.sim.sensors.range_errors import NoiseDraws
from brakelab.worlds import Conditions

RAYS = 4  # cast for each beam of a worst case. Fewer would waste up to a beam, and more take longer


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


class ErrorBounds(ABC):
    """A source at its worst. Its oldest message is `age` s old, and each point may be an outlier."""

    age: float
    outlier_rate: float

    @abstractmethod
    def error(self, distance: Floats) -> tuple[Floats, Floats]:
        """Return the least and the most (m) that is added to a reading of each distance."""

    @abstractmethod
    def rays(
        self, centres: Points, radius: float, most: int, height: float = PIECE_HEIGHT
    ) -> tuple[Points, Points]:
        """Return the nearest and the farthest points that a post may give, a row for each of its `centres`.

        Wherever the beams fall, `RAYS` × n + 1 of these points mean n real beams. The rest are NaN.
        """

    def points_per_beam(self, short: Points, long: Points) -> Integers | int:
        """Return the fewest points that each of those beams gives, for each row of `rays`."""
        return 1


class Source(ABC):
    """A sensor at a `mount` on the robot, with so many `beams` that read from `nearest` to `farthest` m.

    The beams are `spacing` rad apart. Its `faults` are the number of its errors that are random. Its
    `kind` is the type of the monitor's sources that can read it, and `intake` holds their settings.
    """

    kind: Literal["scan", "pointcloud", "range"] = "scan"
    intake = Intake()
    topic: str
    mount: complex
    height: float | None  # m above the floor
    beams: int
    spacing: float
    nearest: float
    farthest: float
    faults: int

    def read_by(self, intake: Intake) -> Self:
        """Return it as one of the monitor's sources has it."""
        source = copy(self)
        source.intake = intake
        return source

    @abstractmethod
    def describe(self) -> str:
        """Say in one line where it is and what it sees."""

    @abstractmethod
    def view(self) -> BaseGeometry:
        """Return the floor, in the robot's frame, on which it sees a standing test piece."""

    @abstractmethod
    def noise_counts(self) -> dict[str, int]:
        """Return how many uniform draws an episode takes from each of its streams."""

    @abstractmethod
    def start(self, conditions: Conditions, drawn: NoiseDraws) -> Feed:
        """Return its messages in a run with these conditions and draws."""

    @abstractmethod
    def bounds(self, chance: float, each_reading: float | None = None) -> ErrorBounds:
        """Return its worst case. Each error may be worse with this chance, and noise with `each_reading`."""
