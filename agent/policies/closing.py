"""Closes the policies that outlast an episode: as their run ends, or else as their worker process does."""

import atexit
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from brakelab.common.errors import PolicyError

Played = dict[int, tuple[str, Any]]  # each policy with its name, by its id
_in_worker: Played = {}
_played = ContextVar("played", default=_in_worker)


def close_later(name: str, policy: Any) -> None:
    """Have a policy's `close()` called once."""
    _played.get()[id(policy)] = name, policy


@contextmanager
def closing_policies() -> Iterator[None]:
    """Close the policies that play in this block, unless an outer block will."""
    with ExitStack() as ending:
        if _played.get() is _in_worker:
            ending.callback(_played.reset, _played.set({}))
            ending.callback(_close_all, _played.get())
        yield


def _close_all(played: Played) -> None:
    faults = []
    for name, policy in played.values():
        try:
            policy.close()
        except Exception as error:
            faults.append(f"Policy '{name}' raised {type(error).__name__} in close(): {error}")
    if faults:
        raise PolicyError(" ".join(faults))


atexit.register(_close_all, _in_worker)
