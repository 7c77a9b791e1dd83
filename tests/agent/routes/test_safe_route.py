"""Each test leaves `safe` one margin to live by."""

import numpy as np
import pytest

from brakelab.agent import evaluate, replay
from brakelab.learning import InputError, Stops, fit
from brakelab.sim import measure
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
        ({"lidars.0.beams": 31, "lidars.0.heading": 6, "task.smallest_obstacle": 0.16}, 0.08),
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


def test_outliers_do_not_slow_it(carrier, drive):
    walls = [[[-1, y], [9, y]] for y in (-0.8, 0.8)]
    jumpy = drive(carrier(settings={"sensor.outlier_rate": 0.01, "task.smallest_obstacle": 0.2}, walls=walls))
    assert jumpy["time"] < drive(carrier(walls=walls))["time"] + 0.5


def test_where_nobody_walks_gaps_in_a_wall_do_not_slow_it(carrier, model):
    fence = [[[x, y], [x + 0.5, y]] for x in range(-3, 9) for y in (-0.8, 0.8)]
    played = replay(carrier(walls=fence), "safe", task="route", model=model)
    assert np.array([answer[:2] == seen.command for seen, answer in played.stage.ticks]).all()


def test_it_says_what_it_rests_on_and_what_it_lacks(carrier, model):
    def claims(**settings):
        world = carrier(settings={"task.time_limit": 0.1} | settings)
        return " ".join(replay(world, "safe", task="route", model=model).policy.claims["assumptions"])

    assert "the site is as declared" in claims() and "another world" not in claims()
    assert "another world" in claims(floor={"friction": 0.2})
    assert "a route may lead down" in claims(floor={"slope": -2})
    assert "the pose drifts" in claims(sensor={"heading_drift": 1})
    with pytest.raises(InputError, match="turning"):
        replay(carrier(), "safe", task="route", model=fit(Stops.from_table(measure(carrier(), 50))))


FRONT = {"lidars.0": {"position": [0.4, 0], "field_of_view": 180}, "task.time_limit": 14}


@pytest.mark.parametrize(
    ("scene", "setting", "named"),
    [
        ({"obstacles": [{"x": 3, "y": 1, "radius": 0.03}]}, {"task.smallest_obstacle": 0.05}, "thinner"),
        ({"people": [{"x": 3, "y": 1, "speed": {"uniform": [1, 2]}}]}, {"task.people_speed": 2}, "faster"),
        ({"obstacles": [{"x": 0, "y": 0.6}]}, {"task.clear_at_start": 0.1}, "unseen"),
        ({"people": [{"x": 3, "y": 1, "radius": 0.1}]}, {"scene.people.0.radius": 0.15}, "0.3 m across."),
    ],
)
def test_a_scene_that_is_worse_than_declared_is_not_proven(carrier, model, scene, setting, named):
    def objections(settings):
        world = carrier(settings=FRONT | {"task.time_limit": 0.1} | settings, **scene)
        return " ".join(replay(world, "safe", task="route", model=model).policy.claim.objections)

    assert named in objections({}) and named not in objections(setting)


def test_the_same_scans_give_the_same_commands_whatever_is_far_off(carrier, model):
    def commands(**scene):
        played = replay(
            carrier(CORNER, {"task.time_limit": 4}, walls=INSIDE, **scene), "safe", task="route", model=model
        )
        return [answer[:2] for _, answer in played.stage.ticks]

    speck = LEG_IN_A_MAP | {"resolution": 0.005, "origin": [40, 40, 0]}
    assert commands() == commands(obstacles=[{"x": 500, "y": 500, "radius": 0.008}], map=speck)


def test_it_remembers_a_leg_that_has_passed_to_its_blind_side(carrier, drive):
    front = {"lidars.0": {"position": [0.4, 0], "field_of_view": 180}, "task.time_limit": 6}
    front["task.smallest_obstacle"] = 0.04
    leg = {"x": {"uniform": [1.9, 2.4]}, "y": {"uniform": [0.33, 0.42]}, "radius": 0.02}
    turning_back = carrier([(0, 0), (2.5, 0), (0, 0)], front, obstacles=[leg])
    played = drive(turning_back, 4)
    assert set(played["outcome"]) == {"timeout"} and played["progress"].min() > 2
    assert set(drive(turning_back, 4, "reckless")["outcome"]) == {"crash"}


def test_it_forgets_someone_who_has_walked_on(carrier, drive):
    lingering = {"x": 1.2, "y": {"uniform": [-0.35, -0.2]}, "heading": -90, "start": 4}
    played = drive(carrier([(0, 0), (2, 0)], FRONT, people=[lingering]), 2)
    assert set(played["outcome"]) == {"safe"} and not played["bumps"].any()


LEG_IN_A_MAP = {
    "resolution": 0.05,
    "origin": [3, 0.1, 0],
    "size": [1, 1],
    "cells": pack(np.ones((1, 1), bool)),
}


@pytest.mark.parametrize("scene", [{"map": LEG_IN_A_MAP}, {"walls": [[[3, 0.1], [3, 0.15]]]}])
def test_a_small_wall_counts_as_a_thin_obstacle(carrier, drive, scene):
    played = drive(carrier(settings={"lidars.0.beams": 91, "task.time_limit": 7}, **scene))
    assert played["outcome"] == "timeout" and played["clearance"] < 0.2


@pytest.mark.parametrize("wall", [[[3, 0.02], [5, 0.02]], [[5, 0.01], [3, 0.02], [5, 0.03]]])
def test_it_stops_short_of_a_line_seen_end_on(carrier, drive, wall):
    played = drive(carrier(settings={"task.time_limit": 6}, walls=[wall]))
    assert played["outcome"] == "timeout" and played["clearance"] < 0.1


SHARP_LEFT = [(0, 0), (0.1, 0), (0.1, 2)]


@pytest.mark.parametrize(
    "scene",
    [
        {"obstacles": [{"x": {"uniform": [-0.3, -0.1]}, "y": -0.35, "radius": 0.05}]},
        {"obstacles": [{"x": {"uniform": [0, 0.3]}, "y": {"uniform": [0.335, 0.34]}, "radius": 0.035}]},
    ],
)
def test_it_swings_only_over_the_floor_that_is_declared_clear_at_the_start(carrier, drive, scene):
    world = carrier(SHARP_LEFT, FRONT | {"task.clear_at_start": 0.019, "task.time_limit": 4}, **scene)
    assert drive(world, policy="reckless")["outcome"] == "crash" and drive(world)["outcome"] != "crash"


def test_it_swings_into_no_mapped_wall_on_its_blind_side(carrier, drive):
    world = carrier(SHARP_LEFT, FRONT | {"task.time_limit": 4}, walls=[[[-2, -0.33], [0, -0.33]]])
    assert drive(world, policy="reckless")["outcome"] == "crash" and drive(world)["outcome"] != "crash"


def test_where_anything_may_stand_beside_it_it_creeps_out_straight_before_it_turns(carrier, drive):
    tight, roomy = (drive(carrier(SHARP_LEFT, FRONT | {"task.clear_at_start": m})) for m in (0.05, 0.3))
    assert tight["outcome"] == roomy["outcome"] == "safe" and tight["time"] > roomy["time"] + 1


def test_it_says_when_it_cannot_see_its_way(carrier, model):
    world = carrier(settings={"lidars.0": {"heading": 180, "field_of_view": 90}, "task.time_limit": 3})
    [waits] = evaluate(world, "safe", 1, task="route", model=model).summary()["policies"][0]["waits"]
    assert "not seen to be free" in waits
