"""Times a whole process."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    """Seconds on the clock and on the CPU, peak memory in MB, and what was printed."""

    wall: float
    cpu: float
    memory: float
    output: str


def python(*arguments: object, folder: Path | str = ".") -> Cost:
    """Run Python with these arguments."""
    began = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{output}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes, output)


def brakelab(arguments: str, folder: Path | str) -> Cost:
    """Run a brakelab command."""
    return python("-m", "brakelab.app", *arguments.split(), folder=folder)
