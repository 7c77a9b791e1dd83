"""Which columns of a table hold the speed, the distance and its longer readings."""

import re
from dataclasses import replace

import numpy as np

from brakelab.common.arrays import Mask
from brakelab.common.errors import InputError
from brakelab.learning.tables.named_columns import Column, Table
from brakelab.learning.tables.quantities import DISTANCE, SPEED, words

UPPER = re.compile(r"upper([ _-]?(bound|limit|reading))?", re.IGNORECASE)


def find_columns(table: Table, speed: str | None, distance: str | None) -> tuple[str, str]:
    """Return the names of the speed and the distance. In a table of just x and y, they are x and y."""
    if sorted(map(words, table.names)) == ["x", "y"]:
        speed, distance = speed or "x", distance or "y"
    others = [index for index, name in enumerate(table.names) if not _is_upper(name)]
    candidates = table if distance else replace(table, cells=table.cells.select(others))
    speed, distance = table.find(SPEED, speed), candidates.find(DISTANCE, distance)
    if speed == distance:
        raise InputError(f"Column '{speed}' cannot be both speed and distance. Choose two columns.")
    return speed, distance


def upper_readings(table: Table, distance: Column, unit: str | None, skip: Mask) -> list[Column]:
    """Read each column such as `distance_upper`, in its own unit or else in that of the distance."""
    columns = []
    header_unit = DISTANCE.split(distance.name)[1]
    for name in table.names:
        if name == distance.name or not _is_upper(name):
            continue
        plain = UPPER.sub(" distance ", name)
        own = DISTANCE.split(plain)[1]
        if not DISTANCE.matches(plain) or own not in (None, header_unit, *DISTANCE.units):
            raise InputError(
                f"{table.source}: the unit of column '{name}' is unknown. Call it 'distance_upper (m)', "
                "with m, cm, mm, ft or in, or remove it."
            )
        inherits = own in (None, header_unit)
        stated = (unit or header_unit or "m") if inherits else own
        column = table.measure(DISTANCE, name, stated, skip)
        shorter = column.values < distance.values - abs(distance.values) / 2
        if 2 * np.count_nonzero(shorter) > np.count_nonzero(~np.isnan(column.values)):
            table.refuse(shorter, name, f"{stated} is far below the distance. State its unit in the header")
        columns.append(column)
    return columns


def _is_upper(name: str) -> bool:
    if not UPPER.search(name):
        return False
    rest = UPPER.sub(" ", name)
    named = {DISTANCE.name, *DISTANCE.usual} & set(words(rest).split())
    return bool(named) or DISTANCE.split(f"distance {rest}")[0] == "distance"
