"""The floor that a robot's scans show to be free, allowing for their errors."""

import cmath
import math
from collections import deque
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from brakelab.agent.routes.unseen_things import START_ROOM, thinnest
from brakelab.sim.robot import sensor
from brakelab.sim.scene.beams import Fan
from brakelab.sim.scene.scanner import Scan
from brakelab.worlds import World
from brakelab.worlds.distributions import Floats, quantile
from brakelab.worlds.occupancy import Places
from brakelab.worlds.scene_keys import Lidar

Mask = NDArray[np.bool_]
LOOK_BACK = 0.5  # s between two scans whose difference shows who walks
AROUND = (0.05, 0.05j, -0.05j, 0.0)  # m behind and beside a return that were free, if it has moved
REMEMBERED = 48  # earlier scans of a lidar that has a blind side
STRETCH = 0.4  # radii of its turning circle driven, or rad turned, between two of them
OPENED = 0.005  # growth in a scan's `openness` that is worth remembering
RETURNS_KEPT = 10  # for each beam, of things that have passed out of sight


class Optics:
    """What one lidar can be trusted to show. `risk` is the chance, in an episode, that it errs by more."""

    def __init__(self, world: World, lidar: Lidar, risk: float) -> None:
        self.lidar, self.fan, self.errors = lidar, Fan(lidar), world.sensor_of(lidar)
        each_scan = risk / 2 / max(world.task.time_limit * self.errors.rate, 1)
        self._deviations = -NormalDist().inv_cdf(each_scan)
        self._bias = quantile(self.errors.range_bias, 1 - risk / 2)
        self._bias_span = self._bias - quantile(self.errors.range_bias, risk / 2)
        # The median of this many beams outvotes their outliers.
        rate = self.errors.outlier_rate
        self.votes = 1 if not rate else 3 if rate <= 0.02 else 7
        # Any further off, the scene's thinnest obstacle could stand between the beams.
        width = thinnest(world.scene, risk) if world.scene else math.inf
        self.reach = min(lidar.range[1], width / (self.fan.step * self.votes))

    def trusted(self, ranges: Floats) -> tuple[Floats, Floats]:
        """Return the least and the most that each beam's true range can be, up to the lidar's limit."""
        if half := self.votes // 2:
            first = np.arange(len(ranges)) - half
            if not self.fan.all_round:  # the outermost beams share their voters
                first = first.clip(0, max(len(ranges) - self.votes, 0))
            ranges = np.sort(ranges.take(first[:, None] + np.arange(self.votes), mode="wrap"))[:, half]
        read = ranges.clip(0, self.lidar.range[1])
        doubt = self._deviations * sensor.spread(self.errors, read) + self.errors.quantisation / 2
        least = np.where(ranges < 0, 0, np.maximum(read - self._bias - doubt, 0))
        return least, np.where(np.isfinite(ranges), least + 2 * doubt + self._bias_span, np.inf)


