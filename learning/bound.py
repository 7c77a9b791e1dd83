"""The proven bound: a distance, at each speed, that no more than a share `risk` of stops exceed.

It assumes nothing of the noise, and one thing of the brake: apart from the sensor's part, a stop grows at
least as the speed and at most as its square. A trial distance at one speed thus implies a least distance at
every other. If too few stops in a window lie above that curve, the trial is longer than the true quantile.
"""

import numpy as np

from brakelab.learning.sketch import Sketch
from brakelab.learning.tables import Floats
from brakelab.learning.windows import Windows, find_windows

HALVINGS = 24
CONTRADICTION = 1e-4  # the chance at which a bin's stops overrule what its neighbours imply


def proven_bound(sketch: Sketch, speeds: Floats, risk: float) -> Floats:
    """Return the bound in m at ascending speeds. With 95% confidence it holds at all of them at once."""
    bins = sketch.bins
    centres = np.array([each.speed for each in bins])
    windows = find_windows(np.array([each.count for each in bins]), risk)
    low_rest, high_rest = sketch.rest, _high_rest(sketch, windows)

    # A window speaks for the speeds that it spans, and for the gaps up to the next bins.
    below = np.searchsorted(centres, speeds, side="right").clip(1) - 1
    above = np.searchsorted(centres, speeds).clip(max=len(bins) - 1)
    near = (windows.start[:, None] <= above) & (windows.end[:, None] > below)
    ratio = centres[:, None] / speeds

    def too_long(trial: Floats) -> Floats:
        slower = low_rest + (trial - low_rest) * ratio**2
        faster = trial + np.maximum(trial - high_rest, 0) * (ratio - 1)
        least = np.where(ratio < 1, slower, faster)
        over = np.cumsum([np.zeros(len(speeds)), *map(type(bins[0]).count_over, bins, least)], axis=0)
        return (near & (over[windows.end] - over[windows.start] < windows.rank[:, None])).any(axis=0)

    longest = np.array([max(each.longest, default=low_rest) for each in bins])[:, None] - low_rest
    low = np.full(len(speeds), low_rest)
    high = low_rest + 1e-12 + 1.01 * (longest.clip(0) / np.minimum(ratio, 1) ** 2).max(axis=0)
    finite = too_long(high)
    for _ in range(HALVINGS):
        trial = (low + high) / 2
        enough = too_long(trial)
        low, high = np.where(enough, low, trial), np.where(enough, trial, high)
    bound = np.where(finite, high, np.inf)
    return np.minimum.accumulate(bound[::-1])[::-1]


def _high_rest(sketch: Sketch, windows: Windows) -> float:
    """Estimate, erring high, the quantile of readings at no speed: what the slowest window leaves ungrown."""
    slowest = sketch.bins[: windows.end.min()]
    return max([sketch.rest] + [each.longest[0] - each.growth for each in slowest if each.longest])
