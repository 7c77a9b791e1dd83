import math

import gymnasium
import numpy as np
import pyarrow.parquet as pq
import pytest
from gymnasium.utils.env_checker import check_env
from PIL import Image
from scipy.stats import norm

from brakelab.agent import PolicyError, StressReport, evaluate, replay, stress
from brakelab.common.errors import InputError, WorldError
from brakelab.sim import Simulator
from brakelab.worlds import load_world, typical, world_from_dict
from brakelab.worlds.occupancy import pack

MONITOR = """
velocity_smoother:
  ros__parameters: {max_velocity: [1.0, 0.0, 1.0], max_accel: [1.0, 0.0, 3.2]}
collision_monitor:
  ros__parameters:
    polygons: [Front]
    observation_sources: [scan%s]
    Front: {type: polygon, action_type: stop, points: "[[%s, 0.3], [%s, -0.3], [0, -0.3], [0, 0.3]]"}
    scan: {type: scan, topic: scan}
    cloud: {type: pointcloud, topic: points}
%s"""


def monitor(path, length, sources="", extra=""):
    path.write_text(MONITOR % (sources, length, length, extra))
    return str(path)


def play(world, policy="reckless", **options):
    return replay(world, policy, task="route", **options)


@pytest.mark.parametrize(
    "route",
    [
        [(0, 0), (4, 0), (4, -3)],
        [(50, 50), (48, 52), (48, 52), (45, 52)],
        [(0, 0), (3, 0), (0, 0)],
        [(0, 0), (3, 0), (3, 2), (1, 2), (1, -2)],
        [(2 * math.sin(turn), 2 - 2 * math.cos(turn)) for turn in np.linspace(0, math.tau, 200).tolist()],
    ],
)
def test_the_follower_drives_the_whole_route_and_parks_at_its_end(carrier, route):
    played = play(carrier(route))
    places = np.array(played.stage.poses)[:, :2]
    assert played.result.outcome == "safe" and played.result.clipped == 0
    assert math.dist(places[-1], route[-1]) < 0.4
    assert max(np.hypot(*(places - corner).T).min() for corner in route) < 0.7


def test_it_stops_as_a_measured_stop_does(carrier):
    world = carrier([(0, 0), (30, 0)], {"task.time_limit": 8})
    played = play(world, lambda seen: (1.0, 0.5) if seen.time < 3.95 else 0)
    (x, y, heading), end = played.ticks[40][0].pose, played.stage.poses[-1]
    moved = complex(end[0] - x, end[1] - y) * np.exp(-1j * heading)
    measured = Simulator(world).turning_stop(typical(world), 1.0, 0.5).end
    assert (moved.real, moved.imag, end[2] - heading) == pytest.approx(measured, abs=0.002)
    assert played.result.outcome == "timeout"


@pytest.mark.parametrize(("y", "outcome"), [(0.379, "crash"), (0.381, "safe")])
def test_the_footprint_decides_a_crash(carrier, y, outcome):
    result = play(carrier(obstacles=[{"x": 3, "y": y, "radius": 0.1}]), lambda seen: 0.8).result
    assert result.outcome == outcome
    assert result.clearance == pytest.approx(max(y - 0.38, 0), abs=1e-4)


def test_a_crash_is_timed_within_its_tick_even_with_a_long_footprint(carrier):
    fork = {"robot.footprint": [[3, 0.02], [-0.4, 0.02], [-0.4, -0.02], [3, -0.02]], "task.control_rate": 2}
    played = play(carrier(settings=fork, obstacles=[{"x": 0, "y": 2.5, "radius": 0.01}]), lambda seen: (0, 1))
    assert played.stage.poses[-1][2] == pytest.approx(math.pi / 2 - 0.03 / 2.5, abs=1e-3)
    assert played.result.impact_speed == pytest.approx(3, abs=0.01) and played.result.route.hit == "obstacle"


def test_someone_who_walks_into_it_at_rest_is_counted_apart(carrier):
    world = carrier(settings={"task.harmless_speed": 0.005}, people=[{"x": 0, "y": -2, "heading": 90}])
    waits, creeps = (lambda seen: 2 * (seen.time > 2)), (lambda seen: 0.05)
    waiting, creeping = evaluate(world, [waits, creeps], 1, task="route").summary()["policies"]
    assert (waiting["crashes"], waiting["bumps"], waiting["timeouts"]) == (0, 1, 0)
    assert (creeping["crashes"], creeping["bumps"], creeping["hits"]["person"]) == (1, 0, 1)


