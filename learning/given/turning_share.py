"""How much of a risk turning stops may use together, if each value is to keep that risk."""

import math

import numpy as np

from brakelab.common.errors import InputError
from brakelab.learning.stops.known_column import Known
from brakelab.learning.stops.turning_columns import TurningStops

SLICES = 4  # in each quarter of a number's values: more cover narrower extremes, and enlarge the zones
ENOUGH = 20  # stops for each value: so many show whether a kind of command lacks one
BY_CHANCE = 3.5  # standard deviations by which a value's count may fall short without changing its share
STRONG = 0.7  # of the fastest speed or the sharpest turn: such commands must have every value too


def turning_share(turning: TurningStops, known: Known, *, apart: bool) -> float:
    """Return the least share of the stops that one value has, in any kind of turn.

    However the long stops gather, a value with a share w of the stops has at most 1/w times their risk.
    Values that are not kept `apart` count in slices, of which the outer quarters must have their share.
    """
    if apart:
        parts = np.array([known.in_turns == each for each in np.unique(known.values)])
    else:
        low, high = np.quantile(known.values, (0.25, 0.75))
        parts = np.array([known.in_turns <= low, known.in_turns >= high])
    speed, rate, turns = turning.speed, abs(turning.turn_rate), ~turning.straight
    _, command, counts = np.unique(speed + 1j * rate, return_inverse=True, return_counts=True)
    kinds = [speed < 0, speed == 0, speed > STRONG * speed.max(), rate > STRONG * rate.max()]
    kinds += [command == each for each in np.argsort(counts)[-100:]]
    large = [turns & kind for kind in kinds if np.count_nonzero(turns & kind) >= ENOUGH * len(parts)]
    found = [(parts[:, kind].sum(axis=1).min(), kind.sum()) for kind in [turns, *large] if kind.any()]
    if not all(least for least, _ in found):
        raise InputError(
            f"Some values of {known.column!r} were not measured in every kind of turn, so no zone would "
            "cover them. Measure the same turns at every value, or fit the straight stops alone."
        )
    # Values that were drawn fall short in some command by chance alone, which changes no risk.
    share = min((least + BY_CHANCE * math.sqrt(least)) / total for least, total in found)
    share = min(share, found[0][0] / found[0][1])
    exact = share if apart else share / SLICES
    step = 10.0 ** (math.floor(math.log10(exact)) - 1)
    return float(math.floor(exact / step) * step)  # two digits, since users read it
