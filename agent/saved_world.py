"""Whether a world is still the one that a report or a model recorded."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from brakelab.sim import Simulator
from brakelab.sim.robot.urdf.declared import with_declared
from brakelab.worlds import World, world_from_dict
from brakelab.worlds.sensor_keys import SENSOR_LISTS

# They change no episode. A URDF is known by its body, so that its folder may move.
_IGNORED = ("description", "evidence", "robot.urdf", "robot.wheels")
HUB_OFFSET = 2e-3  # m. Version 0.2.0 recorded wheels by the middle of their shapes, and not by their hubs
# These change episodes, but no measured stop.
BESIDE_THE_STOPS = (
    "task.",
    "obstacle.",
    "robot.max_",
    "sensor.rate",
    "sensor.delay",
    "sensor.odometry_rate",
    "sensor.dropout_rate",
    "sensor.accelerometer_",
    "sensor.gyro_",
    "sensor.encoder_ticks",
    "sensor.travel_drift",
    "sensor.heading_drift",
    *SENSOR_LISTS,
    "scene",
)


def difference(
    world: Mapping[str, Any], body: Mapping[str, Any] | None, now: Simulator, ignored: tuple[str, ...] = ()
) -> str | None:
    """Say what differs from the saved `world` and URDF `body`, apart from keys that start as `ignored`."""
    if (body is None) != (now.world.robot.urdf is None):
        return f"robot.urdf was {'not ' * (body is None)}set"
    # Opened as a world, so that keys added since then take their defaults, and it gains the same sensors.
    then = with_declared(world_from_dict(world, "The saved world: "), now.body.sensors)
    saved, current = (
        {key: value for key, value in _leaves(_keys(each)) if not key.startswith(_IGNORED + ignored)}
        for each in (then, now.world)
    )
    changes = [
        f"{key} was {saved.get(key, 'not set')!s:.200}, and is now {current.get(key, 'not set')!s:.200}"
        for key in saved | current
        if saved.get(key) != current.get(key)
    ]
    if changes or body is None:
        return "; ".join(changes) or None
    measured = dict(_leaves(now.body.record()))
    if len(body.get("axles", ())) != len(now.body.axles):
        return "the robot in robot.urdf had other axles"
    for key, value in _leaves(body):
        slack = HUB_OFFSET if key.startswith("plan.rows.") and key.endswith((".x", ".radius")) else 1e-9
        if not (f"robot.{key}".startswith(ignored) or _close(value, measured.get(key), slack)):
            return f"the {key} of the robot in robot.urdf was {value}, and is now {measured.get(key)}"
    return None


def _keys(world: World) -> dict[str, Any]:
    """Return its keys. A world that states the default lidar is the same as one that states none."""
    return world.model_copy(update={"lidars": world.fitted_lidars}).to_dict()


def _leaves(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value under its dotted key. A distribution is one value."""
    for key, value in table.items():
        if isinstance(value, dict) and not prefix:
            yield from _leaves(value, f"{key}.")
        elif isinstance(value, list | tuple) and value and isinstance(value[0], dict):
            for index, entry in enumerate(value):
                yield from _leaves(entry, f"{prefix}{key}.{index}.")
        else:
            yield prefix + key, value


def _close(saved: Any, current: Any, slack: float = 1e-9) -> bool:
    """Whether they agree but for rounding, which differs between machines."""
    if isinstance(saved, list | tuple) and isinstance(current, list | tuple):
        return len(saved) == len(current) and all(map(_close, saved, current))
    if isinstance(saved, float) and isinstance(current, float):
        return math.isclose(saved, current, rel_tol=1e-6, abs_tol=slack)
    return bool(saved == current)
