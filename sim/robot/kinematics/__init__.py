"""How each kind of drive turns a twist into the speeds of its wheels.

A new drive is a `Kinematics` in a file of its own, listed here under its value of `robot.drive`.
"""

from brakelab.sim.robot.kinematics.ackermann import Ackermann
from brakelab.sim.robot.kinematics.differential import DifferentialDrive
from brakelab.sim.robot.kinematics.kinematics import Kinematics
from brakelab.sim.robot.kinematics.mecanum import Mecanum
from brakelab.sim.robot.kinematics.omni import Omni
from brakelab.sim.robot.kinematics.skid_steer import SkidSteer
from brakelab.sim.robot.kinematics.steered import SteeredDrive
from brakelab.sim.robot.kinematics.tricycle import Tricycle

DRIVES: dict[str, type[Kinematics]] = {
    "differential": DifferentialDrive,
    "skid": SkidSteer,
    "mecanum": Mecanum,
    "omni": Omni,
    "ackermann": Ackermann,
    "tricycle": Tricycle,
}

__all__ = ["DRIVES", "Kinematics", "SteeredDrive"]
