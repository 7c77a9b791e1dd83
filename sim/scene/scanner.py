"""Lidars on a moving robot: when their scans are taken and arrive, and what is wrong with them."""

import cmath
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.sim.scene.beams import Fan
from brakelab.sim.scene.surroundings import Surroundings
from brakelab.sim.sensors import sensor
from brakelab.worlds import Conditions, World
from brakelab.worlds.occupancy import Places

Poses = Callable[[Floats], Floats]  # from n times to n rows of (x, y, heading)


class Scan(NamedTuple):
    """One turn of a lidar. As in ROS, a range is inf where nothing is in reach, and -inf where too near."""

    topic: str
    time: float  # s at which it was taken
    ranges: Floats  # m along each beam
    angles: Floats  # rad of each beam from the robot's x axis
    position: tuple[float, float]  # m, of the lidar on the robot
    pose: tuple[float, float, float]  # of the robot at that time
    farthest: float = math.inf  # m that the lidar reads

    def points(self, pose: Sequence[float] | None = None) -> Floats:
        """Return the (x, y) of each return in the robot's frame: at that time, or once it is at `pose`."""
        hit = np.isfinite(self.ranges)
        places = complex(*self.position) + self.ranges[hit] * np.exp(1j * self.angles[hit])
        return (places if pose is None else self.seen_from(pose, places)).view(float).reshape(-1, 2)

    def seen_from(self, pose: Sequence[float], places: Places) -> Places:
        """Move places from the robot's frame at this scan into its frame at another pose."""
        x, y, heading = self.pose
        shift = complex(x - pose[0], y - pose[1]) * cmath.exp(-1j * pose[2])
        return places * cmath.exp(1j * (heading - pose[2])) + shift

    def __repr__(self) -> str:
        return f"Scan('{self.topic}', time={self.time:.3f}, {len(self.ranges)} ranges)"


class Scanner:
    """One lidar during one run. `phase` is the share of a period, from 0 to 1, until its second scan.

    The first scan is there at time 0 and is never lost, since a robot can wait for it before it moves.
    `dropouts` holds a uniform draw for each later one. Whatever is not given comes from `chance`.
    """

    def __init__(
        self,
        world: World,
        index: int,
        conditions: Conditions,
        chance: np.random.Generator,
        phase: float | None = None,
        dropouts: Floats | None = None,
    ) -> None:
        self.lidar = world.fitted_lidars[index]
        self.sensor, self.fan = world.sensor_of(self.lidar), Fan(self.lidar)
        own_bias = conditions.lidar_biases[index] if world.lidars else math.nan
        self._biases = np.full(self.lidar.beams, conditions.range_bias if math.isnan(own_bias) else own_bias)
        self._chance, self._phase = chance, chance.random() if phase is None else phase
        self._mount, self._heading = complex(*self.lidar.position), math.radians(self.lidar.heading)
        self._angles = self.fan.angles + self._heading
        self._angles.flags.writeable = False
        self._delivered, self._dropouts = 0, dropouts
        self._scan: Scan | None = None

    def latest(self, now: float, poses: Poses, surroundings: Surroundings) -> Scan:
        """Return the newest scan that has arrived. `now` must not go back, and `poses` must reach it."""
        errors, taken = self.sensor, None if self._scan else 0.0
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
        (x, y, heading), (nearest, farthest) = pose, self.lidar.range
        place = complex(x, y) + self._mount * cmath.exp(1j * heading)
        unturn = cmath.exp(-1j * (heading + self._heading))
        centres, radii = surroundings.present(time)
        ends = surroundings.walls.near(place, farthest)
        true = self.fan.cast((ends - place) * unturn, (centres - place) * unturn, radii)
        ranges = self._read(np.minimum(true, farthest))
        ranges[np.maximum(true, ranges) > farthest] = np.inf
        ranges[np.minimum(true, ranges) < nearest] = -np.inf
        mount = (self._mount.real, self._mount.imag)
        return Scan(self.lidar.topic, time, ranges, self._angles, mount, (x, y, heading), farthest)

    def _dropout_draw(self) -> float:
        return self._chance.random() if self._dropouts is None else float(self._dropouts[self._delivered])

    def _read(self, true: Floats) -> Floats:
        errors, chance, count = self.sensor, self._chance, len(true)
        noise = jump = np.zeros(count)
        if errors.range_noise or errors.noise_per_metre:
            noise = chance.standard_normal(count)
        if errors.outlier_rate:
            jump = (
                errors.outlier_size
                * chance.standard_normal(count)
                * (chance.random(count) < errors.outlier_rate)
            )
        return sensor.read(errors, true, self._biases, noise, jump)


def scanners(
    world: World, conditions: Conditions, seed: int | Sequence[int], phase: float | None = None
) -> list[Scanner]:
    """Return a scanner for each of the world's lidars, each with random numbers of its own."""
    seeds = np.random.SeedSequence(seed).spawn(len(world.fitted_lidars))
    return [
        Scanner(world, index, conditions, np.random.default_rng(each), phase)
        for index, each in enumerate(seeds)
    ]
