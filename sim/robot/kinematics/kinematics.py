"""What the simulator asks of every kind of drive."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from statistics import fmean

from brakelab.common.geometry import Twist
from brakelab.sim.robot.wheels import Wheel
from brakelab.worlds.schema import Robot


class Kinematics(ABC):
    """Relates twists to the driven ones among these `wheels`, which are all but the casters.

    A twist is that of the wheels' `centre`. Lists hold a value for each driven wheel, in their order.
    """

    def __init__(self, wheels: Sequence[Wheel]) -> None:
        along = [wheel.place.real for wheel in wheels]
        driven = [wheel.place for wheel in wheels if wheel.kind == "driven"]
        self.centre = complex(fmean(along), fmean(place.imag for place in driven))  # from the centre of mass
        self.places = [place - self.centre for place in driven]
        self.track = max(place.imag for place in driven) - min(place.imag for place in driven)
        self.scrubs = max(along) > min(along)  # its tyres have to slide for it to turn

    @staticmethod
    @abstractmethod
    def layout(robot: Robot) -> list[Wheel]:
        """Return the wheels and casters of a built-in robot with this drive."""

    @abstractmethod
    def speeds(self, twist: Twist) -> list[float]:
        """Return the speed (m/s) of each tyre's surface."""

    def angles(self, twist: Twist) -> list[float]:
        """Return each wheel's steering angle, in radians to the left."""
        return [0.0] * len(self.places)

    @abstractmethod
    def odometry(self, speeds: Sequence[float]) -> Twist:
        """Return the twist that these speeds of the tyres imply. It undoes `speeds`."""

    @abstractmethod
    def nearest(self, twist: Twist) -> Twist:
        """Return the nearest twist that the drive can hold, given enough grip."""
