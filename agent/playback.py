"""One episode alone, with its whole course recorded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from brakelab.agent.bench import Bench
from brakelab.agent.episodes import Observation, Result
from brakelab.agent.evaluation import evaluate
from brakelab.agent.policies import ModelLike, PolicyLike
from brakelab.agent.rare_crashes import StressReport
from brakelab.agent.scenarios import Task, scenarios
from brakelab.learning import InputError, Stops, fit
from brakelab.learning.files import PathLike
from brakelab.sim import Samples, measure, sensor
from brakelab.sim.camera import Stage
from brakelab.worlds import World, WorldLike, draws, load_world
from brakelab.worlds.errors import check_range

MOST_PANELS = 4


@dataclass(frozen=True)
class Replay:
    """An episode: what was drawn, what the policy saw and answered at each tick, and how it ended."""

    world: World
    task: Task
    policy: str
    label: str
    drawn: dict[str, float]
    stage: Stage
    ticks: list[tuple[Observation, float]]
    result: Result

    def samples(self, rate: float) -> Samples:
        """Return the robot's state `rate` times a second."""
        assert self.result.trace is not None  # a replay always records
        return self.result.trace.sample(rate)


def replay(
    world: WorldLike,
    policy: PolicyLike,
    episode: int = 0,
    *,
    crash: StressReport | PathLike | None = None,
    model: ModelLike | None = None,
    risk: float = 0.01,
    task: str = "stop",
    seed: int = 0,
    timestep: float | None = None,
) -> Replay:
    """Play the episode of this number from `evaluate`, or else the likeliest `crash` of a `stress` report."""
    report = crash if crash is None or isinstance(crash, StressReport) else StressReport.load(crash)
    bench = Bench.of(world, report.task if report else task, [policy], model, risk, timestep)
    played = bench.simulator.world
    keys = draws.distributions(played)
    if report is None:
        check_range("--episode", episode, 0, 10**12)
        numbers = range(episode, episode + 1)
        scenario = scenarios(played, bench.task, seed, "evaluate", numbers)[0]
        values = draws.draw(played, seed, "evaluate", numbers)
        drawn, label = {key: float(values[key][0]) for key in keys}, f"episode {episode}"
    elif (found := report.likeliest) is None:
        raise InputError("That stress report found no crash, so there is none to replay.")
    elif {*found.conditions, *found.luck} != {*keys, *sensor.luck_keys(played.sensor)}:
        raise InputError("That stress report comes from another world. Give the same WORLD and --set.")
    else:
        scenario, drawn, label = found.scenario(played), found.conditions, "likeliest crash"

    ticks: list[tuple[Observation, float]] = []
    with bench.simulator:
        run = bench.start(scenario, record=True)
        result = bench.policies[0].play(run, episode if report is None else label, ticks)
    return Replay(played, bench.task, bench.policies[0].name, label, drawn, run.stage, ticks, result)


def side_by_side(
    world: WorldLike,
    policies: Sequence[PolicyLike] | None = None,
    episode: int | None = None,
    *,
    crash: StressReport | PathLike | None = None,
    model: ModelLike | None = None,
    risk: float = 0.01,
    task: str = "stop",
    seed: int = 0,
    timestep: float | None = None,
) -> list[Replay]:
    """Replay one episode for several policies, by default one in which some crash and others do not.

    A single policy is shown beside `safe`, or `safe` beside `reckless`. With no `model`, one is learned here.
    """
    world, shown = load_world(world), list(policies or ["safe"])
    check_range("The number of policies", len(shown), 1, MOST_PANELS)
    if len(shown) == 1:
        shown = ["reckless", "safe"] if shown == ["safe"] else [*shown, "safe"]
    if model is None and ("safe" in shown or "line" in shown):
        model = fit(Stops.from_table(measure(world, seed=seed)))
    common: dict[str, Any] = {"model": model, "risk": risk, "task": task, "seed": seed, "timestep": timestep}
    if episode is None and crash is None:
        scores = evaluate(world, shown, 200 if task == "stop" else 20, **common).scores
        crashes = sum(each.crashed.astype(int) for each in scores)
        telling = (crashes > 0) * 1 + (crashes % len(scores) > 0)
        # Among those, a crash late in a long slide shows the most.
        episode = int(
            np.argmax(telling * 1e6 + scores[0].columns["time"] * scores[0].columns["impact_speed"])
        )
    return [replay(world, policy, episode or 0, crash=crash, **common) for policy in shown]
