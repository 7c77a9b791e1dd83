"""Tell rows that repeat a stop from stops that tie because their readings were rounded.

Rounding leaves traces that repeating does not: ties have neighbours one step of the sensor away, their
counts share no factor, and they come in no particular order.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from brakelab.common.arrays import Floats, Integers, Mask, finished
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.named_columns import Table, floats_of
from brakelab.learning.tables.quantities import TRIAL, words

Keys = NDArray[np.uint64]

MICROMETRES = 1e6  # in a metre: no sensor of a stop reads finer
FINE_STEPS = 5000  # readings of more steps than this do not tie by chance
SCATTERED_STEPS = 200  # and those of more than this scatter by several steps
CHANCE_TIES = 3  # so many need no explanation
MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_repeats(table: Table, speed: Floats, distance: Floats, upper: Floats, turn_rate: Floats) -> Mask:
    """Mark the rows that repeat an earlier stop. Where ties may be either, they are marked."""
    repeats = np.zeros(len(table), dtype=bool)
    if _is_simulated(table) and _is_numbered_in_order(table):
        return repeats
    logged = _is_logged(table, speed, distance)  # then a 'trial' counts rows, and the speed may be live
    if not logged and _are_all_different(speed, distance):
        return repeats
    trial = None if logged else _trials(table)
    # Without numbers, one stop that never ended cannot be told from the next. Counting all is cautious.
    rows = np.flatnonzero(np.isfinite(distance) if trial is None else ~np.isnan(distance))
    reading, longer = (np.nan_to_num(values[rows], posinf=0) for values in (distance, upper))
    setting = _hash(speed[rows], turn_rate[rows], np.round(longer - reading, 9), np.isinf(distance[rows]))

    def mark(found: Mask) -> None:
        nonlocal rows, setting, reading
        repeats[rows[found]] = True
        rows, setting, reading = rows[~found], setting[~found], reading[~found]

    if logged:
        mark(np.append(False, np.diff(_hash(reading, longer)) == 0))
    if not _has_ties(_hash(setting, reading)):
        return repeats
    if trial is None:
        ties = _Ties.among(setting, reading)
        for rule in (_held, _multiplied, _copied, _unexplained):
            if (found := rule(ties)).any():
                mark(found)
                ties = _Ties.among(setting, reading)
        return repeats
    if not _is_simulated(table):  # a copy may have been numbered anew
        mark(_copied(_Ties.among(setting, reading), windows=(16,)))
    setting = _hash(setting, trial[rows])
    if _has_ties(_hash(setting, reading)):
        mark(_multiplied(_Ties.among(setting, reading)))
        mark(_unexplained(_Ties.among(setting, reading), allowed=0))
    return repeats


@dataclass(frozen=True)
class _Ties:
    """Rows sorted into piles of equal ones. Piles are in order of their `group` (a speed), then `value`."""

    pile: Integers  # of each row
    group: Integers
    value: Floats
    size: Integers

    @classmethod
    def among(cls, setting: Keys, reading: Floats) -> "_Ties":
        values, rank = np.unique(reading, return_inverse=True)
        group = np.unique(setting, return_inverse=True)[1]
        keys, pile, size = np.unique(group * len(values) + rank, return_inverse=True, return_counts=True)
        return cls(pile, keys // len(values), values[keys % len(values)], size)

    def group_total(self, weights: Integers | Mask) -> Floats:
        """Add up a number for each pile within its group, and give each pile its group's sum."""
        return np.bincount(self.group, weights)[self.group].astype(np.float64)

    def touches(self) -> Mask:
        """Mark each pile but the last if the next is one step of the sensor away, in the same group."""
        return np.asarray((np.diff(self.group) == 0) & (np.diff(self.value) < 1.5 * _step(self.value)))

    def beyond(self, kept: Integers) -> Mask:
        """Mark all but the first `kept` rows of each pile."""
        if (kept >= self.size).all():
            return np.zeros(len(self.pile), dtype=bool)
        place = np.empty_like(self.pile)
        place[np.argsort(self.pile, kind="stable")] = np.arange(len(place))
        return np.asarray(place >= (np.cumsum(self.size) - self.size + kept)[self.pile])


