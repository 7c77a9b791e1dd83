"""Loads `path/to/file.py:function`, in a form that can be sent to workers that lack the file."""

import hashlib
import sys
from collections.abc import Callable
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from brakelab.learning import InputError
from brakelab.worlds.errors import suggest

_neighbours: list[str] = []  # the modules that the last policy file imported from its own folder


def load_policy_file(reference: str) -> Callable[..., Any]:
    """Run the file, and return the function or class that the reference names."""
    import cloudpickle

    file, _, name = reference.rpartition(":")
    if not name.isidentifier():
        raise InputError(f"The policy '{reference}' names no function. Write it as file.py:function.")
    path = Path(file).resolve()
    if not path.is_file():
        raise InputError(f"The policy file '{file}' does not exist.")
    # A name of its own, since users call their files agent.py or random.py.
    module = ModuleType(f"policy_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    while _neighbours:  # another policy's `params.py` must not stand in for this one's
        sys.modules.pop(_neighbours.pop(), None)
    known = set(sys.modules)
    sys.path.insert(0, str(path.parent))
    invalidate_caches()
    try:
        exec(compile(path.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The policy file '{file}' failed to load: {type(error).__name__}: {error}"
        ) from error
    finally:
        sys.path.remove(str(path.parent))
        sys.path.append(str(path.parent))  # for imports inside its functions, behind brakelab's own
        _neighbours.extend(new for new in set(sys.modules) - known if _lies_in(path.parent, new))

    # The user's own modules travel as code, with the data that they have loaded.
    for own in (module, *(sys.modules[new] for new in _neighbours)):
        cloudpickle.register_pickle_by_value(own)
    offered: dict[str, Callable[..., Any]] = {
        key: value for key, value in vars(module).items() if callable(value) and not key.startswith("__")
    }
    if name not in offered:
        raise InputError(
            f"'{file}' has no function '{name}'. {suggest(name, offered) if offered else ''}".strip()
        )
    return offered[name]


def _lies_in(folder: Path, name: str) -> bool:
    """Whether this module was imported from the folder itself, and not from an environment inside it."""
    file = getattr(sys.modules[name], "__file__", None) or ""
    return Path(file).with_suffix("").is_relative_to(folder / name.partition(".")[0]) if file else False
