"""Find the brake tests in one log, and measure each or say why it is none."""

from dataclasses import dataclass, replace
from math import copysign, hypot

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.learning.logs import flaws
from brakelab.learning.logs.findings import LoggedStop, NoTestError, Rejection
from brakelab.learning.logs.instruments import Sensors
from brakelab.learning.logs.onsets import LATE, STEADY, Onset, find_halts, find_onsets
from brakelab.learning.logs.slips import Slip
from brakelab.learning.logs.starts import beginning
from brakelab.learning.logs.tracks import EXACT, LEAD, STILL
from brakelab.learning.logs.turns import Unrolled, straight_way
from brakelab.learning.recordings.signals import ARM, FASTEST_TURN, SLOWEST, Log

EARLY_LOSS = 0.05  # the share of its speed that a robot is taken to lose, at most, within one sample
FASTEST = 100.0  # m/s: a faster reading is in another unit
LONGEST_STOP = 60.0  # s: a robot that still rolls after this long is recorded as never stopping
UNSEEN = "the wheels skid in this log, and no correction saw where this stop ended: drive on after each"
PARKED = "it ends the last drive, so no correction saw it, and faster stops were seen"
CUT_SHORT = f"cut off by the next command, before the robot had stood still for {STILL:g} s"
UNSURE = "something else begins stops in this log, and the noise hides whether it began this one"


def find_stops(log: Log) -> tuple[list[LoggedStop], list[Rejection]]:
    """Examine every moment at which the robot was told to stop."""
    sensors = Sensors(log)
    whole = sensors.unrolled.track if sensors.unrolled else sensors.track
    onsets = find_onsets(log, [whole, *filter(None, [sensors.wheels])])
    halts = find_halts(log, sensors.track)
    if any(each.flaw == LATE for each in onsets):
        halts = [replace(each, flaw=LATE) for each in halts]
    trials, outcomes = _tried(sensors, sorted(onsets + halts, key=lambda each: each.latest))
    # What one stop shows of the robot or its sensors holds for the others.
    independent = log.independent or any(trial.outslid_wheels for trial in trials)
    skids = any(trial.slip.skidded for trial in trials)
    begun_early = any(
        isinstance(each, Rejection) and each.reason == flaws.ALREADY_SLOWING for each in outcomes
    )
    stops, rejections = [], []
    for trial, outcome in zip(trials, outcomes, strict=True):
        if not (independent or trial.slip.complete) and sensors.echoes_command:
            rejections.append(Rejection(log.name, outcome.time, flaws.ECHO))
        elif isinstance(outcome, Rejection):
            rejections.append(outcome)
        elif skids and not trial.slip.complete and outcome.distance is not None:
            rejections.append(Rejection(log.name, outcome.time, UNSEEN))
        elif begun_early and trial.in_doubt:
            rejections.append(Rejection(log.name, outcome.time, UNSURE))
        else:
            stops.append(replace(outcome, source="pose") if independent else outcome)
    if _only_drove_on(stops):
        rejections.append(Rejection(log.name, stops.pop().time, PARKED))
    return stops, rejections


def _tried(sensors: Sensors, onsets: list[Onset]) -> tuple[list["_Trial"], list[LoggedStop | Rejection]]:
    """Measure each order. A halt counts in place of a whole stop only if the spin cut that one short."""
    times = np.array([*(each.latest for each in onsets), np.inf])
    starts = [*(each.earliest for each in onsets), np.inf]
    trials, outcomes = list[_Trial](), list[LoggedStop | Rejection]()
    for onset in onsets:
        if onset.into_spin and trials and (last := trials[-1].onset).moment <= onset.latest < last.end:
            if not (isinstance(outcomes[-1], Rejection) and outcomes[-1].reason == CUT_SHORT):
                continue
            del trials[-1], outcomes[-1]
        trials.append(_Trial(sensors, onset, starts[times.searchsorted(onset.latest, "right")]))
        outcomes.append(trials[-1].outcome())
    return trials, outcomes


