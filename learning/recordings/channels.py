"""Find the columns of a log, and read each in SI units."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from math import pi

import numpy as np
import pyarrow as pa
from pyarrow import compute

from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.learning.recordings.signals import MAX_READING, PLAUSIBLE, SLOWEST, is_independent
from brakelab.learning.tables.named_columns import Table, floats_of
from brakelab.learning.tables.quantities import ANGLE_UNITS, DISTANCE_UNITS, SPEED_UNITS, Quantity, words

DAY = 86_400  # s
TIME_OF_DAY = r"^(?P<hours>\d\d?):(?P<minutes>\d\d):(?P<seconds>\d\d(?:[.,]\d+)?)$"


@dataclass(frozen=True)
class LogColumns:
    """The columns to read, by name or number, and their units. What is left out comes from the header.

    `pose` holds one column for each axis. Given only x, its y and z are found by name.
    `wheel_radius` (m) is for a speed in rad/s, rpm or deg/s. `heading` is the pose's angle, in rad or deg.
    """

    time: str | None = None
    command: str | None = None
    speed: str | None = None
    pose: tuple[str, ...] = ()
    time_unit: str | None = None
    speed_unit: str | None = None
    pose_unit: str | None = None
    wheel_radius: float | None = None
    heading: str | None = None
    heading_unit: str | None = None


@dataclass(frozen=True)
class Channel(Quantity):
    """A quantity that loggers name anywhere in a header ("vel encoder"), unless it says one of `never`."""

    never: tuple[str, ...]
    column_argument, unit_argument = "columns.{}", "columns.{}_unit"

    def matches(self, header: str) -> bool:
        """Tell whether a header names the quantity."""
        stem = f" {self.split(header)[0]} "
        named = any(f" {word} " in stem for word in self.usual)
        return named and "covariance" not in stem and not any(f" {word} " in stem for word in self.never)

    def among(self, table: Table) -> list[str]:
        """Return the columns that name the quantity."""
        return [name for name in table.names if self.matches(name)]


def _rates(amounts: dict[str, float]) -> dict[str, float]:
    """Spell each amount per second, minute and hour, as in "km/h" and "km per hour"."""
    spans = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600}
    return {
        f"{amount}{per}{span}": size / seconds
        for amount, size in amounts.items()
        for span, seconds in spans.items()
        for per in ("/", " per ")
    }


_ORDERS = ("cmd", "command", "commanded", "throttle", "setpoint", "target", "desired")
_SPEEDS = ("speed", "velocity", "vel", "v", "vx", "spd", "linear x")
_OTHERS = ("angular", "yaw", "steer", "steering", "brake", "y", "z", "acc", "accel", "acceleration", "stamp")
_SIDEWAYS = ("linear y", "vel y", "velocity y", "cmd y", "vy", "sideways", "lateral")
_TURNS = ("angular z", "yaw rate", "turn rate", "omega", "wz", "angular velocity", "angular speed")
_NO_HEADING = (
    "rate",
    "dot",
    "vel",
    "velocity",
    "speed",
    "acc",
    "accel",
    "error",
    "goal",
    "wheel",
    "steering",
)
_NO_PLACE = ("twist", "orientation", "rotation", "quat", "gyro", "imu", "mag", "goal", "force")
_NO_LENGTH = ("rad", "deg", "ticks", "counts", "heading", "theta")
_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "sec": 1.0, "seconds": 1.0, "µs": 1e-6}
_SECONDS |= {"msec": 1e-3, "millis": 1e-3, "milliseconds": 1e-3, "usec": 1e-6, "micros": 1e-6}
_SECONDS |= {"microseconds": 1e-6, "nsec": 1e-9, "nanosec": 1e-9, "nanoseconds": 1e-9, "min": 60.0}
_SPINS = _rates({**ANGLE_UNITS, "rev": 2 * pi})
_SPINS |= {"rads": 1.0, "radps": 1.0, "rpm": pi / 30, "rps": 2 * pi, "dps": pi / 180}
_ALONG = SPEED_UNITS | _rates({**DISTANCE_UNITS, "miles": 1609.344}) | {"mmps": 1e-3, "cmps": 1e-2}

TIME = Channel(
    "time", ("time", "t", "timestamp", "stamp", "elapsed", "seconds", "millis"), _SECONDS, ("header",)
)
STAMP = Channel("time", ("header stamp",), _SECONDS, ())
COMMAND = Channel("command", _ORDERS, SPEED_UNITS, (*_OTHERS, *_TURNS, *_SIDEWAYS, "w"))
SPEED = Channel("speed", _SPEEDS, _ALONG | _SPINS, _ORDERS + _OTHERS + _SIDEWAYS)
TURN_RATE = Channel("turn rate", _TURNS[:3], _SPINS, _ORDERS)
STEERING = Channel("turn command", (*_TURNS, "angular", "w"), _SPINS, ("x", "y"))
SIDEWAYS = Channel("sideways command", _SIDEWAYS, SPEED_UNITS, ("angular", "acc", "accel", "acceleration"))
HEADING = Channel("heading", ("yaw", "heading", "theta", "psi"), ANGLE_UNITS, _ORDERS + _NO_HEADING)
POSE = Channel(
    "pose",
    ("x", "pose", "position", "pos"),
    DISTANCE_UNITS,
    _ORDERS + _SPEEDS + _OTHERS + _NO_PLACE + _NO_LENGTH,
)


def read_time(table: Table, name: str, unit: str | None) -> Floats:
    """Return each row's time in seconds, from numbers, ISO dates or times of day."""
    sample = replace(table, cells=table.cells[:100]).text(name).to_pylist()
    if any(re.match(r"\d{4}-\d\d-\d\d[T ]", cell) for cell in sample):
        text = compute.replace_substring(table.text(name), ",", ".")
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                dates = compute.if_else(compute.equal(text, ""), None, text).cast(pa.timestamp("ns", zone))
                return floats_of(dates.cast(pa.int64())) / 1e9
    if any(re.match(TIME_OF_DAY, cell) for cell in sample):
        return _time_of_day(table, name)
    if not (unit or TIME.split(name)[1]):
        unit = _unstated_time_unit(table, name)
    return table.measure(TIME, name, unit).values


