"""Reading ros2_control's base controllers, as each release does."""

from math import inf

import pytest

from brakelab.common.errors import InputError
from brakelab.ros.controllers import BaseController, find_controller
from brakelab.ros.nav2.releases import releases_named
from brakelab.ros.parameters.files import LayeredFiles, ParameterFile

ON = "has_acceleration_limits: true, "
TYPED = "controller_manager: {ros__parameters: {base: {type: %s}}}\n"
LIMITS = "{ros__parameters: {linear.x.max_acceleration: %s}}"


def read(text, release="jazzy"):
    return BaseController.read(ParameterFile(text), releases_named(release)[-1])


def linear(keys, release="jazzy"):
    return read(f"base: {{ros__parameters: {{linear: {{x: {{{keys}}}}}}}}}", release).linear


@pytest.mark.parametrize(
    ("release", "keys", "ahead", "reverse"),
    [
        ("humble", "max_acceleration: 0.3", inf, inf),
        ("humble", ON + "max_acceleration: 0.3, min_acceleration: -2.0, max_deceleration: -1.0", 2.0, 0.3),
        ("jazzy", "max_acceleration: 0.3, max_deceleration: -2.0", 2.0, 0.3),
        ("jazzy", "max_acceleration: 0.3, max_deceleration_reverse: 2.0", 0.3, 2.0),
        ("jazzy", "max_acceleration: 3e-1, max_acceleration_reverse: -0.1, max_deceleration: .NAN", 0.1, 0.3),
        ("jazzy", "max_deceleration: -0.3", inf, inf),
        ("jazzy", ON + "max_acceleration: 0.3, min_acceleration: -2.0", 0.3, 0.3),
        ("jazzy", ON + "max_acceleration: 2.0, min_acceleration: -0.3", 0.3, 2.0),
        ("jazzy", "has_acceleration_limits: false, max_acceleration: 0.0", inf, inf),
        ("kilted", "has_acceleration_limits: false, max_acceleration: 2.0, min_acceleration: -0.3", 2.0, 2.0),
    ],
)
def test_each_release_brakes_by_its_own_keys(release, keys, ahead, reverse):
    found = linear(keys, release)
    assert (found.deceleration, found.reverse_deceleration) == (ahead, reverse)


@pytest.mark.parametrize("text", ["", "base: {linear.x.max_acceleration: 0.3}"])
def test_a_further_file_that_sets_nothing_is_refused(tmp_path, text):
    (tmp_path / "nav2.yaml").write_text("collision_monitor: {ros__parameters: {}}")
    (tmp_path / "base.yaml").write_text(text)
    with pytest.raises(InputError, match=r"base\.yaml.*ros__parameters"):
        LayeredFiles.of(tmp_path / "nav2.yaml", tmp_path / "base.yaml")


def test_a_speed_limit_counts_only_where_it_surely_holds():
    assert [linear("max_velocity: 1.0", name).reverse_speed for name in ("humble", "jazzy")] == [inf, 1]
    assert linear("min_velocity: -0.2").reverse_speed == inf


def test_humble_allows_twice_its_jerk():
    keys = "has_jerk_limits: true, max_jerk: 3.0, min_jerk: -1.0"
    assert [linear(keys, name).jerk for name in ("humble", "jazzy")] == [2, 1]


@pytest.mark.parametrize(
    "text",
    [
        "/robot/base: " + LIMITS % 0.4,
        "robot: {base: %s}" % (LIMITS % 0.4),
        "/**: {base: %s}" % (LIMITS % 0.4),
        f"/**/base: {LIMITS % 0.1}\n/robot/base: {LIMITS % 0.4}",
        TYPED % "diff_drive_controller/DiffDriveController" + "/**: " + LIMITS % 0.4,
        f"/one/base: {LIMITS % 0.9}\n/two/base: {LIMITS % 0.4}",
    ],
)
def test_it_is_found_under_any_name(text):
    found = read(text)
    assert found.name.endswith("base") and found.linear.deceleration == 0.4


def test_it_describes_itself():
    keys = "linear.x: {max_velocity: 1.0, min_velocity: 0.0, max_acceleration: 0.5}, cmd_vel_timeout: 0.0"
    found = read(f"base: {{ros__parameters: {{{keys}}}}}")
    assert (found.speeds, found.turn_rates, found.timeout) == ((0, 1), (-inf, inf), inf)
    assert found.describe() == "base: 0 to 1 m/s, brakes at 0.5 m/s² ahead and 0.5 in reverse, no time-out"
    assert read(TYPED % "diff_drive_controller/DiffDriveController").timeout == 0.5
    assert read(TYPED % "joint_state_broadcaster/JointStateBroadcaster") is None


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("max_acceleration: 1.0, max_deceleration: 1.0", "max_deceleration is 1.0, and must be negative"),
        ("max_acceleration: $(var ramp)", "max_acceleration is .*Give a number"),
        ("max_acceleration: true", "Give a number"),
        ("max_jerk: 0.0", "max_jerk is 0"),
        ("has_jerk_limits: 1", "true or false"),
    ],
)
def test_a_bad_value_is_named(keys, cause):
    with pytest.raises(InputError, match=f"'base', linear.x.*{cause}"):
        linear(keys)


@pytest.mark.parametrize(
    ("text", "drives", "deceleration"),
    [
        (
            TYPED % "mecanum_drive_controller/MecanumDriveController" + "base: " + LIMITS % 0.4,
            {"mecanum"},
            0.4,
        ),
        (
            "base: {ros__parameters: {linear.x.max_acceleration: 2.0, linear.y.max_acceleration: 0.3}}",
            {"mecanum"},
            0.3,
        ),
        (TYPED % "omni_wheel_drive_controller/OmniWheelDriveController", {"omni"}, inf),
        (TYPED % "ackermann_steering_controller/AckermannSteeringController", {"ackermann", "tricycle"}, inf),
        ("base: {ros__parameters: {wheel_radius: 0.25, traction.max_deceleration: 2.0}}", {"tricycle"}, 0.5),
    ],
)
def test_the_controller_of_another_drive_names_it_and_its_weakest_ramp(text, drives, deceleration):
    assert set(find_controller(ParameterFile(text)).drives) == drives
    assert read(text).linear.deceleration == deceleration
