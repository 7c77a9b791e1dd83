"""The response that fits one axis, and how far its latency and its brake may be from the truth."""

from functools import cached_property
from itertools import product
from math import inf, sqrt

import numpy as np
from scipy.special import stdtrit

from brakelab.learning.health.axes import Axis
from brakelab.learning.health.response import BRAKES, LONGEST, ResponseFit, SpeedResponse, fit_response
from brakelab.learning.health.slowdowns import Slowdown, find_slowdowns, hardest_shown
from brakelab.learning.logs.flaws import OUTPACED

CHANCE = 0.015  # that one end of an interval is wrong: two ends then stay under 5%, with room to spare
BATCH = 0.5  # s over which misses may be correlated: longer allows for a slower wander, with fewer batches
LAGS = 0.0, 0.08, 0.17, 0.28  # s at which the lag is held in turn: finer steps take a fit each
ALIKE = 2.0  # times the best sum of squares: a fit that is worse than this is out of the question
EXPLAINED = 0.7  # of the squared speed, that a fit must explain: noisy real bags reach 0.9
JITTER = 0.01  # of the top speed: misses so small may come from the timing of a ramp's steps
SHAPE_ERROR = 0.05  # share by which a brake that is no even ramp may misread


class AxisFit:
    """The `response` of an `axis`, and its `slowdowns`.

    The intervals are by profile likelihood. They are linearised about several fits, since a lag can stand in
    for part of a ramp, and gentle driving cannot tell a brake at its limit from one without any.
    """

    def __init__(self, axis: Axis) -> None:
        self.axis, busiest = axis, axis.busiest()
        self.ways = [way for way in BRAKES if (way * axis.command.values > 0).any()]
        self.top = top = float(np.abs(axis.smooth[axis.usable]).max())
        asked = np.abs(axis.command.values).max()
        # The ramps start slow, since one that no command reaches leaves no slope to descend.
        guesses = product((0.1, 0.4), (4 / top, 1 / top, 0.3 / top))
        starts = [SpeedResponse(delay, 0.0, s, s, s, top / asked, 0.95 * top) for delay, s in guesses]
        last = min(starts, key=lambda each: np.sum(each.misses(busiest) ** 2))
        self._fits: list[ResponseFit] = []
        for lag in LAGS:  # a free lag would soak up the first misses, and end in a false minimum
            self._fits.append(fit_response(busiest, last._replace(lag=lag), ["lag"]))
            last, least = self._fits[-1].response, min(self._fits, key=lambda each: each.squares)
            if self._fits[-1].squares > ALIKE * least.squares:
                break
        self._fits.append(fit_response(busiest, least.response._replace(lag=least.response.lag + 0.02)))
        self.response, self._least, *_ = min(self._fits, key=lambda each: each.squares)
        self._asked = find_slowdowns(axis, self.response._replace(lag=0.0, braking=0.0, braking_back=0.0))
        for way in self.ways:
            key, best = BRAKES[way], self.response
            self._fits.append(unlimited := fit_response(busiest, best._replace(**{key: 0.0}), [key]))
            # A limit that no command exceeds only smooths over the commands' jitter.
            near = ALIKE * self._least + len(busiest.time) * (JITTER * top * axis.width) ** 2
            if unlimited.squares < (self._least if self._exceeded(way, getattr(best, key)) else near):
                self.response, self._least = unlimited.response, unlimited.squares
        self.slowdowns = find_slowdowns(axis, self.response)
        self._noise, self._drift, self._usual_drift, self._batches, explained = _scatter(axis, self.response)
        self.is_telling = explained > EXPLAINED and np.ptp(self.latency()) < LONGEST

    def latency(self, chance: float = CHANCE) -> tuple[float, float]:
        """Return the ends (s) of the usual latency."""
        low, high = self._ends(("delay", "lag"), chance)
        return low - self.axis.timing, high + self.axis.timing

    @cached_property
    def latest(self) -> float:
        """The latency's upper end (s), raised to cover the slowdowns together, and each by itself."""
        response, slowdowns, upper = self.response, self.slowdowns, self.latency()[1]
        if not slowdowns:
            return upper
        overrun, bins, drop = np.sum([(each.overrun, each.bins, each.drop) for each in slowdowns], axis=0)
        later = (overrun + self._sigmas(CHANCE) * self._drift * sqrt(bins)) / drop
        upper = max(upper, response.latency + later + self.axis.timing)
        while response.delay < LONGEST:  # a late stop outlasts its stretch, so it shows only bit by bit
            later = max((self.excess(each, CHANCE) / each.drop for each in slowdowns), default=0.0)
            if later < 0.005:
                break
            response = response._replace(delay=response.delay + later)
            slowdowns = find_slowdowns(self.axis, response)
        return float(max(upper, response.latency + self.axis.timing))

    def excess(self, slowdown: Slowdown, chance: float) -> float:
        """Return the part of an overrun that noise explains only with this chance, in any slowdown."""
        sigmas = self._sigmas(chance / max(len(self.slowdowns), 1))
        return slowdown.overrun - slowdown.slack - sigmas * self._usual_drift * sqrt(slowdown.bins)

    def shown(self, slowdowns: list[Slowdown]) -> float:
        """Return the deceleration that some of its slowdowns have shown at least."""
        sigmas = self._sigmas(CHANCE)
        return hardest_shown(slowdowns, sigmas * self._noise / self.axis.width, sigmas * self.axis.noise)

    def hardest(self, way: int, chance: float = CHANCE) -> float:
        """Return the deceleration's upper end, which is infinite unless the robot fell behind its command."""
        blur = 2 * self.axis.timing / self.top  # sampling draws out both ends of a stop
        slowness = (1 - SHAPE_ERROR) * self._ends((BRAKES[way],), chance)[0] - blur
        return 1 / slowness if self._exceeded(way, slowness) else inf

    def _exceeded(self, way: int, slowness: float) -> bool:
        return any(each.way == way and each.deceleration * slowness > OUTPACED for each in self._asked)

    def _sigmas(self, chance: float) -> float:
        return -float(stdtrit(self._batches, chance))

    def _ends(self, keys: tuple[str, ...], chance: float) -> tuple[float, float]:
        """Return the range of a sum of some values, over all that a likelihood-ratio test lets pass."""
        chosen, ends = np.isin(SpeedResponse._fields, keys), []
        for response, squares, slopes, free in self._fits:
            if (spare := self._sigmas(chance) ** 2 - max(squares - self._least, 0) / self._noise**2) > 0:
                # A value that the log does not fix may be off by about its own size.
                sizes = np.abs(response) + np.array([LONGEST, LAGS[1], *[0.2 / response.top] * 3, 0, 0])
                scaled, sized = slopes * sizes / self._noise, sizes * chosen * free
                reach = sqrt(spare * sized @ np.linalg.solve(scaled.T @ scaled + np.eye(len(sizes)), sized))
                ends += [chosen @ response - reach, chosen @ response + reach]
        return float(min(ends)), float(max(ends))


