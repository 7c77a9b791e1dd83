"""A robot whose stops have a closed form, and Nav2 files for it."""

import json

import yaml

from brakelab.worlds import world_from_dict

FRONT, SIDE = 0.3, 0.25
STOP = 1.0 * 0.1 + 1.0**2 / (2 * 2.0)  # m from 1 m/s: the latency, then the ramp
NEEDED = FRONT + 1.0 * (0.05 + 0.02) + STOP  # and before those, one tick and the wait for odometry
FINE = {"beams": 3600}


def carrier(lidars=(FINE,), **sections):
    keys = {
        "robot": {
            "drive": "differential",
            "max_speed": 1.0,
            "max_turn_rate": 0.0,
            "max_reverse_speed": 0.0,
            "footprint": [[FRONT, SIDE], [FRONT, -SIDE], [-FRONT, -SIDE], [-FRONT, SIDE]],
        },
        "brake": {"latency": 0.1, "deceleration": 2.0},
        "floor": {"friction": 1.0},
    }
    merged = {name: keys.get(name, {}) | sections.get(name, {}) for name in keys | sections}
    return world_from_dict(merged | {"lidars": list(lidars)})


def top_speeds(world):
    """The settings by which a world's own limits clip the audit's motions."""
    return {
        f"robot.{key}": getattr(world.robot, key)
        for key in ("max_speed", "max_turn_rate", "max_reverse_speed")
    }


def box(front, side=0.4, back=0.5):
    return json.dumps([[front, side], [front, -side], [-back, -side], [-back, side]])


def zone(front=1.0, side=0.4, back=0.5, **keys):
    return {
        "type": "polygon",
        "action_type": "stop",
        "min_points": 1,
        "points": box(front, side, back),
    } | keys


def banded(*bands):
    """A zone with a polygon for each (lowest speed, highest speed, reach ahead)."""
    polygons = {
        f"band{index}": {
            "points": box(front),
            "linear_min": low,
            "linear_max": high,
            "theta_min": -9.0,
            "theta_max": 9.0,
        }
        for index, (low, high, front) in enumerate(bands)
    }
    return {
        "type": "velocity_polygon",
        "action_type": "stop",
        "min_points": 1,
        "velocity_polygons": list(polygons),
    } | polygons


def write_file(path, zones, monitor=(), smoother=()):
    zones = {"Zone": zones} if "type" in zones else zones
    nodes = {
        "velocity_smoother": {"max_velocity": [1.0, 0.0, 1.0], **dict(smoother)},
        "collision_monitor": {
            "polygons": list(zones),
            "observation_sources": ["scan"],
            **zones,
            **dict(monitor),
        },
    }
    path.write_text(
        yaml.safe_dump({name: {"ros__parameters": keys} for name, keys in nodes.items()}, sort_keys=False)
    )
    return path
