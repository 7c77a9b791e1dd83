"""Wheels that face different ways, and glide along their axles on rollers."""

import math
from dataclasses import replace

from brakelab.sim.robot.kinematics.rollers import RollerDrive
from brakelab.sim.robot.wheels import Wheel
from brakelab.worlds.schema import Robot


class Omni(RollerDrive):
    """Each wheel grips only in the direction in which it rolls."""

    @staticmethod
    def layout(robot: Robot) -> list[Wheel]:
        """Return two wheels in front and one behind, 120° apart, which share the weight equally."""
        front = complex(robot.wheelbase / 3, robot.track / 2)
        headings = {front: -30, front.conjugate(): 30, complex(-2 * front.real): 90}
        wheel = Wheel.disc("driven", 0j, robot.wheel_radius, robot.wheel_mass)
        return Omni.fitted(
            [replace(wheel, place=at, heading=math.radians(way)) for at, way in headings.items()]
        )

    @staticmethod
    def fitted(wheels: list[Wheel]) -> list[Wheel]:
        """Give each wheel its rollers."""
        return [wheel if wheel.kind == "caster" else replace(wheel, roller=0.0) for wheel in wheels]
