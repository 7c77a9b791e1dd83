"""The floor near the robot on which a person may be.

The point of the grid that is nearest to a person's centre stands for them. A disc of radius `CORE` around it
lies within the person. So that point is no nearer to a wall, and no beam can enter that disc.
"""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.agent.routes.safety.scan_views import View
from brakelab.agent.routes.safety.stop_zones import DIRECTIONS, reaches_of
from brakelab.agent.routes.site import Site
from brakelab.common.arrays import Floats, Integers, Mask
from brakelab.common.geometry import Points, Pose, as_pairs
from brakelab.sim.scene.walls import dots_along

PERSON_RADIUS = 0.15  # m at least. Narrower people would need a finer grid, and pass for a wall's noise
CELL = 0.1  # m; less allows a little more speed near people, and takes longer
ROUNDING = CELL / math.sqrt(2)  # m from any place to the nearest point of the grid
CORE = PERSON_RADIUS - ROUNDING
REFINED = 12  # cells nearest to the robot that are split into parts; more help only in a crowd
SPLIT = 5  # parts along each side of those; more allow a little more speed, and take longer
_MIDDLES = CELL * ((np.arange(SPLIT) + 0.5) / SPLIT - 0.5)
PARTS = np.add.outer(_MIDDLES, 1j * _MIDDLES).ravel()
SLACK = 5  # cells that the robot moves before the grid follows; more makes the grid larger


class PeopleGrid:
    """Marks where someone may have been at the `time` (s) of its last scan, for `reach` m around a robot.

    At first that is everywhere but on the floor that is free `at_start`. A robot that is given such floor has
    a blind side, and learns there only that nobody is within its `body`.
    """

    def __init__(
        self, site: Site, reach: float, place: complex, body: Points, at_start: BaseGeometry | None
    ) -> None:
        self._site, self._half, self._body = site, math.ceil(reach / CELL) + SLACK, body if at_start else None
        self._marked = np.ones((2 * self._half + 1,) * 2, bool)
        self._rim = np.pad(~self._marked[2:, 2:], 1, constant_values=True)
        self._centre, self.time = complex(np.round(place / CELL)), math.inf
        self._waiting: list[View] = []
        self._move_to(self._centre)
        if at_start:
            self._unmark(at_start)

    def add(self, new: Sequence[View], latest: Sequence[View], pose: Pose) -> None:
        """Take in the `new` views, which are among each lidar's `latest`, with the robot at a pose."""
        place = pose.place
        if abs(place / CELL - self._centre) > SLACK:
            self._move_to(complex(np.round(place / CELL)))
        # Scans count in the order that they were taken, so each waits for those of the other lidars.
        self._waiting = sorted([*self._waiting, *new], key=lambda view: view.time)
        while self._waiting and self._waiting[0].time <= min(view.time for view in latest):
            self._last = self._waiting.pop(0)
            self._look(self._last)
        # To get at the robot, someone has to cross the edge of the marked floor, and not a wall.
        unmarked = self._open & ~self._marked
        unmarked.flat[self._cells(np.array([place]))] = True
        # The nearest cells decide the speed, so each gives way to those of its parts that may hold someone.
        cells = np.flatnonzero(self._marked & _grown(unmarked))
        cells = cells[np.abs(self._places.take(cells) - place).argsort()[:REFINED]]
        parts = np.add.outer(self._places.take(cells), PARTS).ravel()
        parts = parts[~self._last.is_within(self._last.depths(PERSON_RADIUS - ROUNDING / SPLIT), parts)]
        rest = self._marked.copy()
        rest.flat[cells], unmarked.flat[cells] = False, True
        edge = self._places[rest & _grown(unmarked)]
        returns = np.concatenate([view.returns for view in latest])
        unmapped = returns[~self._by_a_wall.take(self._cells(returns))]
        self._nearest = reaches_of(pose.to_local(np.concatenate([edge, parts, unmapped])))
        sizes = PERSON_RADIUS + ROUNDING, PERSON_RADIUS + ROUNDING / SPLIT, 0.0
        self._nearest -= np.repeat(sizes, [len(edge), len(parts), len(unmapped)])

    def gap(self, reaches: Floats, moved: complex) -> float:
        """Return the least metres from anyone, at its `time`, to a zone that is `moved` from the robot."""
        reaches = reaches + (DIRECTIONS * moved.conjugate()).real
        return float((self._nearest - reaches[:, None]).max(axis=0).min(initial=np.inf))

    def _look(self, view: View) -> None:
        walked = self._site.people_speed * max(view.time - self.time, 0.0)
        for _ in range(min(math.ceil(walked / CELL), len(self._marked))):
            self._marked = (_grown(self._marked) | self._rim) & self._open
        depths = view.depths(CORE)
        window = self._within(*view.bounds(depths))
        marked = self._marked[window]
        marked[marked.copy()] = ~view.is_within(depths, self._places[window][marked])
        if self._body is not None:
            self._unmark(shapely.Polygon(as_pairs(view.pose.to_world(self._body))))
        self._marked |= self._rim & self._open
        self.time = view.time

    def _move_to(self, centre: complex) -> None:
        """Lay the grid around another point. Floor that is new to it may hold anyone."""
        from scipy.ndimage import shift

        move, steps = self._centre - centre, np.arange(-self._half, self._half + 1)
        self._centre = centre
        self._places: Points = np.asarray(CELL * (centre + steps[:, None] + 1j * steps), complex)
        dots = dots_along(self._site.walls.lines(CELL * centre, CELL * self._half), CELL / 5)
        beside = self._cells(np.add.outer(CORE / 2 * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j]), dots))
        self._open = np.ones_like(self._marked)
        self._open.flat[beside[np.abs(self._places.take(beside) - dots) < CORE]] = False
        self._by_a_wall = _grown(~self._open) | self._rim
        self._marked = shift(self._marked, (move.real, move.imag), order=0, cval=True) & self._open

    def _unmark(self, floor: BaseGeometry) -> None:
        window = self._within(*floor.bounds)
        self._marked[window] &= ~shapely.contains_xy(
            floor, self._places[window].real, self._places[window].imag
        )

    def _within(self, left: float, bottom: float, right: float, top: float) -> tuple[slice, slice]:
        xs, ys = self._places[:, 0].real, self._places[0].imag
        return slice(*xs.searchsorted([left, right])), slice(*ys.searchsorted([bottom, top]))

    def _cells(self, places: Points) -> Integers:
        """Return the number of the point of the grid that is nearest to each place."""
        offsets, half = np.rint(places / CELL - self._centre), self._half
        across, up = (
            np.minimum(np.maximum(part, -half), half) + half for part in (offsets.real, offsets.imag)
        )
        return np.asarray(across * len(self._marked) + up, np.int64)


def _grown(cells: Mask) -> Mask:
    """Return the cells and their eight neighbours. It is many times quicker than SciPy's dilation."""
    wide = cells.copy()
    wide[1:] |= cells[:-1]
    wide[:-1] |= cells[1:]
    grown = wide.copy()
    grown[:, 1:] |= wide[:, :-1]
    grown[:, :-1] |= wide[:, 1:]
    return grown
