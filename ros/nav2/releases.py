"""The releases of Nav2, and each way in which their smoother, monitor and bringup differ."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from brakelab.common.errors import InputError

DISTRIBUTIONS = {1: "Humble", 3: "Jazzy", 4: "Kilted", 5: "1.5"}  # by minor version
LAST_PATCH = {1: 20, 3: 13, 4: 2, 5: 1}
# The first version that reads each key of the monitor. A key of the node itself starts with a dot.
FIRST_READ = {
    **dict.fromkeys(("min_points", "source_timeout", ".enable_stamped_cmd_vel"), (1, 3, 0)),
    **dict.fromkeys(("polygon_sub_topic", "linear_limit", "angular_limit"), (1, 3, 0)),
    "sources_names": (1, 3, 3),
    **dict.fromkeys(("trigger_consecutive_points", "release_consecutive_points"), (1, 5, 0)),
    **dict.fromkeys(("exclusion_zones", ".enabled"), (1, 5, 0)),
}
# The first version that knows each `type` or `action_type`.
FIRST_KNOWN = {
    **dict.fromkeys(("zone velocity_polygon", "zone limit", "zone none", "source polygon"), (1, 3, 0)),
    "source costmap": (1, 5, 0),
}


@dataclass(frozen=True, order=True)
class Release:
    """One version of Nav2."""

    version: tuple[int, int, int]

    @property
    def name(self) -> str:
        """Its version as text, such as '1.3.11'."""
        return ".".join(map(str, self.version))

    @property
    def distribution(self) -> str:
        """The name of its series, such as 'Jazzy'."""
        return DISTRIBUTIONS[self.version[1]]

    @property
    def lists_points(self) -> bool:
        """Whether `points` is a flat list of numbers and not a string, and an approach zone has none."""
        return self.distribution == "Humble"

    @property
    def has_bands(self) -> bool:
        """Whether a zone can follow the command, as a `velocity_polygon`."""
        return self.knows("zone velocity_polygon")

    @property
    def stale_stops(self) -> bool:
        """Whether an old scan stops the robot, unless the timeout is 0. Otherwise it is dropped."""
        return self.distribution != "Humble"

    @property
    def starts_monitor(self) -> bool:
        """Whether the bringup starts the monitor, which then listens to the smoother by default."""
        return self.distribution != "Humble"

    @property
    def limits_axes_apart(self) -> bool:
        """Whether a `limit` zone clamps speed and turn each alone, and so changes the curve."""
        return self.version <= (1, 3, 7) or self.version == (1, 4, 0)

    @property
    def bands_by_magnitude(self) -> bool:
        """Whether a holonomic band bounds the speed's magnitude, and not its signed x."""
        return self.version >= (1, 3, 12) and self.distribution != "Kilted"

    @property
    def replaces_namespace(self) -> bool:
        """Whether the bringup replaces the text `<robot_namespace>`."""
        return self.version < (1, 4, 0)

    @property
    def stamps_twists(self) -> bool:
        """The default of `enable_stamped_cmd_vel`."""
        return self.version >= (1, 4, 0)

    @property
    def smooths_six_axes(self) -> bool:
        """Whether the smoother also takes lists for x, y, z, roll, pitch and yaw."""
        return self.version >= (1, 5, 0)

    @property
    def bypasses(self) -> tuple[str, ...]:
        """The nodes whose commands the bringup sends straight to the base."""
        if self.distribution == "Humble":
            return ("behavior_server",)
        return ("docking_server", "following_server") if self.version >= (1, 5, 0) else ("docking_server",)

    def reads(self, key: str) -> bool:
        """Tell whether it reads a key of a zone or source or, after a dot, of the node itself."""
        return self.version >= FIRST_READ.get(key, self.version)

    def knows(self, kind: str) -> bool:
        """Tell whether it starts with a kind of zone or source, such as 'zone limit' or 'source range'."""
        return self.version >= FIRST_KNOWN.get(kind, self.version)

    def spelled(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Respell the monitor's dotted parameters, given with `points` as (x, y) and with `min_points`."""
        spelled: dict[str, Any] = {}
        for name, value in parameters.items():
            group, _, key = name.rpartition(".")
            if key == "points":
                corners = [[float(x), float(y)] for x, y in value]
                flat = [number for corner in corners for number in corner]
                spelled[name] = flat if self.lists_points else json.dumps(corners)
            elif key == "min_points" and not self.reads(key):
                spelled[f"{group}.max_points"] = value - 1
            else:
                spelled[name] = value
        return spelled


RELEASES = [Release((1, minor, patch)) for minor, last in LAST_PATCH.items() for patch in range(last + 1)]
HUMBLE, JAZZY = (Release((1, minor, LAST_PATCH[minor])) for minor in (1, 3))  # the newest of each
AFTER_HUMBLE = [each for each in RELEASES if each > HUMBLE]


def releases_named(name: str) -> list[Release]:
    """Return every release of a distribution such as 'jazzy', or the one of a version such as '1.3.11'."""
    if found := [each for each in RELEASES if name.lower() in (each.name, each.distribution.lower())]:
        return found
    newest = ", ".join(f"1.{minor}.{patch}" for minor, patch in LAST_PATCH.items())
    raise InputError(f"`nav2` is {name!r:.60}. Give humble, jazzy, kilted, 1.5, or a version up to {newest}.")


def in_words(releases: Collection[Release]) -> str:
    """Name some releases briefly, as in 'Jazzy 1.3.12 to 1.3.13, and 1.5'."""
    parts = []
    for (distribution, chosen), run in groupby(RELEASES, lambda each: (each.distribution, each in releases)):
        if chosen:
            names = [each.name for each in run]
            span = " to ".join(dict.fromkeys((names[0], names[-1])))
            whole = len(names) == len(releases_named(distribution))
            parts.append(distribution if whole else f"{distribution} {span}".removeprefix("1.5 "))
    return ", ".join([*parts[:-1], "and " * (len(parts) > 1) + parts[-1]])
