"""Depth cameras and lidars of several layers: a fan of columns, each of which gives many points."""

import math
from functools import partial

import numpy as np

from brakelab.common.arrays import Floats, Integers
from brakelab.common.geometry import Points
from brakelab.ros.nav2.chain import Intake
from brakelab.sim.robot.body import Body
from brakelab.sim.scene.surroundings import PIECE_HEIGHT
from brakelab.sim.sensors.beams import Fan
from brakelab.sim.sensors.scan import Scan
from brakelab.sim.sensors.shadows import horizons
from brakelab.sim.sensors.source import ErrorBounds, Source
from brakelab.worlds import World
from brakelab.worlds.sensor_keys import DepthCamera

# Of a ray that counts. Steeper ones see nearer to the robot, but a pitched camera's columns then count as
# farther apart.
STEEPEST = math.radians(70)


class CloudSource(Source):
    """A camera's columns all count as far apart as its widest two, so that it never gives too many points."""

    kind = "pointcloud"

    def __init__(self, world: World, camera: DepthCamera, key: str, body: Body | None) -> None:
        self._camera, self._base_heights = camera, body.base_heights if body else {}
        self._pitch, tall = math.radians(camera.pitch), math.radians(camera.vertical_view)
        limits = np.clip([-self._pitch - tall / 2, -self._pitch + tall / 2], -STEEPEST, STEEPEST)
        self._view_slopes = np.tan(limits)
        rows = np.linspace(-tall, tall, camera.rows) / 2 * (camera.rows > 1) - self._pitch
        self._rows = np.tan(rows[abs(rows) < STEEPEST])
        self._row_step = 2 * math.tan(tall / 2) / camera.rows  # in an image 1 m from the pinhole
        super().__init__(world, camera, key, body)
        self.farthest = camera.range[1]
        self.nearest *= math.cos(self._pitch) if camera.pinhole else 1.0
        self._horizons = horizons(body.parts if body else (), self.pose, camera.height, self.fan, self.hidden)

    def _make_fan(self) -> Fan:
        camera = self._camera
        if not camera.pinhole:
            return Fan(camera.columns, camera.field_of_view)
        pixel = 2 * math.tan(math.radians(camera.field_of_view) / 2) / camera.columns
        # Only those bearings count that a pitched camera sees from the top of its image to the bottom.
        narrowing = math.cos(self._pitch) + abs(math.sin(self._pitch)) * self._row_step * camera.rows / 2
        view = 2 * math.atan(pixel * (camera.columns - 1) / 2 / narrowing)
        # In its steepest row, neighbouring pixels differ most in bearing.
        step = pixel * max(
            math.cos(self._pitch) + abs(math.sin(self._pitch)) * max(abs(self._view_slopes)), 1
        )
        return Fan(math.floor(view / step) + 1, math.degrees(view or step))

    def hits(self, ranges: Floats, angles: Floats, height: float) -> Integers:
        """Return how many points of a column lie on the thing, in clear view, and in the monitor's limits."""
        camera, settings = self._camera, self.intake.settings
        base = self._base_heights.get(self.intake.base_frame.rpartition("/")[2], 0.0)
        ranges, ahead = np.maximum(ranges, 1e-6), np.cos(angles)
        # Each limit is a slope: the metres above the camera for each metre away.
        low = (max(base + settings.min_height, 0.0) - camera.height) / ranges
        high = (min(base + settings.max_height, height) - camera.height) / ranges
        low, high = np.maximum(low, self._horizons[0]), np.minimum(high, self._horizons[1])
        low, high = low + self._tilt, high - self._tilt
        # Where `min_range` cuts the middle out of a column, only the part below the camera counts.
        high = np.where(
            ranges < settings.min_range, np.minimum(high, -_slope(ranges, settings.min_range)), high
        )
        if camera.pinhole:
            # Its range is a depth along its axis. For a level camera these limits are all or nothing.
            first, second = (
                (ahead * math.cos(self._pitch) - depth / ranges) / (math.sin(self._pitch) or 1e-9)
                for depth in camera.range
            )
            low = np.maximum(np.maximum(low, ahead * self._view_slopes[0]), np.minimum(first, second))
            high = np.minimum(np.minimum(high, ahead * self._view_slopes[1]), np.maximum(first, second))
            top, bottom = (np.tan(np.arctan2(each, ahead) + self._pitch) for each in (high, low))
            return (np.where(high > low, top - bottom, 0) // (self._row_step or math.inf)).astype(np.int64)
        steepest = _slope(ranges, self.farthest)
        low, high = np.maximum(low, -steepest), np.minimum(high, steepest)
        return (self._rows.searchsorted(high, "right") - self._rows.searchsorted(low)).clip(0)

    def reach(self, height: float) -> float:
        """Return infinity, since `hits` tells which of its rows meet a thing."""
        return math.inf

    def message(self, scan: Scan, height: float) -> Scan:
        """Return the columns, which the monitor turns into points."""
        return super().message(scan, height)._replace(as_taken_in=partial(self._as_points, height))

    def _as_points(self, height: float, scan: Scan, intake: Intake) -> Scan:
        met = np.isfinite(scan.ranges)
        counts = self.read_by(intake).hits(scan.ranges[met], self.fan.angles[met], height)
        ranges, angles = (
            each[met].repeat(counts.clip(0, intake.most)) for each in (scan.ranges, scan.angles)
        )
        return scan._replace(ranges=ranges, angles=angles)

    def bounds(self, chance: float, each_reading: float | None = None) -> "CloudErrorBounds":
        """Return its worst case."""
        return CloudErrorBounds(self, chance, each_reading or chance)


def _slope(ranges: Floats, length: float) -> Floats:
    """Return the slope of a ray of some length (m) that ends at each of these level distances."""
    return np.asarray(np.sqrt(np.maximum(length**2 - ranges**2, 0.0)) / ranges)


class CloudErrorBounds(ErrorBounds):
    """A lidar's worst case, whose beams are columns."""

    def rays(
        self, centres: Points, radius: float, most: int, height: float = PIECE_HEIGHT
    ) -> tuple[Points, Points]:
        """Return the rays of the columns that hold a point."""
        short, long = super().rays(centres, radius, most, height)
        empty = self._hits(short, long, height) == 0
        return np.where(empty, np.nan, short), np.where(empty, np.nan, long)

    def points_per_beam(self, short: Points, long: Points) -> Integers | int:
        """Return the fewest points of any column, or one where an outlier may spoil a whole column."""
        if self.outlier_rate:
            return 1
        hits = self._hits(short, long, PIECE_HEIGHT)
        return np.asarray(hits.min(axis=1, where=hits > 0, initial=max(hits.max(initial=0), 1)))

    def _hits(self, short: Points, long: Points, height: float) -> Integers:
        seen, hits = ~np.isnan(long), np.zeros(long.shape, np.int64)
        ends = (self._source.pose.to_local(each[seen]) for each in (short, long))
        hits[seen] = np.minimum(*(self._source.hits(np.abs(each), np.angle(each), height) for each in ends))
        return hits
