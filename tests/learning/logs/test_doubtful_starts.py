"""Where noise or a late command hides how a stop began, it errs long or is rejected. Good logs lose none."""

from dataclasses import replace

import numpy as np
import pytest
from robot_bags import BRAKE, PERIOD, Drive, record
from robot_logs import Run, Turn, log_of
from scipy.signal import lfilter

from brakelab.learning import InputError, extract
from brakelab.learning.logs.brake_tests import find_stops
from brakelab.learning.recordings.signals import Log, Signal

TIME = np.arange(300) / 50
FINE = np.arange(6000) / 1000
ROLL = Drive()


def noisy(command, way, random, noise=0.005):
    """Return the stops and the rejections in a log of a noisy pose alone."""
    time = np.arange(len(way)) / 50
    return find_stops(log_of(time, command, pose=random.normal(np.outer(way, [0.6, 0.8]), noise)))


def runs(count, **fixed):
    random = np.random.default_rng(0)
    for _ in range(count):
        yield Run(random.uniform(0.4, 2), random.uniform(1, 3), **fixed), random


def test_a_zero_after_braking_began_never_gives_a_short_stop():
    kept = 0
    for run, random in runs(60, latency=0.05):
        zero = run.brake_at + run.latency + random.uniform(0.05, 0.12)
        for stop in noisy(1.0 * (zero > TIME), run.position(TIME), random)[0]:
            assert stop.distance_upper >= run.distance
            kept += 1
    assert 0 < kept < 20


def by_wheels(command, speed, random):
    """Return the stops in a log of noisy wheels alone."""
    return find_stops(log_of(TIME, command, wheels=speed + (speed > 0) * random.normal(0, 0.02, len(TIME))))[
        0
    ]


@pytest.mark.parametrize("sensor", ["pose", "wheels"])
def test_a_zero_just_after_braking_began_never_gives_a_short_stop(sensor):
    spare = []
    for run, random in runs(60, latency=0.05):
        run.brake_at += random.uniform(0, 0.02)
        command = 1.0 * (run.brake_at + run.latency + random.uniform(0, 0.02) > TIME)
        if sensor == "pose":
            stops = noisy(command, run.position(TIME), random)[0]
        else:
            stops = by_wheels(command, run.wheels(TIME), random)
        spare += [stop.distance_upper - run.distance for stop in stops]
    assert len(spare) > 50 and min(spare) > 0


@pytest.mark.parametrize("run_up", [0, 1.5])
def test_noisy_wheels_give_no_stop_that_is_short_for_its_speed(run_up):
    spare = []
    for run, random in runs(60, brake_at=2.001):
        before = np.maximum(run.brake_at - random.uniform(0, 0.3) - TIME, 0)
        for stop in by_wheels(run.command(TIME), np.maximum(run.wheels(TIME) - run_up * before, 0), random):
            spare.append(stop.distance_upper - replace(run, speed=stop.speed).distance)
    assert len(spare) > 55 and min(spare) > -0.003 and np.median(spare) < 0.03


def test_braking_that_began_between_two_rows_may_have_begun_before_the_zero():
    for run, random in runs(20, brake_at=1.92):
        time = run.times(10)
        log = log_of(time, 1.0 * (time < 2.05), pose=random.normal(run.pose(time), 0.001))
        assert all(stop.distance_upper >= run.distance for stop in find_stops(log)[0])


@pytest.mark.parametrize("early", [0.02, 0.04])
def test_an_exact_pose_shows_the_least_braking_before_the_zero(early):
    run = Run(braking=0.5, latency=0, brake_at=2 - early)
    time = run.times(100)
    stops, (rejection,) = find_stops(log_of(time, 1.0 * (time < 2.005), pose=run.pose(time)))
    assert not stops and "already slowing" in rejection.reason


def test_a_stop_in_doubt_is_rejected_if_something_else_began_another():
    doubtful, clear = (Run(0.5, 1, latency=0, brake_at=time).position(TIME) for time in (1.97, 1.75))
    command, alone, together = 1.0 * (TIME < 2.01), 0, 0
    for random in map(np.random.default_rng, range(10)):
        alone += len(noisy(command, doubtful, random)[0])
        together += len(noisy(np.tile(command, 2), np.append(doubtful, clear + doubtful[-1]), random)[0])
    assert alone >= 8 and together <= 2


@pytest.mark.parametrize("change", ["run-up", "dip"])
def test_a_change_of_speed_never_gives_a_stop_that_is_short_for_its_speed(change):
    kept = 0
    for run, random in runs(60, brake_at=2.001):
        before = np.maximum(run.brake_at - random.uniform(0.05, 0.3) - FINE, 0)
        extra = -1.5 * before if change == "run-up" else 0.08 * run.speed * (before > 0)
        way = np.cumsum(np.maximum(run.wheels(FINE) + extra, 0))[::20] / 1000
        for stop in noisy(run.command(TIME), way, random)[0]:
            assert stop.distance_upper >= replace(run, speed=stop.speed).distance - 0.003
            kept += 1
    assert kept > 30


def test_good_logs_lose_no_stop_and_gain_little():
    spare = []
    for run, random in runs(60):
        (stop,), _ = noisy(run.command(TIME), run.position(TIME), random)
        spare.append(stop.distance_upper - run.distance)
    assert min(spare) > 0 and np.median(spare) < 0.06


def with_odometry(time, command, pose, odometry, headings=(None, None)):
    """Return the stops that a noisy pose shows, beside exact odometry."""
    random = np.random.default_rng(0)
    log = log_of(
        time,
        command,
        pose=random.normal(pose, 0.008),
        odometry=odometry,
        heading=None if headings[0] is None else random.normal(headings[0], 0.008),
        odometry_heading=headings[1],
    )
    return find_stops(log)[0]


