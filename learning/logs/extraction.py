"""From a real robot's logs to a table of stops."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning.logs.brake_tests import find_stops
from brakelab.learning.logs.findings import LoggedStop, Rejection
from brakelab.learning.logs.lone_axis import checked_axes
from brakelab.learning.recordings.bags import read_bag
from brakelab.learning.recordings.channels import LogColumns
from brakelab.learning.recordings.log_tables import group_topics, join_tables, read_log_table
from brakelab.learning.recordings.signals import Log
from brakelab.learning.recordings.topic_roles import Topics
from brakelab.learning.stops.turning_columns import STAGES, pose_quantities
from brakelab.learning.tables.dataset_format import write_table
from brakelab.ros.bags.storage import is_bag

MOST_REASONS = 10  # quoted in an error
UNITS = {
    "speed": "m/s",
    "distance": "m",
    "distance_upper": "m",
    "stop_time": "s",
    "time": "s",
    "timing_uncertainty": "s",
}
POSE_UNITS = {each.name: each.si for stage in STAGES for each in pose_quantities(stage)}


@dataclass
class Extraction:
    """The stops in some logs, what was rejected, and by log the column or topic read for each role."""

    stops: list[LoggedStop] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)
    signals: dict[str, dict[str, str]] = field(default_factory=dict)
    lack: str = ""  # what was seen instead, if there is no stop

    @property
    def turning(self) -> bool:
        """Whether any stop is in a turn, sideways or in reverse."""
        return any(stop.turns or stop.speed < 0 for stop in self.stops)

    @property
    def sideways(self) -> bool:
        """Whether any stop is sideways."""
        return any(stop.sideways_speed for stop in self.stops)

    def rows(self) -> list[dict[str, object]]:
        """Return the table of stops, one row a stop. If they are `turning`, each has its poses too."""
        turning, sideways = self.turning, self.sideways
        return [
            {
                "trial": trial,
                "speed": stop.speed,
                "distance": stop.distance,
                "distance_upper": stop.distance_upper,
                "stop_time": stop.stop_time,
                "stopped": stop.distance is not None,
                "source": stop.source,
                "log": stop.log,
                "time": stop.time,
                "timing_uncertainty": stop.timing_uncertainty,
                **({"sideways_speed": stop.sideways_speed} if sideways else {}),
                **(_turn_columns(stop) if turning else {}),
            }
            for trial, stop in enumerate(self.stops)
        ]

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the stops as `.csv` or `.parquet`, with a record of the logs and the rejections."""
        units = UNITS | ({"turn_rate": "rad/s", **POSE_UNITS} if self.turning else {})
        record = {
            "made_by": "extract",
            "units": units | ({"sideways_speed": "m/s"} if self.sideways else {}),
            "logs": self.signals,
            "rejected": [asdict(rejection) for rejection in self.rejected],
        }
        write_table(path, [pa.Table.from_pylist(self.rows())], record, force=force)

    def oddest_first(self) -> list[int]:
        """Return the trials: those that never stopped, then by how far each lies off a curve through all."""
        speed, distance = np.array([(abs(stop.speed), stop.distance) for stop in self.stops], float).T
        terms, stopped = np.vander(speed, 3), ~np.isnan(distance)
        curve = terms @ np.linalg.lstsq(terms[stopped], distance[stopped])[0]
        return [int(trial) for trial in np.argsort(-np.where(stopped, np.abs(distance - curve), np.inf))]


def _turn_columns(stop: LoggedStop) -> dict[str, float | None]:
    poses = (stop.way.milestones.ravel() + 0.0).tolist() if stop.way else [None] * len(POSE_UNITS)
    return {"turn_rate": stop.turn_rate, **dict(zip(POSE_UNITS, poses, strict=True))}


def extract(
    logs: PathLike | Iterable[PathLike],
    columns: LogColumns | None = None,
    topics: Topics | None = None,
    *,
    use_pose: bool = True,
) -> Extraction:
    """Find the stops in tables of time series and in ROS bags. Finding none is an `InputError`.

    Tables that hold one topic each, such as cmd_vel.csv and odom.csv, make one log when given together.
    """
    found = search_logs(listed(logs), columns or LogColumns(), topics or Topics(), use_pose)
    if not found.stops:
        raise InputError(found.lack)
    return found


def search_logs(paths: Sequence[Path], columns: LogColumns, topics: Topics, use_pose: bool) -> Extraction:
    """Find the stops, of which there may be none."""
    result = Extraction()
    seen: dict[tuple[float, float, float | None], str] = {}
    hint, recorded, driven = "", 0.0, 0.0
    for log in read_logs(paths, columns, topics, use_pose):
        recorded += np.ptp(log.command.time)
        driven += np.diff(log.command.time) @ (log.command.values[:-1] != 0)
        result.signals[log.name] = log.sources()
        if raised := [alarm.name for alarm in log.alarms if alarm.values.any()]:
            hint = f" If '{raised[0]}' starts the stops, give it as `topics.trigger`."
        stops, rejections = find_stops(log)
        result.rejected += rejections
        if not (stops or rejections):
            reason = f"the command, '{log.command.name}', never falls to zero"
            if log.trigger:
                reason = f"'{log.trigger.name}' never turns true, and the command never falls to zero"
            last = float((log.trigger or log.command).time[-1])
            result.rejected.append(Rejection(log.name, log.start + last, reason))
        for stop in stops:
            # A copy of a log is no further evidence.
            if (key := (stop.time, stop.speed, stop.distance)) in seen:
                result.rejected.append(Rejection(log.name, stop.time, f"the same stop as in {seen[key]}"))
            else:
                seen[key] = log.name
                result.stops.append(stop)
    if not result.stops:
        reasons = "".join(f"\n  {rejection}" for rejection in result.rejected[:MOST_REASONS])
        result.lack = (
            f"Found no stop in {recorded:,.0f} s of commands, of which {driven:,.0f} s told the robot to "
            f"move. `health` estimates the delay and the brake from any driving. For a brake test, drive "
            f"steadily, step the command to zero, and log on past rest.{hint}{reasons}"
        )
    return result


def listed(logs: PathLike | Iterable[PathLike]) -> list[Path]:
    """Return one path or several as a list."""
    return list(map(Path, [logs] if isinstance(logs, str | os.PathLike) else logs))


def read_logs(paths: Sequence[Path], columns: LogColumns, topics: Topics, use_pose: bool) -> Iterator[Log]:
    """Yield the logs one at a time, and last those that are made of one table a topic."""
    parts = []
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no log at '{path}'.")
        with naming(path):
            if is_bag(path):
                yield read_bag(path, topics, use_pose=use_pose)
                continue
            if topics.trigger:
                raise InputError("`topics.trigger` is for bags. Make a table's command zero while it holds.")
            table = read_log_table(path, columns, use_pose=use_pose, alone=len(paths) == 1)
            if table.is_whole:
                yield checked_axes(join_tables([table], columns))
            else:
                parts.append(table)
    for group in group_topics(parts):
        with naming(group[0].path):
            yield checked_axes(join_tables(group, columns))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make each `InputError` within name a log."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"'{path}': {error}") from error
