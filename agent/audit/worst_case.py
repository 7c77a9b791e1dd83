"""The world at its worst: the conditions for the longest stop, and the least that its lidars may see.

Each thing that is drawn gets an equal share of the risk, and is taken so far out that worse is that rare.
"""

import cmath
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from itertools import count
from statistics import NormalDist

import numpy as np

from brakelab.agent.audit.lanes import PIECE_RADIUS
from brakelab.agent.audit.shared_runs import Command, Track, seen_from
from brakelab.common.arrays import Floats, Mask
from brakelab.common.geometry import Pose
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.ros.nav2.zones import Points
from brakelab.sim.engine.floor import worst_floors
from brakelab.sim.scene.beams import Fan
from brakelab.sim.scene.scanner import Scan
from brakelab.sim.sensors.sensor import spread
from brakelab.worlds import Conditions, World, draws
from brakelab.worlds.distributions import quantile
from brakelab.worlds.scene_keys import Lidar

RAYS = 4  # cast for each beam, so that no luck in where the beams fall can count
SCANS_IN_A_STOP = 20  # any of which an outlier may spoil
NEAR_TIPPING = 0.4
MOVING = ("robot.", "brake.", "floor.", "sensor.speed_error")  # the keys that change how the robot moves


class WorstSight:
    """One lidar with its oldest scan (`age`, s), its longest readings, and its beams falling worst."""

    def __init__(self, world: World, lidar: Lidar, share: float, timeout: float) -> None:
        self.lidar, self.sensor, self.beam_step = lidar, world.sensor_of(lidar), Fan(lidar).step
        bias = world.sensor.range_bias if lidar.range_bias is None else lidar.range_bias
        self._biases = quantile(bias, share), quantile(bias, 1 - share)
        self._sigmas, self.mount = NormalDist().inv_cdf(1 - share), complex(*lidar.position)
        dropouts = self.sensor.dropout_rate
        periods = math.ceil(math.log(share) / math.log(dropouts)) if dropouts else 1
        self.age_unchecked = self.sensor.delay + periods / self.sensor.rate
        self.age = min(self.age_unchecked, timeout)  # an older one stops the robot

    def error(self, distance: float) -> tuple[float, float]:
        """Return the least and the most (m) that is added to a reading."""
        noise = self._sigmas * spread(self.sensor, distance) + self.sensor.quantisation / 2
        return self._biases[0] - noise, self._biases[1] + noise

    def rays(self, centre: complex, most: int = 10**4) -> tuple[Floats, Floats]:
        """Return the bearing and the reading of up to `most` rays on a piece, in the robot's frame."""
        distance, bearing = cmath.polar(centre - self.mount)
        half = math.asin(min(PIECE_RADIUS / max(distance, 1e-9), 1))
        gaps = min(int(2 * half * RAYS / self.beam_step), most)
        offsets = (np.arange(gaps + 1) - gaps / 2) * (2 * half / max(gaps, 1))
        across = distance * np.sin(offsets)
        true = distance * np.cos(offsets) - np.sqrt(np.maximum(PIECE_RADIUS**2 - across * across, 0))
        (short, long), (nearest, farthest) = self.error(distance), self.lidar.range
        seen = (true >= nearest - min(short, 0)) & (true <= farthest - max(long, 0))
        if self.lidar.field_of_view < 360:
            seen &= self._in_view(offsets + bearing)
        return offsets[seen] + bearing, true[seen] + long

    def reads(self, places: Points, rays: int) -> tuple[Mask, Points]:
        """Tell where a piece surely gets so many rays, and how far off its points may seem to lie."""
        offsets = places - self.mount
        distances = np.maximum(np.abs(offsets), 1e-9)
        (short, long), (nearest, farthest) = self.error(distances.max(initial=0.0)), self.lidar.range
        enough = 2 * PIECE_RADIUS * RAYS / self.beam_step / (rays + RAYS) - PIECE_RADIUS
        sure = (distances >= nearest - min(short, 0)) & (distances <= min(farthest - max(long, 0), enough))
        if self.lidar.field_of_view < 360:
            half = np.arcsin(np.minimum(PIECE_RADIUS / distances, 1))
            sure &= np.all([self._in_view(np.angle(offsets) + side * half) for side in (-1, 0, 1)], axis=0)
        return sure, places + offsets / distances * long

    def faces(self, centre: complex) -> bool:
        """Tell whether a piece is mostly within the field of view, and not too near to read."""
        distance, bearing = cmath.polar(centre - self.mount)
        readable = distance - PIECE_RADIUS / 2 + min(self.error(distance)[0], 0) >= self.lidar.range[0]
        return readable and bool(self._in_view(np.array(bearing)))

    def _in_view(self, bearings: Floats) -> Mask:
        edge = math.cos(math.radians(self.lidar.field_of_view) / 2)
        return np.asarray(np.cos(bearings - math.radians(self.lidar.heading)) >= edge)


