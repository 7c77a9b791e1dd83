"""Places and motions on the floor: x is ahead, y to the left, and a positive turn is to the left.

A point or a vector is a complex number, x + y·j. Methods that take points take an array of them too.
An array of poses has x, y and heading along its last axis.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brakelab.common.arrays import Floats

Points = NDArray[np.complex128]
Range = tuple[float, float]  # from the lowest to the highest
PointOrPoints = TypeVar("PointOrPoints", complex, Points)
# A polygon stands for a circle if it has so many corners, and its sides all reach this share of the radius.
ROUND_CORNERS, ROUNDNESS = 12, 0.97


class Pose(NamedTuple):
    """A place in metres, and a heading in radians that is never wrapped. It is also a frame."""

    x: float
    y: float
    heading: float

    @classmethod
    def at(cls, place: complex, heading: float = 0.0) -> "Pose":
        """Return the pose at a point."""
        return cls(place.real, place.imag, heading)

    @property
    def place(self) -> complex:
        """Its point."""
        return complex(self.x, self.y)

    def to_world(self, points: PointOrPoints) -> PointOrPoints:
        """Move points from this pose's own frame into the frame that the pose is given in."""
        return points * cmath.rect(1, self.heading) + self.place

    def to_local(self, points: PointOrPoints) -> PointOrPoints:
        """Move points into this pose's own frame. It undoes `to_world`."""
        return (points - self.place) * cmath.rect(1, -self.heading)

    def compose(self, local: "Pose") -> "Pose":
        """Return a pose that is given in this one's own frame, in the frame that this one is given in."""
        return Pose.at(self.to_world(local.place), self.heading + local.heading)

    def relative_to(self, base: "Pose") -> "Pose":
        """Return this pose in the frame of `base`. It undoes `base.compose`."""
        return Pose.at(base.to_local(self.place), self.heading - base.heading)

    def inverse(self) -> "Pose":
        """Return the origin as seen from this pose."""
        return ORIGIN.relative_to(self)


class Twist(NamedTuple):
    """A velocity in the robot's own frame: `ahead` and `sideways` in m/s, and `turn` in rad/s."""

    ahead: float = 0.0
    sideways: float = 0.0
    turn: float = 0.0

    @property
    def velocity(self) -> complex:
        """The velocity of the frame's origin, in m/s."""
        return complex(self.ahead, self.sideways)

    @property
    def speed(self) -> float:
        """The origin's speed over the floor in m/s, which is negative if it goes more backward than aside."""
        return abs(self.velocity) * (-1 if -self.ahead > abs(self.sideways) else 1)

    def scaled(self, share: float) -> "Twist":
        """Return the motion along the same arc, at a share of the speed."""
        return Twist(self.ahead * share, self.sideways * share, self.turn * share)

    def in_words(self, spec: str = ".3g") -> str:
        """Return it with its units, in a format of numbers."""
        aside = f", {self.sideways:{spec}} m/s to the left" * bool(self.sideways)
        return f"{self.ahead:{spec}} m/s{aside}, {self.turn:{spec}} rad/s"

    def at(self, point: complex) -> "Twist":
        """Return the same motion as the twist of another point of the robot."""
        return Twist(self.ahead - self.turn * point.imag, self.sideways + self.turn * point.real, self.turn)


ORIGIN, STANDSTILL = Pose(0.0, 0.0, 0.0), Twist()


class Outline(NamedTuple):
    """A body seen from above: all that lies within `padding` m of the polygon of its `corners`."""

    corners: Points
    padding: float = 0.0

    @classmethod
    def of(cls, corners: Sequence[Sequence[float]]) -> "Outline":
        """Take a polygon's (x, y). Many corners on a circle about the origin stand for that circle."""
        points = np.array([complex(*corner) for corner in corners])
        radius, nearest = abs(points).max(), abs(points + np.roll(points, 1)).min() / 2
        if len(points) >= ROUND_CORNERS and nearest >= ROUNDNESS * radius * math.cos(math.pi / len(points)):
            return cls(np.zeros(1, complex), float(radius))
        return cls(points)

    @property
    def radius(self) -> float:
        """How far it reaches from the origin, in m."""
        return float(abs(self.corners).max()) + self.padding


