"""How a robot moves on the floor at one moment.

A vector along the floor is a complex number: ahead + left·j.
"""

from dataclasses import dataclass
from typing import NamedTuple

Pair = tuple[complex, float]  # the velocity of the centre of mass and the turn rate, or how fast they change


class Lean(NamedTuple):
    """The attitude of a robot that has a foot off the floor, and how fast that changes."""

    height: float  # m, of the empty robot's centre of mass
    roll: float = 0.0  # rad, positive right side down
    pitch: float = 0.0  # rad, positive nose down
    rise: float = 0.0  # m/s
    tumble: complex = 0j  # rad/s about the level axes


@dataclass(slots=True)
class BodyMotion:
    """The speeds in the robot's own frame."""

    velocity: complex  # m/s of the centre of mass
    turn: float  # rad/s, positive to the left
    tyres: list[float]  # m/s at each wheel's surface
    lean: Lean | None = None
    angle: float = 0.0  # rad to the left, of a steered wheel on the centre line
    slips: list[float] | None = None  # m/s at which each tyre slides, once a `Stance` has worked that out

    def at(self, place: complex) -> complex:
        """Return the velocity of a place on the robot."""
        return self.velocity + 1j * self.turn * place

    def pace(self, radius: float) -> float:
        """Return the most that any place within `radius` of the centre of mass can move, in m/s."""
        return abs(self.velocity) + abs(self.turn) * radius
