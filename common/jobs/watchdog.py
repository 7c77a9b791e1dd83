"""Notices a call of a user's code that does not return, even from another process."""

import math
import mmap
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import TypeVar

Result = TypeVar("Result")
SIZE = 8192  # bytes of a beacon: room for the name of a policy in any script
POLL = 0.05  # s between looks at a call: it may overrun by this much
_CALLS, _LIMIT, _LENGTH, _TEXT = 0, 1, 2, 24  # three floats, then text from this byte
_thread = threading.local()


class CallError(Exception):
    """A user's code hung or ended its process. The message says whose, and where."""


class Beacon:
    """Shows which call is under way. It is plain memory, so it costs little and outlives a crash."""

    def __init__(self, memory: mmap.mmap | None = None) -> None:
        self._bytes = memoryview(bytearray(SIZE) if memory is None else memory)
        self._numbers = self._bytes[:_TEXT].cast("d")
        self.fault: str | None = None  # set by whoever stops the call
        self.may_be_ctrl_c = True  # whether a KeyboardInterrupt can have come from the keyboard

    def announce(self, who: str, where: str) -> None:
        """Say whose code the next calls run, and at which point of the work."""
        text = f"{who:.1000}\0{where}".encode(errors="backslashreplace")
        self._bytes[_TEXT : _TEXT + len(text)], self._numbers[_LENGTH] = text, len(text)

    def run(self, limit: float, function: Callable[..., Result], *arguments: object) -> Result:
        """Make a call that may take `limit` seconds. If it is stopped it fails, whatever it returns."""
        self._numbers[_CALLS] += 1
        try:
            self._numbers[_LIMIT] = limit
            return function(*arguments)
        finally:
            self._numbers[_LIMIT] = 0
            if self.fault:
                raise self.blame(self.fault)

    def passes_on(self, error: BaseException) -> bool:
        """Whether an error from `run` is the watchdog's or the keyboard's, and not the call's own."""
        return bool(self.fault) or (self.may_be_ctrl_c and isinstance(error, KeyboardInterrupt))

    @property
    def call(self) -> tuple[float, float] | None:
        """The number and the limit of the call under way, if there is one."""
        return (self._numbers[_CALLS], limit) if (limit := self._numbers[_LIMIT]) else None

    def blame(self, fault: str) -> CallError:
        """Return the error for the last call. `fault` goes on from who made it, and holds `{where}`."""
        who, where = bytes(self._bytes[_TEXT : _TEXT + int(self._numbers[_LENGTH])]).decode().split("\0")
        return CallError(f"{who} {fault.format(where=where)}")


_UNWATCHED = Beacon()


def current_beacon() -> Beacon:
    """Return this thread's beacon, or else one that nobody watches."""
    return getattr(_thread, "beacon", None) or _UNWATCHED


@contextmanager
def showing(beacon: Beacon) -> Iterator[None]:
    """Make this the thread's beacon."""
    earlier, _thread.beacon = getattr(_thread, "beacon", None), beacon
    try:
        yield
    finally:
        _thread.beacon = earlier


@contextmanager
def watching(beacon: Beacon, stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` from another thread, again and again, while a call is over its limit."""
    finished = threading.Event()

    def watch() -> None:
        last, polls = None, 0  # counted and not timed, so that Ctrl-Z or a sleeping laptop is no overrun
        while not finished.wait(POLL):
            call = beacon.call
            last, polls = call, polls + 1 if call == last else 0
            if call and polls * POLL >= call[1]:
                beacon.fault = _late_fault(call[1])
                stop()

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


class _Overrun(BaseException):
    """Unwinds a call, past any `except Exception`."""


class _TimedBeacon(Beacon):
    """Fails a call that returns late, for where no other process looks on."""

    deadline = math.inf

    def run(self, limit: float, function: Callable[..., Result], *arguments: object) -> Result:
        self.deadline = time.monotonic() + limit
        try:
            return super().run(limit, function, *arguments)
        finally:
            late, self.deadline = time.monotonic() > self.deadline, math.inf
            if late:
                self.fault = _late_fault(limit)
                raise self.blame(self.fault)


@contextmanager
def watching_in_place(*, timed: bool) -> Iterator[None]:
    """Hold this thread's calls to their limits. Only the main thread gets signals, which can end one."""
    beacon, on_ctrl_c = _TimedBeacon(), signal.getsignal(signal.SIGINT)
    beacon.may_be_ctrl_c = False

    def on_timer(*_: object) -> None:
        if beacon.call and time.monotonic() > beacon.deadline:
            raise _Overrun

    def on_interrupt(number: int, frame: FrameType | None) -> None:
        beacon.may_be_ctrl_c = True
        (on_ctrl_c if callable(on_ctrl_c) else signal.default_int_handler)(number, frame)

    with showing(beacon), ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            if on_ctrl_c not in (None, signal.SIG_IGN):
                undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, on_interrupt))
            if timed and hasattr(signal, "setitimer"):  # Windows has none
                on_alarm = signal.signal(signal.SIGALRM, on_timer)
                callers_timer = signal.setitimer(signal.ITIMER_REAL, POLL, POLL)
                undo.callback(signal.setitimer, signal.ITIMER_REAL, *callers_timer)
                undo.callback(signal.signal, signal.SIGALRM, on_alarm or signal.SIG_DFL)
                undo.callback(signal.setitimer, signal.ITIMER_REAL, 0)
        yield


def _late_fault(limit: float) -> str:
    return f"did not return within {limit:g} s {{where}}. If it needs longer, raise `policy_timeout`."


def exit_fault(how: str) -> str:
    """Return the fault of a call that ended its process."""
    return f"ended its process ({how}) {{where}}. It must return, and neither exit nor crash."
