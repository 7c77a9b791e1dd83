import hashlib
import json
from importlib import import_module
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brakelab.agent import benchmark, evaluate
from brakelab.agent.scoring.scores import Scores
from brakelab.learning import InputError
from brakelab.worlds import load_world

suite = import_module("brakelab.agent.scoring.benchmark")
DIGESTS = {1: "f0edd777ef8a88ff"}
EPISODE = st.tuples(st.sampled_from(["safe"] * 6 + ["timeout", "crash", "tipped"]), st.floats(0.01, 50))
RUN = st.lists(EPISODE, min_size=40, max_size=40)


def scores(episodes):
    outcomes, speeds = zip(*episodes, strict=True)
    return Scores(None, {"outcome": np.array(outcomes), "speed": np.array(speeds)}, {})


def test_a_version_of_the_suite_never_changes():
    """If this fails, raise the version in suite.toml, and measure the manual's table again."""
    loaded = (load_world(each.world, each.settings) for each in suite.CASES)
    worlds = [each.model_dump(exclude_unset=True, exclude={"description"}) for each in loaded]
    content = json.dumps([suite.SUITE, worlds], sort_keys=True)
    assert hashlib.sha256(content.encode()).hexdigest()[:16] == DIGESTS[suite.SUITE["version"]]


def test_each_task_has_worlds_to_train_and_to_test_on_that_fit_one_agent():
    assert len({each.world for each in suite.CASES}) == len(suite.CASES)
    for task in "stop", "approach", "route":
        cases, shapes = [each for each in suite.CASES if each.task == task], set()
        for case in cases:
            with gymnasium.make(
                f"brakelab/{task.title()}-v0", world=case.world, settings=case.settings
            ) as env:
                shapes.add((env.observation_space.shape, env.action_space.shape))
        assert len(shapes) == 1 and {each.split for each in cases} == {"train", "test"}


@given(RUN, RUN, st.dictionaries(st.integers(0, 39), st.floats(0, 50), max_size=3))
def test_crashing_more_never_raises_a_score(own, safe, crashes):
    reference = scores([("safe", 1.0), *safe[1:]])
    worse = [("crash", crashes[number]) if number in crashes else each for number, each in enumerate(own)]
    assert 0 <= suite.case_score(scores(worse), reference) <= suite.case_score(scores(own), reference)
    assert suite.case_score(reference, reference) == 1


def test_no_speed_buys_back_a_crash_that_safe_does_not_have():
    safe = scores([("safe", 1.0)] * 100)
    assert suite.case_score(scores([("safe", 1.5)] * 100), safe) == 1.5
    assert suite.case_score(scores([("safe", 50.0)] * 99 + [("crash", 50.0)]), safe) == pytest.approx(0.8)
    assert suite.case_score(scores([("timeout", 0.9)] * 100), safe) == 0


@pytest.fixture
def small(monkeypatch):
    cases = (
        suite.SuiteCase("lesson", {}, "approach", "train", 1, 4, 800),
        suite.SuiteCase("wet-floor", {"brake.latency": 0.2}, "stop", "test", 1, 50, 800),
        suite.SuiteCase("corner", {"scene": {"route": [[0, 0], [1.5, 0]]}}, "route", "test", 1, 1, 500),
    )
    monkeypatch.setattr(suite, "CASES", cases)


def test_the_command_records_all_that_it_takes_to_repeat_a_row(small, cli):
    Path("<i>.py").write_text("def slow(seen):\n    return 0.5 if seen.task == 'stop' else 0.1\n")
    nav2 = Path(__file__).parents[3] / "examples" / "nav2_params.yaml"
    result = cli("benchmark", "--policy", "<i>.py:slow", "--policy", nav2, "-o", "page.html", "--json").json
    safe, slow, file = result["policies"]
    assert (safe["score"], [row["world"] for row in file["worlds"]]) == (1, ["corner"])
    assert file["score"] == file["worlds"][0]["score"] / 2 > 0
    assert slow["sha256"] == hashlib.sha256(Path("<i>.py").read_bytes()).hexdigest()
    assert slow["worlds"][1]["speed_share"] == pytest.approx(0.5 / safe["worlds"][1]["mean_speed"])
    case = result["suite"]["cases"][1]
    world = load_world(case["world"], case["settings"])
    again = evaluate(world, lambda seen: 0.5, case["episodes"], task=case["task"], seed=case["seed"])
    assert again.summary()["policies"][0]["crash_rate_upper"] == slow["worlds"][1]["crash_rate_upper"]
    page = Path("page.html").read_text()
    assert "&lt;i&gt;.py:slow" in page and "<i>" not in page and page.count("data:image/png") == 2
    assert "already exists" in cli("benchmark", "--policy", "safe", "-o", "page.html").err
    assert "does not exist" in cli("benchmark", "--policy", "none.yaml").err


def test_a_policy_stays_open_through_all_the_worlds(small):
    class Counting:
        closed = 0

        def __call__(self, seen):
            assert not self.closed
            return 9

        def close(self):
            self.closed += 1

    result = benchmark(policy := Counting())
    assert policy.closed == 1 and "wet-floor (stop, test)" in repr(result)
    with pytest.raises(InputError, match="one name"):
        benchmark([lambda seen: 1, lambda seen: 2], task="stop")
