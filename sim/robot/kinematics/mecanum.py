"""Four wheels whose rollers lie at 45°."""

import math
from dataclasses import replace
from statistics import fmean

from brakelab.sim.robot.kinematics.rollers import RollerDrive
from brakelab.sim.robot.kinematics.skid_steer import SkidSteer
from brakelab.sim.robot.wheels import Wheel
from brakelab.worlds.schema import Robot


class Mecanum(RollerDrive):
    """The rollers on the floor form a diamond, as is usual, so that it can spin on the spot."""

    @staticmethod
    def layout(robot: Robot) -> list[Wheel]:
        """Return a driven wheel at each corner."""
        return Mecanum.fitted(SkidSteer.layout(robot))

    @staticmethod
    def fitted(wheels: list[Wheel]) -> list[Wheel]:
        """Give each wheel its rollers."""
        places = [wheel.place for wheel in wheels if wheel.kind != "caster"]
        middle = complex(fmean(place.real for place in places), fmean(place.imag for place in places))
        return [
            wheel
            if wheel.kind == "caster"
            else replace(wheel, roller=-math.copysign(math.pi / 4, ((wheel.place - middle) ** 2).imag))
            for wheel in wheels
        ]
