"""The loop that the audit is checked against has to be right itself."""

import ast
import json
from pathlib import Path

import numpy as np
import pytest
import reference_loop
import yaml
from reference_loop import Case, find_touch, random_case, replay
from reference_loop.base import STEP, Base
from reference_loop.loop import gaps, settings_of
from reference_loop.nodes import Monitor, Smoother
from reference_loop.scans import POST_RADIUS, Scan
from reference_loop.shapes import places_of

from brakelab.sim.sensors.beams import Fan
from brakelab.sim.simulator import Simulator
from brakelab.worlds import typical, world_from_dict


def test_it_imports_nothing_from_brakelab():
    for path in Path(reference_loop.__file__).parent.glob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        assert not [line for line in imports if "brakelab" in line]


def farthest_from_the_simulator(seed):
    """Return the most metres between a corner of the two bases, under smoothed commands and sudden stops."""
    case, chance = random_case(seed), np.random.default_rng(seed)
    base, smoother = Base(case.world, 1), Smoother(settings_of(case, "velocity_smoother"), 1)
    corners, misses = places_of(case.world["robot"]["footprint"]), []
    with Simulator(world_from_dict(case.world)) as simulator:
        robot, drive = simulator.world.robot, simulator.steer(typical(simulator.world))
        for step in range(80):
            if step % 16 == 0:
                wanted = chance.uniform(1.5 * smoother.low, 1.5 * smoother.high)
            if step % 4 == 0:
                passes = chance.random() < 0.8
            command = smoother.tick(wanted) * passes
            base.step(command)
            speed = np.clip(command[0, 0], -robot.top_reverse_speed, robot.max_speed)
            drive.command(
                float(speed), float(np.clip(command[1, 0], -robot.max_turn_rate, robot.max_turn_rate))
            )
            drive.advance((step + 1) * STEP)
            x, y, heading = drive.pose
            theirs = complex(x, y) + corners * np.exp(1j * heading)
            misses.append(abs(base.place + corners * np.exp(1j * base.heading) - theirs).max())
    return max(misses)


@pytest.mark.parametrize("seed", range(8))
def test_its_base_follows_the_simulator(seed):
    assert farthest_from_the_simulator(seed) < 0.003


class GivenPoints:
    """Stands in for the `Scan` of one run."""

    def __init__(self, pairs):
        self._points = places_of(pairs)
        self.centre, self.hits = self._points.mean(keepdims=True), np.array([len(pairs)])
        self.spread, self.complete = abs(self._points - self.centre).max(), np.array([True])

    def points(self, runs):
        return np.repeat(np.arange(len(runs)), len(self._points)), np.tile(self._points, len(runs))


def test_its_monitor_answers_as_nav2_does(shared_data):
    lines = (shared_data / "nav2" / "cases.jsonl").read_text(encoding="utf-8").splitlines()
    assert len(lines) == 200
    for row in map(json.loads, lines):
        monitor = Monitor({"polygons": ["zone"], "zone": row["zone"]}, 1)
        output = monitor.tick(np.array(row["command"])[::2, None], {"scan": GivenPoints(row["points"])})
        assert output[:, 0] == pytest.approx(row["output"][::2], abs=1e-5), row


@pytest.mark.parametrize("view", [200.0, 360.0])
def test_its_beams_are_those_of_the_simulated_lidar(view):
    lidar = {
        "position": [0.1, -0.05],
        "heading": 30.0,
        "beams": 500,
        "field_of_view": view,
        "range": [0.2, 0.9],
    }
    fan, facing = Fan(lidar["beams"], view), np.exp(1j * np.radians(30))
    offsets = np.linspace(0.1, 1, 300) * np.exp(1j * np.arange(300))
    owners, points = Scan(lidar | {"range_bias": 0.0}, 0.1 - 0.05j + offsets * facing).points(np.arange(300))
    for run, offset in enumerate(offsets):
        ranges = fan.cast(np.zeros((0, 2), complex), np.array([offset]), np.array([POST_RADIUS]))
        kept = (ranges >= 0.2) & (ranges <= 0.9)
        expected = 0.1 - 0.05j + ranges[kept] * fan.directions[kept] * facing
        assert np.sort(points[owners == run]) == pytest.approx(np.sort(expected))


def box(front, left, rear, right):
    return json.dumps([[front, left], [front, -right], [-rear, -right], [-rear, left]])


