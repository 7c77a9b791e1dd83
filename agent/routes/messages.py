"""What a policy sees on a route, and what it answers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from brakelab.agent.routes.site import Site
from brakelab.common.arrays import Floats
from brakelab.common.geometry import Pose, Twist
from brakelab.sim.sensors.scan import Scan


class RouteObservation(NamedTuple):
    """What a policy sees on a route. It has all that an `Observation` has, so their policies run here."""

    speed: float  # m/s, in the units of the commands; negative in reverse
    time: float  # s since the episode began
    age: float  # s since the oldest of the scans was taken
    max_speed: float  # m/s
    wheel_speed: float  # m/s of the driven tyres: too low in a skid
    known: Mapping[str, float]  # the value of each key in `task.known`
    turn_rate: float  # rad/s, positive to the left
    command: tuple[float, float]  # the speed and turn rate that the path follower asks for
    pose: Pose  # x, y and heading in the scene
    scans: tuple[Scan, ...]  # the latest of each lidar
    footprint: Sequence[tuple[float, float]]  # the robot's corners
    others: tuple[Scan, ...] = ()  # the latest of each depth camera and range sensor, for Nav2's monitor
    site: Site = Site()  # the map of the walls, and what is declared of the place
    sideways_speed: float = 0.0  # m/s to the left, of a holonomic robot

    @property
    def task(self) -> str:
        """The task's name, for a policy that plays several."""
        return "route"

    @property
    def twist(self) -> Twist:
        """The robot's velocity as it measures it."""
        return Twist(self.speed, self.sideways_speed, self.turn_rate)

    @property
    def distance(self) -> float:
        """The metres from the bumper to the nearest return straight ahead, within the robot's width."""
        xs, ys = zip(*self.footprint, strict=True)
        x, y = np.concatenate([scan.points(self.pose) for scan in self.scans]).T
        farthest = max(scan.farthest for scan in self.scans)
        return float(x[(x > 0) & (min(ys) <= y) & (y <= max(ys))].min(initial=farthest) - max(xs))


class WatchedZone(NamedTuple):
    """A zone that a policy watched, for the pictures."""

    name: str
    corners: Floats  # (x, y) of each, in the robot's frame
    acting: bool  # something in it changed the command


class Command(NamedTuple):
    """A command, and the zones behind it."""

    speed: float
    turn_rate: float
    zones: Sequence[WatchedZone] = ()
    sideways_speed: float = 0.0

    @property
    def twist(self) -> Twist:
        """The command itself."""
        return Twist(self.speed, self.sideways_speed, self.turn_rate)


def slowed(command: tuple[float, float], limit: float) -> tuple[float, float]:
    """Return a command held to a speed along the same arc. A limit of 0 also stops a turn on the spot."""
    speed, turn_rate = command
    if limit <= 0:
        return 0.0, 0.0
    return command if speed <= limit else (limit, turn_rate * limit / speed)
