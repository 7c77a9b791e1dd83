"""How each kind of drive turns a twist into the speeds of its wheels.

A new drive is a `Kinematics` in a file of its own, listed here under its value of `robot.drive`.
"""

from brakelab.sim.robot.kinematics.differential import DifferentialDrive
from brakelab.sim.robot.kinematics.kinematics import Kinematics
from brakelab.sim.robot.kinematics.skid_steer import SkidSteer

DRIVES: dict[str, type[Kinematics]] = {"differential": DifferentialDrive, "skid": SkidSteer}

__all__ = ["DRIVES", "Kinematics"]
