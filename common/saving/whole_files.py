"""Output files that appear whole or not at all, and never replace another unasked."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from brakelab.common.errors import InputError
from brakelab.common.saving.locks import locked, work_folder

PathLike = str | os.PathLike[str]


def side_file(path: PathLike, ending: str) -> Path:
    """Return `path` with its whole name extended, as in `model.json` to `model.json.png`."""
    return Path(f"{os.fspath(path)}{ending}")


def printable(name: str) -> str:
    """Return a file's name for a table or a plot, with any byte that is not UTF-8 spelled out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def check_writable(*paths: PathLike | None, force: bool) -> None:
    """Refuse outputs that exist or cannot be written. Call it before the work, so that none is wasted."""
    for path in (Path(path) for path in paths if path is not None):
        target = Path(os.path.realpath(path))
        if target.is_symlink() or (path.exists() and not path.is_file()):  # a link here is a loop
            raise InputError(f"'{path}' is not a plain file. Give the name of a file to write.")
        if path.exists() and not force:
            raise InputError(
                f"'{path}' already exists. Choose another name, or replace it with `force=True`."
            )
        folder = next(parent for parent in target.parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"Cannot write '{path}': '{folder}' is not a folder that you may write to.")


@contextmanager
def claimed(*paths: PathLike | None, force: bool) -> Iterator[None]:
    """Check outputs that belong together, and keep every other run off them until the block ends."""
    check_writable(*paths, force=True)
    with ExitStack() as locks:
        # In one order, so that of two runs one gets them all.
        for path in sorted((Path(path) for path in paths if path is not None), key=os.path.realpath):
            locks.enter_context(locked(path))
        check_writable(*paths, force=force)
        yield


@contextmanager
def new_file(path: PathLike, *, force: bool = False) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds, and is removed if it fails.

    Nest several (or use an `ExitStack`) for files that belong together; the outermost appears last.
    """
    with claimed(path, force=force):
        scratch = work_folder(Path(path)).absolute() / "scratch"
        try:
            scratch.unlink(missing_ok=True)  # a killed run's
            yield scratch
            check_writable(path, force=force)  # another program may have taken the name meanwhile
            scratch.replace(Path(path).resolve())
        finally:
            scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str, *, force: bool = False) -> None:
    """Write UTF-8 text, whole or not at all."""
    with new_file(path, force=force) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
