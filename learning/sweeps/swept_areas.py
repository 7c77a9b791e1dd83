"""The floor that a robot may cover, at one risk, when it stops from any command in a band."""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brakelab.common.arrays import Floats
from brakelab.common.defaults import MIN_RISK
from brakelab.common.errors import InputError
from brakelab.common.geometry import Points, Range, Twist, arcs, as_points, composed
from brakelab.learning.bound.speed_bound import check_risk
from brakelab.learning.sweeps.command_grid import STEERING
from brakelab.learning.sweeps.pose_regions import (
    ANGLE_STEP,
    CHORD_ERROR,
    MIRROR,
    covered_points,
)
from brakelab.learning.sweeps.sideways_areas import SidewaysAreas
from brakelab.learning.sweeps.sweep_claims import sweep_claim
from brakelab.learning.sweeps.sweep_summary import CommandSweep, Sweeps

MOST_CORNERS = 12
FINEST = 0.004  # m: how closely a polygon first tries to follow an area
STANDING = 1e-6 * np.r_[np.eye(3), -np.eye(3)]  # the poses of a robot at rest, with a little volume


class Piece(NamedTuple):
    """The part of a range, from `low` to `high`, between the `inner` and `outer` lines of the grid."""

    inner: float
    outer: float
    low: float
    high: float


class SweptAreas:
    """Areas that a stop leaves with a chance of at most `risk`, at every command that they are asked for.

    `speeds` (m/s) and `turn_rates` (rad/s) are the ascending lines of the measured grid, with both signs.
    Keeping only a `part` of the risk keeps all of it among any stops that make up that part. `sideways`
    has the areas of a holonomic robot's other commands, if those were measured.
    """

    def __init__(self, sweeps: Sweeps, risk: float, part: float = 1.0) -> None:
        check_risk(risk)
        risk = max(risk * part, MIN_RISK)
        self.risk, self.evidence, self.speeds = risk, sweeps.evidence, list(sweeps.speeds)
        self.turn_rates = [-each for each in sweeps.turn_rates[:0:-1]] + list(sweeps.turn_rates)
        self._curvature, usable, aside = sweeps.curvature, list[CommandSweep](), {}
        # A car that is told to spin stands still.
        self._regions = {(0.0, turn): STANDING for turn in (self.turn_rates if self._curvature else [0.0])}
        for each in sweeps.commands:
            left = each.region(risk, sweeps.significance, sweeps.evidence.count, sweeps.scatter, part)
            if each.sideways:
                aside[Twist(each.speed, each.sideways, each.turn_rate)] = left
                usable += [each] * (left is not None)
            elif left is not None:
                usable.append(each)
                self._regions[each.speed, -each.turn_rate] = left * MIRROR
                self._regions[each.speed, each.turn_rate] = (
                    left if each.turn_rate else np.r_[left, left * MIRROR]
                )
        # Straight stops that were bent to stand in for the gentlest turn.
        self._bent = {
            (each.speed, side * STEERING)
            for each, side in product(usable, (1, -1))
            if each.carried and each.speed and each.turn_rate == STEERING and not each.sideways
        }
        self.sideways = SidewaysAreas(aside, self._regions) if aside else None
        self.claim = sweep_claim(sweeps, usable, risk)

    @property
    def proven(self) -> bool:
        """Whether the stops prove the risk."""
        return self.claim.proven

    def allows(self, speeds: Range, turn_rates: Range) -> bool:
        """Whether the robot is known to stop upright from every command in these ranges."""
        ranges = ((speeds, self.speeds), (turn_rates, self.turn_rates))
        within = all(lines[0] <= low <= high <= lines[-1] for (low, high), lines in ranges)
        return within and all(self._is_open(*cell) for cell in self._cells(speeds, turn_rates))

    def area(
        self,
        corners: ArrayLike,
        speeds: Range,
        turn_rates: Range,
        reaction_time: float = 0.0,
        margin: float = 0.0,
    ) -> Floats | None:
        """Return a convex polygon around a footprint's `corners` (m) as it stops from any of these commands.

        The robot first drives on for the `reaction_time` (s), and a `margin` (m) is kept all round.
        There is none unless the stops allow every command in the ranges.
        """
        if not self.allows(speeds, turn_rates):
            return None
        return polygon_around(self.poses(speeds, turn_rates, reaction_time), as_points(corners), margin)

    def poses(self, speeds: Range, turn_rates: Range, reaction_time: float = 0.0) -> Floats:
        """Return poses whose blends hold the reaction and stop from each allowed command in these ranges."""
        if not 0 <= reaction_time * self.turn_rates[-1] <= math.tau:
            raise InputError(
                f"In a `reaction_time` of {reaction_time:g} s the robot would turn full circle. Give seconds."
            )
        found = [STANDING]
        if self._curvature:  # it may turn less than it is told
            tightest = self._curvature * max(speeds[0], -speeds[1], 0.0)
            turn_rates = min(turn_rates[0], tightest), max(turn_rates[1], -tightest)
        for along, around in self._cells(speeds, turn_rates):
            if self._is_open(along, around):
                turns = _steps(around.low, around.high, reaction_time)
                twists = np.unique(np.add.outer([along.low, along.high], 1j * turns))[:, None]
                reacting = arcs(twists.real, twists.imag, _steps(0, reaction_time, abs(turns).max()))
                found += [reacting, composed(reacting[:, -1:], self._stops(along, around, twists))]
        return np.concatenate([each.reshape(-1, 3) for each in found])

    def poses_from(self, twists: Floats, seconds: float) -> Floats:
        """Return the same for each allowed command within an outline, given as columns of `twists`.

        The robot first drives on for so many `seconds`. A negative time takes off part of the brake's delay,
        but never takes the robot back past its start.
        """
        found, (speeds, _, turns) = [STANDING], twists
        for along, around in self._cells((speeds.min(), speeds.max()), (turns.min(), turns.max())):
            beyond = ((speeds - along.inner) * along.outer >= 0) & (
                (turns - around.inner) * around.outer >= 0
            )
            clipped = speeds.clip(along.low, along.high) + 1j * turns.clip(around.low, around.high)
            if self._is_open(along, around) and len(own := np.unique(clipped[beyond])[:, None]):
                stops = self._stops(along, around, own, blended=True)
                moved = composed(arcs(own.real, own.imag, seconds), stops)
                way = np.sign([along.outer, 0, around.outer])
                start = np.minimum(way * stops, 0)
                found.append(np.where(way * moved < start, way * start, moved).reshape(-1, 3))
        return np.concatenate(found)

    def extent(self, speed: float, turn_rate: float) -> Floats | None:
        """Return how far a stop from a command on the grid goes in x, y (m) and heading (rad), unsigned."""
        region = self._regions.get((speed, turn_rate))
        return None if region is None else np.asarray(abs(region).max(axis=0))

    def _stops(self, along: Piece, around: Piece, twists: Points, *, blended: bool = False) -> Floats:
        """Scale the regions of a cell's four commands to each of a column of twists within it.

        If `blended`, the faster reaches no farther than the line between the two, as a stop grows convexly.
        """
        scaled, ones = [], np.ones(twists.shape)
        for grid_speed, grid_turn in product({along.inner, along.outer}, {around.inner, around.outer}):
            faster = twists.real / grid_speed if grid_speed else ones
            # A robot that spins out does so from the gentlest turn, so that one is not scaled down.
            sharper = np.tile(twists.imag / grid_turn if around.inner else ones, 2)
            if grid_turn == around.inner and (grid_speed, grid_turn) in self._bent:
                # Its bend is a guess that errs far, so it is not scaled past that of the measured turn.
                own, measured = (abs(self._regions[grid_speed, each]).max(axis=0)[1:] for each in around[:2])
                sharper = np.minimum(sharper, np.maximum(measured / own, 1))
            scales = np.hstack([faster, faster * sharper[:, :1], sharper[:, 1:]])
            if blended and grid_speed != along.inner:
                slow, fast = (abs(self._regions[each, grid_turn]).max(axis=0) for each in along[:2])
                share = (twists.real - along.inner) / (along.outer - along.inner)
                between = (slow / fast).clip(max=1) * (1 - share) + share
                scales = np.minimum(scales, between * np.hstack([ones, sharper]))
            scaled.append(self._regions[grid_speed, grid_turn] * scales[:, None])
        return np.concatenate(scaled, axis=1)

    def _cells(self, speeds: Range, turn_rates: Range) -> Iterator[tuple[Piece, Piece]]:
        return product(_pieces(self.speeds, *speeds), _pieces(self.turn_rates, *turn_rates))

    def _is_open(self, along: Piece, around: Piece) -> bool:
        return all(command in self._regions for command in product(along[:2], around[:2]))


