"""Files saved by a release open, whole, in every later one. Add fixtures; never regenerate them."""

import csv
import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

from brakelab.agent import evaluate, replay
from brakelab.learning import InputError, Model, read_stops
from brakelab.worlds import load_world

FIXTURES = Path(__file__).parent / "fixtures"


def holds(new, old):
    """Whether a file that was opened has all that it had. Later formats may add keys."""
    if isinstance(old, dict):
        return all(key == "format_version" or holds(new[key], part) for key, part in old.items())
    return all(map(holds, new, old)) and len(new) == len(old) if isinstance(old, list) else new == old


@pytest.mark.parametrize("name", ["v1", "v1-route", "v2"])
def test_a_world_keeps_every_key(name):
    file = FIXTURES / f"world-{name}.toml"
    assert holds(load_world(file).to_dict(), tomllib.loads(file.read_text("utf-8")))


@pytest.mark.parametrize("name", ["stops-v1-turning.csv", "stops-v2.csv"])
def test_a_turning_dataset_keeps_every_command_and_pose(name):
    with (FIXTURES / name).open() as file:
        rows = [row for row in csv.DictReader(file) if row["end_x"]]
    stops = read_stops(FIXTURES / name).turning
    names = "speed", "sideways_speed", "turn_rate", "end_x", "end_y", "end_heading"
    opened = np.c_[stops.speed, stops.sideways_speed, stops.turn_rate, stops.end][stops.ended]
    assert len(rows) > 8 and opened.tolist() == [[float(row.get(name, 0)) for name in names] for row in rows]


@pytest.mark.parametrize("name", ["stops-v1.csv", "stops-v1.parquet"])
def test_a_version_1_dataset_keeps_every_stop(name):
    with (FIXTURES / "stops-v1.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["distance"] or row["stopped"] == "false"]
    stops = read_stops(FIXTURES / name)
    assert stops.speed.tolist() == [float(row["speed"]) for row in rows]
    assert stops.distance.tolist() == [float(row["distance"] or "inf") for row in rows]
    assert stops.distance_upper.tolist() == [float(row["distance_upper"] or "inf") for row in rows]
    assert (stops.evidence.count, stops.evidence.wheels_only) == (23, True)


def test_a_version_1_stress_report_replays():
    assert replay(FIXTURES / "world-v1.toml", "reckless", crash=FIXTURES / "stress-v1.json").result.crashed


def test_a_version_2_stress_report_replays_and_knows_its_world():
    crash = FIXTURES / "stress-v2.json"
    assert replay(FIXTURES / "world-v1.toml", "reckless", crash=crash).result.crashed
    with pytest.raises(InputError, match=r"robot\.wheel_radius was"):
        replay(load_world(FIXTURES / "world-v1.toml", ["robot.wheel_radius=0.07"]), "reckless", crash=crash)


def test_a_version_3_stress_report_replays():
    assert replay(FIXTURES / "world-v2.toml", "reckless", crash=FIXTURES / "stress-v3.json").result.crashed


@pytest.mark.parametrize("name", ["v2", "v3", "v4", "v4-given"])
def test_a_model_keeps_every_part(name, tmp_path):
    file = FIXTURES / f"model-{name}.json"
    Model.load(file).save(tmp_path / "again.json")
    saved, again = (json.loads(path.read_bytes()) for path in (file, tmp_path / "again.json"))
    assert holds(again, saved)


def test_a_version_2_model_is_proven_in_its_world():
    model = Model.load(FIXTURES / "model-v2.json")
    assert evaluate("downhill", "safe", 1, model=model).summary()["policies"][0]["proven"]


def test_a_version_3_model_keeps_its_turns():
    model = Model.load(FIXTURES / "model-v3.json")
    assert model.sweeps.sides == "pooled"  # which files without that key did
    # Its robot needs 0.1 s and then 0.5 m/s² to stop from 0.22 m/s.
    front = model.swept_areas(0.5).area([(0, 0)], (0.22, 0.22), (0, 0))[:, 0].max()
    assert 0.07 < front < 0.1


def test_a_version_3_trend_opens_as_an_estimate_for_each_load(tmp_path):
    model = Model.load(FIXTURES / "model-v3-given.json")
    model.save(tmp_path / "again.json")
    assert Model.load(tmp_path / "again.json") == model
    with pytest.raises(InputError, match="fitted a trend"):
        model.limits(0.5, given={"load": 7})
    for load in (7, 50):  # from 1 m/s, its robot typically needs 0.08 m and 1/240 m for each kg
        spare = model.proof_or_estimate(given={"load": load}).distance(1) - 0.08 - (48 + load) / 240
        assert 0.033 < spare < 0.14


@pytest.mark.parametrize(
    ("name", "load", "given"),
    [("v4", 50, None), ("v4-given", 25, {"load": 7}), ("v4-given", 50, {"load": 50})],
)
def test_a_version_4_model_proves_a_close_bound(name, load, given):
    # From 1 m/s, its robot typically needs 0.08 m and 1/240 m for each kg. It carried up to 50 kg.
    # A range of loads covers the next one too, which for 7 kg ends at 25.
    room = Model.load(FIXTURES / f"model-{name}.json").limits(given=given).distance(1)
    assert 0 < room - 0.08 - (48 + load) / 240 < 0.1
