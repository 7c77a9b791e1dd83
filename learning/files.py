"""Output files that appear whole or not at all, and never replace another unasked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from brakelab.learning.errors import InputError

PathLike = str | os.PathLike[str]


def side_file(path: PathLike, ending: str) -> Path:
    """Return `path` with its whole name extended, as in `model.json` to `model.json.png`."""
    return Path(f"{os.fspath(path)}{ending}")


def check_writable(*paths: PathLike | None, force: bool) -> None:
    """Refuse outputs that exist or cannot be written. Call it before the work, so that none is wasted."""
    for path in (Path(path) for path in paths if path is not None):
        if path.exists() and not path.is_file():
            raise InputError(f"'{path}' is not a plain file. Give the name of a file to write.")
        if path.exists() and not force:
            raise InputError(f"'{path}' already exists. Choose another name, or replace it with --force.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"Cannot write '{path}': '{folder}' is not a folder that you may write to.")


@contextmanager
def new_file(path: PathLike, *, force: bool = False) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds, and is removed if it fails.

    Nest several (or use an `ExitStack`) for files that belong together; the outermost appears last.
    """
    check_writable(path, force=force)
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        yield scratch
        check_writable(path, force=force)  # another run may have taken the name meanwhile
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str, *, force: bool = False) -> None:
    """Write UTF-8 text, whole or not at all."""
    with new_file(path, force=force) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
