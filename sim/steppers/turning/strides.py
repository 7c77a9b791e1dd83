"""Strides for a robot that slides: implicit steps of second order (BDF2), each one step of the engine.

The engine's step is implicit in its friction, so a stride may outlast a wheel's grip or lock.
"""

import cmath
import math
from operator import mul, sub

from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.engine.turning_assembly import Setting
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.state import REST, SAME_SPEED
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.coupling import Pair
from brakelab.sim.steppers.turning.engine_step import step
from brakelab.sim.steppers.turning.run import LONGEST_TURN, TurningRun
from brakelab.sim.steppers.turning.trend import Trend

FIRST, FIRST_STEERED = 0.02, 0.051  # s of a first stride: in a stop, and to span a tick of 20 Hz control
SHORTEST = 1e-3  # s; a stride so short stands whatever its error, so that time always passes
MOST_GROWTH = 3.0  # from one stride to the next; more saves strides, but more are taken again
TOLERANCE = (
    6e-4  # m, or share of a longer path, that one stride's surprise may be worth. Its error is a third
)
MAGNIFYING = 10.0  # how much less that is for a stop that begins at the limit of its grip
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
SOLVED = Setting(3e-4, capped=True)  # less costs iterations, and more leaves damped wheels slipping


class Strides:
    """Takes the strides of one command."""

    def __init__(self, run: TurningRun, command: WheelCommand) -> None:
        self._command, self._stops = command, not any(command.goals)
        abrupt = command.rise_time or run.conditions.sliding_share < 1  # the forces soon change
        self._seconds = FIRST / 8 if abrupt else FIRST if self._stops else FIRST_STEERED
        # A slide out of a hard turn magnifies every error.
        self._tolerance = TOLERANCE / (1 + MAGNIFYING * self._stops * min(run.grip_used(run.motion), 1) ** 2)
        self._constant = self._stops and not (abrupt or command.varies or command.ramps)
        self.trend: Trend | None = None  # of the latest strides, unless something else has happened since
        self._slip = self._sliding = 0.0  # m/s of the fastest slip, and the seconds in which that will end

    @property
    def slides(self) -> bool:
        """Whether the last move was a stride that left a tyre sliding."""
        return self.trend is not None and self._slip > REST

    def stride(self, run: TurningRun, limit: float) -> bool:
        """Move on by at most `limit` seconds. Return False if the robot begins to lean instead."""
        command, start, radius = self._command, run.motion, run.stance.radius
        seconds = min(self._seconds, limit, LONGEST_TURN / (abs(start.turn) + 0.5))
        slid = max(run.stance.slips(start))
        brief = max(min(BRIEF_SLIDE / (slid + REST), BRIEF), SHORTEST)
        while True:
            trend, done, slip, grips = self.trend, 0.0, self._slip, seconds > self._sliding
            if not trend:  # half of it, of first order, starts one
                half = step(run, command, start, 0.0, done := seconds / 2, SOLVED)
                if done <= brief and self._locks(start, half):
                    run.move(done, start.toward(half, 0.5), half)
                    run.feel((half.velocity - start.velocity) / done, half)
                    return True
                trend = Trend(start).after(done, half, cmath.rect(1, -start.turn * done))[0]
                slip = max(run.stance.slips(half))
                grips = slip < REST
            end = last = trend.motion
            span, error, shortest = seconds - done, 8.0, SHORTEST
            if not last.lean:
                back = cmath.rect(1, -(turned := trend.turned(span)))
                turned, head_start = turned + start.turn * done, trend.head_start(span, back)
                end = step(run, command, last, done, span, SOLVED, turned, head_start, grips)
            if not end.lean:
                (trend, surprise), left = trend.after(span, end, back), max(run.stance.slips(end))
                rate, sliding = (end.velocity - last.velocity) / span, _to_nothing(slip, left, span)
                resting = _to_nothing(last.pace(radius), end.pace(radius), span)
                lasts = min(resting, LONGEST) if self._stops else STEERED if run.stance.scrubs else ASTRAY
                relaxing = self._relaxing(run, run.time + seconds, end, rate, left, sliding)
                error = self._error(run, span, surprise, end, lasts, relaxing, sliding)
                shortest = brief if self._constant and left <= slid else SHORTEST
                if self._reverses(run, end, seconds):
                    error = max(error, (seconds / REVERSING) ** 3)
                if error <= 1 or seconds <= shortest:
                    break
            elif seconds <= 2 * SHORTEST:
                return False
            # Without a parabola to go by, the error shrinks more slowly with the stride.
            share = max(0.8 / math.sqrt(error), 0.1) if done else max(_scale(error), 0.25)
            seconds = max(seconds * share, shortest)
        if seconds == self._seconds or seconds < limit:
            self._seconds = span * min(_scale(error), MOST_GROWTH)
        if self._stops:
            self._seconds = min(self._seconds, 1.05 * sliding + PAST_GRIP, 1.02 * resting + PAST_REST)
        self._seconds = max(self._seconds, shortest)
        self.trend, self._slip, self._sliding = trend, left, sliding
        run.move(seconds, last if done else trend.at(-seconds / 2), end)
        if done:
            run.feel((last.velocity - start.velocity) / done, last)
        run.feel(rate, end)
        return True

    def _locks(self, start: BodyMotion, end: BodyMotion) -> bool:
        """Whether a brief step has locked every wheel. A shorter one would show only the hop of that."""
        driven = len(self._command.goals)
        return self._stops and any(start.tyres[:driven]) and not (end.lean or any(end.tyres[:driven]))

    def _relaxing(
        self, run: TurningRun, time: float, end: BodyMotion, rate: complex, slip: float, sliding: float
    ) -> float:
        """Return the seconds in which the motors will undo an error in the speeds, if they all keep up."""
        targets = self._command.targets(time)
        if end.tyres[: len(targets)] != targets:
            return math.inf
        spare = run.conditions.friction * GRAVITY - abs(rate + 1j * end.turn * end.velocity)
        return min(sliding, RELAXING * slip / spare) if run.stance.scrubs and spare > 0 else sliding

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
        return (ahead + aside) / (self._tolerance * max(1.0, path + run.distance * self._stops))

    def _reverses(self, run: TurningRun, end: BodyMotion, seconds: float) -> bool:
        """Whether some wheel has passed from one side of its target to the other."""
        before, after = self._command.targets(run.time), self._command.targets(run.time + seconds)
        least: float = min(map(mul, map(sub, run.motion.tyres, before), map(sub, end.tyres, after)))
        return least < -SAME_SPEED


def _scale(error: float) -> float:
    """Return the factor on a stride's length that should bring its error well within what is allowed."""
    return 0.85 / math.cbrt(error + 1e-9)


def _to_nothing(before: float, after: float, seconds: float) -> float:
    """Return the seconds in which a speed would be gone, if it went on falling as it has."""
    return seconds * after / max(before - after, 1e-9)
