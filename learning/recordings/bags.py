"""Make a log of the command, the wheels and a pose in a ROS 1 or ROS 2 bag."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import printable
from brakelab.learning.recordings.clocks import Clock
from brakelab.learning.recordings.signals import (
    MAX_INTERVAL,
    MAX_SAMPLES,
    Corrections,
    Log,
    Signal,
    drive_command,
    is_independent,
)
from brakelab.learning.recordings.topic_roles import Roles, Topics, choose_roles
from brakelab.ros.bags.frames import locating_links
from brakelab.ros.bags.messages import ODOMETRY, Messages
from brakelab.ros.bags.reader import Bag
from brakelab.ros.bags.storage import open_storage

SPARSE = 0.1  # a pose that is silent for this share of a bag can only correct the odometry


def read_bag(path: Path, topics: Topics, *, use_pose: bool = True) -> Log:
    """Read a bag, on the clock of its header stamps."""
    with open_storage(path) as storage:
        bag = Bag(*storage)
        roles = choose_roles(bag.types, topics, use_pose=use_pose)
        bag.load(
            {roles.command, roles.speed, roles.pose, roles.tree, roles.trigger, *roles.alarms}, MAX_SAMPLES
        )
        return _assemble(printable(str(path)), bag, roles, pose_chosen=topics.pose is not None)


def _assemble(name: str, bag: Bag, roles: Roles, *, pose_chosen: bool) -> Log:
    command, speed = (bag.topic(topic) if topic else None for topic in (roles.command, roles.speed))
    odometry, pose, correction = _locate(bag, roles, speed, pose_chosen=pose_chosen)
    clock = Clock.of(each.times for each in (speed, odometry, pose, command) if each)
    zero = float(clock.stamped[0])

    def signal(messages: Messages, values: Floats, time: Floats | None = None) -> Signal:
        time = (clock.read(messages.times) if time is None else time) - zero
        order = np.argsort(time, kind="stable")
        return Signal.from_readings(messages.name, time[order], values[order])

    def flag(topic: str) -> Signal:
        messages = bag.topic(topic)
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
        forward, turn, left = command.twists.T
        sent = clock.read(command.times.without_stale_stamps())
        orders, steering = signal(command, drive_command(forward, turn), sent), signal(command, turn, sent)
        sideways = signal(command, left, sent) if left.any() else None
    else:  # driven by other means, and free to drive until the trigger
        assert trigger
        orders, trigger, steering, sideways = replace(trigger, values=1 - trigger.values), None, None, None
    facing = placed or rolled
    # AMCL's poses come late by the time that it computes, which says nothing of its clock.
    tracker = pose if placed or (pose and corrections and "amcl" not in pose.name) else None
    motions = [each.times for each in (tracker, None if placed else odometry or speed) if each]
    causes = [bag.topic(each).times.without_stale_stamps() for each in (roles.command, roles.trigger) if each]
    return Log(
        name,
        orders,
        wheels,
        placed and replace(placed, values=placed.values[:, :3]),
        independent=independent and placed is not None,
        messages=True,
        start=bag.origin + zero,
        odometry=rolled and replace(rolled, values=rolled.values[:, :3]),
        odometry_heading=rolled and replace(rolled, values=rolled.values[:, 3]),
        corrections=corrections,
        heading=facing and replace(facing, values=facing.values[:, 3]),
        turn_rate=signal(speed, speed.twists[:, 1]) if speed else None,
        turn_command=steering,
        sideways_command=sideways,
        trigger=trigger,
        alarms=tuple(map(flag, roles.alarms)),
        clock_errors=tuple(clock.error(cause, motion, zero) for cause in causes for motion in motions),
    )


def _locate(
    bag: Bag, roles: Roles, speed: Messages | None, *, pose_chosen: bool
) -> tuple[Messages | None, Messages | None, Messages | None]:
    """Return where the odometry puts the robot, a pose, and the odometry's corrections. Each may be None."""
    odometry = speed if speed and speed.kind == ODOMETRY and speed.moves else None
    if roles.tree:
        links = bag.links(roles.tree)
        carrying, correcting = locating_links(links, bag.base_frames.get(roles.speed or ""))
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
    pose = bag.topic(roles.pose) if roles.pose else None
    # One message, as from a localiser that was never moved, locates nothing.
    return odometry, pose if pose and (pose_chosen or not odometry or len(pose.rows) > 1) else None, None


def _is_sparse(pose: Signal, odometry: Signal) -> bool:
    pauses = np.diff([*pose.time, odometry.time[-1]])
    return bool(pauses[pauses > MAX_INTERVAL].sum() > SPARSE * np.ptp(odometry.time))
