"""ROS 2 parameter files: which parameters reach which node, through namespaces and wildcards."""

from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import PathLike

LARGEST_FILE = 500_000  # bytes
MOST_VALUES = 200_000  # with every alias written out
MARKER = "ros__parameters"
Parameters = dict[str, Any]  # by dotted name, as ROS keeps them


def dotted(mapping: Mapping[Any, Any], prefix: str = "") -> Parameters:
    """Flatten nested parameters. A file may nest their names or join them with dots."""
    flat: Parameters = {}
    for key, value in mapping.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


class ParameterFile:
    """The sections of a file in their order, each under the name or pattern of its nodes."""

    def __init__(self, path: PathLike) -> None:
        self.sections, self._merged = (
            list(_sections(tree, PurePosixPath("/"))) for tree in _load(Path(path))
        )

    def find(self, kind: str, telltale: str, near: PurePosixPath | None = None) -> PurePosixPath | None:
        """Return the full name of the one node of this kind. One that was renamed has the key `telltale`.

        Of several, that in the namespace `near` is meant.
        """
        names = {name for name, _ in self.sections if name.name == kind} or {
            name / kind if name.name == "**" else name.with_name(kind) if name.name == "*" else name
            for name, keys in self.sections
            if telltale in keys and name.name != "collision_detector"  # it has zones, but stops nothing
        }
        if near:
            homes = near / kind, near / kind / kind  # a costmap has a namespace of its own
            if found := [home for home in homes if any(_matches(name.parts, home.parts) for name in names)]:
                return found[-1] if kind.endswith("costmap") else found[0]
        distinct = {name for name in names if "*" not in str(name)} or names
        if len(distinct) > 1:
            listed = ", ".join(sorted(repr(str(name)) for name in distinct)[:5])
            raise InputError(
                f"it sets more than one {kind}: {listed}. Keep one robot's in a file of its own."
            )
        return min(distinct, default=None)

    def parameters(self, node: PurePosixPath) -> Parameters:
        """Return what a node is given. A later section overrides an earlier one."""
        given, merged = (
            {
                key: value
                for name, keys in each
                if _matches(name.parts, node.parts)
                for key, value in keys.items()
            }
            for each in (self.sections, self._merged)
        )
        if lost := [key for key in merged if key not in given]:
            raise InputError(
                f"'{node.name}.{lost[0]:.100}' stands under a heading that comes again without it. ROS keeps "
                "such a setting, but Nav2's launch files drop it. Join the two sections."
            )
        return given


class _MergingLoader(yaml.SafeLoader):
    """Joins the sections under a repeated heading, as ROS does. PyYAML keeps only the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        joined: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            earlier = joined.get(str(key.value), (None, None))[1]
            if isinstance(earlier, yaml.MappingNode) and isinstance(value, yaml.MappingNode):
                joined[str(key.value)] = key, yaml.MappingNode(value.tag, earlier.value + value.value)
            else:
                joined[str(key.value)] = key, value
        return super().construct_mapping(yaml.MappingNode(node.tag, list(joined.values())), deep)


def _load(path: Path) -> tuple[Any, Any]:
    """Return a file as Nav2's launch files read it, and as a node does that is given it directly."""
    if not path.is_file():
        raise InputError("there is no such file.")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"it is over {LARGEST_FILE:,} bytes. Keep Nav2's own sections alone.")
    try:
        loader = yaml.SafeLoader(path.read_bytes())
        root = loader.get_single_node()
        _check_size(root)
        merged = root and _MergingLoader("").construct_document(root)
        return root and loader.construct_document(root), merged
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"it is not valid YAML{line}: {error.problem}.") from None
    except yaml.reader.ReaderError:
        raise InputError("it is not text in UTF-8. Save it as that.") from None
    except InputError:
        raise
    except (RecursionError, ValueError, LookupError, AttributeError) as error:  # from PyYAML's constructors
        raise InputError(f"it is not valid YAML: {error!s:.100}.") from None


def _check_size(root: yaml.Node | None) -> None:
    waiting, count = [(root, 0)], 0
    while waiting:
        node, depth = waiting.pop()
        if isinstance(node, yaml.CollectionNode):
            count += len(node.value)
            waiting += [(each[1] if isinstance(each, tuple) else each, depth + 1) for each in node.value]
        if count > MOST_VALUES or depth > 50:
            raise InputError(f"it nests over 50 deep, or its aliases make over {MOST_VALUES:,} values.")


def _sections(tree: Any, name: PurePosixPath) -> Iterator[tuple[PurePosixPath, Parameters]]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key == MARKER and isinstance(value, dict):
            yield name, dotted(value)
        elif name.name in ("collision_monitor", "velocity_smoother") and key not in (MARKER, name.name):
            raise InputError(
                f"{key!r:.60} of {name.name} must stand under '{MARKER}:', with two underscores."
            )
        else:
            yield from _sections(value, name / str(key).strip("/"))


def _matches(pattern: tuple[str, ...], name: tuple[str, ...]) -> bool:
    """Match a full name, where `*` stands for one of its parts and `**` for any number."""
    matched = {0}  # how many parts of the name the pattern so far may have used
    for part in pattern:
        if part == "**":
            matched = set(range(min(matched, default=len(name) + 1), len(name) + 1))
        else:
            matched = {used + 1 for used in matched if used < len(name) and part in ("*", name[used])}
    return len(name) in matched
