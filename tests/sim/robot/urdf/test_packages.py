import os

from brakelab.ros.descriptions.packages import find_packages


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
