"""Steps that choose their own length, for when an axle is off the floor or a leap cannot be trusted.

A stride is one engine step, taken at the pose of its midpoint, which makes it second order. It stands if its
accelerations are near those of the stride before. So strides are long in a smooth dive, and close in on a
landing or a wheel that locks.

Vectors are complex: ahead + up·j. Pitching nose down at ω moves the end of an arm at −jω·arm.
"""

import math
from typing import NamedTuple

from brakelab.sim.forecast import Forecast
from brakelab.sim.run import IMPACT, LIFTING, REST, Effort, Run

SHORTEST, LONGEST = 1e-5, 4e-3  # s
TOLERANCE = 1e-7  # m by which a stride may depart from the accelerations before it
MOST_GROWTH = 3.0
FLAT = 1e-4  # m within which a foot counts as on the floor


class _End(NamedTuple):
    """The state in which a stride would leave the run."""

    speeds: list[float]
    rise: float
    pitch_rate: float
    height: float
    pitch: float


class Strider:
    """Takes the strides of one run."""

    def __init__(self, run: Run) -> None:
        self._run, self._seconds = run, LONGEST
        self._rates = [0.0] * (len(run.speeds) + 2)  # of the speeds, the rise and the pitch rate
        # What each rate counts for, as an acceleration of the whole robot.
        tyres = [axle.spin_mass / run.mass for axle in run.axles]
        self._weights = [1.0, *tyres, 1.0, run.engine.body.height / 2]

    def stride(self, effort: Effort, until: float) -> None:
        """Take the longest stride that keeps the tolerance."""
        run = self._run
        before = [*run.speeds, run.rise, run.pitch_rate]
        limit = self._limit(effort, until)
        while True:
            seconds = min(self._seconds, limit)
            end = self._try(effort, seconds)
            after = [*end.speeds, end.rise, end.pitch_rate]
            rates = [(new - old) / seconds for new, old in zip(after, before, strict=True)]
            changes = zip(self._weights, rates, self._rates, strict=True)
            change = sum(weight * abs(new - old) for weight, new, old in changes)
            fitting = math.sqrt(TOLERANCE / change) if change else math.inf
            stands = seconds <= max(fitting, SHORTEST)
            wanted = min(0.8 * fitting, MOST_GROWTH * self._seconds if stands else seconds / 2)
            self._seconds = min(max(wanted, SHORTEST), LONGEST)
            if stands:
                break
        if seconds > IMPACT:
            self._rates = rates
        self._follow(effort, end, rates[:-2], seconds)

    def _limit(self, effort: Effort, until: float) -> float:
        """Return the seconds that the next stride may last. A foot about to land is set on the floor."""
        run = self._run
        to_landing, gap = run.next_landing()
        if to_landing < 2 * SHORTEST:
            run.height -= gap  # any gap would split the blow in two
            return IMPACT
        limits = [
            until - run.time,
            max(0.9 * run.time_to_event(), SHORTEST),  # with room for the speed to change on the way
            # The engine starts half a stride on, and slows a foot that is within a stride of the floor.
            0.6 * to_landing,
        ]
        if effort.damping:
            tyres = zip(run.speeds[1:], run.gripping(run.speeds[0], run.pitch_rate), strict=True)
            if any(min(abs(tyre - grip), abs(tyre - effort.target)) > REST / 10 for tyre, grip in tyres):
                limits.append(run.stable_step(effort))
        return min(limits)

    def _try(self, effort: Effort, seconds: float) -> _End:
        """Step the engine, following the lowest foot so that one on the floor stays exactly on it."""
        run, engine = self._run, self._run.engine
        foot = min(engine.feet, key=lambda foot: foot.clearance(run.height, run.pitch))
        turn = run.pitch_rate * seconds
        start, midway, foreseen = (foot.arm(run.pitch + share * turn) for share in (0, 0.5, 1))
        climb = run.rise - run.pitch_rate * start.real
        foot_height = run.height + start.imag + climb * seconds / 2
        # The floor acts at the midway pose on the final speeds. This shift adds the swing in between.
        swing = -1j * (run.pitch_rate + self._rates[-1] * seconds) * (foreseen - midway)

        engine.place(foot_height - midway.imag, run.pitch + turn / 2)
        engine.set_speeds(
            [run.speeds[0] + swing.real, *run.speeds[1:]], run.rise + swing.imag, run.pitch_rate
        )
        halfway = [speed + rate * seconds / 2 for speed, rate in zip(run.speeds, self._rates, strict=False)]
        torques = run.torques(effort, halfway, run.pitch_rate + self._rates[-1] * seconds / 2)
        speeds, rise, pitch_rate = engine.step(seconds, effort.target, torques)

        pitch = run.pitch + (turn + pitch_rate * seconds) / 2
        end = foot.arm(pitch)
        foot_velocity = complex(speeds[0], rise) - 1j * pitch_rate * midway
        velocity = foot_velocity + 1j * pitch_rate * end
        height = foot_height + foot_velocity.imag * seconds / 2 - end.imag
        return _End([velocity.real, *speeds[1:]], velocity.imag, pitch_rate, height, pitch)

    def _follow(self, effort: Effort, end: _End, rates: list[float], seconds: float) -> None:
        run, engine = self._run, self._run.engine
        still = max(abs(run.pitch_rate), abs(end.pitch_rate)) < LIFTING * seconds / 2
        run.level = still and all(foot.clearance(end.height, end.pitch) < FLAT for foot in engine.feet)
        if run.level:
            run.stand()
        else:
            run.height, run.pitch, run.rise, run.pitch_rate = end.height, end.pitch, end.rise, end.pitch_rate
            engine.place(end.height, end.pitch)
        run.follow_step(effort, Forecast.steady(run.speeds, rates), seconds)
