"""The audit answers for the robot in the user's files, and assumes nothing else."""

import json
import tomllib

import gymnasium
import pytest
import yaml
from nav2_files import FINE, FRONT, NEEDED, carrier, write_file, zone
from robot_bags import Drive, record
from urdf_parts import CART, fixed, joint, link

from brakelab.agent import calibrate
from brakelab.agent.audit import audit
from brakelab.agent.audit.described_robot import DescribedRobot
from brakelab.common.errors import InputError
from brakelab.learning import Stops
from brakelab.ros.parameters.files import ParameterFile
from brakelab.sim import measure
from brakelab.worlds import bundled_worlds, load_world, to_toml, world_from_dict

pytestmark = pytest.mark.usefixtures("short_search", "quick")
STRAIGHT = {"min_velocity": [0.0, 0.0, 0.0], "max_velocity": [1.0, 0.0, 0.0]}
BRAKE = {"brake.latency": 0.1, "brake.deceleration": 2.0}
FRONT_LIDAR = (
    '<gazebo reference="eye"><sensor name="eye" type="gpu_lidar"><topic>scan</topic><lidar><scan><horizontal>'
    "<samples>900</samples><min_angle>-1.57</min_angle><max_angle>1.57</max_angle></horizontal></scan>"
    "<range><min>0.02</min><max>8</max></range></lidar></sensor></gazebo>"
)
ARM = '<xacro:include filename="$(find arms)/arm.xacro"/><xacro:if value="0"><xacro:arm/></xacro:if>'
COVER = '<link name="cover"><visual><geometry><mesh filename="gone.stl"/></geometry></visual></link>'
NO_FILES = ParameterFile("node: {ros__parameters: {unused: 0}}")


@pytest.fixture
def files(tmp_path):
    def write(zones, smoother=STRAIGHT, *layers, monitor=()):
        paths = [write_file(tmp_path / "nav2.yaml", zones, monitor, smoother)]
        for number, nodes in enumerate(layers):
            paths.append(tmp_path / f"more{number}.yaml")
            paths[-1].write_text(
                yaml.safe_dump({name: {"ros__parameters": keys} for name, keys in nodes.items()})
            )
        return paths

    return write


def without(world, *keys):
    data = world.model_dump(exclude_unset=True, exclude_none=True)
    for section, _, name in (key.partition(".") for key in keys):
        data[section].pop(name) if name else data.pop(section)
    return world_from_dict(data)


def sources(found):
    return {fact.name: fact.source for fact in found.facts}


def test_the_facts_say_when_the_weight_between_casters_is_assumed(files):
    assert sources(audit(carrier(), *files(zone())))["Weight on the wheels"] == "assumed"


def test_a_stated_lidar_keeps_a_topic_that_a_declared_camera_has(tmp_path):
    camera = FRONT_LIDAR.replace("gpu_lidar", "depth_camera").replace("<topic>scan", "<topic>eye")
    (path := tmp_path / "cart.urdf").write_text(f'<robot name="cart">{CART}{fixed("eye", 0)}{camera}</robot>')
    [taken] = (each.topic for each in DescribedRobot.of(path, None, [], NO_FILES).world.sensors)
    stated = DescribedRobot.of(path, {"lidars.0.topic": taken}, [], NO_FILES).world
    assert [each.topic for each in stated.sensors] == [taken, f"{taken} (shared, 1)"]


def test_only_the_users_settings_or_the_base_narrow_the_test(files):
    slow, short = carrier(robot={"max_speed": 0.5}), zone(NEEDED - 0.05)
    assert audit(slow, *files(short)).status == "failed"
    assert audit(slow, *files(short), settings=["robot.max_speed=0.5"]).passed
    base = {"base": {"linear.x.has_velocity_limits": True, "linear.x.max_velocity": 0.5}}
    clipped = audit(carrier(), *files(short, STRAIGHT, base))
    assert clipped.passed and clipped.limits.speeds == (0, 0.5)


