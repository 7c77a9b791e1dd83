"""Strides for a robot that slides: implicit steps of second order (BDF2), each one step of the engine.

The engine's step is implicit in its friction, so a stride may outlast a wheel's grip or lock.
"""

import cmath
import math
from collections.abc import Sequence
from operator import mul, sub

from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.engine.turning_assembly import Setting
from brakelab.sim.robot.brakes import MOTOR
from brakelab.sim.robot.motion import BodyMotion, Pair
from brakelab.sim.robot.state import REST, SAME_SPEED
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.engine_step import step
from brakelab.sim.steppers.turning.run import LONGEST_TURN, TurningRun
from brakelab.sim.steppers.turning.trend import Trend

FIRST, FIRST_STEERED = 0.02, 0.051  # s of a first stride: in a stop, and to span a tick of 20 Hz control
FIRST_RAMPED = 0.07  # s if it scrubs along a ramp, whose motors keep the wheels from any sudden change
SHORTEST = 1e-3  # s; a stride so short stands whatever its error, so that time always passes
MOST_GROWTH = 3.0  # from one stride to the next; more saves strides, but more are taken again
STRETCH = 1.3  # by which a stride is made longer to reach the end of its ramp or tick, and so leave no sliver
TOLERANCE = 6e-4  # m, or share of a longer path, that a stride's surprise may be worth. Its error is a third
MAGNIFYING = 10.0  # how much less that is for a stop that begins at the limit of its grip
# Most such slides take few strides, and long ones add up many errors. So the tolerance there starts
# at `EARLY` times that, and falls toward `LATE` times: halfway after `HALVED` strides.
EARLY, LATE, HALVED = 2.5, 0.5, 3
KINK = 0.2  # share of a stride for which its own surprise counts
RELAXING = 0.5  # times a slip over the spare grip, for which motors that keep up leave an error in place
LONGEST = 3.0  # s that an error is taken to last in a stop that hardly slows
STEERED, SWING = 0.04, 0.15  # s while the motors steer: that an error lasts, and of travel that it swings
ASTRAY = 0.5  # s that it lasts if the drive does not scrub, and so slides only when out of control
PAST_GRIP, PAST_REST = 0.005, 0.002  # s by which a stride may outlast a slide or a stop, with a kink
REVERSING = 4e-3  # s; the engine lets a motor that reverses within a step do so from its start
# Under a constant brake, a stride errs only in the direction of sliding friction, and in a dying slide that
# error dies too. So a brief stride stands: one in which no tyre slides further (m), and no longer (s), than:
BRIEF_SLIDE, BRIEF = 4e-3, 0.01
SOLVED = Setting(1e-3, capped=True)  # less costs iterations, and more leaves damped wheels slipping


