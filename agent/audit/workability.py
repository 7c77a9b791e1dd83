"""What a file is like to work with. None of it fails an audit."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from brakelab.agent.audit.argument import Argument
from brakelab.agent.audit.search.trials import Order, Trial
from brakelab.common.geometry import ORIGIN, Twist
from brakelab.ros.nav2.reachable import Commands
from brakelab.sim.closed_loop import ClosedLoop
from brakelab.sim.scene.surroundings import Disc, Surroundings
from brakelab.sim.sensors import noise_counts
from brakelab.worlds import draws
from brakelab.worlds.schema import Task

CROSSINGS = 20  # enough to tell "often" from "seldom", in a fraction of a second
PERSON_RADIUS, WALKING, SETTING_OFF = 0.2, 1.6, 2.0  # m, m/s, and s before they are in the path
LONGEST_RUN_UP = 8.0  # s. A robot that takes longer to reach its speed meets the person short of it
SPEEDS = 20  # tried between rest and a limit
WALL = np.linspace(-0.5, 0.5, 201)  # its points, as shares of the robot's width


@dataclass(frozen=True)
class Workability:
    """Figures for driving straight, in m and m/s. One is None where it cannot be had."""

    aisle_creeping: float | None  # the narrowest in which no zone stops the robot
    aisle_at_top_speed: float | None
    aisle_swept: float  # the width of the sweep that the zone at top speed has to guard
    stopped_gap: float  # to a wall ahead that has stopped the robot at top speed
    back_away_speed: float  # from there; 0 if it is stuck
    crossings: dict[str, int]  # how often a crossing person was "missed", "hit", or "met the robot at rest"
    speed_given_away: float | None  # as a share of what the sweeps allow, averaged over the room ahead

    @classmethod
    def of(cls, argument: Argument) -> "Workability":
        """Try a file in aisles, before a wall and against a person."""
        (reverse, top), nose = argument.limits.speeds, argument.body.bounds[2]
        speeds = np.linspace(0, top, SPEEDS + 1)[1:]
        padding = argument.outline.padding
        rooms = np.array(
            [
                argument.sweep(Commands((0, speed), (0, 0)), argument.trigger).area.bounds[2] + padding - nose
                for speed in speeds
            ]
        )
        case = argument.case_of(Twist(top))
        _, right, _, left = case.sweep.area.bounds if case else argument.body.buffer(-padding / 1.001).bounds
        # The file first slows the robot so far from a wall.
        sight, heeds = (
            max((each.source.farthest for each in argument.sight.feeds.values()), default=0.0),
            0.01,
        )
        while heeds < sight and not math.isclose(_fastest(argument, top, heeds), top):
            heeds = heeds * 1.02 + 0.01
        gap, gaps = max(heeds - rooms[-1], 0.05), np.linspace(0, 2 * max(heeds, rooms[-1]), 31)[1:]
        best = sum(speeds[rooms <= each].max(initial=0.0) for each in gaps)
        creeping, at_top = aisle(argument, speeds[0] / 2), aisle(argument, top)
        return cls(
            creeping if creeping < 2 * (sight or math.inf) else None,
            at_top if at_top < 2 * (sight or math.inf) else None,
            left - right + 2 * padding,
            float(gap),
            _fastest(argument, reverse, gap),
            _crossings(argument, top),
            float(1 - sum(_fastest(argument, top, each) for each in gaps) / best) if best and sight else None,
        )

    def sentences(self) -> list[str]:
        """Return the figures in words."""
        counts = ", ".join(f"{name}: {count}" for name, count in self.crossings.items())
        speed, share = self.back_away_speed, self.speed_given_away
        away = f"can back away at {speed:.2f} m/s" if speed else "cannot back away"
        fast, slow = in_metres(self.aisle_at_top_speed), in_metres(self.aisle_creeping)
        said = [
            f"The narrowest aisle is {fast} at top speed, and {slow} when creeping. Under the commands that "
            f"share its zone at top speed, the robot may sweep a width of {self.aisle_swept:.2f} m.",
            f"Stopped {self.stopped_gap:.2f} m from something ahead, the robot {away}.",
            f"A person crossed at {WALKING} m/s on a collision course, {CROSSINGS} times ({counts}).",
        ]
        if share is None:
            return said
        change = (
            f"gives away {share:.0%} of the speed that"
            if share >= 0
            else f"allows {-share:.0%} more speed than"
        )
        return [*said, f"With a wall ahead, the file {change} the robot could stop from."]


def in_metres(aisle: float | None) -> str:
    """Word the width of an aisle."""
    return "wider than the lidars see" if aisle is None else f"{aisle:.2f} m"


def aisle(argument: Argument, speed: float) -> float:
    """Return the narrowest aisle (m) in which no zone stops a robot that drives straight at a speed."""
    halting = [
        zone for zone in argument.setup.monitor.zones if zone.settings.action_type in ("stop", "approach")
    ]
    outlines = [shape.outline for zone in halting if (shape := zone.shape_for(Twist(speed)))]
    _, right, _, left = shapely.total_bounds([argument.body, *outlines])
    return float(left - right)


def _fastest(argument: Argument, limit: float, gap: float) -> float:
    """Return the most speed that gets through the monitor, up to a signed limit, with a wall `gap` ahead."""
    _, right, front, left = argument.body.bounds
    wall = np.c_[np.full(len(WALL), front + gap), (left + right) / 2 + (left - right) * WALL]
    best = 0.0
    for speed in np.linspace(limit, 0, SPEEDS, endpoint=False).tolist():
        if abs(speed) > best:
            monitor = argument.setup.monitor.fresh()
            passed = [monitor.filter((speed, 0, 0), wall) for _ in range(argument.trigger)][-1]
            best = max(best, abs(passed.ahead))
    return best


def _crossings(argument: Argument, speed: float) -> dict[str, int]:
    """Send a person across the path, timed to meet some part of the front of a robot that drives on."""
    simulator, counts = argument.simulator, {"missed": 0, "hit": 0, "met the robot at rest": 0}
    world, (_, right, front, left) = simulator.world, argument.body.bounds
    ample = world.model_copy(update={"task": Task(time_limit=60.0)})  # for the sensors' draws to last
    orders, sources = [Order(0.0, Twist(speed))], simulator.sources
    drawn = draws.conditions(world, draws.draw(world, argument.seed, "evaluate", range(CROSSINGS)), CROSSINGS)
    rate = min(argument.setup.smoother.max_accel[0], simulator.body.max_acceleration)
    run_up = min(speed / (rate or math.inf), LONGEST_RUN_UP)
    for number, conditions in enumerate(drawn):
        side, chance = (-1) ** number, draws.generator(argument.seed, "evaluate", f"crossing {number}")
        way = (speed * (SETTING_OFF - conditions.latency) + rate * run_up**2 / 2) * (
            1 + conditions.speed_error
        )
        y = right + (left - right) * (number + 0.5) / CROSSINGS - side * WALKING * SETTING_OFF
        person = Disc(way + front + PERSON_RADIUS, y, PERSON_RADIUS, 90 * side, WALKING, start=run_up)
        noise = {key: chance.random(count) for key, count in noise_counts(ample).items()}
        loop = ClosedLoop(
            simulator,
            conditions,
            [each.start(conditions, noise) for each in sources],
            Surroundings([person], height=math.inf),
            ORIGIN,
        )
        trial = Trial(loop, argument.setup, orders)
        trial.drive(run_up + SETTING_OFF + (left - right + PERSON_RADIUS) / WALKING)
        counts["hit" if trial.touch else "met the robot at rest" if loop.bumps else "missed"] += 1
    return counts
