import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from robot_logs import Run, log_of

from brakelab.common.errors import InputError
from brakelab.learning.logs.brake_tests import find_stops

RUN = Run()
TIME = RUN.times()


def only_stop(log):
    stops, rejected = find_stops(log)
    assert (len(stops), rejected) == (1, [])
    return stops[0]


def only_reason(log):
    stops, rejected = find_stops(log)
    assert (stops, len(rejected)) == ([], 1)
    return rejected[0].reason


@pytest.mark.parametrize("sensor", ["pose", "wheels"])
@settings(max_examples=200)
@given(
    run=st.builds(
        Run,
        speed=st.floats(0.1, 8),
        braking=st.floats(0.3, 9),
        latency=st.floats(0.02, 0.5),
        brake_at=st.floats(2, 3),
    ),
    rate=st.sampled_from([10, 20, 50, 200]),
)
def test_a_stop_is_right_to_one_sample_and_its_longer_reading_is_never_short(sensor, run, rate):
    time = run.times(rate)
    stop = only_stop(log_of(time, run.command(time), **{sensor: getattr(run, sensor)(time)}))
    summing = run.braking / rate**2 / 8  # the most that a trapezoid misses at a corner
    early = sensor == "wheels" and run.latency < 1 / rate  # the next reading may already show braking
    assert run.speed * (0.95 if early else 1) - 1e-6 <= stop.speed <= run.speed + 1e-6
    assert stop.distance == pytest.approx(run.distance, abs=run.speed / rate / 2 + summing + 1e-6)
    assert (
        run.distance - summing - 1e-6
        <= stop.distance_upper
        <= run.distance + run.speed / rate + summing + 1e-6
    )
    assert stop.stop_time == pytest.approx(run.stop_time, abs=1.5 / rate + 0.06)
    assert stop.timing_uncertainty == pytest.approx(1 / rate)
    assert stop.source == sensor


@pytest.mark.parametrize("rate", [10, 30, 100])
@pytest.mark.parametrize("noise", [0.0005, 0.003, 0.01])
def test_a_noisy_pose_gives_unbiased_stops(noise, rate):
    random = np.random.default_rng(0)
    errors, spare = [], []
    for _ in range(100):
        run = Run(random.uniform(0.5, 3), random.uniform(1, 6), brake_at=random.uniform(2, 3))
        time = run.times(rate)
        stop = only_stop(log_of(time, run.command(time), pose=random.normal(run.pose(time), noise)))
        errors.append(stop.distance - run.distance)
        spare.append(stop.distance_upper - run.distance)
        assert stop.speed == pytest.approx(run.speed, abs=12 * noise)
    assert abs(np.mean(errors)) < noise + 3 * np.std(errors) / 10
    assert min(spare) > -2 * noise


@pytest.mark.parametrize("sensor", ["pose", "wheels"])
def test_a_long_creeping_tail_is_counted(sensor):
    time = np.arange(0, 15, 0.02)
    speed = np.exp(-np.maximum(time - 2, 0) / 0.8)
    readings = {"wheels": speed, "pose": (np.minimum(time, 2) + 0.8 * (1 - speed))[:, None]}
    stop = only_stop(log_of(time, 1.0 * (time < 2.01), **{sensor: readings[sensor]}))
    assert stop.distance_upper == pytest.approx(0.8, abs=0.002)


def test_a_pose_shows_the_skid_that_the_wheels_hide():
    run = Run(locked=True)
    stop = only_stop(log_of(TIME, run.command(TIME), run.wheels(TIME), run.pose(TIME), independent=False))
    assert stop.distance == pytest.approx(run.distance, abs=0.015)
    assert stop.source == "pose"


def test_a_pose_that_may_come_from_the_wheels_counts_as_wheels():
    log = log_of(TIME, RUN.command(TIME), RUN.wheels(TIME), RUN.pose(TIME), independent=False)
    assert only_stop(log).source == "wheels"


