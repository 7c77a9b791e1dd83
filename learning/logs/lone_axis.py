"""A pose that lacks its y reads short by the cosine of the robot's angle to x."""

import re

import numpy as np

from brakelab.common.errors import InputError, warn_once
from brakelab.learning.logs.tracks import LEAD, SensorTrack
from brakelab.learning.recordings.signals import SLOWEST, Log
from brakelab.learning.tables.quantities import words

SCALE_ERROR = 0.03  # share by which two readings of one steady speed may differ
RARELY = 0.05  # of the steady driving, in which wheels may slip or a tracker may lose sight
OTHER_UNIT = 0.5  # of a command: a pose that is slower still suggests that the command is not in m/s


def checked_axes(log: Log) -> Log:
    """Return a table's log, unless its pose has no y and falls behind the wheels, or else the command."""
    pose, witness = log.pose, log.wheels or log.command
    # Beside x, a z may be the height.
    if not pose or pose.values.shape[1] - bool(re.search(r"x\b.*z\b", words(pose.name))) > 1:
        return log
    track = SensorTrack.from_pose(pose)
    start, end = max(pose.time[0], witness.time[0]), min(pose.time[-1], witness.time[-1])
    times = np.arange(start, max(end, start + LEAD), LEAD)
    moved, expected = (
        np.linalg.norm(np.diff(each.at(times), axis=0), axis=1)
        for each in (track, SensorTrack.from_wheels(witness))
    )
    # Two spans in a row must agree, since wheels spin and a robot trails its command while the speed changes.
    slack = 4 * track.noise
    steady = (abs(np.diff(expected)) < SCALE_ERROR * expected[1:]) & (expected[1:] > SLOWEST * LEAD)
    steady &= abs(np.diff(moved)) <= SCALE_ERROR * moved[1:] + slack
    shares = (moved[1:] + moved[:-1] + slack)[steady] / (expected[1:] + expected[:-1])[steady]
    if not log.wheels:
        shares = shares[(shares > OTHER_UNIT) & ("throttle" not in witness.name.lower())]
    way_out = "Add its y, which is a column of zeros if the robot kept to a straight track along it."
    if len(shares) and (share := np.quantile(shares, RARELY)) < 1 - SCALE_ERROR:
        raise InputError(
            f"The pose '{pose.name}' has no y, and moves only {share:.0%} as fast as '{witness.name}'. "
            f"At an angle to it, every stop would read short. {way_out}"
        )
    if not len(shares):
        warn_once(f"Nothing shows that the robot drove along '{pose.name}', and not at an angle. {way_out}")
    return log
