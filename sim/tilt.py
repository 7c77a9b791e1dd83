"""How near a robot has come to tipping over."""

import math

from brakelab.sim.robot.body import Body
from brakelab.sim.solver import GRAVITY

JOLT = 1e-3 - 1e-9  # s over which a hopping robot's deceleration is averaged: 1 ms, however its steps round


def tipping_angle(balance: float, slope: float) -> float:
    """Return the lean from which there is no way back: well past the balance. All are in radians."""
    return min(1.5 * balance + abs(slope), math.radians(45))


class TiltGauge:
    """Keeps the hardest deceleration (m/s²) and the steepest pitch (rad) so far. `slope` is in degrees."""

    def __init__(self, body: Body, com_height: float, slope: float) -> None:
        self._body, self._com_height, self._slope = body, com_height, math.radians(slope)
        self.hardest = self.steepest = 0.0
        self._jolt = 0.0, 0.0  # m/s lost and s passed since `hardest` was last taken in a hop

    def note_hop(self, deceleration: float, pitch: float, seconds: float) -> None:
        """Take in a step with an axle off the floor."""
        lost, lasted = self._jolt[0] + deceleration * seconds, self._jolt[1] + seconds
        if lasted >= JOLT:
            self.hardest, lost, lasted = max(self.hardest, lost / lasted), 0.0, 0.0
        self._jolt, self.steepest = (lost, lasted), max(self.steepest, abs(pitch))

    def tipping_angle(self) -> float:
        """Return the pitch from which there is no way back over the farthest foot."""
        return tipping_angle(self._body.balance(self._com_height), self._slope)

    def reading(self) -> float:
        """Return 0 to 1: half for the load that left the rear, and half for the pitch."""
        lean = (self.hardest / GRAVITY + math.sin(self._slope)) / math.cos(self._slope) * self._com_height
        unloaded = min(max(lean, 0.0) / max(self._body.feet[-1], 1e-3), 1.0)
        return (unloaded + (self.steepest and min(self.steepest / self.tipping_angle(), 1.0))) / 2
