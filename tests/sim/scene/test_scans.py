import math

import numpy as np
import pytest
import shapely

from brakelab.sim.scene.surroundings import Disc, Surroundings
from brakelab.sim.scene.walls import Walls
from brakelab.sim.sensors import sources_of
from brakelab.sim.sensors.source import Scanner
from brakelab.worlds import World, load_world, typical

WALL = Surroundings(walls=Walls(np.array([[3 - 50j, 3 + 50j]])))
HOME = (0.0, 0.0, 0.0)


def scanner(sensor=None, phase=0.5, **lidar):
    world = load_world(World(), {"lidars": [lidar], "sensor": sensor or {}})
    return Scanner(sources_of(world, None)[0], typical(world), np.random.default_rng(0), phase)


def driving(times):
    return np.column_stack([times, 0 * times, 0 * times])


@pytest.mark.parametrize("seed", range(6))
def test_every_beam_ends_where_shapely_says(seed):
    chance = np.random.default_rng(seed)
    count, length = (150, 1.5) if seed < 3 else (1500, 0.15)
    starts = chance.uniform(-15, 15, (count, 2)) @ [1, 1j]
    ends = np.column_stack([starts, starts + chance.normal(0, length, (count, 2)) @ [1, 1j]])
    discs = np.column_stack(
        [chance.uniform(2, 6, (12, 2)) * chance.choice([-1, 1], (12, 2)), np.full(12, 0.3)]
    )
    view, pose = (360, 270, 45)[seed % 3], (0.3, -0.4, chance.uniform(-9, 9))
    lidar = scanner(beams=91, field_of_view=view, heading=150, position=[0.2, 0.1], range=[0, 8])
    scan = lidar.scan(0, pose, Surroundings(discs, Walls(ends)))

    things = shapely.union_all(
        [
            *shapely.linestrings(ends.view(float).reshape(-1, 2, 2)),
            *shapely.buffer(shapely.points(discs[:, :2]), 0.3, quad_segs=256),
        ]
    )
    place = complex(*pose[:2]) + (0.2 + 0.1j) * np.exp(1j * pose[2])
    spread = np.linspace(-view / 2, view / 2, 91) * (90 / 91 if view == 360 else 1)
    tips = place + 8 * np.exp(1j * (pose[2] + np.radians(150 + spread)))
    beams = shapely.linestrings([[(place.real, place.imag), (tip.real, tip.imag)] for tip in tips])
    expected = shapely.distance(shapely.Point(place.real, place.imag), shapely.intersection(beams, things))
    assert scan.ranges == pytest.approx(np.nan_to_num(expected, nan=np.inf), abs=1e-3)


def test_the_nearest_wall_is_found_however_far_off_or_long():
    chance = np.random.default_rng(0)
    starts = chance.normal(0, 30, (200, 2)) @ [1, 1j]
    ends = np.column_stack([starts, starts + chance.standard_cauchy((200, 2)) @ [1, 1j]])
    walls, lines = Walls(ends), shapely.multilinestrings(ends.view(float).reshape(-1, 2, 2))
    for place in chance.normal(0, 60, (60, 2)):
        shapes = shapely.buffer(shapely.points(place + chance.normal(0, 2, (3, 2))), 0.5)
        assert walls.gaps(shapes) == pytest.approx(shapely.distance(shapes, lines))


def test_no_beam_slips_through_a_corner_or_along_a_wall():
    box = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
    room = Surroundings(walls=Walls(np.column_stack([box, np.roll(box, 1)])))
    assert scanner(beams=8).scan(0, HOME, room).ranges == pytest.approx([1, math.sqrt(2)] * 4)
    assert scanner(beams=1).scan(0, HOME, Surroundings(walls=Walls(np.array([[5, 2]])))).ranges == [2]


def test_a_thin_leg_slips_between_beams_and_a_near_one_blinds_them():
    between = 6 * np.exp(1j * math.radians(0.5))
    assert not len(scanner().scan(0, HOME, Surroundings([(between.real, between.imag, 0.035)])).points())
    assert scanner().scan(0, HOME, Surroundings([(6, 0, 0.035)])).points() == pytest.approx(
        np.array([[5.965, 0]])
    )
    assert (
        scanner(range=[0.5, 12]).scan(0, HOME, Surroundings([(0.4, 0, 0.1)], WALL.walls)).ranges[180]
        == -np.inf
    )


def test_scans_come_at_their_rate_and_after_their_delay():
    lidar = scanner({"rate": 50, "delay": 1}, phase=0.5, rate=5, delay=0.15)
    scans = [lidar.latest(now, driving, WALL) for now in (0, 0.2, 0.25, 0.44, 0.45, 1)]
    assert [scan.time for scan in scans] == pytest.approx([0, 0, 0.1, 0.1, 0.3, 0.7])
    assert [scan.ranges[180] for scan in scans] == pytest.approx([3 - scan.time for scan in scans])
    assert scans[-1].points((1, 0, math.pi / 2))[:, 1] == pytest.approx(-2)


def test_a_scan_sees_a_person_where_they_were():
    walker = Surroundings([Disc(5, 0, 0.2, heading=180, speed=1, distance=2, start=1, after=3)])
    walker.cue(2.9, 1)
    walker.cue(3.1, 10)
    ahead = [scanner().scan(time, HOME, walker).ranges[180] for time in (5, 11, 12.5, 99)]
    assert ahead == pytest.approx([4.8, 4.8, 3.3, 2.8])


def test_errors_have_the_stated_size():
    errors = {"range_noise": 0.01, "noise_per_metre": 0.01, "range_bias": 0.5, "dropout_rate": 0.25}
    lidar = scanner(errors, beams=50, field_of_view=0.1, range_bias=0.1)
    scans = {
        scan.time: scan
        for tick in range(1000)
        for scan in [lidar.latest(tick / 10, lambda _: np.zeros((1, 3)), WALL)]
    }
    ranges = np.array([scan.ranges for scan in scans.values()])
    assert len(scans) == pytest.approx(750, abs=45)
    assert (ranges.mean(), ranges.std()) == pytest.approx((3.1, 0.04), abs=0.001)
    jumpy = scanner({"outlier_rate": 0.1, "outlier_size": 0.2}, beams=20_000, field_of_view=0.1)
    jumps = jumpy.scan(0, HOME, WALL).ranges - 3
    assert (np.mean(abs(jumps) > 1e-4), jumps[abs(jumps) > 1e-4].std()) == pytest.approx((0.1, 0.2), abs=0.01)
