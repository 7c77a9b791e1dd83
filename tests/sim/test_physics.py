"""The simulator against closed-form physics and, where there is none, against plain small steps."""

import math
from pathlib import Path

import numpy as np
import pytest
from physics import (
    CLOSED_FORMS,
    G,
    closed_form_case,
    skid_deceleration,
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


@pytest.mark.parametrize(
    ("height", "slope", "speed", "outcome"),
    [(0.5, -8, 0.4, "safe"), (0.5, -8, 0.6, "tipped"), (0.45, -13, 0.33, "tipped")],
)
def test_a_robot_that_dives_on_a_climb_may_rebound_over_its_rear(height, slope, speed, outcome):
    keys = {"robot__wheelbase": 0.3, "brake__torque": 50.0, "floor__friction": 1}
    keys |= {"robot__com_height": height, "floor__slope": slope}
    with Simulator(world(**keys)) as simulator:  # a stream of commands follows all the rocking
        motors = simulator.start(typical(simulator.world), speed, math.inf)
        motors.advance(3)
    found = stop(keys, speed)
    assert found.outcome == (motors.run.accident or "safe") == outcome
    assert found.distance == pytest.approx(motors.run.reach, abs=0.0003)


def test_a_heavy_robot_on_light_wheels_does_not_stop_short():
    keys = {"robot__mass": 1800.0, "robot__wheel_radius": 0.12, "robot__wheelbase": 0.71}
    keys |= {"robot__com_height": 0.95, "brake__torque": 384.0, "floor__friction": 0.75}
    keys |= {"floor__rolling_resistance": 0.07}
    light, heavy, heavier = (stop(keys | {"robot__wheel_mass": kg}, 1.6).distance for kg in (0.25, 10, 20))
    assert light == pytest.approx(2 * heavy - heavier, abs=0.001)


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


@pytest.mark.parametrize(("height", "friction", "torque"), [(0.6, 1.1, 0.8), (1.0, 1.5, 0.5)])
def test_the_solver_settles_on_a_tall_robot_whose_rear_slides(height, friction, torque):
    keys = {"robot__com_height": height, "floor__friction": friction, "brake__torque": torque}
    trace = stop(keys, 2.0, record=True).trace.sample(20)
    assert trace.slip[6] == pytest.approx([0, 1], abs=1e-6)
    transfer = friction * (11 * height + 0.25 * 0.08) / 0.32
    expected = (2 * torque / 0.08 + friction * 11 * G / 2) / (11.25 + transfer)
    assert (trace.speed[5] - trace.speed[6]) * 20 == pytest.approx(expected, rel=1e-5)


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
