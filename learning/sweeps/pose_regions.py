"""Convex regions of poses (x, y, heading), and the floor that a footprint covers from within one.

A region knows no footprint, so one model serves any. Poses are arrays whose last axis has the three parts.
"""

import math
from itertools import product

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Points, arcs, as_pairs, placed

# A region is bounded in these directions: toward the faces, edges and corners of a cube.
DIRECTIONS = np.array([each for each in product((-1.0, 0.0, 1.0), repeat=3) if any(each)])
MIRROR = np.array([1.0, -1.0, -1.0])
ANGLE_STEP = 0.1  # rad between the poses that stand for a turn: less is tighter, and takes longer
CHORD_ERROR = ANGLE_STEP**2 / 8  # of a radius: how far an arc bulges between two such poses


def reaches(paths: Floats, directions: Floats) -> Floats:
    """Return how far each path goes in each direction. A path is poses at even steps, from the origin on.

    Between two poses it may bulge as far as a sharp bend there would take it, given the bends beside them.
    """
    along = paths @ directions.T
    bends = np.pad((-np.diff(along, 2, axis=1)).clip(0), ((0, 0), (1, 1), (0, 0)))
    between = (along[:, 1:] + along[:, :-1] + np.maximum(bends[:, 1:], bends[:, :-1])) / 2
    return np.asarray(np.maximum(along.max(axis=1), between.max(axis=1)))


def ways_to(ends: Floats) -> list[Floats]:
    """Return paths that together enclose any smooth way to each end pose, for stops that do not give theirs.

    The robot may follow an arc to its end, or slide straight on first; and turn at once, or only at the end.
    """
    shares = np.linspace(0, 1, 5)
    backward = np.where(
        ends[:, :1] * np.cos(ends[:, 2:] / 2) + ends[:, 1:2] * np.sin(ends[:, 2:] / 2) < 0, -1, 1
    )
    swing = 2 * np.arctan2(backward * ends[:, 1:2], backward * ends[:, :1]).clip(-2.5, 2.5)
    length = backward * np.hypot(ends[:, :1], ends[:, 1:2]) / np.sinc(swing / math.tau)
    curved = arcs(length, swing, shares)
    sliding = shares[:, None] * ends[:, None] * [1, 0, 0]
    resting = np.broadcast_to(ends[:, None], curved.shape)
    headings = ends[:, None] * [0, 0, 1]
    return [way * [1, 1, 0] + turned * headings for way in (curved, sliding, resting) for turned in (0, 1)]


def region_corners(reach: Floats) -> Floats:
    """Return the corners of the region that reaches this far, past the origin, in each of the directions."""
    from scipy.spatial import HalfspaceIntersection

    return np.asarray(HalfspaceIntersection(np.c_[DIRECTIONS, -reach], np.zeros(3)).intersections)


def covered_points(poses: Floats, corners: Points) -> tuple[Floats, float]:
    """Return points and a distance (m) from their hull that holds a footprint at any blend of some poses."""
    from scipy.spatial import ConvexHull

    radius = float(abs(corners).max())
    if np.ptp(poses[:, 2]) > 2 * math.tau:  # it may face any way, anywhere
        return poses[:, :2], radius
    # At any one heading, the outermost places lie on the edges of the region.
    faces = ConvexHull(poses / np.ptp(poses, axis=0), qhull_options="QJ").simplices
    edges = np.sort(faces)[:, [[0, 1], [1, 2], [0, 2]]] @ [len(poses), 1]  # numbers sort faster than rows
    start, end = poses[np.array(np.divmod(np.unique(edges), len(poses)), int)]
    steps = np.ceil(abs(end - start)[:, 2] / ANGLE_STEP).astype(int).clip(1)
    edge, step = np.nonzero(np.arange(steps.max() + 1) <= steps[:, None])
    on_edges = start[edge] + (step / steps[edge])[:, None] * (end - start)[edge]
    return as_pairs(placed(on_edges, corners)), CHORD_ERROR * radius
