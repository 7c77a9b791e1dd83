"""A policy given as `path/to/file.py:function`. It is run only in a process that no other file shares."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, NamedTuple, cast

from brakelab.common.errors import InputError, JobError, PolicyError, suggest
from brakelab.common.jobs.packing import pack, unpack
from brakelab.common.jobs.watchdog import current_beacon


class PolicySnapshot(NamedTuple):
    """All that a machine needs which lacks a policy's files."""

    packed: bytes  # the function and the user's modules, with the data that they have loaded
    sources: dict[Path, bytes]  # of the modules that it may import later, by their paths within the folder
    added_paths: list[str]  # that the file put on `sys.path`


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
        self._loaded: Callable[..., Any] | None = None
        self.snapshot: PolicySnapshot | None = None

    def load(self, timeout: float) -> Callable[..., Any]:
        """Return the function, with its folder on `sys.path`. Only the first call does any work."""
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

    def take_snapshot(self, timeout: float) -> PolicySnapshot:
        """Run the file, and return what it has become."""
        import cloudpickle

        code, home, usual = self._path.read_bytes(), self._path.parent, list(sys.path)
        sources = _named_sources(code, home)  # before it can change the files
        function = self.load(timeout)
        added = [Path(each).resolve() for each in sys.path if each not in usual]
        folders = [
            home,
            *(each for each in added if not any(each.glob("*.dist-info"))),
        ]  # no installed packages
        for folder in folders[1:]:
            sources = _named_sources(code, folder) | sources
        own = {name: each for name, each in list(sys.modules.items()) if _comes_from(folders, name, each)}
        for module in (sys.modules[self._module_name], *own.values()):
            cloudpickle.register_pickle_by_value(module)
        try:  # with the modules, an import inside a function finds each as the file left it
            packed = pack((function, own))
        except JobError:  # the function may not need the part that cannot travel
            packed = pack((function, {}))
        return PolicySnapshot(packed, sources, list(map(str, added)))

    def _run(self) -> Callable[..., Any]:
        module = sys.modules[self._module_name] = ModuleType(self._module_name)
        module.__file__ = str(self._path)
        sys.path.insert(0, str(self._path.parent))
        exec(compile(self._path.read_bytes(), self._file, "exec"), vars(module))
        offered = {key: value for key, value in vars(module).items() if callable(value) and key[:2] != "__"}
        if self._name not in offered:
            advice = suggest(self._name, offered) if offered else ""
            raise PolicyError(f"'{self._file}' has no function '{self._name}'. {advice}".strip())
        return cast("Callable[..., Any]", offered[self._name])

    def _restore(self) -> Callable[..., Any]:
        assert self.snapshot
        self._folder = TemporaryDirectory(prefix="brakelab-")  # removed when this process ends
        for name, code in self.snapshot.sources.items():
            (path := self._folder.name / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(code)
        sys.path[:0] = [self._folder.name, *self.snapshot.added_paths]
        function, modules = unpack(self.snapshot.packed)
        sys.modules.update(modules)
        return cast("Callable[..., Any]", function)


def _comes_from(folders: list[Path], name: str, module: ModuleType) -> bool:
    """Whether a module was imported from one of the folders, and not from an environment inside one."""
    file, package = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
    if not file or not file.endswith(".py") or package == "brakelab":
        return False
    return any(Path(file).resolve().with_suffix("").is_relative_to(each / package) for each in folders)


def _named_sources(code: bytes, folder: Path) -> dict[Path, bytes]:
    """Return the Python files under a folder whose names appear in some code, or in those files in turn."""
    found: dict[Path, bytes] = {}
    while True:
        words = {"__init__", *re.findall(r"\w+", b" ".join([code, *found.values()]).decode(errors="replace"))}
        count = len(found)
        for parent, children, files in os.walk(folder):
            children[:] = words.intersection(children)
            for path in (Path(parent, f"{word}.py") for word in words if f"{word}.py" in files):
                found[path.relative_to(folder)] = path.read_bytes()
        if len(found) == count:
            return found
