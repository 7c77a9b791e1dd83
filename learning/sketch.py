"""A small summary of any number of stops, from which the bound at any risk can be worked out."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from brakelab.learning.rest import fit_slow_stops, fit_usual_top
from brakelab.learning.stops import MIN_SPEED
from brakelab.learning.tables import Floats

EQUAL_BINS, GEOMETRIC_BINS = 64, 96  # the edges of both are used, so a bin is neither full nor wide
DIGITS = 5
# A bin keeps its longest stop, its second longest... and later only one rank in each step of a fifth.
RANK_RATIO = 1.2
RANKS = np.unique(np.round(RANK_RATIO ** np.arange(130)).astype(np.int64))


@dataclass(frozen=True)
class Bin:
    """Stops of nearly one `speed` (m/s). `longest` are their distances (m) at `RANKS`, longest first.

    The `endless` of the `count` stops never ended, and have no rank. `growth` is a low estimate of how much
    longer the mean stop is than a reading at no speed, in m. The bin `shows_sensor` if its longest stops may
    be the sensor's doing: it is among the slower third, or one of its stops stands out.
    """

    speed: float
    count: int
    endless: int
    growth: float
    shows_sensor: bool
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
class Sketch:
    """Bins in order of speed, and `rest`: a low estimate of the mean reading at no speed (the bias), in m."""

    bins: tuple[Bin, ...]
    rest: float

    def __post_init__(self) -> None:
        if not self.bins or (np.diff(self.speeds) <= 0).any():
            raise ValueError("the bins are missing or out of order")

    @property
    def speeds(self) -> Floats:
        """The speed of each bin."""
        return np.array([each.speed for each in self.bins])

    @classmethod
    def of(cls, speed: Floats, distance: Floats) -> "Sketch":
        """Summarise stops that are sorted by speed."""
        ended = np.isfinite(distance)
        rest, growth = fit_slow_stops(speed[ended], distance[ended])
        usual_top = fit_usual_top(speed[ended], distance[ended])
        speed, distance = speed[speed >= MIN_SPEED], distance[speed >= MIN_SPEED]
        equal = speed[:: math.ceil(len(speed) / EQUAL_BINS)]
        edges = np.r_[equal, np.geomspace(speed[0], speed[-1], GEOMETRIC_BINS)]
        cuts = np.unique(np.r_[0, np.searchsorted(speed, edges, side="right"), len(speed)])
        bins = []
        for start, end in pairwise(cuts.tolist()):
            # Carry each stop to the middle of its bin, as the speed or as its square, whichever is worse.
            middle = float(speed[start] + speed[end - 1]) / 2
            ratio, excess = middle / speed[start:end], distance[start:end] - rest
            carried = np.sort(rest + np.maximum(excess * ratio, excess * ratio**2)[np.isfinite(excess)])
            longest = tuple(map(_round_up, carried[-RANKS[len(carried) >= RANKS]]))
            shows_sensor = start < len(speed) / 3 or any(stop > usual_top(middle) for stop in longest[:1])
            endless = end - start - len(carried)
            bins.append(Bin(middle, end - start, endless, growth(middle), shows_sensor, longest))
        return cls(tuple(bins), rest)


def _round_up(value: float) -> float:
    """Shorten a saved number without shortening a stop."""
    return float(f"{value + abs(value) * 0.5 * 10 ** (1 - DIGITS):.{DIGITS}g}")
