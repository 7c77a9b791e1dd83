import ast
import subprocess
import sys
import tomllib
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "common": set(),
    "ros": {"common"},
    "worlds": {"common", "ros"},
    "learning": {"common", "ros"},
    "sim": {"common", "ros", "worlds"},
    "agent": {"common", "ros", "worlds", "learning", "sim"},
    "app": {"common", "ros", "worlds", "learning", "sim", "agent"},
}
# The rooms that each room may import, within its own top folder. A module at the top may import any.
ROOMS = {
    "common.saving": "",
    "common.jobs": "",
    "ros.descriptions": "",
    "ros.bags": "descriptions",
    "learning.tables": "",
    "learning.stops": "tables",
    "learning.bound": "stops",
    "learning.logs": "tables recordings stops",
    "learning.health": "recordings logs",
    "learning.export": "tables stops bound sweeps given",
    "sim.robot": "",
    "sim.sensors": "scene robot",
    "sim.engine": "robot",
    "sim.steppers": "robot engine",
    "sim.scene": "",
    "sim.view": "robot engine scene",
    "sim.rows": "robot engine sensors",
    "agent.tasks": "routes",
    "agent.policies": "tasks routes",
    "agent.scoring": "tasks policies routes",
    "agent.rare_events": "tasks policies routes",
    "agent.calibration": "",
    "agent.audit": "calibration",
    "agent.routes": "",
    "ros.parameters": "",
    "ros.nav2": "parameters",
    "learning.recordings": "tables",
    "learning.given": "stops bound",
    "learning.sweeps": "stops bound",
}
SOURCES = [path for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*.py")]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def own_imports(path):
    """The modules of brakelab that a file imports, at its top or inside a function."""
    known = set(map(module_name, SOURCES))
    names = (name.removeprefix("brakelab.") for name in imports(path) if name.startswith("brakelab."))
    return {name if name in known else name.rpartition(".")[0] for name in names}


def room_of(module):
    return next((room for room in ROOMS if f"{module}.".startswith(f"{room}.")), None)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_point_one_way(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for name in imports(path):
            first, second, *_ = [*name.split("."), ""]
            assert first not in MAY_IMPORT, f"{path} imports {name} without brakelab"
            assert first != "brakelab" or second in MAY_IMPORT[folder] | {folder}, f"{path} imports {name}"
            assert folder == "sim" or "pybullet" not in name, f"{path} imports {name}"
            assert folder == "app" or first not in {"typer", "rich", "matplotlib"}, f"{path} imports {name}"


def test_every_room_has_its_rule():
    assert set(ROOMS) == {
        module_name(path)
        for top in MAY_IMPORT.keys() - {"app"}
        for path in (ROOT / top).glob("*/__init__.py")
    }


@pytest.mark.parametrize("room", ROOMS)
def test_a_room_imports_only_the_rooms_below_it(room):
    top = room.partition(".")[0]
    allowed = {room, *(f"{top}.{other}" for other in ROOMS[room].split())}
    for path in (ROOT / room.replace(".", "/")).glob("*.py"):
        used = {room_of(name) for name in own_imports(path)} - {None}
        assert {other for other in used if other.startswith(top)} <= allowed, path
        assert room == "sim.view" or "sim.view" not in used, f"{path} needs no camera"


def test_no_modules_import_each_other():
    graph = {module_name(path): own_imports(path) - {module_name(path)} for path in SOURCES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(SOURCES)


def test_a_folder_is_small_and_says_what_it_is_for():
    files = [*SOURCES, *(ROOT / "tests").rglob("*.py"), *(ROOT / "app").rglob("*.js")]
    sizes = Counter(path.parent for path in files if path.name != "__init__.py")
    assert {folder: size for folder, size in sizes.items() if size > 12} == {}
    for folder in {path.parent for path in SOURCES}:
        assert ast.get_docstring(ast.parse((folder / "__init__.py").read_text(encoding="utf-8"))), folder


def test_every_package_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"][
        "packages"
    ]
    found = {
        path.parent.relative_to(ROOT).parts for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*.py")
    }
    assert set(listed) == {".".join(("brakelab", *parts)) for parts in found}


def test_the_command_line_starts_without_heavy_libraries(tmp_path):
    code = "import sys, brakelab.app.cli as cli; cli.build(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"numpy", "pydantic", "pybullet", "matplotlib", "pyarrow"} & set(loaded)


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in SOURCES)
    names = Counter(node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1]
