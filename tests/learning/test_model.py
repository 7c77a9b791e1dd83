import json
import math
import pickle
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_robots import measure
from pytest import approx

from brakelab.learning import STOP_DATA, InputError, Model, Stops, fit, fit_line

SAVED = Path(__file__).parents[1] / "fixtures" / "model-v1.json"


def table(stops, **columns):
    constant = {name: [value] * len(stops) for name, value in columns.items()}
    return Stops.from_table(pa.table({"speed": stops[:, 0], "distance": stops[:, 1], **constant}))


def calibrated(real_stops, **changes):
    real = {"real_stops": real_stops, "real_speed_low": 0.5, "real_speed_high": 2.0, "real_source": "pose"}
    return fit(table(measure("wet floor", 3000, 0), **real | changes))


@pytest.mark.parametrize(
    ("speed_unit", "distance_unit", "shift"), [(1, 1, 0), (1e-6, 1e6, 0), (1e6, 1e-6, 0), (1, 1, 1000)]
)
def test_descent_matches_least_squares_in_any_units(speed_unit, distance_unit, shift):
    x, y = (measure("wet floor", 500, 0) * [speed_unit, distance_unit] + [shift, 0]).T
    model = fit(np.column_stack([x, y]))
    (b, w), (c0, c1, c2) = (np.polynomial.Polynomial.fit(x, y, degree).convert().coef for degree in (1, 2))
    assert (model.line.w, model.line.b) == approx((w, b), rel=1e-10, abs=0)
    assert (model.curve.w2, model.curve.w, model.curve.b) == approx((c2, c1, c0), rel=1e-8, abs=0)
    assert model.line.mse == approx(np.mean((w * x + b - y) ** 2), rel=1e-9, abs=0)
    assert model.line.history[0] == (0, approx(np.mean(y**2), rel=1e-9, abs=0))


def test_certified_values_of_norris(shared_data):
    line = fit(np.loadtxt(shared_data / "Norris.dat", skiprows=60)[:, ::-1]).line
    assert (line.w, line.b, line.mse * 36) == approx(
        (1.00211681802045, -0.262323073774029, 26.6173985294224), rel=1e-10
    )


@pytest.mark.parametrize("steps", [1, 10, 2000])
def test_plain_descent_is_the_lessons(steps):
    w, b, history = fit_line(STOP_DATA, 0.1, steps)
    model = fit(STOP_DATA, lr=0.1, steps=steps)
    assert (model.line.w, model.line.b, model.line.steps) == approx((w, b, steps))
    assert all(error == approx(history[step - 1]) for step, error in model.line.history[1:])
    assert model.line.settled == (steps == 2000)
    assert model.proof_or_estimate().speed(1) == fit(STOP_DATA).proof_or_estimate().speed(1)


def test_divergence_names_a_rate_that_works():
    with pytest.raises(InputError, match=r"diverged.*0\.4265") as error:
        fit(STOP_DATA, lr=0.43, steps=3)
    rate = float(re.search(r"Try (.*)\.", str(error.value))[1])
    assert fit(STOP_DATA, lr=rate).line.w == approx(0.809512, abs=1e-6)


def test_the_verdict_on_line_or_curve():
    assert fit(STOP_DATA).suits == "line"
    assert fit(measure("damped", 100_000, 0)).suits == "line"
    assert fit(measure("wet floor", 300, 0)).suits == "curve"


def test_two_speeds_give_the_line_as_curve():
    model = fit([(1, 1), (2, 3), (1, 1)])
    assert (model.curve.w2, model.curve.w, model.curve.b) == approx((0, 2, -1))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([], "shape"),
        ([(1, 2, 3)], "shape"),
        ([(1, 0.5), (1, 0.6)], "same speed"),
        ([(1, 0.5), (2, math.nan)], "Pair 2"),
        ([(-1, 0.5), (2, 1)], "Pair 1"),
        ([(1, "far"), (2, 1)], "far"),
        ([(1, math.inf), (2, math.inf)], "None of the 2 stops ended"),
    ],
)
def test_bad_pairs_are_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        fit(data)


SPEEDS = st.sampled_from([0, 0.5, 1, 2]) | st.floats(0, 1e12)
DISTANCES = st.sampled_from([0, 1, math.inf]) | st.floats(-1e12, 1e12)


@pytest.mark.filterwarnings("error")
@settings(max_examples=150)
@given(st.lists(st.tuples(SPEEDS, DISTANCES), min_size=2, max_size=9), st.sampled_from([0.01, 0.5]))
def test_any_pairs_give_a_sound_model_or_a_clear_error(pairs, risk):
    try:
        model = fit(pairs)
    except InputError:
        return
    json.dumps(model.summary(), allow_nan=False)
    limits = model.proof_or_estimate(risk)
    assert (limits.distances[1:] >= limits.distances[:-1]).all()
    assert 0 <= limits.speed(1) <= max(speed for speed, _ in pairs)


def test_simulated_stops_add_no_evidence():
    few, enough = calibrated(23), calibrated(400)
    assert few.speed_range == enough.speed_range == (0.5, 2.0)
    assert few.proof_or_estimate().speed(100) == 2.0
    assert (few.proof_or_estimate().proven, enough.proof_or_estimate().proven) == (False, True)
    assert "23 real stops" in few.proof_or_estimate().assumptions[0]
    assert (
        calibrated(5).proof_or_estimate().speed(1)
        < few.proof_or_estimate().speed(1)
        < enough.proof_or_estimate().speed(1)
    )


def test_simulated_stops_outside_the_real_speeds_are_refused():
    with pytest.raises(InputError, match="outside"):
        calibrated(23, real_speed_low=4.0, real_speed_high=5.0)


def test_wheels_alone_are_never_proven():
    measured = fit(table(measure("wet floor", 3000, 0), source="Wheels"))
    for model in (measured, calibrated(400, real_source="wheels")):
        assert not model.proof_or_estimate().proven
        assert "wheels" in model.proof_or_estimate().assumptions[0]


def test_the_bound_takes_the_longer_reading():
    speed, distance = measure("wet floor", 3000, 0).T
    plain = fit(np.column_stack([speed, distance]), reading_error=0)
    model = fit(
        Stops.from_table(pa.table({"speed": speed, "distance": distance, "distance_upper": distance * 1.5}))
    )
    assert model.line == plain.line
    assert model.limits().distances[1:] == approx(1.5 * plain.limits().distances[1:], rel=1e-3)


def test_a_model_of_many_stops_is_small_and_survives_saving(tmp_path):
    model = fit(measure("never stops, 0.1%", 1_000_000, 0))
    model.save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 100_000
    assert Model.load(tmp_path / "model.json") == model == pickle.loads(pickle.dumps(model))


def test_a_model_of_format_1_opens():
    model = Model.load(SAVED)
    assert (model.line.w, model.line.b) == approx((0.809512, 0.071221), abs=1e-6)
    assert model.line_speed(1.0) == 0.9
    assert model.proof_or_estimate().speed(1.0) == approx(0.961, abs=1e-3)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda model: model.update(format_version=5), "format version 5"),
        (lambda model: model.pop("line"), "line"),
        (lambda model: model["line"].update(w=math.nan), r"line\.w"),
        (lambda model: model["sketch"]["bins"][0].update(count=5000), "count"),
        (lambda model: model["sketch"]["bins"].reverse(), "order"),
        (lambda model: model["estimate"]["mean"].pop(), "estimate"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, damage, cause):
    content = json.loads(SAVED.read_text())
    damage(content)
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=cause):
        Model.load(tmp_path / "model.json")
