"""Rows that may repeat a stop. Copies would make a proof look stronger than it is, so they count once."""

import math

import numpy as np

from brakelab.common.arrays import Floats, Integers, Mask

STRETCH = 16  # rows. A shorter stretch of coarse readings can recur by chance; a longer paste is caught
CHANCE_TIES = 3  # so many equal pairs need no explanation, so that a small table keeps its odd twin
SPIKE = 10  # times the count of the readings next to it: so many equal ones are copies, not rounding
MICROMETRES = 1e6  # in a metre: no sensor of a stop reads finer


def find_repeats(
    speed: Floats, distance: Floats, longer: Floats | None = None, turn_rate: Floats | None = None
) -> Mask:
    """Mark the rows that may repeat an earlier one. An upper reading is `longer` than its distance.

    A stop that never ended is never marked, since one cannot be told from the next.
    """
    repeats, rows = np.zeros(len(speed), dtype=bool), np.flatnonzero(np.isfinite(distance))
    if len(rows) < 2:
        return repeats
    others = [column for column in (longer, turn_rate) if column is not None]
    upper = distance if longer is None else distance + longer
    held = np.append(False, np.diff(upper[rows]) == 0)
    if 2 * np.count_nonzero(held) >= len(rows):  # a logger holds the last distance, beside any speed
        repeats[rows[held]], rows = True, rows[~held]
    for decimals in (1, 2, 3):  # a copy may have been pasted with fewer decimals than the rest has
        if _is_partly_rounded(distance[rows], decimals):
            pasted = _pasted(_codes(distance[rows].round(decimals)))
            repeats[rows[pasted]], rows = True, rows[~pasted]
    sums = np.sort(speed[rows] * math.pi + distance[rows])  # equal rows have equal sums, and few others do
    if (np.diff(sums) > 0).all():
        return repeats
    setting = _codes(*(np.nan_to_num(column[rows]) for column in (speed, *others)))
    pasted = _pasted(_codes(setting, distance[rows]))
    repeats[rows[pasted]], rows = True, rows[~pasted]
    repeats[rows[_unexplained(setting[~pasted], distance[rows])]] = True
    return repeats


def find_copies(*columns: Floats) -> Mask:
    """Mark the rows that equal an earlier one in all these columns."""
    return _place_among_equals(_codes(*map(np.nan_to_num, columns))) > 0


def _is_partly_rounded(distance: Floats, decimals: int) -> bool:
    """Whether a long stretch of readings has only so many decimals, while others have more."""
    finer = np.flatnonzero(distance.round(decimals) != distance)
    return bool(len(finer) and np.diff(finer, prepend=-1, append=len(distance)).max() > 2 * STRETCH)


def _pasted(codes: Integers) -> Mask:
    """Mark each `STRETCH` of rows that also stands earlier, as a paste or a looping logger leaves it."""
    stretches, width = codes, 1
    while width < STRETCH:  # each code comes to stand for the stretch that begins there
        stretches, width = _codes(stretches[:-width], stretches[width:]), 2 * width
    again = _place_among_equals(stretches) > 0
    return np.convolve(again, np.ones(STRETCH)) > 0 if len(again) else np.zeros(len(codes), dtype=bool)


def _unexplained(setting: Integers, distance: Floats) -> Mask:
    """Mark equal stops that rounding does not explain. Rounding would also leave many one step apart."""
    codes = _codes(setting, distance)
    first, size = np.unique(codes, return_index=True, return_counts=True)[1:]
    near = (np.diff(setting[first]) == 0) & (np.diff(distance[first]) < 1.5 * _step(distance))
    beside = np.append(size[1:] * near, 0) + np.append(0, size[:-1] * near)
    kept = np.where(size > SPIKE * (beside + 2), 1, size)
    if np.count_nonzero(size > 1) > CHANCE_TIES + 2 * np.count_nonzero(near):
        kept[:] = 1
    elif len(size) > 2 * CHANCE_TIES:  # if every row stands twice, or three times, the table was copied
        kept //= np.gcd.reduce(kept)
    return np.asarray(_place_among_equals(codes) >= kept[codes])


def _step(distance: Floats) -> float:
    """Return the step (m) of the readings: their usual gap, as of inches, or else their common factor."""
    values = np.unique(np.round(distance * MICROMETRES).astype(np.int64))
    gaps, counts = np.unique(np.diff(values), return_counts=True)
    usual = counts.max(initial=0) >= max(3, counts.sum() / 3)
    return float(gaps[counts.argmax()] if usual else max(np.gcd.reduce(values), 1)) / MICROMETRES


def _codes(*columns: Floats | Integers) -> Integers:
    """Number the different rows of some columns from 0, in sorted order."""
    codes = np.unique(columns[0], return_inverse=True)[1]
    for column in columns[1:]:
        codes = np.unique(
            codes * len(codes) + np.unique(column, return_inverse=True)[1], return_inverse=True
        )[1]
    return codes


def _place_among_equals(codes: Integers) -> Integers:
    """Return for each row how many earlier ones have its code."""
    order, place = np.argsort(codes, kind="stable"), np.empty_like(codes)
    place[order] = np.arange(len(codes)) - codes[order].searchsorted(codes[order])
    return place
