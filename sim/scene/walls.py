"""Straight pieces of wall, indexed so that a large map costs only what lies near the robot."""

import math
from functools import lru_cache

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Points
from brakelab.worlds.scene_keys import Scene

FEW = 64  # pieces, which are quicker to use than to look up
TILE, BLOCK = 1.0, 16.0  # m: one look-up serves every place in a tile, and searches only its block's pieces
FIRST_REACH = 4.0  # m within which it first looks for a wall; more indexes more, and less looks again


class Walls:
    """Walls without thickness. `ends` holds the two ends of each piece.

    Nothing is indexed beforehand: a large map has a million pieces, and a robot meets few of them.
    """

    def __init__(self, ends: Points) -> None:
        self.ends = np.ascontiguousarray(ends, complex).reshape(-1, 2)
        self._in_tile = lru_cache(maxsize=16)(self._look_up_tile)
        self._in_block = lru_cache(maxsize=16)(self._look_up_block)
        self._index = lru_cache(maxsize=32)(self._make_index)

    def near(self, place: complex, reach: float) -> Points:
        """Return the ends of at least the pieces within `reach` metres."""
        return self.ends if len(self.ends) <= FEW else self._in_tile(_snapped(place, TILE), reach)

    def gaps(self, shapes: np.ndarray) -> Floats:
        """Return the metres from each of shapely's shapes to the nearest wall."""
        if len(self.ends) <= FEW:
            return _gaps(self._index(0j, math.inf), shapes)
        corners, reach = shapely.get_coordinates(shapes).view(complex).ravel(), FIRST_REACH
        while True:
            index = self._index(centre := _snapped(corners[0], reach), reach)
            gaps = _gaps(index, shapes)
            if len(index) == len(self.ends) or gaps.max() + np.abs(corners - centre).max() <= 1.5 * reach:
                return gaps
            reach *= 4

    def lines(self, place: complex, reach: float) -> BaseGeometry:
        """Return the walls within a square that reaches so many metres to each side of a place."""
        ends = self.near(place, math.ceil(math.sqrt(2) * reach)).view(float).reshape(-1, 2, 2)
        square = shapely.Point(place.real, place.imag).buffer(reach).bounds
        return shapely.clip_by_rect(shapely.MultiLineString(shapely.multilinestrings(ends)), *square)

    def room(self, place: complex, steps: Points, radius: float) -> Points:
        """Return each of these steps from a place, cut short where a disc would run into a wall."""
        lengths, ways = np.abs(steps), np.exp(1j * np.angle(steps))
        # In each step's own frame, the disc's centre moves from the origin along the x axis.
        ends = (self.near(place, math.ceil(lengths.max() + radius)) - place) / ways[:, None, None]
        in_way = (ends.real > 0) & (np.abs(ends.imag) < radius)
        to_ends = np.where(in_way, ends.real - np.sqrt(np.abs(radius**2 - ends.imag**2)), np.inf)
        first, along = ends[..., 0], ends[..., 1] - ends[..., 0]
        with np.errstate(divide="ignore", invalid="ignore"):  # a wall may be parallel to the step
            crossing = first.real - first.imag * along.real / along.imag
            to_face = crossing - radius * np.abs(along / along.imag)
            share = ((to_face.clip(0) - first) / along).real
        to_faces = np.where((crossing > 0) & (share >= 0) & (share <= 1), to_face, np.inf)
        free = np.minimum(to_ends.min(axis=2), to_faces).min(axis=1, initial=np.inf)
        return np.asarray(ways * free.clip(0, lengths))

    def __reduce__(self) -> tuple[type["Walls"], tuple[Points]]:
        return Walls, (self.ends,)

    def _make_index(self, centre: complex, reach: float) -> shapely.STRtree:
        ends = self.near(centre, 1.5 * reach)
        return shapely.STRtree(np.asarray(shapely.linestrings(ends.view(float).reshape(-1, 2, 2))))

    def _look_up_tile(self, centre: complex, reach: float) -> Points:
        return _within(self._in_block(_snapped(centre, BLOCK), reach), centre, reach + 0.75 * TILE)

    def _look_up_block(self, centre: complex, reach: float) -> Points:
        ends, half = self.ends, reach + TILE + BLOCK / 2
        for part in (np.real, np.imag):
            below, above = part(ends) < part(centre) - half, part(ends) > part(centre) + half
            ends = ends[~((below[:, 0] & below[:, 1]) | (above[:, 0] & above[:, 1]))]
        return ends


def dots_along(lines: BaseGeometry, spacing: float) -> Points:
    """Return points on some lines, at most `spacing` metres apart."""
    return shapely.get_coordinates(shapely.segmentize(lines, spacing)).view(complex).ravel()


def _snapped(place: complex, step: float) -> complex:
    return step * complex(round(place.real / step), round(place.imag / step))


def _within(ends: Points, centre: complex, reach: float) -> Points:
    first, along = ends[:, 0] - centre, ends[:, 1] - ends[:, 0]
    return np.asarray(ends[np.abs(first + (-first / along).real.clip(0, 1) * along) <= reach])


def _gaps(index: shapely.STRtree, shapes: np.ndarray) -> Floats:
    if not len(index):
        return np.full(len(shapes), np.inf)
    return index.query_nearest(shapes, return_distance=True, all_matches=False)[1]


@lru_cache(maxsize=2)
def walls_of(scene: Scene) -> Walls:
    """Return a scene's walls, which all its episodes share."""
    return Walls(scene.wall_ends())


NO_WALLS = Walls(np.empty((0, 2), complex))
