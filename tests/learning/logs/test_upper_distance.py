"""`distance_upper` must not be short of the truth where the pose is."""

from dataclasses import replace

import numpy as np
import pytest
from robot_bags import BRAKE, START, Drive, Topic, record
from robot_logs import Run, log_of

from brakelab.learning.logs.brake_tests import find_stops
from brakelab.learning.logs.extraction import extract

RUN = Run(brake_at=2.0001)  # just after a sample, so that the timing leaves nothing to spare
TIME = RUN.times()
SKID = Drive(speeds=(1.4,), wheel_braking=100)


def upper(**signals):
    (stop,), _ = find_stops(log_of(TIME, RUN.command(TIME), **signals))
    return stop.distance_upper


def test_a_noisy_pose_is_rarely_short():
    noises = np.random.default_rng(0).normal(0, 0.005, (40, len(TIME), 2))
    assert sum(upper(pose=RUN.pose(TIME) + noise) < RUN.distance for noise in noises) <= 2


def test_the_wheels_count_where_they_rolled_further_than_the_pose():
    assert upper(pose=0.9 * RUN.pose(TIME), wheels=RUN.wheels(TIME)) >= RUN.distance - 0.003


def skid_bag(path, drive=SKID, **faults):
    """Each fault is a topic's (clock error, transport delay) in seconds."""
    time = drive.times(100)
    topics = {
        "/cmd_vel": Topic("TwistStamped" if "cmd_vel" in faults else "Twist", time, 1.0 * (time < BRAKE)),
        "/odom": drive.odometry(),
        "/mocap": drive.pose(drive.times(50, 0.003)),
    }
    for name, (error, delay) in faults.items():
        each = topics[f"/{name}"]
        topics[f"/{name}"] = replace(each, stamped=each.time + error, recorded=each.time + delay)
    return record(path, *topics.items())


@pytest.mark.parametrize(
    ("faults", "most"),
    [
        ({}, 0),
        ({"mocap": (-0.03, 0)}, 0),
        ({"mocap": (-0.06, 0.02)}, 0.02),
        ({"mocap": (0.05, 0)}, 0.05),
        ({"mocap": (0.9, 0)}, 0),
        ({"odom": (0.07, 0)}, 0.07),
        ({"cmd_vel": (0.07, 0)}, 0.07),
        ({"cmd_vel": (0, 0.2), "mocap": (-0.07, 0)}, 0),
        ({"odom": (0, 0.04), "cmd_vel": (0.1, 0.04)}, 0.1),
        ({"odom": (-0.6, 0), "cmd_vel": (0, 0.06)}, 0),
        (dict.fromkeys(("cmd_vel", "odom", "mocap"), (0, 0.4)), 0),
    ],
)
def test_it_covers_a_wrong_clock_and_loses_at_most_so_many_seconds(tmp_path, faults, most):
    (stop,) = extract(skid_bag(tmp_path / "bag", **faults)).stops
    assert 0 <= stop.distance_upper - SKID.distances[0] <= stop.speed * (most + 0.012)


def test_a_wrong_clock_counts_in_the_timing_and_in_tables(tmp_path):
    rows = {"cmd_vel": ("linear.x", RUN.command(TIME), 0), "mocap": ("x", RUN.position(TIME), 0.06)}
    for name, (column, values, behind) in rows.items():
        table = np.column_stack([TIME + 9, TIME + 9 - behind, values])
        np.savetxt(
            tmp_path / f"{name}.csv", table, delimiter=",", header=f"t,header.stamp,{column}", comments=""
        )
    (stop,) = extract(sorted(tmp_path.iterdir())).stops
    assert stop.timing_uncertainty == pytest.approx(0.08)
    assert stop.distance_upper == pytest.approx(RUN.distance, abs=1e-3)


@pytest.mark.parametrize(("rate", "noise"), [(10, 0), (30, 0), (100, 0), (30, 0.0005), (100, 0.002)])
def test_a_frozen_pose_is_rejected_or_covered_and_a_sound_one_is_kept(rate, noise):
    random = np.random.default_rng(0)
    for share in np.linspace(0, 0.7, 15):  # of the speed that is left, so the first pose is sound
        run = Run(random.uniform(1, 3), random.uniform(1, 4), brake_at=random.uniform(2, 3), locked=True)
        time, frozen = run.times(rate), run.brake_at + run.stop_time - share * run.speed / run.braking
        pose = random.normal(run.pose(np.minimum(time, frozen)), noise)
        stops, rejected = find_stops(log_of(time, run.command(time), run.wheels(time), pose))
        assert all(stop.distance_upper > run.distance - 0.0005 for stop in stops)
        assert stops or (share and "froze" in rejected[0].reason)
        assert rejected or share < 0.6 or rate == 10


def stepped(time, ramp):
    """Commands at 10 Hz, which reach 0.2 m/s and leave it in `ramp` seconds."""
    return np.interp(np.floor(10 * time) / 10, [1, 1 + ramp, 4, 4 + ramp], [0, 0.2, 0.2, 0])


@pytest.mark.parametrize("ramp", [0.01, 1])
@pytest.mark.parametrize(("rate", "delay", "unit"), [(10, 0.05, 1), (50, 0.3, 1), (50, 0, 400)])
def test_odometry_that_repeats_the_command_measures_nothing(ramp, rate, delay, unit):
    time = np.arange(0.001, 9, 1 / rate)
    stops, (rejected,) = find_stops(log_of(time, unit * stepped(time, ramp), stepped(time - delay, ramp)))
    assert not stops and "repeats the command" in rejected.reason


def test_a_tracker_measures_beside_such_odometry_and_its_own_position_does_not():
    drive = Drive(speeds=(0.6,))
    time = drive.times(50)
    command = np.where((time > START) & (time < BRAKE), 0.6, 0)
    (stop,), _ = find_stops(log_of(time, command, command, drive.way(time)[:, None]))
    assert stop.source == "pose" and stop.distance_upper >= drive.distances[0]
    _, (rejected,) = find_stops(log_of(time, command, pose=command.cumsum()[:, None] / 50, independent=False))
    assert "repeats the command" in rejected.reason


def test_a_stiff_base_that_follows_a_ramp_is_no_echo():
    time, speed = np.arange(0.001, 9, 0.02), [0.0]
    for goal in stepped(time[:-1], 1):
        speed.append(speed[-1] + np.clip(goal - speed[-1], -0.015, 0.015))
    _, (rejected,) = find_stops(log_of(time, stepped(time, 1), np.array(speed)))
    assert "keeps up" in rejected.reason
