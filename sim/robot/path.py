"""Where the base link's origin is, and the way that it came."""

from bisect import bisect_left
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Pose
from brakelab.sim.robot.motion import BodyMotion

Number = TypeVar("Number", float, complex)
TIME, WAY = attrgetter("time"), attrgetter("way")


class Knot(NamedTuple):
    """The robot at the end of a step. Vectors are x + y·j, in the floor's frame."""

    time: float
    place: complex
    heading: float
    length: float  # m of path so far
    way: float  # m that the corners can have moved so far
    velocity: complex
    turn: float
    motion: BodyMotion


class Path:
    """The steps of a run, joined by cubics."""

    def __init__(self, start: Knot) -> None:
        self.knots = [start]

    def poses(self, times: ArrayLike) -> Floats:
        """Return a row of x, y and heading for each of these times (s) within the run so far."""
        return np.array([_between(*each) for each in self._around(times)])

    def lengths(self, times: ArrayLike) -> Floats:
        """Return the metres of path covered at these times."""
        found = []
        for before, after, share in self._around(times):
            start, end = (abs(knot.velocity) * (after.time - before.time) for knot in (before, after))
            found.append(_cubic(before.length, after.length, start, end, share))
        return np.array(found)

    def motions(self, times: ArrayLike) -> list[BodyMotion]:
        """Return the speeds at these times."""
        return [before.motion.toward(after.motion, share) for before, after, share in self._around(times)]

    def waypoints(self, count: int) -> list[Pose]:
        """Return poses between the two ends, about evenly spaced by how far the corners have moved."""
        ways = [self.knots[-1].way * number / (count + 1) for number in range(1, count + 1)]
        return [_between(*self._find(way, WAY)) for way in ways]

    def _around(self, times: ArrayLike) -> list[tuple[Knot, Knot, float]]:
        return [self._find(time, TIME) for time in np.ravel(times).tolist()]

    def _find(self, value: float, measure: Callable[[Knot], float]) -> tuple[Knot, Knot, float]:
        """Return the knots on both sides of where a rising measure has this value, and the share between."""
        index = min(bisect_left(self.knots, value, key=measure), len(self.knots) - 1)
        before, after = self.knots[max(index - 1, 0)], self.knots[index]
        return before, after, min((value - measure(before)) / (measure(after) - measure(before) or 1), 1.0)


def _between(before: Knot, after: Knot, share: float) -> Pose:
    span = after.time - before.time
    place = _cubic(before.place, after.place, before.velocity * span, after.velocity * span, share)
    heading = _cubic(before.heading, after.heading, before.turn * span, after.turn * span, share)
    return Pose(place.real, place.imag, heading)


def _cubic(start: Number, end: Number, start_slope: Number, end_slope: Number, share: float) -> Number:
    change, rest = end - start, 1 - share
    return start + share * (change + rest * (rest * (start_slope - change) - share * (end_slope - change)))
