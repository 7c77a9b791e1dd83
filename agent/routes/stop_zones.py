"""The floor that a stop can sweep, for any span of commands, ready to be laid over a scan."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Points, as_points
from brakelab.learning import SweptAreas

# The grid of commands, as shares of the limits. A finer one allows more speed, and has more zones to build.
SPEED_SHARES = (0.015, 0.03, *np.linspace(0.05, 1, 20).tolist())
TURN_SHARES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)
ROUNDING = 1e-3  # of a limit, by which a measured speed or turn rate may pass a step
LEAST_MARGIN = 0.01  # m around a zone, however near the beams are to each other
PROBES = 120  # along a zone's edge; more notice smaller gaps in the seen floor, and cost time
MOST_ZONES = 5000  # kept at once; more take memory, and fewer are built again more often
Span = tuple[int, int]  # the first and the last of some steps


class StopZone(NamedTuple):
    """A convex zone in the robot's frame. `probes` are spread over all of it that the body leaves bare."""

    shape: shapely.Polygon
    corners: Floats
    probes: Points
    sweep: Points  # its corners with no margin, and straight ahead no wider than the body


class StopZones:
    """Zones for a robot that may drive on for `reaction_time` s, with beams `beam_step` rad apart."""

    def __init__(
        self, areas: SweptAreas, footprint: Sequence[Sequence[float]], reaction_time: float, beam_step: float
    ) -> None:
        self._areas, self._reaction_time, self._beam_step = areas, reaction_time, beam_step
        self._footprint = np.array(footprint, float)
        left, right = areas.turn_rates[-1], areas.turn_rates[0]
        self.speeds = _steps(areas.speeds[0], areas.speeds[-1], (0.1, 1.0), SPEED_SHARES)
        self.turn_rates = _steps(right, left, TURN_SHARES, TURN_SHARES)
        self._cells: dict[tuple[Span, Span], Floats | None] = {}
        self._zones: dict[tuple[Span, Span], StopZone | None] = {}

    def holding(self, commands: Sequence[Sequence[float]]) -> StopZone | None:
        """Return the zone for these (speed, turn rate) and all between them, or None if no stop is known."""
        speeds, turn_rates = zip(*commands, strict=True)
        key = (_span(self.speeds, speeds), _span(self.turn_rates, turn_rates))
        if key not in self._zones:
            if len(self._zones) > MOST_ZONES:
                self._zones.clear()
            self._zones[key] = self._zone(*key)
        return self._zones[key]

    def stop_time(self, speed: float) -> float:
        """Return the seconds to rest from a speed, if a straight stop slowed evenly over its whole length."""
        step = min(max(_span(self.speeds, [speed])[1], self.speeds.index(0.0) + 3), len(self.speeds) - 1)
        straight = self.turn_rates.index(0.0)
        corners = self._cell((step - 1, step), (straight, straight))
        length = np.inf if corners is None else corners[:, 0].max() - self._footprint[:, 0].max()
        return float(2 * length / self.speeds[step] - self._reaction_time)

    def _zone(self, speeds: Span, turn_rates: Span) -> StopZone | None:
        if (
            min(speeds[0], turn_rates[0]) < 0
            or speeds[1] == len(self.speeds)
            or turn_rates[1] == len(self.turn_rates)
        ):
            return None
        cells = [self._cell(*each) for each in product(_parts(speeds), _parts(turn_rates))]
        if len(known := [cell for cell in cells if cell is not None]) < len(cells):
            return None
        corners = np.concatenate(known)
        # The corner of a wall can reach this far in between two beams.
        margin = max(LEAST_MARGIN, np.hypot(*corners.T).max() * self._beam_step / 2)
        hull = shapely.LineString(corners).convex_hull
        shape = hull.buffer(margin, quad_segs=3)
        edge = as_points(shapely.get_coordinates(shape.exterior.segmentize(shape.length / PROBES)))
        middle = complex(*shape.centroid.coords[0])
        inner = (middle + np.outer([0.3, 0.55, 0.8], edge[::4] - middle)).ravel()
        bare = inner[~shapely.contains_xy(shapely.Polygon(self._footprint), inner.real, inner.imag)]
        shapely.prepare(shape)
        if self.turn_rates[turn_rates[0]] == self.turn_rates[turn_rates[1]] == 0 <= self.speeds[speeds[0]]:
            ahead = corners[:, 0].max() - self._footprint[:, 0].max()
            hull = shapely.LineString([*self._footprint, *np.add(self._footprint, (ahead, 0))]).convex_hull
        sweep = as_points(shapely.get_coordinates(hull))
        return StopZone(shape, shapely.get_coordinates(shape), np.append(edge, bare), sweep)

    def _cell(self, speeds: Span, turn_rates: Span) -> Floats | None:
        if (speeds, turn_rates) not in self._cells:
            self._cells[speeds, turn_rates] = self._areas.area(
                self._footprint,
                speeds=(self.speeds[speeds[0]], self.speeds[speeds[1]]),
                turn_rates=(self.turn_rates[turn_rates[0]], self.turn_rates[turn_rates[1]]),
                reaction_time=self._reaction_time,
            )
        return self._cells[speeds, turn_rates]


def _steps(low: float, high: float, low_shares: Sequence[float], high_shares: Sequence[float]) -> list[float]:
    return sorted(
        {0.0, *(float(low * share) for share in low_shares), *(float(high * share) for share in high_shares)}
    )


def _span(steps: list[float], values: Sequence[float]) -> Span:
    """Return the indices of the steps just below and above the values: -1 or the length, if beyond them."""
    slack = ROUNDING * max(steps[-1], -steps[0], 1e-3)
    first, last = bisect_right(steps, min(values) + slack) - 1, bisect_left(steps, max(values) - slack)
    return min(first, last), max(first, last)


def _parts(span: Span) -> list[Span]:
    return [(step, step + 1) for step in range(*span)] or [span]
