"""Datasets of any size: measured piece by piece, resumable, and never half written."""

from __future__ import annotations

import glob
import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from brakelab.learning.datasets import check_table_output, write_table
from brakelab.learning.errors import InputError
from brakelab.learning.files import PathLike, new_file, side_file, write_text
from brakelab.sim.columns import Columns, to_table
from brakelab.sim.measurement import Measurement
from brakelab.sim.runner import Progress, Runner
from brakelab.worlds import WorldLike

if TYPE_CHECKING:
    import pyarrow as pa


class Written(NamedTuple):
    """How many stops a dataset holds, how many of them never ended, and how many lost their reading."""

    stops: int
    never_stopped: int
    lost_readings: int


def write_dataset(
    world: WorldLike,
    path: PathLike,
    n: int | None = None,
    *,
    speeds: Sequence[float] | None = None,
    speed_range: Sequence[float] | None = None,
    seed: int = 0,
    timestep: float | None = None,
    traces: PathLike | None = None,
    trace_rate: float = 50.0,
    workers: int = 1,
    scheduler: str | None = None,
    resume: bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> Written:
    """Write the stops of `brakelab.sim.measure` to a `.csv` or `.parquet` file, in flat memory.

    `traces` names a second file, for each stop's course at `trace_rate` samples a second. Until the
    end, the rows wait in the folder `<path>.partial`, from which `resume` finishes an interrupted run.
    """
    rate = None if traces is None else trace_rate
    job = Measurement(
        world, n, speeds=speeds, speed_range=speed_range, seed=seed, timestep=timestep, trace_rate=rate
    )
    if traces is not None and Path(traces).resolve() == Path(path).resolve():
        raise InputError(
            f"'{traces}' cannot hold both the stops and their traces. Give --traces another name."
        )
    record = job.record()
    spool = _Spool(path, {**record, "traces": traces and str(Path(traces))})
    if spool.folder.exists() and resume:
        spool.check_same_job()
        force = force or not Path(path).exists()  # side files may have been finished before the break
    elif spool.folder.exists() and not force:
        raise InputError(
            f"'{spool.folder}' holds an unfinished run. Add --resume, or --force to start again."
        )
    for output in (path, traces):
        check_table_output(output, force=force)
    if not resume:
        spool.discard()

    try:
        with job.simulator, Runner(workers, scheduler) as runner:
            missing = [piece for piece in job.pieces() if not spool.has(piece)]
            for piece, batch in zip(missing, runner.map(job, missing, progress), strict=True):
                if batch.traces:
                    spool.save("traces", piece, batch.traces)
                spool.save("stops", piece, batch.stops)
        for kind, output in (("traces", traces), ("stops", path)):
            if output is not None:
                _remove_leftovers(output)
                write_table(output, spool.tables(kind, job.pieces()), record, force=force)
    except BaseException as error:
        if spool.folder.exists():
            error.add_note(
                f"The stops so far are in '{spool.folder}'. Add --resume to the same command to go on."
            )
        raise
    never_stopped = blank = 0
    for table in spool.tables("stops", job.pieces()):
        never_stopped += table["true_distance"].null_count
        blank += table["distance"].null_count
    spool.discard()
    return Written(job.n, never_stopped, blank - never_stopped)


def _remove_leftovers(path: PathLike) -> None:
    """Remove the scratch copy that a run leaves if it is killed while joining its pieces."""
    for leftover in Path(path).resolve().parent.glob(f".{glob.escape(Path(path).name)}.*.tmp"):
        leftover.unlink()


class _Spool:
    """The finished pieces of one job, each a whole Arrow file."""

    def __init__(self, path: PathLike, job: dict[str, Any]) -> None:
        self.folder = side_file(path, ".partial")
        self._job, self._job_file = json.loads(json.dumps(job)), self.folder / "job.json"

    def check_same_job(self) -> None:
        try:
            begun = json.loads(self._job_file.read_bytes()) if self._job_file.exists() else self._job
        except ValueError:
            raise InputError(f"'{self._job_file}' is damaged. Start again with --force.") from None
        for key, value in self._job.items():
            if begun.get(key) != value:
                was = "" if isinstance(value, dict) else f" ({begun.get(key)}, now {value})"
                raise InputError(
                    f"The run in '{self.folder}' began with another {key}{was}. "
                    "Resume it with the same options, or start again with --force."
                )

    def has(self, piece: range) -> bool:
        return self._file("stops", piece).exists()

    def save(self, kind: str, piece: range, columns: Columns) -> None:
        from pyarrow import ipc

        if not self._job_file.exists():
            write_text(self._job_file, json.dumps(self._job))
        table = to_table(columns)
        with (
            new_file(self._file(kind, piece), force=True) as scratch,
            ipc.new_file(scratch, table.schema) as file,
        ):
            file.write_table(table)

    def tables(self, kind: str, work: list[range]) -> Iterator[pa.Table]:
        import pyarrow as pa

        for piece in work:
            file = self._file(kind, piece)
            try:
                yield pa.ipc.open_file(file.read_bytes()).read_all()
            except pa.ArrowInvalid:
                self._file("stops", piece).unlink()
                raise InputError(f"'{file}' was damaged. Run again with --resume to redo it.") from None

    def discard(self) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def _file(self, kind: str, piece: range) -> Path:
        return self.folder / f"{kind}-{piece.start}.arrow"
