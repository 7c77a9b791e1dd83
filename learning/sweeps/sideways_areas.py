"""Where a holonomic robot may stop from any twist, between the commands of a coarse grid.

A stop grows convexly with each part of its command, so a blend of the stops around it errs long.
"""

from collections.abc import Mapping
from itertools import product

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Twist, arcs, composed, directions, outermost
from brakelab.learning.sweeps.pose_regions import MIRROR

BLENDED = directions(3)  # in which regions are matched up. More would lose less than the 1% that these do
BULGE = 0.25  # a steady ramp needs 1/6. The rest is for a brake that fades, and a chord for a path's length


class SidewaysAreas:
    """Takes the regions of poses from twists to the `left`, and those of (speed, turn rate) that go `ahead`.

    A command that the robot too often fails to stop from has none. `lines` are those of the grid.
    """

    def __init__(
        self, left: Mapping[Twist, Floats | None], ahead: Mapping[tuple[float, float], Floats]
    ) -> None:
        from scipy.interpolate import RegularGridInterpolator

        speeds, sideways, turns = np.transpose(list(left))
        self.lines = [
            np.unique(speeds),
            np.unique([*sideways, *-sideways, 0.0]),
            np.unique([*turns, *-turns]),
        ]
        table = np.full((*map(len, self.lines), len(BLENDED), 3), np.nan)
        for index in product(*(range(len(each)) for each in self.lines)):
            x, y, turn = (float(each[at]) for each, at in zip(self.lines, index, strict=True))
            region = left.get(Twist(x, abs(y), turn if y > 0 else -turn)) if y else ahead.get((x, turn))
            if region is not None:
                table[index] = outermost((region * MIRROR if y < 0 else region).T, BLENDED).T
        self._open, self._blend = (
            ~np.isnan(table[..., 0, 0]),
            RegularGridInterpolator(self.lines, np.nan_to_num(table)),
        )

    def allows(self, box: Floats) -> bool:
        """Whether it is known to stop upright from every twist in a box, which has a range for each part."""
        pairs = list(zip(self.lines, box, strict=True))
        cells = (
            slice(lines.searchsorted(low, "right") - 1, lines.searchsorted(high) + 1)
            for lines, (low, high) in pairs
        )
        within = all(lines[0] <= low and high <= lines[-1] for lines, (low, high) in pairs)
        return within and bool(self._open[*cells].all())

    def poses_from(self, twists: Floats, seconds: float) -> Floats:
        """Return poses whose blends hold the stops from columns of twists, after `seconds` of each."""
        moved = arcs(twists[0] + 1j * twists[1], twists[2], seconds)[:, None]
        return outermost(composed(moved, self._blend(self._inside(twists))).reshape(-1, 3).T, directions(5)).T

    def bulge(self, twists: Floats) -> float:
        """Return how far (m) the stops from columns of twists may lie outside those blends.

        A sharper turn swings a stop along an arc, where a blend cuts across it.
        """
        turns, inside = self.lines[2], self._inside(twists)
        below = (turns.searchsorted(inside[:, 2], "right") - 1).clip(0, max(len(turns) - 2, 0))
        low, high = turns[below], turns[(below + 1).clip(max=len(turns) - 1)]
        share = np.divide(inside[:, 2] - low, high - low, out=0 * low, where=high > low)
        ends = np.hstack([self._blend(np.c_[inside[:, :2], each]) for each in (low, high)])
        length, swing = np.hypot(ends[..., 0], ends[..., 1]).max(axis=1), np.ptp(ends[..., 2], axis=1)
        return float((BULGE * share * (1 - share) * length * swing**2).max())

    def _inside(self, twists: Floats) -> Floats:
        pairs = zip(twists, self.lines, strict=True)
        return np.transpose([each.clip(lines[0], lines[-1]) for each, lines in pairs])
