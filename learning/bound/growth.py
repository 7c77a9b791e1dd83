"""Tell the part of a reading that is there at no speed, the sensor's, from the part that grows with speed.

Every function here takes finished stops, sorted by speed.
"""

from collections.abc import Callable

import numpy as np

from brakelab.learning.arrays import Floats

DISTINCT = 1.2  # speeds differ clearly from this ratio on
FEWEST = 30
CAUTION = 2  # standard errors
BEYOND_CHANCE = 3.5  # standard errors
NOTABLE = 1.01  # times the square law


def fit_growth(speed: Floats, distance: Floats) -> tuple[float, Callable[[float], float]]:
    """Return the mean reading at no speed, and the mean growth up to a speed, both in m and erring low.

    Each third of the stops gets a parabola of its own, since one would not follow every brake.
    """

    def past(index: int, ratio: float = 1.0) -> int:
        return int(np.searchsorted(speed, speed[min(index, len(speed) - 1)] * ratio, side="right"))

    def fitted(start: int, end: int, powers: list[int]) -> Callable[[Floats], float]:
        return _low_estimate(speed[start:end] / speed[end - 1], distance[start:end], powers)

    def has_three_speeds(start: int) -> bool:
        return past(past(start, DISTINCT), DISTINCT) < len(speed)

    parts: list[tuple[float, float, float, Callable[[Floats], float]]] = []
    start, since = 0, speed[0]
    while not parts or since < speed[-1]:
        end = past(max(past(past(start, DISTINCT), DISTINCT), start + len(speed) // 3, start + FEWEST))
        following = int(np.searchsorted(speed, speed[end - 1]))
        if len(speed) - end < FEWEST or not has_three_speeds(following):
            end = len(speed)
        # Two speeds show no bend. Then a parabola gives the least growth, and a line the lowest rest.
        parabola = fitted(start, end, [0, 1, 2] if has_three_speeds(0) else [0, 2])
        # The stretch below the slowest stop is far less certain, so it must not blur the one above.
        stretches = [(since, speed[end - 1])] + [(0.0, since)] * (not parts)
        parts += [(low, high, speed[end - 1], parabola) for low, high in stretches]
        start, since = following, speed[end - 1]
    for_rest = parts[0][-1] if has_three_speeds(0) else fitted(0, len(speed), [0, 1])

    def growth(up_to: float) -> float:
        powers = np.arange(3)
        return sum(
            max(estimate((min(up_to, high) / scale) ** powers - (low / scale) ** powers), 0.0)
            for low, high, scale, estimate in parts
            if low < up_to
        )

    return for_rest(np.array([1.0, 0.0, 0.0])), growth


def sensor_noise(speed: Floats, distance: Floats) -> float:
    """Estimate the sensor's standard deviation in m from the slowest stops, heedless of a few long ones."""
    slowest = slice(max(len(speed) // 20, min(len(speed) // 3, FEWEST), 8))
    inputs = np.vander(speed[slowest] / speed[-1], 3)
    misses = distance[slowest] - inputs @ np.linalg.lstsq(inputs, distance[slowest])[0]
    # Neighbours' misses differ by the noise alone, even where a long stop has bent the curve.
    return float(np.median(abs(np.diff(misses))) / 0.954)


def outgrows_square(speed: Floats, distance: Floats, rest: float) -> bool:
    """Whether the fastest stops are longer than the square of their speed explains, as when a brake fades."""
    for share in (3, 10):
        fast = int(np.searchsorted(speed, speed[-1 - len(speed) // share]))
        parts = slice(max(2 * fast - len(speed), fast // 2), fast), slice(fast, None)
        if fast < FEWEST or speed[parts[0].start] < 1e-6 * speed[-1]:
            continue
        below, above = ((distance[part] - rest) / (speed[part] / speed[-1]) ** 2 for part in parts)
        error = np.sqrt(below.var() / len(below) + above.var() / len(above))
        if above.mean() > NOTABLE * below.mean() + BEYOND_CHANCE * error:
            return True
    return False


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
