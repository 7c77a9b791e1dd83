"""Split a log into its axes (ahead, turn and sideways), each a command and the travel that followed it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import binary_dilation, median_filter

from brakelab.common.arrays import Floats, Mask, filled_forward
from brakelab.learning.logs.instruments import Sensors
from brakelab.learning.logs.tracks import SensorTrack, noise_of
from brakelab.learning.recordings.signals import ARM, MAX_INTERVAL, SLOWEST, Log, Signal, longest_pause

WIDTHS = 0.04, 0.2  # s that a speed is averaged over: the first resolves a hard stop, the last calms a pose
CALM = 0.03  # m/s of noise that the width aims for
SILENCE = 0.3  # s without a command after which a base may time out. Less would count lost messages
RECOVERY = 3.0  # s in which a robot is taken to catch up with a command, after one that is not known
FEWEST = 10  # bins of motion, to fit seven values
BLOCK, BLOCKS = 5.0, 6  # s, and how many of them are fitted each way: more take longer and add little


@dataclass(frozen=True)
class Axis:
    """The changes of a `command`, and the `place` (m or rad) at each `time`. A bin lies between two times.

    A speed under `least` counts as rest. `timing` (s) is how far the log may misplace a command.
    """

    command: Signal
    time: Floats
    place: Floats
    usable: Mask  # by bin
    least: float
    timing: float

    @cached_property
    def width(self) -> float:
        """The usual length of a bin (s)."""
        return float(np.median(np.diff(self.time)))

    @cached_property
    def speed(self) -> Floats:
        """The mean in each bin."""
        return np.diff(self.place) / np.diff(self.time)

    @cached_property
    def smooth(self) -> Floats:
        """The running median of the speed, which keeps a ramp and drops a spike."""
        return np.asarray(median_filter(self.speed, 5, mode="nearest"))

    @cached_property
    def noise(self) -> float:
        """The standard deviation of the speed while the robot moves."""
        return noise_of(self.speed[np.abs(self.smooth) > self.least, None])

    def bins(self, start: float, end: float) -> slice:
        """Return the bins that end between two times."""
        return slice(*self.time[1:].searchsorted([start, end]))

    def busiest(self) -> "Axis":
        """Return the stretches in which the command changes most, either way. A short log is kept whole."""
        blocks, orders = (
            ((each - self.time[0]) // BLOCK).astype(int) for each in (self.time, self.command.time)
        )
        if blocks[-1] < 4 * BLOCKS:
            return self
        now, before = (self.command.held(self.time[1:] - ago) for ago in (0.0, MAX_INTERVAL))
        scores = [
            np.bincount(blocks[1:], (now - before) ** 2 * self.usable * (way * before > 0)) for way in (1, -1)
        ]
        chosen = np.concatenate([np.argsort(-each)[: min(BLOCKS, np.count_nonzero(each))] for each in scores])
        kept = np.flatnonzero(np.isin(blocks, [0, *chosen, *chosen + 1]))
        sent = np.isin(orders.clip(0), [0, *chosen - 1, *chosen, *chosen + 1])  # earlier ones set the speed
        sent |= np.append(sent[1:], True)
        command = replace(self.command, time=self.command.time[sent], values=self.command.values[sent])
        usable = self.usable[kept[:-1]] & (np.diff(kept) == 1)
        return replace(self, command=command, time=self.time[kept], place=self.place[kept], usable=usable)


def axes_of(sensors: Sensors) -> dict[str, Axis]:
    """Return each axis along which the robot was told to move, and is seen to."""
    log, unrolled = sensors.log, sensors.unrolled
    ahead = log.command.without(log.turn_command, ARM).without(log.sideways_command)
    parts: dict[str, tuple[Signal | None, SensorTrack | None, float]] = {
        "ahead": (ahead, unrolled.ahead if unrolled else sensors.track, 1.0),
        "turn": (log.turn_command, unrolled.round if unrolled else sensors.turned, ARM if unrolled else 1.0),
        "sideways": (log.sideways_command, unrolled.left if unrolled else None, 1.0),
    }
    axes = {}
    for name, (command, track, scale) in parts.items():
        long_enough = track and len(track.time) > FEWEST and np.ptp(track.time) > RECOVERY
        if (
            command
            and track
            and long_enough
            and command.values.any()
            and (log.trigger or np.ptp(command.values))
        ):
            axis = _axis(log, command, track, scale, SLOWEST / ARM if name == "turn" else SLOWEST)
            moving = axis.usable & (np.abs(axis.smooth) > max(axis.least, axis.noise))
            if moving.sum() > max(FEWEST, 2 * MAX_INTERVAL / axis.width):
                axes[name] = axis
    return axes


def silences(log: Log, end: float) -> Floats:
    """Return rows of the last time at which a repeated command drove the robot, and the next (or `end`)."""
    time = np.append(log.command.time, end)
    silent = np.diff(time) > max(SILENCE, 2.5 * min(log.command.interval(), MAX_INTERVAL / 2.5))
    (last,) = np.nonzero(silent & ~np.append(True, silent[:-1]) & (log.command.values != 0))
    return np.column_stack([time[last], time[last + 1]])


def _axis(log: Log, command: Signal, track: SensorTrack, scale: float, least: float) -> Axis:
    """Bin a track, whose unit is `scale` times the axis's."""
    if log.trigger:  # which commands a zero while it holds
        both = np.union1d(command.time, log.trigger.time.clip(command.time[0]))
        command = Signal(command.name, both, command.held(both) * (1 - log.trigger.held(both)))
    width = max(float(np.clip(2**0.5 * track.noise / CALM, *WIDTHS)), track.interval)
    every = max(round(width / float(np.median(np.diff(track.time)))), 1)
    time, points = track.time[::every], track.points[::every] / scale
    wheels = log.wheels if log.wheels and log.wheels.values.min() < -2 * SLOWEST else None  # surely signed
    place = points[:, 0] if points.shape[1] == 1 else _along_the_way(time, points, command, wheels)
    # A heading may point backward, and an encoder may count down.
    place = place * (np.sign(np.sign(np.diff(place)) @ command.held(time[1:])) or 1.0)

    # A table's command changed at some time since the row before, and a lost message hides a change too.
    (changes,) = np.nonzero(steps := np.abs(np.diff(command.values)))
    gaps = np.diff(command.time)[changes]
    halves = np.minimum(gaps, MAX_INTERVAL) / 2 * (not log.messages)
    lost = np.where(gaps < SILENCE, gaps - command.interval(), 0).clip(0) * log.messages
    clock = max([0.0, *(float(np.median(each.values)) for each in log.clock_errors)])
    timing = float((halves + lost) @ steps[changes] / (steps.sum() or 1)) + track.interval / 2 + clock
    sent = np.append(command.time[0], command.time[changes + 1] - halves)
    changed = Signal(command.name, sent, command.values[np.append(0, changes + 1)])
    axis = Axis(changed, time, place, np.diff(time) <= longest_pause(width), least, timing)

    spikes = np.abs(axis.speed - axis.smooth) > 6 * axis.noise + np.abs(axis.smooth).max() / 4
    usable = axis.usable & ~binary_dilation(spikes) & (time[:-1] >= sent[0])
    for start, end in _unknown(log, axis, signed=points.shape[1] == 1 or bool(wheels)):
        usable[axis.bins(start, end + RECOVERY)] = False
    return replace(axis, usable=usable)