def _only_drove_on(stops: list[LoggedStop]) -> bool:
    """Whether the last stop just ends the drive that lets a localiser see the others, and tests nothing new.

    No correction follows it, so it would make the whole log count as measured by the wheels.
    """
    if not stops or (last := stops[-1]).source == "pose" or last.distance is None:
        return False
    seen = stops[:-1]
    return all(each.source == "pose" for each in seen) and any(
        each.speed * last.speed > last.speed**2 and (each.distance or 0) > last.distance for each in seen
    )


@dataclass
class _Trial:
    """One order to stop. The next comes at the time `following`."""

    sensors: Sensors
    onset: Onset
    following: float

    def __post_init__(self) -> None:
        self.log, self.track = self.sensors.log, self.sensors.track
        if self.onset.into_spin:  # a spinning robot's centre wanders
            self.track = replace(self.track, creep=max(self.track.creep, SLOWEST))
        self.turn: Unrolled | None = None  # in a turn this gives the track, whose speed counts the turn in
        self.slip = Slip()
        self.clock_error = self.log.clock_error(self.onset.moment)
        sideways = self.log.sideways_command
        self.asked_left = float(sideways.held(self.onset.earliest)) if sideways else 0.0
        self.in_doubt = False  # braking may have begun before the command
        self.facing = 1.0  # -1 if the heading points backward
        self.outslid_wheels = False  # a pose that slides on past the wheels cannot come from them

    def outcome(self) -> LoggedStop | Rejection:
        try:
            return self._measure()
        except NoTestError as reason:
            return Rejection(self.log.name, self.log.start + self.onset.latest, str(reason))

    def _measure(self) -> LoggedStop:
        onset, sensors = self.onset, self.sensors
        if onset.flaw:
            raise NoTestError(onset.flaw)
        if onset.earliest - self.clock_error - LEAD / 2 < self.track.time[0]:
            raise NoTestError("cut off by the start of the log")
        if onset.latest >= self.track.time[-1]:
            raise NoTestError("cut off by the end of the log")
        until = min(onset.end, onset.moment + LONGEST_STOP)
        crabs = abs(self.asked_left) >= SLOWEST / 2
        if crabs and (onset.into_spin or not sensors.unrolled):
            raise NoTestError("a sideways stop needs a pose with x, y and a heading, and must end at rest")
        unrolled = None if onset.into_spin else sensors.unrolled
        if unrolled and (crabs or sensors.turns(unrolled, onset, until)):
            self.turn, self.track = unrolled, unrolled.track
        rest = self.track.rest(onset.earliest, until)
        arrival = rest[0] if rest else min(until, self.track.time[-1])
        if gap := self.track.gap(onset.earliest - LEAD, arrival + (STILL if rest else 0)):
            raise NoTestError(f"a gap of {gap:.3g} s in the log's time")
        if rest and not (self.turn or onset.into_spin):
            sensors.refuse_blind_turn(onset, *rest)
        pace = self._pace()
        direction, self.facing = sensors.directions(onset)
        left = self.turn.left.velocity(onset.earliest) if self.turn and crabs else 0.0
        speed, turn_rate = self._rates(self.turn, left) if self.turn else (pace, 0.0)
        if not speed:
            self.facing = -1.0 if left * self.asked_left < 0 else 1.0
        stop = LoggedStop(
            log=self.log.name,
            time=self.log.start + onset.moment,
            speed=direction * speed + 0.0,
            timing_uncertainty=onset.latest - onset.earliest,
            turn_rate=turn_rate,
            sideways_speed=self.facing * left + 0.0,
        )
        if rest:
            stop = self._with_distance(stop, pace, *rest)
        elif arrival < onset.moment + LONGEST_STOP:
            by = "the next command" if arrival == onset.end else "the end of the log"
            raise NoTestError(CUT_SHORT.replace("the next command", by))
        return self._with_traces(
            stop, min(onset.end, onset.moment + (stop.stop_time or LONGEST_STOP) + 2 * STILL)
        )

    def _pace(self) -> float:
        """Return the track's speed (m/s) at the command, from the samples before it."""
        track, wheels = self.track, self.sensors.wheels
        moment, latest = self.onset.earliest, self.onset.latest
        speed, acceleration = track.approach(moment)
        if wheels and not self.turn:
            flaws.refuse_other_speed(track, wheels, moment, speed)
        if speed < max(SLOWEST, track.creep):
            crept = speed > max(SLOWEST, 4 * track.speed_noise) and track.noise
            raise NoTestError(
                "the robot was too slow for the pose's noise" if crept else "the robot was not moving"
            )
        if speed > FASTEST:
            raise NoTestError(f"the speed, {speed:.3g} m/s, is past {FASTEST:g} m/s: check its unit")
        if speed + track.creep < STEADY * (speed - acceleration * LEAD):
            raise NoTestError(flaws.ALREADY_SLOWING)
        if track.noise < EXACT:
            speed = max(track.capped(speed, moment), SLOWEST)
        if wheels or not self.log.wheels:
            return speed
        # If the command fell early between two samples, the distance reads short, and the next sample is
        # slower too. So that sample's speed suits the distance best, if it lies near the fitted speed.
        reading = abs(np.interp(latest, self.log.wheels.time, self.log.wheels.values))
        return float(
            np.clip(reading, (1 - EARLY_LOSS) * speed, speed + max(acceleration, 0) * (latest - moment))
        )

    def _rates(self, turn: Unrolled, left: float) -> tuple[float, float]:
        """Return the size of the speed (m/s) and the turn rate (rad/s), beside `left` m/s sideways."""
        sensors, moment = self.sensors, self.onset.earliest
        if not left and turn.moves_sideways(moment):
            raise NoTestError("the robot moves across its heading: check the heading's unit and its zero")
        speed, turn_rate = turn.rates(moment)
        if abs(turn_rate) > FASTEST_TURN:
            raise NoTestError(f"{turn_rate:.3g} rad/s is past {FASTEST_TURN:g}: check the heading's unit")
        if sensors.wheels and not left and abs(speed) > ARM * abs(turn_rate) / 2:
            flaws.refuse_other_speed(self.track, sensors.wheels, moment, abs(speed))
        if sensors.localiser:
            self.slip = Slip(true_share=sensors.localiser.true_share(moment, turn.round))
        turn_rate *= self.slip.true_share
        return abs(speed) if abs(speed) > SLOWEST / 2 else 0.0, turn_rate if abs(turn_rate) > 1e-3 else 0.0

    def _with_distance(self, stop: LoggedStop, pace: float, arrival: float, place: Floats) -> LoggedStop:
        track, onset, sensors = self.track, self.onset, self.sensors
        if sensors.localiser:
            spot = sensors.track.at([arrival])[0] if self.turn else place
            found = sensors.localiser.slip(onset, arrival, spot, self.following, turning=bool(self.turn))
            self.slip = replace(found, true_share=self.slip.true_share)
        slip = self.slip
        if slip.sliding_on:
            raise NoTestError("cut off while the pose still slid on past the wheels")
        if not slip.complete:
            second = [(sensors.wheels, abs(stop.speed))] if sensors.wheels else []
            flaws.refuse_dead_stop(self.log, track, onset, arrival, [(track, pace), *second])
        rolled = track.distance(onset.moment, arrival, place)
        unseen = self._unseen_slide(arrival, place, rolled, abs(stop.speed)) if self.log.pose else 0.0
        skidding = 2 * slip.distance / pace  # s, at a steady deceleration
        flaws.refuse_alarm(self.log, onset, track.interval)
        began = beginning(sensors, track, onset, arrival, pace, rolled, slip.distance)
        earliest = min(began.earliest, onset.earliest - self.clock_error)
        share, stretch = began.speed / pace, began.stretch
        self.in_doubt = began.in_doubt
        flaws.refuse_followed_ramp(track, onset, arrival, pace, skidding)
        if self.turn:
            way, longer = (
                self.turn.way(time, arrival, place, slip, self.facing) for time in (onset.moment, earliest)
            )
            distance = way.length
            upper = max(distance, longer.length) + 2 * sensors.track.noise + slip.upper - slip.distance
        else:
            distance = rolled + slip.distance
            upper = max(rolled, track.distance(earliest, arrival, place)) + 2 * track.noise + slip.upper
            seen = None if onset.into_spin else sensors.straight_way(onset, arrival, slip, self.facing)
            way = seen or straight_way(copysign(distance, stop.speed))
        # The wheels' speed checks a pose. It checks odometry, which it only trails, in a very brief stop.
        if self.log.pose or arrival - onset.moment < STILL:
            upper = max(upper, self._wheel_distance(earliest, arrival, upper, abs(stop.speed)))
        if track.readings is None:
            upper = (upper + unseen) * stretch
        else:  # the readings' noise is independent of the timing, so the two errors add as squares
            by_noise = (stretch - 1) * distance + track.drift(earliest, arrival)
            upper = distance + hypot(upper - distance, by_noise)
        return replace(
            stop,
            speed=share * stop.speed,
            turn_rate=share * stop.turn_rate,
            sideways_speed=share * stop.sideways_speed,
            distance=distance,
            distance_upper=upper,
            stop_time=max(arrival - onset.moment, 0.0) + skidding,
            timing_uncertainty=onset.latest - earliest,
            source="pose" if slip.complete and slip.independent else "wheels",
            way=way,
        )

    def _unseen_slide(self, arrival: float, place: Floats, distance: float, speed: float) -> float:
        """Return how far (m) the robot may have slid on, if the pose froze too gently to be refused."""
        track, wheels = self.track, self.sensors.wheels or self.sensors.finer_than(self.track)
        slides = flaws.unseen_slides(track, self.onset, arrival, place)
        locked = wheels and speed and wheels.locks(self.onset.earliest, arrival + STILL, speed)
        if wheels and not locked and wheels.mean_speed(arrival - track.interval, arrival) > wheels.creep:
            return 0.0  # the wheels roll to the end, so they show the rest of the stop
        if locked or track.noise > EXACT:
            # A stop too brief to show its braking could go on for any length, and is counted double.
            return max(min(float(slides.max()), distance), float(slides.min()))
        return float(slides.min())

    def _wheel_distance(self, start: float, end: float, by_pose: float, speed: float) -> float:
        """Return how far the wheels rolled (m) as a check on the pose, or 0 where there is no such check."""
        if not (wheels := self.sensors.wheels) or not wheels.covers(start, end):
            return 0.0
        rolled = float(np.ptp(wheels.at([start, end + STILL])))
        slack = 0.02 + speed * max(wheels.interval, self.track.interval) + 3 * self.track.tolerance
        # A table's speed may be only the part ahead.
        self.outslid_wheels = bool(self.log.pose and not self.asked_left and rolled < 0.9 * by_pose - slack)
        return rolled

    def _with_traces(self, stop: LoggedStop, end: float) -> LoggedStop:
        sensors, moment = self.sensors, self.onset.moment
        track, turns = sensors.track, None
        if self.turn:
            track = track if stop.sideways_speed else self.turn.ahead
            time, turned = self.turn.round.trace(moment, end)
            slid = np.interp(time + moment, self.slip.time[: len(self.slip.moves)], self.slip.moves[:, 2])
            turns = time, np.copysign(1, stop.turn_rate) * turned / ARM + slid
        tracks = {"pose": track, "wheels": sensors.wheels} if self.log.pose else {"wheels": track}
        traces = {name: each.trace(moment, end) for name, each in tracks.items() if each}
        if self.slip.complete:
            time, away = traces["wheels"]
            traces["pose"] = time, away + self.slip.at(time + moment)
        return replace(stop, traces=traces, turns=turns)
