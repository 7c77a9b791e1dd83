"""What would help most, where a proof gives little speed."""

import math
from dataclasses import dataclass, replace

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.defaults import DEFAULT_RISK
from brakelab.learning.bound.speed_bound import SpeedBound
from brakelab.learning.bound.speed_windows import stops_needed
from brakelab.learning.stops.measured import Stops

LITTLE = 0.8  # of the estimate's speed. Ample stops give about 0.9, so a higher bar would always complain
NOTABLE_GAIN = 0.08  # of the estimate's speed: about what twice as many stops would add
LARGEST_ERROR = 3  # times the readings' noise: a guess at the error that the user would state
WINDOW = 2.5  # times the stops that prove a risk: so many are advised for each `WINDOW_RATIO` of speeds
WINDOW_RATIO = 1.5  # a narrower span of speeds proves more speed, and takes more stops


@dataclass(frozen=True)
class MoreSpeed:
    """The proof gives this `share` of the estimate's speed.

    Stating a `reading_error` of so many metres would give `share_with_error`, if that is much more.
    Otherwise, or besides, it takes `more_stops` at `speeds` (m/s).
    """

    share: float
    reading_error: float | None
    share_with_error: float
    more_stops: int
    speeds: tuple[float, float]


def more_speed(stops: Stops, bound: SpeedBound, risk: float = DEFAULT_RISK) -> MoreSpeed | None:
    """Return what would help the bound of these stops, unless it is fast enough or not proven at all."""
    limits, speeds = bound.limits(risk, gradual=False), np.array(bound.estimate.speeds)
    if not limits.proven or len(speeds) < 2:
        return None
    rooms = bound.estimate.bound(np.append(0, speeds), risk, bound.tails, past_every_stop=False)[1:]

    def shares(of: SpeedBound) -> Floats:
        found = of.limits(risk, gradual=False)
        return np.asarray([found.speed(room) for room in rooms.tolist()] / speeds)

    own = shares(bound)
    share = better = float(np.average(own, weights=speeds))  # as if the speeds were evenly spread
    if share >= LITTLE:
        return None
    error = float(f"{max(LARGEST_ERROR * bound.tails.noise, 1e-3):.1g}")
    if not (stops.error_known or stops.evidence.simulated):
        padded = replace(stops, distance_upper=stops.distance_upper + error, error_known=True)
        better = float(np.average(shares(SpeedBound.of(padded, 0.0)), weights=speeds))
    low, high = speeds[own < LITTLE][[0, -1]].tolist()
    low = max(min(low, high / WINDOW_RATIO), speeds[0])
    wanted = WINDOW * stops_needed(risk) * max(math.log(high / low, WINDOW_RATIO), 1)
    present = int(np.count_nonzero((low <= stops.speed) & (stops.speed <= high)))
    more = int(float(f"{max(wanted - present, present):.1g}"))
    return MoreSpeed(share, error if better > share + NOTABLE_GAIN else None, better, more, (low, high))
