"""The drive, while it holds a speed."""

import math

import pytest
from physics import (
    stop,
    world,
)

from brakelab.sim import Simulator
from brakelab.worlds import WorldError, typical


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


@pytest.mark.parametrize("command", [(-0.5, 0.0), (0.5, 0.3)])
def test_a_run_toward_a_wall_refuses_to_reverse_or_turn(command):
    with Simulator(world()) as simulator:
        motors = simulator.start(typical(simulator.world), 0.0, 5.0)
        motors.command(*command)
        with pytest.raises(WorldError, match="`steer`"):
            motors.advance(1.0)


def test_the_path_of_a_straight_stop_gives_poses_if_it_was_recorded():
    keys = {"brake__torque": 0.05, "brake__damping": 0.02}  # the speed fades, which no cubic follows
    path = stop(keys, 2.0, record=True).path
    samples = path.sample(10)
    assert path.poses(samples.time)[:, 0] == pytest.approx(samples.position, abs=1e-9)
    with pytest.raises(WorldError, match="not recorded"):
        _ = stop(keys, 2.0).path


def test_the_slightest_turn_that_a_stop_starts_in_counts():
    with Simulator(world(robot__drive="differential", brake__latency=2.0)) as simulator:
        assert simulator.turning_stop(typical(simulator.world), 3.0, 0.002).end.y > 3.0 * 0.002 * 2.0**2 / 2
