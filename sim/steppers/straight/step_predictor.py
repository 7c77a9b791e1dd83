"""What the last strides say of the next: the speeds that set its torques, and how far it strays from them."""

import math

from brakelab.sim.robot.forecast import SpeedCurve
from brakelab.sim.robot.state import REST, Speeds, State
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.straight.engine_step import free_fade, gripping
from brakelab.sim.steppers.straight.run import StraightRun

NO_SLIP, SLIGHT_SLIP = REST / 10, 10 * REST  # m/s within which a tyre grips, and may be about to
MOST_DECAYS = 50  # time constants of a sliding wheel that one stride may span; fewer cost strides
PASSING = 0.05  # share of a sliding wheel's error that counts, since it lasts only until the wheel settles
MOST_EASING = 0.1  # share that a stiff sliding wheel's torque may change by in a stride; less costs strides


class StepPredictor:
    """Keeps the engine's mean accelerations in the last stride, and their trend while that is smooth."""

    def __init__(self, run: StraightRun, command: WheelCommand, rates: Speeds) -> None:
        self._run, self._command = run, command
        self.rates, self._jerks, self._trend = rates, run.robot.still, run.robot.still
        self._lasted = 0.0  # s
        self._damped_at: list[float] = []  # the tyre speeds that set the last stride's torques
        self._settling: dict[int, SpeedCurve] = {}  # the damped axles that neither grip nor are locked

    def learn(self, rates: Speeds, seconds: float, mean_speeds: Speeds) -> None:
        """Take in the stride that led to the present state."""
        if self._lasted:
            apart = (self._lasted + seconds) / 2
            smooth = self._gap(rates, self._jerks, apart) < self._gap(rates, self._jerks, 0.0) / 2
            self._jerks = rates.rates_since(self.rates, apart)
            self._trend = self._jerks if smooth else self._run.robot.still
        self.rates, self._lasted, self._damped_at = rates, seconds, mean_speeds.tyres

    def foresee_sliding(self) -> float:
        """Work out how each damped wheel that slides will settle. Return for how many seconds that holds."""
        run, command, state = self._run, self._command, self._run.state
        self._settling, seconds = {}, math.inf
        for axle, grip in enumerate(gripping(run, state.speeds, state.pitch) if command.varies else ()):
            tyre = state.speeds.tyres[axle]
            if abs(tyre - grip) < NO_SLIP:
                continue
            if run.stiff and (rate := gripping(run, self.rates, state.pitch)[axle]):
                seconds = min(seconds, MOST_EASING * (abs(grip) + SLIGHT_SLIP) / abs(rate))
            if abs(tyre - command.goals[0]) > NO_SLIP and (
                fade := free_fade(run, command, run.body.axles[axle], tyre)
            ):
                since = tyre - self._damped_at[axle] if self._damped_at else 0.0
                self._settling[axle] = SpeedCurve(tyre, self.rates.tyres[axle] + fade * since, fade)
                seconds = min(seconds, -MOST_DECAYS / fade)
        return seconds

    def pitch_acceleration(self, seconds: float) -> float:
        """Return the rad/s² to expect this many seconds from now."""
        return self.rates.pitch_rate + self._trend.pitch_rate * (self._lasted / 2 + seconds)

    def extra_travel(self, rate: float, seconds: float) -> float:
        """Return the metres that a stride at this mean acceleration covers beyond a steady one."""
        return self._extra(self._trend.forward, rate - self.rates.forward, seconds)

    def extra_turn(self, rate: float, seconds: float) -> float:
        """Return the same for the pitch, in radians."""
        return self._extra(self._trend.pitch_rate, rate - self.rates.pitch_rate, seconds)

    def _extra(self, trend: float, change: float, seconds: float) -> float:
        if trend * change <= 0:
            return 0.0
        borne_out = min(abs(trend), 2 * abs(change) / (self._lasted + seconds))
        return -math.copysign(borne_out, trend) * seconds**3 / 12

    def mean_speeds(self, seconds: float) -> Speeds:
        """Return the mean speeds to expect in a stride of this length, as far as they set its torques."""
        speeds = self._run.state.speeds.after(self.rates, seconds / 2)
        if self._command.varies:
            speeds = speeds.after(self._trend, (self._lasted / 2 + seconds / 3) * seconds / 2)
        for axle, curve in self._settling.items():
            mean = curve.travel(seconds) / seconds
            speeds.tyres[axle] = mean if mean * curve.speed > 0 else 0.0
        return speeds

    def surprise(self, rates: Speeds, seconds: float) -> float:
        """Return the m/s² by which a stride's rates miss the trend."""
        return self._gap(rates, self._trend, (self._lasted + seconds) / 2)

    def _gap(self, rates: Speeds, jerks: Speeds, seconds: float) -> float:
        """Return how far these rates are from the last stride's after `seconds`, for the whole robot."""
        run, last = self._run, self.rates
        gap = abs(rates.forward - last.forward - jerks.forward * seconds)
        gap += abs(rates.rise - last.rise - jerks.rise * seconds)
        for number, axle in enumerate(run.body.axles):
            miss = rates.tyres[number] - last.tyres[number] - jerks.tyres[number] * seconds
            gap += axle.spin_mass / run.mass * abs(miss)
        pitching = rates.pitch_rate - last.pitch_rate - jerks.pitch_rate * seconds
        return gap + run.body.height / 2 * abs(pitching)

    def damping_error(self, end: State, seconds: float) -> float:
        """Return the m/s by which a stride is off, because its wheels were damped at the wrong speeds."""
        run, law, error = self._run, self._command.law, 0.0
        if not self._command.varies:
            return error
        apart, start = (self._lasted + seconds) / 2, run.state.speeds.tyres
        for number, grip in enumerate(gripping(run, end.speeds, end.pitch)):
            axle, tyre = run.body.axles[number], end.speeds.tyres[number]
            settling = self._settling.get(number)
            rate = self.rates.tyres[number] + self._trend.tyres[number] * apart
            foreseen = settling.speed_at(seconds) if settling else start[number] + rate * seconds
            decays = axle.braked * law.damping(abs(tyre) / axle.radius) / axle.inertia * seconds / 2
            # A sliding wheel passes no error to the chassis, so only its own momentum can be wrong.
            weight = decays if abs(tyre - grip) < SLIGHT_SLIP else min(decays, 1.0) * PASSING
            error += abs(tyre - foreseen) * weight * axle.spin_mass / run.mass
        return error
