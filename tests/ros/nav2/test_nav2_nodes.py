import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
import yaml

from brakelab.common.geometry import STANDSTILL
from brakelab.learning import InputError
from brakelab.ros.nav2.chain import Nav2Chain
from brakelab.ros.nav2.monitor import CollisionMonitor
from brakelab.ros.nav2.settings import SmootherSettings
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.ros.nav2.smoother import VelocitySmoother
from brakelab.sim.sensors.scan import Scan

PUBLISHED = Path(__file__).parents[4] / "shared/data/nav2"
published = pytest.mark.skipif(not PUBLISHED.is_dir(), reason="needs ../shared/data")
BOX = "[[1.0, 0.5], [1.0, -0.5], [-0.2, -0.5], [-0.2, 0.5]]"
STOP = {"type": "polygon", "action_type": "stop", "points": BOX, "min_points": 1}
LISTED = STOP | {"points": np.ravel(json.loads(BOX)).tolist(), "max_points": 0}  # as in Humble
AHEAD = (0.5, 0.0, 0.0)


def parameters(zone=STOP, **more):
    return {"polygons": ["Zone"], "Zone": zone, "observation_sources": ["scan"], **more}


def node(keys):
    return {"ros__parameters": keys}


@pytest.fixture
def read(tmp_path):
    def read(contents, topics=("scan",), **options):
        path = tmp_path / "params.yaml"
        path.write_text(contents if isinstance(contents, str) else yaml.safe_dump(contents, sort_keys=False))
        return Nav2Setup.read(path, topics, **options)

    return read


def scan(time, *points, pose=STANDSTILL):
    return Scan("scan", time, np.abs(points), np.angle(points), (0, 0), pose)


@published
def test_the_monitor_answers_as_nav2s_own_code_did():
    cases = list(map(json.loads, (PUBLISHED / "cases.jsonl").read_text().splitlines()))
    assert len(cases) == 200
    for case in cases:
        monitor = CollisionMonitor.from_parameters(parameters(case["zone"]))
        assert monitor.filter(case["command"], case["points"]) == pytest.approx(case["output"], abs=1e-5), (
            case
        )


@published
@pytest.mark.parametrize(
    ("name", "reaches", "omissions"),
    [
        ("collision_monitor_params", [0.3], 1),
        ("nav2_params", [0.23], 1),
        ("turtlebot3_burger", [0.1, 0.1, 0.11], 1),
    ],
)
def test_published_files_load_as_they_are(name, reaches, omissions):
    setup = pickle.loads(pickle.dumps(Nav2Setup.read(PUBLISHED / f"{name}.yaml", ["scan"])))
    assert [zone.shapes[0].outline.bounds[2] for zone in setup.monitor.zones] == pytest.approx(reaches)
    assert (setup.lidars, len(setup.findings)) == ({"scan": "scan"}, omissions)


@pytest.mark.parametrize(
    ("keys", "share"),
    [
        ({}, 0),
        ({"enabled": False}, 1),
        ({"action_type": "none"}, 1),
        ({"min_points": 3}, 1),
        ({"max_points": 2}, 1),
        ({"max_points": 1, "points": [1.0, 0.5, 1.0, -0.5, 0.0, 0.0]}, 0),
        ({"action_type": "slowdown"}, 0.5),
        ({"action_type": "slowdown", "slowdown_ratio": 1.5}, 1),
        ({"action_type": "limit", "linear_limit": 0.9}, 0.25),
        ({"action_type": "limit", "linear_limit": 0.1}, 0.1),
        ({"type": "circle", "radius": 0.5}, 1),
        ({"type": "circle", "radius": 0.501}, 0),
    ],
)
def test_each_action_lets_its_share_through(keys, share):
    monitor = CollisionMonitor.from_parameters(parameters(STOP | keys))
    assert monitor.filter((1, 0, -2), [(0.5, 0), (0.6, 0.1)]) == pytest.approx((share, 0, -2 * share))
    assert monitor.filter((1, 0, -2), []) == (1, 0, -2)


def test_an_approach_zone_takes_the_time_before_the_step_that_hits_and_the_slowest_zone_wins():
    slow = STOP | {"action_type": "slowdown", "points": "[[1.6, 1], [1.6, -1], [0, -1], [0, 1]]"}
    keys = parameters(STOP | {"action_type": "approach"}, polygons=["Zone", "Slow"], Slow=slow)
    monitor = CollisionMonitor.from_parameters(keys)
    assert monitor.filter(AHEAD, [(1.22, 0)])[0] == pytest.approx(0.5 * 0.4 / 2)
    assert monitor.filter(AHEAD, [(1.58, 0)])[0] == pytest.approx(0.25)


