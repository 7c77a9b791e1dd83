"""ROS converts no parameter: one of the wrong type keeps its node from starting, so it protects nothing."""

import re
from collections.abc import Mapping
from typing import Any

# The types of the keys that are not modelled, each as an example.
UNMODELLED = {
    **dict.fromkeys(("transform_tolerance", "stop_pub_timeout", "bond_heartbeat_period"), 1.0),
    **dict.fromkeys(("odom_duration", "obstacles_angle", "sampling_distance"), 1.0),
    **dict.fromkeys(("min_height", "max_height", "min_range"), 1.0),
    **dict.fromkeys(("use_sim_time", "visualize", "enable_stamped_cmd_vel", "use_realtime_priority"), True),
}
# Nav2 reads these only for a zone or source of one type or action.
READ_FOR = {
    "radius": "circle",
    "slowdown_ratio": "slowdown",
    "holonomic": "velocity_polygon",
    "obstacles_angle": "range",
    "sampling_distance": "polygon",
    **dict.fromkeys(("linear_limit", "angular_limit"), "limit"),
    **dict.fromkeys(("time_before_collision", "simulation_time_step"), "approach"),
    **dict.fromkeys(("min_height", "max_height", "min_range"), "pointcloud"),
}
SPELLING = {
    float: "a decimal point and no quotes, as in 1.0",
    int: "a whole number and no quotes, as in 4",
    bool: "true or false, with no quotes",
}
FLOAT_TO_ROS = re.compile(r"[-+]?([\d.]+e[-+]?\d+|\.\d+|inf)", re.IGNORECASE)  # but text to PyYAML


def needed_spelling(key: str, group: Mapping[str, Any], understood: Any) -> str | None:
    """Return how a key of a group must be written, if it is not. `understood` is what we made of it."""
    if key in READ_FOR and READ_FOR[key] not in (group.get("type"), group.get("action_type")):
        return None
    given, example = group[key], UNMODELLED.get(key, understood)
    if key == "points" and isinstance(given, list) and any(isinstance(each, list) for each in given):
        return 'quotes around it, as in "[[x, y], ...]"'
    is_numbers = isinstance(given, list) and (key == "points" or isinstance(example, tuple))
    kind = float if is_numbers else type(example)
    fits = all(_is_a(kind, value) for value in (given if is_numbers else [given]))
    return None if fits else SPELLING.get(kind)


def _is_a(kind: type, value: Any) -> bool:
    return type(value) is kind or (kind is float and bool(FLOAT_TO_ROS.fullmatch(str(value))))
