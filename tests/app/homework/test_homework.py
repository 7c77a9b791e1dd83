import ast
import doctest
import inspect
import json
import subprocess
import sys

import pytest

from brakelab.app.homework import exercises, marking
from brakelab.app.homework.answer_key import CASES, answer_key
from brakelab.app.homework.checker import check_homework
from brakelab.app.homework.mistakes import MISTAKES, ROUNDING_TIP
from brakelab.app.homework.sheet import DIVIDER, homework_text
from brakelab.learning import lesson

KEY = answer_key()
SOLUTION = """
def predict(w, b, speed):
    return w * speed + b

def mse(w, b, data):
    return sum((predict(w, b, x) - y) ** 2 for x, y in data) / len(data)

def gradients(w, b, data):
    dw = sum(2 * (predict(w, b, x) - y) * x for x, y in data)
    db = sum(2 * (predict(w, b, x) - y) for x, y in data)
    return dw / len(data), db / len(data)

def fit_line(data, lr=0.1, steps=2000):
    w, b, history = 0, 0, []
    for _ in range(steps):
        dw, db = gradients(w, b, data)
        w, b = w - lr * dw, b - lr * db; history.append(mse(w, b, data))
    return w, b, history

def max_safe_speed(w, b, free_distance, margin=0.2):
    best = 0.0
    for i in range(61):
        if predict(w, b, i * 0.05) + margin <= free_distance + 1e-9:
            best = round(i * 0.05, 2)
    return best
"""
WITH_NUMPY = """
import numpy as np
predict = lambda w, b, speed: np.polyval([w, b], speed)

def mse(w, b, data):
    x, y = np.transpose(data)
    data.clear()
    return np.mean((w * x + b - y) ** 2)

def gradients(w, b, data, h=1e-4):
    return np.array([mse(w + i, b + j, data[:]) - mse(w - i, b - j, data[:]) for i, j in [(h, 0), (0, h)]]) / (2 * h)

def fit_line(data, lr=0.1, steps=2000):
    x, y = np.transpose(data)
    design, line, history = np.c_[x, x * 0 + 1], np.zeros(2), np.zeros(steps)
    for step in range(steps):
        line -= lr * 2 * design.T @ (design @ line - y) / len(y)
        history[step] = ((design @ line - y) ** 2).sum() / len(y)
        print("step", step)
    return [*line, history]

def max_safe_speed(w, b, free_distance, margin=0.2):
    return np.clip(np.floor((free_distance - margin - b) / w * 20 + 1e-9) / 20, 0, 3)
"""  # noqa: E501


NUDGING = """
def gradients(w, b, data, h=1e-6):
    return [(nudged - mse(w, b, data)) / h for nudged in (mse(w + h, b, data), mse(w, b + h, data))]
"""
COUNTING_DOWN = """
def max_safe_speed(w, b, free_distance, margin=0.2):
    speed = 3.0
    while speed > 0.01 and predict(w, b, speed) + margin > free_distance:
        speed -= 0.05
    return round(speed, 2)
"""


def marks_of(source):
    namespace = {"STOP_DATA": lesson.STOP_DATA}
    exec(compile(source, "pupil.py", "exec"), namespace)
    return {mark.name: mark for mark in marking.mark_all(namespace, KEY)}


def filled_in(source):
    return homework_text().replace(DIVIDER, source + DIVIDER)


@pytest.mark.parametrize(
    "source", [SOLUTION, WITH_NUMPY, SOLUTION + NUDGING], ids=["plain", "numpy", "nudging"]
)
def test_any_correct_solution_passes(source):
    assert [(mark.passed, mark.advice) for mark in marks_of(source).values()] == [(True, "")] * 5


@pytest.mark.parametrize("rewritten", ["", COUNTING_DOWN], ids=["up", "down"])
def test_plain_floats_pass_with_a_tip(rewritten):
    mark = marks_of(SOLUTION.replace(" + 1e-9", "") + rewritten)["max_safe_speed"]
    assert mark.passed
    assert "1e-9" in mark.advice


