"""The look that all figures share. Meaning is carried by marker shape as well as by colour."""

from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brakelab.common.saving.whole_files import PathLike, new_file

# The Okabe-Ito palette, which survives colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#666666"


def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (5.5, 4.0)
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its axes row by row, each `size` inches. No window or global state is used."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), dpi=110, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in axes:
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def grid(count: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """Return `panels` in rows of four. Those that would fill up the last row are left out."""
    figure, axes = panels(-(-count // 4), min(count, 4), size)
    for spare in axes[count:]:
        spare.set_visible(False)
    return figure, axes[:count]


def plain(text: str) -> str:
    """Keep matplotlib from reading a user's text as a formula."""
    return text.replace("$", r"\$")


@contextmanager
def saving(figure: Figure, path: PathLike, *, force: bool = False) -> Iterator[None]:
    """Write a figure as PNG, which appears only if the block, writing the files beside it, succeeds."""
    with new_file(path, force=force) as scratch:
        figure.savefig(scratch, format="png")
        yield


def save(figure: Figure, path: PathLike, *, force: bool = False) -> None:
    """Write a figure as PNG, whole or not at all."""
    with saving(figure, path, force=force):
        pass
