import math

import numpy as np
import pytest
import shapely
from urdf_parts import CART, DRIVE, ball, fixed, joint, link

from brakelab.common.geometry import Outline
from brakelab.sim import Simulator
from brakelab.sim.robot.urdf.outline import outline_around
from brakelab.sim.scene.contact import Contact
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.sim.scene.walls import Walls
from brakelab.worlds import World, WorldError, load_world

DISC = '<geometry><cylinder radius="0.3" length="0.1"/></geometry>'
ROUND = link("base", 8, DISC, 0.15) + DRIVE + ball("nose", 0.2)
RING = np.exp(1j * np.linspace(0, math.tau, 721))


def pairs(points):
    return np.column_stack([points.real, points.imag])


@pytest.mark.parametrize("seed", range(20))
def test_an_outline_holds_every_shape_and_errs_by_under_3_mm(seed):
    chance = np.random.default_rng(seed)
    centres, radii = chance.uniform(-0.5, 0.5, (4, 2)) @ [1, 1j], chance.uniform(0, 0.2, 4)
    points = pairs((centres[:, None] + radii[:, None] * RING).ravel())
    corners, hull = outline_around(points), shapely.MultiPoint(points).convex_hull
    assert shapely.Polygon(corners).buffer(2e-6).contains(hull) and len(corners) <= 40
    assert shapely.distance(hull, shapely.points(corners)).max() < 0.003


def test_the_outline_of_a_cart_takes_in_its_wheels_and_cuts_the_corners_of_its_box(robot):
    expected = [(0.25, 0.15), (0, 0.215), (-0.2, 0.215), (-0.25, 0.15)]
    expected += [(x, -y) for x, y in expected]
    assert np.array(sorted(Simulator(robot(CART)).footprint)) == pytest.approx(
        np.array(sorted(expected)), abs=1e-5
    )


@pytest.mark.parametrize(("bumper", "is_round"), [(0.3, True), (0.309, True), (0.32, True), (0.345, False)])
def test_a_round_robot_is_a_circle_that_holds_a_small_bump(robot, bumper, is_round):
    bump = fixed("bump", 0, '<geometry><sphere radius="0.02"/></geometry>', f"{bumper - 0.02} 0 0")
    outline = Outline.of(Simulator(robot(ROUND + bump)).footprint)
    assert bool(outline.padding) == is_round and bumper <= outline.radius < bumper + 0.003


@pytest.mark.parametrize("points", [RING[::90], 0.15 + RING], ids=["octagon", "off centre"])
def test_what_only_resembles_a_circle_about_the_origin_is_none(points):
    assert not Outline.of(outline_around(pairs(0.3 * points))).padding


def test_a_radius_replaces_the_outline_and_excludes_a_footprint():
    footprint = Simulator(load_world(World(), ["robot.radius=0.25"])).footprint
    assert Outline.of(footprint).padding == pytest.approx(0.25, abs=1e-6)
    with pytest.raises(WorldError, match=r"robot\.radius and robot\.footprint"):
        load_world("aisle", ["robot.radius=0.25"])


@pytest.mark.parametrize(("gap", "touches"), [(0.0005, False), (-0.0005, True)])
@pytest.mark.parametrize("wall", [False, True])
def test_a_round_robot_is_a_true_circle_as_it_spins(gap, touches, wall):
    """The thing stands off the middle of a side, which is 1.7 mm inside the circle."""
    way = np.exp(1j * math.pi / 24)
    post, ends = (0.235 + gap) * way, (0.2 + gap + np.array([[-1j, 1j]])) * way
    around = Surroundings(walls=Walls(ends)) if wall else Surroundings([(post.real, post.imag, 0.035)])
    touch = Contact(pairs(0.2 * RING[:-1:30]), around).first(lambda times: np.outer(times, (0, 0, 2)), 0, 4)
    assert (touch and touch.time) == (0 if touches else None)


def test_the_base_s_frames_are_those_fixed_above_the_root(robot):
    others = (
        fixed("footprint", 0, xyz="0 0 -0.1")
        + fixed("ahead", 0, xyz="0.01 0 0")
        + (link("turned", 0) + joint("turned", "0 0 0.1", "fixed", rpy="0 0 1.57"))
        + (link("lift", 0) + joint("lift", "0 0 0.1", "prismatic"))
        + (link("on_lift", 0) + joint("on_lift", "0 0 0", "fixed", parent="lift"))
    )
    frames = Simulator(robot(CART + others)).frames
    assert set(filter(frames.get, frames)) == {"base", "footprint"} and "nose" in frames
    assert not Simulator(World()).frames


def test_an_outline_holds_what_is_only_drawn_and_not_the_ball_that_a_wheel_collides_as(robot):
    shape = '<geometry><cylinder radius="0.1" length="0.02"/></geometry>'
    disc = f'<visual><origin rpy="1.5708 0 0"/>{shape}</visual>'
    ball = '<geometry><sphere radius="0.1"/></geometry>'
    wheels = "".join(
        link(name, 0.4, ball).replace("</link>", f"{disc}</link>") + joint(name, f"0 {y} 0")
        for name, y in (("left", 0.3), ("right", -0.3))
    )
    cover = '<link name="cover"><visual><geometry><box size="0.7 0.1 0.02"/></geometry></visual></link>'
    body = CART.replace(DRIVE, wheels) + cover + joint("cover", "0 0 0.1", "fixed")
    assert np.abs(Simulator(robot(body)).footprint).max(axis=0) == pytest.approx([0.35, 0.31], abs=0.003)
