import math
import pickle

import numpy as np
import pyarrow as pa
import pytest
from known_robots import (
    MILD,
    ROBOTS,
    VARYING,
    default_speeds,
    independent,
    judge,
    judge_by_default,
    measure,
    skid,
)
from pytest import approx

from brakelab.learning import InputError, Stops, fit
from brakelab.learning.bound.speed_windows import find_windows, stops_needed


@pytest.fixture(scope="module")
def wet():
    return fit(measure("wet floor, noisy sensor", 3000, 0))


@pytest.mark.parametrize("name", ROBOTS)
def test_repeated_fits_keep_the_risk_at_every_speed(name):
    broken, shares = judge(name, 3000, fits=8)
    assert broken <= 1  # at the promised 5%, more than one in eight has a chance of 6%
    if name in MILD:
        assert shares.mean() >= 0.9


@pytest.mark.parametrize(
    ("counts", "risk"),
    [
        ([299], 0.01),
        ([10] * 100, 0.01),
        ([25] * 120, 0.01),
        ([25] * 120, 0.1),
        ([1000] * 3, 0.01),
        ([8000] * 125, 0.01),
    ],
)
def test_all_windows_hold_their_worst_stops_95_times_in_100(counts, risk):
    windows = find_windows(np.array(counts), risk)
    trials = 20_000
    worst = np.random.default_rng(0).binomial([0, *counts], risk, (trials, len(counts) + 1)).cumsum(axis=1)
    failed = (worst[:, windows.end] - worst[:, windows.start] < windows.rank).any(axis=1).mean()
    assert 0.005 < failed < 0.05 + 3 * math.sqrt(0.05 * 0.95 / trials)


@pytest.mark.parametrize("name", ["wet floor", "damped", "sensor reads short", "puddles, 1.2%"])
def test_stops_at_three_fixed_speeds_bound_the_speeds_between(name):
    broken, shares = judge(name, 3000, fits=20, speeds=(0.5, 1, 2), rooms=(1, 2))
    assert broken <= 2
    assert shares.mean() > 0.9


def test_two_speeds_are_enough_whatever_the_bias():
    for bias in (-0.2, 0.2):
        limits = fit(independent(speeds := np.resize([1.0, 2.0], 1000), skid(speeds, 0.3) + bias)).limits()
        assert all(limits.distance(v) >= skid(v, 0.3) + bias for v in np.linspace(1, 2, 21))
        assert limits.distance(2) == approx(skid(2, 0.3) + bias, rel=1e-3)


def test_more_stops_give_more_speed_and_prove_smaller_risks():
    name = "heavy-tailed brake"
    few, many = (judge(name, n, fits=2) for n in (3000, 300_000))
    assert many[0] == 0
    assert few[1].mean() < 0.8 < 0.93 < many[1].mean()
    model = fit(measure(name, 300_000, 0))
    assert model.limits(1e-5).proven
    assert not model.proof_or_estimate(9e-6).proven


def test_stops_that_outgrow_the_square_overrule_the_assumption():
    rng = np.random.default_rng(0)
    speed = rng.uniform(0.15, 3, 200_000)
    limits = fit(np.column_stack([speed, speed**4 * rng.uniform(0.9, 1.1, len(speed))])).limits()
    assert all(limits.distance(v) > 1.09 * v**4 for v in np.linspace(0.5, 2.9, 25))


@pytest.mark.parametrize("risk", [0.5, 0.01, 1e-3, 1e-9])
def test_more_room_never_gives_less_speed(wet, risk):
    limits = wet.proof_or_estimate(risk)
    rooms = np.linspace(0, 40, 2000)
    speeds = [limits.speed(room) for room in rooms]
    assert speeds == sorted(speeds)
    assert speeds[0] == 0
    assert speeds[-1] == wet.speed_range[1]
    assert all(limits.distance(v) <= room + 1e-12 for v, room in zip(speeds, rooms, strict=True) if v)


def test_less_risk_never_gives_more_speed(wet):
    limits = [wet.proof_or_estimate(risk) for risk in (0.2, 0.05, 0.01, 0.003, 0.001, 0.0009, 1e-6)]
    for room in (0.5, 1, 2, 3):
        speeds = [each.speed(room) for each in limits]
        assert speeds == sorted(speeds, reverse=True)


def test_nothing_is_claimed_above_the_measured_speeds(wet):
    limits, (low, high) = pickle.loads(pickle.dumps(wet.limits())), wet.speed_range
    assert limits.speed(math.inf) == high
    assert limits.distance(high * 1.001) == limits.distance(math.nan) == math.inf
    assert 0 < limits.speed(limits.distance(low) * 0.999) < low
    assert limits.speed(0) == limits.speed(math.nan) == 0


@pytest.mark.parametrize("lone", [0.5, 2.0])
def test_a_lone_stop_at_either_end_is_bounded_from_the_others(lone):
    limits = fit(independent(speeds := np.array([1.0] * 1000 + [lone]), skid(speeds, 0.3))).limits()
    assert skid(lone, 0.3) <= limits.distance(lone) < math.inf


