import math
from functools import cache

import numpy as np
import pytest
from physics import G, rolling, skidding, world

from brakelab.agent import evaluate, replay
from brakelab.learning import Stops, fit
from brakelab.sim import measure
from brakelab.worlds import bundled_worlds, load_world

FAR = {"task__distance": 50.0, "task__time_limit": 8.0}


def brake_at(seconds, speed=1.5):
    return lambda seen: speed if seen.time < seconds - 1e-9 else 0.0


def drive(keys, policy, **options):
    return replay(world(**FAR | keys), policy, task="approach", **options)


@cache
def learned(name, *settings):
    played = load_world(name, settings)
    return played, fit(Stops.from_table(measure(played, 3000)))


@pytest.mark.parametrize("timestep", [None, 0.001])
@pytest.mark.parametrize(
    ("keys", "braking"),
    [
        ({}, rolling(1.5, 11, 0.08, 0.3)),
        ({"floor__slope": 3.0}, rolling(1.5, 11, 0.08, 0.3, slope=3)),
        ({"floor__slope": -5.0, "robot__payload": 5.0}, rolling(1.5, 16, 0.08, 0.3, slope=-5)),
        ({"floor__slope": 8.0, "brake__torque": 0.7}, rolling(1.5, 11, 0.08, 0.7, slope=8)),
        ({"brake__torque": 1e4, "floor__friction": 0.3}, skidding(1.5, 0.3)),
    ],
)
def test_it_speeds_up_at_its_limit_and_brakes_as_in_a_measured_stop(keys, braking, timestep):
    result = drive(keys | {"brake__latency": 0.137}, brake_at(3), timestep=timestep).result
    # The latency delays both the start and the brake, so it drives for 3 s, the first 1.5 s speeding up.
    assert 50 - result.clearance == pytest.approx(1.5**2 / 2 + 1.5 * 1.5 + braking, abs=0.003)
    assert result.outcome == "timeout"


def test_ice_limits_the_acceleration():
    samples = drive({"floor__friction": 0.05}, "reckless").samples(1)
    assert samples.speed[2] == pytest.approx(2 * 0.05 * G, abs=1e-3)
    assert samples.slip[2].max() < -0.5


def test_a_robot_that_cannot_climb_times_out():
    result = drive({"floor__friction": 0.05, "floor__slope": -10.0}, "reckless").result
    assert (result.outcome, result.clearance) == ("timeout", 50)


def test_readings_are_late_sparse_and_lost_as_the_world_says():
    keys = {
        "sensor__rate": 4.0,
        "sensor__delay": 0.13,
        "sensor__dropout_rate": 0.3,
        "task__control_rate": 20.0,
    }
    seen = [each for each, _ in drive(keys | {"task__time_limit": 2.9}, "reckless").ticks]
    assert [each.time for each in seen] == pytest.approx(np.arange(58) / 20)
    taken = np.array([each.time - each.age for each in seen])
    assert taken * 4 == pytest.approx(np.round(taken * 4))
    assert [each.distance for each in seen] == pytest.approx(50 - taken**2 / 2, abs=1e-4)
    assert min(each.age for each in seen[10:]) == pytest.approx(0.15) and max(each.age for each in seen) > 0.4


def test_an_obstacle_shows_only_once_it_appears():
    played = drive({"obstacle": {"distance": 1.0, "after": 2.1}}, "reckless")
    for seen, _ in played.ticks:
        driven = seen.time**2 / 2
        assert seen.distance == pytest.approx((3.1 if driven >= 2.1 else 50) - driven, abs=1e-4)
    assert played.result.impact_speed == pytest.approx(math.sqrt(2 * 3.1), abs=1e-3)


def test_standing_still_scores_below_arriving():
    still, arriving = evaluate(world(), [lambda _: 0, "textbook"], 5, task="approach").scores
    assert set(still.columns["outcome"]) == {"timeout"} and set(arriving.columns["outcome"]) == {"safe"}
    assert still.columns["score"].max() < arriving.columns["score"].min()


@pytest.mark.parametrize("name", ["puddle", "ice", "lesson"])
def test_leaps_match_plain_steps_over_a_whole_episode(name):
    def script(seen):
        return [1.5, 0.4, 1.0, 0.0][min(int(seen.time / 0.8), 3)]

    played = load_world(name, {"task.distance": 3.0, "task.time_limit": 4.0})
    leapt, stepped = (
        replay(played, script, task="approach", timestep=each).result for each in (None, 0.0005)
    )
    assert leapt.clearance == pytest.approx(stepped.clearance, abs=0.004)


@pytest.mark.parametrize(
    "case",
    [
        *((name,) for name in bundled_worlds()),
        ("wet-floor", "sensor.range_noise=0.05", "sensor.range_bias=-0.05"),
        ("warehouse", "sensor.range_noise=0.07", "sensor.outlier_rate=0.001"),
        ("downhill", "sensor.delay=0.3", "sensor.dropout_rate=0.4", "task.control_rate=4"),
        (
            "obstacle",
            "sensor.speed_error={normal=[0,0.05]}",
            "sensor.outlier_rate=0.001",
            "sensor.quantisation=0.02",
        ),
    ],
    ids=" ".join,
)
def test_safe_arrives_without_crashing(case):
    played, model = learned(*case)
    summary = evaluate(played, "safe", 100, model=model, task="approach").summary()["policies"][0]
    assert summary["crashes"] == 0 and summary["timeouts"] <= 5


def test_the_one_shot_limit_is_not_enough_in_closed_loop():
    played, model = learned("obstacle")
    limits = model.limits()
    naive = evaluate(played, lambda seen: limits.speed(seen.distance), 40, task="approach")
    assert naive.scores[0].crashed.mean() > 0.2
