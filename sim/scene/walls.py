"""Straight pieces of wall, indexed so that a large map costs only what lies near the robot."""

from functools import lru_cache

import numpy as np
import shapely

from brakelab.worlds.distributions import Floats
from brakelab.worlds.occupancy import Places
from brakelab.worlds.scene_keys import Scene

FEW = 64  # pieces, which are quicker to use than to look up
TILE = 1.0  # m: one look-up serves every place in a tile


class Walls:
    """Walls without thickness. `ends` holds the two ends of each piece."""

    def __init__(self, ends: Places) -> None:
        self.ends = np.ascontiguousarray(ends, complex).reshape(-1, 2)
        self._index = shapely.STRtree(
            np.asarray(shapely.linestrings(self.ends.view(float).reshape(-1, 2, 2)))
        )
        self._in_tile = lru_cache(maxsize=16)(self._look_up)

    def near(self, place: complex, reach: float) -> Places:
        """Return the ends of at least the pieces within `reach` metres."""
        if len(self.ends) <= FEW:
            return self.ends
        return self._in_tile(round(place.real / TILE), round(place.imag / TILE), reach)

    def gaps(self, shapes: np.ndarray) -> Floats:
        """Return the metres from each of shapely's shapes to the nearest wall."""
        if not len(self.ends):
            return np.full(len(shapes), np.inf)
        return self._index.query_nearest(shapes, return_distance=True, all_matches=False)[1]

    def __reduce__(self) -> tuple[type["Walls"], tuple[Places]]:
        return Walls, (self.ends,)

    def _look_up(self, column: int, row: int, reach: float) -> Places:
        centre = shapely.Point(column * TILE, row * TILE)
        return self.ends[self._index.query(centre, "dwithin", reach + TILE)]


@lru_cache(maxsize=2)
def walls_of(scene: Scene) -> Walls:
    """Return a scene's walls, which all its episodes share."""
    return Walls(scene.wall_ends())


NO_WALLS = Walls(np.empty((0, 2), complex))
