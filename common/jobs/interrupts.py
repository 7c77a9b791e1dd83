"""Watches a user's code that has to stay in the caller's process, where it cannot simply be killed."""

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any, NoReturn

from brakelab.common.jobs.watchdog import Beacon, current_beacon, exit_fault, showing, watching


class _Stopped(BaseException):
    """Unwinds the call, past any `except Exception`."""


@contextmanager
def watched_in_place() -> Iterator[None]:
    """Stop a call in this thread that overruns or calls `os._exit`, and tell Ctrl-C from its own errors."""
    beacon, thread, process = Beacon(), threading.get_ident(), os.getpid()
    beacon.may_be_ctrl_c = False
    on_ctrl_c, real_exit, tracer = signal.getsignal(signal.SIGINT), os._exit, sys.gettrace()
    by_signal = threading.current_thread() is threading.main_thread() and on_ctrl_c is not None
    sent = threading.Event()

    def stop() -> None:
        sent.set()
        if not by_signal:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(_Stopped))
        elif sys.platform == "win32":
            signal.raise_signal(signal.SIGINT)
        else:
            signal.pthread_kill(thread, signal.SIGINT)  # unlike an exception, this ends a blocking call

    def on_signal(number: int, frame: FrameType | None) -> None:
        if sent.is_set():
            sent.clear()
            if beacon.call and frame:
                _unwind(frame)
        elif on_ctrl_c != signal.SIG_IGN:
            beacon.may_be_ctrl_c = True
            (on_ctrl_c if callable(on_ctrl_c) else signal.default_int_handler)(number, frame)

    def refuse_exit(status: int) -> NoReturn:
        if os.getpid() == process and current_beacon() is beacon and beacon.call:
            beacon.fault = exit_fault(f"status {status}")
            raise _Stopped
        real_exit(status)

    with ExitStack() as undo:
        if by_signal:
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, on_signal))
        undo.callback(setattr, os, "_exit", real_exit)
        os._exit = refuse_exit
        undo.enter_context(showing(beacon))
        undo.enter_context(watching(beacon, stop))
        try:
            yield
        except _Stopped:
            raise beacon.blame(beacon.fault or "") from None
        finally:
            if beacon.fault:
                sys.settrace(tracer)  # a debugger's, which `_unwind` displaces


def _unwind(frame: FrameType) -> NoReturn:
    """Raise now, and once more in whichever handler catches that, so that a bare `except` is left too."""

    def raise_again(_frame: FrameType, event: str, _argument: object) -> Any:
        if event == "line":
            raise _Stopped
        return raise_again

    caller: FrameType | None = frame
    while caller and not caller.f_globals.get("__name__", "").startswith("brakelab."):
        caller.f_trace, caller = raise_again, caller.f_back
    sys.settrace(lambda *_: None)
    raise _Stopped
