"""What the last strides say of the next: the speeds that set its torques, and how far it strays from them."""

import math

from brakelab.sim.effort import Effort, gripping
from brakelab.sim.forecast import Course
from brakelab.sim.robot.state import REST, Speeds, State
from brakelab.sim.run import Run

NO_SLIP, SLIGHT_SLIP = REST / 10, 10 * REST  # m/s
MOST_DECAYS = 50  # time constants of a sliding wheel that one stride may span
MOST_EASING = 0.1  # share by which the torque on a stiff wheel that slides may change in one stride


class Hindsight:
    """Keeps the engine's mean accelerations in the last stride, and their trend while that is smooth."""

    def __init__(self, run: Run, effort: Effort) -> None:
        self._run, self._effort = run, effort
        self.rates = self._jerks = self._trend = run.engine.still
        self._lasted = 0.0  # s
        self._damped_at: list[float] = []  # the tyre speeds that set the last stride's torques
        self._settling: dict[int, Course] = {}  # the damped axles that neither grip nor are locked

    def learn(self, rates: Speeds, seconds: float, mean_speeds: Speeds) -> None:
        """Take in the stride that led to the present state."""
        if self._lasted:
            apart = (self._lasted + seconds) / 2
            smooth = self.change(rates.after(self._jerks, -apart)) < self.change(rates) / 2
            self._jerks = rates.rates_since(self.rates, apart)
            self._trend = self._jerks if smooth else self._run.engine.still
        self.rates, self._lasted, self._damped_at = rates, seconds, mean_speeds.tyres

    def foresee_sliding(self) -> float:
        """Work out how each damped wheel that slides will settle. Return for how many seconds that holds."""
        run, effort, state = self._run, self._effort, self._run.state
        self._settling, seconds = {}, math.inf
        for axle, grip in enumerate(gripping(run, state.speeds, state.pitch) if effort.varies else ()):
            tyre = state.speeds.tyres[axle]
            if abs(tyre - grip) < NO_SLIP:
                continue
            if effort.stiff and (rate := gripping(run, self.rates, state.pitch)[axle]):
                seconds = min(seconds, MOST_EASING * (abs(grip) + SLIGHT_SLIP) / abs(rate))
            if abs(tyre - effort.target) > NO_SLIP and (fade := effort.free_fade(run.body.axles[axle], tyre)):
                since = tyre - self._damped_at[axle] if self._damped_at else 0.0
                self._settling[axle] = Course(tyre, self.rates.tyres[axle] + fade * since, fade)
                seconds = min(seconds, -MOST_DECAYS / fade)
        return seconds

    def pitch_acceleration(self, seconds: float) -> float:
        """Return the rad/s² to expect this many seconds from now."""
        return self.rates.pitch_rate + self._trend.pitch_rate * (self._lasted / 2 + seconds)

    def mean_speeds(self, seconds: float) -> Speeds:
        """Return the mean speeds to expect in a stride of this length."""
        rates = self.rates.after(self._trend, self._lasted / 2 + seconds / 3)
        speeds = self._run.state.speeds.after(rates, seconds / 2)
        for axle, course in self._settling.items():
            mean = course.travel(seconds) / seconds
            speeds.tyres[axle] = mean if mean * course.speed > 0 else 0.0
        return speeds

    def change(self, rates: Speeds) -> float:
        """Return how far these rates are from the last stride's, as an acceleration of the whole robot."""
        run, last = self._run, self.rates
        change = abs(rates.forward - last.forward) + abs(rates.rise - last.rise)
        for axle, new, old in zip(run.body.axles, rates.tyres, last.tyres, strict=True):
            change += axle.spin_mass / run.mass * abs(new - old)
        return change + run.body.height / 2 * abs(rates.pitch_rate - last.pitch_rate)

    def damping_error(self, end: State, seconds: float) -> float:
        """Return the m/s by which a stride is off, because its wheels were damped at the wrong speeds."""
        run, law, error = self._run, self._effort.law, 0.0
        if not self._effort.varies:
            return error
        rates = self.rates.after(self._trend, (self._lasted + seconds) / 2)
        expected = run.state.speeds.after(rates, seconds).tyres
        for number, course in self._settling.items():
            expected[number] = course.speed_at(seconds)
        grips = gripping(run, end.speeds, end.pitch)
        for axle, tyre, foreseen, grip in zip(run.body.axles, end.speeds.tyres, expected, grips, strict=True):
            decays = axle.braked * law.damping(abs(tyre) / axle.radius) / axle.inertia * seconds / 2
            # A wheel that slides keeps the error to itself, so it is no more than the wheel's own momentum.
            weight = decays if abs(tyre - grip) < SLIGHT_SLIP else min(decays, 1.0)
            error += abs(tyre - foreseen) * weight * axle.spin_mass / run.mass
        return error
