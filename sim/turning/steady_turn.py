"""The wheel speeds that hold a speed and a turn rate, if the tyres can."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from brakelab.sim.solver import GRAVITY, PROBE
from brakelab.sim.turning.journey import Journey
from brakelab.sim.turning.motion import Motion
from brakelab.sim.turning.orders import GRIPPING, Order, Setting, Sides
from brakelab.sim.turning.rig import ASKEW
from brakelab.worlds.distributions import Floats

STEADY = 2e-3  # m/s² at a corner
MOST_TRIES, MOST_REMEMBERED = 20, 5000
NUDGE = 0.02
STICKING = 0.01  # s; so long a step rounds off the corner between sliding and gripping
LIGHT = Setting(ASKEW, 2e-4)  # a turn near its limit magnifies the least bend in the friction
HEAVY = Setting(ASKEW, 0.05)  # quick to solve where a tyre grips


def steady_turn(journey: Journey, speed: float, turn: float) -> tuple[Motion, Sides] | None:
    """Return the motion with this speed of the origin, and its sides' speeds. None if nothing holds it."""
    stance, (motion, sides) = journey.stance, without_slip(journey, speed, turn)
    if stance.scrubs and turn:
        return _Scrub(journey, motion, sides).solve()
    if _is_gentle(journey, motion):
        return motion, sides
    end = Order(sides).step(journey, motion, 0.0, PROBE, GRIPPING)
    return None if end.lean or max(stance.slips(end)) > 5 * STEADY * PROBE else (motion, sides)


def remembered_turn(journey: Journey, speed: float, turn: float) -> tuple[Motion, Sides] | None:
    """Return `steady_turn`, without solving it again for a drive that is being replayed."""
    known, key = (
        journey.stance.steady_turns,
        (journey.conditions, journey.gravity(journey.heading), speed, turn),
    )
    if key not in known:
        if len(known) >= MOST_REMEMBERED:
            known.clear()
        known[key] = steady_turn(journey, speed, turn)
    return known[key]


def lifts_a_side(journey: Journey, speed: float, turn: float) -> bool:
    """Whether this turn takes the robot off its feet before its tyres give way."""
    motion, sides = without_slip(journey, speed, turn)
    leading = (max if speed > 0 else min)(wheel.place.real for wheel in journey.rig.wheels)
    motion.velocity = complex(motion.velocity.real, -turn * leading)
    return bool(Order(sides).step(journey, motion, 0.0, PROBE, HEAVY).lean)


def without_slip(journey: Journey, speed: float, turn: float) -> tuple[Motion, Sides]:
    """Return the motion, and its sides' speeds, if every tyre could roll."""
    stance = journey.stance
    forward = speed + turn * stance.origin.imag
    return stance.rolling(forward, turn), (forward - turn * stance.left, forward - turn * stance.right)


def _is_gentle(journey: Journey, motion: Motion) -> bool:
    """Whether a differential robot's turn needs under half of its grip and balance, so that none need ask."""
    stance = journey.stance
    pull = abs(motion.turn * motion.velocity) + abs(journey.gravity(0.0))
    steering = 1 + 2 * abs(stance.axle) / (stance.left - stance.right)
    grips = pull * steering < journey.conditions.friction * GRAVITY * stance.wheel_load / 2
    return grips and not stance.scrubs and journey.unloads(pull) < 0.25


class _Scrub:
    """A skid-steered turn. It has three unknown slips: of each side, and the drift, in units of the scrub."""

    def __init__(self, journey: Journey, rolling: Motion, sides: Sides) -> None:
        self._journey, self._rolling, self._sides = journey, rolling, sides
        self._xs = [wheel.place.real - journey.stance.axle for wheel in journey.rig.wheels]
        self._lever = sum(map(abs, self._xs)) / len(self._xs)
        self._scrub = rolling.turn * self._lever  # m/s

    def solve(self) -> tuple[Motion, Sides] | None:
        """In a gentle turn every tyre slides. In a hard one, the leading axle or its outer wheel grips."""
        stance, forward = self._journey.stance, self._rolling.velocity.real
        used = abs(forward * self._rolling.turn) / (self._journey.conditions.friction * GRAVITY or math.nan)
        if not used < 1:
            return None
        spread, leading = 2 * self._lever / (stance.left - stance.right), max if forward > 0 else min
        sliding, gripping = (
            np.array([-spread, spread, 0.0]),
            np.array([0, 0, -leading(self._xs) / self._lever]),
        )
        sticking = partial(self._rates, STICKING, Setting(ASKEW, 0.005))
        # A probe must be short enough that friction cannot end the slip within it.
        probe = partial(self._rates, PROBE * min(1.0, abs(self._scrub) / 0.1), LIGHT)
        if used > 0.3 and np.abs(self._rates(PROBE, HEAVY, gripping)).sum() < STEADY:
            return self._state(gripping)
        slips = _root(probe, sliding)
        if slips is None and used > 0.05:
            slips = _root(sticking, gripping)
        return None if slips is None else self._state(slips)

    def _state(self, slips: Floats) -> tuple[Motion, Sides]:
        (left, right, drift), rolling = (slips * self._scrub).tolist(), self._rolling
        sides = (self._sides[0] + left, self._sides[1] + right)
        wheels = zip(self._journey.rig.wheels, rolling.tyres, strict=True)
        tyres = [own if wheel.side is None else sides[wheel.side] for wheel, own in wheels]
        return Motion(rolling.velocity + 1j * drift, rolling.turn, tyres), sides

    def _rates(self, seconds: float, setting: Setting, slips: Floats) -> Floats:
        start, sides = self._state(slips)
        end = Order(sides).step(self._journey, start, 0.0, seconds, setting)
        change, turn = end.velocity - start.velocity, (end.turn - start.turn) * self._journey.stance.radius
        rates: Floats = np.array([change.real, change.imag, turn]) / seconds
        return rates + 1e3 if end.lean else rates


def _root(function: Callable[[Floats], Floats], point: Floats) -> Floats | None:
    """Find where the rates vanish by Broyden's method. SciPy's takes as long to import as 100 such stops."""
    rates, slopes = function(point), None
    for _ in range(MOST_TRIES):
        if np.abs(rates).sum() < STEADY / 10:
            break
        fresh = slopes is None
        if slopes is None:
            slopes = np.transpose([(function(point + nudge) - rates) / NUDGE for nudge in NUDGE * np.eye(3)])
        move = np.linalg.lstsq(slopes, -rates)[0]
        move /= max(1.0, 2 * np.abs(move).max() / (1 + np.abs(point).max()))
        for step in (move, 0.3 * move, 0.1 * move) if fresh else (move,):
            found = function(point + step)
            if found @ found < rates @ rates:
                slopes += np.outer(found - rates - slopes @ step, step) / (step @ step)
                point, rates = point + step, found
                break
        else:
            if fresh or np.abs(rates).sum() < STEADY:
                break
            slopes = None
    return point if np.abs(rates).sum() < STEADY else None
