"""Each test leaves `safe` one margin to live by."""

import numpy as np
import pytest

from brakelab.agent import evaluate, replay
from brakelab.agent.routes.scan_views import TrustedRanges
from brakelab.agent.routes.seen_floor import SeenFloor
from brakelab.learning import InputError, Stops, fit
from brakelab.sim import measure
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.sim.sensors import sources_of
from brakelab.sim.sensors.source import Scanner
from brakelab.worlds import load_world, typical
from brakelab.worlds.occupancy import pack

CORNER = [(0, 0), (4, 0), (4, 3)]
INSIDE = [[[0, 0.55], [3.45, 0.55], [3.45, 4]]]
AHEAD = {"x": {"uniform": [3, 3.3]}, "y": 0}


@pytest.fixture
def drive(model):
    def columns(world, n=1, policy="safe"):
        return evaluate(world, policy, n, task="route", model=model).scores[0].columns

    return columns


def test_on_an_open_floor_it_holds_nothing_back(carrier, drive):
    assert drive(carrier(CORNER))["time"] == drive(carrier(CORNER), policy="reckless")["time"]


def test_it_slows_for_a_blind_corner_and_for_what_stands_behind_it(carrier, drive):
    blind = drive(carrier(CORNER, walls=INSIDE))
    assert blind["outcome"] == "safe" and blind["time"] > drive(carrier(CORNER))["time"] + 0.5
    leg = {"x": {"uniform": [3.7, 4.2]}, "y": {"uniform": [0.6, 1.2]}, "radius": 0.035}
    hidden = carrier(CORNER, {"task.time_limit": 7}, walls=INSIDE, obstacles=[leg])
    assert "crash" not in drive(hidden, 5)["outcome"] and "crash" in drive(hidden, 2, "reckless")["outcome"]


@pytest.mark.parametrize(
    ("settings", "radius"),
    [
        ({"task.control_rate": 2}, 0.15),
        ({"sensor.delay": 0.4, "sensor.dropout_rate": 0.5}, 0.15),
        ({"sensor.range_bias": {"uniform": [0.1, 0.3]}}, 0.15),
        ({"sensor.quantisation": 0.3}, 0.15),
        ({"sensor.range_noise": 0.02, "sensor.outlier_rate": 0.02}, 0.15),
        ({"lidars.0.range": [0.05, 0.9]}, 0.15),
        ({"lidars.0.beams": 31, "lidars.0.heading": 6}, 0.08),
        ({"lidars.0": {"position": [0.4, 0], "field_of_view": 180, "range": [0.5, 12]}}, 0.15),
    ],
)
def test_it_stops_short_of_an_obstacle_but_not_far_short(carrier, drive, settings, radius):
    played = drive(
        carrier(settings=settings | {"task.time_limit": 7}, obstacles=[AHEAD | {"radius": radius}]), 2
    )
    assert set(played["outcome"]) == {"timeout"} and played["clearance"].max() < 0.7


def test_it_swings_into_no_floor_that_it_has_not_seen_free(carrier, drive):
    narrow = {"lidars.0": {"field_of_view": 60, "beams": 60}, "task.time_limit": 7}
    posts = [{"x": 2.8, "y": y, "radius": 0.1} for y in (-0.48, 0.48)]
    turning_back = carrier([(0, 0), (3, 0), (0, 0)], narrow, obstacles=posts)
    played = drive(turning_back)
    assert played["outcome"] == "timeout" and played["progress"] > 2.4
    assert drive(turning_back, policy="reckless")["outcome"] == "crash"
    front = {"lidars.0": {"position": [0.4, 0], "field_of_view": 180}}
    assert drive(carrier(CORNER, front, walls=INSIDE))["outcome"] == "safe"


def test_it_gives_way_to_someone_whom_it_sees_coming(carrier, drive):
    walker = {"x": 3.5, "y": -4, "heading": 90, "speed": 1.5, "start": {"uniform": [0.2, 0.5]}}
    assert set(drive(carrier(people=[walker]), 3, "textbook")["outcome"]) == {"crash"}
    assert set(drive(carrier(people=[walker]), 3)["outcome"]) == {"safe"}


def test_outliers_do_not_slow_it(carrier, drive):
    walls = [[[-1, y], [9, y]] for y in (-0.8, 0.8)]
    jumpy = drive(carrier(settings={"sensor.outlier_rate": 0.01}, walls=walls))
    assert jumpy["time"] < drive(carrier(walls=walls))["time"] + 0.5


@pytest.mark.parametrize(
    ("beams", "metres", "kept"), [([170, 171, 172], 0.45, 3), ([170, 171, 172], 0.15, 0), ([179], 0.45, 0)]
)
def test_it_remembers_no_lone_outlier_and_none_under_its_own_body(carrier, beams, metres, kept):
    world = carrier(settings={"lidars.0": {"position": [0.4, 0], "field_of_view": 180, "beams": 181}})
    jumpy = load_world(world, {"sensor.outlier_rate": 0.01})
    floor = SeenFloor(
        [TrustedRanges(jumpy, sources_of(jumpy, None)[0], 0.001)], world.robot.footprint, (0, 0)
    )
    lidar = Scanner(sources_of(world, None)[0], typical(world), np.random.default_rng(0))
    first, second = (lidar.scan(x, (x, 0, 0), Surroundings()) for x in (0.0, 0.2))
    first.ranges[beams] = metres
    floor.add([first])
    floor.add([second])
    assert len(floor.returns()) == kept


