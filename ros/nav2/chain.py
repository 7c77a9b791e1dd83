"""From the controller's command to the base's: a file's velocity smoother, then its collision monitor."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Protocol, Self

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.common.geometry import STANDSTILL, Twist
from brakelab.common.saving.whole_files import PathLike
from brakelab.ros.nav2.monitor import CollisionMonitor
from brakelab.ros.nav2.settings import (
    CostmapSettings,
    Omission,
    SettingsReader,
    SmootherSettings,
)
from brakelab.ros.nav2.smoother import VelocitySmoother
from brakelab.ros.parameters.files import ParameterFile

INSTANT = 1e-9  # s
NO_SMOOTHER = Omission(
    "The file has no velocity_smoother, so it got Nav2's default, with a top speed of 0.5 m/s."
)


class Reading(Protocol):
    """A source's latest message."""

    @property
    def time(self) -> float:
        """Its stamp, in s."""

    def points(self, pose: Sequence[float] | None = None) -> Floats:
        """Return the (x, y) of each point in the robot's frame: at that time, or once it is at `pose`."""


@dataclass(frozen=True)
class Nav2Setup:
    """A parameter file, fitted to a robot's lidars. `lidars` gives the topic that feeds each source."""

    smoother: SmootherSettings
    monitor: CollisionMonitor
    lidars: dict[str, str]
    omissions: list[Omission]

    @classmethod
    def read(
        cls, path: PathLike, topics: Collection[str], footprint: Sequence[tuple[float, float]] | None = None
    ) -> Self:
        """Read a file for a robot with lidars on these `topics`.

        `footprint` stands in for the outline of a costmap that the file does not hold.
        """
        try:
            return cls._of(ParameterFile(path), topics, footprint)
        except InputError as error:
            raise InputError(f"Cannot use '{path}': {error}") from None

    @classmethod
    def _of(
        cls, file: ParameterFile, topics: Collection[str], footprint: Sequence[tuple[float, float]] | None
    ) -> Self:
        if not (node := file.find("collision_monitor", "polygons")):
            raise InputError("it has no 'collision_monitor:' with 'ros__parameters:' under it.")
        telltales = ("smoothing_frequency", "max_velocity")
        named = next(
            filter(None, (file.find("velocity_smoother", key, node.parent) for key in telltales)), None
        )
        reader = SettingsReader(
            "velocity_smoother", file.parameters(named or node.parent / "velocity_smoother")
        )
        smoother = reader.read(SmootherSettings)
        if not named and "max_velocity" not in smoother.model_fields_set:
            reader.omissions.append(NO_SMOOTHER)
        if smoother.max_accel[1] and (smoother.max_velocity[1] or smoother.min_velocity[1]):
            reader.omit("The smoother allows sideways motion, which is not modelled.", unsafe=True)

        def outlines(topic: str) -> list[tuple[float, float]] | None:
            costmap = file.find(PurePosixPath(topic).parent.name, "", node.parent)
            if costmap and topic.endswith("/published_footprint"):
                return _published(
                    SettingsReader(costmap.name, file.parameters(costmap)).read(CostmapSettings)
                )
            if footprint:
                reader.omit(f"Nothing in the file publishes {topic!r}, so the robot's outline stands in.")
            return list(footprint) if footprint else None

        monitor = CollisionMonitor.from_parameters(file.parameters(node), outlines)
        lidars = {}
        for name, source in monitor.sources.items():
            feeding = [topic for topic in topics if _same_topic(topic, source.topic, node.parent)]
            if source.type != "scan":
                reader.omit(
                    f"The source {name!r} is left out: it is a {source.type}, and only scans are modelled."
                )
            elif feeding:
                lidars[name] = source.topic if source.topic in feeding else feeding[0]
            else:
                reader.omit(f"The source {name!r} is left out: no [[lidars]] has the topic {source.topic!r}.")
        for topic in topics:
            if topic not in lidars.values():
                reader.omit(f"The lidar on {topic!r} protects nothing: no source of the monitor reads it.")
        return cls(smoother, monitor, lidars, monitor.omissions + reader.omissions)

    @property
    def period(self) -> float:
        """The time between commands, in s."""
        return 1 / self.smoother.smoothing_frequency

    def timeout(self, source: str) -> float:
        """Return the age (s) beyond which a source's scan stops the robot."""
        own = self.monitor.sources[source].source_timeout
        return (self.monitor.settings.source_timeout if own is None else own) or math.inf


class Nav2Chain:
    """One run of a setup, whose smoother starts at `velocity`. `monitor` tells the shapes in use."""

    def __init__(self, setup: Nav2Setup, velocity: Twist = STANDSTILL) -> None:
        self.setup, self.monitor = setup, setup.monitor.fresh()
        self.smoothed = self._sent = velocity
        self._smoother = VelocitySmoother(setup.smoother, velocity)
        self._timeouts = {source: setup.timeout(source) for source in setup.lidars}
        self._wanted, self._heard, self._due = STANDSTILL, -math.inf, -math.inf

    def step(
        self,
        time: float,
        command: Twist | None,
        pose: Sequence[float],
        velocity: Twist,
        scans: Mapping[str, Reading],
    ) -> Twist:
        """Return the base's command at `time` (s), after every tick of the smoother that is due by then.

        `command` is the controller's, or None if it has sent no new one. `pose` and `velocity` are the
        odometry's, and `scans` holds the latest that has arrived on each lidar's topic.
        """
        if command is not None:
            self._wanted, self._heard = command, time
        elif time - self._heard > self.setup.smoother.velocity_timeout:
            self._wanted = STANDSTILL
        if self._due == -math.inf:
            self._due = time
        if self._due <= time + INSTANT:
            while self._due <= time + INSTANT:
                self.smoothed = self._smoother.tick(self._wanted, velocity)
                self._due += self.setup.period
            self._sent = self.monitored(self.smoothed, time, pose, scans)
        return self._sent

    def monitored(
        self, command: Twist, time: float, pose: Sequence[float], scans: Mapping[str, Reading]
    ) -> Twist:
        """Return what the monitor alone makes of a command."""
        points = {}
        for source, topic in self.setup.lidars.items():
            scan = scans.get(topic)
            if (time - scan.time if scan else math.inf) > self._timeouts[source] + INSTANT:
                self.monitor.acting = f"{source}.source_timeout"
                return STANDSTILL
            if scan:
                shifted = scan.points(pose if self.monitor.settings.base_shift_correction else None)
                points[source] = shifted.view(complex)[:, 0]
        return self.monitor.filter_sources(command, points)


def _published(costmap: CostmapSettings) -> list[tuple[float, float]]:
    """Return a costmap's padded outline. It has 16 corners if only a radius is given."""
    ring = costmap.robot_radius * np.exp(2j * np.pi * np.arange(16) / 16)
    corners = np.array(costmap.footprint) if len(costmap.footprint) > 2 else np.c_[ring.real, ring.imag]
    return [(x, y) for x, y in (corners + costmap.footprint_padding * np.sign(corners)).tolist()]


def _same_topic(lidar: str, source: str, namespace: PurePosixPath) -> bool:
    """Compare topics within the node's namespace, which a launch file may also add or leave out."""
    return namespace / lidar == namespace / source or lidar.strip("/") == source.strip("/")
