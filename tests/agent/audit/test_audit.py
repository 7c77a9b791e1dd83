import json
import re

import numpy as np
import pytest
import shapely
import yaml
from nav2_files import FINE, FRONT, NEEDED, SIDE, banded, box, carrier, top_speeds, write_file, zone

from brakelab.agent.audit import audit, auditor
from brakelab.common.errors import InputError

AHEAD = {"min_velocity": [0.0, 0.0, -1.0]}
STRAIGHT = {"min_velocity": [0.0, 0.0, 0.0], "max_velocity": [1.0, 0.0, 0.0]}
NO_SHIFT = {"base_shift_correction": False}
TURNING = {"max_turn_rate": 1.0, "max_reverse_speed": 0.3}


def argued(found):
    return found.passed and {test.basis for test in found.tests} == {"argument"}


def touches(found):
    return found.status == "failed" and found.failures[0].trial.ending == "touch"


@pytest.mark.parametrize(
    ("sections", "monitor", "smoother", "more"),
    [
        ({}, {}, {}, 0.0),
        ({}, {}, {"smoothing_frequency": 5.0}, 0.2 - 0.05),
        ({}, {}, {"smoothing_frequency": 50.0}, 0.02 - 0.05),
        ({"sensor": {"odometry_rate": 10}}, {}, {}, 0.1 - 0.02),
        ({"sensor": {"delay": 0.2}}, {}, {}, 0.0),
        ({"sensor": {"delay": 0.2}}, NO_SHIFT, {}, 0.2 + 0.1 - 0.02),
        ({"sensor": {"dropout_rate": 0.2}}, NO_SHIFT, {}, 3 * 0.1 - 0.02),  # 0.2³ is the first power below 1%
        ({"sensor": {"dropout_rate": 0.2}}, NO_SHIFT | {"source_timeout": 0.15}, {}, 0.15 - 0.02),
        ({"sensor": {"range_bias": 0.08}}, {}, {}, 0.08),
        ({"sensor": {"range_noise": 0.02}}, {}, {}, 2.326 * 0.02),
        ({"sensor": {"speed_error": {"choice": [-0.1, 0.1]}}}, NO_SHIFT, {}, 0.11 + 0.015 + 0.0525 - 0.02),
        ({"brake": {"latency": {"uniform": [0.1, 0.3]}}}, {}, {}, 0.198),
    ],
)
def test_a_zone_needs_the_room_of_the_closed_form(check, sections, monitor, smoother, more):
    roomy, short = (
        check(carrier(**sections), zone(NEEDED + more + by), monitor, smoother) for by in (0.012, -0.012)
    )
    assert argued(roomy) and roomy.verdict.startswith("Cannot touch")
    assert touches(short) and short.failures[0].cause == "zone too short"


def test_each_further_command_that_a_zone_waits_for_needs_its_room(check):
    def found(more):
        return check(carrier(), zone(NEEDED + more, trigger_consecutive_points=4), nav2="1.5")

    assert argued(found(3 * 0.05 + 0.012)) and touches(found(3 * 0.05 - 0.012))
    # In three ticks at 1 m/s² and the stop from there, the robot goes at least so far.
    shown = found(0.5)
    assert 0.15**2 / 2 + 0.15**2 / 4 < (clear := shown.clear_at_start) < 0.05
    assert shown.verdict in repr(shown) and len(repr(shown)) < 600 and "<td>" in shown._repr_html_()
    assert f"Nothing may stand within {1000 * clear:.0f} mm" in shown.verdict


def test_commands_that_alternate_keep_a_zone_from_counting(check):
    halves = {
        side: banded((0.0, 1.0, 1.2), (0.0, 1.0, 0.2)) | {"trigger_consecutive_points": 2} for side in "LR"
    }
    halves["L"]["band0"] |= {"theta_min": 0.0, "points": box(1.2, 1.2, 1.2)}
    halves["R"]["band0"] |= {"theta_max": 0.0, "points": box(1.2, 1.2, 1.2)}
    assert touches(check(carrier(robot={"max_turn_rate": 1.0}), halves, {}, AHEAD, nav2="1.5"))
    resting = banded((0.0, 0.0, 0.2), (0.0, 1.0, 1.2)) | {"trigger_consecutive_points": 4}
    abrupt = STRAIGHT | {"max_decel": [-10.0, 0.0, -10.0]}
    assert all(touches(check(carrier(), resting, {}, abrupt, nav2="1.5", seed=seed)) for seed in range(4))


