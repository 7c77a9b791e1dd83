"""Robots that begin to tip abruptly. Their stops are closed forms, so the true risk is known."""

import math

import numpy as np
import pyarrow as pa
import pytest
from known_robots import default_speeds, independent, skid

from brakelab.learning import InputError, Stops, fit, safe_speeds

TOP = 2.0


def tall_robot(n, seed, tips_from, share, tilt=0.4, spread=0.2):
    """A `share` of the floors tip it from a speed on. Its slower stops differ only in their tilt."""
    rng = np.random.default_rng([seed, n])
    speed, grippy = default_speeds(rng, n, TOP), rng.random(n) < share
    tipped = grippy & (speed >= tips_from)
    distance = skid(speed, rng.uniform(0.4 - spread, 0.4, n), 0)
    columns = {"speed": speed, "distance": distance, "tipped": tipped}
    if tilt:
        columns["tilt"] = np.where(tipped, 1, np.where(grippy, 0.5, tilt))
    return fit(Stops.from_table(pa.table(columns)))


@pytest.mark.parametrize(
    ("n", "tips_from", "share"), [(600, 1.9, 0.1), (600, 1.9, 0.012), (1000, 0.5, 0.0105), (5000, 1.97, 0.02)]
)
def test_a_speed_that_tips_is_rarely_proven(n, tips_from, share):
    false = sum(
        tall_robot(n, seed, tips_from, share).proof_or_estimate().speed(math.inf) > tips_from
        for seed in range(40)
    )
    assert false <= 2


@pytest.mark.parametrize("tips_from", [1.0, 1.5, 1.97])
def test_1000_stops_prove_a_third_of_the_speed_that_tips(tips_from):
    for seed in range(10):
        assert tips_from / 3 < tall_robot(1000, seed, tips_from, 0.1).limits().speed(math.inf) < tips_from


def test_rare_tipping_and_long_stops_share_one_risk():
    limits = tall_robot(300_000, 0, 1.5, 0.007).limits()
    for speed in np.linspace(1.5, 1.9, 41):
        slipperiest = speed**2 / (2 * 9.81 * limits.distance(speed))  # that still stops in this room
        assert 0.007 + 0.993 * max(slipperiest - 0.2, 0) / 0.2 <= 0.01


def test_a_low_robot_is_proven_up_to_its_fastest_stop():
    advice = safe_speeds(tall_robot(299, 0, TOP, 0, tilt=0.1), [99])
    assert advice.limited_by == ["fastest measured speed"]
    assert not any("tip" in sentence for sentence in advice.assumptions)


def test_a_tall_robot_needs_more_stops_and_faster_ones():
    with pytest.raises(InputError, match=r"368 stops.*tip"):
        tall_robot(367, 0, TOP, 0).limits()
    assert safe_speeds(tall_robot(600, 0, TOP, 0), [99]).limited_by == ["too few faster stops"]


def test_a_rare_hard_damper_is_seen_in_a_slow_stop():
    speed = np.linspace(0.2, TOP, 600)
    tilt = 0.05 * speed * np.where(np.arange(600) == 3, 12, 1)  # under 0.13 here, but 1.2 at the top speed
    stops = independent(speed, 0.5 * speed, tilt=tilt)
    assert fit(stops).limits().speed(99) < 0.5 * TOP


def test_stops_without_tilt_state_the_assumption():
    assert any("`tilt`" in each for each in tall_robot(600, 0, TOP, 0, tilt=None).limits().assumptions)
