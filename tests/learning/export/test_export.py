import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from brakelab.common.errors import InputError
from brakelab.learning import STOP_DATA, Model, fit
from brakelab.learning.bound.claim import Claim
from brakelab.learning.bound.limits import Limits
from brakelab.learning.export.clearance import Clearance
from brakelab.learning.export.footprint import Footprint
from brakelab.learning.export.nav2 import nav2_zones
from brakelab.learning.export.nav2_robot import Nav2Robot
from brakelab.learning.sweeps.rounding import round_down, round_up

ROOM = ("--reaction-time", 0.2, "--margin", 0.1)
NAV2 = ("export", "model.json", "--format", "nav2", *ROOM, "-o", "zones.yaml")
TABLE = ("export", "model.json", "--format", "table", *ROOM, "-o", "limits.csv")

# What nav2_collision_monitor 1.3.13 declares, in collision_monitor_node.cpp, source.cpp, polygon.cpp and
# velocity_polygon.cpp. ROS refuses an integer where it declares a double.
NODE = {"source_timeout": float, "observation_sources": list, "polygons": list}
SOURCE = {"type": str, "topic": str, "enabled": bool}
POLYGON = {
    **{"type": str, "action_type": str, "enabled": bool, "min_points": int, "visualize": bool},
    **{"polygon_pub_topic": str, "holonomic": bool, "velocity_polygons": list},
}
ZONE = {"points": str, "linear_min": float, "linear_max": float, "theta_min": float, "theta_max": float}
DIRECTION = {"direction_start_angle": float, "direction_end_angle": float}


@pytest.fixture
def model(cli):
    random = np.random.default_rng(0)
    speed = random.uniform(0.1, 2, 600)
    distance = 0.1 * speed + speed**2 / random.uniform(4, 6, 600)
    fit(np.column_stack([speed, distance])).save("model.json")
    return Model.load("model.json")


def kinds(section):
    return {key: type(value) for key, value in section.items()}


def zone_for(document, x, y=0.0, turn=0.0, by_magnitude=True):
    """Return (front, back, left, right) as Nav2 picks it. Early Jazzy compares x even if holonomic."""
    polygon = document["collision_monitor"]["ros__parameters"]["BrakelabStop"]
    linear = math.hypot(x, y) if polygon["holonomic"] and by_magnitude else x
    for zone in map(polygon.get, polygon["velocity_polygons"]):
        start, end = zone.get("direction_start_angle", -math.pi), zone.get("direction_end_angle", math.pi)
        if (
            zone["linear_min"] <= linear <= zone["linear_max"]
            and zone["theta_min"] <= turn <= zone["theta_max"]
            and (math.atan2(y, x) - start) % math.tau <= (end - start) % (math.tau + 1e-9)
        ):
            xs, ys = np.array(json.loads(zone["points"])).T
            return np.array([xs.max(), -xs.min(), ys.max(), -ys.min()])
    raise AssertionError(f"No zone covers {x}, {y}, {turn}")


@pytest.mark.parametrize("holonomic", [False, True])
def test_every_key_and_type_is_one_that_nav2_declares(cli, model, holonomic):
    assert cli(*NAV2, "--footprint", "1x1", "--max-speed", 1, *["--holonomic"] * holonomic).status == 0
    text = Path("zones.yaml").read_text(encoding="utf-8")
    assert not any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text))  # ROS cannot read them
    node = yaml.safe_load(text)["collision_monitor"]["ros__parameters"]
    source, polygon = node.pop(*node["observation_sources"]), node.pop(*node["polygons"])
    zones = {name: polygon.pop(name) for name in polygon["velocity_polygons"]}
    assert (kinds(node), kinds(source), kinds(polygon)) == (NODE, SOURCE, POLYGON)
    assert (polygon["type"], polygon["action_type"], source["type"]) == ("velocity_polygon", "stop", "scan")
    assert node["source_timeout"] == 0.2
    for name, zone in zones.items():
        assert kinds(zone) == ZONE | (DIRECTION if holonomic and name != "too_fast" else {})
        assert len(json.loads(zone["points"])) >= 4  # Nav2 refuses three corners
    for claim in ("Risk: 0.01 per stop, proven", "600 stops", "no safety certification", "max_decel is"):
        assert claim in text


def test_every_command_gets_a_zone_with_room_to_stop(cli, model):
    assert cli(*NAV2, "--footprint", "[[0.4, 0.3], [0.4, -0.2], [-0.1, 0]]").status == 0
    document, limits = yaml.safe_load(Path("zones.yaml").read_bytes()), model.limits()
    top = round_down(model.speed_range[1])
    zones = np.array([zone_for(document, speed) for speed in np.linspace(0, top, 101)])
    for speed, zone in zip(np.linspace(0, top, 101), zones, strict=True):
        assert all(zone >= np.array([0.4 + 0.2 * speed + limits.distance(speed), 0.1, 0.3, 0.2]) + 0.1)
    assert (np.diff(zones, axis=0) >= 0).all() and zones[0, 0] < zones[-1, 0]
    for speed, turn in [(-1e-9, 0), (-top, 0), (0, 3), (0.3, -0.11), (top, 1e3)]:
        assert zone_for(document, speed, turn=turn).min() >= zones.max()
    for speed in (top + 1e-9, -top - 1e-9, 1e6):
        assert zone_for(document, speed).min() >= 1000


@pytest.mark.parametrize("by_magnitude", [False, True])
def test_a_holonomic_robot_has_room_to_stop_in_each_direction(cli, model, by_magnitude):
    cli(*NAV2, "--footprint", "0.3", "--holonomic")
    document, needed = yaml.safe_load(Path("zones.yaml").read_bytes()), 0.3 + model.limits().distance(1.9)
    for (x, y), way, across in [((1.9, 0), 0, 2), ((0, 1.9), 2, 0), ((0, -1.9), 3, 1)]:
        zone = zone_for(document, x, y, by_magnitude=by_magnitude)
        assert zone[way] > needed and zone[way] > zone[across]


