"""The drive, while it holds a speed."""

import math

import pytest
from physics import (
    stop,
    world,
)

from brakelab.sim import Simulator
from brakelab.worlds import typical


def test_a_drive_that_regains_its_grip_holds_the_speed_that_it_had():
    with Simulator(world()) as simulator:
        motors = simulator.start(typical(simulator.world), 1.0, math.inf)
        state = motors.run.state
        state.speeds.tyres = [0.0, 0.0]
        motors.controller.hold(1.0)
    assert [state.speeds.forward, *state.speeds.tyres] == pytest.approx([1, 1, 1], abs=1e-4)


def test_a_robot_that_cannot_stand_on_the_slope_tips_while_it_waits_for_the_brake():
    assert (
        stop({"floor__slope": -20.0, "brake__latency": 1.0, "robot__com_height": 0.6}, 2.0).outcome
        == "tipped"
    )
