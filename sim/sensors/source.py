"""A sensor on a moving robot: when its scans are taken and arrive, and what is wrong with them."""

import math
from collections.abc import Sequence
from copy import copy
from statistics import NormalDist
from typing import Literal, Self

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.common.arrays import Floats, Integers
from brakelab.common.geometry import Points, Pose, as_pairs
from brakelab.ros.nav2.chain import Intake
from brakelab.sim.robot.body import Body
from brakelab.sim.scene.contact import Poses
from brakelab.sim.scene.surroundings import PIECE_HEIGHT, Surroundings
from brakelab.sim.sensors import range_errors
from brakelab.sim.sensors.beams import SEAM, Fan
from brakelab.sim.sensors.range_errors import NoiseDraws
from brakelab.sim.sensors.scan import Scan
from brakelab.sim.sensors.shadows import clear_angles, section
from brakelab.worlds import Conditions, Distribution, World
from brakelab.worlds.distributions import quantile
from brakelab.worlds.sensor_keys import Lidar, MountedSensor

RAYS = 4  # cast for each beam of a worst case. Fewer would waste up to a beam, and more take longer
MOST_TILT = 2.0  # degrees. A sensor that leans more looks at the floor or over things, and counts as blind
VIEW_STEP, VIEW_RINGS = math.radians(2), 500  # of a drawing of its view; they leave about 1% of error


class Source:
    """A lidar, or a fan of beams on which another sensor builds. `key` names its `table` in the world.

    From a `mount` on the robot, its `beams` lie `spacing` rad apart and read from `nearest` to `farthest` m.
    `clear` has the angles that the robot's own parts leave free, and `hidden` marks the other beams.
    `errors` has its rate, its delay and the errors of its readings, and `faults` counts the random ones.
    """

    kind: Literal["scan", "pointcloud", "range"] = "scan"  # of the monitor's sources that can read it
    intake = Intake()  # their settings

    def __init__(self, world: World, table: MountedSensor, key: str, body: Body | None) -> None:
        self.table, self.key, self._time_limit = table, key, world.task.time_limit
        self.topic, self.height, (self.nearest, self.farthest) = table.topic, table.height, table.range
        self.mount, self.heading = complex(*table.position), math.radians(table.heading)
        self.pose = Pose.at(self.mount, self.heading)  # on the robot
        self.errors = errors = world.sensor_of(table)
        rates = range_errors.spread(errors, 1.0), errors.dropout_rate, errors.outlier_rate
        self.faults = sum(map(bool, rates)) + isinstance(errors.range_bias, Distribution)
        self.fan = fan = self._make_fan()
        self.beams, self.spacing, self.angles = len(fan.angles), fan.step, fan.angles + self.heading
        self.angles.flags.writeable = False

        self._tilt, walls = math.tan(math.radians(table.tilt or 0.0)), []
        if self.height is not None:
            walls = [section(part, self.pose, self.height)[0] for part in (body.parts if body else ())]
        self.clear = clear_angles(
            walls, math.pi if fan.all_round else fan.angles[-1], getattr(table, "masked", None) or []
        )
        if self._tilt and (not self.height or (table.tilt or 0.0) > MOST_TILT):
            self.clear = self.clear[:0]
        elif self._tilt and self.height:  # any further off, a beam may have met the floor
            self.farthest = min(self.farthest, self.height / self._tilt)
        first, last = self.clear.T[..., None]
        self.hidden = ~((first - SEAM <= fan.angles) & (fan.angles <= last + SEAM)).any(axis=0)
        self.has_blind_side = bool(self.hidden.any()) or not fan.all_round

    def _make_fan(self) -> Fan:
        assert isinstance(self.table, Lidar)
        return Fan(self.table.beams, self.table.field_of_view)

    def read_by(self, intake: Intake) -> Self:
        """Return it as one of the monitor's sources has it."""
        source = copy(self)
        source.intake = intake
        return source

    def reach(self, height: float) -> float:
        """Return how far (m) its beams surely stay below the top of a thing so high."""
        room = height - (self.height or 0.0)
        return room / self._tilt if self._tilt else math.copysign(math.inf, room)

    def hits(self, ranges: Floats, angles: Floats, height: float) -> Integers:
        """Return the points that each beam, at an angle to its heading, gives of a thing so far and high."""
        return (ranges <= self.reach(height)).astype(np.int64)

    def distances(self, true: Floats) -> Floats:
        """Return the true distances that it reports, given how far each beam gets."""
        return true

    def message(self, scan: Scan, height: float) -> Scan:
        """Return what it publishes of things so high."""
        scan.ranges[self.hidden] = -np.inf
        return scan

    def describe(self) -> str:
        """Say in one line where it is and what it sees."""
        table, (x, y) = self.table, self.table.position
        height = "height unknown" if self.height is None else f"{self.height:.2f} m high"
        view = (
            "all round" if self.fan.all_round else f"{table.field_of_view:.0f}° facing {table.heading:z.0f}°"
        )
        hidden = f", {max(self.hidden.mean(), 0.01):.0%} hidden by the robot" * bool(self.hidden.any())
        if table.tilt and not len(self.clear):
            hidden = f", blind at a tilt of {table.tilt:.0f}°"
        elif self.reach(PIECE_HEIGHT) < self.nearest:
            hidden = f", above a piece {PIECE_HEIGHT:g} m high"
        return (
            f"at ({x:z.2f}, {y:z.2f}) m, {height}, {view}{hidden}, "
            f"from {table.range[0]:g} to {table.range[1]:g} m, {self.errors.rate:g} Hz"
        )

    def view(self) -> BaseGeometry:
        """Return the floor, in the robot's frame, on which it sees a standing test piece."""
        rings, wedges = np.geomspace(max(self.nearest, 0.01), max(self.farthest, 0.01), VIEW_RINGS), []
        for first, last in self.clear.clip(-math.pi, math.pi):
            angles = np.linspace(first, last, math.ceil((last - first) / VIEW_STEP) + 1)
            ranges, bearings = np.meshgrid(rings, angles)
            seen = self.hits(ranges, bearings, PIECE_HEIGHT) > 0
            sides = rings[[seen.argmax(axis=1), -1 - seen[:, ::-1].argmax(axis=1)],] * np.exp(1j * angles)
            inner, outer = self.pose.to_world(sides[:, seen.any(axis=1)].astype(complex))
            if len(inner) > 1:
                wedges.append(shapely.Polygon(as_pairs(np.append(outer, inner[::-1]))))
        # A hair's growth closes the seam of a view all round.
        return shapely.union_all(shapely.buffer(shapely.make_valid(wedges), 1e-6, quad_segs=1))

    def noise_counts(self) -> dict[str, int]:
        """Count an episode's uniform draws: a phase and a seed, few enough to search, and each dropout."""
        counts = {f"{self.key}.phase_and_seed": 2}
        if self.errors.dropout_rate:
            counts[f"{self.key}.dropout"] = math.floor(self._time_limit * self.errors.rate) + 2
        return counts

    def start(self, conditions: Conditions, drawn: NoiseDraws) -> "Scanner":
        """Return its scans in one run."""
        phase, seed = drawn[f"{self.key}.phase_and_seed"].tolist()
        chance = np.random.default_rng(int(seed * 2**53))
        return Scanner(self, conditions, chance, phase, drawn.get(f"{self.key}.dropout"))

    def bounds(self, chance: float, each_reading: float | None = None) -> "ErrorBounds":
        """Return its worst case. Each error may be worse with this chance, and noise with `each_reading`."""
        return ErrorBounds(self, chance, each_reading or chance)


