"""Read the command, the wheels' speed and a pose from a ROS 2 bag."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from brakelab.learning.errors import InputError
from brakelab.learning.logs.signals import MAX_SAMPLES, Log, Signal, is_independent, names_tracker

if TYPE_CHECKING:
    from rosbags.rosbag2 import Reader
    from rosbags.typesys.store import Typestore

# Where each message type keeps its twist or its position.
TWISTS = {
    "geometry_msgs/msg/Twist": "",
    "geometry_msgs/msg/TwistStamped": "twist.",
    "geometry_msgs/msg/TwistWithCovarianceStamped": "twist.twist.",
    "nav_msgs/msg/Odometry": "twist.twist.",
}
POSITIONS = {
    "geometry_msgs/msg/Pose": "position.",
    "geometry_msgs/msg/PoseStamped": "pose.position.",
    "geometry_msgs/msg/PoseWithCovarianceStamped": "pose.pose.position.",
    "geometry_msgs/msg/TransformStamped": "transform.translation.",
    "nav_msgs/msg/Odometry": "pose.pose.position.",
}
# Targets, and estimates that move in jumps, do not trace the robot's way.
NO_TRACK = re.compile(r"goal|initial|target|setpoint|amcl")


@dataclass(frozen=True)
class Topics:
    """The topics to read. Each one left out is found by its name and type."""

    command: str | None = None
    speed: str | None = None
    pose: str | None = None


def is_bag(path: Path) -> bool:
    """Say whether a path names a bag: its folder, its metadata or one of its storage files."""
    return path.is_dir() or path.suffix in (".db3", ".mcap") or path.name == "metadata.yaml"


def read_bag(path: Path, topics: Topics, *, use_pose: bool = True) -> Log:
    """Read a bag, on the clock of its recorder: the only one that a plain Twist has."""
    try:
        from rosbags.rosbag2 import Reader
        from rosbags.typesys import Stores, get_typestore
    except ImportError:
        raise InputError("Reading a bag needs the ros extra: pip install 'brakelab[ros]'") from None

    bag = path.parent if path.name == "metadata.yaml" else path
    if bag.is_dir() and not (bag / "metadata.yaml").exists():
        raise InputError("This folder is no ROS 2 bag, as it has no metadata.yaml. Name the logs inside it.")
    # Our types are the same in every release, so the bag's own definitions (Humble has none) go unread.
    store = get_typestore(Stores.ROS2_JAZZY)
    try:
        with Reader(bag) as reader:
            command, speed, pose = _choose_all(reader, topics, use_pose)
            independent = pose is not None and is_independent(pose, chosen=topics.pose is not None)
            signals = _read(reader, store, command, speed, pose)
            return Log(str(path), *signals, independent, messages=True, start=reader.start_time / 1e9)
    except InputError:
        raise
    except UnicodeEncodeError:
        raise InputError("SQLite cannot open a path that is not UTF-8. Rename it.") from None
    except Exception as error:  # a damaged bag fails in rosbags, SQLite, zstd or YAML, each in its own way
        raise InputError(f"Cannot read this bag ({error}). Try `ros2 bag reindex` on it.") from error


def _choose_all(reader: Reader, topics: Topics, use_pose: bool) -> tuple[str, str | None, str | None]:
    types = {name: topic.msgtype or "" for name, topic in reader.topics.items() if topic.msgcount}
    twists = [name for name, kind in types.items() if kind in TWISTS]
    places = [name for name, kind in types.items() if kind in POSITIONS]

    def choose(role: str, asked: str | None, usable: list[str], *guesses: Sequence[str]) -> str | None:
        if asked is not None:
            if matches := [name for name in usable if name.strip("/") == asked.strip("/")]:
                return matches[0]
            raise InputError(
                f"'{asked}' is no topic that `topics.{role}` can read. {_listing(types, usable)}"
            )
        found = next(filter(None, guesses), ())
        if len(found) > 1:
            raise InputError(f"The {role} could be {' or '.join(found)}. Choose with `topics.{role}`.")
        return found[0] if found else None

    commands = [name for name in twists if "cmd" in name or "command" in name]
    command = choose(
        "command", topics.command, twists, [n for n in commands if n.endswith("/cmd_vel")], commands
    )
    if command is None:
        raise InputError(f"Found no command. Name it with `topics.command`. {_listing(types, twists)}")
    odometry = [name for name in twists if name in places and not is_independent(name, chosen=False)]
    odometry = [name for name in odometry if name != topics.pose]
    odometry = [name for name in odometry if not names_tracker(name)] or odometry  # /odom before /slam/odom
    speed = choose("speed", topics.speed, twists, [n for n in odometry if n.endswith("/odom")], odometry)
    tracks = [name for name in places if name not in odometry and not NO_TRACK.search(name)]
    outside = [name for name in tracks if is_independent(name, chosen=False)]
    tracked = [name for name in tracks if names_tracker(name)]
    pose = choose("pose", topics.pose, places, outside, tracked, tracks) if use_pose else None
    if speed is None and pose is None:
        usable = sorted({*twists, *places})
        raise InputError(f"Found no motion. Give `topics.pose` or `topics.speed`. {_listing(types, usable)}")
    return command, speed, pose


def _listing(types: Mapping[str, str], usable: Sequence[str]) -> str:
    names = ", ".join(f"{name} ({types[name].rpartition('/')[2]})" for name in usable or types)
    return f"It can be one of: {names}." if usable else f"The bag has only: {names or 'no messages'}."


def _read(
    reader: Reader, store: Typestore, command: str, speed: str | None, pose: str | None
) -> tuple[Signal, Signal | None, Signal | None]:
    def signal(topic: str, places: Mapping[str, str], *fields: str) -> Signal:
        info = reader.topics[topic]
        if info.msgcount > MAX_SAMPLES:
            raise InputError(
                f"'{topic}' has {info.msgcount:,} messages, past {MAX_SAMPLES:,}. Split the bag."
            )
        pick: Callable[[Any], Any] = attrgetter(*(places[info.msgtype or ""] + field for field in fields))
        numbers, start = array("d"), reader.start_time
        for connection, stamp, data in reader.messages(info.connections):
            numbers.append((stamp - start) / 1e9)
            numbers.extend(pick(store.deserialize_cdr(data, connection.msgtype)))
        rows = np.array(numbers).reshape(-1, 1 + len(fields))
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        return Signal.from_readings(topic, rows[:, 0], rows[:, 1:])

    def twist(topic: str, *, turning_counts: bool) -> Signal:
        raw = signal(topic, TWISTS, "linear.x", "linear.y", "angular.z")
        x, y, turn = raw.values.T
        forward = np.where(x < 0, -1, 1) * np.hypot(x, y)
        return Signal(topic, raw.time, np.where(turning_counts & (forward == 0), np.abs(turn), forward))

    return (
        twist(command, turning_counts=True),  # a command to spin is no command to stop
        twist(speed, turning_counts=False) if speed else None,
        signal(pose, POSITIONS, "x", "y", "z") if pose else None,
    )
