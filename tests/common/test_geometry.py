import math

import numpy as np
import pytest

from brakelab.common.geometry import ORIGIN, Pose, Twist, arcs, composed

NORTH = Pose(1.0, 2.0, math.pi / 2)


def test_points_move_between_frames():
    assert NORTH.to_world(3 + 1j) == pytest.approx(5j)
    assert NORTH.to_local(np.array([5j, 1 + 2j])) == pytest.approx([3 + 1j, 0])


def test_poses_compose_and_come_apart():
    local = Pose(3.0, 1.0, 6.0)
    assert NORTH.compose(local) == pytest.approx((0, 5, 6 + math.pi / 2))
    assert NORTH.compose(local).relative_to(NORTH) == pytest.approx(local)
    assert local.compose(local.inverse()) == pytest.approx(ORIGIN)


def test_a_twist_goes_round_its_centre():
    twist = Twist(2.0, 1.0, 0.5)
    assert twist.at(-2 + 4j) == (0, 0, 0.5)
    assert arcs(twist.velocity, twist.turn, 2 * math.pi) == pytest.approx((-4, 8, math.pi))
    assert composed(*arcs(twist.velocity, twist.turn, [1.0, -1.0])) == pytest.approx(ORIGIN)


@pytest.mark.parametrize("turn", [0.0, 1e-12])
def test_a_twist_that_hardly_turns_goes_straight(turn):
    assert arcs(2 - 1j, turn, 3.0) == pytest.approx((6, -3, 0), abs=1e-10)
