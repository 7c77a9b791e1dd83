"""The error raised for a world that cannot be used."""

from collections.abc import Iterable
from difflib import get_close_matches


class WorldError(ValueError):
    """A world, or a request to simulate it, that cannot be used. The message names the cause."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name nearest to `word`, or else all of them."""
    names = list(known)
    nearest = get_close_matches(word, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."


def check_range(name: str, value: float, low: float, high: float) -> None:
    """Refuse a value outside [low, high], which NaN always is. `name` is an argument's, or a phrase."""
    if not low <= value <= high:
        subject = f"`{name}`" if name.isidentifier() else name
        raise WorldError(f"{subject} is {value}, but must be from {low:,} to {high:,}.")
