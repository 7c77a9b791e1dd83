"""A command and its function have the same defaults, and the help shows them."""

from inspect import signature

import pytest
from typer.main import get_command

from brakelab import agent, learning
from brakelab.agent.tasks import EPISODES
from brakelab.app.cli import build


@pytest.mark.parametrize(
    ("command", "function"),
    [
        ("run", agent.run),
        ("measure", agent.write_dataset),
        ("speed", learning.safe_speeds),
        ("evaluate", agent.evaluate),
        ("replay", agent.replay),
        ("stress", agent.stress),
        ("watch", agent.side_by_side),
        ("export", learning.Clearance.of),
        ("export", learning.Nav2Robot),
    ],
)
def test_a_command_has_the_defaults_of_its_function(command, function):
    in_python = {
        name: each.default
        for name, each in signature(function).parameters.items()
        if each.default is not each.empty
        and name not in ("progress", "own_smoother", "base_shift_correction")
    }
    in_shell = {each.name: each.default for each in get_command(build()).commands[command].params}
    if command == "evaluate":  # its --risk repeats
        [in_shell["risk"]] = map(float, in_shell["risk"])
    assert in_python and in_python.items() <= in_shell.items()


def test_the_help_shows_the_defaults(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    shown = cli("stress", "--help").out
    assert all(f"[default: {value}]" in shown for value in (0.01, 30.0, "stop"))
    assert f"Default: {EPISODES['stop'].stress_episodes:,}," in shown
    assert f"on a route {EPISODES['route'].stress_episodes:,}," in shown