class ErrorBounds:
    """A source at its worst: its oldest message (`age` s), its extreme readings, and beams that fall badly.

    Each point may be an outlier, at the `outlier_rate`.
    """

    def __init__(self, lidar: Source, chance: float, each_reading: float) -> None:
        self._source, errors = lidar, lidar.errors
        self._biases = quantile(errors.range_bias, chance), quantile(errors.range_bias, 1 - chance)
        self._deviations, self.outlier_rate = -NormalDist().inv_cdf(each_reading), errors.outlier_rate
        self.age = self._oldest(chance, errors.dropout_rate)
        self._enough = math.ceil(-math.log2(each_reading))  # beams, of which the noise surely lengthens one

    def _oldest(self, chance: float, lost: float) -> float:
        """Return the age (s) that the latest message exceeds with a `chance`, if this share is `lost`."""
        errors, periods = self._source.errors, math.ceil(math.log(chance) / math.log(lost)) if lost else 1
        return errors.delay + periods / errors.rate

    def error(self, distance: Floats) -> tuple[Floats, Floats]:
        """Return the least and the most (m) that is added to a reading of each distance."""
        errors = self._source.errors
        noise = self._deviations * range_errors.spread(errors, distance) + errors.quantisation / 2
        return self._biases[0] - noise, self._biases[1] + noise

    def rays(
        self, centres: Points, radius: float, most: int, height: float = PIECE_HEIGHT
    ) -> tuple[Points, Points]:
        """Return the nearest and the farthest points that a post may give, a row for each of its `centres`.

        They lie evenly over its widest clear stretch. Wherever the beams fall, `RAYS` × n + 1 of these points
        mean n real beams. The rest are NaN.
        """
        lidar, offsets = self._source, (centres - self._source.mount)[:, None]
        distance = np.maximum(abs(offsets), radius)
        half, bearing = np.arcsin(radius / distance), np.angle(offsets * np.exp(-1j * lidar.heading))
        # The last stretch is empty, and stands in where nothing is clear.
        first, last = np.vstack([lidar.clear, (np.inf, -np.inf)]).T
        first, last = (first - bearing).clip(-half, half), (last - bearing).clip(-half, half)
        widest = np.arange(len(centres)), (last - first).argmax(axis=1)
        middle, width = (first + last)[widest][:, None] / 2, (last - first)[widest][:, None].clip(0)
        # Noise may put any one reading under the nearest range, but not each of many. So near by, a ray
        # stands for enough beams that one of them is left.
        short, long = self.error(distance)
        near = (distance - radius < lidar.nearest - short) & (
            short < self._biases[0] - lidar.errors.quantisation
        )
        near &= width >= self._enough * lidar.fan.step
        nearest = lidar.nearest - np.minimum(
            np.where(near, self._biases[0] - lidar.errors.quantisation / 2, short), 0
        )
        gaps = np.minimum(width * RAYS // (lidar.fan.step * np.where(near, self._enough, 1)), most - 1)
        numbers = np.arange(gaps.max(initial=0) + 1)
        aside = np.where(
            (numbers <= gaps) & (width > 0),
            middle + (numbers - gaps / 2) * width / np.maximum(gaps, 1),
            np.nan,
        )
        cosine, sine = np.cos(aside), np.sin(aside)
        true = distance * cosine - np.sqrt(np.maximum(radius**2 - (distance * sine) ** 2, 0))
        directions = np.exp(1j * np.angle(offsets)) * (cosine + 1j * sine)
        seen = (true >= nearest) & (true <= lidar.farthest - np.maximum(long, 0))
        true = np.where(seen & (true <= lidar.reach(height)), true, np.nan)
        return lidar.mount + directions * np.maximum(
            true + short, lidar.nearest
        ), lidar.mount + directions * (true + long)

    def points_per_beam(self, short: Points, long: Points) -> Integers | int:
        """Return the fewest points that each of those beams gives, for each row of `rays`."""
        return 1


class Scanner:
    """One lidar during one run. `phase` is the share of a period, from 0 to 1, until its second scan.

    The first scan is there at time 0 and is never lost, since a robot can wait for it before it moves.
    `dropouts` holds a uniform draw for each later one. Whatever is not given comes from `chance`.
    """

    def __init__(
        self,
        lidar: Source,
        conditions: Conditions,
        chance: np.random.Generator,
        phase: float = 0.0,
        dropouts: Floats | None = None,
    ) -> None:
        own = getattr(lidar.table, "range_bias", None)
        if lidar.kind == "scan" and conditions.lidar_biases:  # which may be drawn
            own = conditions.lidar_biases[int(lidar.key.partition(".")[2])]
        bias = conditions.range_bias if own is None or math.isnan(own) else own
        self.lidar, self._biases, self._chance, self._phase = lidar, np.full(lidar.beams, bias), chance, phase
        self._delivered, self._dropouts = 0, dropouts
        self._scan: Scan | None = None

    def latest(self, now: float, poses: Poses, surroundings: Surroundings) -> Scan:
        """Return the newest scan that has arrived. `now` must not go back, and `poses` must reach it."""
        errors, taken = self.lidar.errors, None if self._scan else 0.0
        while (due := (self._delivered + self._phase) / errors.rate) + errors.delay <= now + 1e-9:
            if not (errors.dropout_rate and self._dropout_draw() < errors.dropout_rate):
                taken = min(due, now)
            self._delivered += 1
        if taken is not None:
            self._scan = self.scan(taken, poses(np.array([taken]))[0].tolist(), surroundings)
        assert self._scan is not None
        return self._scan

    def scan(self, time: float, pose: Sequence[float], surroundings: Surroundings) -> Scan:
        """Return a scan from a pose, with fresh noise."""
        lidar, robot = self.lidar, Pose(*pose)
        frame, farthest = robot.compose(lidar.pose), lidar.farthest
        centres, radii = surroundings.present(time)
        ends = surroundings.walls.near(frame.place, farthest)
        true = lidar.fan.cast(frame.to_local(ends), frame.to_local(centres), radii)
        true = lidar.distances(np.where(true <= lidar.reach(surroundings.height), true, np.inf))
        ranges = self._read(np.minimum(true, farthest))
        ranges[np.maximum(true, ranges) > farthest] = np.inf
        ranges[np.minimum(true, ranges) < lidar.nearest] = -np.inf
        mount = (lidar.mount.real, lidar.mount.imag)
        scan = Scan(lidar.topic, time, ranges, lidar.angles, mount, robot, farthest)
        return lidar.message(scan, surroundings.height)

    def _dropout_draw(self) -> float:
        return self._chance.random() if self._dropouts is None else float(self._dropouts[self._delivered])

    def _read(self, true: Floats) -> Floats:
        errors, chance, count = self.lidar.errors, self._chance, len(true)
        noise = jump = np.zeros(count)
        if errors.range_noise or errors.noise_per_metre:
            noise = chance.standard_normal(count)
        if errors.outlier_rate:
            jump = errors.outlier_size * chance.standard_normal(count)
            jump *= chance.random(count) < errors.outlier_rate
        return range_errors.read(errors, true, self._biases, noise, jump)
