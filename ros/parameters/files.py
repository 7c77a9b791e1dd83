"""ROS 2 parameter files: which parameters reach which node, and how to change them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, Self

from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import PathLike
from brakelab.ros.parameters.yaml_text import as_text, dotted, launch_yaml, nested

LARGEST_FILE = 500_000  # bytes
MOST_VALUES, DEEPEST = 200_000, 50  # with every alias written out
MARKER = "ros__parameters"
ROOT = PurePosixPath("/")
TOP_KEY = re.compile(r"(?m)^(?=[^\s#-].*:)")
TRUTH = re.compile(r"(?<=: )(True|False)(?=\s*(#.*)?$)")
Parameters = dict[str, Any]  # by dotted name, as ROS keeps them


class ParameterFile:
    """A file as Nav2's launch files pass it on: read by PyYAML, and written again with sorted keys.

    `sections` holds the parameters under each name or pattern of nodes. `alias` names a list or mapping that
    stands in two places, for which ROS refuses the whole file.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.sections: dict[PurePosixPath, Parameters] = {}
        self.alias: str | None = None
        self._dropped: dict[PurePosixPath, Parameters] = {}  # under a heading that comes again
        self._stray: dict[PurePosixPath, str] = {}  # a key that stands under no marker
        self._yaml, self._seen, self._count = launch_yaml("safe"), set[int](), 0
        try:
            if root := self._yaml.compose(text):
                self._collect(root, (), dropped=False)
        except InputError:
            raise
        except MarkedYAMLError as error:
            line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise InputError(f"it is not valid YAML{line}: {error.problem}.") from None
        except (YAMLError, RecursionError, ValueError, LookupError, TypeError, AssertionError) as error:
            raise InputError(f"it is not valid YAML: {' '.join(str(error).split()):.100}.") from None

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Load a file."""
        if not Path(path).is_file():
            raise InputError("there is no such file.")
        if Path(path).stat().st_size > LARGEST_FILE:
            raise InputError(f"it is over {LARGEST_FILE:,} bytes. Keep Nav2's own sections alone.")
        try:
            return cls(Path(path).read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise InputError("it is not text in UTF-8. Save it as that.") from None

    @staticmethod
    def dump(parameters: Mapping[str, Any]) -> str:
        """Return nested or dotted parameters as the text of a file, or of a part of one."""
        return as_text(nested(parameters), launch_yaml())

    def names(self, node: PurePosixPath) -> bool:
        """Tell whether a section is for this node by name, in its namespace or in any."""
        return any(name.name == node.name and matches(name, node) for name in self.sections)

    def parameters(self, node: PurePosixPath) -> Parameters:
        """Return what a node is given. Its own section overrides those with wildcards."""
        given, dropped = _reaching(self.sections, node), _reaching(self._dropped, node)
        if lost := [key for key in dropped if key not in given]:
            raise InputError(
                f"'{node.name}.{lost[0]:.100}' stands under a heading that comes again without it. ROS keeps "
                "such a setting, but Nav2's launch files drop it. Join the two sections."
            )
        self.check_marker(node.name)
        return given

    def check_marker(self, node: str) -> None:
        """Refuse a key that stands right under a node's name, where ROS does not look."""
        for name, key in self._stray.items():
            if node in name.parts:
                key = [*name.parts, key][name.parts.index(node) + 1]
                raise InputError(f"{key!r:.60} of {node} must stand under '{MARKER}:', with two underscores.")

    def changed(self, node: PurePosixPath, changes: Mapping[str, Any]) -> Self:
        """Return a copy in which a node has these dotted parameters, with comments and all else kept.

        A value of None removes a parameter or a whole group, and comes before the others.
        """
        yaml = launch_yaml()
        step = min(map(len, re.findall(r"(?m)^ +(?=[^\s#-].*:)", self.text)), default=2)
        offset = step * bool(re.search(r"(?m)^( *)\S.*:\s*\n\1 +- ", self.text))
        yaml.indent(mapping=step, sequence=offset + 2, offset=offset)
        try:
            tree = yaml.load(self.text)
        except MarkedYAMLError as error:
            raise InputError(f"it cannot be rewritten: {error.problem:.200}.") from None
        before = TOP_KEY.split(as_text(tree, yaml))
        # The changes go where the node's keys stand, into the section that overrides the others.
        groups = {name.partition(".")[0] for name in changes}
        holders = [
            name
            for name in _in_order(self.sections, node)
            if name.name == node.name or any(key.partition(".")[0] in groups for key in self.sections[name])
        ]
        keys = _section(tree, [node, *holders][-1].parts[1:])
        for name in (name for name, value in changes.items() if value is None):
            _remove(keys, name)
        for name, value in dotted(changes).items():
            if value is not None:
                _set(keys, name, value)
        # Writing respells a little, such as True, so nodes and lines that did not change keep their text.
        own = TOP_KEY.split(self.text)
        spelled = dict(zip(before, own, strict=True)) if len(own) == len(before) else {}
        truths = {TRUTH.sub(lambda word: word[0].lower(), line): line for line in self.text.split("\n")}
        blocks = (
            spelled.get(block) or "\n".join(truths.get(line, line) for line in block.split("\n"))
            for block in TOP_KEY.split(as_text(tree, yaml))
        )
        return type(self)("".join(block.removesuffix("\n") + "\n" for block in blocks if block))

    def _collect(self, node: Node, path: tuple[str, ...], *, dropped: bool) -> None:
        self._visit(node, path, dropped=dropped)
        cut = path.index(MARKER) if MARKER in path else len(path) - 1
        name, key = ROOT.joinpath(*(part.strip("/") for part in path[:cut])), ".".join(path[cut + 1 :])
        sections = self._dropped if dropped else self.sections
        if MARKER in path:
            sections.setdefault(name, {})
        if isinstance(node, MappingNode):
            entries = sorted(self._entries(node), key=lambda entry: entry[0])
            last = dict(entries)
            for heading, value in entries:
                self._collect(value, (*path, heading), dropped=dropped or last[heading] is not value)
            return
        value = self._yaml.constructor.construct_object(node, deep=True)
        if key:
            sections[name][key] = value
        elif path and MARKER not in path:
            self._stray[name] = path[-1]

    def _visit(self, node: Node, path: tuple[str, ...], *, dropped: bool) -> None:
        """Count a value with all that its lists hold, and notice one that was met before."""
        self._spend(len(path))
        if isinstance(node, MappingNode | SequenceNode) and not dropped:
            if id(node) in self._seen:
                self.alias = self.alias or ".".join(path).replace(f".{MARKER}", "")
            self._seen.add(id(node))
        for item in node.value if isinstance(node, SequenceNode) else ():
            self._visit(item, (*path, "item"), dropped=dropped)

    def _entries(self, node: MappingNode, depth: int = 0) -> list[tuple[str, Node]]:
        """Return a mapping's own entries, after those that it takes over by `<<`."""
        own = [(str(key.value), value) for key, value in node.value if key.value != "<<"]
        taken: dict[str, Node] = {}
        for others in (value for key, value in node.value if key.value == "<<"):
            for other in others.value if isinstance(others, SequenceNode) else [others]:
                self._spend(depth)
                if not isinstance(other, MappingNode):
                    raise ValueError("'<<' needs a mapping")
                taken = dict(self._entries(other, depth + 1)) | taken
        overridden = dict(own)
        return [entry for entry in taken.items() if entry[0] not in overridden] + own

    def _spend(self, depth: int) -> None:
        self._count += 1
        if self._count > MOST_VALUES or depth > DEEPEST:
            raise InputError(
                f"it nests over {DEEPEST} deep, or its aliases make over {MOST_VALUES:,} values."
            )


