"""Read a log from a table of time series, or from several that hold one topic each."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute

from brakelab.common.arrays import Floats, filled_forward
from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import printable
from brakelab.learning.recordings.channels import (
    COMMAND,
    HEADING,
    POSE,
    SIDEWAYS,
    SPEED,
    STAMP,
    STEERING,
    TIME,
    TURN_RATE,
    Channel,
    LogColumns,
    pose_axes,
    read_command_part,
    read_speed,
    read_split_time,
    read_stamps,
    read_time,
)
from brakelab.learning.recordings.clocks import Clock
from brakelab.learning.recordings.headings import read_heading
from brakelab.learning.recordings.signals import Log, Signal, drive_command, is_independent
from brakelab.learning.tables.named_columns import Table, may_hold_words
from brakelab.learning.tables.quantities import DISTANCE
from brakelab.learning.tables.reader import read_table
from brakelab.ros.bags.messages import Times
from brakelab.ros.bags.storage import is_bag


@dataclass(frozen=True)
class Series:
    """A column or several in SI units, with the times of their rows."""

    name: str
    times: Times
    values: Floats
    chosen: bool = False  # by the user
    independent: bool = False  # of the wheels
    turn: "Series | None" = None  # a pose's heading, or the turn rate in a command
    sideways: "Series | None" = None  # the part of a command to the left

    @classmethod
    def if_read(cls, name: str, times: Times, values: Floats) -> "Series | None":
        """Return an optional column, unless it is all but blank."""
        return cls(name, times, values) if np.isfinite(values).sum() > 1 else None


@dataclass(frozen=True)
class TableLog:
    """What one table holds of a log."""

    path: Path
    times: Times
    command: Series | None = None
    speed: Series | None = None
    pose: Series | None = None
    turn_rate: Series | None = None

    @property
    def is_whole(self) -> bool:
        """Whether it has both a command and a motion."""
        return bool(self.command and (self.speed or self.pose))

    def overlaps(self, other: "TableLog") -> bool:
        """Say whether two tables were recorded at the same time."""
        own, others = self.times.recorded, other.times.recorded
        return bool(np.nanmin(own) < np.nanmax(others) and np.nanmin(others) < np.nanmax(own))


def is_log(path: Path) -> bool:
    """Say whether a path holds a bag, or a table with a command, and not a table of stops."""
    if not path.exists() or is_bag(path):
        return path.exists()
    with suppress(InputError):
        table = read_table(path)
        return bool(COMMAND.among(table)) and not any(map(DISTANCE.matches, table.names))
    return False


def read_log_table(path: Path, columns: LogColumns, *, use_pose: bool = True, alone: bool = True) -> TableLog:
    """Read any table that `read_table` reads. A blank cell or NaN is a lost reading.

    A table that is not `alone` may hold only the command, or only the motion.
    """
    table = _blank_nans(read_table(path))
    if STAMP.among(table) and not (columns.time or TIME.among(table)):
        time: Floats | None = read_stamps(table)
    else:
        time = read_split_time(table, columns.time)
    if time is None:
        time = read_time(table, table.find(TIME, columns.time), columns.time_unit)
    alone &= not (COMMAND.matches(path.stem) or "odom" in path.stem)  # a topic that lacks its partner
    order = _command_column(table, path, columns.command)
    if order is None and not alone:
        speed = columns.speed if columns.speed and _has(table, SPEED, columns.speed) else None
        heading = columns.heading if columns.heading and _has(table, HEADING, columns.heading) else None
        axes = columns.pose if _has(table, POSE, *columns.pose) else ()
        own = replace(columns, speed=speed, pose=axes, heading=heading)
        return _with_motion(TableLog(path, Times(time, read_stamps(table))), table, own, use_pose)
    order = order or table.find(COMMAND, columns.command)
    if alone or _has_motion(table, order, columns):
        # In a table of several topics, a column of stamps belongs to only one of them.
        times = Times(time, np.full(len(time), np.nan))
        command = _command(table, order, times, only_commands=False)
        whole = TableLog(path, times, replace(command, values=_hold_changes(command.values)))
        return _with_motion(whole, table, columns, use_pose)
    times = Times(time, read_stamps(table)).without_stale_stamps()
    command = _command(table, order, times, only_commands=True)
    return TableLog(path, times, replace(command, name=f"{path.stem}/{order}"))


def _command(table: Table, name: str, times: Times, *, only_commands: bool) -> Series:
    forward, others = table.numbers(name), _without(table, name)
    found = [read_command_part(others, part, only_commands=only_commands) for part in (STEERING, SIDEWAYS)]
    parts = np.array([forward, *(np.nan * forward if each is None else each for each in found)])
    whole = drive_command(*(np.nan_to_num(filled_forward(each)) for each in parts))
    turn, left = (Series.if_read(name, times, each) for each in parts[1:])
    whole[np.isnan(parts).all(axis=0)] = np.nan
    return Series(name, times, whole, turn=turn, sideways=left if np.nan_to_num(parts[2]).any() else None)


def _with_motion(log: TableLog, table: Table, columns: LogColumns, use_pose: bool) -> TableLog:
    others = _without(table, log.command.name) if log.command else table
    prefix = "" if log.command else f"{log.path.stem}/"  # a topic's file is named after it
    axes = pose_axes(table, columns.pose) if use_pose else []
    if columns.speed or SPEED.among(others) or ((use_pose or log.command) and not axes):
        name = table.find(SPEED, columns.speed) if columns.speed else others.find(SPEED)
        if log.command and name == log.command.name:
            raise InputError(f"Column '{name}' cannot be both speed and command. Choose two columns.")
        speeds = read_speed(table, name, columns)
        log = replace(log, speed=Series(prefix + name, log.times, speeds, bool(columns.speed)))
    if axes:
        points = np.column_stack([table.measure(POSE, axis, columns.pose_unit).values for axis in axes])
        chosen = bool(columns.pose)
        independent = all(is_independent(prefix + axis, chosen=chosen) for axis in axes)
        found = read_heading(table, axes[0], columns, log.times.recorded, points)
        heading = Series.if_read(prefix + found[0], log.times, found[1]) if found else None
        log = replace(
            log, pose=Series(prefix + ", ".join(axes), log.times, points, chosen, independent, heading)
        )
    for name in TURN_RATE.among(others)[:1]:
        rates = table.measure(TURN_RATE, name).values
        log = replace(log, turn_rate=Series.if_read(prefix + name, log.times, rates))
    return log


def group_topics(parts: Sequence[TableLog]) -> list[list[TableLog]]:
    """Give each table of commands the tables of motion from its time, preferring those in its folder."""
    motions = [part for part in parts if not part.command]
    groups = []
    for part in parts:
        if part.command:
            during = [motion for motion in motions if motion.overlaps(part)]
            beside = [motion for motion in during if motion.path.parent == part.path.parent]
            if not during:
                raise InputError(
                    f"'{part.path}' has a command but no speed or pose, and no other table covers its times. "
                    "Give the odometry's table with it, or name a column with `columns.speed`."
                )
            groups.append([part, *(beside or during)])
    for motion in motions:
        partners = [f"'{group[0].path}'" for group in groups if any(each is motion for each in group)]
        if not partners:
            raise InputError(
                f"'{motion.path}' has no command, and no other table covers its times. "
                "Give the command's table with it, or name a column with `columns.command`."
            )
        if len(partners) > 1:
            raise InputError(
                f"The command for '{motion.path}' could be in {' or '.join(partners)}. "
                "Give only the one that reached the base."
            )
    return groups


def join_tables(parts: Sequence[TableLog], columns: LogColumns) -> Log:
    """Make a log of a whole table, or of a table of commands followed by those of motion."""
    command = parts[0].command
    assert command
    poses = [part.pose for part in parts if part.pose]
    apart = [part.pose for part in parts if part.pose and not part.speed]
    pose = _only("pose", columns.pose, [each for each in poses if each.independent] or apart or poses, poses)
    speeds = [part.speed for part in parts if part.speed]
    rolling = [part.speed for part in parts if part.speed and not (part.pose and part.pose.independent)]
    speed = _only("speed", columns.speed, rolling or speeds, speeds)
    turn_rate = next((part.turn_rate for part in parts if part.turn_rate), None)
    if columns.heading and not (pose and pose.turn):
        raise InputError(
            f"`columns.heading` is '{columns.heading}', but no pose that is read has such a column."
        )
    clock = Clock.of(each.times for each in (speed, pose, command) if each)
    start = float(np.nanmin(clock.read(command.times), initial=np.inf))

    motion = pose or speed

    def signal(series: Series) -> Signal:
        return Signal.from_readings(series.name, clock.read(series.times) - start, series.values)

    return Log(
        printable(" + ".join(str(part.path) for part in parts)),
        signal(command),
        signal(speed) if speed else None,
        signal(pose) if pose else None,
        independent=bool(pose and pose.independent),
        messages=len(parts) > 1,
        start=start,
        heading=signal(pose.turn) if pose and pose.turn else None,
        turn_rate=signal(turn_rate) if turn_rate else None,
        turn_command=signal(command.turn) if command.turn else None,
        sideways_command=signal(command.sideways) if command.sideways else None,
        clock_errors=(clock.error(command.times, motion.times, start),) if len(parts) > 1 and motion else (),
    )


def _only(role: str, asked: object, likeliest: list[Series], found: list[Series]) -> Series | None:
    choices = [series for series in found if series.chosen] if asked else likeliest
    if found and not choices:
        raise InputError(f"None of the tables given with it has the column that `columns.{role}` names.")
    if len(choices) > 1:
        names = " or ".join(f"'{series.name}'" for series in choices)
        raise InputError(f"The {role} could be {names}. Give only one of their tables.")
    return choices[0] if choices else None


def _without(table: Table, name: str) -> Table:
    return replace(table, cells=table.cells.drop_columns(name))


def _has_motion(table: Table, order: str, columns: LogColumns) -> bool:
    others = _without(table, order)
    named = [name for name in (columns.speed, *columns.pose) if name and _has(table, SPEED, name)]
    return bool(
        SPEED.among(others) or POSE.among(others) or any(table.find(SPEED, name) != order for name in named)
    )


def _has(table: Table, channel: Channel, *names: str) -> bool:
    with suppress(InputError):
        return all(table.find(channel, name) for name in names)
    return False


def _command_column(table: Table, path: Path, chosen: str | None) -> str | None:
    """Return the command's column, if any. In a file such as cmd_vel.csv, it is named like a speed."""
    if chosen:
        return table.find(COMMAND, chosen) if _has(table, COMMAND, chosen) else None
    if COMMAND.among(table):
        return table.find(COMMAND)
    return table.find(SPEED) if COMMAND.matches(path.stem) and SPEED.among(table) else None


def _hold_changes(command: Floats) -> Floats:
    """Fill the blanks of a command that is logged only when it changes."""
    logged = np.flatnonzero(~np.isnan(command))
    if not 1 < len(logged) < len(command) / 2 or np.mean(np.diff(command[logged]) == 0) > 0.25:
        return command
    return filled_forward(command)


def _blank_nans(table: Table) -> Table:
    """Blank the cells in which a logger wrote NaN, as motion capture does when it loses sight."""
    cells = table.cells
    for index, field in enumerate(cells.schema):
        if pa.types.is_string(field.type) and may_hold_words(cells[index]):
            lost = compute.is_in(cells[index], pa.array(["nan", "NaN", "NAN", "-nan"]))
            if compute.any(lost).as_py():
                cells = cells.set_column(index, field, compute.if_else(lost, "", cells[index]))
    return replace(table, cells=cells)
