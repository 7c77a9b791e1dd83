"""A brake that rises, wheels that resist rolling, and tyres that slide with less than their grip."""

import math

import numpy as np
import pytest
from physics import FLOOR_KINDS, G, floor_case, mixed_case, rising, skidding, stop, tolerance, world

from brakelab.sim import Simulator, measure
from brakelab.sim.engine.bullet import pybullet
from brakelab.worlds import load_world, typical

STEPPERS = pytest.mark.parametrize("timestep", [None, 0.002], ids=["leaps", "plain steps"])
PER_TORQUE = 4 / 0.08 / 11.5  # m/s² of the default robot for each N·m on a wheel


@pytest.mark.parametrize("kind", FLOOR_KINDS)
@pytest.mark.parametrize(("timestep", "seeds"), [(None, 12), (0.002, 3)], ids=["leaps", "plain steps"])
def test_random_robots_match_the_closed_forms(kind, timestep, seeds):
    for seed in range(seeds):
        keys, speed, expected = floor_case(seed, kind)
        assert stop(keys, speed, timestep=timestep).distance == pytest.approx(
            expected, abs=tolerance(expected)
        )


@pytest.mark.parametrize("seed", range(16))
def test_leaps_match_plain_steps_in_any_mix(seed):
    leapt, stepped = stop(*mixed_case(seed)), stop(*mixed_case(seed), timestep=0.0005)
    assert leapt.outcome == stepped.outcome
    if stepped.outcome == "safe":
        assert leapt.distance == pytest.approx(stepped.distance, abs=tolerance(stepped.distance))


@STEPPERS
def test_a_rising_ramp_breaks_the_tyres_away_at_their_full_grip(timestep):
    keys = {
        "brake__deceleration": 6.0,
        "brake__rise_time": 0.6,
        "floor__friction": 0.4,
        "floor__sliding_share": 0.5,
    }
    time = 0.4 * G / 10  # the deceleration grows by 10 m/s³
    expected = 3 * time - 10 * time**3 / 6 + skidding(3 - 10 * time**2 / 2, 0.2)
    assert stop(keys, 3.0, timestep=timestep).distance == pytest.approx(expected, abs=tolerance(expected))


@STEPPERS
def test_rising_shorted_motors_stop_on_a_bell_curve(timestep):
    fade = 0.05 / 0.08 * PER_TORQUE  # 1/s; the speed is 2 exp(-fade t² / 2T) until T = 0.4
    during = 2 * math.sqrt(math.pi * 0.4 / 2 / fade) * math.erf(math.sqrt(fade * 0.4 / 2))
    expected = during + (2 * math.exp(-fade * 0.4 / 2) - 0.001) / fade
    keys = {"brake__torque": 0.0, "brake__damping": 0.05, "brake__rise_time": 0.4}
    assert stop(keys, 2.0, timestep=timestep).distance == pytest.approx(expected, abs=tolerance(expected))


def test_a_slow_rise_on_a_descent_is_not_taken_for_a_runaway():
    expected = rising(1.0, 0.3 * PER_TORQUE, 10, -11 / 11.5 * G * math.sin(math.radians(5)))
    result = stop({"brake__rise_time": 10.0, "floor__slope": 5.0}, 1.0)
    assert (result.outcome, result.distance) == ("safe", pytest.approx(expected, abs=tolerance(expected)))


def test_a_stop_that_ends_within_the_rise_tilts_by_its_last_deceleration():
    result = stop({"brake__deceleration": 8.0, "brake__rise_time": 2.0}, 2.0)  # 4 m/s² after 1 s
    assert result.tilt == pytest.approx(4 / G * 0.08 / 0.16 / 2, rel=1e-3)


def test_a_locked_axle_beside_a_resisted_one_takes_few_leaps():
    result = stop(*mixed_case(81), record=True)
    assert result.trace.sample(10).slip[1].round(3).tolist() == [0, 1]
    assert len(result.trace.knots) < 10


