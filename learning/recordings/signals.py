"""A robot's log as arrays, whatever file it came from."""

import re
from collections.abc import Set
from dataclasses import dataclass, replace

import numpy as np

from brakelab.common.arrays import Floats, Mask
from brakelab.common.errors import InputError
from brakelab.common.geometry import Points, as_points
from brakelab.learning.tables.quantities import words

MAX_SAMPLES = 20_000_000
MAX_READING = 1e9  # beyond any coordinate in metres; keeps every sum and square finite
MAX_INTERVAL = 0.5  # s between samples: with more, a whole stop can fall between two
SLOWEST = 0.02  # m/s: a slower robot counts as standing
ARM = 0.2  # m: a turn counts for as much as it moves a point this far out
FASTEST_TURN = 12.0  # rad/s: a faster one is more likely in degrees, or a tracker's mistake
PLAUSIBLE = 12.0  # m/s: a faster robot is more likely a mistaken unit

_REFERENCES = {"vicon", "optitrack", "qualisys", "vrpn", "truth", "groundtruth"}  # no robot is called so
_TRACKERS = _REFERENCES | {"mocap", "slam", "lidar", "laser", "gt", "true", "rtk", "gps", "gnss"}
_SOFTWARE = {"ground", "node", "client", "bridge", "driver", "system", "toolbox", "ros", "pose", "position"}
_ROBOT = re.compile(r"bot\b|\b(rover|car|cart|agv|amr|ugv|vehicle)\b")
_WHEELS = re.compile(r"wheel|encoder|filtered|fused|ekf|ukf|drive|controller")


@dataclass(frozen=True)
class Signal:
    """One quantity against time (s, increasing): one value a sample, or one row of coordinates."""

    name: str
    time: Floats
    values: Floats

    @classmethod
    def from_readings(cls, name: str, time: Floats, values: Floats) -> "Signal":
        """Drop lost readings (NaN), and keep the last of those that share a time."""
        lost = np.isnan(values) if values.ndim == 1 else np.isnan(values).any(axis=1)
        kept = ~(lost | np.isnan(time))
        time, values = time[kept], values[kept]
        if len(time) > MAX_SAMPLES:
            raise InputError(f"'{name}' has {len(time):,} samples, past {MAX_SAMPLES:,}. Split the log.")
        for what, numbers in ((f"The time of '{name}'", time), (f"'{name}'", values)):
            if (wild := numbers[np.abs(numbers) > MAX_READING]).size:
                raise InputError(f"{what} holds {wild[0]:g}, past the limit of {MAX_READING:g}. Remove it.")
        steps = np.diff(time)
        if (back := np.flatnonzero(steps < 0)).size:
            raise InputError(
                f"Time runs backward, from {time[back[0]]:g} s to {time[back[0] + 1]:g} s after the start. "
                "Sort the log, or split it there."
            )
        if np.count_nonzero(steps) == 0:
            raise InputError(f"'{name}' has fewer than two readings at different times.")
        last = np.append(steps > 0, True)
        return cls(name, time[last], values[last])

    def interval(self) -> float:
        """Return the usual time between samples (s)."""
        return float(np.median(np.diff(self.time)))

    def held(self, times: Floats | float) -> Floats:
        """Return the latest value at each time, as a command holds until the next."""
        return np.asarray(self.values[np.maximum(self.time.searchsorted(times, "right") - 1, 0)])

    def without(self, part: "Signal | None", scale: float = 1.0) -> "Signal":
        """Return a command less one of the parts that `drive_command` joined."""
        squares = self.values**2 - (scale * part.held(self.time) if part else 0.0) ** 2
        return replace(self, values=np.sign(self.values) * np.sqrt(squares.clip(0)).round(6))


@dataclass(frozen=True)
class Corrections:
    """Where a localiser puts the odometry's frame: a point z = x + iy (m) lies at `turn * z + shift`."""

    name: str
    time: Floats
    turn: Points
    shift: Points
    fresh: Mask  # False where the one before is merely published again
    independent: bool = True

    @classmethod
    def from_transforms(cls, frame: Signal) -> "Corrections":
        """Take rows of x, y, z and yaw, as from map to odom."""
        x, y, _, yaw = frame.values.T
        fresh = np.append(True, np.diff(frame.values, axis=0).any(axis=1))
        return cls(frame.name, frame.time, np.exp(1j * yaw), x + 1j * y, fresh)

    @classmethod
    def from_poses(cls, pose: Signal, odometry: Signal, *, independent: bool) -> "Corrections":
        """Compare a pose with the odometry at its times. Both have rows of x, y, z and yaw."""
        rolled = np.interp(pose.time, odometry.time, as_points(odometry.values[:, :2]))
        yaw = np.interp(pose.time, odometry.time, np.unwrap(odometry.values[:, 3]))
        turn = np.exp(1j * (pose.values[:, 3] - yaw))
        shift = as_points(pose.values[:, :2]) - turn * rolled
        return cls(pose.name, pose.time, turn, shift, np.ones(len(turn), bool), independent)


