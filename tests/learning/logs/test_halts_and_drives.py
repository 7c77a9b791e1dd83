"""Halts into a spin, sideways stops, cars, and tables whose time or header is spelled otherwise."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from robot_bags import Drive, Topic, record, typestore
from robot_logs import Run
from rosbags.typesys import get_types_from_msg

from brakelab.learning import InputError, extract

RUN, ROLL = Run(speed=0.5, braking=1.0), Drive()
TIME = RUN.times(after=4)


def table(path, columns, header=None, separator=","):
    rows = np.column_stack([*columns.values()])
    np.savetxt(path, rows, "%.15g", separator, header=header or ",".join(columns), comments="")
    return path


def assert_stop(stop, speed=RUN.speed):
    assert stop.speed == pytest.approx(speed, abs=0.005) and not stop.turn_rate
    assert stop.distance == pytest.approx(RUN.distance, abs=0.006) and stop.distance_upper >= RUN.distance


@pytest.mark.parametrize("pause", [0, 0.2, 2])
def test_a_halt_into_a_spin_is_one_straight_stop(tmp_path, pause):
    spin = RUN.brake_at + pause
    yaw = 0.6 * (TIME - spin - 0.1).clip(0)
    path = np.cumsum(np.diff(RUN.position(TIME), prepend=0) * np.exp(1j * yaw))
    columns = {"time": TIME, "cmd_vel": RUN.command(TIME), "cmd_omega": 0.6 * (spin <= TIME)}
    columns |= {"mocap_x": path.real, "mocap_y": path.imag, "mocap_yaw": yaw}
    found = extract(table(tmp_path / "log.csv", columns))
    assert_stop(*found.stops)
    assert not found.rejected and not found.turning


def crabbing(angle, heading=2.0):
    path, command = (
        RUN.position(TIME) * np.exp(1j * (angle + heading)),
        RUN.command(TIME) * np.exp(1j * angle),
    )
    columns = {"time": TIME, "cmd_vx": command.real.round(9), "cmd_vy": command.imag}
    return columns | {"mocap_x": path.real, "mocap_y": path.imag, "mocap_yaw": heading + 0 * TIME}


@pytest.mark.parametrize("angle", np.radians([90, -90, 30, -135]))
def test_a_sideways_stop_has_its_speeds_and_its_pose(tmp_path, angle):
    (row,) = extract(table(tmp_path / "log.csv", crabbing(angle))).rows()
    way = np.exp(1j * angle)
    assert complex(row["speed"], row["sideways_speed"]) == pytest.approx(RUN.speed * way, abs=0.005)
    assert complex(row["end_x"], row["end_y"]) == pytest.approx(RUN.distance * way, abs=0.006)


def test_a_sideways_stop_needs_a_heading_and_a_straight_one_has_no_such_column(tmp_path):
    columns = crabbing(np.pi / 2)
    del columns["mocap_yaw"]
    with pytest.raises(InputError, match="sideways stop needs"):
        extract(table(tmp_path / "blind.csv", columns))
    assert "sideways_speed" not in extract(table(tmp_path / "log.csv", crabbing(0))).rows()[0]


@dataclass
class Sideways(Topic):
    def _message(self, store, *row):
        twist = super()._message(store, *row)
        twist.linear.x, twist.linear.y = 0.0, twist.linear.x
        return twist


def test_a_twist_may_be_only_sideways(tmp_path):
    odometry = ROLL.odometry()
    topics = (
        ("/cmd_vel", Sideways(**vars(ROLL.commands()))),
        ("/odom", replace(odometry, yaw=odometry.yaw - np.pi / 2)),
    )
    rows = extract(record(tmp_path / "bag", *topics)).rows()
    assert [row["sideways_speed"] for row in rows] == pytest.approx(ROLL.speeds, abs=0.01)
    assert [row["end_y"] for row in rows] == pytest.approx(ROLL.distances, abs=0.01)


@dataclass
class Steered(Topic):
    def _message(self, store, stamped, speed, *_):
        drive = store.types["ackermann_msgs/msg/AckermannDrive"](0.0, 0.0, float(speed), 0.0, 0.0)
        header = Topic("PoseStamped", self.time)._message(store, stamped, 0, 0j, 0, 0).header
        return (
            store.types[f"ackermann_msgs/msg/{self.kind}"](header, drive) if "Stamped" in self.kind else drive
        )


@pytest.mark.parametrize(("name", "kind"), [("bag", "AckermannDriveStamped"), ("ros1.bag", "AckermannDrive")])
def test_a_car_is_commanded_by_ackermann_messages(tmp_path, name, kind):
    numbers = "steering_angle", "steering_angle_velocity", "speed", "acceleration", "jerk"
    texts = {
        "": "\n".join(f"float32 {each}" for each in numbers),
        "Stamped": "std_msgs/Header header\nAckermannDrive drive",
    }
    for ending, text in texts.items():
        typestore(ros1=name != "bag").register(
            get_types_from_msg(text, f"ackermann_msgs/msg/AckermannDrive{ending}")
        )
    commands = Steered(**vars(ROLL.commands()) | {"kind": kind})
    found = extract(record(tmp_path / name, ("/drive", commands), ("/odom", ROLL.odometry())))
    assert [stop.distance for stop in found.stops] == pytest.approx(ROLL.distances, abs=0.01)


def test_a_recorder_may_join_after_the_robot_moved_off(tmp_path):
    drive = Drive((0.6,))
    sent = drive.commands()
    late = replace(sent, time=sent.time[8:], speed=sent.speed[8:])
    (stop,) = extract(record(tmp_path / "bag", ("/cmd_vel", late), ("/odom", drive.odometry()))).stops
    assert stop.distance == pytest.approx(drive.distances[0], abs=0.01)


@pytest.mark.parametrize("names", [("sec", "nsec"), ("secs", "nsecs"), ("stamp.sec", "stamp.nanosec")])
def test_time_may_be_in_two_columns(tmp_path, names):
    parts = dict(zip(names, np.divmod((TIME * 1e9).round(), 1e9), strict=True))
    parts[names[0]] += 1.7e9
    columns = parts | {"cmd_vel": RUN.command(TIME), "speed": RUN.wheels(TIME)}
    assert_stop(*extract(table(tmp_path / "log.csv", columns)).stops)


@pytest.mark.parametrize(
    "header", ["Time [s] speed command [m/s] wheel speed [m/s]", "time, speed command, wheel speed"]
)
def test_a_commented_header_may_have_spaces_in_its_names(tmp_path, header):
    columns = dict(enumerate([TIME, RUN.command(TIME), RUN.wheels(TIME)]))
    assert_stop(*extract(table(tmp_path / "log.dat", columns, f"# Cart log\n# {header}", " ")).stops)


def test_without_a_stop_it_says_what_it_saw(cli, tmp_path):
    table(
        tmp_path / "log.csv",
        {"time": TIME, "cmd_vel": 0.5 * (TIME > 1.6), "speed": (TIME - 1.7).clip(0, 0.5)},
    )
    error = cli("extract", "log.csv", "-o", "stops.csv").err
    assert "in 7 s of commands, of which 5 s" in error and "`brakelab health`" in error
