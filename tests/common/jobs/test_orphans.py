import subprocess
import sys

import pytest


def test_a_worker_follows_its_parent_without_asking_who_that_is_now():
    """Off Linux. The watched process is not the worker's parent here, so `getppid` would never change."""
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        code = f"from brakelab.common.jobs.workers import _follow; print(flush=True); _follow({parent.pid})"
        with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as worker:
            worker.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                worker.wait(0.3)
            parent.communicate(b"\n")
            assert worker.wait(20) == 1
