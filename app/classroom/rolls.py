"""The class's own measurements, from a file."""

import re
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning import Table, read_table
from brakelab.learning.tables.quantities import DISTANCE_UNITS, SPEED_UNITS, TRIAL, Quantity

# The page applies the same limits to rolls that are typed into it.
LIMITS = {"points": 2000, "size": 1e6, "spread": 1e-6}
X = Quantity("x", ("books", "book", "height", "speed"), {**DISTANCE_UNITS, **SPEED_UNITS})
Y = Quantity("y", ("distance", "dist", "rolled", "minutes"), DISTANCE_UNITS)
ROLL = "(roll|try|trial|run|test|attempt|go|distance)"
REPEAT = rf"{ROLL} ?#?\d+( distance)?|(\d+(st|nd|rd|th)|first|second|third|fourth|fifth) {ROLL}"
UNNAMED = re.compile(r"column \d+")
COUNTER = rf"{TRIAL.pattern}|roll ?(no|nr|number)?|#|no|nr|id|team|group|name"
# The headings for which the page's grid proposes a role. It asks about any other.
ROLES = {"input": r"\b(books?|height|speed)\b", "roll": rf"^({REPEAT}|distance( rolled)?)$"}


class Rolls(NamedTuple):
    """Points in the file's own units, the names of their axes, and what became of the file's columns."""

    labels: tuple[str, str]
    points: list[tuple[float, float]]
    skipped: int = 0  # points that had a blank
    used: tuple[str, ...] = ()  # the input first
    left_out: tuple[str, ...] = ()


def read_rolls(path: PathLike, x_column: str | None = None, y_column: str | None = None) -> Rolls:
    """Read two columns: those chosen, else the only two, else those with usual names such as `books`.

    Numbered columns such as `Roll 1` and `Roll 2` each give a point, in the unit of the first.
    """
    table = read_table(path)
    y_names = _repeats(table)
    if len(y_names) > 1 and not y_column:
        x_name = _find(table, X, x_column)
        unit = next((stated for name in y_names if (stated := Y.split(name)[1])), None)
        y_label = f"Distance ({unit})" if unit else "Distance"
    else:
        x_name, y_label = _columns(table, x_column, y_column)
        y_names = [y_label]
    if x_name in y_names:
        raise InputError(f"Column '{x_name}' cannot be on both axes. Choose with `x_column` and `y_column`.")
    x = np.repeat(_numbers(table, x_name), len(y_names))
    y = (np.column_stack([_numbers(table, name) for name in y_names]) * _sizes(table, y_names)).ravel()
    y = y.round(12)  # a conversion leaves 1.01 m as 101.00000000000001 cm
    whole = ~np.isnan(x + y)
    points = list(zip(x[whole].tolist(), y[whole].tolist(), strict=True))
    if len(points) > LIMITS["points"]:
        raise InputError(
            f"{table.source} has {len(points):,} points, and the page takes {LIMITS['points']:,}. Use fewer."
        )
    if not points or np.ptp(x[whole]) < LIMITS["spread"]:
        raise InputError(
            f"A line needs at least two different values of '{x_name}' in {table.source}. Measure more."
        )
    labels = (" ".join(x_name.split())[:60], " ".join(y_label.split())[:60])
    used, skipped = (x_name, *y_names), int(np.count_nonzero(np.isnan(x) != np.isnan(y)))
    return Rolls(labels, points, skipped, used, tuple(name for name in table.names if name not in used))


def _is(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, Y.split(name)[0]) is not None


def _repeats(table: Table) -> list[str]:
    """Return the numbered columns, with `Distance` before `Distance 2`, or those under a merged heading."""
    for index, name in enumerate(table.names):
        if Y.matches(name) and (merged := list(takewhile(UNNAMED.fullmatch, table.names[index + 1 :]))):
            return [name, *merged]
    first = next((Y.split(name)[0] for name in table.names if _is(REPEAT, name)), None)
    return [name for name in table.names if _is(REPEAT, name) or f"{Y.split(name)[0]} 2" == first]


def _sizes(table: Table, names: list[str]) -> list[float]:
    """Return the size of each column's unit, in the first one's."""
    units = [Y.split(name)[1] for name in names]
    if len(set(filter(None, units))) < 2:
        return [1.0] * len(names)
    if not set(units) <= set(Y.units):
        raise InputError(f"The rolls in {table.source} are in different units: {names}. Use one unit.")
    return [Y.units[str(unit)] / Y.units[str(units[0])] for unit in units]


def _numbers(table: Table, name: str) -> NDArray[np.float64]:
    values = table.numbers(name)
    table.refuse(abs(values) > LIMITS["size"], name, f"is over {LIMITS['size']:,.0f}. Use a larger unit")
    return values


def _columns(table: Table, x_column: str | None, y_column: str | None) -> tuple[str, str]:
    names = table.names
    if len(names) > 2 and "column 2" not in names:  # R and pandas write their row numbers under no heading
        names = [name for name in names if name != "column 1"]
    if len(names) > 2:
        names = [name for name in names if not _is(COUNTER, name)]
    chosen = {table.find(axis, name) for axis, name in ((X, x_column), (Y, y_column)) if name}
    if len(names) != 2 or (x_column and y_column) or not chosen <= set(names):
        return _find(table, X, x_column), _find(table, Y, y_column)
    first, second = names
    if chosen:
        backward = (second if x_column else first) in chosen
    else:
        backward = not X.matches(first) and (X.matches(second) or _is("(.* )?rolled", first))
    return (second, first) if backward else (first, second)


def _find(table: Table, axis: Quantity, chosen: str | None) -> str:
    exact = next((name for name in axis.usual if table.named(name)), None)
    inputs = [name for name in table.names if axis is X and re.search(ROLES["input"], X.split(name)[0])]
    return table.find(axis, chosen or exact or (inputs[0] if len(inputs) == 1 else None))
