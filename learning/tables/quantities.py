"""What a column's name says: which quantity it holds, and in which unit."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import ClassVar

from brakelab.common.errors import InputError

MPH, KPH, FOOT = 0.44704, 1 / 3.6, 0.3048
SPEED_UNITS = {
    **{"m/s": 1.0, "km/h": KPH, "mph": MPH, "cm/s": 0.01, "mm/s": 0.001, "ft/s": FOOT},
    **dict.fromkeys(("mps", "ms", "m/sec", "m s-1", "ms-1", "m per s", "metres per second"), 1.0),
    **dict.fromkeys(("kph", "kmh", "kmph", "km/hr"), KPH),
    **{"meters per second": 1.0, "mi/h": MPH, "fps": FOOT},
}
DISTANCE_UNITS = {
    **{"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": FOOT, "in": 0.0254, "km": 1000.0},
    **{"feet": FOOT, "inches": 0.0254, "metres": 1.0, "meters": 1.0},
}
ANGLE_UNITS = {"rad": 1.0, "deg": math.pi / 180, "radians": 1.0, "degrees": math.pi / 180}


@dataclass(frozen=True)
class Quantity:
    """Something to look for in a table.

    `name` is its exact column name, and gives the names of the arguments that choose its column and unit.
    `usual` are other names for it. `units` maps each unit to its size in SI, with the SI unit first.
    `asides` are words that may follow the name without changing what it means.
    """

    name: str
    usual: tuple[str, ...]
    units: Mapping[str, float]
    asides: str = field(default="", kw_only=True)
    column_argument: ClassVar[str] = "{}_column"
    unit_argument: ClassVar[str] = "{}_unit"

    @property
    def si(self) -> str:
        """Its SI unit."""
        return next(iter(self.units))

    def matches(self, header: str) -> bool:
        """Tell whether a header ends in one of the names, unit aside, as "Braking distance (ft)" does."""
        names = tuple(f" {words(name)}" for name in (self.name, *self.usual))
        return f" {self.split(header)[0]}".endswith(names)

    def split(self, header: str) -> tuple[str, str | None]:
        """Return the words of a header, and the unit that it states in brackets or as a suffix, if any."""
        brackets = re.findall(r"[(\[](.*?)[)\]]", header)
        stem = self._without_asides(words(re.sub(r"[(\[].*?[)\]]", " ", header)))
        for text in brackets:
            if unit := self._known(text):
                return stem, unit
        for suffix, unit in self._suffixes:
            if stem.endswith(suffix):
                return self._without_asides(stem.removesuffix(suffix).removesuffix(" in")), unit
        return stem, brackets[-1] if brackets else None

    def size(self, unit: str) -> float:
        """Return the size of a unit in SI."""
        known = self._known(unit)
        if known is None:
            raise InputError(
                f"'{unit}' is not a known unit of {self.name}. "
                f"Give `{self.unit_argument.format(self.name)}` with one of: "
                f"{', '.join(list(self.units)[:6])}."
            )
        return self.units[known]

    @cached_property
    def _suffixes(self) -> list[tuple[str, str]]:
        return [(f" {words(unit)}", unit) for unit in sorted(self.units, key=len, reverse=True)]

    def _without_asides(self, stem: str) -> str:
        return re.sub(rf"( ({self.asides}))+$", "", stem)

    def _known(self, text: str) -> str | None:
        return next((unit for unit in self.units if words(text) in (words(unit), f"in {words(unit)}")), None)


@lru_cache(1024)  # each header is compared with every unit
def words(text: str) -> str:
    """Return lower-case words with single spaces, so that "Stop_Time" and "stopTime" are the same."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", text).lower()))


# Only known words may follow a name: "speed after braking" and "distance to wall" are other quantities.
_HOW = "measured|actual|by|from|with|the|laser|lidar|tape|mocap|vicon|gps|radar|sensor"
SPEED = Quantity(
    "speed",
    ("velocity", "vel", "v", "v0", "spd"),
    SPEED_UNITS,
    asides=f"{_HOW}|initial|start|before( the)? stop(ping)?|before|at|when|of|brake|braking|command|trigger",
)
PAYLOAD = Quantity("payload", ("cargo",), {"kg": 1.0, "g": 0.001, "t": 1000.0, "lb": 0.45359237})
DISTANCE = Quantity(
    "distance",
    ("dist", "d", "stoppingdistance", "brakingdistance"),
    DISTANCE_UNITS,
    asides=f"{_HOW}|travell?ed|covered|needed|(to|until) (stop|rest|standstill)|(after|while) braking",
)
# Names such as "row", "index" and "id" are missing because a logger gives them to rows, not to stops.
TRIAL = re.compile(
    r"((no|nr|number) (of )?)?"
    r"(trial|run|stop|test|attempt|try|rep|repeat|repetition|episode|versuch|essai|ensayo|prova|prueba)"
    r" ?(no|nr|num|number|nummer|id|index)?"
)
