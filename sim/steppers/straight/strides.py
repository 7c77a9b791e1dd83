"""Steps that choose their own length, for when an axle is off the floor or a leap cannot be trusted.

A stride is one engine step, taken at its mean pose. It stands if its accelerations follow the trend of the
strides before, and its damped wheels did as foreseen. So strides are long in a smooth dive, and close in on
a landing or a wheel that locks.

Vectors are complex: ahead + up·j. Pitching nose down at ω moves the end of an arm at −jω·arm.
"""

import math
from typing import NamedTuple

from brakelab.sim.engine.engine import SINK
from brakelab.sim.engine.straight_assembly import Foot
from brakelab.sim.robot.state import Speeds, State
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.straight.engine_step import LIFTING, step
from brakelab.sim.steppers.straight.run import StraightRun
from brakelab.sim.steppers.straight.step_predictor import StepPredictor
from brakelab.sim.steppers.straight.step_rules import IMPACT, follow_step, next_landing, time_to_event

SHORTEST = 1e-5  # s; a stride so short stands whatever its error, so that time always passes
FIRST, LONGEST = 2e-3, 0.05  # s: short while there is no trend to check it by, and never much of a dive
STIFF_TOLERANCE = 1e-4  # m/s, at most, for a wheel whose damping alone decides whether it locks
MOST_GROWTH = 4.0  # from one stride to the next; more saves strides, but more are taken again
PEAK = 2e-3  # s within which a stride ends at the peak of a dive; more can miss some of the reach
FLAT = 1e-4  # m within which a foot counts as on the floor; less keeps striding after a landing


class Tolerances(NamedTuple):
    """How closely strides follow the motion."""

    drift: float  # m by which a stride may depart from the trend of those before it
    damping: float  # m/s that a stride's torques may cost, since they are set beforehand


QUICK, CAREFUL = Tolerances(2e-4, 7e-4), Tolerances(1e-6, 2e-5)
FINE = Tolerances(2e-7, 2e-5)  # where friction or the brake may change, which a long stride would miss


