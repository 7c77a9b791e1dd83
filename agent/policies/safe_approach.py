"""The `safe` policy in closed loop, where the risk has to hold for a whole episode."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from brakelab.agent.policies.contract import Policy
from brakelab.agent.policies.known_limits import KnownLimits
from brakelab.agent.tasks.approach_task import ApproachEpisode
from brakelab.agent.tasks.wall_episodes import Observation
from brakelab.learning import Limits, Model
from brakelab.sim import Simulator
from brakelab.sim.robot import sensor
from brakelab.worlds import World
from brakelab.worlds.distributions import quantile

# An episode brakes from slow and from fast speeds, so the bound's share of the risk is spent twice.
STOP_SHARE, SENSOR_SHARE = 0.45, 0.1
PARK = 0.8  # of `task.near`
AVERAGES = 3  # how many numbers of readings it tries averaging over


def sight(world: World, risk: float) -> float:
    """Return the room that can be counted on where an obstacle may appear, as the sensor would read it."""
    if world.obstacle is None:
        return math.inf
    return world.obstacle.nearest + quantile(world.sensor.range_bias, risk * SENSOR_SHARE / 4)


def safe_approach(simulator: Simulator, model: Model, risk: float) -> Policy:
    """Return `safe` for the `approach` task."""
    limits = KnownLimits(simulator, model, risk * STOP_SHARE).worst
    why = f"In approach, a risk of {risk:g} an episode needs {limits.risk:g} a stop."
    explained = replace(limits, assumptions=[f"{limits.assumptions[0]} {why}", *limits.assumptions[1:]])
    return Policy("safe", SafeApproach(limits, simulator.world, risk), explained, risk=risk)


class SafeApproach:
    """Commands only speeds from which a stop ordered at the next tick still ends in time.

    It knows the world's sensor and control rate, as an engineer would from the data sheets. It does not
    know the episode's conditions.
    """

    def __init__(self, limits: Limits, world: World, risk: float) -> None:
        self._sensor, self._period = world.sensor, 1 / world.task.control_rate
        slice_of_risk = risk * SENSOR_SHARE / 4  # for each of: speed error, bias, noise and outliers
        chances = ApproachEpisode.reading_count(world)
        self._overspeed = 1 + max(quantile(world.sensor.speed_error, 1 - slice_of_risk), 0.0)
        self._deviations = -NormalDist().inv_cdf(slice_of_risk / chances / AVERAGES)
        self._windows = _windows(world.sensor.outlier_rate / 2, slice_of_risk / chances / AVERAGES)
        # The bound is in the sensor's terms, so these distances must be too.
        low_bias, usual_bias, high_bias = (
            quantile(world.sensor.range_bias, share) for share in (slice_of_risk, 0.5, 1 - slice_of_risk)
        )
        self._sight = sight(world, risk)
        self._slowest, self._near = limits.slowest, PARK * world.task.near + usual_bias
        # A stop shrinks at least as the speed does, and here the sensor's noise is allowed for apart.
        speeds, moving = limits.speeds, slice(1, None)
        seconds = np.minimum.accumulate(((limits.distances[moving] - low_bias) / speeds[moving])[::-1])[::-1]
        shrunk = np.minimum(limits.distances[moving], high_bias + seconds * speeds[moving])
        distances = np.maximum.accumulate(np.append(high_bias, shrunk))
        self._limits = replace(limits, distances=distances)
        self._with_blind_time = replace(
            self._limits, distances=distances + speeds * self._period * self._overspeed
        )
        self.reset()

    def reset(self) -> None:
        """Forget the last episode."""
        self._times, self._odometer = [0.0], [0.0]  # the most that the robot can have driven by each tick
        self._fastest = 0.0  # m/s that it can reach before the next tick
        self._readings: list[tuple[float, float]] = []  # (value, odometer when taken)
        self._taken = -math.inf

    def __call__(self, observation: Observation) -> float:
        """Return the speed for the next control period."""
        self._remember(observation)
        room = self._room()
        speed = min(self._with_blind_time.speed(room), observation.max_speed)
        if speed < observation.speed:
            # Slowing to a speed and holding it takes more room than braking right through.
            needed = self._limits.distance(observation.speed * (1 - 1e-6))
            speed = min(speed, max(room - needed, 0.0) / (self._period * self._overspeed))
        if speed < self._slowest and observation.distance <= self._near:
            speed = 0.0
        self._fastest = max(speed, observation.speed)
        return speed

    def _remember(self, observation: Observation) -> None:
        driven = (
            max(self._fastest, observation.speed) * self._overspeed * (observation.time - self._times[-1])
        )
        self._times.append(observation.time)
        self._odometer.append(self._odometer[-1] + driven)
        taken = observation.time - observation.age
        if taken > self._taken + 1e-6:
            recent = math.ceil(observation.age / self._period) + 2
            odometer = float(np.interp(taken, self._times[-recent:], self._odometer[-recent:]))
            self._readings.append((observation.distance, odometer))
            self._taken = taken

    def _room(self) -> float:
        """Return the least that the free distance can be now, in the sensor's terms."""
        rooms = (self._least(count, kept) for count, kept in self._windows if count <= len(self._readings))
        return max(rooms, default=-math.inf)

    def _least(self, count: int, kept: int) -> float:
        """Carry the last readings forward to now, and take the mean of the shortest, less its noise."""
        readings, driven = self._readings[-count:], self._odometer[-1]
        shortest = sorted(map(sum, readings))[:kept]
        spread = sensor.spread(self._sensor, shortest[-1] - readings[0][1])
        noise = self._deviations * spread / math.sqrt(kept) + self._sensor.quantisation / 2
        return min(sum(shortest) / kept - noise, self._sight + readings[0][1]) - driven


def _windows(long_rate: float, chance: float) -> list[tuple[int, int]]:
    """Return (readings, how many of the shortest to keep), where a long outlier is kept with this chance."""
    from scipy.special import bdtrc

    windows = []
    for count in (2**power for power in range(9)):
        dropped = next((most for most in range(count) if bdtrc(most, count, long_rate) <= chance), count)
        if dropped < count:
            windows.append((count, count - dropped))
    return windows[::2][:AVERAGES]
