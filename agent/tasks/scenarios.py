"""Everything that chance decides about an episode, fixed before any policy sees it."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple, cast, get_args

from brakelab.learning.errors import InputError
from brakelab.sim.robot import sensor
from brakelab.worlds import Conditions, World, draws
from brakelab.worlds.distributions import Floats
from brakelab.worlds.errors import suggest

Task = Literal["stop", "approach"]


class Scenario(NamedTuple):
    """The conditions, and for each reading in turn its (noise in standard deviations, jump in m, lost)."""

    conditions: Conditions
    readings: list[tuple[float, float, bool]]


def check_task(task: str) -> Task:
    """Return the task of this name."""
    if task not in get_args(Task):
        raise InputError(f"'{task}' is no task. {suggest(task, get_args(Task))}")
    return cast(Task, task)


def reading_count(world: World, task: Task) -> int:
    """Return how many readings an episode can take."""
    return 1 if task == "stop" else math.floor(world.task.time_limit * world.sensor.rate) + 2


def build(world: World, count: int, drawn: Mapping[str, Floats], noise: sensor.NoiseDraws) -> list[Scenario]:
    """Return `count` scenarios from drawn values and the sensor's draws, one scenario's after another's."""
    flat = {key: values.ravel() for key, values in noise.items()}
    total = max((len(values) for values in flat.values()), default=count)
    readings = list(zip(*(part.tolist() for part in sensor.faults(world.sensor, flat, total)), strict=True))
    each = total // count
    return [
        Scenario(conditions, readings[index * each : (index + 1) * each])
        for index, conditions in enumerate(draws.conditions(world, drawn, count))
    ]


def scenarios(world: World, task: Task, seed: int, stream: draws.Stream, numbers: range) -> list[Scenario]:
    """Return the scenarios with these consecutive numbers."""
    readings = None if task == "stop" else reading_count(world, task)
    noise = sensor.draw_noise(world.sensor, seed, stream, numbers, readings)
    return build(world, len(numbers), draws.draw(world, seed, stream, numbers), noise)
