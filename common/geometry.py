"""Places and motions on the floor: x is ahead, y to the left, and a positive turn is to the left.

A point or a vector is a complex number, x + y·j. Methods that take points take an array of them too.
"""

import cmath
import math
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

PointOrPoints = TypeVar("PointOrPoints", complex, NDArray[np.complex128])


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
    def centre(self) -> complex:
        """The point that a turning robot goes round."""
        return 1j * self.velocity / self.turn

    def at(self, point: complex) -> "Twist":
        """Return the same motion as the twist of another point of the robot."""
        return Twist(self.ahead - self.turn * point.imag, self.sideways + self.turn * point.real, self.turn)

    def pose_after(self, seconds: float) -> Pose:
        """Return where this twist leads from the origin. The time may be negative."""
        half = self.turn * seconds / 2
        # The arc's chord, in the form that keeps its digits in a slight turn.
        chord = cmath.rect(seconds * (math.sin(half) / half if half else 1.0), half)
        return Pose.at(self.velocity * chord, 2 * half)


ORIGIN, STANDSTILL = Pose(0.0, 0.0, 0.0), Twist()
