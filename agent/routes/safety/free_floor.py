"""The floor near the robot on which nothing stands."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.agent.routes.safety.scan_views import View
from brakelab.agent.routes.site import Site
from brakelab.common.geometry import Points, as_pairs

SLACK = 1.0  # m that the robot moves before the walls are looked up again; more makes each check slower


class FreeFloor:
    """Floor is free if a scan has shown it so, and neither a present return nor a mapped wall lies on it.

    It covers `reach` m around the robot. Given the floor that is free `at_start`, it keeps earlier scans
    too, which a robot with a blind side needs.
    """

    def __init__(self, site: Site, reach: float, at_start: BaseGeometry | None) -> None:
        self._site, self._reach, self._remembers = site, reach, at_start is not None
        self._shown: BaseGeometry = at_start or shapely.Polygon()
        self._centre = complex(np.inf)

    def add(self, new: Sequence[View], latest: Sequence[View], place: complex) -> None:
        """Take in the `new` views, which are among each lidar's `latest`, with the robot at a place."""
        if abs(place - self._centre) > SLACK:
            self._centre, self._walls = place, self._site.walls.lines(place, self._reach + SLACK)
            shapely.prepare(self._walls)
            self._shown &= shapely.Point(place.real, place.imag).buffer(self._reach + 2 * SLACK)
        if new:
            floors = [
                view.free_floor(self._site.smallest_obstacle) for view in (new if self._remembers else latest)
            ]
            self._shown = reduce(shapely.union, [self._shown] * self._remembers + floors)
        self._returns = as_pairs(np.concatenate([view.returns for view in latest]))

    def holds(self, corners: Points) -> bool:
        """Whether all of the polygon with these corners is free."""
        zone = shapely.polygons(as_pairs(corners))
        shapely.prepare(zone)
        is_blocked = shapely.intersects_xy(zone, self._returns).any() or self._walls.intersects(zone)
        return not is_blocked and bool(self._shown.contains(zone))
