"""Real stops that drift. Their decelerations are known, and so is the true risk."""

import numpy as np
import pyarrow as pa
import pytest
from known_robots import ROBOTS
from scipy.special import ndtri

from brakelab.agent import calibrate
from brakelab.learning import InputError, Model, Stops, fit
from brakelab.learning.stops.independence import find_drift
from brakelab.sim import measure

N = 3000
SHARE = np.arange(N) / N
SPEEDS = np.random.default_rng(0).uniform(0.2, 1.5, N)


def stop(speed, deceleration):
    return 0.1 * speed + speed**2 / 2 / deceleration


def table(deceleration=2.0, speed=SPEEDS, **columns):
    distance = stop(speed, deceleration) * np.random.default_rng(1).normal(1, 0.02, len(speed))
    return pa.table({**columns, "speed": speed.round(4), "distance": distance.round(4)})


def objection(stops):
    return " ".join(fit(stops).proof_or_estimate().claim.objections)


def mixed(stops):
    return stops.take(np.random.default_rng(2).permutation(len(stops)))


@pytest.mark.parametrize(
    "deceleration",
    [
        2 - 0.1 * SHARE,
        2 - 0.1 * (np.arange(N) % 40 / 40),
        2 + np.repeat(np.random.default_rng(3).normal(0, 0.05, N // 2), 2),
        np.where((SHARE > 0.8) & (np.arange(N) % 17 == 0), 1.5, 2),
    ],
    ids=["wear", "a battery", "pairs", "late slips"],
)
def test_stops_that_depend_on_their_order_are_not_proven(deceleration):
    assert "the order of the rows" in objection(table(deceleration))
    assert objection(mixed(table(deceleration))) == ""  # nothing is left to show it


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("Day", np.floor(3 * SHARE)),
        ("date", [f"2026-03-{int(3 * share) + 1:02}" for share in SHARE]),
        ("log", [f"{'cab'[int(3 * share)]}.mcap" for share in SHARE]),
        ("Time (s)", 20.0 * np.arange(N)),
        ("timestamp", np.datetime64("2026-03-01T08:00:00") + 20 * np.arange(N)),
        ("trial", np.arange(N)),
    ],
)
def test_a_column_shows_what_shuffled_rows_hide(column, cells):
    days = np.array([2.02, 1.95, 2.0])[(3 * SHARE).astype(int)]
    assert f"depends on column {column!r}" in objection(mixed(table(days, **{column: cells})))
    assert objection(table(**{column: cells})) == ""


@pytest.mark.parametrize("worn", [2 - 0.5 * SHARE, np.where((SHARE > 0.5) & (SHARE < 0.505), 1.5, 2)])
def test_the_estimate_keeps_the_risk_in_the_worst_period(worn, tmp_path):
    fit(table(worn, log=np.arange(N) // 15)).save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    with pytest.raises(InputError, match="not independent"):
        model.limits()
    limits = model.limits(accept_unproven=True)
    for speed in (0.3, 0.8, 1.4):
        assert 1 < limits.distance(speed) / stop(speed, 1.5) / (1 + 0.02 * ndtri(0.99)) < 1.6


@pytest.mark.parametrize(
    "speed",
    [
        np.sort(SPEEDS)[::-1],
        np.repeat([1.0, 0.3, 1.5, 0.6], N // 4),
        np.sort(SPEEDS.reshape(10, -1)).ravel(),
        SPEEDS[np.argsort(SPEEDS < 1.37, kind="stable")],
        SPEEDS[np.argsort(SPEEDS < 0.85, kind="stable")],
    ],
    ids=["fast first", "blocks", "a sweep a day", "the fastest tenth first", "the faster half first"],
)
def test_speeds_in_order_are_not_proven(speed):
    assert "tested in order" in objection(table(speed=speed))
    assert "tested in order" in objection(table(speed=speed, time=20 * np.arange(N)))
    assert "tested in order" in objection(mixed(table(speed=speed, time=20 * np.arange(N))))


@pytest.mark.parametrize("column", ["speed", "distance"])
def test_rows_that_were_sorted_afterward_are_proven_by_their_times(column):
    assert objection(table(time=20 * np.arange(N)).sort_by(column)) == ""
    assert "column 'time'" in objection(table(2 - 0.1 * SHARE, time=20 * np.arange(N)).sort_by(column))


def test_a_time_that_is_the_stops_duration_dates_nothing():
    assert objection(table(time=0.1 + SPEEDS / 2)) == ""


def test_floors_that_were_measured_on_their_own_days_are_proven_each_alone():
    stops = table(np.where(SHARE < 0.5, 2, 1.5), floor=np.where(SHARE < 0.5, "dry", "wet"))
    assert objection(stops) and not objection(Stops.from_table(stops, given="floor"))


def test_independent_stops_seldom_lose_their_proof():
    alarms, robots, rows = 0, list(ROBOTS.values()), np.arange(400)
    for seed in range(500):
        rng = np.random.default_rng(seed)
        speed = [rng.uniform(0.15, 3, 400), rng.choice([0.5, 1, 2], 400), np.resize([0.5, 1, 2], 400)][
            seed % 3
        ]
        distance = robots[seed % len(robots)](rng, speed).round(2).clip(max=99)
        dated = {"day": rows // 150, "log": rows // 12, "time": 20 * rows}
        stops = Stops.from_table(pa.table({**dated, "speed": speed, "distance": distance}))
        alarms += find_drift(stops.speed, stops.distance, stops.timeline) is not None
    assert alarms < 10


def test_simulated_stops_are_never_doubted():
    stops = table(speed=np.sort(SPEEDS))
    for name in ("speed", "distance"):
        stops = stops.append_column(f"true_{name}", stops[name])
    assert objection(stops) == ""


def test_a_world_that_was_calibrated_to_drifting_stops_proves_nothing():
    for deceleration, proven in ((2, True), (np.linspace(2, 1.8, 400), False)):
        world = calibrate(Stops.from_table(table(deceleration, SPEEDS[:400]))).world
        assert fit(measure(world, 600)).proof_or_estimate().proven == proven


@pytest.mark.parametrize("length", [30, 50, 100])
@pytest.mark.parametrize("dated", [False, True])
def test_a_sweep_of_speeds_on_each_charge_is_in_order(length, dated):
    rng, rows = np.random.default_rng(length), np.arange(3000)
    used = rows % length / length
    speed = 1.5 - 1.2 * used + (0.15 if dated else 0.005) * rng.normal(size=3000).clip(-1.5, 1.5)
    columns = {"speed": speed, "distance": speed**2 / 4 * (1 + 0.4 * used) * rng.normal(1, 0.02, 3000)}
    stops = Stops.from_table(pa.table(columns | ({"charge": rows // length} if dated else {})))
    assert find_drift(stops.speed, stops.distance, stops.timeline).dependence.kind == "speed order"
