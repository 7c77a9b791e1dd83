import shlex
from pathlib import Path

import pytest
from scipy.stats import binomtest

from brakelab.agent import PolicyError, evaluate
from brakelab.learning import InputError
from brakelab.worlds import load_world

CAUTIOUS = f"{Path(__file__).parents[3] / 'examples' / 'my_policy.py'}:cautious"


class Scripted:
    """Crashes in some episodes of `ice`, and crawls in the others."""

    def __init__(self, crashes=(), speed=0.1):
        self.crashes, self.speed, self.number = crashes, speed, -1

    def __call__(self, seen):
        self.number += 1
        return 3.0 if self.number in self.crashes else self.speed


@pytest.fixture(params=["earlier.csv", "earlier.parquet"])
def earlier(tmp_path, request):
    evaluate("ice", Scripted(range(3)), 40).save(tmp_path / request.param)
    return tmp_path / request.param


@pytest.mark.parametrize(("new", "mended"), [(0, 0), (0, 3), (4, 0), (5, 0), (9, 3), (10, 3)])
def test_it_fails_on_significantly_more_crashes(earlier, new, mended):
    done = evaluate("ice", Scripted(range(mended, 3 + new)), baseline=earlier)
    [paired], exact = done.comparisons, binomtest(new, new + mended or 1, alternative="greater").pvalue
    assert (sorted(paired.new_crashes), paired.mended_crashes) == (list(range(3, 3 + new)), mended)
    assert paired.p_value == pytest.approx(exact) and bool(done.failures()) == (new in (5, 10))


def test_it_fails_on_a_slowdown_that_fast_crashes_cannot_hide(earlier):
    def failures(speed, **options):
        return evaluate("ice", Scripted(range(6), speed), baseline=earlier, **options).failures()

    assert not failures(0.096) and not failures(0.09, max_slowdown=0.11)
    assert "6.0% slower" in failures(0.094)["Scripted"][0]


def test_an_episode_that_no_longer_arrives_has_lost_its_speed(tmp_path):
    world = load_world("lesson", {"task.time_limit": 1.5, "task.distance": 0.45, "brake.torque": 5})

    def parks(seen):
        return 0.3 * (seen.time < 0.75)

    evaluate(world, parks, 1, task="approach").save(earlier := tmp_path / "earlier.csv")
    [paired] = evaluate(world, lambda seen: 0.2, task="approach", baseline=earlier).comparisons
    assert paired.slowdown == 1


def test_what_it_cannot_judge_is_refused(earlier, tmp_path):
    for world, policies, options, words in [
        ("wet-floor", "reckless", {}, "another world: .*floor.friction"),
        ("ice", "reckless", {"task": "approach"}, "the task stop, not approach"),
        ("ice", "reckless", {"seed": 1}, "the seed 0, not 1"),
        ("ice", "reckless", {"n": 39}, "has 40 episodes"),
        ("ice", ["reckless", Scripted()], {}, "no policy 'reckless', but 'Scripted'"),
        ("ice", "reckless", {"max_slowdown": 5}, "max_slowdown"),
    ]:
        with pytest.raises(ValueError, match=words):
            evaluate(world, policies, baseline=earlier, **options)
    if earlier.suffix == ".csv":
        text = earlier.read_text()
        earlier.write_text(text + "\n\n")
        assert evaluate("ice", Scripted(range(4)), baseline=earlier).comparisons[0].new_crashes == [3]
        for damaged, words in (
            (text.rsplit("\n", 2)[0], "lacks episodes"),
            (text.replace("crash", "x"), "none of"),
        ):
            earlier.write_text(damaged)
            with pytest.raises(InputError, match=words):
                evaluate("ice", "reckless", baseline=earlier)
        (tmp_path / "earlier.csv.meta.json").unlink()
        with pytest.raises(InputError, match="no result of"):
            evaluate("ice", "reckless", baseline=earlier)


def test_the_command_lists_replays_that_crash_and_writes_a_page(cli):
    common = "evaluate", "wet-floor", "--seed", 3, "--set", "task.distance={uniform = [1, 2]}"
    cli(*common, "--policy", CAUTIOUS, "-n", 50, "-o", "earlier.csv")
    done = cli(*common, "--policy", "textbook", "--set", "description=<b>", "--baseline", "earlier.csv")
    worse = cli(*common, "--policy", "reckless", "--baseline", "earlier.csv", "--report", "page.html")
    assert "against" in done.out and worse.status == 1 and "crashes more than the baseline" in worse.err
    command = next(line for line in worse.out.splitlines() if line.startswith("brakelab replay"))
    replayed = cli(*shlex.split(command)[1:], "--json").json
    assert replayed["outcome"] == "crash" and 1 < replayed["free_distance"] < 2
    page = Path("page.html").read_text()
    assert "<h1>Failed</h1>" in page and f"crash at {replayed['impact_speed']:.2f} m/s" in page


CLOSING = """
from pathlib import Path

class Each:
    def __call__(self, seen):
        return 0.1

    def close(self):
        with Path(f"{type(self).__name__}.log").open("a") as log:
            log.write("x")

class Once(Each):
    pass

once = Once()
"""


def test_a_policy_is_closed_after_its_last_episode(cli):
    Path("closing.py").write_text(CLOSING)
    assert (
        cli("evaluate", "ice", "--policy", "closing.py:Each", "--policy", "closing.py:once", "-n", 40).status
        == 0
    )
    assert (Path("Each.log").read_text(), Path("Once.log").read_text()) == ("x" * 40, "x")
    policy, closed_after = Scripted(), []
    policy.close = lambda: closed_after.append(policy.number)
    evaluate("ice", policy, 40)
    assert closed_after == [39]
    policy.close = lambda: 1 / 0
    with pytest.raises(PolicyError, match=r"ZeroDivisionError in close\(\)"):
        evaluate("ice", policy, 1)
