from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
import yaml
from known_robots import shuffled

from brakelab.learning import Clearance, Footprint, InputError, Nav2Robot, export_nav2, fit, nav2_zones
from brakelab.ros.nav2.setup import Nav2Setup

OWN = """\
# The warehouse's settings
robot1:
  velocity_smoother:
    ros__parameters:
      max_decel: [-0.4, 0.0, -0.9]  # gentle, for the load
  collision_monitor:
    ros__parameters:
      source_timeout: 2.0
      polygons: ["Slow"]
      Slow: {type: "circle", radius: 0.8, action_type: "slowdown"}
      observation_sources: ["front", "camera"]
      front.topic: "front/scan"  # under the bumper
      camera:
        type: "pointcloud"
"""
ACCEL = "max_accel: [0.7, 0.3, 0.9]"
SIDEWAYS = OWN.replace("max_decel:", f"max_velocity: [1.0, 0.3, 1.0]\n      {ACCEL}\n      max_decel:")
CASES = Path(__file__).parent / "merge_cases"


@pytest.fixture(scope="module")
def model():
    speed = shuffled(np.linspace(0.05, 1, 3000))
    return fit(np.column_stack([speed, speed**2 / 2]))


@pytest.fixture
def merged(model, tmp_path):
    def merge(text, **robot):
        (tmp_path / "own.yaml").write_text(text, encoding="utf-8")
        clearance = Clearance.of(model, reaction_time=0.2, margin=0.05)
        robot = Nav2Robot(Footprint.parse("0.3"), **robot)
        zones = export_nav2(clearance, robot, tmp_path / "new.yaml", merge=tmp_path / "own.yaml", force=True)
        return zones, (tmp_path / "new.yaml").read_text(encoding="utf-8")

    return merge


def leaves(tree, path=()):
    if not isinstance(tree, dict):
        return {path: tree}
    return {key: leaf for name, part in tree.items() for key, leaf in leaves(part, (*path, name)).items()}


def test_the_zones_join_the_monitor_in_its_namespace(merged, tmp_path):
    zones, text = merged(OWN, scan_topic=["/robot1/front/scan", "rear/scan"])
    changed = [line for line in OWN.splitlines() if line not in text.splitlines()]
    assert [line.split(":")[0].strip() for line in changed] == ["polygons", "observation_sources"]
    setup = Nav2Setup.read(tmp_path / "new.yaml", ["front/scan", "rear/scan"])
    assert sorted(setup.lidars.values()) == ["front/scan", "rear/scan"]
    assert [setup.timeout(name) for name in (*setup.lidars, "camera")] == [0.2, 0.2, 2.0]
    assert yaml.safe_load(text)["robot1"]["collision_monitor"]["ros__parameters"]["polygons"] == [
        "Slow",
        "BrakelabStop",
    ]
    assert zones.robot.ramps == (0.4, 0.9)


def test_merging_again_replaces_the_zones_and_their_comment(merged):
    once = merged(OWN)[1]
    assert merged(merged(OWN, max_decel=3)[1])[1] == once and "scan_1" not in once


def test_the_zones_allow_for_the_steeper_of_the_given_ramp_and_the_files(merged):
    assert merged(OWN, max_decel=0.1, max_turn_decel=2)[0].robot.ramps == (0.4, 2)
    assert merged(OWN.replace("max_decel", "min_velocity"), max_decel=0.1)[0].robot.ramps == (2.5, 3.2)
    assert merged(SIDEWAYS, nav2="1.3.13")[0].robot.holonomic
    assert merged(OWN.replace("max_decel: [-0.4, 0.0, -0.9]", ACCEL))[0].robot.smoother.max_accel == (
        0.7,
        0.3,
        0.9,
    )


def test_a_file_without_a_monitor_gains_one_beside_its_smoother(merged):
    text = merged(OWN[: OWN.index("  collision_monitor")])[1]
    assert list(yaml.safe_load(text)["robot1"]) == ["velocity_smoother", "collision_monitor"]


