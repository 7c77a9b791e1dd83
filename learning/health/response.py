"""How a speed follows its command: after a delay, through a ramp and then a first-order lag."""

from collections.abc import Collection
from math import copysign
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PPoly
from scipy.optimize import least_squares

from brakelab.common.arrays import Floats, Mask
from brakelab.learning.health.axes import Axis

# A lag is the mean of exponentially spread delays. Twelve strata stand for them, in time constants.
_LEFT = (np.linspace(1, 0, 13) ** 2).clip(1e-300)  # finer in the tail, which carries the variance
SHARES = -np.diff(_LEFT)
SPREAD = -np.diff(_LEFT * (1 - np.log(_LEFT))) / SHARES
LONGEST = 3.0  # s of delay or lag. A negative delay shows that the commands were recorded late
BRAKES = {1: "braking", -1: "braking_back"}  # by the sign of the speed


class SpeedResponse(NamedTuple):
    """Times are in s, and ramps in s for each m/s or rad/s, so that 0 is no limit.

    The speed that the robot aims for is `gain` times the command, and no more than `top`.
    """

    delay: float
    lag: float
    rising: float
    braking: float
    braking_back: float
    gain: float
    top: float

    @property
    def latency(self) -> float:
        """All that lengthens a stop in proportion to the speed: the delay and the lag."""
        return self.delay + self.lag

    def aim(self, command: Floats) -> Floats:
        """Return the steady speed under some commands."""
        return np.clip(self.gain * command, -self.top, self.top)

    def travel(self, axis: Axis) -> Floats:
        """Return how far the robot goes in each bin."""
        time, speed = self._ramp(axis.command.time.tolist(), self.aim(axis.command.values).tolist())
        slopes = np.diff(speed) / np.maximum(np.diff(time), 1e-12)
        place = PPoly.construct_fast(np.array([slopes, speed[:-1]]), time).antiderivative()
        return np.asarray(np.diff(SHARES @ place(axis.time - self.delay - self.lag * SPREAD[:, None])))

    def misses(self, axis: Axis) -> Floats:
        """Return how much farther the real robot went in each usable bin, and 0 in the others."""
        return np.where(axis.usable, np.diff(axis.place) - self.travel(axis), 0.0)

    def _ramp(self, times: list[float], aims: list[float]) -> Floats:
        """Return the times and the speeds at the corners of the ramp, which is level at both ends."""
        rising, braking, braking_back, speed = self.rising, self.braking, self.braking_back, aims[0]
        corners = [times[0] - 1, speed, times[0], speed]
        for now, end, aim in zip(times, [*times[1:], times[-1] + 1e3], aims, strict=True):
            slowness = rising if (aim - speed) * speed >= 0 else braking if speed > 0 else braking_back
            if aim * speed < 0 and (halted := now + abs(speed) * slowness) < end:
                now, speed, slowness = halted, 0.0, rising
                corners += now, speed
            if (reached := now + abs(aim - speed) * slowness) > end:
                speed += copysign((end - now) / slowness, aim - speed)
            else:
                speed = aim
                corners += reached, speed
            corners += end, speed
        return np.array([*corners, end + 1, speed]).reshape(-1, 2).T


class ResponseFit(NamedTuple):
    """The sum of the `squares` of a response's misses, and their `slopes` by each value that was `free`."""

    response: SpeedResponse
    squares: float
    slopes: Floats
    free: Mask


def fit_response(axis: Axis, start: SpeedResponse, fixed: Collection[str] = ()) -> ResponseFit:
    """Return the least-squares response near `start`."""
    free = np.array([key not in fixed for key in SpeedResponse._fields])
    sizes = np.array([0.1, 0.1, *[0.3 / start.top] * 3, start.gain, start.top])
    bounds = np.array([[-1, 0, 0, 0, 0, 1e-9, 1e-9], [LONGEST, LONGEST, *[np.inf] * 5]]) / sizes

    unit = axis.width * start.top

    def misses(scaled: Floats) -> Floats:
        return response(scaled).misses(axis) / unit

    def response(scaled: Floats) -> SpeedResponse:
        values = np.array(start)
        values[free] = scaled * sizes[free]
        return SpeedResponse(*values.tolist())

    found = least_squares(
        misses,
        (start / sizes).clip(*bounds)[free],
        bounds=bounds[:, free],
        method="dogbox",  # the default crawls if some value has no effect, as a limit that is never reached
        ftol=2e-4,  # a looser one stops short in a flat valley, and a tighter one slows a long log
        max_nfev=30,
    )
    slopes = np.zeros((len(found.fun), len(free)))
    slopes[:, free] = found.jac * unit / sizes[free]
    return ResponseFit(response(found.x), 2 * found.cost * unit**2, slopes, free)