@pytest.mark.parametrize(("by", "status"), [(0.012, "passed"), (-0.012, "failed")])
@pytest.mark.parametrize("limit", [0.5, 9.0])
def test_a_base_controller_can_only_weaken_the_brake(files, limit, by, status):
    base = {
        "base": {
            "linear.x.max_acceleration": 9.0,
            "linear.x.max_deceleration": -limit,
            "cmd_vel_timeout": 3.0,
        }
    }
    found = audit(
        carrier(), *files(zone(FRONT + 0.17 + 0.5 / min(limit, 2) + by), STRAIGHT, base), nav2="kilted"
    )
    assert found.status == status and "drives on for 3 s, or 3.00 m" in str(found.findings)


def test_later_files_override_earlier_ones(files):
    longer = {"/**": {"Zone.points": zone(NEEDED + 0.02)["points"]}}
    assert audit(carrier(), *files(zone(0.4), STRAIGHT, longer)).passed
    assert not audit(carrier(), *files(zone(0.4), STRAIGHT, longer)[::-1]).passed
    with pytest.raises(InputError, match=r"Cannot use 'gone\.yaml': there is no such file"):
        audit(carrier(), *files(zone()), "gone.yaml")


@pytest.mark.parametrize(
    ("plugins", "speeds", "turn"),
    [
        ({"A": {"vx_max": 0.9, "vx_min": -0.2, "wz_max": 1.1}}, (-0.2, 0.9), 1.1),
        ({"A": {"max_vel_x": 0.26, "min_vel_x": 0.0, "max_vel_theta": 1.0}}, (0, 0.26), 1.0),
        ({"A": {"vx_max": 0.2, "wz_max": 1.0}}, (-0.5, 0.2), 1.0),
        ({"A": {"desired_linear_vel": 0.8}}, (-0.8, 0.8), 2.5),
        (
            {"A": {"vx_max": 0.2, "vx_min": 0.0, "wz_max": 0.5, "rotate_to_heading_angular_vel": 1.5}},
            (0, 0.2),
            1.5,
        ),
        (
            {"A": {"vx_max": 0.2, "vx_min": 0.0, "wz_max": 0.5}, "controller_plugins": ["A", "B"]},
            (-0.5, 0.5),
            2.5,
        ),
    ],
)
def test_without_a_smoother_the_controller_gives_the_commands(files, plugins, speeds, turn):
    own, controller = files(zone(1.3, 1.3, 1.3), STRAIGHT, {"controller_server": plugins})
    own.write_text(
        yaml.safe_dump({"collision_monitor": yaml.safe_load(own.read_text())["collision_monitor"]})
    )
    found = audit(carrier(), own, controller)
    assert found.limits[:2] == (speeds, (-turn, turn)) and sources(found)["Top speeds"] == "the controller"


@pytest.mark.parametrize(("key", "words"), [("robot.footprint", "URDF"), ("lidars", "[[lidars]]")])
def test_a_default_of_ours_never_passes_even_once_saved(files, key, words):
    found = audit(without(carrier(), key), *files(zone()))
    assert (found.status, found.passed) == ("conditional", False) and words in found.verdict
    assert "unknown" in sources(found).values()
    assert audit(world_from_dict(tomllib.loads(to_toml(found.world))), *files(zone())).status == "conditional"


def test_a_touch_by_a_default_body_says_nothing_but_one_with_the_best_lidar_does(files):
    assert audit(without(carrier(), "robot.footprint"), *files(zone(0.4))).status == "conditional"
    assert audit(without(carrier(), "lidars"), *files(zone(0.4))).status == "failed"


@pytest.mark.parametrize("name", bundled_worlds())
def test_a_bundled_world_states_all_that_a_pass_needs(name):
    robot = DescribedRobot.of(name, ["floor.slope=0"], (), NO_FILES)
    assert robot.has_body and robot.has_brake and robot.world.lidars


@pytest.mark.parametrize("key", ["brake.latency", "brake.deceleration"])
def test_with_no_brake_it_gives_the_weakest_that_passes(files, key):
    found = audit(without(carrier(), key), *files(zone(1.0)))
    assert found.status == "conditional" and found.verdict.startswith(
        "This file passes if your robot brakes at"
    )
    assert [need.latency for need in found.needs] == [0.05, 0.1, 0.2]
    for latency, deceleration in found.needs:
        least = 1 / (2 * (1.0 - FRONT - 0.07 - latency))
        assert least <= deceleration <= 1.13 * least
    assert not world_from_dict(tomllib.loads(to_toml(found.world))).states(key)


