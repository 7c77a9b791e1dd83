"""The parabola through the last three motions of a slide, from which a stride starts and is judged."""

import cmath

from brakelab.sim.robot.motion import BodyMotion, Pair
from brakelab.sim.steppers.turning.engine_step import HeadStart


class Trend:
    """How a `motion` came about. Times count from it.

    Velocities are followed on the floor's axes, as they lie at this motion, where a slide is nearly straight.
    """

    __slots__ = "_bend", "_seconds", "_slope", "_tyres_before", "motion"

    def __init__(self, motion: BodyMotion) -> None:
        self.motion, self._tyres_before, self._seconds = motion, motion.tyres, 0.0
        self._slope: Pair = 0j, 0.0  # Newton's divided differences
        self._bend: Pair = 0j, 0.0

    def turned(self, time: float) -> float:
        """Return the angle (rad) through which the robot turns until a time."""
        bent = self._bend[1] * time * (time / 3 + self._seconds / 2)
        return time * (self.motion.turn + self._slope[1] * time / 2 + bent)

    def head_start(self, seconds: float, back: complex) -> HeadStart | None:
        """Return the part of a step that BDF2 takes along the last step's line, if there was one.

        Multiplying by `back` turns a vector into the frame in which the step ends.
        """
        if not self._seconds:
            return None
        now, (slope, turning) = self.motion, self._slope
        lead = seconds * seconds / (self._seconds + 2 * seconds)
        speeds = (now.velocity + slope * lead) * back, now.turn + turning * lead
        return HeadStart(lead, speeds, self._tyres_before, lead / self._seconds)

    def after(self, seconds: float, motion: BodyMotion, back: complex) -> tuple["Trend", Pair]:
        """Return the trend that goes on to a motion, and how far that is from the line or the parabola."""
        trend, now = Trend(motion), self.motion
        trend._tyres_before, trend._seconds = now.tyres, seconds
        slope, turning = (motion.velocity - now.velocity * back) / seconds, (motion.turn - now.turn) / seconds
        trend._slope = slope, turning
        if not self._seconds:
            return trend, (0j, 0.0)
        span = seconds + self._seconds
        trend._bend = bend, twist = (slope - self._slope[0] * back) / span, (turning - self._slope[1]) / span
        # A parabola through a sudden change foresees less well than a line.
        velocity = min(bend, bend - self._bend[0] * back, key=abs) * seconds * span
        return trend, (velocity, min(abs(twist), abs(twist - self._bend[1])) * seconds * span)

    def at(self, time: float) -> Pair:
        """Return the body's speeds at a time."""
        now, bent = self.motion, time + self._seconds
        velocity = now.velocity + time * (self._slope[0] + bent * self._bend[0])
        turn = now.turn + time * (self._slope[1] + bent * self._bend[1])
        return velocity * cmath.rect(1, -self.turned(time)), turn
