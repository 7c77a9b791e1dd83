"""What every task's episode offers, and its score. `evaluate`, `stress` and Gymnasium all play these."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from brakelab.agent.routes.route_record import RouteEnd, RouteRecord
from brakelab.agent.tasks.scenarios import Scenario, build
from brakelab.common.arrays import Floats
from brakelab.common.defaults import STRESS_EPISODES
from brakelab.sim import Path, Simulator
from brakelab.sim.robot.run_state import Outcome
from brakelab.sim.sensors.range_errors import NoiseDraws
from brakelab.sim.simulator import verdict
from brakelab.worlds import Distribution, World, draws
from brakelab.worlds.stage import Stage

TIMEOUT_SCORE = -0.5  # worse than the slowest arrival, and better than the softest crash
NEAR_MISS = 0.05  # m of gap; more counts careful driving in an aisle, and less warns a learner too late
INCIDENT_COST = 0.1  # of a near miss or a bump, where a crash costs 1
Seen = TypeVar("Seen")  # a named tuple, with `wheel_speed` and `known` among its fields
Action = TypeVar("Action")  # a float, or a tuple of them
Bounds = tuple[list[float], list[float]]  # the least and the most of each number in a vector


class Result(NamedTuple):
    """How an episode ended. The fields before `trace`, and those of `route`, are its columns."""

    outcome: Outcome
    free_distance: float  # m, true, at the start; on a route, its length
    speed: float  # m/s: the one chosen in `stop`, and otherwise the mean
    clearance: float  # m left at the end; on a route, the least on the way
    impact_speed: float  # m/s
    time: float  # s
    score: float
    clipped: int  # commands that were out of range
    tilt: float  # how near it came to tipping: 0.5 as the rear lifts, 1 as it goes over
    trace: Path | None
    route: RouteEnd | None = None

    @property
    def crashed(self) -> bool:
        """Whether the robot hit something or tipped over."""
        return self.outcome in ("crash", "tipped")

    def row(self) -> dict[str, Any]:
        """Return the episode's columns."""
        return dict(zip(self._fields[:-2], self, strict=False)) | (self.route._asdict() if self.route else {})

    def verdict(self) -> str:
        """Say in a few words how it ended."""
        return (self.route.verdict if self.route else verdict)(
            self.outcome, self.clearance, self.impact_speed
        )


class Feedback(NamedTuple):
    """What a learner is told of one action."""

    reward: float = 0.0  # the score, at the last tick
    cost: float = 0.0  # 1 for a crash, and less for a near miss or a bump
    terminated: bool = False
    truncated: bool = False  # the time ran out, with the task unfinished


def score(outcome: Outcome, speed: float, impact_speed: float, max_speed: float) -> float:
    """Return 0 to 1 for a safe stop, by its speed; -0.5 for a timeout; -1 or less for a crash."""
    if outcome == "safe":
        return speed / max_speed
    return TIMEOUT_SCORE if outcome == "timeout" else -1 - impact_speed / max_speed


