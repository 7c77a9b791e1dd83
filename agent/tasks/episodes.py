"""What every task's episode offers, and its score. `evaluate`, `stress` and Gymnasium all play these."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from brakelab.agent.tasks.scenarios import Scenario
from brakelab.sim import Simulator, Stop, Trace
from brakelab.sim.robot import sensor
from brakelab.sim.simulator import Outcome, verdict
from brakelab.worlds.stage import Stage

TIMEOUT_SCORE = -0.5


class Observation(NamedTuple):
    """What a policy sees."""

    distance: float  # m of free floor, by the latest reading
    speed: float  # m/s, in the units of the commands: the true speed without `sensor.speed_error`
    time: float = 0.0  # s since the episode began
    age: float = 0.0  # s since that reading was taken
    max_speed: float = math.inf  # m/s; faster commands are clipped


class Result(NamedTuple):
    """How an episode ended. The fields before `trace` are columns of the episode table."""

    outcome: Outcome
    free_distance: float  # m, true, at the start
    speed: float  # m/s: the one chosen in `stop`, the mean in `approach`
    clearance: float  # m left at the end
    impact_speed: float  # m/s
    time: float  # s
    score: float
    clipped: int  # commands that were out of range
    tilt: float  # how near it came to tipping: 0.5 as the rear lifts, 1 as it goes over
    trace: Trace | None

    @property
    def crashed(self) -> bool:
        """Whether the robot hit something or tipped over."""
        return self.outcome in ("crash", "tipped")

    def row(self) -> dict[str, Any]:
        """Return the episode's columns."""
        return dict(zip(self._fields[:-1], self, strict=False))

    def verdict(self) -> str:
        """Say in a few words how it ended."""
        return verdict(self.outcome, self.clearance, self.impact_speed)


def score(outcome: Outcome, speed: float, impact_speed: float, max_speed: float) -> float:
    """Return 0 to 1 for a safe stop, by its speed; -0.5 for a timeout; -1 or less for a crash."""
    if outcome == "safe":
        return speed / max_speed
    return TIMEOUT_SCORE if outcome == "timeout" else -1 - impact_speed / max_speed


class Episode(ABC):
    """One episode: `observe`, then `act`, until that returns a result."""

    def __init__(self, simulator: Simulator, scenario: Scenario, *, record: bool = False) -> None:
        self.simulator, self.world, self.conditions = simulator, simulator.world, scenario.conditions
        self._faults, self._record, self._clipped = scenario.readings, record, 0
        self.stage = Stage(self.conditions, self.conditions.distance, 0.0)

    @abstractmethod
    def observe(self) -> Observation:
        """Return what the policy sees now."""

    @abstractmethod
    def act(self, speed: float) -> Result | None:
        """Command a speed in m/s. Return the result once the episode is over."""

    def _read(self, number: int, distance: float) -> float | None:
        """Return a reading, or None if it is lost. The first never is, since the robot can wait for it."""
        noise, jump, lost = self._faults[min(number, len(self._faults) - 1)]
        if lost and number:
            return None
        return sensor.read(self.world.sensor, distance, self.conditions.range_bias, noise, jump)

    def _clip(self, speed: float) -> float:
        allowed = min(max(speed, 0.0), self.world.robot.max_speed)
        self._clipped += allowed != speed
        return allowed

    def _result(self, speed: float, free_distance: float, end: Stop) -> Result:
        points = score(end.outcome, speed, end.impact_speed, self.world.robot.max_speed)
        clearance = self.stage.barrier - end.distance
        measures = (free_distance, speed, clearance, end.impact_speed, end.time, points)
        return Result(end.outcome, *measures, self._clipped, end.tilt, end.trace)
