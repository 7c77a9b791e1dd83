"""Worlds from and to TOML, and changes to their keys."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from brakelab.common.errors import WorldError, suggest
from brakelab.worlds.schema import KEYS, UNITS, WORLD_FORMAT, World
from brakelab.worlds.sensor_keys import SENSOR_LISTS

WorldLike = World | str | os.PathLike[str]
Settings = Iterable[str] | Mapping[str, Any]
MAX_BYTES = 1_000_000
PYBULLET_URDF, OWN_URDF = "pybullet_data:", "brakelab:"  # prefixes of the descriptions that are installed
_LISTS = ("patches", *SENSOR_LISTS, "obstacles", "people")  # of tables
# Written as keys, these defaults would pass for facts about a robot, and the torque would limit a later ramp.
NEVER_ASSUMED = (
    "robot.mass",
    "robot.wheel_radius",
    "robot.wheelbase",
    "robot.track",
    "brake.latency",
    "brake.torque",
)
_FOLDER = Path(__file__).parent


def bundled_worlds() -> dict[str, Path]:
    """Return the files of the bundled worlds by name."""
    return {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


def load_world(source: WorldLike, settings: Settings | None = None) -> World:
    """Return a world from a TOML file, a URDF, a bundled name or another world, with some keys changed.

    `settings` is `["floor.friction=0.3"]` or `{"floor.friction": 0.3}`.
    """
    if isinstance(source, World) and not settings:
        return source
    data = (
        source.model_dump(exclude_unset=True, exclude_none=True)
        if isinstance(source, World)
        else _read(source)
    )
    changes = parsed_settings(settings)
    if any(key == "robot.urdf" for key, _ in changes) and isinstance(data.get("robot"), dict):
        data["robot"].pop("drive", None)  # it was the earlier body's, and would override what this one shows
    for key, value in changes:
        _assign(data, key, value)
    _anchor_files(data, Path())
    return world_from_dict(data, "" if isinstance(source, World) else f"World '{source}': ")


def parsed_settings(settings: Settings | None) -> list[tuple[str, Any]]:
    """Return each key that some settings change, with its value."""
    return list(settings.items() if isinstance(settings, Mapping) else map(_parse_setting, settings or ()))


def world_from_dict(data: Mapping[str, Any], origin: str = "") -> World:
    """Check plain data, such as `World.to_dict` gives, and return its world. `origin` prefixes errors."""
    keys = dict(data)
    version = keys.pop("format_version", WORLD_FORMAT)
    if version not in range(1, WORLD_FORMAT + 1):
        raise WorldError(
            f"{origin}format_version is {version!r}, and this brakelab reads 1 to {WORLD_FORMAT}. Upgrade it."
        )
    try:
        return World.model_validate(keys)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, and the spelling is the cause.
        cause = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise WorldError(origin + _explain(cause)) from None


def to_toml(world: World, folder: Path | None = None, *, all_keys: bool = True) -> str:
    """Return a world with every key and its unit. A URDF is named relative to any `folder`.

    Without `all_keys`, each default is only a comment, so that the file states no more than the world does.
    """
    import tomlkit

    data, urdf = world.to_dict(), Path(world.robot.urdf or "")
    if folder and urdf.is_absolute() and urdf.anchor == folder.resolve().anchor:
        data["robot"]["urdf"] = Path(os.path.relpath(urdf, folder.resolve())).as_posix()

    def table(keys: Mapping[str, Any], stated: Mapping[str, Any], prefix: str) -> Any:
        written = tomlkit.table() if prefix else tomlkit.document()
        for key, value in keys.items():
            assumed = key not in stated and prefix not in ("", "evidence.")
            if assumed and (prefix + key in NEVER_ASSUMED or not all_keys):
                said = f"{key} is not stated, and so is {value} {UNITS.get(prefix + key, '')}"
                written.add(tomlkit.comment(said.rstrip()))
                continue
            if isinstance(value, dict) and (not prefix or key == "map"):
                item = table(value, stated.get(key, {}), f"{prefix}{key}.")
            elif isinstance(value, dict):  # a distribution
                item = tomlkit.inline_table()
                item.update(value)
            elif key in _LISTS:
                item = tomlkit.aot()
                item.extend(
                    table(*each, f"{prefix}{key}.0.") for each in zip(value, stated[key], strict=True)
                )
            else:
                item = tomlkit.item(value)
            written[key] = item.comment(UNITS[prefix + key]) if prefix + key in UNITS else item
        return written

    return tomlkit.dumps(table(data, world.model_dump(exclude_unset=True), ""))


def _read(source: str | os.PathLike[str]) -> dict[str, Any]:
    path = Path(source) if Path(source).is_file() else bundled_worlds().get(os.fspath(source))
    if path is None:
        raise WorldError(
            f"'{source}' is no file and no bundled world. {suggest(str(source), bundled_worlds())}"
        )
    if path.suffix.lower() in (".urdf", ".xacro"):
        return {"robot": {"urdf": os.fspath(path)}}
    if path.stat().st_size > MAX_BYTES:
        raise WorldError(f"World '{source}' is over the limit of {MAX_BYTES:,} bytes.")
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise WorldError(f"World '{source}' is not TOML in UTF-8: {error}.") from None
    _anchor_files(data, path.parent)
    return data


def _anchor_files(data: dict[str, Any], folder: Path) -> None:
    """Make a relative `robot.urdf` or `scene.map` absolute, so that it means the same from any folder."""
    for section, key in (("robot", "urdf"), ("scene", "map")):
        table = data.get(section)
        if (
            isinstance(table, dict)
            and isinstance(name := table.get(key), str)
            and not name.startswith((PYBULLET_URDF, OWN_URDF))
        ):
            table[key] = os.path.abspath(folder / name)  # noqa: PTH100


def _parse_setting(setting: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not (key and equals):
        raise WorldError(f"`settings` '{setting}' must have the form KEY=VALUE, as in floor.friction=0.3.")
    try:
        # TOML wants a zero before a decimal point, and people leave it out.
        return key, tomllib.loads("value = " + re.sub(r"^([+-]?)\.", r"\g<1>0.", text))["value"]
    except (ValueError, RecursionError):
        return key, text  # the shell has taken the quotes off a string


def _assign(data: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    table: Any = data
    try:
        for name in parents:
            if isinstance(table, list):
                table += [{}] * (int(name) == len(table))  # the next number adds an entry
                table = table[int(name)]
            else:
                table = table.setdefault(name, [] if name in _LISTS else {})
        table[int(last) if isinstance(table, list) else last] = value
    except (AttributeError, IndexError, TypeError, ValueError):
        raise WorldError(f"Cannot set '{key}': the world has no such key. {suggest(key, KEYS)}") from None


def _explain(fault: ErrorDetails) -> str:
    key, value = ".".join(map(str, fault["loc"])), fault["input"]
    if fault["type"] == "extra_forbidden":
        if isinstance(value, dict) and value and len(fault["loc"]) == 1:
            key += f".{next(iter(value))}"
        misplaced = [known for known in KEYS if known.endswith("." + key.rpartition(".")[2])]
        return f"unknown key '{key}'. {suggest(key, misplaced or KEYS)}"
    if fault["type"] == "missing":
        return f"{key} is missing."
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if fault["type"] == "model_type":
        reason = "it should be a table of keys"
    about_a_section = fault["type"] == "value_error" and len(fault["loc"]) <= 1
    return f"{reason.rstrip('.')}." if about_a_section else f"{key} = {value!r:.200}: {reason.rstrip('.')}."
