"""What a stepper is asked to do. Only an `Effort` reads the torque's law, so no stepper knows a brake."""

import math
from dataclasses import dataclass, field
from typing import Protocol

from brakelab.sim.engine.engine import GRAVITY, PROBE
from brakelab.sim.robot.body import Axle
from brakelab.sim.robot.brakes import Constant, Ramp, TorqueLaw
from brakelab.sim.robot.forecast import SpeedCurve
from brakelab.sim.robot.state import INSTANT, REST, SAME_RATE, SAME_SPEED, Speeds
from brakelab.sim.steppers.straight.run import Run

LIFTING = 1e-2  # rad/s² of pitch that mean an axle is leaving the floor
UNSETTLED = 1e-2  # m/s² that the solver may leave on a wheel which brake and floor hold together
NEARLY_LOCKED = REST / 10  # m/s that it may leave on such a wheel in a dive
NEAR_STEPS = 10  # tyres within this many steps of a moving target may be keeping up with it
STIFF_ERROR = 1e-4  # m that treating a strongly damped wheel as locked may cost
STIFF_DECAY = 1e-4  # s; a wheel that slows more gently gives the chassis another hop than a locked one


@dataclass(slots=True)
class Effort:
    """What the wheels are told to do, until the chassis's speed falls to `low` or rises to `high`."""

    target: float  # m/s at the tyre
    law: TorqueLaw
    since: float = 0.0  # s; when the law came on
    stiff: bool = False  # the damping would stop a sliding wheel at once
    ramp: Ramp | None = None  # leads down to `target`, which otherwise holds at once
    grows_for: float = 0.0  # s after `since` in which the law and the ramp change with time
    low: float = -REST
    high: float = math.inf
    until_falling: bool = False  # it is also done once the robot `falls_back`
    until_rolling: bool = False  # it is also done once every tyre grips, at the target speed
    varies: bool = field(init=False)  # the torque may change with speed or time
    _torques: list[float] = field(init=False)  # N·m on a wheel of each axle, in the latest step

    def __post_init__(self) -> None:
        self.varies, self._torques = type(self.law) is not Constant, []

    def growth_left(self, time: float) -> float:
        """Return the seconds for which the effort still grows."""
        left = self.since + self.grows_for - time
        return left if left > INSTANT else 0.0

    def moving_target(self, time: float) -> SpeedCurve | None:
        """Return the course of the speed asked for from this time on, or None if it is simply `target`."""
        course = self.ramp and self.ramp.course(time - self.since)
        return course if course and course.speed > self.target + SAME_SPEED else None

    def goes_on(self, run: Run, until: float) -> bool:
        """Whether there is more to do before the time `until`."""
        state, speed = run.state, run.state.speeds.forward
        if self.until_rolling and state.rolling and abs(speed - self.target) < REST / 10:
            return False
        if state.level:
            return self.low + SAME_SPEED < speed < self.high - SAME_SPEED and run.lasts(until)
        return run.lasts(until) and not (self.until_falling and run.falls_back)

    def step(
        self, run: Run, seconds: float, midway: Speeds, ahead: float = 0.0, *, breaks: bool = True
    ) -> Speeds:
        """Step the engine, with the torques for the `midway` speeds. The step begins `ahead` s from now.

        Unless it `breaks` away, a tyre that grips at the `midway` speeds keeps its full friction.
        """
        conditions = run.conditions
        if not conditions.rolling_resistance:
            if conditions.sliding_share == 1:
                return self._push(run, seconds, midway, ahead)
            return self._slide(run, seconds, midway, ahead, breaks)
        # On a locked wheel it vies with the brake, and the solver may not settle. So those go without.
        engine, resistance = run.engine, conditions.rolling_resistance
        before, locked = engine.save(), _locked(midway, SAME_SPEED if run.state.level else NEARLY_LOCKED)
        for _ in range(2):
            engine.set_rolling_resistance(resistance, locked)
            after = self._slide(run, seconds, midway, ahead, breaks)
            if (found := _locked(after, SAME_RATE * max(seconds, PROBE))) == locked:
                break
            locked = found
            engine.restore(before)
        else:
            engine.set_rolling_resistance(resistance)  # the brake alone cannot hold them
            after = self._slide(run, seconds, midway, ahead, breaks)
        for axle in _locked(after, UNSETTLED * PROBE):
            after.tyres[axle] = 0.0
        return after

    def _slide(self, run: Run, seconds: float, midway: Speeds, ahead: float, breaks: bool) -> Speeds:
        if run.conditions.sliding_share == 1:
            return self._push(run, seconds, midway, ahead)
        engine, level = run.engine, run.state.level
        least_slip = 10 * SAME_RATE * max(seconds, PROBE) if level else REST / 10
        if not breaks:
            _set_grip(run, _slipping(run, midway, 0.0, least_slip))
            return self._push(run, seconds, midway, ahead)
        # The engine knows one friction. So a step in which a tyre breaks away is taken again with less.
        before = engine.save()
        sliding = _slipping(run, engine.speeds(), before.pitch, REST if level else math.inf)
        while True:
            _set_grip(run, sliding)
            after = self._push(run, seconds, midway, ahead)
            if (found := _slipping(run, after, before.pitch, least_slip)) <= sliding:
                return after
            sliding |= found
            engine.restore(before)

    def _push(self, run: Run, seconds: float, midway: Speeds, ahead: float) -> Speeds:
        if self.varies or not self._torques:
            # A stiff wheel is damped as if it gripped, so one that slides locks.
            tyres = gripping(run, midway, run.state.pitch) if self.stiff else midway.tyres
            torque, elapsed = self.law.torque, run.time - self.since + ahead + seconds / 2
            self._torques = [
                torque(abs(tyres[number]), axle.radius, elapsed) if axle.braked else 0.0
                for number, axle in enumerate(run.body.axles)
            ]
        torques, moving = self._torques, self.ramp and self.moving_target(run.time + ahead + seconds)
        if not moving:
            # A robot that dives over locked wheels passes all its momentum through them.
            dives = not (run.state.level or self.target) and max(map(abs, midway.tyres)) < NEARLY_LOCKED
            return (run.engine.track if dives else run.engine.step)(seconds, self.target, torques)
        wheels, near = (
            zip(run.body.axles, midway.tyres, strict=True),
            REST - NEAR_STEPS * moving.rate * seconds,
        )
        keeps_up = all(abs(tyre - moving.speed) < near for axle, tyre in wheels if axle.braked)
        return (run.engine.track if keeps_up else run.engine.step)(seconds, moving.speed, torques)

    def probe(self, run: Run, speeds: Speeds, ahead: float = 0.0, *, breaks: bool = True) -> Speeds:
        """Return the engine's accelerations for a level robot at these speeds, `ahead` s from now."""
        run.engine.set_speeds(speeds)
        rates = self.step(run, PROBE, speeds, ahead, breaks=breaks).rates_since(speeds, PROBE)
        if lifts(rates):
            run.engine.stand()
        return rates

    def snap(self, speeds: Speeds, time: float) -> Speeds:
        """Return level speeds, where a tyre that has just gripped or reached the target does so exactly."""
        forward, target = speeds.forward, self.target
        if moving := self.ramp and self.moving_target(time):
            target = moving.speed
            forward = target if abs(forward - target) < SAME_SPEED else forward
        elif speeds.tyres.count(forward) == len(speeds.tyres):
            return speeds
        tyres = [
            forward
            if abs(tyre - forward) < SAME_SPEED
            else target
            if abs(tyre - target) < SAME_SPEED
            else tyre
            for tyre in speeds.tyres
        ]
        return Speeds(forward, tyres)

    def free_fade(self, axle: Axle, tyre: float) -> float:
        """Return how fast (1/s, at most 0) the rate of a wheel fades while it slides at this speed (m/s)."""
        damped = axle.braked and not self.stiff
        return -self.law.damping(abs(tyre) / axle.radius) / axle.inertia if damped else 0.0

    def stable_step(self, run: Run) -> float:
        """Return the seconds that a plain step may last, since its damping is explicit."""
        if self.stiff or not self.varies:
            return math.inf
        wheels = zip(run.body.axles, run.state.speeds.tyres, strict=True)
        return min(_decay_time(self.law, axle, tyre) for axle, tyre in wheels if axle.braked) / 2