def test_the_longer_reading_takes_the_wheels_where_they_rolled_farther():
    stop = only_stop(log_of(TIME, RUN.command(TIME), 1.2 * RUN.wheels(TIME), RUN.pose(TIME)))
    assert stop.distance_upper >= 1.2 * RUN.distance


def on_arc(radius):
    angle = RUN.position(TIME) / radius
    return log_of(TIME, RUN.command(TIME), pose=radius * np.column_stack([np.cos(angle), np.sin(angle)]))


def test_a_slight_bend_is_measured_along_the_way():
    assert only_stop(on_arc(8)).distance_upper >= RUN.distance


@pytest.mark.parametrize("radius", [0.4, 0.8, -3])
def test_a_turn_without_a_heading_is_rejected(radius):
    assert "turned" in only_reason(on_arc(radius))


def drive_at(speeds, time):
    """Return the wheels' speed and the pose at some times, given corners of time and speed."""
    fine = np.arange(0, time[-1] + 0.01, 1e-4)
    way = np.cumsum(np.interp(fine, *speeds)) * 1e-4
    return {"wheels": np.interp(time, *speeds), "pose": np.interp(time, fine, way)[:, None]}


@pytest.mark.parametrize("sensor", ["pose", "wheels"])
@pytest.mark.parametrize("rate", [20, 100])
@pytest.mark.parametrize("early", [0.12, 0.3])
def test_a_zero_that_comes_after_braking_began_is_rejected(sensor, rate, early):
    time = np.arange(0, 6, 1 / rate)
    readings = drive_at(([2.01 - early, 5.01 - early], [3, 0]), time)
    assert "already slowing" in only_reason(log_of(time, 1.0 * (time < 2.01), **{sensor: readings[sensor]}))


@pytest.mark.parametrize("sensor", ["pose", "wheels"])
@pytest.mark.parametrize(
    "speeds", [([1.6, 1.63, 2.1, 2.5], [1, 0.93, 0.93, 0]), ([1.0, 1.8, 2.1, 2.5], [0.13, 0.93, 0.93, 0])]
)
def test_a_change_of_speed_just_before_the_command_does_not_raise_the_speed(sensor, speeds):
    stop = only_stop(log_of(TIME, 1.0 * (TIME < 2.01), **{sensor: drive_at(speeds, TIME)[sensor]}))
    assert 0.9 < stop.speed < 0.931


def test_a_command_that_flickers_is_no_brake_test():
    command = np.where(np.isclose(TIME, 1.8), 0, RUN.command(TIME))
    stops, rejected = find_stops(log_of(TIME, command, RUN.wheels(TIME)))
    assert not stops and "held for under" in rejected[1].reason


@pytest.mark.parametrize("sensor", ["pose", "wheels"])
def test_a_ramp_that_outruns_the_brake_is_measured_from_its_top(sensor):
    command = np.interp(TIME, [RUN.brake_at, RUN.brake_at + 0.5], [RUN.speed, 0])
    stop = only_stop(log_of(TIME, command, **{sensor: getattr(RUN, sensor)(TIME)}))
    assert stop.distance == pytest.approx(RUN.distance, abs=0.015)
    assert stop.distance_upper >= RUN.distance


def test_rocking_back_does_not_shorten_a_stop():
    back = np.interp(TIME - RUN.brake_at - RUN.stop_time, [0, 0.3], [0, 0.05])
    log = log_of(TIME, RUN.command(TIME), pose=(RUN.position(TIME) - back)[:, None])
    assert only_stop(log).distance_upper >= RUN.distance


