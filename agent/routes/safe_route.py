"""The `safe` policy on a route: the fastest command whose stop lies in floor that is seen to be free."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from brakelab.agent.routes.messages import Command, RouteObservation, WatchedZone, slowed
from brakelab.agent.routes.scan_views import TrustedRanges
from brakelab.agent.routes.seen_floor import SeenFloor
from brakelab.agent.routes.stop_zones import StopZone, StopZones
from brakelab.agent.routes.unseen_things import START_ROOM, SitePlan, polygon
from brakelab.common.geometry import Outline, as_pairs
from brakelab.learning import SweptAreas
from brakelab.sim.sensors.source import Source
from brakelab.worlds import World
from brakelab.worlds.distributions import quantile

SENSOR_SHARE = 0.1  # of the risk; the margins for the sensors grow only slowly as it shrinks
CREEP = 0.2  # of the top speed, at which it drives straight on from a start that it cannot see all around
WALKING_SPEED = 1.6  # m/s, the speed of approach in ISO 13855


class SafeRoute:
    """Commands only what leaves room for a stop ordered at the next tick, and otherwise stops now.

    It knows the world's lidars and control rate, as an engineer would from the data sheets. It does not know
    the episode's conditions, and of the scene it knows only its `site`.
    """

    def __init__(
        self,
        areas: SweptAreas,
        world: World,
        lidars: Sequence[Source],
        footprint: Sequence[Sequence[float]],
        risk: float,
    ) -> None:
        self._trusted = [TrustedRanges(world, lidar, risk * SENSOR_SHARE) for lidar in lidars]
        self.size, period = Outline.of(footprint).radius, 1 / world.task.control_rate
        beam_step = max(each.fan.step * each.votes for each in self._trusted)
        self._zones = StopZones(areas, footprint, period, beam_step)
        self._in_flight = math.ceil(quantile(world.brake.latency, 1 - risk * SENSOR_SHARE) / period) + 1
        self.has_blind_side = all(each.has_blind_side for each in lidars)
        self._sight = math.ceil(max(each.reach for each in self._trusted) + self.size * START_ROOM)
        self.site = SitePlan()
        self.reset()

    @property
    def assumptions(self) -> list[str]:
        """What it takes for granted, beside what the stops do."""
        said = [
            "Assumed on a route: what stands still is no thinner than the scene's thinnest thing, "
            "odometry is exact, and a robot that is changing its speed or turn stops within the "
            "sweeps of the steady commands around it.",
            "It keeps far enough from anyone whom it sees walking to be at rest before they reach it at "
            f"{WALKING_SPEED:g} m/s. It assumes that nobody steps into its way from hiding, from a blind "
            "side or from standing, and promises no risk for those who walk.",
        ]
        if len(self.site.lines.ends):
            said.append("It is told where each line of scene.walls ends, which no scan shows from end on.")
        if self.has_blind_side:
            said.append(
                "Floor on a blind side counts as free if an earlier scan showed it so, or if it lies within "
                f"{self.size * START_ROOM:.2f} m of the start and the scene puts nothing there."
            )
        return said

    def reset(self) -> None:
        """Forget the last episode."""
        self._floor: SeenFloor | None = None
        self._sent: deque[tuple[float, float]] = deque(maxlen=self._in_flight)

    def __call__(self, observation: RouteObservation) -> Command:
        """Return the command for the next control period."""
        self._floor = floor = self._floor or SeenFloor(
            self._trusted, observation.footprint, observation.pose, self.site.doubtful
        )
        floor.add(observation.scans)
        pose = observation.pose
        standing = np.append(floor.returns(), self.site.lines.near(pose.place, self._sight))
        returns, walkers = pose.to_local(standing), pose.to_local(floor.walkers())
        crowd = shapely.multipoints(as_pairs(walkers)) if len(walkers) else None
        unseen = [each for each in (self.site.start_walls, floor.doubtful) if each and self.has_blind_side]

        def is_clear(zone: StopZone, fastest: float) -> bool:
            seconds = observation.age + self._zones.stop_time(fastest) if crowd else 0.0
            return not (
                shapely.contains_xy(zone.shape, returns.real, returns.imag).any()
                or (crowd and shapely.dwithin(zone.shape, crowd, WALKING_SPEED * seconds))
                or (unseen and shapely.dwithin(unseen, polygon(pose.to_world(zone.sweep)), 0).any())
            ) and floor.is_free(pose.to_world(zone.probes))

        chosen, shown, refused = (0.0, 0.0), [], None
        hemmed_in = floor.is_by_the_start(pose.place) and any(
            each.dwithin(shapely.Point(pose[:2]), self.size) for each in unseen
        )
        for command in self._choices(observation.command, hemmed_in=hemmed_in):
            # Earlier commands are still on their way, but a lower one ends any acceleration at once.
            fastest = max(observation.speed, command[0])
            earlier = ((min(speed, fastest), turn_rate) for speed, turn_rate in self._sent)
            zone = self._zones.holding([(observation.speed, observation.turn_rate), *earlier, command])
            if zone is None or zone is refused:
                continue
            if is_clear(zone, fastest):
                chosen, shown = command, [WatchedZone("stop", zone.corners, False)]
                break
            refused = zone
        self._sent.append(chosen)
        return Command(*chosen, shown or ([WatchedZone("stop", refused.corners, True)] if refused else []))

    def _choices(self, wanted: tuple[float, float], *, hemmed_in: bool) -> Iterator[tuple[float, float]]:
        """Yield the follower's command, then ever slower ones on its arc, and then its turn alone.

        With doubtful floor beside it, it may last of all creep straight on, to floor that it has seen.
        """
        speed, turn_rate = wanted
        if speed or turn_rate:
            yield wanted
        yield from (slowed(wanted, step) for step in reversed(self._zones.speeds) if 0 < step < speed)
        spins = [step for step in self._zones.turn_rates if 0 < step * turn_rate <= turn_rate**2]
        yield from ((0.0, step) for step in sorted(spins, key=abs, reverse=True))
        if hemmed_in and turn_rate:
            steps = self._zones.speeds
            yield from ((step, 0.0) for step in reversed(steps) if 0 < step <= CREEP * steps[-1])
