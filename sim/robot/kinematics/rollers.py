"""Drives whose wheels have rollers, and so move any way."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from brakelab.common.errors import WorldError
from brakelab.common.geometry import Twist
from brakelab.sim.robot.kinematics.kinematics import Kinematics
from brakelab.sim.robot.motion import Pair
from brakelab.sim.robot.state import ROUNDING
from brakelab.sim.robot.wheels import Wheel

Gains = tuple[tuple[float, ...], ...]  # for each tyre, its m/s for a unit of each part of a twist


class RollerDrive(Kinematics):
    """Each tyre's speed is a linear function of the twist."""

    holonomic = True

    def __init__(self, wheels: Sequence[Wheel], lock: float = 0.0) -> None:
        super().__init__(wheels)
        units = Twist(1.0), Twist(sideways=1.0), Twist(turn=1.0)
        self._gains: Gains = tuple(zip(*(Kinematics.speeds(self, unit) for unit in units), strict=True))
        if np.linalg.matrix_rank(self._gains, 1e-3) < 3:
            raise WorldError("This robot's driven wheels cannot move it every way. Check robot.drive.")

    def speeds(self, twist: Twist, angle: float = 0.0) -> list[float]:
        """Return the speed (m/s) at which each tyre's surface keeps up with the floor."""
        ahead, sideways, turn = twist
        speeds = [ahead * first + sideways * second + turn * third for first, second, third in self._gains]
        return [speed if abs(speed) > ROUNDING else 0.0 for speed in speeds]  # as on a diagonal

    def odometry(self, speeds: Sequence[float], angle: float = 0.0) -> Twist:
        """Return the twist that fits best, since four wheels can disagree."""
        ahead = sideways = turn = 0.0
        for wheel, (first, second, third) in _inverse(self._gains, tuple(map(math.isnan, speeds))):
            speed = speeds[wheel]
            ahead, sideways, turn = ahead + speed * first, sideways + speed * second, turn + speed * third
        return Twist(ahead, sideways, turn)

    def gripping(self, velocity: complex, turn: float, angle: float) -> Pair:
        """Return the speeds as they are, since the rollers allow any."""
        return velocity, turn


@cache
def _inverse(gains: Gains, left_out: tuple[bool, ...]) -> list[tuple[int, list[float]]]:
    """Return each remaining tyre's number, and the twist for a unit of its speed."""
    wheels = [wheel for wheel, unknown in enumerate(left_out) if not unknown]
    return list(zip(wheels, np.linalg.pinv(np.array(gains)[wheels]).T.tolist(), strict=True))