def _scatter(axis: Axis, response: SpeedResponse) -> tuple[float, float, float, int, float]:
    """Return a bin's noise, its share of a long sum's (by mean and median), the batches, and R².

    Batch means allow for correlated misses. Wheels at rest have no noise, and a model misses most where the
    speed changes, so the worse of the moving and the changing bins counts. No one late stop can raise the
    median.
    """
    travel, size = response.travel(axis), max(round(BATCH / axis.width), 1)
    misses, speed = np.diff(axis.place) - travel, travel / np.diff(axis.time)
    moving = axis.usable & (np.maximum(np.abs(speed), np.abs(axis.smooth)) > axis.least)
    changing = axis.usable & (np.abs(np.gradient(speed)) > 0.05 * response.top * axis.width)
    parts = [each for each in (misses[moving], misses[changing]) if len(each)]
    sums = [np.add.reduceat(each, np.arange(0, len(each), size)) for each in parts]
    drift = max(np.sum(batches**2) / len(each) for batches, each in zip(sums, parts, strict=True))
    usual = float(np.median(np.abs(sums[0]))) / 0.6745 / sqrt(size)
    noise = max(drift, 1e-12, *(np.mean(each**2) for each in parts))
    explained = 1 - np.sum(misses[moving] ** 2) / np.sum(np.diff(axis.place)[moving] ** 2)
    return sqrt(noise), sqrt(drift), usual, max(int(moving.sum()) // size, 2), float(explained)
