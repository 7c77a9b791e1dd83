"""Stops from what a program holds: pairs of numbers, or a table with named columns."""

from typing import Any

from brakelab.learning.stops.measured import Stops
from brakelab.learning.tables.quantities import DISTANCE, SPEED


def stops_in(data: Any) -> Stops:
    """Read a table as a file would be read. Two columns are plain pairs, unless their names say otherwise."""
    names = [str(name) for name in getattr(data, "column_names", getattr(data, "columns", ()))]
    if len(names) > 2 or (len(names) == 2 and not _are_plain(*names)):
        return Stops.from_table(data)
    return Stops.from_pairs(data)


def _are_plain(first: str, second: str) -> bool:
    """Whether these columns are the speed and the distance in that order and in SI, as far as they say."""
    if DISTANCE.matches(first) or SPEED.matches(second):
        return False
    for quantity, name in ((SPEED, first), (DISTANCE, second)):
        if quantity.matches(name) and quantity.units.get(quantity.split(name)[1] or "", 1) != 1:
            return False
    return True
