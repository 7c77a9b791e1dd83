import math
import threading

import numpy as np
import pandas as pd
import pytest
from physics import world
from scipy import stats

from brakelab.agent import PolicyError, evaluate, replay, run
from brakelab.agent.intervals import rate_difference_interval, upper_bound
from brakelab.agent.tasks.episodes import score
from brakelab.common.errors import JobError

DECELERATION = 4 * 0.3 / 0.08 / 11.5


def within(share):
    """A policy that plans to use this share of the room."""
    return lambda seen: math.sqrt(2 * DECELERATION * share * max(seen.distance, 0))


@pytest.fixture(scope="module")
def wet():
    return run("wet-floor", stops=3000)


def by_name(summary):
    return {each["name"]: each for each in summary["policies"]}


def test_the_main_job_writes_everything(cli, tmp_path):
    summary = cli("run", "-o", "out", "--json").json
    policies = by_name(summary)
    assert summary["model"]["n"] == 20_000 and set(policies) == {"safe", "line", "textbook", "reckless"}
    assert policies["line"]["crashes"] == 0 and policies["reckless"]["crash_rate"] > 0.3
    assert len(pd.read_csv(tmp_path / "out/episodes.csv")) == 4000
    assert [path.read_bytes()[1:4] for path in (tmp_path / "out").glob("*.png")] == [b"PNG"] * 4
    again = cli("run", "-o", "out")
    assert again.status == 2 and "--force" in again.err


def test_on_a_wet_floor_the_line_fails_and_safe_holds(wet):
    policies = by_name(wet.summary())
    assert policies["line"]["crash_rate"] > 0.1 and policies["safe"]["crash_rate_upper"] < 0.01
    assert policies["safe"]["proven"] and policies["safe"]["mean_speed"] > 1.9
    shared = policies["line"]["crashes_share"][0]
    assert (shared["key"], shared["leaning"]) == ("floor.friction", "low")


def test_any_episode_replays_alone(wet):
    row = wet.evaluation.table().to_pylist()[1000 + (number := wet.evaluation.scores[1].worst_episodes()[0])]
    alone = replay("wet-floor", "line", number, model=wet.model)
    assert row == {"policy": "line", "episode": number, **alone.result.row(), **alone.drawn}
    assert alone.samples(100).position[-1] == pytest.approx(row["free_distance"], abs=1e-5)


def test_episodes_are_not_the_measured_stops(wet):
    assert not set(wet.table["floor.friction"].to_pylist()) & set(
        wet.evaluation.scores[0].drawn["floor.friction"]
    )


def test_the_crash_rate_matches_the_exact_probability():
    # At 2 m/s the stop is 1.533 m, and the wall is uniform on 0.5 to 3 m.
    scores = evaluate(world(robot__max_speed=2.0), "reckless", 2000).scores[0]
    distance = scores.columns["free_distance"]
    assert np.array_equal(scores.crashed, distance < 2 / DECELERATION)
    assert stats.binomtest(scores.crashed.sum(), 2000, (2 / DECELERATION - 0.5) / 2.5).pvalue > 0.01


@pytest.mark.parametrize(("crashes", "episodes"), [(0, 299), (3, 1000), (17, 40)])
def test_the_upper_bound_is_exact(crashes, episodes):
    assert stats.binom.cdf(crashes, episodes, upper_bound(crashes, episodes)) == pytest.approx(0.05)


def test_paired_intervals_cover_the_true_difference():
    counts = np.random.default_rng(0).multinomial(200, [0.03, 0.005, 0.965], 400)
    intervals = np.array([rate_difference_interval(first, second, 200) for first, second, _ in counts])
    assert np.mean((intervals[:, 0] <= 0.025) & (intervals[:, 1] >= 0.025)) >= 0.95


def test_differences_are_paired():
    noisy = world(sensor__range_noise=0.05)
    slow, fast = evaluate(noisy, [within(0.5), within(0.9)], 200).scores
    difference = fast.minus(slow)["mean_speed"]
    reference = stats.ttest_rel(fast.columns["speed"], slow.columns["speed"]).confidence_interval()
    assert difference.interval == pytest.approx(tuple(reference))


def test_the_score_ranks_outcomes():
    ranked = [
        ("crash", 3, 2),
        ("crash", 3, 0.01),
        ("timeout", 0, 0),
        ("safe", 0, 0),
        ("safe", 1, 0),
        ("safe", 3, 0),
    ]
    assert (np.diff([score(*each, 3.0) for each in ranked]) > 0).all()
    assert score("tipped", 3, 0, 3.0) < score("timeout", 0, 0, 3.0)


def test_tipping_counts_as_a_crash():
    tall = world(robot__com_height=0.6, brake__torque=100.0, task__distance=20.0)
    evaluation = evaluate(tall, "reckless", 2)
    assert evaluation.summary()["policies"][0]["crashes"] == 2
    assert evaluation.table()["outcome"].to_pylist() == ["tipped"] * 2


def test_textbook_is_the_rule_with_typical_values():
    columns = evaluate(world(brake__latency=0.2), "textbook", 20).scores[0].columns
    speed = columns["speed"]
    assert speed * 0.2 + speed**2 / 2 / DECELERATION + 0.2 == pytest.approx(
        columns["free_distance"], abs=1e-4
    )


def test_speeds_out_of_range_are_clipped_and_counted():
    fast, backward = evaluate(world(), [lambda _: math.inf, lambda _: np.array([-1.0])], 5).summary()[
        "policies"
    ]
    assert (fast["mean_speed"], fast["clipped"], backward["mean_speed"], backward["clipped"]) == (3, 5, 0, 5)


