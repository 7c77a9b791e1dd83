"""What the tasks with a wall straight ahead share: one range sensor, and a speed as the action."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple, SupportsFloat

from brakelab.agent.tasks.episodes import Bounds, Episode, Result, score
from brakelab.agent.tasks.scenarios import Scenario
from brakelab.sim import Simulator, Stop
from brakelab.sim.sensors import range_errors
from brakelab.worlds import World
from brakelab.worlds.distributions import quantile
from brakelab.worlds.schema import MAX_SPEED
from brakelab.worlds.stage import Stage

Fault = tuple[float, float, bool]  # of one reading: noise in standard deviations, jump in m, lost


class Observation(NamedTuple):
    """What a policy sees."""

    distance: float  # m of free floor, by the latest reading
    speed: float  # m/s, in the units of the commands: the true speed without `sensor.speed_error`
    time: float = 0.0  # s since the episode began
    age: float = 0.0  # s since that reading was taken
    max_speed: float = math.inf  # m/s; faster commands are clipped
    wheel_speed: float = 0.0  # m/s of the driven tyres, in the same units: too low in a skid
    known: Mapping[str, float] = {}  # the value of each key in `task.known`
    task: str = "stop"  # or "approach"


def as_number(answer: Any) -> float | None:
    """Return a number, or the one number in an array, as a float. NaN and anything else give None."""
    if getattr(answer, "size", None) == 1:
        answer = answer.item()
    if type(answer) is float:  # the usual answer, for which the general test is slow
        return answer if answer == answer else None
    try:
        number = float(answer) if isinstance(answer, SupportsFloat) and not isinstance(answer, bool) else None
    except (TypeError, ValueError, OverflowError):
        return None
    return number if number == number else None


class WallEpisode(Episode[Observation, float]):
    """The robot drives straight at a wall, or at an obstacle before it."""

    unused, action_name = ("scene.", "lidars."), "a speed in m/s"
    stage: Stage

    def __init__(self, simulator: Simulator, scenario: Scenario, *, record: bool = False) -> None:
        super().__init__(simulator, scenario, record=record)
        self.stage = Stage(self.conditions, self.conditions.distance, 0.0)
        self._faults: list[Fault] = scenario.readings

    @classmethod
    @abstractmethod
    def reading_count(cls, world: World) -> int:
        """Return how many readings an episode can take."""

    @classmethod
    def noise_counts(cls, world: World) -> dict[str, int]:
        """Return one draw a reading, for each of the range sensor's errors."""
        return dict.fromkeys(range_errors.noise_keys(world.sensor), cls.reading_count(world))

    @classmethod
    def readings(cls, world: World, count: int, noise: range_errors.NoiseDraws) -> list[list[Fault]]:
        """Return what goes wrong with each reading of each episode."""
        flat = {key: values.ravel() for key, values in noise.items()}
        total = max(map(len, flat.values()), default=count)
        faults = list(
            zip(*(part.tolist() for part in range_errors.faults(world.sensor, flat, total)), strict=True)
        )
        return [faults[start : start + total // count] for start in range(0, total, total // count)]

    def as_action(self, answer: Any) -> float | None:
        """Return the answer as a speed."""
        return as_number(answer)

    @staticmethod
    def as_vector(seen: Observation) -> list[float]:
        """Return the distance, the speed and the reading's age."""
        return [seen.distance, seen.speed, seen.age]

    @classmethod
    def observation_bounds(cls, world: World) -> Bounds:
        """Return a range that only a wild reading leaves."""
        farthest = 2 * quantile(world.task.distance, 1.0) + 10
        return [-farthest, 0, 0], [farthest, MAX_SPEED, world.task.time_limit + 1]

    @classmethod
    def action_bounds(cls, world: World) -> Bounds:
        """Return the range from rest to the top speed."""
        return [0.0], [world.robot.max_speed]

    @classmethod
    def describe(cls, stage: Stage, result: Result) -> list[str]:
        """Say where the wall and any obstacle stood."""
        wall = stage.conditions.distance
        said = [f"The wall was {wall:.3f} m off, and the {cls.speed_name} {result.speed:.3f} m/s."]
        if stage.barrier < wall:
            said.append(f"An obstacle appeared in front of it, {stage.barrier:.3f} m from the start.")
        return said

    def allowed(self, action: float) -> float:
        """Return the nearest speed from rest to the top speed."""
        return min(max(action, 0.0), self.world.robot.max_speed)

    def _read(self, number: int, distance: float) -> float | None:
        """Return a reading, or None if it is lost. The first never is, since the robot can wait for it."""
        noise, jump, lost = self._faults[min(number, len(self._faults) - 1)]
        if lost and number:
            return None
        return range_errors.read(self.world.sensor, distance, self.conditions.range_bias, noise, jump)

    def _result(self, speed: float, free_distance: float, end: Stop) -> Result:
        points = score(end.outcome, speed, end.impact_speed, self.world.robot.max_speed)
        clearance = self.stage.barrier - end.distance
        measures = (free_distance, speed, clearance, end.impact_speed, end.time, points)
        return Result(end.outcome, *measures, self._clipped, end.tilt, end.trace)