@pytest.mark.parametrize("name", ["outliers, 1.5%", "outliers on a wet floor"])
def test_barely_enough_stops_keep_the_risk_though_outliers_hide_among_the_fast_ones(name):
    broken, shares = judge(name, 300, fits=40)
    assert broken <= 2
    assert shares[-1] > 0


@pytest.mark.parametrize("name", VARYING)
def test_default_stops_give_nine_tenths_of_the_best_speed_at_every_distance(name):
    broken, shares = judge_by_default(name, fits=2)
    assert not broken
    assert shares.min() >= 0.9


@pytest.mark.parametrize("name", VARYING)
def test_3000_even_stops_give_82_percent_of_the_best_speed_from_short_range(name):
    assert judge(name, 3000, fits=4, rooms=np.linspace(0.15, 2, 20))[1].mean() >= 0.82


@pytest.mark.parametrize("name", ["wet floor, noisy sensor", "sensor reads long", "damped, noisy sensor"])
@pytest.mark.parametrize("n", [40, 3000])
def test_a_creep_keeps_the_risk_down_to_rest(name, n):
    rng = np.random.default_rng(0)
    speeds = rng.uniform(0.5, 2, n)
    limits = fit(np.column_stack([speeds, ROBOTS[name](rng, speeds)])).proof_or_estimate()
    for speed in (0.01, 0.1, 0.3, 0.45):
        assert np.mean(ROBOTS[name](rng, np.full(100_000, speed)) > limits.distance(speed)) <= 0.01
        assert limits.distance(speed) < limits.distance(0.5)


@pytest.mark.parametrize("name", ["second brake when fast", "square, then linear", "drag, sensor reads long"])
@pytest.mark.parametrize(("n", "slowest"), [(600, 0.15), (3000, 1.0), (30_000, 0.24)])
def test_a_mean_that_is_no_parabola_keeps_the_risk_down_to_rest(name, n, slowest):
    rng, robot = np.random.default_rng(0), ROBOTS[name]
    speeds = rng.uniform(slowest, 3, n)
    limits = fit(np.column_stack([speeds, robot(rng, speeds)])).limits()
    for speed in np.geomspace(0.01, 2.9, 80):
        assert np.mean(robot(rng, np.full(20_000, speed)) > limits.distance(speed)) <= 0.01


@pytest.mark.parametrize("n", [3000, 30_000])
def test_short_outliers_blur_the_mean_but_not_the_bound(n):
    speeds, broken = np.geomspace(0.01, 2.9, 200), 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        v = default_speeds(rng, n)
        stops = skid(v, 0.4) + rng.normal(0, 0.003, n) - 0.5 * (rng.random(n) < 0.05)
        limits = fit(np.column_stack([v, stops])).limits()
        broken += any(
            limits.distance(u) < skid(u, 0.4) + 2.307 * 0.003 for u in speeds
        )  # 1% of the other 95%
    assert broken <= 1


def test_readings_in_whole_steps_may_each_be_half_a_step_short():
    rng = np.random.default_rng(0)
    speeds = np.resize([0.5, 1, 1.5, 2], 3000)
    true = skid(speeds, 0.4) + rng.normal(0, 0.005, 3000)
    limits = fit(independent(speeds, np.round(true * 20) / 20)).limits()
    assert np.mean(true > [limits.distance(speed) for speed in speeds]) <= 0.01


def test_blanks_where_the_tape_ran_out_are_refused_and_random_ones_skipped():
    speed, distance = measure("wet floor", 3000, 0).T

    def with_blanks(blank):
        return Stops.from_table(pa.table({"speed": speed, "distance": pa.array(distance, mask=blank)}))

    assert len(with_blanks(np.arange(3000) % 20 == 0)) == 2850
    with pytest.raises(InputError, match="among the faster stops"):
        with_blanks(distance > 2.5)


def test_a_brake_that_fades_a_little_is_bounded_by_faster_stops_alone():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        speed = rng.uniform(0.15, 3, 700)
        limits = fit(np.column_stack([speed, speed**2.3 * rng.uniform(0.7, 1, 700)])).limits()
        assert all(limits.distance(v) >= 0.997 * v**2.3 for v in np.linspace(0.2, 2.99, 30))


def test_proof_takes_299_stops_at_one_percent():
    assert [stops_needed(risk) for risk in (0.05, 0.01, 0.001)] == [59, 299, 2995]
    assert [fit(measure("wet floor", n, 0)).proof_or_estimate().proven for n in (298, 299)] == [False, True]


@pytest.mark.parametrize("risk", [0, -0.1, 0.9, 1, math.nan])
def test_an_impossible_risk_is_refused(wet, risk):
    with pytest.raises(InputError, match="`risk`"):
        wet.limits(risk)
