"""What the robot's own parts hide from a sensor. A part is an array of triangles, with z from the floor."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from brakelab.common.arrays import Floats, Mask
from brakelab.common.geometry import Points, Pose, as_points
from brakelab.sim.sensors.beams import Fan

CRACK = 0.001  # m. Narrower gaps in a mesh are closed, and a sensor so near to a surface is not behind it
LENS = 0.005  # m around a sensor that hide nothing, or the surface that it sits on would


def section(part: Floats, frame: Pose, height: float) -> tuple[Points, bool]:
    """Return the ends of the walls that a part has at a sensor's height, in the sensor's frame.

    Walls that enclose the sensor are its housing, and are left out. The flag tells whether there were any.
    """
    above = part[..., 2].astype(float) > height
    crosses = above != np.roll(above, -1, axis=1)  # two edges of a triangle do, or none
    start, end = part[crosses].astype(float), np.roll(part, -1, axis=1)[crosses]
    if not len(start):
        return np.empty((0, 2), complex), False
    places = start + (end - start) * (height - start[:, 2:]) / (end - start)[:, 2:]
    ends = frame.to_local(as_points(places[:, :2])).round(6)
    lines = shapely.line_merge(shapely.multilinestrings(ends.view(float).reshape(-1, 2, 2)))
    sensor, groups = shapely.Point(0, 0), shapely.get_parts(shapely.buffer(lines, CRACK, quad_segs=2))
    filled = np.asarray(shapely.polygons(shapely.get_exterior_ring(groups)))
    housing = filled[shapely.contains(filled, sensor.buffer(2 * CRACK))]
    rest = shapely.get_parts(lines - shapely.union_all([*housing, sensor.buffer(LENS)]))
    corners, line = shapely.get_coordinates(rest, return_index=True)
    points = as_points(corners)
    return np.column_stack([points[:-1], points[1:]])[line[:-1] == line[1:]], bool(len(housing))


def clear_angles(walls: Sequence[Points], half_view: float, masked: Sequence[Sequence[float]]) -> Floats:
    """Return a row of the first and the last angle (rad) of each gap in the walls, within a field of view.

    `masked` has the two ends (degrees) of more that is hidden.
    The rows cover five turns, so that no gap near the sensor's heading is cut where the angles wrap.
    """
    first, second = np.concatenate([np.empty((0, 2), complex), *walls]).T
    half = np.angle(second * first.conj()) / 2
    hidden = (np.angle(first) + half)[:, None] + abs(half)[:, None] * (-1, 1)
    hidden = np.vstack([hidden, np.sort(np.radians(masked).reshape(-1, 2))])
    if half_view < math.pi:
        hidden = np.vstack([hidden, (half_view, math.tau - half_view)])
    hidden = np.vstack([hidden + math.tau * turn for turn in range(-2, 3)])
    starts, ends = hidden[hidden[:, 0].argsort()].T
    gaps = np.column_stack([np.append(-np.inf, np.maximum.accumulate(ends)), np.append(starts, np.inf)])
    return np.asarray(gaps[gaps[:, 1] - gaps[:, 0] > 1e-6])


def horizons(
    parts: Sequence[Floats], frame: Pose, height: float, fan: Fan, hidden: Mask
) -> tuple[float, float]:
    """Return the least and the greatest slope at which all but the `hidden` beams clear every part."""
    low, high = -math.inf, math.inf
    for part in (each for each in parts if not section(each, frame, height)[1]):
        edges = np.stack([part, np.roll(part, -1, axis=1)], axis=2).reshape(-1, 2, 3)
        edge, beam, distance = fan.crossings(*frame.to_local(as_points(edges[..., :2])).T)
        counted = ~hidden[beam] & (distance > LENS)
        slopes = (edges[edge[counted], :, 2] - height) / distance[counted, None]
        tops, bottoms = slopes.max(axis=1), slopes.min(axis=1)
        low, high = tops[tops <= 0].max(initial=low), bottoms[bottoms > 0].min(initial=high)
    return low, high
