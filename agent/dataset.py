"""Datasets of any size: measured piece by piece, resumable, and never half written."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from brakelab.common.defaults import TRACE_RATE
from brakelab.common.errors import InputError
from brakelab.common.jobs.runner import Progress, Runner
from brakelab.common.saving.locks import work_folder
from brakelab.common.saving.whole_files import PathLike, claimed
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.dataset_format import check_table_output, write_table
from brakelab.sim.measurement import Measurement
from brakelab.sim.rows.command_plan import CommandPlan
from brakelab.sim.rows.result_columns import Columns, to_table
from brakelab.worlds import WorldLike


class Written(NamedTuple):
    """How many stops a dataset holds, how many of them never ended, and how many lost their reading."""

    stops: int
    never_stopped: int
    lost_readings: int
    unheld: int = 0  # commands that the robot cannot hold, from which nothing was measured
    tipped: int = 0  # among those that never stopped


def write_dataset(
    world: WorldLike,
    path: PathLike,
    n: int | None = None,
    *,
    speeds: Sequence[float] | None = None,
    speed_range: Sequence[float] | None = None,
    turn_rates: Sequence[float] | None = None,
    turn_range: Sequence[float] | None = None,
    turning: bool = False,
    sideways_speeds: Sequence[float] | None = None,
    seed: int = 0,
    timestep: float | None = None,
    traces: PathLike | None = None,
    trace_rate: float = TRACE_RATE,
    cross_patches: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    resume: bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> Written:
    """Write the stops of `brakelab.sim.measure` to a `.csv` or `.parquet` file, in flat memory.

    `traces` names a second file, for each stop's course at `trace_rate` samples a second. With
    `cross_patches`, each trace is that of a second stop, which crosses the edge of a patch.

    Until the end, the rows wait in the folder `<path>.partial`, from which `resume` finishes a broken run.
    """
    rate = None if traces is None else trace_rate
    plan = CommandPlan(speeds, speed_range, turn_rates, turn_range, turning, sideways_speeds)
    job = Measurement(
        world, n, plan, seed=seed, timestep=timestep, trace_rate=rate, cross_patches=cross_patches
    )
    if traces is not None and os.path.realpath(traces) == os.path.realpath(path):
        raise InputError(
            f"'{traces}' cannot hold both the stops and their traces. Give `traces` another name."
        )
    with claimed(path, traces, force=True):  # whether they may be replaced depends on what is resumed
        runner, record = Runner(workers, scheduler), job.record()
        spool = _Spool(path, {**record, "traces": traces and str(Path(traces))})
        if spool.begun and resume:
            spool.check_same_job()
            force = force or not Path(path).exists()  # side files may have been finished before the break
        elif spool.begun and not force:
            raise InputError(
                f"'{spool.folder}' holds an unfinished run. "
                "Add `resume=True`, or `force=True` to start again."
            )
        for output in (path, traces):
            check_table_output(output, force=force)
        if not (resume and spool.begun):
            spool.discard()

        try:
            spool.fill(job, runner, progress)
            if traces is not None:
                write_table(traces, spool.tables("traces", job.pieces()), record, force=force)
            write_table(path, spool.tables("stops", job.pieces()), record, force=force)
        except BaseException as error:
            if spool.begun:
                error.add_note(
                    f"The stops so far are in '{spool.folder}'. Add `resume=True` and run it again to go on."
                )
            raise
        never_stopped = blank = unheld = tipped = 0
        for table in spool.tables("stops", job.pieces()):
            never_stopped += table["true_distance"].null_count
            blank += table["distance"].null_count
            if table["true_distance"].null_count:
                held = table["held"].to_pylist() if plan.turns else [True] * len(table)
                ends = zip(held, table["stopped"].to_pylist(), table["tipped"].to_pylist(), strict=True)
                unheld += held.count(False)
                tipped += list(ends).count((True, False, True))
        spool.discard()
    return Written(job.n, never_stopped - unheld, blank - never_stopped, unheld, tipped)


class _Spool:
    """The finished pieces of one job, each a whole Arrow file."""

    def __init__(self, path: PathLike, job: dict[str, Any]) -> None:
        self.folder = work_folder(Path(path))
        self._job, self._job_file = json.loads(json.dumps(job)), self.folder / "job.json"

    @property
    def begun(self) -> bool:
        return self._job_file.exists()

    def check_same_job(self) -> None:
        try:
            begun = json.loads(self._job_file.read_bytes())
        except ValueError:
            raise InputError(f"'{self._job_file}' is damaged. Start again with `force=True`.") from None
        for key, value in self._job.items():
            if begun.get(key) != value:
                was = "" if isinstance(value, dict) else f" ({begun.get(key)}, now {value})"
                raise InputError(
                    f"The run in '{self.folder}' began with another {key}{was}. "
                    "Resume it as it began, or start again with `force=True`."
                )

    def fill(self, job: Measurement, runner: Runner, progress: Progress | None) -> None:
        with job.simulator, runner:
            missing = [piece for piece in job.pieces() if not self._file("stops", piece).exists()]
            for piece, batch in zip(missing, runner.map(job, missing, progress), strict=True):
                if batch.traces:
                    self._save("traces", piece, batch.traces)
                self._save("stops", piece, batch.stops)

    def _save(self, kind: str, piece: range, columns: Columns) -> None:
        scratch = self.folder / "unfinished.arrow"
        if not self.begun:
            scratch.write_text(json.dumps(self._job), encoding="utf-8")
            scratch.replace(self._job_file)
        table = to_table(columns)
        with scratch.open("wb") as stream, pa.ipc.new_file(stream, table.schema) as file:
            file.write_table(table)
        scratch.replace(self._file(kind, piece))

    def tables(self, kind: str, work: list[range]) -> Iterator[pa.Table]:
        for piece in work:
            file = self._file(kind, piece)
            try:
                yield pa.ipc.open_file(file.read_bytes()).read_all()
            except pa.ArrowInvalid:
                self._file("stops", piece).unlink()
                raise InputError(f"'{file}' was damaged. Run again with `resume=True` to redo it.") from None

    def discard(self) -> None:
        for file in (*self.folder.glob("*.arrow"), self._job_file):  # the lock stays
            file.unlink(missing_ok=True)

    def _file(self, kind: str, piece: range) -> Path:
        return self.folder / f"{kind}-{piece.start}.arrow"
