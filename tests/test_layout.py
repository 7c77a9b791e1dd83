import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "worlds": set(),
    "learning": set(),
    "sim": {"worlds"},
    "agent": {"worlds", "learning", "sim"},
    "app": {"worlds", "learning", "sim", "agent"},
}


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
