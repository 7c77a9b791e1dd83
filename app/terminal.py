"""What commands print: results on standard output; notes, errors and progress on standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any


def say(*lines: str) -> None:
    """Print part of the result, for a person."""
    print(*lines, sep="\n")


def note(*lines: str) -> None:
    """Print a remark that stays out of piped results."""
    print(*lines, sep="\n", file=sys.stderr)


def print_json(result: Mapping[str, Any]) -> None:
    """Print the result as one object of strict JSON."""
    print(json.dumps(result, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> None:
    """Print a table whose first `text_columns` are aligned left, and the numbers after them right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)


@contextmanager
def progress(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that draws a bar with rate and time left, on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (BarColumn(), MofNCompleteColumn(), unit, "{task.fields[rate]}", TimeRemainingColumn(), "left")
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(unit, total=None, rate="")

        def update(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total, rate=f"{bar.tasks[0].speed or 0:,.0f}/s")

        yield update


@contextmanager
def working(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Show `progress`, and keep whatever a user's policy prints out of the results."""
    sys.stdout.flush()
    results = os.dup(1)
    os.dup2(2, 1)  # for compiled libraries, which do not go through sys.stdout
    try:
        with progress(unit) as update, redirect_stdout(sys.stderr):
            yield update
    finally:
        os.dup2(results, 1)
        os.close(results)
