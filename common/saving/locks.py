"""One run at a time writes an output. Its lock and its unfinished work lie in `<output>.partial`."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from brakelab.common.errors import InputError

_held: set[tuple[int, str]] = set()  # (thread, real path), since a thread may lock what it already holds


def work_folder(output: Path) -> Path:
    """Return the folder for an output's unfinished work, which is the same through any symbolic link."""
    return Path(f"{os.path.realpath(output) if output.is_symlink() else output}.partial")


@contextmanager
def locked(output: Path) -> Iterator[None]:
    """Keep other runs off an output, or refuse if one has it. The system frees a killed run's lock."""
    from filelock import FileLock, Timeout

    holder = threading.get_ident(), os.path.realpath(output)
    if holder in _held:
        yield
        return
    folder = work_folder(output).absolute()
    made = [folder, *takewhile(lambda parent: not parent.exists(), folder.parents)]
    if folder.is_file():
        raise InputError(f"'{folder}' is in the way of writing '{output}'. Move it, or choose another name.")
    lock = FileLock(folder / "lock", blocking=False)
    with ExitStack() as cleanup:
        try:
            cleanup.callback(_remove_empty, made)
            cleanup.enter_context(lock)
        except (Timeout, FileNotFoundError, FileExistsError):  # the last two, as that run clears up
            raise InputError(
                f"Another run is writing '{output}'. Wait for it to end, or choose another name."
            ) from None
        _held.add(holder)
        try:
            yield
        finally:
            _held.remove(holder)
            # While it is held, or the next run's lock might go. On Windows, filelock removes it.
            with suppress(OSError):
                Path(lock.lock_file).unlink()


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
