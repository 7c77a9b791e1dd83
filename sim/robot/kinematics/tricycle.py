"""A forklift or a tug."""

from dataclasses import replace

from brakelab.sim.robot.kinematics.steered import SteeredDrive
from brakelab.sim.robot.wheels import Wheel
from brakelab.worlds.schema import Robot


class Tricycle(SteeredDrive):
    """One wheel steers. At 90° the robot spins about the middle of its axle."""

    @staticmethod
    def layout(robot: Robot) -> list[Wheel]:
        """Return a wheel that steers, drives and brakes, ahead of an idle axle."""
        rear = complex(-robot.wheelbase / 2, robot.track / 2)
        idle = [
            Wheel.disc("idle", at, robot.wheel_radius, robot.wheel_mass) for at in (rear, rear.conjugate())
        ]
        return [replace(idle[0], kind="driven", place=complex(-rear.real), steers=True), *idle]
