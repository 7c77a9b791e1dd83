"""Whether a robot brakes otherwise in reverse. A few such stops would vanish among many that go ahead."""

import numpy as np

from brakelab.agent.calibration.value_search import EXACT
from brakelab.learning.stops.turning_columns import STRAIGHT_AHEAD, TurningStops

REVERSE_RAMP = "brake.reverse_deceleration"
BACKING = 0.02  # m/s in reverse: a slower stop is a spin whose speed is noise
BY_CHANCE = 0.01  # that an even brake gets a ramp in reverse: less misses more of the slightly weak ones
SLIGHT = 0.02  # of the braking distance: so little may be the error of the formula, and goes into the scatter


def reverse_ramp(stops: TurningStops, *, or_firmer: bool) -> float | None:
    """Return about the deceleration (m/s²) in reverse, if those stops are clearly longer, `or_firmer`.

    That is a t-test on the stops' lengths, as a delay and a steady brake with one more term for reverse.
    """
    from scipy.optimize import nnls
    from scipy.special import stdtrit

    stops = stops.where(stops.ended & (abs(stops.speed) > BACKING))
    speed, back, length = abs(stops.speed), stops.speed < 0, stops.length
    if back.all() or not back.any():
        return None
    weights = 1 / np.hypot(length.std() + EXACT, length)  # long stops scatter more
    turning, extra = speed * abs(stops.turn_rate) * (abs(stops.turn_rate) >= STRAIGHT_AHEAD), speed**2 * back
    # No part may be negative, so one that can go either way comes twice.
    terms = (
        np.column_stack([speed, speed**2, turning, -turning, extra, -extra * or_firmer]) * weights[:, None]
    )
    (_, even), (parts, left) = (nnls(each, length * weights) for each in (terms[:, :4], terms))
    spare = max(len(speed) - 3 - int(turning.any()), 1)
    variance = (left**2 + np.sum((EXACT * weights) ** 2)) / spare
    if even**2 - left**2 <= stdtrit(spare, BY_CHANCE) ** 2 * variance or parts[4:].sum() <= SLIGHT * parts[1]:
        return None
    braked = (length - speed * parts[0]).clip(length / 10 + EXACT)
    return float(np.sum(speed[back] ** 2) / 2 / np.sum(braked[back]))