@pytest.mark.parametrize(
    ("name", "right", "wrong", "advice"),
    [
        ("fit_line", "w - lr * dw, b - lr * db", "w + lr * dw, b + lr * db", "uphill"),
        ("gradients", "2 * (", "(", "factor 2 is missing"),
        ("mse", "in data) / len(data)", "in data)", "sum, not the mean"),
        ("gradients", "dw / len(data), db / len(data)", "dw, db", "sum, not the mean"),
        ("max_safe_speed", " + margin", "", "margin is forgotten"),
        ("fit_line", "history.append(mse(w, b,", "history.append(mse(w + lr * dw, b + lr * db,", "too early"),
        ("max_safe_speed", "<= free_distance + 1e-9", "< free_distance", "use <="),
        ("max_safe_speed", "range(61)", "range(60)", "there are 61"),
        ("predict", "return w * speed + b", "print(w * speed + b)", "gave None"),
        ("predict", "return w * speed + b", "return str(w * speed + b)", "one number"),
        ("predict", "return w * speed + b", "return 14", "should give 1.3"),
        ("predict", "w * speed + b", "w(speed) + b", "write *"),
        ("mse", "(predict(w, b, x) - y) **", "(predict(x, w, b) - y) **", "w, b and the speed"),
        (
            "mse",
            "def gradients",
            "mse = lambda *line, f=mse: round(f(*line), 6)\ndef gradients",
            "Do not round",
        ),
        ("fit_line", "return w, b, history", "return round(w, 4), round(b, 4), history", "Do not round"),
        ("max_safe_speed", "range(61)", "range(0, 3, 0.05)", "whole numbers"),
        ("predict", "return w * speed + b", "return float('nan')", "gave nan"),
        ("fit_line", "return w, b, history", "return w, b", "three things"),
        ("mse", "in data) / len(data)", "in data) / n", "NameError on line 6"),
        ("mse", "def mse", "def MSE", "no function called mse"),
        ("fit_line", "2 * (", "(", "uses gradients. Fix that first"),
        ("fit_line", "speed + b", "speed", "uses predict. Fix that first"),
        ("mse", "** 2", "^ 2", "not a power"),
        ("mse", "** 2", "* 2", "doubles"),
        ("mse", "in data) / len(data)", "in data) / 13", "Not every list"),
        ("mse", "in data) / len(data)", "in STOP_DATA) / len(STOP_DATA)", "Use `data`"),
        ("gradients", "for x, y in data)\n", "for x, y in data[:1])\n", "first stop"),
        ("fit_line", "range(steps)", "range(2000)", "Use `steps`"),
        ("max_safe_speed", "round(i * 0.05, 2)", "predict(w, b, i * 0.05)", "Return the speed"),
        ("predict", "return w * speed + b", "y = w * speed + b; raise NotImplementedError", "on line 3"),
    ],
)
def test_a_slip_is_named(name, right, wrong, advice):
    mark = marks_of(SOLUTION.replace(right, wrong))[name]
    assert not mark.passed
    assert advice in mark.advice


def test_the_example_s_answer_is_not_taken_for_a_slip():
    assert marks_of(SOLUTION.replace("w * speed + b", "7"))["predict"].advice.startswith("predict(")


def test_the_cases_tell_every_listed_mistake_apart():
    for name, mistakes in MISTAKES.items():
        for advice in mistakes.keys() - {ROUNDING_TIP}:
            assert marking.mark_function(name, mistakes[advice], KEY[name], []).advice.startswith(advice)


@pytest.mark.parametrize("body", ["pass", "print(1)"])
def test_an_endless_loop_costs_only_its_own_mark(monkeypatch, body):
    monkeypatch.setattr(marking, "CALL_SECONDS", 0.2)
    source = SOLUTION.replace("    best = 0.0", f"    while True: {body}")
    namespace = {}
    exec(compile(source, "pupil.py", "exec"), namespace)
    marks = list(marking.mark_all(namespace, {name: KEY[name] for name in ("max_safe_speed", "predict")}))
    assert [mark.passed for mark in marks] == [False, True]
    assert "endless loop" in marks[0].advice