@pytest.mark.parametrize("name", ["nav2_params", "turtlebot3_burger", "collision_monitor_params"])
def test_real_files_keep_every_value_and_comment(merged, shared_data, name):
    own = (shared_data / "nav2" / f"{name}.yaml").read_text(encoding="utf-8")
    text = merged(own)[1]
    before, after = leaves(yaml.safe_load(own)), leaves(yaml.safe_load(text))
    assert {key[-1] for key in before if before[key] != after[key]} <= {"polygons", "source_timeout"}
    assert all(line[line.index("#") :].strip() in text for line in own.splitlines() if "#" in line)
    assert own[: own.index("\ncollision_monitor:") if name != "collision_monitor_params" else 0] in text
    assert not any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no node"),
        ("a: [", "not valid YAML"),
        ("- " * 2000 + "a", "not valid YAML"),
        (OWN + OWN.replace("robot1", "robot2"), "more than one collision_monitor"),
        (OWN.replace('["Slow"]', "Slow"), "polygons.*valid list"),
        (OWN.replace("-0.4, 0.0, ", ""), "too few numbers"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_take_the_zones_is_refused(merged, tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        merged(text)
    assert not (tmp_path / "new.yaml").exists()


def test_the_command_watches_each_scanner_and_spares_the_users_file(cli, model):
    model.save("model.json")
    Path("own.yaml").write_text(OWN)
    export = (
        "export",
        "model.json",
        "--format",
        "nav2",
        "--reaction-time",
        0.2,
        "--margin",
        0,
        "--footprint",
        0.3,
    )
    assert "your own" in cli(*export, "--merge", "own.yaml", "-o", "own.yaml", "--force").err
    said = cli(*export, "--scan-topic", "front", "--scan-topic", "/rear", "-o", "zones.yaml").out
    assert "--turning" in said and "Narrowest aisle" in said
    assert sorted(Nav2Setup.read("zones.yaml", ["front", "/rear"]).lidars.values()) == ["/rear", "front"]


@pytest.mark.parametrize(("top", "named"), [(1.0, False), (1.2, True)])
def test_a_smoother_that_outruns_the_zones_is_told_its_new_limits(merged, top, named):
    zones, _ = merged(OWN.replace("max_decel:", f"max_velocity: [{top}, 0.0, 0.7]\n      max_decel:"))
    assert zones.claim.assumptions[-1].endswith("Set its max_velocity: [1.0, 0.0, 0.7].") == named


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("disabled", "enabled: false"),
        ("excluded", "'Front' blinds"),
        ("frame", "rear_laser"),
        ("shared-list", "alias"),
        ("upstream", "not between the smoother and the base"),
    ],
)
def test_a_monitor_that_would_not_protect_or_load_is_refused(merged, name, cause):
    with pytest.raises(InputError, match=cause):
        merged((CASES / f"{name}.yaml").read_text())


def test_another_nodes_ramp_is_not_taken_for_the_smoothers(merged):
    assert merged((CASES / "other-smoother.yaml").read_text())[0].robot.ramps == (2.5, 3.2)


def test_humble_gets_one_polygon_around_all_bands_and_only_for_speeds_that_it_covers(merged, tmp_path):
    own = (CASES / "humble.yaml").read_text()
    zones, _ = merged(own)
    [setup] = Nav2Setup.read_all(tmp_path / "new.yaml", ["scan"], wired=True)
    assert setup.releases == "Humble" and {each.level for each in setup.findings} == {"note"}
    [shape], least = setup.monitor.zones[-1].shapes, setup.monitor.zones[-1].min_points
    assert (
        least == 1 and setup.timeout("scan") == 2.0 and "cannot back away" in " ".join(zones.claim.sentences)
    )
    banded = merged(own[: own.index("collision_monitor")])[0]
    assert all(shape.outline.covers(shapely.Polygon(band.points)) for band in banded.bands)
    with pytest.raises(InputError, match=r"too small\. Set its max_velocity"):
        merged(own.replace("[1.0, 0.0, 0.0]", "[1.2, 0.0, 0.0]"))


def test_no_release_lets_a_sideways_command_outrun_its_band(merged, tmp_path):
    zones, _ = merged(SIDEWAYS)
    fastest = {f"BrakelabStop.{band.name}": band.speeds[1] for band in zones.bands}
    setups = Nav2Setup.read_all(tmp_path / "new.yaml", ["front/scan"])
    assert len(setups) == 2
    for setup in setups:
        for x, y in [(1.0, 0.3), *((x, 0.04 * x) for x in np.arange(1, 8) / 10 + 0.02)]:
            assert np.hypot(x, y) <= fastest[setup.monitor.zones[-1].shape_for((x, y, 0.0)).name]


def test_a_scan_that_is_switched_off_beside_another_is_refused(merged):
    text = (
        OWN.replace('"camera"]', '"camera", "rear"]') + '      rear: {topic: "rear/scan", enabled: false}\n'
    )
    with pytest.raises(InputError, match="'rear' is switched off"):
        merged(text)
    merged(text, scan_topic="front/scan")


def test_a_blind_side_is_warned_of(model):
    clearance, robot = Clearance.of(model, reaction_time=0.2, margin=0.05), Nav2Robot(Footprint.parse("0.3"))
    half = replace(clearance, world={"lidars": [{"heading": 170.0, "field_of_view": 219.0}]})
    assert "leave 141° blind" in nav2_zones(half, robot).claim.assumptions[-1]
    assert "taken to see all round" in nav2_zones(clearance, robot).claim.assumptions[-1]
