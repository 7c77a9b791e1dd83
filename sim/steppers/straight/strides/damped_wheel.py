"""The speed at which to damp a wheel in a stride, which may last many of its time constants.

The engine takes one torque for a whole step, so that must suit the wheel's mean speed. Each step shows the
wheel's *pull*: the rate that it would have had without damping. The pull is smooth, and while it grows
steadily the mean speed of the decaying wheel is known exactly.
"""

import math
from typing import NamedTuple

from brakelab.sim.steppers.straight.engine_step import NO_SLIP
from brakelab.sim.steppers.straight.run import StraightRun

PIVOTING = 1 / 6  # about the share of its mass that a diving robot's tyre feels; a poor guess costs a step
CARE = 4.0  # times that a gripping wheel's error counts, since stride after stride errs the same way
LASTING = 0.1  # s for which a wrong impulse counts, if a tyre gripped or broke away under it


class _Push(NamedTuple):
    """What an engine step did to a tyre."""

    rate: float  # m/s²
    damped_at: float  # m/s
    seconds: float


class DampedWheel:
    """Follows the tyres of one `axle`, which the brake damps by so many N·m·s/rad."""

    def __init__(self, run: StraightRun, axle: int, damping: float) -> None:
        wheels = run.body.axles[axle]
        self.axle, self._stiff, self._share = axle, run.stiff, wheels.spin_mass / run.mass
        self._free = damping / wheels.inertia  # 1/s; the decay of a wheel by itself
        self._decay = self._speed = self.mean = 0.0
        self.state, self._past, self._tried = "", list[_Push](), list[_Push]()

    def begin(self, speed: float, grip: float, *, anew: bool) -> None:
        """Start a stride at this speed (m/s), where the tyre would `grip` at that one."""
        self._speed, self._past = speed, [] if anew else self._past[-1:] + self._tried[-1:]
        if (state := _state(speed, grip)) != self.state:
            self.state, self._past = state, self._past[-1:]
            free = self._free * (state == "slides" and not self._stiff)
            self._decay = self._free / (1 + PIVOTING / self._share) if state == "grips" else free

    def foresee(self, seconds: float, midway: float, end: float) -> float:
        """Plan the `mean` of a stride and return its final speed: the given ones, if nothing decays."""
        self.mean, self._tried = midway, []
        if not (self._decay and self._past):
            return end
        pull, growth = self._trend(self._past[0], self._past[-1])
        pull += growth * (self._past[-1].seconds + seconds) / 2
        self._settle(pull, growth, seconds)
        return self._speed + (pull - self._decay * self.mean) * seconds

    def check(self, speed: float, grip: float, foreseen: float, seconds: float) -> float:
        """Return the metres by which a step that ended at this speed is off, and correct the `mean`."""
        if (state := _state(speed, grip)) == self.state == "locked":
            return 0.0
        self._tried.append(push := _Push((speed - self._speed) / seconds, self.mean, seconds))
        if state != self.state:
            miss = speed - foreseen * (foreseen * self._speed > 0)
            return abs(miss) * self._free * seconds * self._share * LASTING
        if not self._decay:
            return 0.0
        if abs(apart := push.damped_at - self._tried[0].damped_at) > 1e-9:  # two tries show the true decay
            self._decay = max((self._tried[0].rate - push.rate) / apart, 1e-3)
        self._settle(*self._trend(self._past[-1] if self._past else push, push), seconds)
        # Both the travel that the brake missed and that of the wrong final speed count.
        travel = abs(self.mean - push.damped_at) * seconds * (2 + self._decay * seconds)
        return travel * (CARE if self.state == "grips" else 1.0)

    def _trend(self, early: _Push, late: _Push) -> tuple[float, float]:
        """Return the mean pull of the later step, and how fast it grew (m/s³) since the other."""
        pull = late.rate + self._decay * late.damped_at
        return pull, 2 * (pull - early.rate - self._decay * early.damped_at) / (early.seconds + late.seconds)

    def _settle(self, pull: float, growth: float, seconds: float) -> None:
        """Set the `mean` speed under this mean pull. The wheel may lock, but does not turn back."""
        decays = self._decay * seconds
        sag = (-1 / math.expm1(-decays) - 1 / decays - 1 / 2) / decays if decays > 1e-2 else 1 / 12
        late = 1 / 2 + sag * decays  # the weight of the final speed in the mean
        mean = (self._speed + (late * pull - sag * growth * seconds) * seconds) / (1 + late * decays)
        self.mean = mean if mean * self._speed > 0 else 0.0


def _state(speed: float, grip: float) -> str:
    return "locked" if abs(speed) < NO_SLIP / 10 else "grips" if abs(speed - grip) < NO_SLIP else "slides"
