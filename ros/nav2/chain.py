"""From the controller's command to the base's: a file's velocity smoother, then its collision monitor."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, Self

from brakelab.common.arrays import Floats
from brakelab.common.geometry import STANDSTILL, Twist
from brakelab.ros.nav2.monitor import CollisionMonitor
from brakelab.ros.nav2.settings import SourceSettings
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.ros.nav2.smoother import VelocitySmoother

INSTANT = 1e-9  # s


class Intake(NamedTuple):
    """How a source turns a cloud or a range into points. No zone counts more than `most` in one place."""

    settings: SourceSettings = SourceSettings()
    base_frame: str = ""  # from which its heights are measured, if not from the floor
    most: int = 1

    @classmethod
    def of(cls, monitor: CollisionMonitor, source: str) -> Self:
        """Return that of a monitor's source."""
        most = max((zone.min_points for zone in monitor.zones), default=1)
        return cls(monitor.sources[source], monitor.settings.base_frame_id, max(most, 1))


class Reading(Protocol):
    """A source's latest message."""

    @property
    def time(self) -> float:
        """Its stamp, in s."""

    def points(self, pose: Sequence[float] | None = None) -> Floats:
        """Return the (x, y) of each point in the robot's frame: at that time, or once it is at `pose`."""

    def taken_in(self, intake: Intake) -> "Reading | None":
        """Return a cloud or a range as a source's points, or None if that finds it invalid."""


class Nav2Chain:
    """One run of a setup, whose smoother starts at `velocity`. `monitor` tells the shapes in use."""

    def __init__(self, setup: Nav2Setup, velocity: Twist = STANDSTILL) -> None:
        self.setup, self.monitor = setup, setup.monitor.fresh()
        self.smoothed = self._sent = velocity
        self._smoother = VelocitySmoother(setup.smoother, velocity)
        self._sources = [
            (source, topic, setup.timeout(source) + INSTANT, setup.stale_stops(source))
            for source, topic in setup.lidars.items()
        ]
        self._intakes = {
            name: Intake.of(self.monitor, name)
            for name in setup.lidars
            if self.monitor.sources[name].type != "scan"
        }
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
        odometry's, and `scans` holds the latest that has arrived on each sensor's topic.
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
                if self._due > time + INSTANT or self.monitor.counts_commands:
                    self._sent = self.monitored(self.smoothed, time, pose, scans)
        return self._sent

    def monitored(
        self, command: Twist, time: float, pose: Sequence[float], scans: Mapping[str, Reading]
    ) -> Twist:
        """Return what the monitor alone makes of a command."""
        points = {}
        for source, topic, timeout, stale_stops in self._sources:
            scan = scans.get(topic)
            if scan and source in self._intakes:
                scan = scan.taken_in(self._intakes[source])
            if scan and time - scan.time <= timeout:
                shifted = scan.points(pose if self.monitor.settings.base_shift_correction else None)
                points[source] = shifted.view(complex)[:, 0]
            elif stale_stops:
                self.monitor.acting = f"{source}.source_timeout"
                return STANDSTILL
        return self.monitor.filter_sources(command, points)
