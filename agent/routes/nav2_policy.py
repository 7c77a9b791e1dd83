"""A Nav2 parameter file as a policy, between the path follower and the base."""

import shapely

from brakelab.agent.nav2_nodes.chain import Nav2Chain, Nav2Setup
from brakelab.agent.routes.messages import Command, Outline, RouteObservation


class Nav2Policy:
    """Passes the follower's command through the file's velocity smoother and collision monitor."""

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
        self._chain = Nav2Chain(self._setup)

    def __call__(self, observation: RouteObservation) -> Command:
        """Return what the base is told."""
        speed, turn_rate = self._within_limits(*observation.command)
        scans = {scan.topic: scan for scan in observation.scans}
        odometry = (observation.speed, 0.0, observation.turn_rate)
        speed, _, turn_rate = self._chain.step(
            observation.time, (speed, 0.0, turn_rate), observation.pose, odometry, scans
        )
        monitor = self._chain.monitor
        names = [shape.name for shape in monitor.shapes.values()]
        return Command(
            speed, turn_rate, [Outline(name, self._corners[name], name == monitor.acting) for name in names]
        )

    def _within_limits(self, speed: float, turn_rate: float) -> tuple[float, float]:
        """Keep the arc, as a controller does that is set to the smoother's limits. A clamp would bend it."""
        smoother = self._setup.smoother
        sharpest = smoother.max_velocity[2] if turn_rate > 0 else -smoother.min_velocity[2]
        pairs = ((speed, smoother.max_velocity[0]), (abs(turn_rate), sharpest))
        share = min((limit / value for value, limit in pairs if value > limit > 0), default=1.0)
        return speed * share, turn_rate * share
