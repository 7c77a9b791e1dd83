"""A robot that rocks over its driven axle is caught by its low nose or tail."""

import math

import pytest
from physics import G
from urdf_parts import CYLINDER, fixed, joint, link

from brakelab.common.geometry import Twist
from brakelab.learning.bound.tail_summary import WITHIN_REACH
from brakelab.sim import Simulator
from brakelab.worlds import typical

NOSE, TAIL = 1, -1
RADIUS, OFFSET, TOP = 0.05, 0.005, 0.3  # m: of the wheels, from them to the weight, and of the body


@pytest.fixture
def rocker(robot):
    """Return the simulator and conditions of a robot of 10 kg, whose box ends `reach` m past its axle."""

    def make(side, reach=0.2, gap=0.006, height=0.15, **settings):
        box = f'<geometry><box size="{reach + 0.1} 0.25 {TOP - gap}"/></geometry>'
        parts = link("base", 0) + fixed("weight", 10, xyz=f"{-side * OFFSET} 0 {height}")
        parts = parts.replace('"0.001"', '"0.1"')
        parts += fixed("box", 0, box, f"{side * (reach - 0.1) / 2} 0 {(TOP + gap) / 2}")
        parts += fixed("caster", 0, '<geometry><sphere radius="0.01"/></geometry>', f"{-side * 0.15} 0 0.01")
        for name, y in (("left", 0.15), ("right", -0.15)):
            parts += link(name, 0.02, CYLINDER.format(RADIUS), 2.5e-5) + joint(name, f"0 {y} {RADIUS}")
        simulator = Simulator(robot(parts, **{"brake__torque": 100.0, "brake__latency": 0.0, **settings}))
        return simulator, typical(simulator.world)

    return make


@pytest.mark.parametrize("side", [NOSE, TAIL])
def test_the_first_point_to_touch_is_found(rocker, side):
    overhang = rocker(side)[0].body.overhang
    assert overhang.x == pytest.approx(side * (0.2 + OFFSET), abs=1e-4)
    assert overhang.pitch == pytest.approx(side * 0.006 / 0.2, rel=0.01)
    assert overhang.swing == pytest.approx(TOP * overhang.pitch, rel=0.02)


@pytest.mark.parametrize("side", [NOSE, TAIL])
def test_a_ramp_that_rocks_the_robot_stops_it_a_swing_later(rocker, side):
    simulator, conditions = rocker(side, brake__deceleration=1.0)
    stop, swing = simulator.turning_stop(conditions, side * 0.5, 0.0), TOP * 0.03
    assert stop.outcome == "safe" and stop.tilt < WITHIN_REACH
    assert 0.125 + swing < stop.distance < 0.125 + swing + 0.002
    assert simulator.turning_stop(conditions, -side * 0.5, 0.0).distance == pytest.approx(0.125, abs=1e-4)
    assert simulator.turning_stop(conditions, side * 0.5, 0.8).tilt < WITHIN_REACH


@pytest.mark.parametrize(
    ("deceleration", "tolerance"), [(1.0, 0.0), (3.0, 0.002), (4.0, 0.003)]
)  # the last slides
def test_a_turning_stop_is_as_long_as_a_straight_one_which_follows_the_lean(rocker, deceleration, tolerance):
    simulator, conditions = rocker(NOSE, brake__deceleration=deceleration, floor__friction=1.2)
    straight, turning = simulator.stop(conditions, 1.0), simulator.turning_stop(conditions, 1.0, 0.0)
    assert straight.outcome == turning.outcome == "safe"
    assert straight.distance > 0.5 / deceleration + 0.95 * TOP * 0.03
    assert -tolerance < max(knot.place.real for knot in turning.path.knots) - straight.distance < 0.01


@pytest.mark.parametrize(("side", "turning"), [(NOSE, False), (NOSE, True), (TAIL, True)])
def test_the_overhang_glides_and_takes_its_load_off_the_wheels(rocker, side, turning):
    simulator, conditions = rocker(side, floor__friction=0.3)
    reach = 0.2 + OFFSET - (0.15 - RADIUS) * 0.03  # of the overhang from the weight, once that has leaned
    deceleration = 0.3 * G * reach / (0.2 + 0.3 * 0.15)
    stop = simulator.turning_stop(conditions, side * 2.0, 0.0) if turning else simulator.stop(conditions, 2.0)
    assert stop.outcome == "safe" and stop.tilt < WITHIN_REACH
    assert 0 < stop.distance - 2.0**2 / 2 / deceleration < 2 * TOP * 0.03  # the top swings out as well


def test_it_pulls_away_and_reverses_without_tipping(rocker):
    simulator, conditions = rocker(TAIL, brake__deceleration=1.0)
    for drive in (simulator.steer(conditions), simulator.start(conditions, 0.0, 10.0)):
        drive.send(Twist(0.5))
        drive.advance(2.0)
        assert drive.run.pose.x == pytest.approx(0.875, abs=0.01) and drive.run.tilt < WITHIN_REACH
    drive = simulator.steer(conditions)
    for second, speed in enumerate([-0.3, 0.3, -0.3, 0.3, -0.3, 0.3, 0.0], 1):
        drive.send(Twist(speed))
        drive.advance(second)
        assert not drive.run.accident
    assert drive.run.pose.x == pytest.approx(-0.09, abs=0.001)  # as its ramps say, so no swing is left over


def test_a_robot_that_stays_on_its_overhang_comes_to_rest(rocker):
    simulator, conditions = rocker(NOSE, gap=0.02, brake__deceleration=3.0)
    assert (0.15 - RADIUS) * simulator.body.overhang.pitch > OFFSET  # its weight is then past the axle
    for stop in (simulator.stop(conditions, 0.5), simulator.turning_stop(conditions, 0.5, 0.0)):
        assert stop.outcome == "safe" and stop.time < 1


@pytest.mark.parametrize("shape", [{"gap": 0.1}, {"reach": 0.06, "gap": 0.008, "height": 0.6}])
def test_a_high_overhang_or_one_that_the_weight_goes_over_does_not_save_it(rocker, shape):
    simulator, conditions = rocker(NOSE, brake__deceleration=1.0, **shape)
    assert (simulator.body.overhang is None) == (shape["gap"] / shape.get("reach", 0.2) > math.radians(10))
    assert simulator.stop(conditions, 2.0).outcome == "tipped"
    assert simulator.turning_stop(conditions, 2.0, 0.0).outcome == "tipped"


@pytest.mark.parametrize(("height", "deceleration"), [(0.3, 3.0), (0.4, 1.5)])
def test_a_high_load_does_not_hide_the_swing_of_the_body(rocker, height, deceleration):
    loaded = {"robot__payload": 10.0, "robot__payload_height": height, "floor__friction": 0.9}
    simulator, conditions = rocker(NOSE, 0.3, 0.04, 0.1, brake__deceleration=deceleration, **loaded)
    straight, turning = simulator.stop(conditions, 0.6), simulator.turning_stop(conditions, 0.6, 0.0)
    assert max(knot.place.real for knot in turning.path.knots) > straight.distance - 0.002
