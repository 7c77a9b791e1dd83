"""A small summary of any number of stops, from which the bound at any risk can be worked out."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from brakelab.learning.arrays import Floats
from brakelab.learning.bound.growth import fit_growth, outgrows_square, sensor_noise
from brakelab.learning.descent import descend_line
from brakelab.learning.stops.measured import MIN_SPEED

EQUAL_BINS, GEOMETRIC_BINS = 64, 96  # the edges of both are used, so a bin is neither full nor wide
DIGITS = 5
WITHIN_REACH = 0.25  # the `tilt` at which braking takes half of the load off the rear wheels
# A bin keeps its longest stop, its second longest... and later only one rank in each step of a fifth.
RANK_RATIO = 1.2
RANKS = np.unique(np.round(RANK_RATIO ** np.arange(130)).astype(np.int64))


@dataclass(frozen=True)
class Bin:
    """Stops of nearly one `speed` (m/s). `longest` are their distances (m) at `RANKS`, longest first.

    The `endless` of the `count` stops never ended, and have no rank. `growth` is a low estimate of how much
    longer the mean stop is than a reading at no speed, in m.
    """

    speed: float
    count: int
    endless: int
    growth: float
    longest: tuple[float, ...]

    def __post_init__(self) -> None:
        if not (self.speed >= MIN_SPEED and 0 <= self.endless <= self.count and 0 < self.count < RANKS[-1]):
            raise ValueError("a bin has an impossible speed or count")
        ranks = np.count_nonzero(self.count - self.endless >= RANKS)
        if len(self.longest) != ranks or any(first < second for first, second in pairwise(self.longest)):
            raise ValueError("a bin's distances do not match its count, or are out of order")

    def count_over(self, distance: Floats) -> NDArray[np.int64]:
        """Return how many stops may be longer than each distance: never fewer than really are."""
        kept = np.searchsorted(np.negative(self.longest), -distance)
        over: NDArray[np.int64] = self.endless + np.minimum(RANKS[kept] - 1, self.count - self.endless)
        return over

    def at_rank(self, rank: int) -> float:
        """Return the distance of the `rank`-th longest of all the stops, erring long."""
        if not self.endless < rank <= self.count:
            return math.inf if rank <= self.endless else -math.inf
        return self.longest[int(np.searchsorted(RANKS, rank - self.endless, side="right")) - 1]


@dataclass(frozen=True)
class TailSummary:
    """Bins in order of speed, and what the stops show as a whole.

    `rest` is a low estimate of the mean reading at no speed (the bias), and `noise` its standard deviation,
    both in m. `tilt` is the nearest that any stop would come to tipping at the top speed, if that is known.
    `rounding` is how much (m) a stop may exceed its reading by, through rounding alone.
    """

    bins: tuple[Bin, ...]
    rest: float
    noise: float
    tilt: float | None
    outgrows_square: bool
    rounding: float

    def __post_init__(self) -> None:
        if not self.bins or (np.diff(self.speeds) <= 0).any():
            raise ValueError("the bins are missing or out of order")

    @cached_property
    def speeds(self) -> Floats:
        """The speed of each bin."""
        return np.array([each.speed for each in self.bins])

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """The number of stops in each bin."""
        return np.array([each.count for each in self.bins])

    @cached_property
    def endless(self) -> NDArray[np.int64]:
        """The number of stops in each bin that never ended."""
        return np.array([each.endless for each in self.bins])

    def growth_to(self, speeds: Floats) -> Floats:
        """Return the mean growth (m) at these speeds: that of the next bin, less what it has to shrink by."""
        above = np.searchsorted(self.speeds, speeds).clip(max=len(self.bins) - 1)
        growth = np.array([each.growth for each in self.bins])
        return np.asarray(growth[above] * np.minimum(speeds / self.speeds[above], 1))

    @classmethod
    def of(cls, speed: Floats, distance: Floats, tilt: Floats | None, rounding: float) -> "TailSummary":
        """Summarise stops that are sorted by speed."""
        finished = speed[np.isfinite(distance)], distance[np.isfinite(distance)]
        rest, growth = fit_growth(*finished)
        top_tilt = None if tilt is None else _tilt_at_top_speed(speed, abs(tilt))
        speed, distance = speed[speed >= MIN_SPEED], distance[speed >= MIN_SPEED]
        equal = speed[np.arange(EQUAL_BINS) * len(speed) // EQUAL_BINS]
        edges = np.r_[equal, np.geomspace(speed[0], speed[-1], GEOMETRIC_BINS)]
        # A speed that was repeated often gets a bin to itself, so that its stops speak for that very speed.
        repeated = np.searchsorted(speed, equal[1:][np.diff(equal) == 0])
        cuts = np.unique(np.r_[0, np.searchsorted(speed, edges, side="right"), repeated, len(speed)])
        bins = []
        for start, end in pairwise(cuts.tolist()):
            # Carry each stop to the middle of its bin, as the speed or as its square, whichever is worse.
            middle = float(speed[start] + speed[end - 1]) / 2
            ratio, excess = middle / speed[start:end], distance[start:end] - rest
            carried = np.sort(rest + np.maximum(excess * ratio, excess * ratio**2)[np.isfinite(excess)])
            longest = tuple(map(_round_up, carried[-RANKS[len(carried) >= RANKS]]))
            endless = end - start - len(carried)
            bins.append(Bin(middle, end - start, endless, growth(middle), longest))
        return cls(
            tuple(bins), rest, sensor_noise(*finished), top_tilt, outgrows_square(*finished, rest), rounding
        )


def _tilt_at_top_speed(speed: Floats, tilt: Floats) -> float | None:
    """Return the largest tilt, with each grown as the typical one grows: damping bites harder when fast."""
    if np.isnan(tilt).any():  # only the stops that show it near can be believed
        return min(float(np.nanmax(tilt)), 1.0) if (tilt >= WITHIN_REACH).any() else None
    line = descend_line(speed, tilt)
    top = max(line(float(speed[-1])), 1e-9)
    typical = np.maximum(line(speed) / top, speed / speed[-1]).clip(1e-9, 1)
    return min(float((tilt / typical).max()), 1.0)


def _round_up(value: float) -> float:
    """Shorten a saved number without shortening a stop."""
    return float(f"{value + abs(value) * 0.5 * 10 ** (1 - DIGITS):.{DIGITS}g}")
