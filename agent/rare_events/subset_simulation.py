"""Subset simulation: the chance that a margin of standard normal inputs falls to zero or below.

Each level keeps its worst tenth, and regrows a full level from them with Markov chains that stay as bad.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from brakelab.agent.intervals import Interval, rate_interval, upper_bound
from brakelab.common.arrays import Floats

Margins = Callable[[Floats], Floats]
CHAIN = 10  # links, so a tenth is kept: the usual balance of few levels against correlated samples
LEVELS = 7.5  # that the budget is spread over, to reach 1e-7; more reach further, less precisely
COUNTABLE = 100  # expected failures from which plain counting is the better use of the budget


class RateEstimate(NamedTuple):
    """A failure rate, its 95% interval, and the failing inputs found. With none, `rate` is an upper bound."""

    rate: float
    interval: Interval
    failures: Floats
    counted_upper: float  # the bound from the independent draws alone


def estimate_rate(margins: Margins, size: int, budget: int, random: np.random.Generator) -> RateEstimate:
    """Estimate the failure rate of `size` inputs with at most `budget` evaluations."""
    width = budget if budget < 1000 else int(budget / LEVELS) // CHAIN * CHAIN
    points = random.standard_normal((width, size))
    values = margins(points)
    if width == budget or np.mean(values <= 0) * budget >= COUNTABLE or _threshold(values) is None:
        return _count(margins, points, values, budget, random)

    counted = upper_bound(int(np.sum(values <= 0)), width)
    share, spent, stride = 1.0, width, 0.6
    ancestors = np.arange(width)  # which point of the first level each one descends from
    while np.mean(values <= 0) < 1 / CHAIN and (threshold := _threshold(values)) is not None:
        kept = values <= threshold
        links = min(width // kept.sum(), (budget - spent) // kept.sum() + 1)
        if links < 3:
            break
        share *= float(kept.mean())
        chains = [(points[kept], values[kept])]
        for _ in range(links - 1):
            here, margin = chains[-1]
            # This move leaves the standard normal unchanged, so only the margin decides acceptance.
            there = math.sqrt(1 - stride**2) * here + stride * random.standard_normal(here.shape)
            found = margins(there)
            moved = found <= threshold
            chains.append((np.where(moved[:, None], there, here), np.where(moved, found, margin)))
            stride = min(1.0, stride * math.exp((moved.mean() - 0.4) / 2))
            spent += len(here)
        points, values = (np.concatenate(parts) for parts in zip(*chains, strict=True))
        ancestors = np.tile(ancestors[kept], links)

    failed = values <= 0
    if not failed.any():
        # Every failure lies within the worst tenth of the last level, so its rate bounds theirs.
        worst = values <= np.quantile(values, 1 / CHAIN)
        bound = min(_interval(share * worst.mean(), ancestors[worst])[1], counted)
        return RateEstimate(bound, (0.0, bound), points[failed], counted)
    rate = share * float(failed.mean())
    return RateEstimate(rate, _interval(rate, ancestors[failed]), points[failed], counted)


def _threshold(values: Floats) -> float | None:
    """Return the margin that cuts off about the worst tenth, or None if the margins are too alike."""
    cut = float(np.quantile(values, 1 / CHAIN, method="lower"))
    if np.mean(values <= cut) <= 1 / 3:
        return cut
    below = values[values < cut]  # a plateau: go on from the few that got beyond it
    return float(below.max()) if len(below) else None


def _count(
    margins: Margins, points: Floats, values: Floats, budget: int, random: np.random.Generator
) -> RateEstimate:
    failures, (width, size) = [points[values <= 0]], points.shape
    for spent in range(width, budget, width):
        points = random.standard_normal((min(width, budget - spent), size))
        failures.append(points[margins(points) <= 0])
    found = np.concatenate(failures)
    low, high = rate_interval(len(found), budget)
    return RateEstimate(len(found) / budget or high, (low, high), found, high)


def _interval(rate: float, ancestors: np.ndarray) -> Interval:
    """Return a 95% interval. Points with one ancestor are correlated, so each family counts as one draw."""
    from scipy.special import stdtrit

    families = np.unique(ancestors, return_counts=True)[1] / len(ancestors)
    relative_variance = float(np.sum(families**2))
    # The variance is itself estimated and tends to fall short, so this is a little wider than 95%.
    factor = math.exp(stdtrit(max(1 / relative_variance, 2.0), 0.985) * math.sqrt(relative_variance))
    return float(rate / factor), float(min(1.0, rate * factor))
