"""The homework file: the exercises, followed by the marker and its answer key."""

import inspect
from pprint import pformat

from brakelab.app.homework import exercises, marking
from brakelab.app.homework.answer_key import answer_key
from brakelab.learning.lesson import STOP_DATA

DATA_IMPORT = "from brakelab.learning.lesson import STOP_DATA  # noqa: F401"
DIVIDER = f"# {'=' * 20} Your work ends here. The rest of this file marks it. {'=' * 20}"
MARK_AND_EXIT = """marks = list(mark_all(homework, ANSWER_KEY))
print(report_marks(marks))
sys.exit(0 if all(mark.passed for mark in marks) else 1)
"""
# The marker gets a namespace of its own, where a pupil's `sum = 0` or `list = []` cannot break it.
SELF_CHECK = """if __name__ == "__main__":
    exec(MARKER, {"homework": globals()})
"""


def homework_text() -> str:
    """Return a Python file of five blank functions that marks itself when run, with nothing installed."""
    rows = "".join(f"    {stop},\n" for stop in STOP_DATA)
    data = f"# The robot's stops: (speed in m/s, distance in m)\nSTOP_DATA = [\n{rows}]"
    key = pformat(answer_key(), width=110, compact=True, sort_dicts=False)
    blanks = inspect.getsource(exercises).replace(DATA_IMPORT, data)
    marker = "\n\n".join([inspect.getsource(marking), f"ANSWER_KEY = {key}", MARK_AND_EXIT])
    return "\n\n".join([blanks, DIVIDER, f"MARKER = r'''\n{marker}'''", SELF_CHECK])
