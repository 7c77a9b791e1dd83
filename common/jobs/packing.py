"""A job as it travels to a worker, and how the worker runs it."""

import pickle
import threading
from functools import cache
from typing import Any

from brakelab.common.errors import JobError

_thread = threading.local()


@cache
def versions() -> dict[str, str]:
    """Return the versions on which the simulated numbers depend."""
    from importlib.metadata import version

    return {name: version(name) for name in ("brakelab", "pybullet")}


def pack(job: object) -> bytes:
    """Return a function as bytes, even one from a notebook."""
    import cloudpickle

    try:
        packed: bytes = cloudpickle.dumps((versions(), job))
    except Exception as error:  # an object may refuse in any way that it likes
        raise JobError(f"Cannot send the policy to workers ({error!r}). Run it with one worker.") from None
    return packed


def unpack(packed: bytes) -> Any:
    """Rebuild, on a worker, what `pack` took."""
    try:
        expected, job = pickle.loads(packed)
    except (ImportError, AttributeError) as error:
        raise JobError(
            f"A worker cannot rebuild the policy ({error!r}). Install what it imports there, "
            "drop wrappers such as functools.cache, or use one worker."
        ) from None
    if expected != versions():
        raise JobError(f"A worker has {versions()} where this machine has {expected}. Install the same.")
    return job


def run_packed(packed: bytes, item: Any) -> Any:
    """Run one piece on a worker, which keeps the job, and so its PyBullet world, between pieces."""
    if getattr(_thread, "packed", None) != packed:
        _thread.job, _thread.packed = unpack(packed), packed
    return _thread.job(item)
