"""What simulated stops prove, and where."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from brakelab.agent import evaluate
from brakelab.learning import Stops, fit
from brakelab.sim import measure
from brakelab.worlds import World, load_world

EXPORT = (
    "export",
    "model.json",
    "--format",
    "table",
    "--reaction-time",
    0.1,
    "--margin",
    0.1,
    "-o",
    "out.csv",
)
MATS = {
    "robot": {"mass": 25.0, "wheelbase": 0.4, "com_height": 0.4, "max_speed": 1.55},
    "brake": {"latency": 0.08, "torque": 20.0},
    "floor": {"friction": {"choice": [0.4] * 9 + [0.7]}},
}


def learn(cli, name="stops.csv", n=700):
    assert cli("measure", "downhill", "-n", n, "-o", name).status == 0
    assert cli("fit", name, "-o", "model.json").status == 0


def safe_in(world, model, settings=None):
    return evaluate(load_world(world, settings), "safe", 1, model=model).summary()["policies"][0]


@pytest.mark.parametrize("name", ["stops.csv", "stops.parquet"])
def test_simulated_stops_prove_their_own_world_and_no_real_robot(cli, name):
    learn(cli, name)
    assert cli("speed", "model.json", 1, "--json").json["proven"]
    assert safe_in("downhill", "model.json", {"task.distance": 2.0, "description": "Another"})["proven"]
    refused = cli(*EXPORT)
    assert refused.status == 2 and "simulated" in refused.err and "--accept-unproven" in refused.err
    assert cli(*EXPORT, "--accept-unproven").status == 0
    first = pd.read_csv("out.csv").iloc[0]
    assert not first.proven and "simulated" in first.evidence and "Proven" not in first.assumptions


@pytest.mark.parametrize("change", [{"floor.slope": 7.0}, {"sensor.range_bias": 0.1}, {"robot.payload": 5.0}])
def test_a_model_is_not_proven_in_another_world(change):
    scored = safe_in("downhill", fit(Stops.from_table(measure("downhill", 400))), change)
    assert not scored["proven"] and next(iter(change)) in scored["assumptions"][0]


def test_a_copy_without_its_record_is_still_simulated_and_of_no_known_world(cli):
    learn(cli)
    shutil.copy("stops.csv", "copy.csv")
    cli("fit", "copy.csv", "-o", "model.json", "--force")
    assert cli(*EXPORT).status == 2
    assert not safe_in("downhill", "model.json")["proven"]


def test_stops_that_were_sifted_no_longer_stand_for_their_world():
    table = measure("downhill", 700)
    gentle = table.filter([slope < 5 for slope in table["floor.slope"].to_pylist()])
    assert not safe_in("downhill", fit(Stops.from_table(gentle)))["proven"]


def test_stops_from_before_tilt_was_recorded_stand_for_no_world():
    table = measure("downhill", 400)
    assert safe_in("downhill", fit(Stops.from_table(table)))["proven"]
    assert not safe_in("downhill", fit(Stops.from_table(table.drop_columns("tilt"))))["proven"]


def test_a_model_of_format_1_does_not_pass_for_real(cli):
    learn(cli)
    saved = json.loads(Path("model.json").read_text("utf-8")) | {"format_version": 1}
    Path("model.json").write_text(json.dumps(saved), "utf-8")
    assert cli("speed", "model.json", 1).status == 0
    assert "Fit them again" in cli(*EXPORT).err


@pytest.mark.parametrize("command", [("evaluate", "-n", 5), ("stress", "-n", 5), ("replay",)])
def test_an_estimate_may_drive_but_is_labelled(cli, command):
    learn(cli, n=50)
    arguments = (*command, "downhill", "--policy", "safe", "--model", "model.json")
    assert "safe: Not proven: a risk of 1% takes 299 stops" in cli(*arguments).out
    printed = cli(*arguments, "--json").json
    assert printed.get("policies", [printed])[0]["proven"] is False


def test_slower_stops_do_not_prove_a_speed_that_tips():
    world = load_world(World(), MATS)
    table = measure(world, 500, speed_range=(0.1, 1.5))
    assert not any(table["tipped"].to_pylist())
    assert 0 < fit(Stops.from_table(table)).limits().speed(99) < 0.6


def test_tilt_is_that_on_the_grippiest_floor():
    world = load_world(World(), MATS | {"floor": {"friction": 0.45, "patches": [{"friction": 0.1}]}})
    assert measure(world, speeds=[1.0])["tilt"][0].as_py() == pytest.approx(0.45, abs=0.06)
