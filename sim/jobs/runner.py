"""The one job runner: in this process, on local workers or on a Dask cluster, with the same results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from brakelab.sim.jobs.cluster import Cluster
from brakelab.sim.jobs.packing import pack
from brakelab.sim.jobs.workers import Worker
from brakelab.worlds.errors import check_range

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]
MAX_WORKERS = 256


class Runner:
    """Maps a job over pieces of work. `scheduler` is the address of a Dask scheduler.

    An `isolated` job runs a user's code, so it always gets a watched process of its own.
    """

    def __init__(self, workers: int = 1, scheduler: str | None = None, *, isolated: bool = False) -> None:
        check_range("workers", workers, 1, MAX_WORKERS)
        self._workers, self._scheduler, self._isolated = workers, scheduler, isolated
        self._pool: LocalPool | Cluster | None = None
        self._packed: tuple[object, bytes] = None, b""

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
        if job is not self._packed[0]:
            self._packed = job, pack(job)
        pool, packed, waiting = self._pool, self._packed[1], iter(items)
        running: deque[Any] = deque()
        while True:
            room = max(0, 3 * pool.size - len(running))
            running.extend(pool.submit(packed, item) for item in islice(waiting, room))
            if not running:
                return
            yield pool.result(running.popleft())

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            self._pool = Cluster(self._scheduler, isolated=self._isolated)
        elif self._workers > 1 or self._isolated:
            self._pool = LocalPool(self._workers)
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.close()


class LocalPool:
    """Workers on this machine, each waited for by a thread."""

    def __init__(self, size: int) -> None:
        self.size, self._threads = size, ThreadPoolExecutor(size)
        self._workers = [Worker(alone=size == 1) for _ in range(size)]
        self._free: SimpleQueue[Worker] = SimpleQueue()
        for worker in self._workers:
            self._free.put(worker)

    def submit(self, packed: bytes, item: Any) -> Future[Any]:
        """Start `run_packed(packed, item)`."""
        return self._threads.submit(self._run, packed, item)

    def result(self, future: Future[Any]) -> Any:
        """Wait for one piece, raising `JobError` if its worker has died."""
        while not future.done():
            wait([future], 0.5)  # on Windows, Ctrl-C cannot break an endless wait
        return future.result()

    def close(self) -> None:
        """Drop unfinished work, and stop the workers."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.dismiss()
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()

    def _run(self, packed: bytes, item: Any) -> Any:
        worker = self._free.get()
        try:
            return worker.run(packed, item)
        finally:
            self._free.put(worker)


def pieces(count: int, largest: int) -> list[range]:
    """Split `range(count)` for the workers. The split does not depend on how many there are."""
    size = max(1, min(largest, -(-count // 16)))
    return [range(start, min(start + size, count)) for start in range(0, count, size)]
