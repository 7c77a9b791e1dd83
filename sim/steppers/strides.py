"""Steps that choose their own length, for when an axle is off the floor or a leap cannot be trusted.

A stride is one engine step, taken at the pose of its midpoint, which makes it second order. It stands if its
accelerations are near those of the stride before, and its damped wheels did as foreseen. So strides are
long in a smooth dive, and close in on a landing or a wheel that locks.

Vectors are complex: ahead + up·j. Pitching nose down at ω moves the end of an arm at −jω·arm.
"""

import math

from brakelab.sim.effort import LIFTING, Effort
from brakelab.sim.robot.state import Speeds, State
from brakelab.sim.run import Run
from brakelab.sim.solver import SINK
from brakelab.sim.steppers.hindsight import Hindsight
from brakelab.sim.steppers.step_rules import IMPACT, follow_step, next_landing, time_to_event

SHORTEST, FIRST, LONGEST = 1e-5, 4e-3, 0.02  # s
TOLERANCE = 1e-5  # m by which a stride may depart from the accelerations before it
FINE_TOLERANCE = 2e-7  # m, where friction or the brake may change: a stride misses what comes late in it
DAMPING_TOLERANCE = 5e-5  # m/s that a stride's torques may cost, since they are set beforehand
MOST_GROWTH = 4.0
PEAK = 2e-3  # s within which a stride ends at the peak of a dive
FLAT = 1e-4  # m within which a foot counts as on the floor


class Strider:
    """Takes the strides of one effort."""

    def __init__(self, run: Run, effort: Effort) -> None:
        self._run, self._effort = run, effort
        self._seconds, self._past = FIRST, Hindsight(run, effort)

    def stride(self, until: float) -> None:
        """Take the longest stride that keeps the tolerances."""
        run, past = self._run, self._past
        fine = run.floor.patched or run.conditions.sliding_share < 1 or self._effort.growth_left(run.time)
        limit, stands = self._limit(until), False
        while not stands:
            seconds = min(self._seconds, limit)
            end = self._try(seconds, mean_speeds := past.mean_speeds(seconds))
            rates = end.speeds.rates_since(run.state.speeds, seconds)
            error = max(
                past.change(rates) * seconds**2 / (FINE_TOLERANCE if fine else TOLERANCE),
                past.damping_error(end, seconds) / DAMPING_TOLERANCE,
            )
            fitting = seconds / math.sqrt(error) if error else math.inf
            stands = seconds <= max(fitting, SHORTEST)
            wanted = min(0.8 * fitting, MOST_GROWTH * self._seconds if stands else seconds / 2)
            self._seconds = min(max(wanted, SHORTEST), LONGEST)
        if seconds > IMPACT:
            past.learn(rates, seconds, mean_speeds)
        self._follow(end, rates, seconds)

    def _limit(self, until: float) -> float:
        """Return the seconds that the next stride may last. A foot about to land is set on the floor."""
        run, settles = self._run, self._past.foresee_sliding()
        to_landing, gap = next_landing(run)
        if to_landing < 2 * SHORTEST:
            run.state.height -= gap  # any gap would split the blow in two
            return IMPACT
        soonest = min(
            0.9 * time_to_event(run),  # with room for the speed to change on the way
            # The engine starts half a stride on, and slows a foot that is within a stride of the floor.
            0.6 * min(to_landing, self._time_to_fall()),
            max(self._time_to_peak(), PEAK),
            self._effort.growth_left(run.time) or math.inf,
            settles,
        )
        return min(until - run.time, max(soonest, SHORTEST))

    def _time_to_fall(self) -> float:
        """Return the seconds until a foot that falls ever faster meets the floor."""
        state, rates, soonest = self._run.state, self._past.rates, math.inf
        for foot in self._run.engine.feet:
            arm = foot.arm(state.pitch)
            gap, gain = state.height + arm.imag - foot.radius, rates.pitch_rate * arm.real - rates.rise
            if gap > SINK and gain > 0:
                descent = state.speeds.pitch_rate * arm.real - state.speeds.rise
                soonest = min(soonest, (math.sqrt(descent**2 + 2 * gain * gap) - descent) / gain)
        return soonest

    def _time_to_peak(self) -> float:
        """Return the seconds to the peak of the reach, position or pitch. Only a stride's end shows one."""
        speeds, rates = self._run.state.speeds, self._past.rates
        above = self._run.engine.corner(self._run.state.pitch).imag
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
        engine, state, speeds = self._run.engine, self._run.state, self._run.state.speeds
        foot = min(engine.feet, key=lambda foot: foot.clearance(state.height, state.pitch))
        turn, bend = speeds.pitch_rate * seconds, self._past.pitch_acceleration(seconds / 3) * seconds**2 / 2
        mean_pitch = state.pitch + turn / 2 + bend / 3
        start, midway, foreseen = map(foot.arm, (state.pitch, mean_pitch, state.pitch + turn + bend))
        climb = speeds.rise - speeds.pitch_rate * start.real
        foot_height = state.height + start.imag + climb * seconds / 2
        # The floor acts at the midway pose on the final speeds. This shift adds the swing in between.
        final_rate = speeds.pitch_rate + self._past.pitch_acceleration(seconds / 2) * seconds
        swing = -1j * final_rate * (foreseen - midway)

        engine.place(foot_height - midway.imag, mean_pitch)
        engine.set_speeds(
            Speeds(speeds.forward + swing.real, speeds.tyres, speeds.rise + swing.imag, speeds.pitch_rate)
        )
        after = self._effort.step(self._run, seconds, mean_speeds)

        pitch = state.pitch + (turn + after.pitch_rate * seconds) / 2
        end = foot.arm(pitch)
        foot_velocity = complex(after.forward, after.rise) - 1j * after.pitch_rate * midway
        velocity = foot_velocity + 1j * after.pitch_rate * end
        after.forward, after.rise = velocity.real, velocity.imag
        return State(after, foot_height + foot_velocity.imag * seconds / 2 - end.imag, pitch=pitch)

    def _follow(self, end: State, rates: Speeds, seconds: float) -> None:
        run, state = self._run, self._run.state
        still = max(abs(state.speeds.pitch_rate), abs(end.speeds.pitch_rate)) < LIFTING * seconds / 2
        state.level = still and all(foot.clearance(end.height, end.pitch) < FLAT for foot in run.engine.feet)
        if state.level:
            run.stand()
        else:
            state.height, state.pitch = end.height, end.pitch
            run.engine.place(end.height, end.pitch)
        follow_step(run, self._effort, rates, seconds, state.speeds if state.level else end.speeds)