class Strides:
    """Takes the strides of one command."""

    def __init__(self, run: TurningRun, command: WheelCommand) -> None:
        self._command, self._stops = command, not any(command.goals)
        abrupt = command.rise_time or run.conditions.sliding_share < 1  # the forces soon change
        # It scrubs to a stop along a ramp, with no limit of torque.
        self._ramps = self._stops and run.stance.scrubs and bool(command.ramps) and command.law == MOTOR
        first = FIRST_RAMPED if self._ramps else FIRST if self._stops else FIRST_STEERED
        self._seconds, self._taken = FIRST / 8 if abrupt else first, 0
        # A slide out of a hard turn magnifies every error.
        self._tolerance = TOLERANCE / (1 + MAGNIFYING * self._stops * min(run.grip_used(run.motion), 1) ** 2)
        self._constant = self._stops and not (abrupt or command.varies or command.ramps)
        self.trend: Trend | None = None  # of the latest strides, unless something else has happened since
        self._sliding = 0.0  # s in which the fastest slip will end

    def slides(self, run: TurningRun) -> bool:
        """Whether the last move was a stride that left a tyre sliding."""
        return self.trend is not None and max(run.stance.slips(run.motion)) > REST

    def stride(self, run: TurningRun, limit: float) -> bool:
        """Move on by at most `limit` seconds. Return False if the robot begins to lean instead."""
        command, start, stance = self._command, run.motion, run.stance
        seconds = limit if limit < STRETCH * self._seconds else self._seconds
        seconds, slid = min(seconds, LONGEST_TURN / (abs(start.turn) + 0.5)), max(stance.slips(start))
        brief = max(min(BRIEF_SLIDE / (slid + REST), BRIEF), SHORTEST)
        while True:
            trend, done, slip, gripping = self.trend, 0.0, slid, self._sliding
            if not trend:  # half of it, of first order, starts one
                half = step(run, command, start, 0.0, done := seconds / 2, SOLVED)
                if done <= brief and self._locks(start, half):
                    run.move(done, half)
                    run.feel((half.velocity - start.velocity) / done, half)
                    return True
                trend = Trend(start).after(done, half, cmath.rect(1, -start.turn * done))[0]
                slip = max(stance.slips(half))
                gripping = 0.0 if slip < REST else _to_nothing(slid, slip, done)
            end = last = trend.motion
            span, error, shortest = seconds - done, 8.0, SHORTEST
            if not last.lean:
                back = cmath.rect(1, -(turned := trend.turned(span)))
                turned, head_start = turned + start.turn * done, trend.head_start(span, back)
                end = step(run, command, last, done, span, SOLVED, turned, head_start, span > gripping)
            if not end.lean:
                (trend, surprise), left = trend.after(span, end, back), max(stance.slips(end))
                rate, sliding = (end.velocity - last.velocity) / span, _to_nothing(slip, left, span)
                resting = _to_nothing(last.pace(stance.radius), end.pace(stance.radius), span)
                lasts = min(resting, LONGEST) if self._stops else STEERED if stance.scrubs else ASTRAY
                targets = command.targets(run.time + seconds)
                keeps_up = end.tyres[: len(targets)] == targets
                # A ramp may be steeper than a plain tyre can hold, and then even its grip proves nothing.
                relaxes = keeps_up and (stance.scrubs or not command.ramps)
                relaxing = _relaxing(run, end, rate, left, sliding) if relaxes else math.inf
                error = self._error(run, span, surprise, end, lasts, relaxing, sliding)
                shortest = brief if self._constant and left <= slid else SHORTEST
                if not keeps_up and _reverses(start, command.targets(run.time), end, targets):
                    error = max(error, (seconds / REVERSING) ** 3)
                if min(slid, left) > REST:  # the engine gives a tyre its last friction from the step's start
                    misapplied = run.conditions.friction * GRAVITY * seconds * stance.reversal(start, end)
                    error = max(error, misapplied * lasts / TOLERANCE)
                if error <= 1 or seconds <= shortest:
                    break
            elif seconds <= 2 * SHORTEST:
                return False
            # Without a parabola to go by, the error shrinks more slowly with the stride.
            share = max(0.8 / math.sqrt(error), 0.1) if done else max(_scale(error), 0.25)
            seconds = max(seconds * share, shortest)
        if seconds >= self._seconds or seconds < limit:
            self._seconds = span * min(_scale(error), MOST_GROWTH)
        if self._stops:
            self._seconds = min(self._seconds, 1.05 * sliding + PAST_GRIP, 1.02 * resting + PAST_REST)
        self.trend, self._sliding, self._seconds = trend, sliding, max(self._seconds, shortest)
        self._taken += 1
        run.move(seconds, end, (last.velocity, last.turn) if done else trend.at(-seconds / 2))
        if done:
            run.feel((last.velocity - start.velocity) / done, last)
        run.feel(rate, end)
        return True

    def _locks(self, start: BodyMotion, end: BodyMotion) -> bool:
        """Whether a brief step has locked every wheel. A shorter one would show only the hop of that."""
        driven = len(self._command.goals)
        return self._stops and any(start.tyres[:driven]) and not (end.lean or any(end.tyres[:driven]))

    def _error(
        self,
        run: TurningRun,
        seconds: float,
        surprise: Pair,
        end: BodyMotion,
        lasts: float,
        relaxing: float,
        sliding: float,
    ) -> float:
        """Return how far a surprise would carry a corner while it lasts, as a share of what is allowed."""
        path = abs(end.velocity) * (lasts / 2 if self._stops else SWING)  # which an error in the turn swings
        ahead = abs(surprise[0].real) * (KINK * seconds + min(lasts, relaxing))
        aside = abs(surprise[0].imag) + surprise[1] * (run.stance.radius + path)
        aside *= KINK * seconds + min(lasts, relaxing, sliding)
        allowed = self._tolerance * max(1.0, path + run.distance * self._stops)
        if self._ramps and relaxing < lasts:
            allowed *= LATE + (EARLY - LATE) / (1 + self._taken / HALVED)
        return (ahead + aside) / allowed


def _relaxing(run: TurningRun, end: BodyMotion, rate: complex, slip: float, sliding: float) -> float:
    """Return the seconds in which motors that all keep up will undo an error in the speeds."""
    spare = run.conditions.friction * GRAVITY - abs(rate + 1j * end.turn * end.velocity)
    return min(sliding, RELAXING * slip / spare) if run.stance.scrubs and spare > 0 else sliding


def _reverses(start: BodyMotion, before: Sequence[float], end: BodyMotion, after: Sequence[float]) -> bool:
    """Whether some wheel has passed from one side of its target to the other."""
    least: float = min(map(mul, map(sub, start.tyres, before), map(sub, end.tyres, after)))
    return least < -SAME_SPEED


def _scale(error: float) -> float:
    """Return the factor on a stride's length that should bring its error well within what is allowed."""
    return 0.85 / math.cbrt(error + 1e-9)


def _to_nothing(before: float, after: float, seconds: float) -> float:
    """Return the seconds in which a speed would be gone, if it went on falling as it has."""
    return seconds * after / max(before - after, 1e-9)
