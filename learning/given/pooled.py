"""A bound for each value of a number, from the stops of all values together.

Every stop is carried along a trend to one value, where the usual proof applies. Blocks of neighbouring values
then test that trend with their own stops, as do single stops far beyond it, and the longest bound holds.
"""

from dataclasses import dataclass, replace

import numpy as np

from brakelab.common.arrays import Floats, Mask
from brakelab.learning.bound.limits import Limits
from brakelab.learning.bound.tipping import may_fail
from brakelab.learning.given.ceilings import Ceilings, fails_fitfully, first_failures
from brakelab.learning.given.cells import BANDS, Cells, bands_of
from brakelab.learning.given.excesses import Allowance, Excesses
from brakelab.learning.given.known_stops import KnownStops, SpeedBound
from brakelab.learning.given.value_trend import Trend

SHARE = 0.5  # of the significance. The blocks and the ceilings take the rest.
MARKS = 256
NEARBY = 0.45  # of the range: stops further off say too little of a value
CLOSE, FEWEST_CLOSE = 0.05, 100  # of the range, and the stops within it that show a bend
WILD_EXCESS, WILD_LENGTH = 1.5, 1.1  # times the scatter, and times the trend's long stop
# A fit is least sure at its corners, which a block sees only as part of its average.
FAST_MARGIN = 0.04  # of the typical stop, at the top speed
SLOW_MARGIN = 0.3  # of the scatter, at the slowest speed
SPARSE = 16  # times the share of the range that a mark's neighbours span: the trend may bend unseen there
HIDES_BEND = 0.2  # of the typical stop: so much scatter hides whether the trend bends at all


@dataclass(frozen=True)
class Mark:
    """A measured `value`, and those that lie a 256th of the stops `below` and `above` it."""

    value: float
    below: float
    above: float


