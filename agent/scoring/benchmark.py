"""Scores policies on the fixed suite in `suite.toml`, beside `safe`."""

import hashlib
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from brakelab.agent.policies.built_in import SHIELDED, PolicyLike, is_nav2_file
from brakelab.agent.policies.closing import closing_policies
from brakelab.agent.policies.known_limits import other_world
from brakelab.agent.scoring.evaluation import Evaluation, as_list, evaluate
from brakelab.agent.scoring.scores import Scores
from brakelab.agent.tasks import EPISODES, Task, check_task
from brakelab.common.defaults import POLICY_TIMEOUT
from brakelab.common.display import Displayed, Overview, percent
from brakelab.common.errors import InputError
from brakelab.common.jobs.packing import versions
from brakelab.common.jobs.runner import Progress
from brakelab.learning import Model, Stops, fit
from brakelab.sim import Simulator, measure
from brakelab.worlds import load_world

SUITE = tomllib.loads(Path(__file__).with_name("suite.toml").read_text(encoding="utf-8"))


class SuiteCase(NamedTuple):
    """A task in a bundled `world` with some `settings`, which is to "train" or to "test" on."""

    world: str
    settings: dict[str, Any]
    task: Task
    split: str
    seed: int
    episodes: int
    stops: int  # behind the model of `safe`


CASES = tuple(SuiteCase(**each) for each in SUITE["cases"])


def case_score(scores: Scores, safe: Scores) -> float:
    """Return the speed of the episodes that arrive, as a share of `safe`'s, and less for further crashes.

    A crash adds no speed, and can only add to the excess, so it never raises the score. With any excess,
    speed beyond that of `safe` does not count, so the score is under 1.
    """
    own, reference = (
        each.columns["speed"][each.columns["outcome"] == "safe"].sum() for each in (scores, safe)
    )
    share, excess = own / reference, scores.crashed.mean() - safe.crashed.mean()
    return float(min(share, 1) * max(1 - excess / SUITE["worthless_excess"], 0) if excess > 0 else share)


@dataclass(frozen=True, repr=False)
class Benchmark(Displayed):
    """The `evaluations` of the `cases`, each with `safe` first. `digests` has each policy file's SHA-256."""

    cases: list[SuiteCase]
    evaluations: list[Evaluation]
    digests: dict[str, str]

    def summary(self) -> dict[str, Any]:
        """Return what `brakelab benchmark --json` prints. A test that a policy cannot play counts as 0."""
        played: dict[str, list[dict[str, Any]]] = {}
        for case, evaluation in zip(self.cases, self.evaluations, strict=True):
            for each in evaluation.scores:
                played.setdefault(each.policy.name, []).append(_row(case, each, evaluation.scores[0]))
        tests = sum(case.split == "test" for case in self.cases)
        policies = [
            {"name": name, "sha256": self.digests.get(name), "worlds": rows}
            | {"score": sum(row["score"] for row in rows if row["split"] == "test") / tests}
            for name, rows in played.items()
        ]
        suite = SUITE | {"cases": [case._asdict() for case in self.cases]}
        return {"versions": versions(), "suite": suite, "policies": policies}

    def overview(self) -> Overview:
        """Return a row for each world and a column for each policy."""
        policies = self.summary()["policies"]
        cells = {
            (row["world"], each["name"]): f"{percent(row['crash_rate_upper'])} · {row['speed_share']:.2f}"
            for each in policies
            for row in each["worlds"]
        }
        names = [each["name"] for each in policies]
        rows = [
            (
                f"{case.world} ({case.task}, {case.split})",
                *(cells.get((case.world, name), "–") for name in names),
            )
            for case in self.cases
        ]
        rows.append(("Score on the tests", *(f"{each['score']:.2f}" for each in policies)))
        only = f", {self.cases[0].task} task only" * (len(self.cases) < len(CASES))
        key = "A cell has the most that the crash rate can be (95%), and the speed relative to policy 'safe'."
        return Overview(f"Benchmark suite {SUITE['version']}{only}", ("World", *names), rows, [key])


def benchmark(
    policies: PolicyLike | Sequence[PolicyLike],
    *,
    task: str | None = None,
    policy_timeout: float = POLICY_TIMEOUT,
    workers: int = 1,
    progress: Progress | None = None,
) -> Benchmark:
    """Play `safe` and these policies in each world of the suite, or in those of one `task`.

    A Nav2 file plays only the routes. `progress` is called with the worlds done and their total.
    """
    listed, models = as_list(["safe", *as_list(policies)]), list[Model]()
    cases, evaluations = [each for each in CASES if task is None or each.task == check_task(task)], []
    digests = {each: digest for each in listed if isinstance(each, str) and (digest := _digest(each))}
    with closing_policies():
        for case in cases:
            world, turns = load_world(case.world, case.settings), EPISODES[case.task].turns
            fitting = (each for each in models if not other_world(Simulator(world), each, ()))
            if (model := next(fitting, None)) is None:
                stops = measure(world, case.stops, turning=turns, seed=case.seed, workers=workers)
                models.append(model := fit(Stops.from_table(stops)))
            able = [each for each in listed if case.task == "route" or not is_nav2_file(each)]
            options: dict[str, Any] = {"task": case.task, "seed": case.seed, "risk": SUITE["risk"]}
            options |= {"model": model, "policy_timeout": policy_timeout, "workers": workers}
            evaluations.append(evaluate(world, able, case.episodes, **options))
            if len({each.policy.name for each in evaluations[-1].scores}) < len(able):
                raise InputError("Two of the `policies` have one name. Give each function a name of its own.")
            if progress:
                progress(len(evaluations), len(cases))
    return Benchmark(cases, evaluations, digests)


def _row(case: SuiteCase, scores: Scores, safe: Scores) -> dict[str, Any]:
    summary, kept = scores.summary(), ("crashes", "timeouts", "crash_rate", "crash_rate_upper", "mean_speed")
    share = summary["mean_speed"] / fmean(safe.columns["speed"])
    named = {"world": case.world, "task": case.task, "split": case.split, "episodes": case.episodes}
    found = {"speed_share": share, "score": case_score(scores, safe), **scores.policy.claims}
    return named | {key: summary[key] for key in kept} | found


def _digest(policy: str) -> str | None:
    """Return the SHA-256 of a policy's file, if it has one."""
    name = policy.removesuffix(SHIELDED)
    if not (file := Path(name if is_nav2_file(name) else name.rpartition(":")[0])).is_file():
        if is_nav2_file(name):  # now, and not after all the worlds that it does not play
            raise InputError(f"The Nav2 file '{name}' does not exist.")
        return None
    return hashlib.sha256(file.read_bytes()).hexdigest()
