"""The simulator against closed-form physics and, where there is none, against plain small steps."""

import math
from pathlib import Path

import numpy as np
import pytest
from physics import (
    CLOSED_FORMS,
    STEPPED_KINDS,
    G,
    closed_form_case,
    converged,
    drive,
    patched_case,
    rolling,
    skid_deceleration,
    skidding,
    stepped_case,
    stop,
    tolerance,
    world,
)

from brakelab.sim import Simulator
from brakelab.worlds import typical

SEEDS = range(40)
WORLDS = Path(__file__).parent / "worlds"


@pytest.mark.parametrize("kind", CLOSED_FORMS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_stop_matches_its_closed_form(seed, kind):
    keys, speed, expected = closed_form_case(seed, kind)
    result = stop(keys, speed)
    assert result.outcome == "safe"
    assert result.distance == pytest.approx(expected, abs=tolerance(expected))


@pytest.mark.parametrize("kind", CLOSED_FORMS)
@pytest.mark.parametrize("seed", [0, 2, 3, 7])
def test_plain_steps_match_the_closed_form(seed, kind):
    keys, speed, expected = closed_form_case(seed, kind)
    assert stop(keys, speed, timestep=0.001).distance == pytest.approx(expected, abs=tolerance(expected))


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


def test_load_transfer_locks_the_rear_wheels_first():
    # The front wheels roll and give 2 τ/R. The rear ones skid under what load transfer leaves them.
    trace = stop({"brake__torque": 1.6}, 3.0, record=True).trace.sample(20)
    assert trace.slip[6] == pytest.approx([0, 1], abs=1e-6)
    expected = (2 * 1.6 / 0.08 + 0.8 * 11 * G / 2) / (11.25 + 0.8 * (11 * 0.08 + 0.25 * 0.08) / 0.32)
    assert (trace.speed[5] - trace.speed[6]) * 20 == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("timestep", [None, 0.001])
@pytest.mark.parametrize("kind", ["rolling", "skid"])
@pytest.mark.parametrize("seed", [1, 2, 3, 6, 7, 10])
def test_the_verdict_and_impact_are_right_beyond_the_tolerance(seed, kind, timestep):
    keys, speed, distance = closed_form_case(seed, kind)
    if timestep and distance > 15:
        keys, speed, distance = closed_form_case(0, kind)
    margin, coasted = 1.01 * tolerance(distance), speed * keys["brake__latency"]
    assert stop(keys, speed, distance + margin, timestep).outcome == "safe"
    for wall in (distance - margin, distance / 2, coasted / 2):
        if wall > 0:
            crash = stop(keys, speed, wall, timestep)
            assert crash.outcome == "crash"
            left = min((distance - wall) / (distance - coasted), 1)
            assert crash.impact_speed == pytest.approx(speed * math.sqrt(left), abs=0.05)


@pytest.mark.parametrize("timestep", [None, 1 / 60])
def test_a_fast_robot_cannot_jump_the_wall(timestep):
    crash = stop({}, 40.0, 1.0, timestep)
    assert (crash.outcome, crash.impact_speed) == ("crash", pytest.approx(40, abs=0.05))


def test_coarse_steps_are_not_short_by_half_a_step():
    assert stop({}, 3.0, timestep=1 / 60).distance == pytest.approx(rolling(3, 11, 0.08, 0.3), abs=0.002)


@pytest.mark.parametrize("timestep", [None, 0.002])
@pytest.mark.parametrize(
    "keys",
    [
        {"brake__torque": 0.0},
        {"floor__slope": 10.0},
        {"floor__slope": 10.0, "floor__friction": 0.1, "brake__torque": 100.0, "brake__latency": 0.1},
        {"floor__friction": 0.0},
        {"floor__slope": 3.0, "brake__torque": 0.0, "brake__damping": 0.05},
    ],
)
def test_a_robot_that_cannot_stop_is_reported(keys, timestep):
    assert stop(keys, 1.0, timestep=timestep).outcome == "timeout"
    assert stop(keys, 1.0, 3.0, timestep).outcome == "crash"


def test_a_runaway_skid_hits_at_the_closed_form_speed():
    keys = {"floor__slope": 10.0, "floor__friction": 0.1, "brake__torque": 100.0}
    expected = math.sqrt(1 - 2 * skid_deceleration(0.1, 10) * 5)
    assert stop(keys, 1.0, 5.0).impact_speed == pytest.approx(expected, abs=0.005)


def test_a_tall_robot_tips_over_only_when_fast():
    keys = {"robot__com_height": 0.6, "brake__torque": 100.0}
    assert stop(keys, 3.0).outcome == "tipped"
    rocked = stop(keys, 0.3, record=True)
    assert rocked.outcome == "safe" and rocked.trace.sample(200).pitch.max() > 0.005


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


def top_speed_stop(name, timestep):
    with Simulator(WORLDS / name, timestep) as simulator:
        case = simulator.world
        return simulator.stop(typical(case), case.robot.max_speed, case.task.distance)


@pytest.mark.parametrize("timestep", [None, 0.0005])
def test_a_tall_robot_on_patches_does_not_stop_short(timestep):
    # Plain steps of 0.1, 0.02 and 0.01 ms give 0.23640, 0.23642 and 0.23644 m. Steps that are not cut at the
    # landing lose 18 mm for each millisecond of their length, and extrapolate to the same value.
    result = top_speed_stop("tall-on-patches.toml", timestep)
    assert (result.outcome, result.distance) == ("safe", pytest.approx(0.23644, abs=0.0005))


@pytest.mark.parametrize("timestep", [None, 0.0005])
def test_a_forklift_on_patches_hits_the_wall(timestep):
    # Plain steps of 0.1, 0.02 and 0.01 ms hit it at 0.2119, 0.2126 and 0.2126 m/s.
    result = top_speed_stop("forklift-on-patches.toml", timestep)
    assert (result.outcome, result.impact_speed) == ("crash", pytest.approx(0.2126, abs=0.01))


@pytest.mark.parametrize(("simulate", "seed"), [(stop, 0), (stop, 14), (stop, 1043), (drive, 3)])
def test_tall_robots_on_patches_match_converged_steps(simulate, seed):
    found, exact = simulate(*patched_case(seed)), converged(simulate, *patched_case(seed))
    assert found.outcome == exact.outcome
    assert found.distance == pytest.approx(exact.distance, abs=tolerance(exact.distance) / 4)


def test_a_plain_step_ends_at_the_edge_of_a_patch():
    patch = {"distance": 1.0, "length": 0.015, "friction": 0.05}  # shorter than a step
    keys = {"brake__torque": 100.0, "floor__patches": [patch]}
    assert stop(keys, 2.0, 1.05, 0.02).distance == pytest.approx(stop(keys, 2.0, 1.05).distance, abs=0.001)


def test_a_robot_that_dives_feels_the_floor_under_its_wheels_and_not_under_its_nose():
    keys = {"robot__com_height": 0.6, "brake__torque": 100.0}
    dive = stop(keys, 0.7, record=True)
    assert dive.outcome == "safe" and dive.trace.sample(100).position.max() > 0.04
    # The front wheels start 0.08 m behind the bumper and stay there, while the body swings over the ice.
    ice = {"distance": 0.0, "length": 1.06, "friction": 0.01}
    assert stop(keys | {"floor__patches": [ice]}, 0.7, 1.0).distance == pytest.approx(dive.distance, abs=1e-4)


@pytest.mark.parametrize(("height", "friction", "torque"), [(0.6, 1.1, 0.8), (1.0, 1.5, 0.5)])
def test_the_solver_settles_on_a_tall_robot_whose_rear_slides(height, friction, torque):
    keys = {"robot__com_height": height, "floor__friction": friction, "brake__torque": torque}
    trace = stop(keys, 2.0, record=True).trace.sample(20)
    assert trace.slip[6] == pytest.approx([0, 1], abs=1e-6)
    transfer = friction * (11 * height + 0.25 * 0.08) / 0.32
    expected = (2 * torque / 0.08 + friction * 11 * G / 2) / (11.25 + transfer)
    assert (trace.speed[5] - trace.speed[6]) * 20 == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("timestep", [None, 0.0005])
def test_the_hop_of_a_sudden_lock_tips_a_robot_that_barely_keeps_its_rear_down(timestep):
    robot = {"robot__mass": 25.0, "robot__wheelbase": 0.4, "robot__com_height": 0.8, "robot__wheel_mass": 1.2}
    keys = robot | {"brake__torque": 200.0, "floor__friction": 0.225}
    assert stop(keys, 4.0, timestep=timestep).outcome == "tipped"


def test_a_strongly_damped_wheel_is_damped_by_its_own_speed_in_a_dive():
    keys = {"robot__com_height": 0.35, "robot__wheel_mass": 0.01, "brake__torque": 0.0, "brake__damping": 0.6}
    # Steps of 0.02 ms follow the wheel's decay, so they do not take it for locked.
    assert stop(keys, 1.2).distance == pytest.approx(stop(keys, 1.2, timestep=2e-5).distance, abs=0.0005)


def test_a_drive_that_regains_its_grip_holds_the_speed_that_it_had():
    with Simulator(world()) as simulator:
        motors = simulator.start(typical(simulator.world), 1.0, math.inf)
        state = motors.run.state
        state.speeds.tyres = [0.0, 0.0]
        motors.hold(1.0)
    assert [state.speeds.forward, *state.speeds.tyres] == pytest.approx([1, 1, 1], abs=1e-4)


def test_a_patch_never_flatters_a_measurement():
    tall = {"robot__com_height": 0.4, "brake__torque": 5.0, "floor__patches": [{"friction": 0.2}]}
    assert stop(tall, 2.0).outcome == "tipped"
    climb = {"brake__torque": 0.1, "brake__latency": 0.3, "floor__slope": -10.0}
    assert stop(climb | {"floor__patches": [{"friction": 0.1}]}, 1.0).distance >= stop(climb, 1.0).distance


def test_a_robot_that_cannot_stand_on_the_slope_tips_while_it_waits_for_the_brake():
    assert (
        stop({"floor__slope": -20.0, "brake__latency": 1.0, "robot__com_height": 0.6}, 2.0).outcome
        == "tipped"
    )


@pytest.mark.parametrize("timestep", [None, 1 / 60])
def test_a_stop_does_not_depend_on_those_before(timestep):
    rng = np.random.default_rng(0)
    with Simulator(world(robot__com_height=0.35, robot__payload=1.0), timestep) as simulator:
        usual = typical(simulator.world)
        cases = [
            (usual._replace(torque=torque, friction=friction, payload=payload, slope=slope), speed, wall)
            for torque, friction, payload, slope, speed, wall in zip(
                rng.choice([0.5, 1.5, 1e4], 40).tolist(),
                *(
                    rng.uniform(low, high, 40).tolist()
                    for low, high in [(0.2, 1.2), (0, 5), (-3, 3), (0.1, 3), (0.1, 3)]
                ),
                strict=True,
            )
        ]
        forward = [simulator.stop(*case) for case in cases]
        assert {result.outcome for result in forward} >= {"safe", "crash", "tipped"}
        assert [simulator.stop(*case) for case in reversed(cases)] == forward[::-1]
    simulator.close()


def test_a_trace_follows_the_closed_form_and_leaves_the_stop_alone():
    keys = {"brake__torque": 0.0, "brake__damping": 0.02, "brake__latency": 0.1}
    result = stop(keys, 2.0, record=True)
    trace, decay = result.trace.sample(50), 4 * 0.02 / 0.08**2 / 11.5
    speed = 2 * np.exp(-decay * (trace.time - 0.1).clip(0))
    assert trace.speed == pytest.approx(speed, abs=1.1e-3)
    assert trace.position == pytest.approx(2 * trace.time.clip(0, 0.1) + (2 - speed) / decay, abs=1e-3)
    assert trace.wheel_speeds[:, 0] * 0.08 == pytest.approx(trace.speed)
    assert result[:4] == stop(keys, 2.0)[:4]
