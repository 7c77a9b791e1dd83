import numpy as np
import pandas as pd
import pytest
from robot_logs import Run

from brakelab.learning import InputError, LogColumns, Topics, extract

RUN = Run(brake_at=2.01)
TIME = RUN.times()
COMMAND, WHEELS, (X, Y) = RUN.command(TIME), RUN.wheels(TIME), RUN.pose(TIME).T
ORDERS = {"time": TIME, "command": COMMAND}
PLAIN = ORDERS | {"speed": WHEELS}
SENT = RUN.times(20) + 0.01  # the times of commands in a topic of their own


def write(path, columns, **options):
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame(columns).to_csv(path, index=False, **options)
    return path


def assert_right(found, source="wheels"):
    (stop,) = found.stops
    assert (stop.speed, stop.distance) == pytest.approx((RUN.speed, RUN.distance), abs=1e-3)
    assert stop.source == source and stop.distance_upper >= RUN.distance


def time_of_day(start, mark="."):
    moments = pd.Timestamp(f"2024-01-01 {start}") + pd.to_timedelta(TIME, "s")
    return moments.strftime(f"%H:%M:%S{mark}%f")


def nanoseconds(time):
    return np.round(time * 1e9).astype(int) + 17 * 10**17


@pytest.mark.parametrize(
    "columns",
    [
        ORDERS | {"speed_km_per_h": WHEELS * 3.6},
        ORDERS | {"vel [mm/sec]": WHEELS * 1000},
        ORDERS | {"Speed in m per min": WHEELS * 60},
        PLAIN | {"time": time_of_day("14:03:58")},
        PLAIN | {"time": time_of_day("23:59:57.5", ",")},
        PLAIN | {"time": nanoseconds(TIME) // 10**6},
        PLAIN | {"command": np.where(np.diff(COMMAND, prepend=0), COMMAND, np.nan)},
    ],
)
def test_units_clock_times_and_commands_on_change_give_the_same_stop(tmp_path, columns):
    assert_right(extract(write(tmp_path / "log.csv", columns)))


def test_lost_commands_are_not_taken_for_held_ones(tmp_path):
    lost = np.where((TIME > 1.5) & (TIME < 2.09), np.nan, COMMAND)
    with pytest.raises(InputError, match="gap"):
        extract(write(tmp_path / "log.csv", PLAIN | {"command": lost}))


@pytest.mark.parametrize(("name", "per_radian"), [("wheel_vel_rad_s", 1), ("speed (rpm)", 30 / np.pi)])
def test_a_wheels_spin_needs_its_radius(cli, tmp_path, name, per_radian):
    log = write(tmp_path / "log.csv", ORDERS | {name: WHEELS / 0.08 * per_radian})
    assert "--wheel-radius" in cli("extract", log, "-o", "stops.csv").err
    assert "is 80" in cli("extract", log, "-o", "stops.csv", "--wheel-radius", 80).err
    assert_right(extract(log, LogColumns(wheel_radius=0.08)))


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        (ORDERS | {"speed": WHEELS * 30}, "reaches 45 m/s"),
        (ORDERS | {"speed (mm/s)": np.round(WHEELS, 2)}, "reaches 0.0015 m/s"),
        (ORDERS | {"speed (m/s)": WHEELS * 30}, "check the speed's unit"),
        (ORDERS | {"speed_ticks_per_s": WHEELS}, "no known unit"),
        (PLAIN | {"time": [*time_of_day("14:00:00")[:-1], "noon"]}, "'noon' is no time"),
        (PLAIN | {"yaw rate (deg/s)": 30 * WHEELS}, "turned by"),
    ],
)
def test_what_cannot_be_right_gets_a_message(tmp_path, columns, words):
    with pytest.raises(InputError, match=words):
        extract(write(tmp_path / "log.csv", columns))


def test_a_table_has_no_trigger_topic(tmp_path):
    with pytest.raises(InputError, match="is for bags"):
        extract(write(tmp_path / "log.csv", PLAIN), topics=Topics(trigger="stop"))


def echo(folder, pace=1, start=0):
    """Write the files of `rostopic echo -p`, with a recorder's clock that runs at some pace."""
    commands = {"field.linear.x": RUN.command(SENT + 1e-9), "field.linear.y": 0, "field.angular.z": 0}
    odometry = {
        "field.header.seq": range(len(TIME)),
        "field.header.stamp": nanoseconds(start + TIME),
        "field.header.frame_id": "odom",
        "field.pose.pose.position.x": X,
        "field.pose.pose.position.y": Y,
        "field.pose.pose.orientation.x": 0,
        "field.pose.covariance0": 0,
        "field.twist.twist.linear.x": WHEELS,
        "field.twist.twist.angular.z": 0,
    }
    return [
        write(folder / "odom.csv", {"%time": nanoseconds(start + pace * TIME)} | odometry),
        write(folder / "cmd_vel.csv", {"%time": nanoseconds(start + pace * SENT)} | commands),
    ]


@pytest.mark.parametrize("pace", [1, 2])
def test_one_table_a_topic_is_one_log(tmp_path, pace):
    assert_right(extract(echo(tmp_path, pace)))


def test_a_trackers_table_is_the_pose(tmp_path):
    tracker = write(tmp_path / "mocap.csv", {"%time": nanoseconds(TIME), "field.x": X, "field.y": Y})
    assert_right(extract([*echo(tmp_path), tracker]), "pose")


def test_the_tables_of_several_runs_are_kept_apart(tmp_path):
    first, second = echo(tmp_path / "a"), echo(tmp_path / "b", start=1)
    found = extract([*first, write(tmp_path / "whole.csv", PLAIN), *second])
    assert [stop.distance for stop in found.stops] == pytest.approx([RUN.distance] * 3, abs=1e-3)


def test_tables_that_do_not_belong_together_are_named(tmp_path):
    (odometry, commands), (later, _) = echo(tmp_path / "a"), echo(tmp_path / "b", start=100)
    for logs in ([commands], [commands, later]):
        with pytest.raises(InputError, match=r"cmd_vel\.csv' has a command but no speed"):
            extract(logs)
    with pytest.raises(InputError, match=r"b.odom\.csv' has no command"):
        extract([commands, odometry, later])
    with pytest.raises(InputError, match="the one that reached the base"):
        extract([commands, odometry, write(tmp_path / "a" / "cmd_vel_nav.csv", pd.read_csv(commands))])


def test_a_column_that_no_table_has_is_not_passed_over(tmp_path):
    whole = [write(tmp_path / name, PLAIN) for name in ("a.csv", "b.csv")]
    for logs in (whole, echo(tmp_path)):
        with pytest.raises(InputError, match=r"`columns\.pose`"):
            extract(logs, LogColumns(pose=("camera_x",)))
