"""Robots on which the proof has no slack but for one margin. Each is judged against its closed form."""

import numpy as np
import pytest
from known_robots import independent
from scipy.special import ndtri

from brakelab.learning import fit
from brakelab.learning.bound.growth import fit_growth

SPEEDS = np.linspace(0.5, 2, 151)


def limits_of(speed, distance, risk=0.01):
    return fit(independent(speed, distance)).limits(risk)


def bounds(limits, speeds=SPEEDS):
    return np.array([limits.distance(speed) for speed in speeds])


def even_speeds(n, seed=0):
    rng = np.random.default_rng(seed)
    return rng, np.r_[0.5, 2, rng.uniform(0.5, 2, n - 2)]


def test_a_saved_stop_is_never_shorter_than_it_was():
    speed = np.resize([0.5, 1.0, 2.0], 3000)
    assert (bounds(limits_of(speed, speed**2 / 3), speed[:3]) >= speed[:3] ** 2 / 3).all()


def test_keeping_only_some_ranks_errs_long():
    risk = 0.1  # 11,200 stops then only just hold the 1,024 worst that a window counts on
    rng, speed = np.random.default_rng(0), np.resize([0.5, 1.0, 2.0], 3 * 11_200)
    limits = limits_of(speed, speed**2 * rng.uniform(1, 2, len(speed)), risk)
    assert (bounds(limits, speed[:3]) >= speed[:3] ** 2 * (2 - risk)).all()


@pytest.mark.parametrize("power", [1, 2])
def test_stops_that_scatter_less_than_the_speeds_in_a_bin(power):
    rng, speed = even_speeds(30_000)
    limits = limits_of(speed, speed**power * rng.uniform(1, 1.001, len(speed)), 0.3)
    assert (bounds(limits) >= SPEEDS**power * 1.0007).all()


@pytest.mark.parametrize("power", [1, 2])
def test_stops_that_scatter_by_the_sensor_alone(power):
    rng, speed = even_speeds(3000)
    limits = limits_of(speed, speed**power + rng.normal(0, 0.01, len(speed)))
    assert (bounds(limits) >= SPEEDS**power + 0.01 * ndtri(0.99)).all()


def test_the_bias_and_the_growth_are_rarely_overestimated():
    bias, too_high = 0.1, np.zeros(2)
    for seed in range(100):
        rng, speed = even_speeds(300, seed)
        speed.sort()
        rest, growth = fit_growth(speed, bias + speed**2 + rng.normal(0, 0.05, len(speed)))
        too_high += rest > bias, growth(np.ones(1))[0] > 1
    assert (too_high <= 5).all()


def test_a_brake_that_fades_now_and_then_when_fast():
    rng, speed = even_speeds(30_000)
    fades = (speed > 1.5) & (rng.random(len(speed)) < 0.05)
    limits = limits_of(speed, speed**2 * np.where(fades, 1.1, 1))
    fast = SPEEDS[SPEEDS > 1.5]
    assert (bounds(limits, fast) >= 1.1 * fast**2).all()


def test_slow_stops_alone_do_not_vouch_for_fast_ones():
    rng, speed = even_speeds(10_000)
    fades = (speed > 1.2) & (rng.random(len(speed)) < 0.015)
    limits = limits_of(speed, speed**2 * np.where(fades, 1.1, 1))
    fast = SPEEDS[SPEEDS > 1.5]
    assert (bounds(limits, fast) >= 1.1 * fast**2).all()
