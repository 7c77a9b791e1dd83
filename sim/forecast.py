"""Carries the accelerations that the engine reported forward in time. It knows no forces."""

import math
from collections.abc import Callable
from typing import NamedTuple


class Forecast(NamedTuple):
    """Speeds (m/s), their rates of change (m/s²), and how fast each rate fades (1/s, at most 0).

    The chassis comes first, then the tyre surface of each axle.
    """

    speeds: list[float]
    rates: list[float]
    fades: list[float]

    @classmethod
    def steady(cls, speeds: list[float], rates: list[float] | None = None) -> "Forecast":
        """Return a motion whose rates do not fade. Without `rates`, the speeds hold."""
        zeros = [0.0] * len(speeds)
        return cls(speeds, rates or zeros, zeros)

    def speeds_at(self, time: float) -> list[float]:
        """Return every speed after `time` seconds."""
        return [
            speed + rate * (math.expm1(fade * time) / fade if fade else time)
            for speed, rate, fade in zip(*self, strict=True)
        ]

    def rates_at(self, time: float) -> list[float]:
        """Return every rate after `time` seconds."""
        return [rate * math.exp(fade * time) for rate, fade in zip(self.rates, self.fades, strict=True)]

    def travel(self, time: float) -> float:
        """Return the metres that the chassis covers in `time` seconds."""
        faded = self.fades[0] * time
        # The series keeps the digits that the exact form loses when little has faded.
        share = (math.expm1(faded) - faded) / faded**2 if faded < -1e-4 else 0.5 + faded / 6
        return (self.speeds[0] + self.rates[0] * time * share) * time

    def time_to_speed(self, index: int, speed: float) -> float:
        """Return when one speed reaches this value, or infinity if it never does."""
        rate, fade = self.rates[index], self.fades[index]
        steady = (speed - self.speeds[index]) / rate if rate else math.inf
        if steady <= 0 or (fade and fade * steady <= -1):
            return math.inf
        return math.log1p(fade * steady) / fade if fade else steady

    def time_to_travel(self, distance: float, within: float) -> float:
        """Return when the chassis has covered this distance, or infinity if not `within` seconds."""
        if self.travel(within) < distance:
            return math.inf
        return _crossing(lambda time: (self.travel(time) - distance, self.speeds_at(time)[0]), within)

    def time_to_grip(self, index: int, within: float) -> float:
        """Return when a sliding tyre meets the chassis's speed again, or infinity if not `within` seconds."""
        side = math.copysign(1, self.speeds[0] - self.speeds[index] or self.rates[0] - self.rates[index])

        def overtaken(time: float) -> tuple[float, float]:
            speeds, rates = self.speeds_at(time), self.rates_at(time)
            return side * (speeds[index] - speeds[0]), side * (rates[index] - rates[0])

        return _crossing(overtaken, within) if overtaken(within)[0] > 0 else math.inf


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
