"""One fault is worded with arguments in Python, and with options on the command line."""

import ast
import re
from pathlib import Path

import pytest

from brakelab import agent, learning
from brakelab.app.classroom.rolls import read_rolls
from brakelab.sim import measure
from brakelab.worlds import load_world

ROWS = "1,1,1\n2,4,2\n3,9,3\n"


@pytest.fixture
def files(cli):
    Path("odd.csv").write_text("a,b,c\n" + ROWS)
    Path("stops.csv").write_text("speed,distance,c\n" + ROWS)
    learning.fit(learning.read_stops("stops.csv")).save("model.json")


@pytest.mark.parametrize(
    ("call", "in_python", "command", "in_shell"),
    [
        (lambda: measure("ice", 0), "`n` is 0", "measure ice -n 0 -o s.csv", "Error: -n is 0"),
        (lambda: agent.run(stops=0), "`stops` is 0", "run --stops 0", "Error: --stops is 0"),
        (lambda: agent.run(episodes=0), "`episodes` is 0", "run -n 0", "Error: -n is 0"),
        (lambda: load_world("ice", ["x"]), "`settings` 'x'", "worlds ice --set x", "--set 'x'"),
        (
            lambda: agent.write_dataset("ice", "stops.csv", 1),
            "with `force=True`.",
            "measure ice -o stops.csv",
            "with --force.",
        ),
        (
            lambda: learning.Model.load("model.json").limits(),
            "give `accept_unproven=True` for",
            "speed model.json 1",
            "give --accept-unproven for",
        ),
        (
            lambda: learning.Model.load("odd.csv"),
            "with `fit`, and keep it with `save`.",
            "speed odd.csv 1",
            "with `brakelab fit`, and keep it with -o.",
        ),
        (lambda: learning.read_stops("odd.csv"), "`speed_column`", "fit odd.csv", "with --speed-column,"),
        (
            lambda: learning.extract(["odd.csv"]),
            "`columns.time`",
            "extract odd.csv -o s.csv",
            "--time-column,",
        ),
        (
            lambda: learning.extract(["odd.csv"], learning.LogColumns(time="a", time_unit="h")),
            "Give `columns.time_unit` with",
            "extract odd.csv -o s.csv --time-column a --time-unit h",
            "Give --time-unit with",
        ),
        (lambda: read_rolls("odd.csv"), "`x_column`", "lesson -o p.html --data odd.csv", "with --x-column,"),
        (
            lambda: agent.evaluate("ice", "safe"),
            "needs `model`.",
            "evaluate ice --policy safe",
            "needs --model.",
        ),
    ],
)
def test_each_reader_gets_their_own_words(cli, files, call, in_python, command, in_shell):
    with pytest.raises(ValueError) as raised:
        call()
    assert in_python in str(raised.value)
    result = cli(*command.split())
    assert result.status == 2 and in_shell in result.err


def test_the_gate_advises_in_both_wordings(cli):
    gate = {"max_crash_rate": 0.001}
    [[why]] = agent.evaluate("lesson", lambda seen: 0.06, 5, **gate).failures().values()
    assert "More episodes (`n`)" in why
    Path("slow.py").write_text("def f(seen): return 0.06")
    result = cli("evaluate", "lesson", "--policy", "slow.py:f", "-n", 5, "--max-crash-rate", 0.001, "--json")
    assert "More episodes (-n)" in result.err and "More episodes (-n)" in result.out


@pytest.mark.parametrize("name", ["`force`", "`force`.csv", "it's `n`.csv", "robots' `seed`.csv"])
def test_a_file_keeps_its_name(cli, name):
    Path(name).touch()
    said = cli("homework", "-o", name).err
    assert f"'{name}' already exists" in said and "with --force." in said


@pytest.mark.parametrize("cell", ["`force`", "robots' `seed`"])
def test_a_cell_is_quoted_as_it_stands(cli, cell):
    Path("stops.csv").write_text(f"speed,distance,c\n{ROWS}4,{cell},4\n{ROWS}")
    assert repr(cell) in cli("fit", "stops.csv").err


@pytest.mark.parametrize(
    "code",
    [
        "def f(seen): raise ValueError('bad `seed` here')",
        "raise ValueError('bad `seed` here')",
        "from brakelab.learning import InputError\nraise InputError('bad `seed` here')",
    ],
)
def test_a_policy_keeps_its_own_words(cli, code):
    Path("p.py").write_text(code)
    assert "bad `seed` here" in cli("evaluate", "ice", "--policy", "p.py:f", "-n", 1).err


def strings(path):
    """Yield the pieces of text in a module, but for its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "x" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield node.value


@pytest.mark.parametrize(
    "part",
    ["worlds", "learning", "sim", "agent", "app/classroom", "app/figures", "app/homework", "app/video.py"],
)
def test_the_library_names_no_option(part):
    place = Path(__file__).parents[2] / part
    texts = [text for path in ([place] if place.is_file() else place.rglob("*.py")) for text in strings(path)]
    assert texts and not [text for text in texts if re.search(r"(?<![\w-])(--[a-z]|-[no]\b)", text)]
