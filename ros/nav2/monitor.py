"""Nav2's collision monitor: zones that slow or stop a command when points lie in them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from brakelab.common.errors import InputError
from brakelab.common.geometry import STANDSTILL, Twist
from brakelab.ros.nav2.settings import (
    BandSettings,
    MonitorSettings,
    Omission,
    SettingsReader,
    SourceSettings,
    ZoneSettings,
)
from brakelab.ros.nav2.zones import Points, Shape, Zone

Outlines = Callable[[str], list[tuple[float, float]] | None]  # what is published on a footprint topic
NOTHING: Points = np.empty(0, complex)
HUMBLE = Omission("The file lists its points as Humble does, but is run as in Jazzy, which needs strings.")


class CollisionMonitor:
    """The zones and sources that are enabled. `omissions` names each setting that is not modelled."""

    def __init__(
        self,
        settings: MonitorSettings,
        zones: list[Zone],
        sources: dict[str, SourceSettings],
        omissions: Sequence[Omission] = (),
    ) -> None:
        self.settings, self.zones, self.sources, self.omissions = settings, zones, sources, list(omissions)
        self.shapes: dict[str, Shape] = {}  # the one that each zone last used
        self.acting: str | None = None  # the shape that changed the last command
        self._commands: dict[str, Twist] = {}  # and the command that it was last chosen for

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], outlines: Outlines = lambda topic: None) -> Self:
        """Read what stands under the node's `ros__parameters`.

        `outlines` gives the corners (m) on a footprint topic, for an approach zone without `points`.
        """
        reader = SettingsReader("collision_monitor", parameters)
        settings = reader.read(MonitorSettings)
        sources = {name: reader.read(SourceSettings, name) for name in settings.observation_sources}
        zones = [_read_zone(reader, name, list(sources), outlines) for name in settings.polygons]
        _check_wiring(reader, settings)
        if any(isinstance(points, list) for points in reader.values("points")):
            _check_humble(reader, settings, [zone for zone in zones if zone])
        return cls(
            settings,
            [zone for zone in zones if zone and settings.enabled],
            {name: source for name, source in sources.items() if source.enabled},
            reader.omissions,
        )

    def fresh(self) -> Self:
        """Return a monitor like this one that has seen no command yet."""
        return type(self)(self.settings, self.zones, self.sources, self.omissions)

    def filter(self, command: Sequence[float], points: ArrayLike) -> Twist:
        """Return the command (x, y, turn) that Nav2 passes on, given fresh (x, y) in the robot's frame.

        Every zone counts each point once. `filter_sources` keeps the sources apart.
        """
        x, y, turn = map(float, command)
        seen = np.asarray(points, float).reshape(-1, 2) @ np.array([1, 1j])
        return self._filter(Twist(x, y, turn), lambda zone: seen)

    def filter_sources(self, command: Twist, points: Mapping[str, Points]) -> Twist:
        """Return the command that Nav2 passes on, given the points of each source by its name."""

        def gather(zone: Zone) -> Points:
            found = [points[name] for name in zone.sources if name in points]
            return found[0] if len(found) == 1 else np.concatenate([NOTHING, *found])

        return self._filter(command, gather)

    def _filter(self, command: Twist, gather: Callable[[Zone], Points]) -> Twist:
        least, self.acting = 1.0, None
        for zone in self.zones:
            # A command that no shape covers keeps the last one.
            if command != self._commands.get(zone.name) and (new := zone.shape_for(command)):
                self.shapes[zone.name], self._commands[zone.name] = new, command
            shape = self.shapes.get(zone.name)
            if shape and (share := zone.share(shape, command, gather(zone))) <= least and share < 1:
                least, self.acting = share, shape.name
                if zone.settings.action_type == "stop":
                    return STANDSTILL
        return command if least == 1 else Twist(command[0] * least, command[1] * least, command[2] * least)


def _read_zone(reader: SettingsReader, name: str, sources: list[str], outlines: Outlines) -> Zone | None:
    settings = reader.read(ZoneSettings, name)
    watched = sources if settings.sources_names is None else settings.sources_names
    if unknown := [source for source in watched if source not in sources]:
        raise InputError(f"the zone {name!r} watches {unknown[0]!r}, which is not in observation_sources.")
    if not settings.enabled or settings.action_type == "none":
        return None
    shapes = _read_shapes(reader, name, settings, outlines)
    least = settings.min_points if settings.max_points is None else settings.max_points + 1
    return Zone(name, settings, shapes, watched, least) if shapes else None


def _read_shapes(reader: SettingsReader, name: str, zone: ZoneSettings, outlines: Outlines) -> list[Shape]:
    key = {"polygon": "points", "circle": "radius", "velocity_polygon": "velocity_polygons"}[zone.type]
    if key == "velocity_polygons" and zone.velocity_polygons:
        bands = {
            f"{name}.{each}": reader.read(BandSettings, f"{name}.{each}") for each in zone.velocity_polygons
        }
        return [Shape(each, band.points, band=band) for each, band in bands.items()]
    if key == "radius" and zone.radius is not None:
        return [Shape(name, [], zone.radius)]
    topic = zone.footprint_topic if zone.action_type == "approach" else zone.polygon_sub_topic
    if key == "points" and (
        corners := zone.points or (zone.action_type == "approach" and outlines(zone.footprint_topic))
    ):
        return [Shape(name, corners)]
    if topic is None or key == "velocity_polygons":
        raise InputError(f"the zone {name!r} has no shape. Give it '{key}'.")
    reader.omit(f"The zone {name!r} is left out: its shape comes from the topic {topic!r}. Give it '{key}'.")
    return []


def _check_wiring(reader: SettingsReader, settings: MonitorSettings) -> None:
    """Name whatever says that the monitor does not stand between the smoother and the base."""
    topics = settings.cmd_vel_in_topic, settings.cmd_vel_out_topic
    heard, sent = (topic.rpartition("/")[2] for topic in topics)
    if (heard, sent) != ("cmd_vel_smoothed", "cmd_vel"):
        reader.omit(
            f"The monitor reads {topics[0]!r} and writes {topics[1]!r}. It is modelled only as the last node "
            "before the base, after the smoother.",
            unsafe=topics[0] == topics[1]
            or heard == "cmd_vel_nav"
            or sent in ("cmd_vel_nav", "cmd_vel_smoothed"),
        )
    if (frame := settings.base_frame_id.rpartition("/")[2]) not in ("base_footprint", "base_link"):
        reader.omit(
            f"The zones stand in the frame {settings.base_frame_id!r}, but are modelled in the base link's.",
            unsafe=not frame.endswith(("base", "base_footprint", "base_link")),
        )
    if not settings.enabled:
        reader.omit("The monitor has 'enabled: false', so its zones are left out.")


def _check_humble(reader: SettingsReader, settings: MonitorSettings, zones: list[Zone]) -> None:
    """Name what would stop the robot in Jazzy, but not in the release that such a file is for."""
    reader.omissions.append(HUMBLE)
    if not settings.source_timeout:
        reader.omit("With a source_timeout of 0, Humble drops every scan. Give it 1.0.", unsafe=True)
    for zone in zones:
        if zone.settings.type == "velocity_polygon":
            reader.omit(f"Humble has no velocity_polygon, as {zone.name!r} is. Use strings.", unsafe=True)
        elif (
            zone.settings.max_points is None
            and zone.min_points < ZoneSettings.model_fields["min_points"].default
        ):
            instead = f"Give it 'max_points: {max(zone.min_points - 1, 0)}'."
            reader.omit(f"Humble ignores the min_points of {zone.name!r}. {instead}", unsafe=True)