def test_the_odometry_shows_that_a_slow_stop_began_after_its_command():
    run = Run(0.25, 2)
    (alone,), _ = noisy(run.command(TIME), run.position(TIME), np.random.default_rng(0), 0.008)
    (helped,) = with_odometry(TIME, run.command(TIME), run.pose(TIME), 1.1 * run.pose(TIME))
    assert alone.timing_uncertainty > 0.1 and helped.timing_uncertainty == pytest.approx(0.02)
    assert run.distance < helped.distance_upper < run.distance + 0.05


def test_the_odometry_shows_it_for_a_spin_too():
    spin = Turn(0, 0.6, takes=(0.3, 0.3))
    place, heading = spin.poses(TIME)
    place = np.column_stack([place.real, place.imag])
    (stop,) = with_odometry(TIME, spin.commands(TIME)[1], place, place, (heading, heading))
    assert stop.timing_uncertainty == pytest.approx(0.02)


@pytest.mark.parametrize("turned", [0, 2.0])
def test_a_pose_that_is_reset_between_two_tests_spoils_neither(turned):
    turns = Turn(1.0, 0), Turn(start=(40 + 9j, 2.5 + turned))
    place, heading = np.hstack([turn.poses(TIME) for turn in turns])
    place[250:300], heading[250:300] = place[300], heading[300]
    command = np.hstack([turn.commands(TIME)[0] for turn in turns])
    log = log_of(np.arange(600) / 50, command, pose=np.c_[place.real, place.imag], heading=heading.real)
    stops, rejections = find_stops(log)
    assert not rejections
    assert [stop.way.milestones[-1] for stop in stops] == [pytest.approx(t.end, abs=0.015) for t in turns]


def test_odometry_excuses_neither_an_early_start_nor_a_dip_whatever_its_scale():
    run = Run(0.3, 1, latency=0.1)
    (stop,) = with_odometry(TIME, 1.0 * (TIME < 2.145), run.pose(TIME), run.pose(TIME)) or [None]
    assert stop is None or stop.distance_upper > run.distance
    way = np.cumsum(run.wheels(FINE) + 0.1 * (FINE < 1.8))[::20] / 1000
    (stop,) = with_odometry(TIME, run.command(TIME), np.outer(way, [1, 0]), np.outer(way, [1.3, 0]))
    assert stop.distance_upper > replace(run, speed=stop.speed).distance


@pytest.mark.parametrize(("outrun", "count"), [(1, 0), (2, 1)])
def test_noise_does_not_confuse_a_ramp_that_is_followed_with_one_that_is_not(outrun, count):
    random = np.random.default_rng(0)
    for speed in np.linspace(0.4, 1.2, 25):
        run = Run(speed, 1)
        command = np.interp(TIME, run.brake_at + np.array([0, speed / outrun]), [1, 0])
        assert len(noisy(command, run.position(TIME), random, 0.008 / outrun)[0]) == count


@pytest.mark.parametrize(("lag", "count"), [(0.2, 0), (1.0, 1)])
def test_a_robot_that_trails_a_ramp_follows_it_unless_it_never_slows_as_fast(lag, count):
    command = np.interp(np.arange(12_000) / 1000, [2, 2.6], [1, 0])
    way = np.cumsum(1 - lfilter([0.001 / lag], [1, 0.001 / lag - 1], 1 - command)) / 1000
    assert len(noisy(command[::20], way[::20], np.random.default_rng(0), 0.001)[0]) == count


@pytest.mark.parametrize(("delay", "count"), [(0, 4), (0.12, 0)])
def test_a_noisy_pose_shows_late_commands_in_all_its_starts_together(delay, count):
    drive = Drive((0.6, 0.8, 1.0, 1.2), latency=0.3)
    time, commands = drive.times(20), drive.commands()
    pose = Signal("pose", time, np.random.default_rng(0).normal(drive.way(time), 0.005)[:, None])
    command = Signal("command", commands.time + delay, commands.speed)
    assert len(find_stops(Log("log", command, pose=pose, messages=True, independent=True))[0]) == count


def test_a_ramp_is_measured_from_before_its_first_slight_drop():
    run = Run(brake_at=1.998)
    command = np.interp(TIME, [run.brake_at, run.brake_at + 0.3], [1, 0])
    (stop,), _ = find_stops(log_of(TIME, command, pose=run.pose(TIME)))
    assert stop.distance_upper >= run.distance


def read(tmp_path, delays, drive=ROLL):
    commands = drive.commands()
    recorded = np.maximum.accumulate(commands.time + delays(commands.time % PERIOD))
    recorded += 1e-5 * np.arange(len(recorded))
    topics = ("/cmd_vel", replace(commands, recorded=recorded)), ("/odom", drive.odometry())
    return extract(record(tmp_path / "bag", *topics))


@pytest.mark.parametrize("delay", [0.08, 0.25])
def test_commands_that_are_always_late_show_when_the_robot_moves_off(tmp_path, delay):
    with pytest.raises(InputError, match="recorded late"):
        read(tmp_path, lambda since: delay, Drive(latency=0.3))


def test_commands_that_a_network_held_up_count_from_when_they_were_due(tmp_path):
    drive = Drive(latency=0.3)
    found = read(
        tmp_path, lambda since: np.where(since > BRAKE - 0.22, BRAKE + 0.2 - since, 0).clip(0), drive
    )
    assert [stop.distance for stop in found.stops] == pytest.approx(drive.distances, abs=0.02)
    assert all(np.array([stop.distance_upper for stop in found.stops]) >= drive.distances)
