"""Arcs, spins and stops in reverse, against a robot that is moved in steps of 1 ms."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from robot_bags import Topic, record
from robot_logs import Turn, log_of

from brakelab.learning import InputError, LogColumns, extract
from brakelab.learning.logs.brake_tests import find_stops
from brakelab.learning.recordings.signals import drive_command

TIME = np.arange(300) / 50
ARC, SPIN, AHEAD = Turn(), Turn(0, -1.5), Turn(turn_rate=0)
TURNS = [
    ARC,
    SPIN,
    Turn(-0.3, 0),
    Turn(-0.4, 0.6),
    Turn(0.6, 0.12),
    Turn(1.2, -1, (0.5, 1)),
    Turn(1, 3, (1.5, 1.5)),
]
POSES = [f"{pose}_{axis}" for pose in ("via1", "via2", "via3", "end") for axis in ("x", "y", "heading")]


def wrapped(angle):
    return np.angle(np.exp(1j * angle))


def columns_of(turn, time=TIME):
    (place, heading), (forward, turning) = turn.poses(time), turn.commands(time)
    orders = {"time": time, "cmd_vel": forward, "cmd_angular_z": turning}
    return orders | {"mocap_x": place.real, "mocap_y": place.imag, "mocap_yaw": wrapped(heading)}


def without(columns, *names):
    return {name: column for name, column in columns.items() if name not in names}


@pytest.fixture
def read(tmp_path):
    def read(*tables, **options):
        paths = [tmp_path / f"{index}.csv" for index in range(len(tables))]
        for path, columns in zip(paths, tables, strict=True):
            pd.DataFrame(columns).to_csv(path, index=False)
        return extract(paths, LogColumns(**options)).rows()

    return read


def assert_right(row, turn, within=0.002):
    assert (row["speed"], row["turn_rate"]) == pytest.approx((turn.speed, turn.turn_rate), abs=within)
    assert (row["speed"] == 0, row["turn_rate"] == 0) == (turn.speed == 0, turn.turn_rate == 0)
    assert row["distance"] == pytest.approx(turn.distance, abs=within)
    assert (
        turn.distance - 1e-4 <= row["distance_upper"] <= turn.distance + 0.06 * abs(turn.speed) + 2 * within
    )
    assert [row[name] for name in POSES[-3:]] == pytest.approx(turn.end, abs=within)


@pytest.mark.parametrize("turn", TURNS)
def test_a_table_gives_the_stop(read, turn):
    assert_right(*read(columns_of(turn)), turn)


def test_the_poses_on_the_way_divide_an_arc_evenly(read):
    (row,) = read(columns_of(ARC))
    angles, radius = 0.4 * np.arange(1, 5) / 4, 1.25
    expected = np.column_stack([radius * np.sin(angles), radius * (1 - np.cos(angles)), angles])
    assert [row[name] for name in POSES] == pytest.approx(expected.ravel(), abs=0.005)


def test_only_a_log_with_a_turn_or_a_reverse_gets_the_columns(read):
    wobbling = columns_of(AHEAD) | {"mocap_yaw": 2.5 + 0.01 * np.sin(7 * TIME) * (TIME < 2.5)}
    assert not {"turn_rate", *POSES} & set(read(wobbling)[0])
    blind = without(columns_of(Turn(0.7, 0)), "mocap_yaw")
    rows = read(wobbling, columns_of(ARC), blind)
    for row, turn in zip(rows, (AHEAD, ARC, Turn(0.7, 0)), strict=True):
        assert_right(row, turn, within=0.02)


YAW = columns_of(ARC)["mocap_yaw"]


@pytest.mark.parametrize(
    "heading",
    [
        {"Heading (deg)": np.degrees(YAW)},
        {"theta": np.degrees(YAW) % 360},
        {"heading": (90 - np.degrees(YAW)) % 360},
        {"mocap_yaw": YAW + np.pi},
        {"mocap_yaw": YAW + np.pi * (abs(TIME - 2.05) < 0.03)},
        {"odom_yaw": 2 * YAW, "mocap_yaw": np.unwrap(YAW)},
        {"mocap_qx": 0, "mocap_qy": 0, "mocap_qz": np.sin(YAW / 2), "mocap_qw": np.cos(YAW / 2)},
    ],
)
def test_usual_headings_give_the_same_stop(read, heading):
    columns = without(columns_of(ARC), "mocap_yaw") | heading
    if "heading" in heading:  # a compass counts from north, which only a straight run can show
        with pytest.raises(InputError, match="across its heading"):
            read(columns)
    else:
        assert_right(*read(columns), ARC)


@pytest.mark.parametrize("offset", [0.2, -1.2, np.pi / 2, 2.5])
def test_markers_that_are_askew_are_lined_up_by_a_straight_run(read, offset):
    arc = replace(ARC, start=tuple(each[0] for each in AHEAD.poses(np.array([6.0]))))
    both = pd.concat(map(pd.DataFrame, (columns_of(AHEAD), columns_of(arc) | {"time": TIME + 6})))
    for row, turn in zip(read(both.assign(mocap_yaw=both.mocap_yaw + offset)), (AHEAD, ARC), strict=True):
        assert_right(row, turn)


def test_the_heading_shows_a_reverse_that_the_throttle_does_not(read):
    back = Turn(-0.4, 0.6, start=tuple(each[0] for each in AHEAD.poses(np.array([6.0]))))
    both = pd.concat(map(pd.DataFrame, (columns_of(AHEAD), columns_of(back) | {"time": TIME + 6})))
    assert_right(read(both.assign(cmd_vel=both.cmd_vel.abs()))[1], back)


def test_a_heading_of_any_name_can_be_chosen(read):
    columns = without(columns_of(SPIN), "mocap_yaw") | {"a": np.degrees(columns_of(SPIN)["mocap_yaw"])}
    assert_right(*read(columns, heading="a", heading_unit="deg"), SPIN)
    with pytest.raises(InputError, match="check the heading's unit"):
        read(columns_of(Turn(0, 15, (2, 2))), heading_unit="rad")
    with pytest.raises(InputError, match=r"`columns\.heading`"):
        read(columns, heading="b")


@pytest.mark.parametrize("turn", [ARC, SPIN])
def test_a_turn_needs_a_heading_all_the_way(read, turn):
    columns = columns_of(turn)
    wheels = without(columns, "mocap_x", "mocap_y", "mocap_yaw") | {"speed": turn.rates(TIME)[0]}
    for blind in (without(columns, "mocap_yaw"), columns | {"mocap_yaw": 0}, wheels):
        with pytest.raises(InputError, match="only a pose with x, y and a heading"):
            read(blind)
    with pytest.raises(InputError, match="gap"):
        read(columns | {"mocap_yaw": np.where(abs(TIME - 2.5) < 0.2, np.nan, columns["mocap_yaw"])})


def test_a_straight_stop_in_reverse_needs_only_the_wheels(read):
    back = Turn(-0.5, 0)
    (row,) = read({"time": TIME, "cmd": back.commands(TIME)[0], "speed": back.rates(TIME)[0]})
    assert_right(row, back)
    assert row["source"] == "wheels"


def test_a_spin_that_was_already_slowing_is_rejected(read):
    with pytest.raises(InputError, match="already slowing"):
        read(columns_of(replace(SPIN, latency=-0.1)))


@pytest.mark.parametrize("turn", [ARC, SPIN, Turn(-0.3, 0.5)])
def test_noise_neither_shortens_a_path_nor_inflates_it(turn):
    random, time = np.random.default_rng(0), np.arange(600) / 100 + 0.005
    place, heading = turn.poses(time)
    points, command, errors = (
        np.column_stack([place.real, place.imag]),
        drive_command(*turn.commands(time)),
        [],
    )
    for _ in range(30):
        log = log_of(time, command, pose=random.normal(points, 0.003), heading=random.normal(heading, 0.005))
        (stop,), _ = find_stops(log)
        assert stop.distance_upper >= turn.distance and (stop.speed == 0) == (turn.speed == 0)
        assert stop.way.milestones[-1] == pytest.approx(turn.end, abs=0.015)
        errors.append(stop.distance - turn.distance)
    assert -0.001 < np.mean(errors) < 0.006


def bag_of(path, turn, wheels=None, rate=20):
    """Record a turn. If the `wheels` tell another story, a localiser corrects them in /tf."""
    sent, time = np.arange(120) / 20 + 0.01, TIME
    forward, turning = turn.commands(sent)
    speed, turn_rate = (wheels or turn).rates(time)
    topics = [
        ("/cmd_vel", Topic("Twist", sent, forward, turn_rate=turning)),
        ("/odom", Topic("Odometry", time, speed, *(wheels or turn).poses(time), turn_rate=turn_rate)),
    ]
    if wheels:
        seen = np.arange(6 * rate) / rate
        (place, heading), (rolled, rolled_heading) = turn.poses(seen), wheels.poses(seen)
        yaw = heading - rolled_heading
        shift = np.round(place - np.exp(1j * yaw) * rolled, 9)
        topics.append(("/tf", Topic("TFMessage", seen, 0, shift, np.round(yaw, 9), ("map", "odom"))))
    return record(path, *topics)


@pytest.mark.parametrize("turn", TURNS[:4])
def test_a_bag_gives_the_stop(tmp_path, turn):
    (row,) = extract(bag_of(tmp_path / "bag", turn)).rows()
    assert_right(row, turn)
    assert row["source"] == "wheels"


@pytest.mark.parametrize(("turn", "rate"), [(ARC, 20), (ARC, 1), (SPIN, 20), (Turn(-0.5, 0), 20)])
def test_a_localiser_shows_the_slide_that_locked_wheels_hide(tmp_path, turn, rate):
    locked = replace(turn, takes=(0.02, 0.02), start=(1 + 2j, -1.0))
    (row,) = extract(bag_of(tmp_path / "bag", turn, locked, rate)).rows()
    assert_right(row, turn, within=0.005)
    assert row["source"] == "pose"


@pytest.mark.parametrize("rate", [20, 1])
def test_a_localiser_corrects_the_turn_rate_of_tyres_that_scrub(tmp_path, rate):
    arc = Turn(takes=(0.5, 0.5))
    (row,) = extract(bag_of(tmp_path / "bag", arc, replace(arc, turn_rate=1.2), rate)).rows()
    assert row["turn_rate"] == pytest.approx(arc.turn_rate, abs=0.01)
    assert (
        -1e-4 < row["distance"] - arc.distance < 0.005 + 0.025 / rate
    )  # a correction's jump adds to the path
    assert [row[name] for name in POSES[-3:]] == pytest.approx(arc.end, abs=0.01)


def test_the_command_writes_and_draws_turns(cli, tmp_path):
    for name, turn in (("arc.csv", ARC), ("spin.csv", SPIN)):
        pd.DataFrame(columns_of(turn)).to_csv(name, index=False)
    result = cli("extract", "arc.csv", "spin.csv", "-o", "stops.csv", "--heading-unit", "rad")
    assert result.status == 0 and "-1.500" in result.out
    assert_right(pd.read_csv("stops.csv").iloc[1], SPIN)
    assert (tmp_path / "stops.csv.png").exists()
