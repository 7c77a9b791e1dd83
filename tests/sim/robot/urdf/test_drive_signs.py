"""A description's drive is told from its joints, plugins and friction, and never guessed."""

import math
import re

import pytest
from nav2_files import write_file, zone
from urdf_parts import BASE, CART, CYLINDER, DRIVE, SWIVEL, joint, link

from brakelab.common.geometry import Twist
from brakelab.sim import Simulator
from brakelab.sim.robot.kinematics import DRIVES
from brakelab.sim.robot.urdf.urdf_robot import read_urdf
from brakelab.worlds import World, WorldError, load_world, typical, world_from_dict

KNOWN = "--set", "brake.latency=0.1", "--set", "lidars=[{}]"
LIMIT = '<limit lower="-0.5" upper="0.5"/></joint>'


def wheel(name, xyz, **placed):
    return link(name, 0.4, CYLINDER.format(0.1), 0.002) + joint(name, xyz, **placed)


def pivot(name, xyz, limited=True, parent="base"):
    upright = joint(name, xyz, "revolute" if limited else "continuous", "0 0 1", parent)
    return link(name, 0.1) + (upright.replace("</joint>", LIMIT) if limited else upright)


def steered(name, xyz, limited=True):
    return pivot(f"{name}_hinge", xyz, limited) + wheel(name, "0 0 0", parent=f"{name}_hinge")


def rollers(axis):
    ball = '<geometry><sphere radius="0.02"/></geometry>'
    return "".join(
        link(f"r{n}", 0.01, ball) + joint(f"r{n}", xyz, axis=axis, parent="left")
        for n, xyz in enumerate(["0 0 -0.08", "0.07 0 0.04", "-0.07 0 0.04"])
    )


def plugin(name):
    return f'<gazebo><plugin name="base" filename="{name}"/></gazebo>'


def friction(keys):
    return f'<gazebo reference="left">{keys}</gazebo>'


def control(text):
    return f"<ros2_control>{text}</ros2_control>"


FOUR = BASE + DRIVE + wheel("a", "0.2 0.2 0") + wheel("b", "0.2 -0.2 0")
CORNERS = [f"{x} {y} 0" for x in (0.2, -0.2) for y in (0.2, -0.2)]
AXLE = wheel("a", "0.2 0.2 0", parent="waist") + wheel("b", "0.2 -0.2 0", parent="waist")
AROUND = "".join(
    wheel(f"w{n}", f"{-0.2 * math.sin(turn)} {0.2 * math.cos(turn)} 0", rpy=f"0 0 {turn}")
    for n, turn in enumerate([0, math.pi / 2, math.pi, -math.pi / 2])
)
ARM = pivot("pan", "0 0 0.2") + wheel("tilt", "0 0 0.2", parent="pan") + pivot("lidar", "0.1 0 0.1", False)
COMMANDED = control('<joint name="fork_joint"><command_interface name="position"/></joint>')


@pytest.mark.parametrize(
    ("parts", "drive", "reason"),
    [
        (BASE + DRIVE + steered("a", CORNERS[0]) + steered("b", CORNERS[1]), "ackermann", "a_hinge_joint"),
        (BASE + DRIVE + steered("a", "0.2 0 0"), "tricycle", "a_hinge_joint"),
        (BASE + DRIVE + steered("a", "0.2 0 0", limited=False), "tricycle", "a_hinge_joint"),
        (BASE + DRIVE + SWIVEL + COMMANDED, "tricycle", "fork_joint"),
        (BASE + "".join(steered(f"w{n}", at, False) for n, at in enumerate(CORNERS)), "swerve", "w3_hinge"),
        (BASE + DRIVE + pivot("waist", "0 0 0") + AXLE, "articulated", "waist_joint"),
        (BASE + DRIVE + pivot("waist", "0 0 0", limited=False) + AXLE, "articulated", "waist_joint"),
        (FOUR + rollers("1 1 0"), "mecanum", "rollers"),
        (FOUR + rollers("1 0 0"), "omni", "rollers"),
        (BASE + AROUND, "omni", "different ways"),
        (FOUR + friction("<mu1>1</mu1><mu2>0.3</mu2><fdir1>1 -1 0</fdir1>"), "mecanum", "one way"),
        (FOUR + friction('<mu2 value="0"/>'), "omni", "one way"),
        (FOUR + plugin("gz-sim-mecanum-drive-system"), "mecanum", "plugin"),
        (FOUR + plugin("libgazebo_ros_planar_move.so"), "mecanum", "planar_move"),
        (FOUR + control("<hardware><plugin>demo/CarlikeBot</plugin></hardware>"), "ackermann", "CarlikeBot"),
        (FOUR.replace('"a"', '"mecanum_a"'), "mecanum", "mecanum_a"),
    ],
    ids=lambda value: value[:12],
)
def test_a_drive_is_told_with_its_reason_or_refused_by_name(robot, parts, drive, reason):
    if drive in DRIVES:
        urdf = read_urdf(robot(parts).robot)
        assert urdf.body.drive == drive and re.search(f"Drive: {drive}, since .*{reason}", urdf.summary)
        return
    with pytest.raises(WorldError, match=f"does not model: {drive}, since .*{reason}.*robot.drive"):
        read_urdf(robot(parts).robot)


