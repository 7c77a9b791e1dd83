"""How the values of a number are cut into ranges, each of which is proven from its own stops."""

import math

import numpy as np

from brakelab.common.arrays import Floats

FEW_VALUES = 8  # so few different numbers are always kept apart, as categories are
# More ranges follow a trend more closely, but each has fewer stops, and so a slower proof. Their number
# grows as the square root of the stops, which gave the most speed at 6,000 and at 60,000 stops.
STOPS_FOR_ONE_RANGE, MOST_RANGES = 650, 32
WIDEST = 2.0  # times its even share of the span. A wider range would credit rare values with others' stops
FEWEST = 30  # stops in a range, for an estimate


def range_starts(values: Floats) -> Floats:
    """Return the lowest value of each range. They hold about as many stops each, unless that is too wide."""
    ordered, distinct = np.sort(values), np.unique(values)
    count = int(np.clip(math.sqrt(len(values) / STOPS_FOR_ONE_RANGE), 2, MOST_RANGES))
    if len(distinct) <= max(FEW_VALUES, count):
        return distinct
    equal = np.unique(ordered[np.arange(count) * len(values) // count])
    even, width = np.linspace(ordered[0], ordered[-1], count, endpoint=False, retstep=True)
    wide = np.diff(equal, append=ordered[-1])[equal.searchsorted(even, "right") - 1] > WIDEST * width
    starts = [0]
    for start in np.unique(ordered.searchsorted(np.append(equal, even[wide]))).tolist():
        if starts[-1] + FEWEST <= start <= len(values) - FEWEST:
            starts.append(start)
    return ordered[starts]
