"""Find the brake tests in one log, and measure each or say why it is none."""

from dataclasses import dataclass, replace

import numpy as np

from brakelab.learning.arrays import Floats
from brakelab.learning.logs.onsets import STEADY, Onset, find_onsets
from brakelab.learning.logs.slips import Localiser, Slip
from brakelab.learning.logs.tracks import LEAD, STILL, Track
from brakelab.learning.recordings.signals import PLAUSIBLE, SLOWEST, Log, longest_pause

EARLY_LOSS = 0.05  # the share of its speed that a robot is taken to lose, at most, within one sample
FASTEST = 100.0  # m/s
LONGEST_STOP = 60.0  # s
STRAIGHT = np.radians(15)  # the most that a straight stop turns, with its approach
OUTPACED = 1.15  # a robot that takes this much longer to slow than its command is held back by its brake
UNSEEN = "the wheels skid in this log, and no correction saw where this stop ended: drive on after each"
ALREADY_SLOWING = "the robot was already slowing before the command"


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
    """An order to stop that is no brake test."""

    log: str
    time: float
    reason: str

    def __str__(self) -> str:
        return f"{self.log} at {self.time:.2f} s: {self.reason}"


class _NoTestError(Exception):
    """Carries the reason for a rejection."""


def find_stops(log: Log) -> tuple[list[LoggedStop], list[Rejection]]:
    """Examine every moment at which the robot was told to stop."""
    finder = _Finder(log)
    onsets = find_onsets(log, finder.track)
    stops, rejections = [], []
    for onset, following in zip(onsets, [*(each.earliest for each in onsets[1:]), np.inf], strict=False):
        try:
            stops.append(finder.measure(onset, following))
        except _NoTestError as reason:
            rejections.append(Rejection(log.name, log.start + onset.latest, str(reason)))
    if finder.localiser_saw_skid:  # so the wheels alone cannot vouch for any other stop
        unseen = [stop for stop in stops if "pose" not in stop.traces and stop.distance is not None]
        stops = [stop for stop in stops if "pose" in stop.traces or stop.distance is None]
        rejections += [Rejection(log.name, stop.time, UNSEEN) for stop in unseen]
        rejections.sort(key=lambda rejection: rejection.time)
    if log.independent or finder.saw_skid:
        stops = [replace(stop, source="pose") for stop in stops]
    return stops, rejections


