"""Marks a pupil's file in a process of its own, which can be stopped whatever the file does."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from brakelab.app.homework.answer_key import CASES, answer_key
from brakelab.app.homework.marking import Mark, explain_error, mark_all, supervised
from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning.lesson import STOP_DATA

LOAD_SECONDS = 8.0  # enough to import a plotting library, and leave time to mark
MEMORY_BYTES = 4 * 2**30


def homework_files(paths: Iterable[PathLike]) -> list[Path]:
    """Return the files that are named, with each folder's `.py` files in its place."""
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"There is no file '{path}'. Write a blank one with `brakelab homework`.")
        found = sorted(filter(Path.is_file, path.glob("[!.]*.py"))) if path.is_dir() else [path]
        if not found:
            raise InputError(f"The folder '{path}' has no .py file. Put the pupils' files directly in it.")
        files += found
    return files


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


def register_line(pupil: str, marks: list[Mark]) -> str:
    """Return one pupil's line in a list of the class: the total, and the first fault."""
    fault = next((f"{mark.name}: {mark.advice}" for mark in marks if not mark.passed), "")
    return f"{pupil}  {sum(mark.passed for mark in marks)} of {len(marks)}  {fault}".rstrip()


def _mark_here(path: str, results: str) -> None:
    """Write each mark as soon as it is known, so that a later hang cannot lose it."""
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError):  # a tighter limit is already in force
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    sys.path.append(str(Path(path).parent))
    with Path(results).open("w", encoding="utf-8") as file:
        for mark in _marks(path):
            print(json.dumps(mark), file=file, flush=True)


def _marks(path: str) -> Iterator[Mark]:
    """Run the file and mark it. An error below the five functions, as in trying one out, costs no mark."""
    namespace = vars(sys.modules.setdefault("pupil_homework", ModuleType("pupil_homework")))
    namespace.update(STOP_DATA=list(STOP_DATA), __file__=path)
    problem = ""
    try:
        with supervised(path, LOAD_SECONDS):
            exec(compile(Path(path).read_bytes(), path, "exec"), namespace)
    except BaseException as error:
        problem = explain_error(error, path)
    if problem and not namespace.keys() >= CASES.keys():
        for index, name in enumerate(CASES):
            yield Mark(name, False, "Not marked." if index else f"The file does not run. {problem}")
        return
    for index, mark in enumerate(mark_all(namespace, answer_key())):
        if problem and index == len(CASES) - 1:
            mark = mark._replace(
                advice=f"{mark.advice} The file stops below this function. {problem}".strip()
            )
        yield mark


if __name__ == "__main__":
    _mark_here(*sys.argv[1:])
