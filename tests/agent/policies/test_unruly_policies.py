"""A policy that exits, crashes or hangs is an error that names its episode, and never a pass."""

import asyncio
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pyarrow.parquet as pq
import pytest

from brakelab.agent import PolicyError, evaluate

# The policy misbehaves in its third call, which is episode 2 on one worker.
FILE = """
import asyncio, ctypes, itertools, os, subprocess, sys, time
calls = itertools.count()
def swallow():
    while True:
        try: time.sleep(9)
        except BaseException: pass
def throw(error): raise error
def f(seen):
    if next(calls) == {call}: {deed}
    return 0.3
"""


@pytest.mark.parametrize(
    ("deed", "words"),
    [
        ("os._exit(0)", "ended its process (status 0)"),
        ("ctypes.string_at(0)", "Segmentation fault"),
        ("throw(asyncio.CancelledError)", "raised CancelledError"),
        ("throw(KeyboardInterrupt)", "raised KeyboardInterrupt"),
        ("swallow()", "within 1 s"),
        ("sum(range(10**18))", "--policy-timeout"),
    ],
)
def test_the_gate_does_not_pass(cli, tmp_path, deed, words):
    (tmp_path / "p.py").write_text(FILE.format(call=2, deed=deed))
    gate = ("--max-crash-rate", 0.1, "--policy-timeout", 1, "-o", "e.csv")
    result = cli("evaluate", "lesson", "--policy", "p.py:f", *gate)
    assert result.status == 2 and words in result.err and "in episode 2" in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["p.py"]


@pytest.mark.parametrize(
    ("command", "deed", "episode"),
    [
        ("evaluate --workers 2", "os._exit(0)", 0),
        ("stress --workers 2", "swallow()", 0),
        ("stress", "os._exit(0)", 0),
        ("replay --episode 7", "swallow()", 7),
        ("watch --episode 7 --policy reckless", "swallow()", 7),
    ],
)
def test_every_command_names_the_episode(cli, tmp_path, command, deed, episode):
    (tmp_path / "p.py").write_text(FILE.format(call=0, deed=deed))
    result = cli(*command.split(), "lesson", "--policy", "p.py:f", "--policy-timeout", 1)
    assert result.status == 2 and "Policy 'p.py:f'" in result.err and f"in episode {episode}." in result.err


@pytest.mark.parametrize(
    ("code", "workers"), [("os._exit(0)", 1), ("os._exit(0)", 2), ("os.system('sleep 99')", 1)]
)
def test_importing_the_file_is_watched_too(cli, tmp_path, code, workers):
    (tmp_path / "p.py").write_text(f"import os\n{code}")
    result = cli("evaluate", "ice", "--policy", "p.py:f", "--workers", workers, "--policy-timeout", 0.5)
    assert result.status == 2 and "while it was imported" in result.err


def test_the_limit_is_for_each_call(tmp_path):
    (tmp_path / "p.py").write_text("import time\ndef f(seen): return time.sleep(0.1) or 1")
    assert evaluate("ice", f"{tmp_path}/p.py:f", 16, policy_timeout=1).summary()["policies"]


@pytest.mark.parametrize("limit", ["0", "-1", "nan"])
def test_the_limit_is_above_zero(cli, limit):
    result = cli("evaluate", "ice", "--policy", "reckless", "--policy-timeout", limit)
    assert result.status == 2 and "--policy-timeout" in result.err


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stuck_policy_ends_with_the_command(launch, tmp_path, how, status):
    (tmp_path / "p.py").write_text(FILE.format(call=0, deed="print('stuck'); sum(range(10**18))"))
    process = launch("evaluate", "ice", "--policy", "p.py:f")
    assert process.stderr.readline() == "stuck\n" and psutil.Process(process.pid).children()
    process.send_signal(how)
    assert process.communicate(timeout=20)[0] == "" and process.returncode == status  # all pipes have closed


def test_a_policy_file_need_not_pickle_and_its_files_are_flushed(tmp_path):
    (tmp_path / "p.py").write_text(
        "import atexit\nlog = open(__file__ + '.log', 'w')\natexit.register(log.close)\n"
        "def f(seen): return log.write('x')"
    )
    evaluate("ice", f"{tmp_path}/p.py:f", 5)
    assert (tmp_path / "p.py.log").read_text() == "xxxxx"


def test_a_callable_stays_in_this_thread():
    database, seen = sqlite3.connect(":memory:"), []
    evaluate("ice", lambda each: seen.append(each) or database.execute("select 1").fetchone()[0], 5)
    database.close()
    assert len(seen) == 5


def throw(error):
    raise error


def spin(_):
    while True:
        pass


