"""What the wheels have to do for the robot to hold a twist, if the tyres can."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Twist
from brakelab.sim.engine.engine import GRAVITY, PROBE
from brakelab.sim.engine.turning_assembly import DIAGONAL, Setting
from brakelab.sim.robot.brakes import MOTOR
from brakelab.sim.robot.kinematics import SteeredDrive
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.robot.wheel_command import WheelCommand
from brakelab.sim.steppers.turning.engine_step import GRIPPING, step
from brakelab.sim.steppers.turning.run import TurningRun

STEADY = 2e-3  # m/s² at a corner that still count as steady; less costs more probes
CREEPING = 0.015  # share of the grip that a gripping wheel may lack; it creeps too slowly for a search
MOST_TRIES = 20  # iterations of one search; more only makes a turn that has no solution slower
NUDGE, CLOSE = 0.02, 2e-3  # shares of the scrub: for finite differences, and for a step that ends a search
STICKING = 0.01  # s; so long a step rounds off the corner between sliding and gripping
LIGHT = Setting(DIAGONAL, [5e-5])  # a turn near its limit magnifies the least bend in the friction
HEAVY = Setting(DIAGONAL, [0.05])  # quick to solve where a tyre grips


class SteadyTurn(NamedTuple):
    """A motion, and the twist to hand to the kinematics for it. The two differ where the tyres scrub."""

    motion: BodyMotion
    driven: Twist


def steady_turn(run: TurningRun, twist: Twist) -> SteadyTurn | None:
    """Return the steady motion at this twist of the wheels' centre, or None if nothing holds it."""
    stance, rolling = run.stance, _rolling(run, twist)
    if stance.scrubs and twist.turn:
        return _Scrub(run, rolling).solve()
    if _is_gentle(run, rolling.motion):
        return rolling
    end = _hold(run, rolling, PROBE, GRIPPING)
    return None if end.lean or max(stance.slips(end)) > 5 * STEADY * PROBE else rolling


def lifts_a_side(run: TurningRun, twist: Twist) -> bool:
    """Whether this turn takes the robot off its feet before its tyres give way."""
    motion = (rolling := _rolling(run, twist)).motion
    if run.stance.scrubs:
        motion.velocity = complex(motion.velocity.real, -twist.turn * run.stance.leading_axle(twist.ahead))
    return bool(_hold(run, rolling, PROBE, HEAVY).lean)


def _rolling(run: TurningRun, twist: Twist) -> SteadyTurn:
    kinematics = run.stance.kinematics
    angle = kinematics.angle(twist) if isinstance(kinematics, SteeredDrive) else 0.0
    return SteadyTurn(run.stance.moving_at(twist, angle), twist)


def _hold(run: TurningRun, turn: SteadyTurn, seconds: float, setting: Setting) -> BodyMotion:
    """Return the motion after one step in which the motors keep to this turn."""
    command = WheelCommand(run.stance.kinematics.speeds(turn.driven, turn.motion.angle), MOTOR)
    return step(run, command, turn.motion, 0.0, seconds, setting)


def _is_gentle(run: TurningRun, motion: BodyMotion) -> bool:
    """Whether a turn needs under half its grip and balance, and so no probe."""
    stance = run.stance
    pull = abs(motion.turn * motion.velocity) + abs(run.gravity(0.0))
    grips = pull < run.conditions.friction * GRAVITY * stance.sure_grip / 2
    return grips and not stance.scrubs and run.unloads(pull) < 0.25


