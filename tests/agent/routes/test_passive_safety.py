"""`safe` among people: against a plain check that shares no code with it, and against the adversary."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely

from brakelab.agent import RouteObservation, SafeRoute, Site, evaluate
from brakelab.agent.routes.safety import safe_route
from brakelab.agent.routes.safety.people_grid import PeopleGrid
from brakelab.agent.routes.safety.scan_views import View
from brakelab.agent.routes.safety.stop_zones import DIRECTIONS, StopZones
from brakelab.common.geometry import Pose, Twist, as_points, placed
from brakelab.learning import InputError, Stops, fit
from brakelab.sim import Simulator, measure
from brakelab.sim.scene.walls import Walls
from brakelab.sim.sensors import sources_of
from brakelab.sim.sensors.scan import Scan
from brakelab.worlds import typical
from brakelab.worlds.toml_files import to_toml

BODY = [(0.4, 0.28), (-0.4, 0.28), (-0.4, -0.28), (0.4, -0.28)]
ANGLES = np.radians(np.arange(-180, 180))
HOME, AHEAD = Pose(0, 0, 0), Twist(1.5)


def seen_at(time, ranges, site, age=0.0, pose=HOME):
    scan = Scan("scan", time - age, ranges, ANGLES, (0, 0), pose)
    return RouteObservation(0, time, age, 1.5, 0, {}, 0, (0, 0), pose, (scan,), BODY, site=site)


def pairs(points):
    return np.stack([points.real, points.imag], axis=-1)


def hiding_places(ends, tips, chance):
    """Return rows of a place that no beam came near, and of a place by a wall's end to walk through."""
    corners = ends[:, 0].repeat(6000)
    centres, bends = (
        corners
        + chance.uniform(0.15, most, len(corners)) * np.exp(1j * chance.uniform(0, math.tau, len(corners)))
        for most in (0.35, 0.3)
    )
    beams = shapely.multilinestrings(pairs(np.outer(tips, [0, 1])))
    shapely.prepare(beams)
    return np.column_stack([centres, bends])[~shapely.dwithin(beams, shapely.points(pairs(centres)), 0.15)]


def is_caught(speed, walls, hidden, site, age):
    """Whether someone can walk from hiding into the carrier, as it holds a speed for a tick and stops."""
    harmful = 0.2 + (speed - site.harmless_speed) / 1.25  # a tick, the latency, and the ramp
    way = speed * harmful - 1.25 * (harmful - 0.2) ** 2 / 2
    met = hidden[:, 1].real.clip(way - 0.4, way + 0.4) + 1j * hidden[:, 1].imag.clip(-0.28, 0.28)
    walks = shapely.linestrings(pairs(np.column_stack([hidden, met])))
    in_time = shapely.length(walks) - 0.15 < site.people_speed * (age + harmful)
    return speed > site.harmless_speed and (in_time & (shapely.distance(walks, walls) > 0.15)).any()


def test_no_hidden_person_can_catch_it_and_it_is_not_much_slower_than_it_need_be(carrier, model, monkeypatch):
    monkeypatch.setattr(safe_route, "FORESIGHT", 0)  # which is no part of the argument
    chance, safe, close_calls = np.random.default_rng(0), SafeRoute(model, carrier(), risk=0.4), 0
    for number in range(24):
        near = (
            chance.uniform(1, 2.5, 2) + 9 * (number % 2) + 1j * chance.uniform(0.5, 1.5, 2) * [1, -1]
        )  # a corner on each side
        ends = np.column_stack([near, near + 8j * np.exp(1j * chance.uniform(-0.3, 0.3, 2)) * [1, -1]])
        walls, rays = shapely.multilinestrings(pairs(ends)), np.outer(np.exp(1j * ANGLES), [0, 12])
        person = (
            complex(chance.uniform(0.8, 2), chance.uniform(0.6, 1.4)) if number % 2 else -9 + 0j
        )  # in view
        solid = walls | shapely.Point(person.real, person.imag).buffer(0.15).exterior
        hits = shapely.intersection(shapely.linestrings(pairs(rays)), solid)
        ranges = np.fmin(shapely.distance(hits, shapely.Point(0, 0)), np.inf)
        # The same scene, anywhere on the grid and at any angle to it.
        pose, age = Pose(*chance.uniform(-9, 9, 3)), chance.choice([0, 0.2])
        site = Site(Walls(pose.to_world(ends)), chance.uniform(0.8, 1.6), chance.choice([0.005, 0.3]))
        safe.reset()
        speed = safe.allow(seen_at(1.0, ranges, site, age, pose), AHEAD).ahead
        hidden = hiding_places(ends, np.minimum(ranges, 12) * np.exp(1j * ANGLES), chance)
        hidden = np.vstack([hidden, [person, person]])
        assert not is_caught(speed, walls, hidden, site, age)
        close_calls += is_caught(speed + 0.3, walls, hidden, site, age)
    assert close_calls >= 8


