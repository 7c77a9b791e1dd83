"""One episode alone, with its whole course recorded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from brakelab.agent.policies.built_in import ModelLike, PolicyLike
from brakelab.agent.policies.contract import Policy
from brakelab.agent.policies.player import Player
from brakelab.agent.rare_events.rare_crashes import StressReport
from brakelab.agent.routes.route_record import RouteRecord
from brakelab.agent.saved_world import difference
from brakelab.agent.scoring.evaluation import evaluate
from brakelab.agent.tasks import EPISODES, Task, check_task
from brakelab.agent.tasks.episodes import Result
from brakelab.agent.tasks.scenarios import Scenario
from brakelab.common.defaults import DEFAULT_RISK, POLICY_TIMEOUT
from brakelab.common.errors import InputError, check_range
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning import Stops, fit
from brakelab.sim import Samples, Simulator, measure
from brakelab.worlds import World, WorldLike, load_world
from brakelab.worlds.stage import Stage

MOST_PANELS = 4  # side by side; more make the video wider than a screen
QUICK_STOPS = 3000  # for a model that is only to be looked at; more give a tighter bound, and take longer


@dataclass(frozen=True)
class Replay:
    """An episode: what was drawn, what the policy saw and answered at each tick, and how it ended."""

    world: World
    task: Task
    policy: Policy
    label: str
    drawn: dict[str, float]
    stage: Stage | RouteRecord
    ticks: list[tuple[Any, Any]]
    result: Result

    def describe(self) -> list[str]:
        """Return sentences on where it took place, and how fast."""
        return EPISODES[self.task].describe(self.stage, self.result)

    def samples(self, rate: float) -> Samples:
        """Return the robot's state `rate` times a second."""
        if self.result.trace is None:
            raise InputError(
                "A route has no such samples. Its poses are in `stage`, and its speeds in `ticks`."
            )
        return self.result.trace.sample(rate)


def replay(
    world: WorldLike,
    policy: PolicyLike,
    episode: int = 0,
    *,
    crash: StressReport | PathLike | None = None,
    model: ModelLike | None = None,
    risk: float = DEFAULT_RISK,
    task: str = "stop",
    seed: int = 0,
    timestep: float | None = None,
    policy_timeout: float = POLICY_TIMEOUT,
) -> Replay:
    """Play the episode of this number from `evaluate`, or else the likeliest `crash` of a `stress` report."""
    report = crash if crash is None or isinstance(crash, StressReport) else StressReport.load(crash)
    player = Player.of(
        world, report.task if report else task, [policy], model, risk, timestep, policy_timeout
    )
    player.recorded_numbers()
    played = player.simulator.world
    if report is None:
        check_range("episode", episode, 0, 10**12)
        numbers = range(episode, episode + 1)
        scenario = player.kind.scenarios(played, seed, "evaluate", numbers)[0]
        values = player.kind.drawn(played, seed, "evaluate", numbers)
        drawn, label = {key: float(each[0]) for key, each in values.items()}, f"episode {episode}"
    elif (found := report.likeliest) is None:
        raise InputError("That stress report found no crash, so there is none to replay.")
    elif report.world and (change := difference(report.world, report.body, player.simulator)):
        raise InputError(
            f"That stress report comes from another world: {change}. Give the same `world` and `settings`."
        )
    else:
        drawn = {key: value for key, value in found.conditions.items() if player.kind.uses(played, key)}
        if {*drawn, *found.luck} != {*player.kind.distributions(played), *player.kind.noise_counts(played)}:
            raise InputError(
                "That stress report comes from another world. Give the same `world` and `settings`."
            )
        scenario, label = found.scenario(played, player.task), "likeliest crash"

    with player.running() as runner:
        job = partial(_record, player, episode if report is None else label)
        [course] = runner.each(job, [scenario])
    return Replay(played, player.task, player.policies[0], label, drawn, *course)


def _record(
    player: Player, label: object, scenario: Scenario
) -> tuple[Stage | RouteRecord, list[tuple[Any, Any]], Result]:
    run = player.start(scenario, record=True)
    ticks: list[tuple[Any, Any]] = []
    return run.stage, ticks, player.policies[0].play(run, label, ticks.append)


def side_by_side(
    world: WorldLike,
    policies: Sequence[PolicyLike] | None = None,
    episode: int | None = None,
    *,
    crash: StressReport | PathLike | None = None,
    model: ModelLike | None = None,
    risk: float = DEFAULT_RISK,
    task: str = "stop",
    seed: int = 0,
    timestep: float | None = None,
    policy_timeout: float = POLICY_TIMEOUT,
) -> list[Replay]:
    """Replay one episode for several policies, by default one in which some crash and others do not.

    A single policy is shown beside `safe`, or `safe` beside `reckless`. With no `model`, one is learned here.
    """
    world, shown = load_world(world), list(policies or ["safe"])
    check_range("The number of policies", len(shown), 1, MOST_PANELS)
    if len(shown) == 1:
        shown = ["reckless", "safe"] if shown == ["safe"] else [*shown, "safe"]
    report = crash if crash is None or isinstance(crash, StressReport) else StressReport.load(crash)
    kind = EPISODES[check_task(report.task if report else task)]
    if model is None and ("safe" in shown or "line" in shown):
        kind.check(Simulator(world))
        model = fit(Stops.from_table(measure(world, QUICK_STOPS, seed=seed, turning=kind.turns)))
    common: dict[str, Any] = {"model": model, "risk": risk, "task": task, "seed": seed, "timestep": timestep}
    common["policy_timeout"] = policy_timeout
    if episode is None and crash is None:
        scores = evaluate(world, shown, max(kind.batch // 5, 8), **common).scores
        crashes = sum(each.crashed.astype(int) for each in scores)
        rank = (crashes > 0) * 1 + (crashes % len(scores) > 0)  # highest where only some policies crash
        # Among those, a crash late in a long slide shows the most.
        late_and_hard = scores[0].columns["time"] * scores[0].columns["impact_speed"]
        episode = int(np.argmax(rank * 1e6 + late_and_hard))
    return [replay(world, policy, episode or 0, crash=report, **common) for policy in shown]
