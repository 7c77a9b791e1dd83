"""What in a scene a lidar can miss: a thing between its beams, or on its blind side at the start."""

import math
from functools import lru_cache

import numpy as np
import shapely

from brakelab.sim.scene.walls import walls_of
from brakelab.worlds.distributions import quantile
from brakelab.worlds.scene_keys import Person, Post, Scene

JOINT = 0.01  # m around the end of a wall, within which others meet it
CUTTING = 1.5  # radii of its turning circle that a robot may reach from a route whose corners it cuts
END_ON = math.cos(math.radians(45))


@lru_cache(maxsize=2)
def thinnest(scene: Scene, risk: float) -> float:
    """Return the metres across the smallest obstacle, person, wall, or face of a wall in the map."""
    discs: list[Post | Person] = [*scene.obstacles, *scene.people]
    widths = [2 * quantile(disc.radius, risk) for disc in discs]
    widths += [float(np.ptp(wall, axis=0).max()) for wall in scene.walls]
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


def stands_by_the_start(scene: Scene, room: float, size: float, risk: float) -> bool:
    """Whether something may stand within `room` m of the start, where a robot of radius `size` m sweeps."""
    swept = shapely.LineString(scene.route).buffer(CUTTING * size) & shapely.Point(scene.route[0]).buffer(
        room
    )
    discs: list[Post | Person] = [*scene.obstacles, *scene.people]
    for disc in discs:
        corners = [(quantile(disc.x, share), quantile(disc.y, share)) for share in (risk, 1 - risk)]
        if swept.dwithin(shapely.MultiPoint(corners).envelope, quantile(disc.radius, 1 - risk)):
            return True
    return bool(len(walls_of(scene).ends) and walls_of(scene).gaps(np.array([swept]))[0] == 0)