@dataclass(frozen=True)
class Log:
    """The drive command (any unit, negative in reverse), with the wheels' speed (m/s), a pose (m) or both.

    `independent` says that the pose is known not to come from the wheels. `messages` says that each
    command is stamped when it was sent, as in a bag, and not sampled later.
    """

    name: str
    command: Signal
    wheels: Signal | None = None
    pose: Signal | None = None
    independent: bool = False
    messages: bool = False
    start: float = 0.0  # s: the file's own time at time zero of the signals
    odometry: Signal | None = None  # m: where the wheels put the robot
    odometry_heading: Signal | None = None  # rad
    corrections: Corrections | None = None  # of the odometry
    heading: Signal | None = None  # rad, to the left: of the pose, or else of the odometry
    turn_rate: Signal | None = None  # rad/s
    turn_command: Signal | None = None  # rad/s: its size is part of the `command` too
    sideways_command: Signal | None = None  # m/s, to the left: likewise. None if it is always 0
    trigger: Signal | None = None  # a stop starts when it turns from 0 to 1
    alarms: tuple[Signal, ...] = ()  # flags that may be triggers, though nobody said so
    clock_errors: tuple[Signal, ...] = ()  # s by which a command may have come earlier than its time says

    def clock_error(self, moment: float) -> float:
        """Return the largest of the `clock_errors` (s), each as its median within 1 s of a moment."""
        errors = [0.0]
        for each in self.clock_errors:
            first, last = each.time.searchsorted([moment - 1, moment + 1])
            errors.append(float(np.median(each.values[max(first - 1, 0) : last + 1])))
        return max(errors)

    def sources(self) -> dict[str, str]:
        """Return the column or topic that was read for each role."""
        roles = {
            "command": self.command,
            "speed": self.wheels or self.odometry,
            "pose": self.pose or self.corrections,
            "trigger": self.trigger,
        }
        names = {role: signal.name for role, signal in roles.items() if signal}
        if self.heading and self.heading.name not in names.values():
            names["heading"] = self.heading.name
        return names

    def __post_init__(self) -> None:
        if not (self.wheels or self.pose or self.odometry):
            raise InputError("A log needs a speed or a pose beside its command.")
        for signal in filter(None, (self.wheels, self.pose, self.odometry)):
            if (interval := signal.interval()) > MAX_INTERVAL:
                raise InputError(
                    f"'{signal.name}' has a sample every {interval:g} s, and timing a stop takes one every "
                    f"{MAX_INTERVAL:g} s or sooner. If times are not in seconds, give `columns.time_unit`."
                )


def drive_command(forward: Floats, turn: Floats, sideways: Floats | float = 0.0) -> Floats:
    """Join the parts of a command into one that is zero only if all are."""
    return np.where(forward < 0, -1, 1) * np.hypot(np.hypot(forward, sideways), ARM * turn)


def longest_pause(interval: float) -> float:
    """Return the longest time (s) between samples that jitter or one lost sample explains."""
    return min(max(2.5 * interval, 0.1), 2.5 * MAX_INTERVAL)


def names_tracker(name: str, trackers: Set[str] = _TRACKERS) -> bool:
    """Tell whether a topic or column is named after a tracker, and not after a robot such as /slam_bot."""
    *spaces, last = map(words, name.split("/"))
    parts = [set(space.split()) for space in spaces]
    if any(part & trackers and part <= _TRACKERS | _SOFTWARE for part in parts):
        return True
    return bool(set(last.split()) & trackers) and not _ROBOT.search(last)


def is_independent(name: str, *, chosen: bool) -> bool:
    """Judge by its name, and by whether the user chose it, if a pose owes nothing to the wheels."""
    if _WHEELS.search(name.lower()):
        return False
    if "odo" in name.lower():
        return names_tracker(name, _REFERENCES)
    return chosen or names_tracker(name)
