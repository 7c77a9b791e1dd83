"""Strides for a robot that slides: implicit steps of second order (BDF2), each one step of the engine.

The engine's step is implicit in its friction, so a stride may outlast a wheel's grip or lock.
"""

import cmath
import math

from brakelab.sim.engine.turning_assembly import Setting
from brakelab.sim.robot.brakes import MOTOR
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.state import REST
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.engine_step import step
from brakelab.sim.steppers.turning.run import LONGEST_TURN, TurningRun
from brakelab.sim.steppers.turning.stride_error import Stride, StrideError
from brakelab.sim.steppers.turning.trend import Trend

FIRST, FIRST_STEERED = 0.02, 0.051  # s of a first stride: in a stop, and to span a tick of 20 Hz control
FIRST_RAMPED = 0.07  # s if it scrubs along a ramp, whose motors keep the wheels from any sudden change
SHORTEST = 1e-3  # s; a stride so short stands whatever its error, so that time always passes
MOST_GROWTH = 3.0  # from one stride to the next; more saves strides, but more are taken again
STRETCH = 1.3  # by which a stride is made longer to reach the end of its ramp or tick, and so leave no sliver
LEANING = 8.0  # the error that a stride counts as if a foot lifts in it
PAST_GRIP, PAST_REST = 0.005, 0.002  # s by which a stride may outlast a slide or a stop, with a kink
# Under a constant brake, a stride errs only in the direction of sliding friction, and in a dying slide that
# error dies too. So a brief stride stands: one in which no tyre slides further (m), and no longer (s), than:
BRIEF_SLIDE, BRIEF = 4e-3, 0.01
SOLVED = Setting(1e-3, capped=True)  # less costs iterations, and more leaves damped wheels slipping


class Strides:
    """Takes the strides of one command."""

    def __init__(self, run: TurningRun, command: WheelCommand) -> None:
        self._command, self._stops, self._error = command, not any(command.goals), StrideError(run, command)
        # The forces soon change: the brake rises, a tyre breaks away, or a motor falls behind its ramp.
        falls_behind = self._stops and command.ramps and command.law != MOTOR
        abrupt = command.rise_time or run.conditions.sliding_share < 1 or falls_behind
        first = FIRST_RAMPED if self._error.ramped else FIRST if self._stops else FIRST_STEERED
        self._seconds, self._taken = FIRST / 8 if abrupt else first, 0
        self._constant = self._stops and not (abrupt or command.varies or command.ramps)
        self.trend: Trend | None = None  # of the latest strides, unless something else has happened since
        self._sliding = 0.0  # s in which the fastest slip will end

    def slides(self, run: TurningRun) -> bool:
        """Whether the last move was a stride that left a tyre sliding."""
        return self.trend is not None and max(run.stance.slips(run.motion)) > REST

    def stride(self, run: TurningRun, limit: float) -> bool:
        """Move on by at most `limit` seconds. Return False if the robot begins to lean instead."""
        start, slips = run.motion, run.stance.slips
        seconds = limit if limit < STRETCH * self._seconds else self._seconds
        seconds, slid = min(seconds, LONGEST_TURN / (abs(start.turn) + 0.5)), max(slips(start))
        brief = max(min(BRIEF_SLIDE / (slid + REST), BRIEF), SHORTEST)
        while True:
            trend, done, sliding = self.trend, 0.0, self._sliding
            if not trend:  # half of it, of first order, starts one
                half = step(run, self._command, start, 0.0, done := seconds / 2, SOLVED)
                if done <= brief and self._locks(start, half):
                    run.move(done, half)
                    run.feel((half.velocity - start.velocity) / done, half)
                    return True
                trend = Trend(start).after(done, half, cmath.rect(1, -start.turn * done))[0]
                sliding = 0.0 if (slip := max(slips(half))) < REST else _to_nothing(slid, slip, done)
            error, shortest = LEANING, SHORTEST
            if stride := self._try(run, trend, seconds, done, grips=seconds - done > sliding):
                error = self._error.of(run, stride, self._taken)
                shortest = brief if self._constant and stride.slip <= slid else SHORTEST
                if error <= 1 or seconds <= shortest:
                    break
            elif seconds <= 2 * SHORTEST:
                return False
            # Without a parabola to go by, the error shrinks more slowly with the stride.
            share = max(0.8 / math.sqrt(error), 0.1) if done else max(_scale(error), 0.25)
            seconds = max(seconds * share, shortest)
        if seconds >= self._seconds or seconds < limit:  # one cut short says little
            self._seconds = stride.span * min(_scale(error), MOST_GROWTH)
        if self._stops:
            self._seconds = min(
                self._seconds, 1.05 * stride.sliding + PAST_GRIP, 1.02 * stride.resting + PAST_REST
            )
        self._seconds = max(self._seconds, shortest)
        self._take(run, stride, trend.motion if done else None)
        return True

    def _try(
        self, run: TurningRun, trend: Trend, seconds: float, done: float, *, grips: bool
    ) -> Stride | None:
        """Finish a stride, of which `done` s have led to a trend. Return None if the robot leans."""
        last, span, stance = trend.motion, seconds - done, run.stance
        if last.lean:
            return None
        back = cmath.rect(1, -(turned := trend.turned(span)))
        turned += run.motion.turn * done
        end = step(run, self._command, last, done, span, SOLVED, turned, trend.head_start(span, back), grips)
        if end.lean:
            return None
        slip, rate = max(stance.slips(end)), (end.velocity - last.velocity) / span
        sliding = _to_nothing(max(stance.slips(last)), slip, span)
        resting = _to_nothing(last.pace(stance.radius), end.pace(stance.radius), span)
        trend, surprise = trend.after(span, end, back)
        return Stride(seconds, span, trend, surprise, rate, slip, sliding, resting)

    def _take(self, run: TurningRun, stride: Stride, half: BodyMotion | None) -> None:
        """Move along a stride, which passes through the end of its first `half` if it had one."""
        start, end, seconds = run.motion, stride.trend.motion, stride.seconds
        self.trend, self._sliding, self._taken = stride.trend, stride.sliding, self._taken + 1
        run.move(seconds, end, (half.velocity, half.turn) if half else stride.trend.at(-seconds / 2))
        if half:
            run.feel((half.velocity - start.velocity) / (seconds / 2), half)
        run.feel(stride.rate, end)

    def _locks(self, start: BodyMotion, end: BodyMotion) -> bool:
        """Whether a brief step has locked every wheel. A shorter one would show only the hop of that."""
        driven = len(self._command.goals)
        return self._stops and any(start.tyres[:driven]) and not (end.lean or any(end.tyres[:driven]))


def _scale(error: float) -> float:
    """Return the factor on a stride's length that should bring its error well within what is allowed."""
    return 0.85 / math.cbrt(error + 1e-9)


def _to_nothing(before: float, after: float, seconds: float) -> float:
    """Return the seconds in which a speed would be gone, if it went on falling as it has."""
    return seconds * after / max(before - after, 1e-9)
