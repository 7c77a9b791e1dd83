"""The script that runs xacro for `macros`: a request in JSON comes in, and a reply goes out.

It imports nothing of brakelab, so that it starts quickly.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any, cast
from xml.dom import minidom

import xacro

MAX_CALLS = 5000  # of macros and includes; 10 for each link of the largest robot
MAX_DEPTH = 100
MAX_MEMORY = 2**30  # bytes
MAX_CPU = 60  # s; it ends a runaway whose parent has died
MISSING = "/missing-package/"  # stands for the folder of a package that was not found
SIMULATOR_ONLY = re.compile(r"gazebo|ros2_control|transmission|(?<![a-z])gz(?![a-z])", re.IGNORECASE)
KEYWORDS = {
    "arg",
    "attribute",
    "call",
    "element",
    "if",
    "include",
    "insert_block",
    "macro",
    "property",
    "unless",
}


class Arguments(dict[str, str]):
    """Xacro's arguments, which remember the names that the description declares or reads."""

    def __init__(self, given: dict[str, str]) -> None:
        super().__init__(given)
        self.read: set[object] = set()

    def __contains__(self, name: object) -> bool:
        self.read.add(name)
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.read.add(name)
        return super().__getitem__(name)


class Expansion:
    """One run of xacro, which does without a missing package wherever the robot does not seem to need it."""

    def __init__(self, packages: dict[str, str], layout: list[list[str]]) -> None:
        self.packages, self._layout = packages, layout
        self.missing: set[str] = set()
        self.skipped: dict[str, set[str]] = defaultdict(set)  # includes, by the file that asks for them
        self.dropped: set[str] = set()  # includes and calls that were left out as a simulator's
        self._calls = 0
        self._macros: set[str] = set()
        self._xacro_include, self._xacro_call = xacro.process_include, xacro.handle_macro_call
        self._xacro_define, self._xacro_path = xacro.grab_macro, xacro.abs_filename_spec

    def get_package_share_directory(self, name: str) -> str:
        """Answer `$(find name)`, in place of ROS's function of this name."""
        if name not in self.packages:
            self.missing.add(name)
        return self.packages.get(name, MISSING + name)

    def run(self, file: str, arguments: Arguments) -> str:
        """Return the URDF."""
        # Xacro has no hooks, and nothing else lives in this process.
        sys.modules["ament_index_python"] = sys.modules["ament_index_python.packages"] = cast(Any, self)
        xacro.process_include, xacro.grab_macro, xacro.handle_macro_call = (
            self._include,
            self._define,
            self._call,
        )
        xacro.abs_filename_spec = self._path
        urdf: str = xacro.process_file(file, mappings=arguments).toxml()
        self._check_skipped()
        return re.sub(f"(file://)?{MISSING}", "package://", urdf)

    def _path(self, name: str) -> str:
        """Return the file to include or load: where its name says, or else where CMake installs it from."""
        path = Path(self._xacro_path(name))
        moved = (Path(old, path.relative_to(new)) for new, old in self._layout if path.is_relative_to(new))
        return str(next((each for each in (path, *moved) if each.exists()), path))

    def _include(self, node: Any, macros: Any, symbols: Any, evaluate: Any) -> None:
        name = str(xacro.eval_text(node.getAttribute("filename"), symbols))
        self._count(name)
        if name.startswith(MISSING) and node.getAttribute("optional") not in ("true", "True", "1"):
            needs = self.skipped[xacro.filestack[-1]]
            (self.dropped if _for_simulator(name, node) else needs).add(name.removeprefix(MISSING))
            node.parentNode.removeChild(node)
        else:
            self._xacro_include(node, macros, symbols, evaluate)

    def _define(self, node: Any, macros: Any) -> None:
        self._macros.add(node.getAttribute("name").removeprefix("xacro:"))
        self._xacro_define(node, macros)

    def _call(self, node: Any, macros: Any, symbols: Any) -> bool:
        prefix, _, name = node.tagName.partition(":")
        if prefix == "xacro":
            self._count(name)
            unknown = name != "call" and name.partition(".")[0] not in macros
            if unknown and self.skipped and _for_simulator(name, node):
                self.dropped.add(node.tagName)
                node.parentNode.removeChild(node)
                return True
        return bool(self._xacro_call(node, macros, symbols))

    def _count(self, name: str) -> None:
        self._calls += 1
        if self._calls > MAX_CALLS or len(xacro.macrostack) + len(xacro.filestack) > MAX_DEPTH:
            raise xacro.XacroException(
                f"'{name}' runs away, to over {MAX_CALLS:,} calls or {MAX_DEPTH} levels. "
                "Give each macro or include that calls itself a condition that ends it"
            )

    def _check_skipped(self) -> None:
        """Refuse a skipped include unless it looks like the macros of an accessory that is off.

        The sign is a call that was never reached, in the same file, to a macro that nothing defines and
        that the include is named after.
        """
        for file, includes in self.skipped.items():
            unreached = set(_calls_in(file)) - self._macros
            named = {word for macro in unreached for word in _words(macro)}
            unexplained = {include for include in includes if not _words(include) & named}
            if unexplained or len(unreached) < len(includes):
                raise xacro.XacroException(
                    f"{Path(file).name} includes {', '.join(sorted(unexplained or includes))}, "
                    'which may hold mass or shapes. If it holds neither, give the include optional="true"'
                )


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]{3,}", name.lower())) - {"urdf", "xacro", "description", "macro", "macros"}


def _calls_in(file: str) -> Iterator[str]:
    for node in minidom.parse(file).getElementsByTagName("*"):
        prefix, _, name = node.tagName.partition(":")
        if prefix == "xacro" and name not in KEYWORDS and not _for_simulator(name, node):
            yield name.rpartition(".")[2]


def _for_simulator(name: str, node: Any) -> bool:
    """Whether an include or a call is named for a simulator, or stands in an element such as <gazebo>."""
    while node := node.parentNode:
        if node.nodeName in ("gazebo", "ros2_control", "transmission"):
            return True
    return bool(SIMULATOR_ONLY.search(name))


def _reply(
    file: str, arguments: dict[str, str], packages: dict[str, str], layout: list[list[str]]
) -> dict[str, object]:
    expansion, watched = Expansion(packages, layout), Arguments(arguments)
    reply: dict[str, object]
    try:
        reply = {"urdf": expansion.run(file, watched), "dropped": sorted(expansion.dropped)}
        reply["unused"] = sorted(set().union(*expansion.skipped.values()))
    except Exception as error:
        inner = getattr(error, "exc", None) or error
        unnamed = "" if str(inner) else type(inner).__name__  # such as MemoryError
        cause = " ".join(f"{unnamed} {error}".split())[:500]
        reply = {"error": f"{cause} (in {Path((xacro.filestack or [file])[-1]).name})"}
    return reply | {
        "missing_packages": sorted(expansion.missing),
        "arguments_read": sorted(watched.read, key=str),
    }


def _limit_resources() -> None:
    if sys.platform != "win32":
        import resource

        for kind, limit in ((resource.RLIMIT_AS, MAX_MEMORY), (resource.RLIMIT_CPU, MAX_CPU)):
            with suppress(ValueError, OSError):  # already lower, or not offered
                resource.setrlimit(kind, (limit, limit))


if __name__ == "__main__":
    _limit_resources()
    with redirect_stdout(sys.stderr):
        answer = _reply(**json.load(sys.stdin))
    json.dump(answer, sys.stdout)
