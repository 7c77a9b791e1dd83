"""`brakelab check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from brakelab.app import options
from brakelab.app.terminal import print_json, say


def check(
    file: Annotated[
        Path, Argument(metavar="FILE.py", help="A pupil's homework. It is run, with your rights.")
    ],
    as_json: options.Json = False,
) -> None:
    """Mark the homework, and name the likely mistake in each function."""
    from brakelab.app.homework.checker import check_homework
    from brakelab.app.homework.marking import report_marks

    marks = check_homework(file)
    passed = all(mark.passed for mark in marks)
    if as_json:
        print_json({"passed": passed, "functions": [mark._asdict() for mark in marks]})
    else:
        say(report_marks(marks))
    raise Exit(0 if passed else 1)
