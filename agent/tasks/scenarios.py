"""Everything that chance decides about an episode, fixed before any policy sees it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from brakelab.common.arrays import Floats
from brakelab.worlds import Conditions, Distribution, World, draws
from brakelab.worlds.distributions import quantile


class Scenario(NamedTuple):
    """The conditions of one episode."""

    conditions: Conditions
    readings: Any  # what goes wrong with its readings, in the form that its task gives them
    known: dict[str, float]  # the value of each key in `task.known`


def build(world: World, drawn: Mapping[str, Floats], readings: Sequence[Any]) -> list[Scenario]:
    """Return a scenario for each item of `readings`, with the `drawn` values in place of the world's."""
    count = len(readings)
    told = {
        key: drawn[key].tolist() if key in drawn else [quantile(value, 0.5)] * count
        for key, value in known_quantities(world).items()
    }
    return [
        Scenario(conditions, readings[index], {key: values[index] for key, values in told.items()})
        for index, conditions in enumerate(draws.conditions(world, drawn, count))
    ]


def known_quantities(world: World) -> dict[str, float | Distribution]:
    """Return the number or distribution of each key in `task.known`."""
    quantities = draws.quantities(world) if world.task.known else {}
    return {key: quantities[key] for key in world.task.known}
