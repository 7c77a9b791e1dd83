"""Find the brake tests in one log, and measure each or say why it is none."""

from dataclasses import dataclass, replace

import numpy as np

from brakelab.learning.arrays import Floats
from brakelab.learning.logs.signals import MAX_INTERVAL, Log
from brakelab.learning.logs.tracks import LEAD, STILL, Track

ZERO = 1e-3  # a smaller command is no command
STEADY = 0.8  # a command or speed below this share of what it was is on its way down
LONGEST_STEP = 0.12  # s that a command may spend on its way down: one stray sample at 10 Hz
EARLY_LOSS = 0.05  # the share of its speed that a robot is taken to lose, at most, within one sample
SLOWEST = 0.02  # m/s
FASTEST = 100.0  # m/s
LONGEST_STOP = 60.0  # s


@dataclass(frozen=True)
class LoggedStop:
    """One stop, in SI units. The distances and `stop_time` are None if the robot rolled on."""

    log: str
    time: float  # of the brake command, on the log's clock
    speed: float
    distance: float | None
    distance_upper: float | None  # from the earliest moment at which the command may have come
    stop_time: float | None
    timing_uncertainty: float  # s between the earliest and the latest such moment
    source: str  # "pose", or "wheels" for anything that may depend on them
    traces: dict[str, tuple[Floats, Floats]]  # by sensor: time since the command, and distance since then


@dataclass(frozen=True)
class Rejection:
    """A fall of the command to zero that is no brake test."""

    log: str
    time: float
    reason: str

    def __str__(self) -> str:
        return f"{self.log} at {self.time:.2f} s: {self.reason}"


class _NoTestError(Exception):
    """Carries the reason for a rejection."""


def find_stops(log: Log) -> tuple[list[LoggedStop], list[Rejection]]:
    """Examine every fall of the command to zero."""
    finder = _Finder(log)
    driving = np.abs(log.command.values) >= ZERO
    falls = np.flatnonzero(driving[:-1] & ~driving[1:]) + 1
    rises = log.command.time[np.flatnonzero(~driving[:-1] & driving[1:]) + 1]
    ends = np.append(rises, np.inf)[np.searchsorted(rises, log.command.time[falls])]
    stops, rejections = [], []
    for fall, end in zip(falls, ends, strict=True):
        try:
            stops.append(finder.measure(int(fall), float(end)))
        except _NoTestError as reason:
            rejections.append(Rejection(log.name, log.start + float(log.command.time[fall]), str(reason)))
    if log.independent or finder.saw_skid:
        stops = [replace(stop, source="pose") for stop in stops]
    return stops, rejections


