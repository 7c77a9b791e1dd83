"""The class's own measurements, from a file."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brakelab.learning import InputError, Table, read_table
from brakelab.learning.saving.whole_files import PathLike
from brakelab.learning.tables.quantities import DISTANCE_UNITS, SPEED_UNITS, Quantity

# The page applies the same limits to rolls that are typed into it.
LIMITS = {"points": 2000, "size": 1e6, "spread": 1e-6}
X = Quantity("x", ("books", "book", "height", "speed"), {**DISTANCE_UNITS, **SPEED_UNITS})
Y = Quantity("y", ("distance", "dist", "rolled", "minutes"), DISTANCE_UNITS)
REPEAT = re.compile(r"(roll|try|trial|run|test|attempt|distance)[ _#]*\d", re.IGNORECASE)


class Rolls(NamedTuple):
    """Points in the file's own units, the names of their axes, and how many were skipped for a blank."""

    labels: tuple[str, str]
    points: list[tuple[float, float]]
    skipped: int = 0


def read_rolls(path: PathLike, x_column: str | None = None, y_column: str | None = None) -> Rolls:
    """Read two columns: those chosen, else the only two, else those with usual names such as `books`.

    Numbered columns such as `Roll 1` and `Roll 2` each give a point.
    """
    table = read_table(path)
    y_names = [name for name in table.names if REPEAT.match(name.strip())]
    if len(y_names) > 1 and not y_column:
        x_name, unit = _find(table, X, x_column), Y.split(y_names[0])[1]
        y_label = f"Distance ({unit})" if unit else "Distance"
    else:
        x_name, y_label = _columns(table, x_column, y_column)
        y_names = [y_label]
    if x_name in y_names:
        raise InputError(f"Column '{x_name}' cannot be on both axes. Choose with `x_column` and `y_column`.")
    x = np.repeat(_numbers(table, x_name), len(y_names))
    y = np.column_stack([_numbers(table, name) for name in y_names]).ravel()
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
    return Rolls(labels, points, int(np.count_nonzero(np.isnan(x) != np.isnan(y))))


def _numbers(table: Table, name: str) -> NDArray[np.float64]:
    values = table.numbers(name)
    table.refuse(abs(values) > LIMITS["size"], name, f"is over {LIMITS['size']:,.0f}. Use a larger unit")
    return values


def _columns(table: Table, x_column: str | None, y_column: str | None) -> tuple[str, str]:
    if len(table.names) != 2 or (x_column and y_column):
        return _find(table, X, x_column), _find(table, Y, y_column)
    first, second = table.names
    if x_column:
        backward = table.find(X, x_column) == second
    elif y_column:
        backward = table.find(Y, y_column) == first
    else:
        backward = X.matches(second) and not X.matches(first)
    return (second, first) if backward else (first, second)


def _find(table: Table, axis: Quantity, chosen: str | None) -> str:
    exact = next((name for name in axis.usual if table.named(name)), None)
    return table.find(axis, chosen or exact)
