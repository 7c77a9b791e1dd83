import re
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest
from robot_logs import Run
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from ruamel.yaml import YAML

from brakelab.common.errors import InputError
from brakelab.learning.logs.extraction import extract
from brakelab.learning.recordings.topic_roles import Topics

EPOCH = 1_700_000_000
SKID = Run(locked=True, brake_at=2.0)
ROLL = Run(brake_at=2.0)


def message(store, kind, time, speed=0.0, place=(0.0, 0.0), turn=0.0):
    def make(name, *fields):
        return store.types[f"geometry_msgs/msg/{name}"](*fields)

    stamp = store.types["builtin_interfaces/msg/Time"](EPOCH + int(time), int(time % 1 * 1e9))
    header = store.types["std_msgs/msg/Header"](stamp, "map")
    twist = make("Twist", make("Vector3", speed, 0.0, 0.0), make("Vector3", 0.0, 0.0, turn))
    pose = make("Pose", make("Point", *place, 0.0), make("Quaternion", 0.0, 0.0, 0.0, 1.0))
    if kind == "Odometry":
        parts = (
            make("PoseWithCovariance", pose, np.zeros(36)),
            make("TwistWithCovariance", twist, np.zeros(36)),
        )
        return store.types["nav_msgs/msg/Odometry"](header, "base_link", *parts)
    return twist if kind == "Twist" else make(kind, header, twist if kind == "TwistStamped" else pose)


def topics_of(run, command="Twist", pose="/mocap/pose"):
    """Return rows of (time, speed, place) by topic and type, each topic at its own rate."""
    slow, usual, fast = run.times(20), run.times(50) + 0.003, run.times(100) + 0.007
    rolled = np.cumsum(run.wheels(usual)) / 50
    topics = {
        ("/cmd_vel", command): zip(slow, run.command(slow + 1e-9), strict=True),
        ("/odom", "Odometry"): zip(usual, run.wheels(usual), np.outer(rolled, [1, 0]), strict=True),
    }
    if pose:
        topics[pose, "PoseStamped"] = zip(fast, 0 * fast, run.pose(fast), strict=True)
    return {key: list(rows) for key, rows in topics.items()}


def write_bag(path, topics, storage=StoragePlugin.SQLITE3, release=Stores.ROS2_JAZZY, compress=None):
    store = get_typestore(release)
    writer = Writer(path, version=8, storage_plugin=storage)
    if compress:
        writer.set_compression(CompressionMode[compress], CompressionFormat.ZSTD)
    with writer:
        queue = []
        for (topic, kind), rows in topics.items():
            messages = [(row[0], message(store, kind, *row)) for row in rows]
            connection = writer.add_connection(topic, messages[0][1].__msgtype__, typestore=store)
            queue += [(EPOCH * 10**9 + round(time * 1e9), connection, each) for time, each in messages]
        for stamp, connection, each in sorted(queue, key=lambda entry: entry[0]):
            writer.write(connection, stamp, store.serialize_cdr(each, connection.msgtype))
    if (storage, release) == (StoragePlugin.SQLITE3, Stores.ROS2_HUMBLE):
        strip_to_humble(path)
    return path


def strip_to_humble(path):
    """Humble's recorder writes no message definitions or hashes, which rosbags always does."""
    with closing(sqlite3.connect(next(path.glob("*.db3")))) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3, ros_distro = 'humble';"
            "ALTER TABLE topics DROP COLUMN type_description_hash;"
        )
    metadata = YAML().load(path / "metadata.yaml")
    metadata["rosbag2_bagfile_information"]["version"] = 5
    for topic in metadata["rosbag2_bagfile_information"]["topics_with_message_count"]:
        del topic["topic_metadata"]["type_description_hash"]
    YAML().dump(metadata, path / "metadata.yaml")


@pytest.mark.parametrize("command", ["Twist", "TwistStamped"])
@pytest.mark.parametrize("release", [Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY])
@pytest.mark.parametrize("storage", [StoragePlugin.SQLITE3, StoragePlugin.MCAP])
def test_a_skid_is_measured_by_the_pose_in_every_kind_of_bag(tmp_path, storage, release, command):
    bag = write_bag(tmp_path / "bag", topics_of(SKID, command), storage, release)
    for path in (bag, *bag.iterdir()):
        (stop,) = extract(path).stops
        assert stop.source == "pose"
        assert stop.time == pytest.approx(EPOCH + 2, abs=1e-5)
        assert stop.speed == pytest.approx(SKID.speed)
        assert stop.distance == pytest.approx(SKID.distance, abs=1e-4)
        assert stop.distance_upper == pytest.approx(SKID.distance + SKID.speed / 20, abs=1e-4)


def test_odometry_is_the_wheels_even_when_named_as_the_pose(tmp_path):
    bag = write_bag(tmp_path / "bag", topics_of(ROLL, pose=None), compress="FILE")
    for topics in (Topics(), Topics(pose="odom")):
        (stop,) = extract(bag, topics=topics).stops
        assert (stop.source, stop.distance) == ("wheels", pytest.approx(ROLL.distance, abs=0.02))