class _Finder:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.tracks = {"pose": Track.from_pose(log.pose)} if log.pose else {}
        self.tracks |= {"wheels": Track.from_wheels(log.wheels)} if log.wheels else {}
        self.track = next(iter(self.tracks.values()))
        self.command_interval = log.command.interval()
        self.saw_skid = False  # a pose that slides on past the wheels cannot come from them

    def measure(self, fall: int, end: float) -> LoggedStop:
        """Measure the stop whose first zero command is sample `fall`, and that must be over by `end`."""
        track = self.track
        earliest, moment, latest = self._step(fall)
        if earliest - LEAD / 2 < track.time[0]:
            raise _NoTestError("cut off by the start of the log")
        if latest >= track.time[-1]:
            raise _NoTestError("cut off by the end of the log")
        rest = track.rest(earliest, min(end, moment + LONGEST_STOP))
        arrival = rest[0] if rest else min(end, moment + LONGEST_STOP, track.time[-1])
        _refuse_gap(
            track.time[track.around(earliest - LEAD, arrival + (STILL if rest else 0))], track.interval
        )
        speed = self._speed(earliest, latest)
        distance = upper = None
        if rest:
            self._refuse_dead_stop(arrival)
            distance = track.distance(moment, *rest)
            upper = max(distance, track.distance(earliest, *rest)) + 2 * track.noise
            upper = max(upper, self._wheel_distance(earliest, arrival, upper, speed))
        elif arrival < moment + LONGEST_STOP:
            by = "the next command" if arrival == end else "the end of the log"
            raise _NoTestError(f"cut off by {by}, before the robot had stood still for {STILL:g} s")
        return LoggedStop(
            log=self.log.name,
            time=self.log.start + moment,
            speed=speed,
            distance=distance,
            distance_upper=upper,
            stop_time=max(arrival - moment, 0.0) if rest else None,
            timing_uncertainty=latest - earliest,
            source="wheels",
            traces=self._traces(moment, min(end, arrival + 2 * STILL)),
        )

    def _step(self, fall: int) -> tuple[float, float, float]:
        """Return the earliest, likeliest and latest time at which the command stepped to zero."""
        time, values = self.log.command.time, self.log.command.values
        first = max(int(np.searchsorted(time, time[fall] - LEAD, "right")) - 1, 0)
        if values[fall - 1] < 0:
            raise _NoTestError("the command was negative, and only forward stops are measured")
        # A sample caught halfway down belongs to the step, and so does the time that it took.
        held = first + int(np.flatnonzero(values[first:fall] >= STEADY * values[first:fall].max())[-1])
        if time[fall] - time[held + 1] > LONGEST_STEP:
            raise _NoTestError("the command ramps down, where a brake test steps to zero")
        earliest, latest = float(time[held]), float(time[fall])
        if self.log.messages and self.command_interval > MAX_INTERVAL:  # sent only when it changes
            earliest = float(time[held + 1]) - self.track.interval
        else:
            _refuse_gap(time[held : fall + 1], self.command_interval)
        moment = time[held + 1] if self.log.messages else (time[held] + time[held + 1]) / 2
        return earliest, float(moment), latest

    def _speed(self, moment: float, latest: float) -> float:
        """Return the speed at a command that came between `moment` and `latest`."""
        speed, acceleration = self.track.approach(moment)
        if len(self.tracks) == 2 and _covers(wheels := self.tracks["wheels"], moment - LEAD / 2, moment):
            rolling = wheels.approach(moment)[0]
            if abs(rolling - speed) > 0.3 * max(rolling, speed) + self.track.creep + wheels.creep:
                raise _NoTestError(
                    f"the pose moved at {speed:.3g} m/s and the wheels at {rolling:.3g} m/s: check the units"
                )
        if speed < max(SLOWEST, self.track.creep):
            raise _NoTestError("the robot was not moving")
        if speed > FASTEST:
            raise _NoTestError(f"the speed, {speed:.3g} m/s, is past {FASTEST:g} m/s: check its unit")
        if speed + self.track.creep < STEADY * (speed - acceleration * LEAD):
            raise _NoTestError("the robot was already slowing before the command")
        if self.log.pose or not self.log.wheels:
            return speed
        # The first reading under the zero command is lower after an early step, whose stop reads short, so it
        # pairs better with the distance. It may not stray far from the approach, least of all upward.
        reading = abs(np.interp(latest, self.log.wheels.time, self.log.wheels.values))
        return float(
            np.clip(reading, (1 - EARLY_LOSS) * speed, speed + max(acceleration, 0) * (latest - moment))
        )

    def _refuse_dead_stop(self, arrival: float) -> None:
        if self.track.stops_dead(arrival):
            raise _NoTestError(
                "the pose stops dead: tracking was lost, or the robot hit something"
                if self.log.pose
                else "the wheels stop dead, which hides a skid: log a pose that is independent of them"
            )

    def _wheel_distance(self, start: float, end: float, by_pose: float, speed: float) -> float:
        """Return how far the wheels rolled (m) as a check on the pose, or 0 where there is no such check."""
        if len(self.tracks) == 1 or not _covers(wheels := self.tracks["wheels"], start, end):
            return 0.0
        rolled = float(np.ptp(wheels.at(np.array([start, end + STILL]))))
        slack = 0.02 + speed * max(wheels.interval, self.track.interval) + 3 * self.track.tolerance
        self.saw_skid |= rolled < 0.9 * by_pose - slack
        return rolled

    def _traces(self, moment: float, end: float) -> dict[str, tuple[Floats, Floats]]:
        traces = {}
        for name, track in self.tracks.items():
            near = track.around(moment - LEAD, end)
            time = track.time[near] - moment
            away = np.linalg.norm(track.points[near] - track.at(np.array([moment])), axis=1)
            traces[name] = (time, np.copysign(away, time))
        return traces


def _gap(time: Floats, interval: float) -> float:
    """Return the longest pause (s) if it is too long for jitter or one lost sample, else 0."""
    longest = float(np.diff(time).max(initial=0.0))
    return longest if longest > min(max(2.5 * interval, 0.1), 2.5 * MAX_INTERVAL) else 0.0


def _refuse_gap(time: Floats, interval: float) -> None:
    if gap := _gap(time, interval):
        raise _NoTestError(f"a gap of {gap:.3g} s in the log's time")


def _covers(track: Track, start: float, end: float) -> bool:
    time = track.time[track.around(start, end)]
    return bool(time[0] <= start and time[-1] >= end) and not _gap(time, track.interval)
