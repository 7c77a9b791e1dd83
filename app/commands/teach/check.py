"""`brakelab check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from brakelab.app import options
from brakelab.app.terminal import print_json, say


def check(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="FILE.py...", help="Pupils' homework, or a folder of it. It is run, with your rights."
        ),
    ],
    as_json: options.Json = False,
) -> None:
    """Mark the homework, and name the likely mistake in each function."""
    from brakelab.app.homework.checker import check_homework, homework_files, register_line
    from brakelab.app.homework.marking import report_marks

    files = homework_files(paths)
    alone = len(paths) == 1 and not paths[0].is_dir()
    width = max(len(str(file)) for file in files)
    results = []
    for file in files:
        marks = check_homework(file)
        functions = [mark._asdict() for mark in marks]
        results.append(
            {"file": str(file), "passed": all(mark.passed for mark in marks), "functions": functions}
        )
        if not as_json:
            say(report_marks(marks) if alone else register_line(str(file).ljust(width), marks))
    passed = all(result["passed"] for result in results)
    if as_json:
        print_json(results[0] if alone else {"passed": passed, "files": results})
    raise Exit(0 if passed else 1)
