"""A drive that ramps down more gently, or harder, in reverse."""

import pytest
from physics import rolling, world

from brakelab.sim import Simulator, measure
from brakelab.worlds import typical

RAMP = {"robot__drive": "differential", "brake__deceleration": 2.0, "brake__latency": 0.1}
HALF_TRACK = 0.19


def stop(speed, turn_rate=0.0, **keys):
    with Simulator(world(**keys)) as simulator:
        return simulator.turning_stop(typical(simulator.world), speed, turn_rate)


@pytest.mark.parametrize("turn_ramp", [{}, {"brake__turn_deceleration": 3.0}])
@pytest.mark.parametrize("reverse", [0.25, 2.5])
def test_only_a_stop_in_reverse_takes_its_ramp(reverse, turn_ramp):
    keys = RAMP | turn_ramp | {"brake__reverse_deceleration": reverse}
    assert stop(-0.5, **keys).end.x == pytest.approx(-0.05 - 0.125 / reverse, abs=0.001)
    for command in ((0.5, 0.0), (0.1, 1.0), (0.0, 1.0)):
        assert stop(*command, **keys).end == pytest.approx(stop(*command, **RAMP | turn_ramp).end, abs=1e-6)


@pytest.mark.parametrize("speed", [-0.01, -0.5])
def test_a_turn_in_reverse_keeps_its_arc(speed):
    seconds = 0.1 + (-speed / 0.25 + HALF_TRACK / 2.0) / 2
    found = stop(speed, 1.0, **RAMP, brake__reverse_deceleration=0.25)
    assert (found.distance, found.end.heading) == pytest.approx((-speed * seconds, seconds), abs=0.002)


def test_a_friction_brake_limits_the_ramp_in_reverse():
    assert stop(-1.0, brake__reverse_deceleration=0.5).distance == pytest.approx(1.0, abs=0.002)
    by_torque = rolling(1.0, 11, 0.08, 0.3)
    assert stop(-1.0, brake__reverse_deceleration=5.0).distance == pytest.approx(by_torque, abs=0.002)


def test_a_robot_that_changes_direction_takes_each_ramp_in_turn():
    with Simulator(world(**RAMP, brake__reverse_deceleration=0.25)) as simulator:
        drive = simulator.steer(typical(simulator.world), -0.5)
        for command, until, speed in (
            (-0.3, 0.5, -0.4),
            (1.0, 1.1, -0.25),
            (1.0, 4.0, 1.0),
            (-1.0, 4.4, 0.4),
        ):
            drive.command(command)
            drive.advance(until)
            assert drive.speed == pytest.approx(speed, abs=0.002)


@pytest.mark.parametrize("key", ["brake.deceleration", "brake.reverse_deceleration"])
def test_a_stop_in_reverse_follows_the_ramp_that_is_drawn(key):
    stops = measure(world(**{key: {"uniform": [0.3, 1.0]}}), speeds=[-0.3] * 5, turn_rates=[0.0] * 5)
    assert stops["true_distance"].to_numpy() == pytest.approx(0.045 / stops[key].to_numpy(), abs=0.001)
    assert [name for name in stops.column_names if name.startswith("brake.")] == [key]