def read_split_time(table: Table, chosen: str | None) -> Floats | None:
    """Return each row's time in seconds, if its only time is in two columns such as `sec` and `nsec`."""
    stems = {words(name): name for name in table.names}
    for stem, nanoseconds in stems.items():
        seconds = stems.get(re.sub(r"\b(n|nano)(?=sec(ond)?s?$)", "", stem), nanoseconds)
        meant = {chosen} if chosen else set(TIME.among(table))
        if seconds != nanoseconds and meant <= {seconds, nanoseconds}:
            return table.numbers(seconds) + table.numbers(nanoseconds) / 1e9
    return None


def read_stamps(table: Table) -> Floats:
    """Return each row's header stamp in seconds, or NaN. Seconds and nanoseconds may have a column each."""
    parts = [read_time(table, name, None) for name in STAMP.among(table)]
    if not parts or len({STAMP.split(name)[0] for name in STAMP.among(table)}) > 1:
        return np.full(len(table), np.nan)
    stamps = np.sum(parts, axis=0)
    return np.where(stamps == 0, np.nan, stamps)


def _unstated_time_unit(table: Table, name: str) -> str | None:
    if name == "%time" or name.startswith("field."):  # as `rostopic echo -p` writes them
        return "ns"
    # Counted from 1970, the years 2001 to 2096 have a size of their own in each unit.
    head = replace(table, cells=table.cells[:10_000], rows=table.rows[:10_000])
    size = np.nanmax(head.numbers(name), initial=0.0)
    return next((unit for unit in ("ms", "us", "ns") if 1e9 < size * _SECONDS[unit] < 4e9), None)


def _time_of_day(table: Table, name: str) -> Floats:
    text = compute.replace_substring(table.text(name), ",", ".")
    parts = compute.extract_regex(text, TIME_OF_DAY)
    hours, minutes, seconds = (floats_of(compute.struct_field(parts, index)) for index in range(3))
    time = 3600 * hours + 60 * minutes + seconds
    lost = np.isnan(time)
    table.refuse(lost & (floats_of(compute.binary_length(text)) > 0), name, "is no time such as 14:03:00.25")
    time[~lost] = np.unwrap(time[~lost], period=DAY)  # past midnight
    return time


def read_speed(table: Table, name: str, columns: LogColumns) -> Floats:
    """Return a column of the wheels' speed in m/s. Refuse one that makes no sense in its unit."""
    unit = columns.speed_unit or SPEED.split(name)[1]
    if not unit and re.search(r"tick|count|pulse|(^|[\W_])per[\W_]", name.lower()):
        raise InputError(f"Column '{name}' is in no known unit. Convert it, or give `columns.speed_unit`.")
    speeds, radius = table.measure(SPEED, name, unit).values, columns.wheel_radius
    if radius is not None and not 0 < radius < 2:
        raise InputError(f"`columns.wheel_radius` is {radius:g}. Give it in metres, above 0 and under 2.")
    if SPEED.split(f"speed ({unit})")[1] in _SPINS or (radius and not unit):
        if radius is None:
            raise InputError(
                f"Column '{name}' is in {unit}, so it needs the wheel's radius. "
                "Give `columns.wheel_radius` in metres."
            )
        speeds = speeds * radius
    moving = np.abs(speeds[np.abs(speeds) > 0])
    if moving.size and moving.max() < MAX_READING:
        usual, top = np.quantile(moving, [0.9, 1])
        if (usual > PLAUSIBLE and not unit) or (top < SLOWEST and unit and SPEED.size(unit) < 1):
            raise InputError(
                f"Read in {unit or 'm/s'}, column '{name}' reaches {top:.3g} m/s, which is unlikely for a "
                "robot. Give its unit with `columns.speed_unit`."
            )
    return speeds


def read_command_part(table: Table, part: Channel, *, only_commands: bool) -> Floats | None:
    """Return the commanded turn rate (rad/s) or sideways speed (m/s), if one column holds it."""
    names = [name for name in part.among(table) if only_commands or set(words(name).split()) & set(_ORDERS)]
    if len(names) != 1:
        return None
    values = table.numbers(names[0]) * part.units.get(part.split(names[0])[1] or "", 1.0)
    return values if np.isfinite(values).sum() > 1 else None


def pose_axes(table: Table, chosen: tuple[str, ...]) -> list[str]:
    """Return the columns of the pose. Leaving out an axis would shorten every stop, so x brings its own."""
    if len(chosen) > 1:
        return [table.find(POSE, name) for name in chosen]
    found = POSE.among(table)
    outside = [name for name in found if is_independent(name, chosen=False)]
    if not (chosen or found):
        return []
    x = table.find(POSE, chosen[0] if chosen else outside[0] if len(outside) == 1 else None)
    stem = POSE.split(x)[0]
    siblings = {re.sub(r"x\b", axis, stem) for axis in "yz"} - {stem}
    return [x, *(name for name in table.names if POSE.split(name)[0] in siblings)]
