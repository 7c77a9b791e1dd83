"""Where one person walks: through waypoints, out of the robot's way, or to meet it. Walls end any step."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from brakelab.common.geometry import Pose
from brakelab.sim.scene.walls import Walls
from brakelab.worlds.scene_keys import Behaviour

NOTICE = 2.0  # m ahead of the robot within which someone steps aside; more clears its way sooner
BERTH = 0.5  # m that they then leave beside it, if the walls allow
LINGER = 1.0  # s that they stay aside; less has them step back into its way
LEAD = 2.0  # s by which an adversary aims ahead of the robot at most; more is fooled by its braking
STRIDE = 0.5  # s of walking over which an adversary looks for a way round a wall; more sees past wider ones
SWERVES = np.exp(1j * np.radians(np.arange(-90, 91, 15)))  # the directions that it tries


class Disc(NamedTuple):
    """A standing obstacle, or with a speed a person. The fields are the keys of `[[scene.people]]`."""

    x: float
    y: float
    radius: float
    heading: float = 0.0  # degrees
    speed: float | None = None
    distance: float = 10_000.0
    start: float = 0.0
    after: float = 0.0
    pause: float = 0.0
    waypoints: Sequence[Sequence[float]] | None = None
    behaviour: Behaviour = "heedless"


class RobotInSight(NamedTuple):
    """What people see of the robot."""

    pose: Pose
    velocity: complex  # m/s, in the scene's frame
    radius: float  # m


class Walk:
    """A person is at these `places` at these `times` (s), and goes straight from each to the next."""

    def __init__(self, disc: Disc, walls: Walls) -> None:
        self.disc, self._walls, origin = disc, walls, complex(disc.x, disc.y)
        self.speed = disc.speed or 0.0
        self.times, self.places, self._sets_off = [0.0], [origin], math.inf
        straight_on = Pose.at(origin, math.radians(disc.heading)).to_world(complex(disc.distance))
        goals = [complex(*each) for each in disc.waypoints or ()] or [straight_on]
        self._goals = [(goal, math.inf) for goal in goals]  # each with the time at which it is reached

    @property
    def planned(self) -> bool:
        """Whether no cue can change their plans any more."""
        return self._sets_off < math.inf and self.disc.behaviour == "heedless"

    def leg(self, time: float) -> tuple[float, float, complex, complex]:
        """Return when the straight leg at this time begins and ends, with its start and its velocity."""
        times, places, end = self.times, self.places, bisect_right(self.times, time)
        if end == len(times):
            return times[-1], math.inf, places[-1], 0j
        velocity = (places[end] - places[end - 1]) * (1 / (times[end] - times[end - 1]))
        return times[end - 1], times[end], places[end - 1], velocity

    def cue(self, progress: float, time: float, robot: RobotInSight | None) -> None:
        """Tell them how far (m) the robot has come by a time, and where it is."""
        disc = self.disc
        if self._sets_off == math.inf and progress >= disc.after:
            self._sets_off = time + disc.start
            if disc.behaviour != "adversary":
                self._go_on(time, self._sets_off)
        if robot and disc.behaviour == "adversary" and time >= self._sets_off:
            self._meet(time, robot)
        elif robot and disc.behaviour == "steps_aside":
            self._step_aside(time, robot)

    def _meet(self, time: float, robot: RobotInSight) -> None:
        here, speed = self._halt(time), self.speed
        aim = robot.pose.place + robot.velocity * min(abs(robot.pose.place - here) / speed, LEAD) - here
        steps = self._walls.room(here, aim * min(speed * STRIDE / abs(aim), 1) * SWERVES, self.disc.radius)
        self._step(steps[np.abs(aim - steps).argmin()])

    def _step_aside(self, time: float, robot: RobotInSight) -> None:
        seen = robot.pose.to_local(complex(np.interp(time, self.times, self.places)))
        lane = robot.radius + self.disc.radius + BERTH
        if not (0 < seen.real < robot.radius + NOTICE and abs(seen.imag) < lane):
            return
        sides = robot.pose.to_world(seen.real + 1j * lane * np.array([1, -1]))
        here = self._halt(time)
        steps = self._walls.room(here, sides - here, self.disc.radius)
        # The side on which the walls let them get farther out, and else the nearer one.
        self._step(steps[np.lexsort([np.abs(steps), np.abs(sides - here - steps).round(2)])[0]])
        if self._sets_off < math.inf:
            self._go_on(time, max(self.times[-1] + LINGER, self._sets_off))

    def _go_on(self, now: float, time: float) -> None:
        """From a time on, visit the goals that they have not reached by `now`."""
        self._halt(time)
        goals, self._goals = [goal for goal, reached in self._goals if reached > now], []
        for goal in goals:
            here = self.places[-1]
            self._step(self._walls.room(here, np.array([goal - here]), self.disc.radius)[0])
            self._goals.append((goal, self.times[-1]))
            self._halt(self.times[-1] + self.disc.pause)

    def _halt(self, time: float) -> complex:
        """Drop their plans from a time on, and return where they then stand."""
        here, kept = complex(np.interp(time, self.times, self.places)), bisect_left(self.times, time)
        self.times[kept:], self.places[kept:] = [time], [here]
        return here

    def _step(self, step: complex) -> None:
        if step:
            self.times.append(self.times[-1] + abs(step) / self.speed)
            self.places.append(self.places[-1] + step)
