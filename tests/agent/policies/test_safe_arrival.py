from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from brakelab.agent import evaluate
from brakelab.learning import Stops, fit
from brakelab.sim import measure
from brakelab.worlds import load_world

TUNED = Path(__file__).parents[4] / "shared/bench/tuned_policy.py"


@cache
def learned(name, *settings, stops=4000):
    played = load_world(name, settings)
    return played, fit(Stops.from_table(measure(played, stops)))


def play(played, model, episodes):
    return evaluate(played, "safe", episodes, model=model, task="approach").summary()["policies"][0]


@pytest.mark.skipif(not TUNED.exists(), reason="../shared/bench is missing")
def test_it_keeps_up_with_a_policy_tuned_by_hand():
    played, model = learned("wet-floor", stops=None)
    safe, tuned = evaluate(played, ["safe", f"{TUNED}:WetFloor"], 200, model=model, task="approach").scores
    assert safe.minus(tuned)["mean_speed"].mean > 0 and not safe.crashed.any()


@pytest.mark.parametrize(("bias", "arrives"), [(-0.12, True), (0.15, True), (-0.16, False)])
def test_it_arrives_at_all_but_the_rarest_biases(bias, arrives, caplog):
    played, model = learned("wet-floor", "sensor.range_bias={normal=[0,0.06]}", "task.time_limit=12")
    policy = evaluate(played, "safe", 1, model=model, task="approach").scores[0].policy
    assert not caplog.text
    outcomes = evaluate(load_world(played, {"sensor.range_bias": bias}), policy.function, 4, task="approach")
    assert set(outcomes.scores[0].columns["outcome"]) == {"safe" if arrives else "timeout"}


def test_it_warns_of_a_bias_that_keeps_it_away_and_the_advice_works(caplog):
    played, model = learned("wet-floor", "sensor.range_bias={normal=[0,0.12]}", "task.time_limit=8")
    summary = play(played, model, 30)
    [warning] = summary["warnings"]
    assert warning in caplog.text and "sensor.range_bias" in warning and summary["timeouts"] > 3
    advised = float(warning.partition("Set task.near to ")[2].split()[0])
    summary = play(load_world(played, {"task.near": advised}), model, 30)
    assert (summary["warnings"], summary["timeouts"]) == ([], 0)


def test_outliers_in_the_stops_do_not_slow_it_unless_they_are_unmarked(tmp_path):
    played, model = learned("wet-floor", "sensor.outlier_rate=0.05", "task.time_limit=5", "task.distance=3")
    model.save(tmp_path / "model.json")
    summary = play(played, tmp_path / "model.json", 10)
    assert summary["proven"] and not (summary["warnings"] or summary["timeouts"] or summary["crashes"])
    unmarked = play(played, replace(model, filtered=None), 3)
    assert "task.time_limit" in unmarked["warnings"][0] and unmarked["timeouts"] == 3


def test_only_the_simulator_may_mark_a_stop_as_an_outlier():
    table = measure(load_world("wet-floor", ["sensor.outlier_rate=0.2"]), 200)
    kept = Stops.from_table(table).filtered
    steady = [row for row in table.to_pylist() if not row["outlier"]]
    assert kept.distance == pytest.approx([row["true_distance"] for row in steady], abs=0.1)
    assert 140 < len(kept) < 180 and Stops.from_table(table.replace_schema_metadata()).filtered is None


def test_it_keeps_a_risk_that_latency_grip_and_bias_all_draw_on():
    drawn = ("brake.latency={normal=[0.15,0.05]}", "sensor.range_bias={normal=[0,0.03]}")
    played, model = learned(
        "wet-floor", *drawn, "sensor.range_noise=0", "task.near=0.02", "task.time_limit=4"
    )
    scores = evaluate(played, "safe", 200, model=model, task="approach", risk=0.2).scores[0]
    assert 0.02 < np.mean(scores.crashed) < 0.2
