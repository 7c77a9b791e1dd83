"""Measured stops, and what they are evidence of."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from brakelab.common.arrays import Floats, Integers, Mask, picked
from brakelab.common.errors import InputError
from brakelab.common.geometry import Bicycle
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning.stops.evidence import (
    Evidence,
    Origin,
    evidence_of,
    footprint_of,
    is_simulated,
    origin_of,
    steering_of,
)
from brakelab.learning.stops.known_column import Known, read_known
from brakelab.learning.stops.repeated_rows import find_copies, find_repeats
from brakelab.learning.stops.stop_columns import find_columns, upper_readings
from brakelab.learning.stops.summary_rows import drop_summaries, refuse_bare_total
from brakelab.learning.stops.timeline import Timeline
from brakelab.learning.stops.turning_columns import (
    TurningStops,
    has_poses,
    is_straight,
    read_turning,
    sideways_speeds,
    turn_rates,
    turns_made,
)
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.named_columns import MAX_VALUE, Table, table_of
from brakelab.learning.tables.quantities import DISTANCE, PAYLOAD, SPEED
from brakelab.learning.tables.reader import read_table

MIN_SPEED = 1e-12  # m/s: a slower stop counts as a reading at rest
FEWEST_STRAIGHT = 8  # stops, or a fifth of all that go forward, to learn the line from
BEYOND_CHANCE = 3.5  # standard errors of a rank sum: random blanks are refused in 1 table of 4,000
TRUE, FALSE = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0")


@dataclass(frozen=True, eq=False)
class Stops:
    """Stops in SI units. `distance` is inf for one that never ended, and `distance_upper` its longer reading.

    `notes` are sentences for the user on how the stops were read. `tilt` is how near each came to tipping,
    from 0 to 1. `origin` is the world in which they were simulated, if that is known.

    These are the stops that went straight ahead. If others turned or reversed, `turning` holds them all.
    Where too few went `straight`, the lengths of the others' paths stand in.
    """

    speed: Floats
    distance: Floats
    distance_upper: Floats
    evidence: Evidence
    notes: tuple[str, ...] = ()
    tilt: Floats | None = None
    origin: Origin | None = None
    payload: Floats | None = None  # kg, if the table gives it for every stop
    turning: TurningStops | None = None
    straight: bool = True
    footprint: tuple[tuple[float, float], ...] | None = None  # of the simulated robot
    known: Known | None = None  # what the robot knew at each stop, if the bound is to depend on it
    filtered: Stops | None = None  # those without an outlier of the sensor, if the simulator marked any
    timeline: Timeline = field(default_factory=Timeline)
    error_known: bool = False  # no stop was longer than its `distance_upper`
    steering: Bicycle | None = None  # of a simulated robot that steers its wheels
    holonomic: bool = False  # the robot is known to move sideways

    def __len__(self) -> int:
        return len(self.speed)

    @property
    def stopped(self) -> Mask:
        """Which stops ended."""
        return np.isfinite(self.distance)

    def where(self, chosen: Mask) -> Stops:
        """Return some of the straight stops. They get their share of a calibrated world's real stops."""
        count = self.evidence.count * int(np.count_nonzero(chosen)) // len(self)
        return Stops(
            self.speed[chosen],
            self.distance[chosen],
            self.distance_upper[chosen],
            replace(self.evidence, count=count),
            tilt=None if self.tilt is None else self.tilt[chosen],
            timeline=self.timeline.where(chosen),
            error_known=self.error_known,
        )

    def with_reading_error(self, metres: float) -> Stops:
        """Return the stops, given that no reading is off by more than this."""
        if not 0 <= metres <= MAX_VALUE:
            raise InputError(f"`reading_error` is {metres:g}. Give a length in m, of 0 or more.")
        if (shortest := self.distance.min()) < -metres:
            raise InputError(
                f"`reading_error` is {metres:g} m, but a stop reads {shortest:g} m, and none is "
                "shorter than 0. Give the largest error that a reading can have."
            )
        upper, turning = np.maximum(self.distance_upper, self.distance + metres), self.turning
        turning = turning and replace(turning, doubt=np.maximum(turning.doubt, metres))
        # A policy in the stops' own world reads the faulty sensor, which a bound on true distances ignores.
        return replace(
            self, distance_upper=upper, turning=turning, origin=None, filtered=None, error_known=True
        )

    @classmethod
    def from_table(cls, table: pa.Table, *, given: str | None = None) -> Stops:
        """Take the stops from a table in memory, such as the simulator's or a DataFrame."""
        return read_stops(table_of(table), given=given)

    @classmethod
    def from_pairs(cls, pairs: Iterable[Sequence[float]] | ArrayLike) -> Stops:
        """Take (speed, distance) pairs. A distance of inf is a stop that never ended."""
        try:
            data = np.asarray(pairs if hasattr(pairs, "__len__") else list(pairs), dtype=float)  # type: ignore[arg-type]
        except (TypeError, ValueError) as error:
            raise InputError(f"The data are not (speed, distance) pairs of numbers: {error}") from None
        if data.ndim != 2 or data.shape[1] != 2 or not len(data):
            raise InputError(f"The data have the shape {data.shape}. Give (speed, distance) pairs.")
        speed, distance = np.ascontiguousarray(data.T)
        valid = (speed >= 0) & (speed <= MAX_VALUE) & (distance >= -MAX_VALUE)
        valid &= (distance <= MAX_VALUE) | (distance == np.inf)
        if not valid.all():
            index = int(valid.argmin())
            raise InputError(
                f"Pair {index + 1} is ({speed[index]}, {distance[index]}). "
                f"Give numbers up to {MAX_VALUE:g}, and no negative speed."
            )
        repeats = find_repeats(speed, distance)
        notes = (_repeats_note(np.flatnonzero(repeats) + 1),) if repeats.any() else ()
        speed, distance = picked(speed, ~repeats), picked(distance, ~repeats)
        return cls(
            speed, distance, distance, Evidence(len(speed), float(speed.min()), float(speed.max())), notes
        )


