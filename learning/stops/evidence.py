"""What a table of stops is evidence of: a real robot, a simulated world, or a world calibrated to a robot."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.common.geometry import Bicycle
from brakelab.learning.tables.named_columns import MAX_VALUE, Table

SIMULATOR_COLUMNS = ("true_speed", "true_distance", "tipped")


@dataclass(frozen=True)
class Dependence:
    """Why stops are not independent: they `drift`, were made in `speed order`, or `inherited` such a flaw.

    A drift goes with a `column`, or else with the order of the rows. `worst` says when stops were longest.
    """

    kind: Literal["drift", "speed order", "inherited"]
    column: str | None = None
    worst: str | None = None


@dataclass(frozen=True)
class Evidence:
    """The stops that a claim rests on: their `count`, and the range of their speeds in m/s.

    For stops simulated in a `calibrated` world, these describe the real stops behind that world.
    `wheels_only` is true if any was measured by the wheels alone, which hide a skid. `simulated` is None
    where a saved model does not say.
    """

    count: int
    speed_low: float
    speed_high: float
    calibrated: bool = False
    wheels_only: bool = False
    simulated: bool | None = False
    dependence: Dependence | None = None


@dataclass(frozen=True)
class Origin:
    """The keys of the `world` in which stops were simulated, and the `body` measured from its URDF."""

    world: dict[str, Any]
    body: dict[str, Any] | None


def evidence_of(table: Table, speed: Floats) -> Evidence:
    """Describe the stops of a table that count, given their speeds."""
    sources = filter(None, map(table.named, ("source", "real_source")))
    wheels = any(table.is_one_of(column, ("wheels",)).any() for column in sources)
    if not table.named("real_stops"):
        return Evidence(
            len(speed), float(speed.min()), float(speed.max()), False, wheels, is_simulated(table)
        )
    count, low, high = (
        _inherited(table, name) for name in ("real_stops", "real_speed_low", "real_speed_high")
    )
    # Datasets that were joined are as good as the weakest of them.
    dependent = (flag := table.named("real_independent")) and table.is_one_of(flag, ("false",)).any()
    dependence = Dependence("inherited") if dependent else None
    return Evidence(int(count.min()), float(low.max()), float(high.min()), True, wheels, True, dependence)


def is_simulated(table: Table) -> bool:
    """Whether `measure` made a table. Columns survive a copy, where the record beside a CSV may not."""
    return "world" in table.record or sum(bool(table.named(name)) for name in SIMULATOR_COLUMNS) > 1


def is_symmetric(table: Table) -> bool:
    """Whether the stops come from our simulator, whose robots turn alike both ways. No others need to."""
    return "world" in table.record or all(map(table.named, (*SIMULATOR_COLUMNS, "held")))


def origin_of(table: Table) -> Origin | None:
    """Return the world that a table's record names, unless rows have been added or removed since."""
    record = table.record
    if not isinstance(record.get("world"), dict) or record.get("n") != len(table):
        return None
    if not table.named("tilt"):  # made by 0.1.0, whose tall robots and payloads stopped otherwise
        return None
    return Origin(record["world"], record.get("body"))


def footprint_of(table: Table) -> tuple[tuple[float, float], ...] | None:
    """Return the corners (m) of the simulated robot, if a table's record has them."""
    with suppress(LookupError, TypeError, ValueError):
        corners = table.record.get("footprint") or table.record["world"]["robot"]["footprint"]
        if np.isfinite(corners).all():
            return tuple((float(x), float(y)) for x, y in corners)
    return None


def steering_of(table: Table) -> Bicycle | None:
    """Return how the simulated robot steers, if a table's record says that it does."""
    with suppress(LookupError, TypeError, ValueError):
        return Bicycle(**{key: each and float(each) for key, each in table.record["steering"].items()})
    return None


def _inherited(table: Table, name: str) -> Floats:
    column = table.named(name)
    values = np.empty(0) if column is None else table.numbers(column)
    if column is None or np.isnan(values).all():
        raise InputError(
            f"{table.source} comes from a calibrated world, but lacks '{name}'. Measure it again."
        )
    table.refuse((values < 0) | (values > MAX_VALUE), column, f"is not between 0 and {MAX_VALUE:g}")
    return values[~np.isnan(values)]
