import numpy as np
import pytest
from physics import rolling, world
from scipy import stats

from brakelab.learning import Stops, fit
from brakelab.sim import measure
from brakelab.worlds import WorldError, bundled_worlds


def columns(*arguments, **options):
    table = measure(*arguments, **options)
    return {name: table[name].to_numpy() for name in table.column_names}


@pytest.mark.parametrize("name", bundled_worlds())
def test_every_world_repeats_whatever_the_count(name):
    stops = measure(name, 60, seed=3)
    assert stops.slice(0, 25).equals(measure(name, 25, seed=3))
    assert not stops.equals(measure(name, 60, seed=4))
    assert all(stops["stopped"].to_pylist())


def test_the_lesson_world_gives_the_lessons_line():
    line = fit(Stops.from_table(measure("lesson", 500))).line
    assert (line.w, line.b) == (pytest.approx(0.81, abs=0.03), pytest.approx(0.071, abs=0.03))


def test_speeds_are_used_in_turn():
    assert list(columns("lesson", speeds=[0.5, 1, 2])["speed"]) == [0.5, 1, 2]
    assert list(columns("lesson", 5, speeds=[0.5, 0])["speed"]) == [0.5, 0, 0.5, 0, 0.5]


def test_each_row_is_explained_by_its_own_conditions():
    keys = {
        "robot__payload": {"uniform": [0, 9]},
        "sensor__speed_error": {"normal": [0, 0.1]},
        "floor__slope": {"choice": [-2, 2]},
    }
    for row in measure(world(**keys, sensor__range_bias=0.05), 50).to_pylist():
        assert row["true_speed"] == pytest.approx(row["speed"] * (1 + row["sensor.speed_error"]))
        expected = rolling(row["true_speed"], 11 + row["robot.payload"], 0.08, 0.3, slope=row["floor.slope"])
        assert row["true_distance"] == pytest.approx(expected, abs=0.002)
        assert row["distance"] == pytest.approx(row["true_distance"] + 0.05)


def test_noise_grows_with_range():
    stops = columns(world(sensor__range_noise=0.01, sensor__noise_per_metre=0.05), 3000)
    scores = (stops["distance"] - stops["true_distance"]) / (0.01 + 0.05 * stops["true_distance"])
    assert stats.kstest(scores, "norm").pvalue > 0.01


def test_dirt_comes_at_its_rates_and_leaves_the_truth_alone():
    dirty = columns(
        world(sensor__dropout_rate=0.2, sensor__outlier_rate=0.1, sensor__quantisation=0.01), 3000
    )
    assert np.array_equal(dirty["true_distance"], columns(world(), 3000)["true_distance"])
    lost, errors = np.isnan(dirty["distance"]), dirty["distance"] - dirty["true_distance"]
    assert stats.binomtest(lost.sum(), 3000, 0.2).pvalue > 0.01
    assert stats.binomtest(np.sum(np.abs(errors[~lost]) > 0.005), np.sum(~lost), 0.1).pvalue > 0.01
    assert np.array_equal(dirty["distance"][~lost], dirty["distance"][~lost].round(2))


def test_a_stop_that_never_ends_has_no_distance():
    rows = measure(world(floor__slope={"choice": [0, 20]}), 20).to_pylist()
    assert {row["stopped"] for row in rows} == {True, False}
    for row in rows:
        assert row["stopped"] == (row["floor.slope"] == 0) == (row["distance"] is not None)


@pytest.mark.parametrize(
    "options",
    [
        {"n": 0},
        {"n": 10**12},
        {"speeds": [-1]},
        {"speeds": [float("nan")]},
        {"speeds": [1e6]},
        {"speed_range": (2, 1)},
        {"speeds": [1], "speed_range": (1, 2)},
        {"timestep": 1e-9},
        {"timestep": 0},
        {"workers": 0},
    ],
)
def test_impossible_requests_are_refused(options):
    with pytest.raises(WorldError):
        measure("lesson", **options)
