"""The fastest command for one control period, after which a stop still ends within the room."""

from dataclasses import replace

import numpy as np

from brakelab.learning import Limits

ROUNDING = 1e-6  # share by which a speed that is being held may read over its command


def without_noise(limits: Limits, low_bias: float, high_bias: float) -> Limits:
    """Return the limits for readings whose noise is allowed for apart.

    The noise in the measured stops would keep the robot from creeping up to a wall. But a stop shrinks at
    least as the speed does, so the bound at any faster speed also holds for a slower one, in proportion.
    """
    speeds, distances = limits.speeds[1:], limits.distances[1:]
    with np.errstate(over="ignore"):  # a knot may lie next to 0
        seconds = np.minimum.accumulate(((distances - low_bias) / speeds)[::-1])[::-1]
    shrunk = np.minimum(distances, high_bias + seconds * speeds)
    return replace(limits, distances=np.maximum.accumulate(np.append(high_bias, shrunk)))


class CommandLimit:
    """The limit for a control `period` and a brake whose full force comes after `latency`, both in seconds.

    A robot that is told to slow down may still be braking when the next command takes effect. Then it is on
    the very stop that an earlier command left room for. So only a robot that does get down to the command
    needs room: to hold it for a period and stop from it, and for what it drives faster on the way down.
    """

    def __init__(self, limits: Limits, period: float, latency: float) -> None:
        self._stop, self._period = limits, period
        # On the way down, the last command is in force for `overlap`, and then this one for a period.
        overlap = min(latency, period)
        self._ramp = (overlap + period) / 2
        self._lead = latency - overlap / 2
        self._steady = _with_drive(limits, period)
        self._unbroken = _with_drive(limits, period - self._lead - period / 2)
        self._stepped = _with_drive(limits, period - self._lead - self._ramp)

    def room_for(self, speed: float) -> float:
        """Return the metres that it takes to hold a speed for a period, and then stop."""
        return self._steady.distance(speed)

    def fastest(self, room: float, speed: float, last_command: float) -> float:
        """Return the command in m/s, with `room` metres, if every earlier command has kept this limit."""
        if (steady := self._steady.speed(room)) >= speed * (1 - ROUNDING):
            return steady
        # A brake does not grow stronger as it slows, so the speed stays under a straight line down to the
        # command, or else under one that leads through the last command.
        unbroken = self._unbroken.speed(room - speed * (self._lead + self._period / 2))
        stepped = self._stepped.speed(room - speed * self._lead - min(last_command, speed) * self._ramp)
        # In any case, holding a speed adds no more than one period's drive to a stop from now.
        from_now = (room - self._stop.distance(speed * (1 - ROUNDING))) / self._period
        return min(max(min(unbroken, stepped), from_now), steady)


def _with_drive(limits: Limits, seconds: float) -> Limits:
    """Return the limits with a drive of so many seconds, or less than none, added to each stop."""
    return replace(limits, distances=np.maximum.accumulate(limits.distances + limits.speeds * seconds))