class LayeredFiles(ParameterFile):
    """Several files, each of which overrides those before it."""

    def __init__(self, layers: Sequence[ParameterFile], paths: Sequence[PathLike]) -> None:
        super().__init__("")
        self.layers, self.paths = list(layers), list(paths)
        for layer in layers:
            self.alias, self._stray = self.alias or layer.alias, self._stray | layer._stray
            for name, keys in layer.sections.items():
                self.sections.setdefault(name, {}).update(keys)

    @classmethod
    def of(cls, *paths: PathLike) -> Self:
        """Load some files."""
        layers = []
        for path in paths:
            with naming(path):
                layers.append(ParameterFile.read(path))
                if len(paths) > 1 and not layers[-1].sections:
                    raise InputError(f"it has no node with '{MARKER}:' under it, so it would set nothing.")
        return cls(layers, paths)

    def parameters(self, node: PurePosixPath) -> Parameters:
        """Return what a node is given."""
        return {key: value for layer in self.layers for key, value in layer.parameters(node).items()}


@contextmanager
def naming(*paths: PathLike) -> Iterator[None]:
    """Name some files in any error about their contents."""
    try:
        yield
    except InputError as error:
        names = " with ".join(f"'{path}'" for path in paths)
        raise InputError(f"Cannot use {names}: {error}") from None


