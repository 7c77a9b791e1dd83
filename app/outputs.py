"""The outputs of the running command, which no other run may write until it ends."""

from contextlib import ExitStack
from pathlib import Path

from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import claimed, side_file

claims = ExitStack()  # `cli.main` closes it


def claim_outputs(*paths: Path | None, force: bool) -> None:
    """Refuse outputs that exist, cannot be written or are another run's. Call it before the work."""
    claims.enter_context(claimed(*paths, force=force))


def claim_with_plot(output: Path, *, force: bool) -> Path:
    """Claim an output and the plot that goes beside it, and return the plot's name."""
    plot = side_file(output, ".png")
    claim_outputs(output, plot, force=force)
    return plot


def claim_page(path: Path | None, *, force: bool) -> None:
    """Claim an output that is to be a web page."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"'{path}' is to be a web page. End the name in .html.")
    claim_outputs(path, force=force)