def read_stops(
    path: PathLike | Table,
    *,
    speed_column: str | None = None,
    distance_column: str | None = None,
    speed_unit: str | None = None,
    distance_unit: str | None = None,
    given: str | None = None,
) -> Stops:
    """Read stops from CSV, TSV, Parquet, xlsx or a `Table`. Columns and units default to its header's.

    `given` names a column that the robot knows, such as its payload. `fit` then finds each value's bound.
    """
    table = path if isinstance(path, Table) else read_table(path)
    if is_simulated(table) and (worlds := table.named("world")):
        names = table.distinct(worlds)[0]
        if len(names) > 1 and not (given and table.named(given) == worlds):
            raise InputError(
                f"{table.source} has stops from {len(names)} worlds, and a bound on them all together would "
                f"be too short for some. Set `given` to {worlds}, or keep the rows of one."
            )
    speed_name, distance_name = find_columns(table, speed_column, distance_column)
    table, dropped = drop_summaries(table, speed_name, distance_name)
    speeds = table.measure(SPEED, speed_name, speed_unit)
    posed = has_poses(table)
    unheld = _marked(table, "held", FALSE) if posed else np.zeros(len(table), dtype=bool)
    endless = _marked(table, "stopped", FALSE) | _marked(table, "tipped", TRUE) | unheld
    distances = table.measure(DISTANCE, distance_name, distance_unit, skip=endless)
    uppers = upper_readings(table, distances, distance_unit, skip=endless)
    speed, distance = speeds.values, distances.values
    upper = distance = np.where(endless, np.inf, distance) if endless.any() else distance
    if uppers:
        upper = np.fmax.reduce([distance, *(column.values for column in uppers)])
        distance = np.where(np.isnan(distance), upper, distance)
    kept, turn_rate = ~np.isnan(distance), turn_rates(table)
    sideways = sideways_speeds(table)
    table.refuse(kept & np.isnan(speed), speeds.name, "is blank. Give the speed, or remove the row")
    table.refuse((speed < 0) & (not posed), speeds.name, "is negative. Give each speed without its sign")
    too_fast, too_long = (
        (speed < -MAX_VALUE) | (speed > MAX_VALUE),
        (distance < -MAX_VALUE) | (upper > MAX_VALUE),
    )
    table.refuse(too_fast, speeds.name, f"is over the limit of {MAX_VALUE:g} m/s")
    table.refuse(too_long & ~endless, distances.name, f"is over the limit of {MAX_VALUE:g} m")
    if not kept.any():
        raise InputError(f"{table.source} has no distance in column '{distances.name}'. Measure some stops.")

    notes = [f"Speed is {speeds.description}. Distance is {distances.description}.", *dropped]
    if lost := np.count_nonzero(~kept & ~np.isnan(speed)):
        _refuse_lost_long_stops(table, abs(speed), kept, distances.name)
        notes.append(f"Skipped {count_of(lost, 'row')} with a blank distance (a lost reading).")
    refuse_bare_total(table, speeds, distances)
    timeline = Timeline() if is_simulated(table) else Timeline.of(table, speed, distance)
    if (repeats := _repeats(table, timeline, speed, distance, upper, turn_rate + sideways)).any():
        kept &= ~repeats
        notes.append(_repeats_note(table.rows[repeats]))
    turning, straight = None, True
    ahead = is_straight(speed, turn_rate, sideways)
    if turns := np.count_nonzero(~ahead & ~np.isnan(speed) & ~repeats):
        turning = (
            read_turning(table, speed, turn_rate, distance, upper, ~repeats, timeline) if posed else None
        )
        kept, straight = _for_the_line(table, speed, ahead, kept, unheld)
        notes.append(_turning_note(turns, posed, straight))
    if never := np.count_nonzero(endless & kept):
        notes.append(
            f"{count_of(never, 'stop')} never ended: left out of the line and the curve, "
            "and infinitely long for the bound."
        )
    notes += [
        f"The bound uses the longer reading of each stop, in {column.description}." for column in uppers
    ]
    tilt = picked(table.numbers(name), kept) if (name := table.named("tilt")) else None
    as_measured = (speeds.name, distances.name, speeds.scale, distances.scale) == ("speed", "distance", 1, 1)
    speed = abs(speed[kept]) if posed else picked(speed, kept)
    evidence = evidence_of(table, speed)
    # The simulator's upper readings allow for rounding and timing, but still hold its sensor's noise.
    error_known = not evidence.simulated and any((each.values[kept & ~endless] >= 0).all() for each in uppers)
    origin = origin_of(table) if as_measured else None
    return Stops(
        speed,
        picked(distance, kept),
        picked(upper, kept),
        evidence,
        tuple(notes),
        tilt,
        origin,
        _payloads(table, kept),
        turning,
        straight,
        footprint_of(table),
        None if given is None else read_known(table, given, kept, turning, (speeds.name, distances.name)),
        _without_outliers(table, origin, given) if origin else None,
        timeline.where(kept),
        error_known,
        steering_of(table),
        bool(table.record.get("holonomic") or sideways.any()),
    )


