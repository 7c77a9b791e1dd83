"""The lesson's second example: delivery time against distance. The orders are synthetic."""

import random
from statistics import fmean, linear_regression, pstdev

ORDERS = 30
MEAN_KM, VARIANCE_KM = 6.9, 11.5
MINUTES_PER_KM, FIXED_MINUTES = 2.86, 9.0
LOWEST_MSE = 5.4


def deliveries() -> list[tuple[float, float]]:
    """Return 30 made-up (km, minutes) pairs, always the same, with the statistics above."""
    chance = random.Random(0)
    spaced = [order + chance.random() for order in range(ORDERS)]
    distances = [MEAN_KM + offset for offset in _with_variance(spaced, VARIANCE_KM)]
    noise = [chance.random() + chance.random() for _ in distances]
    # Noise with no trend of its own leaves the best line exactly where it was put.
    trend = linear_regression(distances, noise).slope
    level = [value - trend * km for km, value in zip(distances, noise, strict=True)]
    misses = _with_variance(level, LOWEST_MSE)
    return [
        (round(km, 2), round(MINUTES_PER_KM * km + FIXED_MINUTES + miss, 2))
        for km, miss in zip(distances, misses, strict=True)
    ]


def _with_variance(values: list[float], variance: float) -> list[float]:
    """Shift the values to a mean of zero, and stretch them to this variance."""
    mean, stretch = fmean(values), variance**0.5 / pstdev(values)
    return [(value - mean) * stretch for value in values]