def test_a_slow_pose_repeated_by_a_fast_logger_is_no_standstill():
    time = RUN.times(100)
    pose = np.random.default_rng(0).normal(RUN.pose(time), 0.002)[np.arange(len(time)) // 10 * 10]
    stop = only_stop(log_of(time, RUN.command(time), pose=pose))
    assert RUN.distance <= stop.distance_upper <= RUN.distance + 0.12 * RUN.speed
    assert stop.speed == pytest.approx(RUN.speed, rel=0.05)


def test_a_sample_caught_halfway_down_belongs_to_the_step():
    time = RUN.times(10)
    command = RUN.command(time)
    command[np.argmin(command)] = 0.3
    assert only_stop(log_of(time, command, RUN.wheels(time))).distance_upper >= RUN.distance


def test_a_robot_that_rolls_on_is_kept_as_not_stopped():
    time = np.arange(0, 70, 0.1)
    stop = only_stop(log_of(time, 1.0 * (time < 2), np.ones_like(time)))
    assert (stop.speed, stop.distance) == (pytest.approx(1), None)


@pytest.mark.parametrize("rate", [10, 20, 100])
@pytest.mark.parametrize("seconds", [0.35, 1, 10])
def test_a_ramp_is_rejected(seconds, rate):
    time = np.arange(0, 15, 1 / rate)
    command = np.interp(time, [2, 2 + seconds], [1, 0])
    assert "ramp" in only_reason(log_of(time, command, np.interp(time - 0.2, time, command)))


@pytest.mark.parametrize("sensor", ["pose", "wheels"])
@pytest.mark.parametrize(
    ("kept", "reason"),
    [
        (TIME < 2.7, "end of the log"),
        (TIME < 2.03, "end of the log"),
        (TIME > 1.9, "start of the log"),
        ((TIME < 2.3) | (TIME > 2.6), "gap"),
        ((TIME < 1.9) | (TIME > 2.2), "gap"),
        ((TIME < 2.5) | (TIME > 3.5), "gap"),
    ],
)
def test_a_stop_with_a_part_missing_is_rejected(sensor, kept, reason):
    time = TIME[kept]
    assert reason in only_reason(log_of(time, RUN.command(time), **{sensor: getattr(RUN, sensor)(time)}))


def test_what_is_no_brake_test_is_rejected_with_its_reason():
    command, wheels, pose = RUN.command(TIME), RUN.wheels(TIME), RUN.pose(TIME)
    assert "next command" in only_reason(log_of(TIME, command + (TIME > 2.5), wheels))
    assert "not moving" in only_reason(log_of(TIME, command, 0 * wheels))
    assert "hides a skid" in only_reason(log_of(TIME, command, Run(locked=True).wheels(TIME)))
    assert "tracking was lost" in only_reason(log_of(TIME, command, pose=RUN.pose(np.minimum(TIME, 2.3))))
    assert "units" in only_reason(log_of(TIME, command, wheels, 1000 * pose))
    assert "unit" in only_reason(log_of(TIME, command, 1000 * wheels))
    assert "already slowing" in only_reason(log_of(TIME, command, Run(brake_at=1.5).wheels(TIME)))


@settings(max_examples=300)
@given(
    rows=arrays(float, st.tuples(st.integers(0, 40), st.just(3)), elements=st.floats() | st.floats(0, 2)),
    command=st.lists(st.sampled_from([0.0, 1.0, -1.0, np.nan]), min_size=4, max_size=4),
    interval=st.sampled_from([0, 1e-9, 0.05, 0.1, 0.5]),
    sensors=st.sampled_from([["wheels"], ["pose"], ["wheels", "pose"]]),
)
@pytest.mark.filterwarnings("error")
def test_any_numbers_give_finite_stops_or_a_clear_error(rows, command, interval, sensors):
    readings = {"wheels": rows[:, 0], "pose": rows[:, 1:]}
    time, command = np.arange(len(rows)) * float(interval), np.repeat(command, 10)[: len(rows)]
    try:
        stops, _ = find_stops(log_of(time, command, **{name: readings[name] for name in sensors}))
    except InputError:
        return
    for stop in stops:
        assert 0 < stop.speed <= 100
        assert 0 <= stop.distance <= stop.distance_upper < np.inf
