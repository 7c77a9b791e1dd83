import math

import numpy as np
import pytest

from brakelab.sim.scene.contact import Contact
from brakelab.sim.scene.surroundings import Disc, Surroundings
from brakelab.sim.scene.walls import Walls

BOX = [(0.3, 0.2), (-0.3, 0.2), (-0.3, -0.2), (0.3, -0.2)]


def moving(speed=0.0, turn_rate=0.0):
    return lambda times: np.column_stack([speed * times, 0 * times, turn_rate * times])


@pytest.mark.parametrize("speed", [0.5, 50])
def test_a_wall_is_met_when_the_bumper_reaches_it_however_long_the_tick(speed):
    wall = Surroundings(walls=Walls(np.array([[4 - 1j, 4 + 1j]])))
    touch = Contact(BOX, wall).first(moving(speed), 0, 10)
    assert (touch.time * speed, touch.speed) == pytest.approx((3.7, speed), abs=2e-4)
    assert touch.thing == "wall" and not touch.is_bump


@pytest.mark.parametrize("gap", [0.001, -0.001])
def test_a_spinning_corner_grazes_a_leg_or_misses_it(gap):
    contact = Contact(BOX, Surroundings([(0, math.hypot(0.3, 0.2) + 0.035 + gap, 0.035)]))
    touch = contact.first(moving(turn_rate=15), 0, 0.1)
    assert (touch is None) == (gap > 0)
    assert touch or contact.clearance == pytest.approx(gap, abs=5e-4)


def test_a_lunge_between_two_samples_is_found():
    def lunge(times):
        return np.column_stack([20 * times * (0.1 - times), 0 * times, 0 * times])

    touch = Contact(BOX, Surroundings([(0.44, 0, 0.1)])).first(lunge, 0, 0.1)
    assert touch.time == pytest.approx(0.05 - math.sqrt(0.0005), abs=2e-4)
    assert Contact(BOX, Surroundings([(0.44, 0, 0.1)])).first(lunge, 0, 0.1, way=0.1) == touch


def test_a_person_bumps_a_robot_at_rest_and_is_hit_by_one_that_creeps():
    crowd = Surroundings([(9, 9, 0.2), Disc(0, 3, 0.2, heading=-90, speed=20)])
    touch = Contact(BOX, crowd).first(moving(), 0, 1)
    assert touch.is_bump and touch.disc == 1 and touch.time == pytest.approx(0.13, abs=1e-4)
    assert not Contact(BOX, crowd).first(moving(0.02), 0, 1).is_bump
    assert not Contact(BOX, crowd).first(moving(turn_rate=0.05), 0, 1).is_bump
    crowd.leaves[1] = 0.1
    assert Contact(BOX, crowd).first(moving(), 0, 1) is None


def test_a_hollow_in_the_footprint_is_free():
    fork = [(1, 0.3), (-0.3, 0.3), (-0.3, -0.3), (1, -0.3), (1, -0.2), (0, -0.2), (0, 0.2), (1, 0.2)]
    assert Contact(fork, Surroundings([(2, 0, 0.1)])).first(moving(1), 0, 5).time == pytest.approx(
        1.9, abs=2e-4
    )
