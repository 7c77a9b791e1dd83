"""The `safe` policy on a route, which keeps to passive safety.

It allows a command only if one more tick of it, and then the proven stop, sweep only floor on which nothing
stands, and which nobody can reach while the robot is faster than the harmless speed. If it allows none, it
stops, and that is the very stop for which its last allowed command left room. So the rule holds at all times.
"""

import math
from bisect import bisect_left
from collections import deque
from functools import lru_cache
from itertools import chain

import numpy as np
import shapely

from brakelab.agent.routes.messages import Command, RouteObservation, WatchedZone
from brakelab.agent.routes.safety.free_floor import FreeFloor
from brakelab.agent.routes.safety.people_grid import PERSON_RADIUS, PeopleGrid
from brakelab.agent.routes.safety.scan_views import View
from brakelab.agent.routes.safety.stop_zones import ROUNDING, StopZone, StopZones
from brakelab.common.arrays import Floats
from brakelab.common.defaults import DEFAULT_RISK
from brakelab.common.errors import InputError
from brakelab.common.geometry import Bicycle, Twist, as_pairs, as_points
from brakelab.learning import Model
from brakelab.sim.robot.body import built_in_body
from brakelab.sim.robot.urdf.declared import with_declared
from brakelab.sim.robot.urdf.urdf_robot import read_urdf
from brakelab.sim.sensors import sources_of
from brakelab.worlds import WorldLike, load_world
from brakelab.worlds.distributions import quantile

STOP_ZONE, PEOPLE_ZONE = "stop", "people"
SENSOR_SHARE = 0.1  # of the risk; the margins for the sensors grow only slowly as it shrinks
CREEP = 0.995  # of a harmless speed that it uses; more lets the least error in its speed pass that limit
FORESIGHT = 0.22  # s by which it slows early for people; less makes it stop and go, and more is slower
STRAIGHT_ON = 0.2  # of the top speed, at which it leaves a blind start; more strays farther from the route
HEADROOM = 2  # ticks of acceleration that it asks for once held back; more makes it stop and go
ROLLING = 0.02  # m/s from which the turn rate shows the steering angle; less takes noise for it
FARTHEST = 15.0  # m within which it follows people; more lets a fast robot be faster, and takes longer
ASSUMED = (
    "Assumed on a route: the site is as declared, the map and the pose are exact, and a robot that is "
    "changing its speed or turn moves and stops as the steady commands around it allow.",
    "Assumed: a stop grows convexly with speed, and a brake that is fully on gets no stronger as it slows.",
    f"Assumed of people: each is at least {2 * PERSON_RADIUS:g} m across, and passes through no mapped wall.",
)
_zones_of = lru_cache(maxsize=12)(StopZones)  # which episodes share


