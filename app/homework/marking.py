"""The marker. Every homework file ends with a copy of it, so it uses the standard library alone."""

import contextlib
import copy
import dis
import functools
import math
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

CALL_SECONDS = 2.0
# What a beginner can do about an error whose message has these words.
REMEDIES = {
    "(U+00D7)": "To multiply, write *.",
    "(U+00B2)": "To square, write ** 2.",
    "'int' object is not callable": "To multiply, write * before the bracket.",
    "cannot be interpreted as an integer": "`range` takes whole numbers only.",
    "EOF when reading a line": "Nobody can type during marking, so take out `input`.",
}


class Mark(NamedTuple):
    """The verdict on one function."""

    name: str
    passed: bool
    advice: str = ""

    def __str__(self) -> str:
        return f"{'PASS' if self.passed else 'FAIL'}  {self.name:<15} {self.advice}".rstrip()


class EndlessLoop(BaseException):
    """Interrupts code that runs too long. It is no Exception, so `except Exception` lets it through."""


@functools.cache
def jumps_to_itself(code: Any) -> bool:
    """Spot `while True: pass`, which never reaches a new line and so has to be watched more closely."""
    return any("JUMP" in step.opname and step.argval == step.offset for step in dis.get_instructions(code))


@contextlib.contextmanager
def supervised(filename: str, seconds: float) -> Iterator[set[str]]:
    """Silence the code in a file and limit its time. Yield the names of its functions that get called."""
    called: set[str] = set()
    deadline = time.monotonic() + seconds

    def trace(frame: Any, event: str, _: Any) -> Any:
        if frame.f_code.co_filename != filename:
            return None
        if event == "call":
            called.add(frame.f_code.co_name)
            frame.f_trace_opcodes = jumps_to_itself(frame.f_code)
        if time.monotonic() > deadline:
            raise EndlessLoop
        return trace

    previous = sys.gettrace()
    with open(os.devnull, "w", encoding="utf-8") as sink, contextlib.redirect_stdout(sink):  # noqa: PTH123
        sys.settrace(trace)
        try:
            yield called
        finally:
            sys.settrace(previous)


def explain_error(error: BaseException, filename: str) -> str:
    """Say what went wrong, and on which line of the pupil's file."""
    remedy = "".join(f" {advice}" for words, advice in REMEDIES.items() if words in str(error))
    if isinstance(error, SyntaxError):
        return f"Python cannot read line {error.lineno or 1}. {type(error).__name__}: {error.msg}.{remedy}"
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename
    ]
    where = f" on line {lines[-1]}" if lines else ""
    if isinstance(error, NotImplementedError):
        return f"Not written yet. Replace `raise NotImplementedError`{where}."
    if isinstance(error, (EndlessLoop, MemoryError)):
        return f"It was still running{where} when time or memory ran out. Is there an endless loop?"
    return f"{type(error).__name__}{where}: {str(error).rstrip('.')}.{remedy}"


def answer_numbers(name: str, answer: Any) -> list[float]:
    """Reduce an answer to the numbers that are compared, whatever kind of list or number holds them."""
    if name == "fit_line":
        w, b, history = answer
        errors = list(history)
        answer = [w, b, len(errors), *errors[:3], *errors[-1:]]
    return [float(number + 0) for number in (answer if name in ("gradients", "fit_line") else [answer])]


def same_numbers(ours: list[float], theirs: list[float]) -> bool:
    """Compare, allowing for sums taken in another order, and for gradients found by a small nudge."""
    close = [math.isclose(a, b, rel_tol=1e-4, abs_tol=1e-9) for a, b in zip(ours, theirs, strict=False)]
    return len(ours) == len(theirs) and all(close)


def rounded_off(ours: list[float], theirs: list[float]) -> bool:
    """Whether the numbers differ only because some were rounded, as the examples round them for show."""
    return len(ours) == len(theirs) and all(
        same_numbers([a], [b]) or any(a == round(b, digits) for digits in range(2, 9))
        for a, b in zip(ours, theirs, strict=True)
    )


def find_fault(name: str, answer: Any, case: dict[str, Any], exercise: dict[str, Any]) -> str:
    """Return what is wrong with one answer, or nothing if it is right."""
    if answer is None:
        return f"{case['call']} gave None. Hand the answer back with `return`: printing it is not enough."
    try:
        numbers = answer_numbers(name, answer)
    except (TypeError, ValueError, OverflowError):
        return f"{case['call']} should return {exercise['returns']}."
    if same_numbers(numbers, case["right"]):
        return ""
    likely = [exercise["advice"][index] for index, wrong in case["wrong"] if same_numbers(numbers, wrong)]
    if rounded_off(numbers, case["right"]):
        likely.append("Do not round the answer.")
    shown = []
    for values in (numbers, case["right"]):
        parts = zip(exercise["labels"], values, strict=False)
        shown.append(", ".join(f"{label}{value:.7g}" for label, value in parts))
    return " ".join([*likely[:1], f"{case['call']} gave {shown[0]}, but should give {shown[1]}."])


def mark_function(
    name: str, function: Callable[..., Any], exercise: dict[str, Any], failed: list[str]
) -> Mark:
    """Try a function on each case, up to the first that it gets wrong. A mere tip costs no mark."""
    filename = getattr(function, "__code__", mark_function.__code__).co_filename
    tip = ""
    for case in exercise["cases"]:
        try:
            with supervised(filename, CALL_SECONDS) as called:
                answer = function(*copy.deepcopy(case["arguments"]))
            fault = find_fault(name, answer, case, exercise)
        except (Exception, EndlessLoop, SystemExit) as error:
            fault = explain_error(error, filename)
        if fault and (causes := [earlier for earlier in failed if earlier in called]):
            return Mark(name, False, f"It uses {causes[0]}. Fix that first.")
        if fault.startswith("Tip:"):
            tip = fault
        elif fault:
            return Mark(name, False, fault)
    return Mark(name, True, tip)


def mark_all(namespace: dict[str, Any], answer_key: dict[str, Any]) -> Iterator[Mark]:
    """Mark each function of the homework in turn."""
    failed: list[str] = []
    for name, exercise in answer_key.items():
        if callable(namespace.get(name)):
            mark = mark_function(name, namespace[name], exercise, failed)
        else:
            mark = Mark(name, False, f"There is no function called {name}. Check the spelling.")
        if not mark.passed:
            failed.append(name)
        yield mark


def report_marks(marks: list[Mark]) -> str:
    """Return one line for each function, and the total."""
    return "\n".join([*map(str, marks), "", f"{sum(mark.passed for mark in marks)} of {len(marks)} right."])