BREAKAWAY = {"brake__rise_time": 0.2, "floor__friction": 0.3, "floor__sliding_share": 0.8}


@pytest.mark.parametrize(
    ("keys", "most"),
    [
        ({"brake__torque": 3.0, "floor__friction": 0.5, "brake__rise_time": 0.2}, 20),
        (BREAKAWAY | {"brake__deceleration": 5.0, "floor__rolling_resistance": 0.02}, 16),
        ({"brake__damping": 0.02, "brake__rise_time": 0.2}, 25),
    ],
    ids=["locks", "breaks away", "damped"],
)
def test_a_rising_brake_takes_few_engine_steps(monkeypatch, keys, most):
    steps, step = [], pybullet.stepSimulation
    monkeypatch.setattr(pybullet, "stepSimulation", lambda client: steps.append(step(client)))
    assert stop(keys, 1.5).outcome == "safe" and len(steps) <= most


@pytest.mark.parametrize("seed", range(10))
def test_the_moment_of_a_breakaway_is_found_to_a_tenth_of_the_tolerance(seed):
    friction, share, growth = np.random.default_rng(seed).uniform([0.2, 0.4, 8], [0.7, 0.95, 60]).tolist()
    keys = {"brake__deceleration": growth, "brake__rise_time": 1.0}
    time = friction * G / growth
    expected = 4 * time - growth * time**3 / 6 + skidding(4 - growth * time**2 / 2, friction * share)
    found = stop(keys | {"floor__friction": friction, "floor__sliding_share": share}, 4.0).distance
    assert found == pytest.approx(expected, abs=tolerance(expected) / 10)


def test_a_wheel_that_brake_and_floor_hold_together_stays_locked():
    result = stop(*mixed_case(52), record=True)
    assert result.trace.sample(100).wheel_speeds[-2].tolist() == [0, 0]


def test_a_trace_follows_the_rise():
    samples = stop({"brake__deceleration": 2.0, "brake__rise_time": 1.0}, 2.0, record=True).trace.sample(2)
    assert samples.speed[:4] == pytest.approx([2, 1.75, 1, 0.001], abs=1e-3)


@STEPPERS
def test_the_drive_makes_up_for_rolling_resistance(timestep):
    with Simulator(world(floor__rolling_resistance=0.2), timestep) as simulator:
        drive = simulator.start(typical(simulator.world), 0.0, math.inf)
        drive.command(1.0)
        drive.advance(1.5)
        assert drive.run.state.position == pytest.approx(0.5 + 0.5, abs=0.002)


@pytest.mark.parametrize("slope", [0.0, -3.0, 1.0])
def test_a_gliding_caster_adds_no_rolling_resistance_to_make_up_for(slope):
    rough = load_world(
        "burger", {"floor.rolling_resistance": 0.1, "floor.slope": slope, "brake.latency": 0.0}
    )
    with Simulator(rough) as simulator:
        drive = simulator.start(typical(rough), 0.0, math.inf)
        drive.command(1.0)
        drive.advance(1.0)
        assert drive.run.state.speeds.forward == pytest.approx(0.5, rel=1e-3)


def test_a_stop_with_every_key_drawn_does_not_depend_on_the_stop_before():
    ends = {
        "robot__payload": [0, 5],
        "robot__payload_height": [0, 0.3],
        "brake__deceleration": [1, 9],
        "brake__rise_time": [0, 0.2],
        "floor__rolling_resistance": [0, 0.05],
        "floor__sliding_share": [0.6, 1],
    }
    drawn = world(**{key: {"uniform": pair} for key, pair in ends.items()})
    for row in measure(drawn, 10).to_pylist():
        alone = typical(drawn)._replace(**{key.split("__")[1]: row[key.replace("__", ".")] for key in ends})
        with Simulator(drawn) as simulator:
            assert simulator.stop(alone, row["speed"]).distance == row["true_distance"]
