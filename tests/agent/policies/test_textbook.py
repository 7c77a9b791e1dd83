import pytest
from physics import G, world

from brakelab.agent import evaluate, replay


@pytest.mark.parametrize(
    ("keys", "reaction", "deceleration"),
    [
        ({"brake__deceleration": 0.8, "robot__payload": 30.0}, 0.1, 0.8),
        ({"brake__deceleration": 0.8, "brake__rise_time": 0.4}, 0.3, 0.8),
        ({"brake__torque": 1e4, "floor__friction": 0.4, "floor__sliding_share": 0.5}, 0.1, 0.2 * G),
        ({"brake__torque": 0.0, "floor__rolling_resistance": 0.05}, 0.1, 0.05 * G * 11 / 11.5),
    ],
)
def test_the_textbook_rule_knows_each_kind_of_brake(keys, reaction, deceleration):
    speed = replay(world(**keys, brake__latency=0.1, task__distance=1.2), "textbook").result.speed
    assert speed * reaction + speed**2 / (2 * deceleration) == pytest.approx(1.0, rel=0.003)


@pytest.mark.parametrize(("slope", "rise_time"), [(4.0, 1.0), (6.0, 2.0)])
def test_it_allows_for_the_speed_that_a_descent_adds_while_the_brake_rises(slope, rise_time):
    descent = world(floor__slope=slope, brake__rise_time=rise_time, task__distance={"uniform": [2.5, 5.0]})
    assert evaluate(descent, "textbook", 20).scores[0].columns["clearance"] == pytest.approx(0.2, abs=0.01)
