"""The keys of `[scene]`: what a robot meets on its route."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from brakelab.common.geometry import Points
from brakelab.worlds.occupancy import FARTHEST, OccupancyMap, read_map
from brakelab.worlds.sections import Quantity, Section, drawn

MAX_LINE_POINTS = 10_000
AT_ONCE = 20_000  # pieces of wall checked against the route at once; more are quicker, and take memory
Place = Annotated[list[Annotated[float, Field(ge=-FARTHEST, le=FARTHEST)]], Field(min_length=2, max_length=2)]
Line = Annotated[list[Place], Field(min_length=2, max_length=MAX_LINE_POINTS)]


class Post(Section):
    """A round obstacle that stands still."""

    x: Annotated[Quantity, drawn(-FARTHEST, FARTHEST), "m"]
    y: Annotated[Quantity, drawn(-FARTHEST, FARTHEST), "m"]
    radius: Annotated[Quantity, drawn(0.001, 100), "m"] = 0.15


class Person(Post):
    """Stands at (x, y) until `start` seconds after the robot has come `after` metres, then walks straight."""

    radius: Annotated[Quantity, drawn(0.001, 100), "m"] = 0.2
    heading: Annotated[Quantity, drawn(-720, 720), "degrees"] = 0.0
    speed: Annotated[Quantity, drawn(0, 20), "m/s"] = 1.2
    distance: Annotated[Quantity, drawn(0, 10_000), "m"] = 10.0
    start: Annotated[Quantity, drawn(0, 3600), "s"] = 0.0
    after: Annotated[Quantity, drawn(0, FARTHEST), "m"] = 0.0


class Scene(Section):
    """A route, and what stands or walks along it. The robot starts on its first point, facing the second."""

    route: Annotated[Line, "m"]
    walls: Annotated[list[Line], "m"] = Field(default=[], max_length=MAX_LINE_POINTS)
    map: OccupancyMap | None = None
    obstacles: list[Post] = Field(default=[], max_length=1000)
    people: list[Person] = Field(default=[], max_length=1000)

    def line_ends(self) -> Points:
        """Return the two ends of each straight piece of `walls`."""
        listed = [(complex(*a), complex(*b)) for wall in self.walls for a, b in pairwise(wall) if a != b]
        return np.array(listed, complex).reshape(-1, 2)

    def wall_ends(self) -> Points:
        """Return the two ends of each straight piece of wall, the map's included."""
        return np.concatenate([self.line_ends(), self.map.outline()]) if self.map else self.line_ends()

    @field_validator("route")
    @classmethod
    def _check_legs(cls, route: list[list[float]]) -> list[list[float]]:
        if all(abs(complex(*place) - complex(*route[0])) < 1e-3 for place in route):
            raise ValueError("it goes nowhere. Give at least two different points")
        return route

    @field_validator("map", mode="before")
    @classmethod
    def _read_map(cls, source: Any) -> Any:
        if not isinstance(source, str | dict | OccupancyMap | None):
            raise ValueError("it should name a map_server YAML file")
        return read_map(Path(source)) if isinstance(source, str) else source

    @model_validator(mode="after")
    def _check_way(self) -> Self:
        if self.map and self.map.covers(*self.route[0]):
            raise ValueError(f"scene.route starts at {self.route[0]}, inside a wall of scene.map. Move it")
        if len(ends := self.wall_ends()) and (meeting := _first_meeting(self.route, ends)):
            leg, (x, y) = meeting
            raise ValueError(
                f"scene.route goes through a wall at [{x:g}, {y:g}], between its points "
                f"{self.route[leg]} and {self.route[leg + 1]}. Add points that lead around it"
            )
        return self

    def __hash__(self) -> int:
        return hash((*self.route[-1], len(self.walls)))  # enough to keep the walls' index in a cache


def _first_meeting(route: list[list[float]], ends: Points) -> tuple[int, list[float]] | None:
    """Return the first leg of a route that meets one of these pieces of wall, and where it does."""
    import shapely

    line, beside = shapely.LineString(route), []
    shapely.prepare(line)
    for part, low, high in zip((ends.real, ends.imag), line.bounds[:2], line.bounds[2:], strict=True):
        beside.append((np.maximum(*part.T) >= low) & (np.minimum(*part.T) <= high))
    near = ends[beside[0] & beside[1]].view(float).reshape(-1, 2, 2)
    batches = (
        np.asarray(shapely.linestrings(near[at : at + AT_ONCE])) for at in range(0, len(near), AT_ONCE)
    )
    walls = shapely.STRtree([wall for batch in batches for wall in batch[shapely.intersects(line, batch)]])
    for number, leg in enumerate(map(shapely.LineString, pairwise(route)) if len(walls) else ()):
        places = shapely.get_coordinates(
            shapely.intersection(leg, walls.geometries[walls.query(leg, "intersects")])
        )
        if len(places):
            return number, (places[np.hypot(*(places - route[number]).T).argmin()].round(2) + 0.0).tolist()
    return None
