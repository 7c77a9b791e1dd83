"""Put the zones into a copy of the user's own Nav2 parameter file, with its comments and all else kept."""

import io
import re
from collections.abc import Iterator, MutableMapping
from dataclasses import replace
from itertools import count
from math import copysign
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from brakelab.common.defaults import MAX_DECEL, MAX_TURN_DECEL, SCAN_TOPIC
from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning.export.nav2 import POLYGON, Nav2Zones, scan_source, scan_timeout
from brakelab.learning.export.nav2_robot import Nav2Robot

LARGEST_FILE = 500_000  # bytes
MONITOR, SMOOTHER, MARKER = "collision_monitor", "velocity_smoother", "ros__parameters"
TOP_KEY = re.compile(r"(?m)^(?=[^\s#-].*:)")
Keys = MutableMapping[Any, Any]


class Section(NamedTuple):
    """The `keys` for a `node`, which stand under `name` in the mapping `parent`."""

    node: PurePosixPath
    keys: Keys
    parent: Keys
    name: str


class OwnParameters:
    """A user's parameter file, without the comment that an earlier export put at its head."""

    def __init__(self, path: PathLike, earlier_comment: str) -> None:
        self._path, self._yaml = path, YAML()
        self._yaml.preserve_quotes, self._yaml.width = True, 10**6
        if not Path(path).is_file() or Path(path).stat().st_size > LARGEST_FILE:
            raise self._error(f"there is no such file of under {LARGEST_FILE:,} bytes")
        try:
            self._text = text = re.sub(earlier_comment, "", Path(path).read_text(encoding="utf-8-sig"))
            self._tree = self._yaml.load(text)
            self._sections = list(_sections(self._tree, PurePosixPath("/"), set()))
        except (YAMLError, ValueError, TypeError, RecursionError) as error:
            raise self._error(f"it is not YAML in UTF-8: {' '.join(str(error).split())[:300]}") from None
        if not self._sections:
            raise self._error(f"no node in it has '{MARKER}:'. Give Nav2's parameter file")
        if re.search(r"(?m)^( *)\S.*:\s*\n\1 +- ", text):
            self._yaml.indent(sequence=4, offset=2)
        self._monitor = self._find_monitor()

    def robot(self, given: Nav2Robot) -> Nav2Robot:
        """Return the robot with the file's smoother, wherever that asks for more than was given."""
        near = self._smoothers()
        ramps = [self._triple(each.keys, "max_decel") for each in near if "max_decel" in each.keys]
        if not ramps and any(each.node.name == SMOOTHER for each in near):
            ramps = [[MAX_DECEL, 0.0, MAX_TURN_DECEL]]
        limits = [
            (each.keys, key) for each in near for key in ("max_velocity", "min_velocity") if key in each.keys
        ]
        robot = replace(given, holonomic=given.holonomic or any(self._triple(*each)[1] for each in limits))
        if not ramps:
            return robot
        ramp = max(abs(given.max_decel or 0), *(each[0] for each in ramps))
        turn_ramp = max(abs(given.max_turn_decel or 0), *(each[2] for each in ramps))
        return replace(robot, max_decel=ramp, max_turn_decel=turn_ramp)

    def too_fast_for(self, zones: Nav2Zones) -> list[str]:
        """Say which of the smoother's limits let through commands that have no zone, and what to set."""
        changes = []
        for key in ("max_velocity", "min_velocity"):
            covered = zones.smoother()[key]
            for own in (self._triple(each.keys, key) for each in self._smoothers() if key in each.keys):
                if any(mine > abs(most) for mine, most in zip(own, covered, strict=True)):
                    lower = [copysign(min(a, abs(b)), b) + 0.0 for a, b in zip(own, covered, strict=True)]
                    changes.append(f"{key}: {lower}")
        advice = "Your smoother allows commands that have no zone, and would halt the robot. Set its {}."
        return [advice.format(" and ".join(changes))] if changes else []

    def with_zones(self, zones: Nav2Zones, reaction_time: float) -> str:
        """Return the text of the file with the zones added to the monitor's own."""
        before = self._blocks()
        if self._monitor is None:
            beside = next((each for each in self._sections if each.node.name == SMOOTHER), None)
            parent, name = (
                (beside.parent, beside.name.replace(SMOOTHER, MONITOR)) if beside else (self._tree, MONITOR)
            )
            parent[name] = zones.parameters(reaction_time)[MONITOR]
        else:
            keys = self._monitor.keys
            self._watch(keys, zones.robot.topics, scan_timeout(reaction_time))
            if POLYGON not in (polygons := self._names(keys, "polygons")):
                polygons.append(POLYGON)
            keys[POLYGON] = zones.polygon()
        # Writing respells a little, such as True, so the nodes that did not change keep the user's own text.
        own = TOP_KEY.split(self._text)
        spelled = dict(zip(before, own, strict=True)) if len(own) == len(before) else {}
        return "".join(
            spelled.get(block, block).removesuffix("\n") + "\n" for block in self._blocks() if block
        )

    def _smoothers(self) -> list[Section]:
        """Return the sections that may set the smoother beside the monitor, or else any smoother."""
        home = self._monitor.node.parent if self._monitor else None
        sections = [
            each
            for each in self._sections
            if each.node.name in (SMOOTHER, "*", "**") or "max_decel" in each.keys
        ]
        near = [each for each in sections if home in (None, each.node.parent) or "*" in str(each.node)]
        return near or sections

    def _blocks(self) -> list[str]:
        self._yaml.dump(self._tree, text := io.StringIO())
        return TOP_KEY.split(text.getvalue())

    def _watch(self, keys: Keys, topics: list[str], timeout: float) -> None:
        """Add a source for each scanner that has none, and let no scan grow older than the zones allow."""
        names = self._names(keys, "observation_sources")
        scans = [
            name
            for name in names
            if _get(keys, name, "type", "scan") == "scan" and _get(keys, name, "enabled", True)
        ]
        watched = {self._monitor_topic(_get(keys, name, "topic", SCAN_TOPIC)) for name in scans}
        for topic in topics or [SCAN_TOPIC] * (not scans):
            if self._monitor_topic(topic) not in watched:
                name = next(name for number in count(1) if (name := f"scan_{number}") not in [*keys, *names])
                keys[name] = scan_source(topic)
                names.append(name)
                scans.append(name)
        for name in scans:
            own = _get(keys, name, "source_timeout", keys.get("source_timeout"))
            if not (isinstance(own, float) and 0 < own <= timeout):
                holder, key = _place(keys, name, "source_timeout")
                holder[key] = timeout

    def _monitor_topic(self, topic: object) -> PurePosixPath:
        return (self._monitor.node.parent if self._monitor else PurePosixPath("/")) / str(topic)

    def _find_monitor(self) -> Section | None:
        with_zones = [
            each
            for each in self._sections
            if "polygons" in each.keys and each.node.name != "collision_detector"
        ]
        found = with_zones or [each for each in self._sections if each.node.name == MONITOR]
        if len(found) > 1:
            nodes = ", ".join(repr(str(each.node)) for each in found[:5])
            raise self._error(
                f"it sets more than one {MONITOR}: {nodes}. Keep one robot's in a file of its own"
            )
        return found[0] if found else None

    def _names(self, keys: Keys, key: str) -> list[str]:
        names = keys.setdefault(key, [])
        if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
            raise self._error(f"its {key} is not a list of names")
        return names

    def _triple(self, keys: Keys, key: str) -> list[float]:
        values = keys[key]
        if not (
            isinstance(values, list)
            and len(values) == 3
            and all(isinstance(each, int | float) for each in values)
        ):
            raise self._error(f"its {key} is not three numbers, for x, y and the turn")
        return [abs(float(each)) for each in values]

    def _error(self, problem: str) -> InputError:
        return InputError(f"Cannot merge into '{self._path}': {problem}.")


def _sections(tree: Any, namespace: PurePosixPath, seen: set[int]) -> Iterator[Section]:
    """Yield each node's parameters, once even where an alias repeats them."""
    if not isinstance(tree, dict) or id(tree) in seen:
        return
    seen.add(id(tree))
    for name, value in tree.items():
        node = namespace / str(name).strip("/")
        if isinstance(value, dict) and isinstance(value.get(MARKER), dict):
            yield Section(node, value[MARKER], tree, str(name))
        else:
            yield from _sections(value, node, seen)


def _place(keys: Keys, source: str, key: str) -> tuple[Keys, str]:
    """Return where a source's key stands. A file may nest names, or join them with dots."""
    nested = isinstance(keys.get(source), dict) and f"{source}.{key}" not in keys
    return (keys[source], key) if nested else (keys, f"{source}.{key}")


def _get(keys: Keys, source: str, key: str, default: object) -> object:
    holder, name = _place(keys, source, key)
    return holder.get(name, default)