class View:
    """One scan, in the scene's frame."""

    def __init__(self, optics: Optics, scan: Scan) -> None:
        self.time, self._fan, (x, y, self.heading) = scan.time, optics.fan, scan.pose
        self.origin = complex(x, y) + complex(*scan.position) * cmath.exp(1j * self.heading)
        self._facing = cmath.exp(1j * (self.heading + math.radians(optics.lidar.heading)))
        least, most = optics.trusted(scan.ranges)
        directions, hit = self._facing * optics.fan.directions, most < np.inf
        self.near_sides = self.origin + directions[hit] * least[hit]  # of the returns
        self._far_sides = self.origin + directions[hit] * most[hit]
        self._optics, self._most = optics, np.where(least > 0, most, 0)
        self._beams, self._outward = np.flatnonzero(hit), directions[hit]
        self._between = np.minimum(
            np.minimum(least, np.roll(least, -1)), optics.reach
        )  # each beam and the next

    def arrivals(self, before: "View") -> Places:
        """Return the returns that stand well inside floor which an earlier view saw to be free."""
        moved = np.arange(len(self.near_sides))
        for side in AROUND:
            if len(moved):
                moved = moved[before.covers(self._far_sides[moved] + side * self._outward[moved])[1]]
        # What is under three beams wide may only have slipped between the earlier ones.
        beams = self._beams[moved]
        first = np.flatnonzero(beams[2:] - beams[:-2] == 2)
        return np.asarray(self.near_sides[moved[np.concatenate([first, first + 1, first + 2])]])

    def covers(self, places: Places) -> tuple[Mask, Mask]:
        """Tell which places lie in its field of view, and which of them it saw to be free."""
        return self._nearer_than(self._between, places)

    def outline(self, depth: float) -> BaseGeometry:
        """Return the floor that it saw to be free, within `depth` metres."""
        sides = self._facing * np.column_stack([self._fan.directions, np.roll(self._fan.directions, -1)])
        edge = (sides * self._between.clip(0, depth)[:, None])[:-1].ravel()
        ring = self.origin + np.concatenate([[0, 0], edge, [0, 0]])
        return shapely.make_valid(shapely.Polygon(ring.view(float).reshape(-1, 2)), method="structure")

    def openness(self, depth: float) -> float:
        """Return the share of its beams' first `depth` metres that is free."""
        return float(np.minimum(self._between / depth, 1).mean())

    def returns_in_reach(self) -> Places:
        """Return a row of the near and the far side of each return that it can be trusted to see."""
        sides = np.column_stack([self.near_sides, self._far_sides])
        return np.asarray(sides[np.abs(self.near_sides - self.origin) < self._optics.reach])

    def would_show(self, sides: Places) -> Mask:
        """Tell which of those rows, from an earlier view, it would see again if the thing still stood."""
        depths = np.minimum(np.maximum(self._most, np.roll(self._most, -1)), self._optics.reach)
        return self._nearer_than(depths, sides[:, 0])[1] & self.covers(sides[:, 1])[0]

    def _nearer_than(self, depths: Floats, places: Places) -> tuple[Mask, Mask]:
        seen, fan = (places - self.origin) / self._facing, self._fan
        beam = np.floor((np.arctan2(seen.imag, seen.real) - fan.angles[0]) / fan.step).astype(int)
        within = np.full(len(beam), True) if fan.all_round else (beam >= 0) & (beam < len(fan.angles) - 1)
        return within, within & (np.abs(seen) < depths.take(beam, mode="wrap"))


class SeenFloor:
    """What one episode's scans have shown to a robot of this footprint.

    `doubtful` is the floor near the start where something may stand, and which no scan has yet shown free.
    """

    def __init__(
        self,
        optics: Sequence[Optics],
        footprint: Sequence[Sequence[float]],
        start: Sequence[float],
        doubtful: BaseGeometry | None = None,
    ) -> None:
        self.doubtful = None if any(each.fan.all_round for each in optics) else doubtful
        self._optics, self._start = optics, complex(start[0], start[1])
        self._body, self._size = shapely.Polygon(footprint), max(math.hypot(*corner) for corner in footprint)
        self._recent: list[deque[View]] = [deque() for _ in optics]
        self._earlier: list[deque[View]] = [deque(maxlen=REMEMBERED) for _ in optics]
        self._walking = [np.empty(0, complex)] * len(optics)
        self._out_of_sight = np.empty((0, 2), complex)  # the near and far sides of earlier returns

    def add(self, scans: Sequence[Scan]) -> None:
        """Take in each lidar's latest scan."""
        for index, (optics, scan, recent) in enumerate(zip(self._optics, scans, self._recent, strict=True)):
            if recent and recent[-1].time == scan.time:
                continue
            recent.append(view := View(optics, scan))
            if len(recent) > 1 and not optics.fan.all_round:
                self._keep_out_of_sight(recent[-2], scan.pose)
            while len(recent) > 2 and recent[1].time <= scan.time - LOOK_BACK:
                recent.popleft()
            self._walking[index] = view.arrivals(recent[0])
            if not optics.fan.all_round:
                self._remember(view, self._earlier[index])

    def returns(self) -> Places:
        """Return the nearest that each thing can be, in view or since passed to a blind side."""
        return np.concatenate([self._out_of_sight[:, 0], *(recent[-1].near_sides for recent in self._recent)])

    def walkers(self) -> Places:
        """Return those of the returns that move."""
        return np.concatenate(self._walking)

    def is_free(self, places: Places) -> bool:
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

    def _keep_out_of_sight(self, last: View, pose: Sequence[float]) -> None:
        """Earlier scans, taken together, show free floor all around a post. Only its returns mark it."""
        sides = np.concatenate([self._out_of_sight, last.returns_in_reach()])
        for recent in self._recent:
            sides = sides[~recent[-1].would_show(sides)]
        around = (sides - complex(pose[0], pose[1])) * cmath.exp(-1j * pose[2])
        sides = sides[~shapely.contains_xy(self._body, around.real, around.imag).all(axis=1)]  # outliers
        self._out_of_sight = sides[-RETURNS_KEPT * sum(each.lidar.beams for each in self._optics) :]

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
