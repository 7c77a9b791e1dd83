"""Two policies to start from: `brakelab evaluate wet-floor --policy examples/my_policy.py:cautious`."""

import math

from brakelab.agent import Observation

LATENCY, MARGIN = 0.15, 0.05  # s, m


def speed_for(distance: float, deceleration: float) -> float:
    """Return the speed in m/s from which a steady deceleration (m/s²) stops within this distance."""
    lag = deceleration * LATENCY
    return math.sqrt(lag**2 + 2 * deceleration * max(distance - MARGIN, 0)) - lag


def hopeful(seen: Observation) -> float:
    """Count on the usual grip of a wet floor."""
    return min(speed_for(seen.distance, 2.0), seen.max_speed)


def cautious(seen: Observation) -> float:
    """Count on its worst."""
    return min(speed_for(seen.distance, 1.45), seen.max_speed)
