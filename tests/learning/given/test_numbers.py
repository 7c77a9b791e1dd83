"""Bounds for a number, against exact quantiles."""

from dataclasses import replace

import numpy as np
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
)

from brakelab.learning import InputError, Model

LOADS = (0, 1, 7, 25, 30.3, 37.1, 50, FULL)


def stops_at(name, speed, load, seed=0):
    rng = np.random.default_rng(seed)
    mean, scatter = ROBOTS[name].mean_and_scatter(speed, load, rng.random(len(speed)))
    return speed, load, mean + scatter * rng.normal(size=len(speed))


@pytest.mark.parametrize(
    "name", ["carrier", "heavier is shorter", "locks, friction varies", "damped, locks when fast"]
)
def test_every_load_is_proven_safe_and_within_a_tenth_of_its_best_speed(name):
    proven, safe, share = judge(fitted(name), name, LOADS)
    assert proven.all() and safe.all()
    assert share.min() >= 0.9


@pytest.mark.parametrize("risk", [0.001, 0.1])
def test_other_risks_hold_too(risk):
    proven, safe, share = judge(
        fitted("locks, friction varies"), "locks, friction varies", (0, 25, FULL), risk
    )
    assert proven.all() and safe.all() and share.min() > 0.8


@pytest.mark.parametrize(
    ("name", "inside"), [("step up", 37.1), ("bump 0.2 kg wide", 30.3), ("rare slips when empty", 1)]
)
def test_the_check_fails_only_near_what_breaks_the_assumption(name, inside):
    proven, safe, _ = judge(fitted(name), name, LOADS)
    assert safe[proven].all() and proven[-1] and not proven[LOADS.index(inside)]
    for given in ({"load": inside}, None):
        with pytest.raises(InputError, match="long stops gather"):
            fitted(name).limits(given=given)


@pytest.mark.parametrize("name", ["bump of 20%", "tips when loaded", "tips when full and fast"])
def test_a_wide_bump_and_tipping_get_safe_answers_and_leave_the_empty_robot_fast(name):
    proven, safe, share = judge(fitted(name), name, (0, 30.3, 41, 50, 58.5, FULL))
    assert proven.all() and safe.all() and share[0] >= 0.9


@pytest.mark.parametrize(
    ("name", "seed", "load"),
    [
        ("rare slips grow with load", 22, FULL),  # needs the square law in the top band
        ("puddles, 1.2%", 20, 0),  # a scatter without dips
        ("puddles, 1.2%", 22, 0),  # the margin at the slowest speed
        ("bend in the last corner", 0, FULL),  # the margin at the top speed
    ],
)
def test_the_margins_hold_where_the_trend_fits_worst(name, seed, load):
    assert judge(fitted(name, seed), name, [load])[1].all()


def test_the_thin_end_of_a_bell_of_loads_allows_for_a_bend():
    robot = replace(ROBOTS["heavier is shorter"], loads=lambda rng, n: rng.normal(35, 7, n))
    model = fit_given(*robot.measure(20_000, 0))
    assert judge(model, "heavier is shorter", model.given.values[:1])[1].all()


def test_without_a_value_the_answer_is_for_the_worst():
    for name, worst in (("carrier", FULL), ("heavier is shorter", 0), ("bump of 20%", 30.3)):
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
    assert model.limits(given={"load": 1}).speed(10) > 0.9 * TOP
    assert model.limits(given={"load": 59}).speed(10) < 0.55 * TOP


def test_a_load_that_was_measured_only_fast_or_seldom_is_not_proven():
    speed, load, _ = ROBOTS["carrier"].measure(12_000, 0)
    only_fast = fit_given(*stops_at("carrier", np.where(load > 40, 1 + speed / 2, speed), load))
    seldom = fit_given(*stops_at("carrier", speed, np.where(load > 59, FULL, load / 6)))
    for model, reason in ((only_fast, "hardly measured"), (seldom, "stops at values nearby")):
        assert model.limits(given={"load": 5}).proven
        with pytest.raises(InputError, match=reason):
            model.limits(given={"load": 59})


def test_rounded_readings_hide_nothing():
    speed, load, distance = ROBOTS["carrier, exact sensor"].measure(STOPS // 5, 0)
    model = fit_given(speed, load, np.round(distance / 0.1) * 0.1)
    assert judge(model, "carrier, exact sensor", (1, 25, 59))[1].all()


def test_a_robot_that_nearly_tips_needs_its_own_stops_above_a_speed():
    speed, load, distance = ROBOTS["carrier"].measure(STOPS // 3, 0)
    model = fit_given(speed, load, distance, tilt=0.2 + load / 120)
    light, heavy = (model.limits(given={"load": each}).speed(10) for each in (5, 55))
    assert 0.4 * TOP < heavy < 0.7 * TOP < 0.85 * TOP < light < TOP


def test_too_many_stops_without_end_leave_no_speed():
    speed, load, distance = ROBOTS["carrier"].measure(6000, 0)
    model = fit_given(speed, load, np.where(np.arange(6000) % 20, distance, np.inf))
    assert model.limits(given={"load": 7}).speed(10) == 0


def test_few_stops_give_an_estimate_and_very_few_an_error():
    model = fit_given(*ROBOTS["carrier"].measure(300, 0))
    proven, safe, share = judge(model, "carrier", (1, 25, 59))
    assert not proven.any() and safe.all() and share.min() > 0.7
    with pytest.raises(InputError, match="at least 100"):
        fit_given(*ROBOTS["carrier"].measure(99, 0))


def test_a_saved_model_answers_alike_and_repeats_its_answers(tmp_path):
    fitted("tips when loaded").save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    assert model == fitted("tips when loaded")
    assert model.limits(given={"load": 7}) is model.limits(given={"LOAD": "7.0"})