def test_a_file_that_no_brake_could_save_fails(files):
    found = audit(without(carrier(), "brake"), *files(zone(FRONT + 0.05)))
    assert (found.status, found.needs) == ("failed", []) and found.verdict.startswith("No brake could")


@pytest.mark.parametrize(("ahead", "back", "known"), [(1.0, 0.3, True), (0.9, 0.3, False), (1.0, 0.2, False)])
def test_beyond_its_real_stops_a_calibrated_brake_is_unknown(files, ahead, back, known):
    world = carrier(evidence={"real_stops": 20, "speed_range": [0.2, ahead], "reverse_speed": back})
    found = audit(world, *files(zone(), STRAIGHT | {"min_velocity": [-0.3, 0.0, 0.0]}), fix=True)
    assert found.status == ("passed" if known else "conditional")
    assert found.fixed.audit.limits.speeds == (-back, ahead)


def test_what_the_real_stops_leave_in_doubt_needs_its_room(files):
    world = carrier(evidence={"real_stops": 20, "speed_range": [1.0, 1.0], "timing": 0.05, "doubt": 0.03})
    assert [audit(world, *files(zone(NEEDED + 0.08 + by))).passed for by in (0.012, -0.012)] == [True, False]


@pytest.mark.parametrize(("slip", "status"), [(0.1, "passed"), (0.6, "failed")])
def test_the_real_robots_sideways_slip_needs_its_room(files, slip, status):
    world = carrier(evidence={"real_stops": 20, "speed_range": [0.2, 1.0], "sideslip": slip})
    turning = {"max_velocity": [0.4, 0.0, 1.5], "min_velocity": [0.0, 0.0, -1.5]}
    found = audit(world, *files(zone(0.65, 0.55, 0.55), turning))
    assert found.status == status and "Sideways slip" in sources(found)


@pytest.mark.parametrize(("limit", "status"), [(0.5, "passed"), (0.4, "conditional")])
def test_turns_in_which_the_calibration_misses_the_real_robot_are_unknown(files, limit, status):
    real = {"real_stops": 20, "speed_range": [0.2, 1.0], "turn_limit": limit, "independent": False}
    found = audit(
        carrier(evidence=real), *files(zone(1.5, 1.0, 1.0), STRAIGHT | {"max_velocity": [1.0, 0.0, 0.5]})
    )
    assert found.status == status and ("may have drifted" in found.verdict) == found.passed


def test_logs_give_the_brake_or_contradict_it(files, tmp_path):
    def found(drive, world, front, settings=None):
        path = record(
            tmp_path / f"bag{len(drive.speeds)}{front}",
            ("/cmd_vel", drive.commands()),
            ("/odom", drive.odometry()),
        )
        return audit(world, *files(zone(front)), logs=[path], settings=settings)

    drive, unknown = Drive((0.3, 0.9, 0.5, 1.0, 0.7)), without(carrier(), "brake")
    roomy, short = (found(drive, unknown, FRONT + 0.07 + drive.distances[3] + by) for by in (0.12, -0.03))
    assert (roomy.status, short.status) == ("passed", "failed") and "5 real stops" in sources(roomy)[
        "Brake's delay"
    ]
    two, stated = Drive((0.9, 1.0)), {"latency": 0.0, "deceleration": 4.0}
    assert found(two, carrier(brake=stated), FRONT + 0.07 + two.distances[1] - 0.03).status == "failed"
    few = found(two, unknown, 1.5, {f"brake.{key}": value for key, value in stated.items()})
    assert few.status == "conditional" and "more than the stated brake" in few.verdict
    assert not few.world.states("brake.latency")


