"""What one scan shows, allowing for its errors."""

import cmath
import math

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.agent.routes.unseen_things import polygon, thinnest
from brakelab.common.arrays import Floats, Mask
from brakelab.common.geometry import Points
from brakelab.sim.sensors.scan import Scan
from brakelab.sim.sensors.source import Source
from brakelab.worlds import World

# A return has moved if the floor this far (m) behind and beside it was free. Less takes noise for motion.
AROUND = (0.05, 0.05j, -0.05j, 0.0)
PERSON = 0.5  # m across; returns this near to a moving one count as the same walker
ROUNDING = 1e-6  # of the angle between two beams


class TrustedRanges:
    """What one lidar can be trusted to show. `risk` is the chance, in an episode, that it errs by more."""

    def __init__(self, world: World, lidar: Source, risk: float) -> None:
        self.lidar, self.fan = lidar, lidar.fan
        self._bounds = lidar.bounds(risk / 2, risk / 2 / max(world.task.time_limit * lidar.errors.rate, 1))
        # The median of this many beams outvotes their outliers.
        rate = lidar.errors.outlier_rate
        self.votes = 1 if not rate else 3 if rate <= 0.02 else 7
        # Any further off, the scene's thinnest obstacle could stand between the beams.
        width = thinnest(world.scene, risk) if world.scene else math.inf
        self.reach = min(lidar.farthest, width / (self.fan.step * self.votes))

    def ranges(self, ranges: Floats) -> tuple[Floats, Floats]:
        """Return the least and the most that each beam's true range can be, up to the lidar's limit."""
        if half := self.votes // 2:
            first = np.arange(len(ranges)) - half
            if not self.fan.all_round:  # the outermost beams share their voters
                first = first.clip(0, max(len(ranges) - self.votes, 0))
            ranges = np.sort(ranges.take(first[:, None] + np.arange(self.votes), mode="wrap"))[:, half]
            ranges = np.where(self.lidar.hidden, -np.inf, ranges)
        read = ranges.clip(0, self.lidar.farthest)
        short, long = self._bounds.error(read)
        least = np.where(ranges < 0, 0, np.maximum(read - long, self.lidar.nearest))
        return least, np.where(np.isfinite(ranges), least + long - short, np.inf)


class View:
    """One scan, in the scene's frame."""

    def __init__(self, trusted: TrustedRanges, scan: Scan) -> None:
        frame = scan.pose.compose(trusted.lidar.pose)
        self.time, self._fan, self.heading = scan.time, trusted.fan, scan.pose.heading
        self.origin, self._facing = frame.place, cmath.rect(1, frame.heading)
        least, most = trusted.ranges(scan.ranges)
        directions, hit = self._facing * trusted.fan.directions, most < np.inf
        self.near_sides = self.origin + directions[hit] * least[hit]  # of the returns
        self._far_sides = self.origin + directions[hit] * most[hit]
        self._trusted, self._most = trusted, np.where(least > 0, most, 0)
        self._beams, self._outward = np.flatnonzero(hit), directions[hit]
        # The metres that are free between each beam and the next.
        self._between = np.minimum(np.minimum(least, np.roll(least, -1)), trusted.reach)

    def arrivals(self, before: "View") -> Points:
        """Return the returns that stand well inside floor which an earlier view saw to be free."""
        moved = np.arange(len(self.near_sides))
        for side in AROUND:
            if len(moved):
                moved = moved[before.covers(self._far_sides[moved] + side * self._outward[moved])[1]]
        # What is under three beams wide may only have slipped between the earlier ones.
        beams = self._beams[moved]
        first = np.flatnonzero(beams[2:] - beams[:-2] == 2)
        return np.asarray(self.near_sides[moved[np.concatenate([first, first + 1, first + 2])]])

    def covers(self, places: Points) -> tuple[Mask, Mask]:
        """Tell which places lie in its field of view, and which of them it saw to be free."""
        return self._nearer_than(self._between, places)

    def at_edge(self, places: Points) -> Points:
        """Return a few of those places that lie within half a person's width of its outermost beams."""
        seen = (places[:, None] - self.origin) / (self._facing * self._fan.directions[[0, -1]])
        near = places[((seen.real > 0) & (np.abs(seen.imag) < PERSON / 2)).any(axis=1)]
        return np.asarray(near[:: len(near) // 4 + 1])

    def outline(self, depth: float) -> BaseGeometry:
        """Return the floor that it saw to be free, within `depth` metres."""
        sides = self._facing * np.column_stack([self._fan.directions, np.roll(self._fan.directions, -1)])
        edge = (sides * self._between.clip(0, depth)[:, None])[:-1].ravel()
        ring = self.origin + np.concatenate([[0, 0], edge, [0, 0]])
        return shapely.make_valid(polygon(ring), method="structure")

    def openness(self, depth: float) -> float:
        """Return the share of its beams' first `depth` metres that is free."""
        return float(np.minimum(self._between / depth, 1).mean())

    def standing(self, before: "View", walking: Points) -> Points:
        """Return a row of the near and the far side of each return in reach that is no part of a walker."""
        sides = np.column_stack([self.near_sides, self._far_sides])
        sides = sides[np.abs(self.near_sides - self.origin) < self._trusted.reach]
        if len(walking):
            new = np.flatnonzero(before.covers(sides[:, 1])[1])
            beside = np.abs(sides[new, :1] - walking[:: len(walking) // 50 + 1]).min(axis=1) < PERSON
            sides = np.delete(sides, new[beside], axis=0)
        return np.asarray(sides)

    def would_show(self, sides: Points) -> Mask:
        """Tell which of those rows, from an earlier view, it would see again if the thing still stood."""
        depths = np.minimum(np.maximum(self._most, np.roll(self._most, -1)), self._trusted.reach)
        return self._nearer_than(depths, sides[:, 0])[1] & self.covers(sides[:, 1])[0]

    def _nearer_than(self, depths: Floats, places: Points) -> tuple[Mask, Mask]:
        seen, fan = (places - self.origin) / self._facing, self._fan
        steps, last = (np.arctan2(seen.imag, seen.real) - fan.angles[0]) / fan.step, len(fan.angles) - 1
        if fan.all_round:
            beam, within = np.floor(steps).astype(int), np.full(len(steps), True)
        else:  # the outermost beams are in view too, or what they once met could never be forgotten
            beam, within = steps.clip(0, last - 1).astype(int), np.abs(steps - last / 2) < last / 2 + ROUNDING
        if (hidden := self._trusted.lidar.hidden).any():  # the robot's own shadow is a blind side
            within &= ~(hidden.take(beam, mode="wrap") | hidden.take(beam + 1, mode="wrap"))
        return within, within & (np.abs(seen) < depths.take(beam, mode="wrap"))
