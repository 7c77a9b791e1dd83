import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from pyarrow import parquet

from brakelab.agent import dataset, evaluate, stress, write_dataset
from brakelab.learning import InputError
from brakelab.sim import measure
from brakelab.worlds import load_world, world_from_dict

LONG = ("measure", "downhill", "-n", 40_000, "-o", "stops.csv")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "stops.csv"
    write_dataset("downhill", path, LONG[3])
    return path.read_bytes()


def test_csv_and_parquet_hold_the_same_numbers_in_full(cli, tmp_path):
    for name in ("a.csv", "a.parquet"):
        assert cli("measure", "wet-floor", "-n", 40, "--seed", 2, "-o", name).status == 0
    table = pd.read_csv(tmp_path / "a.csv", engine="pyarrow")
    assert list(table)[:7] == [
        "trial",
        "speed",
        "distance",
        "true_speed",
        "true_distance",
        "stop_time",
        "stopped",
    ]
    pd.testing.assert_frame_equal(table, pd.read_parquet(tmp_path / "a.parquet"), check_exact=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "a.csv.meta.json", "a.parquet"]


def test_the_record_is_enough_to_make_it_again(tmp_path):
    write_dataset("puddle", tmp_path / "a.parquet", 30, seed=9, speed_range=(0.3, 1))
    record = json.loads(parquet.read_schema(tmp_path / "a.parquet").metadata[b"brakelab"])
    assert record["format_version"] == 2 and set(record["versions"]) == {"brakelab", "pybullet"}
    options = {key: record[key] for key in ("n", "speeds", "speed_range", "seed", "timestep")}
    assert measure(world_from_dict(record["world"]), **options).equals(
        parquet.read_table(tmp_path / "a.parquet")
    )


def test_traces_join_their_stops(cli, tmp_path):
    cli("measure", "wet-floor", "-n", 20, "-o", "plain.csv")
    cli(
        "measure", "wet-floor", "-n", 20, "-o", "stops.csv", "--traces", "traces.parquet", "--trace-rate", 100
    )
    assert (tmp_path / "plain.csv").read_bytes() == (tmp_path / "stops.csv").read_bytes()
    stops, traces = pd.read_csv(tmp_path / "stops.csv"), pd.read_parquet(tmp_path / "traces.parquet")
    ends = traces.groupby("trial").last()
    assert np.allclose(ends[["time", "position"]], stops[["stop_time", "true_distance"]])
    assert np.allclose(traces.groupby("trial").first()["wheel_speed_rear"] * 0.08, stops["speed"])
    assert traces["time"].diff().max() == pytest.approx(0.01) and traces["slip_front"].median() == 1
    assert (traces["range"] - traces["position"]).std() == pytest.approx(0.01, rel=0.1)


def test_nothing_is_replaced_unasked(cli, tmp_path):
    (tmp_path / "stops.csv").write_text("mine")
    result = cli("measure", "lesson", "-n", 5, "-o", "stops.csv")
    assert result.status == 2 and "--force" in result.err and (tmp_path / "stops.csv").read_text() == "mine"
    assert cli("measure", "lesson", "-n", 5, "-o", "stops.csv", "--force").status == 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_broken_run_leaves_no_file_no_worker_and_resumes(cli, launch, tmp_path, unbroken, how):
    process = launch(*LONG, "--workers", 2, start_new_session=True)
    wait_for(lambda: list(tmp_path.glob("*.partial/stops-*")))
    workers = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)  # Ctrl-C reaches the whole group
    errors = process.communicate(timeout=30)[1]
    wait_for(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers))
    assert process.returncode != 0 and "Traceback" not in errors
    assert [path.name for path in tmp_path.iterdir()] == ["stops.csv.partial"]

    assert "--resume" in cli(*LONG).err and "seed" in cli(*LONG, "--resume", "--seed", 1).err
    assert cli(*LONG, "--resume").status == 0
    assert (tmp_path / "stops.csv").read_bytes() == unbroken and not (tmp_path / "stops.csv.partial").exists()


def test_a_dead_worker_is_a_clear_error(launch, tmp_path):
    process = launch(*LONG[:3], 500_000, *LONG[4:], "--workers", 2)
    wait_for(lambda: list(tmp_path.glob("*.partial/stops-*")))
    max(psutil.Process(process.pid).children(), key=lambda each: each.cpu_times().user).kill()
    errors = process.communicate(timeout=30)[1]
    assert (
        process.returncode == 2 and "worker" in errors and "--resume" in errors and "Traceback" not in errors
    )


def test_a_full_disk_is_a_clear_error_and_loses_nothing(cli, launch, tmp_path, monkeypatch):
    def small_disk():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    command = ("measure", "downhill", "-n", 1000, "-o", "stops.csv")
    process = launch(*command, preexec_fn=small_disk)
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 2 and "--resume" in errors and "Traceback" not in errors
    assert [path.name for path in tmp_path.iterdir()] == ["stops.csv.partial"]
    monkeypatch.delattr(dataset.Measurement, "__call__")  # every stop is there already
    assert cli(*command, "--resume").status == 0 and len(pd.read_csv(tmp_path / "stops.csv")) == 1000


