"""When each stop was made, as far as its table says."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from brakelab.common.arrays import Floats, Integers, Mask, filled_forward
from brakelab.common.errors import InputError
from brakelab.learning.tables.named_columns import Table
from brakelab.learning.tables.quantities import TRIAL, words

Kind = Literal["day", "log", "time", "trial"]
WHICH = r"((test|start|log|unix|utc|local|elapsed|recording|measurement|wall) )?"
NAMES: dict[Kind, re.Pattern[str]] = {  # from the longest period to the shortest
    "day": re.compile(rf"{WHICH}(day|date|week|datum|tag|jour|fecha)( no| number| id)?"),
    "log": re.compile(
        r"(log|bag|rosbag|file|recording|session|shift|batch|charge) ?(no|number|id|name|file)?"
    ),
    "time": re.compile(
        rf"{WHICH}(time ?stamp|date ?time|time|stamp|clock|t|when|(uhr)?zeit|heure|hora)"
        r"( of day| utc| local| (in )?([mnu]?s|sec|seconds|min|minutes|h|hours))?"
    ),
    "trial": TRIAL,
}
DURATION = 0.5, 5.0  # times distance over speed: a "time" within that is how long the stop took


class Stamps(NamedTuple):
    """A column that dates the stops. `keys` sort as its cells do, and index the `labels` if it has any."""

    kind: Kind
    column: str
    keys: Floats
    labels: list[str]

    def label(self, key: float) -> str:
        """Return the cell that a key stands for."""
        return self.labels[int(key)] if self.labels else f"{key:.15g}"


@dataclass(frozen=True, eq=False)
class Timeline:
    """The columns that date some stops, from the longest period to the shortest."""

    stamps: tuple[Stamps, ...] = ()

    @classmethod
    def of(cls, table: Table, speed: Floats, distance: Floats) -> "Timeline":
        """Read the columns for every row of a table, whose speeds (m/s) and distances (m) are these."""
        found = [
            _stamps(table, kind, name)
            for kind, pattern in NAMES.items()
            for name in table.names
            if pattern.fullmatch(words(re.sub(r"[(\[].*", "", name)))
        ]
        return cls(tuple(each for each in found if not _is_duration(each, speed, distance)))

    def where(self, chosen: Mask | Integers) -> "Timeline":
        """Return the timeline of some of the stops."""
        return replace(self, stamps=tuple(each._replace(keys=each.keys[chosen]) for each in self.stamps))

    def order(self, count: int) -> Integers:
        """Return the stops in the order in which they were made. The rows' order settles what is left."""
        return np.lexsort([np.arange(count), *(each.keys for each in reversed(self.stamps))])


def _stamps(table: Table, kind: Kind, name: str) -> Stamps:
    """Read numbers, or else text. A blank takes the cell above, as under a merged cell."""
    keys = None
    labels: list[str] = []
    if kind != "log":  # their names need not sort by time, so logs keep the order of the rows
        with suppress(InputError):
            keys = table.numbers(name)
    if keys is None:
        labels, codes = table.distinct(name)
        if kind in ("day", "time"):
            order = sorted(range(len(labels)), key=labels.__getitem__)
            labels, codes = [labels[each] for each in order], np.argsort(order)[codes]
        keys = np.where(codes == labels.index(""), np.nan, codes) if "" in labels else codes.astype(float)
    return Stamps(kind, name.strip(), np.nan_to_num(filled_forward(keys)), labels)


def _is_duration(stamps: Stamps, speed: Floats, distance: Floats) -> bool:
    travel, (low, high) = stamps.keys * abs(speed), DURATION
    alike = (low * distance < travel) & (travel < high * distance)
    return stamps.kind == "time" and not stamps.labels and alike.mean() > 0.9
