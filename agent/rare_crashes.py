"""Crash rates too small to count, and the likeliest crash."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from brakelab.agent.bench import Bench
from brakelab.agent.episodes import Result
from brakelab.agent.intervals import Interval
from brakelab.agent.policies import ModelLike, PolicyLike
from brakelab.agent.scenarios import Task
from brakelab.agent.space import Crash, Space
from brakelab.agent.subsets import Estimate, Margins, estimate_rate
from brakelab.learning import InputError
from brakelab.learning.files import PathLike, write_text
from brakelab.learning.versions import check_version
from brakelab.sim.runner import Progress, Runner, pieces
from brakelab.worlds import WorldLike, draws
from brakelab.worlds.distributions import Floats
from brakelab.worlds.errors import check_range

REPORT_FORMAT = 1
DEFAULT_EPISODES = 20_000
MAX_EPISODES = 10_000_000
MAX_INPUTS = 500_000_000  # episodes times the draws in each


@dataclass(frozen=True)
class StressReport:
    """A crash rate and its 95% interval. Without a `likeliest` crash, the rate is an upper bound."""

    crash_rate: float
    interval: Interval
    episodes: int
    task: Task
    likeliest: Crash | None

    def summary(self) -> dict[str, Any]:
        """Return what `brakelab stress --json` prints."""
        return {
            "format_version": REPORT_FORMAT,
            "crash_rate": self.crash_rate,
            "interval": list(self.interval),
            "episodes": self.episodes,
            "task": self.task,
            "found_crash": self.likeliest is not None,
            "likeliest_crash": self.likeliest and vars(self.likeliest),
        }

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the summary as JSON, which `replay` and `watch` take."""
        write_text(path, json.dumps(self.summary()) + "\n", force=force)

    @classmethod
    def load(cls, path: PathLike) -> "StressReport":
        """Read a saved report."""
        from pydantic import TypeAdapter

        try:
            saved = json.loads(Path(path).read_bytes())
            check_version(saved["format_version"], REPORT_FORMAT, f"The report '{path}'")
            return TypeAdapter(cls).validate_python({**saved, "likeliest": saved["likeliest_crash"]})
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(f"'{path}' is not a report from `brakelab stress -o`.") from None


def stress(
    world: WorldLike,
    policy: PolicyLike,
    n: int = DEFAULT_EPISODES,
    *,
    model: ModelLike | None = None,
    risk: float = 0.01,
    task: str = "stop",
    seed: int = 0,
    timestep: float | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> StressReport:
    """Estimate a crash rate down to about 1e-7, and find the likeliest crash, in at most `n` episodes."""
    bench = Bench.of(world, task, [policy], model, risk, timestep)
    space = Space(bench.simulator.world, bench.task)
    check_range("-n", n, 1, min(MAX_EPISODES, MAX_INPUTS // space.size))
    random, played = draws.generator(seed, "stress", "search"), 0

    with bench.simulator, Runner(workers, scheduler) as runner:

        def margins(job: partial[Floats], points: Floats) -> Floats:
            nonlocal played
            parts = [
                (played + part.start, points[part.start : part.stop])
                for part in pieces(len(points), bench.largest_piece)
            ]
            found = np.concatenate(list(runner.each(job, parts)))
            played += len(points)
            if progress:
                progress(played, n)
            return found

        polish = min(n // 100, 40)
        strata = space.strata(n - polish)
        searches = [partial(margins, partial(_margins, bench, part)) for _, part, _ in strata]
        estimates = [
            estimate_rate(search, space.size, budget, random)
            for search, (_, _, budget) in zip(searches, strata, strict=True)
        ]
        weights = np.array([weight for weight, _, _ in strata])
        counted = weights * [each.rate * bool(len(each.failures)) for each in estimates]
        likeliest = None
        if counted.any():
            index = int(counted.argmax())
            likeliest = strata[index][1].crash(_likeliest(searches[index], estimates[index], polish))
    low, high = (weights @ np.array([each.interval for each in estimates])).tolist()
    return StressReport(float(counted.sum()) or high, (low, min(high, 1.0)), played, bench.task, likeliest)


def _margins(bench: Bench, space: Space, part: tuple[int, Floats]) -> Floats:
    first, points = part
    episodes = enumerate(space.scenarios(points), first)
    return np.array(
        [_margin(bench.play(bench.policies[0], each, number), bench.task) for number, each in episodes]
    )


def _margin(result: Result, task: Task) -> float:
    """Return how far an episode was from a crash; 0 or less is one."""
    if result.crashed:
        return -result.impact_speed
    # As a share of the room, or the search would settle on short distances, where every stop ends close.
    return max(result.clearance / (result.free_distance if task == "stop" else 1), 1e-12)


def _likeliest(margins: Margins, estimate: Estimate, budget: int) -> Floats:
    """Return the crash nearest to typical conditions, moved toward them for as long as it stays a crash."""
    failures = estimate.failures
    best: Floats = failures[np.argmin(np.sum(failures**2, axis=1))]
    # The crashes' mean holds what they have in common, without what was only chance.
    for goal in (failures.mean(axis=0), 0 * best):
        stride = 1.0
        for _ in range(budget // 4):
            nearer = best + stride * (goal - best)
            if np.sum(nearer**2) < np.sum(best**2) and margins(nearer[None])[0] <= 0:
                best = nearer
            stride /= 2
    return best
