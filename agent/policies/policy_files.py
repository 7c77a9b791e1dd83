"""A policy given as `path/to/file.py:function`. The file is run only where the policy plays."""

import hashlib
import sys
from collections.abc import Callable
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from brakelab.agent.policies.own_modules import OwnModules, comes_from, reachable_sources
from brakelab.common.errors import InputError, JobError, PolicyError, suggest
from brakelab.common.jobs.packing import pack, unpack
from brakelab.common.jobs.watchdog import current_beacon

Loaded = tuple[Callable[..., Any], OwnModules]


class PolicyFile:
    """A function or class in a file. With a `snapshot`, it loads on a machine that lacks the file."""

    def __init__(self, reference: str) -> None:
        self._file, _, self._name = reference.rpartition(":")
        if not self._name.isidentifier():
            raise InputError(f"The policy '{reference}' names no function. Write it as file.py:function.")
        if not Path(self._file).is_file():
            raise InputError(f"The policy file '{self._file}' does not exist.")
        self._path = Path(self._file).resolve()
        # A name of its own, since users call their files agent.py or random.py.
        self._module_name = f"policy_{hashlib.sha256(bytes(self._path)).hexdigest()[:12]}"
        self._loaded: Loaded | None = None
        self.snapshot: tuple[bytes, OwnModules, list[str]] | None = None

    def load(self, timeout: float) -> Loaded:
        """Return the function, and the modules within which to call it. Only the first call does any work."""
        if self._loaded is not None:
            return self._loaded
        beacon = current_beacon()
        beacon.announce(f"The policy file '{self._file}'", "while it was imported, before episode 0")
        try:
            self._loaded = beacon.run(timeout, self._restore if self.snapshot else self._run)
        except BaseException as error:
            if beacon.passes_on(error) or isinstance(error, PolicyError | JobError):
                raise
            raise PolicyError(
                f"The policy file '{self._file}' failed to load: {type(error).__name__}: {error}"
            ) from error
        return self._loaded

    def take_snapshot(self, timeout: float) -> tuple[bytes, OwnModules, list[str]]:
        """Run the file, and return its function with the data that it has loaded, and what it may import."""
        import cloudpickle

        source, home = self._path.read_bytes(), self._path.parent
        sources, usual = reachable_sources(source, home), list(sys.path)  # before it can change the files
        function, own = self.load(timeout)
        for folder in own.folders[:-1]:
            sources = reachable_sources(source, Path(folder)) | sources
        beside = {name: each for name, each in own.loaded.items() if comes_from(str(home), name, each)}
        with own:
            for name in {self._module_name, *beside}:
                cloudpickle.register_pickle_by_value(sys.modules[name])
            try:  # with these, an import inside a function finds the module as the file left it
                packed = pack((function, beside))
            except JobError:  # the function may not need the part that cannot travel
                packed = pack((function, {}))
        return packed, OwnModules(own.folders, {}, sources), [each for each in sys.path if each not in usual]

    def _run(self) -> Loaded:
        module = ModuleType(self._module_name)
        module.__file__ = str(self._path)
        invalidate_caches()
        own = OwnModules([str(self._path.parent)], {module.__name__: module})
        with own:
            exec(compile(self._path.read_bytes(), self._file, "exec"), vars(module))
        offered = {key: value for key, value in vars(module).items() if callable(value) and key[:2] != "__"}
        if self._name not in offered:
            advice = suggest(self._name, offered) if offered else ""
            raise PolicyError(f"'{self._file}' has no function '{self._name}'. {advice}".strip())
        return offered[self._name], own

    def _restore(self) -> Loaded:
        assert self.snapshot
        packed, own, libraries = self.snapshot
        sys.path[:0] = [each for each in libraries if each not in sys.path]
        with own:
            function, modules = unpack(packed)
        own.loaded.update(modules)
        return function, own
