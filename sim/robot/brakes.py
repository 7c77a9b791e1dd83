"""The brake's law. A kind of brake is a piece that wraps the law so far, listed under its world key."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from brakelab.sim.robot.forecast import GrowingCurve, SpeedCurve
from brakelab.worlds import Conditions
from brakelab.worlds.schema import MAX_TORQUE


class TorqueLaw(Protocol):
    """The most that one wheel's motor can resist or push with."""

    def torque(self, tyre: float, radius: float, elapsed: float) -> float:
        """Return N·m, at a tyre speed of `tyre` m/s (never negative), `elapsed` s after it came on."""

    def damping(self, spin: float) -> float:
        """Return how fast the torque grows with the spin (rad/s), in N·m·s/rad. It limits a step's length."""


@dataclass(slots=True)
class Constant(TorqueLaw):
    """A friction brake, or a motor at its limit."""

    limit: float  # N·m

    def torque(self, tyre: float, radius: float, elapsed: float) -> float:
        return self.limit

    def damping(self, spin: float) -> float:
        return 0.0


@dataclass(slots=True)
class Damped(TorqueLaw):
    """Adds a shorted motor, which resists in proportion to its spin."""

    inner: TorqueLaw
    strength: float  # N·m·s/rad

    def torque(self, tyre: float, radius: float, elapsed: float) -> float:
        return self.inner.torque(tyre, radius, elapsed) + self.strength * tyre / radius

    def damping(self, spin: float) -> float:
        return self.inner.damping(spin) + self.strength


@dataclass(slots=True)
class Rising(TorqueLaw):
    """Grows linearly from nothing to the whole brake."""

    inner: TorqueLaw
    rise_time: float  # s

    def torque(self, tyre: float, radius: float, elapsed: float) -> float:
        return self.inner.torque(tyre, radius, elapsed) * min(elapsed / self.rise_time, 1.0)

    def damping(self, spin: float) -> float:
        return self.inner.damping(spin)


@dataclass(slots=True)
class Ramp:
    """The falling speed that a drive asks of its tyres. The motors follow it as far as their law allows."""

    start: float  # m/s
    deceleration: float  # m/s²
    rise_time: float  # s over which the deceleration grows from nothing

    def course(self, elapsed: float) -> SpeedCurve:
        """Return how the speed goes on from `elapsed` s after the brake came on."""
        if elapsed < self.rise_time:
            rate = -self.deceleration * elapsed / self.rise_time
            return GrowingCurve(
                self.start + rate * elapsed / 2, rate, growth=-self.deceleration / self.rise_time
            )
        return SpeedCurve(self.start - self.deceleration * (elapsed - self.rise_time / 2), -self.deceleration)

    @property
    def duration(self) -> float:
        """The seconds from the brake coming on until the speed is 0."""
        steady = self.start / self.deceleration
        return (
            steady + self.rise_time / 2
            if 2 * steady >= self.rise_time
            else (2 * steady * self.rise_time) ** 0.5
        )

    def resume(self, elapsed: float, goal: float) -> None:
        """Go on from `goal` (m/s), if the ramp has been waiting there."""
        self.start += max(goal - self.course(elapsed).speed, 0.0)


# Innermost first.
PIECES: dict[str, Callable[[TorqueLaw, float], TorqueLaw]] = {"damping": Damped, "rise_time": Rising}


def brake_law(conditions: Conditions) -> TorqueLaw:
    """Return the friction brake, wrapped in each piece whose key is not 0."""
    law: TorqueLaw = Constant(min(conditions.torque, MAX_TORQUE))
    for key, piece in PIECES.items():
        if value := getattr(conditions, key):
            law = piece(law, value)
    return law
