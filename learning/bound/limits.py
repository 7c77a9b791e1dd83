"""Speed limits: the bound at one risk, to look up in both directions."""

import math
import sys
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.learning.bound.claim import Claim


@dataclass(frozen=True, eq=False)
class Limits:
    """At each of the ascending `speeds` (m/s), at most a share `risk` of stops exceed `distances` (m).

    The speeds start at 0, and those below the `slowest` measured are a creep. The distances never fall, and
    may be inf.
    """

    risk: float
    claim: Claim
    speeds: Floats
    distances: Floats
    slowest: float

    @property
    def proven(self) -> bool:
        """Whether the stops prove the risk."""
        return self.claim.proven

    @property
    def assumptions(self) -> list[str]:
        """The verdict, and then what it rests on, as sentences."""
        return self.claim.sentences

    def distance(self, speed: float) -> float:
        """Return the room in m that a speed needs. It is inf above the measured speeds."""
        speeds, distances = self._lists
        if not speed <= speeds[-1]:
            return math.inf
        index = bisect_left(speeds, speed)
        if index == 0 or speed == speeds[index] or distances[index] == math.inf:
            return distances[index]
        return _between(speed, speeds, distances, index)

    def distances_at(self, speeds: Floats) -> Floats:
        """Return `distance` at many speeds, none above the fastest."""
        above = np.searchsorted(self.speeds, speeds)
        between = np.interp(speeds, self.speeds, self.distances)
        return np.where(
            speeds == self.speeds[above], self.distances[above], np.fmin(between, self.distances[above])
        )

    def speed(self, free_distance: float) -> float:
        """Return the fastest safe speed in m/s with this much room in m, or 0 if there is none."""
        speeds, distances = self._lists
        room = min(free_distance, sys.float_info.max)  # even endless room is too little for an endless stop
        if not room >= distances[0]:
            return 0.0
        index = bisect_right(distances, room)
        if index == len(speeds) or distances[index] == math.inf:
            return speeds[index - 1]
        return _between(room, distances, speeds, index)

    def doubting(self, objection: str) -> "Limits":
        """Return the same limits for a use that their proof does not cover."""
        return replace(self, claim=self.claim.doubting(objection))

    def assuming(self, *assumptions: str) -> "Limits":
        """Return the same limits with further assumptions."""
        return replace(self, claim=self.claim.assuming(*assumptions))

    def raised_toward(self, other: "Limits", share: float) -> "Limits":
        """Return limits that go this share of the way to the other's speed, wherever that is the faster."""
        knots = np.r_[self.distances, other.distances]
        knots = knots[np.isfinite(knots)]
        rooms = np.unique([knots, np.nextafter(knots, 0)])  # speed can leap at a knot
        own, others = (np.array([each.speed(room) for room in rooms.tolist()]) for each in (self, other))
        if (others <= own).all():
            return self
        speeds = np.maximum.accumulate(own + share * (others - own).clip(0))
        return replace(self, speeds=speeds, distances=rooms)

    @cached_property
    def _lists(self) -> tuple[list[float], list[float]]:
        return self.speeds.tolist(), self.distances.tolist()  # one look-up is quicker in lists than in arrays


def _between(x: float, xs: list[float], ys: list[float], index: int) -> float:
    """Interpolate below `index`. Stopping distances bend upward, so a chord errs long."""
    share = (x - xs[index - 1]) / (xs[index] - xs[index - 1])
    return min(ys[index - 1] + share * (ys[index] - ys[index - 1]), ys[index])
