"""Where each stop of a turning dataset ended, and the way that it went."""

from collections.abc import Sequence

import numpy as np

from brakelab.common.geometry import Pose, Twist
from brakelab.sim.rows.command_plan import is_straight
from brakelab.sim.rows.result_columns import Columns
from brakelab.sim.simulator import Stop

POSES = ("end", "via1", "via2", "via3")
POSE_UNITS = {
    f"{pose}_{part}": "rad" if part == "heading" else "m" for pose in POSES for part in Pose._fields
}


def turn_columns(commands: Sequence[Twist], stops: Sequence[Stop]) -> Columns:
    """Return the columns that stops with turning add. Poses are blank where the robot did not stop."""
    poses = np.array([[part for pose in poses for part in pose] for poses in map(_poses, commands, stops)]).T
    poses[:, [stop.outcome != "safe" for stop in stops]] = np.nan
    held = np.array([stop.outcome != "unheld" for stop in stops])
    turn_rates = np.array([command.turn for command in commands])
    return {"turn_rate": turn_rates, "held": held, **dict(zip(POSE_UNITS, poses, strict=True))}


def _poses(command: Twist, stop: Stop) -> list[Pose]:
    if is_straight(command):  # by the furthest that the hull reached, since a dive falls back
        return [Pose(stop.distance * share, 0.0, 0.0) for share in (1, 0.25, 0.5, 0.75)]
    return [stop.end, *stop.path.waypoints(3)]
