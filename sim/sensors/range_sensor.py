"""Sonars and the like: one reading of the nearest thing in a cone, which the monitor spreads over an arc."""

import math

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Points
from brakelab.ros.nav2.chain import Intake
from brakelab.sim.robot.body import Body
from brakelab.sim.scene.surroundings import PIECE_HEIGHT
from brakelab.sim.sensors.beams import Fan
from brakelab.sim.sensors.scan import Scan
from brakelab.sim.sensors.source import RAYS, ErrorBounds, Source
from brakelab.worlds import World
from brakelab.worlds.sensor_keys import RangeSensor

PROBE_STEP = 0.25  # degrees between the beams that search the cone; they find a test piece up to 16 m away
ENOUGH = 16 * RAYS  # rays across a piece in the worst case; fewer overstate its distance by over a millimetre


class RangeSource(Source):
    """Its cone counts as flat, at its own height."""

    kind = "range"

    def __init__(self, world: World, sensor: RangeSensor, key: str, body: Body | None) -> None:
        super().__init__(world, sensor, key, body)
        self._saturates, self.beams, self.angles = sensor.saturates, 1, np.array([self.heading])

    def _make_fan(self) -> Fan:
        return Fan(math.ceil(self.table.field_of_view / PROBE_STEP) + 1, self.table.field_of_view)

    def distances(self, true: Floats) -> Floats:
        """Return the nearest."""
        return np.array([true[~self.hidden].min(initial=np.inf)])

    def message(self, scan: Scan, height: float) -> Scan:
        """Return the reading, which the monitor turns into points."""
        ranges = scan.ranges.clip(None, self.farthest) if self._saturates else scan.ranges
        return scan._replace(ranges=ranges, as_taken_in=self._as_points)

    def arc(self, intake: Intake) -> Floats:
        """Return the angle (rad) on the robot of each point that the monitor makes of a reading."""
        half, step = math.radians(self.table.field_of_view) / 2, intake.settings.obstacles_angle
        return np.asarray(self.heading + np.append(np.arange(-half, half - 1e-6, step), half))

    def _as_points(self, scan: Scan, intake: Intake) -> Scan | None:
        angles = self.arc(intake)
        valid = np.isfinite(scan.ranges[0])
        return scan._replace(ranges=scan.ranges.repeat(len(angles)), angles=angles) if valid else None

    def bounds(self, chance: float, each_reading: float | None = None) -> "RangeErrorBounds":
        """Return its worst case."""
        return RangeErrorBounds(self, chance, each_reading or chance)


class RangeErrorBounds(ErrorBounds):
    """A reading out of its limits gives no points here, though it may stop the robot."""

    def __init__(self, source: RangeSource, chance: float, each_reading: float) -> None:
        super().__init__(source, chance, each_reading)
        # An outlier spoils the whole arc, so it is as bad as a lost message.
        self.age = self._oldest(chance, 1 - (1 - source.errors.dropout_rate) * (1 - self.outlier_rate))
        self.outlier_rate, self._arc = 0.0, np.exp(1j * source.arc(source.intake)).repeat(RAYS)

    def rays(
        self, centres: Points, radius: float, most: int, height: float = PIECE_HEIGHT
    ) -> tuple[Points, Points]:
        """Return the arcs of the least and the greatest reading, with `RAYS` rays for each point."""
        source, distance = self._source, np.abs(centres - self._source.mount)
        # Of any `RAYS` + 1 neighbouring rays, one is a real beam.
        readings = np.sort(abs(super().rays(centres, radius, ENOUGH, height)[1] - source.mount))
        greatest = readings[:, RAYS] if readings.shape[1] > RAYS else distance * np.nan
        least = distance - radius + self.error(distance)[0]
        valid = (np.minimum(least, distance - radius) >= source.nearest) & ~np.isnan(greatest)
        short, long = (np.where(valid, each, np.nan)[:, None] * self._arc for each in (least, greatest))
        return source.mount + short, source.mount + long
