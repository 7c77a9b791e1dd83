"""The world at its worst. Each thing that is drawn gets an equal share of the risk, and is so far out."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from brakelab.common.geometry import Twist
from brakelab.ros.nav2.reachable import Commands
from brakelab.sim import Simulator
from brakelab.sim.engine.floor import worst_floors
from brakelab.sim.sensors.source import Source
from brakelab.worlds import Conditions, Distribution, World, draws

MOVING = ("robot.", "brake.", "floor.", "sensor.speed_error")  # the keys that change how the robot moves
LONGER_IF_HIGH = ("latency", "rise_time", "slope", "error")  # where the search for the worst ends starts
UNHELD = 1e6  # m that stand for a turn which the tyres cannot hold


def chance_each(world: World, sources: Sequence[Source], risk: float) -> float:
    """Return the chance with which each drawn key, and each error of a source, may exceed its worst."""
    return risk / max(len(_moving(world)) + sum(each.faults for each in sources), 1)


def worst_conditions(simulator: Simulator, limits: Commands, chance: float) -> list[Conditions]:
    """Return those for the longest stops, and for the harshest, in which a robot tips or swings most.

    Each key is taken to be worst at one of its ends. A robot can turn round, so every slope falls.
    """
    world = simulator.world
    ends = {key: law.quantile(np.array([chance, 1 - chance])) for key, law in _moving(world).items()}
    speed, turn_rate, sideways = (max(each, key=abs) for each in limits)
    if (steering := simulator.body.bicycle) and steering.curvature:
        turn_rate = min(abs(turn_rate), abs(speed) / 2 * steering.curvature)

    def floor(corner: tuple[bool, ...], grippy: bool) -> Conditions:
        values = {key: each[[int(high)]] for (key, each), high in zip(ends.items(), corner, strict=True)}
        drawn = worst_floors(next(draws.conditions(world, values, 1)))[grippy]
        return drawn._replace(slope=abs(drawn.slope))

    @cache
    def length_and_tilt(conditions: Conditions, command: Twist) -> tuple[float, float]:
        stop = simulator.stop_from(conditions, command)
        if stop.outcome == "unheld":
            length, tilt = length_and_tilt(conditions, Twist(command.ahead))
            return UNHELD + length, tilt
        return (math.inf if stop.outcome == "timeout" else stop.path.knots[-1].way), stop.tilt

    def climb(command: Twist, harsh: bool) -> Conditions:
        best = tuple(key.endswith(LONGER_IF_HIGH) or (harsh != key.endswith("payload")) for key in ends)
        for index in range(len(best)):
            flipped = (*best[:index], not best[index], *best[index + 1 :])
            best = max(
                best,
                flipped,
                key=lambda corner: round(length_and_tilt(floor(corner, harsh), command)[harsh], 4),
            )
        return floor(best, harsh)

    straight, turning = Twist(speed), Twist(speed / 2, sideways / 2, turn_rate)
    return list(dict.fromkeys([climb(straight, False), climb(turning, False), climb(straight, True)]))


def _moving(world: World) -> dict[str, Distribution]:
    """A patch has no place on an open floor, so only its friction counts."""
    laws = draws.distributions(world).items()
    return {
        key: law for key, law in laws if key.startswith(MOVING) and not key.endswith(("distance", "length"))
    }
