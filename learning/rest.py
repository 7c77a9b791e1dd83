"""Tell the part of a reading that is there at no speed, the sensor's, from the part that grows with speed."""

from collections.abc import Callable

import numpy as np

from brakelab.learning.descent import descend_curve
from brakelab.learning.tables import Floats

DISTINCT = 1.2  # speeds differ clearly from this ratio on
FEWEST = 30
CAUTION = 2  # standard errors
STANDS_OUT = 4  # mean absolute deviations


def fit_slow_stops(speed: Floats, distance: Floats) -> tuple[float, Callable[[float], float]]:
    """Return the mean reading at no speed, and the mean growth up to a speed, both in m and erring low.

    The stops are finished ones, sorted by speed.
    """

    def past(index: int, ratio: float = 1.0) -> int:
        return int(np.searchsorted(speed, speed[min(index, len(speed) - 1)] * ratio, side="right"))

    # The slower third, or as many more as it takes to hold three clearly different speeds.
    third_speed = past(past(0, DISTINCT), DISTINCT)
    end = past(max(third_speed, len(speed) // 3, FEWEST))
    scale = speed[end - 1]
    x, y = speed[:end] / scale, distance[:end]
    # Two speeds show no bend. Then a line gives the lowest rest, and a parabola the least growth.
    bent = third_speed < len(speed)
    for_rest = _low_estimate(x, y, [0, 1, 2] if bent else [0, 1])
    for_growth = for_rest if bent else _low_estimate(x, y, [0, 2])
    at_rest = np.array([1.0, 0.0, 0.0])
    return for_rest(at_rest), lambda v: max(for_growth((v / scale) ** np.arange(3) - at_rest), 0.0)


def fit_usual_top(speed: Floats, distance: Floats) -> Callable[[float], float]:
    """Return, for any speed, the distance in m beyond which a finished stop stands out from its peers."""
    mean = descend_curve(speed, distance)
    deviation = descend_curve(speed, abs(distance - mean(speed)))
    return lambda v: mean(v) + STANDS_OUT * deviation(v)


def _low_estimate(x: Floats, y: Floats, powers: list[int]) -> Callable[[Floats], float]:
    """Fit these powers of x. Return a cautious estimate of any weighted sum of the weights of 1, x and x²."""
    inputs = np.array([x**power for power in powers])
    influence = np.linalg.pinv(inputs @ inputs.T) @ inputs
    weights = influence @ y
    errors = influence * (y - weights @ inputs)  # stop by stop, since the scatter changes with speed
    covariance = errors @ errors.T

    def estimate(mix: Floats) -> float:
        used = mix[powers]
        return float(used @ weights - CAUTION * abs(used @ covariance @ used) ** 0.5)

    return estimate