class _Scrub:
    """A skid-steered turn, whose three unknown slips are in units of the scrub.

    Two are added to the twist that the kinematics is handed: each swings it about one of the outermost
    wheels, whose own speed so stays the same. The third is the body's drift sideways.
    """

    def __init__(self, run: TurningRun, rolling: SteadyTurn) -> None:
        self._run, (self._rolling, self._twist) = run, rolling
        across, track = [place.imag for place in run.stance.kinematics.places], run.stance.track
        self._swings = (
            Twist(-min(across) / track, 0.0, -1 / track),
            Twist(max(across) / track, 0.0, 1 / track),
        )
        levers = [abs(wheel.place.real - run.stance.axle) for wheel in run.robot.wheels]
        self._lever = sum(levers) / len(levers)
        self._leading = run.stance.leading_axle(self._rolling.velocity.real)
        self._scrub = self._twist.turn * self._lever  # m/s
        # A probe must be short enough that friction cannot end the slip within it.
        self._brief = PROBE * min(1.0, abs(self._scrub) / 0.1)

    def solve(self) -> SteadyTurn | None:
        """Return the first steady turn that a search finds."""
        return next((self._state(slips) for slips in self._searches() if slips is not None), None)

    def _searches(self) -> Iterator[Floats | None]:
        """In a gentle turn every tyre slides. In a hard one, the leading axle or one of its wheels grips."""
        run, stance = self._run, self._run.stance
        if (used := run.grip_used(self._rolling)) >= 1:
            return
        spread = 2 * self._lever / stance.track
        sliding, probe = np.array([-spread, spread, 0.0]), partial(self._rates, self._brief, LIGHT)
        gripping = np.array([0, 0, (stance.axle - self._leading) / self._lever])
        if used > 0.3 and _size(self._rates(PROBE, HEAVY, gripping)) < STEADY:
            yield gripping
        yield _root(probe, sliding, self._slopes(spread))
        near_misses = []
        for swing in (1, 0) if used > 0.05 else ():
            miss, slips = self._pivot(swing, gripping, sliding[swing] / 2)
            yield slips if miss < STEADY else None
            if miss < CREEPING * run.conditions.friction * GRAVITY:
                near_misses.append(slips)
        # What is left lies near the border between two of these ways, or has no steady turn.
        yield _root(probe, sliding)
        if used > 0.05:
            yield _root(partial(self._rates, STICKING, Setting(DIAGONAL, [0.005], steady=True)), gripping)
        yield from near_misses

    def _pivot(self, swing: int, gripping: Floats, guess: float) -> tuple[float, Floats]:
        """Return the rates that are left, and the slips, if the leading wheel at a swing's pivot grips."""
        wheels, other = self._run.robot.wheels, np.eye(3)[swing]
        swung = self._run.stance.kinematics.speeds(self._swings[swing])
        grips = [
            wheel.kind == "driven" and wheel.place.real == self._leading and abs(swung[number]) < 0.5
            for number, wheel in enumerate(wheels)
        ]
        setting = Setting(DIAGONAL, [(HEAVY if each else LIGHT).wheel_shares[0] for each in grips])
        rates = partial(self._rates, self._brief, setting)
        if (slip := _root(lambda slip: rates(gripping + slip * other)[2:], np.array([guess]))) is None:
            return math.inf, gripping
        return _size(rates(gripping + slip * other)), gripping + slip * other

    def _slopes(self, spread: float) -> Floats:
        """Return how the rates change with the slips if all tyres slide alike. That only aims the search."""
        robot, friction = self._run.robot, self._run.conditions.friction
        grip = math.copysign(friction * GRAVITY, self._scrub) / (1 + spread**2) ** 1.5
        twist = (1 / spread + spread) * self._lever * self._run.stance.radius * robot.mass / robot.inertia[2]
        return np.asarray(np.array([[1, 1, 0], [0, 0, -2 * spread**2], [-twist, twist, 0]]) * grip / 2, float)

    def _state(self, slips: Floats) -> SteadyTurn:
        (first, second, drift), (one, other) = (slips * self._scrub).tolist(), self._swings
        rolling, (ahead, sideways, turn) = self._rolling, self._twist
        driven = Twist(
            ahead + first * one.ahead + second * other.ahead,
            sideways,
            turn + first * one.turn + second * other.turn,
        )
        tyres = self._run.stance.kinematics.speeds(driven)
        tyres += rolling.tyres[len(tyres) :]
        return SteadyTurn(BodyMotion(rolling.velocity + 1j * drift, turn, tyres), driven)

    def _rates(self, seconds: float, setting: Setting, slips: Floats) -> Floats:
        state = self._state(slips)
        start, end = state.motion, _hold(self._run, state, seconds, setting)
        change, turn = end.velocity - start.velocity, (end.turn - start.turn) * self._run.stance.radius
        rates: Floats = np.array([change.real, change.imag, turn]) / seconds
        return rates + 1e3 if end.lean else rates


def _size(rates: Floats) -> float:
    return float(sum(map(abs, rates.tolist())))


def _root(function: Callable[[Floats], Floats], point: Floats, slopes: Floats | None = None) -> Floats | None:
    """Find where the rates vanish by Broyden's method. SciPy's takes as long to import as 100 such stops."""
    rates = function(point)
    for _ in range(MOST_TRIES):
        fresh = slopes is None
        if slopes is None:
            nudges = NUDGE * np.eye(len(point))
            slopes = np.transpose([(function(point + nudge) - rates) / NUDGE for nudge in nudges])
        try:
            move = np.asarray(np.linalg.solve(slopes, -rates), float)
        except np.linalg.LinAlgError:
            break
        if _size(rates) < STEADY and _size(move) < CLOSE:
            return np.asarray(point + move)
        move /= max(1.0, 2 * max(map(abs, move.tolist())) / (1 + max(map(abs, point.tolist()))))
        for trial in (move, 0.3 * move, 0.1 * move) if fresh else (move,):
            found = function(point + trial)
            if found @ found < rates @ rates:
                slopes += (found - rates - slopes @ trial)[:, None] * (trial / (trial @ trial))
                point, rates = point + trial, found
                break
        else:
            if fresh or _size(rates) < STEADY:
                break
            slopes = None
    return point if _size(rates) < STEADY else None
