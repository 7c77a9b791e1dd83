"""Datasets of any size: measured piece by piece, resumable, and never half written."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from brakelab.common.defaults import TRACE_RATE
from brakelab.common.errors import InputError
from brakelab.common.jobs.runner import Progress, Runner
from brakelab.common.saving.locks import work_folder
from brakelab.common.saving.whole_files import PathLike, claimed, printable
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.dataset_format import (
    check_table_output,
    stored_batches,
    stored_record,
    write_table,
)
from brakelab.sim.measurement import Measurement
from brakelab.sim.rows.command_plan import CommandPlan
from brakelab.sim.rows.result_columns import Columns, to_table
from brakelab.worlds import World, WorldLike, draws

ALONE = ""  # the name of a dataset's only world


class Written(NamedTuple):
    """How many stops a dataset holds, how many of them never ended, and how many lost their reading."""

    stops: int
    never_stopped: int
    lost_readings: int
    unheld: int = 0  # commands that the robot cannot hold, from which nothing was measured
    tipped: int = 0  # among those that never stopped


def write_dataset(
    world: WorldLike | Mapping[str, WorldLike],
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
    trace_lead: float = 0.0,
    cross_patches: bool = False,
    workers: int = 1,
    scheduler: str | None = None,
    resume: bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> Written:
    """Write the stops of `brakelab.sim.measure` to a `.csv` or `.parquet` file, in flat memory.

    Several worlds, each under its name, give `n` stops each, and a column `world`.

    `traces` names a second file, for each stop's course at `trace_rate` samples a second, from `trace_lead`
    seconds before the brake command. With `cross_patches`, each trace is that of a second stop, which crosses
    the edge of a patch.

    Until the end, the rows wait in the folder `<path>.partial`, from which `resume` finishes a broken run.
    If the run has finished already, `resume` changes nothing.
    """
    plan = CommandPlan(speeds, speed_range, turn_rates, turn_range, turning, sideways_speeds)
    tracing: dict[str, Any] = {"trace_rate": None if traces is None else trace_rate, "trace_lead": trace_lead}
    jobs = {
        name: Measurement(each, n, plan, seed=seed, timestep=timestep, cross_patches=cross_patches, **tracing)
        for name, each in (world.items() if isinstance(world, Mapping) else [(ALONE, world)])
    }
    if not jobs:
        raise InputError("There is no `world` to measure.")
    records = json.loads(json.dumps({name: job.record() for name, job in jobs.items()}))
    record, total = records.get(ALONE) or {"worlds": records}, sum(job.n for job in jobs.values())
    if traces is not None and os.path.realpath(traces) == os.path.realpath(path):
        raise InputError(
            f"'{traces}' cannot hold both the stops and their traces. Give `traces` another name."
        )
    with claimed(path, traces, force=True):  # whether they may be replaced depends on what is resumed
        runner, spool = Runner(workers, scheduler), _Spool(path, jobs, record, traces)
        if resume and not (spool.begun or force) and Path(path).exists():
            return _finished(path, traces, record, total, turns=plan.turns)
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
            spool.fill(runner, progress)
            if traces is not None:
                write_table(traces, spool.tables("traces"), record, force=force)
            write_table(path, spool.tables("stops"), record, force=force)
        except BaseException as error:
            if spool.begun:
                error.add_note(
                    f"The stops so far are in '{spool.folder}'. Add `resume=True` and run it again to go on."
                )
            raise
        written = _count(spool.tables("stops"), turns=plan.turns)
        spool.discard()
    return written


def _count(tables: Iterable[pa.Table], *, turns: bool) -> Written:
    stops = never_stopped = blank = unheld = tipped = 0
    for table in tables:
        stops += len(table)
        never_stopped += table["true_distance"].null_count
        blank += table["distance"].null_count
        if table["true_distance"].null_count:
            held = table["held"].to_pylist() if turns else [True] * len(table)
            ends = zip(held, table["stopped"].to_pylist(), table["tipped"].to_pylist(), strict=True)
            unheld += held.count(False)
            tipped += list(ends).count((True, False, True))
    return Written(stops, never_stopped - unheld, blank - never_stopped, unheld, tipped)


def _finished(path: PathLike, traces: PathLike | None, record: Any, total: int, *, turns: bool) -> Written:
    """Count the stops in a file, which has to be what this very job would write."""
    advice = "Resume it as it began, or replace it with `force=True`."
    for each in filter(None, (path, traces)):
        if not Path(each).exists() or stored_record(each) != record:
            raise InputError(f"'{path}' already exists, and '{each}' is not from the same command. {advice}")
    flags = dict.fromkeys(["stopped", "tipped", *["held"] * turns], "bool")
    written = _count(
        stored_batches(path, {"distance": "double", "true_distance": "double"} | flags), turns=turns
    )
    if written.stops != total:
        raise InputError(f"'{path}' has {written.stops:,} of {total:,} stops. Replace it with `force=True`.")
    return written


def _labelled(table: pa.Table, name: str, world: World, schema: pa.Schema) -> pa.Table:
    """Return one world's rows with its name and every world's columns. A key that it fixes has that value."""
    fixed = {key: each for key, each in draws.quantities(world).items() if isinstance(each, float)}
    cells = {key: each for key, each in fixed.items() if math.isfinite(each)} | {"world": name}
    columns = [
        table[key] if key in table.column_names else pa.repeat(pa.scalar(cells.get(key), kind), len(table))
        for key, kind in zip(schema.names, schema.types, strict=True)
    ]
    return pa.Table.from_arrays(columns, schema=schema)


class _Spool:
    """The finished pieces of each world's job, each a whole Arrow file."""

    def __init__(
        self, path: PathLike, jobs: dict[str, Measurement], record: dict[str, Any], traces: PathLike | None
    ) -> None:
        self.folder, self._jobs = work_folder(Path(path)), jobs
        self._job, self._job_file = (
            {**record, "traces": traces and str(Path(traces))},
            self.folder / "job.json",
        )
        self._firsts = dict(zip(jobs, accumulate((job.n for job in jobs.values()), initial=0), strict=False))

    @property
    def begun(self) -> bool:
        return self._job_file.exists()

    def check_same_job(self) -> None:
        try:
            begun = json.loads(self._job_file.read_bytes())
        except ValueError:
            raise InputError(f"'{self._job_file}' is damaged. Start again with `force=True`.") from None
        for key, value in (dict.fromkeys(begun) | self._job).items():
            if begun.get(key) != value:
                was = "" if isinstance(value, dict) else f" ({begun.get(key)}, now {value})"
                raise InputError(
                    f"The run in '{self.folder}' began with another {key}{was}. "
                    "Resume it as it began, or start again with `force=True`."
                )

    def fill(self, runner: Runner, progress: Progress | None) -> None:
        total = sum(job.n for job in self._jobs.values())
        with runner:
            for name, job in self._jobs.items():
                missing = [piece for piece in job.pieces() if not self._file("stops", name, piece).exists()]
                with job.simulator:
                    for piece, batch in zip(missing, runner.each(job, missing), strict=True):
                        if batch.traces:
                            self._save(self._file("traces", name, piece), batch.traces)
                        self._save(self._file("stops", name, piece), batch.stops)
                        if progress:
                            progress(self._firsts[name] + piece.stop, total)

    def _save(self, target: Path, columns: Columns) -> None:
        scratch = self.folder / "unfinished.arrow"
        if not self.begun:
            scratch.write_text(json.dumps(self._job), encoding="utf-8")
            scratch.replace(self._job_file)
        table = to_table(columns)
        with scratch.open("wb") as stream, pa.ipc.new_file(stream, table.schema) as file:
            file.write_table(table)
        scratch.replace(target)

    def tables(self, kind: str) -> Iterator[pa.Table]:
        if ALONE in self._jobs:
            yield from self._pieces(kind, ALONE)
            return
        schemas = [next(self._pieces(kind, name)).schema for name in self._jobs]
        schema = pa.unify_schemas([pa.schema({"world": pa.string()}), *schemas])
        for name, job in self._jobs.items():
            yield from (
                _labelled(each, printable(name), job.world, schema) for each in self._pieces(kind, name)
            )

    def _pieces(self, kind: str, name: str) -> Iterator[pa.Table]:
        for piece in self._jobs[name].pieces():
            file = self._file(kind, name, piece)
            try:
                yield pa.ipc.open_file(file.read_bytes()).read_all()
            except pa.ArrowInvalid:
                self._file("stops", name, piece).unlink()
                raise InputError(f"'{file}' was damaged. Run again with `resume=True` to redo it.") from None

    def discard(self) -> None:
        for file in (*self.folder.glob("*.arrow"), self._job_file):  # the lock stays
            file.unlink(missing_ok=True)

    def _file(self, kind: str, name: str, piece: range) -> Path:
        return self.folder / f"{kind}-{self._firsts[name] + piece.start}.arrow"