@pytest.mark.parametrize("brake", [{"deceleration": 1.25}, {"torque": 0.3, "damping": 0.5, "rise_time": 0.2}])
def test_a_stop_is_harmless_within_its_time_even_if_the_brake_weakens(carrier, brake):
    world = carrier(settings={"brake": brake | {"latency": 0.1}})
    areas = fit(Stops.from_table(measure(world, 400, turning=True))).swept_areas(0.4)
    delays = (0.1, 0.1 + brake.get("rise_time", 0))
    with Simulator(world) as simulator:
        for speed, turn_rate in (0.33, 0), (1.5, 0), (0.6, 0.9), (0, 1.5):
            path = simulator.turning_stop(typical(world), speed, turn_rate).path.sample(200)
            corners = np.abs(path.speed[:, None] + 1j * path.turn_rate[:, None] * as_points(BODY)).max(axis=1)
            for harmless in 0.005, 0.3:
                zone = StopZones(areas, as_points(BODY), 0.5, delays, harmless).holding(
                    [Twist(speed, 0, turn_rate)]
                )
                needed = path.time[corners > harmless][-1]
                assert needed < zone.seconds - 0.5 < 2 * needed + 0.4


def test_the_floor_within_a_walk_holds_a_true_stop_and_leaves_out_what_its_tail_has_left(carrier, model):
    world, chance, slacks = carrier(), np.random.default_rng(0), []
    zones = StopZones(model.swept_areas(0.4), as_points(BODY), 0.1, (0.1, 0.1), 0.3)
    with Simulator(world) as simulator:
        for number in range(40):
            drive = simulator.steer(typical(world), pose=HOME)
            steady = Twist(chance.uniform(0.35, 1.4), 0, chance.choice([0, 0.05, -0.3]))
            last = [steady.scaled(chance.choice([0, 0.6, 1, 1]) if number % 2 else 1) for _ in range(2)]
            drive.send(steady)
            drive.advance(2)
            drive.send(last[0])
            drive.advance(2.1)
            pose, zone = drive.pose, zones.holding([drive.run.twist, *last])
            drive.send(last[1])
            drive.advance(2.2)
            drive.send(Twist())
            drive.advance(4)
            times = np.arange(0, 1.9, 0.005)
            corners = pose.to_local(placed(drive.path.poses(2.1 + times), as_points(BODY)))
            harmful = np.abs(np.diff(corners, axis=0)).max(axis=1) > 0.3 * 0.005
            reaches = (corners[:-1, :, None] / DIRECTIONS).real.max(axis=1) + 1.6 * times[:-1, None]
            slack = zones.within_a_walk(zone, 1.6) - reaches[harmful].max(axis=0)
            assert slack.min() > 0
            if last == [steady, steady] and not steady.turn:
                slacks.append(zone.reaches[16] - zone.later[16] - 0.2 * steady.ahead)
    assert slacks and -0.03 < min(slacks) <= max(slacks) < 0.01


def test_someone_may_stand_just_beyond_the_lidars_range(carrier):
    [lidar], chance = (
        sources_of(carrier(settings={"lidars.0.range": [0.05, 1.5]}), None),
        np.random.default_rng(0),
    )
    for _ in range(10):
        pose = Pose(*chance.uniform(-9, 9, 3))
        view = View(lidar, lidar.bounds(0.01), Scan("scan", 0, np.full(360, np.inf), ANGLES, (0, 0), pose))
        grid = PeopleGrid(Site(), 3, pose.place, as_points(BODY), None)
        grid.add([view], [view], pose)
        assert all(0.85 < grid.gap(np.zeros(len(DIRECTIONS)), 0.5 * way) <= 1 for way in DIRECTIONS)


def adversary(x, y, **keys):
    return {"x": x, "y": y, "radius": 0.15, "behaviour": "adversary"} | keys


DOOR = {
    "route": [(0, 0), (4, 0)],
    "walls": [
        [[-6, 0.7], [9, 0.7]],
        [[-6, -0.7], [2.5, -0.7], [2.5, -4]],
        [[3.5, -4], [3.5, -0.7], [9, -0.7]],
    ],
    "people": [adversary(2.66, -1.1, after={"uniform": [1.5, 2.5]})],
}
HALL = {
    "route": [(0, 0), (4, 0)],
    "people": [adversary({"uniform": [3, 6]}, -2, start={"uniform": [0.5, 1.5]})],
}
BEHIND = {"route": [(0, 0), (1.5, 0)], "people": [adversary(-2, 0, start={"uniform": [0, 0.3]})]}
CORNERS = [
    {"topic": str(way), "position": [0.4 * way, 0.28 * way], "heading": 90 * way - 45, "field_of_view": 270}
    for way in (1, -1)
]


@pytest.mark.parametrize(
    ("scene", "settings", "least_speed"),
    [
        (DOOR, {}, 0.4),
        (DOOR, {"sensor.delay": 0.3, "sensor.dropout_rate": 0.3}, 0.25),
        (DOOR, {"sensor.speed_error": 0.2, "sensor.outlier_rate": 0.01}, 0.3),
        (HALL, {"task.harmless_speed": 0.005}, 0.4),
        (HALL, {"lidars": CORNERS}, 0.35),
        (BEHIND, {"lidars.0.field_of_view": 180}, 0.2),
    ],
)
def test_the_adversary_meets_it_only_at_a_harmless_speed(carrier, model, scene, settings, least_speed):
    safe, reckless = evaluate(
        carrier(settings=settings, **scene), ["safe", "reckless"], 2, task="route", model=model
    ).scores
    assert set(safe.columns["outcome"]) == {"safe"} and safe.columns["bumps"].all()
    assert safe.columns["speed"].min() > least_speed and reckless.crashed.any()