@pytest.mark.parametrize(
    ("parts", "drive"),
    [
        (CART + ARM, "differential"),
        (BASE + DRIVE + SWIVEL, "differential"),
        (BASE + DRIVE + SWIVEL + COMMANDED.replace("command", "state"), "differential"),
        (BASE + DRIVE + steered("castor", "0.2 0 0"), "differential"),
        (FOUR + ARM + plugin("libgazebo_ros_skid_steer_drive.so"), "skid"),
        (FOUR + friction("<mu1>100</mu1><mu2>0.5</mu2><fdir1>1 0 0</fdir1>"), "skid"),
        (FOUR + '<gazebo><sensor><plugin filename="omni_camera"/></sensor></gazebo>', "skid"),
    ],
    ids=lambda value: value[:12],
)
def test_casters_arms_and_sensors_are_no_sign_of_another_drive(robot, parts, drive):
    urdf = read_urdf(robot(parts).robot)
    assert urdf.body.drive == drive and f"Drive: {drive}, since it has plain, unsteered" in urdf.summary


def test_only_a_stated_drive_overrides_the_description(robot, cli):
    world = robot(FOUR + plugin("planar_move"))
    assert "drive" not in world.to_dict()["robot"]
    for unstated in (world_from_dict(world.to_dict()), load_world(World(), {"robot.urdf": world.robot.urdf})):
        assert read_urdf(unstated.robot).body.drive == "mecanum"
    stated = load_world(world, {"robot.drive": "skid"})
    assert read_urdf(world_from_dict(stated.to_dict()).robot).body.drive == "skid"
    out = cli("measure", "world.toml", "-n", 1, "-o", "s.csv", "--set", "robot.drive=skid").out
    assert "Drive: skid, since robot.drive says so, though it has the plugin" in " ".join(out.split())


@pytest.mark.parametrize("sign", [plugin("mecanum"), rollers("1 1 0")], ids=["plugin", "rollers"])
def test_a_described_mecanum_robot_skids_on_its_rollers(robot, sign):
    world = load_world(robot(FOUR + sign), {"brake.torque": 100, "floor.friction": 0.5})
    with Simulator(world) as simulator:
        stop = simulator.stop_from(typical(world), Twist(1.0))
    assert stop.distance == pytest.approx(1 / (2 * 0.5 * 9.81 / math.sqrt(2)), abs=0.003)


def test_a_described_car_steers_no_further_than_its_joints(robot):
    world = robot(BASE + DRIVE + steered("a", "0.2 0 0"))
    with Simulator(world) as simulator:
        turns = [math.tan(angle) / 0.3 * 0.3 for angle in (0.49, 0.51)]
        outcomes = [simulator.stop_from(typical(world), Twist(0.3, 0.0, turn)).outcome for turn in turns]
    assert outcomes == ["safe", "unheld"]


@pytest.mark.parametrize(
    ("parts", "nodes"),
    [
        (FOUR + plugin("mecanum"), "base: {ros__parameters: {left_wheel_names: [left]}}"),
        (
            FOUR,
            "velocity_smoother: {ros__parameters: {max_velocity: [.2, .2, 0.], min_velocity: [0., 0., 0.], "
            "max_accel: [1., 1., 1.]}}",
        ),
    ],
    ids=["controller", "smoother"],
)
def test_files_that_disagree_about_the_drive_never_pass_and_ask_for_it(robot, cli, tmp_path, parts, nodes):
    robot(parts)
    (tmp_path / "more.yaml").write_text(nodes)
    found = cli("audit", "world.toml", write_file(tmp_path / "nav2.yaml", zone()), "more.yaml", *KNOWN)
    assert found.status and "robot.drive" in found.out + found.err