def polygon_around(poses: Floats, corners: Points, margin: float) -> Floats:
    """Return a convex anticlockwise polygon, to the mm, a `margin` around a footprint at blends of poses."""
    points, slack = covered_points(poses, corners)
    return polygon_beyond(points, margin + slack + CHORD_ERROR * float(np.hypot(*poses[:, :2].T).max()))


def polygon_beyond(points: Floats, margin: float) -> Floats:
    """Return a convex anticlockwise polygon, to the mm, a `margin` (m) around some (x, y) points."""
    import shapely

    hull, spare = shapely.LineString(points).convex_hull, margin + 0.001  # for rounding, too
    box = shapely.box(*np.add(hull.bounds, spare * np.array([-1, -1, 1, 1])))
    # Simplifying cuts corners by its tolerance, and a buffer's arcs are chords, so both are added first.
    tolerance = FINEST
    while True:
        # As an open line, since a ring also loses its first point, and may then be cut twice as deep.
        edge = shapely.LineString(shapely.get_coordinates(hull.buffer(1.015 * (spare + tolerance)))[:-1])
        polygon = edge.simplify(tolerance, preserve_topology=False).convex_hull & box
        outline = shapely.LineString(shapely.get_coordinates(polygon).round(3)).convex_hull
        if shapely.get_num_coordinates(outline) <= MOST_CORNERS + 1:
            return np.asarray(shapely.get_coordinates(shapely.orient_polygons(outline))[:-1] + 0.0)
        tolerance *= 1.4


def _pieces(lines: list[float], low: float, high: float) -> list[Piece]:
    """Cut a range at the lines of the grid. One value on a line needs nothing beside that line."""
    low, high = (min(max(end, lines[0]), lines[-1]) for end in (low, high))
    if low == high and low in lines:
        return [Piece(low, low, low, low)]
    crossed = ((first, second) for first, second in pairwise(lines) if first < high and low < second)
    return [
        Piece(min(ends, key=abs), max(ends, key=abs), max(ends[0], low), min(ends[1], high))
        for ends in crossed
    ]


def _steps(low: float, high: float, turning: float) -> Floats:
    """Return values so close that the heading, which changes by `turning` per unit, differs little."""
    return np.linspace(low, high, 2 + int((high - low) * turning / ANGLE_STEP))
