"""Puts the sensors that a description declares into a world that does not list its own."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from brakelab.common.errors import WorldError, warn_once
from brakelab.ros.descriptions.sensors import DeclaredSensor
from brakelab.sim.robot.urdf.urdf_robot import read_urdf
from brakelab.worlds import World, WorldLike, load_world, world_from_dict
from brakelab.worlds.schema import MAX_TICKS
from brakelab.worlds.sensor_keys import SENSOR_LISTS, MountedSensor
from brakelab.worlds.toml_files import Settings, parsed_settings


def load_described(source: WorldLike, settings: Settings | None = None) -> World:
    """Do as `load_world`, but let a setting change one key of a declared sensor and keep its others."""
    changes = dict(parsed_settings(settings))
    sensing = {key: value for key, value in changes.items() if key.partition(".")[0] in SENSOR_LISTS}
    world = load_world(source, {key: value for key, value in changes.items() if key not in sensing})
    if not (sensing and world.robot.urdf):
        return load_world(source, changes) if sensing else world
    # Sensors of any other kind come first, so that they keep a topic that a declared one also has.
    declared = read_urdf(world.robot).body.sensors
    kinds = {each.listed_in for each in declared}
    stated = {key: value for key, value in sensing.items() if key.partition(".")[0] not in kinds}
    return load_world(with_declared(load_world(world, stated), declared), sensing)


def with_declared(world: World, sensors: Sequence[DeclaredSensor]) -> World:
    """Return the world with the declared sensors of each kind that it has no tables for."""
    wanted = [each for each in sensors if not getattr(world, each.listed_in)]
    publishers = Counter([*(each.topic for each in world.sensors), *(each.keys["topic"] for each in wanted)])
    lists: dict[str, list[MountedSensor]] = {}
    for number, sensor in enumerate(wanted, start=1):
        topic, tables = sensor.keys["topic"], lists.setdefault(sensor.listed_in, [])
        # Nav2 keeps only the last message on a topic, so it can rely on none of the sensors that share one.
        if not topic or publishers[topic] > 1:
            topic = f"{topic} (shared, {number})" if topic else f"(no topic, {number})"
        if len(tables) < SENSOR_LISTS[sensor.listed_in]:
            tables.append(_table(world, sensor, topic))
    return world.model_copy(update=lists) if lists else world


def _table(world: World, sensor: DeclaredSensor, topic: str) -> MountedSensor:
    """Return a sensor's table. One that cannot be read sees nothing, and the robot can still be measured."""
    keys: dict[str, Any] = sensor.keys | {"topic": topic}
    keys["rate"] = min(keys["rate"], MAX_TICKS / world.task.time_limit, 1000.0)
    # A description's errors are those of a simulation, so they replace only smaller ones in [sensor].
    for key in ("range_noise", "quantisation"):
        if keys.get(key, 0.0) <= getattr(world.sensor, key):
            keys.pop(key, None)
    if world.sensor.range_bias or not keys["range_bias"]:
        del keys["range_bias"]
    try:
        return world_from_dict({sensor.listed_in: [keys], "task": {"time_limit": 1}}).sensors[0]
    except WorldError as error:
        warn_once(f"The sensor '{sensor.name}' in robot.urdf is taken to see nothing, since its {error}")
        return world_from_dict(
            {sensor.listed_in: [{"topic": topic[-200:], "height": 0, "tilt": 90}]}
        ).sensors[0]
