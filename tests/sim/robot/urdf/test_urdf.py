import math

import pytest
from physics import G, rolling, skidding, tolerance
from urdf_parts import BASE, CART, DRIVE, SWIVEL, TURNED, ball, fixed, joint, link

from brakelab.sim import Simulator, measure
from brakelab.sim.robot.urdf.urdf_robot import read_urdf
from brakelab.worlds import World, WorldError, load_world, typical


def distance(world, speed):
    return measure(world, speeds=[speed])["true_distance"][0].as_py()


@pytest.mark.parametrize("speed", [0.2, 1.0, 3.0])
def test_the_husky_matches_the_closed_forms(speed):
    husky = load_world("husky", {"robot.payload": 10.0, "brake.latency": 0.0})
    expected = rolling(speed, 44.003 + 10, 0.17775, 3.0, spin_mass=4 * 0.02467 / 0.17775**2)
    assert distance(husky, speed) == pytest.approx(expected, rel=0.01)
    locked = load_world(husky, {"brake.torque": 10_000.0, "floor.friction": 0.5})
    assert distance(locked, speed) == pytest.approx(skidding(speed, 0.5), rel=0.01)


@pytest.mark.parametrize(
    ("parts", "mass", "spin_mass"),
    [
        (DRIVE + ball("nose", 0.2), 8.9, 0.4),
        (TURNED + ball("nose", 0.2), 8.9, 0.4),
        (DRIVE + ball("nose", 0.2) + ball("tail", -0.22), 9.0, 0.4),
        (DRIVE + SWIVEL, 8.9, 0.4 + 4e-5 / 0.04**2),
        (DRIVE + ball("nose", 0.2) + link("imu", 0) + joint("imu", "0 0 0", "fixed"), 8.9, 0.4),
    ],
)
def test_two_wheels_with_casters_roll_as_the_closed_form(robot, parts, mass, spin_mass):
    expected = rolling(1.5, mass, 0.1, 0.3, spin_mass=spin_mass, wheels=2)
    assert distance(robot(BASE + parts), 1.5) == pytest.approx(expected, abs=tolerance(expected))


def test_only_the_weight_on_locked_wheels_brakes(robot):
    centre, height = (-0.1 * 0.8 + 0.2 * 0.1) / 8.9, (8.8 * 0.1 + 0.1 * 0.03) / 8.9
    deceleration = 0.5 * G * (0.2 - centre) / (0.3 + 0.5 * height)
    world = robot(BASE + DRIVE + ball("nose", 0.2), brake__torque=100.0, floor__friction=0.5)
    # Stopping the wheels' spin takes load off them for a moment, and with it some friction.
    speed = 2 + 0.5 * (2 * 0.002 * 2 / 0.1) / (0.3 + 0.5 * height) / 8.9
    assert distance(world, 2.0) == pytest.approx(speed**2 / 2 / deceleration, abs=0.002)


@pytest.mark.parametrize("share", [0.3, 0.5])
def test_with_casters_at_both_ends_the_wheels_carry_the_stated_load(robot, share):
    parts = BASE + DRIVE + ball("nose", 0.2) + ball("tail", -0.22)
    world = robot(parts, brake__torque=100.0, floor__friction=0.1, robot__wheel_load=share)
    assert 1 < distance(world, 1.0) / skidding(1.0, 0.1 * share) < 1.05  # braking takes a little more off


def test_limits_on_a_continuous_joint_are_ignored(robot):
    limited = DRIVE.replace("</joint>", '<limit lower="0" upper="0" effort="1" velocity="1"/></joint>')
    plain = distance(robot(BASE + DRIVE + ball("nose", 0.2)), 1.0)
    assert distance(robot(BASE + limited + ball("nose", 0.2)), 1.0) == plain


def test_half_an_axle_cannot_be_braked(robot):
    with pytest.raises(WorldError, match="how much weight"):
        Simulator(robot(BASE + DRIVE + ball("nose", 0.2), robot__wheels=["left_joint"]))


def test_named_wheels_are_the_only_ones_braked():
    world = load_world(
        "husky", {"robot.wheels": ["rear_left_wheel", "rear_right_wheel"], "robot.payload": 0.0}
    )
    expected = 0.1 + rolling(1, 44.003, 0.17775, 3.0, spin_mass=4 * 0.02467 / 0.17775**2, wheels=2)
    assert distance(world, 1.0) == pytest.approx(expected, abs=tolerance(expected))
    with pytest.raises(WorldError, match="'rear_left_wheel'"):
        Simulator(load_world(world, {"robot.wheels": ["rear_left_weel"]}))


