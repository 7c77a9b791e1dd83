"""The audit against PyBullet's robot, against the separate closed loop, and on our own exports."""

import json

import numpy as np
import pytest
import yaml
from nav2_files import FRONT, SIDE, banded, carrier, top_speeds, write_file
from reference_loop import find_touch, random_case

from brakelab.agent.audit import argument, audit
from brakelab.agent.audit.argument import CHECK_SLACK, Argument
from brakelab.agent.audit.sweeps import StopTable
from brakelab.common.geometry import directions
from brakelab.learning import Clearance, Footprint, Nav2Robot, Stops, export_nav2, fit
from brakelab.ros.nav2 import reachable
from brakelab.ros.nav2.settings import SmootherSettings
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.sim import Simulator, measure
from brakelab.worlds import load_world, typical, world_from_dict

TURNING = {"max_turn_rate": 1.5, "max_reverse_speed": 0.3}
WEAK_REVERSE = {"reverse_deceleration": 0.2}


def farthest_escape(world, tmp_path, seeds=2):
    zones = banded((0.0, 0.3, 1.0), (0.3, 1.0, 1.0), (-1.0, 1.0, 1.0))
    for name in ("band0", "band1"):
        zones[name] |= {"theta_min": -0.2, "theta_max": 0.2}
    smoother = {"max_velocity": [1.0, 0.0, 1.5]}
    if world.robot.drive in ("mecanum", "omni"):
        smoother = {"max_velocity": [1.0, 0.6, 1.5], "min_velocity": [-0.5, -0.6, -1.5]}
        smoother |= {"max_accel": [2.5, 2.5, 3.2], "max_decel": [-2.5, -2.5, -3.2]}
    path = write_file(tmp_path / "params.yaml", zones, {}, smoother)
    with Simulator(world) as simulator:
        argued = Argument(simulator, Nav2Setup.read(path, ["scan"]), 0.01, 0)
        return max(max(argued.escapes(0)) for argued.seed in range(seeds))


@pytest.mark.parametrize(
    "brake", [{}, {"deceleration": 0.6}, {"turn_deceleration": 1.5}, {"rise_time": 0.3, "latency": 0.25}]
)
def test_pybullets_robot_keeps_to_the_sweeps(tmp_path, brake):
    assert farthest_escape(carrier(robot=TURNING, brake=brake), tmp_path) <= CHECK_SLACK


@pytest.mark.parametrize("turn_ramp", [{}, {"turn_deceleration": 1.5}])
def test_a_weak_brake_in_reverse_lengthens_only_the_sweeps_behind(tmp_path, turn_ramp):
    firm, weak = (carrier(robot=TURNING, brake=turn_ramp | more) for more in ({}, WEAK_REVERSE))
    assert farthest_escape(weak, tmp_path, seeds=1) <= CHECK_SLACK
    limits, reach = reachable.Commands((-0.3, 1.0), (0.0, 0.0)), {}
    smoother = SmootherSettings(max_velocity=(1.0, 0.0, 0.0), min_velocity=(-0.3, 0.0, 0.0))
    for name, world in (("firm", firm), ("weak", weak)):
        with Simulator(world) as simulator:
            response = StopTable(simulator, typical(world), limits).response
        speeds = reachable.histories(limits._replace(speeds=(0.1, 0.2)), smoother, response).last[0]
        reach[name] = speeds.min(), speeds.max()
    assert reach["weak"][1] == pytest.approx(reach["firm"][1], abs=0.01)
    # The smoother gets from -0.3 to 0.1 m/s in 0.16 s, in which the weak brake takes off only 0.04 m/s.
    assert reach["weak"][0] < -0.25 < reach["firm"][0]


def test_a_robot_that_is_taken_to_follow_at_once_leaves_them(tmp_path, monkeypatch):
    monkeypatch.setattr(reachable.BaseResponse, "toward", lambda _, twists, goals, __: goals + 0 * twists)
    assert farthest_escape(carrier(robot=TURNING, brake={"deceleration": 0.6}), tmp_path) > 0.05


