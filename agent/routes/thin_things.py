"""What in a scene is thin enough to stand between a lidar's beams."""

import math
from functools import lru_cache

import numpy as np
import shapely

from brakelab.worlds.distributions import quantile
from brakelab.worlds.scene_keys import Person, Post, Scene

JOINT = 0.01  # m around the end of a wall, within which others meet it
END_ON = math.cos(math.radians(45))


@lru_cache(maxsize=2)
def thinnest(scene: Scene, risk: float) -> float:
    """Return the metres across the smallest obstacle, person, lone wall, or face of a wall in the map."""
    discs: list[Post | Person] = [*scene.obstacles, *scene.people]
    widths = [2 * quantile(disc.radius, risk) for disc in discs]
    joined = shapely.union_all([shapely.LineString(wall).buffer(JOINT, 1) for wall in scene.walls])
    # A square is this wide, for the circle around it.
    widths += (math.sqrt(2) * shapely.minimum_bounding_radius(shapely.get_parts(joined)) - JOINT).tolist()
    if scene.map:
        widths.append(float(np.abs(np.diff(scene.map.outline())).min(initial=math.inf)))
    return min((width for width in widths if width > 0), default=math.inf)


def wall_met_end_on(scene: Scene, size: float) -> complex | None:
    """Return the tip of a wall that points at a robot on the route, within `size` m of it, if there is one.

    Seen from there a line has no width, so no number of beams is sure to find it.
    """
    ends = scene.model_copy(update={"map": None}).wall_ends()
    route, tips = shapely.LineString(scene.route), np.unique(ends)
    walls = shapely.multilinestrings(ends.view(float).reshape(-1, 2, 2))
    for tip in tips[shapely.dwithin(route, shapely.points(tips.real, tips.imag), size)].tolist():
        if along := route.project(place := shapely.Point(tip.real, tip.imag)):
            before, beside = shapely.get_coordinates(route.interpolate([max(along - size, 0), along])) @ [
                1,
                1j,
            ]
            leaving = shapely.get_coordinates(walls & place.buffer(JOINT).exterior) @ [1, 1j] - tip
            if (np.cos(np.angle(leaving * (beside - before).conjugate())) > END_ON).all():
                return complex(tip)
    return None
