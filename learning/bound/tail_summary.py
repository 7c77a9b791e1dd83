"""A small summary of any number of stops, from which the bound at any risk can be worked out."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from brakelab.common.arrays import Floats, Integers, finished
from brakelab.learning.bound.growth import fit_growth, outgrows_square, sensor_noise
from brakelab.learning.stops.measured import MIN_SPEED

EQUAL_BINS, GEOMETRIC_BINS = 64, 96  # the edges of both are used, so a bin is neither full nor wide
DIGITS = 5  # significant ones of a saved distance, rounded up: more make a larger file
WITHIN_REACH = 0.25  # the `tilt` at which braking takes half of the load off the rear wheels
# A bin keeps its longest stop, its second longest... and later only one rank in each step of a fifth.
RANK_RATIO = 1.2
RANKS = np.unique(np.round(RANK_RATIO ** np.arange(130)).astype(np.int64))
RANK_LIST = RANKS.tolist()  # one look-up is quicker in a list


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
        if not (self.speed >= MIN_SPEED and 0 <= self.endless <= self.count and 0 < self.count < 1e10):
            raise ValueError("a bin has an impossible speed or count")
        ranks = bisect_right(RANK_LIST, self.count - self.endless)
        if len(self.longest) != ranks or list(self.longest) != sorted(self.longest, reverse=True):
            raise ValueError("a bin's distances do not match its count, or are out of order")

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
    `rounding` is how much (m) a stop may exceed its reading by, through rounding alone. With `error_known`,
    no stop was longer than its reading, so the bound is for true distances, which are 0 at rest.
    """

    bins: tuple[Bin, ...]
    rest: float
    noise: float
    tilt: float | None
    outgrows_square: bool
    rounding: float
    error_known: bool = False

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

    def count_over(self, distances: Floats) -> Floats:
        """Return how many stops may be longer than each distance, in a row for each bin: never too few."""
        rows = zip(self._counts_by_distance, distances, strict=True)
        return np.array([over[longest.searchsorted(row, "right")] for (longest, over), row in rows])

    @cached_property
    def _counts_by_distance(self) -> list[tuple[Floats, Floats]]:
        """Each bin's distances in ascending order, and the count over any distance below, among or above."""
        return [
            (
                np.array(each.longest[::-1], float),
                np.minimum(RANKS[len(each.longest) :: -1] - 1.0 + each.endless, each.count),
            )
            for each in self.bins
        ]

    def growth_to(self, speeds: Floats) -> Floats:
        """Return the mean growth (m) at these speeds: that of the next bin, less what it has to shrink by."""
        above = np.searchsorted(self.speeds, speeds).clip(max=len(self.bins) - 1)
        growth = np.array([each.growth for each in self.bins])
        return np.asarray(growth[above] * np.minimum(speeds / self.speeds[above], 1))

    @classmethod
    def of(
        cls, speed: Floats, distance: Floats, tilt: float | None, rounding: float, error_known: bool = False
    ) -> "TailSummary":
        """Summarise stops that are sorted by speed, and whose `top_tilt` is `tilt`."""
        ended = finished(speed, distance)
        bias, growth = fit_growth(*ended)
        rest = 0.0 if error_known else bias
        moving = slice(speed.searchsorted(MIN_SPEED), None)
        speed, distance = speed[moving], distance[moving]
        cuts = _cuts(speed)
        middles, counts = (speed[cuts[:-1]] + speed[cuts[1:] - 1]) / 2, np.diff(cuts)
        endless = np.diff(np.flatnonzero(distance == np.inf).searchsorted(cuts))
        carried = _carried(speed, distance - rest, middles, cuts)
        kept = (counts - endless)[:, None] >= RANKS
        longest = tuple(_round_up(rest + carried[((cuts[1:] - endless)[:, None] - RANKS)[kept]]).tolist())
        by_bin = (longest[start:end] for start, end in pairwise([0, *kept.sum(axis=1).cumsum().tolist()]))
        bins = map(Bin, *(each.tolist() for each in (middles, counts, endless, growth(middles))), by_bin)
        return cls(
            tuple(bins),
            rest,
            sensor_noise(*ended),
            tilt,
            outgrows_square(*ended, bias),
            rounding,
            error_known,
        )


def _carried(speed: Floats, excess: Floats, middles: Floats, cuts: Integers) -> Floats:
    """Carry stops to the middle of their bin, by the worse of the speed and its square. Sort each bin."""
    ratio = np.repeat(middles, np.diff(cuts))
    ratio /= speed
    excess *= ratio
    ratio *= excess
    np.maximum(excess, ratio, out=excess)
    for start, end in pairwise(cuts.tolist()):
        excess[start:end].sort()
    return excess


def _cuts(speed: Floats) -> Integers:
    """Return where each bin starts among ascending speeds, and where the last one ends."""
    equal = speed[np.arange(EQUAL_BINS) * len(speed) // EQUAL_BINS]
    edges = speed.searchsorted(np.append(equal, np.geomspace(speed[0], speed[-1], GEOMETRIC_BINS)), "right")
    # A speed that was repeated often gets a bin to itself, so that its stops speak for that very speed.
    repeated = speed.searchsorted(equal[1:][np.diff(equal) == 0])
    return np.array(sorted({0, *edges.tolist(), *repeated.tolist(), len(speed)}))


def top_tilt(speed: Floats, tilt: Floats | None) -> float | None:
    """Return the largest tilt at the top speed, if each grows as the typical one does, as with damping."""
    if tilt is None:
        return None
    tilt = tilt if tilt.min() >= 0 else abs(tilt)
    mean, centre, top = tilt.mean(), speed.mean(), speed.max()
    if np.isnan(mean):  # only the stops that show it near can be believed
        return min(float(np.nanmax(tilt)), 1.0) if (tilt >= WITHIN_REACH).any() else None
    typical = speed - centre
    slope = typical @ tilt / (typical @ typical or 1)
    scale = top / max(mean + slope * (top - centre), 1e-9)  # to a speed, which is at least the stop's own
    typical *= slope * scale
    typical += mean * scale
    np.maximum(typical, speed, out=typical).clip(1e-9 * top, top, out=typical)
    return min(float(np.divide(tilt, typical, out=typical).max() * top), 1.0)


def _round_up(values: Floats) -> Floats:
    """Shorten saved numbers without shortening a stop."""
    raised = values + abs(values) * 0.5 * 10 ** (1 - DIGITS)
    scale = 10 ** (DIGITS - 1 - np.floor(np.log10(np.maximum(abs(raised), 1e-200))))
    return np.asarray(np.round(raised * scale) / scale)
