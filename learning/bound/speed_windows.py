"""Windows of neighbouring stops that, with 95% confidence, all hold some of the worst stops.

Whatever its speed, a stop is among the worst `risk` at that speed with probability `risk`. So the number of
such stops in a window is binomial, whatever the shape of the noise.
"""

import math
from dataclasses import dataclass

import numpy as np

from brakelab.common.arrays import Integers

SIGNIFICANCE = 0.05  # the chance, in all, that any window holds fewer than is claimed
RANK_STEP = 4  # between the ranks of window sizes: a smaller step gives more sizes, which share the 5%
WIDEST = 0.5  # of all stops. Only the narrowest kind of window may be wider: far stops say little.


@dataclass(frozen=True)
class Windows:
    """Window i runs from bin `start[i]` up to, not including, `end[i]`, and holds `rank[i]` worst stops."""

    start: Integers
    end: Integers
    rank: Integers


def stops_needed(risk: float, significance: float = SIGNIFICANCE) -> int:
    """Return the fewest stops that prove a risk: 299 for 1%."""
    return math.ceil(math.log(significance) / math.log1p(-risk))


def find_windows(counts: Integers, risk: float, significance: float = SIGNIFICANCE) -> Windows:
    """Return the narrowest windows that bins of these sizes allow. They must hold `stops_needed` in all."""
    # The whole table as one window always qualifies; look for the largest chance per window that does.
    best = Windows(np.array([0]), np.array([len(counts)]), np.array([1]))
    low, high = math.log(1e-9), math.log(significance)
    for _ in range(12):
        middle = (low + high) / 2
        windows, spent = _windows_at(counts, risk, math.exp(middle))
        if spent <= significance:
            best, low = windows if len(windows.rank) else best, middle
        else:
            high = middle
    return best


def _windows_at(counts: Integers, risk: float, chance: float) -> tuple[Windows, float]:
    """Return windows that each fall short with at most this chance, and a cap on the chance of any."""
    from scipy.special import bdtr, bdtrin

    before = np.r_[0, np.cumsum(counts)]
    total, significance, rank = int(before[-1]), 0.0, 1
    parts = [np.empty((3, 0), dtype=np.int64)]
    while rank <= total:
        size = max(math.ceil(bdtrin(rank - 1, chance, risk)), rank)
        if size > (total if rank == 1 else max(WIDEST * total, counts.max())):
            break
        end = np.searchsorted(before, before[:-1] + size)
        start = np.flatnonzero((end <= len(counts)) & (end != np.r_[end[1:], -1]))
        end = end[start]
        # Two union bounds on the chance of a shortfall: over these windows, and over a sliding one's places.
        each = bdtr(rank - 1, before[end] - before[start], risk).sum()
        just_enough = bdtr(rank - 1, size - 1, risk) - (bdtr(rank - 2, size - 1, risk) if rank > 1 else 0)
        sliding = bdtr(rank - 1, size, risk) + (total - size) * risk * (1 - risk) * just_enough
        significance += min(each, sliding)
        # Stretch the outermost to the ends of the table. A window that gains stops cannot lose worst ones.
        start, end = np.r_[0, start, start[-1]], np.r_[end[0], end, len(counts)]
        parts.append(np.array([start, end, np.full(len(start), rank)]))
        rank *= RANK_STEP
    return Windows(*np.concatenate(parts, axis=1)), significance