def test_a_zone_behind_another_may_never_get_a_shape(check):
    zones = {"First": banded((0.0, 0.2, 1.2), (0.2, 1.0, 0.2)), "Second": banded((0.0, 0.2, 1.4))}
    assert touches(check(carrier(), zones, {}, STRAIGHT))
    assert argued(check(carrier(), dict(reversed(zones.items())), {}, STRAIGHT))


def test_odometry_that_errs_shifts_an_old_scan_too_little(check):
    world = carrier(sensor={"speed_error": 0.1, "rate": 5, "delay": 0.15})
    needed = FRONT + 1.1 * 0.17 + 1.1**2 / 4
    assert touches(check(world, zone(needed + 0.015))) and argued(check(world, zone(needed + 0.035 + 0.015)))


@pytest.mark.parametrize("floor", [{"slope": 3}, {"slope": 10, "friction": 0.1}])
def test_a_robot_that_cannot_stop_never_passes(check, floor):
    found = check(carrier(floor=floor, brake={"torque": 0.0, "damping": 0.05}), zone(1.4, 1.4, 1.4))
    assert found.status == "failed" and "cannot stop" in found.causes


def test_one_test_that_holds_does_not_pass_a_file_that_fails(check):
    found = check(carrier(), banded((0.0, 0.2, 1.2), (0.2, 1.0, 0.4)), {}, STRAIGHT, test=2)
    assert found.tests[0].passed and not found.passed and "in 1 of 2 tests" in found.verdict


@pytest.mark.parametrize(("low", "passes"), [(0.1, False), (0.45, True)])
def test_an_exclusion_zone_hides_what_stands_in_it(check, low, passes):
    points = json.dumps([[1.1, low], [1.1, low + 0.2], [0.0, low + 0.2], [0.0, low]])
    hidden = {"type": "polygon", "points": points, "enabled": True}
    source = {"scan": {"type": "scan", "exclusion_zones": ["Hidden"]}, "Hidden": hidden}
    found = check(carrier(), zone(), source, nav2="1.5")
    assert argued(found) if passes else touches(found)


@pytest.mark.parametrize(
    ("world", "zones", "cause"),
    [
        ({}, zone(0.5), "zone too short"),
        ({}, zone(side=SIDE - 0.03), "zone too narrow"),
        ({}, zone(back=-0.5), "gap in the zone"),
        ({}, {"type": "circle", "action_type": "stop", "radius": 0.5, "min_points": 1}, "zone too short"),
        ({}, banded((0.3, 1.0, 1.0)), "velocity not covered"),
        ({"lidars": [{}]}, zone(min_points=8), "min_points out of reach"),
        ({}, zone(1.0, action_type="slowdown"), "no stop zone"),
        ({}, zone(0.8, action_type="limit", linear_limit=0.4), "no stop zone"),
        ({}, zone(FRONT - 0.05, SIDE - 0.05, action_type="approach"), "no stop zone"),
        ({"robot": TURNING}, zone(side=0.3), "zone too narrow"),
    ],
)
def test_a_failure_names_its_cause_and_a_change_that_passes(check, world, zones, cause):
    found = check(carrier(**world), zones)
    assert touches(found) and next(iter(found.causes)) == cause
    assert argued(check(carrier(**world), zones, found.changes))


def test_a_change_for_humble_is_in_its_spelling(check):
    listed = zone(points=np.ravel(json.loads(box(0.5))).tolist(), max_points=0)
    del listed["min_points"]
    found = check(carrier(), listed, wired=True)
    assert found.releases == "Humble" and {type(each) for each in found.changes["Zone.points"]} == {float}
    assert argued(check(carrier(), listed, found.changes, wired=True))
    assert check(carrier(), listed, found.changes).status == "conditional"
    assert touches(check(carrier(), listed, found.changes | {"source_timeout": 0.05}, wired=True))


@pytest.mark.parametrize(
    ("world", "cause"),
    [
        ({"lidars": [{"range": [0.05, 0.6]}]}, "scanner range"),
        ({"lidars": [{"beams": 36}]}, "beams too far apart"),
        ({"lidars": [{"range": [1.5, 9.0]}]}, "blind side"),
        ({"lidars": [{"field_of_view": 180}], "robot": TURNING}, "blind side"),
        ({"brake": {"torque": 0.0}}, "cannot stop"),
    ],
)
def test_what_no_zone_can_mend_is_named(check, world, cause):
    found = check(carrier(**world), zone(1.2, 0.8, 0.8))
    assert touches(found) and all(test.advice for test in found.causes[cause])


