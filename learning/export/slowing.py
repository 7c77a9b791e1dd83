"""How far a slowing robot trails its command. The command picks its zone, which has to allow for that."""

import math
from dataclasses import dataclass

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.learning.bound.limits import Limits
from brakelab.learning.export.nav2_robot import Nav2Robot
from brakelab.learning.sweeps.swept_areas import SweptAreas

LONG_DELAY = 0.35  # s: more than this is hardly latency, but a brake that weakens as the robot slows
SCRUBS = 4  # times the braking ahead: if a spin's rim slows faster, more than the brake is at work
SCRUB_ARM = 1.2  # times the body's radius: a skid-steered robot's wheel speed for each rad/s
SLIGHT = 0.05  # m/s of trailing


@dataclass(frozen=True)
class Response:
    """The longest stops, as a `delay` (s) and then steady `braking`: in m/s², or for a spin in rad/s²."""

    delay: float
    braking: float

    @classmethod
    def of(cls, speeds: Floats, distances: Floats) -> "Response":
        """Fit the stopping distances from speeds that ascend from 0, erring slow."""
        from scipy.optimize import nnls

        terms = np.vander(speeds, 3, increasing=True)
        weights = 1 / (distances + 0.01 * distances[-1])
        parts = nnls(terms * weights[:, None], distances * weights)[0]
        fast = speeds >= speeds[-1] / 2
        _, delay, square = parts * max((distances[fast] / (terms @ parts)[fast]).max(), 1)
        # A brake that fades is weakest from the top speed.
        half = np.count_nonzero(~fast) - 1
        gained, sooner = distances[-1] - distances[half], delay * (speeds[-1] - speeds[half])
        square = max(square, (gained - sooner) / (speeds[-1] ** 2 - speeds[half] ** 2), 1e-9)
        return cls(float(delay), float(0.5 / square))

    def fastest(self, command: float, top: float, ramp: float) -> float:
        """Return how fast it may still go when its command has fallen from at most `top`, at this `ramp`.

        Stopping distances cannot tell a delay from a brake that weakens as it slows, so the worse is taken.
        """
        command = min(command, top)
        speed, trail, spare = top * np.linspace(1e-3, 1, 1000), ramp * self.delay, 1 - ramp / self.braking
        delayed = speed - trail + (top - speed) * min(spare, 0)
        start = np.clip(trail / spare if spare > 0 else top, speed, top)  # from which it falls behind most
        weakening = speed - trail * np.log(start / speed) + (start - speed) * spare
        fastest = float(np.interp(command, np.minimum(delayed, weakening), speed, left=0))
        # No robot needs more room than one that takes as far to stop by following as a first-order lag.
        lag = trail + ramp * top / (2 * self.braking)
        return min(max(min(fastest, command - lag * math.expm1((command - top) / lag)), command, 0), top)


