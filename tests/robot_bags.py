"""Bags of a robot that starts, cruises and stops several times, in the layouts that real robots record."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

EPOCH = 1_700_000_000
START, BRAKE, PERIOD = 0.5, 3.0, 7.0  # s into each trial
HEADING = np.exp(0.9j)  # of the way, in the odometry's frame
MAP = np.exp(-2j), 4 - 9j  # the turn and shift of that frame on the map


@dataclass(frozen=True)
class Drive:
    """One stop for each speed. The wheels slow at `wheel_braking`, if that is given, while the body skids."""

    speeds: tuple[float, ...] = (0.6, 1.4)
    braking: float = 1.2
    latency: float = 0.1
    wheel_braking: float | None = None

    @property
    def distances(self):
        speeds = np.array(self.speeds)
        return speeds * self.latency + speeds**2 / (2 * self.braking)

    def times(self, rate, phase=0.0):
        return np.arange(round(PERIOD * len(self.speeds) * rate)) / rate + phase

    def cruise(self, time):
        return np.array(self.speeds)[np.clip(time // PERIOD, 0, len(self.speeds) - 1).astype(int)]

    def speed(self, time, wheels=False):
        braking, since = (wheels and self.wheel_braking) or self.braking, time % PERIOD
        slowed = self.cruise(time) - braking * np.maximum(since - BRAKE - self.latency, 0)
        return np.minimum(2 * (since - START), slowed).clip(0)

    def way(self, time, wheels=False):
        return np.interp(time, *self._ways[wheels])

    @cached_property
    def _ways(self):
        middles = self.times(2000, 0.00025)
        return [
            (middles + 0.00025, np.cumsum(self.speed(middles, wheels)) / 2000) for wheels in (False, True)
        ]

    def commands(self, rate=20, zero=BRAKE, until=PERIOD, ramp=np.inf):
        """Fall to zero from the time `zero` in each trial, at `ramp` m/s², and are silent from `until`."""
        time = self.times(rate)
        since = np.round(time % PERIOD, 6)
        falling = np.maximum(self.cruise(time) - ramp * np.maximum(since - zero + 1 / rate, 1e-9), 0)
        asked, sent = np.where(since < zero, self.cruise(time), falling), (since >= START) & (since < until)
        return Topic("Twist", time[sent], speed=asked[sent])

    def odometry(self, rate=30, smoothing=1e-3):
        """Its twist is the mean over the last `smoothing` seconds."""
        time = self.times(rate, 0.007)
        way = self.way(time, wheels=True)
        speed = (way - self.way(time - smoothing, wheels=True)) / smoothing
        return Topic("Odometry", time, speed, way * HEADING, np.angle(HEADING))

    def pose(self, time):
        turn, shift = MAP
        return Topic(
            "PoseStamped", time, 0, turn * self.way(time) * HEADING + shift, np.angle(turn * HEADING)
        )

    def corrections(self, time, updates=None):
        """From map to odom at each time, as found at the latest of the `updates`."""
        seen = time if updates is None else np.append(0, updates)[np.searchsorted(updates, time, "right")]
        turn, shift = MAP
        slid = np.round(self.way(seen) - self.way(seen, wheels=True), 9)
        return Topic("TFMessage", time, 0, turn * slid * HEADING + shift, np.angle(turn), ("map", "odom"))

    def after_each(self, metres, wheels):
        """Return the times at which the wheels, or the body, have gone some metres more."""
        time = self.times(100)
        return time[1:][np.diff(self.way(time, wheels) // metres) > 0]

    def flag(self, rate=20, start=BRAKE):
        time = self.times(rate)
        return Topic("Bool", time, np.round(time % PERIOD, 6) >= start)


@dataclass
class Topic:
    """Messages of one type. They are recorded at `recorded`, and stamped at `stamped`: by default `time`."""

    kind: str
    time: np.ndarray
    speed: np.ndarray = 0.0
    place: np.ndarray = 0j
    yaw: np.ndarray = 0.0
    frames: tuple[str, str] = ("odom", "base_link")
    turn_rate: np.ndarray = 0.0
    recorded: np.ndarray | None = None
    stamped: np.ndarray | None = None

    def messages(self, store):
        times = (self.time if each is None else each for each in (self.recorded, self.stamped))
        for recorded, *row in zip(
            *np.broadcast_arrays(*times, self.speed, self.place, self.yaw, self.turn_rate), strict=True
        ):
            yield EPOCH * 10**9 + round(recorded * 1e9), self._message(store, *row)

    def _message(self, store, stamped, speed, place, yaw, turn_rate):
        def make(name, *fields, package="geometry_msgs"):
            return store.types[f"{package}/msg/{name}"](*fields)

        if self.kind == "Bool":
            return make("Bool", bool(speed), package="std_msgs")
        stamp = make(
            "Time", *divmod(EPOCH * 10**9 + round(stamped * 1e9), 10**9), package="builtin_interfaces"
        )
        count = [0] if store is typestore(ros1=True) else []
        header = make("Header", *count, stamp, self.frames[0], package="std_msgs")
        twist = make("Twist", make("Vector3", float(speed), 0.0, 0.0), make("Vector3", 0.0, 0.0, turn_rate))
        facing = make("Quaternion", 0.0, 0.0, np.sin(yaw / 2), np.cos(yaw / 2))
        pose = make("Pose", make("Point", place.real, place.imag, 0.0), facing)
        if self.kind == "TFMessage":
            transform = make("Transform", make("Vector3", place.real, place.imag, 0.0), facing)
            link = make("TransformStamped", header, self.frames[1], transform)
            return make("TFMessage", [link], package="tf2_msgs")
        if self.kind == "Odometry":
            parts = (
                make("PoseWithCovariance", pose, np.zeros(36)),
                make("TwistWithCovariance", twist, np.zeros(36)),
            )
            return make("Odometry", header, self.frames[1], *parts, package="nav_msgs")
        if self.kind == "Twist":
            return twist
        return make(self.kind, header, twist if self.kind == "TwistStamped" else pose)


@cache
def typestore(*, ros1):
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    if ros1:
        store.register(
            get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
        )
    return store


def record(path, *topics):
    """Write pairs of a name and a `Topic`, for ROS 1 if the path ends in .bag."""
    ros1 = path.suffix == ".bag"
    store = typestore(ros1=ros1)
    pack = store.serialize_ros1 if ros1 else store.serialize_cdr
    queue = [(stamp, name, message) for name, topic in topics for stamp, message in topic.messages(store)]
    connections = {}
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8) as bag:
        for stamp, name, message in sorted(queue, key=lambda entry: entry[0]):
            if name not in connections:
                connections[name] = bag.add_connection(name, message.__msgtype__, typestore=store)
            bag.write(connections[name], stamp, pack(message, message.__msgtype__))
    return path