def as_pairs(points: Points) -> Floats:
    """Return a row of x and y for each point."""
    return np.ascontiguousarray(points).view(float).reshape(-1, 2)


def as_points(pairs: ArrayLike) -> Points:
    """Return rows of (x, y) as points."""
    return np.asarray(np.asarray(pairs) @ np.array([1, 1j]))


def placed(poses: Floats, points: Points) -> Points:
    """Return `to_world` of some points, along a new last axis, for each of an array of poses."""
    return np.asarray(poses[..., :1] + 1j * poses[..., 1:2] + np.exp(1j * poses[..., 2:]) * points)


def composed(first: Floats, poses: Floats) -> Floats:
    """Return `compose` for arrays of poses."""
    place = placed(first, poses[..., :1] + 1j * poses[..., 1:2])
    return np.concatenate([place.real, place.imag, first[..., 2:] + poses[..., 2:]], axis=-1)


def arcs(velocity: ArrayLike, turn_rate: ArrayLike, seconds: ArrayLike) -> Floats:
    """Return the poses that arrays of velocities (m/s) and turn rates lead to from the origin, in a time."""
    heading = np.multiply(turn_rate, seconds)
    place = np.multiply(velocity, seconds) * np.sinc(heading / math.tau) * np.exp(0.5j * heading)
    return np.stack(np.broadcast_arrays(place.real, place.imag, heading), axis=-1)


@cache
def directions(fineness: int) -> Floats:
    """Return rows of vectors that point to a grid on a cube, with `2 * fineness` steps to an edge."""
    grid = np.array(list(product(range(-fineness, fineness + 1), repeat=3)))
    return np.asarray(np.tan(grid[abs(grid).max(axis=1) == fineness] * math.pi / 4 / fineness))


def outermost(points: Floats, ways: Floats) -> Floats:
    """Return the column of points in space that lies farthest in each way, once they are scaled to a cube."""
    ways = ways / (np.ptp(points := np.ascontiguousarray(points), axis=1) + 1e-12)
    blocks = np.array_split(ways, len(ways) // 24 + 1)  # whose products fit the processor's cache
    return points[:, np.concatenate([(each @ points).argmax(axis=1) for each in blocks])]


@dataclass(frozen=True)
class Bicycle:
    """A robot that steers one axle, `wheelbase` m ahead of a fixed one, by up to `lock` rad.

    Its origin is `offset` m ahead of the fixed axle. A share of its driven wheels steer, and so `pull` it.
    The mean speed of the driven wheels is its *traction*. `curvature` (1/m) is the origin's tightest, if any.
    """

    wheelbase: float
    lock: float
    pull: float
    offset: float
    curvature: float | None

    def twists(self, traction: ArrayLike, angle: ArrayLike) -> Floats:
        """Return the speed ahead, a sideways speed of 0 and the turn rate, along a new first axis."""
        cosine, sine = np.cos(angle), np.sin(angle)
        speed = np.divide(traction, self.pull + (1 - self.pull) * cosine)
        return np.array([speed * cosine, 0 * speed, speed * sine / self.wheelbase])

    def controls(self, ahead: Floats, turn: Floats) -> tuple[Floats, Floats]:
        """Return the traction (m/s) and the steering angle (rad) that its controller makes of commands."""
        way = np.where(ahead < 0, -1, 1)
        angle = np.arctan2(way * turn * self.wheelbase, abs(ahead)).clip(-self.lock, self.lock)
        front = np.hypot(ahead, turn * self.wheelbase)
        front = np.minimum(front, abs(ahead) / math.cos(self.lock)) if self.curvature else front
        return ahead + self.pull * (way * front - ahead), angle
