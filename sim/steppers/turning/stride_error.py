"""How far a stride may have put a sliding robot from where it belongs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul, sub

from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.robot.brakes import MOTOR
from brakelab.sim.robot.motion import BodyMotion, Pair
from brakelab.sim.robot.state import REST, SAME_SPEED
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.run import TurningRun
from brakelab.sim.steppers.turning.trend import Trend

TOLERANCE = 6e-4  # m, or share of a longer path, that a stride's surprise may be worth. Its error is a third
MAGNIFYING = 10.0  # how much less that is for a stop that begins at the limit of its grip
BREAKING_AWAY = 4.0  # how much less if a tyre loses friction as it breaks away, which a stride does at once
# A robot that scrubs along a ramp mostly takes few strides, but a long ramp adds up many errors. So there the
# tolerance starts at `EARLY` times that, and falls toward `LATE` times: halfway after `HALVED` strides.
EARLY, LATE, HALVED = 2.5, 0.5, 3
KINK = 0.2  # share of a stride for which its own surprise counts
RELAXING = 0.5  # times a slip over the spare grip, for which motors that keep up leave an error in place
LONGEST = 3.0  # s that an error is taken to last in a stop that hardly slows
STEERED, SWING = 0.04, 0.15  # s while the motors steer: that an error lasts, and of travel that it swings
ASTRAY = 0.5  # s that it lasts if the drive does not scrub, and so slides only when out of control
REVERSING = 4e-3  # s; the engine lets a motor that reverses within a step do so from its start


@dataclass(slots=True)
class Stride:
    """A stride that has been tried. All but its `seconds` are of its last engine step."""

    seconds: float
    span: float  # s of that step
    trend: Trend  # whose motion is the end
    surprise: Pair  # by how much that departs from the trend before
    rate: complex  # m/s² by which the velocity changed
    slip: float  # m/s of the fastest tyre at the end
    sliding: float  # s in which that will be gone, if it goes on falling
    resting: float  # s in which the robot will stand, likewise


class StrideError:
    """Judges the strides of one command."""

    def __init__(self, run: TurningRun, command: WheelCommand) -> None:
        self._command, self._stops = command, not any(command.goals)
        conditions = run.conditions
        self._grip = conditions.friction * conditions.sliding_share * GRAVITY  # m/s²
        # On a ramp that is steeper than the tyres can hold, even their grip at a stride's end proves nothing.
        steepest = sum(ramp.deceleration for ramp in command.ramps) + abs(run.gravity(0.0))
        self._holds = not command.ramps or (run.stance.scrubs and steepest < self._grip)
        # It scrubs to a stop along a gentler one, with no limit of torque, on a level floor of one friction.
        plain = command.law == MOTOR and not conditions.slope and conditions.sliding_share == 1
        self.ramped = self._stops and bool(command.ramps) and self._holds and plain
        # A slide out of a hard turn magnifies every error.
        self._tolerance = TOLERANCE / (1 + MAGNIFYING * self._stops * min(run.grip_used(run.motion), 1) ** 2)
        self._tolerance /= BREAKING_AWAY if conditions.sliding_share < 1 else 1

    def of(self, run: TurningRun, stride: Stride, taken: int) -> float:
        """Return it as a share of what is allowed, for a stride that follows so many others."""
        command, stance, start, end = self._command, run.stance, run.motion, stride.trend.motion
        lasts = min(stride.resting, LONGEST) if self._stops else STEERED if stance.scrubs else ASTRAY
        targets = command.targets(run.time + stride.seconds)
        keeps_up = end.tyres[: len(targets)] == targets
        relaxing = self._relaxing(run, stride) if keeps_up and self._holds else math.inf
        error = self._surprise(run, stride, lasts, min(lasts, relaxing))
        if self.ramped and relaxing < lasts:
            error /= LATE + (EARLY - LATE) / (1 + taken / HALVED)
        if not keeps_up and _reverses(start, command.targets(run.time), end, targets):
            error = max(error, (stride.seconds / REVERSING) ** 3)
        if stride.slip > REST:  # the engine gives a tyre its last friction from the start of a step
            misapplied = run.conditions.friction * GRAVITY * stride.seconds * stance.reversal(start, end)
            error = max(error, misapplied * lasts / TOLERANCE)
        return error

    def _surprise(self, run: TurningRun, stride: Stride, lasts: float, stays: float) -> float:
        """Return how far the surprise carries a corner in the seconds that it `stays`, over what is allowed.

        An error in the turn also swings the path ahead, for as long as that `lasts`.
        """
        (velocity, turn), own = stride.surprise, KINK * stride.span
        path = abs(stride.trend.motion.velocity) * (lasts / 2 if self._stops else SWING)
        ahead = abs(velocity.real) * (own + stays)
        aside = (abs(velocity.imag) + turn * (run.stance.radius + path)) * (own + min(stays, stride.sliding))
        return (ahead + aside) / (self._tolerance * max(1.0, path + run.distance * self._stops))

    def _relaxing(self, run: TurningRun, stride: Stride) -> float:
        """Return the seconds in which motors that all keep up will undo an error in the speeds."""
        end = stride.trend.motion
        spare = self._grip - abs(stride.rate + 1j * end.turn * end.velocity - run.gravity(run.heading))
        if run.stance.scrubs and spare > 0:
            return min(stride.sliding, RELAXING * stride.slip / spare)
        return stride.sliding


def _reverses(start: BodyMotion, before: Sequence[float], end: BodyMotion, after: Sequence[float]) -> bool:
    """Whether some wheel has passed from one side of its target to the other."""
    least: float = min(map(mul, map(sub, start.tyres, before), map(sub, end.tyres, after)))
    return least < -SAME_SPEED
