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
        self._floors: list[BaseGeometry] = [at_start or shapely.Polygon()]  # their union has been shown free
        self._centre = complex(np.inf)

    def add(self, new: Sequence[View], latest: Sequence[View], place: complex) -> None:
        """Take in the `new` views, which are among each lidar's `latest`, with the robot at a place."""
        if abs(place - self._centre) > SLACK:
            self._centre, self._walls = place, self._site.walls.lines(place, self._reach + SLACK)
            shapely.prepare(self._walls)
            near = shapely.Point(place.real, place.imag).buffer(self._reach + 2 * SLACK)
            self._floors = [floor & near for floor in self._floors]
        if new:
            floors: list[BaseGeometry] = [
                view.free_floor(self._site.smallest_obstacle) for view in (new if self._remembers else latest)
            ]
            self._floors = [reduce(shapely.union, self._floors + floors)] if self._remembers else floors
        self._returns = as_pairs(np.concatenate([view.returns for view in latest]))

    def holds(self, corners: Points) -> bool:
        """Whether all of the polygon with these corners is free."""
        zone = shapely.polygons(as_pairs(corners))
        shapely.prepare(zone)
        if shapely.intersects_xy(zone, self._returns).any() or self._walls.intersects(zone):
            return False
        # One scan mostly shows all of it, and fine scans are slow to unite.
        if len(self._floors) > 1 and any(floor.contains(zone) for floor in self._floors):
            return True
        self._floors = [reduce(shapely.union, self._floors)]
        return bool(self._floors[0].contains(zone))