def test_a_policy_sees_the_room_ahead_and_answers_a_limit_or_a_pair(carrier):
    world = carrier(settings={"task.time_limit": 0.2}, obstacles=[{"x": 3, "y": 0}, {"x": 1, "y": 0.5}])
    assert play(world).ticks[0][0].distance == pytest.approx(3 - 0.15 - 0.4)
    assert play(world, lambda seen: np.array([-9, 9])).stage.ticks[0][1][:2] == (-0.3, 1.5)
    for answer in ((1, 2, 3), (1, math.nan), "12", None):
        with pytest.raises(PolicyError, match="a speed limit in m/s, or a speed and a turn rate"):
            play(world, lambda seen, answer=answer: answer)


def test_a_world_that_cannot_be_driven_is_refused(carrier):
    with pytest.raises(InputError, match=r"needs a world with a \[scene\]"):
        play("ice")
    with pytest.raises(InputError, match="touches a wall where"):
        play(carrier(walls=[[[-1, 0.2], [1, 0.2]]]))
    with pytest.raises(InputError, match="touches an obstacle where"):
        play(carrier(obstacles=[{"x": 0.5, "y": 0}]))


def test_what_is_drawn_onto_the_start_is_left_out(carrier):
    here = {"x": {"uniform": [0, 0.4]}, "y": 0}
    result = play(carrier([(0, 0), (1, 0)], obstacles=[here], people=[here])).result
    assert (result.outcome, result.route.bumps) == ("safe", 0)


@pytest.mark.parametrize(("spare", "outcome"), [(0.02, "timeout"), (-0.17, "crash")])
def test_a_nav2_zone_must_hold_the_reaction_and_the_stop(carrier, tmp_path, spare, outcome):
    # From 1 m/s: the bumper, a scan's period, a command's, the latency, and the ramp.
    file = monitor(tmp_path / "nav2.yaml", 0.4 + 0.1 + 0.05 + 0.1 + 1 / 2.5 + spare)
    world = carrier(settings={"task.time_limit": 5}, obstacles=[{"x": 3, "y": 0, "radius": 0.5}])
    assert set(evaluate(world, file, 4, task="route").scores[0].columns["outcome"]) == {outcome}
    ticks = play(world, file).stage.ticks
    assert ticks[1][0].time == 0.05 and max(seen.speed for seen, _ in ticks) == pytest.approx(1, abs=1e-3)
    assert [(zone.name, zone.acting) for zone in ticks[-1][1].zones] == [("Front", True)]


def test_a_zone_too_wide_for_the_aisle_makes_the_robot_ask_for_less(carrier, tmp_path):
    limits = "linear_min: 0.0, linear_max: %s, theta_min: -1.0, theta_max: 1.0"
    band = "{points: '[[1, %s], [1, -%s], [0, 0]]', " + limits + "}"
    (tmp_path / "bands.yaml").write_text(
        "collision_monitor:\n  ros__parameters: {polygons: [Z], observation_sources: [scan], "
        "scan: {type: scan}, "
        "Z: {type: velocity_polygon, action_type: stop, velocity_polygons: [slow, fast], "
        f"slow: {band % (0.3, 0.3, 0.4)}, fast: {band % (2, 2, 1.0)}}}}}"
    )
    played = play(carrier([(0, 0), (2, 0)], walls=[[[-1, 0.5], [9, 0.5]]]), str(tmp_path / "bands.yaml"))
    assert played.result.outcome == "safe" and 0.25 < played.result.speed < 0.4


def test_what_a_nav2_file_leaves_unmodelled_is_named_and_can_fail_the_gate(cli, tmp_path, caplog):
    file = monitor(tmp_path / "nav2.yaml", 1.5, ", cloud", "    cmd_vel_in_topic: cmd_vel_nav")
    short = ("--task", "route", "--policy", file, "-n", 1, "--set", "scene.route=[[0, 0], [1, 0]]")
    done = cli("evaluate", "aisle", *short, "--json")
    assert "'cloud'" in caplog.text and "'cloud'" in " ".join(done.json["policies"][0]["omissions"])
    gated = cli("evaluate", "aisle", *short, "--max-crash-rate", 0.99)
    assert gated.status == 1 and "may stop later" in gated.err
    blind = cli("evaluate", "aisle", *short, "--set", "lidars.0.topic=front")
    assert blind.status == 2 and "would see nothing" in blind.err
    assert "--task" in cli("evaluate", "aisle", "--policy", file).err


