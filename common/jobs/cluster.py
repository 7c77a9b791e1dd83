"""A Dask cluster as a pool for the job runner. Its workers need brakelab, but none of the user's files."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from brakelab.common.errors import JobError
from brakelab.common.jobs.packing import run_packed
from brakelab.common.jobs.workers import Worker

TIMEOUT = 30.0  # s without a worker or an answer before giving up; less may not outlast a restart
IDLE = 20.0  # s for which a job keeps its process between pieces: it saves a start, and costs memory
_NOISY = ("distributed.client", "distributed.batched")  # they log tracebacks for what we report in a line
_thread = threading.local()


class Cluster:
    """A connection to a Dask scheduler, which itself reruns the pieces of a worker that dies."""

    def __init__(self, address: str, *, isolated: bool = False) -> None:
        try:
            import distributed
        except ImportError:
            raise JobError("`scheduler` needs Dask. Install brakelab with its cluster extra.") from None
        dask: Any = distributed
        self._address, self._killed = address, dask.KilledWorker
        try:
            self._client = _in_time(lambda: dask.Client(address, timeout=10, set_as_default=False))
        except (OSError, ValueError) as error:
            raise JobError(f"Cannot reach a Dask scheduler at '{address}': {error}") from None
        self._run = _run_isolated if isolated else run_packed
        self._jobs: dict[bytes, Any] = {}
        self._cleanup = ExitStack()
        for logger in map(logging.getLogger, _NOISY):
            self._cleanup.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        try:
            self.size = max(2, self._threads())
        except BaseException:
            self.close()
            raise

    def submit(self, packed: bytes, item: Any, _job: int) -> Any:
        """Start one piece. The job travels once, as a task that Dask can redo if its holder dies."""
        with self._connected():
            if packed not in self._jobs:
                self._jobs[packed] = self._client.submit(bytes, packed)
            return self._client.submit(self._run, self._jobs[packed], item, pure=False)

    def result(self, future: Any) -> Any:
        """Wait for one piece, for as long as there are workers to run it."""
        last_seen = time.monotonic()
        while time.monotonic() - last_seen < TIMEOUT:
            try:
                try:
                    return future.result(timeout=2)
                except TimeoutError:
                    if threads := self._threads():
                        self.size, last_seen = max(2, threads), time.monotonic()
            except self._killed:
                raise JobError(
                    "The same piece of work has killed several Dask workers. See their logs."
                ) from None
            except ImportError as error:
                raise JobError(f"A Dask worker lacks a package: {error}.") from None
            except (CancelledError, OSError):
                raise self._lost() from None
        raise JobError(f"The Dask scheduler at '{self._address}' has had no worker for {TIMEOUT:g} s.")

    def close(self) -> None:
        """Disconnect, which cancels our pieces and leaves the cluster running."""
        with self._cleanup, suppress(OSError, CancelledError):
            self._client.close(timeout=2)

    def _threads(self) -> int:
        with self._connected():
            return int(sum(self._client.nthreads(callback_timeout=TIMEOUT).values()))

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """Report a lost scheduler as such, whichever error Dask meets first."""
        if self._client.status != "running":
            raise self._lost()
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise self._lost() from None
            raise

    def _lost(self) -> JobError:
        return JobError(f"Lost the Dask scheduler at '{self._address}'. Start it again, or drop `scheduler`.")


def _in_time(connect: Callable[[], Any]) -> Any:
    """Give up on a port that accepts and stays silent, where Dask's handshake would wait for ever."""
    client: Future[Any] = Future()

    def attempt() -> None:
        try:
            client.set_result(connect())
        except Exception as error:
            client.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    if not wait([client], TIMEOUT).done:
        raise TimeoutError(f"it gave no answer in {TIMEOUT:g} s.")
    return client.result()


def _run_isolated(packed: bytes, item: Any) -> Any:
    """Run a piece in the job's own child of this Dask worker, which a policy can neither hang nor kill."""
    children: dict[bytes, tuple[Worker, float]] = vars(_thread).setdefault("children", {})
    for job, (child, used) in list(children.items()):
        if not child.alive or (job != packed and time.monotonic() - used > IDLE):
            del children[job]
            child.dismiss()
            child.close()
    child = children[packed][0] if packed in children else Worker()
    try:
        return child.run(packed, item)
    finally:
        children[packed] = child, time.monotonic()