class Strider:
    """Takes the strides of one command, which begins with these `rates` as far as is known."""

    def __init__(
        self, run: StraightRun, command: WheelCommand, tolerances: Tolerances, rates: Speeds
    ) -> None:
        if run.stiff:
            tolerances = tolerances._replace(damping=min(tolerances.damping, STIFF_TOLERANCE))
        self._run, self._command, self._tolerances = run, command, tolerances
        _, x, z = run.body.chassis
        self._centre = Foot(complex(-x, run.com_height - z), 0.0)  # of the whole robot's mass
        self._seconds, self._past = FIRST, StepPredictor(run, command, rates)

    def stride(self, until: float) -> None:
        """Take the longest stride that keeps the tolerances."""
        run, past = self._run, self._past
        tolerances = FINE if run.grip_may_change or self._command.growth_left(run.time) else self._tolerances
        limit, stands = self._limit(until), False
        while not stands:
            seconds = min(self._seconds, limit)
            end = self._try(seconds, mean_speeds := past.mean_speeds(seconds))
            rates = end.speeds.rates_since(run.state.speeds, seconds)
            error = max(
                past.surprise(rates, seconds) * seconds**2 / tolerances.drift,
                past.damping_error(end, seconds) / tolerances.damping,
            )
            stands = error <= 1 or seconds <= SHORTEST
            fitting = seconds / (math.cbrt(error) if stands else math.sqrt(error)) if error else math.inf
            wanted = min(0.8 * fitting, MOST_GROWTH * self._seconds if stands else seconds / 2)
            self._seconds = min(max(wanted, SHORTEST), LONGEST)
        if seconds > IMPACT:
            run.state.position += past.extra_travel(rates.forward, seconds)
            past.learn(rates, seconds, mean_speeds)
        self._follow(end, rates, seconds)

    def _limit(self, until: float) -> float:
        """Return the seconds that the next stride may last. A foot about to land is set on the floor."""
        run, settles = self._run, self._past.foresee_sliding()
        to_landing, gap = next_landing(run)
        if to_landing < 2 * SHORTEST:
            run.state.height -= gap  # any gap would split the impact in two
            return IMPACT
        soonest = min(
            0.9 * time_to_event(run),  # with room for the speed to change on the way
            # The engine starts half a stride on, and slows a foot that is within a stride of the floor.
            0.6 * min(to_landing, self._time_to_fall()),
            max(self._time_to_peak(), PEAK),
            self._command.growth_left(run.time) or math.inf,
            settles,
        )
        return min(until - run.time, max(soonest, SHORTEST))

    def _time_to_fall(self) -> float:
        """Return the seconds until a foot that falls ever faster meets the floor."""
        state, rates, soonest = self._run.state, self._past.rates, math.inf
        for foot in self._run.robot.feet:
            arm = foot.arm(state.pitch)
            gap, gain = state.height + arm.imag - foot.radius, rates.pitch_rate * arm.real - rates.rise
            if gap > SINK and gain > 0:
                descent = state.speeds.pitch_rate * arm.real - state.speeds.rise
                soonest = min(soonest, (math.sqrt(descent**2 + 2 * gain * gap) - descent) / gain)
        return soonest

    def _time_to_peak(self) -> float:
        """Return the seconds to the peak of the reach, position or pitch. Only a stride's end shows one."""
        speeds, rates = self._run.state.speeds, self._past.rates
        above = self._run.robot.corner(self._run.state.pitch).imag
        soonest = math.inf
        for speed, rate in (
            (speeds.forward + speeds.pitch_rate * above, rates.forward + rates.pitch_rate * above),
            (speeds.forward, rates.forward),
            (speeds.pitch_rate, rates.pitch_rate),
        ):
            if speed > 0 > rate:
                soonest = min(soonest, -speed / rate)
        return soonest

    def _try(self, seconds: float, mean_speeds: Speeds) -> State:
        """Step the engine, following the lowest foot so that one on the floor stays exactly on it."""
        robot, state, speeds = self._run.robot, self._run.state, self._run.state.speeds
        foot = min(robot.feet, key=lambda foot: foot.clearance(state.height, state.pitch))
        turn, bend = speeds.pitch_rate * seconds, self._past.pitch_acceleration(seconds / 3) * seconds**2 / 2
        mean_pitch = state.pitch + turn / 2 + self._past.pitch_acceleration(seconds / 4) * seconds**2 / 6
        start, midway, foreseen = map(foot.arm, (state.pitch, mean_pitch, state.pitch + turn + bend))
        climb = speeds.rise - speeds.pitch_rate * start.real
        foot_height = state.height + start.imag + climb * seconds / 2
        # The engine applies the midway pose's contact to the final speeds, so add the swing between them.
        final_rate = speeds.pitch_rate + self._past.pitch_acceleration(seconds / 2) * seconds
        swing = -1j * final_rate * (foreseen - midway)
        # The engine takes the centripetal force from the first pitch rate. Correct it to the mean one.
        squared = (final_rate**2 + final_rate * speeds.pitch_rate - 2 * speeds.pitch_rate**2) / 3
        swing += self._centre.arm(mean_pitch) * squared * seconds

        robot.place(foot_height - midway.imag, mean_pitch)
        robot.set_speeds(
            Speeds(speeds.forward + swing.real, speeds.tyres, speeds.rise + swing.imag, speeds.pitch_rate)
        )
        after = step(self._run, self._command, seconds, mean_speeds)

        gain = after.pitch_rate - speeds.pitch_rate
        pitch = state.pitch + turn + gain * seconds / 2 + self._past.extra_turn(gain / seconds, seconds)
        end = foot.arm(pitch)
        foot_velocity = complex(after.forward, after.rise) - 1j * after.pitch_rate * midway
        velocity = foot_velocity + 1j * after.pitch_rate * end
        after.forward, after.rise = velocity.real, velocity.imag
        return State(after, foot_height + foot_velocity.imag * seconds / 2 - end.imag, pitch=pitch)

    def _follow(self, end: State, rates: Speeds, seconds: float) -> None:
        run, state = self._run, self._run.state
        still = max(abs(state.speeds.pitch_rate), abs(end.speeds.pitch_rate)) < LIFTING * seconds / 2
        state.level = still and all(
            foot.clearance(end.height, end.pitch) < FLAT for foot in run.robot.level_feet
        )
        if state.level:
            run.stand()
        else:
            state.height, state.pitch = end.height, end.pitch
            if run.wall < math.inf:  # the engine decides on contact
                run.robot.place(end.height, end.pitch)
        follow_step(run, self._command, rates, seconds, state.speeds if state.level else end.speeds)
