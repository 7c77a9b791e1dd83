"""What a robot senses. A new sensor is a `Source` in a file of its own, listed here under its world key."""

from collections.abc import Callable, Sequence

from brakelab.sim.sensors.lidar import lidars_of
from brakelab.sim.sensors.source import Source
from brakelab.worlds import World

SOURCES: dict[str, Callable[[World], Sequence[Source]]] = {"lidars": lidars_of}


def sources_of(world: World) -> list[Source]:
    """Return every sensor of a world that gives points."""
    return [source for fitted in SOURCES.values() for source in fitted(world)]
