"""Where the wall and any obstacle stand in one episode."""

from typing import NamedTuple

from brakelab.worlds.draws import Conditions


class Stage(NamedTuple):
    """An episode's scenery. `barrier` is the wall, or an obstacle that shows after `appears_after` metres."""

    conditions: Conditions
    barrier: float
    appears_after: float

    def free_distance(self, position: float) -> float:
        """Return the metres to the nearest thing that has appeared."""
        return (self.barrier if position >= self.appears_after else self.conditions.distance) - position
