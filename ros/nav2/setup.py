"""A parameter file's smoother and monitor, fitted to a robot's lidars, under each release that may run it."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, Self

from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import PathLike
from brakelab.ros.nav2.bringup import Bringup
from brakelab.ros.nav2.findings import Finding, Level
from brakelab.ros.nav2.monitor import CollisionMonitor, Frames
from brakelab.ros.nav2.releases import AFTER_HUMBLE, JAZZY, Release, in_words, releases_named
from brakelab.ros.nav2.settings import SmootherSettings
from brakelab.ros.parameters.files import LayeredFiles, naming

Corners = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Nav2Setup:
    """What the releases in `versions` all make of a file. `lidars` gives the topic that feeds each source.

    Without `smoother_given`, the smoother has Nav2's defaults. `refusals` says why Nav2 would not start.
    """

    smoother: SmootherSettings
    monitor: CollisionMonitor
    lidars: dict[str, str]
    findings: list[Finding]
    versions: tuple[Release, ...]
    smoother_given: bool
    refusals: tuple[str, ...]
    nodes: tuple[PurePosixPath, PurePosixPath]  # the full names of the monitor and the smoother
    controller: SmootherSettings | None  # without a smoother, the limits of the controller's own commands

    @classmethod
    def read(
        cls,
        path: PathLike,
        topics: Collection[str],
        footprint: Corners | None = None,
        frames: Frames = None,
    ) -> Self:
        """Read a file as the newest Jazzy does, or as Humble does if it has Humble's spelling."""
        return cls.read_all(path, topics, footprint=footprint, frames=frames, later=[JAZZY])[0]

    @classmethod
    def read_all(
        cls,
        path: PathLike | LayeredFiles,
        topics: Collection[str],
        *,
        nav2: str | None = None,
        wired: bool = False,
        footprint: Corners | None = None,
        frames: Frames = None,
        later: Sequence[Release] = AFTER_HUMBLE,
    ) -> list[Self]:
        """Read files for a robot with sensors on these `topics`, once for each way that Nav2 may behave.

        `nav2` names the releases. By default they are Humble for its spelling, and else those of the `later`
        ones that load the file. `wired` vouches for topics that are not the bringup's. `footprint` (m) stands
        in for the outline of a costmap that the file does not hold. `frames` are the robot's links.
        """
        releases = None if nav2 is None else releases_named(nav2)
        file = path if isinstance(path, LayeredFiles) else LayeredFiles.of(path)
        with naming(*file.paths):
            if releases is None and Bringup(file, JAZZY).for_humble:
                releases = releases_named("humble")
            setups = [
                cls.of(Bringup(file, each, wired=wired), topics, footprint, frames)
                for each in releases or later
            ]
        return cls.grouped(setups, must_load=releases is not None)

    @classmethod
    def of(
        cls,
        bringup: Bringup,
        topics: Collection[str],
        footprint: Corners | None = None,
        frames: Frames = None,
    ) -> Self:
        """Read a file under the one release of its bringup."""
        if not bringup.has_monitor:
            raise InputError("it has no 'collision_monitor:' with 'ros__parameters:' under it.")
        smoother, reader = bringup.read_smoother(), bringup.reader(bringup.monitor)
        monitor = CollisionMonitor.read(
            reader, lambda topic: bringup.outline(topic, list(footprint or ())), frames
        )
        if "observation_sources" not in reader.groups[""]:
            reader.refuse("The monitor needs observation_sources.")
        if not (bringup.release.stale_stops or monitor.settings.source_timeout):
            reader.find("With a source_timeout of 0, Humble drops every scan. Give it 1.0.", "fails")
        controller = None if bringup.has_smoother else bringup.controller_limits()
        if not (bringup.has_smoother or controller):
            reader.find("The file has no velocity_smoother, so that has Nav2's defaults.")
        bringup.check(monitor, smoother, frames)
        lidars, unfed = _feed(monitor, topics, bringup.namespace)
        findings, refusals = bringup.findings + unfed, tuple(bringup.refusals)
        return cls(
            smoother,
            monitor,
            lidars,
            findings,
            (bringup.release,),
            bringup.has_smoother,
            refusals,
            (bringup.monitor, bringup.smoother),
            controller,
        )

    @classmethod
    def grouped(cls, setups: Sequence[Self], *, must_load: bool) -> list[Self]:
        """Join the setups that behave alike. Unless all `must_load`, one that Nav2 refuses is only noted."""
        loading = [each for each in setups if not each.refusals]
        kept = setups if must_load or not loading else loading
        groups: dict[str, list[Self]] = {}
        for setup in kept:
            groups.setdefault(setup._behaviour(), []).append(setup)
        notes = [
            Finding(text) for text in _refused([each for each in setups if each.refusals and kept is loading])
        ]
        return [
            replace(
                group[-1],
                versions=tuple(release for each in group for release in each.versions),
                findings=[
                    *(Finding(text, "fails") for text in _refused(group)),
                    *dict.fromkeys(finding for each in group for finding in each.findings),
                    *notes,
                ],
            )
            for group in groups.values()
        ]

    @property
    def release(self) -> Release:
        """The newest of its releases."""
        return self.versions[-1]

    @property
    def releases(self) -> str:
        """Its releases in words, such as 'Jazzy 1.3.12 to 1.3.13, and 1.5'."""
        return in_words(self.versions)

    def has(self, level: Level) -> bool:
        """Tell whether any finding is of this level."""
        return any(each.level == level for each in self.findings)

    @property
    def period(self) -> float:
        """The time between commands, in s."""
        return 1 / self.smoother.smoothing_frequency

    @property
    def waits_for_odometry(self) -> bool:
        """Whether the monitor holds each command until the next odometry transform."""
        return self.monitor.settings.base_shift_correction

    def timeout(self, source: str) -> float:
        """Return the age (s) beyond which a source's scan stops the robot, or else is dropped."""
        own = self.monitor.sources[source].source_timeout
        timeout = self.monitor.settings.source_timeout if own is None else own
        return math.inf if self.release.stale_stops and not timeout else timeout

    def stale_stops(self, source: str) -> bool:
        """Tell whether an old or missing scan stops the robot. Otherwise it just gives no points."""
        return self.release.stale_stops and self.timeout(source) < math.inf

    def spelled(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Respell the monitor's dotted parameters, given with `points` as (x, y) and with `min_points`."""
        spelled = self.release.spelled(changes)
        for zone in self.monitor.zones:  # every release prefers a `max_points` that the file already has
            if zone.settings.max_points is not None and f"{zone.name}.min_points" in spelled:
                spelled[f"{zone.name}.max_points"] = spelled.pop(f"{zone.name}.min_points") - 1
        return spelled

    def _behaviour(self) -> str:
        """Return a text that two setups share if no command, scan or verdict can tell them apart."""
        zones = [
            (zone.shapes, zone.sources, zone.min_points, zone.trigger, zone.release)
            for zone in self.monitor.zones
        ]
        rules = [(zone.by_magnitude, zone.limits_axes_apart) for zone in self.monitor.zones]
        timeouts = [(self.timeout(source), self.stale_stops(source)) for source in self.lidars]
        serious = [finding for finding in self.findings if finding.level != "note"]
        return repr((zones, rules, self.monitor.exclusions, timeouts, serious, bool(self.refusals)))


def _refused(setups: Sequence[Nav2Setup]) -> list[str]:
    """Say for each cause which releases would not start."""
    causes = dict.fromkeys(why for each in setups for why in each.refusals)
    return [
        f"Nav2 {in_words([each.release for each in setups if why in each.refusals])} would not start. {why}"
        for why in causes
    ]


def _feed(
    monitor: CollisionMonitor, topics: Collection[str], namespace: PurePosixPath
) -> tuple[dict[str, str], list[Finding]]:
    """Return the sensor's topic for each source that has one, and name the sources and sensors left over.

    `topics` are those of lidars, unless it maps each to the type of source that can read it.
    """
    kinds = topics if isinstance(topics, Mapping) else dict.fromkeys(topics, "scan")
    sensors = {"scan": "lidar", "pointcloud": "depth camera", "range": "range sensor"}
    lidars, unfed = {}, {}
    for name, source in monitor.sources.items():
        alike = (topic for topic, kind in kinds.items() if kind == source.type)
        feeding = [topic for topic in alike if _same_topic(topic, source.topic, namespace)]
        if source.type not in sensors:
            unfed[name] = f"it is a {source.type}, and only scans, point clouds and ranges are modelled"
        elif source.type == "pointcloud" and source.use_global_height:
            unfed[name] = "use_global_height needs a field 'height', which a depth camera's cloud lacks"
        elif feeding:
            lidars[name] = source.topic if source.topic in feeding else feeding[0]
        else:
            unfed[name] = (
                f"it is a {source.type}, and no {sensors[source.type]} has the topic {source.topic!r}"
            )
    needed = {
        name for zone in monitor.zones if lidars.keys().isdisjoint(zone.sources) for name in zone.sources
    }
    findings = [
        Finding(f"The source {name!r} is left out: {why}.", "conditional" if name in needed else "note")
        for name, why in unfed.items()
    ]
    findings += [
        Finding(
            f"After Humble, the source {name!r} stops the robot whenever its reading is out of its limits. "
            "A sensor that reads infinity when nothing is in range keeps it from driving."
        )
        for name in lidars
        if monitor.sources[name].type == "range"
    ]
    unread = (topic for topic in topics if topic not in lidars.values())
    text = "The {} on {!r} protects nothing: no source of the monitor reads it."
    return lidars, findings + [Finding(text.format(sensors[kinds[topic]], topic)) for topic in unread]


def _same_topic(lidar: str, source: str, namespace: PurePosixPath) -> bool:
    """Compare topics within the node's namespace, which a launch file may also add or leave out."""
    return namespace / lidar == namespace / source or lidar.strip("/") == source.strip("/")
