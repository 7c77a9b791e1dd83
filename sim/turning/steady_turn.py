"""The wheel speeds that hold a speed and a turn rate, if the tyres can."""

import numpy as np

from brakelab.sim.solver import PROBE
from brakelab.sim.turning.journey import Journey
from brakelab.sim.turning.motion import Motion
from brakelab.sim.turning.orders import GRIPPING, SLIDING, Order, Sides
from brakelab.worlds.distributions import Floats

STEADY = 2e-3  # m/s² at a corner
MOST_TRIES = 25
SETTLING = 0.5  # s; in so long a step the tyres' scrub no longer hides the turn's pull


def steady_turn(journey: Journey, speed: float, turn: float) -> tuple[Motion, Sides] | None:
    """Return the motion with this speed of the origin, and its sides' speeds. None if nothing holds it."""
    stance, (motion, sides) = journey.stance, without_slip(journey, speed, turn)
    if stance.scrubs and turn:
        return _scrubbing(journey, motion, sides)
    end = Order(sides).step(journey, motion, 0.0, PROBE, GRIPPING)
    return None if end.lean or max(stance.slips(end)) > 5 * STEADY * PROBE else (motion, sides)


def lifts_a_side(journey: Journey, speed: float, turn: float) -> bool:
    """Whether this turn takes the robot off its feet before its tyres give way."""
    motion, sides = without_slip(journey, speed, turn)
    return bool(Order(sides).step(journey, motion, 0.0, SETTLING, SLIDING).lean)


def without_slip(journey: Journey, speed: float, turn: float) -> tuple[Motion, Sides]:
    """Return the motion, and its sides' speeds, if every tyre could roll."""
    stance = journey.stance
    forward = speed + turn * stance.origin.imag
    return stance.rolling(forward, turn), (forward - turn * stance.left, forward - turn * stance.right)


def _scrubbing(journey: Journey, rolling: Motion, sides: Sides) -> tuple[Motion, Sides] | None:
    """Find each side's slip, and the drift, at which the engine's forces balance, by Broyden's method."""
    stance, wheels = journey.stance, journey.rig.wheels
    lever = sum(abs(wheel.place.real - stance.axle) for wheel in wheels) / len(wheels)
    scrub = rolling.turn * lever  # m/s; all slips are in this unit
    # A probe is implicit, so it must be short enough that friction cannot end the slip within it.
    seconds = PROBE * min(1.0, abs(scrub) / 0.1)

    def attempt(slips: Floats) -> tuple[Floats, Motion, Sides]:
        left, right, drift = (slips * scrub).tolist()
        held = (sides[0] + left, sides[1] + right)
        tyres = [
            own if wheel.side is None else held[wheel.side]
            for wheel, own in zip(wheels, rolling.tyres, strict=True)
        ]
        start = Motion(rolling.velocity + 1j * drift, rolling.turn, tyres)
        end = Order(held).step(journey, start, 0.0, seconds, SLIDING)
        change = end.velocity - start.velocity
        rates = np.array([change.real, change.imag, (end.turn - start.turn) * stance.radius]) / seconds
        return rates + (1e3 if end.lean else 0.0), start, held

    spread = 2 * lever / (stance.left - stance.right)
    slips, slopes = np.array([-spread, spread, 0.0]), None
    rates, *found = attempt(slips)
    for _ in range(MOST_TRIES):
        if np.abs(rates).sum() < STEADY:
            return found[0], found[1]  # type: ignore[return-value]
        fresh = slopes is None
        if slopes is None:
            slopes = np.transpose([(attempt(slips + nudge)[0] - rates) / 0.02 for nudge in 0.02 * np.eye(3)])
        move = np.linalg.lstsq(slopes, -rates)[0]
        move /= max(1.0, np.abs(move).max() / (1 + np.abs(slips).max()) * 2)
        for share in (1.0, 0.3, 0.1) if fresh else (1.0,):
            new_rates, *new = attempt(slips + share * move)
            if new_rates @ new_rates < rates @ rates:
                move = share * move
                slopes += np.outer(new_rates - rates - slopes @ move, move) / (move @ move)
                slips, rates, found = slips + move, new_rates, new
                break
        else:
            if fresh:
                return None
            slopes = None
    return None
