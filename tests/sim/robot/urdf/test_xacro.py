import pickle
import shutil

import pytest
from urdf_parts import CART, fixed, mesh

from brakelab.ros.descriptions import macros
from brakelab.sim import Simulator
from brakelab.sim.robot.urdf.urdf_robot import read_urdf
from brakelab.worlds import WorldError, load_world, typical
from brakelab.worlds.toml_files import to_toml

BATTERY = fixed("battery", 1).replace('value="1"', 'value="${cells * 0.5}"')
OPTIONS = (
    '<xacro:arg name="cells" default="2"/><xacro:property name="cells" value="$(arg cells)"/>'
    '<xacro:arg name="battery" default="true"/>'
    f"""<xacro:if value="${{xacro.arg('battery') == 'true'}}">{BATTERY}</xacro:if>"""
)
LIDAR = (
    '<xacro:include filename="$(find lidar)/lidar.xacro"/>'
    '<xacro:if value="$(optenv WITH_LIDAR 0)"><xacro:lidar/></xacro:if>'
)
BALLAST = '<xacro:include filename="$(find ballast)/ballast.xacro"/>'


def mass(world):
    return read_urdf(world.robot).body.mass


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [({}, 9.9), ({"cells": 6}, 11.9), ({"battery": True}, 9.9), ({"battery": False}, 8.9)],
)
def test_arguments_choose_the_robot(robot, arguments, expected):
    assert mass(robot(CART + OPTIONS, robot__urdf_args=arguments)) == pytest.approx(expected)


@pytest.mark.parametrize(("parts", "hint"), [(OPTIONS, "Did you mean 'cells'"), ("", "It takes none")])
def test_a_misspelt_argument_is_refused(robot, parts, hint):
    with pytest.raises(WorldError, match=f"no argument 'cell' for robot.urdf_args. {hint}"):
        mass(robot(CART + parts, robot__urdf_args__cell=6))


def test_arguments_need_a_description():
    with pytest.raises(WorldError, match=r"robot\.urdf_args .* needs robot\.urdf"):
        load_world("lesson", ["robot.urdf_args.cells=6"])


def test_a_saved_world_and_a_worker_need_no_description(robot, tmp_path):
    world = robot(CART + OPTIONS, "own/robot.xacro", robot__urdf_args={"cells": 6, "battery": "true"})
    with Simulator(world) as simulator:
        stop, sent = simulator.stop(typical(world), 1.0), pickle.dumps(simulator)
    shutil.rmtree(tmp_path / "own")
    (tmp_path / "saved.toml").write_text(to_toml(world))
    assert load_world(tmp_path / "saved.toml") == world
    with pickle.loads(sent) as worker:
        assert worker.stop(typical(world), 1.0) == stop


def test_an_accessory_needs_its_package_only_when_it_is_on(robot, package, monkeypatch, caplog):
    package("src/mine", "mine")
    world = robot(CART + LIDAR, "src/mine/robot.xacro")
    assert mass(world) == pytest.approx(8.9) and "not found: lidar." in caplog.text
    monkeypatch.setenv("WITH_LIDAR", "1")
    with pytest.raises(WorldError, match=r"xacro:lidar.*Packages not found: lidar\."):
        mass(world)
    package("src/vendor/drivers", "lidar")
    robot(f'<xacro:macro name="lidar">{fixed("lidar", 2)}</xacro:macro>', "src/vendor/drivers/lidar.xacro")
    assert mass(world) == pytest.approx(10.9)


def test_what_only_gazebo_needs_may_be_missing(robot, caplog):
    parts = (
        '<xacro:include filename="$(find cart_gazebo)/plugins.xacro"/><xacro:cart_gazebo/>'
        "<gazebo><xacro:drive_plugin/><parameters>$(find cart_control)/drive.yaml</parameters></gazebo>"
    )
    assert mass(robot(CART + parts)) == pytest.approx(8.9) and "cart_gazebo" in caplog.text


@pytest.mark.parametrize("parts", [BALLAST, BALLAST + LIDAR, BALLAST + LIDAR.partition("/>")[2]])
def test_a_missing_include_that_may_hold_mass_is_refused(robot, parts):
    with pytest.raises(WorldError, match=r"ballast/ballast\.xacro.* may hold mass"):
        mass(robot(CART + parts))


def test_an_include_marked_optional_may_be_missing(robot):
    assert mass(robot(CART + BALLAST.replace("/>", ' optional="true"/>'))) == pytest.approx(8.9)


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ('<xacro:macro name="loop"><xacro:loop/></xacro:macro><xacro:loop/>', "'loop' runs away"),
        ('<xacro:include filename="robot.xacro"/>', "'robot.xacro' runs away"),
        (
            '<xacro:macro name="fork" params="n"><xacro:if value="${n}"><xacro:fork n="${n - 1}"/>'
            '<xacro:fork n="${n - 1}"/></xacro:if></xacro:macro><xacro:fork n="40"/>',
            "'fork' runs away",
        ),
        ('<link name="${width}"/>', r"'width' is not defined.*\(in robot.xacro\)"),
        ('<xacro:include filename="gone.xacro"/>', "gone.xacro"),
        (fixed("bar", 0, mesh("file://$(find bars)/bar.stl")), "package 'bars' was not found"),
    ],
    ids=["recursion", "include loop", "explosion", "undefined", "no file", "no mesh"],
)
def test_a_fault_is_a_clear_error(robot, parts, cause):
    with pytest.raises(WorldError, match=cause):
        mass(robot(CART + parts, "robot.xacro"))


def test_an_endless_expression_is_ended_and_loading_the_world_does_not_start_it(robot, monkeypatch):
    monkeypatch.setattr(macros, "TIMEOUT", 0.5)
    world = robot('<link name="${9 ** 9 ** 9}"/>', "robot.xacro")
    with pytest.raises(WorldError, match=r"took over 0\.5 s"):
        mass(world)
