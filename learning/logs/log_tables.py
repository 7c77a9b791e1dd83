"""Read the time, the command, the wheels' speed and a pose from a table of time series."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute

from brakelab.learning.arrays import Floats
from brakelab.learning.errors import InputError
from brakelab.learning.logs.signals import Log, Signal, is_independent
from brakelab.learning.tables.named_columns import Table
from brakelab.learning.tables.quantities import DISTANCE_UNITS, SPEED_UNITS, Quantity
from brakelab.learning.tables.reader import read_table


@dataclass(frozen=True)
class LogColumns:
    """The columns to read, by name or number, and their units. What is left out comes from the header.

    `pose` holds one column for each axis. Given only x, its y and z are found by name.
    """

    time: str | None = None
    command: str | None = None
    speed: str | None = None
    pose: tuple[str, ...] = ()
    time_unit: str | None = None
    speed_unit: str | None = None
    pose_unit: str | None = None


@dataclass(frozen=True)
class _Channel(Quantity):
    """A quantity that loggers name anywhere in a header ("vel encoder"), unless it says one of `never`."""

    never: tuple[str, ...]
    column_argument, unit_argument = "columns.{}", "columns.{}_unit"

    def matches(self, header: str) -> bool:
        stem = f" {self.split(header)[0]} "
        return any(f" {word} " in stem for word in self.usual) and not any(
            f" {w} " in stem for w in self.never
        )


_ORDERS = ("cmd", "command", "commanded", "throttle", "setpoint", "target", "desired")
_SPEEDS = ("speed", "velocity", "vel", "v", "vx", "spd", "linear x")
_OTHERS = ("angular", "yaw", "steer", "steering", "brake", "y", "z", "acc", "accel", "acceleration", "stamp")
_NO_PLACE = ("twist", "orientation", "quat", "gyro", "imu", "mag", "goal", "force")
_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "sec": 1.0, "seconds": 1.0, "µs": 1e-6}

TIME = _Channel(
    "time", ("time", "t", "timestamp", "stamp", "elapsed", "seconds", "millis"), _SECONDS, ("header",)
)
COMMAND = _Channel("command", _ORDERS, SPEED_UNITS, _OTHERS)
SPEED = _Channel("speed", _SPEEDS, SPEED_UNITS, _ORDERS + _OTHERS)
POSE = _Channel(
    "pose", ("x", "pose", "position", "pos"), DISTANCE_UNITS, _ORDERS + _SPEEDS + _OTHERS + _NO_PLACE
)


def read_log_table(path: Path, columns: LogColumns, *, use_pose: bool = True) -> Log:
    """Read a log from any table that `read_table` reads. A blank cell or NaN is a lost reading."""
    table = _blank_nans(read_table(path))
    clock = _clock(table, columns)
    start = float(np.nanmin(clock, initial=np.inf))
    time = clock - start
    order = table.find(COMMAND, columns.command)
    command = Signal.from_readings(order, time, table.numbers(order))
    axes = _axes(table, columns.pose) if use_pose else []
    wheels = pose = None
    if columns.speed or not axes or any(SPEED.matches(name) for name in table.names if name != order):
        others = replace(table, cells=table.cells.drop_columns(order))
        speed = (table if columns.speed else others).measure(SPEED, columns.speed, columns.speed_unit)
        if speed.name == order:
            raise InputError(f"Column '{order}' cannot be both speed and command. Choose two columns.")
        wheels = Signal.from_readings(speed.name, time, speed.values)
    if axes:
        points = np.column_stack([table.measure(POSE, axis, columns.pose_unit).values for axis in axes])
        pose = Signal.from_readings(", ".join(axes), time, points)
    independent = bool(axes) and all(is_independent(axis, chosen=bool(columns.pose)) for axis in axes)
    return Log(str(path), command, wheels, pose, independent, start=start)


def _blank_nans(table: Table) -> Table:
    """Blank the cells in which a logger wrote NaN, as motion capture does when it loses sight."""
    cells = table.cells
    for index, field in enumerate(cells.schema):
        if pa.types.is_string(field.type):
            lost = compute.is_in(cells[index], pa.array(["nan", "NaN", "NAN", "-nan"]))
            if compute.any(lost).as_py():
                cells = cells.set_column(index, field, compute.if_else(lost, "", cells[index]))
    return replace(table, cells=cells)


def _clock(table: Table, columns: LogColumns) -> Floats:
    """Return each row's time in seconds, from numbers or from ISO dates."""
    name = table.find(TIME, columns.time)
    sample = replace(table, cells=table.cells[:100]).text(name).to_pylist()
    if any(re.match(r"\d{4}-\d\d-\d\d[T ]", cell) for cell in sample):
        text = table.text(name)
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                dates = compute.if_else(compute.equal(text, ""), None, text).cast(pa.timestamp("ns", zone))
                return np.array(dates.cast(pa.int64()), dtype=np.float64) / 1e9
    return table.measure(TIME, name, columns.time_unit).values


def _axes(table: Table, chosen: tuple[str, ...]) -> list[str]:
    """Return the columns of the pose. Leaving out an axis would shorten every stop, so x brings its own."""
    if len(chosen) > 1:
        return [table.find(POSE, name) for name in chosen]
    found = [name for name in table.names if POSE.matches(name)]
    outside = [name for name in found if is_independent(name, chosen=False)]
    if not (chosen or found):
        return []
    x = table.find(POSE, chosen[0] if chosen else outside[0] if len(outside) == 1 else None)
    stem = POSE.split(x)[0]
    siblings = {re.sub(r"x\b", axis, stem) for axis in "yz"} - {stem}
    return [x, *(name for name in table.names if POSE.split(name)[0] in siblings)]