def test_workers_change_nothing(tmp_path, unbroken):
    write_dataset("downhill", tmp_path / "stops.csv", LONG[3], workers=3)
    assert (tmp_path / "stops.csv").read_bytes() == unbroken
    alone, shared = (evaluate("puddle", "textbook", 20, task="approach", workers=count) for count in (1, 2))
    assert alone.table().equals(shared.table())
    assert stress("ice", "textbook", 1200) == stress("ice", "textbook", 1200, workers=2)


def test_workers_start_from_a_script_with_no_main_guard(tmp_path):
    (tmp_path / "sim.py").write_text(
        "import multiprocessing; multiprocessing.set_start_method('spawn', force=True)\n"
        "from brakelab.agent import evaluate\n"
        "def mine(seen): return 0.25\n"
        "print(evaluate('lesson', mine, 40, workers=2).summary()['policies'][0]['mean_speed'])\n"
    )
    done = subprocess.run(
        [sys.executable, "sim.py"], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert (done.stdout, done.stderr) == ("0.25\n", "")


def test_resuming_replaces_no_other_file_of_the_same_name(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_dataset("ice", tmp_path / "stops.csv", 32, traces=tmp_path / "a/traces.csv", progress=interrupt)
    (tmp_path / "traces.csv").write_text("mine")
    with pytest.raises(InputError, match="another traces"):
        write_dataset("ice", tmp_path / "stops.csv", 32, traces=tmp_path / "traces.csv", resume=True)
    assert (tmp_path / "traces.csv").read_text() == "mine"


def test_measure_tells_a_robot_that_tipped_from_one_that_cannot_stop_or_hold_its_turn(cli, tmp_path):
    keys = ("robot.com_height=0.3", "brake.torque=100", "floor.friction={choice=[0, 0.8]}")
    commands = ("--speeds", "3,3", "--turn-rates", "0,5", "-n", 12, "-o", "stops.csv")
    result = cli("measure", "lesson", *commands, *(part for key in keys for part in ("--set", key)))
    stops = pd.read_csv(tmp_path / "stops.csv")
    gripping = int((stops["floor.friction"][::2] > 0).sum())
    assert 0 < gripping < 6 and "Skipped 6 " in result.out
    assert f"In {gripping} the robot tipped" in result.out
    assert f"In {6 - gripping} the robot could not stop" in result.out


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_one_dataset_holds_several_worlds_and_a_finished_run_resumes(cli, tmp_path, suffix):
    read = pd.read_csv if suffix == "csv" else pd.read_parquet
    stops, traces = tmp_path / f"stops.{suffix}", tmp_path / f"traces.{suffix}"
    command = "measure", "wet-floor", "warehouse", "-n", 40, "-o", stops, "--traces", traces, "--json"
    command += "--set", "sensor.dropout_rate=0.1"
    written, table = cli(*command).json, read(stops)
    for name, rows in table.groupby("world"):
        alone = measure(load_world(name, {"sensor.dropout_rate": 0.1}), 40).to_pandas()
        pd.testing.assert_frame_equal(rows[alone.columns].reset_index(drop=True), alone)
    assert set(table.query("world == 'warehouse'")["floor.friction"]) == {0.7}
    ends = read(traces).groupby(["world", "trial"], sort=False)["position"].last()
    assert ends.tolist() == pytest.approx(table["true_distance"].tolist(), abs=1e-3)

    changed = stops.stat().st_mtime_ns
    assert cli(*command, "--resume").json == written and written["lost_readings"] > 0
    assert "not from the same command" in cli(*command, "--resume", "--seed", 1).err
    assert stops.stat().st_mtime_ns == changed
    assert "--given to world" in cli("fit", stops).err and cli("fit", stops, "--given", "world").status == 0
    stops.write_bytes(stops.read_bytes().rsplit(b"\n", 3)[0])
    assert cli(*command, "--resume").status == 2


@pytest.mark.parametrize("command", [{"speeds": [0.8]}, {"speeds": [0.8, -0.3], "turn_rates": [0.6, 0.5]}])
def test_a_trace_that_begins_early_is_that_of_a_brake_which_waits_as_long(tmp_path, command):
    def trace(latency, lead):
        world = load_world("corner", {"brake.latency": latency})
        files = {"path": tmp_path / "stops.csv", "traces": tmp_path / "traces.csv", "force": True}
        write_dataset(world, **files, **command, trace_lead=lead)
        return pd.read_csv(files["traces"]).groupby("trial")

    for (_, early), (_, late) in zip(trace(0.1, 0.5), trace(0.6, 0), strict=True):
        assert early["time"].iloc[[0, 25]].tolist() == [-0.5, 0] and early["position"].iloc[25] == 0
        for name in "time", "position", "speed", "wheel_angle_rear", "gyro_z", "accelerometer_y":
            moved = (each[name].to_numpy()[:40] - each[name].iloc[0] for each in (early, late))
            assert next(moved) == pytest.approx(next(moved), abs=5e-3), name
        if "heading" in early:
            x, y, heading = late[["x", "y", "heading"]].iloc[25]
            start = -complex(x, y) * np.exp(-1j * heading)
            found = early[["x", "y", "heading"]].iloc[0].tolist()
            assert found == pytest.approx([start.real, start.imag, -heading], abs=1e-3)
