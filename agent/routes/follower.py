"""A plain path follower, which knows nothing of what is in its way."""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from brakelab.common.geometry import Outline, Pose, as_points
from brakelab.worlds import World
from brakelab.worlds.scene_keys import Scene

LOOK_TIME = 0.6  # s of travel by which the point that it aims at runs further ahead; more cuts corners
PIVOT = 1.0  # rad of bearing beyond which it turns on the spot; more swings wide, and less stops often
BEND_SHARE = 0.8  # of `max_turn_rate`, which leaves some for corrections
MOST_SAMPLES = 200_000  # of a route, which bounds the memory of a very long one


class Plan:
    """A route as evenly spaced places, each with the speed that its bends and its end allow."""

    def __init__(
        self, scene: Scene, look: float, top_speed: float, turn_rate: float, acceleration: float
    ) -> None:
        corners = as_points(scene.route)
        along = np.append(0, np.abs(np.diff(corners)).cumsum())
        self.length, self.look = float(along[-1]), look
        count = min(math.ceil(self.length / look * 20), MOST_SAMPLES)
        self.step = self.length / count
        self.places = np.interp(np.arange(count + 1) * self.step, along, corners)
        legs = np.diff(corners)[np.diff(along) > 0]
        leg_at = np.searchsorted(np.abs(legs).cumsum()[:-1], np.arange(count + 1) * self.step, "right")
        self.directions = (legs / np.abs(legs))[leg_at]

        indices, span = np.arange(count + 1), math.ceil(look / self.step)
        before, after = (self.directions.take(indices + shift, mode="clip") for shift in (-span, span))
        # Looking further ahead at speed, it rounds a bend about half as widely again.
        radii = 3 * look / np.maximum(np.abs(np.angle(after / before)), 1e-12)
        squares = np.minimum(
            np.minimum(top_speed, BEND_SHARE * max(turn_rate, 1e-6) * radii) ** 2, 2 * acceleration * radii
        )
        squares[-1] = 0
        # It slows down at half the rate at which it speeds up.
        gained = acceleration * self.step * indices
        reachable = np.minimum.accumulate((squares + gained)[::-1])[::-1] - gained
        self.speeds = np.sqrt(reachable).clip(max=top_speed)


_plan = lru_cache(maxsize=2)(Plan)


class Follower:
    """Pure pursuit: it steers along the arc to a point a little way ahead on the route.

    A robot with a tightest `curvature` (1/m) looks as far ahead as its turning radius, and never spins.
    """

    def __init__(
        self, world: World, scene: Scene, footprint: Sequence[Sequence[float]], curvature: float | None = None
    ) -> None:
        self._tightest = curvature or math.inf
        robot, size = world.robot, max(Outline.of(footprint).radius, 1 / self._tightest)
        self._plan = _plan(scene, size, robot.max_speed, robot.max_turn_rate, robot.max_acceleration)
        self._near, self._sharpest, self._index = world.task.near, robot.max_turn_rate, 0
        self.length, self.progress = self._plan.length, 0.0  # m along the route
        self.start = Pose.at(complex(*scene.route[0]), cmath.phase(self._plan.directions[0]))
        self.finished = False  # once the robot has come near the end

    def command(self, pose: Pose, speed: float) -> tuple[float, float]:
        """Note how far the robot has come, and return the speed (m/s) and turn rate (rad/s) to go on with."""
        plan, look = self._plan, self._plan.look + LOOK_TIME * abs(speed)
        off_route = self._locate(pose.place, look)
        self.finished |= self.length - self.progress <= self._near and off_route <= self._near + look
        if self.finished:
            return 0.0, 0.0
        index = min(round((self.progress + look) / plan.step), len(plan.places) - 1)
        goal = complex(plan.places[index])
        if off_route <= look:  # aim through the end, so that the last steps stay calm
            goal += complex(plan.directions[index]) * max(self.progress + look - self.length, 0.0)
        distance, bearing = cmath.polar(pose.to_local(goal))
        if abs(bearing) > PIVOT and self._tightest == math.inf:
            return 0.0, math.copysign(min(self._sharpest, PIVOT / LOOK_TIME), bearing)
        curvature = 2 * math.sin(bearing) / max(distance, plan.look / 2)
        if abs(curvature) > self._tightest or abs(bearing) > PIVOT:
            curvature = math.copysign(self._tightest, bearing)
        wanted = float(plan.speeds[min(self._index, len(plan.speeds) - 2)])
        if self._sharpest and wanted * abs(curvature) > self._sharpest:
            wanted = self._sharpest / abs(curvature)
        return wanted, min(max(wanted * curvature, -self._sharpest), self._sharpest)

    def _locate(self, place: complex, look: float) -> float:
        """Move on to the nearest place just ahead, so that a route may cross itself. Return its distance."""
        plan, window = self._plan, math.ceil(look / self._plan.step)
        while True:
            nearest = int(np.abs(plan.places[self._index : self._index + window + 1] - place).argmin())
            self._index += nearest
            if nearest < window:
                break
        offset = complex((place - plan.places[self._index]) / plan.directions[self._index])
        along = self._index * plan.step + min(offset.real, plan.step)
        self.progress = min(max(self.progress, along), self.length)
        return abs(offset)
