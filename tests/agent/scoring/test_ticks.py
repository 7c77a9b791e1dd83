import gymnasium
import numpy as np
import pyarrow.parquet as pq
import pytest
from physics import world

from brakelab.agent import PolicyError, evaluate
from brakelab.learning import InputError
from brakelab.worlds import load_world

SHORT = world(
    task__time_limit=2.0,
    task__distance={"uniform": [0.5, 3.0]},
    task__known=["robot.payload"],
    robot__payload={"uniform": [0.0, 5.0]},
    sensor__range_noise=0.01,
)


@pytest.mark.parametrize("task", ["stop", "approach"])
def test_ticks_are_the_transitions_that_gymnasium_gives(task, tmp_path):
    done = evaluate(SHORT, [lambda seen: 9, "textbook"], 8, task=task, traces=tmp_path / "out")
    rows = pq.read_table(tmp_path / "out").to_pylist()
    names = ("obs_distance", "obs_speed", "obs_age", "obs_wheel_speed")
    with gymnasium.make(f"brakelab/{task.title()}-v0", world=SHORT, wheel_speed=True) as env:
        for row in rows:
            if row["step"] == 0:
                seen, _ = env.reset(seed=0, options={"episode": row["episode"], "stream": "evaluate"})
            assert seen == pytest.approx([row[name] for name in (*names, "robot.payload")], abs=1e-6)
            seen, *told, info = env.step(np.array([row["action"]]))
            assert told == [row["reward"], row["terminated"], row["truncated"]]
            assert (info["cost"], info["outcome"] or None) == (row["cost"], row["outcome"])
            assert seen[:4] == pytest.approx([row[f"next_{name}"] for name in names], abs=1e-6)
    assert sum(row["cost"] == 1 for row in rows) == sum(each.crashed.sum() for each in done.scores) > 0
    assert sum(row["outcome"] is not None for row in rows) == 16
    assert max(row["action"] for row in rows) == SHORT.robot.max_speed


def test_ticks_of_a_route_hold_the_very_vectors_of_the_environment(tmp_path):
    keys = {"lidars.0.range": [0.9, 3], "task.time_limit": 2, "task.known": ["brake.deceleration"]}
    evaluate(load_world("corner", keys), "reckless", 1, task="route", traces=tmp_path)
    with gymnasium.make("brakelab/Route-v0", settings=keys) as env:
        seen, _ = env.reset(seed=0, options={"episode": 0, "stream": "evaluate"})
        assert {0, 3} < set(seen[5:])  # beams that are too near, and others that meet nothing
        for row in pq.read_table(tmp_path).to_pylist():
            assert seen.tolist() == row["observation"] and seen[5:-1].tolist() == row["obs_ranges"]
            seen = env.step(np.array(row["action"]))[0]
            assert seen.tolist() == row["next_observation"]


def test_ticks_are_not_replaced_unasked_and_not_left_half_written(tmp_path):
    evaluate(SHORT, "reckless", 3, traces=tmp_path)
    with pytest.raises(InputError, match="already exists"):
        evaluate(SHORT, "reckless", 4, traces=tmp_path)
    answers = iter([1.0] * 30)
    with pytest.raises(PolicyError):
        evaluate(SHORT, lambda seen: next(answers), 64, traces=tmp_path, force=True)
    assert len(pq.read_table(tmp_path)) == 3


def test_wide_ticks_are_written_in_small_groups_and_too_many_are_refused(tmp_path):
    wide = load_world("corner", {"lidars.0.beams": 20_000, "task.time_limit": 8})
    evaluate(wide, lambda seen: 0, 3, task="route", traces=tmp_path)
    file = pq.ParquetFile(tmp_path / "ticks.parquet")
    assert file.read(["step"])["step"].to_pylist() == [*range(80)] * 3
    assert file.num_row_groups > 1 and file.read_row_group(0).nbytes < 25e6
    with pytest.raises(InputError, match=r"limit of 50,000,000\. Lower task\.time_limit"):
        evaluate(load_world(wide, {"task.time_limit": 300}), "reckless", task="route", traces=tmp_path / "b")
