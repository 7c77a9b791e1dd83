"""The monitor's point cloud and range sources, in the audit and on a route."""

import numpy as np
import pytest
import shapely
from nav2_files import FRONT, NEEDED, SIDE, carrier, write_file, zone

from brakelab.agent import evaluate
from brakelab.agent.audit.sight import PIECE_RADIUS, Sight
from brakelab.ros.nav2.chain import Intake
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.sim import Simulator
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.sim.sensors.source import RAYS, Scanner
from brakelab.worlds import load_world, typical

CAMERA = {"height": 0.3, "position": [-0.2, 0], "field_of_view": 90, "vertical_view": 70}
SONAR = {"height": 0.1, "position": [0.3, 0], "field_of_view": 40}


def monitor(**sources):
    return {"observation_sources": list(sources), **sources}


def cloud(**keys):
    return {"type": "pointcloud", "topic": "points"} | keys


def sight_of(folder, world, sources):
    simulator = Simulator(world)
    setup = Nav2Setup.read(write_file(folder / "nav2.yaml", zone(min_points=50), sources), simulator.topics)
    body = shapely.box(-FRONT, -SIDE, FRONT, SIDE)
    return Sight(setup, simulator.sources, body, 0.01, 0.0)


@pytest.mark.parametrize(
    ("keys", "points", "status"),
    [({}, 200, "passed"), ({"min_height": 0.41}, 1, "failed"), ({"min_height": 0.39}, 200, "failed")],
)
def test_a_cloud_protects_by_the_points_between_its_heights(check, keys, points, status):
    world = load_world(carrier(), {"depth_cameras": [CAMERA]})
    audit = check(world, zone(NEEDED + 0.2, min_points=points), monitor(depth=cloud(**keys)))
    assert audit.status == status


def test_a_source_is_fed_only_by_its_own_kind(tmp_path):
    sources = monitor(
        a=cloud(topic="scan"), b={"topic": "points"}, c=cloud(), d=cloud(use_global_height=True)
    )
    file = write_file(tmp_path / "nav2.yaml", zone(), sources)
    setup = Nav2Setup.read(file, {"scan": "scan", "points": "pointcloud"})
    assert "c" in setup.lidars and not {"a", "b"} & setup.lidars.keys()
    assert any("no depth camera has the topic 'scan'" in each.text for each in setup.findings)


def test_the_search_s_cloud_has_no_more_points_in_a_zone_than_the_camera_s(tmp_path):
    world = load_world(carrier(), {"depth_cameras": [CAMERA | {"columns": 80}]})
    sight, chance = sight_of(tmp_path, world, monitor(depth=cloud())), np.random.default_rng(0)
    feed, intake, totals = sight.feeds["depth"], Intake(most=10**6), np.zeros(2)
    scanner = Scanner(feed.source, typical(world), chance)
    for x, y, angle, depth in chance.uniform((0.4, -0.3, -1.5, 0), (1, 0.3, 1.5, 0.04), (300, 4)):
        piece = Surroundings([(x, y, PIECE_RADIUS)])
        worst = feed.latest(1.0, lambda times: np.zeros((len(times), 3)), piece)
        real = scanner.scan(0, (0, 0, 0), piece).taken_in(intake)
        # The zone's edge cuts the piece at any angle.
        rays, points = (
            ((each.points() - (x, y)) @ (np.cos(angle), np.sin(angle)) < -depth).sum()
            for each in (worst, real)
        )
        assert (rays - 1) // RAYS <= points
        totals += rays / RAYS, points
    assert totals[0] > 0.1 * totals[1]


def test_only_a_source_known_to_look_low_ahead_sees_a_lying_piece(tmp_path):
    lidars = {
        "low": {"height": 0.19},
        "high": {"height": 0.21},
        "unknown": {},
        "rear": {"height": 0.1, "heading": 180, "field_of_view": 180},
    }
    tables = [keys | {"topic": name} for name, keys in lidars.items()]
    world = load_world(carrier(tables), {"depth_cameras": [CAMERA], "range_sensors": [SONAR]})
    sources = {name: {"topic": name} for name in lidars} | {"sonar": {"type": "range", "topic": "range"}}
    sight = sight_of(tmp_path, world, monitor(**sources, depth=cloud(), above=cloud(min_height=0.25)))
    assert sorted(sight.lying_piece()) == ["depth", "low", "sonar"]


@pytest.mark.parametrize(
    ("source", "sonar", "progress"),
    [
        (cloud(), SONAR, (0.5, 1.1)),
        (cloud(min_range=3.0), SONAR, (1.3, 2)),
        ({"type": "range", "topic": "range"}, SONAR | {"saturates": True, "range": [0.05, 1]}, (0.5, 1.1)),
        ({"type": "range", "topic": "range"}, SONAR | {"range": [0.05, 1]}, (0, 0.001)),
    ],
)
def test_on_a_route_they_stop_the_robot_and_nothing_in_range_holds_it(tmp_path, source, sonar, progress):
    scene = {"route": [[0, 0], [4, 0]], "obstacles": [{"x": 1.8, "y": 0}]}
    keys = {"depth_cameras": [CAMERA], "range_sensors": [sonar], "scene": scene, "task.time_limit": 3}
    file = write_file(tmp_path / "nav2.yaml", zone(), monitor(source=source))
    [scores] = evaluate(load_world(carrier(), keys), [str(file)], 1, task="route").scores
    assert progress[0] <= scores.columns["progress"][0] <= progress[1]


@pytest.mark.parametrize(("view", "status"), [(180, "passed"), (20, "failed")])
def test_a_range_sensor_protects_only_what_its_cone_covers(check, view, status):
    world = load_world(carrier(), {"range_sensors": [SONAR | {"position": [0.1, 0], "field_of_view": view}]})
    sonar = monitor(sonar={"type": "range", "topic": "range"})
    assert check(world, zone(NEEDED + 0.2, min_points=4), sonar).status == status
