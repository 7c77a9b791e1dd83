"""What the monitor surely gets to see of a test piece, with every source at its worst."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.common.arrays import Floats, Integers, Mask
from brakelab.common.geometry import Points, Pose
from brakelab.ros.nav2.chain import Intake
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.ros.nav2.zones import Shape, Zone
from brakelab.sim.scene.contact import Poses
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.sim.sensors.scan import Scan
from brakelab.sim.sensors.source import RAYS, ErrorBounds, Source

PIECE_RADIUS = 0.035  # m, as of the leg that commissioning engineers use
LYING_RADIUS, LYING_LENGTH = 0.1, 0.6  # m, of the piece that they lay on the floor
LYING_AHEAD = np.arange(0.0, 2.0, 0.05)  # m from the bumper, at any of which a source may see it
SCANS_IN_A_STOP = 20  # any of which an outlier may spoil
FINE = 8  # times the fewest rays. With more, a zone's edge wastes under the 9 mm that it does now
LAST_FEW = 60  # places. Where more go unnoticed, finer rays will not save the argument


@dataclass(frozen=True)
class WorstFeed:
    """A source's oldest scan of the one piece, in rays, at every tick. It has none if the scan is dropped."""

    source: Source
    topic: str  # its own, since two sources may make different points of one cloud
    bounds: ErrorBounds
    age: float  # s
    blind: bool
    most: int  # rays
    spare: int  # rays that are withheld, since parts of a beam from two sources make no whole one
    odometry_error: float  # the share by which the robot has gone farther than it believes

    def latest(self, now: float, poses: Poses, surroundings: Surroundings) -> Scan:
        """Return the longest readings, stamped too late for any time-out."""
        taken, believed = poses(
            np.array([now - self.age, now - self.age / (1 + self.odometry_error)]).clip(0)
        ).tolist()
        source, centres = self.source, Pose(*taken).to_local(surroundings.centres(now))
        short, long = self.bounds.rays(centres, PIECE_RADIUS, self.most)
        points = long[~np.isnan(long) & (not self.blind)][self.spare :]
        if source.kind == "pointcloud" and (each := np.min(self.bounds.points_per_beam(short, long))) > 1:
            # A ray stands for its share of a column's points only if a whole column's width lies in the zone
            # with it. So the outermost are withheld, and the rest are put that much farther off.
            points = source.mount + (points[RAYS:-RAYS] - source.mount) * (1 + source.spacing)
            points = points.repeat(min(each, self.most))
        return Scan(self.topic, now, np.abs(points), np.angle(points), (0.0, 0.0), Pose(*believed))


