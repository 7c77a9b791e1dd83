"""Two driven wheels on one axle, with casters."""

from collections.abc import Sequence

from brakelab.common.errors import WorldError
from brakelab.common.geometry import Twist
from brakelab.sim.robot.kinematics.kinematics import Kinematics
from brakelab.sim.robot.wheels import SAME_AXLE, Wheel
from brakelab.worlds.schema import Robot


class DifferentialDrive(Kinematics):
    """It turns by driving one side faster than the other. All the wheels of a side get one speed."""

    def __init__(self, wheels: Sequence[Wheel], lock: float = 0.0) -> None:
        super().__init__(wheels)
        across = [place.imag for place in self.places]
        self.track = max(across) - min(across)
        self.scrubs = len({wheel.place.real for wheel in wheels}) > 1
        if min(map(abs, across)) < SAME_AXLE / 2:
            raise WorldError(
                "This robot cannot turn by its wheels' speeds: a braked axle has only one wheel."
            )
        self._levers = [self.track / 2 if y > 0 else -self.track / 2 for y in across]

    @staticmethod
    def layout(robot: Robot) -> list[Wheel]:
        """Return an axle in the middle, and a gliding caster at each corner."""
        radius, sides, ends = robot.wheel_radius, (0.5j * robot.track, -0.5j * robot.track), (0.5, -0.5)
        return [
            *(Wheel.disc("driven", side, radius, robot.wheel_mass) for side in sides),
            *(
                Wheel("caster", end * robot.wheelbase + side, radius, glides=True)
                for end in ends
                for side in sides
            ),
        ]

    def speeds(self, twist: Twist, angle: float = 0.0) -> list[float]:
        """Return the speeds (m/s) at which the outermost tyres roll without slip."""
        ahead, _, turn = twist
        return [ahead - turn * lever for lever in self._levers]

    def odometry(self, speeds: Sequence[float], angle: float = 0.0) -> Twist:
        """Return the twist of the fastest tyre on each side, since a slower one is being dragged."""
        left = right = 0.0
        for lever, speed in zip(self._levers, speeds, strict=True):
            if lever > 0:
                left = speed if speed * speed > left * left else left
            else:
                right = speed if speed * speed > right * right else right
        return Twist((left + right) / 2, 0.0, (right - left) / self.track)
