"""Names for the kinds of array that are passed around, and quick ways to pick from them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

GOLDEN = 0.618034  # steps of this share of a circle spread the most evenly


def picked(values: Floats, kept: Mask) -> Floats:
    """Return the values that are kept, without a copy if all are."""
    return values if kept.all() else values[kept]


def filled_forward(values: Floats) -> Floats:
    """Return the values with each NaN replaced by the last number before it, if there is one."""
    return np.asarray(values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))])


def finished(speed: Floats, distance: Floats) -> tuple[Floats, Floats]:
    """Return the speeds and the distances of the stops that ended."""
    ended = np.isfinite(distance)
    return picked(speed, ended), picked(distance, ended)


def ascending(speed: Floats) -> tuple[Floats, Integers]:
    """Return the speeds in order, and the row of each. Ties are shuffled, in the same way on any machine.

    It is quicker than `argsort`: each row's number rides through a plain sort, in the last bits of its speed.
    """
    span = 1 << len(speed).bit_length()
    stride = int(GOLDEN * span) | 1  # odd, so it reaches every row
    keys = np.arange(len(speed), dtype=np.int64)
    keys *= pow(stride, -1, span)
    keys &= span - 1
    keys |= np.asarray(speed, dtype=float).view(np.int64) & -span
    keys.sort()
    keys *= stride
    keys &= span - 1
    ordered = speed.take(keys)
    if (ordered[1:] < ordered[:-1]).any():  # some differed in those bits alone
        mended = ordered.argsort(kind="stable")
        return ordered.take(mended), keys.take(mended)
    return ordered, keys
