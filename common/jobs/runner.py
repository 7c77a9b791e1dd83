"""The one job runner: in this process, on local workers or on a Dask cluster, with the same results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Self, TypeVar

from brakelab.common.errors import check_range
from brakelab.common.jobs.cluster import Cluster
from brakelab.common.jobs.packing import pack
from brakelab.common.jobs.workers import Worker

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]
Reply = SimpleQueue[tuple[Any, BaseException | None]]  # gets a piece's result, or what it raised
MAX_WORKERS = 256


class Runner:
    """Maps a job over pieces of work. `scheduler` is the address of a Dask scheduler.

    `isolated` is the number of jobs that run a user's code. Each gets a watched process of its own on
    every worker, even if there is only one.
    """

    def __init__(self, workers: int = 1, scheduler: str | None = None, *, isolated: int = 0) -> None:
        check_range("workers", workers, 1, MAX_WORKERS)
        self._workers, self._scheduler, self._isolated = workers, scheduler, isolated
        self._pool: LocalPool | Cluster | None = None
        self._packed: dict[int, tuple[object, bytes]] = {}  # by the id of the job, which it keeps alive

    def map(
        self, job: Callable[[range], Result], work: Sequence[range], progress: Progress | None = None
    ) -> Iterator[Result]:
        """Yield `job(piece)` for consecutive pieces, telling `progress` the number reached and the last."""
        for piece, result in zip(work, self.each(job, work), strict=True):
            yield result
            if progress:
                progress(piece.stop, work[-1].stop)

    def each(self, job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield `job(item)` in order."""
        return (result for [result] in self.together([job], items))

    def together(
        self, jobs: Sequence[Callable[[Item], Result]], items: Iterable[Item]
    ) -> Iterator[list[Result]]:
        """Yield every job's result for each item. Few items run ahead of the reader, so memory stays flat.

        Of more jobs than are `isolated`, the first stay in this process.
        """
        if (pool := self._pool) is None:
            yield from ([job(item) for job in jobs] for item in items)
            return
        staying = len(jobs) - (self._isolated or len(jobs))
        self._packed = {id(job): self._packed.get(id(job)) or (job, pack(job)) for job in jobs[staying:]}
        packs, waiting = [packed for _, packed in self._packed.values()], iter(items)
        running: deque[tuple[Item, list[Any]]] = deque()
        while True:
            for item in islice(waiting, max(0, 3 * pool.size - len(running))):
                running.append(
                    (item, [pool.submit(packed, item, index) for index, packed in enumerate(packs)])
                )
            if not running:
                return
            item, replies = running.popleft()
            yield [*(job(item) for job in jobs[:staying]), *map(pool.result, replies)]

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            self._pool = Cluster(self._scheduler, isolated=self._isolated > 0)
        elif self._workers > 1 or self._isolated:
            self._pool = LocalPool(self._workers, max(self._isolated, 1))
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.close()


class LocalPool:
    """Workers on this machine, each a thread that waits for one of its processes. It has one for each job.

    Only simple queues lie between the threads. Ctrl-C can leave an executor's locks held, and hang the exit.
    """

    def __init__(self, size: int, jobs: int = 1) -> None:
        self.size, self._closed = size, False
        self._waiting: SimpleQueue[tuple[bytes, Any, int, Reply] | None] = SimpleQueue()
        self._workers = [Worker(alone=size == 1) for _ in range(size * jobs)]
        self._threads = [
            Thread(target=self._feed, args=(self._workers[first::size],), daemon=True)
            for first in range(size)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, packed: bytes, item: Any, job: int = 0) -> Reply:
        """Start `run_packed(packed, item)` in a process for the job of this number."""
        reply: Reply = SimpleQueue()
        self._waiting.put((packed, item, job, reply))
        return reply

    def result(self, reply: Reply) -> Any:
        """Wait for one piece, raising `JobError` if its worker has died."""
        while True:
            with suppress(Empty):
                result, error = reply.get(timeout=0.5)  # on Windows, Ctrl-C cannot break an endless wait
                break
        if error:
            raise error
        return result

    def close(self) -> None:
        """Drop unfinished work, and stop the workers."""
        self._closed = True
        for worker in self._workers:
            self._waiting.put(None)
            worker.dismiss()
        for worker in self._workers:
            worker.close()
        for thread in self._threads:
            thread.join()

    def _feed(self, workers: list[Worker]) -> None:
        while (piece := self._waiting.get()) and not self._closed:
            packed, item, job, reply = piece
            try:
                reply.put((workers[job].run(packed, item), None))
            except BaseException as error:
                reply.put((None, error))


def pieces(count: int, largest: int) -> list[range]:
    """Split `range(count)` for the workers. The split does not depend on how many there are."""
    size = max(1, min(largest, -(-count // 16)))
    return [range(start, min(start + size, count)) for start in range(0, count, size)]
