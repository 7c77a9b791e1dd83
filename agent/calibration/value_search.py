"""What the fits to straight and to turning stops share: the search, and how sure its result is."""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.worlds import Conditions

ByKey = dict[str, float]  # a number for each of some world keys

AMPLE_GRIP = 10.0  # a friction at which no wheel skids, so that a fit sees the brake alone
LIMITS = {
    "brake.torque": (0, 1e9),
    "brake.damping": (0, 1e6),
    "brake.deceleration": (0.001, 1000),
    "brake.reverse_deceleration": (0.001, 1000),
    "brake.turn_deceleration": (0.001, 10_000),
    "brake.latency": (0, 10),
    "sensor.range_bias": (-100, 100),
    "floor.friction": (0.01, AMPLE_GRIP),
}
EXACT = 2e-4  # m; a better fit than a tenth of the simulator's tolerance means nothing
CONFOUNDED = 0.9  # correlation of two estimates, from which the user is told that they trade off


class Candidate(NamedTuple):
    """The `values` of world keys, the typical `scales` of those fitted, and the variance of the misses."""

    values: ByKey
    scales: ByKey
    variance: float


def with_values(conditions: Conditions, values: ByKey) -> Conditions:
    """Return the conditions with these world keys changed."""
    return conditions._replace(**{key.partition(".")[2]: value for key, value in values.items()})


def worthwhile(count: int) -> float:
    """Return the factor by which one more value must cut the variance: twice the Bayesian criterion's."""
    return float(count ** (-2 / count))


def search(
    misses: Callable[[ByKey], Floats], start: ByKey, scales: ByKey, step: float, tries: int = 40
) -> tuple[ByKey, Floats]:
    """Vary the keys in `scales`. Return the values with the least squared misses, and those misses.

    Slopes are taken over this `step`, as a share of each value plus its scale.
    """
    from scipy.optimize import least_squares

    if not scales:
        return start, misses(start)
    scale, (low, high) = np.array(list(scales.values())), np.transpose([LIMITS[key] for key in scales])

    # The offset of 1 keeps the relative step well above the engine's noise for values near 0.
    def values(scaled: Floats) -> ByKey:
        return start | dict(zip(scales, ((scaled - 1) * scale).clip(low, high).tolist(), strict=True))

    def scaled_misses(scaled: Floats) -> Floats:
        return misses(values(scaled))

    # SciPy favours the direction with the farthest bound, so those that are far away are left out.
    found = least_squares(
        scaled_misses,
        np.clip([start[key] for key in scales], low, high) / scale + 1,
        bounds=(np.where(low < 0, -np.inf, low / scale + 1), np.inf),
        diff_step=[step] * len(scale),
        ftol=100 * step**2,
        max_nfev=tries,
    )
    return values(found.x), found.fun


def standard_errors(slopes: Floats, fit: Candidate, count: int) -> tuple[ByKey, list[tuple[str, str]]]:
    """Return the error of each key that was fitted to `count` numbers, and the pairs that are confounded.

    `slopes` has a column for each key: the change in the weighted misses for a change of its scale.
    """
    keys, information = list(fit.scales), slopes.T @ slopes
    covariance = np.linalg.inv(information + 1e-12 * (np.trace(information) or 1) * np.eye(len(keys)))
    spread = np.sqrt(np.diag(covariance))
    deviations = spread * math.sqrt(fit.variance * count / max(count - len(keys), 1))
    confounded = [
        (keys[a], keys[b])
        for a, b in combinations(range(len(keys)), 2)
        if abs(covariance[a, b]) > CONFOUNDED * spread[a] * spread[b] and deviations[[a, b]].max() > 0.02
    ]
    return {key: float(deviations[at] * fit.scales[key]) for at, key in enumerate(keys)}, confounded
