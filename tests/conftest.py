import compileall
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import brakelab
from brakelab.app.cli import main

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_configure(config):
    """Under PYTHONDONTWRITEBYTECODE, each of the hundreds of processes that tests start would compile it."""
    if not hasattr(config, "workerinput"):
        for folder in (each for root in brakelab.__path__ for each in Path(root).iterdir()):
            compileall.compile_dir(folder, quiet=2)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Run `brakelab ...` in this process, in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["brakelab", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture
def launch(tmp_path):
    """Start `brakelab ...` as a process of its own, in the same folder as `cli`."""

    def start(*arguments, **options):
        command = [sys.executable, "-m", "brakelab.app", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=tmp_path, **pipes | options)

    return start


@pytest.fixture
def shared_data():
    """Other people's data, kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is missing")
    return folder
