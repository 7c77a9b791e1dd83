"""Where a robot was at each moment, from its pose or its wheels, and how it moved around a stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import copysign, sqrt
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats, Mask
from brakelab.learning.polynomials import Terms, least_squares
from brakelab.learning.recordings.signals import Signal, longest_pause

LEAD = 0.5  # s of approach that give the speed: longer averages more noise, but misses a late change
STILL = 0.4  # s of standing still that a log must show: less would take a pause or a creep for rest
SETTLE = 1.5  # s of standing still after which a stop is surely over
GRAVITY = 9.81  # m/s²: wheels that slow faster than this have lost the floor
SPANS = (0.04, 0.07, 0.1, 0.15, 0.2, 0.3)  # s over which speeds are compared: short for a lag, long for noise
SURE = 5.5  # standard deviations that noise does not reach, however many spans are tried
RIPPLE = 0.4  # m/s²: the most that a cruising robot's speed is taken to waver
EXACT = 1e-4  # m: a pose with less noise shows its speed without a fit
CHORD = 20  # standard deviations of a point: noise lengthens such a chord by a quarter of a percent
CHORDS = 4  # enough to follow a bend, and too few to add up the noise of a pose


class _Recent(NamedTuple):
    """Mean speeds (m/s) over the last `span` seconds, the span before, and the four spans before."""

    span: float
    noise: float  # of the last
    last: float
    previous: float
    usual: float


@dataclass(frozen=True)
class SensorTrack:
    """Points (m, one row a sample) against time (s)."""

    time: Floats
    points: Floats
    interval: float  # s between fresh readings
    noise: float  # m: the standard deviation of one point
    creep: float  # m/s: any slower motion cannot be told from rest
    readings: Floats | None = None  # m/s: the speeds that were added up into the points, if they were

    @classmethod
    def from_pose(cls, pose: Signal) -> "SensorTrack":
        """Take a pose as it is."""
        # A logger that outruns its sensor repeats readings, which would hide their noise.
        fresh = is_fresh(pose.values)
        interval = float(np.median(np.diff(pose.time[fresh]))) if fresh.sum() > 1 else pose.interval()
        noise = noise_of(pose.values[fresh])
        scatter = noise * np.sqrt(2 / _averaged(interval)) / (STILL / 2)
        return cls(pose.time, pose.values, interval, noise, max(0.002, 4 * scatter))

    @classmethod
    def from_wheels(cls, speed: Signal) -> "SensorTrack":
        """Add up the wheels' speed into a distance."""
        steps = np.diff(speed.time) * (speed.values[1:] + speed.values[:-1]) / 2
        interval = speed.interval()
        scatter = noise_of(speed.values[:, None]) / np.sqrt(_averaged(interval))
        points = np.append(0.0, np.cumsum(steps))[:, None]
        return cls(speed.time, points, interval, 0.0, max(0.01, 4 * scatter), speed.values)

    def at(self, times: Floats | Sequence[float]) -> Floats:
        """Return the points at increasing times, interpolated."""
        near = self.around(times[0], times[-1])
        return np.array([np.interp(times, self.time[near], axis) for axis in self.points[near].T]).T

    def around(self, start: float, end: float) -> slice:
        """Return the fewest samples that reach from `start` to `end`, as far as the log does."""
        first = int(self.time.searchsorted(start, "right")) - 1
        return slice(max(first, 0), int(self.time.searchsorted(end)) + 1)

    def gap(self, start: float, end: float) -> float:
        """Return the longest pause (s) between two times, if it is too long for jitter, else 0."""
        time = self.time[self.around(start, end)]
        longest = float((time[1:] - time[:-1]).max(initial=0.0))
        return longest if longest > longest_pause(self.interval) else 0.0

    def covers(self, start: float, end: float) -> bool:
        """Say whether there are samples all the way between two times."""
        return bool(self.time[0] <= start and self.time[-1] >= end) and not self.gap(start, end)

    def trace(self, moment: float, end: float) -> tuple[Floats, Floats]:
        """Return the time (s) and the distance (m) since a moment, from `LEAD` before it."""
        near = self.around(moment - LEAD, end)
        time = self.time[near] - moment
        away = np.linalg.norm(self.points[near] - self.at([moment]), axis=1)
        return time, np.copysign(away, time)

    def approach(self, moment: float) -> tuple[float, float]:
        """Return the speed (m/s) at a moment, and the acceleration (m/s²) that led to it, 0 if in doubt."""
        near = self.around(moment - LEAD, moment)
        time = self.time[near] - moment
        known = time <= 1e-9 if len(time) > 2 else slice(None)  # later samples may show braking
        time, points = time[known], self.points[near][known]
        if len(time) < 2:
            return 0.0, 0.0
        terms, rows = Terms.over(time, 2)
        weights, misses = least_squares(rows, along(points - points[0], points[-1] - points[0]))
        if len(time) > 3:
            # Jitter in the timestamps adds to the noise, but only while the robot moves.
            noise = max(self.noise, sqrt(float(misses @ misses) / (len(time) - 3)))
            if abs(weights[2]) > 4 * noise / sqrt(len(time)):
                _, speed, curvature = (weights @ terms.powers).tolist()
                return speed, 2 * curvature
        return float(weights[1]) * terms.slope, 0.0

    def velocity(self, moment: float) -> float:
        """Return the signed rate of a track of one axis at a moment, or 0 if noise may explain it."""
        before, now = self.at([moment - LEAD, moment])[:, 0]
        if (speed := self.approach(moment)[0]) <= 4 * self.speed_noise:
            return 0.0
        return copysign(max(self.capped(speed, moment), 0.0), now - before)

    @property
    def speed_noise(self) -> float:
        """The standard deviation (m/s) of a steady speed that is read over `LEAD`."""
        return self.noise * sqrt(12 * self.interval / LEAD**3)

    def mean_speed(self, start: float, end: float) -> float:
        """Return the speed (m/s) along the chord between two times."""
        return float(np.linalg.norm(np.diff(self.at([start, end]), axis=0)) / (end - start))

    def is_slowing(self, moment: float, braking: float) -> bool:
        """Say whether the robot was losing speed up to a moment, at a fair part of `braking` (m/s²)."""
        rate = min(0.3 * braking, RIPPLE)
        return any(
            recent.usual - recent.last
            > max(SURE * recent.noise, 0.01 * recent.usual, 0.005, rate * recent.span)
            for recent in self._recent_speeds(moment)
        )

    def capped(self, speed: float, moment: float) -> float:
        """Lower a fitted speed (m/s) that the last samples refute. A fit overshoots just after a change."""
        for recent in self._recent_speeds(moment):
            shown = recent.last + max(recent.last - recent.previous, 0) / 2
            if speed > shown + (SURE - 1) * recent.noise:
                speed = float(shown + recent.noise)
        return speed

    def slowest(self, moment: float) -> float:
        """Return a speed (m/s) that the wheels' readings show the robot to have had, at least, at a moment.

        It goes no faster after a command to stop, and went no faster before unless it was slowing.
        """
        assert self.readings is not None
        first, now, last = self.time.searchsorted(moment + np.array([-LEAD, 1e-9, LEAD]))
        around = np.abs(self.readings[self.around(moment - 4 * LEAD, moment + 2 * LEAD)])
        noise, bounds = noise_of(around[around > 0, None]), []
        for readings in np.abs(self.readings[now:last]), np.abs(self.readings[first:now][::-1]):
            counts = np.arange(1, len(readings) + 1)
            means, errors = readings.cumsum() / counts, noise / np.sqrt(counts)
            # Count away from the moment, until the readings are faster than those next to it.
            alike = np.logical_and.accumulate(means <= np.minimum.accumulate(means + 2 * errors))
            bounds += [0.0, *(means - 3.5 * errors)[alike]]
        return float(max(bounds))

    def _recent_speeds(self, moment: float) -> list[_Recent]:
        """A short span shows a change that has just begun, and a long one shows it through noise."""
        last = int(self.time.searchsorted(moment + 1e-9, "right"))
        speeds, spans, noise = self._speeds(slice(self.around(moment - 4 * LEAD, moment).start, last))
        # Both count back from the moment.
        ways, times = ([0.0, *each[::-1].cumsum().tolist()] for each in (speeds * spans, spans))
        recent = []
        for count in sorted({max(1, round(span / self.interval)) for span in SPANS}):
            if len(speeds) >= max(2 * count, 4):
                parts = (0, count), (count, 2 * count), (count, min(5 * count, len(speeds)))
                means = ((ways[far] - ways[near]) / (times[far] - times[near]) for near, far in parts)
                # The errors of successive steps between points cancel, and those of readings do not.
                scatter = noise / (count if self.readings is None else sqrt(count))
                recent.append(_Recent(times[count], scatter, *means))
        return recent

    def bend(self, start: float, place: Floats) -> float:
        """Return the angle (rad) by which the way surely turns, from `LEAD` before a moment to `place`."""
        before, here = self.at([start - LEAD, start])
        ahead, stop = here - before, place - here
        lengths = np.linalg.norm([ahead, stop], axis=1)
        if len(here) < 2 or not lengths.all():
            return 0.0
        between = np.arccos(np.clip(ahead @ stop / lengths.prod(), -1, 1))
        # On an arc, two chords meet at half of the angle that they span.
        return float(2 * max(between - (3 * self.tolerance / lengths).sum(), 0))

    def rest(self, start: float, end: float) -> tuple[float, Floats] | None:
        """Return when and where the robot came to rest between two times, or None if it is not seen to."""
        near = self.around(start, end)
        inside = (self.time[near] >= start) & (self.time[near] < end)
        time, points = self.time[near][inside], self.points[near][inside]
        # Compare the mean of each few samples with that of the next few.
        width = _averaged(float(_median(np.diff(time)))) if len(time) > 1 else 1
        if len(time) <= 2 * width:
            return None
        middles, means = _running_mean(time[:, None], width)[:, 0], _running_mean(points, width)
        moved = np.linalg.norm(means[width:] - means[:-width], axis=1)
        moving = np.append(0, np.cumsum(moved > self.creep * (middles[width:] - middles[:-width])))
        settled = np.minimum(np.searchsorted(time, time[: len(moved)] + SETTLE), len(moved))
        quiet = np.flatnonzero(moving[settled] == moving[:-1])
        if not quiet.size:
            return None
        last = settled[quiet[0]] + width - 1
        place = means[last]
        # A robot that rocks back has still needed the room up to its farthest point.
        reach = np.linalg.norm(points[: last + width] - points[0], axis=1)
        if reach.max() > np.linalg.norm(place - points[0]) + 4 * self.noise + self.tolerance:
            place = points[reach.argmax()]
        misses = np.linalg.norm(points[: last + width] - place, axis=1)
        return float(time[np.argmax(misses <= misses.min() + self.tolerance)]), place

    @property
    def tolerance(self) -> float:
        """How near (m) a point must be to count as the same place."""
        return max(0.0005, 2 * self.noise)

    def distance(self, start: float, arrival: float, place: Floats) -> float:
        """Return the length (m) of the way from a moment to the place of rest."""
        straight = float(np.linalg.norm(place - self.at([start])[0]))
        count = int(np.clip(straight / (CHORD * self.noise + 1e-9), 1, CHORDS))
        corners = self.at(np.linspace(start, max(start, (start + arrival) / 2), count))
        return float(np.linalg.norm(np.diff([*corners, place], axis=0), axis=1).sum())

    def drift(self, start: float, end: float) -> float:
        """Return how much (m) the noise of the wheels' readings may add up to between two times."""
        return 3 * self.reading_noise(start) * sqrt(self.interval * max(end - start, 0.0))

    def locks(self, start: float, arrival: float, speed: float) -> bool:
        """Say whether the wheels go from nearly `speed` (m/s) to nearly rest faster than a robot can."""
        noise = self.reading_noise(start)
        speeds, spans, _ = self._speeds(self.around(start - LEAD, arrival + 2 * self.interval))
        speeds, spans = np.append(speeds, 0.0), np.maximum(np.append(spans, 0.0), self.interval)
        if noise > 0.15 * speed or not (fast := np.flatnonzero(speeds >= 0.8 * speed)).size:
            return False
        first = fast[-1]
        slow = first + np.flatnonzero(speeds[first:] <= 0.2 * speed)[0]
        taken = spans[first + 1 : slow + 1].sum()
        # Between points, even an instant stop shows over two steps, so that one is judged more strictly.
        hardest = GRAVITY / 2 if self.readings is None and slow - first <= 2 else GRAVITY
        return bool(min(speeds[first], speed) - speeds[slow] > hardest * taken + 2 * noise)

    def reading_noise(self, moment: float) -> float:
        """Return the standard deviation (m/s) of one speed, on the way to a moment."""
        return self._speeds(self.around(moment - 2 * LEAD, moment))[2]

    def _speeds(self, near: slice) -> tuple[Floats, Floats, float]:
        """Return the speeds (m/s) at some samples, the time (s) that leads to each, and their noise (m/s).

        The noise is judged from these samples too, as a robot at rest often has none.
        """
        time, points = self.time[near], self.points[near]
        if self.readings is not None:
            readings = self.readings[near]
            return np.abs(readings[1:]), np.diff(time), noise_of(readings[:, None])
        fresh = is_fresh(points)
        spans, points = np.diff(time[fresh]), points[fresh]
        # Only the part of each step along the way counts, or noise to the side would add to it.
        index, reach = np.arange(len(spans)), _averaged(self.interval)
        ways = points[np.minimum(index + 1 + reach, len(spans))] - points[np.maximum(index - reach, 0)]
        lengths = np.maximum(np.linalg.norm(ways, axis=1), 1e-12)
        speeds = (np.diff(points, axis=0) * ways).sum(axis=1) / lengths / spans
        # Neighbouring speeds share a point, which widens their third differences by this factor.
        noise = noise_of(speeds[:, None]) / np.sqrt(1.75)
        return speeds, spans, max(noise, np.sqrt(2) * self.noise / self.interval)


