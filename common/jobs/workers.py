"""A worker process that is watched from outside, so that nothing it runs can hang or fake a result.

The pools of multiprocessing and loky cannot say which call killed a worker, nor start inside a Dask worker.
"""

import ctypes
import mmap
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from brakelab.common.errors import JobError
from brakelab.common.jobs.packing import run_packed
from brakelab.common.jobs.watchdog import SIZE, Beacon, exit_fault, showing, watching

GRACE = 2.0  # s for an idle worker to flush a policy's files and exit
_START = (
    f"import sys; sys.path[:] = sys.argv[3:]; import {__name__} as w; w.serve(sys.argv[1], int(sys.argv[2]))"
)
_PR_SET_PDEATHSIG = 1
# OpenMP's idle threads otherwise spin, which makes a scikit-learn policy crawl on a busy machine.
_RESTING_THREADS = {"OMP_WAIT_POLICY": "PASSIVE"}


class Worker:
    """A freshly started Python, which needs no `__main__` guard, and runs one piece at a time."""

    def __init__(self, *, alone: bool = False) -> None:
        """Start it. One that is `alone` may use every core for its matrices."""
        descriptor, self._beacon_file = tempfile.mkstemp(prefix="brakelab-")
        with os.fdopen(descriptor, "r+b", buffering=0) as file:
            file.write(bytes(SIZE))
            self._beacon = Beacon(mmap.mmap(descriptor, SIZE))
        self._job, self._busy = b"", False
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-c", _START, self._beacon_file, str(os.getpid()), *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_RESTING_THREADS | dict(os.environ) | ({} if alone else {"OPENBLAS_NUM_THREADS": "1"}),
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )

    def run(self, packed: bytes, item: Any) -> Any:
        """Return `run_packed(packed, item)`, or raise what it raises."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        self._busy = True
        with watching(self._beacon, self._kill):
            try:
                requests.write(pickle.dumps((None if packed == self._job else packed, item)))
                requests.flush()
                result, failure = pickle.load(replies)
            except (OSError, EOFError, pickle.UnpicklingError):
                raise self._cause_of_death() from None
        self._job, self._busy = packed, False
        if self._beacon.fault:  # it answered just as it was killed
            raise self._cause_of_death()
        if failure:
            raise result from RuntimeError(f"In a worker:\n{failure}")
        return result

    @property
    def alive(self) -> bool:
        """Whether it can take a piece."""
        return self._process.poll() is None

    def dismiss(self) -> None:
        """Tell it to end: at once if it is busy. Any thread may do so."""
        if self._busy:
            self._kill()
        elif self._process.stdin:
            with suppress(OSError):  # it may have died with a request unread
                self._process.stdin.close()

    def close(self) -> None:
        """Wait for a dismissed worker to end, and release what it held."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE)
        self._kill()
        with suppress(OSError), self._process:  # closes the pipes
            pass
        with suppress(OSError):
            Path(self._beacon_file).unlink()

    def _kill(self) -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)  # with whatever a policy has started

    def _cause_of_death(self) -> Exception:
        self._kill()
        status = self._process.wait()
        if self._beacon.fault or self._beacon.call:
            how = f"status {status}" if status >= 0 else f"signal {-status}: {signal.strsignal(-status)}"
            return self._beacon.blame(self._beacon.fault or exit_fault(how))
        return JobError("A worker process died: it was killed, crashed or ran out of memory.")


def serve(beacon_file: str, parent: int) -> None:
    """Be a worker, until the parent closes our input."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _end_with_parent(parent)
    del sys.argv[1:]
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a policy prints must not mix with the results
    sys.stdout = sys.stderr
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=replies.close)  # or a policy's child would hide our death
    with Path(beacon_file).open("r+b") as file:
        beacon = Beacon(mmap.mmap(file.fileno(), SIZE))
    with suppress(OSError):  # now, in case the parent is killed; Windows leaves it to the parent
        Path(beacon_file).unlink()
    beacon.may_be_ctrl_c, packed = False, b""
    with showing(beacon), suppress(EOFError, BrokenPipeError), requests, replies:
        while True:
            job, item = pickle.load(requests)
            packed = job or packed
            try:
                reply = pickle.dumps((run_packed(packed, item), None))
            except Exception as error:
                reply = pickle.dumps((error, traceback.format_exc()))
            replies.write(reply)
            replies.flush()


def _end_with_parent(parent: int) -> None:
    if sys.platform == "linux":  # this works even while C code keeps other threads from running
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    else:
        threading.Thread(target=_follow, args=(parent,), daemon=True).start()


def _follow(parent: int) -> None:
    """Wait on the process itself, since on Windows `getppid` goes on naming a parent that has died."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(1)