def _held(ties: _Ties) -> Mask:
    """Mark the rows that equal the row above, if far more do than in a shuffled table: a logger's."""
    same = np.append(False, np.diff(ties.pile) == 0)
    alike = np.append(False, np.diff(ties.group[ties.pile]) == 0)
    rows = ties.group_total(ties.size)
    chances = ties.group_total(ties.size * (ties.size - 1)) / np.maximum(rows * (rows - 1), 1)
    chance = chances[ties.pile[alike]]
    expected, excess = chance.sum(), same.sum() - chance.sum()
    beyond_luck = excess > CHANCE_TIES + 4 * np.sqrt((chance * (1 - chance)).sum())
    beyond_drift = excess > min(2 * expected, 0.3 * (len(chance) - expected))
    held = beyond_luck and beyond_drift and not (_is_sorted(ties, alike) and _has_tails(ties))
    return same if held else np.zeros_like(same)


def _is_sorted(ties: _Ties, alike: Mask) -> bool:
    """Tell whether the distances are in order, throughout or at each speed. Their order then says nothing."""
    moves = np.diff(ties.value[ties.pile])
    if (moves >= 0).all() or (moves <= 0).all():
        return True
    ups, downs = np.count_nonzero(moves[alike[1:]] > 0), np.count_nonzero(moves[alike[1:]] < 0)
    return bool(max(ups, downs) >= max(0.9 * (ups + downs), (len(ties.size) - ties.group[-1] - 1) / 2))


def _has_tails(ties: _Ties) -> bool:
    """Tell whether piles thin out towards their edges, as rounded readings do. A logger's end abruptly."""
    thin = ties.size <= CHANCE_TIES
    gaps = (np.diff(ties.group) == 0) & ~ties.touches() & ~thin[1:] & ~thin[:-1]
    return bool(np.count_nonzero(thin) > np.count_nonzero(gaps))


def _copied(ties: _Ties, windows: tuple[int, ...] = (16, 128)) -> Mask:
    """Mark the stretches of rows that stand earlier too, and are too varied to recur by chance: a paste."""
    starts = np.flatnonzero(np.diff(ties.pile, prepend=-1))
    pile, length = ties.pile[starts], np.diff(starts, append=len(ties.pile))
    surprise = np.append(0, np.cumsum(length * np.log(ties.group_total(ties.size) / ties.size)[pile]))
    copied = np.zeros(len(starts) + 1, dtype=np.int64)
    keys, width = _hash(pile, length), 1
    for window in windows:
        while width < window:  # each key comes to stand for the stretch that begins there
            keys, width = _hash(keys[:-width], keys[width:]), 2 * width
        # There are n² pairs of stretches, and the odds of a chance match in any are kept under e⁻¹⁰.
        rare = np.flatnonzero(surprise[width:] - surprise[:-width] > 2 * np.log(len(ties.pile)) + 10)
        if _has_ties(keys[rare]):
            # One sure copy casts doubt on every stretch that recurs.
            again = np.delete(np.arange(len(keys)), np.unique(keys, return_index=True)[1])
            copied[again] += 1
            copied[again + width] -= 1
            break
    return np.repeat(np.cumsum(copied)[:-1] > 0, length)