def _unknown(log: Log, axis: Axis, *, signed: bool) -> Iterator[tuple[float, float]]:
    """Yield the spans of time in which it is not known what the base was told, or which way it drove."""
    time, values = axis.command.time, axis.command.values

    def is_steady(start: float, end: float) -> bool:
        speed = axis.smooth[axis.bins(start, end)]
        return bool(len(speed) and np.ptp(speed) < axis.least + 2 * axis.noise)

    if not is_steady(
        time[0], time[1:2].min(initial=time[0] + 1)
    ):  # the model starts at its first command's speed
        yield time[0], time[0]
    for start, end in silences(log, axis.time[-1]):
        if not is_steady(start, end) or axis.command.held(start) != axis.command.held(end):
            yield start + SILENCE, end
    if not signed:
        (driven,) = np.nonzero(values)
        yield from ((at, at + RECOVERY) for at in time[driven[1:][np.diff(values[driven] > 0)]])


def _along_the_way(time: Floats, points: Floats, command: Signal, wheels: Signal | None) -> Floats:
    """Add up a path without a heading. Its front is where it last went, as the wheels or the command say."""
    index, signs = np.arange(len(points) - 1), np.sign(command.held(time[1:]))
    if wheels:
        rolling = wheels.held(time[1:])
        signs = np.where(np.abs(rolling) > 2 * SLOWEST, np.sign(rolling), signs)
    ways = points[np.minimum(index + 3, len(index))] - points[np.maximum(index - 2, 0)]
    lengths = np.linalg.norm(ways, axis=1)
    lengths[(signs == 0) | (lengths < 1e-9)] = np.nan
    fronts = np.column_stack([filled_forward(signs * each / lengths) for each in ways.T])
    return np.append(0.0, np.nansum(np.diff(points, axis=0) * fronts, axis=1).cumsum())
