"""The answer key: for each test case, the right answer and the answer that each usual mistake gives.

It holds numbers and advice but no code, so a homework file can carry it without giving the solutions away.
"""

import math
from typing import Any

from brakelab.app.homework.marking import answer_numbers, same_numbers
from brakelab.app.homework.mistakes import MISTAKES, ROUNDING_TIP
from brakelab.learning import lesson
from brakelab.learning.lesson import STOP_DATA

TWO_STOPS = [(1, 1), (2, 3)]
THREE_STOPS = [(1, 2), (2, 3), (4, 9)]
# Plain floats give 0.65 here, not 0.70. That errs on the safe side, so it earns a tip and costs no mark.
ROUNDING_CASE = (1, 0, 0.9)

# The first case of each function tells its mistakes apart, also from returning its example's answer.
CASES: dict[str, list[tuple[Any, ...]]] = {
    "predict": [(2, 4, 5), (0.8, 0.1, 1.5), (-1.5, 4, 0)],
    "mse": [(5, -4, THREE_STOPS), (0, 0, TWO_STOPS), (0.8, 0.1, STOP_DATA)],
    "gradients": [(3, 1, THREE_STOPS), (0, 0, TWO_STOPS), (0.5, 0.2, STOP_DATA)],
    "fit_line": [(TWO_STOPS, 0.05, 3), (STOP_DATA, 0.3, 40), (STOP_DATA,)],
    "max_safe_speed": [
        (0.8, 0.1, 1.01),
        (0.8, 0.1, 2.03, 0.5),
        (1, 0, 0.1),
        (0.5, 0, 1.72),
        (0.5, 0, 9),
        (1, 0, 3.25, 0.25),  # fits exactly, even in a loop that counts by adding or subtracting 0.05
        ROUNDING_CASE,
    ],
}
RETURNS = {
    "gradients": "two numbers: dw, db",
    "fit_line": "three things: w, b and history, a list of numbers",
}
LABELS = {"gradients": ["dw = ", "db = "], "fit_line": ["w = ", "b = ", "len(history) = ", "history[0] = "]}


def answer_key() -> dict[str, Any]:
    """Return what `marking.mark_all` needs, as plain data."""
    return {
        name: {
            "returns": RETURNS.get(name, "one number"),
            "labels": LABELS.get(name, [""]),
            "advice": list(MISTAKES[name]),
            "cases": [_case(name, arguments) for arguments in cases],
        }
        for name, cases in CASES.items()
    }


def _case(name: str, arguments: tuple[Any, ...]) -> dict[str, Any]:
    right = answer_numbers(name, getattr(lesson, name)(*arguments))
    wrong = []
    for index, (advice, mistaken) in enumerate(MISTAKES[name].items()):
        if (advice == ROUNDING_TIP) == (arguments == ROUNDING_CASE):
            numbers = answer_numbers(name, mistaken(*arguments))
            if all(map(math.isfinite, numbers)) and not same_numbers(numbers, right):
                wrong.append((index, numbers))
    shown = ", ".join("STOP_DATA" if value is STOP_DATA else repr(value) for value in arguments)
    return {"call": f"{name}({shown})", "arguments": arguments, "right": right, "wrong": wrong}
