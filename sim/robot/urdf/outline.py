"""A robot's outline from above."""

import math

import numpy as np
import shapely

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Points, as_pairs, as_points

Corners = tuple[tuple[float, float], ...]
TOLERANCE = 0.0015  # m by which a side may stand off from the shapes; less takes more corners
# An outline is round if it nowhere falls under this share of its radius, and no side is longer than that
# share. That takes in a bumper around half of a round base, and leaves out an octagon.
NEARLY_ROUND, LONGEST_SIDE = 0.9, 0.5
FEWEST_CORNERS, MOST_CORNERS = 24, 96  # of a circle


def circle(radius: float) -> Corners:
    """Return corners on a circle about the origin, which `Outline.of` takes for that circle."""
    count = _sides(radius)
    return _listed(radius * np.exp(1j * math.tau / count * np.arange(count)))


def outline_around(points: Floats) -> Corners:
    """Return a convex polygon of few corners, or a `circle`, that holds all these (x, y) in metres."""
    hull = shapely.LineString(points).convex_hull.simplify(1e-6)
    edge = as_points(shapely.get_coordinates(hull))
    radius, origin = float(abs(edge).max()), shapely.Point(0, 0)
    if (
        hull.contains(origin.buffer(NEARLY_ROUND * radius))
        and max(abs(np.diff(edge))) < LONGEST_SIDE * radius
    ):
        return circle(radius / math.cos(math.pi / _sides(radius)))
    # Simplifying cuts corners off, so each side that is left is moved out until it clears them.
    inner = hull.simplify(TOLERANCE, preserve_topology=True)
    sides = np.diff(as_points(shapely.get_coordinates(shapely.orient_polygons(inner))))
    normals = -1j * sides / abs(sides)
    reaches = (edge[:, None] * normals.conj()).real.max(axis=0)
    before, reaches_before = np.roll(normals, 1), np.roll(reaches, 1)
    return _listed(1j * (reaches * before - reaches_before * normals) / (before.conj() * normals).imag)


def _sides(radius: float) -> int:
    """Return how many sides, in fours, keep a polygon within `TOLERANCE` of its circle."""
    count = 4 * math.ceil(math.pi / 4 / math.acos(radius / (radius + TOLERANCE / 2)))
    return min(max(count, FEWEST_CORNERS), MOST_CORNERS)


def _listed(corners: Points) -> Corners:
    return tuple(dict.fromkeys((x, y) for x, y in (as_pairs(corners).round(6) + 0.0).tolist()))
