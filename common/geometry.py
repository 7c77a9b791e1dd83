"""Places and motions on the floor: x is ahead, y to the left, and a positive turn is to the left."""

from typing import NamedTuple


class Pose(NamedTuple):
    """A place in metres, and a heading in radians that is never wrapped."""

    x: float
    y: float
    heading: float


class Twist(NamedTuple):
    """A velocity in the robot's own frame: `ahead` and `sideways` in m/s, and `turn` in rad/s."""

    ahead: float = 0.0
    sideways: float = 0.0
    turn: float = 0.0


ORIGIN, STANDSTILL = Pose(0.0, 0.0, 0.0), Twist()
