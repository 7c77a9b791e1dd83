"""The one job runner: in this process, on local workers or on a Dask cluster, with the same results."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from functools import cache
from itertools import islice
from typing import Any, Protocol, Self, TypeVar

from brakelab.worlds.errors import check_range

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]
MAX_WORKERS = 256
_thread = threading.local()


class JobError(RuntimeError):
    """A worker or the cluster failed. The message says how."""


class Pool(Protocol):
    """Somewhere to run pieces of a job."""

    size: int

    def submit(self, packed: bytes, item: Any) -> Any:
        """Start `run_packed(packed, item)`, and return a future."""

    def result(self, future: Any) -> Any:
        """Wait for a future, raising `JobError` if the pool has failed."""

    def close(self) -> None:
        """Drop unfinished work and release the workers."""


class Runner:
    """Maps a job over pieces of work. `scheduler` is the address of a Dask scheduler."""

    def __init__(self, workers: int = 1, scheduler: str | None = None) -> None:
        check_range("--workers", workers, 1, MAX_WORKERS)
        self._workers, self._scheduler = workers, scheduler
        self._pool: Pool | None = None

    def map(
        self, job: Callable[[range], Result], work: Sequence[range], progress: Progress | None = None
    ) -> Iterator[Result]:
        """Yield `job(piece)` for consecutive pieces, telling `progress` the number reached and the last."""
        for piece, result in zip(work, self.each(job, work), strict=True):
            yield result
            if progress:
                progress(piece.stop, work[-1].stop)

    def each(self, job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield `job(item)` in order. Few items run ahead of the reader, so memory stays flat."""
        if self._pool is None:
            yield from map(job, items)
            return
        pool, packed, waiting = self._pool, _pack(job), iter(items)
        running: deque[Any] = deque()
        while True:
            running.extend(
                pool.submit(packed, item) for item in islice(waiting, max(0, 3 * pool.size - len(running)))
            )
            if not running:
                return
            yield pool.result(running.popleft())

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            from brakelab.sim.cluster import Cluster

            self._pool = Cluster(self._scheduler)
        elif self._workers > 1:
            self._pool = LocalPool(self._workers)
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.close()


class LocalPool:
    """Freshly started processes, which need no `__main__` guard and take functions from a notebook."""

    def __init__(self, size: int) -> None:
        from loky import ProcessPoolExecutor

        self.size = size
        self._executor = ProcessPoolExecutor(
            size, initializer=_prepare_worker, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
        )

    def submit(self, packed: bytes, item: Any) -> Any:
        """Start one piece."""
        return self._guarded(self._executor.submit, run_packed, packed, item)

    def result(self, future: Any) -> Any:
        """Wait for one piece."""
        return self._guarded(future.result)

    def close(self) -> None:
        """Stop the workers at once."""
        self._executor.shutdown(kill_workers=True)

    @staticmethod
    def _guarded(call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except BrokenExecutor:
            raise JobError("A worker process died: it was killed, crashed or ran out of memory.") from None


def pieces(count: int, largest: int) -> list[range]:
    """Split `range(count)` for the workers. The split does not depend on how many there are."""
    size = max(1, min(largest, -(-count // 16)))
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


@cache
def versions() -> dict[str, str]:
    """Return the versions on which the simulated numbers depend."""
    from importlib.metadata import version

    return {name: version(name) for name in ("brakelab", "pybullet")}


def run_packed(packed: bytes, item: Any) -> Any:
    """Run one piece on a worker, which keeps the job, and so its PyBullet world, between pieces."""
    if getattr(_thread, "packed", None) != packed:
        import cloudpickle

        try:
            expected, job = cloudpickle.loads(packed)
        except (ImportError, AttributeError) as error:
            raise JobError(
                f"A worker cannot rebuild the policy ({error}). Install what it imports there, "
                "drop wrappers such as functools.cache, or use one worker."
            ) from None
        if expected != versions():
            raise JobError(f"A worker has {versions()} where this machine has {expected}. Install the same.")
        _thread.packed, _thread.job = packed, job
    return _thread.job(item)


def _pack(job: object) -> bytes:
    import pickle

    import cloudpickle

    try:
        packed: bytes = cloudpickle.dumps((versions(), job))
    except (TypeError, pickle.PicklingError) as error:
        raise JobError(f"Cannot send the policy to workers ({error}). Run it with one worker.") from None
    return packed


def _prepare_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.dup2(2, 1)  # what a policy prints must not mix with the results

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
