import json
from itertools import pairwise, product

import numpy as np
import pyarrow as pa
import pytest
import shapely

from brakelab.learning import STOP_DATA, InputError, Model, Stops, fit, read_stops
from brakelab.learning.sweeps.swept_areas import polygon_beyond

BOX = [(0.45, 0.325), (-0.45, 0.325), (-0.45, -0.325), (0.45, -0.325)]
FORKS = [(1.4, 0.3), (-0.2, 0.5), (-0.2, -0.2), (0.9, -0.2), (0.9, -0.1), (0.2, -0.1), (0.2, 0.2)]
WET = {"braking": (0.6, 1.5), "latency": 0.1, "slide": 0.02, "simulated": True}
BANDS = [
    ((1.232, 1.6), (0.6, 1.0)),
    ((0.4, 0.7), (-0.45, -0.2)),
    ((0, 0), (-1, 1)),
    ((-0.3, -0.1), (0.1, 0.3)),
]


def areas_of(table, risk=0.01):
    return fit(Stops.from_table(table)).swept_areas(risk)


def with_middle(ends):
    return {*ends, sum(ends) / 2}


@pytest.mark.parametrize("corners", [BOX, FORKS])
@pytest.mark.parametrize(("speeds", "turns"), BANDS)
def test_every_command_of_a_band_keeps_the_risk(fitted, corners, speeds, turns):
    robot, model = fitted(**WET)
    areas = model.swept_areas()
    polygon = areas.area(corners, speeds, turns, reaction_time=0.2)
    assert areas.proven and 4 <= len(polygon) <= 12
    for command in product(with_middle(speeds), with_middle(turns)):
        assert robot.escapes(polygon, corners, *command, n=600, reaction=0.2) <= 0.01


@pytest.mark.parametrize("command", [(1.6, 1.0), (1.0, -0.45), (0, 1.0), (-0.3, -1.0), (1.6, 0)])
def test_an_area_is_little_larger_than_what_the_robot_sweeps(fitted, command):
    robot, model = fitted()
    polygon = model.swept_areas().area(BOX, command[:1] * 2, command[1:] * 2, 0.15, margin=0.03)
    place, heading = robot.paths(command[:1], command[1:], reaction=0.15)
    points = (place.T + np.exp(1j * heading.T) * (np.array(BOX) @ [1, 1j])).ravel()
    needed = shapely.MultiPoint(np.c_[points.real, points.imag]).convex_hull.buffer(0.03)
    assert shapely.Polygon(polygon).contains(needed)
    assert shapely.Polygon(polygon).area < 1.25 * needed.area


def test_a_larger_risk_gives_a_smaller_area_that_still_keeps_it(fitted):
    robot, model = fitted(**WET)
    polygons = [model.swept_areas(risk).area(BOX, (1.6, 1.6), (0, 0)) for risk in (0.1, 0.01, 0.0001)]
    assert polygons[0][:, 0].max() < polygons[1][:, 0].max() < polygons[2][:, 0].max()
    assert 0 < robot.escapes(polygons[0], BOX, 1.6, 0, n=2000) < 0.1
    assert "takes 71," in model.swept_areas(0.0001).claim.objections[0]


def test_only_the_bands_that_hold_an_unheld_turn_are_given_up(fitted):
    areas = fitted(grip=0.7, simulated=True)[1].swept_areas()
    assert areas.proven
    for speeds, turns in product(pairwise(areas.speeds), pairwise(areas.turn_rates)):
        held = max(map(abs, speeds)) * max(map(abs, turns)) <= 0.7
        assert areas.allows(speeds, turns) == held
    assert areas.area(BOX, (1.6, 1.6), (0.5, 0.5)) is None
    assert not areas.allows((0, 1.601), (0, 0)) and not areas.allows((0, 0), (-1.001, 0))


def test_rare_failures_close_a_band_only_at_a_risk_that_they_exceed(robot):
    table = robot().default_table()
    tipped = (table["speed"].to_numpy() == -0.3) & (np.random.default_rng(0).random(len(table)) < 0.02)
    model = fit(Stops.from_table(table.append_column("tipped", pa.array(tipped))))
    assert [model.swept_areas(risk).allows((-0.3, 0), (0, 1)) for risk in (0.01, 0.1)] == [False, True]
    assert model.limits().speed(np.inf) == 1.6


