"""Where a robot was at each moment, from its pose or its wheels, and how it moved around a stop."""

from dataclasses import dataclass

import numpy as np

from brakelab.learning.arrays import Floats
from brakelab.learning.logs.signals import Signal

LEAD = 0.5  # s before a stop that show how the robot came to it
STILL = 0.4  # s of standing still that a log must show
SETTLE = 1.5  # s of standing still after which a stop is surely over
HARDEST_BRAKING = 15.0  # m/s²: more than a tyre can give
CHORDS = 4  # enough to follow a bend, and too few to add up the noise of a pose


@dataclass(frozen=True)
class Track:
    """Points (m, one row a sample) against time (s)."""

    time: Floats
    points: Floats
    interval: float  # s between fresh readings
    noise: float  # m: the standard deviation of one point
    creep: float  # m/s: any slower motion cannot be told from rest

    @classmethod
    def from_pose(cls, pose: Signal) -> "Track":
        """Take a pose as it is."""
        # A logger that outruns its sensor repeats readings, which would hide their noise.
        fresh = np.append(True, np.diff(pose.values, axis=0).any(axis=1))
        interval = float(np.median(np.diff(pose.time[fresh]))) if fresh.sum() > 1 else pose.interval()
        noise = _noise(pose.values[fresh])
        scatter = noise * np.sqrt(2 / _averaged(interval)) / (STILL / 2)
        return cls(pose.time, pose.values, interval, noise, max(0.002, 4 * scatter))

    @classmethod
    def from_wheels(cls, speed: Signal) -> "Track":
        """Add up the wheels' speed into a distance."""
        steps = np.diff(speed.time) * (speed.values[1:] + speed.values[:-1]) / 2
        interval = speed.interval()
        scatter = _noise(speed.values[:, None]) / np.sqrt(_averaged(interval))
        points = np.append(0.0, np.cumsum(steps))[:, None]
        return cls(speed.time, points, interval, 0.0, max(0.01, 4 * scatter))

    def at(self, times: Floats) -> Floats:
        """Return the points at increasing times, interpolated."""
        near = self.around(times[0], times[-1])
        return np.column_stack([np.interp(times, self.time[near], axis) for axis in self.points[near].T])

    def around(self, start: float, end: float) -> slice:
        """Return the fewest samples that reach from `start` to `end`, as far as the log does."""
        first = int(np.searchsorted(self.time, start, "right")) - 1
        return slice(max(first, 0), int(np.searchsorted(self.time, end)) + 1)

    def approach(self, moment: float) -> tuple[float, float]:
        """Return the speed (m/s) at a moment, and the acceleration (m/s²) that led to it, 0 if in doubt."""
        near = self.around(moment - LEAD, moment)
        time = self.time[near] - moment
        known = time <= 1e-9 if len(time) > 2 else slice(None)  # later samples may show braking
        time, points = time[known], self.points[near][known]
        if len(time) < 2:
            return 0.0, 0.0
        heading = points[-1] - points[0]
        along = (points - points[0]) @ heading / (np.linalg.norm(heading) or 1.0)
        if len(time) > 3:
            solver = np.linalg.pinv(np.vander(time, 3))
            half_acceleration, speed, _ = curve = solver @ along
            # Jitter in the timestamps adds to the noise, but only while the robot moves.
            noise = max(self.noise, float(np.std(along - np.polyval(curve, time), ddof=3)))
            if abs(half_acceleration) > 4 * noise * np.linalg.norm(solver[0]):
                return float(speed), float(2 * half_acceleration)
        return float((np.linalg.pinv(np.vander(time, 2)) @ along)[0]), 0.0

    def rest(self, start: float, end: float) -> tuple[float, Floats] | None:
        """Return when and where the robot came to rest between two times, or None if it is not seen to."""
        near = self.around(start, end)
        inside = (self.time[near] >= start) & (self.time[near] < end)
        time, points = self.time[near][inside], self.points[near][inside]
        # Compare the mean of each few samples with that of the next few.
        width = _averaged(float(np.median(np.diff(time)))) if len(time) > 1 else 1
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
        corners = self.at(np.linspace(start, max(start, (start + arrival) / 2), CHORDS))
        return float(np.linalg.norm(np.diff([*corners, place], axis=0), axis=1).sum())

    def stops_dead(self, arrival: float) -> bool:
        """Say whether the track comes to rest more abruptly than a robot on tyres can."""
        spans = self.interval * np.ceil(np.array([0.2, 0.1, 0.05]) / self.interval - 0.01)
        points = self.at(np.append(arrival - spans, arrival))
        covered = np.linalg.norm(points[:-1] - points[-1], axis=1)
        unseen = np.sqrt(4 * self.tolerance / HARDEST_BRAKING)  # s left of the stop when it seems over
        return bool((covered > HARDEST_BRAKING / 2 * (spans + unseen) ** 2 + 3 * self.tolerance).any())


def _averaged(interval: float) -> int:
    """Return how many samples make up half of a standstill."""
    return max(1, round(STILL / 2 / interval))


def _running_mean(rows: Floats, width: int) -> Floats:
    sums = np.cumsum(np.vstack([rows[:1], rows]) - rows[0], axis=0)
    return np.asarray(rows[0] + (sums[width:] - sums[:-width]) / width)


def _noise(rows: Floats) -> float:
    """Estimate the standard deviation of readings from third differences, in which smooth motion cancels."""
    if len(rows) < 4:
        return 0.0
    return float(np.median(np.abs(np.diff(rows, 3, axis=0)), axis=0).max() / 0.6745 / np.sqrt(20))
