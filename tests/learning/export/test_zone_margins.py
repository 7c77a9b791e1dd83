"""The body of a robot that stops as its model says must stay inside its zone."""

import json
import math
import re

import numpy as np
import pytest
from known_robots import shuffled

from brakelab.learning import Clearance, Footprint, Nav2Robot, fit
from brakelab.learning.export.nav2 import nav2_zones

BRAKING, TOP = 1.0, 2.0
LONG_ROBOT = Footprint.parse("2x0.4")
CORNERS = np.array([1 + 0.2j, 1 - 0.2j, -1 + 0.2j, -1 - 0.2j])


@pytest.fixture(scope="module")
def clearance():
    speed = shuffled(np.linspace(0.05, TOP, 3000))
    return Clearance.of(fit(np.column_stack([speed, speed**2 / 2 / BRAKING])), reaction_time=0, margin=0)


def zones(clearance, footprint, **options):
    robot = Nav2Robot(footprint, max_decel=0.001, **options)  # so gentle that slowing needs no allowance
    polygon = nav2_zones(clearance, robot).parameters(0.0)["collision_monitor"]["ros__parameters"][
        "BrakelabStop"
    ]
    return {name: polygon[name] for name in polygon["velocity_polygons"]}


def assert_inside(zone, points):
    xs, ys = np.array(json.loads(zone["points"])).T
    assert xs.min() <= points.real.min() and points.real.max() <= xs.max()
    assert ys.min() <= points.imag.min() and points.imag.max() <= ys.max()


def swept(corners, speed, turn_rate, direction=0.0):
    """Where the corners pass, as complex numbers, while the robot brakes and keeps its rate of turn."""
    time, step = np.linspace(0, speed / BRAKING, 500, retstep=True)
    heading = np.exp(1j * turn_rate * time)
    centre = np.cumsum((speed - BRAKING * (time + step)).clip(0) * heading * step) * np.exp(1j * direction)
    return centre[:, None] + heading[:, None] * corners


@pytest.mark.parametrize("holonomic", [False, True])
@pytest.mark.parametrize(("footprint", "corners"), [(LONG_ROBOT, CORNERS), (Footprint(0, 0, 0, 0, 0), 0)])
def test_a_robot_that_turns_as_much_as_its_zone_allows_stays_inside(clearance, footprint, corners, holonomic):
    found = zones(clearance, footprint, holonomic=holonomic)
    forward = [zone for name, zone in found.items() if re.fullmatch(r"forward_\d+", name)]
    assert forward
    for zone in forward:
        direction = zone.get("direction_end_angle", 0.0)
        assert_inside(zone, swept(corners, zone["linear_max"], zone["theta_max"], direction))


def test_a_long_robot_that_swings_round_as_it_stops_stays_inside():
    speed = shuffled(np.linspace(0.05, 1, 3000))
    short = Clearance.of(fit(np.column_stack([speed, 0.1 * speed])), reaction_time=0, margin=0)
    wide = Footprint.parse("2x2")
    farthest_corner = math.hypot(1, 1) + 0.1
    assert_inside(zones(short, wide)["unmeasured_direction"], farthest_corner * np.array([1, 1j, -1, -1j]))


def test_a_zone_is_rounded_outward(clearance):
    for zone in zones(clearance, Footprint(*[0.2004] * 4, 0.0)).values():
        assert_inside(zone, np.array([-0.2004 + 0j]))
