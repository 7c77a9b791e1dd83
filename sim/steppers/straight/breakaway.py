"""Finds the moment within a leap at which a tyre breaks away, or a motor falls behind its ramp.

A forecast has constraints: a gripping tyre moves with the chassis, and one that keeps up with a target moves
with that. Past the moment when one gives way, the engine's accelerations violate it more and more. That
strain is extrapolated back to zero, since the solver takes thousands of iterations near the moment itself.
"""

import math
from typing import NamedTuple

from brakelab.sim.engine.engine import GRAVITY, PROBE
from brakelab.sim.robot.forecast import Forecast, SpeedCurve
from brakelab.sim.robot.state import SAME_RATE, Speeds
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.straight.engine_step import probe
from brakelab.sim.steppers.straight.run import StraightRun

STRAINED = 10 * SAME_RATE  # m/s² of violation that break a constraint; the solver's noise must not
PARTED = 2e-5  # m/s of slip given to a tyre that has broken away, so that the next leap sees it slide
SLIGHT_JUMP = 0.03  # share that the deceleration may jump by even if no grip is lost; more costs probes
MOST_LOOKS = 30  # probes in one search; so many halvings narrow a leap to a billionth


class Breakaway(NamedTuple):
    """A constraint gives way after `seconds`, and its ends then part by these speeds."""

    seconds: float
    parting: Speeds


class ActiveConstraints(NamedTuple):
    """What a forecast takes to move together."""

    run: StraightRun
    command: WheelCommand
    forecast: Forecast
    target: SpeedCurve | None

    def look(self, when: float) -> Speeds:
        """Return the engine's accelerations this many seconds along the forecast, before any tyre slides."""
        return probe(self.run, self.command, self.forecast.speeds_at(when), when, breaks=False)

    def pulls(self, found: Speeds, when: float) -> Speeds:
        """Return the rates at which the engine's answer for a later time pulls each constraint apart."""
        chassis, target = self.forecast.chassis, self.target
        asked = target.rate_at(when + PROBE / 2) if target else 0.0
        tyres = []
        for tyre, rate in zip(self.forecast.tyres, found.tyres, strict=True):
            if tyre is target or not (tyre is chassis or tyre.rate):  # the motor holds it
                tyres.append(rate - (asked if tyre is target else 0.0))
            else:
                tyres.append(rate - found.forward if tyre is chassis else 0.0)
        return Speeds(found.forward - asked if chassis is target else 0.0, tyres)

    def hold(self, found: Speeds, when: float) -> bool:
        """Whether the engine's answer for a later time keeps every constraint."""
        return _strain(self.pulls(found, when)) <= STRAINED

    def breakaway(self, found: Speeds, late: float, speed_error: float) -> Breakaway:
        """Return when the first constraint gives way, given an answer that breaks one `late` s from now.

        The time is off by about as much as would change the robot's speed by `speed_error` m/s.
        """
        run, pulls = self.run, self.pulls(found, late)
        jump = GRAVITY * max(run.floor.frictions) * (1 - run.conditions.sliding_share)
        within = min(speed_error / (jump + SLIGHT_JUMP * abs(found.forward) + SAME_RATE), late / 50)
        early, guess = 0.0, math.nan
        for _ in range(MOST_LOOKS):
            when = (early + late) / 2 if math.isnan(guess) else guess + (late - guess) / 4
            nearer = self.pulls(self.look(when), when)
            strain, last_guess, guess = _strain(nearer), guess, math.nan
            if strain <= STRAINED:
                early = when
            else:
                if strain < _strain(pulls):
                    zero = when - strain * (late - when) / (_strain(pulls) - strain)
                    guess = zero if zero > early - within else math.nan
                late, pulls = when, nearer
            if abs(guess - last_guess) < within or late - guess < 4 * within:
                late = max(guess, early, PROBE)
                break
            if late - early < within:
                break
        return Breakaway(late, run.robot.still.after(pulls, PARTED / _strain(pulls)))


def _strain(pulls: Speeds) -> float:
    return abs(pulls.forward) + sum(map(abs, pulls.tyres))
