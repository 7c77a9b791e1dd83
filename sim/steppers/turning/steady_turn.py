"""The wheel speeds that hold a speed and a turn rate, if the tyres can."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.sim.engine.engine import GRAVITY, PROBE
from brakelab.sim.engine.turning_assembly import ASKEW, Setting
from brakelab.sim.robot.motion import BodyMotion
from brakelab.sim.steppers.turning.engine_step import GRIPPING, Order, Sides
from brakelab.sim.steppers.turning.run import Journey

STEADY = 2e-3  # m/s² at a corner
CREEPING = 0.015  # share of the grip that a pivot may lack. It slips so slowly that no search finds how fast
MOST_TRIES = 20
NUDGE, CLOSE = 0.02, 2e-3  # in units of the scrub
STICKING = 0.01  # s; so long a step rounds off the corner between sliding and gripping
LIGHT = Setting(ASKEW, [5e-5])  # a turn near its limit magnifies the least bend in the friction
HEAVY = Setting(ASKEW, [0.05])  # quick to solve where a tyre grips


def steady_turn(journey: Journey, speed: float, turn: float) -> tuple[BodyMotion, Sides] | None:
    """Return the motion with this speed of the origin, and its sides' speeds. None if nothing holds it."""
    stance, (motion, sides) = journey.stance, without_slip(journey, speed, turn)
    if stance.scrubs and turn:
        return _Scrub(journey, motion, sides).solve()
    if _is_gentle(journey, motion):
        return motion, sides
    end = Order(sides).step(journey, motion, 0.0, PROBE, GRIPPING)
    return None if end.lean or max(stance.slips(end)) > 5 * STEADY * PROBE else (motion, sides)


def lifts_a_side(journey: Journey, speed: float, turn: float) -> bool:
    """Whether this turn takes the robot off its feet before its tyres give way."""
    motion, sides = without_slip(journey, speed, turn)
    motion.velocity = complex(motion.velocity.real, -turn * journey.stance.leading_axle(speed))
    return bool(Order(sides).step(journey, motion, 0.0, PROBE, HEAVY).lean)


def without_slip(journey: Journey, speed: float, turn: float) -> tuple[BodyMotion, Sides]:
    """Return the motion, and its sides' speeds, if every tyre could roll."""
    stance = journey.stance
    forward = speed + turn * stance.origin.imag
    return stance.rolling(forward, turn), (forward - turn * stance.left, forward - turn * stance.right)


def _is_gentle(journey: Journey, motion: BodyMotion) -> bool:
    """Whether a differential robot's turn needs under half of its grip and balance, so that none need ask."""
    stance = journey.stance
    pull = abs(motion.turn * motion.velocity) + abs(journey.gravity(0.0))
    steering = 1 + 2 * abs(stance.axle) / (stance.left - stance.right)
    grips = pull * steering < journey.conditions.friction * GRAVITY * stance.wheel_load / 2
    return grips and not stance.scrubs and journey.unloads(pull) < 0.25


class _Scrub:
    """A skid-steered turn. It has three unknown slips: of each side, and the drift, in units of the scrub."""

    def __init__(self, journey: Journey, rolling: BodyMotion, sides: Sides) -> None:
        self._journey, self._rolling, self._sides = journey, rolling, sides
        levers = [abs(wheel.place.real - journey.stance.axle) for wheel in journey.rig.wheels]
        self._lever = sum(levers) / len(levers)
        self._leading = journey.stance.leading_axle(rolling.velocity.real)
        self._scrub = rolling.turn * self._lever  # m/s
        # A probe must be short enough that friction cannot end the slip within it.
        self._brief = PROBE * min(1.0, abs(self._scrub) / 0.1)

    def solve(self) -> tuple[BodyMotion, Sides] | None:
        """Return the first steady turn that a search finds."""
        return next((self._state(slips) for slips in self._searches() if slips is not None), None)

    def _searches(self) -> Iterator[Floats | None]:
        """In a gentle turn every tyre slides. In a hard one, the leading axle or one of its wheels grips."""
        journey, stance = self._journey, self._journey.stance
        if (used := journey.grip_used(self._rolling)) >= 1:
            return
        spread = 2 * self._lever / (stance.left - stance.right)
        sliding, probe = np.array([-spread, spread, 0.0]), partial(self._rates, self._brief, LIGHT)
        gripping = np.array([0, 0, (stance.axle - self._leading) / self._lever])
        if used > 0.3 and _size(self._rates(PROBE, HEAVY, gripping)) < STEADY:
            yield gripping
        yield _root(probe, sliding, self._slopes(spread))
        near_misses = []
        for side in (0, 1) if used > 0.05 else ():
            miss, slips = self._pivot(side, gripping, sliding[1 - side] / 2)
            yield slips if miss < STEADY else None
            if miss < CREEPING * journey.conditions.friction * GRAVITY:
                near_misses.append(slips)
        # What is left lies near the border between two of these ways, or has no steady turn.
        yield _root(probe, sliding)
        if used > 0.05:
            yield _root(partial(self._rates, STICKING, Setting(ASKEW, [0.005], steady=True)), gripping)
        yield from near_misses

    def _pivot(self, side: int, gripping: Floats, guess: float) -> tuple[float, Floats]:
        """Return the rates that are left if one side's leading wheel is to grip, and the slips."""
        wheels, other = self._journey.rig.wheels, np.eye(3)[1 - side]
        grips = [(wheel.side, wheel.place.real) == (side, self._leading) for wheel in wheels]
        setting = Setting(ASKEW, [(HEAVY if each else LIGHT).wheel_shares[0] for each in grips])
        rates = partial(self._rates, self._brief, setting)
        if (slip := _root(lambda slip: rates(gripping + slip * other)[2:], np.array([guess]))) is None:
            return math.inf, gripping
        return _size(rates(gripping + slip * other)), gripping + slip * other

    def _slopes(self, spread: float) -> Floats:
        """Return how the rates change with the slips if all tyres slide alike. That only aims the search."""
        rig, friction = self._journey.rig, self._journey.conditions.friction
        grip = math.copysign(friction * GRAVITY, self._scrub) / (1 + spread**2) ** 1.5
        twist = (1 / spread + spread) * self._lever * self._journey.stance.radius * rig.mass / rig.inertia[2]
        return np.asarray(np.array([[1, 1, 0], [0, 0, -2 * spread**2], [-twist, twist, 0]]) * grip / 2, float)

    def _state(self, slips: Floats) -> tuple[BodyMotion, Sides]:
        (left, right, drift), rolling = (slips * self._scrub).tolist(), self._rolling
        sides = (self._sides[0] + left, self._sides[1] + right)
        wheels = zip(self._journey.rig.wheels, rolling.tyres, strict=True)
        tyres = [own if wheel.side is None else sides[wheel.side] for wheel, own in wheels]
        return BodyMotion(rolling.velocity + 1j * drift, rolling.turn, tyres), sides

    def _rates(self, seconds: float, setting: Setting, slips: Floats) -> Floats:
        start, sides = self._state(slips)
        end = Order(sides).step(self._journey, start, 0.0, seconds, setting)
        change, turn = end.velocity - start.velocity, (end.turn - start.turn) * self._journey.stance.radius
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
        for step in (move, 0.3 * move, 0.1 * move) if fresh else (move,):
            found = function(point + step)
            if found @ found < rates @ rates:
                slopes += (found - rates - slopes @ step)[:, None] * (step / (step @ step))
                point, rates = point + step, found
                break
        else:
            if fresh or _size(rates) < STEADY:
                break
            slopes = None
    return point if _size(rates) < STEADY else None
