"""What it takes to prove a speed at which a robot may tip over."""

import math

import numpy as np
import pyarrow as pa
import pytest

from brakelab.learning import Stops, fit


def limits_of(speed, distance=None, **columns):
    distance = speed**2 / 4 if distance is None else distance
    table = pa.table({"trial": np.arange(len(speed)), "speed": speed, "distance": distance, **columns})
    simulated = table.append_column("true_speed", table["speed"]).append_column("true_distance", [distance])
    return fit(Stops.from_table(simulated)).limits()


def slow_then_fast(fast):
    return np.r_[np.linspace(0.5, 1, 1000), np.full(fast, 2.0)]


@pytest.mark.parametrize("n", [400, 3000])
def test_tipping_gets_only_half_of_the_chance_of_a_false_proof(n):
    speed = np.linspace(0.5, 2, n)
    top = limits_of(speed, tilt=np.full(len(speed), 0.5)).speed(math.inf)
    assert top > 0.5
    # The chance that a robot which tips once in 100 from that speed on would have shown nothing.
    assert 0.99 ** np.sum(speed >= top) < 0.025


def test_one_stop_near_tipping_counts_though_the_others_have_no_tilt():
    speed = slow_then_fast(50)
    assert limits_of(speed, tilt=[0.5] + [None] * (len(speed) - 1)).speed(math.inf) <= 1


def test_a_stop_that_tipped_counts_though_none_has_a_tilt():
    speed = slow_then_fast(50)
    assert limits_of(speed, tipped=np.arange(len(speed)) == 0).speed(math.inf) <= 1