def carrier(bands, footprint=None, **smoother):
    """Return a robot like the MiR100, with a stop zone for each (speeds, turn rates, points)."""
    world = random_case(0).world
    world["robot"] |= {"max_speed": 1.0, "max_turn_rate": 1.5, "max_reverse_speed": 0.3, "track": 0.445}
    world["robot"] |= {
        "max_acceleration": 1.0,
        "footprint": json.loads(footprint or box(0.487, 0.292, 0.411, 0.292)),
    }
    world["brake"] = {"latency": 0.12, "deceleration": 2.0, "turn_deceleration": 2.5}
    lidar = {"topic": "scan", "position": [0, 0], "heading": 0, "beams": 360, "field_of_view": 360}
    world["lidars"] = [lidar | {"range": [0.05, 12], "rate": 10, "delay": 0}]
    zone = {"type": "velocity_polygon", "action_type": "stop", "min_points": 2}
    zone["velocity_polygons"] = [f"band_{index}" for index in range(len(bands))]
    for name, (speeds, turns, points) in zip(zone["velocity_polygons"], bands, strict=True):
        keys = ("linear_min", "linear_max", "theta_min", "theta_max", "points")
        zone[name] = dict(zip(keys, (*speeds, *turns, points), strict=True))
    monitor = {"polygons": ["zone"], "zone": zone, "base_shift_correction": True}
    monitor |= {"observation_sources": ["scan"], "scan": {"topic": "scan"}}
    nodes = {"velocity_smoother": smoother, "collision_monitor": monitor}
    return Case(world, {name: {"ros__parameters": settings} for name, settings in nodes.items()})


def near_edge(begins):
    """While the monitor holds the robot, the command ramps on into a band whose zone `begins` ahead."""
    bands = [
        ((0, 0.5), (-1, 1), box(0.7, 0.6, 0.6, 0.6)),
        ((0.5, 1), (-0.1, 0.1), box(1.5, 0.6, -begins, 0.6)),
        ((0.5, 1), (-1, 1), box(1.3, 0.9, 0.6, 0.9)),
    ]
    return carrier(bands, box(0.21, 0.21, 0.21, 0.21), max_velocity=[1, 0, 1], min_velocity=[0, 0, -1])


def over_limit(turn):
    """No band covers a command to turn faster than 1.5 rad/s, so the zone of a spin stays in force."""
    bands = [
        ((0, 0.05), (-1.5, 1.5), box(0.68, 0.68, 0.68, 0.68)),
        ((0, 1), (-1.5, 1.5), box(1.3, 1.0, 0.68, 1.0)),
    ]
    return carrier(bands, max_velocity=[1, 0, turn], min_velocity=[0, 0, -turn])


def s_bend():
    """The command turns right while the robot still turns left."""
    bands = [
        ((0, 0.05), (-1.5, 1.5), box(0.81, 0.6, 0.6, 0.6)),
        ((0, 1), (-0.2, 0.2), box(1.13, 0.73, 0.45, 0.73)),
        ((0, 1), (0.2, 1.5), box(1.14, 0.73, 0.53, 0.5)),
        ((0, 1), (-1.5, -0.2), box(1.14, 0.5, 0.53, 0.73)),
        ((-1, 0), (-1.5, 1.5), box(0.67, 0.65, 0.6, 0.65)),
    ]
    limits = {"max_velocity": [1, 0, 1.5], "min_velocity": [-0.3, 0, -1.5]}
    return carrier(bands, **limits, max_accel=[2.5, 0, 20], max_decel=[-2.5, 0, -20])


@pytest.mark.parametrize("case", [near_edge(0.7), over_limit(2.0), s_bend()], ids=["edge", "limit", "bend"])
def test_it_finds_a_known_touch_that_replays(case):
    touch = find_touch(case).touch
    assert gaps(case, places_of([touch["post"]])) >= 0.005
    assert replay(case, touch) == pytest.approx(-touch["depth"], abs=1e-4)
    assert touch["depth"] > 0.002


@pytest.mark.parametrize("case", [near_edge(-0.6), over_limit(1.5)], ids=["edge", "limit"])
def test_it_finds_none_once_the_fault_is_mended(case):
    touch, gap = find_touch(case)
    assert touch is None
    assert gap > 0


def test_less_room_changes_only_how_far_the_zones_reach():
    def without_sizes(value):
        if not isinstance(value, dict):
            return value
        return {key: without_sizes(each) for key, each in value.items() if key not in ("points", "radius")}

    for seed in range(30):
        case, tighter = random_case(seed), random_case(seed, room=0.9)
        world_from_dict(case.world)
        assert "&" not in yaml.safe_dump(case.parameters), "ROS refuses a file with aliases"
        assert (case.world, without_sizes(case.parameters)) == (
            tighter.world,
            without_sizes(tighter.parameters),
        )
        zone, less = (settings_of(each, "collision_monitor")["Main"] for each in (case, tighter))
        if "points" in zone:
            nose = max(case.world["robot"]["footprint"])[0]
            reach, shorter = (max(json.loads(each["points"]))[0] - nose for each in (zone, less))
            assert shorter == pytest.approx(0.9 * reach, abs=0.002)
