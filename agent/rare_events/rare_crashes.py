"""Crash rates too small to count, and the likeliest crash."""

import json
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter

from brakelab.agent.intervals import Interval
from brakelab.agent.policies.built_in import ModelLike, PolicyLike
from brakelab.agent.policies.player import Player
from brakelab.agent.rare_events.normal_space import Crash, Space
from brakelab.agent.rare_events.subset_simulation import Margins, RateEstimate, estimate_rate
from brakelab.agent.tasks import Task
from brakelab.agent.tasks.episodes import AnyEpisode, Result
from brakelab.common.arrays import Floats
from brakelab.common.defaults import DEFAULT_RISK, POLICY_TIMEOUT
from brakelab.common.errors import InputError, check_range, check_version
from brakelab.common.jobs.runner import Progress, pieces
from brakelab.common.saving.whole_files import PathLike, write_text
from brakelab.learning.bound.claim import Claim
from brakelab.worlds import WorldLike, draws

# The grip that keeps a robot off the wall is what tips it over, so one search cannot follow both.
Hazard = Literal["wall", "tipping", "either"]
REPORT_FORMAT = 3  # as format 2, but with a world of format 2
MAX_EPISODES = 10_000_000
MAX_INPUTS = 500_000_000  # episodes times the draws in each


@dataclass(frozen=True)
class StressReport:
    """A crash rate and its 95% interval. Without a `likeliest` crash, the rate is an upper bound."""

    crash_rate: float
    interval: Interval
    counted_upper: float  # by plain counting alone, so it also covers what no near miss leads to
    episodes: int
    task: Task
    likeliest: Crash | None
    world: dict[str, Any] | None = None  # every key; a version 1 report has none
    body: dict[str, Any] | None = None  # as measured from robot.urdf
    claims: dict[str, Any] = field(default_factory=dict)  # for `safe`: `proven` and `assumptions`
    claim: Claim | None = field(default=None, compare=False)  # the same as a value, which is not saved

    def summary(self) -> dict[str, Any]:
        """Return what `brakelab stress --json` prints."""
        return {
            "format_version": REPORT_FORMAT if self.world else 1,
            "crash_rate": self.crash_rate,
            "interval": list(self.interval),
            "counted_upper": self.counted_upper,
            "episodes": self.episodes,
            "task": self.task,
            "found_crash": self.likeliest is not None,
            "likeliest_crash": self.likeliest and vars(self.likeliest),
            "world": self.world,
            "body": self.body,
            **self.claims,
        }

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the summary as JSON, which `replay` and `watch` take."""
        write_text(path, json.dumps(self.summary()) + "\n", force=force)

    @classmethod
    def load(cls, path: PathLike) -> "StressReport":
        """Read a saved report."""
        try:
            saved = json.loads(Path(path).read_bytes())
            check_version(saved["format_version"], REPORT_FORMAT, f"The report '{path}'")
            claims = {key: saved[key] for key in ("proven", "assumptions", "omissions") if key in saved}
            renamed = {"likeliest": saved["likeliest_crash"], "claims": claims}
            return TypeAdapter(cls).validate_python(saved | renamed)
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(f"'{path}' is not a report from `stress`, kept with `save`.") from None


def stress(
    world: WorldLike,
    policy: PolicyLike,
    n: int | None = None,
    *,
    model: ModelLike | None = None,
    risk: float = DEFAULT_RISK,
    task: str = "stop",
    seed: int = 0,
    timestep: float | None = None,
    policy_timeout: float = POLICY_TIMEOUT,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> StressReport:
    """Estimate a crash rate, and find the likeliest crash, in at most `n` episodes.

    The default of 20,000 reaches about 1e-7. On a route it is 2,000, which reach about 1e-4.
    """
    player = Player.of(world, task, [policy], model, risk, timestep, policy_timeout)
    space = Space(player.simulator.world, player.task)
    n = player.kind.stress_episodes if n is None else n
    check_range("n", n, 1, min(MAX_EPISODES, MAX_INPUTS // space.size))
    random, played = draws.generator(seed, "stress", "search"), 0

    with player.running(workers, scheduler) as runner:
        job = partial(_margins, player)  # one for all searches, so that a worker loads the policy once

        def margins(space: Space, hazard: Hazard, points: Floats) -> Floats:
            nonlocal played
            parts = [
                (space, hazard, played + part.start, points[part.start : part.stop])
                for part in pieces(len(points), player.largest_piece)
            ]
            found = np.concatenate(list(runner.each(job, parts)))
            played += len(points)
            if progress:
                progress(played, n)
            return found

        polish = min(n // 100, 40)
        budgets: dict[Hazard, int] = {"either": n - polish}
        if n >= 5 and _can_tip(player):  # those episodes take a thousand steps each, so they get fewer
            budgets = {"wall": n - polish - n // 5, "tipping": n // 5}
        strata = [
            (weight, part, partial(margins, part, hazard), budget)
            for hazard, episodes in budgets.items()
            for weight, part, budget in space.strata(episodes)
        ]
        estimates = [estimate_rate(search, space.size, budget, random) for _, _, search, budget in strata]
        weights = np.array([stratum[0] for stratum in strata])
        counted = weights * [each.rate * bool(len(each.failures)) for each in estimates]
        likeliest = None
        if counted.any():
            _, part, search, _ = strata[index := int(counted.argmax())]
            likeliest = part.crash(_likeliest(search, estimates[index], polish))
    bounds = weights @ np.array([(*each.interval, each.counted_upper) for each in estimates])
    low, high, counted_upper = bounds.clip(max=1).tolist()
    rate = min(float(counted.sum()), 1.0) or high
    body = player.simulator.body.record() if space.world.robot.urdf else None
    setting, driver = (space.world.to_dict(), body), player.policies[0]
    found = rate, (low, high), counted_upper, played, player.task, likeliest
    return StressReport(*found, *setting, driver.claims, driver.claim)


def _can_tip(player: Player) -> bool:
    """Whether the hardest braking that the world can draw tips the robot over."""
    world = player.simulator.world
    laws = draws.distributions(world)
    for payload in (1e-9, 1 - 1e-9):
        shares = dict.fromkeys(laws, 1 - 1e-9) | {"robot.payload": payload, "brake.rise_time": 1e-9}
        drawn = {key: laws[key].quantile(np.array([shares[key]])) for key in laws}
        [hardest] = draws.conditions(world, drawn, 1)
        if player.simulator.stop(hardest, world.robot.max_speed).outcome == "tipped":
            return True
    return False


def _margins(player: Player, part: tuple[Space, Hazard, int, Floats]) -> Floats:
    space, hazard, first, points = part
    results = player.play(player.policies[0], space.scenarios(points), first)
    return np.array([_margin(result, player.kind, hazard) for result in results])


def _margin(result: Result, kind: type[AnyEpisode], hazard: Hazard) -> float:
    """Return how far an episode was from this kind of crash; 0 or less is one."""
    if hazard == "tipping":
        return 0.0 if result.outcome == "tipped" else max(1 - result.tilt, 1e-12)
    if result.outcome == "crash" or (result.crashed and hazard == "either"):
        return -result.impact_speed
    return max(kind.margin(result), 1e-12)


def _likeliest(margins: Margins, estimate: RateEstimate, budget: int) -> Floats:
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