def count_of(count: int | np.integer, noun: str) -> str:
    """Return "1 stop" or "3,000 stops"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def mean_rank(values: Floats, among: Floats) -> float:
    """Return the share of `among` that lies below one of `values`, on average. A tie counts half."""
    ordered = np.sort(among)
    ranks = (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2
    return float(ranks.mean() / len(among))


def _repeats(
    table: Table, timeline: Timeline, speed: Floats, distance: Floats, upper: Floats, turn_rate: Floats
) -> Mask:
    """Mark the rows that may repeat a stop. Those of `measure` may be exactly alike, but for `trial`."""
    repeats = np.zeros(len(table), dtype=bool)
    if table.named("true_distance") and (name := table.named("trial")):
        trial = table.numbers(name)
        return repeats if (np.diff(trial) > 0).all() else find_copies(trial, speed, distance, turn_rate)
    longer = np.subtract(upper, distance, out=np.zeros(len(table)), where=np.isfinite(distance)).round(9)
    reading = distance + (speed == 0) * turns_made(table)  # a spin goes nowhere, so its angle stands in
    columns = speed, reading, longer, turn_rate
    if not any(each.kind == "time" for each in timeline.stamps):
        return find_repeats(*columns)
    repeats = find_copies(*(each.keys for each in timeline.stamps), *columns) & np.isfinite(distance)
    made = timeline.order(len(table))  # the rows may have been sorted since
    made = made[~repeats[made]]
    repeats[made] = find_repeats(*(column[made] for column in columns))
    return repeats


def _repeats_note(rows: Integers) -> str:
    starts, ends = rows[np.diff(rows, prepend=-1) > 1], rows[np.diff(rows, append=np.inf) > 1]
    spans = [
        f"{start}" if start == end else f"{start} to {end}"
        for start, end in zip(starts[:5], ends, strict=False)
    ]
    return (
        f"Left out {count_of(len(rows), 'row')} that may repeat an earlier stop: {', '.join(spans)}"
        f"{' and others' * (len(starts) > 5)}. To tell equal stops apart, record more digits of their speeds."
    )


def _without_outliers(table: Table, origin: Origin, given: str | None) -> Stops | None:
    """A simulated reading jumps whatever its stop did, so the others are a fair sample of the stops."""
    if (jumped := _marked(table, "outlier", TRUE)).any():
        with suppress(InputError):  # too few are left
            return replace(read_stops(table.without(jumped), given=given), origin=origin, turning=None)
    return None


def _for_the_line(table: Table, speed: Floats, straight: Mask, kept: Mask, unheld: Mask) -> tuple[Mask, bool]:
    """Choose the straight stops and say so or, if they are too few, others whose paths stand in for them."""
    ahead, moving = speed > 0, speed != 0
    enough = min(FEWEST_STRAIGHT, np.count_nonzero(kept & ahead) / 5)
    for chosen in (straight, ahead & ~unheld, moving & ~unheld):
        speeds = abs(speed[kept & chosen])
        if len(speeds) >= max(enough, 2) and np.ptp(speeds) > 0:
            return kept & chosen, chosen is straight
    raise InputError(
        f"{table.source} has no two stops from different speeds, spins aside, and so gives no line. "
        "Measure some straight ahead, at two or more different speeds."
    )


def _turning_note(count: int | np.integer, posed: bool, straight: bool) -> str:
    use = "give the turning zones" if posed else "give no zones without 'end_x', 'end_y' and 'end_heading'"
    line = (
        "The line and the bound are for straight ahead."
        if straight
        else "Too few went straight ahead, so the line and the bound rest on the others' path lengths."
    )
    return f"Stops in a turn or in reverse, of which there are {count:,}, {use}. {line}"


def _refuse_lost_long_stops(table: Table, speed: Floats, kept: Mask, column: str) -> None:
    """Refuse blanks that gather among the fast stops: they are the long ones, which outran tape or sensor."""
    if table.named("true_distance"):  # the simulator loses readings at random
        return
    lost = ~kept & ~np.isnan(speed)
    excess = (mean_rank(speed[lost], speed[kept]) - 0.5) * np.sqrt(12 / (1 / lost.sum() + 1 / kept.sum()))
    if excess > BEYOND_CHANCE:
        problem = (
            "is blank, as are many among the faster stops, which may hide the longest. Fill them in, mark "
            "them false in a column 'stopped', or remove every stop from those speeds up"
        )
        table.refuse(lost, column, problem)


def _payloads(table: Table, kept: Mask) -> Floats | None:
    with suppress(InputError):  # there is no such column, or it holds words such as "full"
        loads = picked(table.measure(PAYLOAD).values, kept)
        return loads if (loads >= 0).all() else None
    return None


def _marked(table: Table, name: str, words: tuple[str, ...]) -> Mask:
    """Mark the rows that have one of these words in a column of truths, if there is such a column."""
    if not (column := table.named(name)):
        return np.zeros(len(table), dtype=bool)
    table.refuse(~table.is_one_of(column, ("", *TRUE, *FALSE)), column, "is neither true nor false")
    return table.is_one_of(column, words)
