"""The gate, given policies whose crashes are placed on purpose."""

from itertools import count

import pytest
from physics import world

from brakelab.agent import evaluate

EPISODES = 1000
ROOMS = world(task__distance={"uniform": [0.5, 1.5]})
SAFE, TOO_FAST = 0.5, 3.0


def failures(policy, max_crash_rate, episodes=EPISODES, played=ROOMS, **options):
    result = evaluate(played, policy, episodes, max_crash_rate=max_crash_rate, **options)
    return " ".join(reason for reasons in result.failures().values() for reason in reasons)


def test_a_few_episodes_without_a_crash_show_too_little():
    # A policy that crashes once in 100 gets through 298 episodes more often than one time in 20.
    assert failures(lambda _: SAFE, 0.01, 298)
    assert not failures(lambda _: SAFE, 0.01, 299)


@pytest.mark.parametrize(
    ("below", "every"), [(0.55, 2), (0.7, 5)], ids=["a narrow band, badly", "a wide band, mildly"]
)
def test_crashes_at_some_distances_fail_though_the_mean_is_low(below, every):
    calls = count()

    def policy(seen):
        return TOO_FAST if seen.distance < below and next(calls) % every == 0 else SAFE

    reasons = failures(policy, 0.12)
    assert "significantly over" in reasons and "not under" not in reasons


def test_a_policy_that_drives_briskly_but_never_arrives_fails():
    far = world(task__distance=50.0, task__time_limit=1.0)
    assert "no progress" in failures(lambda _: SAFE, 0.5, 10, far, task="approach")
