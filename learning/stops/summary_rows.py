"""Rows that sum up the stops (Total, Mean, Max...), and headers that stand again among them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brakelab.common.arrays import Floats, Mask, picked
from brakelab.learning.stops.summary_labels import MAYBE_LABEL, Meaning, meaning, plain
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.named_columns import Column, Table, floats_of
from brakelab.learning.tables.numerals import SAMPLE_ROWS
from brakelab.learning.tables.quantities import TRIAL, words

MOST_LISTED = 5
MOST_SUMMARIES = 50  # under one label: more are taken for stops, even if each has a speed of its own
NUMBERED = re.compile(r"\s*#?\d[\W\dTZ]*")  # a number, a date or a time


class _Label(NamedTuple):
    column: str
    cell: str
    rows: NDArray[np.intp]
    meaning: Meaning


def drop_summaries(table: Table, speed: str, distance: str) -> tuple[Table, list[str]]:
    """Return the table without its labelled rows, and a sentence on them if there are any."""
    labels = list(_labels(table, (speed, distance)))
    if any(label.meaning is not Meaning.SUMMARY for label in labels):
        labels = list(_without_conditions(table, labels, speed, distance))
    if not labels:
        return table, []
    labels.sort(key=lambda label: label.rows[0])
    which = ", ".join(
        f"{label.cell[:30]!r} (row {table.rows[label.rows[0]]})" for label in labels[:MOST_LISTED]
    )
    more = " and others" if len(labels) > MOST_LISTED else ""
    dropped = _rows_of(table, labels)
    _refuse_headings(table, labels, dropped, distance)
    count = np.count_nonzero(dropped)
    what = "1 row that is no stop" if count == 1 else f"{count:,} rows that are no stops"
    return table.without(dropped), [f"Left out {what}: {which}{more}."]


def refuse_bare_total(table: Table, speed: Column, distance: Column) -> None:
    """Refuse a last row that adds up both columns without a label. It would widen the proven speeds."""
    read = np.isfinite(speed.values) & np.isfinite(distance.values)
    columns = (picked(column.values, read) for column in (speed, distance))
    if all(len(each) > 4 and math.isclose(each[-1], each[:-1].sum(), rel_tol=0.005) for each in columns):
        problem = "is the sum of the rows above. Remove the row, or move it if it is a stop"
        table.refuse(np.arange(len(table)) == np.flatnonzero(read)[-1], speed.name, problem)


def _labels(table: Table, read: tuple[str, str]) -> Iterator[_Label]:
    for index, name in enumerate(table.names):
        if (column := _with_words(table.cells.column(index))) is None:
            continue
        pattern = r"\pL\pL|^\W*\pL|[∑⌀%]" if name in read else MAYBE_LABEL
        few = len(column[:SAMPLE_ROWS].unique()) < SAMPLE_ROWS / 4  # such as floors: each is tried once
        if few and not pa.compute.any(pa.compute.match_substring_regex(column.unique(), pattern)).as_py():
            continue
        sample = [cell for cell in column[:SAMPLE_ROWS].to_pylist() if cell and cell.strip()]
        numbers = sum(bool(NUMBERED.fullmatch(cell)) for cell in sample)
        remarks = sum(meaning(cell, None) is Meaning.NOTHING for cell in sample) - numbers
        numeric = name in read or (numbers > remarks and 4 * numbers > len(sample))
        neighbours = None if numeric else set(map(plain, sample))
        sifted = pa.compute.match_substring_regex(column, pattern)
        encoded = column.filter(sifted).combine_chunks().dictionary_encode()
        codes = floats_of(encoded.indices)
        order = np.argsort(codes, kind="stable")
        by_cell = np.flatnonzero(floats_of(sifted) == 1)[order]
        groups = np.split(by_cell, np.flatnonzero(np.diff(codes[order])) + 1)
        for cell, rows in zip(encoded.dictionary.to_pylist(), groups, strict=False):
            found = meaning(cell, neighbours)
            header = name in read and plain(cell) == plain(name)
            if header or (found is not Meaning.NOTHING and TRIAL.fullmatch(words(name)) and numeric):
                found = Meaning.SUMMARY
            # In place of a distance, "max" may be a stop beyond the sensor's range.
            if found is Meaning.SUMMARY or (found is not Meaning.NOTHING and name != read[1]):
                yield _Label(name, cell.strip(), rows, found)


def _with_words(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Return a column as text if it may hold a word. Its bytes tell that far sooner than its cells."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if kind not in (pa.string(), pa.large_string(), pa.string_view()):
        return None
    text = column.cast(pa.string())
    for chunk in text.chunks:
        data = np.frombuffer(chunk.buffers()[2] or b"", np.uint8)
        if np.count_nonzero(data >= ord("A")) > np.count_nonzero(data == ord("e")):  # as in 1e-05
            return text
    return None


def _without_conditions(table: Table, labels: list[_Label], speed: str, distance: str) -> Iterator[_Label]:
    """Let the numbers tell a summary from a condition. Refuse in doubt: the row may be a long stop."""
    sure = _rows_of(table, [label for label in labels if label.meaning is Meaning.SUMMARY])
    speeds = table.numbers(speed, skip=sure | _rows_of(table, [x for x in labels if x.column == speed]))
    distances = table.numbers(distance, skip=sure)
    stops = set(distances[~_rows_of(table, labels) & ~np.isnan(distances)].tolist())
    longest = max(stops, default=-np.inf)
    for label in labels:
        rows = label.rows[~np.isnan(distances[label.rows])]
        if label.meaning is Meaning.EXTREME and not stops.issuperset(distances[rows].tolist()):
            continue  # the longest or shortest stop would be one of the stops
        if len(rows) and (
            label.meaning is Meaning.UNCLEAR
            or distances[rows].max() > longest
            or _is_frequent(rows, speeds[rows], len(table))
        ):
            problem = "may label a summary or describe a stop. Remove the row, or reword the cell"
            table.refuse(np.arange(len(table)) == rows[0], label.column, problem)
        if len(rows) or label.meaning is Meaning.SUMMARY or label.column == speed:
            yield label


def _refuse_headings(table: Table, labels: list[_Label], dropped: Mask, distance: str) -> None:
    """Refuse a bare label, such as "Means by speed", above rows that have no label of their own."""
    filled = floats_of(pa.compute.binary_length(table.text(distance))) > 0
    heads = np.append(~filled[:-1] & filled[1:] & ~dropped[1:], False)
    for label in labels:
        if heads[label.rows].any():
            problem = "may head rows that are no stops. Remove them, or remove this row"
            table.refuse(heads & _rows_of(table, [label]), label.column, problem)


def _is_frequent(rows: NDArray[np.intp], speeds: Floats, total: int) -> bool:
    """Tell whether a label marks rows as a floor or a load does: often, and more than once a speed."""
    often = (np.diff(rows) == 1).any() or len(rows) > total / 4
    repeated = len(np.unique(speeds, equal_nan=False)) < len(speeds) or len(rows) > MOST_SUMMARIES
    return bool(often and len(rows) > 2 and repeated)


def _rows_of(table: Table, labels: list[_Label]) -> Mask:
    marked = np.zeros(len(table), dtype=bool)
    for label in labels:
        marked[label.rows] = True
    return marked
