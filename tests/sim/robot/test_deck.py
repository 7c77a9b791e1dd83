"""A payload above or below the empty robot's centre of mass."""

import dataclasses

import pytest
from physics import G, stop, tolerance, world

from brakelab.sim import Simulator
from brakelab.worlds import WorldError, load_world, typical

STEPPERS = pytest.mark.parametrize("timestep", [None, 0.001], ids=["leaps", "plain steps"])
LOADED = {"robot__payload": 11.0, "robot__payload_height": 0.72}  # centred 0.4 m high


@STEPPERS
@pytest.mark.parametrize(("share", "outcome"), [(0.95, "safe"), (1.05, "tipped")])
def test_the_rear_lifts_where_the_loaded_centre_says(share, outcome, timestep):
    result = stop(LOADED | {"brake__deceleration": share * G * 0.16 / 0.4}, 4.0, timestep=timestep)
    assert result.outcome == outcome
    assert result.tilt == pytest.approx(share / 2 if outcome == "safe" else 1, abs=1e-3)


@STEPPERS
def test_a_raised_payload_dives_like_one_body_of_the_same_inertia(timestep):
    brake = {"brake__torque": 6.0, "floor__friction": 0.6}
    with Simulator(world(**brake), timestep) as empty:
        body = empty.body
    # The chassis weighs 10 kg at the height of its wheels' hubs, and the payload has the robot's gyration.
    inertia = 2 * body.pitch_inertia + 10 * 11 / 21 * (0.72 - 0.08) ** 2
    whole = dataclasses.replace(body, mass=22.0, com_height=0.4, pitch_inertia=inertia)
    with Simulator(world(**brake), timestep, whole) as simulator:
        expected = simulator.stop(typical(simulator.world), 1.2)
    result = stop(LOADED | brake, 1.2, timestep=timestep)
    assert expected.outcome == "safe" and expected.tilt > 0.55
    assert result.distance == pytest.approx(expected.distance, abs=tolerance(expected.distance) / 10)
    assert result.tilt == pytest.approx(expected.tilt, abs=1e-3)


def test_the_grippiest_patch_is_tried_for_a_robot_that_only_its_payload_makes_tall():
    keys = {"brake__torque": 100.0, "floor__friction": 0.2, "floor__patches": [{"friction": 0.8}]}
    assert stop(LOADED | keys, 3.0).outcome == "tipped"


def test_a_payload_sits_on_top_of_a_urdf_robot_unless_told_otherwise():
    def tilt(**keys):
        with Simulator(load_world("husky", {"robot.payload": 44.0, **keys})) as simulator:
            return simulator.stop(typical(simulator.world), 1.0).tilt, simulator.body

    on_top, body = tilt()
    centred, _ = tilt(**{"robot.payload_height": body.com_height})
    assert on_top / centred == pytest.approx((body.com_height + body.height) / 2 / body.com_height, rel=1e-3)


def test_a_payload_too_high_for_the_wheelbase_is_refused():
    with pytest.raises(WorldError, match=r"robot\.payload_height = 9 m"):
        Simulator(world(robot__payload=20.0, robot__payload_height=9.0))
