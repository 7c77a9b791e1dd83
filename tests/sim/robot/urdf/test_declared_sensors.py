import json
import math
import pickle

import numpy as np
import pytest
import shapely
from urdf_parts import CART, fixed, joint, link, mesh

from brakelab.agent.routes.safety.scan_views import View
from brakelab.agent.saved_world import difference
from brakelab.ros.nav2.chain import Intake
from brakelab.ros.nav2.settings import SourceSettings
from brakelab.sim import Simulator
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.sim.sensors.source import RAYS, Scanner
from brakelab.worlds import load_world, typical

RANGE = "<range><min>0.1</min><max>8</max></range>"
SCAN, CAMERA = "<topic>scan</topic>", "<camera><clip><near>0.3</near><far>5</far></clip></camera>"


def mounted(sensor, kind="gpu_lidar", xyz="0.2 0.05 0.1", rpy="0 0 0", name="eye"):
    """The cart's origin is 0.1 m above the floor."""
    gazebo = f'<gazebo reference="{name}"><sensor name="{name}" type="{kind}">{sensor}</sensor></gazebo>'
    return link(name, 0) + joint(name, xyz, "fixed", rpy=rpy) + gazebo


def ray(low=-3.14159, high=3.14159, samples=361, tag="lidar", more=RANGE, vertical=""):
    fan = f"<samples>{samples}</samples><min_angle>{low}</min_angle><max_angle>{high}</max_angle>"
    return f"<{tag}><scan><horizontal>{fan}</horizontal>{vertical}</scan>{more}</{tag}>"


def plugin(file, keys):
    return f'<plugin name="node" filename="libgazebo_ros_{file}.so">{keys}</plugin>'


def box(size):
    return f'<geometry><box size="{size}"/></geometry>'


def sees(simulator, x, y, source=0):
    """Whether a piece gives points: by a scan, which the worst case and the drawn view must agree with."""
    sensor = simulator.sources[source]
    scanner = Scanner(sensor, typical(simulator.world), np.random.default_rng(0))
    scan = scanner.scan(0, (0, 0, 0), Surroundings([(x, y, 0.035)])).taken_in(Intake())
    seen = bool(scan and len(scan.points()))
    rays = sensor.bounds(0.01).rays(np.array([complex(x, y)]), 0.035, 99)[1]
    assert (np.isfinite(rays).sum() > RAYS) == seen == sensor.view().contains(shapely.Point(x, y))
    return seen


def test_a_lidar_is_read_with_its_pose_and_survives_without_its_file(robot, tmp_path):
    noise = "<noise><type>gaussian</type><stddev>0.02</stddev></noise>"
    keys = f"{SCAN}<pose>0.1 0 0.05 0 0 0</pose><update_rate>7</update_rate>"
    sensor = mounted(keys + ray(0, math.pi / 2, 91, more=RANGE + noise), rpy=f"0 0 {math.pi / 2}")
    saved = pickle.dumps(Simulator(robot(CART + sensor)))
    (tmp_path / "robot.urdf").unlink()
    simulator = pickle.loads(saved)
    [lidar] = simulator.world.lidars
    assert (lidar.topic, lidar.beams, lidar.range_noise) == ("scan", 91, 0.02)
    assert simulator.sources[0].describe() == (
        "at (0.20, 0.15) m, 0.25 m high, 90° facing 135°, from 0.1 to 8 m, 7 Hz"
    )


@pytest.mark.parametrize(("roll", "side"), [(0, 1), (3.14, -1)])
def test_a_mount_that_is_upside_down_mirrors_the_view(robot, roll, side):
    simulator = Simulator(robot(CART + mounted(SCAN + ray(0.2, 1.5), rpy=f"{roll} 0 0")))
    assert sees(simulator, 1, side) and not sees(simulator, 1, -side)


@pytest.mark.parametrize(("low", "high", "view"), [(0, 6.28, 360), (-3.1, 3.1, 355.234)])
def test_a_lidar_sees_all_round_only_if_its_last_gap_is_no_wider(robot, low, high, view):
    assert Simulator(robot(CART + mounted(SCAN + ray(low, high)))).world.lidars[0].field_of_view == view


@pytest.mark.parametrize(
    ("mount", "reach"),
    [
        ({"xyz": "0 0 0.29"}, 3),
        ({"xyz": "0 0 0.31"}, 0),
        ({"rpy": "0 0.2 0"}, 0),
        ({"rpy": "0.2 0 0"}, 0),
        ({"xyz": "0 0 0.28", "rpy": "0 -0.01 0"}, 1),
    ],
)
def test_a_lidar_that_is_high_or_tilted_misses_a_standing_piece(robot, mount, reach):
    simulator = Simulator(robot(CART + mounted(SCAN + ray(samples=1441), **mount)))
    assert [sees(simulator, x, 0.1) for x in (1, 3)] == [reach >= 1, reach >= 3]


