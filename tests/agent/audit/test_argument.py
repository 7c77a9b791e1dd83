"""The audit against PyBullet's robot, against the separate closed loop, and on our own exports."""

import json

import numpy as np
import pytest
import yaml
from nav2_files import FRONT, SIDE, banded, carrier, write_file
from reference_loop import find_touch, random_case

from brakelab.agent.audit import argument, audit
from brakelab.agent.audit.argument import CHECK_SLACK, Argument
from brakelab.learning import Clearance, Footprint, Nav2Robot, Stops, export_nav2, fit
from brakelab.ros.nav2 import reachable
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.sim import Simulator, measure
from brakelab.worlds import load_world, world_from_dict

TURNING = {"max_turn_rate": 1.5, "max_reverse_speed": 0.3}


def farthest_escape(world, tmp_path, seeds=2):
    zones = banded((0.0, 0.3, 1.0), (0.3, 1.0, 1.0), (-1.0, 1.0, 1.0))
    for name in ("band0", "band1"):
        zones[name] |= {"theta_min": -0.2, "theta_max": 0.2}
    path = write_file(tmp_path / "params.yaml", zones, {}, {"max_velocity": [1.0, 0.0, 1.5]})
    with Simulator(world) as simulator:
        argued = Argument(simulator, Nav2Setup.read(path, ["scan"]), 0.01, 0)
        return max(max(argued.escapes(0)) for argued.seed in range(seeds))


@pytest.mark.parametrize(
    "brake", [{}, {"deceleration": 0.6}, {"turn_deceleration": 1.5}, {"rise_time": 0.3, "latency": 0.25}]
)
def test_pybullets_robot_keeps_to_the_sweeps(tmp_path, brake):
    assert farthest_escape(carrier(robot=TURNING, brake=brake), tmp_path) <= CHECK_SLACK


def test_a_robot_that_is_taken_to_follow_at_once_leaves_them(tmp_path, monkeypatch):
    monkeypatch.setattr(reachable.BaseResponse, "toward", lambda _, twists, goals, __: goals + 0 * twists)
    assert farthest_escape(carrier(robot=TURNING, brake={"deceleration": 0.6}), tmp_path) > 0.05


def test_scrubbing_tyres_need_their_allowance(tmp_path, monkeypatch):
    assert farthest_escape(load_world("downhill"), tmp_path) <= CHECK_SLACK
    monkeypatch.setattr(argument, "SCRUB", 0.0)
    monkeypatch.setattr(argument, "SCRUB_PER_DEGREE", 0.0)
    assert farthest_escape(load_world("downhill"), tmp_path) > CHECK_SLACK


@pytest.mark.parametrize("seed", [*range(10), 423, 501, 726, 798])
def test_no_file_passes_in_which_the_separate_loop_finds_a_touch(quick, tmp_path, seed):
    case, path = random_case(seed), tmp_path / "params.yaml"
    path.write_text(json.dumps(case.parameters))
    found = audit(world_from_dict(case.world), path, nav2="1.5")
    if found.passed:
        assert not find_touch(case, clear=found.clear_at_start).touch
    else:
        assert found.failures[0].trial.ending == "touch"
        assert find_touch(case).touch or find_touch(random_case(seed, room=0.9)).touch


@pytest.mark.parametrize("turning", [True, False])
def test_our_own_export_passes_by_the_argument_and_fails_when_cut(check, tmp_path, turning):
    world = carrier(robot=TURNING, brake={"latency": {"uniform": [0.09, 0.11]}})
    model = fit(Stops.from_table(measure(world, 900, turning=turning)))
    clearance = Clearance.of(model, reaction_time=0.07, margin=0.02, risk=0.1, accept_unproven=True)
    path = tmp_path / "export.yaml"
    export_nav2(clearance, Nav2Robot(Footprint.parse(f"{2 * FRONT}x{2 * SIDE}")), path)
    found = audit(world, path)
    assert found.passed and found.verdict.startswith("Cannot touch")
    stop = yaml.safe_load(path.read_text())["collision_monitor"]["ros__parameters"]["BrakelabStop"]
    for name in stop["velocity_polygons"]:
        stop[name]["points"] = json.dumps((np.array(json.loads(stop[name]["points"])) / 2).tolist())
    assert check(world, stop).failures[0].trial.ending == "touch"


def test_an_export_for_a_slippery_floor_allows_only_the_turns_that_hold_at_top_speed(quick, tmp_path):
    world = carrier(robot=TURNING, floor={"friction": 0.2}, brake={"deceleration": 0.5})
    model = fit(Stops.from_table(measure(world, 450, turning=True)))
    clearance = Clearance.of(model, reaction_time=0.1, margin=0.05, risk=0.2, accept_unproven=True)
    zones = export_nav2(
        clearance, Nav2Robot(Footprint.around(model.footprint)), path := tmp_path / "export.yaml"
    )
    assert zones.smoother().max_velocity[2] < max(band.turn_rates[1] for band in zones.bands)
    assert audit(world, path).verdict.startswith("Cannot touch")
