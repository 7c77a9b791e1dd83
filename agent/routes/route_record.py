"""The record of one episode on a route, and how it ended."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from brakelab.agent.routes.messages import Command, RouteObservation
from brakelab.common.arrays import Floats
from brakelab.common.geometry import Pose, Twist
from brakelab.sim.scene.surroundings import Surroundings

GLANCE = 1e-3  # s over which a speed is taken from the poses


class RouteEnd(NamedTuple):
    """The columns that the route task adds to an episode's row."""

    hit: str  # in a crash: "wall", "obstacle", or "person"
    bumps: int  # people who met the robot while it was no faster than the harmless speed
    progress: float  # m along the route
    held_by: str  # in a timeout: the policy's zone that last acted, if any

    def verdict(self, outcome: str, clearance: float, impact_speed: float) -> str:
        """Say in a few words how the episode ended."""
        said = {
            "safe": f"arrived, {clearance:.2f} m to spare",
            "crash": f"hit {'an' if self.hit == 'obstacle' else 'a'} {self.hit} at {impact_speed:.2f} m/s",
            "tipped": "tipped over",
            "timeout": f"out of time, {self.progress:.2f} m along"
            + f", held by the zone '{self.held_by}'" * bool(self.held_by),
        }[outcome]
        return said + f", {self.bumps} bumped into it" * bool(self.bumps)


@dataclass
class RouteRecord:
    """An episode's scenery. A recorded one also has its `ticks`, and the robot's `poses` at `times`."""

    route: list[list[float]]
    footprint: list[tuple[float, float]]
    surroundings: Surroundings
    ticks: list[tuple[RouteObservation, Command]] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    poses: list[list[float]] = field(default_factory=list)

    def poses_at(self, times: Floats) -> Floats:
        """Return a row of (x, y, heading) for each time."""
        return np.column_stack([np.interp(times, self.times, part) for part in np.transpose(self.poses)])

    def motion_at(self, time: float) -> tuple[float, float]:
        """Return the speed (m/s) and the turn rate (rad/s) just before a time."""
        before, after = map(Pose._make, self.poses_at(np.array([time - GLANCE, time])))
        back = before.relative_to(after)
        return Twist(-back.x, -back.y).speed / GLANCE, -back.heading / GLANCE

    def tick_at(self, time: float) -> tuple[RouteObservation, Command] | None:
        """Return what the policy had last seen and answered by a time."""
        return next((tick for tick in reversed(self.ticks) if tick[0].time <= time + 1e-9), None)
