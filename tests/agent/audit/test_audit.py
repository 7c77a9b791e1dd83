import json
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
import yaml
from nav2_files import FINE, FRONT, NEEDED, SIDE, banded, box, carrier, write_file, zone

from brakelab.agent.audit import commissioning, proving_ground, workability
from brakelab.agent.audit.band_commands import Motion
from brakelab.agent.audit.commissioning import audit
from brakelab.agent.audit.lanes import lanes
from brakelab.agent.audit.proving_ground import ProvingGround
from brakelab.agent.audit.shared_runs import Cruise, SharedRun, Track
from brakelab.agent.audit.trials import Drive, Trial
from brakelab.agent.audit.verdicts import Verdict
from brakelab.learning import Clearance, Footprint, InputError, Nav2Robot, Stops, export_nav2, fit
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.sim import Simulator, measure
from brakelab.worlds import load_world, typical

NO_SHIFT = {"base_shift_correction": False}
TURNING = {"max_turn_rate": 1.0, "max_reverse_speed": 0.3}


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Audit a file without the figures that cannot fail it, and with few draws for doubtful tests."""
    monkeypatch.setattr(workability.Workability, "of", lambda *_: None)
    monkeypatch.setattr(commissioning, "WORK", 6000)

    def check(world, zones, monitor=(), smoother=(), **options):
        return audit(world, write_file(tmp_path / "params.yaml", zones, monitor, smoother), **options)

    return check


@pytest.mark.parametrize(
    ("sections", "monitor", "more"),
    [
        ({}, {}, 0.0),
        ({"sensor": {"delay": 0.2}}, {}, 0.0),
        ({"sensor": {"delay": 0.2}}, NO_SHIFT, 0.2 + 0.1),
        ({"sensor": {"dropout_rate": 0.2}}, NO_SHIFT, 3 * 0.1),  # 0.2³ is the first power below 1%
        ({"sensor": {"dropout_rate": 0.2}}, NO_SHIFT | {"source_timeout": 0.15}, 0.15),
        ({"sensor": {"range_bias": 0.08}}, {}, 0.08),
        ({"sensor": {"range_noise": 0.02}}, {}, 2.326 * 0.02),
        ({"sensor": {"speed_error": {"choice": [-0.1, 0.1]}}}, NO_SHIFT, 0.11 + 0.015 + 0.0525),
        ({"brake": {"latency": {"uniform": [0.1, 0.3]}}}, {}, 0.198),
    ],
)
def test_the_worst_conditions_need_the_room_of_the_closed_form(check, sections, monitor, more):
    [test] = check(carrier(**sections), zone(NEEDED + more + 0.1), monitor, test=1).tests
    assert (test.name, test.passed, test.basis) == ("ahead at 1 m/s: middle", True, "worst conditions")
    assert test.trial.gap == pytest.approx(0.1, abs=0.004)


@pytest.mark.parametrize("rate", [5.0, 20.0, 50.0])
def test_a_zone_a_little_short_fails(check, rate):
    needed, smoother = NEEDED - 0.05 + 1 / rate, {"smoothing_frequency": rate}
    passed = [check(carrier(), zone(needed + spare), {}, smoother, test=1).passed for spare in (0.01, -0.01)]
    assert passed == [True, False]


def test_draws_touch_as_often_as_the_closed_form_says(tmp_path):
    # The latency is uniform over 0.4 s and the tick over 0.05 s, so a quarter of their sums pass 0.325 s.
    world = carrier([{"beams": 1440}], brake={"latency": {"uniform": [0.0, 0.4]}})
    setup = Nav2Setup.read(write_file(tmp_path / "params.yaml", zone(FRONT + 0.25 + 0.325)), ["scan"])
    with Simulator(world) as simulator:
        ground = ProvingGround(simulator, setup, 0.01, seed=0)
        course = ground.courses(Motion(1.0, 0.0))[0]
        touches = sum(ground.drawn_trial(course, number).ending == "touch" for number in range(300))
    assert touches / 300 == pytest.approx(0.25, abs=0.06)


def test_draws_pass_what_only_the_worst_of_everything_at_once_touches(check, monkeypatch):
    monkeypatch.setattr(commissioning, "WORK", 60_000)
    world = carrier(
        brake={"latency": {"uniform": [0.0, 0.4]}}, sensor={"range_bias": {"uniform": [0.0, 0.4]}}
    )
    loose, strict = (
        check(world, zone(FRONT + 0.25 + 0.7), risk=risk, test=1).tests[0] for risk in (0.3, 0.005)
    )
    assert (loose.passed, loose.basis, strict.passed, strict.basis) == (True, "draws", False, "draws")
    assert loose.evidence in check(world, zone(FRONT + 0.25 + 0.7), risk=0.3, test=1).verdict
    assert (loose.trial.ending == "touch") == bool(loose.touches)


def test_a_pass_by_draws_is_wrong_at_most_one_time_in_twenty():
    risk, trial = 0.05, SimpleNamespace(ending="touch")
    reached, wrong = {0: 1.0}, 0.0  # the chance of each count of touches, among runs that have not passed
    for draws in range(1, 600):
        reached = {k: reached.get(k, 0) * (1 - risk) + reached.get(k - 1, 0) * risk for k in range(60)}
        for touches in [k for k in reached if Verdict(None, risk, trial, trial, draws, k).passed]:
            wrong += reached.pop(touches)
    assert 0.03 < wrong <= 0.05


@pytest.mark.parametrize(
    ("world", "zones", "cause"),
    [
        ({}, zone(0.5), "zone too short"),
        ({}, zone(side=SIDE - 0.015), "zone too narrow"),
        ({}, {"type": "circle", "action_type": "stop", "radius": 0.5, "max_points": 0}, "zone too short"),
        ({}, banded((0.0, 0.5, 1.0), (0.6, 1.0, 1.0)), "velocity not covered"),
        ({"lidars": [{}]}, zone(min_points=8), "min_points out of reach"),
        ({}, zone(1.0, action_type="slowdown"), "no stop zone"),
        ({}, zone(0.8, action_type="limit", linear_limit=0.4), "no stop zone"),
        ({}, zone(FRONT - 0.05, SIDE - 0.05, action_type="approach"), "no stop zone"),
        ({"robot": TURNING}, zone(side=0.3), "zone too narrow"),
    ],
)
def test_a_failure_names_its_cause_and_a_change_that_passes(check, world, zones, cause):
    found = check(carrier(**world), zones)
    assert not found.passed
    assert next(iter(found.causes)) == cause
    mended = check(carrier(**world), zones, found.changes)
    assert mended.passed
    assert {test.basis for test in mended.tests} == {"worst conditions"}


@pytest.mark.parametrize(
    ("world", "cause", "kinds"),
    [
        ({"lidars": [{"range": [0.05, 0.6]}]}, "scanner range", {"straight"}),
        ({"lidars": [{"beams": 36}]}, "beams too far apart", {"straight"}),
        ({"lidars": [{"range": [1.5, 9.0]}]}, "blind side", {"straight"}),
        ({"lidars": [{"field_of_view": 180}], "robot": TURNING}, "blind side", {"reverse", "spin"}),
        ({"lidars": [{"topic": "other"}]}, "no source", {"straight"}),
        ({"brake": {"torque": 0.0}}, "cannot stop", {"straight"}),
    ],
)
def test_what_no_zone_can_mend_is_named(check, world, cause, kinds):
    found = check(carrier(**world), zone(1.2, 0.8, 0.8))
    assert kinds <= {test.kind for test in found.causes[cause]}
    assert all(test.advice for test in found.causes[cause])


def test_a_band_sized_for_its_own_speed_fails_only_while_slowing(check):
    zones = banded((0.0, 0.3, FRONT + 0.3 * 0.15 + 0.3**2 / 4 + 0.03), (0.3, 1.0, 1.0))
    sudden, gentle = (check(carrier(), zones, {}, {"max_decel": [rate, 0.0, -1.0]}) for rate in (-50.0, -0.2))
    assert {test.kind for test in sudden.failures} == {"slowing"}
    assert gentle.passed


def test_a_narrow_zone_for_going_straight_fails_while_the_robot_comes_out_of_a_turn(check):
    zones = banded((0.0, 1.0, 1.0), (0.0, 1.0, 1.0))
    zones["band0"] |= {"theta_min": -0.01, "theta_max": 0.01, "points": box(1.0, SIDE + 0.03)}
    zones["band1"]["points"] = box(1.2, 1.2, 1.2)
    found = check(carrier(robot={"max_turn_rate": 1.0}), zones, {}, {"max_decel": [-2.0, 0.0, -50.0]})
    assert {test.kind for test in found.failures} == {"slowing"}


@pytest.mark.parametrize("side", [1, -1])
def test_a_robot_that_turns_as_it_slows_still_stops_downhill(tmp_path, side):
    """It turns through 2 rad while it slows, which would leave it climbing."""
    world = load_world("downhill", {"floor.slope": 6.0})
    path = write_file(tmp_path / "params.yaml", zone(), {}, {"max_decel": [-0.1, 0.0, -1.0]})
    setup, motion = Nav2Setup.read(path, ["scan"]), Motion(0.8, 1.0 * side, (1.0, 1.0 * side))
    with Simulator(world) as simulator:
        run = ProvingGround(simulator, setup, 0.01, seed=0).worst_runs(motion, motion.before)[0]
        x, y, _ = Trial.begin(run, setup, motion).drive.halt()[-1]
        downhill = simulator.turning_stop(run.conditions, *motion[:2]).end
    assert (x, y) == pytest.approx(downhill[:2], abs=0.03)


def test_a_gap_between_the_middle_and_an_edge_is_found(check):
    notched = [[1, 0.4], [1, 0.2], [0.2, 0.2], [0.2, 0.05], [1, 0.05], [1, -0.4], [-0.5, -0.4], [-0.5, 0.4]]
    assert check(carrier(), zone(points=json.dumps(notched))).failures[0].name.endswith("0.10 m to the left")


@pytest.mark.parametrize("depth", [0.0, 0.03, 0.3])
def test_a_gap_gets_its_own_draws_though_the_worst_conditions_touch_everywhere(tmp_path, depth):
    """With a latency of 0.8 s, the robot meets the piece at full speed in the notch and beside it."""
    outline = shapely.box(-0.5, -0.4, 1.0, 0.4) - shapely.box(1.0 - depth, 0.03, 2.0, 0.2)
    corners = json.dumps(shapely.get_coordinates(outline)[:-1].tolist())
    setup = Nav2Setup.read(write_file(tmp_path / "params.yaml", zone(points=corners)), ["scan"])
    with Simulator(carrier(brake={"latency": {"uniform": [0.0, 0.8]}})) as simulator:
        courses = ProvingGround(simulator, setup, 0.01, seed=0).courses(Motion(1.0, 0.0))
    assert [0.03 < each.lane.places[0].imag < 0.2 for each in courses[3:]] == [True] * bool(depth)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("gap", ["notch", "blind wedge", None])
def test_a_gap_between_the_middle_and_an_edge_of_an_arc_is_found(tmp_path, side, gap):
    """The robot goes round (0, 2 * side). The gap lies a quarter of its width inside the middle."""
    outline, lidars, monitor = shapely.box(-1, -1.5, 1.5, 1.5), [FINE], {}
    if gap == "notch":
        ring = shapely.Point(0, 2 * side).buffer(2 - 0.1).exterior.buffer(0.06)
        outline -= ring & shapely.box(FRONT + 0.05, -1.5, 2, 1.5)
    if gap == "blind wedge":
        lidars = [FINE | {"position": [FRONT, 0.13 * side], "heading": 180 + 20 * side, "field_of_view": 335}]
    corners = json.dumps(shapely.get_coordinates(outline)[:-1].round(3).tolist())
    setup = Nav2Setup.read(write_file(tmp_path / "params.yaml", zone(points=corners), monitor), ["scan"])
    with Simulator(carrier(lidars, robot=TURNING)) as simulator:
        ground = ProvingGround(simulator, setup, 0.01, seed=0)
        courses = ground.courses(Motion(1.0, 0.5 * side))
        touched = [each.lane.name for each in courses if ground.worst_trial(each).ending == "touch"]
    assert [name.endswith("from the outer edge") for name in touched] == [True] * bool(gap)


@pytest.mark.parametrize(
    ("motion", "footprint", "lidar", "bias", "dent"),
    [
        (
            Motion(1.0, -1.0),
            [[0.275, 0.299], [0.211, -0.123], [-0.392, -0.25], [-0.488, 0.25]],
            {"beams": 720, "position": [0.139, 0.094], "heading": -21.1, "field_of_view": 345},
            0.04,
            [],
        ),
        (
            Motion(1.0, 0.0, (1.0, -1.0)),
            [[0.469, 0.173], [0.304, -0.152], [-0.324, -0.25], [-0.227, 0.25]],
            {"beams": 1440, "position": [-0.063, -0.067]},
            -0.04,
            [[1.3, -0.614], [0.908, -0.333], [0.79, -0.352], [0.809, -0.47], [1.3, -0.823]],
        ),
    ],
    ids=["the edge of a blind wedge by the body", "a dent beside the sweep of a stop"],
)
def test_no_lane_that_touches_is_skipped(tmp_path, motion, footprint, lidar, bias, dent):
    corners = json.dumps([[1.3, -0.9], [-1.0, -0.9], [-1.0, 0.9], [1.3, 0.9], *dent])
    path = write_file(tmp_path / "params.yaml", zone(points=corners, min_points=3), NO_SHIFT)
    sections = {"robot": TURNING | {"footprint": footprint}, "sensor": {"delay": 0.15, "range_bias": bias}}
    with Simulator(carrier([lidar], **sections)) as simulator:
        ground = ProvingGround(simulator, Nav2Setup.read(path, ["scan"]), 0.01, seed=0)
        endings = [ground.worst_trial(each).ending for each in ground.courses(motion)]
    assert endings == ["clear"] * (len(endings) - 1) + ["touch"]


def test_a_dent_that_only_a_gentle_arc_meets_is_found(check):
    robot = {"max_turn_rate": 1.0, "footprint": [[0.45, 0.15], [0.3, -0.35], [-0.4, -0.2], [-0.2, 0.3]]}
    corners = [[0.96, 0.53], [0.86, 0.1], [0.96, -0.23], [0.96, -0.7], [-0.6, -0.7], [-0.6, 0.53]]
    world = carrier([{"beams": 1440, "position": [0.2, 0.15]}], robot=robot)
    failures = check(world, zone(points=json.dumps(corners))).failures
    assert {test.turn_rate for test in failures} == {-0.25, -0.375}


def test_an_undecided_failure_names_its_cause_and_a_change_that_passes(check):
    world = carrier(
        brake={"latency": {"uniform": [0.0, 0.4]}}, sensor={"range_bias": {"uniform": [0.0, 0.4]}}
    )
    found = check(world, zone(FRONT + 0.25 + 0.8), test=1)
    assert (found.tests[0].basis, found.tests[0].cause) == ("undecided", "zone too short")
    assert "Make the changes" in found.verdict
    assert check(world, zone(FRONT + 0.25 + 0.8), found.changes, test=1).passed


@pytest.mark.parametrize(("nearest", "passes"), [(0.05, True), (0.2, False)])
def test_a_lidar_on_the_bumper_need_not_read_what_all_but_touches_it(check, nearest, passes):
    lidar = {"beams": 1440, "position": [FRONT, 0], "range": [nearest, 9.0]}
    world = carrier([lidar], robot={"max_turn_rate": 1.0})
    assert check(world, zone(1.5, 1.3, 1.2), {}, {"max_velocity": [0.0, 0.0, 1.0]}).passed == passes


def test_twitching_before_an_approach_zone_is_no_touch(tmp_path):
    zones = zone(0.4, action_type="approach", min_points=6, simulation_time_step=0.02)
    setup = Nav2Setup.read(write_file(tmp_path / "params.yaml", zones), ["scan"])
    with Simulator(carrier([{}], sensor={"range_noise": 0.002})) as simulator:
        ground = ProvingGround(simulator, setup, 0.01, seed=0)
        course = ground.courses(Motion(0.05, 0.0))[0]
        trials = [ground.drawn_trial(course, number) for number in range(4)]
    assert all(trial.ending == "clear" and trial.gap > 0.08 and trial.drive.time < 60 for trial in trials)


@pytest.mark.parametrize(("action", "ending"), [("approach", "clear"), ("slowdown", "moving")])
def test_a_command_too_slow_to_move_ends_a_trial_only_before_an_approach_zone(tmp_path, action, ending):
    keys = {"simulation_time_step": 0.02} if action == "approach" else {"slowdown_ratio": 0.01}
    path = write_file(tmp_path / "params.yaml", zone(0.4, action_type=action, **keys))
    with Simulator(carrier()) as simulator:
        ground = ProvingGround(simulator, Nav2Setup.read(path, ["scan"]), 0.01, seed=0)
        motion = Motion(0.05, 0.0)
        trial = ground.worst_trial(ground._courses(motion, Cruise(0.05 + 0j, 0.0), None)[0])
    assert (trial.ending, trial.gap) == (ending, pytest.approx(0.4 - FRONT, abs=0.02))


def test_humble_does_not_stop_for_an_old_scan(check):
    listed = zone(points=np.ravel(json.loads(box(1.0))).tolist(), max_points=0)
    passed = [check(carrier(), listed, {"source_timeout": age}, test=1).passed for age in (0.05, 0.5)]
    assert passed == [False, True]


def test_a_file_does_not_pass_on_the_tests_that_there_was_time_for(check, monkeypatch):
    monkeypatch.setattr(ProvingGround, "overdue", True)
    found = check(carrier(), zone())
    assert (found.passed, found.failures, found.untested > 0) == (False, [], True)
    assert found.verdict.startswith("Time ran out")


def test_the_draws_are_counted_and_grow_with_the_time_limit(check, monkeypatch):
    world = carrier(
        brake={"latency": {"uniform": [0.0, 0.4]}}, sensor={"range_bias": {"uniform": [0.0, 0.4]}}
    )

    def draws(clock, time_limit):
        monkeypatch.setattr(proving_ground, "process_time", iter([0.0, *[clock] * 1000]).__next__)
        return check(world, zone(FRONT + 0.25 + 0.8), test=1, time_limit=time_limit).tests[0].draws

    assert 1 < draws(0.0, 60) == draws(50.0, 60) < draws(0.0, 120)


def test_a_slowdown_zone_earns_a_shorter_stop_zone_and_a_roomy_approach_zone_passes(check):
    slowed = {"Slow": zone(1.5, action_type="slowdown", slowdown_ratio=0.3), "Stop": zone(0.45)}
    assert check(carrier(), slowed).passed
    assert check(carrier(), zone(0.4, action_type="approach")).passed


def test_a_source_that_is_left_out_fails_only_a_file_that_relies_on_it(check):
    sources = {"observation_sources": ["scan", "depth"], "depth": {"type": "pointcloud"}}
    spare, needed = (
        check(carrier(), zone(sources_names=names), sources) for names in (["scan", "depth"], ["depth"])
    )
    assert (spare.passed, needed.passed) == (True, False)
    assert "pointcloud" in spare.omissions[0].text
    assert not check(carrier(), zone(trigger_consecutive_points=5)).passed


def test_two_half_beams_from_two_lidars_make_no_point(check):
    halves = [{"beams": 36}, {"beams": 36, "topic": "twin"}]
    sources = {"observation_sources": ["scan", "twin"], "twin": {"topic": "twin"}}
    assert check(carrier(halves), zone(), sources, test=1).tests[0].basis != "worst conditions"
    assert check(carrier([FINE, halves[1]]), zone(), sources, test=1).passed


def test_bands_are_tested_to_their_top_where_the_file_has_no_smoother(check, tmp_path):
    path = write_file(tmp_path / "alone.yaml", banded((0.0, 0.5, 1.0), (0.5, 0.9, 0.5)))
    path.write_text(
        yaml.safe_dump({"collision_monitor": yaml.safe_load(path.read_text())["collision_monitor"]})
    )
    assert audit(carrier(), path).failures[0].speed == 0.9


def test_a_replay_repeats_its_test(check, monkeypatch):
    monkeypatch.setattr(commissioning, "WORK", 60_000)
    world = carrier(brake={"latency": {"uniform": [0.0, 0.4]}}, sensor={"range_noise": 0.01})
    failure = check(world, zone(0.6)).failures[1]
    assert check(world, zone(0.6), test=failure.number).tests[0].trial == failure.trial
    with pytest.raises(InputError, match="the tests 1 to"):
        check(world, zone(), test=99)


@pytest.mark.parametrize(("speed", "turn"), [(1, 0), (-1, 0), (1, 1), (0.1, -1), (-0.3, 0.01), (0, 1)])
def test_every_lane_ends_in_a_touch_and_the_edges_only_graze(speed, turn):
    body = shapely.box(-0.5, -0.2, 0.3, 0.2)
    found = lanes(body, Cruise(complex(speed), turn), 2.0)
    assert len({lane.name.partition(",")[0] for lane in found}) == 3
    for lane in found:
        passing = [lane.place(lead / 200 / lane.pace) for lead in range(0, -200, -1)]
        gaps = [body.distance(shapely.Point(place.real, place.imag)) - 0.035 for place in passing]
        assert 0 <= gaps[0] <= 0.006
        assert (
            min(gaps) == pytest.approx(-0.01, abs=0.002)
            if lane.name.startswith(("left", "outer"))
            else min(gaps) < 0
        )


def test_the_figures_that_fail_no_file(tmp_path):
    roomy = audit(carrier(), write_file(tmp_path / "roomy.yaml", zone(2.0, 2.0))).workability
    assert (roomy.aisle_at_top_speed, roomy.back_away_speed, roomy.crossings["hit"]) == (4.0, 0.0, 0)
    assert roomy.speed_given_away == pytest.approx(1 - 1.7 / (3.4 - 0.5), abs=0.07)  # it stands until 1.7 m
    world = carrier(robot={"max_reverse_speed": 0.3})
    zones = banded((0.0, 1.0, NEEDED + 0.01), (-0.3, 0.0, FRONT))
    tight = audit(world, write_file(tmp_path / "tight.yaml", zones)).workability
    assert (tight.aisle_creeping, tight.back_away_speed) == (0.8, 0.3)
    assert tight.crossings["hit"] > 10
    assert abs(tight.speed_given_away) < 0.25


def test_a_pass_says_what_it_leaves_out(tmp_path):
    found = audit(carrier(), write_file(tmp_path / "vast.yaml", zone(2.0, 1000.0)))
    assert "no turn tested" in found.verdict
    assert "wider than the lidars see at top speed" in found.workability.sentences()[0]


def test_a_robot_that_comes_to_circle_the_piece_has_missed_it():
    with Simulator(carrier(robot=TURNING)) as simulator:
        drive = Drive(SharedRun(Track(simulator, 0.05), typical(simulator.world), (1.0, 1.0)))
        trial = Trial(
            drive,
            SimpleNamespace(step=lambda *_: (1.0, 0.0, 1.0), monitor=SimpleNamespace(acting=None, zones=[])),
            Motion(1.0, 1.0),
            piece=1j,
        )
        trial.finish(lambda time: (None, {}), shapely.Polygon(simulator.footprint), 1.0, 1.0)
    assert (trial.ending, trial.gap) == ("clear", pytest.approx(1 - SIDE - 0.035, abs=0.002))


def test_our_own_export_passes_and_fails_when_cut_by_a_third(check, tmp_path):
    world = carrier(robot={"max_turn_rate": 0.1}, brake={"latency": {"uniform": [0.05, 0.15]}})
    model = fit(Stops.from_table(measure(world, 2000, turning=True)))
    clearance = Clearance.of(model, reaction_time=0.15, margin=0.05, risk=0.1, accept_unproven=True)
    path = tmp_path / "export.yaml"
    export_nav2(clearance, Nav2Robot(Footprint.parse(f"{2 * FRONT}x{2 * SIDE}")), path)
    assert audit(world, path).passed
    stop = yaml.safe_load(path.read_text())["collision_monitor"]["ros__parameters"]["BrakelabStop"]
    for name in stop["velocity_polygons"]:
        stop[name]["points"] = json.dumps((np.array(json.loads(stop[name]["points"])) * 2 / 3).tolist())
    assert check(world, stop, test=1).tests[0].cause == "zone too short"


def test_a_robot_that_may_tip_is_compared_with_an_export_that_reaches_its_top_speed(tmp_path, monkeypatch):
    tops, zones_of = [], workability.nav2_zones
    monkeypatch.setattr(
        workability,
        "nav2_zones",
        lambda export, robot: tops.append(export.top_speed) or zones_of(export, robot),
    )
    keys = {"robot.max_turn_rate": 0, "robot.max_reverse_speed": 0}
    rocking = load_world("burger", keys | {"brake.deceleration": {"lognormal": [0.8, 0.3]}})
    audit(rocking, write_file(tmp_path / "wide.yaml", zone(0.6, 0.6)))
    assert tops == [pytest.approx(rocking.robot.max_speed)]
