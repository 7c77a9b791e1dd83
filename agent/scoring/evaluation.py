"""Scores policies on the same episodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from brakelab.agent.policies.built_in import ModelLike, PolicyLike
from brakelab.agent.policies.contract import Policy
from brakelab.agent.policies.player import Player
from brakelab.agent.scoring.baseline import Baseline, Comparison, body_of
from brakelab.agent.scoring.gate import episodes_needed, gate_failures
from brakelab.agent.scoring.scores import Scores
from brakelab.agent.scoring.ticks import TICKS_FILE, largest_piece, play_traced, slices
from brakelab.agent.tasks import Task
from brakelab.common.defaults import DEFAULT_RISK, MAX_SLOWDOWN, POLICY_TIMEOUT
from brakelab.common.display import Displayed, Overview, percent
from brakelab.common.errors import InputError, check_range
from brakelab.common.jobs.packing import versions
from brakelab.common.jobs.runner import Progress, pieces
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.dataset_format import ROW_GROUP, write_table
from brakelab.sim.rows.result_columns import Columns, concatenate, to_table
from brakelab.worlds import World, WorldLike

DEFAULT_EPISODES = 1000
MAX_EPISODES = 10_000_000  # over all policies, since their rows are kept in memory


@dataclass(frozen=True, repr=False)
class Evaluation(Displayed):
    """The `scores` of each policy, in the order given, and its `comparisons` with any baseline."""

    world: World
    task: Task
    seed: int
    scores: list[Scores]
    max_crash_rate: float | None
    record: dict[str, Any]  # how it was made
    comparisons: list[Comparison]

    def failures(self) -> dict[str, list[str]]:
        """Return why each policy that fails the gate does so. It is empty if none does."""
        limit, top = self.max_crash_rate, self.world.robot.max_speed
        found = {each.policy.name: gate_failures(each, limit, top) if limit else [] for each in self.scores}
        for each in self.comparisons:
            found[each.policy] += each.failures
        return {name: why for name, why in found.items() if why}

    def overview(self) -> Overview:
        """Return the table that `brakelab evaluate` prints first."""
        rows = [
            (
                each["name"],
                f"{each['crashes']:,}",
                percent(each["crash_rate"]),
                percent(each["crash_rate_upper"]),
                f"{each['timeouts']:,}",
                f"{each['mean_speed']:.2f}",
                f"{each['mean_score']:.3f}",
            )
            for each in (scores.summary() for scores in self.scores)
        ]
        title = f"{self.record['n']:,} episodes of the {self.task} task, the same for each policy"
        header = ("Policy", "Crashes", "Rate", "At most (95%)", "Timeouts", "Speed (m/s)", "Score")
        doubts = [f"{each.policy.name} is not proven." for each in self.scores if each.policy.is_unproven]
        return Overview(title, header, rows, doubts)

    def risk_curve(self) -> list[dict[str, Any]]:
        """Return the speed and the crash rate of `safe` at each risk. It is empty without several risks."""
        keys = ("risk", "name", "mean_speed", "crash_rate", "crash_rate_upper", "proven")
        points = [each.summary() for each in self.scores if each.policy.risk]
        return [{key: point[key] for key in keys} for point in points] if len(points) > 1 else []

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
        if curve := self.risk_curve():
            summary["risk_curve"] = curve
        if self.comparisons:
            summary["baseline"] = [each._asdict() for each in self.comparisons]
        if (limit := self.max_crash_rate) or self.comparisons:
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
        table = self.table()
        groups = (table.slice(at, ROW_GROUP) for at in range(0, len(table), ROW_GROUP))
        write_table(path, groups, self.record, force=force)


def evaluate(
    world: WorldLike,
    policies: PolicyLike | Sequence[PolicyLike],
    n: int | None = None,
    *,
    model: ModelLike | None = None,
    risk: float | Sequence[float] = DEFAULT_RISK,
    task: str = "stop",
    max_crash_rate: float | None = None,
    baseline: PathLike | None = None,
    max_slowdown: float = MAX_SLOWDOWN,
    traces: PathLike | None = None,
    force: bool = False,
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

    A `baseline` is a result that was saved earlier. Its episodes are played again, and a policy fails if it
    crashes significantly more, or loses over `max_slowdown` of its speed.

    With several values of `risk`, `safe` plays once for each. `traces` names a folder for `ticks.parquet`,
    which gets every tick of every episode. Only `force` replaces that file.
    """
    player = Player.of(world, task, as_list(policies), model, risk, timestep, policy_timeout)
    simulator, played = player.simulator, player.simulator.world
    if earlier := None if baseline is None else Baseline(baseline, simulator, task, seed, max_slowdown):
        earlier.check([each.name for each in player.policies], n)
        n = earlier.episodes
    n = _episode_count(n, max_crash_rate, MAX_EPISODES // len(player.policies))
    record: dict[str, Any] = {"versions": versions(), "world": played.to_dict(), "body": body_of(simulator)}
    record |= {"task": task, "seed": seed, "n": n, "timestep": timestep}
    work = pieces(n, player.largest_piece if traces is None else largest_piece(player))
    parts: list[list[Columns]] = []

    def ticks() -> Iterator[pa.Table]:
        jobs = [partial(_play, player.only(group), seed, traces is not None) for group in player.groups]
        order = np.argsort(np.concatenate(player.groups))
        with player.running(workers, scheduler) as runner:
            for piece, groups in zip(work, runner.together(jobs, work), strict=True):
                found = [each for group in groups for each in group]
                rows, tables = zip(*(found[index] for index in order), strict=True)
                parts.append(list(rows))
                if traces is not None:
                    yield from slices(pa.concat_tables(tables, promote_options="permissive"))
                if progress:
                    progress(piece.stop, n)

    if traces is None:
        list(ticks())
    else:
        write_table(Path(traces, TICKS_FILE), ticks(), record, force=force)
    drawn = player.kind.drawn(played, seed, "evaluate", range(n))
    scores = [
        Scores(policy, concatenate(part[index] for part in parts), drawn)
        for index, policy in enumerate(player.policies)
    ]
    comparisons = list(map(earlier.compare, scores)) if earlier else []
    return Evaluation(played, player.task, seed, scores, max_crash_rate, record, comparisons)


def as_list(policies: PolicyLike | Sequence[PolicyLike]) -> list[PolicyLike]:
    """Return one or more policies, each once."""
    if isinstance(policies, str | Policy) or callable(policies):
        return [policies]
    if not (listed := list(dict.fromkeys(policies))):
        raise InputError("There is no policy to evaluate. Give one with `policies`.")
    return listed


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


def _play(player: Player, seed: int, traced: bool, numbers: range) -> list[tuple[Columns, pa.Table | None]]:
    """Return each policy's rows for these episodes and, if they are `traced`, its ticks."""
    scenarios = player.kind.scenarios(player.simulator.world, seed, "evaluate", numbers)
    played = []
    for policy in player.policies:
        work = policy, scenarios, numbers.start
        results, ticks = play_traced(player, *work) if traced else (player.play(*work), None)
        rows = [result.row() for result in results]
        played.append(({name: np.array([row[name] for row in rows]) for name in rows[0]}, ticks))
    return played
