"""The message types that show how a robot moves, and the numbers in them as arrays."""

from dataclasses import dataclass

import numpy as np

from brakelab.common.arrays import Floats

TRANSFORM = "geometry_msgs/msg/TransformStamped"
ODOMETRY, BOOL = "nav_msgs/msg/Odometry", "std_msgs/msg/Bool"
TREES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
# Where each message type keeps its twist, or its position and orientation.
TWISTS = {
    "geometry_msgs/msg/Twist": "",
    "geometry_msgs/msg/TwistStamped": "twist.",
    "geometry_msgs/msg/TwistWithCovarianceStamped": "twist.twist.",
    ODOMETRY: "twist.twist.",
}
# The commands of a car-like robot, which give a steering angle in place of a turn rate.
STEERED = {"ackermann_msgs/msg/AckermannDrive": "", "ackermann_msgs/msg/AckermannDriveStamped": "drive."}
SHORT_WHEELBASE = 0.3  # m, since a bag does not state it. A longer one would take more turns for straight
POSES = {
    "geometry_msgs/msg/Pose": ("position", "orientation"),
    "geometry_msgs/msg/PoseStamped": ("pose.position", "pose.orientation"),
    "geometry_msgs/msg/PoseWithCovarianceStamped": ("pose.pose.position", "pose.pose.orientation"),
    TRANSFORM: ("transform.translation", "transform.rotation"),
    ODOMETRY: ("pose.pose.position", "pose.pose.orientation"),
}


@dataclass(frozen=True)
class Times:
    """When each message was recorded and stamped, in seconds from any origin. A missing stamp is NaN."""

    recorded: Floats
    stamped: Floats

    @property
    def has_stamps(self) -> bool:
        """Whether the publisher filled the stamps in, and not with a constant."""
        known = self.stamped[~np.isnan(self.stamped)]
        return bool(known.size and np.ptp(known))

    def without_stale_stamps(self) -> "Times":
        """Forget each stamp that repeats the one before, as when a relay keeps an old header."""
        stale = np.diff(self.stamped, prepend=np.nan) == 0
        return Times(self.recorded, np.where(stale, np.nan, self.stamped))


@dataclass(frozen=True)
class Messages:
    """The numbers in one topic or link, one row a message: a twist, a pose, both or a flag."""

    name: str
    kind: str
    times: Times
    rows: Floats

    @property
    def twists(self) -> Floats:
        """The whole speed (m/s, negative in reverse), the turn rate (rad/s), and the speed to the left."""
        if self.kind in STEERED:
            speed, angle = self.rows.T
            return np.column_stack([speed, speed * np.tan(angle) / SHORT_WHEELBASE, 0 * speed])
        x, y, turn = self.rows[:, :3].T
        return np.column_stack([np.where(x < 0, -1, 1) * np.hypot(x, y), turn, y])

    @property
    def poses(self) -> Floats:
        """x, y, z (m) and yaw (rad)."""
        return np.column_stack([self.rows[:, -7:-4], yaw_of(self.rows[:, -4:])])

    @property
    def moves(self) -> bool:
        """Whether the pose ever changes."""
        return bool((self.rows[:, -7:] != self.rows[0, -7:]).any())


def fields(kind: str) -> list[str]:
    """Return the attributes of a message type that make a row of `Messages`."""
    if kind in STEERED:
        return [STEERED[kind] + part for part in ("speed", "steering_angle")]
    names = [TWISTS[kind] + part for part in ("linear.x", "linear.y", "angular.z")] if kind in TWISTS else []
    if kind in POSES:
        position, orientation = POSES[kind]
        names += [f"{position}.{axis}" for axis in "xyz"] + [f"{orientation}.{axis}" for axis in "xyzw"]
    return names or ["data"]


def yaw_of(quaternions: Floats) -> Floats:
    """Return the heading (rad) of each row of x, y, z and w."""
    x, y, z, w = quaternions.T
    return np.asarray(np.arctan2(2 * (w * z + x * y), w**2 + x**2 - y**2 - z**2))
