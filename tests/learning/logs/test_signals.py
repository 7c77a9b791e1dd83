import pytest

from brakelab.learning.recordings.signals import is_independent


@pytest.mark.parametrize(
    "name",
    [
        *("/mocap/pose", "/vicon/robot", "/ground_truth/pose", "/ground_truth/odom", "/slambot/mocap/pose"),
        *("/vrpn_client_node/robot/pose", "/slam_toolbox/pose", "/robot/slam_pose", "mocap_x (m)", "mocapX"),
    ],
)
def test_a_tracker_is_independent(name):
    assert is_independent(name, chosen=False)


@pytest.mark.parametrize(
    "name", ["/slambot/pose", "/slam_bot/pose", "/islamabad/pose", "lidar_bot_x", "/pose"]
)
def test_a_robot_named_like_a_tracker_is_not(name):
    assert not is_independent(name, chosen=False)
    assert is_independent(name, chosen=True)


@pytest.mark.parametrize(
    "name",
    [
        *(
            "/slambot/odom",
            "/slam_bot/odom",
            "/lidar_bot/odom",
            "/slam/odom",
            "/vicon_bot/odom",
            "slam_odom_x",
        ),
        *("/mocap_robot/wheel/odometry", "/robot/odometry", "/gps/filtered", "/mocap/diff_drive/pose"),
    ],
)
def test_a_robots_own_odometry_never_is(name):
    assert not is_independent(name, chosen=True)
    assert not is_independent(name, chosen=False)
