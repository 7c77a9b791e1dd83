"""A world, a task and some policies: what `evaluate`, `stress` and `replay` send to their workers."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from brakelab.agent.policies.built_in import ModelLike, PolicyLike, make_policies
from brakelab.agent.policies.closing import closing_policies
from brakelab.agent.policies.contract import Policy
from brakelab.agent.policies.policy_files import PolicyFile
from brakelab.agent.tasks import EPISODES, Task, check_task
from brakelab.agent.tasks.episodes import AnyEpisode, Result
from brakelab.agent.tasks.scenarios import Scenario
from brakelab.common.errors import InputError, PolicyError
from brakelab.common.jobs.runner import Runner
from brakelab.common.jobs.watchdog import CallError, watching_in_place
from brakelab.common.saving.whole_files import printable
from brakelab.sim import Simulator
from brakelab.worlds import WorldLike

MAX_RECORDED = 50_000_000  # numbers of one episode, which is recorded whole
TICK_OVERHEAD = 60  # numbers that take as much memory as the rest of a tick


@dataclass(frozen=True)
class Player:
    """Plays policies in one simulator."""

    simulator: Simulator
    task: Task
    policies: list[Policy]
    has_callable: bool  # an object of the caller's, whose state they may look at afterward

    @classmethod
    def of(
        cls,
        world: WorldLike,
        task: str,
        policies: Sequence[PolicyLike],
        model: ModelLike | None,
        risk: float | Sequence[float],
        timestep: float | None,
        policy_timeout: float,
    ) -> "Player":
        """Check the names, and load the world and the model. `safe` plays once for each `risk`."""
        if not policy_timeout > 0:
            raise InputError(f"`policy_timeout` is {policy_timeout:g}. Give seconds above 0, or inf.")
        simulator, checked = Simulator(world, timestep), check_task(task)
        EPISODES[checked].check(simulator)
        made = make_policies(policies, simulator, checked, model, risk)
        for each in made:
            for warning in each.warnings:
                logging.getLogger("brakelab").warning("Warning for %s: %s", each.name, warning)
        timed = [replace(each, name=printable(str(each.name)), timeout=policy_timeout) for each in made]
        return cls(simulator, checked, timed, any(map(callable, policies)))

    @property
    def groups(self) -> list[list[int]]:
        """The numbers of the policies that share a process. A file shares one only with our own policies."""
        files = [index for index, each in enumerate(self.policies) if isinstance(each.function, PolicyFile)]
        apart = files if self.has_callable else files[1:]
        return [
            [index for index in range(len(self.policies)) if index not in apart],
            *([each] for each in apart),
        ]

    def only(self, group: list[int]) -> "Player":
        """Return a player of the policies with these numbers."""
        return replace(self, policies=[self.policies[index] for index in group])

    @contextmanager
    def running(self, workers: int = 1, scheduler: str | None = None) -> Iterator[Runner]:
        """Yield a runner for one job for each of the `groups`, which watches the user's policies."""
        files = [each.function for each in self.policies if isinstance(each.function, PolicyFile)]
        in_place = self.has_callable and workers == 1 and scheduler is None
        runner = Runner(workers, scheduler, isolated=len(files) + (self.has_callable and not in_place))
        timeout = self.policies[0].timeout
        try:
            with (
                self.simulator,
                closing_policies(),
                runner,
                watching_in_place(timed=timeout < math.inf) if in_place else nullcontext(),
            ):
                for file in files if scheduler is not None else ():
                    with Runner(isolated=1) as loader:  # here, where its modules and its data are
                        [file.snapshot] = loader.each(
                            partial(PolicyFile.take_snapshot, timeout=timeout), [file]
                        )
                yield runner
        except CallError as error:
            raise PolicyError(str(error)) from None

    @property
    def kind(self) -> type[AnyEpisode]:
        """The class of its episodes, which describes the task."""
        return EPISODES[self.task]

    @property
    def largest_piece(self) -> int:
        """How many episodes make a fraction of a second's work."""
        return max(1, self.kind.batch // (50 if self.simulator.timestep else 1))

    def recorded_numbers(self) -> int:
        """Return how many numbers one episode's ticks can hold, for all the policies. Refuse too many."""
        world = self.simulator.world
        rates = (each.rate or world.task.control_rate for each in self.policies)
        ticks = sum(1 + self.kind.closed_loop * math.floor(world.task.time_limit * rate) for rate in rates)
        numbers = ticks * (len(self.kind.observation_bounds(world)[0]) + TICK_OVERHEAD)
        if numbers > MAX_RECORDED:
            raise InputError(
                f"To record an episode takes up to {numbers:,} numbers in {ticks:,} ticks, over the limit of "
                f"{MAX_RECORDED:,}. Lower task.time_limit, the lidars' beams or the number of `policies`."
            )
        return numbers

    def start(self, scenario: Scenario, *, record: bool = False) -> AnyEpisode:
        """Begin an episode."""
        return self.kind(self.simulator, scenario, record=record)

    def play(self, policy: Policy, scenarios: Sequence[Scenario], first: int) -> list[Result]:
        """Play an episode in each scenario. Errors number them from `first`."""
        return [policy.play(self.start(each), number) for number, each in enumerate(scenarios, first)]