class WorstCase:
    """The worst conditions and scans of a world at a risk. `setup` counts rays in place of beams."""

    def __init__(self, world: World, setup: Nav2Setup, track: Track, risk: float) -> None:
        self.world, self._track = world, track
        laws = draws.distributions(world)
        moving = {
            key: law
            for key, law in laws.items()
            if key.startswith(MOVING) and not key.endswith(("distance", "length"))
        }
        lidars = [lidar for lidar in world.fitted_lidars if lidar.topic in setup.lidars.values()]
        sensors = list(map(world.sensor_of, lidars))
        faults = sum(bool(rate) for s in sensors for rate in (spread(s, 1.0), s.dropout_rate, s.outlier_rate))
        self.share = risk / max(len(moving) + faults + sum(key.endswith("range_bias") for key in laws), 1)
        self._ends = {
            key: law.quantile(np.array([self.share, 1 - self.share])) for key, law in moving.items()
        }
        self._outliers = max((sensor.outlier_rate for sensor in sensors), default=0.0)
        timeouts = {topic: setup.timeout(source) for source, topic in setup.lidars.items()}
        self.sights = [WorstSight(world, lidar, self.share, timeouts[lidar.topic]) for lidar in lidars]
        monitor = setup.monitor
        zones = [
            replace(zone, min_points=RAYS * self.beams_for(zone.min_points) + 1) for zone in monitor.zones
        ]
        self.setup = replace(setup, monitor=replace(monitor, zones=zones))
        self._most_rays = 12 * max((zone.min_points for zone in zones), default=1)

    def beams_for(self, points: int) -> int:
        """Return how many beams must hit the piece to give so many points that are no outliers."""
        from scipy.special import bdtr

        if not (self._outliers and points):
            return points
        return next(
            n
            for n in count(points)
            if bdtr(points - 1, n, 1 - self._outliers) <= self.share / SCANS_IN_A_STOP
        )

    def scans(self, time: float, pose_at: Callable[[float], Pose], piece: complex) -> Mapping[str, Scan]:
        """Return what the lidars have shown of a piece by `time`, stamped too late for any time-out."""
        found = []
        for sight in self.sights:
            pose = pose_at(time - sight.age)
            bearings, readings = sight.rays(seen_from(pose, piece), self._most_rays)
            found.append(
                Scan(
                    sight.lidar.topic,
                    math.inf,
                    readings,
                    bearings,
                    (sight.mount.real, sight.mount.imag),
                    pose,
                )
            )
        found.sort(key=lambda scan: -len(scan.ranges))
        for scan in found[1:]:  # parts of a beam from two lidars do not make a whole one
            scan.ranges[np.argsort(scan.ranges)[:RAYS]] = np.inf
        return {scan.topic: scan for scan in found}

    def conditions(self, command: Command) -> list[Conditions]:
        """Return the conditions for the longest stop from a command, and for the harshest if that matters."""
        simulator = self._track.simulator
        reach = max(math.hypot(*corner) for corner in simulator.footprint)
        self._track.live = None

        def floor(corner: tuple[bool, ...], grippy: bool) -> Conditions:
            values = {
                key: ends[[int(high)]] for (key, ends), high in zip(self._ends.items(), corner, strict=True)
            }
            return worst_floors(next(draws.conditions(self.world, values, 1)))[grippy]

        @cache
        def length_and_tilt(conditions: Conditions) -> tuple[float, float]:
            stop = simulator.turning_stop(conditions, *command)
            if stop.outcome == "unheld":
                stop = simulator.turning_stop(conditions, command[0], 0.0)
                return 1e6 + stop.distance, stop.tilt
            self._track.work += len(stop.path.knots)
            length = stop.distance + reach * abs(stop.end.heading)
            return (math.inf if stop.outcome == "timeout" else length), stop.tilt

        def climb(harsh: bool) -> Conditions:
            best = tuple(
                key.endswith(("latency", "rise_time", "slope", "error")) != harsh for key in self._ends
            )
            for index in range(len(best)):
                flipped = (*best[:index], not best[index], *best[index + 1 :])
                best = max(
                    best, flipped, key=lambda corner: round(length_and_tilt(floor(corner, harsh))[harsh], 4)
                )
            return floor(best, harsh)

        longest, harshest = climb(harsh=False), climb(harsh=True)
        matters = command[1] or length_and_tilt(harshest)[1] > NEAR_TIPPING
        return [longest, harshest] if matters and harshest != longest else [longest]
