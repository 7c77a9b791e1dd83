"""A Nav2 parameter file as a policy, between the path follower and the base."""

import math

import shapely

from brakelab.agent.routes.messages import Command, RouteObservation, WatchedZone
from brakelab.common.geometry import Twist
from brakelab.ros.nav2.chain import Nav2Chain
from brakelab.ros.nav2.monitor import CollisionMonitor as CollisionMonitor  # which `agent` offers to users
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.worlds.schema import AT_REST

# It asks for less after so many seconds held at rest, and for more after so many unhindered. Shorter times
# get through a narrow place sooner, but run into the monitor more often.
BACK_OFF_TIME, RECOVERY_TIME = 0.5, 2.0
BACK_OFF, MOST_BACK_OFFS = 0.7, 10  # the share of the command that each leaves; ten leave 3%


class Nav2Policy:
    """Passes the follower's command through the file's velocity smoother and collision monitor.

    The command chooses the zone, so a robot that kept asking for the same would stay stopped for good. Like
    a controller that starts from its odometry, this asks for less while the monitor holds it at rest.
    """

    def __init__(self, setup: Nav2Setup) -> None:
        self._setup = setup
        self._corners = {
            shape.name: shapely.get_coordinates(shape.outline)
            for zone in setup.monitor.zones
            for shape in zone.shapes
        }
        self.reset()

    def reset(self) -> None:
        """Start both nodes afresh."""
        self._chain, self._back_offs = Nav2Chain(self._setup), 0
        self._held = self._unhindered = 0.0  # s
        self._raised = -math.inf  # when it last asked for more

    def __call__(self, observation: RouteObservation) -> Command:
        """Return what the base is told."""
        speed, turn_rate = (
            BACK_OFF**self._back_offs * each for each in self._within_limits(*observation.command)
        )
        scans = {scan.topic: scan for scan in observation.scans + observation.others}
        odometry = observation.twist
        speed, _, turn_rate = self._chain.step(
            observation.time, Twist(speed, 0.0, turn_rate), observation.pose, odometry, scans
        )
        monitor = self._chain.monitor
        self._adapt(observation, stopped=bool(monitor.acting) and not (speed or turn_rate))
        names = [shape.name for shape in monitor.shapes.values()]
        return Command(
            speed,
            turn_rate,
            [WatchedZone(name, self._corners[name], name == monitor.acting) for name in names],
        )

    def _adapt(self, observation: RouteObservation, *, stopped: bool) -> None:
        period = self._setup.period
        at_rest = max(abs(observation.speed), abs(observation.turn_rate)) <= AT_REST
        self._held = self._held + period if at_rest else 0.0
        self._unhindered = 0.0 if stopped else self._unhindered + period
        if stopped and (self._held >= BACK_OFF_TIME or observation.time - self._raised < BACK_OFF_TIME):
            self._back_offs = min(self._back_offs + 1, MOST_BACK_OFFS)
            self._held, self._raised = 0.0, -math.inf
        elif self._back_offs and self._unhindered >= RECOVERY_TIME / self._back_offs:
            self._back_offs, self._unhindered, self._raised = self._back_offs - 1, 0.0, observation.time

    def _within_limits(self, speed: float, turn_rate: float) -> tuple[float, float]:
        """Keep the arc, as a controller does that is set to the smoother's limits. A clamp would bend it."""
        smoother = self._setup.smoother
        sharpest = smoother.max_velocity[2] if turn_rate > 0 else -smoother.min_velocity[2]
        pairs = ((speed, smoother.max_velocity[0]), (abs(turn_rate), sharpest))
        share = min((limit / value for value, limit in pairs if value > limit > 0), default=1.0)
        return speed * share, turn_rate * share