REMAP = "<ros><namespace>/bot</namespace><remapping>~/out:=front</remapping></ros>"
LAYERS = "<vertical><samples>3</samples><min_angle>-0.1</min_angle><max_angle>0.1</max_angle></vertical>"


@pytest.mark.parametrize(
    ("kind", "keys", "topics"),
    [
        ("ray", plugin("ray_sensor", REMAP), {"/bot/front": "pointcloud"}),
        (
            "ray",
            plugin("ray_sensor", "<output_type>sensor_msgs/LaserScan</output_type>"),
            {"node/out": "scan"},
        ),
        (
            "ray",
            plugin("ray_sensor", REMAP + "<output_type>sensor_msgs/Range</output_type>"),
            {"/bot/front": "range"},
        ),
        ("gpu_ray", plugin("gpu_laser", "<topicName>old</topicName>"), {"old": "scan"}),
        ("lidar", "<topic>top</topic>" + ray(vertical=LAYERS), {"top": "scan", "top/points": "pointcloud"}),
        ("lidar", "", {"(no topic, 1)": "scan"}),
        ("rgbd_camera", "<topic>rgbd</topic>", {"rgbd/points": "pointcloud"}),
        ("depth", plugin("camera", "<camera_name>cam</camera_name>"), {"cam/points": "pointcloud"}),
        (
            "depth",
            plugin("camera", "<ros><remapping>/eye/points:=/p</remapping></ros>"),
            {"/p": "pointcloud"},
        ),
        ("camera", "<topic>image</topic>", {}),
    ],
)
def test_each_kind_of_sensor_has_its_message_and_its_topic(robot, kind, keys, topics):
    simulator = Simulator(robot(CART + mounted(keys + ray(-0.3, 0.3, tag="ray") + CAMERA, kind)))
    assert bool(simulator.world.lidars) == ("scan" in topics.values())
    assert simulator.topics == ({} if simulator.world.lidars else {"scan": "scan"}) | topics


def test_a_cloud_on_the_topic_scan_is_no_scan_and_a_shared_topic_feeds_nothing(robot):
    cloud = mounted(ray() + plugin("ray_sensor", "<ros><remapping>~/out:=scan</remapping></ros>"), "ray")
    assert Simulator(robot(CART + cloud)).topics["scan"] == "pointcloud"
    twins = Simulator(robot(CART + mounted(SCAN + ray()) + mounted(SCAN + ray(), name="other")))
    assert len(twins.topics) == 2 and "scan" not in twins.topics


def test_listed_tables_replace_only_their_own_kind(robot):
    both = mounted(SCAN + ray()) + mounted("<topic>rgbd</topic>" + CAMERA, "depth", name="camera")
    simulator = Simulator(robot(CART + both, lidars=[{"topic": "mine"}]))
    assert simulator.topics == {"mine": "scan", "rgbd/points": "pointcloud"}


@pytest.mark.parametrize(
    "keys", [ray(more=""), ray(high="3,14"), ray() + "<pose>0 0 1</pose>", ray(samples="n"), ""]
)
def test_a_sensor_that_cannot_be_read_sees_nothing(robot, keys):
    simulator = Simulator(robot(CART + mounted(SCAN + keys)))
    assert simulator.world.lidars and not sees(simulator, 1, 0.3)


def test_what_a_description_leaves_out_or_flatters_is_no_better_than_the_world_s(robot):
    sensor = mounted(SCAN + ray(more=RANGE + "<noise><stddev>0.001</stddev></noise>"))
    errors = Simulator(robot(CART + sensor, sensor__range_noise=0.01, sensor__delay=0.2)).sources[0].errors
    assert (errors.rate, errors.range_noise, errors.delay) == (5, 0.01, 0.2)


@pytest.mark.parametrize("element", ["collision", "visual"])
def test_a_mast_hides_what_is_behind_it_and_a_housing_does_not(robot, element):
    mast = fixed("mast", 0, box("0.04 0.04 0.2"), "-0.1 0 0.15").replace("collision", element)
    housing = fixed("housing", 0, box("0.06 0.06 0.06"), "0 0 0.2")
    for height, hidden in ((0.3, True), (0.36, False), (None, False)):
        simulator = Simulator(robot(CART + mast + housing, lidars=[{"height": height}]))
        assert sees(simulator, 1, 0) and sees(simulator, -1, 0.4) and sees(simulator, -1, 0) != hidden