def test_an_uncovered_command_keeps_the_last_shape_and_directions_may_wrap():
    band = {"points": BOX, "linear_min": 0.0, "linear_max": 0.5, "theta_min": -1.0, "theta_max": 1.0}
    zone = STOP | {"type": "velocity_polygon", "velocity_polygons": ["slow"], "slow": band}
    monitor = CollisionMonitor.from_parameters(parameters(zone))
    assert [monitor.filter((speed, 0, 0), [(0.5, 0)])[0] for speed in (0.6, 0.5, 0.6)] == [0.6, 0, 0]
    backward = band | {"direction_start_angle": 3.0, "direction_end_angle": -3.0}
    monitor = CollisionMonitor.from_parameters(parameters(zone | {"holonomic": True, "slow": backward}))
    assert [monitor.filter((speed, 0, 0), [(0.5, 0)])[0] for speed in (0.4, -0.4)] == [0.4, 0]


@pytest.mark.parametrize(
    ("keys", "start", "command", "expected"),
    [
        ({}, STANDSTILL, (9, 0, 9), (0.125, 0, 0.16)),
        ({}, (0.45, 0, 0), (9, 1, 0), (0.5, 0, 0)),
        ({"max_decel": [-1, 0, -1]}, (0.2, 0, 0), (-0.5, 0, 0), (0.15, 0, 0)),
        ({"scale_velocities": True}, STANDSTILL, (0.5, 0, 1.6), (0.05, 0, 0.16)),
        ({"deadband_velocity": [0.2, 0, 0]}, STANDSTILL, (0.5, 0, 1), (0, 0, 0.16)),
        ({"feedback": "CLOSED_LOOP"}, AHEAD, AHEAD, (0.225, 0, 0)),
    ],
)
def test_the_smoother_limits_a_command_and_its_change(keys, start, command, expected):
    smoother = VelocitySmoother(SmootherSettings(**keys), start)
    assert smoother.tick(command, (0.1, 0, 0)) == pytest.approx(expected)


def test_the_chain_catches_up_and_times_out(read):
    chain = Nav2Chain(read({"collision_monitor": node(parameters(source_timeout=5.0))}))
    assert chain.step(0.0, AHEAD, STANDSTILL, STANDSTILL, {}) == STANDSTILL
    speeds = [
        chain.step(time, None, STANDSTILL, STANDSTILL, {"scan": scan(0)})[0]
        for time in (0.1, 0.12, 1.0, 1.05)
    ]
    assert speeds == pytest.approx([0.375, 0.375, 0.5, 0.375])
    assert chain.step(5.0, AHEAD, STANDSTILL, STANDSTILL, {"scan": scan(0)}) == AHEAD
    assert chain.step(5.05, AHEAD, STANDSTILL, STANDSTILL, {"scan": scan(0)}) == STANDSTILL


@pytest.mark.parametrize(("shift", "expected"), [(True, STANDSTILL), (False, AHEAD)])
def test_old_points_move_with_the_robot_only_under_base_shift_correction(read, shift, expected):
    chain = Nav2Chain(read({"collision_monitor": node(parameters(base_shift_correction=shift))}), AHEAD)
    seen = {"scan": scan(0, 1.2j, pose=(5, 5, 0))}
    assert chain.step(0.5, AHEAD, (5, 5.3, math.pi / 2), AHEAD, seen) == expected


@pytest.mark.parametrize(("watched", "expected"), [(["a", "b"], STANDSTILL), (["a"], AHEAD)])
def test_a_zone_sums_the_points_of_its_sources(read, watched, expected):
    zone = STOP | {"min_points": 2, "sources_names": watched}
    keys = parameters(zone, observation_sources=["a", "b"], a={"topic": "/r1/front"}, b={"topic": "/rear"})
    chain = Nav2Chain(read({"r1": {"collision_monitor": node(keys)}}, ["front", "rear"]), AHEAD)
    assert chain.step(0, AHEAD, STANDSTILL, AHEAD, {"front": scan(0, 0.5), "rear": scan(0, 0.6)}) == expected


@pytest.mark.parametrize("prefix", ["", "/", "/robot1/", "/**/", "/*/", "a/b/"])
def test_namespaces_and_wildcards_reach_their_nodes(read, prefix):
    approach = {"Zone.type": "polygon", "Zone.action_type": "approach", "polygons": ["Zone"]}
    setup = read(
        {
            "/**": node({"source_timeout": 0.3, "smoothing_frequency": 5.0, "frame_rate": 1}),
            f"{prefix}collision_monitor": node(approach | {"observation_sources": ["scan"]}),
            f"{prefix}velocity_smoother": node({"smoothing_frequency": 10.0}),
            f"{prefix}local_costmap": {"local_costmap": node({"footprint": BOX})},
            "/other/**": node({"source_timeout": 9.0}),
        }
    )
    assert (setup.timeout("scan"), setup.period) == (0.3, 0.1)
    assert setup.monitor.zones[0].shapes[0].corners[0] == pytest.approx((1.01, 0.51))


