"""Exact bounds on rates, and intervals for paired differences."""

import math

from brakelab.common.arrays import Floats

Interval = tuple[float, float]


def upper_bound(events: int, trials: int, confidence: float = 0.95) -> float:
    """Return the one-sided Clopper-Pearson upper bound on a rate."""
    from scipy.special import betaincinv

    return 1.0 if events == trials else float(betaincinv(events + 1, trials - events, confidence))


def lower_bound(events: int, trials: int, confidence: float = 0.95) -> float:
    """Return the one-sided Clopper-Pearson lower bound on a rate."""
    return 1 - upper_bound(trials - events, trials, confidence)


def rate_interval(events: int, trials: int, confidence: float = 0.95) -> Interval:
    """Return the two-sided Clopper-Pearson interval of a rate."""
    each = (1 + confidence) / 2
    return lower_bound(events, trials, each), upper_bound(events, trials, each)


def rate_difference_interval(only_first: int, only_second: int, trials: int) -> Interval:
    """Return at least a 95% interval for the difference of two rates, from the pairs that disagree."""
    (first_low, first_high), (second_low, second_high) = (
        rate_interval(count, trials, 0.975) for count in (only_first, only_second)
    )
    return first_low - second_high, first_high - second_low


def mean_interval(values: Floats) -> Interval | None:
    """Return Student's 95% interval for a mean, or None for a single value."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return None
    reach = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values)))
    return float(values.mean()) - reach, float(values.mean()) + reach
