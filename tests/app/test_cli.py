import os
import pty
import subprocess
import tomllib
from pathlib import Path

import pytest

from brakelab.app.cli import COMMANDS


@pytest.mark.parametrize("name", [name for names in COMMANDS.values() for name in names])
def test_every_command_explains_itself(cli, name):
    shown = cli(name, "--help").out
    assert name in cli("--help").out and "Usage" in shown and "<bool>" not in shown


def test_a_missing_argument_is_named(cli):
    result = cli("measure")
    assert result.status == 2 and "Missing argument" in result.err


def test_pybullet_says_nothing(launch):
    out, errors = launch("measure", "husky", "-n", 3, "-o", "s.csv", "--json").communicate()
    assert out.startswith("{") and out.count("\n") == 1 and errors == ""


def test_a_terminal_gets_a_progress_bar(launch):
    screen, terminal = pty.openpty()
    process = launch(
        "measure",
        "downhill",
        "-n",
        20_000,
        "-o",
        "s.csv",
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(terminal)
    shown = b""
    try:
        while part := os.read(screen, 4096):
            shown += part
    except OSError:  # how Linux reports the end of a terminal's output
        os.close(screen)
    process.communicate()
    assert b"20000/20000" in shown and b"/s" in shown and b"left" in shown


@pytest.mark.parametrize(
    "arguments", [("worlds",), ("worlds", "ice"), ("evaluate", "ice", "--policy", "reckless", "-n", 5)]
)
def test_a_closed_pipe_is_quiet(launch, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    process = launch(*arguments, stdout=writer)
    os.close(writer)
    assert process.communicate()[1] == ""


def test_paths_may_hold_spaces_and_accents(cli, tmp_path):
    (tmp_path / "mon sol glacé.toml").write_text(cli("worlds", "ice").out)
    assert cli("measure", "mon sol glacé.toml", "-n", 30, "-o", "été 1/arrêts [a].csv").status == 0
    assert cli("fit", "été 1/arrêts [a].csv", "--json").json["n"] == 30


@pytest.mark.parametrize("output", ["file/stops.csv", "folder.csv", "/proc/stops.csv"])
def test_a_place_that_cannot_be_written_is_a_clear_error(cli, tmp_path, output):
    (tmp_path / "file").touch()
    (tmp_path / "folder.csv").mkdir()
    result = cli("measure", "ice", "-n", 3, "-o", output, "--force")
    assert result.status == 2 and output in result.err


def test_a_read_only_folder_is_refused_before_the_work(cli, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    result = cli("measure", "ice", "-n", 10**8, "-o", "stops.csv")
    assert result.status == 2 and "may write" in result.err


@pytest.mark.parametrize(
    "arguments",
    [
        "measure ice -n 1000000000000 -o s.csv",
        "measure ice --speeds 1e9 -o s.csv",
        "measure ice --timestep 1e-12 -o s.csv",
        "measure ice --traces t.csv --trace-rate 1e9 -o s.csv",
        "evaluate ice --policy reckless -n 1000000000000",
        "evaluate ice --policy reckless --task approach --set task.time_limit=1e9",
        "stress ice --policy reckless -n 1000000000000",
        "worlds huge.toml",
    ],
)
def test_input_past_a_limit_is_refused_within_a_cap(launch, tmp_path, arguments):
    def cap():
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    with (tmp_path / "huge.toml").open("w") as file:
        file.truncate(10**10)
    process = launch(*arguments.split(), preexec_fn=cap, stdout=subprocess.DEVNULL)
    errors = process.communicate()[1]
    assert process.returncode == 2 and errors.startswith("Error: ") and errors.count("\n") == 1


def test_the_version_is_the_projects(cli):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    done = cli("--version")
    assert (done.status, done.out) == (0, f"brakelab {project['version']}\n")
