"""The fastest speed that each value may have: none that was not measured there, and none that may tip."""

from dataclasses import dataclass

import numpy as np

from brakelab.common.arrays import Floats, Mask
from brakelab.learning.bound.speed_windows import SIGNIFICANCE, stops_needed
from brakelab.learning.given.cells import (
    RADII,
    Cells,
    around,
    gathers,
    holds,
    in_windows,
    levels_of,
    narrowest,
    nearby,
)

SHARE = 0.25  # of the significance
JUST_ABOVE = 1.05  # stops that were drawn at random fall a little short of the top speed at most values
NEAR = 5  # times the stops that prove a speed: a window of so many is near its centre
LIFTED = 0.6  # a `tilt` at which the rear wheels are well off the floor
BY_CHANCE = 1e-5
ABRUPT = 3  # so many more failures than ends show that a cell's stops fail from some speed on
BESIDE = 3  # the index in `RADII` of the cells to each side that may share a rare failure


def first_failures(value: Floats, speed: Floats, ended: Mask, cells: Cells) -> Floats:
    """Return for each cell the slowest speed at which a stop failed to end, or inf.

    Failures that befall all values and speeds alike are left to the bound, which counts them as endless.
    """
    first, places = np.full(len(cells), np.inf), cells.place_of(value, speed)
    failures, stops = in_windows(cells.count(places[~ended])), in_windows(cells.count(places))
    slow_too = 4 * np.count_nonzero(speed[~ended] < np.median(speed)) >= np.count_nonzero(~ended)
    if not slow_too or gathers(failures, stops, float(np.mean(~ended)), BY_CHANCE).any():
        np.minimum.at(first, cells.cell_of(value[~ended]), speed[~ended])
    return first


def fails_fitfully(value: Floats, speed: Floats, ended: Mask, first: Floats, cells: Cells) -> Mask:
    """Mark the cells around a few values at which most stops ended even above the `first` failure.

    Such failures need not begin at any speed, so the slower stops of other values say nothing of them.
    """
    cell = cells.cell_of(value)
    faster = speed >= first[cell]
    lead = np.bincount(cell[faster], np.where(ended[faster], 1, -1), len(cells))
    # Beside a cell whose faster stops fail, it is only that the failing values begin within this one.
    fitful = (lead > 0) & ~around(1 * (lead < -ABRUPT))[1].astype(bool)
    return np.asarray((around(1 * fitful)[BESIDE] > 0) & (np.isfinite(first).mean() < 0.5))


@dataclass(frozen=True)
class Ceilings:
    """`counts[cell][i]` stops were made at `speeds[i]` (m/s) or faster, all below the cell's first failure.

    `failures` is the speed of that failure, if any. `lifted` marks the cells that only near ones speak for:
    a rear wheel rose there, or stops fail fitfully.
    """

    speeds: tuple[float, ...]
    counts: tuple[tuple[int, ...], ...]
    failures: tuple[float | None, ...]
    lifted: tuple[bool, ...]

    def __post_init__(self) -> None:
        shape = len(self.failures), len(self.speeds)
        shaped = self.speeds and np.shape(self.counts) == shape and len(self.lifted) == len(self.failures)
        if not shaped or (np.diff(self.speeds) <= 0).any():
            raise ValueError("the counts do not match the speeds")

    @classmethod
    def of(
        cls, value: Floats, speed: Floats, tilt: Floats | None, first: Floats, fitful: Mask, cells: Cells
    ) -> "Ceilings":
        """Count stops that are all slower than the `first` failure of their cell."""
        speeds, cell = levels_of(speed), cells.cell_of(value)
        counts = np.zeros((len(cells), len(speeds)), dtype=np.int64)
        np.add.at(counts, (cell, np.searchsorted(speeds, speed, "right") - 1), 1)
        faster = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
        lifted = fitful | np.isin(np.arange(len(cells)), [] if tilt is None else cell[abs(tilt) >= LIFTED])
        failures = tuple(None if each == np.inf else each for each in first.tolist())
        return cls(
            tuple(speeds.tolist()), tuple(map(tuple, faster.tolist())), failures, tuple(lifted.tolist())
        )

    def measured(self) -> Floats:
        """Return for each cell a speed just above the fastest that was measured in or near it."""
        counts = np.array(self.counts)
        return np.asarray(JUST_ABOVE * np.where(nearby(counts, counts[:, 0]), self.speeds, 0).max(axis=1))

    def upright(self, risk: float, cells: Cells) -> Floats:
        """Return for each cell the fastest speed with enough stops above it, and below any failure nearby."""
        failures = [np.inf if each is None else each for each in self.failures]
        first = np.where(holds(len(cells)), failures, np.inf).min(axis=2, keepdims=True)
        faster, last = (
            around(np.array(self.counts)),
            (np.searchsorted(self.speeds, first, "right") - 1).clip(0),
        )
        sound = faster - np.take_along_axis(faster, last, axis=2) * np.isfinite(first)
        needed = stops_needed(risk, SHARE * SIGNIFICANCE / len(cells))
        fastest = np.where(sound >= needed, self.speeds, 0).max(axis=2)
        fastest[0, ~cells.single] = 0  # a failure in the next cell may reach into this one
        far = np.arange(len(RADII))[:, None] > narrowest(faster[..., 0], NEAR * needed)
        fastest[far & self.lifted] = 0  # far cells say nothing of one that nearly tips
        return np.asarray(fastest.max(axis=0))
