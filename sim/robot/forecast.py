"""Carries the accelerations that the engine reported forward in time. It knows no forces."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from brakelab.sim.robot.state import Speeds


@dataclass(slots=True)
class SpeedCurve:
    """One speed (m/s), its rate of change (m/s²), and how fast that rate fades (1/s, at most 0)."""

    speed: float
    rate: float = 0.0
    fade: float = 0.0

    def speed_at(self, time: float) -> float:
        """Return the speed after `time` seconds."""
        return self.speed + self.rate * (math.expm1(self.fade * time) / self.fade if self.fade else time)

    def rate_at(self, time: float) -> float:
        """Return the rate after `time` seconds."""
        return self.rate * math.exp(self.fade * time)

    def travel(self, time: float) -> float:
        """Return the metres covered in `time` seconds."""
        faded = self.fade * time
        # The series keeps the digits that the exact form loses when little has faded.
        share = (math.expm1(faded) - faded) / faded**2 if faded < -1e-4 else 0.5 + faded / 6
        return (self.speed + self.rate * time * share) * time

    def time_to_speed(self, speed: float) -> float:
        """Return when this speed is reached, or infinity if it never is."""
        steady = (speed - self.speed) / self.rate if self.rate else math.inf
        if steady <= 0 or (self.fade and self.fade * steady <= -1):
            return math.inf
        return math.log1p(self.fade * steady) / self.fade if self.fade else steady

    def time_to_travel(self, distance: float, within: float) -> float:
        """Return when this distance is covered, or infinity if not `within` seconds."""
        if self.travel(within) < distance:
            return math.inf
        return _crossing(lambda time: (self.travel(time) - distance, self.speed_at(time)), within)

    def time_to_meet(self, other: "SpeedCurve", within: float) -> float:
        """Return when this speed meets the other again, or infinity if not `within` seconds."""
        side = math.copysign(1, other.speed - self.speed or other.rate - self.rate)

        def overtaken(time: float) -> tuple[float, float]:
            lead, gain = self.speed_at(time) - other.speed_at(time), self.rate_at(time) - other.rate_at(time)
            return side * lead, side * gain

        return _crossing(overtaken, within) if overtaken(within)[0] > 0 else math.inf


@dataclass(slots=True)
class GrowingCurve(SpeedCurve):
    """A curve whose rate, instead of fading, changes steadily by `growth` (m/s³)."""

    growth: float = 0.0

    def speed_at(self, time: float) -> float:
        """Return the speed after `time` seconds."""
        return self.speed + (self.rate + self.growth * time / 2) * time

    def rate_at(self, time: float) -> float:
        """Return the rate after `time` seconds."""
        return self.rate + self.growth * time

    def travel(self, time: float) -> float:
        """Return the metres covered in `time` seconds."""
        return (self.speed + (self.rate / 2 + self.growth * time / 6) * time) * time

    def time_to_speed(self, speed: float) -> float:
        """Return when this speed is next reached, or infinity if it never is."""
        change = speed - self.speed
        squared = self.rate**2 + 2 * self.growth * change
        if math.isinf(change) or squared < 0:
            return math.inf
        # Both roots, in the form that keeps its digits when the growth is slight.
        mean_rate = (self.rate + math.copysign(math.sqrt(squared), self.rate)) / 2
        times = (
            change / mean_rate if mean_rate else 0.0,
            -2 * mean_rate / self.growth if self.growth else 0.0,
        )
        return min((time for time in times if time > 0), default=math.inf)

    def time_to_meet(self, other: SpeedCurve, within: float) -> float:
        """Return when this speed meets another that does not fade, or infinity if not `within` seconds."""
        growth = self.growth - (other.growth if isinstance(other, GrowingCurve) else 0.0)
        time = GrowingCurve(self.speed, self.rate - other.rate, growth=growth).time_to_speed(other.speed)
        return time if time < within else math.inf


@dataclass(slots=True)
class Forecast:
    """The curves of the chassis and of each axle's tyres. Tyres known to roll share the chassis's own."""

    chassis: SpeedCurve
    tyres: list[SpeedCurve]

    @classmethod
    def steady(cls, speeds: Speeds, rates: Speeds) -> "Forecast":
        """Return a motion whose rates do not fade."""
        return cls(
            SpeedCurve(speeds.forward, rates.forward), list(map(SpeedCurve, speeds.tyres, rates.tyres))
        )

    def speeds_at(self, time: float) -> Speeds:
        """Return the speeds along the floor after `time` seconds."""
        chassis, forward = self.chassis, self.chassis.speed_at(time)
        tyres = [forward] * len(self.tyres)
        for axle, tyre in enumerate(self.tyres):
            if tyre is not chassis:
                tyres[axle] = tyre.speed_at(time)
        return Speeds(forward, tyres)


def _crossing(value_and_slope: Callable[[float], tuple[float, float]], late: float) -> float:
    """Return where a function turns positive before `late`, by Newton's method inside a bracket.

    SciPy's root finders take longer to import than thousands of stops take to simulate.
    """
    early, time = 0.0, late
    for _ in range(80):
        value, slope = value_and_slope(time)
        if abs(value) < 1e-9:
            break
        early, late = (early, time) if value > 0 else (time, late)
        guess = time - value / slope if slope > 0 else early
        time = guess if early < guess < late else (early + late) / 2
    return time
