"""Scores policies on the same episodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from brakelab.agent.policies.built_in import ModelLike, PolicyLike
from brakelab.agent.policies.player import Player
from brakelab.agent.scoring.gate import episodes_needed, gate_failures
from brakelab.agent.scoring.scores import Scores
from brakelab.agent.tasks.episodes import Result
from brakelab.agent.tasks.scenarios import Task, scenarios
from brakelab.learning import InputError
from brakelab.learning.defaults import DEFAULT_RISK, POLICY_TIMEOUT
from brakelab.learning.saving.whole_files import PathLike
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.dataset_format import ROW_GROUP, write_table
from brakelab.sim.jobs.packing import versions
from brakelab.sim.jobs.runner import Progress, pieces
from brakelab.sim.result_columns import Columns, concatenate, to_table
from brakelab.worlds import World, WorldLike, draws
from brakelab.worlds.errors import check_range

DEFAULT_EPISODES = 1000
MAX_EPISODES = 10_000_000  # over all policies, since their rows are kept in memory


@dataclass(frozen=True)
class Evaluation:
    """The `scores` of each policy, in the order given."""

    world: World
    task: Task
    seed: int
    scores: list[Scores]
    max_crash_rate: float | None

    def failures(self) -> dict[str, list[str]]:
        """Return why each policy that fails the gate does so. It is empty if none does."""
        if self.max_crash_rate is None:
            return {}
        limit, top = self.max_crash_rate, self.world.robot.max_speed
        return {each.policy.name: why for each in self.scores if (why := gate_failures(each, limit, top))}

    def summary(self) -> dict[str, Any]:
        """Return what `brakelab evaluate --json` prints."""
        summary: dict[str, Any] = {
            "task": self.task,
            "policies": [each.summary() for each in self.scores],
            "differences": [
                {"policy": second.policy.name, "minus": first.policy.name}
                | {name: difference._asdict() for name, difference in second.minus(first).items()}
                for first, second in combinations(self.scores, 2)
            ],
        }
        if (limit := self.max_crash_rate) is not None:
            failures = self.failures()
            summary["gate"] = {"max_crash_rate": limit, "passed": not failures, "failures": failures}
        return summary

    def table(self) -> pa.Table:
        """Return one row for each policy and episode."""

        def rows(each: Scores) -> pa.Table:
            count = len(each.crashed)
            names = np.full(count, each.policy.name, object)
            return to_table({"policy": names, "episode": np.arange(count), **each.columns, **each.drawn})

        return pa.concat_tables(map(rows, self.scores))

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the table as `.csv` or `.parquet`, with a record of how it was made."""
        record = {"versions": versions(), "world": self.world.to_dict(), "task": self.task, "seed": self.seed}
        table = self.table()
        groups = (table.slice(at, ROW_GROUP) for at in range(0, len(table), ROW_GROUP))
        write_table(path, groups, record, force=force)


def evaluate(
    world: WorldLike,
    policies: PolicyLike | Sequence[PolicyLike],
    n: int | None = None,
    *,
    model: ModelLike | None = None,
    risk: float = DEFAULT_RISK,
    task: str = "stop",
    max_crash_rate: float | None = None,
    seed: int = 0,
    timestep: float | None = None,
    policy_timeout: float = POLICY_TIMEOUT,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Play each policy in the same `n` episodes.

    A policy is `safe`, `line`, `textbook`, `reckless`, `file.py:function` or a callable. `n` is 1,000
    by default, or as many as a good policy needs to pass the gate `max_crash_rate`. A call of a
    policy that takes over `policy_timeout` seconds raises `PolicyError`.
    """
    listed = [policies] if isinstance(policies, str) or callable(policies) else list(dict.fromkeys(policies))
    if not listed:
        raise InputError("There is no policy to evaluate. Give one with `policies`.")
    n = _episode_count(n, max_crash_rate, MAX_EPISODES // len(listed))
    player = Player.of(world, task, listed, model, risk, timestep, policy_timeout)
    with player.running(workers, scheduler) as runner:
        parts = list(runner.map(partial(_play, player, seed), pieces(n, player.largest_piece), progress))
    played = player.simulator.world
    drawn = draws.draw(played, seed, "evaluate", range(n))
    scores = [
        Scores(policy, concatenate(part[index] for part in parts), drawn)
        for index, policy in enumerate(player.policies)
    ]
    return Evaluation(played, player.task, seed, scores, max_crash_rate)


def _episode_count(n: int | None, max_crash_rate: float | None, most: int) -> int:
    if max_crash_rate is not None:
        check_range("max_crash_rate", max_crash_rate, 1e-12, 1)
    if n is None:
        n = max(DEFAULT_EPISODES, episodes_needed(max_crash_rate) if max_crash_rate else 0)
        if n > most:
            raise InputError(
                f"`max_crash_rate` {max_crash_rate:g} needs {n:,} episodes, and the limit is {most:,}. "
                "Estimate so small a rate with `stress`."
            )
    check_range("n", n, 1, most)
    return n


def _play(player: Player, seed: int, numbers: range) -> list[Columns]:
    episodes = scenarios(player.simulator.world, player.task, seed, "evaluate", numbers)
    columns = (zip(*player.play(each, episodes, numbers.start), strict=True) for each in player.policies)
    return [dict(zip(Result._fields[:-1], map(np.array, each), strict=False)) for each in columns]
