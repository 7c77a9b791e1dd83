"""The stretches in which a response slows, and what the real robot did in each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects, label, maximum_filter1d

from brakelab.common.arrays import Floats
from brakelab.learning.health.axes import Axis
from brakelab.learning.health.response import SpeedResponse

TAIL = 0.3  # s that a slowdown is followed past its end: longer sees more of a late stop, and more noise
NOTABLE = 0.2  # of the top speed, that a slowdown must lose. A smaller change says little of a stop
SCALE_ERROR = 0.03  # share by which a robot's steady speed may differ from the one that was fitted


class Slowdown(NamedTuple):
    """From a `speed` (its size; its sign is the `way`), the response loses the `drop`, in so many `bins`.

    The real robot went the `overrun` (m or rad) farther, of which a wrong scale may explain the `slack`.
    `whole` and `early` are the sums for a slope, as by `_sums`, over the steep part and its second quarter.
    """

    time: float
    way: int
    speed: float
    drop: float
    bins: int
    overrun: float
    slack: float
    whole: Floats
    early: Floats

    @property
    def deceleration(self) -> float:
        """That of the response, over the steep part."""
        return float(self.whole[1] / self.whole[0])


def find_slowdowns(axis: Axis, response: SpeedResponse) -> list[Slowdown]:
    """Return each stretch in which the response trails a falling command, and loses a notable speed."""
    spans, middles = np.diff(axis.time), (axis.time[1:] + axis.time[:-1]) / 2
    travel, aim = response.travel(axis), response.aim(axis.command.held(axis.time[1:]))
    speed, misses = travel / spans, (np.diff(axis.place) - travel) * axis.usable
    top, tail, found = float(np.abs(speed).max()), round(TAIL / axis.width), []
    for way in (1, -1):
        trailing = (way * speed > 0.01 * top) & (way * (speed - aim) > 0.01 * top)
        for (run,) in find_objects(label(maximum_filter1d(trailing, tail + 1, origin=tail // 2))[0]):
            run = slice(max(run.start - 1, 0), run.stop)
            falling = (way * speed[run]).clip(0)
            first, drop = falling[0], falling[0] - falling[-1]
            if drop < max(NOTABLE * top, axis.least) or axis.usable[run].mean() < 0.9:
                continue
            # The steep part leaves out the first and last tenth, which a lag rounds off.
            last = int(np.argmax(falling <= first - 0.9 * drop))
            steep = run.start + np.arange(np.flatnonzero(falling[:last] >= first - 0.1 * drop)[-1], last + 1)
            if len(steep := steep[axis.usable[steep]]) < 2:
                continue
            parts = steep, steep[len(steep) // 4 : max(len(steep) // 2, len(steep) // 4 + 2)]
            sums = (
                _sums(middles[at], spans[at] / axis.width, way * speed[at], way * axis.speed[at])
                for at in parts
            )
            overrun, slack = way * misses[run].sum(), SCALE_ERROR * np.abs(travel[run]).sum()
            found.append(
                Slowdown(axis.time[run.start + 1], way, first, drop, len(falling), overrun, slack, *sums)
            )
    return found


def hardest_shown(slowdowns: Sequence[Slowdown], margin: float, noise: float) -> float:
    """Return a deceleration that the robot has surely reached. `margin` bounds a miss, and `noise` a reading.

    The measured slope over any stretches is a mean of true decelerations, so it is at most the hardest,
    whatever the model. The model only picks the stretches: its steepest, as many as give the best bound.
    """
    if not slowdowns:
        return 0.0
    ranked = sorted(slowdowns, key=lambda each: -each.deceleration)
    (squares, fitted, measured), (early_squares, _, early) = (
        np.cumsum([getattr(each, part) for each in ranked], axis=0).T for part in ("whole", "early")
    )
    best = np.argmax(fitted / squares - margin / np.sqrt(squares))
    lowest = min(fitted[best], measured[best]) / squares[best] - margin / np.sqrt(squares[best])
    # A brake that is weaker at speed, or a pose that freezes, makes only the end of a slowdown steep.
    at_first = early[best] / early_squares[best] + noise / np.sqrt(early_squares[best])
    return max(float(min(lowest, at_first)), 0.0)


def _sums(time: Floats, weights: Floats, fitted: Floats, measured: Floats) -> Floats:
    """Return Σw·t², and Σw·t·v for two speeds, with t counted back from its mean. Their ratio is a slope."""
    weights = np.minimum(weights, 1) ** 2  # a short bin is noisier
    ago = np.average(time, weights=weights) - time
    return np.asarray(np.array([ago, fitted, measured]) @ (weights * ago))
