"""Read the command, the wheels and a pose from a ROS 1 or ROS 2 bag."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.learning.recordings.clocks import Clock, Times
from brakelab.learning.recordings.signals import (
    MAX_INTERVAL,
    MAX_SAMPLES,
    Corrections,
    Log,
    Signal,
    drive_command,
    is_independent,
    yaw_of,
)
from brakelab.learning.recordings.topic_roles import (
    BOOL,
    ODOMETRY,
    POSES,
    TREES,
    TWISTS,
    Roles,
    Topics,
    choose_roles,
)
from brakelab.learning.recordings.transforms import LOCATING, Link, link_name, locating_links

TRANSFORM = "geometry_msgs/msg/TransformStamped"
SPARSE = 0.1  # a pose that is silent for this share of a bag can only correct the odometry


def is_bag(path: Path) -> bool:
    """Say whether a path names a bag: its folder, its metadata or one of its storage files."""
    return path.is_dir() or path.suffix in (".bag", ".db3", ".mcap") or path.name == "metadata.yaml"


def read_bag(path: Path, topics: Topics, *, use_pose: bool = True) -> Log:
    """Read a bag, on the clock of its header stamps."""
    try:
        from rosbags.rosbag1 import Reader as Reader1
        from rosbags.rosbag2 import Reader as Reader2
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore
    except ImportError:
        raise InputError("Reading a bag needs the ros extra: pip install 'brakelab[ros]'") from None

    bag = path.parent if path.name == "metadata.yaml" else path
    if bag.is_dir() and not (bag / "metadata.yaml").exists():
        raise InputError("This folder is no ROS 2 bag, as it has no metadata.yaml. Name the logs inside it.")
    # Our types are the same in every release, so the bag's own definitions (Humble has none) go unread.
    ros1 = bag.is_file() and bag.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    if ros1:  # whose store has no tf
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TREES[0]))
    try:
        with Reader1(bag) if ros1 else Reader2(bag) as reader:
            types = {name: topic.msgtype or "" for name, topic in reader.topics.items() if topic.msgcount}
            roles = choose_roles(types, topics, use_pose=use_pose)
            source = _Source(reader, store.deserialize_ros1 if ros1 else store.deserialize_cdr, roles)
            return _assemble(str(path), source, roles, pose_chosen=topics.pose is not None)
    except InputError:
        raise
    except UnicodeEncodeError:
        raise InputError("SQLite cannot open a path that is not UTF-8. Rename it.") from None
    except Exception as error:  # a damaged bag fails in rosbags, SQLite, zstd or YAML, each in its own way
        repair = "rosbag reindex" if ros1 else "ros2 bag reindex"
        raise InputError(f"Cannot read this bag ({error}). Try `{repair}` on it.") from error


@dataclass(frozen=True)
class _Messages:
    """The numbers in one topic or link, one row a message: a twist, a pose, both or a flag."""

    name: str
    kind: str
    times: Times
    rows: Floats

    @property
    def twists(self) -> Floats:
        """Forward speed (m/s) and turn rate (rad/s)."""
        x, y, turn = self.rows[:, :3].T
        return np.column_stack([np.where(x < 0, -1, 1) * np.hypot(x, y), turn])

    @property
    def poses(self) -> Floats:
        """x, y, z (m) and yaw (rad)."""
        return np.column_stack([self.rows[:, -7:-4], yaw_of(self.rows[:, -4:])])

    @property
    def moves(self) -> bool:
        """Whether the pose ever changes."""
        return bool((self.rows[:, -7:] != self.rows[0, -7:]).any())


class _Source:
    """The topics of a bag that play a role, whose times count from `origin` (s).

    They are read in one pass, since each pass unpacks the cameras' and scanners' messages too.
    """

    def __init__(self, reader: Any, decode: Callable[[bytes, str], Any], roles: Roles) -> None:
        self.origin: int = reader.start_time // 10**9
        self.base_frame: str | None = None  # that the odometry says it moves
        named = roles.command, roles.speed, roles.pose, roles.tree, roles.trigger, *roles.alarms
        self._topics = {name: info for name, info in reader.topics.items() if name in named}
        for name, info in self._topics.items():
            if info.msgcount > MAX_SAMPLES:
                raise InputError(
                    f"'{name}' has {info.msgcount:,} messages, past {MAX_SAMPLES:,}. Split the bag."
                )
        self._numbers = {name: array("d") for name in self._topics}
        self._links: dict[Link, array[float]] = defaultdict(lambda: array("d"))
        self._read(reader, decode, roles)

    def topic(self, name: str) -> _Messages:
        return _collect(name, self._topics[name].msgtype, self._numbers[name])

    def links(self, name: str) -> dict[Link, _Messages]:
        return {
            link: _collect(f"{name} ({link_name(link)})", TRANSFORM, numbers)
            for link, numbers in self._links.items()
        }

    def _read(self, reader: Any, decode: Callable[[bytes, str], Any], roles: Roles) -> None:
        pickers = {kind: _picker(kind) for kind in (BOOL, *TWISTS, *POSES)}
        connections = [each for info in self._topics.values() for each in info.connections]
        for connection, recorded, data in reader.messages(connections):
            name, time = connection.topic, (recorded - self.origin * 10**9) / 1e9
            if name != roles.tree:
                kind = connection.msgtype
                message = decode(data, kind)
                self._numbers[name].extend((time, self._stamp(message), *pickers[kind](message)))
                if self.base_frame is None and name == roles.speed and kind == ODOMETRY:
                    self.base_frame = message.child_frame_id.lstrip("/")
            elif LOCATING.search(data):
                for each in decode(data, TREES[0]).transforms:
                    link = each.header.frame_id.lstrip("/"), each.child_frame_id.lstrip("/")
                    self._links[link].extend((time, self._stamp(each), *pickers[TRANSFORM](each)))

    def _stamp(self, message: Any) -> float:
        stamp = message.header.stamp if hasattr(message, "header") else None
        return (
            stamp.sec - self.origin + stamp.nanosec / 1e9
            if stamp and (stamp.sec or stamp.nanosec)
            else np.nan
        )


def _fields(kind: str) -> list[str]:
    fields = [TWISTS[kind] + part for part in ("linear.x", "linear.y", "angular.z")] if kind in TWISTS else []
    if kind in POSES:
        position, orientation = POSES[kind]
        fields += [f"{position}.{axis}" for axis in "xyz"] + [f"{orientation}.{axis}" for axis in "xyzw"]
    return fields


def _picker(kind: str) -> Callable[[Any], Any]:
    return (lambda message: (message.data,)) if kind == BOOL else attrgetter(*_fields(kind))


def _collect(name: str, kind: str, numbers: array[float]) -> _Messages:
    rows = np.frombuffer(numbers).reshape(-1, 2 + (len(_fields(kind)) or 1))
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    return _Messages(name, kind, Times(rows[:, 0], rows[:, 1]), rows[:, 2:])


def _assemble(name: str, source: _Source, roles: Roles, *, pose_chosen: bool) -> Log:
    command, speed = (source.topic(topic) if topic else None for topic in (roles.command, roles.speed))
    odometry, pose, correction = _locate(source, roles, speed, pose_chosen=pose_chosen)
    clock = Clock.of(each.times for each in (speed, odometry, pose, command) if each)
    zero = float(clock.stamped[0])

    def signal(messages: _Messages, values: Floats, time: Floats | None = None) -> Signal:
        time = (clock.read(messages.times) if time is None else time) - zero
        order = np.argsort(time, kind="stable")
        return Signal.from_readings(messages.name, time[order], values[order])

    def flag(topic: str) -> Signal:
        messages = source.topic(topic)
        time = clock.read(messages.times) - zero
        # A flag may first be published when it turns true.
        return Signal.from_readings(topic, np.append(time[0] - 1e3, time), np.append(0.0, messages.rows))

    wheels = signal(speed, speed.twists[:, 0]) if speed else None
    rolled = signal(odometry, odometry.poses) if odometry else None
    placed = signal(pose, pose.poses) if pose else None
    independent = pose is not None and (
        "amcl" in pose.name or is_independent(pose.name.strip(")").replace(" (", "/"), chosen=pose_chosen)
    )
    corrections = None
    if correction:
        # AMCL dates its corrections ahead, so that they stay valid until the next.
        time = np.minimum(clock.read(correction.times), clock.arrivals(correction.times))
        corrections = Corrections.from_transforms(signal(correction, correction.poses, time))
    elif placed and rolled and ("amcl" in placed.name or _is_sparse(placed, rolled)):
        corrections, placed = Corrections.from_poses(placed, rolled, independent=independent), None
    elif (
        placed and wheels and not pose_chosen and ("amcl" in placed.name or placed.interval() > MAX_INTERVAL)
    ):
        placed = None  # too coarse to trace a stop, and with no position to correct
    trigger = flag(roles.trigger) if roles.trigger else None
    if command:
        forward, turn = command.twists.T
        sent = clock.read(command.times.without_stale_stamps())
        orders, steering = signal(command, drive_command(forward, turn), sent), signal(command, turn, sent)
    else:  # driven by other means, and free to drive until the trigger
        assert trigger
        orders, trigger, steering = replace(trigger, values=1 - trigger.values), None, None
    facing = placed or rolled
    return Log(
        name,
        orders,
        wheels,
        placed and replace(placed, values=placed.values[:, :3]),
        independent=independent and placed is not None,
        messages=True,
        start=source.origin + zero,
        odometry=rolled and replace(rolled, values=rolled.values[:, :3]),
        odometry_heading=rolled and replace(rolled, values=rolled.values[:, 3]),
        corrections=corrections,
        heading=facing and replace(facing, values=facing.values[:, 3]),
        turn_rate=signal(speed, speed.twists[:, 1]) if speed else None,
        turn_command=steering,
        trigger=trigger,
        alarms=tuple(map(flag, roles.alarms)),
    )


def _locate(
    source: _Source, roles: Roles, speed: _Messages | None, *, pose_chosen: bool
) -> tuple[_Messages | None, _Messages | None, _Messages | None]:
    """Return where the odometry puts the robot, a pose, and the odometry's corrections. Each may be None."""
    odometry = speed if speed and speed.kind == ODOMETRY and speed.moves else None
    if roles.tree:
        links = source.links(roles.tree)
        carrying, correcting = locating_links(links, source.base_frame)
        carried = links[carrying] if carrying and links[carrying].moves else None
        if correcting and links[correcting].moves and (carried or odometry):
            return carried or odometry, None, links[correcting]
        if carrying and carried and "odom" not in carrying[0]:
            return odometry, carried, None
        if not carried and (pose_chosen or not (speed or roles.pose)):
            raise InputError(
                f"'{roles.tree}' moves no base_link or base_footprint from odom, map or world. "
                "Give another `topics.pose`, or `topics.speed`."
            )
        odometry = odometry or carried
    pose = source.topic(roles.pose) if roles.pose else None
    # One message, as from a localiser that was never moved, locates nothing.
    return odometry, pose if pose and (pose_chosen or not odometry or len(pose.rows) > 1) else None, None


def _is_sparse(pose: Signal, odometry: Signal) -> bool:
    pauses = np.diff([*pose.time, odometry.time[-1]])
    return bool(pauses[pauses > MAX_INTERVAL].sum() > SPARSE * np.ptp(odometry.time))
