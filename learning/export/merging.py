"""Put the zones into a copy of the user's own Nav2 parameter file, and check that the copy protects."""

import math
import re
from dataclasses import replace
from itertools import count
from typing import Any

import shapely

from brakelab.common.errors import InputError
from brakelab.common.geometry import as_pairs
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning.export.nav2 import POLYGON, Nav2Zones
from brakelab.learning.export.nav2_robot import Nav2Robot
from brakelab.ros.nav2.bringup import IF_WIRED, Bringup
from brakelab.ros.nav2.releases import JAZZY
from brakelab.ros.nav2.settings import MonitorSettings, SmootherSettings, SourceSettings
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.ros.parameters.files import ParameterFile


class OwnParameters:
    """A user's file without the `earlier_comment` of an export, and the `robot` that the file describes."""

    def __init__(self, path: PathLike, given: Nav2Robot, earlier_comment: str) -> None:
        file = ParameterFile(re.sub(earlier_comment, "", ParameterFile.read(path).text))
        if not file.sections:
            raise InputError("no node in it has 'ros__parameters:'. Give Nav2's parameter file.")
        if given.nav2 is None and Bringup(file, JAZZY).for_humble:
            given = replace(given, nav2="humble")
        self._bringup = Bringup(file, given.releases[-1])
        smoother = self._bringup.read_smoother()
        reader = self._bringup.reader(self._bringup.monitor)
        reader.groups.setdefault("", {}).setdefault("polygons", [])
        self._reader, self._own = reader, reader.read(MonitorSettings)
        self.robot = replace(
            given,
            base_shift_correction=self._own.base_shift_correction,
            own_smoother=smoother,
            holonomic=given.holonomic or self._bringup.sideways(smoother) is not None,
            max_decel=max(abs(given.max_decel or 0), -smoother.max_decel[0]),
            max_turn_decel=max(abs(given.max_turn_decel or 0), -smoother.max_decel[2]) or None,
        )

    def with_zones(self, zones: Nav2Zones, reaction_time: float) -> tuple[str, list[str]]:
        """Return the text of the file with the zones added, and what the user must still see to."""
        changes, topics = self._changes(zones, reaction_time)
        merged = self._bringup.file.changed(self._bringup.monitor, changes)
        setups = [Nav2Setup.of(Bringup(merged, release), topics) for release in self.robot.releases]
        remarks = []
        for setup in Nav2Setup.grouped(setups, must_load=self.robot.nav2 is not None):
            self._check_exclusions(setup)
            for finding in setup.findings:
                if finding.subject == "sideways":
                    if not self.robot.holonomic:
                        raise InputError(f"{finding.text} Give `holonomic=True`.")
                elif finding.level == "fails" or finding.subject == "substitution":
                    raise InputError(finding.text)
                elif finding.level == "conditional":
                    remarks.append(finding.text.removesuffix(f" {IF_WIRED}"))
        return merged.text, [*dict.fromkeys(remarks), *_too_fast(self.robot.smoother, zones)]

    def _changes(self, zones: Nav2Zones, reaction_time: float) -> tuple[dict[str, Any], list[str]]:
        """Return the monitor's new parameters, and the topics of the scans that it then reads."""
        bringup, reader, own = self._bringup, self._reader, self._own
        names = list(own.observation_sources)
        sources = {name: reader.read(SourceSettings, name) for name in names}
        scans = {name: each for name, each in sources.items() if each.type == "scan" and each.enabled}
        if (
            not self.robot.topics
            and (off := [name for name, each in sources.items() if each.type == "scan" and not each.enabled])
            and scans
        ):
            raise InputError(
                f"the source {off[0]!r} is switched off, so a side may be blind. "
                "Switch it on, or name the scanners in `scan_topic`."
            )
        watched, taken = {bringup.namespace / each.topic for each in scans.values()}, {*reader.groups, *names}
        changes: dict[str, Any] = {POLYGON: None}
        for topic in self.robot.topics or [SourceSettings().topic] * (not scans):
            if bringup.namespace / topic not in watched:
                name = next(name for n in count(1) if (name := f"scan_{n}") not in taken.union(names))
                scans[name] = SourceSettings(type="scan", topic=topic, enabled=True)
                changes[name] = scans[name].written()
                names.append(name)
        timeout = zones.scan_timeout(reaction_time)
        if bringup.release.stale_stops:
            for name, source in scans.items():
                allowed = own.source_timeout if source.source_timeout is None else source.source_timeout
                if not 0 < allowed <= timeout:
                    changes[f"{name}.source_timeout"] = timeout
        elif own.source_timeout < timeout:
            changes["source_timeout"] = timeout
        changes |= {"observation_sources": names, "polygons": list(dict.fromkeys([*own.polygons, POLYGON]))}
        return changes | zones.polygon(), [each.topic for each in scans.values()]

    def _check_exclusions(self, setup: Nav2Setup) -> None:
        """An exclusion zone may hide the robot's own body, but no floor around it."""
        corners, padding = self.robot.footprint.outline
        body = (shapely.Polygon if len(corners) > 2 else shapely.MultiPoint)(as_pairs(corners))
        for source in setup.lidars:
            for shape in setup.monitor.exclusions.get(source, ()):
                if not body.buffer(padding + 1e-3).covers(shape.outline):
                    raise InputError(f"the exclusion zone {shape.name!r} blinds {source!r} outside the body.")


def _too_fast(smoother: SmootherSettings, zones: Nav2Zones) -> list[str]:
    """Say which of the smoother's limits let through commands that have no zone, and what to set."""
    changes = []
    for key in ("max_velocity", "min_velocity"):
        pairs = list(zip(getattr(smoother, key), getattr(zones.smoother(), key), strict=True))
        if any(abs(own) > abs(most) for own, most in pairs):
            changes.append(f"{key}: {[math.copysign(min(abs(a), abs(b)), b) + 0.0 for a, b in pairs]}")
    if not changes:
        return []
    advice = f"Set its {' and '.join(changes)}."
    if not zones.halts_when_too_fast:
        raise InputError(f"its smoother allows commands for which the zones are too small. {advice}")
    return [f"Your smoother allows commands that have no zone, and would halt the robot. {advice}"]
