"""A real Dask scheduler and two workers on loopback, in a folder of their own."""

import json
import shutil
import socket
import subprocess
import sys
import time

import pytest

from brakelab.agent import evaluate
from brakelab.sim import measure
from brakelab.sim.robot.urdf.urdf_robot import urdf_path
from brakelab.worlds import load_world

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")

    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    processes = [dask("scheduler", "--port", "0")]
    processes += [dask("worker", "--no-nanny", "--nthreads", threads) for threads in "12"]
    try:
        for _ in range(600):
            if (file := folder / "scheduler.json").exists() and file.read_text().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_results_and_survives_a_death(cluster, cli, launch, tmp_path):
    address, processes = cluster
    scheduler, first_worker, _ = processes

    # The policy deletes itself, its helper and the robot once loaded, so no worker can read them.
    shutil.copytree(urdf_path("pybullet_data:husky"), tmp_path / "own/husky")
    (tmp_path / "own/helper.py").write_text("GAIN = 0.9")
    (tmp_path / "own/late.py").write_text("ONE = 1")
    (tmp_path / "own/policy.py").write_text(
        "import os, shutil, helper\nshutil.rmtree(os.path.dirname(__file__))\n"
        "def f(seen):\n import late\n return late.ONE * helper.GAIN * seen.distance"
    )
    own = load_world("husky", ["robot.urdf=own/husky/husky.urdf"])
    remote = evaluate(own, "own/policy.py:f", 100, scheduler=address).table().drop_columns("policy")
    assert remote.equals(
        evaluate("husky", lambda seen: 0.9 * seen.distance, 100).table().drop_columns("policy")
    )

    # Each file has its own modules and data, though their names are the same.
    for folder, speed in (("old", 0.5), ("new", 1.5)):
        (tmp_path / folder / "policies/lib").mkdir(parents=True)
        (tmp_path / folder / "speed.txt").write_text(str(speed))
        (tmp_path / folder / "tuned.py").write_text(f"SPEED = float(open('{folder}/speed.txt').read())")
        (tmp_path / folder / "policies/lib/late.py").write_text(f"GAIN = {speed}")
        (tmp_path / folder / "policies/p.py").write_text(
            f"import sys\nsys.path.append('{folder}')\nimport tuned\n"
            "def f(seen):\n import tuned\n from lib import late\n return late.GAIN * tuned.SPEED"
        )
    found = evaluate("ice", ["old/policies/p.py:f", "new/policies/p.py:f"], 4, scheduler=address)
    assert [each["mean_speed"] for each in found.summary()["policies"]] == [0.25, 2.25]

    (tmp_path / "p.py").write_text("import os\ndef leave(_): os._exit(0)\ndef hang(_): sum(range(10**18))")
    for name, words in (("leave", "(status 0) in episode 0"), ("hang", "within 1 s in episode 0")):
        options = ("-n", 2, "--policy-timeout", 1, "--scheduler", address)
        result = cli("evaluate", "ice", "--policy", f"p.py:{name}", *options)
        assert result.status == 2 and words in result.err
    assert [process.poll() for process in processes] == [None] * 3

    def kill_midway(done, total):
        if done >= total / 4:
            first_worker.kill()

    assert measure("downhill", 16_000, scheduler=address, progress=kill_midway).equals(
        measure("downhill", 16_000)
    )
    assert first_worker.wait(5) != 0

    # In a process of its own, since Dask logs to the standard error that it first saw.
    command = ("measure", "downhill", "-n", 2_000_000, "-o", "stops.csv")
    process = launch(*command, "--scheduler", address)
    while process.poll() is None and not list(tmp_path.glob("stops.csv.partial/stops-*")):
        time.sleep(0.05)
    scheduler.kill()
    error, advice = process.communicate(timeout=60)[1].splitlines()
    assert process.returncode == 2 and "Lost the Dask scheduler" in error and "--resume" in advice
    assert list(tmp_path.glob("stops.csv.partial/stops-*"))


def test_a_port_that_never_answers_is_a_clear_error():
    code = "import brakelab.common.jobs.cluster as c, brakelab.app.cli as cli; c.TIMEOUT = 1; cli.main()"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        command = [sys.executable, "-c", code, "evaluate", "ice", "--policy", "reckless"]
        done = subprocess.run([*command, "--scheduler", address], capture_output=True, text=True, timeout=40)
    assert done.returncode == 2 and "no answer" in done.stderr and "Traceback" not in done.stderr