def test_a_description_gives_the_lidar_and_a_setting_changes_only_its_own_key(files, tmp_path):
    urdf = tmp_path / "robot.urdf"
    urdf.write_text(
        f'<robot name="r">{CART}{link("eye", 0)}{joint("eye", "0 0 0.2", "fixed")}{FRONT_LIDAR}</robot>'
    )
    [lidar] = gymnasium.make(
        "brakelab/Stop-v0", world=urdf, settings=["lidars.0.beams=90"]
    ).unwrapped.world.lidars
    assert (lidar.beams, round(lidar.field_of_view)) == (90, 180)
    ahead = audit(urdf, *files(zone(1.2)), settings=BRAKE)
    assert ahead.passed and sources(ahead)["Lidar on scan"] == "robot.urdf; assumed: delay"
    assert sources(ahead)["Floor"] == "assumed" and json.dumps(ahead.summary()["facts"])
    both_ways = files(zone(1.2, 0.5, 1.2), STRAIGHT | {"min_velocity": [-0.3, 0.0, 0.0]})
    assert list(audit(urdf, *both_ways, settings=BRAKE | {"lidars.0.rate": 20}).causes) == ["blind side"]


@pytest.mark.parametrize(
    ("parts", "status", "named"),
    [
        ('<xacro:include filename="$(find cart_gazebo)/bumper.xacro"/>', "conditional", "bumper.xacro"),
        (ARM + "<xacro:arm_gazebo/>", "conditional", "xacro:arm_gazebo"),
        (ARM, "passed", "without arms/arm.xacro"),
        (COVER + joint("cover", "0 0 0.1", "fixed"), "passed", "visual of cover"),
    ],
)
def test_the_verdict_names_what_a_description_is_read_without(files, tmp_path, parts, status, named):
    urdf = tmp_path / "robot.xacro"
    urdf.write_text(f'<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{CART}{parts}</robot>')
    found = audit(urdf, *files(zone(1.2)), settings=BRAKE | {"lidars.0.beams": 900}, fix=True)
    assert found.status == status and named in found.verdict and bool(found.fixed) == found.passed


@pytest.mark.parametrize(("speed", "passes"), [(0.32, True), (0.28, False)])
def test_a_blind_side_is_accepted_up_to_a_speed(files, speed, passes):
    half, backing = carrier([FINE | {"field_of_view": 180}]), STRAIGHT | {"min_velocity": [-0.3, 0.0, 0.0]}
    found = audit(half, *files(zone(), backing), accept_blind=speed)
    assert found.passed == passes and (f"accepted up to {speed} m/s" in found.verdict) == passes


@pytest.mark.parametrize(("speed", "passes"), [(1.1, True), (0.1, False)])
def test_a_blind_flank_that_grazes_past_counts_at_its_whole_speed(files, speed, passes):
    """The tail swings toward a piece at only 0.06 m/s."""
    half = carrier([FINE | {"field_of_view": 180, "position": [0.15, 0]}])
    veering = {"max_velocity": [1.0, 0.0, 0.2], "min_velocity": [0.0, 0.0, -0.2]}
    assert audit(half, *files(zone(1.0, 0.45), veering), accept_blind=speed).passed == passes


def test_the_spin_of_a_round_robot_adds_no_speed_to_a_touch(files):
    half = load_world(
        without(carrier([FINE | {"field_of_view": 180}]), "robot.footprint"), {"robot.radius": 0.3}
    )
    spinning = {"max_velocity": [0.3, 0.0, 2.0], "min_velocity": [-0.3, 0.0, -2.0]}
    assert audit(half, *files(zone(0.7, 0.7, 0.7), spinning), accept_blind=0.32).passed


def test_a_side_that_is_seen_is_never_accepted(files):
    for world in (carrier(), carrier([FINE | {"field_of_view": 180}])):
        assert not audit(world, *files(zone(NEEDED - 0.02)), accept_blind=5).passed


def test_a_lidar_that_looks_over_the_piece_is_never_accepted(files):
    found = audit(carrier([FINE | {"height": 0.41}]), *files(zone()), accept_blind=5, fix=True)
    assert found.status == "failed" and "looks over the test piece" in found.unfixed


