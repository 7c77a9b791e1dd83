"""Marks a pupil's file in a process of its own, which can be stopped whatever the file does."""

import contextlib
import json
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from brakelab.app.homework.answer_key import CASES, answer_key
from brakelab.app.homework.marking import Mark, explain_error, mark_all, supervised
from brakelab.learning.errors import InputError
from brakelab.learning.lesson import STOP_DATA
from brakelab.learning.saving.whole_files import PathLike

LOAD_SECONDS = 8.0
MEMORY_BYTES = 4 * 2**30


def check_homework(path: PathLike, seconds: float = 20.0) -> list[Mark]:
    """Run the file, and return a mark for each of the five functions within `seconds`.

    This guards against accidents, and is no sandbox: the file runs with your rights.
    """
    if not Path(path).is_file():
        raise InputError(f"There is no file '{path}'. Write a blank one with `brakelab homework`.")
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "marks"
        results.touch()
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(
                # -P keeps a pupil's `random.py` in the current folder from replacing the real one.
                [sys.executable, "-P", "-m", __name__, path, results],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"MPLBACKEND": "agg"},  # a plot of the history must not wait for a click
                timeout=seconds,
            )
        marks = [Mark(*json.loads(line)) for line in results.read_text(encoding="utf-8").splitlines()]
    stuck = "Not marked: the file never finished. Is there an endless loop?"
    return marks + [Mark(name, False, stuck) for name in list(CASES)[len(marks) :]]


def _mark_here(path: str, results: str) -> None:
    """Write each mark as soon as it is known, so that a later hang cannot lose it."""
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError):  # a tighter limit is already in force
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    sys.path.append(str(Path(path).parent))
    marks: Iterator[Mark]
    try:
        with supervised(path, LOAD_SECONDS):
            namespace = runpy.run_path(path, {"STOP_DATA": list(STOP_DATA)})
    except BaseException as error:
        advice = f"The file does not run. {explain_error(error, path)}"
        marks = (Mark(name, False, "Not marked." if index else advice) for index, name in enumerate(CASES))
    else:
        marks = mark_all(namespace, answer_key())
    with Path(results).open("w", encoding="utf-8") as file:
        for mark in marks:
            print(json.dumps(mark), file=file, flush=True)


if __name__ == "__main__":
    _mark_here(*sys.argv[1:])