def test_a_policy_with_state_starts_each_episode_afresh():
    class Counting:
        calls = 0

        def __call__(self, _):
            self.calls += 1
            return self.calls / 10

    class Resetting(Counting):
        def reset(self):
            self.calls = 0

    class OnlyResetting(Resetting):
        calls = None

    for scores in evaluate(world(), [Counting, Resetting(), OnlyResetting], 5).scores:
        assert list(scores.columns["speed"]) == [0.1] * 5


@pytest.mark.parametrize("answer", ["math.nan", "None", "'1.0'", "[1, 2]", "1 / 0", "exit(0)"])
def test_a_failing_policy_names_its_episode(cli, tmp_path, answer):
    (tmp_path / "p.py").write_text(
        f"import math\ndef f(seen):\n    return {answer} if seen.distance > 2.9 else 1"
    )
    first = int(np.argmax(evaluate(world(), "reckless", 200).scores[0].columns["free_distance"] > 2.9))
    result = cli("evaluate", "downhill", "--set", "sensor.range_noise=0", "--policy", "p.py:f", "-o", "e.csv")
    assert result.status == 2 and f"episode {first}" in result.err and "p.py:f" in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["p.py"]


def test_policies_in_two_folders_keep_their_own_modules(tmp_path):
    for folder, speed in (("old", 0.5), ("new", 1.5)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "params.py").write_text(f"SPEED = {speed}")
        (tmp_path / folder / "p.py").write_text("import params\ndef f(seen): return params.SPEED")
    for workers in (1, 2):
        evaluation = evaluate(
            world(), [f"{tmp_path}/{each}/p.py:f" for each in ("old", "new")], 4, workers=workers
        )
        assert [each["mean_speed"] for each in evaluation.summary()["policies"]] == [0.5, 1.5]


def test_a_file_need_not_travel_to_local_workers_and_a_callable_that_cannot_is_a_clear_error(cli, tmp_path):
    (tmp_path / "p.py").write_text(
        "import threading\nlock = threading.Lock()\ndef f(seen): return lock and 1"
    )
    assert cli("evaluate", "ice", "--policy", "p.py:f", "-n", 4, "--workers", 2).status == 0
    lock = threading.Lock()
    with pytest.raises(JobError, match="one worker"):
        evaluate("ice", lambda _: lock and 1, 4, workers=2)


def test_an_obstacle_counts_in_the_stop_task_and_caps_safe():
    scores = {each.policy.name: each for each in run("obstacle", stops=3000).evaluation.scores}
    assert scores["textbook"].crashed.mean() > 0.2 and scores["safe"].crashed.mean() < 0.01


def test_safe_holds_where_readings_are_rounded():
    coarse = world(robot__max_speed=1.0, sensor__quantisation=0.05)
    limits = run(coarse, stops=3000, episodes=1).model.limits()
    for distance in np.arange(0.03, 0.45, 0.004):
        assert limits.speed(round(distance / 0.05) * 0.05) ** 2 / 2 / DECELERATION <= distance


def test_a_failure_on_a_worker_is_the_same_error():
    with pytest.raises(PolicyError, match="ZeroDivisionError in episode 0"):
        evaluate(world(), lambda _: 1 / 0, 50, workers=2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--policy", "saef"], ["'saef'", "'safe'"]),
        (["--policy", "safe"], ["--model"]),
        (["--policy", "gone.py:f"], ["gone.py"]),
        (["--policy", "agent.py:spede"], ["'spede'", "'speed'"]),
        (["--policy", "agent.py"], ["file.py:function"]),
        (["--policy", "reckless", "--task", "aproach"], ["'approach'"]),
        (["--policy", "reckless", "-n", "0"], ["-n"]),
        (["--policy", "reckless", "--max-crash-rate", "1e-9"], ["stress"]),
        (["--policy", "reckless", "--max-crash-rate", "nan"], ["nan"]),
        (["--policy", "reckless", "-o", "e.txt"], ["e.txt"]),
    ],
)
def test_bad_options_exit_2(cli, tmp_path, arguments, words):
    (tmp_path / "agent.py").write_text("def speed(seen): return 1")
    result = cli("evaluate", "lesson", *arguments)
    assert result.status == 2 and all(word in result.err for word in words), result.err


def test_a_chatty_policy_and_its_name_stay_out_of_the_results(cli, tmp_path):
    (tmp_path / "=p.py").write_text(
        "import os\nprint('loading')\ndef f(seen):\n    os.write(1, b'x')\n    return 0.5"
    )
    assert cli("evaluate", "lesson", "--policy", "=p.py:f", "-n", 3, "-o", "e.csv", "--json").json["policies"]
    assert set(pd.read_csv(tmp_path / "e.csv")["policy"]) == {"'=p.py:f"}


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        ("(2.4 * seen.distance) ** 0.5", 0, ""),
        ("3", 1, "not under 0.02"),
        ("3 if seen.distance < 0.52 else (2.4 * seen.distance) ** 0.5", 1, "significantly over"),
        ("0", 1, "no progress"),
        ("0.01", 1, "no progress"),
    ],
)
def test_the_gate(cli, tmp_path, body, status, reason):
    (tmp_path / "p.py").write_text(f"def f(seen): return {body}")
    (tmp_path / "plain.toml").write_text("")
    result = cli("evaluate", "plain.toml", "--policy", "p.py:f", "--max-crash-rate", 0.02)
    assert result.status == status and reason in result.err
    assert result.err.count("Gate failed") == 1 or body == "3" or not status
