"""One zone of the collision monitor: its shape at a command, and how much of that command it lets through."""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from brakelab.common.arrays import Floats, Integers
from brakelab.common.geometry import STANDSTILL, Points, Twist
from brakelab.ros.nav2.releases import Release
from brakelab.ros.nav2.settings import BandSettings, ZoneSettings

AT_A_TIME = 500  # points in one test: fewer cost more calls, and more cost work past the first hit
DENT = 1e-3  # m²: about a quarter of a leg's cross-section


@dataclass(frozen=True, eq=False)
class Shape:
    """A polygon, or without `corners` a circle about the origin. `name` is its key in the file."""

    name: str
    corners: list[tuple[float, float]]
    radius: float = 0.0
    band: BandSettings | None = None  # the commands that choose it, if not all

    @cached_property
    def outline(self) -> shapely.Polygon | shapely.MultiPolygon:
        """The shape as a polygon."""
        outline = shapely.Polygon(self.corners) if self.corners else shapely.Point(0, 0).buffer(self.radius)
        shapely.prepare(outline)
        return outline

    @cached_property
    def reach(self) -> float:
        """How far it extends from the origin, in m."""
        return max((math.hypot(*corner) for corner in self.corners), default=self.radius)

    @cached_property
    def dented(self) -> bool:
        """Whether it is far enough from convex for a leg to stand in the dent."""
        return bool(self.outline.convex_hull.area - self.outline.area > DENT)

    def holds(self, points: Points) -> NDArray[np.bool_]:
        """Tell which points lie inside."""
        if not self.corners:
            return np.abs(points) < self.radius
        return np.asarray(shapely.contains_xy(self.outline, points.real, points.imag))


@dataclass(frozen=True, eq=False)
class Zone:
    """One of the monitor's `polygons`. It acts on `min_points` or more from its `sources`."""

    name: str
    settings: ZoneSettings
    shapes: list[Shape]
    sources: list[str]
    min_points: int
    release_of_nav2: Release

    @property
    def trigger(self) -> int:
        """On how many commands in a row it must hold enough points before it acts."""
        return 1 if self.settings.action_type == "approach" else self.settings.trigger_consecutive_points

    @property
    def release(self) -> int:
        """On how many commands in a row it must hold too few before it lets go."""
        return 1 if self.settings.action_type == "approach" else self.settings.release_consecutive_points

    @cached_property
    def by_magnitude(self) -> bool:
        """Whether its bands bound the speed's magnitude, and not its signed x."""
        return self.settings.holonomic and self.release_of_nav2.bands_by_magnitude

    @cached_property
    def limits_axes_apart(self) -> bool:
        """Whether it clamps speed and turn each alone, where other zones scale the whole command."""
        return self.settings.action_type == "limit" and self.release_of_nav2.limits_axes_apart

    def shape_for(self, command: Twist) -> Shape | None:
        """Return the first shape that covers a command, if any does."""
        x, y, turn = command
        speed, direction = math.hypot(x, y) if self.by_magnitude else x, math.atan2(y + 0.0, x + 0.0)
        return next(
            (
                each
                for each in self.shapes
                if not each.band or self._covers(each.band, speed, turn, direction)
            ),
            None,
        )

    def shape_numbers(self, commands: Floats) -> Integers:
        """Return the index of `shape_for`, or -1 for none, for each column of an array of commands."""
        x, y, turn = commands
        speed, direction = np.hypot(x, y) if self.by_magnitude else x, np.arctan2(y + 0.0, x + 0.0)
        numbers = np.full(len(x), -1)
        for number, shape in reversed([*enumerate(self.shapes)]):
            numbers[self._covers(shape.band, speed, turn, direction) if shape.band else ...] = number
        return numbers

    def _covers(self, band: BandSettings, speed: Any, turn: Any, direction: Any) -> Any:
        """Tell it for one command, or for arrays of them."""
        within = (band.linear_min <= speed) & (speed <= band.linear_max)
        within &= (band.theta_min <= turn) & (turn <= band.theta_max)
        if not self.settings.holonomic:
            return within
        after, before = direction >= band.direction_start_angle, direction <= band.direction_end_angle
        return within & (
            after | before if band.direction_start_angle > band.direction_end_angle else after & before
        )

    def hit(self, shape: Shape, points: Points) -> bool:
        """Tell whether a shape holds enough points."""
        return (
            len(points) >= self.min_points and int(np.count_nonzero(shape.holds(points))) >= self.min_points
        )

    def held(self, command: Twist) -> Twist:
        """Return what is left of a command while the zone holds enough points."""
        settings, (x, y, turn) = self.settings, command
        if settings.action_type == "slowdown":
            along = around = min(settings.slowdown_ratio, 1.0)
        elif settings.action_type == "limit":
            along = (
                settings.linear_limit / speed if (speed := math.hypot(x, y)) > settings.linear_limit else 1
            )
            around = settings.angular_limit / abs(turn) if abs(turn) > settings.angular_limit else 1
            if not self.limits_axes_apart:
                along = around = min(along, around)
        else:
            return STANDSTILL
        return Twist(x * along, y * along, turn * around)

    def share(self, shape: Shape, command: Twist, points: Points) -> float:
        """Return the share of a command's size that this zone lets through once triggered, from 0 to 1."""
        action = self.settings.action_type
        if not self.hit(shape, points):
            if action != "approach" or len(points) < self.min_points:
                return 1.0
            return self._time_to_collision(shape, command, points) / self.settings.time_before_collision
        if action in ("stop", "approach"):
            return 0.0
        return math.hypot(*self.held(command)) / math.hypot(*command) if any(command) else 1.0

    def look_ahead(self, command: Twist, points: Points) -> Points:
        """Return the points as an approach zone expects them after each of its steps, a row for each."""
        step = self.settings.simulation_time_step
        turns = np.exp(1j * command[2] * step * np.arange(len(self._times)))
        places = np.cumsum(complex(*command[:2]) * step * turns)
        return np.asarray(
            (points - places[:, None]) * (turns * cmath.rect(1, command[2] * step)).conj()[:, None]
        )

    @cached_property
    def _times(self) -> list[float]:
        times = [0.0]  # summed step by step, since the rounding decides whether the last one counts
        while (time := times[-1] + self.settings.simulation_time_step) <= self.settings.time_before_collision:
            times.append(time)
        return times

    def _time_to_collision(self, shape: Shape, command: Twist, points: Points) -> float:
        travel = math.hypot(*command[:2]) * (self._times[-1] + self.settings.simulation_time_step)
        near = points[np.abs(points) <= shape.reach + travel]
        if len(near) >= self.min_points:
            ahead = self.look_ahead(command, near)
            # The exact test is slow, so it takes only the steps that come within reach, a few at a time.
            steps = np.flatnonzero((np.abs(ahead) <= shape.reach + 1e-9).sum(axis=1) >= self.min_points)
            for first in range(0, len(steps), count := AT_A_TIME // len(near) + 1):
                some = steps[first : first + count]
                if len(hits := some[shape.holds(ahead[some]).sum(axis=1) >= self.min_points]):
                    return self._times[int(hits[0])]
        return self.settings.time_before_collision
