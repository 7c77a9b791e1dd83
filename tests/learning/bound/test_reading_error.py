"""A proof from readings whose error is known, against the exact percentile of a skid."""

import numpy as np
import pyarrow as pa
import pytest
from known_robots import skid

from brakelab.learning import InputError, fit
from brakelab.learning.bound.more_speed import more_speed
from brakelab.learning.stops.measured import Stops

ERROR = 0.02
SPEEDS, ROOMS = np.linspace(0.01, 3, 300), np.linspace(0.15, 2.2, 42)
TRUTH = skid(SPEEDS, 0.152)  # 1% of the floors below are more slippery


def pairs(n, seed=0, errors=(-ERROR, ERROR), speeds=(0.15, 3)):
    rng = np.random.default_rng([seed, n])
    speed = rng.uniform(*speeds, n)
    return np.c_[speed, skid(speed, rng.uniform(0.15, 0.35, n)) + rng.uniform(*errors, n)]


def share(limits):
    return np.mean([limits.speed(room) for room in ROOMS] / np.interp(ROOMS, TRUTH, SPEEDS))


@pytest.mark.parametrize(("n", "least"), [(300, 0.35), (3000, 0.82)])
def test_a_known_error_gives_a_usable_proof(n, least):
    each = [fit(pairs(n, seed), reading_error=ERROR).proof_or_estimate() for seed in range(10)]
    assert all(
        limits.distance(speed) >= true for limits in each for speed, true in zip(SPEEDS, TRUTH, strict=True)
    )
    assert np.mean([share(limits) for limits in each]) >= least
    assert min(limits.speed(0.15) for limits in each) > 0


def test_readings_that_are_all_short_by_the_error_are_covered():
    limits = fit(pairs(20_000, errors=(-0.1, -0.1)), reading_error=0.1).limits()
    assert (limits.distances_at(SPEEDS[:-1]) >= TRUTH[:-1]).all()


def test_an_upper_reading_states_the_error_only_if_every_stop_has_one():
    speed, distance = pairs(300).T
    columns = {"speed": speed, "distance": distance}
    whole = fit(pa.table(columns | {"distance_upper": distance + ERROR})).limits()
    assert whole.distances == pytest.approx(fit(pairs(300), reading_error=ERROR).limits().distances)
    partial = pa.array(distance + ERROR, mask=np.arange(300) == 7)
    assert fit(pa.table(columns | {"distance_upper": partial})).limits().speed(0.15) == 0


@pytest.mark.parametrize("error", [-1, np.nan, np.inf, 0.001])
def test_an_impossible_error_is_refused(error):
    with pytest.raises(InputError, match="`reading_error` is"):
        fit([(0.1, -0.01), (1, 0.3), (2, 1)], reading_error=error)


def test_fit_says_what_would_help_and_it_does(cli):
    np.savetxt("stops.csv", pairs(300), delimiter=",", header="speed,distance", comments="")
    assert "most: state the largest error of a reading, with --reading-error" in cli("fit", "stops.csv").out
    assert "more stops at" in cli("fit", "stops.csv", "--reading-error", ERROR).out

    stops = Stops.from_pairs(pairs(300)).with_reading_error(ERROR)
    advice = more_speed(stops, fit(stops).bound)
    rows = np.random.default_rng(0).permutation(
        np.r_[pairs(300), pairs(advice.more_stops, speeds=advice.speeds)]
    )
    stops = Stops.from_pairs(rows).with_reading_error(ERROR)
    assert share(fit(stops).limits()) > 0.85 and more_speed(stops, fit(stops).bound) is None
