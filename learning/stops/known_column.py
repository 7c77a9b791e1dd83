"""A column of something that the robot knows before it brakes: a number, or the name of a category."""

import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np

from brakelab.common.arrays import Floats, Mask
from brakelab.common.errors import InputError
from brakelab.learning.stops.turning_columns import TurningStops
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.named_columns import MAX_VALUE, Table

# A column beyond these limits holds free text, and not categories.
MAX_CATEGORIES, LONGEST_NAME, MAX_SPELLINGS = 32, 100, 10_000
OUTCOME = re.compile(r"(true_)?distance(_upper)?|stop_time|stopped|tipped|tilt|held|(end|via\d)_\w+")
TYPO_MARKS = r"[ _'\"?*]|(?<=[^\W\d])[-./](?=[^\W\d])"  # marks that seldom tell two categories apart
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


@dataclass(frozen=True, eq=False)
class Known:
    """Each stop's value in a `column`: a number, or an index into the sorted `categories`.

    `in_turns` are the values of the turning stops.
    """

    column: str
    values: Floats
    in_turns: Floats
    categories: tuple[str, ...]


def category_of(text: str) -> str:
    """Return one spelling of a name, whatever its case, accents, spaces and closing punctuation."""
    name = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return name.rstrip(" .,;:!") or name


def names_column(name: str, column: str) -> bool:
    """Whether a name is a column's, in any letter case, with its unit in brackets or without."""
    return name.strip().casefold() in (
        each.strip().casefold() for each in (column, re.split(r"[(\[]", column)[0])
    )


def read_known(
    table: Table, name: str, kept: Mask, turning: TurningStops | None, taken: tuple[str, ...]
) -> Known:
    """Read a column for the `kept` rows and the `turning` stops. The `taken` columns will not do."""
    found = [exact] if (exact := table.named(name)) else [c for c in table.names if names_column(name, c)]
    if len(found) > 1:
        raise InputError(
            f"In {table.source}, `given` could be {' or '.join(map(repr, found))}. Name one in full."
        )
    if not found:
        raise InputError(
            f"{table.source} has no column '{name}' for `given`. Its columns are "
            f"{', '.join(map(repr, table.names[:40]))}. A simulated key has one only if the world varies it."
        )
    if (column := found[0]) in taken or OUTCOME.fullmatch(column.strip().lower()):
        raise InputError(
            f"`given` is '{name}', which is part of the stop itself. Name something else that the robot "
            "knows before it brakes, such as its payload."
        )
    turns = turning.rows if turning else np.empty(0, np.int64)
    counted = kept.copy()
    counted[turns] = True
    values, categories = _values(table, column, counted)
    return Known(column.strip(), values[kept], values[turns], categories)


def _values(table: Table, column: str, counted: Mask) -> tuple[Floats, tuple[str, ...]]:
    """Read numbers if most of the different cells are numbers, and else categories."""
    blank = "is blank. Give each stop's value"
    if _holds_numbers(table, column, counted):
        values = table.numbers(column, ~counted)
        table.refuse(counted & np.isnan(values), column, blank)
        table.refuse(abs(values) > MAX_VALUE, column, f"is over the limit of {MAX_VALUE:g}")
        return values, ()
    cells, codes = table.distinct(column)
    if len(cells) > MAX_SPELLINGS:
        raise _too_many(table, column, len(cells), cells[0])
    words = np.array([category_of(cell) for cell in cells], dtype=object)
    table.refuse(counted & (words == "")[codes], column, blank)
    used = words[np.flatnonzero(np.bincount(codes[counted]))]
    categories = sorted(set(used))
    if len(categories) > MAX_CATEGORIES or max(map(len, categories)) > LONGEST_NAME:
        raise _too_many(table, column, len(categories), max(categories, key=len))
    spelled: dict[str, str] = {}
    for name in categories:
        if (other := spelled.setdefault(re.sub(TYPO_MARKS, "", name), name)) != name:
            table.refuse(
                counted & (words == name)[codes],
                column,
                f"may be {other!r}. Spell both alike, or clearly apart",
            )
    indices = np.searchsorted(np.array(categories, dtype=object), words)
    return indices[codes].astype(float), tuple(categories)


def _holds_numbers(table: Table, column: str, counted: Mask) -> bool:
    if pa.types.is_floating(table.cells[column].type):
        return True
    cells = replace(table, cells=table.cells.select([column])).without(~counted).text(column)
    words = [word for word in cells.unique()[:1000].to_pylist() if word]
    return 2 * sum(bool(NUMBER.fullmatch(category_of(word))) for word in words) > len(words)


def _too_many(table: Table, column: str, count: int, example: str) -> InputError:
    return InputError(
        f"{table.source}: column '{column}' holds {count:,} different words, such as {example[:60]!r}. Give "
        f"plain numbers, or up to {MAX_CATEGORIES} categories of up to {LONGEST_NAME} letters."
    )
