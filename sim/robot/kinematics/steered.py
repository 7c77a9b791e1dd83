"""Drives that steer like a bicycle: one axle's wheels turn, and the robot pivots in line with the other."""

import math
from collections.abc import Sequence
from statistics import fmean

from brakelab.common.errors import WorldError
from brakelab.common.geometry import Twist
from brakelab.sim.robot.kinematics.kinematics import Kinematics
from brakelab.sim.robot.motion import Pair
from brakelab.sim.robot.wheels import Wheel, abreast

WIDEST_PUSHED = 75  # degrees to which idle wheels may steer; towards 90, no push from behind can roll them


class SteeredDrive(Kinematics):
    """Its `centre` is the middle of the fixed axle, and the steered one is `wheelbase` m ahead of that.

    The mean speed of the driven tyres is the *traction*. A differential shares it among them.
    """

    def __init__(self, wheels: Sequence[Wheel], lock: float = 0.0) -> None:
        steered = [wheel for wheel in wheels if wheel.steers]
        if sorted(any(wheel.steers for wheel in row) for row in abreast(wheels)) != [False, True]:
            raise WorldError("This robot.drive needs one axle that steers and one that does not.")
        super().__init__(wheels, lock)
        self.wheelbase = steered[0].place.real - self.centre.real
        if steered[0].kind != "driven" and lock > math.radians(WIDEST_PUSHED):
            raise WorldError(
                f"robot.max_steering_angle is {math.degrees(lock):.3g}, but steered wheels that are not "
                f"driven may turn by at most {WIDEST_PUSHED} degrees."
            )
        if lock < math.pi / 2 - 1e-3:
            self.curvature = math.tan(lock) / abs(self.wheelbase)

    def headings(self, angle: float) -> list[float]:
        """Return the directions (rad) in which all the wheels roll about one point."""
        if not angle:
            return [0.0] * len(self.wheels)
        ahead, turn = math.cos(angle), math.sin(angle) / self.wheelbase
        return [
            wheel.steers * math.atan2(math.sin(angle), ahead - turn * (wheel.place - self.centre).imag)
            for wheel in self.wheels
        ]

    def angle(self, twist: Twist) -> float:
        """Return the steering angle for a twist that it can hold."""
        return math.atan2(twist.turn * self.wheelbase * (-1 if twist.ahead < 0 else 1), abs(twist.ahead))

    def shares(self, angle: float) -> list[float]:
        """Return each driven tyre's speed for 1 m/s of traction."""
        return self.speeds(self.driven_at(1.0, angle), angle)

    def driven_at(self, traction: float, angle: float) -> Twist:
        """Return the twist at a traction (m/s) and a steering angle."""
        way = Twist(math.cos(angle), 0.0, math.sin(angle) / self.wheelbase)
        scale = traction / fmean(self.speeds(way, angle))
        return Twist(way.ahead * scale, 0.0, way.turn * scale)

    def odometry(self, speeds: Sequence[float], angle: float = 0.0) -> Twist:
        """Return the twist at this steering angle that fits the speeds best."""
        pairs = [pair for pair in zip(speeds, self.shares(angle), strict=True) if not math.isnan(pair[0])]
        weight = sum(share * share for _, share in pairs) or 1.0
        return self.driven_at(sum(speed * share for speed, share in pairs) / weight, angle)

    def nearest(self, twist: Twist) -> Twist:
        """Keep the speed, and steer as far as the lock allows. So a car that is told to spin stands still."""
        ahead, _, turn = twist
        most = abs(ahead) * self.curvature if self.curvature < math.inf else math.inf
        return Twist(ahead, 0.0, turn if abs(turn) <= most * (1 + 1e-9) else math.copysign(most, turn))

    def gripping(self, velocity: complex, turn: float, angle: float) -> Pair:
        """Return the nearest motion along the arc of this steering angle."""
        cosine, sine, lever = math.cos(angle), math.sin(angle), 1j * self.centre
        speed = (velocity + turn * lever).real * cosine + turn * self.wheelbase * sine
        turn = speed * sine / self.wheelbase
        return speed * cosine - turn * lever, turn
