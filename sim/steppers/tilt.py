"""How near a robot has come to tipping over."""

import cmath
import math
from functools import cached_property

from brakelab.sim.engine.engine import GRAVITY
from brakelab.sim.robot.body import Body

JOLT = 1e-3 - 1e-9  # s over which a hopping robot's deceleration is averaged: 1 ms, however its steps round


def tipping_angle(body: Body, com_height: float, reach: float, slope: float) -> float:
    """Return the lean (rad) of no return over a foot `reach` m out, which is well past the balance."""
    balance = math.atan2(reach, com_height - max(axle.radius for axle in body.axles))
    return min(1.5 * balance + abs(slope), math.radians(45))


class TiltGauge:
    """Keeps the hardest deceleration (m/s²) and the steepest pitch (rad) so far. `slope` is in degrees."""

    def __init__(self, body: Body, com_height: float, slope: float) -> None:
        self._body, self._com_height, self._slope = body, com_height, math.radians(slope)
        self.hardest = self.steepest = 0.0
        self._dive = 0.0  # rad at the peak of the latest nose dive
        self._jolt = 0.0, 0.0  # m/s lost and s passed since `hardest` was last taken in a hop

    def note_hop(self, deceleration: float, pitch: float, seconds: float) -> None:
        """Take in a step with an axle off the floor."""
        lost, lasted = self._jolt[0] + deceleration * seconds, self._jolt[1] + seconds
        if lasted >= JOLT:
            self.hardest, lost, lasted = max(self.hardest, lost / lasted), 0.0, 0.0
        self._jolt = lost, lasted
        self._dive = max(self._dive, pitch) if pitch > 0 else 0.0
        if (steep := abs(self._body.past_rocking(pitch))) > self.steepest and not self._body.only_rocks(
            pitch
        ):
            self.steepest = steep

    @cached_property
    def tipping_angle(self) -> float:
        """The pitch from which there is no way back over the farthest foot."""
        body = self._body
        angle = tipping_angle(body, self._com_height, max(body.feet[-1], -body.feet[0]), self._slope)
        if body.overhang:
            return max(angle, tipping_angle(body, self._com_height, abs(body.overhang.x), self._slope))
        return angle

    def may_rebound(self) -> bool:
        """Whether the latest dive stored the energy to carry the robot over its rearmost foot."""
        feet, radius = self._body.feet, max(axle.radius for axle in self._body.axles)

        def lift(foot: float, slope: float, lean: float) -> float:
            """Return how far the centre of mass rises by a lean over a foot, at most up to its balance."""
            arm, balance = cmath.polar(complex(self._com_height - radius, foot))
            lean = min(lean, max(balance - slope, 0.0))
            swung = math.cos(balance - slope - lean) - math.cos(balance - slope)
            return arm * swung - radius * lean * math.sin(slope)  # a locked wheel rolls along the slope

        return lift(feet[-1], self._slope, self._dive) > lift(-feet[0], -self._slope, math.pi)

    def reading(self) -> float:
        """Return 0 to 1: half for the load that left the rear, and half for the pitch."""
        lean = (self.hardest / GRAVITY + math.sin(self._slope)) / math.cos(self._slope) * self._com_height
        front, overhang = self._body.feet[-1], self._body.overhang
        if overhang and overhang.holds(lean, self._com_height):
            front = max(front, overhang.x)
        unloaded = min(max(lean, 0.0) / max(front, 1e-3), 1.0)
        return (unloaded + (self.steepest and min(self.steepest / self.tipping_angle, 1.0))) / 2
