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
    """Workers on this machine, each waited for by a thread.

    Only simple queues lie between the threads. Ctrl-C can leave an executor's locks held, and hang the exit.
    """

    def __init__(self, size: int) -> None:
        self.size, self._closed = size, False
        self._waiting: SimpleQueue[tuple[bytes, Any, Reply] | None] = SimpleQueue()
        self._workers = [Worker(alone=size == 1) for _ in range(size)]
        self._threads = [Thread(target=self._feed, args=(worker,), daemon=True) for worker in self._workers]
        for thread in self._threads:
            thread.start()

    def submit(self, packed: bytes, item: Any) -> Reply:
        """Start `run_packed(packed, item)`."""
        reply: Reply = SimpleQueue()
        self._waiting.put((packed, item, reply))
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

    def _feed(self, worker: Worker) -> None:
        while (piece := self._waiting.get()) and not self._closed:
            packed, item, reply = piece
            try:
                reply.put((worker.run(packed, item), None))
            except BaseException as error:
                reply.put((None, error))


def pieces(count: int, largest: int) -> list[range]:
    """Split `range(count)` for the workers. The split does not depend on how many there are."""
    size = max(1, min(largest, -(-count // 16)))
    return [range(start, min(start + size, count)) for start in range(0, count, size)]