@settings(max_examples=150)
@given(
    top=st.floats(0.3, 4),
    delay=st.floats(0, 0.5),
    braking=st.floats(0.5, 8),
    lag=st.just(0) | st.floats(0.05, 1),
    max_decel=st.floats(0.3, 10),
    reaction=st.floats(0, 0.3),
    share=st.floats(0, 1),
)
def test_a_slowing_robot_stops_inside_the_zone_of_its_command(
    top, delay, braking, lag, max_decel, reaction, share
):
    """The robot follows its delayed command with steady braking, or as a first-order lag."""
    speeds = np.linspace(0, top, 200)
    distances = speeds * delay + (speeds * lag if lag else speeds**2 / (2 * braking))
    clearance = Clearance(Limits(0.01, Claim(()), speeds, distances, 0.0), reaction, 0.0, top, "")
    document = nav2_zones(clearance, Nav2Robot(Footprint(0, 0, 0, 0, 0), max_decel)).parameters(reaction)

    seen, step = (1 - share) * top / max_decel, 0.002  # the command starts to fall at time 0
    speed, travel = top, 0.0
    for time in np.arange(step, seen + reaction + delay + top / braking + 8 * lag, step).tolist():
        sent = time - delay
        target = 0 if sent >= seen + reaction else min(top, max(0, top - max_decel * sent))
        speed = (
            target + (speed - target) * math.exp(-step / lag) if lag else max(target, speed - braking * step)
        )
        travel += speed * step * (time - step > seen)
    assert travel <= zone_for(document, share * top)[0]


def test_the_table_is_rounded_toward_safety(cli, model):
    assert cli(*TABLE, "--json").json["proven"]
    table, limits = pd.read_csv("limits.csv"), model.limits()
    assert (table.free_distance[0], table.speed_limit[0]) == (0, 0)
    assert (table[["free_distance", "speed_limit"]].diff()[1:] > 0).all(axis=None)
    for room, speed in zip(table.free_distance[1:], table.speed_limit[1:], strict=True):
        assert 0 <= room - (0.2 * speed + limits.distance(speed) + 0.1) < 0.001 + 1e-9
    assert table.speed_limit[1] == 0.05  # a creep, below the slowest stop
    assert 0 <= model.speed_range[1] - table.speed_limit.max() < 0.001
    assert set(table.risk) == {0.01} and "600 stops" in table.evidence[0]
    assert "no safety certification" in table.assumptions[0]


@given(st.floats(-1e4, 1e4))
def test_rounding_never_crosses_the_value(value):
    assert value - 0.001 - 1e-9 <= round_down(value) <= value <= round_up(value) <= value + 0.001 + 1e-9


def test_an_unproven_risk_has_to_be_accepted(cli, tmp_path):
    fit(STOP_DATA).save("model.json")
    for command in (TABLE, (*NAV2, "--footprint", "0.3")):
        result = cli(*command)
        assert result.status == 2 and "--accept-unproven" in result.err and "299" in result.err
    assert [file.name for file in tmp_path.iterdir()] == ["model.json"]
    assert cli(*TABLE, "--accept-unproven").status == 0
    assert not pd.read_csv("limits.csv").proven.any()
    assert cli(*NAV2, "--footprint", "0.3", "--accept-unproven").status == 0
    assert "NOT PROVEN" in Path("zones.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "--footprint"),
        (("--footprint", "500x400"), "metres"),
        (("--footprint", "0.3", "--margin", "-1"), "--margin is -1"),
        (("--footprint", "0.3", "--reaction-time", "nan"), "--reaction-time is nan"),
        (("--footprint", "0.3", "--max-speed", "0"), "--max-speed is 0"),
        (("--footprint", "0.3", "--max-decel", "0"), "--max-decel is 0"),
        (("--footprint", "0.3", "--risk", "1e-6"), "2,995,731 stops"),
        (("--footprint", "0.3", "--scan-topic", "scan\nenabled: false"), "no ROS topic"),
        (("--footprint", "0.3", "-o", "model.json", "--force"), "is the model"),
    ],
)
def test_bad_options_are_refused(cli, model, options, words):
    result = cli(*NAV2, *options)
    assert result.status == 2 and words in result.err
    assert not Path("zones.yaml").exists()


@pytest.mark.parametrize(
    "text",
    [
        *("0.5x0.4", "0.5,0.4", "0.5 X 0.4", "0.5 0.4", "0.5m×0.4m", "[0.5, 0.4]"),
        "[[0.25, 0.2], [0.25, -0.2], [-0.25, -0.2], [-0.25, 0.2]]",
        "[ [.25,.2], [.25,-.2], [-.25,-.2], [-.25,.2] ]",
    ],
)
def test_the_forms_of_a_rectangle_agree(text):
    assert Footprint.parse(text) == Footprint(0.25, 0.25, 0.2, 0.2, math.hypot(0.25, 0.2))


@pytest.mark.parametrize(
    "text", ["", "0", "-1", "nan", "inf", "1,5", "1x2x3", "[[1, 1], [2, 2]]", "[[" * 9999]
)
def test_a_doubtful_footprint_is_refused(text):
    with pytest.raises(InputError, match="footprint"):
        Footprint.parse(text)


@given(st.text('0123456789.,-x[] eNa"{}:', max_size=25))
def test_any_footprint_is_finite_or_refused(text):
    try:
        assert 0 <= Footprint.parse(text).radius <= 20
    except InputError as error:
        assert "footprint" in str(error)
