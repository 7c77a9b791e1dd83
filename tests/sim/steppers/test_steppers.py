"""Leaps, strides and plain steps against each other, and the rules that end a step."""

import math

import numpy as np
import pytest
from physics import (
    STEPPED_KINDS,
    converged,
    dive_case,
    drive,
    patched_case,
    rolling,
    stepped_case,
    stop,
    tolerance,
    world,
)

from brakelab.sim import Simulator
from brakelab.sim.engine.bullet import pybullet
from brakelab.worlds import World, typical


@pytest.mark.parametrize("kind", STEPPED_KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_leaps_match_plain_steps(seed, kind):
    keys, speed = stepped_case(seed, kind)
    leapt, stepped = stop(keys, speed), stop(keys, speed, timestep=0.0005)
    assert leapt.outcome == stepped.outcome
    if stepped.outcome == "safe":
        assert leapt.distance == pytest.approx(stepped.distance, abs=tolerance(stepped.distance))


def test_locked_rear_wheels_do_not_spin_the_robot():
    keys, speed = stepped_case(1022, "tall")
    assert stop(keys, speed, timestep=0.0005).distance == pytest.approx(stop(keys, speed).distance, abs=0.002)


def test_coarse_steps_are_not_short_by_half_a_step():
    assert stop({}, 3.0, timestep=1 / 60).distance == pytest.approx(rolling(3, 11, 0.08, 0.3), abs=0.002)


@pytest.mark.parametrize(("simulate", "seed"), [(stop, 0), (stop, 14), (stop, 1043), (drive, 3)])
def test_tall_robots_on_patches_match_converged_steps(simulate, seed):
    found, exact = simulate(*patched_case(seed)), converged(simulate, *patched_case(seed))
    assert found.outcome == exact.outcome
    assert found.distance == pytest.approx(exact.distance, abs=tolerance(exact.distance) / 4)


@pytest.mark.parametrize("seed", [1, 2])
def test_long_strides_follow_a_dive(seed):
    found, exact = (stop(*dive_case(seed), timestep=timestep, record=True) for timestep in (None, 1e-4))
    assert found.outcome == exact.outcome
    assert found.tilt == pytest.approx(exact.tilt, abs=0.002)
    assert found.distance == pytest.approx(exact.distance, abs=tolerance(exact.distance) / 4)
    assert found.time == pytest.approx(exact.time, abs=0.004)
    pitches = [
        each.trace.sample(200).pitch[: int(200 * min(found.time, exact.time))] for each in (found, exact)
    ]
    assert np.abs(pitches[1]).max() > 0.01
    assert pitches[0] == pytest.approx(pitches[1], abs=0.002)


@pytest.mark.parametrize("seed", [57, 92])
def test_a_robot_that_hangs_near_its_balance_keeps_the_tolerance(seed):
    keys, speed = dive_case(seed)
    coarse, fine = (stop(keys, speed, timestep=timestep).distance for timestep in (2e-4, 1e-4))
    # Plain steps err in proportion to their length.
    assert stop(keys, speed).distance == pytest.approx(2 * fine - coarse, abs=tolerance(fine) / 10)


def test_a_dive_takes_few_engine_steps(monkeypatch):
    steps, step = [], pybullet.stepSimulation
    monkeypatch.setattr(pybullet, "stepSimulation", lambda client: steps.append(step(client)))
    assert stop({"robot__com_height": 0.35, "brake__torque": 20.0}, 0.9).tilt > 0.55
    assert len(steps) < 40


@pytest.mark.parametrize(("seed", "most"), [(92, 110), (269, 200)])
def test_a_robot_that_hangs_and_then_rocks_takes_few_engine_steps_too(monkeypatch, seed, most):
    steps, step = [], pybullet.stepSimulation
    monkeypatch.setattr(pybullet, "stepSimulation", lambda client: steps.append(step(client)))
    assert stop(*dive_case(seed)).time > 2.5
    assert len(steps) < most


def test_strides_that_are_taken_back_leave_no_trace():
    keys = dive_case(3021)[0] | {"brake__deceleration": 10.0}  # its motors fall behind the ramp in the dive
    found = stop(keys, 2.3, record=True)
    assert np.diff([knot.time for knot in found.trace.knots]).min() >= 0
    assert found[:-1] == stop(keys, 2.3)[:-1]


def test_rocking_dies_away():
    keys = {"robot__com_height": 0.57, "robot__wheelbase": 0.38, "brake__torque": 56.0, "floor__slope": -4}
    with Simulator(world(**keys)) as simulator:
        motors = simulator.start(typical(simulator.world), 0.45, math.inf)
        motors.advance(4)
        assert motors.run.gauge.steepest > 0.02 and motors.parked and motors.run.state.level


@pytest.mark.parametrize(
    ("seed", "speed", "keys"),
    [
        # Motors that can barely follow their ramp, which the flywheels must not help.
        (3021, 2.3, {"brake__deceleration": 10.0, "robot__payload_height": 1.27}),
        # Locked wheels, which must not pass for rolling ones.
        (3146, 1.7275, {"brake__rise_time": 0.126, "floor__rolling_resistance": 0.0457, "floor__slope": 0.0}),
    ],
)
def test_a_dive_with_a_ramp_or_rolling_resistance_matches_plain_steps(seed, speed, keys):
    keys = dive_case(seed)[0] | keys
    assert stop(keys, speed).distance == pytest.approx(stop(keys, speed, timestep=1e-4).distance, abs=0.0005)


def test_a_plain_step_ends_at_the_edge_of_a_patch():
    patch = {"distance": 1.0, "length": 0.015, "friction": 0.05}  # shorter than a step
    keys = {"brake__torque": 100.0, "floor__patches": [patch]}
    assert stop(keys, 2.0, 1.05, 0.02).distance == pytest.approx(stop(keys, 2.0, 1.05).distance, abs=0.001)


@pytest.mark.parametrize("timestep", [None, 0.0005])
def test_the_hop_of_a_sudden_lock_tips_a_robot_that_barely_keeps_its_rear_down(timestep):
    robot = {"robot__mass": 25.0, "robot__wheelbase": 0.4, "robot__com_height": 0.8, "robot__wheel_mass": 1.2}
    keys = robot | {"brake__torque": 200.0, "floor__friction": 0.225}
    assert stop(keys, 4.0, timestep=timestep).outcome == "tipped"


def test_a_strongly_damped_wheel_is_damped_by_its_own_speed_in_a_dive():
    keys = {"robot__com_height": 0.35, "robot__wheel_mass": 0.01, "brake__torque": 0.0, "brake__damping": 0.6}
    # Steps of 0.02 ms follow the wheel's decay, so they do not take it for locked.
    assert stop(keys, 1.2).distance == pytest.approx(stop(keys, 1.2, timestep=2e-5).distance, abs=0.0005)


def test_later_commands_do_not_magnify_the_error_of_a_dive():
    sizes = {"mass": 2.965, "wheel_mass": 0.1482, "wheel_radius": 0.1514, "wheelbase": 1.004, "track": 0.9374}
    load = {"com_height": 0.2704, "payload": 8.355, "payload_height": 2.462}
    robot = {"drive": "tricycle", "max_speed": 5.0, "max_acceleration": 1.366, **sizes, **load}
    keys = {"robot": robot, "brake": {"torque": 3.653, "damping": 0.09902}, "floor": {"friction": 0.8828}}
    distances = []
    for timestep in (None, 5e-5):
        with Simulator(World.model_validate(keys), timestep) as simulator:
            driving = simulator.start(typical(simulator.world), 2.178, math.inf)
            for seconds, speed in [(0.2253, 0.8047), (0.2194, 1.536), (0.1012, 0), (0.1418, 1.65), (1, 0)]:
                driving.command(speed)
                driving.advance(driving.time + seconds)
            distances.append(driving.run.distance)
    assert distances[0] == pytest.approx(distances[1], rel=0.002)
