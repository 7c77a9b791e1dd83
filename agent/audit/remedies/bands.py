"""A stop zone that follows the command, sized from the audit's own sweeps."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from brakelab.agent.audit.argument import Argument
from brakelab.agent.audit.cells import limits_of
from brakelab.common.arrays import Mask
from brakelab.common.geometry import Points, Range
from brakelab.learning.export.direction_bands import direction_bands
from brakelab.learning.export.nav2 import POLYGON, stop_zone
from brakelab.learning.export.nav2_robot import Band
from brakelab.learning.export.turning_zones import CREEP
from brakelab.learning.sweeps.swept_areas import polygon_beyond
from brakelab.ros.nav2.reachable import Commands
from brakelab.ros.nav2.releases import AFTER_HUMBLE
from brakelab.ros.nav2.settings import ZoneSettings
from brakelab.ros.nav2.zones import Shape, Zone

# Bands end at these shares of the limits. More give smaller zones, but a longer file and a slower audit.
SPEEDS, REVERSE_SPEEDS, TURN_RATES = (0.4, 0.7, 1.0), (1.0,), (0.4, 1.0)
LANE = 0.15  # rad/s with which a controller keeps to a straight path
# A zone reaches so far (m) beyond its sweep, or by steps farther, until enough of a piece lies in it.
SPARES = 0.015 * 1.25 ** np.arange(22)
BETWEEN = 0.005  # m more, for the pieces between those that were tried


def following_zone(argument: Argument) -> dict[str, Any]:
    """Return the monitor's dotted parameters that add the zone, in its release's spelling."""
    setup, limits = argument.setup, limits_of(argument.setup)
    names = list(dict.fromkeys([*setup.monitor.settings.polygons, POLYGON]))
    if any(limits.sideways):
        bands = list(direction_bands(limits, AFTER_HUMBLE, partial(_polygon, argument)))
        return {"polygons": names} | stop_zone(bands, setup.release)
    (back, ahead), (right, left), _ = limits
    lane = max(right, -LANE), min(left, LANE)
    rows = [*_steps("forward", ahead, SPEEDS, CREEP), *_steps("reverse", back, REVERSE_SPEEDS, CREEP)]
    turns = [*_steps("_left", left, TURN_RATES, LANE)][1:] + [*_steps("_right", right, TURN_RATES, LANE)][1:]
    bands = [
        Band(row + column, speeds, turn_rates, _polygon(argument, Commands(speeds, turn_rates)))
        for row, speeds in rows or [("spin", (0.0, 0.0))]
        for column, turn_rates in [("", lane), *turns]
    ]
    return {"polygons": names} | stop_zone(bands, setup.release)


def _steps(name: str, limit: float, shares: tuple[float, ...], first: float) -> Iterator[tuple[str, Range]]:
    """Yield the ranges from 0 to a signed limit, of which the first reaches no farther than `first`."""
    later = [round(abs(limit) * share, 3) for share in shares[:-1] if abs(limit) * share > 1.5 * first]
    edges = sorted({0.0, min(first, abs(limit)), *later, abs(limit)})
    for number, (low, high) in enumerate(pairwise(edges), start=1):
        yield f"{name}_{number}", (low, high) if limit > 0 else (-high, 0.0 - low)


def _polygon(argument: Argument, commands: Commands) -> list[list[float]]:
    """Return the least polygon around a band's sweep that notices all that any polygon could."""
    sweep, sight = argument.sweep(commands, 1), argument.sight
    if argument.accept_blind and argument.blind.depth:  # a piece must be stopped for while it is still seen
        sweep = replace(sweep, area=sweep.area.buffer(argument.blind.depth))
    settings = ZoneSettings(type="polygon", action_type="stop")
    zone = Zone(POLYGON, settings, [], list(sight.feeds), 1, argument.setup.release)
    corners = shapely.get_coordinates(sweep.area)

    def noticed(spare: float, places: Points) -> Mask:
        around = polygon_beyond(corners, argument.outline.padding + spare)
        return sight.notices(zone, Shape(POLYGON, list(map(tuple, around))), places, sweep.pasts)

    places = argument.to_notice(commands, 1, sweep)
    places = places[~noticed(SPARES[0], places)]
    places = places[noticed(SPARES[-1], places)]
    spare = SPARES[bisect_left(SPARES[:-1], True, key=lambda each: bool(noticed(each, places).all()))]
    found: list[list[float]] = polygon_beyond(corners, argument.outline.padding + spare + BETWEEN).tolist()
    return found
