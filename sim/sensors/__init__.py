"""What a robot senses. A new sensor is a `Source` in a file of its own, listed here under its table."""

from collections.abc import Callable
from typing import Any

from brakelab.sim.robot.body import Body
from brakelab.sim.sensors.depth_camera import CloudSource
from brakelab.sim.sensors.range_sensor import RangeSource
from brakelab.sim.sensors.source import Source
from brakelab.worlds import World

SOURCES: dict[str, Callable[[World, Any, str, Body | None], Source]] = {
    "lidars": Source,
    "depth_cameras": CloudSource,
    "range_sensors": RangeSource,
}


def sources_of(world: World, body: Body | None) -> list[Source]:
    """Return every sensor of a world that gives points. Without a `body`, nothing hides their view."""
    return [
        source(world, table, f"{key}.{index}", body)
        for key, source in SOURCES.items()
        for index, table in enumerate(world.fitted_lidars if key == "lidars" else getattr(world, key))
    ]


def noise_counts(world: World) -> dict[str, int]:
    """Return how many uniform draws an episode takes from each stream of a world's sensors."""
    return {key: count for each in sources_of(world, None) for key, count in each.noise_counts().items()}