def along(offsets: Floats, way: Floats) -> Floats:
    """Return the part (m) of each offset that lies in the direction of `way`, or 0 if that has no length."""
    return np.asarray(offsets @ way / (np.linalg.norm(way) or 1.0))


def is_fresh(points: Floats) -> Mask:
    """Mark the rows that do not merely repeat the one before."""
    fresh = np.ones(len(points), bool)
    fresh[1:] = (points[1:] != points[:-1]).any(axis=1)
    return fresh


def _averaged(interval: float) -> int:
    """Return how many samples make up half of a standstill."""
    return max(1, round(STILL / 2 / interval))


def _running_mean(rows: Floats, width: int) -> Floats:
    sums = np.cumsum(np.vstack([rows[:1], rows]) - rows[0], axis=0)
    return np.asarray(rows[0] + (sums[width:] - sums[:-width]) / width)


def noise_of(rows: Floats) -> float:
    """Estimate the standard deviation of readings from third differences, in which smooth motion cancels."""
    if len(rows) < 4:
        return 0.0
    return float(_median(np.abs(np.diff(rows, 3, axis=0))).max()) / 0.6745 / sqrt(20)


def _median(rows: Floats) -> Floats:
    """On the few samples around a stop, `np.median` takes ten times as long."""
    ordered = np.sort(rows, axis=0)
    return np.asarray((ordered[len(rows) // 2] + ordered[(len(rows) - 1) // 2]) / 2)