def test_a_hang_that_cannot_be_interrupted_keeps_the_earlier_marks(tmp_path):
    path = tmp_path / "stuck.py"
    path.write_text(SOLUTION.replace("    best = 0.0", "    import time; time.sleep(600)"))
    marks = check_homework(path, seconds=3)
    assert marks[0].passed
    assert not marks[-1].passed
    assert "endless loop" in marks[-1].advice


def test_the_examples_are_true():
    for name in CASES:
        examples = doctest.DocTestParser().get_doctest(
            getattr(exercises, name).__doc__, vars(lesson), name, "", 0
        )
        failed, attempted = doctest.DocTestRunner().run(examples)
        assert attempted and not failed


def test_the_file_has_three_hints_each_and_suits_an_older_python():
    text = homework_text()
    assert [text.count(f"Hint {level}:") for level in (1, 2, 3)] == [5, 5, 5]
    for source in (text, inspect.getsource(marking)):
        ast.parse(source, feature_version=(3, 10))


@pytest.mark.parametrize(
    ("source", "status", "total"),
    [("", 1, "0 of 5"), (SOLUTION, 0, "5 of 5"), (SOLUTION + "list = all = 0\n", 0, "5 of 5")],
    ids=["blank", "done", "builtins reused"],
)
def test_the_file_marks_itself_with_nothing_installed(tmp_path, source, status, total):
    (tmp_path / "work.py").write_text(filled_in(source))
    result = subprocess.run(
        [sys.executable, "-I", "-S", tmp_path / "work.py"], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (status, "")
    assert total in result.stdout


def test_commands(cli, tmp_path):
    assert cli("homework", "-o", "my work.py").status == 0
    blank = cli("check", "my work.py")
    assert (blank.status, blank.out.count("Not written yet")) == (1, 5)
    (tmp_path / "my work.py").write_text("\ufeff" + filled_in(SOLUTION), encoding="utf-8", newline="\r\n")
    assert cli("homework", "-o", "my work.py").status == 2
    assert cli("check", "my work.py", "--json").json["passed"]
    assert "absent.py" in cli("check", "absent.py").err


def test_a_class_is_marked_in_one_go(cli, tmp_path):
    (tmp_path / "9b").mkdir()
    assert "no .py file" in cli("check", "9b").err
    (tmp_path / "9b" / "a.py").write_text(SOLUTION + "input('Press Enter')")
    (tmp_path / "9b" / "b c.py").write_text(SOLUTION.replace(" + margin", ""))
    (tmp_path / "9b" / "._a.py").write_bytes(b"\0")  # as macOS leaves on a memory stick
    result = cli("check", "9b")
    first, second = result.out.splitlines()
    assert (result.status, first.endswith("a.py    5 of 5")) == (1, True)
    assert "b c.py  4 of 5  max_safe_speed: The margin is forgotten" in second
    marked = json.loads(cli("check", "9b/b c.py", "9b/a.py", "--json").out)
    assert [marked["passed"], *(file["passed"] for file in marked["files"])] == [False, False, True]
    assert "take out `input`" in marked["files"][1]["functions"][-1]["advice"]
    absent = cli("check", "9b", "absent.py")
    assert (absent.status, absent.out) == (2, "")


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("x = 1\ndef predict(w, b, speed)\n", "line 2. SyntaxError"),
        ("y = 2 \N{MULTIPLICATION SIGN} 3", "write *"),
        ("input()", "EOFError"),
        ("exit()", "SystemExit"),
    ],
)
def test_a_file_that_does_not_run_is_explained(cli, tmp_path, source, advice):
    (tmp_path / "work.py").write_text(source, encoding="utf-8")
    result = cli("check", "work.py", "--json")
    assert result.status == 1
    assert advice in json.loads(result.out)["functions"][0]["advice"]
