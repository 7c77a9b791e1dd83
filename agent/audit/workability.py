"""What a file is like to work with. None of it fails an audit."""

import json
import math
from dataclasses import dataclass

import numpy as np
import shapely

from brakelab.agent.audit.band_commands import Envelope, Motion
from brakelab.agent.audit.proving_ground import ProvingGround
from brakelab.agent.audit.shared_runs import SharedRun
from brakelab.agent.audit.trials import Trial
from brakelab.common.errors import InputError
from brakelab.common.geometry import Twist
from brakelab.learning import Clearance, Footprint, Nav2Robot, Stops, fit, nav2_zones
from brakelab.sim import measure
from brakelab.sim.scene.contact import Contact
from brakelab.sim.scene.surroundings import Disc, Surroundings
from brakelab.worlds import draws

CROSSINGS = 20
PERSON_RADIUS, WALKING, SETTING_OFF = 0.2, 1.6, 2.0  # m, m/s, and s before they are in the path
EXPORT_STOPS = 1500
SPEEDS = 40  # tried between rest and a limit
WALL = np.linspace(-0.5, 0.5, 201)  # its points, as shares of the robot's width


@dataclass(frozen=True)
class Workability:
    """Figures for driving straight, in m and m/s. One is None where it cannot be had."""

    aisle_creeping: float | None  # the narrowest in which no zone stops the robot
    aisle_at_top_speed: float | None
    stopped_gap: float  # to a thing ahead that has stopped it
    back_away_speed: float  # from there; 0 if it is stuck
    crossings: dict[str, int]  # how often a crossing person was "missed", "hit", or "met the robot at rest"
    speed_given_away: float | None  # as a share of the export's, averaged over the room ahead

    @classmethod
    def of(cls, ground: ProvingGround, envelope: Envelope, gap: float, risk: float) -> "Workability":
        """Try a file in aisles, before a wall and against a person."""
        reverse, top = envelope.speeds
        return cls(
            _aisle(ground, top / SPEEDS),
            _aisle(ground, top),
            gap,
            _fastest(ground, reverse, gap),
            _crossings(ground, top),
            _given_away(ground, top, risk),
        )

    def sentences(self) -> list[str]:
        """Return the figures in words."""
        counts = ", ".join(f"{name}: {count}" for name, count in self.crossings.items())
        speed, share = self.back_away_speed, self.speed_given_away
        away = f"can back away at {speed:.2f} m/s" if speed else "cannot back away"
        fast, slow = (
            "wider than the lidars see" if aisle is None else f"{aisle:.2f} m"
            for aisle in (self.aisle_at_top_speed, self.aisle_creeping)
        )
        said = [
            f"The narrowest aisle is {fast} at top speed, and {slow} when creeping.",
            f"Stopped {self.stopped_gap:.2f} m from something ahead, the robot {away}.",
            f"A person crossed at {WALKING} m/s on a collision course, {CROSSINGS} times ({counts}).",
        ]
        if share is None:
            return [*said, "This world gives no export to compare the file's speed with."]
        change = (
            f"gives away {share:.0%} of the speed that brakelab's export would allow"
            if share >= 0
            else f"lets the robot drive {-share:.0%} faster than brakelab's export would find safe"
        )
        return [*said, f"With a wall ahead, the file {change}."]


def _aisle(ground: ProvingGround, speed: float) -> float | None:
    halting = [
        zone for zone in ground.setup.monitor.zones if zone.settings.action_type in ("stop", "approach")
    ]
    outlines = [shape.outline for zone in halting if (shape := zone.shape_for(Twist(speed)))]
    _, right, _, left = shapely.total_bounds([ground.body, *outlines])
    sight = max((each.lidar.range[1] for each in ground.worst.sights), default=math.inf)
    return float(left - right) if left - right < 2 * sight else None


def _fastest(ground: ProvingGround, limit: float, gap: float) -> float:
    """Return the most speed that gets through the monitor, up to a signed limit, with a wall `gap` ahead."""
    _, right, front, left = ground.body.bounds
    wall = np.c_[np.full(len(WALL), front + gap), (left + right) / 2 + (left - right) * WALL]
    commands = np.linspace(0, limit, SPEEDS + 1)
    return max(abs(ground.setup.monitor.fresh().filter((speed, 0, 0), wall)[0]) for speed in commands)


def _crossings(ground: ProvingGround, speed: float) -> dict[str, int]:
    """Send a person across the path, timed to meet some part of the front of a robot that drives on."""
    counts = {"missed": 0, "hit": 0, "met the robot at rest": 0}
    _, right, front, left = ground.body.bounds
    for number in range(CROSSINGS):
        run = SharedRun(ground.track, ground.drawn_conditions(number), (speed, 0.0))
        trial, side = Trial.begin(run, ground.setup, Motion(speed, 0.0)), (-1) ** number
        x = run.cruise.pose(SETTING_OFF).x + front + PERSON_RADIUS
        y = right + (left - right) * (number + 0.5) / CROSSINGS - side * WALKING * SETTING_OFF
        around = Surroundings([Disc(x, y, PERSON_RADIUS, 90 * side, WALKING)])
        sense = ground.drawn_sense(
            trial, around, draws.generator(ground.seed, "evaluate", f"crossing {number}")
        )
        while trial.drive.time < SETTING_OFF + (left - right + PERSON_RADIUS) / WALKING:
            trial.tick(sense)
        touch = Contact(ground.track.simulator.footprint, around).first(
            trial.drive.poses_at, 0, trial.drive.time
        )
        counts["missed" if not touch else "met the robot at rest" if touch.is_bump else "hit"] += 1
    return counts


def _given_away(ground: ProvingGround, top: float, risk: float) -> float | None:
    """Compare speeds before a wall, up to twice as far off as either the file or the export heeds it."""
    sights = ground.worst.sights
    if top < 0.01 or not sights:
        return None
    try:
        # A third are from the top speed, which a robot that may tip is not allowed without them.
        tried = top * np.linspace(0.08, 1.46, EXPORT_STOPS).clip(max=1)
        stops = measure(ground.world, speeds=tried.tolist(), seed=ground.seed)
        export = Clearance.of(
            fit(Stops.from_table(stops)),
            reaction_time=ground.period + max(sight.sensor.delay + 1 / sight.sensor.rate for sight in sights),
            margin=max(0.0, *(sight.error(1.0)[1] for sight in sights)),
            risk=risk,
            accept_unproven=True,
        )
        outline = Footprint.parse(json.dumps(ground.track.simulator.footprint))
        zones = nav2_zones(export, Nav2Robot(outline, ground.setup.smoother.max_decel[0] or None))
    except InputError:
        return None
    ahead = [band for band in zones.bands if band.speeds[0] >= 0]
    speeds = np.array([band.speeds[1] for band in ahead])
    rooms = np.array([max(x for x, _ in band.points) for band in ahead]) - ground.body.bounds[2]
    farthest = rooms.max()
    while farthest < sights[0].lidar.range[1] and not math.isclose(_fastest(ground, top, farthest), top):
        farthest *= 1.1
    gaps = np.linspace(0, 2 * farthest, 31)[1:]
    ours = sum(speeds[rooms <= gap].max(initial=0.0) for gap in gaps)
    return float(1 - sum(_fastest(ground, top, gap) for gap in gaps) / ours)
