"""A world, a task and some policies: what `evaluate`, `stress` and `replay` send to their workers."""

from collections.abc import Sequence
from dataclasses import dataclass

from brakelab.agent.episodes import EPISODES, Episode, Result
from brakelab.agent.policies import ModelLike, Policy, PolicyLike, make_policy
from brakelab.agent.scenarios import Scenario, Task, check_task
from brakelab.sim import Simulator
from brakelab.worlds import WorldLike


@dataclass(frozen=True)
class Bench:
    """Plays policies in one simulator."""

    simulator: Simulator
    task: Task
    policies: list[Policy]

    @classmethod
    def of(
        cls,
        world: WorldLike,
        task: str,
        policies: Sequence[PolicyLike],
        model: ModelLike | None,
        risk: float,
        timestep: float | None,
    ) -> "Bench":
        """Check the names, and load the world, the model and the policies."""
        simulator, checked = Simulator(world, timestep), check_task(task)
        return cls(
            simulator, checked, [make_policy(each, simulator, checked, model, risk) for each in policies]
        )

    @property
    def largest_piece(self) -> int:
        """How many episodes make a fraction of a second's work."""
        return max(1, (1000 if self.task == "stop" else 40) // (50 if self.simulator.timestep else 1))

    def start(self, scenario: Scenario, *, record: bool = False) -> Episode:
        """Begin an episode."""
        return EPISODES[self.task](self.simulator, scenario, record=record)

    def play(self, policy: Policy, scenario: Scenario, label: object) -> Result:
        """Play one episode."""
        return policy.play(self.start(scenario), label)
