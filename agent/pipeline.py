"""The main job: measure, fit, drive and score."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from brakelab.agent.policies.built_in import BUILT_IN
from brakelab.agent.scoring.evaluation import MAX_EPISODES, Evaluation, evaluate
from brakelab.agent.tasks import EPISODES, check_task
from brakelab.common.defaults import DEFAULT_RISK, RUN_STOPS
from brakelab.common.errors import check_range
from brakelab.common.jobs.runner import Progress
from brakelab.learning import Model, Stops, fit
from brakelab.learning.tables import lazy_arrow as pa
from brakelab.learning.tables.named_columns import RECORD_KEY
from brakelab.sim import Simulator, measure
from brakelab.sim.measurement import MAX_STOPS
from brakelab.sim.rows.coverage import default_count
from brakelab.worlds import World, WorldLike, load_world


@dataclass(frozen=True)
class Experiment:
    """The measured `table` and its `record`, its `stops`, their `model`, and the `evaluation`."""

    table: pa.Table = field(repr=False)
    record: dict[str, Any] = field(repr=False)
    stops: Stops = field(repr=False)
    model: Model
    evaluation: Evaluation

    def summary(self) -> dict[str, Any]:
        """Return what `brakelab run --json` prints."""
        return {"model": self.model.summary(), **self.evaluation.summary()}


def run(
    world: WorldLike = "lesson",
    *,
    stops: int | None = None,
    episodes: int | None = None,
    task: str = "stop",
    risk: float = DEFAULT_RISK,
    seed: int = 0,
    timestep: float | None = None,
    workers: int = 1,
    progress: Progress | None = None,
) -> Experiment:
    """Measure stops, learn from them, and score the four built-in policies on fresh episodes.

    The model is fitted `given` the first key of `task.known` that varies between the stops, if any.
    """
    world = load_world(world)
    kind = EPISODES[check_task(task)]
    kind.check(simulator := Simulator(world))
    episodes = episodes if episodes is not None else kind.batch
    stops = stops if stops is not None else default_count(world, simulator.body) if kind.turns else RUN_STOPS
    check_range("stops", stops, 1, MAX_STOPS)  # `measure` and `evaluate` would both call theirs `n`
    check_range("episodes", episodes, 1, MAX_EPISODES // len(BUILT_IN))
    common: dict[str, Any] = {"seed": seed, "timestep": timestep, "workers": workers, "progress": progress}
    table = measure(world, stops, turning=kind.turns, **common)
    measured = Stops.from_table(table, given=_given(world, table))
    model = fit(measured)
    evaluation = evaluate(world, BUILT_IN, episodes, model=model, risk=risk, task=task, **common)
    return Experiment(table, json.loads(table.schema.metadata[RECORD_KEY]), measured, model, evaluation)


def _given(world: World, table: pa.Table) -> str | None:
    measured = (key for key in world.task.known if key in table.column_names)
    return next((key for key in measured if len(table[key].unique()) > 1), None)