@dataclass(frozen=True)
class Pooled:
    """Stops that were `carried` along a `trend` to the `reference` value, and what tests that trend.

    A stop may exceed its reading by `rounding` (m).
    """

    cells: Cells
    marks: tuple[Mark, ...]
    trend: Trend
    reference: float
    carried: SpeedBound
    excesses: Excesses
    ceilings: Ceilings
    rounding: float

    def __post_init__(self) -> None:
        if not len(self.cells) == len(self.excesses.counts) == len(self.ceilings.counts):
            raise ValueError("the counts do not match the cells")

    @classmethod
    def of(cls, stops: KnownStops) -> "Pooled | None":
        """Learn from stops of two or more values. It is None if too few are slower than those that fail."""
        cells = Cells.of(stops.value, stops.speed)
        marks = _marks(np.sort(stops.value), cells)
        first = first_failures(stops.value, stops.speed, stops.ended, cells)
        fitful = fails_fitfully(stops.value, stops.speed, stops.ended, first, cells)
        stops = stops.where(stops.speed < first[cells.cell_of(stops.value)])
        if not stops.gives_bound:
            return None
        value, speed, ended = stops.value, stops.speed, stops.ended
        cells = replace(cells, speeds=bands_of(speed))
        blur = np.random.default_rng(0).uniform(-1, 1, len(stops)) * stops.rounding  # a staircase fits badly
        trend = Trend.of(value[ended], speed[ended], (stops.distance + blur)[ended], cells)
        typical, scatter = trend(value, speed)
        excesses = Excesses.of((stops.distance - typical) / scatter, cells.place_of(value, speed), cells)

        reference = float(np.quantile(value[-len(value) // 20 :], 0.5, method="lower"))  # it has fast stops
        tilt = np.ones(len(stops)) if np.isfinite(first).any() else stops.tilt
        distance = trend.carry(stops.distance, speed, value, reference)
        carried = SpeedBound.of(replace(stops, distance=distance, tilt=tilt, rounding=0.0), SHARE)
        ceilings = Ceilings.of(value, speed, stops.tilt, first, fitful, cells)
        return cls(cells, marks, trend, reference, carried, excesses, ceilings, stops.rounding)

    def limits(self, column: str, risk: float, *, gradual: bool) -> list[Limits]:
        """Return the limits at each mark."""
        common = self.carried.limits(risk, gradual=gradual).assuming(
            f"Each value of {column!r} rests on the {self.excesses.stretch(risk):,} or so stops with the "
            "nearest values, taken together. Assumed: among those values, long stops follow the trend that "
            "was fitted to them, with no bump or step that the stops do not show."
        )
        allowance, ceilings = self.excesses.allowance(risk, self.cells), self.ceilings.measured()
        by_cell = [common] * len(self.cells)
        for marked, reason in self._doubts(allowance, ceilings, common.speeds[-1]):
            for cell in np.flatnonzero(marked).tolist():
                where = f"where {column!r} is {self.cells.stretch(marked, cell)}"
                by_cell[cell] = by_cell[cell].unproven(f"{where}, {reason}")
        if may_fail(self.carried.tails):
            ceilings = np.minimum(ceilings, self.ceilings.upright(risk, self.cells))
        cells = self.cells.cell_of(np.array([mark.value for mark in self.marks]))
        return [
            self._at(mark, by_cell[cell], allowance, cell, ceilings[cell])
            for mark, cell in zip(self.marks, cells, strict=True)
        ]

    def _doubts(self, allowance: Allowance, ceilings: Floats, top_speed: float) -> list[tuple[Mask, str]]:
        """Return the cells that each check fails, and why."""
        cells, needed = self.cells, allowance.block_size * BANDS // 2
        stops = np.sum(self.excesses.counts, axis=(1, 2))
        centres = np.add(cells.lows, cells.highs) / 2
        apart = abs(centres[:, None] - centres) / np.ptp(centres)
        remote = (apart <= NEARBY) @ stops < min(needed, stops.sum() / 4)
        few_real = self.carried.evidence.calibrated and self.carried.evidence.count < needed
        too_few, kind = allowance.too_few | remote | few_real, "real stops" if few_real else "stops"
        sparse = (apart <= CLOSE) @ stops < FEWEST_CLOSE
        bumps = (allowance.gather | self.trend.swells(centres, top_speed)) & ~allowance.alone
        lacking = self.excesses.lacking(cells.band_of(ceilings))
        return [
            (
                too_few,
                f"checking the trend takes about {needed:,} {kind} at values nearby.",
            ),
            (
                sparse & ~too_few,
                "too few stops were measured. Measure more at these values, or leave them out.",
            ),
            (bumps, "long stops gather more than their trend explains. Look for the cause."),
            (lacking, "some speeds were hardly measured. Use the same speeds for every value."),
        ]

    def _own(self, typical: Floats, scatter: Floats, speeds: Floats, excess: Floats) -> Floats:
        """Return the bound that a value's own blocks give, from their `excess` in each band."""
        own: Floats = typical + scatter * (
            excess[self.cells.band_of(speeds)] + SLOW_MARGIN * (speeds[0] / speeds) ** 2
        )
        if excess[-1] <= WILD_EXCESS or own[-1] <= WILD_LENGTH * (typical + scatter)[-1]:
            return own
        # The trend misses the long stops by far, and no faster block shows how they grow in the top band.
        start = max(self.cells.speeds[-1], speeds[0])
        squared = np.interp(start, speeds, own) * (speeds / start) ** 2
        return np.asarray(np.where(speeds > start, np.fmax(own, squared), own))

    def _over_strays(self, typical: Floats, scatter: Floats, speeds: Floats, strays: Floats) -> Floats:
        """Return the room for far stops like those nearby, whose `strays` is their excess in each band.

        What made a fast one long grows at least as the speed, and at most as its square.
        """
        starts = np.maximum(self.cells.speeds[BANDS // 2 :], speeds[0])[:, None]
        ratio, beyond = speeds / starts, strays[BANDS // 2 :, None] * np.interp(starts, speeds, scatter)
        grown = (beyond * np.maximum(ratio, ratio**2)).max(axis=0)
        return np.asarray(typical + np.maximum(grown, strays[: BANDS // 2].max() * scatter))

    def _margin(self, mark: Mark, typical: Floats, scatter: Floats, speeds: Floats) -> Floats:
        """Where the trend is steep or the values are sparse, it may well be off by its own change nearby."""
        beside = np.array([np.add(*self.trend(value, speeds)) for value in (mark.below, mark.above)])
        gap = (mark.above - mark.below) / (self.cells.highs[-1] - self.cells.lows[0])
        may_bend = 1 if self.trend.bends else min(scatter[-1] / (HIDES_BEND * abs(typical[-1]) + 1e-9), 1)
        change = (1 + SPARSE * gap * may_bend) * abs(beside - typical - scatter).max(axis=0)
        return np.asarray(change + FAST_MARGIN * abs(typical) * speeds / speeds[-1])

    def _at(self, mark: Mark, common: Limits, allowance: Allowance, cell: int, ceiling: float) -> Limits:
        """Take the longer of the carried bound and that of the mark's own blocks, and add the margin."""
        speeds = np.maximum(common.speeds, common.slowest)
        typical, scatter = self.trend(mark.value, speeds)
        carried = self.trend.carry(common.distances, speeds, self.reference, mark.value)
        bound = np.maximum(carried, self._own(typical, scatter, speeds, allowance.excess[cell]))
        if allowance.strays[cell].any():
            bound = np.maximum(bound, self._over_strays(typical, scatter, speeds, allowance.strays[cell]))
        bound += self._margin(mark, typical, scatter, speeds)
        bound = np.maximum(bound, typical + scatter * allowance.least[cell])

        first = int(np.searchsorted(common.speeds, common.slowest).clip(max=len(speeds) - 1))
        if np.isfinite(bound[first]):  # at rest the sensor's error is left, which no value scales down
            growth = carried[first] - carried[0]
            at_rest = min(max(common.distances[0], bound[first] - growth), bound[first])
            bound[:first] = np.interp(common.speeds[:first], (0, common.slowest), (at_rest, bound[first]))
        bound[common.speeds > ceiling] = np.inf
        return replace(common, distances=np.maximum.accumulate((bound + self.rounding).clip(1e-9)))


def _marks(ordered: Floats, cells: Cells) -> tuple[Mark, ...]:
    step = max(len(ordered) // MARKS, 1)
    values = np.unique([*ordered[::step], *cells.lows, *cells.highs])
    ranks = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) // 2
    below, above = (ordered.take(ranks + side * step, mode="clip").tolist() for side in (-1, 1))
    return tuple(map(Mark, values.tolist(), below, above))