def test_the_bumper_is_the_front_of_the_shape(robot):
    mast = link("mast", 0, '<geometry><box size="0.2 0.02 0.02"/></geometry>') + joint(
        "mast", "0.3 0 0.2", "fixed"
    )
    with Simulator(robot(BASE + DRIVE + ball("nose", 0.2) + mast)) as simulator:
        assert simulator.body.front - simulator.body.axles[0].x == pytest.approx(0.5, abs=1e-3)
        free = simulator.stop(typical(simulator.world), 1.0, math.inf).distance
        outcomes = [
            simulator.stop(typical(simulator.world), 1.0, free + gap).outcome for gap in (-0.002, 0.002)
        ]
    assert outcomes == ["crash", "safe"]


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (BASE, "no wheels"),
        (BASE + DRIVE, "fall over"),
        (link("base", 8, '<geometry><mesh filename="package://r/hull.stl"/></geometry>') + DRIVE, "hull.stl"),
        (BASE + DRIVE + link("stray", 1), "one tree"),
        (BASE + DRIVE.replace('iyy="0.002"', 'iyy="1e-9"') + ball("nose", 0.2), "too little mass or inertia"),
        ("<link", "not XML"),
        ("", "no links"),
        (
            CART
            + link("a", 1)
            + link("b", 1)
            + joint("a", "0 0 0", parent="b")
            + joint("b", "0 0 0", parent="a"),
            "one tree",
        ),
        (CART + fixed("box", -1), "negative mass or inertia, in the link 'box'"),
        (CART + fixed("box", 1, xyz="0,1 0 0"), "unreadable number.*'box'"),
        (CART + fixed("box", 0, '<geometry><box size="1 1"/></geometry>'), "unreadable number.*'box'"),
        (CART + fixed("box", 0, "<geometry><cone/></geometry>"), "shape in 'box' that is none of"),
    ],
)
def test_an_unusable_robot_is_a_clear_error(robot, parts, cause):
    with pytest.raises(WorldError, match=cause):
        Simulator(robot(parts))


def test_a_missing_file_and_a_second_body_are_refused():
    with pytest.raises(WorldError, match=r"gone\.urdf"):
        Simulator(load_world(World(), ["robot.urdf=gone.urdf", "brake.torque=1.0"]))
    with pytest.raises(WorldError, match=r"robot\.mass comes from"):
        load_world("husky", ["robot.mass=80"])


def test_the_husky_is_the_body_that_saved_reports_hold():
    body = read_urdf(load_world("husky").robot).body
    measured = (body.pitch_inertia, body.axles[0].x, body.axles[1].x, body.axles[0].radius)
    assert measured == pytest.approx((1.7386, 0.3225101, -0.1894899, 0.17775), rel=1e-6)


def test_an_inertia_that_breaks_the_triangle_inequality_counts(robot):
    lopsided = DRIVE.replace('iyy="0.002"', 'iyy="0.02"')
    expected = rolling(1.5, 8.9, 0.1, 0.3, spin_mass=4.0, wheels=2)
    world = robot(BASE + lopsided + ball("nose", 0.2))
    assert distance(world, 1.5) == pytest.approx(expected, abs=tolerance(expected))


@pytest.mark.parametrize(
    ("plain", "odd"),
    [
        ('"-0.1 0.2 0"', '"-0.1\n0.2\t0"'),
        ('"-0.1 0.2 0"', '"&#10;-0.1&#10;0.2&#10;0"'),
        ('"-0.1 0.2 0"', '"-0.1, 0.2, 0"'),
        ('axis xyz="0 1 0"', 'axis xyz="0 0.5 0"'),
        ('axis xyz="0 -1 0"', 'axis xyz="0 -3 0"'),
        ("<joint", '<link name="imu"/>' + joint("imu", "$(optenv IMU_XYZ)", "fixed") + "<joint"),
    ],
)
def test_spelling_does_not_change_the_body(robot, plain, odd):
    assert plain in CART
    assert read_urdf(robot(CART.replace(plain, odd, 1)).robot).body == read_urdf(robot(CART).robot).body


def test_a_long_tilted_axis_makes_no_wheel(robot):
    with pytest.raises(WorldError, match="no wheels"):
        Simulator(robot(CART.replace('"0 1 0"', '"1 1 0"').replace('"0 -1 0"', '"1 1 0"')))


@pytest.mark.parametrize(
    ("geometry", "reach"),
    [
        ('<box size="0.2 0.1 0.04"/>', 0.1 * 0.8 + 0.02 * 0.6),
        ('<cylinder radius="0.05" length="0.1"/>', 0.05 * 0.8 + 0.05 * 0.6),
        ('<capsule radius="0.05" length="0.1"/>', 0.05 + 0.05 * 0.6),
        ('<sphere radius="0.05"/>', 0.05),
    ],
)
def test_a_tilted_shape_reaches_as_far_as_it_should(robot, geometry, reach):
    shape = f'<origin rpy="0 {math.asin(0.6)} 0"/><geometry>{geometry}</geometry>'
    urdf = read_urdf(robot(CART + fixed("probe", 0, shape, "0.4 0 0.1")).robot)
    assert urdf.body.front - urdf.offset[0] == pytest.approx(0.4 + reach, abs=1e-6)


@pytest.mark.parametrize(
    ("extra", "share"),
    [
        ("", "69%"),  # the weight is 0.207 m behind the caster, and the axle 0.3 m
        (ball("tail", -0.22), "40%"),
        (ball("chin", 0.1), "53% to 69%"),
    ],
)
def test_measure_says_where_the_bumper_is_and_what_the_wheels_carry(robot, cli, extra, share):
    robot(CART + extra)
    out = cli("measure", "world.toml", "-n", 1, "-o", "s.csv", "--set", "robot.wheel_load=0.4").out
    assert f"with {share} of the weight" in out and "bumper is 0.250 m ahead of the origin of base" in out