def test_a_band_sized_for_its_own_speed_holds_only_under_a_gentle_ramp(check):
    zones = banded((0.0, 0.3, FRONT + 0.32 * 0.17 + 0.32**2 / 4 + 0.02), (0.3, 1.0, 1.0))
    sudden, gentle = (
        check(carrier(), zones, {}, AHEAD | {"max_decel": [rate, 0.0, -1.0]}) for rate in (-50.0, -0.1)
    )
    assert argued(gentle) and not argued(sudden)


def test_a_narrow_zone_for_going_straight_fails_while_the_robot_comes_out_of_a_turn(check):
    zones = banded((0.0, 1.0, 1.0), (0.0, 1.0, 1.0))
    zones["band0"] |= {"theta_min": -0.01, "theta_max": 0.01, "points": box(1.0, SIDE + 0.03)}
    zones["band1"]["points"] = box(1.2, 1.2, 1.2)
    found = check(carrier(robot={"max_turn_rate": 1.0}), zones, {}, AHEAD | {"max_decel": [-2.0, 0.0, -50.0]})
    assert [test.kind for test in found.tests if test.basis != "argument"] == ["straight"]


def test_a_command_runs_ahead_of_a_robot_that_is_held_into_a_zone_that_begins_too_far_out(check):
    zones = banded((0.0, 0.5, 1.0), (0.5, 1.0, 1.5))
    assert argued(check(carrier(), zones, {}, AHEAD))
    zones["band1"]["points"] = box(1.5, back=-0.6)
    assert touches(check(carrier(), zones, {}, AHEAD))


def test_a_command_that_no_band_covers_keeps_the_zone_of_another(check):
    zones = banded((0.0, 0.05, 0.5), (0.05, 1.0, 1.2))
    for name, side in (("band0", 0.6), ("band1", 1.0)):
        zones[name] |= {"theta_min": -1.0, "theta_max": 1.0, "points": box(2 * side - 0.6, side, side)}
    world = carrier(robot={"max_turn_rate": 1.0})
    within, beyond = (
        check(
            world,
            zones,
            {},
            {
                "max_velocity": [1.0, 0.0, turn],
                "min_velocity": [0.0, 0.0, -turn],
                "max_decel": [-0.2, 0.0, -1.0],
            },
        )
        for turn in (1.0, 1.4)
    )
    assert argued(within) and touches(beyond) and beyond.failures[0].cause == "velocity not covered"


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("gap", ["notch", "blind wedge", None])
def test_a_gap_is_found_wherever_it_lies(check, side, gap):
    outline, lidars = shapely.box(-1, -1.5, 1.5, 1.5), [FINE]
    if gap == "notch":
        ring = shapely.Point(0, 2 * side).buffer(2 - 0.1).exterior.buffer(0.06)
        outline -= ring & shapely.box(FRONT + 0.05, -1.5, 2, 1.5)
    if gap == "blind wedge":
        lidars = [FINE | {"position": [0, 0.13 * side], "heading": 180 + 10 * side, "field_of_view": 335}]
    corners = json.dumps(shapely.get_coordinates(outline)[:-1].round(3).tolist())
    found = check(carrier(lidars, robot=TURNING), zone(points=corners))
    assert touches(found) if gap else argued(found)


@pytest.mark.parametrize("round_", [True, False])
def test_a_round_robot_that_spins_touches_nothing(check, round_):
    corners = 0.3 * np.exp(2j * np.pi * np.linspace(0, 1, 32 if round_ else 4, endpoint=False))
    world = carrier(robot={"max_turn_rate": 1.0, "footprint": np.c_[corners.real, corners.imag].tolist()})
    found = check(world, zone(0.1, 0.1, 0.1), {}, {"max_velocity": [0.0, 0.0, 1.0]})
    assert argued(found) if round_ else touches(found)


def test_zones_that_slow_the_robot_pass_by_search_and_say_so(check):
    slowed = {"Slow": zone(1.5, action_type="slowdown", slowdown_ratio=0.3), "Stop": zone(0.45)}
    for found in (
        check(carrier(), slowed),
        check(carrier(), zone(0.4, action_type="approach"), {}, STRAIGHT),
    ):
        assert found.passed and re.match(r"No touch was found in \d+ runs", found.verdict)


