"""The floor that a robot's scans show to be free over an episode, and what stands or walks on it."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.agent.routes.scan_views import TrustedRanges, View
from brakelab.agent.routes.unseen_things import START_ROOM
from brakelab.common.geometry import Outline, Points, Pose
from brakelab.sim.sensors.scan import Scan

LOOK_BACK = 0.5  # s between two scans whose difference shows who walks; less misses slow walkers
LINGER = 2.0  # s for which someone who walks out of view still counts; more is safer and slower
REMEMBERED = 48  # earlier scans of a lidar that has a blind side; more remember further back, and cost time
STRETCH = 0.4  # radii of its turning circle driven, or rad turned, between two of them; more leaves gaps
OPENED = 0.005  # growth in a scan's `openness` that is worth remembering; less fills the memory with noise
RETURNS_KEPT = 10  # for each beam, of things that have passed out of sight; more cost time


class SeenFloor:
    """What one episode's scans have shown to a robot of this footprint.

    `doubtful` is the floor near the start where something may stand, and which no scan has yet shown free.
    """

    def __init__(
        self,
        trusted: Sequence[TrustedRanges],
        footprint: Sequence[Sequence[float]],
        start: Sequence[float],
        doubtful: BaseGeometry | None = None,
    ) -> None:
        self.doubtful = doubtful
        self._trusted, self._start = trusted, complex(start[0], start[1])
        self._body, self._size = shapely.Polygon(footprint), Outline.of(footprint).radius
        self._recent: list[deque[View]] = [deque() for _ in trusted]
        self._earlier: list[deque[View]] = [deque(maxlen=REMEMBERED) for _ in trusted]
        self._walking = [np.empty(0, complex)] * len(trusted)
        self._leaving: deque[tuple[float, Points]] = deque()  # when walkers were seen at the edge of a view
        self._out_of_sight = np.empty((0, 2), complex)  # the near and far sides of earlier returns

    def add(self, scans: Sequence[Scan]) -> None:
        """Take in each lidar's latest scan."""
        for index, (trusted, scan, recent) in enumerate(zip(self._trusted, scans, self._recent, strict=True)):
            if recent and recent[-1].time == scan.time:
                continue
            recent.append(view := View(trusted, scan))
            if len(recent) > 1 and trusted.lidar.has_blind_side:
                self._keep_out_of_sight(recent[-2].standing(recent[0], self._walking[index]), scan.pose)
            while len(recent) > 2 and recent[1].time <= scan.time - LOOK_BACK:
                recent.popleft()
            self._walking[index] = view.arrivals(recent[0])
            if trusted.lidar.has_blind_side:
                self._remember(view, self._earlier[index])
                self._leaving.append((scan.time, view.at_edge(self._walking[index])))
                while self._leaving[0][0] < scan.time - LINGER:
                    self._leaving.popleft()

    def returns(self) -> Points:
        """Return the nearest that each thing can be, in view or since passed to a blind side."""
        return np.concatenate([self._out_of_sight[:, 0], *(recent[-1].near_sides for recent in self._recent)])

    def walkers(self) -> Points:
        """Return those of the returns that move, and where any has lately left the view."""
        return np.concatenate([*self._walking, *(places for _, places in self._leaving)])

    def is_free(self, places: Points) -> bool:
        """Whether all these places are seen to be free, or lie on a blind side and once were.

        Near the start a blind side passes, since only its `doubtful` part can hold anything.
        """
        hidden = np.full(len(places), False)
        for recent in self._recent:
            within, free = recent[-1].covers(places)
            places, hidden = places[~free], (hidden | within)[~free]
        if hidden.any():
            return False
        places = places[np.abs(places - self._start) > self._size * START_ROOM]
        for view in (view for earlier in self._earlier for view in reversed(earlier)):
            if not len(places):
                break
            places = places[~view.covers(places)[1]]
        return not len(places)

    def is_by_the_start(self, place: complex) -> bool:
        """Whether a robot at this place can still reach floor that it never had in view."""
        return abs(place - self._start) < self._size * (START_ROOM + 1)

    def _keep_out_of_sight(self, last: Points, pose: Pose) -> None:
        """Keep the returns that no lidar can see any more. Otherwise a post that was passed would vanish."""
        sides = np.concatenate([self._out_of_sight, last])
        for recent in self._recent:
            sides = sides[~recent[-1].would_show(sides)]
        around = pose.to_local(sides)
        sides = sides[~shapely.contains_xy(self._body, around.real, around.imag).all(axis=1)]  # outliers
        self._out_of_sight = sides[-RETURNS_KEPT * sum(each.lidar.beams for each in self._trusted) :]

    def _remember(self, view: View, earlier: deque[View]) -> None:
        """Keep a view from each stretch of the way, and any in which someone has left the floor nearby."""
        near = self._size * START_ROOM
        if earlier:
            last = earlier[-1]
            moved = abs(view.origin - last.origin) / self._size + abs(view.heading - last.heading)
            opened = view.openness(near) > last.openness(near) + OPENED
            if not (opened or moved > STRETCH):
                return
            if moved < STRETCH / 100:
                earlier.pop()  # or a crowd would push out all that was seen on the way here
        earlier.append(view)
        if self.doubtful and abs(view.origin - self._start) < 3 * near:
            self.doubtful -= view.outline(4 * near)
