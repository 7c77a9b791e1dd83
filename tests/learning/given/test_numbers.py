"""Bounds for a number, against exact quantiles."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from closed_forms.loaded_robots import (
    FULL,
    ROBOTS,
    SPEEDS,
    STOPS,
    TOP,
    fit_given,
    fitted,
    judge,
    true_quantiles,
    worst_risk,
)

from brakelab.learning import InputError, Model, Stops, fit

LOADS = (0, 1, 7, 25, 30.3, 37.1, 50, FULL)


def stops_at(name, speed, load, seed=0):
    rng = np.random.default_rng(seed)
    mean, scatter = ROBOTS[name].mean_and_scatter(speed, load, rng.random(len(speed)))
    return speed, load, mean + scatter * rng.normal(size=len(speed))


@pytest.mark.parametrize(
    "name", ["carrier", "heavier is shorter", "locks, friction varies", "damped, locks when fast"]
)
def test_every_load_is_proven_safe_and_keeps_most_of_its_best_speed(name):
    proven, safe, share = judge(fitted(name), name, np.linspace(0, FULL, 7))
    assert proven.all() and safe.all()
    assert share.mean() >= 0.85


@pytest.mark.parametrize(
    ("risk", "least"), [(0.001, 0.3), (0.1, 0.85)]
)  # 0.001 takes most of a range's stops
def test_other_risks_hold_too(risk, least):
    proven, safe, share = judge(
        fitted("locks, friction varies"), "locks, friction varies", (0, 25, FULL), risk
    )
    assert proven.all() and safe.all() and share.mean() > least


@pytest.mark.parametrize(
    "name", ["rare slips when empty", "slips when empty", "rare slips at 27 to 33 kg", "step up"]
)
def test_the_risk_holds_over_each_range_whatever_happens_within_it(name):
    for seed in range(3):
        assert worst_risk(fitted(name, seed, 12_000), name) <= 0.01


def test_the_answer_names_its_range():
    limits = fitted("carrier", 0, 6000).limits(given={"load": 7})
    assert re.search(r"where 'load' is 0\.\d+ to (19|20)\.\d+. The risk is an average", limits.assumptions[0])


@pytest.mark.parametrize("name", ["load of five times its mass", "value is the friction"])
def test_a_steady_trend_hurts_no_load_of_a_range(name):
    """Just under a range's worse end it takes the neighbour, and at the very ends the step that goes on."""
    robot = replace(ROBOTS[name], loads=lambda rng, n: FULL * rng.beta(3, 3, n))
    model = fit_given(*robot.measure(STOPS, 0))
    ends = [end for group in model.given.groups for end in (group.value, group.last)]
    assert judge(model, name, ends, risk=0.2)[1].all()


@pytest.mark.parametrize("name", ["tips when loaded", "tips when full and fast", "runs on when empty"])
def test_stops_that_fail_at_some_loads_leave_the_others_fast(name):
    assert worst_risk(fitted(name), name) <= 0.01
    assert judge(fitted(name), name, [20])[2] >= 0.85


def test_the_thin_end_of_a_bell_of_loads_is_not_proven_by_the_others():
    model = fit_given(
        *replace(ROBOTS["carrier"], loads=lambda rng, n: rng.normal(35, 7, n)).measure(20_000, 0)
    )
    assert model.limits(given={"load": 30}).proven
    with pytest.raises(InputError, match=r"where 'load' is 5.* stops to prove"):
        model.limits(given={"load": model.given.groups[-1].last})


@pytest.mark.parametrize("rounding", [0.01, 60])
def test_each_value_of_a_calibrated_world_needs_its_share_of_real_stops(rounding):
    speed, load, distance = ROBOTS["carrier"].measure(4000, 0)
    table = pa.table({"speed": speed, "distance": distance, "load": np.round(load / rounding)})
    stops = Stops.from_table(table, given="load")
    for real, proven in ((400, False), (800, True)):
        model = fit(replace(stops, evidence=replace(stops.evidence, count=real, calibrated=True)))
        assert model.proof_or_estimate().proven == proven


def test_without_a_value_the_answer_is_for_the_worst():
    for name, worst in (("carrier", FULL), ("heavier is shorter", 0)):
        limits, truth = fitted(name).limits(), true_quantiles(name, worst, 0.01)
        assert all(limits.distance(speed) >= true for speed, true in zip(SPEEDS, truth, strict=True))
    assert fitted("carrier").limits().speed(1) == pytest.approx(
        fitted("carrier").limits(given={"load": FULL}).speed(1), 0.02
    )


def test_a_value_outside_the_stops_is_refused():
    model = fitted("carrier")
    for value in (-0.1, 60.1, "nan", "heavy", float("inf")):
        assert not model.given.covers(value)
        with pytest.raises(InputError, match="measured at 0 to 60"):
            model.limits(given={"load": value})


def test_a_load_gets_no_speed_that_it_was_not_measured_at():
    speed, load, _ = ROBOTS["carrier"].measure(12_000, 0)
    model = fit_given(*stops_at("carrier", speed * (1 - load / FULL / 2), load))
    assert model.limits(given={"load": 1}).speed(10) > 0.8 * TOP
    assert model.limits(given={"load": 59}).speed(10) < 0.63 * TOP  # the fastest in its range, from 45 kg


def test_a_load_that_was_seldom_measured_is_not_proven():
    speed, load, _ = ROBOTS["carrier"].measure(12_000, 0)
    model = fit_given(*stops_at("carrier", speed, np.where(load > 59, FULL, load / 6)))
    assert model.limits(given={"load": 5}).proven
    with pytest.raises(InputError, match=r"where 'load' is 60, .* stops to prove"):
        model.limits(given={"load": 59})


def test_rounded_readings_hide_nothing():
    speed, load, distance = ROBOTS["carrier, exact sensor"].measure(STOPS // 5, 0)
    model = fit_given(speed, load, np.round(distance / 0.1) * 0.1)
    assert judge(model, "carrier, exact sensor", (1, 25, 59))[1].all()


def test_too_many_stops_without_end_leave_no_speed():
    speed, load, distance = ROBOTS["carrier"].measure(6000, 0)
    model = fit_given(speed, load, np.where(np.arange(6000) % 20, distance, np.inf))
    assert model.limits(given={"load": 7}).speed(10) == 0


def test_few_stops_give_an_estimate_and_very_few_an_error():
    model = fit_given(*ROBOTS["carrier"].measure(300, 0))
    proven, safe, share = judge(model, "carrier", (1, 25, 59))
    assert not proven.any() and safe.all() and share.mean() > 0.55
    with pytest.raises(InputError, match="at least 100"):
        fit_given(*ROBOTS["carrier"].measure(99, 0))


def test_a_saved_model_answers_alike_and_repeats_its_answers(tmp_path):
    fitted("tips when loaded").save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    assert model == fitted("tips when loaded")
    assert model.limits(given={"load": 7}) is model.limits(given={"LOAD": "7.0"})
