"""A car, whose inner wheel steers further than its outer one."""

from dataclasses import replace

from brakelab.sim.robot.kinematics.skid_steer import SkidSteer
from brakelab.sim.robot.kinematics.steered import SteeredDrive
from brakelab.sim.robot.wheels import Wheel
from brakelab.worlds.schema import Robot


class Ackermann(SteeredDrive):
    """Two wheels steer."""

    @staticmethod
    def layout(robot: Robot) -> list[Wheel]:
        """Return front wheels that steer, and rear ones that drive and brake."""
        return [
            replace(wheel, kind="idle", steers=True) if wheel.place.real > 0 else wheel
            for wheel in SkidSteer.layout(robot)
        ]
