"""What the fits to straight and to turning stops share: the search, and how sure its result is."""

import math
from collections.abc import Callable, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.worlds import Conditions

AMPLE_GRIP = 10.0
LIMITS = {
    "brake.torque": (0, 1e9),
    "brake.damping": (0, 1e6),
    "brake.deceleration": (0.001, 1000),
    "brake.turn_deceleration": (0.001, 10_000),
    "brake.latency": (0, 10),
    "sensor.range_bias": (-100, 100),
    "floor.friction": (0.01, AMPLE_GRIP),
}
EXACT = 2e-4  # m; a better fit than a tenth of the simulator's tolerance means nothing
CONFOUNDED = 0.9  # correlation of two estimates


class Doubt(NamedTuple):
    """The standard error of each fitted key, and the pairs that the data cannot tell apart."""

    errors: dict[str, float]
    confounded: list[tuple[str, str]]


def with_values(conditions: Conditions, values: Mapping[str, float]) -> Conditions:
    """Return the conditions with these world keys changed."""
    return conditions._replace(**{key.partition(".")[2]: value for key, value in values.items()})


def worthwhile(count: int) -> float:
    """Return the factor by which one more value must cut the variance: twice the Bayesian criterion's."""
    return float(count ** (-2 / count))


def search(
    misses: Callable[[Floats], Floats], start: Floats, scales: dict[str, float], step: float, tries: int = 40
) -> tuple[Floats, Floats]:
    """Return the values of the keys in `scales` with the least squared misses, and those misses.

    Slopes are taken over this `step`, as a share of each value plus its scale.
    """
    from scipy.optimize import least_squares

    scale, (low, high) = np.array(list(scales.values())), np.transpose([LIMITS[key] for key in scales])

    # The offset of 1 keeps the relative step well above the engine's noise for values near 0.
    def values(scaled: Floats) -> Floats:
        return np.asarray(((scaled - 1) * scale).clip(low, high))

    def scaled_misses(scaled: Floats) -> Floats:
        return misses(values(scaled))

    # SciPy favours the direction with the farthest bound, so those that are far away are left out.
    found = least_squares(
        scaled_misses,
        start.clip(low, high) / scale + 1,
        bounds=(np.where(low < 0, -np.inf, low / scale + 1), np.inf),
        diff_step=[step] * len(scale),
        ftol=100 * step**2,
        max_nfev=tries,
    )
    return values(found.x), found.fun


def doubt(slopes: Floats, scales: dict[str, float], variance: float, count: int) -> Doubt:
    """Judge a fit to `count` numbers. `slopes` has a column of weighted changes for each key's scale."""
    keys, information = list(scales), slopes.T @ slopes
    covariance = np.linalg.inv(information + 1e-12 * (np.trace(information) or 1) * np.eye(len(keys)))
    spread = np.sqrt(np.diag(covariance))
    deviations = spread * math.sqrt(variance * count / max(count - len(keys), 1))
    return Doubt(
        {key: float(deviation * scales[key]) for key, deviation in zip(keys, deviations, strict=True)},
        [
            (keys[a], keys[b])
            for a, b in combinations(range(len(keys)), 2)
            if abs(covariance[a, b]) > CONFOUNDED * spread[a] * spread[b] and deviations[[a, b]].max() > 0.02
        ],
    )