class Stepper(Protocol):
    """A way through time."""

    longest_step: float  # s
    may_cruise: bool  # the drive may skip ahead while nothing changes but the position

    def advance(self, run: Run, effort: Effort, until: float) -> None:
        """Move the run on until the effort is done, there is an accident, or the time is `until`."""


def is_stiff(law: TorqueLaw, run: Run, stepper: Stepper) -> bool:
    """Whether a sliding wheel stops so fast that it may count as locked, and the steps cannot follow it."""
    if not law.damping(0.0):
        return False
    lightest = min(run.body.braked, key=lambda axle: axle.inertia)
    harmless = min(math.sqrt(STIFF_ERROR / GRAVITY * lightest.spin_mass / run.mass), STIFF_DECAY)
    return _decay_time(law, lightest, 0.0) < min(harmless, 2 * stepper.longest_step)


def lifts(rates: Speeds) -> bool:
    """Whether these accelerations take an axle off the floor."""
    return abs(rates.pitch_rate) > LIFTING


def gripping(run: Run, speeds: Speeds, pitch: float) -> list[float]:
    """Return the speed that each axle's tyres would have if they gripped the floor."""
    wheels = run.engine.wheels
    return [speeds.forward + speeds.pitch_rate * (wheel.arm(pitch).imag - wheel.radius) for wheel in wheels]


def _set_grip(run: Run, sliding: set[int]) -> None:
    share, grips = run.conditions.sliding_share, enumerate(run.floor.frictions)
    run.engine.set_grip([grip * share if axle in sliding else grip for axle, grip in grips])


def _locked(speeds: Speeds, least: float) -> frozenset[int]:
    """Return the axles whose tyres turn slower than `least` m/s."""
    return frozenset(axle for axle, tyre in enumerate(speeds.tyres) if abs(tyre) < least)


def _slipping(run: Run, speeds: Speeds, pitch: float, least: float) -> set[int]:
    """Return the axles whose tyres slide over the floor faster than `least` m/s."""
    grips = gripping(run, speeds, pitch)
    return {axle for axle, tyre in enumerate(speeds.tyres) if abs(tyre - grips[axle]) > least}


def _decay_time(law: TorqueLaw, axle: Axle, tyre: float) -> float:
    damping = law.damping(abs(tyre) / axle.radius)
    return axle.inertia / damping if damping > 0 else math.inf