def test_a_stop_that_leans_over_closes_its_band_although_it_ends_upright(robot):
    table = robot().default_table(450)
    tilt = np.where(abs(table["speed"].to_numpy() * table["turn_rate"].to_numpy()) == 1.6, 0.6, 0.5)
    areas = areas_of(table.append_column("tilt", pa.array(tilt)))
    assert areas.allows((0, 1.6), (0, 0.6)) and not areas.allows((1.6, 1.6), (0.7, 0.7))


@pytest.mark.parametrize("n", [30, 300, 6000])
@pytest.mark.parametrize("stages", [("end",), ("via1", "via2", "via3", "end")])
def test_scattered_commands_give_an_estimate_that_holds(robot, n, stages):
    wet, random = robot(braking=(0.6, 1.5), latency=0.1), np.random.default_rng(n)
    areas = areas_of(wet.table(random.uniform(0.2, 1.5, n), random.uniform(-1, 1, n), stages=stages))
    assert not areas.proven and not areas.allows((-0.1, 0), (0, 0))
    assert ("no poses on the way" in " ".join(areas.claim.assumptions)) == (len(stages) == 1)
    for speed, turn in [(areas.speeds[-1], 0.0), (areas.speeds[-2], -0.7), (0.7, 0.5), (0.1, 0.1)]:
        polygon = areas.area(FORKS, (speed, speed), (turn, turn))
        assert wet.escapes(polygon, FORKS, speed, turn, n=400) <= 0.01


@pytest.mark.parametrize(("n", "looseness"), [(40, 2.5), (3000, 1.7)])
def test_an_estimate_from_stops_that_agree_is_not_much_too_large(robot, n, looseness):
    random = np.random.default_rng(0)
    areas = areas_of(robot(latency=0.1).table(random.uniform(0.2, 1.5, n), random.uniform(-1, 1, n)))
    true_reach = robot(latency=0.1).paths([1.2], [0.5])[0].real.max()
    assert true_reach < areas.area([(0, 0)], (1.2, 1.2), (0.5, 0.5))[:, 0].max() < looseness * true_reach


def test_the_path_between_the_given_poses_is_held(robot):
    curling = robot(braking=(0.25, 0.25))  # turns more than half a circle
    areas = areas_of(curling.table([1.6, 0.8, 0.4] * 800, [1.0, 0, 0] * 800))
    assert curling.escapes(areas.area([(0, 0)], (1.6, 1.6), (1, 1)), [(0, 0)], 1.6, 1) == 0


def test_a_fast_sharp_turn_is_not_inferred_from_slow_turns_and_fast_straights(robot):
    table = (
        robot(braking=(1.14, 1.15))
        .table([0.3, 0.8, 1.6, 0.3] * 9, [0, 0, 0, -1.0] * 9)
        .drop_columns("true_distance")
    )
    areas = areas_of(table)
    assert areas.allows((0, 0.3), (-1, 1)) and areas.allows((0, 1.6), (-0.1, 0.1))
    assert not areas.allows((0.8, 0.8), (0.2, 0.2))
    assert robot().escapes(areas.area(BOX, (1.6, 1.6), (0.1, 0.1)), BOX, 1.6, 0.1) == 0


def test_a_brake_that_pulls_to_one_side_widens_the_straight_area_on_both(robot):
    table = robot().table(np.linspace(0.5, 1.5, 30), np.full(30, 0.3))  # it veers as if in a turn
    table = table.drop_columns("turn_rate").append_column("turn_rate", pa.array([0.002] * 29 + [0.06]))
    polygon = areas_of(table).area(BOX, (1.3, 1.3), (0, 0))
    assert [robot().escapes(polygon, BOX, 1.3, turn) for turn in (0.3, -0.3)] == [0, 0]


def test_only_straight_stops_feed_the_line(robot):
    table = robot().default_table(500)
    speed, turn = (table[name].to_numpy() for name in ("speed", "turn_rate"))
    straight = (speed > 0) & (abs(turn) < 0.05)
    stops = Stops.from_table(table)
    assert stops.speed.tolist() == speed[straight].tolist() and len(stops.turning) == 500
    assert fit(stops).curve.w2 == pytest.approx(1 / 2.3, rel=0.01)
    assert Stops.from_table(table.filter(straight)).turning is None


