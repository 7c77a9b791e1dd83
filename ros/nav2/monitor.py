"""Nav2's collision monitor: zones that slow or stop a command when points lie in them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brakelab.common.errors import InputError
from brakelab.common.geometry import Points, Twist, as_points
from brakelab.ros.nav2.reader import SettingsReader
from brakelab.ros.nav2.releases import HUMBLE, JAZZY, releases_named
from brakelab.ros.nav2.settings import (
    MONITOR,
    PAIR,
    BandSettings,
    ExclusionSettings,
    MonitorSettings,
    SourceSettings,
    ZoneSettings,
)
from brakelab.ros.nav2.zones import Shape, Zone
from brakelab.ros.parameters.yaml_text import dotted

Outlines = Callable[[str], list[tuple[float, float]] | None]  # what is published on a footprint topic
Frames = Mapping[str, bool] | None  # whether each link of a robot's description stands where its base does
BASES = "base", "base_footprint", "base_link"
NOTHING: Points = np.empty(0, complex)


@dataclass(eq=False)
class CollisionMonitor:
    """The zones and sources that are enabled, and the shapes in which each source's points are deleted."""

    settings: MonitorSettings
    zones: list[Zone]
    sources: dict[str, SourceSettings]
    exclusions: dict[str, list[Shape]]
    shapes: dict[str, Shape] = field(init=False, default_factory=dict)  # the one that each zone last used
    acting: str | None = field(init=False, default=None)  # the shape that changed the last command

    def __post_init__(self) -> None:
        self._commands: dict[str, Twist] = {}  # the one for which each zone's shape was chosen
        # Whether each zone that counts commands is triggered, and how many in a row have spoken against that.
        self._counts = {zone.name: (False, 0) for zone in self.zones if max(zone.trigger, zone.release) > 1}
        self.counts_commands = bool(self._counts)

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], *, nav2: str | None = None) -> Self:
        """Read what stands under the node's `ros__parameters`, as the newest release called `nav2` does.

        The default is Jazzy, or Humble for Humble's spelling.
        """
        spelled_for = HUMBLE if in_humbles_spelling(dotted(parameters)) else JAZZY
        return cls.read(
            SettingsReader(MONITOR, parameters, releases_named(nav2)[-1] if nav2 else spelled_for)
        )

    @classmethod
    def read(
        cls, reader: SettingsReader, outlines: Outlines = lambda topic: None, frames: Frames = None
    ) -> Self:
        """Read the node. `outlines` gives the corners (m) on a footprint topic, for an approach zone."""
        settings = reader.read(MonitorSettings)
        sources = {name: _read_source(reader, name) for name in settings.observation_sources}
        zones = [_read_zone(reader, name, list(sources), outlines) for name in settings.polygons]
        if not settings.enabled:
            reader.find("The monitor has 'enabled: false', so none of its zones acts.", "fails")
        return cls(
            settings,
            [zone for zone in zones if zone and settings.enabled],
            {name: source for name, source in sources.items() if source.enabled},
            {
                name: shapes
                for name, source in sources.items()
                if (shapes := _read_exclusions(reader, source, settings.base_frame_id, frames))
            },
        )

    def fresh(self) -> Self:
        """Return a monitor like this one that has seen no command yet."""
        return replace(self)

    def kept(self, source: str, points: Points) -> NDArray[np.bool_]:
        """Tell which of a source's points no exclusion zone deletes."""
        kept = np.ones(np.shape(points), bool)
        for shape in self.exclusions.get(source, ()):  # unlike a zone's, such a circle includes its edge
            kept &= ~shape.holds(points) if shape.corners else np.abs(points) > shape.radius
        return kept

    def filter(self, command: Sequence[float], points: ArrayLike) -> Twist:
        """Return the command (x, y, turn) that Nav2 passes on, given fresh (x, y) in the robot's frame.

        Every zone counts each point once, and none is excluded. `filter_sources` keeps the sources apart.
        """
        x, y, turn = map(float, command)
        seen = as_points(np.asarray(points, float).reshape(-1, 2))
        return self._filter(Twist(x, y, turn), lambda zone: seen)

    def filter_sources(self, command: Twist, points: Mapping[str, Points]) -> Twist:
        """Return the command that Nav2 passes on, given the points of each source by its name."""
        if self.exclusions:
            points = {source: seen[self.kept(source, seen)] for source, seen in points.items()}

        def gather(zone: Zone) -> Points:
            found = [points[name] for name in zone.sources if name in points]
            return found[0] if len(found) == 1 else np.concatenate([NOTHING, *found])

        return self._filter(command, gather)

    def _filter(self, command: Twist, gather: Callable[[Zone], Points]) -> Twist:
        sent, self.acting = command, None
        for zone in self.zones:
            # A command that no shape covers keeps the last one.
            if command != self._commands.get(zone.name) and (new := zone.shape_for(command)):
                self.shapes[zone.name], self._commands[zone.name] = new, command
            if not (shape := self.shapes.get(zone.name)):
                continue
            if zone.settings.action_type == "approach":
                share = zone.share(shape, command, gather(zone))
                held = Twist(command[0] * share, command[1] * share, command[2] * share)
            elif self._triggered(zone, zone.hit(shape, gather(zone))):
                held = zone.held(command)
            else:
                continue
            if zone.settings.action_type == "stop":
                self.acting = shape.name
                return held
            if math.hypot(*held) < math.hypot(*sent):
                sent, self.acting = held, shape.name
        return sent

    def _triggered(self, zone: Zone, hit: bool) -> bool:
        if zone.name not in self._counts:
            return hit
        active, against = self._counts[zone.name]
        against = against + 1 if hit != active else 0
        if against >= (zone.release if active else zone.trigger):
            active, against = hit, 0
        self._counts[zone.name] = active, against
        return active


