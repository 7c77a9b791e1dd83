"""Read a node's parameters as a release does. ROS converts none, so a wrong type keeps it from starting."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from brakelab.common.errors import InputError
from brakelab.ros.nav2.findings import Finding, Level
from brakelab.ros.nav2.releases import RELEASES, Release, in_words
from brakelab.ros.nav2.settings import READ_FOR, UNMODELLED, CostmapSettings, Settings
from brakelab.ros.parameters.yaml_text import dotted

SPELLING = {
    float: "a decimal point and no quotes, as in 1.0 or 5.0e-1",
    int: "a whole number and no quotes, as in 4",
    bool: "true or false, with no quotes",
    str: "quotes around it",
}
SUBSTITUTION = re.compile(r"\$\(.*\)")
Group = TypeVar("Group", bound=Settings)


class SettingsReader:
    """Reads groups of a node's parameters. `refusals` says why the node would not start, if so."""

    def __init__(self, node: str, parameters: Mapping[str, Any], release: Release) -> None:
        self.node, self.release = node, release
        self.findings: list[Finding] = []
        self.refusals: list[str] = []
        self.groups: dict[str, dict[str, Any]] = {}
        for name, value in dotted(parameters).items():
            group, _, key = name.rpartition(".")
            if value is None or value == []:
                self.refuse(f"'{node}.{name}' is empty, and so has no value for ROS. Leave it out.")
            if value is not None:
                self.groups.setdefault(group, {})[key] = value

    def read(self, kind: type[Group], group: str = "") -> Group:
        """Return the parameters whose names start with `group`, or say which is wrong."""
        written, prefix = self.groups.get(group, {}), ".".join(filter(None, (self.node, group)))
        given = {key: value for key, value in written.items() if self._counts(kind, group, key)}
        try:
            settings = kind.model_validate(given)
        except ValidationError as errors:
            error = errors.errors()[0]
            name = ".".join([prefix, *map(str, error["loc"][:1])])
            if error["type"] == "missing" and len(error["loc"]) == 1:
                why = "comes from the launch file" if error["loc"][0] in written else "is missing"
                raise InputError(f"{name!r:.200} {why}, and Nav2 has no default for it.") from None
            value = f" is {given[str(error['loc'][0])]!r:.80}" if error["loc"] else ""
            why = "it has too few numbers" if error["type"] == "missing" else error["msg"]
            raise InputError(f"{name!r:.200}{value}: {why.removeprefix('Value error, ')}.") from None
        for key, value in given.items():
            if spelling := self._needed_spelling(key, value, UNMODELLED.get(key, vars(settings).get(key))):
                self.refuse(f"'{prefix}.{key}' needs {spelling}.")
        return settings

    def find(self, text: str, level: Level = "note") -> None:
        """Record a finding."""
        self.findings.append(Finding(text, level))

    def refuse(self, why: str) -> None:
        """Record a reason why the node would not start."""
        self.refusals.append(why)

    def _counts(self, kind: type[Settings], group: str, key: str) -> bool:
        """Tell whether the release reads a key and its value is known, and name it if that may surprise."""
        written, name = self.groups[group], ".".join(filter(None, (self.node, group, key)))
        if key not in kind.model_fields and key not in UNMODELLED:
            if kind is not CostmapSettings and written.get("enabled", True):
                self.find(f"{name!r} is left out: Nav2 has no such setting, and ignores it too.")
            return False
        if key in READ_FOR and READ_FOR[key].isdisjoint(map(str, map(written.get, ("type", "action_type")))):
            return False
        if not self.release.reads(own := key if group else f".{key}"):
            ignoring = in_words([each for each in RELEASES if not each.reads(own)])
            self.find(f"{name!r} is ignored by {ignoring}.")
            return False
        if unknown := SUBSTITUTION.search(str(written[key])):
            if key in kind.model_fields:
                text = f"{name!r} depends on {unknown[0]:.80}, which only the launch knows. Write its value."
                self.findings.append(Finding(text, "conditional", "substitution"))
            return False
        return True

    def _needed_spelling(self, key: str, given: Any, understood: Any) -> str | None:
        """Return how a value must be written, if it is not. `understood` is what we made of it."""
        if key == "points" and self.release.lists_points:
            fits = isinstance(given, list) and all(type(each) is float for each in given)
            return None if fits else "a flat list of numbers with a decimal point, as in [1.0, 0.5, ...]"
        if key in ("points", "footprint"):
            return None if isinstance(given, str) else 'quotes around it, as in "[[x, y], ...]"'
        if isinstance(understood, tuple | list):
            kind, values = float if isinstance(understood, tuple) else str, given
        else:
            kind, values = type(understood), [given]
        return None if all(type(each) is kind for each in values) else SPELLING.get(kind)
