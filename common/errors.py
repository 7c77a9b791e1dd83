"""The errors that brakelab raises, and the checks of input that every folder makes."""

import logging
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache


class InputError(ValueError):
    """Data, a model or an argument that cannot be used. The message names the cause and the way out."""


class PolicyError(InputError):
    """A user's policy failed to load, raised an error, returned no number, hung or ended its process."""


class JobError(RuntimeError):
    """A worker or the cluster failed. The message says how."""


class WorldError(ValueError):
    """A world, or a request to simulate it, that cannot be used. The message names the cause."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name nearest to `word`, or else all of them."""
    names = list(known)
    nearest = get_close_matches(word, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."


@cache
def warn_once(message: str) -> None:
    """Log a warning, unless this process has already done so."""
    logging.getLogger("brakelab").warning(message)


def check_range(name: str, value: float, low: float, high: float) -> None:
    """Refuse a value outside [low, high], which NaN always is. `name` is an argument's, or a phrase."""
    if not low <= value <= high:
        subject = f"`{name}`" if name.isidentifier() else name
        raise WorldError(f"{subject} is {value}, but must be from {low:,} to {high:,}.")


def check_version(version: object, newest: int, subject: str) -> None:
    """Refuse a file whose format version this release cannot read."""
    if type(version) is not int or version < 1:
        raise InputError(
            f"{subject} has format version {version!r:.40}, which is not 1, 2, 3 or so on. Restore it."
        )
    if version > newest:
        raise InputError(
            f"{subject} has format version {version!r:.40}, and this brakelab reads "
            f"up to version {newest}. Upgrade brakelab to open it."
        )