def test_workers_play_the_same_episodes_and_ticks_hold_the_ranges(tmp_path):
    file = monitor(tmp_path / "nav2.yaml", 1.5)
    alone = evaluate("crossing", ["reckless", file], 3, task="route", traces=tmp_path).table()
    assert alone.equals(evaluate("crossing", ["reckless", file], 3, task="route", workers=2).table())
    first = pq.read_table(tmp_path / "ticks.parquet").slice(0, 1).to_pylist()[0]
    assert first["action"] == first["obs_command"] == [1.5, 0]
    assert first["obs_ranges"][90] == pytest.approx(1, abs=0.03)


def test_stress_finds_a_rare_graze_and_replays_it(carrier, tmp_path):
    post = {"x": 0.6, "y": {"normal": [0.38 + 0.02 * norm.isf(1e-3), 0.02]}, "radius": 0.1}
    world = carrier(
        [(0, 0), (0.7, 0)], {"task.control_rate": 2, "sensor.dropout_rate": 0.1}, obstacles=[post]
    )
    stress(world, "reckless", 1100, task="route").save(tmp_path / "report.json")
    report = StressReport.load(tmp_path / "report.json")
    assert report.interval[0] < 1e-3 < report.interval[1] < 0.05
    assert replay(world, "reckless", crash=report).result.route.hit == "obstacle"
    assert list(report.likeliest.conditions) == ["scene.obstacles.0.y"]
    report.likeliest.conditions["task.distance"] = 2.0  # as earlier reports hold it
    assert list(replay(world, "reckless", crash=report).drawn) == ["scene.obstacles.0.y"]
    assert "task.distance" not in evaluate(world, "reckless", 1, task="route").table().column_names


def test_the_environment_passes_its_check_and_can_be_followed():
    with gymnasium.make("brakelab/Route-v0", render_mode="rgb_array") as env:
        with pytest.warns(UserWarning, match="symmetric and normalized"):
            check_env(env.unwrapped, skip_render_check=True)
        (seen, _), over = env.reset(seed=3, options={"stream": "evaluate", "episode": 1}), False
        assert seen.shape == (365,) and env.unwrapped.world.task.control_rate == 10
        while not over:
            seen, reward, over, _, _ = env.step(seen[:2])
        assert reward == pytest.approx(
            replay("corner", "reckless", 1, task="route", seed=3).result.score, abs=1e-3
        )
        assert (env.render() == (0, 0x72, 0xB2)).all(axis=2).sum() > 500  # the robot


def test_replay_and_watch_draw_a_route(cli, tmp_path):
    file = monitor(tmp_path / "nav2.yaml", 1.5)
    common = ("aisle", "--task", "route", "--policy", file, "--episode", 0, "--set", "task.time_limit=0.3")
    assert "out of time" in cli("replay", *common, "-o", "trace.png").out
    assert cli("watch", *common, "--policy", "reckless").status == 0
    for name in ("trace.png", "watch.gif"):
        pixels = np.array(Image.open(tmp_path / name).convert("RGB"), int)
        assert (abs(pixels - (0xCC, 0x79, 0xA7)).max(axis=2) < 20).sum() > 50  # the person


def test_a_nav2_section_that_comes_twice_is_refused_if_the_two_readings_differ(carrier, tmp_path):
    def speed(extra):
        (file := tmp_path / "nav2.yaml").write_text(MONITOR % ("", 1, 1, extra))
        return evaluate(carrier(settings={"task.time_limit": 2}), str(file), 1, task="route").table()["speed"]

    assert speed("\namcl: {ros__parameters: {a: 1}}\namcl: {ros__parameters: {b: 1}}\n") == speed("")
    with pytest.raises(
        InputError, match=r"'velocity_smoother\.max_accel' stands under a heading that comes again"
    ):
        speed("\nvelocity_smoother: {ros__parameters: {max_velocity: [0.2, 0.0, 1.0]}}\n")


