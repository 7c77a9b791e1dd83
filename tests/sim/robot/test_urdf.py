import math

import pytest
from physics import G, rolling, skidding, tolerance

from brakelab.sim import Simulator, measure
from brakelab.worlds import World, WorldError, load_world, typical

CYLINDER = '<origin rpy="1.5707963 0 0"/><geometry><cylinder radius="{}" length="0.03"/></geometry>'


def link(name, mass, shape="", inertia=1e-3):
    tensor = f'ixx="{inertia * 0.7}" iyy="{inertia}" izz="{inertia * 0.8}" ixy="0" ixz="0" iyz="0"'
    inertial = f'<inertial><mass value="{mass}"/><inertia {tensor}/></inertial>'
    return (
        f'<link name="{name}">{inertial if mass else ""}{shape and f"<collision>{shape}</collision>"}</link>'
    )


def joint(child, xyz, kind="continuous", axis="0 1 0", parent="base", rpy="0 0 0"):
    return (
        f'<joint name="{child}_joint" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/></joint>'
    )


BASE = link("base", 8, '<geometry><box size="0.5 0.3 0.1"/></geometry>', 0.15)
DRIVE = "".join(
    link(name, 0.4, CYLINDER.format(0.1), 0.002) + joint(name, f"-0.1 {y} 0", axis=f"0 {way} 0")
    for name, y, way in (("left", 0.2, 1), ("right", -0.2, -1))
)
# As ROS models often are: the joint's frame is turned, and the wheel spins about its own z.
TURNED = "".join(
    link(name, 0.4, '<geometry><cylinder radius="0.1" length="0.03"/></geometry>', 0.0025)
    + joint(name, f"-0.1 {y} 0", axis="0 0 1", rpy="-1.5707963 0 0")
    for name, y in (("left", 0.2), ("right", -0.2))
)


def ball(name, x):
    return link(name, 0.1, '<geometry><sphere radius="0.03"/></geometry>', 4e-5) + joint(
        name, f"{x} 0 -0.07", "fixed"
    )


SWIVEL = (
    link("fork", 0.05, inertia=1e-5)
    + joint("fork", "0.22 0 -0.03", axis="0 0 1")
    + link("roller", 0.05, CYLINDER.format(0.04), 4e-5)
    + joint("roller", "-0.02 0 -0.03", parent="fork")
)


@pytest.fixture
def robot(tmp_path):
    def make(parts, **settings):
        (tmp_path / "robot.urdf").write_text(f'<robot name="r">{parts}</robot>')
        (tmp_path / "world.toml").write_text('[robot]\nurdf = "robot.urdf"\n')
        return load_world(
            tmp_path / "world.toml", {key.replace("__", "."): value for key, value in settings.items()}
        )

    return make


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


def test_a_shape_that_does_not_load_is_not_dropped(robot, tmp_path):
    (tmp_path / "nose.stl").write_text("solid text\nendsolid text\n")
    nose = link("nose", 0.1, '<geometry><mesh filename="nose.stl"/></geometry>') + joint(
        "nose", "0.3 0 0", "fixed"
    )
    with pytest.raises(WorldError, match="binary STL"):
        Simulator(robot(BASE + DRIVE + ball("front", 0.2) + nose))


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
    ],
)
def test_an_unusable_robot_is_a_clear_error(robot, parts, cause):
    with pytest.raises(WorldError, match=cause):
        Simulator(robot(parts))


def test_a_missing_file_and_a_second_body_are_refused():
    with pytest.raises(WorldError, match=r"gone\.urdf"):
        Simulator(load_world(World(), ["robot.urdf=gone.urdf"]))
    with pytest.raises(WorldError, match=r"robot\.mass comes from"):
        load_world("husky", ["robot.mass=80"])