def _multiplied(ties: _Ties) -> Mask:
    """Mark the surplus if every row stands twice, or any number of times, in whatever order."""
    factor = int(np.gcd.reduce(ties.size))
    copies = ties.pile.reshape(factor, -1)
    in_order = copies.shape[1] > CHANCE_TIES and (copies == copies[0]).all()
    beyond_luck = in_order or (len(ties.size) - 1) * np.log2(factor) >= 7
    return ties.beyond(ties.size // factor if beyond_luck else ties.size)


def _unexplained(ties: _Ties, allowed: int = CHANCE_TIES) -> Mask:
    """Mark the ties that rounding cannot explain, since no other reading lies a step from theirs."""
    touches, fine = ties.touches(), _is_fine(ties.value)
    beside = np.append(ties.size[1:] * touches, 0) + np.append(0, ties.size[:-1] * touches)
    lone = beside == 0
    surplus = (ties.size - 1) * lone
    if np.count_nonzero(surplus) > 3 * np.count_nonzero(~lone) and surplus.sum() > (0 if fine else allowed):
        return ties.beyond(np.ones_like(ties.size))
    # Slow stops may all read the same, but there are no more of them than of stops at another speed.
    towering = surplus > allowed + 2 * ties.group_total(ties.size * ~lone).max()
    # Nor does one reading dwarf its neighbours where the readings spread over several steps.
    towering |= (ties.group_total(~lone) > 3) & (ties.size > 10 * (beside + 2))
    return ties.beyond(np.where(towering, 1, ties.size))


def _step(readings: Floats) -> float:
    """Return the step to which readings were rounded (m): their usual gap, or else their common factor."""
    values = np.unique(np.round(readings * MICROMETRES).astype(np.int64))
    gaps, counts = np.unique(np.diff(values), return_counts=True)
    usual = counts.max(initial=0) >= max(3, counts.sum() / 3)
    return float(gaps[counts.argmax()] if usual else max(np.gcd.reduce(values), 1)) / MICROMETRES


def _is_fine(readings: Floats, steps: int = FINE_STEPS) -> bool:
    values = np.round(abs(readings) * MICROMETRES).astype(np.int64)
    return bool(np.median(values) > steps * np.gcd.reduce(values))


def _is_logged(table: Table, speed: Floats, distance: Floats) -> bool:
    """Tell whether most rows have the reading of the row above, in a way that no sensor's would.

    Either it has five digits, or it stands still beside a live speed and then leaps by several steps.
    """
    speed, read = finished(speed, distance)
    held = read[1:] == read[:-1]
    if not 2 * np.count_nonzero(held) >= len(read) > 0 or _is_simulated(table):
        return False
    live, leaps = np.diff(speed)[held] != 0, abs(np.diff(read)[~held]) > 1.5 * _step(read)
    if 2 * np.count_nonzero(live) > len(live) and 2 * np.count_nonzero(leaps) > len(leaps):
        return _trials(table) is None or _is_fine(read, SCATTERED_STEPS)
    return _is_fine(read)


def _is_numbered_in_order(table: Table) -> bool:
    if not (name := table.named("trial")) or not pa.types.is_integer((column := table.cells[name]).type):
        return False
    return bool(pa.compute.all(pa.compute.less(column[:-1], column[1:]), skip_nulls=False).as_py())


def _are_all_different(speed: Floats, distance: Floats) -> bool:
    """A quick test that most tables pass. Equal stops have equal sums, and others seldom do."""
    return not np.isinf(distance).any() and not _has_ties(speed * math.pi + distance)


def _trials(table: Table) -> Keys | None:
    """Return a key for each row's number as a stop, or None if the table has no such numbers."""
    names = [name for name in table.names if TRIAL.fullmatch(words(name))]
    return _hash(*(_codes(table, name) for name in names)) if names else None


def _codes(table: Table, name: str) -> Floats:
    try:
        return floats_of(table.cells[name])  # far quicker, where they are plain numbers
    except pa.ArrowException:
        return floats_of(table.text(name).combine_chunks().dictionary_encode().indices)


def _is_simulated(table: Table) -> bool:
    """Tell the tables of `measure`, whose stops may be exactly alike."""
    return table.named("true_distance") is not None


def _hash(*columns: NDArray[Any]) -> Keys:
    """Give equal rows of some columns equal keys."""
    keys = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        keys += (column + 0.0).view(np.uint64) if column.dtype == np.float64 else column.astype(np.uint64)
        keys ^= keys >> np.uint64(32)
        keys *= MIXER
        keys ^= keys >> np.uint64(29)
    return keys


def _has_ties(keys: Keys | Floats) -> bool:
    ordered = np.sort(keys)
    return bool((ordered[1:] == ordered[:-1]).any())