def test_a_start_and_a_goal_on_a_map_give_a_route(carrier):
    cells = np.zeros((40, 60), bool)
    cells[:28, 28:32] = True
    grid = {"resolution": 0.1, "origin": [-1, -2, 0], "size": [60, 40], "cells": pack(cells)}
    world = load_world(carrier(), {"scene": {"start": [0, 0], "goal": [4, 0], "map": grid}})
    played = play(world, lambda seen: 0.6)
    assert played.result.outcome == "safe" and math.dist(played.stage.poses[-1][:2], (4, 0)) < 0.4
    assert world_from_dict(world.to_dict()).scene == world.scene
    for scene in {"start": [0, 0]}, {"start": [0, 0], "goal": [1, 0], "route": [[0, 0], [1, 0]]}, {}:
        with pytest.raises(WorldError, match=r"either scene\.route, or both"):
            load_world(world, {"scene": scene})


def test_every_policy_is_told_the_site(carrier):
    def site(settings, **scene):
        return play(carrier(settings=settings | {"task.time_limit": 0.1}, **scene)).ticks[0][0].site

    walled = site({"task.clear_at_start": 0.1}, walls=[[[0, 1], [2, 1]]])
    assert walled.walls.ends.tolist() == [[1j, 2 + 1j]] and walled[1:] == (0, 0.3, 0.07, 0.1)
    assert site({}, people=[{"x": 3, "y": 3}]).people_speed == 1.6
    assert site({"task.people_speed": 2}).people_speed == 2


def test_the_pose_drifts_with_the_way_and_the_scans_go_with_it(carrier):
    drift = {"sensor.heading_drift": 1, "sensor.travel_drift": 0.02, "sensor.delay": 0.2}
    world, errors = carrier([(0, 0), (3, 0)], drift, obstacles=[{"x": 5, "y": 0}]), []
    for episode in range(20):
        played = play(world, episode=episode)
        seen, true = played.ticks[25][0], played.stage.poses_at(np.array([2.5]))[0]
        errors.append((math.hypot(*seen.pose[:2]) / true[0] - 1, math.degrees(seen.pose.heading) / true[0]))
        assert seen.distance == pytest.approx(5 - 0.15 - 0.4 - true[0], abs=1e-3)
    assert np.std(errors, axis=0) == pytest.approx((0.02, 1), rel=0.4)


def test_the_textbook_brakes_for_what_is_on_its_arc_and_lies_between_the_others(carrier):
    bend = carrier([(0, 0), (2, 0), (2, 3)], {"task.time_limit": 6}, obstacles=[{"x": 2, "y": 1}])
    assert (play(bend).result.outcome, play(bend, "textbook").result.outcome) == ("crash", "timeout")
    reckless, textbook = evaluate("crossing", ["reckless", "textbook"], 15, task="route").scores
    assert 0 < textbook.crashed.sum() < 0.7 * reckless.crashed.sum()


@pytest.mark.parametrize("drive", ["ackermann", "tricycle"])
def test_a_car_follows_a_corner_within_its_turning_circle(carrier, drive):
    keys = {"robot.drive": drive, "robot.wheelbase": 0.6, "robot.max_steering_angle": 30}
    played = play(carrier([(0, 0), (5, 0), (5, 5)], keys))
    assert played.result.outcome == "safe" and math.dist(played.stage.poses[-1][:2], (5, 5)) < 0.5
    x, y, heading = np.transpose(played.stage.poses)
    tightest = math.tan(math.radians(30)) / 0.6
    assert np.all(abs(np.diff(heading)) <= 1.01 * tightest * np.hypot(np.diff(x), np.diff(y)) + 1e-6)


def test_only_a_robot_on_rollers_takes_a_sideways_command(carrier):
    keys = {"task.time_limit": 3, "robot.drive": "mecanum"}
    x, y, heading = play(carrier(settings=keys), lambda _: (0.0, 0.4, 0.0)).stage.poses[-1]
    assert abs(x) + abs(heading) < 0.005 and 0.9 < y < 0.4 * 2.9
    with pytest.raises(PolicyError, match="on rollers"):
        play(carrier(), lambda _: (0.0, 0.4, 0.0))