def in_humbles_spelling(parameters: Mapping[str, Any]) -> bool:
    """Tell whether the monitor's dotted parameters list `points`, or have `max_points` and nothing newer."""
    pairs = [(name.rpartition(".")[2], value) for name, value in parameters.items() if "." in name]
    points = [value for key, value in pairs if key == "points" and value]
    if points:
        return any(isinstance(each, list) and not isinstance(each[0], list) for each in points)
    return "max_points" in dict(pairs) and all(HUMBLE.knows(f"zone {value}") for _, value in pairs)


def is_base_frame(frame: str, frames: Frames, *, prefixed: bool = True) -> bool:
    """Tell whether a frame is the base's, in which the model places all zones.

    One that the description lacks is judged by its name, which may be `prefixed` with the robot's.
    """
    name = frame.rpartition("/")[2]
    return (frames or {}).get(name, name.endswith(BASES) if prefixed else name in BASES)


def _read_source(reader: SettingsReader, name: str) -> SourceSettings:
    source = reader.read(SourceSettings, name)
    if not reader.release.knows(f"source {source.type}"):
        reader.refuse(f"It has no source of the type {source.type!r}, as {name!r} is.")
    if not source.enabled:
        reader.find(f"The source {name!r} is switched off by 'enabled: false'.")
    return source


def _read_exclusions(
    reader: SettingsReader, source: SourceSettings, base_frame: str, frames: Frames
) -> list[Shape]:
    """Their heights are not looked at: a scan is taken to lie between them."""
    shapes = []
    for name in source.exclusion_zones:
        zone = reader.read(ExclusionSettings, name)
        at_base = zone.frame_id in ("", base_frame) or is_base_frame(zone.frame_id, frames, prefixed=False)
        if not (zone.points or zone.radius):
            reader.refuse(f"The exclusion zone {name!r} has no shape. Give it 'points' or 'radius'.")
        elif zone.enabled and not at_base:
            reader.find(
                f"The exclusion zone {name!r} is in {zone.frame_id!r}, and may hide anything.", "fails"
            )
        elif zone.enabled:
            shapes.append(Shape(name, zone.points or [], zone.radius or 0.0))
    return shapes


def _read_zone(reader: SettingsReader, name: str, sources: list[str], outlines: Outlines) -> Zone | None:
    written = reader.groups.get(name, {})
    if reader.release.lists_points and written.get("action_type") == "approach" and written.pop("points", 0):
        reader.find(f"Humble ignores the points of {name!r}: an approach zone has the costmap's footprint.")
    settings = reader.read(ZoneSettings, name)
    watched = sources if settings.sources_names is None else settings.sources_names
    if unknown := [source for source in watched if source not in sources]:
        raise InputError(f"the zone {name!r} watches {unknown[0]!r}, which is not in observation_sources.")
    for kind in (settings.type, settings.action_type):
        if not reader.release.knows(f"zone {kind}"):
            reader.refuse(f"It has no {kind!r} zone, as {name!r} is.")
    shapes = _read_shapes(reader, name, settings)  # Nav2 reads those of a zone that is switched off too
    if not settings.enabled:
        reader.find(f"The zone {name!r} is switched off by 'enabled: false'.")
    if not settings.enabled or settings.action_type == "none":
        return None
    if not shapes and settings.action_type == "approach" and settings.type == "polygon":
        shapes = [Shape(name, corners)] if (corners := outlines(settings.footprint_topic)) else []
    elif not shapes:
        reader.find(f"The zone {name!r} is left out: its shape comes from {settings.polygon_sub_topic!r}.")
    least = settings.min_points if settings.max_points is None else settings.max_points + 1
    return Zone(name, settings, shapes, watched, least, reader.release) if shapes else None


def _read_shapes(reader: SettingsReader, name: str, zone: ZoneSettings) -> list[Shape]:
    """Return the shapes that the file gives. There are none if a topic gives the shape."""
    if zone.type == "velocity_polygon" and zone.velocity_polygons:
        bands = {
            f"{name}.{each}": reader.read(BandSettings, f"{name}.{each}") for each in zone.velocity_polygons
        }
        for each, band in bands.items():
            if why := _unusable(reader, each, band.points):
                reader.refuse(why)
        return [Shape(each, band.points, band=band) for each, band in bands.items()]
    if zone.radius is not None:
        return [Shape(name, [], zone.radius)]
    has_topic = zone.action_type == "approach" or zone.polygon_sub_topic is not None
    if zone.points:
        if (why := _unusable(reader, name, zone.points)) and has_topic:
            reader.find(f"{why} Nav2 takes the zone's shape from a topic instead.", "fails")
        elif why:
            reader.refuse(why)
        return [Shape(name, zone.points)]
    if zone.type == "velocity_polygon" or not has_topic:
        key = {"polygon": "points", "circle": "radius", "velocity_polygon": "velocity_polygons"}[zone.type]
        why = "takes its shape from the launch file" if key in reader.groups[name] else "has no shape"
        raise InputError(f"the zone {name!r} {why}. Give it '{key}'.")
    return []


def _unusable(reader: SettingsReader, name: str, corners: list[tuple[float, float]]) -> str | None:
    """Say why Nav2 does not accept the `points` of a shape, if so."""
    if len(corners) < 4:
        return f"'{name}.points' has three corners, and needs four."
    if "\n" in PAIR.sub("", str(reader.groups[name]["points"])):
        return f"'{name}.points' holds a line break. Write it on one line, or after '>-'."
    return None
