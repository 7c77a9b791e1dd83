"""The gate for regressions: has a policy got worse than an earlier result of the same episodes?"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from brakelab.agent.saved_world import difference
from brakelab.agent.scoring.scores import CRASHES, Scores
from brakelab.common.errors import InputError, check_range
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning.tables.reader import read_table
from brakelab.sim import Simulator
from brakelab.sim.rows.result_columns import Columns

LEVEL = 0.05  # the chance of failing a policy that crashes no more than before, so five new crashes fail
OUTCOMES = ("safe", "timeout", *CRASHES)


class Comparison(NamedTuple):
    """A policy beside the `earlier` one. `slowdown` is the share of speed lost where neither crashed."""

    policy: str
    earlier: str
    new_crashes: list[int]  # the numbers of the episodes, the hardest first
    mended_crashes: int
    p_value: float  # of so many new crashes among the episodes that differ, by McNemar's exact test
    slowdown: float
    failures: list[str]


class Baseline:
    """The episodes that `evaluate` saved, which must come from this world, task and seed."""

    def __init__(
        self, path: PathLike, simulator: Simulator, task: str, seed: int, max_slowdown: float
    ) -> None:
        check_range("max_slowdown", max_slowdown, 0, 1)
        table, self._max_slowdown = read_table(path), max_slowdown
        record, self._source = table.record, f"The baseline '{path}'"
        if not {"policy", "episode", "outcome", "speed"} <= set(table.names) or not (
            {"task", "seed"} <= record.keys() and isinstance(record.get("world"), dict)
        ):
            raise InputError(
                f"{self._source} is no result of `evaluate`. Write one with `save`, and keep a CSV file "
                "together with its .meta.json."
            )
        for key, value in {"task": task, "seed": seed}.items():
            if record[key] != value:
                raise InputError(
                    f"{self._source} has the {key} {record[key]}, not {value}. Set `{key}` to it."
                )
        if change := difference(record["world"], record.get("body", body_of(simulator)), simulator):
            raise InputError(
                f"{self._source} comes from another world: {change}. Give the same `world` and `settings`."
            )
        if not (blank := table.is_one_of("outcome", [""])).all():
            table = table.without(blank)  # an episode that is lost with such a row is missed below
        speeds, numbers = table.numbers("speed"), table.numbers("episode")
        outcomes = np.array(table.text("outcome").to_pylist())
        table.refuse(~np.isin(outcomes, OUTCOMES), "outcome", f"is none of {', '.join(OUTCOMES)}")
        table.refuse(~(speeds >= 0), "speed", "is no speed")
        names, owners = table.distinct("policy")
        self.episodes: Any = record.get("n", len(table) // len(names))
        self._earlier: dict[str, Columns] = {}
        for index, name in enumerate(names):
            rows = np.flatnonzero(owners == index)
            rows = rows[numbers[rows].argsort()]
            if len(rows) != self.episodes or (numbers[rows] != np.arange(len(rows))).any():
                raise InputError(
                    f"{self._source} lacks episodes of '{name}', or repeats some. Save it again."
                )
            # A CSV file has an apostrophe before a name that looks like a formula.
            self._earlier[name.removeprefix("'")] = {"outcome": outcomes[rows], "speed": speeds[rows]}

    def check(self, policies: Sequence[str], n: int | None) -> None:
        """Refuse a run that it cannot judge, before that is played."""
        if n not in (None, self.episodes):
            raise InputError(
                f"{self._source} has {self.episodes:,} episodes, and `n` is {n:,}. Leave `n` out."
            )
        if max(len(policies), len(self._earlier)) > 1:
            for name in set(policies) - self._earlier.keys():
                raise InputError(
                    f"{self._source} has no policy '{name}', but {', '.join(map(repr, self._earlier))}. "
                    "Use those names, or one policy in each run."
                )

    def compare(self, scores: Scores) -> Comparison:
        """Pair each episode of a policy that passed `check` with the earlier one."""
        from scipy.special import bdtr

        name, now = scores.policy.name, scores.columns
        earlier = name if name in self._earlier else next(iter(self._earlier))
        then = self._earlier[earlier]
        crashed = np.isin(then["outcome"], CRASHES)
        new = [each for each in scores.worst_episodes(len(crashed)) if not crashed[each]]
        mended, neither = int(np.sum(crashed & ~scores.crashed)), ~crashed & ~scores.crashed
        p_value = float(bdtr(mended, mended + len(new), 0.5)) if new else 1.0
        # An episode that no longer arrives has lost all its speed, however far it got.
        speeds = np.where((now["outcome"] == "timeout") & (then["outcome"] == "safe"), 0.0, now["speed"])
        before = then["speed"][neither].sum()
        slowdown = float(1 - speeds[neither].sum() / before) if before else 0.0
        failures = []
        if p_value < LEVEL:
            failures.append(
                f"It crashes more than the baseline: {len(new):,} episodes newly crash, and {mended:,} no "
                f"longer do (p = {p_value:.2g})."
            )
        if slowdown > self._max_slowdown:
            failures.append(
                f"It is {slowdown:.1%} slower than the baseline. `max_slowdown` is {self._max_slowdown:g}."
            )
        return Comparison(name, earlier, new, mended, p_value, slowdown, failures)


def body_of(simulator: Simulator) -> dict[str, Any] | None:
    """Return what a record holds of a URDF's body."""
    return simulator.body.record() if simulator.world.robot.urdf else None
