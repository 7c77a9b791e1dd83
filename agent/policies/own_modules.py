"""The modules beside a policy file: kept apart from any other policy's, and sent to workers."""

# ruff: noqa: PTH100, PTH112  (Path neither drops `..` by itself, nor takes a word too long for a file name)

import ast
import sys
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from os.path import abspath, isdir, isfile
from pathlib import Path
from types import ModuleType


@dataclass
class OwnModules:
    """Within `with`, imports find these folders' modules first. Outside it, nobody sees them."""

    folders: list[str]  # the file's own, and any that it adds to `sys.path`
    loaded: dict[str, ModuleType] = field(default_factory=dict)
    sources: dict[str, tuple[Path, bytes]] = field(default_factory=dict)  # for where they are missing

    def __enter__(self) -> None:
        self._hidden = {name: sys.modules[name] for name in self.loaded if name in sys.modules}
        sys.modules.update(self.loaded)
        self._usual_path = list(sys.path)
        sys.path[:0] = self.folders
        sys.meta_path.insert(0, self)
        self._sought: set[str] = set()

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self)
        added = [each for each in sys.path if each not in self._usual_path and each not in self.folders]
        libraries = [each for each in added if any(Path(each).glob("*.dist-info"))]  # they load only once
        self.folders = [abspath(each) for each in added if each not in libraries] + self.folders
        sys.path[:] = libraries + self._usual_path
        self.loaded.update({name: sys.modules[name] for name in self._sought if self._owns(name)})
        for name in self.loaded:
            sys.modules.pop(name, None)
        sys.modules.update(self._hidden)

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        """Note each import, and serve those that have a source here. Python's importer calls it."""
        self._sought.add(name)
        if name not in self.sources:
            return None
        file, _ = self.sources[name]
        if file.suffix != ".py" and not path and PathFinder.find_spec(name):
            return None  # a folder with no __init__.py gives way to a real package
        spec = ModuleSpec(name, self, origin=str(file))  # type: ignore[arg-type]
        spec.has_location = file.suffix == ".py"
        if file.name == "__init__.py" or not spec.has_location:
            spec.submodule_search_locations = [str(file.parent if spec.has_location else file)]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave it to the importer."""

    def exec_module(self, module: ModuleType) -> None:
        """Run a module from its source."""
        file, source = self.sources[module.__name__]
        exec(compile(source, file, "exec"), vars(module))

    def _owns(self, name: str) -> bool:
        return any(comes_from(folder, name, sys.modules.get(name)) for folder in self.folders)


def comes_from(folder: str, name: str, module: ModuleType | None) -> bool:
    """Whether a module was imported from the folder itself, and not from an environment inside it."""
    known, home = getattr(module, "__dict__", {}), Path(folder, name.partition(".")[0])
    places = [known["__file__"]] if known.get("__file__") else known.get("__path__", ())
    return any(Path(abspath(each)).with_suffix("").is_relative_to(home) for each in places)


def reachable_sources(source: bytes, folder: Path) -> dict[str, tuple[Path, bytes]]:
    """Return the folder's modules that this code names, in an import or a string, and those that they do."""
    found: dict[str, tuple[Path, bytes]] = {}
    words, packages, count = _names_in(source), {"": folder}, -1
    while count < len(found):
        count = len(found)
        for prefix, package in list(packages.items()):
            for word in [word for word in words if prefix + word not in found]:
                entry = package / word
                file = next(filter(isfile, (entry / "__init__.py", entry.with_suffix(".py"))), None)
                if file:
                    found[prefix + word] = file, (code := file.read_bytes())
                    words |= _names_in(code)
                elif isdir(entry) and not entry.is_symlink():
                    found[prefix + word] = entry, b""
                if prefix + word in found and file != entry.with_suffix(".py"):
                    packages[f"{prefix}{word}."] = entry
    return found


def _names_in(source: bytes) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return set()  # the policy may never import it
    names = [node.name for node in nodes if isinstance(node, ast.alias)]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return {word for name in names for word in name.split(".") if word.isidentifier()}