def test_people_spread_over_a_blind_side_from_the_floor_that_was_clear_at_the_start(carrier, model):
    world = carrier(settings={"lidars.0.masked": [[90, 270]]})
    safe, site = SafeRoute(model, world), Site(harmless_speed=0.3, clear_at_start=3)
    speeds = []
    for time in np.arange(20) / 10:
        speeds.append(safe.allow(seen_at(time, np.full(360, np.inf), site), AHEAD).ahead)
        safe.allow(seen_at(time, np.full(360, np.inf), site), Twist())
    assert speeds[0] > 1 and 0.29 < speeds[-1] < 0.3


def test_a_command_that_is_on_its_way_counts_though_the_robot_is_still_slow(carrier, model):
    safe, site = SafeRoute(model, carrier()), Site(people_speed=0)
    assert safe.allow(seen_at(0, np.full(360, np.inf), site), AHEAD) == AHEAD
    speeds = [safe.allow(seen_at(time, np.full(360, 0.8), site), Twist(0.1)).ahead for time in (0.1, 0.2)]
    assert speeds == [0, pytest.approx(0.1)]


def test_anything_that_is_not_on_the_map_may_be_a_person(carrier, model):
    ranges = np.where(np.abs(ANGLES - math.pi / 2) < 0.005, 0.7, np.inf)  # a pole, 0.42 m from its flank
    speeds = []
    for site in Site(harmless_speed=0.3), Site(people_speed=0):
        safe = SafeRoute(model, carrier())
        safe.allow(seen_at(0, np.full(360, np.inf), site), Twist())  # so that nobody can have walked there
        speeds.append(safe.allow(seen_at(0.1, ranges, site), AHEAD).ahead)
    assert 0.29 < speeds[0] < 0.5 and speeds[1] == 1.5


@pytest.mark.parametrize("error", [0, 0.2])
def test_beside_a_person_it_stays_just_under_the_harmless_speed(carrier, model, error):
    safe = SafeRoute(model, carrier(settings={"sensor.speed_error": error}))
    ranges = np.where(np.abs(ANGLES - math.pi / 2) < 0.3, 0.4, np.inf)
    assert 0.29 < safe.allow(seen_at(0, ranges, Site(harmless_speed=0.3)), AHEAD).ahead * (1 + error) < 0.299


def test_at_a_near_door_it_waits_and_names_the_setting(carrier, model, cli):
    world = carrier(settings={"task.harmless_speed": 0.005, "task.time_limit": 6}, **DOOR | {"people": []})
    Path("door.toml").write_text(to_toml(world))
    model.save("turns.json")
    options = "--task", "route", "--policy", "safe", "--model", "turns.json", "--set", "task.people_speed=1.6"
    said = cli("evaluate", "door.toml", *options, "-n", 1).out
    assert "nobody who walks at up to 1.6 m/s meets it while it moves faster than 0.005 m/s" in said
    assert "A higher task.harmless_speed" in said


def test_it_keeps_a_commands_arc_and_refuses_bad_input(carrier, model):
    safe, site, ranges = SafeRoute(model, carrier()), Site(people_speed=0), np.full(360, 0.9)
    allowed = safe.allow(seen_at(1, ranges, site), Twist(1.5, 0, -0.6))
    assert 0 < allowed.ahead < 1 and allowed.turn == pytest.approx(-0.4 * allowed.ahead)
    assert not any(safe.allow(seen_at(1, ranges, site), Twist(0, 1, 0)))  # it knows no sideways stop
    assert not any(safe.allow(seen_at(2, ranges * np.nan, site), AHEAD))
    for seen, wanted, cause in [
        (seen_at(3, ranges[:90], site), AHEAD, "has 90 ranges"),
        (seen_at(3, ranges, site)._replace(scans=()), AHEAD, "0 scans"),
        (seen_at(3, ranges, site), Twist(math.nan), "finite"),
        (seen_at(0, ranges, site), AHEAD, "reset"),
        (seen_at(3, ranges, Site()), AHEAD, "reset"),
    ]:
        with pytest.raises(InputError, match=cause):
            safe.allow(seen, wanted)


def test_the_example_runs_without_pybullet(model, tmp_path):
    model.save(tmp_path / "turns.json")
    example = Path(__file__).parents[3] / "examples" / "safe_on_a_robot.py"
    code = f"import runpy, sys; runpy.run_path({str(example)!r}); assert 'pybullet' not in sys.modules"
    lines = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).splitlines()
    speeds = [float(line.split()[-2]) for line in lines]
    assert speeds[0] > speeds[1] > speeds[2] == 0
