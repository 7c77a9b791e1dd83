"""When the robot's footprint first touches something, however briefly."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import shapely

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Outline, as_pairs, as_points, placed
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.worlds.schema import AT_REST

Poses = Callable[[Floats], Floats]  # from n times to n rows of (x, y, heading)
TOUCH = 1e-4  # m of gap that count as a touch; less takes more splitting to tell
HARDEST = 100.0  # m/s², more than any point of a robot accelerates
PARTS = 8  # into which a stretch of time that may hold a touch is split; more take fewer, larger rounds
LONGEST = 0.125  # s between the first samples; less costs samples, and more costs splits
GLANCE = 1e-3  # s over which the speed at a touch is taken


class Touch(NamedTuple):
    """A first contact."""

    time: float  # s
    speed: float  # m/s of the footprint's fastest point
    thing: Literal["wall", "obstacle", "person"]
    disc: int | None  # its number in the surroundings
    is_bump: bool = False  # a person met the robot while it was no faster than the harmless speed


class Contact:
    """Follows a footprint through its surroundings. `clearance` is the least gap (m) while it moved.

    A gap to a person counts only while the robot is faster than the `harmless_speed` (m/s).
    Two samples of the gap rule out a touch between them only if nothing can have moved far enough to close
    it. Otherwise that stretch of time is split, down to a tenth of a millimetre of motion.
    """

    def __init__(
        self,
        footprint: Sequence[Sequence[float]],
        surroundings: Surroundings,
        harmless_speed: float = AT_REST,
    ) -> None:
        self.surroundings, self.clearance, self._harmless_speed = surroundings, math.inf, harmless_speed
        self._last = (0.0, 0.0)  # the gaps to the walls and to the discs at the last sample
        self._corners, self._outline = as_points(footprint), Outline.of(footprint)
        # A round robot is a point with padding, so that a spin brings it no nearer to anything.
        self._shape = shapely.Point(0, 0) if self._outline.padding else shapely.Polygon(footprint)
        self.reach = self._outline.radius

    def first(self, poses: Poses, start: float, end: float, way: float = math.inf) -> Touch | None:
        """Return the first touch between two times, if any. No point moves over `way` m in between."""
        count = max(math.ceil((end - start) / LONGEST), 1)
        time = self._search(poses, start + (end - start) / count * np.arange(count + 1), way)
        return None if time is None else self._describe(poses, time)

    def may_touch(self, moved: float, seconds: float) -> bool:
        """Whether a touch can follow the last look, in this time and with this motion (m) of any point."""
        to_wall, to_disc = self._last
        return moved >= min(to_wall, to_disc - self.surroundings.top_speed * seconds)

    def gaps(self, times: Floats, poses: Floats) -> tuple[Floats, Floats]:
        """Return the metres to the nearest wall at each time and pose, and a row of those to the discs.

        For a disc that neither touches nor can be the nearest, it is a lower bound.
        """
        around, (corners, padding) = self.surroundings, self._outline
        to_walls = np.full(len(times), np.inf)
        if len(around.walls.ends):
            outlines = as_pairs(placed(poses, corners)).reshape(len(times), -1, 2)
            shapes = shapely.points(outlines[:, 0]) if padding else shapely.polygons(outlines)
            to_walls = around.walls.gaps(np.asarray(shapes)) - padding
        centres = (around.centres(times[:, None]) - as_points(poses[:, :2])[:, None]) / np.exp(
            1j * poses[:, 2:]
        )
        to_discs = np.where(
            around.leaves > times[:, None], np.abs(centres) - around.radii - self.reach, np.inf
        )
        nearest = np.minimum(to_walls, to_discs.min(axis=1, initial=np.inf) + 2 * self.reach)
        near = to_discs <= np.maximum(nearest, TOUCH)[:, None]
        near &= to_discs < np.inf
        if near.any():
            points = shapely.points(as_pairs(centres[near]))
            to_discs[near] = shapely.distance(self._shape, points) - around.radii[near.nonzero()[1]] - padding
        return to_walls, to_discs

    def _search(self, poses: Poses, times: Floats, way: float = math.inf) -> float | None:
        at, step = poses(times), times[1] - times[0]
        to_walls, to_discs = self.gaps(times, at)
        to_disc = to_discs.min(axis=1, initial=np.inf)
        gaps = np.minimum(to_walls, to_disc)
        straight, walked = self._moved(at), self.surroundings.top_speed * step
        bent = min(HARDEST * step**2 / 4, max(way - straight.sum(), 0.0))  # m that a path adds to its chord
        moved = straight + bent
        clear = np.minimum(to_walls[:-1] + to_walls[1:], to_disc[:-1] + to_disc[1:] - walked) > moved
        least = np.minimum(gaps[:-1], gaps[1:])
        to_things = np.minimum(
            to_walls, to_discs[:, ~self.surroundings.is_person].min(axis=1, initial=np.inf)
        )
        counted = np.where(
            straight > self._harmless_speed * step, least, np.minimum(to_things[:-1], to_things[1:])
        )
        counted[(straight == 0) & (times[:-1] > 0)] = np.inf
        for index in np.flatnonzero(~clear | (least <= 0)).tolist():
            time: float | None = float(times[index])
            if gaps[index] > 0 and moved[index] + walked >= TOUCH:
                time = self._search(poses, np.linspace(times[index], times[index + 1], PARTS + 1))
            if time is not None:
                self.clearance = min(self.clearance, float(counted[:index].min(initial=np.inf)))
                return time
        self.clearance = min(self.clearance, float(counted.min()))
        self._last = (float(to_walls[-1]), float(to_disc[-1]))
        return None

    def _moved(self, poses: Floats) -> Floats:
        """Return the most that the footprint's edge moves from each pose straight to the next."""
        x, y, heading = np.abs(poses[1:] - poses[:-1]).T
        return np.asarray(np.hypot(x, y) + heading * (self.reach - self._outline.padding))

    def _describe(self, poses: Poses, time: float) -> Touch:
        times = np.array([max(time - GLANCE, 0.0), time])
        at = poses(times)
        corners = placed(at, self._corners)
        speed = float(np.abs(corners[1] - corners[0]).max() / (times[1] - times[0] or 1))
        to_walls, to_discs = (gaps[1] for gaps in self.gaps(times, at))
        if to_walls <= to_discs.min(initial=np.inf):
            return Touch(time, speed, "wall", None)
        disc = int(to_discs.argmin())
        if self.surroundings.is_person[disc]:
            return Touch(time, speed, "person", disc, speed <= self._harmless_speed)
        return Touch(time, speed, "obstacle", disc)
