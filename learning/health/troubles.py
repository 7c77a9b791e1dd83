"""The usual reasons why a robot does not stop, as far as its command and its speed show them."""

from collections.abc import Iterator

import numpy as np

from brakelab.learning.health.axes import RECOVERY, Axis, silences
from brakelab.learning.health.intervals import AxisFit
from brakelab.learning.health.zero_commands import zeros
from brakelab.learning.recordings.signals import Log, longest_pause

BLIP = 0.3  # s. A command that is replaced so soon by the one before it was nobody's intent
BLIPS, BLIPS_WITHIN = 5, 15.0  # so many within so many s: fewer may be a hesitant driver or planner
LONG_TIMEOUT = 0.7  # s: clearly over the 0.5 s that ROS's base controllers wait by default
SECOND_PUBLISHER = "A second publisher seems to write to"


def troubles(log: Log, fits: dict[str, AxisFit], axes: dict[str, Axis]) -> Iterator[str]:
    """Name each kind of trouble once, with the moment (on the log's clock) at which it first shows."""
    if moments := [moment for axis in axes.values() for moment in _interruptions(axis)]:
        yield (
            f"{SECOND_PUBLISHER} '{log.command.name}': from {log.start + min(moments):.1f} "
            "s, the command keeps jumping to another value and back. Put a multiplexer before the base."
        )
    if moments := [moment for axis in axes.values() for moment in _swings(log, axis)]:
        yield (
            f"The base swings to and fro under a zero command, at {log.start + min(moments):.1f} s. "
            "Check its speed controller's gains, and any jerk limit."
        )
    waited, moment = max((each for fit in fits.values() for each in _waits(log, fit)), default=(0.0, 0.0))
    if waited > LONG_TIMEOUT:
        yield (
            f"The base has a long time-out, or none: it drove on for {waited:.1f} s after the commands "
            f"ceased at {log.start + moment:.1f} s. Shorten its cmd_vel_timeout."
        )


def _interruptions(axis: Axis) -> Iterator[float]:
    time, values = axis.command.time, axis.command.values
    jumps, left = np.abs(np.diff(values[:-1])), np.abs(values[2:] - values[:-2])
    blips = time[1:-1][(jumps > np.abs(values).max() / 4) & (left < jumps / 4) & (np.diff(time[1:]) < BLIP)]
    yield from blips[: 1 - BLIPS][blips[BLIPS - 1 :] - blips[: 1 - BLIPS] < BLIPS_WITHIN][:1]


def _swings(log: Log, axis: Axis) -> Iterator[float]:
    """Yield each zero after which the robot clearly moves back, and then on again."""
    for fall, rise in zeros(log):
        speed = axis.smooth[axis.bins(fall, min(rise, fall + 2 * RECOVERY))]
        if np.count_nonzero(np.diff(np.sign(speed[np.abs(speed) > axis.least + 3 * axis.noise]))) > 1:
            yield fall


def _waits(log: Log, fit: AxisFit) -> Iterator[tuple[float, float]]:
    """Yield how long (s) the base kept its speed in each silence, beyond its usual response, and when."""
    axis, response = fit.axis, fit.response
    for start, end in silences(log, axis.time[-1]):
        during = axis.bins(start, end)
        speed, time = np.abs(axis.smooth[during]), axis.time[during.start : during.stop + 1]
        if len(speed) and speed[0] > axis.least + 3 * axis.noise:
            kept = int(np.argmax(np.append(speed, 0) < 0.8 * speed[0]))
            if np.diff(time[: kept + 2]).max() <= longest_pause(axis.width):  # or the recorder paused too
                yield time[kept] - start - response.latency - 0.2 * speed[0] * response.braking, start
