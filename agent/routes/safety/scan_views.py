"""What one scan shows for sure, allowing for its errors."""

import cmath
import math

import numpy as np
import shapely

from brakelab.common.arrays import Floats, Mask
from brakelab.common.errors import InputError
from brakelab.common.geometry import Points, as_pairs
from brakelab.sim.sensors.scan import Scan
from brakelab.sim.sensors.source import ErrorBounds, Source

LEAST_DEPTH = 1e-4  # m that count as free along any beam, which keeps the outline a simple polygon
RARE_OUTLIERS = 0.02  # of the beams: up to this share three beams outvote them, and beyond it seven


class View:
    """A lidar's scan in the scene's frame. `returns` has the nearest that each thing which it met can be."""

    def __init__(self, lidar: Source, bounds: ErrorBounds, scan: Scan) -> None:
        span, stated = (each[-1] - each[0] for each in (scan.angles, lidar.angles))
        if len(scan.ranges) != lidar.beams or abs(span - stated) > lidar.spacing / 10:
            raise InputError(
                f"The scan '{scan.topic}' has {len(scan.ranges)} ranges over {span:.3f} rad, and its lidar "
                f"has {lidar.beams} over {stated:.3f} rad, from right to left. Mend its table in [[lidars]]."
            )
        self.time, self.origin, self._fan = scan.time, scan.pose.to_world(lidar.mount), lidar.fan
        self.pose, turned = scan.pose, scan.pose.heading + scan.angles[0] - lidar.fan.angles[0]
        self._directions = cmath.rect(1, turned) * lidar.fan.directions
        ranges = np.fmax(scan.ranges, -np.inf)  # a reading that is NaN shows nothing either
        votes = 1 if not bounds.outlier_rate else 3 if bounds.outlier_rate <= RARE_OUTLIERS else 7
        if votes > 1:
            from scipy.ndimage import median_filter

            ranges = median_filter(ranges, votes, mode="wrap" if lidar.fan.all_round else "mirror")
        self._spread = votes * lidar.fan.step  # rad that a thing must span to be sure to show
        read = ranges.clip(0, lidar.farthest)
        least = np.maximum(read - bounds.error(read)[1], lidar.nearest)
        self._least = np.where(lidar.hidden | (ranges < 0), 0.0, least)  # m that each beam surely got
        met = ~lidar.hidden & (ranges < np.inf) & ~np.isnan(scan.ranges)
        self.returns: Points = self.origin + self._directions[met] * self._least[met]

    def free_floor(self, width: float) -> shapely.Polygon:
        """Return the floor that holds no part of anything so many metres across."""
        least, sides = (np.append(each, each[:1]) for each in (self._least, self._directions))
        # Far off, it could stand between two beams. Nearer, it can bulge in by half the gap between them.
        depths = np.minimum(np.minimum(least[:-1], least[1:]), width / self._spread) / (1 + self._spread / 2)
        depths = np.maximum(depths, LEAST_DEPTH)
        edge = np.column_stack([sides[:-1] * depths, sides[1:] * depths])
        if not self._fan.all_round:
            edge[-1] = 0
        return shapely.Polygon(as_pairs(self.origin + edge.ravel()))

    def depths(self, radius: float) -> Floats:
        """Return the metres along each beam within which it enters any disc that is nearest to that beam."""
        aside = (self._least + radius) * self._spread / 2
        entered = self._least + np.sqrt(np.maximum(radius**2 - aside**2, 0.0))
        return np.where(self._least > 0, np.minimum(entered, 2 * radius / self._spread), 0.0)

    def bounds(self, depths: Floats) -> tuple[float, float, float, float]:
        """Return the left, bottom, right and top of a box that holds the beams, out to these depths."""
        tips = np.append(self.origin + self._directions * depths, self.origin)
        return tips.real.min(), tips.imag.min(), tips.real.max(), tips.imag.max()

    def is_within(self, depths: Floats, places: Points) -> Mask:
        """Tell which places lie in its field of view, and short of the depth of the beam nearest to them."""
        offsets, step = (places - self.origin) / self._directions[0], self._fan.step
        bearings = np.arctan2(offsets.imag, offsets.real) + step / 2
        beams = ((bearings + math.tau * (bearings < 0)) / step).astype(int)
        return np.asarray(np.abs(offsets) < np.append(depths, 0.0).take(beams, mode="clip"))