class SafeRoute:
    """Lowers commands to what keeps the `risk`, by a `model` of stops in turns.

    Of the world `robot` it reads only the data sheet: the lidars and their errors, the drive's delays and
    acceleration, the speedometer's error, and the rate of the calls. All else comes with each observation.
    """

    def __init__(self, model: Model, robot: WorldLike, risk: float = DEFAULT_RISK) -> None:
        world = load_world(robot)
        body = read_urdf(world.robot).body if world.robot.urdf else built_in_body(world.robot)
        world, rare = with_declared(world, body.sensors), risk * SENSOR_SHARE
        self._areas, self._period = model.swept_areas(risk), 1 / world.task.control_rate
        self.claim = self._areas.claim.assuming(*ASSUMED)
        self._lidars = [
            (each, each.bounds(rare / 2, rare / 2 / max(world.task.time_limit * each.errors.rate, 1)))
            for each in sources_of(world, body)
            if each.kind == "scan"
        ]
        self.has_blind_side = all(lidar.has_blind_side for lidar, _ in self._lidars)
        shortest, longest = (quantile(world.brake.latency, share) for share in (rare, 1 - rare))
        self._delays = shortest, longest + quantile(world.brake.rise_time, 1 - rare)
        self._in_flight = max(math.ceil(longest / self._period), 1)  # commands that may be yet to act
        self._headroom = world.robot.max_acceleration * (longest + HEADROOM * self._period)
        self._speed_scales = [1 + quantile(world.sensor.speed_error, share) for share in (rare, 1 - rare)]
        self._steering = body.bicycle
        self.reset()

    def reset(self) -> None:
        """Forget all that it has seen and sent. The robot must then be at rest, as at the start."""
        self._views: dict[int, View] = {}  # the latest of each lidar
        self._sent: deque[Twist] = deque(maxlen=self._in_flight)
        self._angles = [0.0]  # rad between which any steering stands
        self._time, self._last_share = -math.inf, 1.0
        self.watched: list[WatchedZone] = []  # the zone behind its last answer

    def __call__(self, seen: RouteObservation) -> Command:
        """Return what it allows of the follower's command.

        If that is nothing, it tries the turn alone. Near a start that it cannot see all around, it begins a
        tight bend with that turn, which shows it the floor, and last of all drives straight on.
        """
        speed, turn_rate = seen.command
        commands = [Twist(speed, 0.0, turn_rate), Twist(turn=turn_rate)]
        radius = max(math.hypot(*corner) for corner in seen.footprint) if self.has_blind_side else 0.0
        if turn_rate and abs(seen.pose.place - self._origin if self._views else 0) < 2 * radius:
            commands.sort(key=lambda each: 0 < each.ahead < radius * abs(turn_rate))
            commands.append(Twist(STRAIGHT_ON * seen.max_speed))
        speed, _, turn_rate = self.allow(seen, *commands)
        return Command(speed, turn_rate, self.watched)

    def allow(self, seen: RouteObservation, wanted: Twist, *otherwise: Twist) -> Twist:
        """Return the largest safe share of a command, or if there is none, of one that would do `otherwise`.

        Call it at every tick, and send the robot what it returns.
        """
        if not all(map(math.isfinite, chain(wanted, *otherwise, seen.twist, seen.pose, [seen.time]))):
            raise InputError(f"The command {wanted}, the speeds, the pose and the time must all be finite.")
        self._look(seen)
        share, self.watched = self._largest_share(seen, wanted)
        allowed, self._last_share = wanted.scaled(share), share
        for other in otherwise:
            allowed = allowed if any(allowed) else other.scaled(self._largest_share(seen, other)[0])
        self._sent.append(allowed)
        if self._steering:
            angles = self._controls(seen, self._steering, allowed)[1]
            self._angles = [angles.min(), angles.max()]
        return allowed

    def _largest_share(self, seen: RouteObservation, wanted: Twist) -> tuple[float, list[WatchedZone]]:
        """Return the share, and the smallest zone that was refused, or else that of the share."""
        if not any(wanted):
            return 1.0, []
        shares = [*self._zones.shares(wanted), 1.0]
        creep = (1 - ROUNDING) * self._zones.harmless_speed / self._zones.fastest_point([wanted])
        shares = sorted(shares + ([creep] if shares[0] < creep < 1 else []))
        if self._last_share < 1:  # a command far above its speed would only enlarge the next tick's zone
            most = abs(seen.twist.velocity) + self._headroom
            shares = [each for each in shares if each * abs(wanted.velocity) <= most] or shares[:1]
        # A bisection. The answer is mostly near the last one, so it looks there first.
        last, watched = bisect_left(shares, self._last_share), []
        low, high, guesses = 0, len(shares), [last, last + 1, last - 1]
        while low < high:
            middle = next((each for each in guesses if low <= each < high), (low + high) // 2)
            zone, objection = self._judge(seen, wanted.scaled(shares[middle]))
            low, high = (low, middle) if objection else (middle + 1, high)
            if zone and (objection or high == len(shares)):
                watched = [WatchedZone(objection or STOP_ZONE, as_pairs(zone.corners), bool(objection))]
        return shares[low - 1] if low else 0.0, watched

    def _judge(self, seen: RouteObservation, command: Twist) -> tuple[StopZone | None, str]:
        """Return the zone of a tick of this command and a stop, and the name of what forbids it, if any."""
        zones, people = self._zones, self._people
        motions = [seen.twist, *self._sent, command]
        if self._steering:  # its speed and its steering change each at its own pace
            tractions, angles = self._controls(seen, self._steering, command)
            ends = (
                np.array([[tractions.min()], [tractions.max()]]),
                np.linspace(angles.min(), angles.max(), 5),
            )
            motions = list(map(Twist._make, self._steering.twists(*ends).reshape(3, -1).T.tolist()))
        if (zone := zones.holding(motions)) is None:
            return None, STOP_ZONE
        if people and zones.fastest_point(motions) > zones.harmless_speed:
            # A first scan is fresher than those to come, which would take back what it allowed.
            age = max(seen.time - people.time, 0 if self._sent else self._period)

            def is_in_reach(zone: StopZone, moved: complex = 0) -> bool:
                speed = seen.site.people_speed
                return people.gap(zones.within_a_walk(zone, speed), moved) <= speed * age

            # The second test adds no safety. It slows the robot early, so that the first need not stop it.
            steady = zones.fastest_point([command]) > zones.harmless_speed and zones.holding([command])
            if is_in_reach(zone) or (steady and is_in_reach(steady, FORESIGHT * command.velocity)):
                return zone, PEOPLE_ZONE
        return zone, "" if self._floor.holds(seen.pose.to_world(zone.corners)) else STOP_ZONE

    def _controls(self, seen: RouteObservation, steering: Bicycle, command: Twist) -> tuple[Floats, Floats]:
        """Return the tractions and the steering angles that it has now, or is heading for."""
        ahead, _, turn = np.transpose([seen.twist, *self._sent, command])
        tractions, angles = steering.controls(ahead, turn)
        # A zero leaves the steering as it is, and only a robot that rolls shows where that is.
        known = angles[:1] if abs(tractions[0]) > ROLLING else self._angles
        return tractions, np.append(known, angles[1:][tractions[1:] != 0])

    def _look(self, seen: RouteObservation) -> None:
        if len(seen.scans) != len(self._lidars):
            raise InputError(
                f"There are {len(seen.scans)} scans, and the robot has {len(self._lidars)} lidars."
            )
        if not self._views:
            self._start(seen)
        elif seen.site != self._site or seen.time < self._time:
            raise InputError("The site has changed, or the time has gone back. Call reset() first.")
        self._time, new = seen.time, []
        for number, scan in enumerate(seen.scans):
            if number not in self._views or scan.time > self._views[number].time:
                self._views[number] = View(*self._lidars[number], scan)
                new.append(self._views[number])
        latest = list(self._views.values())
        self._floor.add(new, latest, seen.pose.place)
        if self._people:
            self._people.add(new, latest, seen.pose)

    def _start(self, seen: RouteObservation) -> None:
        self._site, site, body = seen.site, seen.site, as_points(seen.footprint)
        harmless_speed = CREEP * site.harmless_speed / self._speed_scales[1]
        timing = self._period, self._delays, harmless_speed, self._speed_scales[0]
        self._zones = zones = _zones_of(self._areas, tuple(body), *timing)
        outline = shapely.Polygon(as_pairs(seen.pose.to_world(body)))
        at_start = outline.buffer(site.clear_at_start) if self.has_blind_side else None
        self._origin: complex = seen.pose.place
        self._floor = FreeFloor(site, zones.reach, at_start)
        reach = min(zones.reach + site.people_speed * zones.longest, FARTHEST)
        self._people = PeopleGrid(site, reach, seen.pose.place, body, at_start) if site.people_speed else None
