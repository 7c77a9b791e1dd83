"""The keys of `[scene]`: what a robot meets on its route."""

import math
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from brakelab.common.geometry import Points
from brakelab.worlds.occupancy import FARTHEST, OccupancyMap, read_map
from brakelab.worlds.sections import Quantity, Section, drawn

MAX_LINE_POINTS = 10_000
SAME_PLACE = 1e-3  # m
AT_ONCE = 20_000  # pieces of wall checked against the route at once; more are quicker, and take memory
Place = Annotated[list[Annotated[float, Field(ge=-FARTHEST, le=FARTHEST)]], Field(min_length=2, max_length=2)]
Line = Annotated[list[Place], Field(min_length=2, max_length=MAX_LINE_POINTS)]
Behaviour = Literal["heedless", "steps_aside", "adversary"]


class Post(Section):
    """A round obstacle that stands still."""

    x: Annotated[Quantity, drawn(-FARTHEST, FARTHEST), "m"]
    y: Annotated[Quantity, drawn(-FARTHEST, FARTHEST), "m"]
    radius: Annotated[Quantity, drawn(0.001, 100), "m"] = 0.15


class Person(Post):
    """Stands at (x, y) until `start` seconds after the robot has come `after` metres, and then walks.

    The way leads through the `waypoints`, with a `pause` at each, or else for a `distance` on a `heading`.
    """

    radius: Annotated[Quantity, drawn(0.001, 100), "m"] = 0.2
    heading: Annotated[Quantity, drawn(-720, 720), "degrees"] = 0.0
    speed: Annotated[Quantity, drawn(0, 20), "m/s"] = 1.2
    distance: Annotated[Quantity, drawn(0, 10_000), "m"] = 10.0
    start: Annotated[Quantity, drawn(0, 3600), "s"] = 0.0
    after: Annotated[Quantity, drawn(0, FARTHEST), "m"] = 0.0
    pause: Annotated[Quantity, drawn(0, 3600), "s"] = 0.0
    waypoints: Annotated[list[Place] | None, "m"] = Field(default=None, min_length=1, max_length=100)
    behaviour: Behaviour = "heedless"


class Scene(Section):
    """A route, and what stands or walks along it. The robot starts on its first point, facing the second.

    With a `start` and a `goal` in place of the route, the task finds one for its robot.
    """

    route: Annotated[Line, "m"] = Field(default=[])
    start: Annotated[Place | None, "m"] = None
    goal: Annotated[Place | None, "m"] = None
    walls: Annotated[list[Line], "m"] = Field(default=[], max_length=MAX_LINE_POINTS)
    map: OccupancyMap | None = None
    obstacles: list[Post] = Field(default=[], max_length=1000)
    people: list[Person] = Field(default=[], max_length=1000)

    def wall_ends(self) -> Points:
        """Return the two ends of each straight piece of wall, the map's included."""
        listed = [(complex(*a), complex(*b)) for wall in self.walls for a, b in pairwise(wall) if a != b]
        lines = np.array(listed, complex).reshape(-1, 2)
        return np.concatenate([lines, self.map.outline()]) if self.map else lines

    @field_validator("route")
    @classmethod
    def _check_legs(cls, route: list[list[float]]) -> list[list[float]]:
        if all(math.dist(place, route[0]) < SAME_PLACE for place in route):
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
        if not bool(self.start) == bool(self.goal) != bool(self.route):
            raise ValueError("give either scene.route, or both scene.start and scene.goal")
        if self.start and self.goal and math.dist(self.start, self.goal) < SAME_PLACE:
            raise ValueError(f"scene.goal = {self.goal} is where the robot starts. Move it")
        start = self.start or self.route[0]
        if self.map and self.map.covers(*start):
            raise ValueError(f"the route starts at {start}, inside a wall of scene.map. Move it")
        if self.route and len(ends := self.wall_ends()) and (meeting := _first_meeting(self.route, ends)):
            leg, (x, y) = meeting
            raise ValueError(
                f"scene.route goes through a wall at [{x:g}, {y:g}], between its points "
                f"{self.route[leg]} and {self.route[leg + 1]}. Add points that lead around it"
            )
        return self

    def __hash__(self) -> int:
        return hash(
            (*(self.goal or self.route[-1]), len(self.walls))
        )  # enough to keep the walls' index in a cache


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
