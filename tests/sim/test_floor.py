"""Patches: where they are felt, and what stands in for them on an open floor."""

import pytest
from physics import (
    G,
    skidding,
    stop,
)


def test_a_patch_is_felt_by_each_axle_in_turn():
    patch = {"distance": 0.0, "length": 9.5, "friction": 0.1}
    keys = {
        "brake__torque": 10_000.0,
        "robot__com_height": 0.001,
        "floor__friction": 0.5,
        "floor__patches": [patch],
    }
    # With no load transfer each axle carries half. The front one is 0.08 m behind the bumper.
    energy = 3.0**2 / 2 - G * (0.5 * 0.58 + 0.3 * 0.32)
    expected = 0.9 + energy / (0.1 * G)
    assert stop(keys, 3.0, 10.0).distance == pytest.approx(expected, abs=0.01)
    assert stop(keys, 3.0, 10.0, 0.0002).distance == pytest.approx(stop(keys, 3.0, 10.0).distance, abs=0.004)
    assert stop(keys, 3.0).distance == pytest.approx(skidding(3.0, 0.1), abs=0.002)


def test_a_robot_that_dives_feels_the_floor_under_its_wheels_and_not_under_its_nose():
    keys = {"robot__com_height": 0.6, "brake__torque": 100.0}
    dive = stop(keys, 0.7, record=True)
    assert dive.outcome == "safe" and dive.trace.sample(100).position.max() > 0.04
    # The front wheels start 0.08 m behind the bumper and stay there, while the body swings over the ice.
    ice = {"distance": 0.0, "length": 1.06, "friction": 0.01}
    assert stop(keys | {"floor__patches": [ice]}, 0.7, 1.0).distance == pytest.approx(dive.distance, abs=1e-4)


def test_a_patch_never_flatters_a_measurement():
    tall = {"robot__com_height": 0.4, "brake__torque": 5.0, "floor__patches": [{"friction": 0.2}]}
    assert stop(tall, 2.0).outcome == "tipped"
    climb = {"brake__torque": 0.1, "brake__latency": 0.3, "floor__slope": -10.0}
    assert stop(climb | {"floor__patches": [{"friction": 0.1}]}, 1.0).distance >= stop(climb, 1.0).distance