@pytest.mark.parametrize("robot", ["/slambot", "/slam_bot", "/slam"])
def test_a_robots_name_does_not_make_its_odometry_independent(tmp_path, robot):
    topics = {(robot + name, kind): rows for (name, kind), rows in topics_of(ROLL, pose=None).items()}
    found = extract(write_bag(tmp_path / "bag", topics))
    assert found.stops[0].source == "wheels"
    assert [signals["speed"] for signals in found.signals.values()] == [f"{robot}/odom"]


def test_a_pose_of_unknown_origin_counts_once_it_is_named(tmp_path):
    bag = write_bag(tmp_path / "bag", topics_of(ROLL, pose="/robot_pose"))
    assert extract(bag).stops[0].source == "wheels"
    assert extract(bag, topics=Topics(pose="/robot_pose")).stops[0].source == "pose"


def test_a_goal_is_not_taken_for_the_pose(tmp_path):
    bag = write_bag(tmp_path / "bag", topics_of(ROLL, pose="/goal_pose"))
    assert extract(bag).signals[str(bag)] == {"command": "/cmd_vel", "speed": "/odom"}


def test_commands_sent_only_on_change_leave_no_gap(tmp_path):
    topics = topics_of(ROLL) | {("/cmd_vel", "Twist"): [(0.0, ROLL.speed), (2.0, 0.0)]}
    (stop,) = extract(write_bag(tmp_path / "bag", topics)).stops
    assert stop.distance == pytest.approx(ROLL.distance, abs=1e-4)


def test_an_arc_that_goes_on_as_a_spin_is_no_stop(tmp_path):
    topics = topics_of(ROLL)
    topics["/cmd_vel", "Twist"] = [(*row, (0.0, 0.0), 1.0) for row in topics["/cmd_vel", "Twist"]]
    with pytest.raises(InputError, match="an arc goes straight into a spin"):
        extract(write_bag(tmp_path / "bag", topics))


def test_doubt_about_a_topic_names_the_choices_and_the_option(tmp_path, cli):
    topics = topics_of(ROLL)
    topics["/other/cmd_vel", "Twist"] = [(0.0, 0.0)]
    write_bag(tmp_path / "bag", topics)
    result = cli("extract", "bag", "-o", "stops.csv")
    assert result.status == 2
    assert "/cmd_vel or /other/cmd_vel" in result.err and "--command-topic" in result.err
    result = cli("extract", "bag", "-o", "stops.csv", "--command-topic", "/cmd")
    assert result.status == 2 and "'/cmd'" in result.err and "/cmd_vel (Twist)" in result.err
    assert cli("extract", "bag", "-o", "stops.csv", "--command-topic", "cmd_vel", "--json").json["n"] == 1


@pytest.mark.parametrize("storage", [StoragePlugin.SQLITE3, StoragePlugin.MCAP])
def test_a_damaged_bag_is_a_clear_error(tmp_path, storage):
    bag = write_bag(tmp_path / "bag", topics_of(ROLL), storage)
    (file,) = bag.glob("bag*")
    whole = file.read_bytes()
    for size in (0, 50, len(whole) // 2):
        file.write_bytes(whole[:size])
        with pytest.raises(InputError, match="Cannot read this bag"):
            extract(bag)


def test_without_the_extra_the_error_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rosbags.rosbag1", None)
    with pytest.raises(InputError, match=r"brakelab\[ros\]"):
        extract(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid some of these names")
@pytest.mark.parametrize("name", ["run #2", "why?", "100%25", "caf\udce9"])
@pytest.mark.parametrize("compress", [None, "FILE"])
def test_a_bag_opens_by_its_folder_or_its_file_whatever_they_are_called(tmp_path, name, compress):
    bag = write_bag(tmp_path / "bag", topics_of(SKID), compress=compress).rename(tmp_path / name)
    (file,), own = bag.glob("bag*"), name.replace("\udce9", "")
    metadata = bag / "metadata.yaml"
    metadata.write_text(re.sub(r"bag(\.db3\S*)", rf"'{own}\1'", metadata.read_text()))
    for path in (bag, file.rename(bag / file.name.replace("bag", own))):
        assert extract(path).stops[0].distance == pytest.approx(SKID.distance, abs=1e-4)


@pytest.mark.parametrize(("mode", "advice"), [("FILE", "zstd -d"), ("MESSAGE", "with its metadata.yaml")])
def test_a_compressed_file_without_its_metadata_gets_the_right_advice(tmp_path, mode, advice):
    bag = write_bag(tmp_path / "bag", topics_of(SKID), compress=mode)
    (file,) = bag.glob("bag*")
    assert extract(file).stops
    (bag / "metadata.yaml").unlink()
    with pytest.raises(InputError, match=advice):
        extract(file)
