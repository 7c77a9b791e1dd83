"""The `safe` policy in closed loop, where the risk has to hold for a whole episode."""

import math
from dataclasses import replace

import numpy as np

from brakelab.agent.policies.command_limit import CommandLimit, without_noise
from brakelab.agent.policies.contract import Policy
from brakelab.agent.policies.gap_filter import GapFilter
from brakelab.agent.policies.known_limits import KnownLimits
from brakelab.agent.tasks.wall_episodes import Observation
from brakelab.learning import Limits, Model
from brakelab.sim import Simulator
from brakelab.worlds import World
from brakelab.worlds.distributions import quantile

# Shares of the risk. An episode brakes from slow and from fast speeds, so the stops' share is spent twice.
# The stops get most of it, since their bound costs the most speed.
STOP_SHARE = 0.45
NOISE_SHARE = 0.06
EXTREME_SHARE = 0.02  # for each of the largest speed error and the lowest bias
PARK = 0.9  # of `task.near` that it aims within, so that a short stop still arrives
CRAWL = 0.01  # m/s, or this share of a `max_speed` under 1. A slower command is not worth moving for
MOST_TIMEOUTS = 0.02  # share of episodes that may fail to arrive before it warns
TWO_STOPS = "Assumed in approach: an episode overruns no more often than two stops, one fast and one slow."


def safe_approach(simulator: Simulator, model: Model, risk: float) -> Policy:
    """Return `safe` for the `approach` task."""
    # It outvotes the outliers that it meets, so it need not leave room for those in the measured stops.
    limits = KnownLimits(simulator, model.filtered or model, risk * STOP_SHARE, ignored=("sensor.outlier_",))
    driver = SafeApproach(limits, simulator.world, risk)
    why = f"In approach, a risk of {risk:g} an episode needs {limits.worst.risk:g} a stop."
    explained = limits.worst.claim.assuming(why, TWO_STOPS)
    explained = replace(explained, objections=tuple(f"{each} {why}" for each in explained.objections))
    cause = driver.why_it_cannot_arrive()
    warnings = (f"task.near = {simulator.world.task.near:g} m cannot be met: {cause}",) if cause else ()
    return Policy("safe", driver, explained, risk=risk, warnings=warnings)


def sight(world: World, risk: float) -> float:
    """Return the room that can be counted on where an obstacle may appear, as the sensor would read it."""
    if world.obstacle is None:
        return math.inf
    return world.obstacle.nearest + quantile(world.sensor.range_bias, risk * EXTREME_SHARE)


class SafeApproach:
    """Commands only speeds from which a stop ordered at the next tick still ends in time, and then parks.

    It knows the world's sensor, latency and control rate, as an engineer would from the data sheets. Of the
    episode's conditions it knows only `task.known`. Its distances are in the sensor's terms, as the bound is.
    """

    def __init__(self, limits: KnownLimits, world: World, risk: float) -> None:
        self._limits, self._world, self._sight = limits, world, sight(world, risk)
        extreme, bias = risk * EXTREME_SHARE, world.sensor.range_bias
        overspeed = 1 + quantile(world.sensor.speed_error, 1 - extreme)
        # A very slow stop is all bias and latency, so both are taken at the quantile of the stops' risk.
        slow_end = 1 - risk * STOP_SHARE
        self._period = overspeed / world.task.control_rate
        self._latency = overspeed * sum(
            quantile(each, slow_end) for each in (world.brake.latency, world.brake.rise_time)
        )
        self._biases = quantile(bias, extreme), quantile(bias, slow_end)
        self._gap = GapFilter(world, risk * NOISE_SHARE, overspeed, self._biases[0], self._sight)
        self._near = PARK * world.task.near + quantile(bias, 0.1)
        self._least_latency = quantile(world.brake.latency, 0.1)
        self._crawl = CRAWL * min(world.robot.max_speed, 1.0)
        self._command_limits: dict[Limits, CommandLimit] = {}
        self.reset()

    def reset(self) -> None:
        """Forget the last episode."""
        self._gap.reset()
        self._parking = self._parked_short = False
        self._command = 0.0

    def __call__(self, observation: Observation) -> float:
        """Return the speed for the next control period."""
        speed = self._fastest(observation)
        if self._parking and observation.speed == 0:
            self._parking, self._parked_short = False, True  # from here on, it goes as near as is safe
        elif not (self._parking or self._parked_short) and speed < observation.speed:
            lowers_the_mean = speed * observation.time < self._gap.driven
            ends_near = self._gap.likely - observation.speed * self._least_latency <= self._near
            self._parking = lowers_the_mean and ends_near
        self._command = 0.0 if self._parking or speed < self._crawl else speed
        return self._command

    def allow(self, observation: Observation, wanted: float) -> float:
        """Return as much of a speed as is safe. Call it at every tick, and send the robot what it returns."""
        fastest = self._fastest(observation)
        self._command = 0.0 if fastest < self._crawl else min(wanted, fastest)
        return self._command

    def _fastest(self, observation: Observation) -> float:
        self._gap.update(observation)
        limit = self._command_limit(self._limits.given(observation.known))
        return min(limit.fastest(self._gap.least, observation.speed, self._command), observation.max_speed)

    def why_it_cannot_arrive(self) -> str | None:
        """Say what keeps it from coming within `task.near`, if that holds for over 2% of episodes."""
        task, bias, high_bias = self._world.task, self._world.sensor.range_bias, self._biases[1]
        limit = self._command_limit(self._limits.worst)
        if (uncertainty := self._gap.uncertainty(task.near)) == math.inf:
            return "too few readings come in an episode to outvote the outliers."
        if (last_reading := limit.room_for(self._crawl)) >= self._sight:
            return "the model allows no speed within the room that can be counted on."
        # It stops for good at that reading. A sensor that reads short then leaves it further from the wall.
        kept = {
            "a sensor.range_bias that varies": high_bias - quantile(bias, MOST_TIMEOUTS),
            "the errors of the readings": uncertainty,
            "its shortest move": last_reading - high_bias,
        }
        if (needed := sum(kept.values())) > task.near:
            causes = ", ".join(
                f"{metres:.3f} m for {cause}" for cause, metres in kept.items() if metres > 5e-4
            )
            return (
                f"at this risk the robot keeps {causes}. "
                f"Set task.near to {math.ceil(needed * 110) / 100:g} or more, or use a better sensor."
            )
        far = quantile(task.distance, 1 - MOST_TIMEOUTS)
        if obstacle := self._world.obstacle:
            far = min(far, sum(quantile(each, 0.75) for each in (obstacle.after, obstacle.distance)))
        gaps = np.geomspace(task.near, max(far, task.near), 100)
        speeds = np.array(
            [limit.fastest(min(gap + quantile(bias, 0.5) - uncertainty, self._sight), 0, 0) for gap in gaps]
        )
        seconds = np.sum(np.diff(gaps) / speeds[1:].clip(self._crawl, self._world.robot.max_speed))
        if seconds <= task.time_limit:
            return None
        return f"at safe speeds, {far:.3g} m take over {seconds:.3g} s, which is past task.time_limit."

    def _command_limit(self, limits: Limits) -> CommandLimit:
        if limits not in self._command_limits:
            quiet = without_noise(limits, *self._biases)
            self._command_limits[limits] = CommandLimit(quiet, self._period, self._latency)
        return self._command_limits[limits]