def test_scrubbing_tyres_need_their_allowance(tmp_path, monkeypatch):
    assert farthest_escape(load_world("downhill"), tmp_path) <= CHECK_SLACK
    monkeypatch.setattr(argument, "SCRUB", 0.0)
    monkeypatch.setattr(argument, "SCRUB_PER_DEGREE", 0.0)
    assert farthest_escape(load_world("downhill"), tmp_path) > CHECK_SLACK


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5, 6, 8, 9, 423, 726, 798, 1938])
def test_no_file_passes_in_which_the_separate_loop_finds_a_touch(quick, tmp_path, seed):
    case, path = random_case(seed), tmp_path / "params.yaml"
    path.write_text(json.dumps(case.parameters))
    world = world_from_dict(case.world)
    found = audit(world, path, nav2="1.5", settings=top_speeds(world))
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


@pytest.mark.parametrize("ramp", [0.1, {"uniform": [0.1, 2.0]}, {"lognormal": [0.11, 0.05]}])
def test_an_export_of_straight_stops_allows_for_the_worlds_weak_brake_in_reverse(tmp_path, ramp):
    reach = []
    for brake in ({}, {"reverse_deceleration": ramp}):
        model = fit(Stops.from_table(measure(carrier(robot=TURNING, brake=brake), 60)))
        clearance = Clearance.of(model, reaction_time=0.07, margin=0.02, risk=0.2, accept_unproven=True)
        path = tmp_path / f"{len(reach)}.yaml"
        export_nav2(clearance, Nav2Robot(Footprint.parse(f"{2 * FRONT}x{2 * SIDE}")), path)
        stop = yaml.safe_load(path.read_text())["collision_monitor"]["ros__parameters"]["BrakelabStop"]
        reach.append(
            [json.loads(stop[name]["points"])[0][0] for name in ("forward_9", "unmeasured_direction")]
        )
    (firm_ahead, firm_behind), (ahead, behind) = reach
    assert ahead == pytest.approx(firm_ahead, abs=0.02)
    assert firm_behind < FRONT + 0.5**2 / (2 * 0.1) < behind  # the smoother's default backs up at 0.5 m/s


def other_drive(drive, **brake):
    return carrier(robot=TURNING | {"drive": drive}, brake=brake)


@pytest.mark.parametrize("drive", ["mecanum", "omni", "ackermann", "tricycle"])
def test_other_drives_keep_to_their_sweeps_but_not_if_taken_to_follow_at_once(tmp_path, monkeypatch, drive):
    world = other_drive(drive, deceleration=0.6)
    assert farthest_escape(world, tmp_path, seeds=1) <= CHECK_SLACK
    monkeypatch.setattr(reachable.BaseResponse, "toward", lambda _, twists, goals, __: goals + 0 * twists)
    assert farthest_escape(world, tmp_path, seeds=1) > 0.05


@pytest.mark.parametrize("ramps", [{}, {"axes_apart": True}, {"turn_deceleration": 1.0}])
def test_the_margin_in_three_axes_covers_what_more_directions_would_add(monkeypatch, ramps):
    limits = reachable.Commands((-1.0, 1.0), (-1.0, 1.0), (-1.0, 1.0))
    base = reachable.BaseResponse(limits, 0.1, 1.0, 0.8, 0.5, side_lever=1.0, **ramps)
    axes = {"max_accel": (1.0, 1.0, 2.0), "max_decel": (-1.0, -1.0, -2.0)}
    smoother = SmootherSettings(max_velocity=(1.0,) * 3, min_velocity=(-1.0,) * 3, **axes)

    def reach():
        last = reachable.histories(reachable.Commands((0.1, 0.3), (0, 0.1), (0, 0.1)), smoother, base).twists
        return (directions(4) @ (last[..., -1] * base.scale[:, None])).max(axis=1)

    ours = reach()
    monkeypatch.setattr(reachable, "SPACE_MARGIN", 0.0)
    bare = reach()
    monkeypatch.setattr(reachable, "IN_SPACE", directions(7))
    dense = reach()
    assert (dense - ours).max() <= 1e-9
    assert ramps or (dense - bare).max() > 1e-3
