"""The least that the free distance can be, from late, noisy and wild readings and the distance driven."""

import math
from bisect import bisect_left
from statistics import median
from typing import NamedTuple

import numpy as np

from brakelab.agent.tasks.approach_task import ApproachEpisode
from brakelab.agent.tasks.wall_episodes import Observation
from brakelab.sim.sensors import range_errors
from brakelab.worlds import World
from brakelab.worlds.distributions import normal_quantile

WINDOW_SIZES = (1, 3, 5, 7, 11, 15, 31, 63, 127, 255)  # long ones average more noise out, but lag
RECENT = 5  # readings behind the likely distance; more outvote more outliers, but lag


class Window(NamedTuple):
    """An order statistic of the last `size` readings: the one at `rank` is rarely `deviations` too long."""

    size: int
    rank: int  # from 0
    deviations: float

    @property
    def share(self) -> float:
        """The share of all readings that are shorter than this one typically is."""
        return (self.rank + 1) / (self.size + 1)


def best_window(size: int, outlier_rate: float, chance: float) -> Window | None:
    """Return the window that gives the least room away, and errs long with this chance, if there is one."""
    from scipy.special import betaincinv

    ranks = np.arange((size + 1) // 2)  # above the median, noise and outliers would not need to be rare
    # The reading at a rank is too long only if all above it are: a binomial tail. Half the outliers are long.
    by_noise = (betaincinv(size - ranks, ranks + 1, chance) - outlier_rate / 2) / (1 - outlier_rate)
    deviations = np.where(by_noise > 0, -normal_quantile(by_noise).clip(max=0), np.inf)
    rank = int(np.argmin(deviations - normal_quantile((ranks + 1) / (size + 1))))
    return Window(size, rank, float(deviations[rank])) if by_noise[rank] > 0 else None


class GapFilter:
    """Follows the free distance through one episode, as the sensor would read it without noise.

    `least` is ever too long in an episode with no more than `chance`, as long as the robot goes at most
    `overspeed` times as fast as it says, the bias is over `low_bias`, and nothing appears within `sight`.
    """

    def __init__(self, world: World, chance: float, overspeed: float, low_bias: float, sight: float) -> None:
        self._sensor, self._acceleration = world.sensor, world.robot.max_acceleration
        self._overspeed, self._low_bias, self._sight = overspeed, low_bias, sight
        ticks = math.ceil(world.task.time_limit * world.task.control_rate)
        readings = min(ApproachEpisode.reading_count(world), ticks)
        self._expected = readings * (1 - world.sensor.dropout_rate)
        sizes = [size for size in WINDOW_SIZES if size <= readings]
        found = (
            best_window(size, world.sensor.outlier_rate, chance / readings / len(sizes)) for size in sizes
        )
        self._windows = [window for window in found if window]
        self.reset()

    def reset(self) -> None:
        """Forget the last episode."""
        # At each tick: the most that the robot can have driven, and its top speed since the tick before.
        self._times, self._odometer, self._top_speeds = [0.0], [0.0], [0.0]
        self._speed = 0.0
        self._readings: list[tuple[float, float]] = []  # (value, odometer when taken)
        self._taken = -math.inf  # s; when the latest reading was taken
        self._barrier = -math.inf  # the odometer at the nearest that the barrier can be

    @property
    def least(self) -> float:
        """The metres that are surely free now."""
        return self._barrier - self._odometer[-1]

    @property
    def likely(self) -> float:
        """The metres that are probably free now."""
        return median(map(sum, self._readings[-RECENT:])) - self._odometer[-1]

    @property
    def driven(self) -> float:
        """The most metres that the robot can have driven."""
        return self._odometer[-1]

    def uncertainty(self, distance: float) -> float:
        """Return by how many metres `least` typically falls short, after a long wait at this distance."""
        spread, rate = range_errors.spread(self._sensor, distance), self._sensor.outlier_rate

        def shortfall(window: Window) -> float:
            noise, jump = normal_quantile(np.array([window.share, min(window.share / (rate or 1e-9), 0.5)]))
            return float((window.deviations - noise) * spread - jump * self._sensor.outlier_size)

        filled = [window for window in self._windows if window.size <= max(self._expected / 2, 1)]
        return min(map(shortfall, filled), default=math.inf) + self._sensor.quantisation / 2

    def update(self, seen: Observation) -> None:
        """Take in one tick's observation."""
        self._drive(seen.time, seen.speed * self._overspeed)
        if (taken := seen.time - seen.age) > self._taken + 1e-6:
            self._taken = taken
            self._readings.append((seen.distance, self._odometer_at(taken)))
            # The barrier stands still, so whatever has been shown of its place stays true.
            filled = (window for window in self._windows if window.size <= len(self._readings))
            self._barrier = max([self._barrier, *map(self._nearest_barrier, filled)])

    def _drive(self, time: float, speed: float) -> None:
        """Within a tick the drive never speeds up and then slows, so it is fastest at one of the ends."""
        seconds, top = time - self._times[-1], max(speed, self._speed)
        gained = top - self._speed
        rising = min(gained / self._acceleration, seconds)
        self._odometer.append(self._odometer[-1] + top * seconds - gained * rising / 2)
        self._times.append(time)
        self._top_speeds.append(top)
        self._speed = speed

    def _odometer_at(self, time: float) -> float:
        """Return the odometer at an earlier time, erring toward having driven more since."""
        tick = bisect_left(self._times, time - 1e-9)
        at_top_speed = self._odometer[tick] - self._top_speeds[tick] * (self._times[tick] - time)
        return max(at_top_speed, self._odometer[max(tick - 1, 0)])

    def _nearest_barrier(self, window: Window) -> float:
        readings, sensor = self._readings[-window.size :], self._sensor
        noise = window.deviations * sensor.range_noise + sensor.quantisation / 2 + self._low_bias
        stretch = 1 + window.deviations * sensor.noise_per_metre
        places = sorted((value - noise) / stretch + odometer for value, odometer in readings)
        # An obstacle may have appeared since the oldest reading, though no nearer than `sight` from there.
        return min(places[window.rank] + self._low_bias, self._sight + readings[0][1])
