"""Where the base link's origin is, and the way that it came."""

from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brakelab.sim.turning.motion import Motion
from brakelab.worlds.distributions import Floats


class Pose(NamedTuple):
    """A place in metres, x ahead and y to the left, and a heading in radians that is never wrapped."""

    x: float
    y: float
    heading: float


class Knot(NamedTuple):
    """The robot at the end of a step. Vectors are x + y·j, in the floor's frame."""

    time: float
    place: complex
    heading: float
    length: float  # m of path so far
    way: float  # m that the corners can have moved so far
    velocity: complex
    turn: float
    motion: Motion


class Path:
    """The steps of a run, joined by cubics."""

    def __init__(self, start: Knot) -> None:
        self.knots = [start]

    def poses(self, times: ArrayLike) -> Floats:
        """Return a row of x, y and heading for each of these times (s) within the run so far."""
        before, after, share = self._around(times)
        place, heading = _between(before, after, share)
        return np.column_stack([place.real, place.imag, heading])

    def lengths(self, times: ArrayLike) -> Floats:
        """Return the metres of path covered at these times."""
        before, after, share = self._around(times)
        speeds = [abs(knot.velocity) * (after.time - before.time) for knot in (before, after)]
        return np.asarray(_cubic(before.length, after.length, speeds[0], speeds[1], share))

    def motions(self, times: ArrayLike) -> list[Motion]:
        """Return the speeds at these times."""
        before, after, share = self._around(times)
        return list(map(Motion.toward, before.motion, after.motion, share))  # type: ignore[call-overload]

    def waypoints(self, count: int) -> list[Pose]:
        """Return poses between the two ends, about evenly spaced by how far the corners have moved."""
        knots, found = self.knots, []
        ways = [knot.way for knot in knots]
        for number in range(1, count + 1):
            way = ways[-1] * number / (count + 1)
            index = bisect_left(ways, way)
            before, after = knots[max(index - 1, 0)], knots[index]
            place, heading = _between(before, after, (way - before.way) / (after.way - before.way or 1))
            found.append(Pose(place.real, place.imag, heading))
        return found

    def _around(self, times: ArrayLike) -> tuple[Knot, Knot, Floats]:
        """Return the knots on both sides of each time, with an array in each field, and the share between."""
        asked = np.atleast_1d(np.asarray(times, float))
        # Only the knots that are needed, since a long run is asked about its latest steps again and again.
        first, last = (
            bisect_left(self.knots, end, key=lambda knot: knot.time) for end in (asked.min(), asked.max())
        )
        fields = [np.array(field) for field in zip(*self.knots[max(first - 1, 0) : last + 1], strict=True)]
        index = np.searchsorted(fields[0], asked).clip(max=len(fields[0]) - 1)
        before, after = (Knot(*(field[at] for field in fields)) for at in ((index - 1).clip(0), index))
        return before, after, ((asked - before.time) / np.maximum(after.time - before.time, 1e-30)).clip(0, 1)


def _between(before: Knot, after: Knot, share: Any) -> tuple[Any, Any]:
    span = after.time - before.time
    return (
        _cubic(before.place, after.place, before.velocity * span, after.velocity * span, share),
        _cubic(before.heading, after.heading, before.turn * span, after.turn * span, share),
    )


def _cubic(start: Any, end: Any, start_slope: Any, end_slope: Any, share: Any) -> Any:
    change, rest = end - start, 1 - share
    return start + share * (change + rest * (rest * (start_slope - change) - share * (end_slope - change)))
