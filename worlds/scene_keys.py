"""The keys of `[scene]` and `[[lidars]]`: what a robot meets on its route, and what it sees with."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from brakelab.common.geometry import Points
from brakelab.worlds.occupancy import FARTHEST, OccupancyMap, read_map
from brakelab.worlds.sections import OptionalQuantity, Point, Quantity, Section, drawn

MAX_LINE_POINTS = 10_000
AT_ONCE = 20_000  # pieces of wall checked against the route at once; more are quicker, and take memory
Place = Annotated[list[Annotated[float, Field(ge=-FARTHEST, le=FARTHEST)]], Field(min_length=2, max_length=2)]
Line = Annotated[list[Place], Field(min_length=2, max_length=MAX_LINE_POINTS)]


class Lidar(Section):
    """A level scanner on the robot. A key from `rate` on that is omitted comes from `[sensor]`."""

    topic: str = Field(default="scan", min_length=1, max_length=200)
    position: Annotated[Point, "m"] = Field(default=[0.0, 0.0])
    heading: Annotated[float, "degrees"] = Field(default=0.0, ge=-360, le=360)
    beams: int = Field(default=360, ge=1, le=20_000)
    field_of_view: Annotated[float, "degrees"] = Field(default=360.0, ge=0.1, le=360)
    range: Annotated[list[Annotated[float, Field(ge=0, le=1000)]], "m"] = Field(
        default=[0.05, 12.0], min_length=2, max_length=2
    )
    rate: Annotated[float | None, "Hz"] = Field(default=None, ge=0.1, le=1000)
    delay: Annotated[float | None, "s"] = Field(default=None, ge=0, le=10)
    range_noise: Annotated[float | None, "m"] = Field(default=None, ge=0, le=100)
    noise_per_metre: float | None = Field(default=None, ge=0, le=1)
    range_bias: Annotated[OptionalQuantity, drawn(-100, 100), "m"] = None
    quantisation: Annotated[float | None, "m"] = Field(default=None, ge=0, le=10)
    dropout_rate: float | None = Field(default=None, ge=0, le=0.99)
    outlier_rate: float | None = Field(default=None, ge=0, le=0.5)
    outlier_size: Annotated[float | None, "m"] = Field(default=None, ge=0, le=100)

    @field_validator("range")
    @classmethod
    def _check_range(cls, limits: list[float]) -> list[float]:
        if limits[0] >= limits[1]:
            raise ValueError("give the nearest that it reads, and then the farthest")
        return limits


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
