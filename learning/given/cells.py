"""A grid over the stops: cells of neighbouring values, bands of speed, and windows of both."""

from dataclasses import dataclass

import numpy as np

from brakelab.common.arrays import Floats, Integers, Mask

FEWEST_CELLS, MAX_CELLS, FEWEST_IN_CELL = 10, 64, 100
NEIGHBOURS = 200  # so many stops around a value show at which speeds it was measured
BANDS = 6
RANK_RATIO = 1.15
RADII = np.array([0, 1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64, 90, 128])  # cells to each side of a window
# Which bands a window spans: one, then each pair of neighbours, then all.
SPANS = np.vstack(
    [np.eye(BANDS), np.eye(BANDS - 1, BANDS) + np.eye(BANDS - 1, BANDS, 1), np.ones(BANDS)]
).astype(int)
PAIR_OF_BAND = BANDS + np.arange(BANDS).clip(max=BANDS - 2)  # its span with the next faster one


@dataclass(frozen=True)
class Cells:
    """Cell i holds the measured values from `lows[i]` to `highs[i]`. Band j starts at `speeds[j]` (m/s)."""

    lows: tuple[float, ...]
    highs: tuple[float, ...]
    speeds: tuple[float, ...]

    def __post_init__(self) -> None:
        shaped = 1 < len(self.lows) == len(self.highs) <= RADII[-1] and len(self.speeds) == BANDS
        if not shaped or (np.diff(np.c_[self.lows, self.highs].ravel()) < 0).any():
            raise ValueError("the cells are missing or out of order")

    def __len__(self) -> int:
        return len(self.lows)

    @classmethod
    def of(cls, value: Floats, speed: Floats) -> "Cells":
        """Divide stops, sorted by speed, into cells of about as many each. Wide cells are divided again."""
        ordered, count = np.sort(value), int(np.clip(len(value) // FEWEST_IN_CELL, FEWEST_CELLS, MAX_CELLS))
        lows = distinct = np.unique(ordered)
        if len(distinct) > count:
            equal = np.unique(ordered[np.arange(count) * len(value) // count])
            even, width = np.linspace(ordered[0], ordered[-1], count, endpoint=False, retstep=True)
            wide = np.diff(np.r_[equal, ordered[-1]])[np.searchsorted(equal, even, "right") - 1] > 2 * width
            lows = np.unique(np.r_[equal, ordered[np.searchsorted(ordered, even[wide])]])
        highs = distinct[np.r_[np.searchsorted(distinct, lows[1:]), 0] - 1]
        return cls(tuple(lows.tolist()), tuple(highs.tolist()), bands_of(speed))

    @property
    def single(self) -> Mask:
        """Which cells hold one value only."""
        return np.asarray(np.equal(self.lows, self.highs))

    def stretch(self, marked: Mask, cell: int) -> str:
        """Return, in words, the values of the run of marked cells that holds this one."""
        runs = np.cumsum(~marked)
        first, last = np.flatnonzero(marked & (runs == runs[cell]))[[0, -1]]
        low, high = (f"{each:.3g}" for each in (self.lows[first], self.highs[last]))
        return low if low == high else f"{low} to {high}"

    def cell_of(self, value: Floats) -> Integers:
        """Return the cell of each value."""
        return (np.searchsorted(self.lows, value, "right") - 1).clip(0)

    def band_of(self, speed: Floats) -> Integers:
        """Return the band of each speed."""
        return (np.searchsorted(self.speeds, speed, "right") - 1).clip(0)

    def place_of(self, value: Floats, speed: Floats) -> Integers:
        """Return where each stop lies in the flattened grid."""
        return self.cell_of(value) * BANDS + self.band_of(speed)

    def count(self, places: Integers) -> Integers:
        """Return the number of stops by cell and band."""
        return np.bincount(places, minlength=len(self) * BANDS).reshape(-1, BANDS)


def bands_of(speed: Floats) -> tuple[float, ...]:
    """Return where each band starts, among ascending speeds, so that all hold about as many."""
    return tuple(speed[np.arange(BANDS) * len(speed) // BANDS].tolist())


def around(by_cell: Integers) -> Integers:
    """Add up over the cells around each cell. The result has a new first axis, for `RADII`."""
    before, centres = np.cumsum(np.insert(by_cell, 0, 0, axis=0), axis=0), np.arange(len(by_cell))
    ends, starts = centres + RADII[:, None] + 1, centres - RADII[:, None]
    return np.asarray(before[ends.clip(max=len(by_cell))] - before[starts.clip(0)])


def nearby(by_cell: Integers, stops: Integers) -> Integers:
    """Add up over just so many cells around each as hold `NEIGHBOURS` of the `stops`."""
    return np.asarray(around(by_cell)[narrowest(around(stops), NEIGHBOURS), np.arange(len(stops))])


def holds(cells: int) -> Mask:
    """Return whether the window of each radius around one cell holds another."""
    return np.asarray(abs(np.arange(cells)[:, None] - np.arange(cells)) <= RADII[:, None, None])


def in_windows(by_cell_and_band: Integers) -> Integers:
    """Add up over every window. The axes become radius, cell and span, and any further ones stay."""
    return around(np.einsum("sb,cb...->cs...", SPANS, by_cell_and_band))


def gathers(marked: Integers, stops: Integers, share: Floats | float, chance: float) -> Mask:
    """Whether more of the stops are marked than a `share` would give, but for this chance."""
    from scipy.special import bdtrc

    suspect = marked > stops * share  # the exact chance is slow to work out
    found = np.zeros(suspect.shape, dtype=bool)
    count, total, expected = (each[suspect] for each in np.broadcast_arrays(marked, stops, share))
    found[suspect] = bdtrc(count - 1, total, expected) < chance
    return found


def spread(by_window: Floats) -> Floats:
    """Return for each cell the largest figure of the windows that hold it. The last axis stays."""
    return np.asarray(
        np.where(holds(by_window.shape[1])[..., None], by_window[:, None], -np.inf).max(axis=(0, 2))
    )


def narrowest(stops: Integers, needed: Floats | float) -> Integers:
    """Return the index of the least radius at which a window holds the stops needed, or else the last."""
    return np.asarray((stops[:-1] < needed).sum(axis=0))


def levels_of(figures: Floats) -> Floats:
    """Return some of the figures in ascending order: all of the very largest, and ever fewer below."""
    ranks = np.round(RANK_RATIO ** np.arange(np.log(len(figures) + 0.5) / np.log(RANK_RATIO)))
    return np.unique(np.sort(figures)[np.r_[0, -ranks.astype(int)]])
