"""Bands that follow a holonomic robot's direction of travel, and are right on every release.

Some releases compare a band's speeds with the command's magnitude, and others with its signed x. So bands run
from minus their speed to plus, slowest first, and each zone is sized for all that either kind would give it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from brakelab.common.geometry import Range
from brakelab.learning.export.nav2_robot import Band
from brakelab.learning.export.turning_zones import CREEP
from brakelab.learning.sweeps.rounding import round_up
from brakelab.ros.nav2.reachable import Commands
from brakelab.ros.nav2.releases import Release

ASKEW = 0.05  # rad to either side of an axis that count as along it. More widens the aisles
LANE = 0.1  # rad/s with which a controller keeps its heading
MIDDLE = 0.55  # of the top speed, where a band ends. More bands give smaller zones, but a slower audit
# The axes come first, so that they take the edges which they share with the quarters between them.
AXES = {"forward": 0.0, "left": math.pi / 2, "right": -math.pi / 2, "reverse": math.pi}
QUARTERS = {
    "forward_left": 0.0,
    "forward_right": -math.pi / 2,
    "reverse_left": math.pi / 2,
    "reverse_right": -math.pi,
}


def direction_bands(
    limits: Commands, releases: Sequence[Release], polygon: Callable[[Commands], list[list[float]]]
) -> Iterator[Band]:
    """Yield bands for all commands within some limits, each with the `polygon` for a box around its own."""
    (right, left), top = limits.turn_rates, math.hypot(*limits.hardest[:2])
    turns = {"": (max(right, -LANE), min(left, LANE)), "_ccw": (LANE, left), "_cw": (right, -LANE)}
    sectors = {way: (axis - ASKEW, axis + ASKEW) for way, axis in AXES.items()}
    sectors |= {way: (axis + ASKEW, axis + math.pi / 2 - ASKEW) for way, axis in QUARTERS.items()}
    by_x = not all(release.bands_by_magnitude for release in releases)
    for way, sector in sectors.items():
        rays = np.exp(1j * np.append(np.linspace(*sector, 9), _corners_within(limits, sector)))
        farthest = limits.reach(rays)
        fastest = round_up(float(farthest.max()))
        edges = [each for each in (0.0, CREEP, round(MIDDLE * top / math.sqrt(2), 3)) if 1.5 * each < fastest]
        for number, (slow, fast) in enumerate(pairwise([*sorted(set(edges)), fastest]), start=1):
            outer = np.minimum(farthest, fast / abs(rays.real).clip(1e-9) if by_x else fast * 1.01)
            velocities = np.array([np.minimum(slow, outer), outer]) * rays
            speeds, sideways = (
                (float(each.min()), float(each.max())) for each in (velocities.real, velocities.imag)
            )
            for column, turn_rates in turns.items():
                if turn_rates[0] < turn_rates[1] or not column:
                    points = polygon(Commands(speeds, turn_rates, sideways))
                    yield Band(
                        f"{way}_{number}{column}", (-fast, fast), turn_rates, points, _wrapped(sector), way
                    )


def _corners_within(limits: Commands, sector: Range) -> list[float]:
    angles = (math.atan2(y, x) for x in limits.speeds for y in limits.sideways)
    return [angle for angle in angles if (angle - sector[0]) % math.tau < sector[1] - sector[0]]


def _wrapped(sector: Range) -> Range:
    start, end = (round(math.remainder(angle, math.tau), 6) for angle in sector)
    return start, end
