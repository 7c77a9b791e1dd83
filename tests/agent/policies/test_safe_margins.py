"""Each world here is plain but for one hazard, so that one margin of `safe` is all that prevents a crash."""

from functools import cache

import pytest
from physics import world

from brakelab.agent import evaluate
from brakelab.learning import Stops, fit
from brakelab.sim import measure

PLAIN = {"robot__max_speed": 1.0, "robot__max_acceleration": 4.0, "brake__torque": 1.0}
SHORT_RUN = {"task__distance": {"uniform": [0.6, 0.9]}, "task__time_limit": 3.0, "task__near": 0.02}


def learn(keys):
    return fit(Stops.from_table(measure(world(**PLAIN | keys), 1500)))


@cache
def exact_model():
    """Stops read by a perfect sensor, so the bound has no slack to hide a missing margin."""
    return learn({})


def crash_rate(keys, model, episodes=20, **options):
    played = world(**PLAIN | SHORT_RUN | keys)
    scores = evaluate(played, "safe", episodes, model=model, **{"task": "approach"} | options).scores[0]
    assert scores.columns["speed"].mean() > 0.05, "standing still proves nothing"
    return scores.crashed.mean()


def test_a_floor_that_is_slippery_once_in_fifteen_is_allowed_for():
    keys = {"brake__torque": 1e4, "floor__friction": {"choice": [0.15] + [0.8] * 14}}
    assert crash_rate(keys, learn(keys), 150) <= 0.01


OBSTACLE = {"task__distance": 5.0, "obstacle": {"distance": 0.15, "after": {"uniform": [0.3, 0.6]}}}
HAZARDS = {
    "noisy readings": {"sensor__range_noise": 0.02},
    "noise that grows with range": {"sensor__noise_per_metre": 0.1},
    "outliers": {"sensor__outlier_rate": 0.1, "sensor__rate": 50.0},
    "rounded readings": {"sensor__quantisation": 0.1},
    "slow control": {"task__control_rate": 2.0},
    "late readings": {"sensor__delay": 0.3},
    "lost readings": {"sensor__dropout_rate": 0.6},
    "an obstacle steps out": OBSTACLE,
}


@pytest.mark.parametrize("hazard", HAZARDS)
def test_a_hazard_that_the_stops_do_not_show_is_allowed_for(hazard):
    assert crash_rate(HAZARDS[hazard], exact_model()) == 0


@pytest.mark.parametrize(
    "keys",
    [
        {"sensor__speed_error": 0.3, "sensor__delay": 0.3},
        {"sensor__range_bias": {"uniform": [0.0, 0.1]}, "task__near": 0.001},
        {"sensor__range_bias": -0.08} | OBSTACLE,
        {"brake__latency": 0.2, "task__control_rate": 3.0},
    ],
    ids=["speedometer reads low", "unknown bias", "short bias and an obstacle", "late brake"],
)
def test_a_hazard_that_the_stops_show_only_in_part_is_allowed_for(keys):
    assert crash_rate(keys, learn(keys)) == 0


def test_a_long_wait_at_the_wall_gives_the_noise_many_chances():
    keys = {"sensor__range_noise": 0.02, "task__distance": 0.8, "task__time_limit": 12.0, "task__near": 1e-4}
    assert crash_rate(keys, exact_model(), 10, risk=0.5) == 0


def test_a_single_choice_of_speed_leaves_room_for_an_obstacle():
    assert crash_rate(OBSTACLE | {"obstacle": {"distance": 0.08}}, exact_model(), task="stop") == 0
