"""YAML with the types that ROS's launch files give it, which read it with PyYAML."""

import io
import re
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.resolver import VersionedResolver

# YAML 1.1 takes these for truth values or numbers, and PyYAML for text.
TEXT = re.compile(r"[yYnN]|[-+]?(_.*|[\d_]+[eE][-+]?\d+|[\d_.]+[eE]\d+)|[-+]\.[\d_].*|\._.*")


class _LaunchResolver(VersionedResolver):
    @property
    def processing_version(self) -> tuple[int, int]:
        return 1, 1

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        is_text = kind is ScalarNode and implicit[0] and TEXT.fullmatch(value)
        return self.DEFAULT_SCALAR_TAG if is_text else super().resolve(kind, value, implicit)


class _LaunchRepresenter(RoundTripRepresenter):
    def represent_with_point(self, number: float) -> Any:
        """Write 1e-05 as 1.0e-05, since PyYAML takes a number without a point for text."""
        node = self.represent_float(number)
        node.value = re.sub(r"^(-?\d+)e", r"\1.0e", node.value)
        return node

    def represent_on_one_line(self, items: Any) -> Any:
        """Write a list as Nav2's own files do."""
        return self.represent_sequence("tag:yaml.org,2002:seq", list(items), flow_style=True)

    def ignore_aliases(self, data: Any) -> bool:
        """Write a new list out each time, since ROS refuses aliases."""
        return type(data) in (list, tuple) or super().ignore_aliases(data)


_LaunchRepresenter.add_representer(float, _LaunchRepresenter.represent_with_point)
_LaunchRepresenter.add_representer(list, _LaunchRepresenter.represent_on_one_line)
_LaunchRepresenter.add_representer(tuple, _LaunchRepresenter.represent_on_one_line)


def launch_yaml(kind: str = "rt") -> YAML:
    """Return a reader and writer: 'rt' keeps comments and quotes, and 'safe' gives plain values."""
    yaml = YAML(typ=kind, pure=True)
    yaml.Resolver, yaml.Representer = _LaunchResolver, _LaunchRepresenter
    yaml.preserve_quotes, yaml.width = True, 10**6
    return yaml


def nested(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return parameters with their dotted names nested."""
    tree: dict[str, Any] = {}
    for name, value in dotted(parameters).items():
        *groups, key = name.split(".")
        level = tree
        for group in groups:
            level = level.setdefault(group, {})
        level[key] = value
    return tree


def dotted(mapping: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested parameters. A file may nest their names or join them with dots."""
    flat: dict[str, Any] = {}
    for key, value in mapping.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def as_text(tree: Any, yaml: YAML) -> str:
    """Return what `yaml` writes for a tree."""
    yaml.dump(tree, text := io.StringIO())
    return text.getvalue()