class _Finder:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.wheels = Track.from_wheels(log.wheels) if log.wheels else None
        # The odometry's position comes before its speed, which drivers often smooth.
        place = log.pose or log.odometry
        track = Track.from_pose(place) if place else self.wheels
        assert track  # a log has one or the other
        self.track = track
        self.second = self.wheels if place else None  # a second opinion
        self.heading = Track.from_wheels(log.turn_rate) if log.turn_rate else None
        self.localiser = Localiser(log.corrections, track) if log.corrections else None
        self.saw_skid = False  # a pose that slides on past the wheels cannot come from them
        self.localiser_saw_skid = False

    def measure(self, onset: Onset, following: float) -> LoggedStop:
        """Measure one stop. The next begins at the time `following`."""
        track, earliest, moment, end = self.track, onset.earliest, onset.moment, onset.end
        if onset.flaw:
            raise _NoTestError(onset.flaw)
        if earliest - LEAD / 2 < track.time[0]:
            raise _NoTestError("cut off by the start of the log")
        if onset.latest >= track.time[-1]:
            raise _NoTestError("cut off by the end of the log")
        rest = track.rest(earliest, min(end, moment + LONGEST_STOP))
        arrival = rest[0] if rest else min(end, moment + LONGEST_STOP, track.time[-1])
        if gap := _gap(track, earliest - LEAD, arrival + (STILL if rest else 0)):
            raise _NoTestError(f"a gap of {gap:.3g} s in the log's time")
        speed = self._speed(earliest, onset.latest)
        stop = LoggedStop(
            log=self.log.name,
            time=self.log.start + moment,
            speed=speed,
            distance=None,
            distance_upper=None,
            stop_time=None,
            timing_uncertainty=onset.latest - earliest,
            source="wheels",
            traces=self._traces(moment, min(end, arrival + 2 * STILL)),
        )
        if rest:
            return self._with_distance(stop, onset, *rest, following)
        if arrival < moment + LONGEST_STOP:
            by = "the next command" if arrival == end else "the end of the log"
            raise _NoTestError(f"cut off by {by}, before the robot had stood still for {STILL:g} s")
        return stop

    def _with_distance(
        self, stop: LoggedStop, onset: Onset, arrival: float, place: Floats, following: float
    ) -> LoggedStop:
        track, speed = self.track, stop.speed
        slip = self.localiser.slip(onset, arrival, place, following) if self.localiser else Slip()
        self.localiser_saw_skid |= slip.skidded
        if slip.sliding_on:
            raise _NoTestError("cut off while the pose still slid on past the wheels")
        if not slip.complete:
            self._refuse_dead_stop(onset, arrival, speed)
        rolled = track.distance(onset.moment, arrival, place)
        distance = rolled + slip.distance
        skidding = 2 * slip.distance / speed  # s, at a steady deceleration
        self._refuse_turn(onset, arrival, place)
        self._refuse_early_braking(onset, speed**2 / (2 * max(distance, track.tolerance)))
        self._refuse_followed_ramp(onset, arrival, speed, skidding)
        upper = max(rolled, track.distance(onset.earliest, arrival, place)) + 2 * track.noise + slip.upper
        # The odometry's speed adds only its lag to its position, except in a stop too brief to show a lock.
        if self.log.pose or arrival - onset.moment < STILL:
            upper = max(upper, self._wheel_distance(onset.earliest, arrival, upper, speed))
        stop = replace(
            stop,
            distance=distance,
            distance_upper=upper,
            stop_time=max(arrival - onset.moment, 0.0) + skidding,
        )
        if self.localiser and slip.complete:
            traces = self._traces(onset.moment, min(onset.end, arrival + skidding + 2 * STILL))
            time, away = traces["wheels"]
            traces["pose"] = time, away + slip.at(time + onset.moment)
            return replace(stop, source="pose" if self.localiser.independent else "wheels", traces=traces)
        return stop

    def _speed(self, moment: float, latest: float) -> float:
        """Return the speed at a command that came between `moment` and `latest`."""
        speed, acceleration = self.track.approach(moment)
        if (wheels := self.second) and _covers(wheels, moment - LEAD / 2, moment):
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
            raise _NoTestError(ALREADY_SLOWING)
        speed = max(self.track.capped(speed, moment), SLOWEST)
        if self.second or not self.log.wheels:
            return speed
        # The first reading under the zero command is lower after an early step, whose stop reads short, so it
        # pairs better with the distance. It may not stray far from the approach, least of all upward.
        reading = abs(np.interp(latest, self.log.wheels.time, self.log.wheels.values))
        return float(
            np.clip(reading, (1 - EARLY_LOSS) * speed, speed + max(acceleration, 0) * (latest - moment))
        )

    def _refuse_early_braking(self, onset: Onset, braking: float) -> None:
        """Refuse a stop that something else began, as the part before the command would be missing."""
        for alarm in self.log.alarms:
            changes = alarm.time[1:][np.diff(alarm.values) > 0]
            if ((changes > onset.earliest - 2 * LEAD) & (changes < onset.moment - self.track.interval)).any():
                raise _NoTestError(
                    f"'{alarm.name}' turned true before the command: if it stops the robot, give it as "
                    "`topics.trigger`"
                )
        known = onset.moment if self.log.messages else onset.earliest
        if any(track.is_slowing(known, braking) for track in (self.track, self.second) if track):
            raise _NoTestError(ALREADY_SLOWING)

    def _refuse_turn(self, onset: Onset, arrival: float, place: Floats) -> None:
        turned = self.track.bend(onset.earliest, place)
        if self.heading:
            span = np.array([onset.earliest - LEAD, arrival])
            turned = max(turned, float(np.ptp(self.heading.at(span))))
        if turned > STRAIGHT:
            raise _NoTestError(
                f"the robot turned by about {np.degrees(turned):.0f}° in the stop and its approach, "
                "and only straight stops are measured"
            )

    def _refuse_followed_ramp(self, onset: Onset, arrival: float, speed: float, skidding: float) -> None:
        if not onset.ramp:
            return
        track, ramp = self.track, onset.ramp
        span = max(track.interval, 20 * track.noise / speed)
        asked = Track.from_wheels(ramp).fall_time(onset.earliest, ramp.time[-1], ramp.values[0], span)
        taken = track.fall_time(onset.earliest, arrival, speed, span) + 0.6 * skidding
        if taken < OUTPACED * asked:
            raise _NoTestError("the command ramps down and the robot keeps up, so the brake was not tested")

    def _refuse_dead_stop(self, onset: Onset, arrival: float, speed: float) -> None:
        dead = self.track.stops_dead(arrival)
        if dead and speed > PLAUSIBLE:
            raise _NoTestError(f"no robot stops so soon from {speed:.3g} m/s: check the speed's unit")
        if dead and self.log.pose:
            raise _NoTestError("the pose stops dead: tracking was lost, or the robot hit something")
        if self.log.independent:
            return
        # A pose of unknown origin clears the wheels only if it is seen not to lock with them.
        witnesses = [self.track] if self.log.pose else [self.track, self.second]
        if dead or any(track.locks(onset.earliest, arrival, speed) for track in witnesses if track):
            raise _NoTestError(
                "the wheels stop dead, which hides a skid: log a pose that is independent of them"
            )

    def _wheel_distance(self, start: float, end: float, by_pose: float, speed: float) -> float:
        """Return how far the wheels rolled (m) as a check on the pose, or 0 where there is no such check."""
        if not (wheels := self.second) or not _covers(wheels, start, end):
            return 0.0
        rolled = float(np.ptp(wheels.at(np.array([start, end + STILL]))))
        slack = 0.02 + speed * max(wheels.interval, self.track.interval) + 3 * self.track.tolerance
        self.saw_skid |= self.log.pose is not None and rolled < 0.9 * by_pose - slack
        return rolled

    def _traces(self, moment: float, end: float) -> dict[str, tuple[Floats, Floats]]:
        tracks = {"pose": self.track, "wheels": self.second} if self.log.pose else {"wheels": self.track}
        traces = {}
        for name, track in tracks.items():
            if track:
                near = track.around(moment - LEAD, end)
                time = track.time[near] - moment
                away = np.linalg.norm(track.points[near] - track.at(np.array([moment])), axis=1)
                traces[name] = (time, np.copysign(away, time))
        return traces


def _gap(track: Track, start: float, end: float) -> float:
    """Return the longest pause (s) between two times, if it is too long for jitter, else 0."""
    longest = float(np.diff(track.time[track.around(start, end)]).max(initial=0.0))
    return longest if longest > longest_pause(track.interval) else 0.0


def _covers(track: Track, start: float, end: float) -> bool:
    return bool(track.time[0] <= start and track.time[-1] >= end) and not _gap(track, start, end)
