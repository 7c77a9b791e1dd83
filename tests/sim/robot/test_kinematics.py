"""A new drive is one kinematics. The one defined here is known to nothing else in the simulator."""

from typing import get_args

import numpy as np
import pytest
from physics import rolling, tolerance, world

from brakelab.common.geometry import Twist
from brakelab.sim import Simulator
from brakelab.sim.robot.body import built_in_body
from brakelab.sim.robot.kinematics import DRIVES, Kinematics, SteeredDrive
from brakelab.sim.robot.wheels import Wheel
from brakelab.worlds import typical
from brakelab.worlds.schema import Robot


class Tug(Kinematics):
    """A driven rear axle and one caster. Its trailer allows no circle of under 2 m in radius."""

    @staticmethod
    def layout(robot):
        rear = [Wheel.disc("driven", -0.1 + y, robot.wheel_radius, robot.wheel_mass) for y in (0.2j, -0.2j)]
        return [*rear, Wheel("caster", 0.2 + 0j, 0.02, glides=True)]

    def speeds(self, twist, angle=0.0):
        return [twist.at(place).ahead for place in self.places]

    def odometry(self, speeds, angle=0.0):
        speeds = np.nan_to_num(speeds).tolist()
        return Twist(sum(speeds) / 2, 0.0, (speeds[1] - speeds[0]) / 0.4)

    def nearest(self, twist):
        sharpest = abs(twist.ahead) / 2
        return Twist(twist.ahead, 0.0, min(max(twist.turn, -sharpest), sharpest))


@pytest.fixture
def tug(monkeypatch):
    monkeypatch.setitem(DRIVES, "tug", Tug)
    plain = world()
    with Simulator(plain, body=built_in_body(plain.robot.model_copy(update={"drive": "tug"}))) as simulator:
        yield simulator, typical(plain)


def test_a_new_drive_stops_on_its_own_wheels(tug):
    simulator, usual = tug
    expected = rolling(1.0, 11, 0.08, 0.3, spin_mass=0.25, wheels=2)
    for stop in (simulator.stop(usual, 1.0), simulator.turning_stop(usual, 1.0, 0.0)):
        assert stop.distance == pytest.approx(expected, abs=tolerance(expected))


@pytest.mark.parametrize(("asked", "made"), [(0.3, 0.3), (-2.0, -0.4)])
def test_a_new_drive_follows_the_nearest_twist_that_it_can_hold(tug, asked, made):
    simulator, usual = tug
    drive = simulator.steer(usual)
    drive.command(speed=0.8, turn_rate=asked)
    drive.advance(until=3.0)
    assert (drive.speed, drive.turn_rate) == pytest.approx((0.8, made), abs=1e-3)


def test_a_twist_that_a_drive_cannot_hold_has_no_stop(tug):
    simulator, usual = tug
    commands = Twist(1.0, 0.0, 0.4), Twist(1.0, 0.0, 0.6), Twist(1.0, 0.1, 0.0)
    assert [simulator.stop_from(usual, each).outcome for each in commands] == ["safe", "unheld", "unheld"]


def test_every_value_of_the_schema_has_its_kinematics():
    assert set(DRIVES) == set(get_args(Robot.model_fields["drive"].annotation))


@pytest.mark.parametrize("name", DRIVES)
def test_odometry_undoes_the_speeds_of_a_twist_that_is_held(name):
    kinematics = built_in_body(Robot(drive=name)).kinematics
    twist = kinematics.nearest(Twist(0.7, 0.2, -1.1))
    angle = kinematics.angle(twist) if isinstance(kinematics, SteeredDrive) else 0.0
    assert twist.turn and kinematics.odometry(kinematics.speeds(twist, angle), angle) == pytest.approx(twist)
