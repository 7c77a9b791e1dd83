"""What in a scene a lidar can miss: a thing between its beams, or on its blind side at the start."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.common.geometry import Points, Pose, as_pairs, as_points
from brakelab.sim.scene.walls import NO_WALLS, Walls, walls_of
from brakelab.worlds.distributions import quantile
from brakelab.worlds.scene_keys import Post, Scene

START_ROOM = 2.0  # radii of its turning circle around the start, which a robot with a blind side is told of
COLLAR = 0.001  # m around the body, so that a flank may slide along the doubtful floor beside it


def polygon(corners: Points) -> shapely.Polygon:
    """Return the polygon with these corners."""
    return shapely.Polygon(as_pairs(corners))


class SitePlan(NamedTuple):
    """What `safe` is told of a scene, because no scan could show it. It only ever holds the robot back."""

    lines: Walls = NO_WALLS  # seen end on they have no width, so their ends slip between any beams
    start_walls: BaseGeometry | None = None  # those near the start, the map's included
    doubtful: BaseGeometry | None = None  # where else something may stand near the start

    @classmethod
    def of(cls, scene: Scene, footprint: Sequence[Sequence[float]], start: Pose, risk: float) -> Self:
        """Read a scene for a robot at the pose `start`. Things stand elsewhere with a chance of `risk`."""
        corners = as_points(footprint)
        room = START_ROOM * float(np.abs(corners).max())
        ends, discs = walls_of(scene).near(start.place, room), _discs(scene)
        walls = shapely.MultiLineString(ends.view(float).reshape(-1, 2, 2).tolist())
        things = [_whereabouts(disc, risk / 5 / len(discs)) for disc in discs]
        body = polygon(start.to_world(corners))
        around = shapely.Point(start[:2]).buffer(1.01 * room) - body.buffer(COLLAR, join_style="mitre")
        return cls(Walls(scene.line_ends()), walls, shapely.union_all(shapely.intersection(things, around)))


@lru_cache(maxsize=2)
def thinnest(scene: Scene, risk: float) -> float:
    """Return the metres across the smallest obstacle, person, or face of a wall in the map."""
    widths = [2 * quantile(disc.radius, risk) for disc in _discs(scene)]
    if scene.map:
        widths.append(float(np.abs(np.diff(scene.map.outline())).min(initial=math.inf)))
    return min(widths, default=math.inf)


def _discs(scene: Scene) -> list[Post]:
    return [*scene.obstacles, *scene.people]


def _whereabouts(disc: Post, share: float) -> BaseGeometry:
    """Return the floor that a disc may cover at first, but for this share at each end of its draws."""
    corners = [(quantile(disc.x, end), quantile(disc.y, end)) for end in (share, 1 - share)]
    # Shapely draws a circle as a polygon inside it, which the extra 1% makes up for.
    return shapely.envelope(shapely.MultiPoint(corners)).buffer(1.01 * quantile(disc.radius, 1 - share))
