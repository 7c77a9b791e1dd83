"""Turns the misses of a fitted brake into distributions for a world."""

import math
from typing import Any

import numpy as np

from brakelab.agent.brake_fit import BrakeFit
from brakelab.agent.intervals import upper_bound
from brakelab.worlds.distributions import Floats, normal_quantile

STRENGTHS = ("brake.torque", "brake.damping", "floor.friction")
TAIL = 0.05
WIDEST = 1.0  # sigma of a lognormal


def fit_scatter(brake: BrakeFit, speed: Floats, distance: Floats) -> dict[str, Any]:
    """Return world settings for sensor noise, and for a latency and a strength that vary between stops.

    They show as scatter that is constant, grows with speed, and grows with the braking distance.
    """
    from scipy.optimize import nnls

    values = {key: value for key, (value, _) in brake.values.items()}
    strengths = [key for key in STRENGTHS if key in brake.slopes and values[key] > 0]
    by_strength = sum(((brake.slopes[key] * values[key]) ** 2 for key in strengths), np.zeros(len(speed)))
    sources = np.column_stack([np.ones(len(speed)), speed**2, by_strength])
    misses = (distance - brake.distances) * math.sqrt(len(speed) / max(len(speed) - len(brake.slopes), 1))
    variance = np.full(len(speed), np.mean(misses**2) + 1e-12)
    floor = 1e-3 * variance[0]
    for _ in range(20):  # reweighted least squares on the squared misses gives the most likely variances
        parts = nnls(sources / variance[:, None], misses**2 / variance)[0]
        variance = (variance + sources @ parts + floor) / 2

    noise, latency, sigma = (np.sqrt(parts) * _widening(misses / np.sqrt(variance))).tolist()
    settings: dict[str, Any] = {"sensor.range_noise": noise}
    if latency:
        settings["brake.latency"] = {"normal": [values["brake.latency"], latency]}
    return settings | {key: {"lognormal": [values[key], min(sigma, WIDEST)]} for key in strengths if sigma}


def _widening(scores: Floats) -> float:
    """Return the factor by which a normal scatter must grow to cover the longest real stops.

    The k-th longest proves a certain risk, and the world's quantile at that risk must not fall below it.
    """
    longest = np.sort(scores)[::-1]
    ranks = np.unique(np.geomspace(1, len(scores), 40).astype(int))
    risks = np.array([upper_bound(rank - 1, len(scores)) for rank in ranks])
    tail = risks <= TAIL
    return float(np.max(longest[ranks[tail] - 1] / normal_quantile(1 - risks[tail]), initial=1.0))
