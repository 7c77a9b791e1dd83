"""Robots on which the estimate from few stops needs each of its terms."""

from dataclasses import replace

import numpy as np
from known_robots import shuffled
from scipy.special import ndtri

from brakelab.learning import Stops, fit
from brakelab.learning.bound.estimate import Estimate

GRID = np.linspace(0.5, 2, 7)


def estimate_of(speed, distance, risk=0.01):
    return fit(np.column_stack([speed, distance])).proof_or_estimate(risk)


def test_a_few_stops_that_agree_exactly_leave_room_for_scatter():
    assert estimate_of(GRID, GRID**2).distance(1.0) > 1 + 0.03 * ndtri(0.99)


def test_the_mean_and_the_scatter_of_few_stops_are_rarely_underestimated():
    speed, too_low = np.linspace(0.5, 2, 12), np.zeros((2, len(GRID)))
    for seed in range(100):
        distance = speed**2 * np.random.default_rng(seed).normal(1, 0.2, len(speed))
        estimate = Estimate.of(speed, distance, GRID, len(speed))
        too_low += np.array([estimate.mean, estimate.spread]) < [GRID**2, 0.2 * GRID**2]
    assert too_low[:, len(GRID) // 2].max() <= 5  # at the middle speed


def test_a_risk_far_beyond_the_stops_is_kept_if_long_stops_thin_out_exponentially():
    rng, speed, risk = np.random.default_rng(0), np.linspace(0.5, 2, 200), 1e-5
    limits = estimate_of(speed, speed**2 * (1 + rng.exponential(0.2, len(speed))), risk)
    assert limits.distance(1.5) >= 1.5**2 * (1 - 0.2 * np.log(risk))


def test_simulating_more_stops_does_not_narrow_what_a_few_real_ones_leave_open():
    rng, speed = np.random.default_rng(0), np.linspace(0.5, 2, 200)
    stops = Stops.from_pairs(np.column_stack([speed, speed**2 * rng.normal(1, 0.1, len(speed))]))
    from_six = replace(stops, evidence=replace(stops.evidence, count=6, calibrated=True))
    many, few = (fit(each).proof_or_estimate().distance(1.5) for each in (stops, from_six))
    assert few > 1.2 * many


def test_a_risk_too_small_to_prove_gets_no_less_room_than_one_that_is_proven():
    rng, speed = np.random.default_rng(0), shuffled(np.linspace(0.5, 2, 400))
    model = fit(
        np.column_stack([speed, speed**2 * rng.uniform(1, 1.1, len(speed)) + rng.normal(0, 0.05, 400)])
    )
    proven, smaller = model.limits(0.01), model.proof_or_estimate(0.005)
    assert not smaller.proven
    assert all(smaller.distance(v) >= proven.distance(v) for v in GRID)