@dataclass(frozen=True)
class Slowing:
    """A robot behind a smoother that slows by `ramp` (m/s²) and `turn_ramp` (rad/s²), and how it follows."""

    ramp: float
    turn_ramp: float
    ahead: Response
    around: Response | None = None  # None where no turn was measured

    @classmethod
    def of(cls, robot: Nav2Robot, top: float, limits: Limits, areas: SweptAreas | None) -> "Slowing":
        """Learn the response from the poses of turning stops, which no sensor blurs, or from the bound."""
        speeds = np.linspace(0, min(top, limits.speed(math.inf)), 21)
        ahead = Response.of(speeds, np.array([limits.distance(speed) for speed in speeds.tolist()]))
        if areas is None:
            return cls(*robot.ramps, ahead)
        spins = _extents(areas, [(0.0, turn) for turn in areas.turn_rates if turn > 0], 2)
        around, radius = Response.of(*spins) if len(spins[0]) > 1 else None, robot.footprint.radius
        speeds, distances = _extents(areas, [(speed, 0.0) for speed in areas.speeds if speed > 0], 0)
        real = areas.evidence.calibrated or not areas.evidence.simulated
        doubt = _doubt(speeds[1:], distances[1:], around.delay) if real and around else 0.0
        ahead = Response.of(speeds, (distances - doubt).clip(0)) if len(speeds) > 3 else ahead
        speeds, distances = _extents(areas, [(speed, 0.0) for speed in areas.speeds[::-1] if speed < 0], 0)
        if (braked := distances[-1] - doubt - ahead.delay * speeds[-1]) > distances[-1] / 2:  # else unsure
            ahead = Response(ahead.delay, min(ahead.braking, float(speeds[-1] ** 2 / (2 * braked))))
        if around and around.braking * radius > SCRUBS * ahead.braking:
            # Tyres that scrub end a spin quickly, but hinder a robot that steers.
            around = Response(around.delay, ahead.braking / (SCRUB_ARM * radius))
        return cls(*robot.ramps, ahead, around)

    @property
    def load(self) -> float:
        """The share of the brake that both ramps take at once. Above 1 the robot falls ever more behind."""
        return self.ramp / self.ahead.braking + (self.turn_ramp / self.around.braking if self.around else 0)

    def speed(self, command: float, top: float, sharpest: float = 0.0) -> float:
        """Return the highest speed (m/s) at a command, for a robot that also steers within ±`sharpest`."""
        return self._fastest(self.ahead, command, top, self.ramp, 2 * sharpest / self.turn_ramp)

    def turn_rate(self, command: float, sharpest: float, top: float) -> float:
        """Return the highest turn rate (rad/s) at a command, for a robot that also slows from `top`."""
        if self.around is None or not sharpest:
            return sharpest
        return self._fastest(self.around, command, sharpest, self.turn_ramp, top / self.ramp)

    def advice(self) -> str:
        """Say what the allowance is for, and which ramp would remove it."""
        delay = self.ahead.delay
        if self.load <= 1 and delay <= LONG_DELAY:
            return f"The brake beats that ramp, so the robot trails only by its delay, of {delay:.2f} s."
        share = min(1 / self.load, SLIGHT / (delay * self.ramp) if delay > LONG_DELAY else 1)
        slow = f"The longest stops look like a delay of {delay:.2f} s"
        cause = "The brake does not keep up with that ramp" if self.load > 1 else slow
        return (
            f"{cause}, so the zones allow for a robot that is faster than its command. "
            f"A max_decel of {_two_digits(self.ramp * share):g} m/s², with "
            f"{_two_digits(self.turn_ramp * share):g} rad/s² for turns, would remove that allowance."
        )

    def _fastest(self, response: Response, command: float, top: float, ramp: float, both: float) -> float:
        """For `both` seconds at most, the other ramp takes its share of the brake too."""
        command = max(command, 0.0)  # past zero, it moves on at the smoother's max_accel, which may be any
        shared, start = Response(response.delay, ramp / self.load), min(top, command + ramp * both)
        return max(response.fastest(command, top, ramp), shared.fastest(command, start or top, ramp))


def _extents(areas: SweptAreas, commands: list[tuple[float, float]], axis: int) -> tuple[Floats, Floats]:
    """Return the sizes of straight or spinning commands from 0 up, and how far their stops go on one axis."""
    found = ((abs(sum(command)), areas.extent(*command)) for command in commands)
    sizes, extents = np.transpose([(0, 0), *((size, far[axis]) for size, far in found if far is not None)])
    return sizes, extents


def _doubt(speeds: Floats, distances: Floats, delay: float) -> float:
    """Return the part (m) that all stops share, if the robot is no quicker than a spin's `delay` (s) shows.

    It comes from the noise of a real pose, and would pass for a long delay.
    """
    from scipy.optimize import nnls

    if len(speeds) < 4:
        return 0.0
    terms = np.vander(speeds, 3, increasing=True) / distances[:, None]
    return float(min(nnls(terms, 1 - delay * speeds / distances)[0][0], distances.min()))


def _two_digits(value: float) -> float:
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return math.floor(value / step) * step
