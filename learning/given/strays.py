"""Stops far beyond their trend, which an average over many values must not hide.

A slip that befalls only the lightest loads shows in a handful of stops. That is too few to prove it common,
so the burden lies the other way: even one such stop counts, until those around it show it to be rare.
"""

import numpy as np

from brakelab.common.arrays import Floats, Integers
from brakelab.common.defaults import DEFAULT_RISK
from brakelab.learning.given.cells import BANDS, RADII, around, gathers, spread

HALVES = 2  # of the speeds. The sensor's noise hides in slow stops what fast ones show.
RARER = 1000  # a stop is far out if normal scatter would make it so many times rarer than the risk
ENOUGH = 0.1  # the chance of as few far stops, were they as common as the risk, at which they count as rare
NARROW = 0.25  # of the stops: a wider window is no place of its own
HIDDEN = 0.5  # of the scatter: a far stop may have read this much short by chance
BY_CHANCE = 1e-4


def stray_excess(counts: Integers, levels: Floats, risk: float) -> Floats:
    """Return by cell and band the excess of the far stops nearby that count, or 0 where none does.

    `counts` and `levels` are those of `Excesses`, with inf as the last level.
    """
    from scipy.special import bdtr, ndtri

    over = counts.sum(axis=-1, keepdims=True) - counts.cumsum(axis=-1)
    usual = max(levels[(over.sum(axis=(0, 1)) <= DEFAULT_RISK * counts.sum()).argmax()], 1)
    far = usual * ndtri(min(risk, DEFAULT_RISK) / RARER) / ndtri(DEFAULT_RISK)
    first = int(np.searchsorted(levels[1:], far))
    above, over = levels[first + 1 :], around(over[..., first:-1])
    if not len(above):
        return np.zeros(counts.shape[:2])

    by_half = (len(RADII), len(counts), HALVES, BANDS // HALVES, -1)
    here, stops = (each.reshape(by_half).sum(axis=3) for each in (over, around(counts.sum(axis=-1))))
    # Other values excuse a far stop by those of their own that lie even half as far out.
    alike = here[..., np.searchsorted(above, above / 2)]
    elsewhere, share = alike[-1, 0] - alike, stops / stops[-1, 0].clip(1)
    apart = (here >= elsewhere) | gathers(here, here + elsewhere, share, BY_CHANCE)
    counted = apart & (here > 0) & (share <= NARROW)
    counted[counted] = bdtr(here[counted], np.broadcast_to(stops, here.shape)[counted], risk) > ENOUGH

    longest = np.where(counted.repeat(BANDS // HALVES, axis=2) & (over > 0), above + HIDDEN, 0).max(axis=-1)
    found = np.pad(spread(longest), ((1, 1), (0, 0)))
    return np.asarray(np.max([found[:-2], found[1:-1], found[2:]], axis=0))  # it may reach into the next cell