class Episode(ABC, Generic[Seen, Action]):
    """One episode: `observe`, then `act`, until that returns a result. Its class describes the task."""

    closed_loop: ClassVar[bool] = True  # the policy is asked at every control tick, until `task.time_limit`
    turns: ClassVar[bool] = False  # `safe` needs stops in turns
    blank: ClassVar[Result] = Result("timeout", 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0, 0.0, None)  # its columns
    batch: ClassVar[int]  # episodes that make under a second's work
    stress_episodes: ClassVar[int] = STRESS_EPISODES  # the default of `stress`: a few minutes' work at most
    speed_name: ClassVar[str] = "mean speed"  # what `Result.speed` is
    unused: ClassVar[tuple[str, ...]]  # how the keys begin that play no part in it
    action_name: ClassVar[str]  # ends the sentence "It must return ..."
    stage: Stage | RouteRecord

    def __init__(self, simulator: Simulator, scenario: Scenario, *, record: bool = False) -> None:
        self.simulator, self.world, self.conditions = simulator, simulator.world, scenario.conditions
        self.known, self._record, self._clipped = scenario.known, record, 0
        self.rate = self.world.task.control_rate  # Hz; a policy with a clock of its own may set it
        self.progress = 0.0  # the share of its way that the robot has come, in closed loop
        # A slow robot must not pass for parked while it drives at its usual speed.
        self._parking_speed = min(self.world.task.parking_speed, self.world.robot.max_speed / 4)
        self._incidents, self._is_near = 0, False

    @classmethod
    def check(cls, simulator: Simulator) -> None:
        """Refuse a world in which the task cannot be played."""

    @abstractmethod
    def observe(self) -> Seen:
        """Return what the policy sees now."""

    @abstractmethod
    def act(self, action: Action) -> Result | None:
        """Give a command, clipped to what is `allowed`. Return the result once the episode is over."""

    @abstractmethod
    def allowed(self, action: Action) -> Action:
        """Return the nearest command within the robot's limits."""

    def trace(self) -> Path | None:
        """Return the course toward a wall so far, if it is recorded."""
        return None

    @abstractmethod
    def as_action(self, answer: Any) -> Action | None:
        """Return a policy's answer as an action, or None if it is not one."""

    @staticmethod
    @abstractmethod
    def as_vector(seen: Seen) -> ArrayLike:
        """Return what Gymnasium shows of an observation, before the known values."""

    @staticmethod
    def as_columns(seen: Any, vector: ArrayLike) -> dict[str, Any]:
        """Return what a table of ticks holds of an observation, which Gymnasium shows as this vector."""
        return dict(seen._asdict())

    def as_cell(self, action: Action) -> Any:
        """Return what a table of ticks holds of an action."""
        return self.allowed(action)

    @classmethod
    @abstractmethod
    def observation_bounds(cls, world: World) -> Bounds:
        """Return the range of `as_vector`."""

    @classmethod
    @abstractmethod
    def action_bounds(cls, world: World) -> Bounds:
        """Return the range of an action."""

    @classmethod
    @abstractmethod
    def noise_counts(cls, world: World) -> dict[str, int]:
        """Return how many uniform draws an episode takes from each random stream of its sensors."""

    @classmethod
    @abstractmethod
    def readings(cls, world: World, count: int, noise: NoiseDraws) -> Sequence[Any]:
        """Return each episode's `Scenario.readings` from those draws, one episode's after another's."""

    @classmethod
    @abstractmethod
    def describe(cls, stage: Any, result: Result) -> list[str]:
        """Return sentences on where an episode took place, and how fast."""

    @staticmethod
    def margin(result: Result) -> float:
        """Return how far a safe episode was from a crash, on any scale. `stress` follows it toward 0."""
        return result.clearance

    @classmethod
    def uses(cls, world: World, key: str) -> bool:
        """Whether a key that may be drawn can change an episode."""
        return key in world.task.known or not key.startswith(cls.unused)

    @classmethod
    def distributions(cls, world: World) -> dict[str, Distribution]:
        """Return the drawn keys that it uses."""
        return {key: law for key, law in draws.distributions(world).items() if cls.uses(world, key)}

    @classmethod
    def drawn(cls, world: World, seed: int, stream: draws.Stream, numbers: range) -> dict[str, Floats]:
        """Return their values in the episodes with these consecutive numbers."""
        values = draws.draw(world, seed, stream, numbers)
        return {key: each for key, each in values.items() if cls.uses(world, key)}

    @classmethod
    def scenarios(cls, world: World, seed: int, stream: draws.Stream, numbers: range) -> list[Scenario]:
        """Return the scenarios with these consecutive numbers."""
        noise = {
            key: np.concatenate([draws.series(seed, stream, key, number, count) for number in numbers])
            if cls.closed_loop
            else draws.shares(seed, stream, key, numbers)
            for key, count in cls.noise_counts(world).items()
        }
        return build(
            world, draws.draw(world, seed, stream, numbers), cls.readings(world, len(numbers), noise)
        )

    def feedback(self, result: Result | None) -> Feedback:
        """Return what the answer of `act` means to a learner, with the cost since the last call."""
        cost, self._incidents = INCIDENT_COST * self._incidents, 0
        if result is None:
            return Feedback(cost=cost)
        truncated = self.closed_loop and result.outcome == "timeout"
        return Feedback(result.score, 1.0 if result.crashed else cost, not truncated, truncated)

    def _count_incidents(self, gap: float, bumps: int = 0) -> None:
        """Count a tick's bumps, and a near miss if one begins with its least gap (m)."""
        was_near, self._is_near = self._is_near, gap < NEAR_MISS
        self._incidents += bumps + (self._is_near and not was_near)

    def _clip(self, action: Action) -> Action:
        allowed = self.allowed(action)
        self._clipped += allowed != action
        return allowed


AnyEpisode = Episode[Any, Any]