def _in_order(names: Iterable[PurePosixPath], node: PurePosixPath) -> list[PurePosixPath]:
    """Return the names that reach a node, of which each overrides those before it."""
    return sorted((name for name in names if matches(name, node)), key=lambda name: "*" not in str(name))


def _reaching(sections: Mapping[PurePosixPath, Parameters], node: PurePosixPath) -> Parameters:
    return {key: value for name in _in_order(sections, node) for key, value in sections[name].items()}


def matches(pattern: PurePosixPath, node: PurePosixPath) -> bool:
    """Match a full name, where `*` stands for one of its parts and `**` for any number."""
    name, matched = node.parts, {0}  # how many parts of the name the pattern so far may have used
    for part in pattern.parts:
        if part == "**":
            matched = set(range(min(matched, default=len(name) + 1), len(name) + 1))
        else:
            matched = {used + 1 for used in matched if used < len(name) and part in ("*", name[used])}
    return len(name) in matched


def _section(tree: Any, parts: tuple[str, ...]) -> Any:
    """Return the mapping of a node's own parameters. A missing one is added, as deep in the tree as fits."""
    if not parts:
        tree[MARKER] = tree.get(MARKER) or {}
        return tree[MARKER]
    headings = {tuple(str(key).strip("/").split("/")): key for key in tree if isinstance(tree[key], dict)}
    for used in range(len(parts), 0, -1):
        if parts[:used] in headings:
            return _section(tree[headings[parts[:used]]], parts[used:])
    heading = "/" * parts[0].startswith("*") + "/".join(parts)
    tree[heading] = {}
    return _section(tree[heading], ())


def _places(keys: Any, name: str) -> Iterator[tuple[Any, str]]:
    """Yield each mapping that may hold a dotted name, with the rest of that name, the deepest last."""
    yield keys, name
    for group, inner in list(keys.items()):
        if isinstance(inner, dict) and name.startswith(f"{group}."):
            yield from _places(inner, name.removeprefix(f"{group}."))


def _remove(keys: Any, name: str) -> None:
    for holder, rest in _places(keys, name):
        for key in [key for key in holder if f"{key}.".startswith(f"{rest}.")]:
            del holder[key]


def _set(keys: Any, name: str, value: Any) -> None:
    places = list(_places(keys, name))
    for holder, rest in [(holder, rest) for holder, rest in places if rest in holder]:
        if (
            isinstance(own := holder[rest], list)
            and isinstance(value, list | tuple)
            and len(value) >= len(own)
        ):
            for index in (
                index for index, item in enumerate(own) if item != value[index] or type(item) is int
            ):
                own[index] = value[index]  # which keeps the comments among the items
            own.extend(value[len(own) :])
        else:
            holder[rest] = value
    if not any(rest in holder for holder, rest in places):
        holder, rest = places[-1]
        holder.update(nested({rest: value}))
