"""Find the table in a sheet or a text file: its separator, its header and its first row."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from brakelab.learning.tables.quantities import DISTANCE, DISTANCE_UNITS, SPEED, SPEED_UNITS

SEPARATORS = "\t;|, "  # where two fit equally, the earlier wins: a comma may be a decimal mark
HEAD_ROWS = 200  # the header is looked for among these
NUMBER = re.compile(r"[-+−]?(\d[\d.,'\xa0\u202f]*\d|[.,]?\d+|\d\.)([eE][-+]?\d+)?")
MISTYPED = re.compile(r"[OoIl .,;]*\d[\dOoIl .,;]*")  # a row of figures, with O for 0 or a wrong separator
RULE = re.compile(r"[ :+|]*[-=][-= :+|]*[-=][ :+|]*")
UNITS = {*SPEED_UNITS, *DISTANCE_UNITS, "s", "-", ""}

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    """The name of each column ("" if it has none), and the number of rows or lines above the data."""

    names: list[str]
    skip: int

    @property
    def labels(self) -> list[str]:
        """The names, with a column's number standing in for a missing one."""
        return [name.lstrip("# ") or f"column {index + 1}" for index, name in enumerate(self.names)]


def split(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    """Split lines into rows of cells. A space as separator stands for any run of white space."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_separator(lines: Sequence[str]) -> str:
    """Return the separator under which the start of a file looks most like a header above numbers."""

    def merit(separator: str) -> tuple[bool, bool, float]:
        rows = _head_rows(lines, separator)
        layout = find_layout(rows)
        body = rows[layout.skip :]
        cells = sum(bool(cell) for row in body for cell in row)
        numbers = [_count_numbers(row) for row in body]
        return max(numbers, default=0) > 1, any(layout.names), sum(numbers) / max(cells, 1)

    return max(SEPARATORS, key=merit)


def find_layout(rows: Sequence[Row]) -> Layout:
    """Find the header: the last row of words before the numbers. A row of units under it joins it."""
    counts = [_count_numbers(row) for row in rows]
    enough = min(2, max(counts, default=0))
    layout = None
    for index, row in enumerate(rows):
        cells = [cell.strip() for cell in row]
        if layout and counts[index] and (counts[index] >= enough or NUMBER.fullmatch(cells[0])):
            break
        if MISTYPED.fullmatch("".join(cells)):
            continue
        if is_rule(row):
            layout = layout and Layout(layout.names, index + 1)
        elif layout and not counts[index] and _are_units(cells, layout):
            pairs = zip_longest(layout.names, (cell.strip("()[]-") for cell in cells), fillvalue="")
            layout = Layout([f"{name} ({unit})" if unit else name for name, unit in pairs], index + 1)
        elif not counts[index] and sum(map(bool, cells)) > 1 and not (layout and _is_remark(row, layout)):
            layout = Layout(cells, index + 1)
    first = next((index for index, count in enumerate(counts) if count >= enough), 0)
    if layout and not _has_data_above(rows, counts, layout):
        return layout
    # Start at any earlier row that may be mistyped data, so that it is refused and not skipped as a title.
    width = max(map(len, rows[first:]), default=0)
    starts = (
        index
        for index, row in enumerate(rows[:first])
        if (counts[index] and len(row) >= len(rows[first])) or MISTYPED.fullmatch("".join(row))
    )
    return Layout([""] * width, next(starts, first))


def find_text_layout(lines: Sequence[str], separator: str) -> Layout:
    """Find the header of a text file, whose cells may not line up with the data below it."""
    rows = _head_rows(lines, separator)
    found = find_layout(rows)
    body = [index for index in range(found.skip, len(rows)) if _count_numbers(rows[index])]
    if not (any(found.names) and body):
        return found
    names, width = found.names, max(len(rows[index]) for index in body)
    if separator == " " and len(names) > width:
        header = next(index for index in reversed(range(found.skip)) if not is_rule(rows[index]))
        names = _join_spaced_names(lines[header], names, width)
    if separator == " " and len(rows[body[0]]) != len(names) and (below := _below_prose(rows)):
        return below
    # R leaves its row names without a header. Only its quotes tell them from a stray decimal comma.
    one_more = all(len(rows[index]) == len(names) + 1 and rows[index][-1] for index in body[:5])
    labels = lines[body[0]].startswith('"') or (separator != "," and _are_labels([rows[i][0] for i in body]))
    return Layout(["", *names] if one_more and labels else names, found.skip)


def holds_table(rows: Sequence[Row]) -> bool:
    """Tell whether a sheet has columns of numbers, and not just notes."""
    return sum(_count_numbers(row) > 1 for row in rows) > 1


def is_comment(row: Row) -> bool:
    """Tell whether a row starts with a # that begins neither a label (#3) nor a sheet's error (#N/A)."""
    return bool(row) and re.match(r"#(?![0-9]|[A-Z/0]+[!?]|N/A)", row[0]) is not None


def is_rule(row: Row) -> bool:
    """Tell whether a row is a drawn line, as under the header of a Markdown table."""
    return RULE.fullmatch("".join(row)) is not None


def _are_units(cells: Row, header: Layout) -> bool:
    """Tell whether a row holds only units, or the unit of a speed or distance above it (beside kg or °C)."""
    units = [cell.strip("()[]").lower() for cell in cells]
    return (any(units) and set(units) <= UNITS) or any(
        quantity.matches(name) and unit in quantity.units
        for name, unit in zip(header.names, units, strict=False)
        for quantity in (SPEED, DISTANCE)
    )


def _below_prose(rows: Sequence[Row]) -> Layout | None:
    """Find a header that stands on the first block of bare numbers, below prose with figures in it."""
    filled = [index for index, row in enumerate(rows) if row and not is_rule(row)]
    for above, index in pairwise(filled):
        if _count_numbers(rows[index]) == len(rows[index]) > 1:
            names = list(rows[above][rows[above][0].endswith(":") :])  # "Data: y x"
            fits = len(names) == len(rows[index]) and not _count_numbers(names)
            return Layout(names, index) if fits else None
    return None


def _is_remark(row: Row, header: Layout) -> bool:
    return is_comment(row) and not is_comment(header.names) and len(row) != len(header.names)


def _count_numbers(row: Row) -> int:
    return 0 if is_comment(row) else sum(NUMBER.fullmatch(cell.strip()) is not None for cell in row)


def _join_spaced_names(line: str, names: list[str], width: int) -> list[str]:
    """Put back together the names that splitting at white space tore apart, as in "speed (m/s)"."""
    joined: list[str] = []
    for name in names[1:] if names[0] == "#" else names:
        if joined and (name.startswith(("(", "[")) or name.lower() in UNITS):
            joined[-1] += f" {name}"
        else:
            joined.append(name)
    # Names of several words end at a wide gap, at punctuation, or with their unit.
    ends = r"\s{2,}|\t", r"\s*[,;|]\s*", r"(?<=[)\]])\s+"
    splits = (re.split(end, line.strip().lstrip("# ")) for end in ends)
    return next((each for each in splits if len(joined) > width == len(each)), joined)


def _are_labels(cells: list[str]) -> bool:
    counted = [str(number) for number in range(len(cells) + 1)]
    return cells in (counted[1:], counted[:-1]) or not any(NUMBER.fullmatch(cell) for cell in cells)


def _head_rows(lines: Sequence[str], separator: str) -> list[list[str]]:
    """Split the first lines. A cell that spans lines comes after empty rows, so that rows count lines."""
    rows: list[list[str]] = []
    for row in split(lines[:HEAD_ROWS], separator):
        rows += [[]] * "".join(row).count("\n") + [row]
    return rows[: min(len(lines), HEAD_ROWS)]


def _has_data_above(rows: Sequence[Row], counts: list[int], header: Layout) -> bool:
    """Tell whether a supposed header is rather a row of words amid a table without a header."""
    above = zip(rows[: header.skip], counts, strict=False)
    return sum(count == sum(map(bool, row)) == len(header.names) for row, count in above) > 1
