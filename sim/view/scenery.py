"""The scenery: a floor that ends at a wall, or an open floor with the area that the robot sweeps."""

import math
from typing import NamedTuple

import numpy as np

from brakelab.common.geometry import as_points, placed
from brakelab.sim.engine.bullet import pybullet
from brakelab.sim.view.postures import Posture, Triple
from brakelab.sim.view.visual_bodies import add_shape, block
from brakelab.worlds import Conditions
from brakelab.worlds.stage import Stage

FLOOR, MARK, WALL, PATCH = (0.8, 0.8, 0.78), (0.58, 0.58, 0.58), (0.72, 0.38, 0.3), (0.45, 0.7, 0.92)
SWEPT, START = (0.96, 0.84, 0.55), (0.25, 0.25, 0.28)
MOST_MARKS = 96  # along a floor; more crowd the picture
MOST_OUTLINES = 200  # that make up a swept area; more are smoother, and slower to merge


class OpenFloor(NamedTuple):
    """The scenery of a turning stop: the footprint's corners (x + y·j metres) at each moment of it."""

    conditions: Conditions
    outlines: list[list[complex]]

    @classmethod
    def under(
        cls, conditions: Conditions, footprint: list[tuple[float, float]], postures: list[Posture]
    ) -> "OpenFloor":
        """Return the floor for these postures. Its slope falls the way that the robot drives."""
        if postures[0].speed < -1e-3:
            conditions = conditions._replace(slope=-conditions.slope)
        poses = np.array(
            [each.pose for each in (*postures[: -1 : len(postures) // MOST_OUTLINES + 1], postures[-1])]
        )
        return cls(conditions, placed(poses, as_points(footprint)).tolist())

    @property
    def bounds(self) -> tuple[complex, complex]:
        """The middle of the swept area's box, and the box's length + width·j."""
        corners = np.ravel(self.outlines)
        low, high = (complex(end(corners.real), end(corners.imag)) for end in (np.min, np.max))
        return (low + high) / 2, high - low


def build_lane(client: int, stage: Stage, size: float) -> list[int]:
    """Add the floor, its patches and the wall for a robot of this size (m), and return their ids."""
    wall, across, start, thin = stage.conditions.distance, 2 * size, -8 * size, size / 500
    spacing = _spacing(size, wall - start)
    boxes: list[tuple[Triple, Triple, Triple]] = [  # each as size, place and colour
        ((wall - start, across, size / 10), ((wall + start) / 2, 0, -size / 20), FLOOR),
        ((size / 3, across, 1.3 * size), (wall + size / 6, 0, 0.55 * size), WALL),
    ]
    for mark in np.arange(wall - spacing, start, -spacing):
        boxes.append(((size / 40, across, 2 * thin), (mark, 0, thin), MARK))
    for gap, length, _ in stage.conditions.patches:
        boxes.append(((length + thin, 0.9 * across, thin), (wall - gap - length / 2, 0, thin), PATCH))
    return [block(client, *box) for box in boxes]


def build_open_floor(client: int, floor: OpenFloor, size: float) -> list[int]:
    """Add a marked floor, the swept area and the outline at the brake command, and return their ids."""
    import shapely

    middle, extent = floor.bounds
    reach = abs(extent) / 2 + 3 * size
    spacing = _spacing(size, 8 * reach)
    ticks = np.arange(-math.floor(reach / spacing), reach / spacing) * spacing
    dots = shapely.multipoints([(middle.real + x, middle.imag + y) for x in ticks for y in ticks])
    corners = np.stack([np.real(floor.outlines), np.imag(floor.outlines)], axis=-1)
    edges = np.stack([corners, np.roll(corners, 1, axis=1)], axis=2)
    wiped = shapely.convex_hull(shapely.multipoints(np.concatenate([edges[:-1], edges[1:]], axis=2)))
    start = shapely.Polygon(corners[0])
    layers = [
        (shapely.Point(middle.real, middle.imag).buffer(reach + spacing / 2, cap_style="square"), FLOOR),
        (shapely.union_all([start.buffer(0), *np.asarray(wiped).flat]).buffer(0).simplify(size / 500), SWEPT),
        (dots.buffer(spacing / 40, cap_style="square"), MARK),
        (start.exterior.buffer(size / 100, join_style="mitre"), START),
    ]
    ids = []
    for layer, (area, colour) in enumerate(layers):
        triangles = shapely.orient_polygons(shapely.get_parts(shapely.constrained_delaunay_triangles(area)))
        points = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3].reshape(-1, 2).tolist()
        ids.append(_paint(client, points, (layer - len(layers)) * size / 300, colour))
    return ids


def _spacing(size: float, length: float) -> float:
    """Return the metres between marks on the floor: about the robot's size, unless that gives too many."""
    return max(round(size, 1), 0.05) * math.ceil(length / size / MOST_MARKS)


def _paint(client: int, points: list[list[float]], height: float, colour: Triple) -> int:
    """Add level triangles as one body. Each three points are one, anticlockwise."""
    vertices, normals = [(x, y, height) for x, y in points], [(0, 0, 1)] * len(points)
    indices = list(range(len(points)))
    return add_shape(
        client, pybullet.GEOM_MESH, colour, (0, 0, 0), vertices=vertices, indices=indices, normals=normals
    )
