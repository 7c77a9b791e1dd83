"""What the simulator asks of every kind of drive."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from statistics import fmean

from brakelab.common.geometry import Twist
from brakelab.sim.robot.motion import Pair
from brakelab.sim.robot.wheels import Wheel
from brakelab.worlds.schema import Robot


class Kinematics(ABC):
    """Relates twists to the driven ones among these `wheels`, which are all but the casters.

    A twist is that of the wheels' `centre`. Lists of speeds hold one for each driven wheel, in their order.
    An `angle` is that of a steered wheel on the centre line, in radians to the left, and at most the `lock`.
    """

    holonomic = False  # it can move sideways
    scrubs = False  # its tyres have to slide for it to turn
    curvature = math.inf  # 1/m, of the tightest circle that it can drive

    def __init__(self, wheels: Sequence[Wheel], lock: float = 0.0) -> None:
        self.wheels, self.lock = wheels, lock
        driven = [wheel.place for wheel in wheels if wheel.kind == "driven"]
        along = fmean(wheel.place.real for wheel in wheels if not wheel.steers)
        self.centre = complex(along, fmean(place.imag for place in driven))  # from the centre of mass
        self.places = [place - self.centre for place in driven]
        self.track = max(wheel.place.imag for wheel in wheels) - min(wheel.place.imag for wheel in wheels)

    @staticmethod
    @abstractmethod
    def layout(robot: Robot) -> list[Wheel]:
        """Return the wheels and casters of a built-in robot with this drive."""

    @staticmethod
    def fitted(wheels: list[Wheel]) -> list[Wheel]:
        """Return the wheels of a description with what it cannot show of this drive, such as rollers."""
        return wheels

    def headings(self, angle: float) -> list[float]:
        """Return the direction (rad) in which each of the `wheels` rolls."""
        return [wheel.heading for wheel in self.wheels]

    def speeds(self, twist: Twist, angle: float = 0.0) -> list[float]:
        """Return the speed (m/s) at which each tyre's surface keeps up with the floor."""
        return [
            (twist.at(wheel.place - self.centre).velocity * wheel.gain(heading)).real
            for wheel, heading in zip(self.wheels, self.headings(angle), strict=True)
            if wheel.kind == "driven"
        ]

    @abstractmethod
    def odometry(self, speeds: Sequence[float], angle: float = 0.0) -> Twist:
        """Return the twist that these speeds of the tyres imply, leaving out any NaN. It undoes `speeds`."""

    def nearest(self, twist: Twist) -> Twist:
        """Return what its controller makes of a command, given enough grip."""
        return twist if self.holonomic else Twist(twist.ahead, 0.0, twist.turn)

    def gripping(self, velocity: complex, turn: float, angle: float) -> Pair:
        """Return the nearest speeds of the centre of mass at which no tyre has to slide."""
        return velocity.real - 1j * turn * self.centre.real, turn