def test_safe_takes_a_shadow_for_a_blind_side_and_never_for_free_floor(robot):
    mast = fixed("mast", 0, box("0.04 0.04 0.2"), "0.1 0 0.15")
    simulator = Simulator(robot(CART + mast, lidars=[{"height": 0.3}]))
    [lidar] = simulator.sources
    scan = Scanner(lidar, typical(simulator.world), np.random.default_rng(0)).scan(
        0, (0, 0, 0), Surroundings()
    )
    view = View(lidar, lidar.bounds(0.01), scan)
    nobody_there = view.is_within(view.depths(0.08), np.array([1, 1 + 1j]))
    free = shapely.contains_xy(view.free_floor(0.07), [1, 1], [0, 1])
    assert lidar.has_blind_side and nobody_there.tolist() == free.tolist() == [False, True]


def test_a_lidar_on_the_chassis_s_face_does_not_see_through_it(robot):
    simulator = Simulator(robot(CART, lidars=[{"position": [0.25, 0], "height": 0.12}]))
    assert sees(simulator, 0.4, 1) and not sees(simulator, -1, 0) and not sees(simulator, 0.1, 1)


def test_one_mesh_may_hold_a_housing_and_a_wall_with_a_window(robot, tmp_path):
    housing = [(0.02, 0.02), (-0.02, 0.02), (-0.02, -0.02), (0.02, -0.02), (0.02, 0.02)]
    wall = [(0.1, 0.1), (-0.1, 0.1), (-0.1, -0.1), (0.1, -0.1)]
    sides = [pair for line in (housing, wall) for pair in zip(line, line[1:], strict=False)]  # noqa: RUF007
    (tmp_path / "shell.obj").write_text(
        "".join(
            f"v {a} {b} 0\nv {c} {d} 0\nv {c} {d} 0.2\nv {a} {b} 0.2\nf {at} {at + 1} {at + 2} {at + 3}\n"
            for at, ((a, b), (c, d)) in zip(range(1, 99, 4), sides, strict=False)
        )
    )
    simulator = Simulator(robot(CART + fixed("shell", 0, mesh("shell.obj")), lidars=[{"height": 0.2}]))
    assert sees(simulator, 1, 0.9) and not sees(simulator, 0.9, 1.1) and not sees(simulator, -1, 0)


def test_the_deck_hides_the_floor_from_a_camera_and_heights_count_from_the_base_s_frame(robot):
    """The camera is 0.05 m above the deck and 0.45 m behind its edge, so it sees down to 0.14 m at 0.54 m."""
    camera = {"position": [-0.2, 0], "height": 0.2, "field_of_view": 20, "vertical_view": 90}
    source = Simulator(robot(CART, depth_cameras=[camera])).sources[1]

    def hits(top, frame):
        reader = source.read_by(Intake(SourceSettings(min_height=-1, max_height=top), frame))
        return reader.hits(np.array([0.54]), np.zeros(1), 0.4)[0]

    assert hits(0.13, "") == 0 < hits(0.16, "") == hits(0.06, "base")


def test_what_was_saved_before_lidars_were_declared_or_stated_is_the_same_world(robot):
    world = robot(CART + mounted(SCAN + ray()))
    simulator = Simulator(world)
    assert difference(world.to_dict(), json.loads(json.dumps(simulator.body.record())), simulator) is None
    saved = {key: value for key, value in load_world("ice").to_dict().items() if key != "lidars"}
    assert difference(saved, None, Simulator("ice")) is None
    assert "beams was 360" in difference(saved, None, Simulator(load_world("ice", ["lidars.0.beams=9"])))


def test_noise_hides_a_near_piece_from_some_beams_and_never_from_all():
    world = load_world("ice", {"lidars": [{"beams": 1080, "range": [0.05, 8], "range_noise": 0.06}]})
    [lidar], chance = Simulator(world).sources, np.random.default_rng(0)
    for x in (0.09, 0.12, 0.2):
        counted = (np.isfinite(lidar.bounds(0.01).rays(np.array([x + 0j]), 0.035, 999)[1]).sum() - 1) // RAYS
        scans = (
            Scanner(lidar, typical(world), chance).scan(0, (0, 0, 0), Surroundings([(x, 0, 0.035)]))
            for _ in range(50)
        )
        assert 0 < counted <= min(len(scan.points()) for scan in scans)
    assert np.isnan(lidar.bounds(0.01).rays(np.array([0.05 + 0j]), 0.035, 999)[1]).all()