@pytest.mark.parametrize("name", ["/**", "/robot/guard"])
def test_a_monitor_under_another_name_is_found(read, name):
    assert [zone.name for zone in read({name: node(parameters())}).monitor.zones] == ["Zone"]


def test_a_smoother_under_another_name_is_found_by_its_limits(read):
    setup = read({"collision_monitor": node(parameters()), "ramp": node({"max_velocity": [2.0, 0.0, 1.0]})})
    assert setup.smoother.max_velocity[0] == 2.0


def test_what_nav2_does_not_read_fails_no_file(read):
    keys = parameters(STOP | {"slowdown_ratio": 1}, scan={"min_height": 0})
    assert not any(each.level == "fails" for each in read({"collision_monitor": node(keys)}).findings)


@pytest.mark.parametrize(
    ("keys", "named", "unsafe"),
    [
        (parameters(scan={"type": "pointcloud"}), "no depth camera", False),
        (parameters(scan={"topic": "rear"}), "'rear'", False),
        (parameters(STOP | {"min_point": 2}), "Zone.min_point", False),
        (parameters(source_timeout=1), "decimal point", True),
        (parameters(source_timeout="1.0"), "no quotes", True),
        (parameters(transform_tolerance=1), "transform_tolerance", True),
        (parameters(STOP | {"min_points": 1.0}), "whole number", True),
        (parameters(STOP | {"enabled": "true"}), "true or false", True),
        (parameters(STOP | {"enabled": False, "type": "circle", "radius": 1}), "Zone.radius", True),
        (parameters(STOP | {"points": json.loads(BOX)}), "quotes around", True),
        (parameters(LISTED | {"points": [1, *LISTED["points"][1:]]}), "decimal point", True),
        (parameters(source_timeout="5e-1"), "5.0e-1", True),
        (parameters(LISTED, source_timeout=0.0), "drops every scan", True),
        (parameters(STOP | {"points": LISTED["points"]}), "Zone.min_points' is ignored by Humble", False),
        (
            parameters({"type": "polygon", "action_type": "stop", "polygon_sub_topic": "shape"}),
            "'shape'",
            False,
        ),
        (parameters({"type": "polygon", "action_type": "approach"}), "published_footprint", False),
        (parameters(STOP | {"trigger_consecutive_points": 3}), "trigger_consecutive_points", False),
        (parameters(scan={"exclusion_zones": ["mast"]}), "exclusion_zones", False),
        (parameters(STOP | {"points": "[[1, 1], [1, -1], [0, 0]]"}), "three corners", True),
        (parameters(cmd_vel_out_topic="cmd_vel_nav"), "cmd_vel_nav", True),
        (parameters(base_frame_id="base_scan"), "base_scan", True),
    ],
)
def test_what_is_not_modelled_is_named(read, keys, named, unsafe):
    omissions = read({"collision_monitor": node(keys)}).findings
    assert [each.level == "fails" for each in omissions if named in each.text] == [unsafe]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("", "no 'collision_monitor:'"),
        ("a:\n\tb: 1", "line 2"),
        ("a: !!python/object/apply:print [1]", "line 1"),
        ("a: 2020-13-45", "not valid YAML"),
        ("a: &a [*a]", "nests"),
        ("[" * 2000, "not valid YAML"),
        ("a0: &a0 [1]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(30)), "aliases"),
        ("#" * 500_001, "500,000 bytes"),
        ({"collision_monitor": {"ros_parameters": parameters()}}, "two underscores"),
        ({"a/collision_monitor": node({}), "b/collision_monitor": node({})}, "more than one"),
        ({"collision_monitor": node({"polygons": ["Zone"]})}, "Zone.type' is missing"),
        ({"collision_monitor": node(parameters(STOP | {"action_type": "halt"}))}, "'halt'.*'stop'"),
        ({"collision_monitor": node(parameters(STOP | {"points": "[[1, 2], [3"}))}, "Zone.points"),
        ({"collision_monitor": node(parameters(STOP | {"points": [1.0] * 7}))}, "too few numbers"),
        ({"collision_monitor": node(parameters(STOP | {"type": "circle"}))}, "'radius'"),
        ({"collision_monitor": node(parameters(STOP | {"sources_names": ["rear"]}))}, "'rear'"),
        (
            {"collision_monitor": node(parameters()), "velocity_smoother": node({"max_decel": [1, 0, 1]})},
            "max_decel",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_cause(read, contents, cause):
    with pytest.raises(InputError, match=f"params.yaml.*{cause}"):
        read(contents)
