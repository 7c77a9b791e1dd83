"""A fixed file passes by itself, differs little from the user's, and still drives."""

import json

import pytest
import yaml
from nav2_files import FINE, FRONT, NEEDED, SIDE, carrier, write_file, zone

from brakelab.agent import evaluate
from brakelab.agent.audit import audit
from brakelab.worlds import load_world

pytestmark = pytest.mark.usefixtures("short_search")
STRAIGHT = {"min_velocity": [0.0, 0.0, 0.0], "max_velocity": [1.0, 0.0, 0.0]}
OWN = """\
# Tuned in the warehouse
velocity_smoother:
    ros__parameters:
        max_velocity: [1.0, 0.0, 0.0]
        min_velocity: [0.0, 0.0, 0.0]
collision_monitor:
    ros__parameters:
        base_shift_correction: True  # as in the tutorial
        observation_sources: ["scan"]
        polygons: ["Stop"]
        Stop:
            type: "polygon"
            action_type: "stop"
            points: "[[0.5, 0.4], [0.5, -0.4], [-0.5, -0.4], [-0.5, 0.4]]"  # by eye
            min_points: 1
"""


@pytest.fixture
def fixed(tmp_path):
    """Fix a file, check that the copy passes by itself, and return its nodes with the copy's audit."""

    def fixed(world, zones, monitor=(), smoother=(), **options):
        path = write_file(tmp_path / "own.yaml", zones, monitor, smoother)
        found = audit(world, path, fix=True, **options)
        assert not found.passed and found.fixed, found.unfixed
        (tmp_path / "fixed.yaml").write_text(found.fixed.text)
        assert audit(world, tmp_path / "fixed.yaml", test=1, **options).passed
        nodes = yaml.safe_load(found.fixed.text)
        return *(
            nodes[name]["ros__parameters"] for name in ("collision_monitor", "velocity_smoother")
        ), found.fixed.audit

    return fixed


def test_a_zone_that_is_too_short_changes_one_line(quick, tmp_path):
    (tmp_path / "own.yaml").write_text(OWN)
    fixed = audit(carrier(), tmp_path / "own.yaml", fix=True).fixed
    [line] = set(fixed.text.splitlines()) - set(OWN.splitlines())
    assert line.endswith("# by eye") and len(fixed.text.splitlines()) == len(OWN.splitlines())
    assert NEEDED < json.loads(yaml.safe_load(line)["points"])[0][0] < NEEDED + 0.1


def test_zones_that_follow_the_command_drive_a_narrow_aisle(fixed, tmp_path):
    world = carrier([{"beams": 720}], brake={"deceleration": 1.0})
    limits = {"max_velocity": [0.6, 0.0, 2.0], "min_velocity": [-0.3, 0.0, -2.0]}
    monitor, _, after = fixed(world, zone(0.6, action_type="slowdown"), {}, limits)
    assert monitor["polygons"] == ["Zone", "BrakelabStop"] and after.verdict.startswith("Cannot touch")
    assert 2 * SIDE < after.workability.aisle_at_top_speed < 1.2
    walls = [[[-1, side], [7, side]] for side in (0.6, -0.6)]
    scene = {
        "scene": {"route": [[0, 0], [5, 0]], "walls": walls},
        "robot.max_turn_rate": 2.0,
        "task.time_limit": 11,
    }
    [score] = evaluate(load_world(world, scene), [str(tmp_path / "fixed.yaml")], 1, task="route").scores
    assert list(score.columns["outcome"]) == ["safe"]


def test_an_approach_zone_is_kept_where_a_larger_one_passes(quick, fixed):
    small = zone(FRONT - 0.05, SIDE, FRONT, action_type="approach", min_points=6)
    monitor, *_ = fixed(carrier(), small, {}, STRAIGHT)
    assert (
        monitor["polygons"] == ["Zone"]
        and FRONT < max(json.loads(monitor["Zone"]["points"]))[0] < FRONT + 0.17
    )


def test_a_fix_for_humble_is_in_its_spelling(quick, fixed):
    slow = {"type": "circle", "radius": 0.5, "action_type": "slowdown", "max_points": 3}
    monitor, *_ = fixed(carrier(), slow, {}, STRAIGHT, wired=True)
    assert monitor["BrakelabStop"]["max_points"] == 0 and type(monitor["BrakelabStop"]["points"]) is list


@pytest.mark.parametrize("accepted", [0.0, 0.2])
def test_a_blind_rear_limits_reversing(quick, fixed, accepted):
    half = carrier([FINE | {"field_of_view": 180}])
    _, smoother, _ = fixed(
        half, zone(), {}, STRAIGHT | {"min_velocity": [-0.5, 0.0, 0.0]}, accept_blind=accepted
    )
    assert smoother["max_velocity"][0] == 1 and 0.8 * accepted <= -smoother["min_velocity"][0] <= accepted


def test_a_lidar_that_the_monitor_misses_is_read(quick, fixed):
    backing = STRAIGHT | {"min_velocity": [-0.3, 0.0, 0.0]}
    halves = [FINE | {"field_of_view": 200}, FINE | {"field_of_view": 200, "heading": 180, "topic": "rear"}]
    monitor, smoother, _ = fixed(carrier(halves), zone(), {}, backing)
    assert (
        monitor[monitor["observation_sources"][1]]["topic"] == "rear" and smoother["min_velocity"][0] == -0.3
    )
    assert fixed(carrier([FINE | {"topic": "raw"}]), zone(), {}, STRAIGHT)[0]["scan"] == {"topic": "raw"}


@pytest.mark.parametrize(
    ("world", "monitor", "words"),
    [
        (carrier([FINE | {"field_of_view": 180}]), {}, "accept_blind"),
        (carrier(()), {}, "Nothing describes the lidar"),
        (carrier(), {"cmd_vel_out_topic": "elsewhere"}, "wired"),
    ],
)
def test_what_no_change_can_mend_gives_no_file(quick, tmp_path, world, monitor, words):
    found = audit(world, write_file(tmp_path / "own.yaml", zone(1.0, 0.8, 0.8), monitor), fix=True)
    assert not found.fixed and words in found.unfixed


def test_a_fix_stands_where_it_overrides_and_keeps_the_comments_of_a_list(quick, tmp_path):
    (tmp_path / "own.yaml").write_text(
        "/**:\n  ros__parameters:\n    max_velocity: [1.0, 0.0, 0.0]\n    min_velocity:\n"
        "      - -0.5  # back\n      - 0.0\n      - 0.0  # turn\n"
        "    observation_sources: [scan]\n    polygons: [Slow]\n"
        "    Slow: {type: circle, action_type: slowdown, radius: 0.45}\n"
    )
    text = audit(carrier([FINE | {"field_of_view": 180}]), tmp_path / "own.yaml", fix=True).fixed.text
    [keys] = (node["ros__parameters"] for node in yaml.safe_load(text).values())
    assert (keys["polygons"], keys["min_velocity"]) == (["Slow", "BrakelabStop"], [0, 0, 0])
    assert "# back" in text and "# turn" in text


def test_zones_reach_beyond_the_floor_that_is_too_near_to_see(quick, fixed):
    world, creeping = carrier([FINE | {"range": [0.7, 9]}]), STRAIGHT | {"max_velocity": [0.2, 0.0, 0.0]}
    monitor, *_ = fixed(world, zone(0.6, action_type="slowdown"), {}, creeping, accept_blind=0.3)
    assert max(json.loads(monitor["BrakelabStop"]["forward_2"]["points"]))[0] > 0.7
