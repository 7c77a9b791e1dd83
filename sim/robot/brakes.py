"""The brake's law. A kind of brake is a piece that wraps the law so far, listed under its world key."""

from collections.abc import Callable, Sequence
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


MOTOR = Constant(MAX_TORQUE)  # a motor that nothing limits but the grip of its tyre


@dataclass(slots=True)
class Ramp:
    """A speed that falls to nothing. Each tyre is asked for its share of it, on top of its goal."""

    start: float  # m/s
    deceleration: float  # m/s²
    rise_time: float  # s over which the deceleration grows from nothing
    since: float  # s; when it came on
    shares: Sequence[float] = (1.0,)

    def through(self, speed: float, time: float) -> "Ramp":
        """Return this ramp, raised or lowered to pass through a speed (m/s) at a time."""
        start = max(self.start + speed - self.speed(time), 0.0)
        return Ramp(start, self.deceleration, self.rise_time, self.since, self.shares)

    def speed(self, time: float) -> float:
        """Return the speed (m/s) at a time. Past the ramp's `end` it is negative."""
        if (elapsed := time - self.since) < self.rise_time:
            return self.start - self.deceleration * elapsed / self.rise_time * elapsed / 2
        return self.start - self.deceleration * (elapsed - self.rise_time / 2)

    def curve(self, time: float) -> SpeedCurve:
        """Return how the speed goes on from this time."""
        if (elapsed := time - self.since) < self.rise_time:
            growth = -self.deceleration / self.rise_time
            return GrowingCurve(self.speed(time), growth * elapsed, growth=growth)
        return SpeedCurve(self.speed(time), -self.deceleration)

    @property
    def end(self) -> float:
        """The time at which the speed is 0."""
        steady, rise = self.start / self.deceleration, self.rise_time
        return self.since + (steady + rise / 2 if 2 * steady >= rise else (2 * steady * rise) ** 0.5)


# Innermost first.
PIECES: dict[str, Callable[[TorqueLaw, float], TorqueLaw]] = {"damping": Damped, "rise_time": Rising}


def brake_law(conditions: Conditions) -> TorqueLaw:
    """Return the friction brake, wrapped in each piece whose key is not 0."""
    law: TorqueLaw = Constant(min(conditions.torque, MAX_TORQUE))
    for key, piece in PIECES.items():
        if value := getattr(conditions, key):
            law = piece(law, value)
    return law
