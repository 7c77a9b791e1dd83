import math
from dataclasses import replace

import numpy as np
import pytest

from brakelab.ros.nav2.chain import Intake
from brakelab.ros.nav2.settings import SourceSettings
from brakelab.sim.robot.body import built_in_body
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.sim.sensors import sources_of
from brakelab.sim.sensors.source import RAYS, Scanner
from brakelab.worlds import WorldError, typical, world_from_dict

RADIUS, MOUNT = 0.035, {"position": [0.1, -0.05], "heading": 20}
# Two thin posts on the robot, each one upright triangle.
POSTS = tuple(np.array([[(0.3, y, 0), (0.3, y + 0.003, 0), (0.3, y, 1)]]) for y in (0.0, 0.06))
SMALL = {"columns": 160, "rows": 120, "range": [0.3, 2.0]}
CAMERAS = [
    SMALL | {"height": 0.25},
    SMALL | {"height": 0.9, "pitch": 45, "field_of_view": 87, "vertical_view": 58},
    SMALL | {"height": 1.1, "pitch": 30, "field_of_view": 95, "vertical_view": 28, "columns": 110},
    SMALL | {"height": 0.1, "pitch": -15},
    SMALL | {"height": 0.5, "pinhole": False, "field_of_view": 100, "rows": 16, "vertical_view": 30},
]


def fitted(key, table, parts=(), **settings):
    """Return a source, and a function that gives its points of a piece at a place."""
    world = world_from_dict({key: [MOUNT | table]})
    intake = Intake(SourceSettings(**settings), most=10**6)
    source = sources_of(world, replace(built_in_body(world.robot), parts=parts))[-1].read_by(intake)
    scanner = Scanner(source, typical(world), np.random.default_rng(0))

    def points(*places):
        pieces = Surroundings([(each.real, each.imag, RADIUS) for each in places])
        scan = scanner.scan(0, (0, 0, 0), pieces).taken_in(intake)
        return scan and scan.points() @ [1, 1j]

    return source, points


def places(count):
    chance = np.random.default_rng(0)
    return 0.1 - 0.05j + chance.uniform(0.1, 2.2, count) * np.exp(1j * chance.uniform(-0.7, 1.4, count))


def pixels_on(camera, place, low, high, min_range):
    """Cast every pixel's ray in three dimensions at the side of a piece."""
    half = np.radians([camera.field_of_view, camera.vertical_view]) / 2
    if camera.pinhole:
        counts = (camera.columns, camera.rows)
        y, z = np.meshgrid(
            *((np.arange(n) * 2 + 1 - n) / n * math.tan(a) for n, a in zip(counts, half, strict=True))
        )
        turned = (1 + 1j * z) * np.exp(-1j * math.radians(camera.pitch))
        flat, rise = turned.real + 1j * y, turned.imag
    else:
        a, b = np.meshgrid(
            np.linspace(-1, 1, camera.columns) * half[0], np.linspace(-1, 1, camera.rows) * half[1]
        )
        flat, rise = np.cos(b) * np.exp(1j * a), np.sin(b)
    seen = (place - complex(*camera.position)) * np.exp(-1j * math.radians(camera.heading)) * abs(flat) / flat
    depth = (seen.real - np.sqrt(np.maximum(RADIUS**2 - seen.imag**2, 0))) / abs(flat)
    height = camera.height + depth * rise
    hit = (abs(seen.imag) < RADIUS) & (camera.range[0] <= depth) & (depth <= camera.range[1])
    hit &= depth * np.hypot(abs(flat), rise) >= min_range
    return (hit & (low <= height) & (height <= min(high, 0.4))).sum()


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("limits", [(0.05, 0.5, 0.0), (0.15, 0.3, 0.8)])
def test_a_cloud_s_worst_case_has_no_more_points_than_its_pixels_and_not_far_fewer(camera, limits):
    settings = dict(zip(("min_height", "max_height", "min_range"), limits, strict=True))
    source, _ = fitted("depth_cameras", camera, **settings)
    true = np.array([pixels_on(source.table, place, *limits) for place in places(120)])
    worst = worst_counts(source, places(120), 999)
    share = 0.1 if camera.get("pitch", 0) > 40 else 0.3  # a steep camera's columns count as far apart
    assert (worst <= true).all() and worst.sum() > share * true.sum() > 0


def worst_counts(source, centres, most):
    bounds = source.bounds(0.01)
    short, long = bounds.rays(centres, RADIUS, most)
    seen = np.isfinite(long).cumsum(axis=1)
    unbroken = (seen - np.maximum.accumulate(seen * np.isnan(long), axis=1)).max(axis=1)
    return (unbroken - 1).clip(0) // RAYS * bounds.points_per_beam(short, long)


@pytest.mark.parametrize(
    ("key", "table"),
    [
        ("lidars", {"height": 0.2, "beams": 1500}),
        ("lidars", {"height": 0.2, "field_of_view": 70, "range": [0.4, 2], "range_noise": 0.002}),
        ("range_sensors", {"height": 0.2, "field_of_view": 40, "range": [0.3, 1.5]}),
        *(("depth_cameras", each) for each in CAMERAS),
    ],
)
def test_the_worst_case_never_counts_more_points_than_a_scan_gives(key, table):
    source, points = fitted(key, table, POSTS)
    real = np.array([0 if (seen := points(place)) is None else len(seen) for place in places(300)])
    for most in (2 * RAYS + 1, 999):
        assert ((worst := worst_counts(source, places(300), most)) <= real).all()
    assert worst.sum() > 0.5 * real.sum() > 0


def test_a_range_is_an_arc_at_the_nearest_thing_within_its_worst_case():
    source, points = fitted("range_sensors", {"field_of_view": 30}, obstacles_angle=math.radians(12))
    near, far = source.pose.to_world(np.array([0.8 * np.exp(0.2j), 1.2]))
    arc = source.pose.to_local(points(near, far))
    assert np.degrees(np.angle(arc)) == pytest.approx([-15, -3, 9, 15])
    short, long = (abs(each - source.mount) for each in source.bounds(0.01).rays(np.array([near]), RADIUS, 9))
    assert 0.764 < short.max() <= abs(arc).min() <= abs(arc).max() <= long.min() < 0.767


@pytest.mark.parametrize("saturates", [False, True])
def test_a_range_out_of_its_limits_is_invalid(saturates):
    source, points = fitted("range_sensors", {"range": [0.3, 1.0], "saturates": saturates})
    assert points(source.pose.to_world(0.3 + 0j)) is None
    assert abs(points() - source.mount) == pytest.approx(1.0) if saturates else points() is None


def test_an_outlier_spoils_a_whole_arc_or_column():
    sonar = fitted("range_sensors", {"outlier_rate": 0.1})[0].bounds(0.002)
    assert sonar.age == pytest.approx(0.3)
    camera = fitted("depth_cameras", CAMERAS[0] | {"outlier_rate": 0.1})[0].bounds(0.002)
    assert camera.points_per_beam(*camera.rays(np.array([1 + 0.3j]), RADIUS, 99)) == 1


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"depth_cameras": [{}]}, "depth_cameras.0.height is missing"),
        ({"depth_cameras": [{"height": 0.2, "field_of_view": 200}]}, "pinhole = false"),
        ({"lidars": [{}], "range_sensors": [{"topic": "scan"}]}, "two sensors have the topic 'scan'"),
    ],
)
def test_bad_tables_are_refused(keys, words):
    with pytest.raises(WorldError, match=words):
        world_from_dict(keys)