def swallow(_):
    with suppress(BaseException):
        time.sleep(9)
    return 0.3


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (lambda _: throw(asyncio.CancelledError), "CancelledError"),
        (lambda _: throw(KeyboardInterrupt), "KeyboardInterrupt"),
        (lambda _: threading.Event().wait(), "did not return"),
        (spin, "did not return"),
        (swallow, "did not return"),
    ],
)
def test_a_callable_is_stopped_in_place(policy, words):
    before = signal.getsignal(signal.SIGALRM), signal.getsignal(signal.SIGINT)
    with pytest.raises(PolicyError, match=f"{words}.* in episode 0"):
        evaluate("ice", policy, 3, policy_timeout=0.5)
    assert (signal.getsignal(signal.SIGALRM), signal.getsignal(signal.SIGINT)) == before


def test_a_late_callable_fails_in_any_thread():
    with ThreadPoolExecutor(1) as thread, pytest.raises(PolicyError, match="did not return"):
        thread.submit(evaluate, "ice", lambda _: time.sleep(0.3) or 1, 3, policy_timeout=0.2).result()


@pytest.mark.parametrize("workers", [1, 2])
def test_no_two_files_share_a_process_and_the_policies_keep_their_order(tmp_path, workers):
    for name, speed in (("a", 0.25), ("b", 0.5)):
        (tmp_path / f"{name}.py").write_text(
            f"import sys\nassert not hasattr(sys, 'own')\nsys.own = {speed}\ndef f(seen): return sys.own"
        )
    seen = []
    policies = [f"{tmp_path}/a.py:f", lambda each: seen.append(each) or 1.0, f"{tmp_path}/b.py:f"]
    found = evaluate("ice", policies, 4, workers=workers, traces=tmp_path)
    assert [each["mean_speed"] for each in found.summary()["policies"]] == [0.25, 1.0, 0.5]
    assert pq.read_table(tmp_path / "ticks.parquet")["action"].to_pylist() == [0.25, 1.0, 0.5] * 4
    assert len(seen) == (4 if workers == 1 else 0)


def test_ctrl_c_inside_a_callable_is_still_ctrl_c():
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        evaluate("ice", lambda _: signal.raise_signal(signal.SIGINT), 3)
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize("workers", [1, 2])
def test_imports_inside_functions_stay_with_their_own_policy(tmp_path, workers):
    for folder, speed in (("old", 0.5), ("new", 1.5)):
        (tmp_path / folder / "lib").mkdir(parents=True)
        (tmp_path / folder / "lib/params.py").write_text(f"SPEED = {speed}")
        (tmp_path / folder / "tuned.py").write_text("GAIN = 0")
        (tmp_path / folder / "p.py").write_text(
            "import tuned\ntuned.GAIN = 1\n"
            "def f(seen):\n import tuned\n from lib import params\n return tuned.GAIN * params.SPEED"
        )
    found = evaluate("ice", [f"{tmp_path}/{each}/p.py:f" for each in ("old", "new")], 4, workers=workers)
    assert [each["mean_speed"] for each in found.summary()["policies"]] == [0.5, 1.5]


@pytest.mark.parametrize("workers", [1, 2])
def test_folders_that_a_policy_adds_to_the_path_are_its_own_too(tmp_path, workers):
    for folder, speed in (("old", 0.5), ("new", 1.5)):
        (tmp_path / folder / "policies").mkdir(parents=True)
        (tmp_path / folder / "early.py").write_text(f"def speed(): return {speed}")
        (tmp_path / folder / "late.py").write_text(f"SPEED = {speed}")
        (tmp_path / folder / "policies/p.py").write_text(
            "import sys\nsys.path.append(__file__.removesuffix('p.py') + '..')\nimport early\n"
            "def f(seen):\n import late\n return early.speed() * late.SPEED"
        )
    files = [f"{tmp_path}/{each}/policies/p.py:f" for each in ("old", "new")]
    found = evaluate("ice", files, 4, workers=workers)
    assert [each["mean_speed"] for each in found.summary()["policies"]] == [0.25, 2.25]


@pytest.mark.parametrize(("chosen", "seen"), [(None, "PASSIVE"), ("ACTIVE", "ACTIVE")])
def test_a_policys_idle_threads_rest_unless_its_user_says_otherwise(tmp_path, monkeypatch, chosen, seen):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    if chosen:
        monkeypatch.setenv("OMP_WAIT_POLICY", chosen)
    (tmp_path / "p.py").write_text("import os\ndef f(seen): raise ValueError(os.environ['OMP_WAIT_POLICY'])")
    with pytest.raises(PolicyError, match=seen):
        evaluate("lesson", f"{tmp_path / 'p.py'}:f", 1)
