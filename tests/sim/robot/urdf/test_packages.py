import os

import pytest
from urdf_parts import CART, fixed, mesh

from brakelab.ros.descriptions.packages import find_packages
from brakelab.sim import Simulator


def test_packages_are_found_across_a_repository_and_a_workspace_but_no_further(package, tmp_path):
    own = package("ws/src/robots/all/mine", "mine")
    near = {"mine": own, "base": package("ws/src/robots/base", "base")}
    other = package("ws/src/vendor/deep/lidar", "lidar")
    package("ws/elsewhere", "elsewhere")
    package("ws/src/a_copy", "base")
    (package("ws/src/retired", "retired") / "COLCON_IGNORE").touch()
    (tmp_path / "ws/src/robots/.git").mkdir()
    assert find_packages(own / "urdf/robot.xacro") == near | {"lidar": other}


def test_a_sourced_workspace_comes_after_what_is_near(package, tmp_path, monkeypatch):
    expected = {
        "mine": package("clone/mine", "mine"),
        "base": package("clone/base", "base"),
        "lidar": package("overlay/share/lidar", "lidar"),
        "camera": package("underlay/share/camera", "camera"),
        "arm": package("catkin/group/arm", "arm"),
    }
    package("overlay/share/base", "base")
    package("underlay/share/lidar", "lidar")
    monkeypatch.setenv(
        "AMENT_PREFIX_PATH", os.pathsep.join(str(tmp_path / x) for x in ("overlay", "gone", "underlay"))
    )
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "catkin"))
    assert find_packages(expected["mine"] / "robot.xacro") == expected
    assert find_packages(expected["camera"] / "robot.xacro")["lidar"] == expected["lidar"]


def test_repositories_outside_a_workspace_may_lie_side_by_side(package, tmp_path):
    own, utils = package("clones/robot/mine", "mine"), package("clones/utils", "utils")
    assert find_packages(own / "robot.xacro") == {"mine": own}
    (tmp_path / "clones/robot/LICENSE").touch()
    assert find_packages(own / "robot.xacro") == {"mine": own, "utils": utils}


@pytest.mark.parametrize(
    ("rule", "installed"),
    [
        ("install(DIRECTORY description/urdf description/parts DESTINATION share/p)", "parts"),
        ("install(\n  DIRECTORY description/ # all\n  DESTINATION share/${PROJECT_NAME}/\n)", "parts"),
        (
            'INSTALL(DIRECTORY "${PROJECT_SOURCE_DIR}/description/parts/" DESTINATION share/p/a PATTERN *)',
            "a",
        ),
        ("install(DIRECTORY description/parts DESTINATION ${CATKIN_PACKAGE_SHARE_DESTINATION}/a)", "a/parts"),
        ("ament_auto_package(INSTALL_TO_SHARE launch description/parts)", "parts"),
    ],
)
def test_includes_values_and_meshes_are_found_where_cmake_installs_them(package, robot, rule, installed):
    own = package("p", "p")
    (own / "CMakeLists.txt").write_text(f"# install(DIRECTORY old DESTINATION share/p)\n{rule}\n")
    (parts := own / "description/parts").mkdir(parents=True)
    (parts / "cart.xacro").write_text(f"<robot>{CART}</robot>")
    (parts / "sizes.yaml").write_text("ahead: 0.4")
    (parts / "nose.obj").write_text("v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nf 1 2 3\n")
    world = robot(
        f'<xacro:include filename="$(find p)/{installed}/cart.xacro"/>'
        f'<xacro:property name="file" value="$(find p)/{installed}/sizes.yaml"/>'
        + fixed("a", 0, mesh(f"package://p/{installed}/nose.obj"), "${xacro.load_yaml(file)['ahead']} 0 0")
        + fixed("b", 0, mesh(f"file://$(find p)/{installed}/nose.obj"), "0 0.3 0"),
        "p/description/urdf/robot.xacro",
    )
    assert Simulator(world).body.box[2:] == pytest.approx((0.5, 0.4))
