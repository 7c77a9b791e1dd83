"""The proven bound: a distance, at each speed, that no more than a share `risk` of stops exceed.

It assumes nothing of the noise, and one thing of the brake: apart from the sensor's part, a stop grows at
least as the speed and at most as its square. A trial distance at one speed thus implies a least distance at
every other. If too few stops in a window lie above that curve, the trial is longer than the true quantile.
"""

import numpy as np

from brakelab.learning.sketch import RANK_RATIO, Bin, Sketch
from brakelab.learning.tables import Floats, Mask
from brakelab.learning.windows import Windows, find_windows

HALVINGS = 30
CONTRADICTION = 1e-5  # the chance at which a bin's own stops overrule what its neighbours imply


def proven_bound(sketch: Sketch, speeds: Floats, risk: float) -> Floats:
    """Return the bound in m at ascending speeds. With 95% confidence it holds at all of them at once."""
    windows = find_windows(np.array([each.count for each in sketch.bins]), risk)
    bound = _shortest_too_long(sketch, windows, speeds)
    bound[speeds > _fastest_that_ends(sketch, windows)] = np.inf
    bound = np.minimum.accumulate(bound[::-1])[::-1]  # room enough for a faster stop is enough for this one
    return _overrule(sketch, speeds, bound, risk)


def _shortest_too_long(sketch: Sketch, windows: Windows, speeds: Floats) -> Floats:
    """Bisect, at all speeds at once, for the shortest distance that some window shows to be too long."""
    bins, centres = sketch.bins, sketch.speeds
    low_rest, high_rest = sketch.rest, _high_rest(sketch, windows)
    # A window speaks for the speeds that it spans, and for the gaps up to the next bins.
    below = np.searchsorted(centres, speeds, side="right").clip(1) - 1
    above = np.searchsorted(centres, speeds).clip(max=len(bins) - 1)
    near = (windows.start[:, None] <= above) & (windows.end[:, None] > below)
    ratio = centres[:, None] / speeds

    def too_long(trial: Floats) -> Mask:
        slower = low_rest + (trial - low_rest) * ratio**2
        faster = trial + np.maximum(trial - high_rest, 0) * (ratio - 1)
        least = np.where(ratio < 1, slower, faster)
        over = np.cumsum([np.zeros(len(speeds)), *map(Bin.count_over, bins, least)], axis=0)
        too_few = over[windows.end] - over[windows.start] < windows.rank[:, None]
        return np.asarray((near & too_few).any(axis=0))

    longest = np.array([max(each.longest, default=low_rest) for each in bins])[:, None] - low_rest
    high = 1e-12 + 1.01 * (longest.clip(0) / np.minimum(ratio, 1) ** 2).max(axis=0)
    low = high * 1e-30
    finite = too_long(low_rest + high)
    for _ in range(HALVINGS):
        middle = np.sqrt(low * high)  # on a log scale, so that one wild stop costs no precision
        enough = too_long(low_rest + middle)
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return np.where(finite, low_rest + high, np.inf)


def _high_rest(sketch: Sketch, windows: Windows) -> float:
    """Estimate, erring high, the quantile of readings at no speed: the slowest stops less their growth."""
    first = np.lexsort((-windows.rank, windows.end))[0]
    slowest = sketch.bins[: windows.end[first]]
    # Any bin may hold all of the window's worst stops, but a lone bin has to.
    rank = int(windows.rank[first]) if len(slowest) == 1 else 1
    ended = [each for each in slowest if each.longest and each.shows_sensor]
    return max([sketch.rest] + [each.at_rank(max(rank, each.endless + 1)) - each.growth for each in ended])


def _fastest_that_ends(sketch: Sketch, windows: Windows) -> float:
    """Return the top speed for a robot that was seen to tip over or run on.

    That can set in abruptly, so slower stops prove nothing: a speed needs a good window wholly above it.
    """
    endless = np.cumsum([0, *(each.endless for each in sketch.bins)])
    good = endless[windows.end] - endless[windows.start] < windows.rank
    return float(sketch.speeds[windows.start[good]].max(initial=0)) if endless[-1] else np.inf


def _overrule(sketch: Sketch, speeds: Floats, bound: Floats, risk: float) -> Floats:
    """Raise the bound where far too many stops exceed it, as when a brake fades and breaks the assumption."""
    from scipy.special import bdtrik

    spanned = [each for each in sketch.bins if speeds[0] <= each.speed <= speeds[-1]]
    for each in spanned:
        index = np.searchsorted(speeds, each.speed)
        plausible = bdtrik(1 - CONTRADICTION, each.count, risk) + 1
        if each.at_rank(int(RANK_RATIO * plausible) + 1) > bound[index]:
            # The stops may have begun to outgrow the bound anywhere since the bin before.
            since = speeds > sketch.speeds[sketch.speeds < each.speed].max(initial=0)
            bound[since] = np.maximum(bound[since], each.at_rank(max(int(each.count * risk / 2), 1)))
    return bound
