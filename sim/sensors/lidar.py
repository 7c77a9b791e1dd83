"""Lidars on a moving robot: when their scans are taken and arrive, and what is wrong with them."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Points, Pose
from brakelab.sim.scene.contact import Poses
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.sim.sensors import range_errors
from brakelab.sim.sensors.beams import Fan
from brakelab.sim.sensors.range_errors import NoiseDraws
from brakelab.sim.sensors.source import RAYS, ErrorBounds, Scan, Source
from brakelab.worlds import Conditions, Distribution, World
from brakelab.worlds.distributions import quantile


def lidars_of(world: World) -> list["LidarSource"]:
    """Return a world's lidars."""
    return [LidarSource(world, index) for index in range(len(world.fitted_lidars))]


class LidarSource(Source):
    """One of a world's lidars. `errors` has its rate, its delay and the errors of its readings."""

    def __init__(self, world: World, index: int) -> None:
        lidar, self.index, self._time_limit = world.fitted_lidars[index], index, world.task.time_limit
        self.topic, self.beams, (self.nearest, self.farthest) = lidar.topic, lidar.beams, lidar.range
        self.mount, self.heading = complex(*lidar.position), math.radians(lidar.heading)
        self.pose = Pose.at(self.mount, self.heading)  # on the robot
        self.errors = errors = world.sensor_of(lidar)
        self.fan = Fan(lidar)
        self.spacing = self.fan.step
        rates = range_errors.spread(errors, 1.0), errors.dropout_rate, errors.outlier_rate
        self.faults = sum(map(bool, rates)) + isinstance(errors.range_bias, Distribution)

    def noise_counts(self) -> dict[str, int]:
        """Return a phase and a seed for the noise, which are few enough for a search, and each dropout."""
        counts = {f"lidars.{self.index}.phase_and_seed": 2}
        if self.errors.dropout_rate:
            counts[f"lidars.{self.index}.dropout"] = math.floor(self._time_limit * self.errors.rate) + 2
        return counts

    def start(self, conditions: Conditions, drawn: NoiseDraws) -> "Scanner":
        """Return its scans in one run."""
        phase, seed = drawn[f"lidars.{self.index}.phase_and_seed"].tolist()
        chance = np.random.default_rng(int(seed * 2**53))
        return Scanner(self, conditions, chance, phase, drawn.get(f"lidars.{self.index}.dropout"))

    def bounds(self, chance: float, each_reading: float | None = None) -> "LidarErrorBounds":
        """Return its worst case."""
        return LidarErrorBounds(self, chance, each_reading or chance)


class LidarErrorBounds(ErrorBounds):
    """A lidar at its worst: its oldest scan, its extreme readings, and beams that fall badly."""

    def __init__(self, lidar: LidarSource, chance: float, each_reading: float) -> None:
        self._lidar, errors = lidar, lidar.errors
        self._biases = quantile(errors.range_bias, chance), quantile(errors.range_bias, 1 - chance)
        self._deviations, self.outlier_rate = -NormalDist().inv_cdf(each_reading), errors.outlier_rate
        periods = math.ceil(math.log(chance) / math.log(errors.dropout_rate)) if errors.dropout_rate else 1
        self.age = errors.delay + periods / errors.rate

    def error(self, distance: Floats) -> tuple[Floats, Floats]:
        """Return the least and the most (m) that is added to a reading of each distance."""
        errors = self._lidar.errors
        noise = self._deviations * range_errors.spread(errors, distance) + errors.quantisation / 2
        return self._biases[0] - noise, self._biases[1] + noise

    def rays(self, centres: Points, radius: float, most: int) -> tuple[Points, Points]:
        """Spread rays evenly across each post, no closer than `RAYS` to a beam."""
        lidar, offsets = self._lidar, (centres - self._lidar.mount)[:, None]
        distance = np.maximum(abs(offsets), radius)
        width = 2 * np.arcsin(radius / distance)
        gaps = np.minimum(width * RAYS // lidar.fan.step, most - 1)
        numbers = np.arange(gaps.max(initial=0) + 1)
        aside = np.where(numbers <= gaps, (numbers - gaps / 2) * width / np.maximum(gaps, 1), np.nan)
        true = distance * np.cos(aside) - np.sqrt(np.maximum(radius**2 - (distance * np.sin(aside)) ** 2, 0))
        directions, (short, long) = np.exp(1j * (np.angle(offsets) + aside)), self.error(distance)
        seen = (true >= lidar.nearest - np.minimum(short, 0)) & (true <= lidar.farthest - np.maximum(long, 0))
        if not lidar.fan.all_round:
            seen &= (directions * np.exp(-1j * lidar.heading)).real >= math.cos(lidar.fan.angles[-1])
        true = np.where(seen, true, np.nan)
        return lidar.mount + directions * (true + short), lidar.mount + directions * (true + long)


class Scanner:
    """One lidar during one run. `phase` is the share of a period, from 0 to 1, until its second scan.

    The first scan is there at time 0 and is never lost, since a robot can wait for it before it moves.
    `dropouts` holds a uniform draw for each later one. Whatever is not given comes from `chance`.
    """

    def __init__(
        self,
        lidar: LidarSource,
        conditions: Conditions,
        chance: np.random.Generator,
        phase: float = 0.0,
        dropouts: Floats | None = None,
    ) -> None:
        own = conditions.lidar_biases[lidar.index] if conditions.lidar_biases else math.nan
        bias = conditions.range_bias if math.isnan(own) else own
        self.lidar, self._biases = lidar, np.full(lidar.beams, bias)
        self._chance, self._phase, self._angles = chance, phase, lidar.fan.angles + lidar.heading
        self._angles.flags.writeable = False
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
        ranges = self._read(np.minimum(true, farthest))
        ranges[np.maximum(true, ranges) > farthest] = np.inf
        ranges[np.minimum(true, ranges) < lidar.nearest] = -np.inf
        mount = (lidar.mount.real, lidar.mount.imag)
        return Scan(lidar.topic, time, ranges, self._angles, mount, robot, farthest)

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
