import math

import numpy as np
import pytest
from physics import world
from scipy import stats

from brakelab.agent import replay, stress
from brakelab.agent.rare_events.subset_simulation import estimate_rate
from brakelab.agent.tasks.route_task import RouteEpisode

STOP = 1 / (2 * 4 * 0.3 / 0.08 / 11.5)  # m from 1 m/s
Z = stats.norm.isf(1e-6)
MARGINS = {
    "one input": lambda points: Z - points[:, 0],
    "a sum": lambda points: Z - points.sum(axis=1) / math.sqrt(points.shape[1]),
    "two ways to fail": lambda points: stats.norm.isf(5e-7) - np.abs(points[:, 0]),
    "a sphere": lambda points: stats.chi2.isf(1e-6, points.shape[1]) - (points**2).sum(axis=1),
}


@pytest.mark.parametrize("shape", MARGINS)
def test_one_in_a_million_within_a_factor_of_two(shape):
    estimates = [estimate_rate(MARGINS[shape], 5, 20_000, np.random.default_rng(seed)) for seed in range(100)]
    assert sum(5e-7 < each.rate < 2e-6 for each in estimates) >= 95
    assert sum(each.interval[0] < 1e-6 < each.interval[1] for each in estimates) >= 92


def test_a_rate_out_of_reach_is_bounded_from_above():
    for seed in range(20):
        estimate = estimate_rate(lambda points: 8 - points[:, 0], 2, 20_000, np.random.default_rng(seed))
        assert stats.norm.sf(8) < estimate.rate < 1e-6 and estimate.interval[0] == 0


def test_a_rare_late_brake_is_found_and_replayed(tmp_path):
    late = world(
        robot__max_speed=1.0, brake__latency={"normal": [0.2, 0.02]}, task__distance=STOP + 0.2 + 0.02 * Z
    )
    report = stress(late, "reckless")
    assert 5e-7 < report.crash_rate < 2e-6 and report.episodes <= 20_000
    assert report.interval[0] < 1e-6 < report.interval[1]
    assert report.likeliest.conditions["brake.latency"] == pytest.approx(0.2 + 0.02 * Z, abs=2e-4)
    report.save(tmp_path / "crash.json")
    assert replay(late, "reckless", crash=tmp_path / "crash.json").result.outcome == "crash"


def careful(seen):
    return math.sqrt(max(seen.distance - 0.1, 0) / STOP)


def test_sensor_noise_is_searched_too():
    noisy = world(sensor__range_noise=0.1 / stats.norm.isf(1e-4), task__distance=1.0)
    report = stress(noisy, careful, 8000)
    assert 5e-5 < report.crash_rate < 2e-4
    assert replay(noisy, careful, crash=report).result.outcome == "crash"


def test_a_rare_outlier_is_not_missed():
    glitchy = world(sensor__range_noise=0.005, sensor__outlier_rate=1e-5, task__distance=1.0)
    assert stress(glitchy, careful, 4000).crash_rate == pytest.approx(1e-5 * stats.norm.sf(0.1), rel=0.15)


def test_tipping_is_found_although_near_misses_lead_away_from_it():
    # With locked wheels it tips where friction is a little over wheelbase / 2 / com_height = 0.5.
    keys = {"robot__com_height": 0.32, "brake__torque": 100.0, "robot__max_speed": 2.0, "task__distance": 3.0}
    tall = world(**keys, floor__friction={"normal": [0.3, 0.055]})
    report = stress(tall, "reckless", 5200)
    assert 0.48 < report.likeliest.conditions["floor.friction"] < 0.58
    edge = stats.norm.sf(report.likeliest.conditions["floor.friction"], 0.3, 0.055)
    assert report.interval[0] < edge + stats.norm.cdf(4 / 2 / 9.81 / 3, 0.3, 0.055) < report.interval[1]


def test_the_counted_bound_covers_a_crash_that_no_near_miss_leads_to():
    report = stress(
        world(sensor__range_noise=0.01),
        lambda seen: 3 if 1.5 < seen.distance < 1.5005 else careful(seen),
        4000,
    )
    assert report.counted_upper > 0.0005 / 2.5


def test_common_crashes_are_counted():
    report = stress(world(robot__max_speed=2.0), "reckless", 2000)
    assert report.interval[0] < (4 * STOP - 0.5) / 2.5 < report.interval[1] < report.interval[0] + 0.05


def test_no_crash_gives_a_bound_and_never_zero(cli):
    report = cli(
        "stress", "lesson", "--policy", "reckless", "--set", "task.distance=9", "-n", 1500, "--json"
    ).json
    assert not report["found_crash"] and report["interval"] == [0, report["crash_rate"]]
    assert 0 < report["crash_rate"] < 0.003


def test_an_approach_crash_replays_from_the_command_line(cli):
    common = ("puddle", "--policy", "textbook")
    assert (
        "--set floor.patches.0.friction="
        in cli("stress", *common, "--task", "approach", "-n", 60, "-o", "c.json").out
    )
    assert cli("replay", *common, "--crash", "c.json", "-o", "t.png", "--json").json["outcome"] == "crash"
    other = cli("replay", "ice", "--policy", "textbook", "--crash", "c.json")
    assert other.status == 2 and "another world" in other.err


def test_a_route_gets_fewer_episodes_by_default(monkeypatch):
    monkeypatch.setattr(RouteEpisode, "stress_episodes", 3)
    assert stress("corner", "reckless", task="route").episodes == 3
