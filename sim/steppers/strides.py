"""Steps that choose their own length, for when an axle is off the floor or a leap cannot be trusted.

A stride is one engine step, taken at the pose of its midpoint, which makes it second order. It stands if its
accelerations are near those of the stride before. So strides are long in a smooth dive, and close in on a
landing or a wheel that locks.

Vectors are complex: ahead + up·j. Pitching nose down at ω moves the end of an arm at −jω·arm.
"""

import math

from brakelab.sim.effort import LIFTING, Effort, gripping
from brakelab.sim.robot.state import REST, Speeds, State
from brakelab.sim.run import Run
from brakelab.sim.steppers.step_rules import IMPACT, follow_step, next_landing, time_to_event

SHORTEST, LONGEST = 1e-5, 4e-3  # s
TOLERANCE = 1e-7  # m by which a stride may depart from the accelerations before it
MOST_GROWTH = 3.0
FLAT = 1e-4  # m within which a foot counts as on the floor


class Strider:
    """Takes the strides of one effort."""

    def __init__(self, run: Run, effort: Effort) -> None:
        self._run, self._effort = run, effort
        self._seconds, self._rates = LONGEST, run.engine.still

    def stride(self, until: float) -> None:
        """Take the longest stride that keeps the tolerance."""
        limit, stands = self._limit(until), False
        while not stands:
            seconds = min(self._seconds, limit)
            end = self._try(seconds)
            rates = end.speeds.rates_since(self._run.state.speeds, seconds)
            change = self._change(rates)
            fitting = math.sqrt(TOLERANCE / change) if change else math.inf
            stands = seconds <= max(fitting, SHORTEST)
            wanted = min(0.8 * fitting, MOST_GROWTH * self._seconds if stands else seconds / 2)
            self._seconds = min(max(wanted, SHORTEST), LONGEST)
        if seconds > IMPACT:
            self._rates = rates
        self._follow(end, rates, seconds)

    def _change(self, rates: Speeds) -> float:
        """Return how far these rates are from the last stride's, as an acceleration of the whole robot."""
        run, last = self._run, self._rates
        change = abs(rates.forward - last.forward)
        for axle, new, old in zip(run.body.axles, rates.tyres, last.tyres, strict=True):
            change += axle.spin_mass / run.mass * abs(new - old)
        return (
            change
            + abs(rates.rise - last.rise)
            + run.body.height / 2 * abs(rates.pitch_rate - last.pitch_rate)
        )

    def _limit(self, until: float) -> float:
        """Return the seconds that the next stride may last. A foot about to land is set on the floor."""
        run, effort = self._run, self._effort
        to_landing, gap = next_landing(run)
        if to_landing < 2 * SHORTEST:
            run.state.height -= gap  # any gap would split the blow in two
            return IMPACT
        limits = [
            until - run.time,
            max(0.9 * time_to_event(run), SHORTEST),  # with room for the speed to change on the way
            # The engine starts half a stride on, and slows a foot that is within a stride of the floor.
            0.6 * to_landing,
        ]
        if (stable := effort.stable_step(run)) < LONGEST:
            tyres = zip(run.state.speeds.tyres, gripping(run, run.state.speeds, run.state.pitch), strict=True)
            if any(min(abs(tyre - grip), abs(tyre - effort.target)) > REST / 10 for tyre, grip in tyres):
                limits.append(stable)
        return min(limits)

    def _try(self, seconds: float) -> State:
        """Step the engine, following the lowest foot so that one on the floor stays exactly on it."""
        engine, state, speeds = self._run.engine, self._run.state, self._run.state.speeds
        foot = min(engine.feet, key=lambda foot: foot.clearance(state.height, state.pitch))
        turn = speeds.pitch_rate * seconds
        start, midway, foreseen = (foot.arm(state.pitch + share * turn) for share in (0, 0.5, 1))
        climb = speeds.rise - speeds.pitch_rate * start.real
        foot_height = state.height + start.imag + climb * seconds / 2
        # The floor acts at the midway pose on the final speeds. This shift adds the swing in between.
        swing = -1j * (speeds.pitch_rate + self._rates.pitch_rate * seconds) * (foreseen - midway)

        engine.place(foot_height - midway.imag, state.pitch + turn / 2)
        engine.set_speeds(
            Speeds(speeds.forward + swing.real, speeds.tyres, speeds.rise + swing.imag, speeds.pitch_rate)
        )
        after = self._effort.step(self._run, seconds, speeds.after(self._rates, seconds / 2))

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
