"""Stop zones for Nav2's collision monitor (Jazzy and later), as its parameters.

The monitor takes the first polygon whose ranges, ends included, hold the *commanded* velocity. Where none
does, it only warns and keeps the last one it used.
"""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from brakelab.learning.defaults import MAX_DECEL, SCAN_TOPIC
from brakelab.learning.errors import InputError
from brakelab.learning.export.clearance import Clearance, round_down, round_up
from brakelab.learning.export.footprint import Footprint

BANDS = 10
STRAIGHT = 0.1  # rad/s of turning, and rad of sideways heading, that still count as driving straight
ANY = 1e9  # past every velocity
EVERYWHERE = 1000.0  # m: past every sensor's range
SHORTEST_TIMEOUT = 0.01  # s: the monitor reads a timeout of zero as none


@dataclass(frozen=True)
class Nav2Robot:
    """What the zones must know besides the stops. `max_decel` (m/s²) is the velocity smoother's."""

    footprint: Footprint
    max_decel: float = MAX_DECEL  # of either sign
    holonomic: bool = False
    scan_topic: str = SCAN_TOPIC

    def __post_init__(self) -> None:
        if not 0.001 <= abs(self.max_decel) <= 1e6:
            raise InputError(f"`max_decel` is {self.max_decel:g}. Give 0.001 to 1e6 m/s², of either sign.")
        if not re.fullmatch(r"(~?/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", self.scan_topic, re.ASCII):
            raise InputError(f"{self.scan_topic!r} is no ROS topic name. Give one such as /front/scan.")


def speed_while_slowing(command: float, top: float, lag: float, max_decel: float) -> float:
    """Return how fast (m/s) a robot may still be moving when its command has fallen from `top` to `command`.

    The command falls at `max_decel` (m/s²), and the robot follows as a first-order lag of `lag` s. With the
    lag that gives its stopping distance, that is slower to follow than a delay and steady braking are.
    """
    trail = abs(max_decel) * max(lag, 1e-9)
    return min(top, command - trail * math.expm1((command - top) / trail))


def monitor_parameters(clearance: Clearance, robot: Nav2Robot) -> dict[str, Any]:
    """Return the contents of a parameter file for the node `collision_monitor`."""
    zones = _zones(clearance, robot)
    parameters = {
        "source_timeout": max(float(clearance.reaction_time), SHORTEST_TIMEOUT),
        "observation_sources": ["scan"],
        "scan": {"type": "scan", "topic": robot.scan_topic, "enabled": True},
        "polygons": ["BrakelabStop"],
        "BrakelabStop": {
            "type": "velocity_polygon",
            "action_type": "stop",
            "enabled": True,
            "min_points": 1,  # a chair's leg may be a single point
            "visualize": True,
            "polygon_pub_topic": "brakelab_stop",
            "holonomic": robot.holonomic,
            "velocity_polygons": list(zones),
            **zones,
        },
    }
    return {"collision_monitor": {"ros__parameters": parameters}}


def monitor_assumptions(clearance: Clearance, robot: Nav2Robot) -> list[str]:
    """Return what the zones take for granted, beyond the model."""
    return [
        "The monitor comes last before the drive, which brakes on a zero command as it did in the tests.",
        f"The command falls by at most {abs(robot.max_decel):g} m/s² (the velocity smoother's max_decel), "
        "and the robot follows it as promptly as it stops.",
        "Reversing, turning and moving sideways were not measured. Their zone reaches all round by the "
        "longest stop ahead, and they are taken to need no more.",
        f"A command above {clearance.top_speed:g} m/s stops the robot whenever the sensor sees anything, "
        "so keep the velocity smoother's max_velocity and min_velocity within that.",
        *([] if robot.holonomic else ["The robot cannot move sideways."]),
    ]


def _zones(clearance: Clearance, robot: Nav2Robot) -> dict[str, dict[str, Any]]:
    body, top = robot.footprint, clearance.top_speed
    lag = clearance.limits.distance(top) / top
    zones, low = {}, 0.0
    edges = {round_down(top * band / BANDS) for band in range(1, BANDS)} - {0.0}
    for band, high in enumerate([*sorted(edges), top], start=1):
        speed = speed_while_slowing(high, top, lag, robot.max_decel)
        travel = clearance.room(speed) - clearance.margin
        # Steady braking takes twice as long as covering its distance at full speed.
        turn = min(STRAIGHT * 2 * travel / speed, math.pi / 2)
        spare = clearance.margin + body.radius * turn  # the corners swing as the heading turns
        side = spare + travel * math.sin(min(turn / 2 + STRAIGHT * robot.holonomic, math.pi / 2))
        box = (body.front + spare + travel, body.back + spare, body.left + side, body.right + side)
        zones[f"forward_{band}"] = _zone(box, low, high, STRAIGHT)
        if robot.holonomic:
            zones[f"forward_{band}"] |= {"direction_start_angle": -STRAIGHT, "direction_end_angle": STRAIGHT}
        low = high
        farthest = max(box)
    reach = max(body.radius + clearance.room(top), farthest)
    zones["unmeasured_direction"] = _zone((reach,) * 4, -top, top, ANY)
    zones["too_fast"] = _zone((EVERYWHERE + reach,) * 4, -ANY, ANY, ANY)
    return zones


def _zone(box: tuple[float, ...], low: float, high: float, turn: float) -> dict[str, Any]:
    """Describe a rectangle (front, back, left, right). Nav2 wants a string of points, and floats."""
    front, back, left, right = map(round_up, box)
    return {
        "points": json.dumps([[front, left], [front, -right], [-back, -right], [-back, left]]),
        "linear_min": float(low),
        "linear_max": float(high),
        "theta_min": -turn,
        "theta_max": turn,
    }
