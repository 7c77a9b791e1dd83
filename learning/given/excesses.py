"""Test the trend among the stops of each value, and raise it until they prove it long enough.

A stop's excess is how far it lies above the typical one, in units of the scatter: 1 for a long stop.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats, Integers, Mask
from brakelab.learning.bound.speed_windows import SIGNIFICANCE, stops_needed
from brakelab.learning.given.cells import (
    BANDS,
    PAIR_OF_BAND,
    RADII,
    SPANS,
    Cells,
    gathers,
    in_windows,
    levels_of,
    narrowest,
    nearby,
    spread,
)
from brakelab.learning.given.strays import stray_excess

SHARE = 0.25  # of the significance
LONG_STOPS = 20  # a block is so wide that the risk allows this many of its stops to be too long
MAX_BLOCKS = np.array([4, 4, 4, 6, 8, 8])  # side by side in each band. The sensor's noise blurs slow stops.
STRETCHES = 16  # at most so many side by side, each with the stops of all speeds
THINNING = 0.4  # of the scatter: in an estimate, stops that much longer are e times rarer
DOUBTED = 6  # cells to each side of a place where long stops gather
BY_CHANCE = 1e-6
TOLERANCE = 0.5  # of the scatter: long stops that gather further out than this fail the check


class Allowance(NamedTuple):
    """The `excess` to allow for, by cell and band, and the cells where that proves nothing.

    `least` is what the stretch of values around each cell proves, and `strays` that of far stops nearby.
    In some cells, long stops `gather`. Others have `too_few` stops in a block, which needs `block_size`. A
    cell of one value that fills its blocks `alone` needs no trend.
    """

    excess: Floats
    least: Floats
    strays: Floats
    gather: Mask
    too_few: Mask
    alone: Mask
    block_size: int


@dataclass(frozen=True)
class Excesses:
    """`counts[cell][band][i]` stops have an excess over `levels[i - 1]`, up to `levels[i]`.

    The last count is of those that never ended.
    """

    levels: tuple[float, ...]
    counts: tuple[tuple[tuple[int, ...], ...], ...]

    def __post_init__(self) -> None:
        shaped = self.levels and np.shape(self.counts)[1:] == (BANDS, len(self.levels) + 1)
        if not (
            shaped
            and (np.diff(self.levels) > 0).all()
            and 0 <= np.min(self.counts) <= np.max(self.counts) < 1e9
        ):
            raise ValueError("the counts are impossible, or do not match the levels")

    @classmethod
    def of(cls, excess: Floats, places: Integers, cells: Cells) -> "Excesses":
        """Count the stops at these `places` in the grid."""
        levels = levels_of(excess[np.isfinite(excess)])
        counts = np.zeros((len(cells) * BANDS, len(levels) + 1), dtype=np.int64)
        np.add.at(counts, (places, np.searchsorted(levels, excess)), 1)
        by_cell = counts.reshape(len(cells), BANDS, -1).tolist()
        return cls(tuple(levels.tolist()), tuple(tuple(map(tuple, cell)) for cell in by_cell))

    def allowance(self, risk: float, cells: Cells) -> Allowance:
        """Return what a block of stops around each cell proves, or more wherever long stops gather."""
        counts, levels = in_windows(np.array(self.counts)), np.array([*self.levels, np.inf])
        stops = counts.sum(axis=-1)
        over = stops[..., None] - counts.cumsum(axis=-1)
        significance = SHARE * SIGNIFICANCE / (BANDS * len(cells))  # five pairs of bands, and all
        proven = levels[(over <= _most_over(stops, risk, significance)[..., None]).argmax(axis=-1)]

        in_pairs, everywhere = stops[..., PAIR_OF_BAND], stops[-1, 0, PAIR_OF_BAND]
        fewest = np.maximum(LONG_STOPS / risk, everywhere / MAX_BLOCKS * ~cells.single[:, None])
        radius = narrowest(in_pairs, fewest)
        blocks = radius, np.arange(len(cells))[:, None], PAIR_OF_BAND
        block_size, used = stops_needed(risk, significance), everywhere > 0
        too_few = (used & (stops[blocks] < block_size)).any(axis=1)
        alone = cells.single & ~(used & (radius > 0)).any(axis=1)

        missing = np.log(block_size / stops[blocks].clip(1, block_size))
        raised, gather = _check(over, stops, levels, proven, risk)
        stretches = narrowest(stops[..., -1], self.stretch(risk)), np.arange(len(cells)), -1
        excess = np.maximum(proven[blocks] + THINNING * missing, raised)
        strays = stray_excess(np.array(self.counts), levels, risk)
        return Allowance(excess, proven[stretches], strays, gather, too_few, alone, block_size)

    def stretch(self, risk: float) -> int:
        """Return how many stops of the nearest values have to prove a risk by themselves."""
        total = int(np.sum(self.counts))
        return min(max(round(LONG_STOPS / risk), total // STRETCHES), total)

    def lacking(self, top_bands: Integers) -> Mask:
        """Mark the cells around which some band, below their top one, has far fewer stops than elsewhere."""
        stops, slower = np.sum(self.counts, axis=2), np.arange(BANDS) < top_bands[:, None]
        found, everywhere = nearby(stops, stops.sum(axis=1)) * slower, stops.sum(axis=0) * slower
        expected = everywhere * (found.sum(axis=1) / everywhere.sum(axis=1).clip(1))[:, None]
        return np.asarray((found < expected / 4 - 2).any(axis=1))


def _most_over(stops: Integers, risk: float, significance: float) -> Floats:
    """Return how many of some stops may exceed a level that they prove. Where they are too few, none may."""
    from scipy.special import bdtrik

    sizes, size_of = np.unique(stops, return_inverse=True)
    return np.asarray(np.nan_to_num(np.floor(bdtrik(significance, sizes, risk)))[size_of])


def _check(
    over: Integers, stops: Integers, levels: Floats, proven: Floats, risk: float
) -> tuple[Floats, Mask]:
    """Find the windows with more long stops than all stops of their speeds would explain.

    Return the excess that such windows call for, by cell and band, and the cells that fail the check.
    """
    usual = over[-1, 0] / np.maximum(stops[-1, 0, :, None], 1)
    matter = (usual <= 3 * risk) & (over > risk / 2 * stops[..., None])
    strays = gathers(over * matter, over[-1, 0], (stops / np.maximum(stops[-1, 0], 1))[..., None], BY_CHANCE)
    far = (strays & (levels > levels[(usual <= risk).argmax(axis=-1), None] + TOLERANCE)).any(axis=-1)
    mild = strays.any(axis=-1) & ~SPANS.all(axis=1)  # narrower spans say better which speeds to raise
    longest = np.maximum(levels[(over <= over[..., -2:-1]).argmax(axis=-1)], proven)
    raised = np.select([far & (stops * risk < LONG_STOPS), far | mild], [longest, proven], -np.inf)
    failed = spread(1.0 * far * (RADII <= DOUBTED)[:, None, None]).max(axis=1) > 0
    return np.where(SPANS, spread(raised)[..., None], -np.inf).max(axis=1), failed
