"""A drive that ramps its wheels' speed down, and the torque that a world then leaves open."""

import math
import tomllib

import pytest
from physics import G, ramp_case, rolling, stop, tolerance, world

from brakelab.agent import evaluate
from brakelab.sim import Simulator, measure
from brakelab.sim.engine.straight_assembly import StraightAssembly
from brakelab.worlds import World, WorldError, load_world, to_toml, typical, world_from_dict

STEPPERS = pytest.mark.parametrize("timestep", [None, 0.002], ids=["leaps", "plain steps"])
HUSKY = {"robot__urdf": "pybullet_data:husky/husky.urdf"}


@STEPPERS
@pytest.mark.parametrize("limit", ["nothing", "torque", "grip"])
@pytest.mark.parametrize("seed", range(6))
def test_a_ramp_holds_until_the_motor_or_the_tyres_give_out(seed, limit, timestep):
    keys, speed, expected = ramp_case(seed, limit)
    assert stop(keys, speed, timestep=timestep).distance == pytest.approx(expected, abs=tolerance(expected))


@STEPPERS
@pytest.mark.parametrize(
    ("limit", "deceleration"),
    [({}, 2), ({"brake__torque": 180.0}, 1.8), ({"floor__friction": 0.19}, 0.19 * G)],
)
def test_a_ramp_holds_a_heavy_robot_on_light_wheels(limit, deceleration, timestep):
    keys = {"robot__mass": 1000.0, "robot__payload": 4000.0, "brake__deceleration": 2.0} | limit
    assert stop(keys, 1.0, timestep=timestep).distance == pytest.approx(0.5 / deceleration, abs=0.002)


@STEPPERS
def test_flywheels_change_nothing_in_a_nose_dive(monkeypatch, timestep):
    keys = {"robot__com_height": 0.4, "robot__wheel_mass": 1.0, "brake__deceleration": 5.5}
    fitted = stop(keys, 1.0, timestep=timestep)
    # Wheels this heavy need none.
    monkeypatch.setattr(StraightAssembly, "track", lambda robot, *step: robot.step(*step[:3]))
    bare = stop(keys, 1.0, timestep=timestep)
    assert bare.outcome == "safe" and bare.tilt > 0.55
    assert (fitted.distance, fitted.tilt) == pytest.approx((bare.distance, bare.tilt), abs=1e-4)


@STEPPERS
def test_shorted_motors_follow_a_ramp_only_while_they_spin_fast_enough(timestep):
    lags_from = (11.5 * 1.0 - 4 * 0.05 / 0.08) / (4 * 0.02 / 0.08**2)  # m/s
    expected = (2**2 - lags_from**2) / 2 + rolling(lags_from, 11, 0.08, 0.05, 0.02)
    keys = {"brake__deceleration": 1.0, "brake__torque": 0.05, "brake__damping": 0.02}
    assert stop(keys, 2.0, timestep=timestep).distance == pytest.approx(expected, abs=tolerance(expected))


@STEPPERS
def test_a_robot_catches_up_with_its_ramp_after_a_slippery_patch(timestep):
    patch = {"distance": 9.0, "length": 0.5, "friction": 0.05}
    keys = {"brake__deceleration": 1.5, "floor__patches": [patch]}
    result = stop(keys, 2.0, 10.0, timestep)
    assert result.time == pytest.approx(2 / 1.5, abs=0.002)
    assert result.distance > 2**2 / 3 + 0.003
    assert result.distance == pytest.approx(stop(keys, 2.0, 10.0, 0.0005).distance, abs=0.0005)


@STEPPERS
def test_a_ramp_waits_at_the_commanded_speed_and_goes_on_from_there(timestep):
    with Simulator(world(brake__deceleration=4.0, floor__friction=0.05), timestep) as simulator:
        drive = simulator.start(typical(simulator.world), 2.0, math.inf)
        drive.controller.brake(1.0, 0.5)
        assert drive.run.state.speeds.tyres == pytest.approx([1.0, 1.0])
        drive.controller.brake(0.0, 0.6)
        assert drive.run.state.speeds.tyres == pytest.approx([0.6, 0.6])


def test_a_drawn_ramp_ignores_the_load_and_the_slope():
    drawn = {"brake__deceleration": [0.3, 2], "robot__payload": [0, 50], "floor__slope": [-5, 5]}
    stops = measure(world(**{key: {"uniform": ends} for key, ends in drawn.items()}), 50)
    speed, distance, ramp = (stops[name].to_numpy() for name in ("speed", "distance", "brake.deceleration"))
    assert distance == pytest.approx(speed**2 / 2 / ramp, abs=1e-5)


@pytest.mark.parametrize("keys", [{"brake__deceleration": 0.8}, HUSKY], ids=["ramp", "URDF"])
def test_an_omitted_torque_stays_omitted(keys):
    first = world(**keys)
    saved = (first.to_dict(), tomllib.loads(to_toml(first)))
    for each in (first, load_world(first, ["floor.slope=1"]), *map(world_from_dict, saved)):
        assert each.brake.torque is None


def test_only_a_torque_that_was_named_limits_a_ramp_set_later():
    ramp = ["brake.deceleration=2"]
    assert World().brake.torque == world(floor__slope=1).brake.torque == 0.3
    assert typical(load_world(world(floor__slope=1), ramp)).torque == math.inf
    assert typical(load_world(world(brake__torque=0.3), ramp)).torque == 0.3


@pytest.mark.parametrize("task", ["stop", "approach"])
def test_a_urdf_robot_with_no_brake_cannot_be_simulated(task):
    with pytest.raises(WorldError, match=r"brake\.deceleration.*brake\.torque.*brake\.damping"):
        evaluate(world(**HUSKY), "reckless", 1, task=task)


@pytest.mark.parametrize("key", ["brake__torque", "brake__damping", "brake__deceleration"])
def test_any_brake_will_do_for_a_urdf_robot(key):
    assert stop(HUSKY | {key: 1.0}, 1.0).outcome == "safe"
