"""Zones that follow the area swept by measured stops, for each band of speed and turn rate."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from brakelab.common.geometry import Range, as_pairs
from brakelab.learning.export.clearance import Clearance
from brakelab.learning.export.nav2_robot import Band
from brakelab.learning.export.slowing import Slowing
from brakelab.learning.sweeps.swept_areas import SweptAreas, polygon_beyond
from brakelab.ros.nav2.reachable import Commands

CREEP = 0.1  # m/s: a band of its own lets the robot edge toward an obstacle, and away from it
UNSTEADY = 0.02  # rad: a robot that is slowing slips differently, and may swing so much farther
WIDEST = 3.5  # times its lower edge: a wider band of turn rates is split


def turning_zones(clearance: Clearance, areas: SweptAreas, slowing: Slowing) -> Iterator[Band]:
    """Yield a zone for each band that the robot stops from, mildest first, to take the shared edges."""
    top = min(clearance.top_speed, areas.speeds[-1])
    reverse, sharpest = min(clearance.top_speed, -areas.speeds[0]), areas.turn_rates[-1]
    limits = Commands((-reverse, top), (-sharpest, sharpest))

    for row, speeds in _speed_bands(areas.speeds, top, reverse):
        for column, turn_rates in _turn_bands(areas, speeds):
            yield Band(
                row + column,
                speeds,
                turn_rates,
                zone_for(Commands(speeds, turn_rates), limits, clearance, areas, slowing),
            )


def zone_for(
    band: Commands, limits: Commands, clearance: Clearance, areas: SweptAreas | None, slowing: Slowing
) -> list[list[float]]:
    """Return the polygon for a band of commands, among all those within some `limits`."""
    (points, spare, speed), footprint = slowing.swept(band, limits, clearance, areas), slowing.robot.footprint
    if speed > 0:  # no less than the table of limits asks for
        points = np.vstack(
            [points, as_pairs(footprint.outline.corners + clearance.room(speed) - clearance.margin)]
        )
    corners: list[list[float]] = polygon_beyond(points, spare + UNSTEADY * footprint.radius).tolist()
    return corners


def _speed_bands(lines: list[float], top: float, reverse: float) -> Iterator[tuple[str, Range]]:
    for name, way, limit in (("forward", 1, top), ("reverse", -1, reverse)):
        edges = [*sorted(way * line for line in lines if 0 < way * line < limit), limit]
        edges = [0.0, *[CREEP] * (edges[0] > 1.5 * CREEP), *edges] if limit else []
        for band, (slow, fast) in enumerate(pairwise(edges), start=1):
            yield f"{name}_{band}", (slow, fast) if way > 0 else (-fast, 0.0 - slow)


def _turn_bands(areas: SweptAreas, speeds: Range) -> Iterator[tuple[str, Range]]:
    lines = [line for line in areas.turn_rates if line > 0]
    splits = [round(math.sqrt(low * high), 2) for low, high in pairwise(lines) if high > WIDEST * low]
    # Where even the gentlest turn fails, the robot may still go dead straight.
    lanes = [(-line, line) for line in lines[:1]] + [(0.0, 0.0)]
    yield from [("", lane) for lane in lanes if areas.allows(speeds, lane)][:1]
    for band, (low, high) in enumerate(pairwise(sorted(lines + splits)), start=1):
        if areas.allows(speeds, (low, high)):
            yield f"_left_{band}", (low, high)
            yield f"_right_{band}", (-high, -low)
