"""Fixed wheels on several axles."""

from brakelab.sim.robot.kinematics.differential import DifferentialDrive
from brakelab.sim.robot.wheels import Wheel
from brakelab.worlds.schema import Robot


class SkidSteer(DifferentialDrive):
    """It steers as a differential drive does, but scrubs, and so turns less than its wheels imply."""

    @staticmethod
    def layout(robot: Robot) -> list[Wheel]:
        """Return a driven wheel at each corner."""
        corners = [complex(x * robot.wheelbase, y * robot.track) for x in (0.5, -0.5) for y in (0.5, -0.5)]
        return [Wheel.disc("driven", place, robot.wheel_radius, robot.wheel_mass) for place in corners]