class Sight:
    """The `feeds` of a setup's sources, by their names, if each error may be worse with this `chance`."""

    def __init__(
        self,
        setup: Nav2Setup,
        sources: Sequence[Source],
        body: BaseGeometry,
        chance: float,
        odometry_error: float,
    ) -> None:
        self._monitor, self._chance = setup.monitor, chance
        self._taken = body.buffer(0.98 * PIECE_RADIUS)  # where no piece can have its centre
        shapely.prepare(self._taken)
        own = {
            name: next(each for each in sources if each.topic == topic).read_by(
                Intake.of(setup.monitor, name)
            )
            for name, topic in setup.lidars.items()
        }
        bounds = {name: source.bounds(chance) for name, source in own.items()}
        self._outliers = max((each.outlier_rate for each in bounds.values()), default=0.0)
        zones = [replace(zone, min_points=self._rays_for(zone)) for zone in setup.monitor.zones]
        most = FINE * max((zone.min_points for zone in zones), default=RAYS + 1)
        self.feeds: dict[str, WorstFeed] = {}
        for name, source in sorted(own.items(), key=lambda each: -each[1].beams):
            age, timeout = bounds[name].age, setup.timeout(name)
            blind = age > timeout and not setup.stale_stops(name)
            topic = source.topic if source.kind == "scan" else f"{source.topic} as {name}"
            self.feeds[name] = WorstFeed(
                source,
                topic,
                bounds[name],
                min(age, timeout),
                blind,
                most,
                RAYS * bool(self.feeds),
                odometry_error,
            )
        monitor = setup.monitor.fresh()
        monitor.zones = zones
        topics = {name: self.feeds[name].topic for name in own}
        self.setup = replace(setup, monitor=monitor, lidars=topics)  # which counts rays in place of beams

    def lying_piece(self) -> list[str]:
        """Return the sources that would see a piece which lies across the floor ahead."""
        across = (LYING_LENGTH / 2 - LYING_RADIUS) * np.array([-1j, 0, 1j])
        places = np.add.outer(self._taken.bounds[2] + LYING_RADIUS + LYING_AHEAD, across).ravel()

        def sees(name: str, feed: WorstFeed) -> bool:
            points = feed.bounds.rays(places, LYING_RADIUS, feed.most, 2 * LYING_RADIUS)[1]
            return bool((~np.isnan(points) & self._monitor.kept(name, points)).sum(axis=1).max() > RAYS)

        known = (each for each in self.feeds.items() if each[1].source.height is not None)
        return [name for name, feed in known if not feed.blind and sees(name, feed)]

    def beams_for(self, points: int) -> int:
        """Return how many beams must hit the piece to give so many points that are no outliers."""
        from scipy.special import bdtr

        if not (self._outliers and points):
            return points
        rare = self._chance / SCANS_IN_A_STOP
        return next(beams for beams in count(points) if bdtr(points - 1, beams, 1 - self._outliers) <= rare)

    def notices(self, zone: Zone, shape: Shape, places: Points, pasts: dict[str, Floats]) -> Mask:
        """Tell where a piece surely sets off a zone of this shape, whichever way the robot has come.

        `pasts` holds for each source the poses from which its oldest scan may have been taken.
        """
        needed, noticed = self.beams_for(zone.min_points), np.zeros(len(places), dtype=bool)
        near = shapely.contains_xy(shape.outline.buffer(3 * PIECE_RADIUS), places.real, places.imag)
        for power in range(3):  # the fewest rays settle most places, and the finest are for a last few
            open_, most = np.flatnonzero(near & ~noticed), FINE**power * self._rays_for(zone)
            if power == 2 and len(open_) > LAST_FEW:
                break
            noticed[open_] = self.beams(zone.sources, shape, places[open_], pasts, most) >= needed
        return noticed

    def beams(
        self, sources: Sequence[str], shape: Shape | None, places: Points, pasts: dict[str, Floats], most: int
    ) -> Integers:
        """Return the fewest beams that give points in a shape, or anywhere, from a piece at each place.

        Each point of a camera's column counts as a beam.
        """
        total = np.zeros(len(places), dtype=np.int64)
        for name in (each for each in sources if each in self.feeds and len(places)):
            fewest = np.full(len(places), most)
            for past in pasts[name].tolist():
                short, long, each = self._points(name, places, Pose(*past), most)
                counted = ~np.isnan(long)
                for points in (short, long)[bool(np.array_equal(short, long, equal_nan=True)) :]:
                    counted &= self._monitor.kept(name, points) & (shape.holds(points) if shape else True)
                # Only an unbroken stretch of rays is sure to hold its share of beams.
                so_far = counted.cumsum(axis=1)
                stretch = (so_far - np.maximum.accumulate(so_far * ~counted, axis=1)).max(axis=1)
                then = Pose(*past).to_local(places)  # the robot cannot have come through a piece
                possible = ~shapely.contains_xy(self._taken, then.real, then.imag)
                np.minimum(fewest, (stretch - 1).clip(0) // RAYS * each, out=fewest, where=possible)
            total += fewest
        return total

    def points(self, source: str, places: Points, past: Pose, most: int) -> tuple[Points, Points]:
        """Return the nearest and the farthest points of pieces as the monitor has them, from a past pose."""
        return self._points(source, places, past, most)[:2]

    def _points(
        self, source: str, places: Points, past: Pose, most: int
    ) -> tuple[Points, Points, Integers | int]:
        feed = self.feeds[source]
        short, long = feed.bounds.rays(past.to_local(places), PIECE_RADIUS, most)
        each = feed.bounds.points_per_beam(short, long)
        short, long = (short * np.nan, long * np.nan) if feed.blind else (short, long)
        believed = Pose(*(each / (1 + feed.odometry_error) for each in past))
        shifts = self._monitor.settings.base_shift_correction
        return (believed.to_world(short), believed.to_world(long), each) if shifts else (short, long, each)

    def _rays_for(self, zone: Zone) -> int:
        return RAYS * self.beams_for(zone.min_points) + 1 if zone.min_points else 0
