"""What the robot did once its command was zero. Some bases brake for any lower speed, but coast on a zero."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from brakelab.learning.health.axes import Axis
from brakelab.learning.health.intervals import AxisFit
from brakelab.learning.recordings.signals import SLOWEST, Log

CREEP = 4 * SLOWEST  # m/s under which many a sound base settles slowly, which says nothing of a fast stop
CLEARLY = 1.5  # times weaker than it has shown: less finds more coasting, and names more sound bases
EVEN = 0.9  # of the way of an even slowdown, that coasting covers. A lag's tail covers about 0.7
SURE = 3.0  # standard deviations of a reading


class Coasting(NamedTuple):
    """From a `time` (s) on, the robot slowed at only this `deceleration` (m/s²) under a zero."""

    deceleration: float
    time: float


def zeros(log: Log) -> Iterator[tuple[float, float]]:
    """Yield when the whole command falls to zero, and when it next rises."""
    time, driving = np.append(log.command.time, np.inf), np.append(log.command.values != 0, True)
    falls, rises = time[1:][driving[:-1] & ~driving[1:]], time[driving]
    return zip(falls, rises[rises.searchsorted(falls)], strict=True)


def fastest_zero(log: Log, axis: Axis) -> float:
    """Return the highest speed ahead (m/s) at which the command became zero, and stayed so until rest."""
    spans = (axis.smooth[axis.bins(*each)] for each in zeros(log))
    return max((float(each[0]) for each in spans if (each < axis.least).any()), default=0.0)


def coasting(log: Log, fit: AxisFit, shown: dict[int, float]) -> Coasting | None:
    """Return the weakest braking under a zero, if it clearly falls short of the m/s² `shown` in its way.

    Behind a smoother, the zero comes at a low speed, so only the last moments tell. A lag draws those out
    too, but it fades where coasting is even.
    """
    axis, found = fit.axis, []
    for fall, rise in zeros(log):
        bins = axis.bins(fall + max(fit.response.latency, 0.0), rise)
        way = int(np.sign(axis.smooth[bins][:1].sum()))
        speeds = way * axis.smooth[bins]
        rest = int(np.argmax(speeds < axis.least / 2)) if way in shown else 0
        if rest and axis.usable[bins][:rest].all() and speeds[0] > CREEP + SURE * axis.noise:
            deceleration = (speeds[0] - speeds[rest]) / (rest * axis.width)
            even = speeds[: rest + 1].mean() > EVEN * (speeds[0] + speeds[rest]) / 2
            if even and CLEARLY * deceleration * (1 + 1 / rest) < shown[way]:
                found.append(Coasting(float(deceleration), float(fall)))
    return min(found, default=None)
