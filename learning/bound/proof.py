"""The proven bound: a distance, at each speed, that no more than a share `risk` of stops exceed.

It assumes nothing of the noise, and one thing of the brake: apart from the sensor's part, a stop grows at
least as the speed and at most as its square. A trial distance at one speed thus implies a least distance at
every other. If too few stops in a window lie above that curve, the trial is longer than the true quantile.
"""

import numpy as np

from brakelab.common.arrays import Floats, Mask
from brakelab.learning.bound.growth import NOTABLE
from brakelab.learning.bound.speed_windows import SIGNIFICANCE, Windows, find_windows
from brakelab.learning.bound.tail_summary import RANK_RATIO, TailSummary
from brakelab.learning.bound.tipping import failure_rates, fastest_that_ends, may_fail

HALVINGS = 24  # of 30 decades of distance, which leave the bound under 1e-5 of itself too long
CONTRADICTION = 1e-5  # the chance at which a bin's own stops overrule what its neighbours imply
SURE_GROWTH = 0.98  # of the mean stop's growth, which a fitted curve knows only so well


def significance_for(tails: TailSummary, share: float = 1.0) -> float:
    """Return the windows' part of a `share` of the significance. Tipping, if it may happen, takes half."""
    return SIGNIFICANCE * share / (2 if may_fail(tails) else 1)


def proven_bound(tails: TailSummary, speeds: Floats, risk: float, share: float = 1.0) -> Floats:
    """Return the bound in m at ascending speeds. With 95% confidence it holds at all of them at once.

    The first speed is 0, where the bound is the sensor's error alone. One of several proofs that must
    hold together gets only a `share` of the 5%.
    """
    significance = significance_for(tails, share)
    windows = find_windows(tails.counts, risk, significance)
    moving, high_rest = speeds[1:], _high_rest(tails, windows)

    def bound_if(worsening: Floats) -> Floats:
        bound = _shortest_too_long(tails, windows, moving, high_rest, worsening)
        return np.minimum.accumulate(bound[::-1])[::-1]  # room for a faster stop is enough for this one

    bound = bound_if(failure_rates(tails, moving, risk) * may_fail(tails))
    if tails.outgrows_square or _is_contradicted(tails, moving, bound, risk):
        bound = bound_if(np.ones(len(moving)))
    if may_fail(tails):
        bound[moving > fastest_that_ends(tails, windows, risk, significance)] = np.inf
    at_rest = 0.0 if tails.error_known else min(high_rest, bound[0] - tails.growth_to(moving)[0])
    return np.append(at_rest + tails.rounding, bound + tails.rounding)


def _shortest_too_long(
    tails: TailSummary, windows: Windows, speeds: Floats, high_rest: float, worsening: Floats
) -> Floats:
    """Bisect, at all speeds at once, for the shortest distance that some window shows to be too long.

    `worsening` is the share of slower stops that may fail at each speed, whatever they did at their own.
    """
    bins, centres, low_rest = tails.bins, tails.speeds, tails.rest
    ratio = centres[:, None] / speeds

    def in_windows(by_bin: Floats) -> Floats:
        before = np.cumsum(np.vstack([np.zeros(len(speeds)), by_bin]), axis=0)
        return np.asarray(before[windows.end] - before[windows.start])

    unseen = in_windows((ratio < 1) * (tails.counts[:, None] * worsening - tails.endless[:, None]))
    # A window bounds every speed below that of the first bin beyond it.
    speaks = windows.end[:, None] >= np.searchsorted(centres, speeds, side="right")
    allowed = speaks * (windows.rank[:, None] - unseen.clip(0))
    # Even a reading that is long through the sensor's error grows with speed as the mean stop does.
    sure = 0.0 if tails.error_known else SURE_GROWTH
    mean_growth = sure * (tails.growth_to(centres)[:, None] - tails.growth_to(speeds))

    def too_long(trial: Floats) -> Mask:
        slower = low_rest + (trial - low_rest) * ratio**2
        faster = trial + np.maximum(np.maximum(trial - high_rest, 0) * (ratio - 1), mean_growth)
        over = tails.count_over(np.where(ratio < 1, slower, faster))
        return np.asarray((in_windows(over) < allowed).any(axis=0))

    longest = np.array([max(each.longest, default=low_rest) for each in bins])[:, None] - low_rest
    high = 1e-12 + 1.01 * (longest.clip(0) / np.minimum(ratio, 1) ** 2).max(axis=0)
    low = high * 1e-30
    finite = too_long(low_rest + high)
    for _ in range(HALVINGS):
        middle = np.sqrt(low * high)  # on a log scale, so that one wild stop costs no precision
        enough = too_long(low_rest + middle)
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return np.where(finite, low_rest + high, np.inf)


def _high_rest(tails: TailSummary, windows: Windows) -> float:
    """Bound the readings at no speed: the longest in the slowest window, less their growth.

    Any of them may be the sensor's doing, even one that hides in the scatter of fast stops.
    """
    if tails.error_known:
        return 0.0
    first = np.lexsort((-windows.rank, windows.end))[0]
    slowest = tails.bins[: windows.end[first]]
    # The window holds `rank` of the worst stops. Only if it is a single bin do we know which bin has them.
    rank = int(windows.rank[first]) if len(slowest) == 1 else 1
    ended = [each for each in slowest if each.longest]
    return max([tails.rest] + [each.at_rank(max(rank, each.endless + 1)) - each.growth for each in ended])


def _is_contradicted(tails: TailSummary, speeds: Floats, bound: Floats, risk: float) -> bool:
    """Whether far too many stops outgrow the square law from a slower bound, as when a brake can fade."""
    from scipy.special import bdtrik

    by_square = (
        tails.rest + np.minimum.accumulate((bound.clip(max=1e99) - tails.rest) / speeds**2) * speeds**2
    )
    # A bin's distances err a little long, which must not pass for fading where stops hardly scatter.
    limits = np.interp(tails.speeds, speeds, tails.rest + NOTABLE * (by_square - tails.rest), np.inf, np.inf)
    over = tails.count_over(limits[:, None])[:, 0] - tails.endless
    for neighbours in (np.ones(width, int) for width in (1, 2, 4, 8)):
        plausible = bdtrik(1 - CONTRADICTION, np.convolve(tails.counts, neighbours), risk) + 1
        if (np.convolve(over, neighbours) > RANK_RATIO * np.nan_to_num(plausible)).any():
            return True
    return False