def test_without_straight_stops_the_paths_stand_in_and_prove_nothing(robot):
    model = fit(Stops.from_table(robot().table(np.linspace(0.2, 1.5, 900), np.full(900, 0.5))))
    with pytest.raises(InputError, match="too few stops went straight"):
        model.limits()
    assert model.limits(accept_unproven=True).distance(1.5) >= 1.5**2 / 2.3
    with pytest.raises(InputError, match="spins aside"):
        Stops.from_table(robot().table([0.0, 0.0], [0.5, 1.0]))
    with pytest.raises(InputError, match="knows no turns"):
        fit(STOP_DATA).swept_areas()


def test_noise_in_the_distance_leaves_the_areas_alone_and_doubt_about_the_timing_widens_them(robot):
    table = robot().default_table(2000)
    noisy = table["distance"].to_numpy() + np.random.default_rng(0).normal(0, 0.05, 2000)
    tables = [
        table,
        table.drop_columns("distance").append_column("distance", pa.array(noisy)),
        table.append_column("timing_uncertainty", pa.array(np.full(2000, 0.3))),
    ]
    plain, blurred, late = (areas_of(each, 0.2).area(BOX, (0, 0), (1, 1)) for each in tables)
    assert (plain == blurred).all()
    assert (
        robot().escapes(late, BOX, 0, 1, reaction=0.3) == 0 < robot().escapes(plain, BOX, 0, 1, reaction=0.3)
    )


def test_a_calibrated_world_is_held_to_its_real_stops(robot, fitted):
    table = robot().default_table()
    for name, value in {"real_stops": 12, "real_speed_low": 0.2, "real_speed_high": 1.232}.items():
        table = table.append_column(name, pa.array(np.full(len(table), value)))
    areas, simulated = areas_of(table), fitted()[1].swept_areas()
    assert not areas.proven and areas.speeds[-1] == 1.232
    fronts = [each.area([(0, 0)], (1, 1.232), (0.6, 0.6))[:, 0].max() for each in (areas, simulated)]
    assert fronts[0] > 1.2 * fronts[1]


def test_a_model_with_turns_is_small_and_opens_whole_or_not_at_all(fitted, tmp_path):
    model, path = fitted(**WET)[1], tmp_path / "model.json"
    model.save(path)
    assert path.stat().st_size < 100_000 and Model.load(path).sweeps == model.sweeps
    content = json.loads(path.read_bytes())
    content["sweeps"]["commands"][3]["scores"].pop()
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match="scores"):
        Model.load(path)


HEADER = (
    "speed,turn_rate (deg/s),distance,end_x (mm),end_y (mm),end_heading (deg)\n1,0,0.5,,,\n2,0,2,2000,0,0\n"
)


def test_poses_are_read_in_their_own_units(tmp_path):
    (tmp_path / "stops.csv").write_text(HEADER + "-0.5,90,0.1,-100,-20,18\n")
    turning = read_stops(tmp_path / "stops.csv").turning
    assert turning.turn_rate == pytest.approx([0, 0, np.pi / 2])
    assert turning.end == pytest.approx(np.array([[0.5, 0, 0], [2, 0, 0], [-0.1, -0.02, np.pi / 10]]))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEADER + "1,30,0.5,480,,9\n", "row 4.*whole pose"),
        (HEADER + "1,30,0.5,480,1e9,9\n", "row 4.*over the limit"),
        (HEADER + "1,,0.5,480,60,9\n", "row 4.*Give the turn rate"),
        (HEADER.replace("(deg)", "(turns)"), "unit of column"),
        (HEADER.replace("(deg/s)", "(rpm)"), "unit of column"),
        (HEADER.replace("end_y", "other"), "no column 'end_y'"),
        ("speed,turn_rate,distance\n1,0,0.5\n-2,0,2\n", "negative"),
    ],
)
def test_doubtful_turning_columns_are_refused(tmp_path, text, words):
    (tmp_path / "stops.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        read_stops(tmp_path / "stops.csv")


@pytest.mark.parametrize("seed", [359, 3343, 4086, 4393, *range(20)])
def test_fewer_corners_cost_a_zone_none_of_its_margin(seed):
    random = np.random.default_rng(seed)
    points = random.normal(size=(random.integers(3, 200), 2)) * random.uniform(0.1, 1.5, 2)
    margin, inside = random.uniform(0, 0.3), shapely.MultiPoint(points)
    zone = shapely.Polygon(polygon_beyond(points, margin))
    assert zone.contains(inside) and zone.exterior.distance(inside) >= margin