@pytest.mark.parametrize(("front", "passes"), [(0.7, True), (FRONT + 0.08, False)])
def test_a_piece_that_was_seen_to_come_too_near_is_not_accepted(files, front, passes):
    world, creeping = (
        carrier([FINE | {"range": [FRONT + 0.1, 9]}]),
        STRAIGHT | {"max_velocity": [0.2, 0.0, 0.0]},
    )
    assert audit(world, *files(zone(front), creeping), accept_blind=0.3).passed == passes


def test_the_search_reaches_a_top_speed_however_gentle_the_ramp(files):
    assert (
        audit(carrier(), *files(zone(NEEDED - 0.03), STRAIGHT | {"max_accel": [0.08, 0.0, 1.0]})).status
        == "failed"
    )
    with pytest.raises(InputError, match="takes 100 s to reach"):
        audit(carrier(), *files(zone(0.4), STRAIGHT | {"max_accel": [0.01, 0.0, 1.0]}))


def test_a_torque_says_nothing_without_the_mass_and_the_wheels():
    keys = {"robot.footprint": carrier().robot.footprint, "brake.latency": 0.1, "brake.torque": 3}
    assert not DescribedRobot.of(world_from_dict({}), keys, (), NO_FILES).has_brake
    assert DescribedRobot.of(
        world_from_dict({}), keys | {"robot.mass": 11, "robot.wheel_radius": 0.08}, (), NO_FILES
    ).has_brake


def test_stops_in_reverse_say_nothing_of_the_brake_ahead(files):
    table = measure(
        carrier(robot={"max_reverse_speed": 1.0}), 8, speeds=[-0.3, -0.5, -0.8, -1.0], turn_rates=[0]
    )
    world = calibrate(Stops.from_table(table.replace_schema_metadata()), without(carrier(), "brake")).world
    assert "only 0 m/s ahead" in audit(world, *files(zone(2.0)), fix=True).verdict


def test_a_wildcard_monitor_gets_the_smoother_of_the_robots_namespace(files):
    own, robot = files(
        zone(NEEDED - 0.05), STRAIGHT | {"max_velocity": [0.3, 0.0, 0.0]}, {"/r1/velocity_smoother": STRAIGHT}
    )
    own.write_text(
        yaml.safe_dump({f"/**/{name}": keys for name, keys in yaml.safe_load(own.read_text()).items()})
    )
    assert audit(carrier(), own).passed and audit(carrier(), own, robot).status == "failed"


def test_where_nothing_else_limits_the_commands_the_base_does(files):
    own, base = files(
        zone(1.5, 1.5, 1.5),
        STRAIGHT,
        {"base": {"linear.x.max_velocity": 0.9}},
    )
    own.write_text(
        yaml.safe_dump({"collision_monitor": yaml.safe_load(own.read_text())["collision_monitor"]})
    )
    assert audit(carrier(), own, base).limits.speeds == (-0.9, 0.9)


def test_a_limit_that_is_switched_off_counts_where_a_release_ignores_the_switch(files):
    off = {"base": {"linear.x.has_acceleration_limits": False, "linear.x.max_acceleration": 0.5}}
    paths = files(zone(), STRAIGHT, off)
    assert audit(carrier(), *paths, nav2="jazzy").passed and audit(carrier(), *paths).status == "failed"


@pytest.mark.parametrize(("x", "status"), [(0.0, "passed"), (-0.2, "failed")])
@pytest.mark.parametrize("key", ["base_frame_id", "Hidden.frame_id"])
def test_the_description_and_not_a_name_tells_the_bases_frame(files, tmp_path, key, x, status):
    urdf, mast = (
        tmp_path / "robot.urdf",
        link("arm_base_link", 0) + joint("arm_base_link", f"{x} 0 0.2", "fixed"),
    )
    urdf.write_text(f'<robot name="r">{CART}{mast}</robot>')
    hidden = {
        "Hidden.type": "circle",
        "Hidden.radius": 0.05,
        "Hidden.enabled": True,
        "scan.exclusion_zones": ["Hidden"],
    }
    paths = files(zone(1.2), monitor=hidden | {key: "arm_base_link"})
    assert audit(urdf, *paths, settings=BRAKE | {"lidars.0.beams": 900}, nav2="1.5").status == status