def test_the_ends_of_walls_are_not_taken_for_people(carrier, model):
    fence = [[[x, y], [x + 0.5, y]] for x in range(-3, 9) for y in (-0.8, 0.8)]
    played = replay(carrier(walls=fence), "safe", task="route", model=model)
    assert np.array([answer[:2] == seen.command for seen, answer in played.stage.ticks]).all()


def test_it_says_what_it_rests_on_and_what_it_lacks(carrier, model, caplog):
    def claims(**settings):
        world = carrier(settings={"task.time_limit": 0.1} | settings)
        return " ".join(replay(world, "safe", task="route", model=model).policy.claims["assumptions"])

    assert "nobody steps into its way from hiding" in claims() and "another world" not in claims()
    assert "another world" in claims(floor={"friction": 0.2})
    assert "a route may lead down" in claims(floor={"slope": -2}) and not caplog.text
    assert "blind side" in claims(lidars=[{"heading": 180, "field_of_view": 90}]) and "nowhere" in caplog.text
    with pytest.raises(InputError, match="turning"):
        replay(carrier(), "safe", task="route", model=fit(Stops.from_table(measure(carrier(), 50))))


def test_it_remembers_a_leg_that_has_passed_to_its_blind_side(carrier, drive):
    front = {"lidars.0": {"position": [0.4, 0], "field_of_view": 180}, "task.time_limit": 6}
    leg = {"x": {"uniform": [1.9, 2.4]}, "y": {"uniform": [0.33, 0.42]}, "radius": 0.02}
    turning_back = carrier([(0, 0), (2.5, 0), (0, 0)], front, obstacles=[leg])
    played = drive(turning_back, 4)
    assert set(played["outcome"]) == {"timeout"} and played["progress"].min() > 2
    assert set(drive(turning_back, 4, "reckless")["outcome"]) == {"crash"}


def test_it_forgets_someone_who_has_walked_on(carrier, drive):
    front = {"lidars.0": {"position": [0.4, 0], "field_of_view": 180}, "task.time_limit": 14}
    lingering = AHEAD | {"y": {"uniform": [-0.35, -0.2]}, "heading": -90, "start": 6}
    assert set(drive(carrier(settings=front, people=[lingering]), 4)["outcome"]) == {"safe"}


@pytest.mark.parametrize("creep", [0, 0.05])
def test_someone_who_walks_out_of_view_counts_for_a_while_and_leaves_no_mark(carrier, creep):
    world = carrier(settings={"lidars.0": {"position": [0.4, 0], "field_of_view": 180}})
    floor = SeenFloor(
        [TrustedRanges(world, sources_of(world, None)[0], 0.001)], world.robot.footprint, (0, 0)
    )
    lidar = Scanner(sources_of(world, None)[0], typical(world), np.random.default_rng(0))
    around = Surroundings([(2.4, 0.6, 0.2, 180, 1.0)])
    counted = []
    for time in np.arange(50) / 10:  # out of view from about 2.2 s on
        floor.add([lidar.scan(time, (creep * time, 0, 0), around)])
        counted.append(len(floor.walkers()) > 0)
    assert all(counted[10:35]) and not counted[-1] and not len(floor.returns())


LEG_IN_A_MAP = {
    "resolution": 0.05,
    "origin": [3, 0.1, 0],
    "size": [1, 1],
    "cells": pack(np.ones((1, 1), bool)),
}


@pytest.mark.parametrize("scene", [{"map": LEG_IN_A_MAP}, {"walls": [[[3, 0.1], [3, 0.15]]]}])
def test_a_small_wall_counts_as_a_thin_obstacle(carrier, drive, scene):
    played = drive(carrier(settings={"lidars.0.beams": 91, "task.time_limit": 17}, **scene))
    assert played["outcome"] == "timeout" and played["clearance"] < 0.2


@pytest.mark.parametrize("wall", [[[3, 0.02], [5, 0.02]], [[5, 0.01], [3, 0.02], [5, 0.03]]])
def test_it_stops_short_of_a_line_seen_end_on(carrier, drive, wall):
    played = drive(carrier(settings={"task.time_limit": 6}, walls=[wall]))
    assert played["outcome"] == "timeout" and played["clearance"] < 0.1


FRONT = {"lidars.0": {"position": [0.4, 0], "field_of_view": 180}, "task.time_limit": 14}
SHARP_LEFT = [(0, 0), (0.1, 0), (0.1, 2)]


@pytest.mark.parametrize(
    "scene",
    [
        {"obstacles": [{"x": {"uniform": [-0.3, -0.1]}, "y": -0.35, "radius": 0.05}]},
        {"obstacles": [{"x": {"uniform": [0, 0.3]}, "y": {"uniform": [0.32, 0.34]}, "radius": 0.03}]},
        {"walls": [[[-2, -0.33], [0, -0.33]]]},
    ],
)
def test_it_swings_into_nothing_on_its_blind_side_at_the_start(carrier, drive, scene):
    world = carrier(SHARP_LEFT, FRONT, **scene)
    assert drive(world, policy="reckless")["outcome"] == "crash" and drive(world)["outcome"] != "crash"


def test_where_anything_may_stand_beside_it_it_creeps_out_straight_before_it_turns(carrier, drive, caplog):
    anywhere = {"x": {"choice": [-9, 9]}, "y": {"choice": [-9, 9]}}
    cluttered, bare = (drive(carrier(SHARP_LEFT, FRONT, obstacles=each)) for each in ([anywhere], []))
    assert cluttered["outcome"] == bare["outcome"] == "safe" and cluttered["time"] > bare["time"] + 1
    assert not caplog.text
    narrow = carrier(settings={"lidars.0.field_of_view": 40, "task.time_limit": 1}, obstacles=[anywhere])
    assert drive(narrow)["progress"] == 0 and "cannot leave the start" in caplog.text
