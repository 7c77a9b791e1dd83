"""When a robot was told to stop: by a command that falls to zero, by silence, or by a trigger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.learning.logs.change_points import head_start
from brakelab.learning.logs.tracks import LEAD, SURE, SensorTrack, along
from brakelab.learning.recordings.signals import ARM, MAX_INTERVAL, Log, Signal, longest_pause

ZERO = 1e-3  # a smaller command is no command
STEADY = 0.8  # a command or speed below this share of what it was is on its way down
LONGEST_STEP = 0.12  # s that a command may spend on its way down: one stray sample at 10 Hz
LONGEST_TIMEOUT = 2.0  # s that a base may wait for the next command before it stops
SCHEDULE = 10  # commands that show when the next was due: more see through longer hold-ups, but drift
STARTS = 25  # starts from rest that are tested for late commands: more take longer and add little
GENTLE_TURN = 0.25  # rad/s: in a sharper arc, the tyres' scrub may shorten a halt
TURNED_ON = "an arc goes straight into a spin, so it shows neither a straight stop nor one in a turn"
LATE = (
    "the robot moves off before its command in this log, so the commands are recorded late: "
    "stamp them, or record on the robot"
)


@dataclass(frozen=True)
class Onset:
    """The earliest, likeliest and latest time (s) of an order to stop, and the `end` of that order."""

    earliest: float
    moment: float
    latest: float
    end: float
    ramp: Signal | None = None  # the command on its way down, if it did not step
    flaw: str | None = None  # why no stop can be measured from it
    direction: float = 1.0  # -1 if the command was to reverse
    into_spin: bool = False  # only the travel was told to stop


def find_onsets(log: Log, sensors: Sequence[SensorTrack]) -> list[Onset]:
    """Return the orders to stop, in time. One that comes while another holds is part of that one.

    The first of the `sensors` shows all of the robot's motion.
    """
    commands = _Commands(log, sensors[0])
    found = commands.falls() + (_triggers(log.trigger, commands) if log.trigger else [])
    onsets: list[Onset] = []
    for onset in sorted(found, key=lambda each: each.moment):
        if not onsets or onset.moment >= onsets[-1].end:
            onsets.append(onset)
    return [replace(onset, flaw=LATE) for onset in onsets] if commands.are_late(sensors) else onsets


def find_halts(log: Log, track: SensorTrack) -> list[Onset]:
    """Return the orders to stop driving after which the robot is told to spin, before it drives on."""
    if not (turn := log.turn_command):
        return []
    halts = []
    for onset in _Commands(replace(log, command=log.command.without(turn, ARM)), track).falls():
        # A turn that ends within `LEAD` of the travel belongs to the same stop.
        zero = onset.ramp.time[-1] if onset.ramp else onset.latest
        during = turn.values[slice(*turn.time.searchsorted([zero + LEAD, onset.end]))]
        if np.abs(during).max(initial=0.0) >= ZERO / ARM:
            arc = abs(turn.held(onset.earliest)) > GENTLE_TURN
            halts.append(replace(onset, flaw=onset.flaw or (TURNED_ON if arc else None), into_spin=True))
    return halts


class _Commands:
    """The command, in which the last one before a time-out counts as a zero."""

    def __init__(self, log: Log, track: SensorTrack) -> None:
        self.track, self.messages = track, log.messages
        self.time, self.values = log.command.time, log.command.values.copy()
        self.interval = log.command.interval()
        self.pauses = np.diff(self.time, append=max(track.time[-1], self.time[-1]))  # after each command
        self.silent = self.pauses > max(longest_pause(self.interval), 2.5 * self.interval)
        driving = np.abs(self.values) >= ZERO
        # Only a command that is repeated can be missed: others are sent when they change.
        self.streamed = np.append(False, (driving & ~self.silent & (self.pauses < LONGEST_TIMEOUT))[:-1])
        self.timeouts = {
            int(k) for k in np.flatnonzero(driving & self.silent & self.streamed) if self._timed_out(int(k))
        }
        self.values[list(self.timeouts)] = 0.0
        self.driving = np.abs(self.values) >= ZERO
        self.rises = np.flatnonzero(self.driving & ~np.append(False, self.driving[:-1]))

    def falls(self) -> list[Onset]:
        falls = np.flatnonzero(self.driving[:-1] & ~self.driving[1:]) + 1
        runs = np.searchsorted(self.rises, falls) - 1
        onsets = [self._fall(int(self.rises[run]), int(fall)) for run, fall in zip(runs, falls, strict=True)]
        for index in range(1, len(onsets)):
            if not onsets[index].flaw and onsets[index].earliest - onsets[index - 1].end < LEAD:
                onsets[index] = replace(onsets[index], flaw=f"the command had held for under {LEAD:g} s")
        return onsets

    def held_at(self, moment: float) -> float:
        return float(self.values[max(int(np.searchsorted(self.time, moment, "right")) - 1, 0)])

    def next_drive(self, moment: float) -> float:
        """Return the first time from `moment` on at which the robot is told to drive."""
        if abs(self.held_at(moment)) >= ZERO:
            return moment
        later = np.searchsorted(self.rises, np.searchsorted(self.time, moment, "right"))
        return float(self.time[self.rises[later]]) if later < len(self.rises) else np.inf

    def are_late(self, sensors: Sequence[SensorTrack]) -> bool:
        """Say whether the robot is usually under way before it is told to go."""
        rises = self.rises[self.rises > 0]  # a recorder may have joined after the first command was sent
        before = self.time[rises] - min(self.interval, 0.1) / 2 if self.messages else self.time[rises - 1]
        # A start can be timed only if the row before it is recent.
        before = before[(self.time[rises] - before < LEAD)][:STARTS]
        return any(_is_under_way(sensor, before) for sensor in sensors)

    def _sent(self, rise: int, index: int) -> float:
        """Return when a repeated command was due, which is before it was recorded if a network held it up."""
        half = max((index - rise) // 2, 1)
        period = float(self.time[rise + half] - self.time[rise]) / half
        if index - rise < SCHEDULE or not self.messages or abs(period / self.interval - 1) > 0.25:
            return float(self.time[index])
        return float(np.min(self.time[index - SCHEDULE : index + 1][::-1] + period * np.arange(SCHEDULE + 1)))

    def _timed_out(self, last: int) -> bool:
        """Say whether the robot braked in the silence after a command."""
        start = float(self.time[last])
        end = min(start + float(self.pauses[last]), float(self.track.time[-1]))
        if start - LEAD < self.track.time[0] or end <= start:
            return False
        speed = self.track.mean_speed(start - LEAD / 2, start)
        if self.track.mean_speed(end - LEAD / 2, end) < (1 - STEADY) * speed:
            return speed > self.track.creep
        zero_follows = last + 1 < len(self.time) and abs(self.values[last + 1]) < ZERO
        return zero_follows and self.track.is_slowing(end, 0.0)

    def _fall(self, rise: int, fall: int) -> Onset:
        """Time the fall of the command that is first sent in sample `rise`, and is zero in sample `fall`."""
        time, zero = self.time, float(self.time[fall])
        end = self.next_drive(zero)
        sizes = np.abs(self.values[rise : fall + 1])
        held = rise + _knee(time[rise + 1 : fall + 1], sizes[:-1], self.interval)
        direction = -1.0 if self.values[held] < 0 else 1.0
        earliest, lowered, pause = self._sent(rise, held), float(time[held + 1]), float(self.pauses[held])
        flaw = None
        if pause > longest_pause(self.interval) or self.interval > MAX_INTERVAL:
            could_time_out = self.streamed[held] and self.silent[held] and pause < LONGEST_TIMEOUT
            if self.messages and not could_time_out:  # sent only when it changes
                earliest = lowered - self.track.interval
            elif pause > longest_pause(self.interval):
                flaw = f"a gap of {pause:.3g} s in the commands, in which the stop may have begun"
        if fall in self.timeouts and self._drove_on(zero):
            flaw = f"the robot drove on for over {LONGEST_TIMEOUT:g} s after the last command"
        moment = lowered if self.messages or fall in self.timeouts else (earliest + lowered) / 2
        if time[held] - earliest > self.interval > pause:  # they came in a bunch, so this one was late too
            moment = earliest + self.interval
        # A sample caught halfway down belongs to the step, and so does the time that it took.
        if zero - lowered <= LONGEST_STEP:
            return Onset(earliest, moment, zero, end, None, flaw, direction)
        if held > rise and sizes[held - rise - 1] > sizes[held - rise]:  # it had only just begun to fall
            earliest -= min(float(self.pauses[held - 1]), self.interval)
        ramp = Signal("ramp", time[held : fall + 1], sizes[held - rise :])
        return Onset(earliest, moment, lowered, end, ramp, flaw, direction)

    def _drove_on(self, last: float) -> bool:
        late = last + LONGEST_TIMEOUT + LEAD
        return self.track.mean_speed(late, late + LEAD) > 0.95 * self.track.mean_speed(last - LEAD, last)


def _knee(until: Floats, values: Floats, interval: float) -> int:
    """Return the last command before the fall began. Each holds `until` a time, and then comes the zero."""
    recent = int(np.searchsorted(until, until[-1] - LEAD, "right"))
    high = recent + np.flatnonzero(values[recent:] >= STEADY * values[recent:].max())[-1]
    slope = values[high] / (until[-1] - until[high] + min(interval, LONGEST_STEP))
    # A command that sinks at under a quarter of that slope is still being held.
    return int(np.argmax(values[: high + 1] + slope / 4 * (until[: high + 1] - until[-1])))


def _triggers(trigger: Signal, commands: _Commands) -> list[Onset]:
    time, changes = trigger.time, np.diff(trigger.values, prepend=trigger.values[0])
    releases = np.append(time[changes < 0], np.inf)
    onsets = []
    for index in np.flatnonzero(changes > 0):
        moment = float(time[index])
        # A flag that is repeated may have turned at any time since its last message.
        repeated = index > 2 and changes[index - 1] == 0
        earliest = float(time[index - 1]) if repeated else moment - commands.track.interval
        end = commands.next_drive(float(releases[np.searchsorted(releases, moment)]))
        onsets.append(
            Onset(earliest, moment, moment, end, direction=-1.0 if commands.held_at(earliest) < 0 else 1.0)
        )
    return onsets


def _is_under_way(track: SensorTrack, moments: Floats) -> bool:
    """Say whether, by most of some moments after a standstill, the robot had begun to move."""
    values = track.points if track.readings is None else track.readings[:, None]
    least = 0.0005 if track.readings is None else 0.01  # m, or m/s
    gains, noises, evidence = [], [], []
    for moment in moments:
        first, last, now, later = track.time.searchsorted(moment + np.array([-1.8, -1, 1e-6, 1]) * LEAD)
        if last - first < 2 or track.mean_speed(moment - 1.8 * LEAD, moment - LEAD) > track.creep:
            continue
        rest = values[first:last].mean(axis=0)
        gains.append(along(values[now - 1] - rest, values[later - 1] - rest))
        noises.append(max(track.noise, float(values[first:last].std(axis=0, ddof=1).max())))
        if track.readings is None:  # noise hides the first millimetres, so fit when the motion began
            evidence.append(head_start(track, moment))
    if evidence and np.median(evidence) > 0 and np.clip(evidence, -15, 15).sum() > 12:
        return True
    return bool(gains) and bool(np.median(gains) > least + SURE * np.mean(noises) / sqrt(len(gains)))