def test_an_approach_zone_is_misled_by_a_turn_that_the_base_does_not_make(check):
    found = check(carrier(), zone(0.4, action_type="approach"))
    assert touches(found) and any(order.command.turn for order in found.failures[0].trial.orders)


def test_the_runs_are_counted_and_a_search_that_runs_out_of_time_is_no_pass(check, monkeypatch):
    def found(clock, time_limit):
        monkeypatch.setattr(auditor, "process_time", iter([0.0] * 6 + [clock] * 1000).__next__)
        return check(carrier(), zone(0.4, action_type="approach"), {}, STRAIGHT, time_limit=time_limit)

    quick, slow, longer = (found(*each).tests[0].runs for each in ((0.0, 60), (50.0, 60), (0.0, 240)))
    assert 12 < quick == slow < longer
    late = found(59.0, 60)
    assert (late.status, late.tests[0].basis) == ("failed", "undecided")
    assert late.verdict.startswith("Time ran out")


def test_a_source_that_is_left_out_matters_only_to_a_file_that_relies_on_it(check):
    sources = {"observation_sources": ["scan", "depth"], "depth": {"type": "pointcloud"}}
    spare, needed = (
        check(carrier(), zone(sources_names=names), sources) for names in (["scan", "depth"], ["depth"])
    )
    assert (spare.status, needed.status, needed.passed) == ("passed", "conditional", False)
    assert "pointcloud" in needed.verdict


def test_two_half_beams_from_two_lidars_make_no_point(check):
    halves = [{"beams": 36}, {"beams": 36, "topic": "twin"}]
    sources = {"observation_sources": ["scan", "twin"], "twin": {"topic": "twin"}}
    assert not argued(check(carrier(halves), zone(), sources))
    assert argued(check(carrier([FINE, halves[1]]), zone(), sources))


def test_bands_are_tested_to_their_top_where_the_file_has_no_smoother(quick, tmp_path):
    path = write_file(tmp_path / "alone.yaml", banded((0.0, 0.5, 1.0), (0.5, 0.9, 0.5)))
    path.write_text(
        yaml.safe_dump({"collision_monitor": yaml.safe_load(path.read_text())["collision_monitor"]})
    )
    assert audit(carrier(), path, settings={"robot.max_turn_rate": 0}).limits.speeds == (-0.5, 0.9)


def test_a_replay_repeats_its_test(check):
    world = carrier(robot=TURNING, sensor={"range_noise": 0.01})
    failure = check(world, zone(0.6, 0.3, 0.32)).failures[1]
    assert check(world, zone(0.6, 0.3, 0.32), test=failure.number).tests == [failure]
    with pytest.raises(InputError, match="the tests 1 to"):
        check(world, zone(), test=99)


def test_the_figures_that_fail_no_file(tmp_path):
    roomy = audit(carrier(), write_file(tmp_path / "roomy.yaml", zone(2.0, 2.0), {}, STRAIGHT)).workability
    assert (roomy.aisle_at_top_speed, roomy.back_away_speed, roomy.crossings["hit"]) == (4.0, 0.0, 0)
    assert roomy.aisle_swept == pytest.approx(2 * SIDE, abs=0.002)
    assert roomy.speed_given_away == pytest.approx(1 - 1.7 / (3.4 - 0.25), abs=0.05)  # it stands until 1.7 m
    world = carrier(robot={"max_reverse_speed": 0.3})
    zones = banded((0.0, 1.0, NEEDED + 0.02), (-0.3, 0.0, FRONT))
    tight = audit(world, write_file(tmp_path / "tight.yaml", zones), settings=top_speeds(world)).workability
    assert (tight.aisle_creeping, tight.back_away_speed) == (0.8, 0.3)
    assert tight.crossings["hit"] > 10


def test_a_pass_says_how_far_it_goes(tmp_path):
    found = audit(carrier(), write_file(tmp_path / "vast.yaml", zone(2.0, 1000.0), {}, STRAIGHT))
    assert "up to 1 m/s ahead, 0 m/s in reverse and 0 rad/s, on Nav2 Jazzy" in found.verdict
    assert "wider than the lidars see at top speed" in found.workability.sentences()[0]
