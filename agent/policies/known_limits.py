"""A model's limits in one world, for the conditions that the robot knows."""

from collections.abc import Mapping
from dataclasses import replace

from brakelab.agent.saved_world import BESIDE_THE_STOPS, difference
from brakelab.common.errors import InputError
from brakelab.learning import Limits, Model
from brakelab.sim import Simulator
from brakelab.worlds import Distribution, draws, load_world, world_from_dict
from brakelab.worlds.distributions import plain_quantity, quantile

RARE = 0.02  # share of a known key's draws allowed beyond each end of those measured; they drive slowest


def other_world(simulator: Simulator, model: Model, ignored: tuple[str, ...]) -> str | None:
    """Say why a model's stops may not be this world's, if they may not."""
    if (origin := model.origin) is None:
        return "the model does not record that its stops come from this world."
    change = difference(origin.world, origin.body, simulator, BESIDE_THE_STOPS + ignored)
    return change and f"the stops come from another world: {change}."


class KnownLimits:
    """Limits at one risk. They are proven only in the world where the model's stops were measured.

    Keys that start as one of `ignored` may differ, because the policy allows for them by itself.
    """

    def __init__(
        self, simulator: Simulator, model: Model, risk: float, ignored: tuple[str, ...] = ()
    ) -> None:
        self._risk, self._given = risk, model.given
        self.worst = model.proof_or_estimate(risk)  # for a robot that knows nothing
        world = simulator.world
        keys = draws.quantities(world)
        self._key = model.given.column if model.given and model.given.column in keys else ""
        if self._key and model.origin and self._covers(keys[self._key], 0.0):
            # The risk holds for each value, so it does not matter how often this world draws which.
            measured = load_world(
                world_from_dict(model.origin.world), {self._key: plain_quantity(keys[self._key])}
            )
            model = replace(model, origin=replace(model.origin, world=measured.to_dict()))
        if reason := other_world(simulator, model, ignored):
            self.worst = self.worst.doubting(reason)
            if model.given and self._key in world.task.known and not self._covers(keys[self._key], RARE):
                raise InputError(
                    f"This world has {self._key} = {plain_quantity(keys[self._key])}, but the stops were "
                    f"measured at {model.given.measured}. Fit the `model` to stops from this world."
                )

    def given(self, known: Mapping[str, float]) -> Limits:
        """Return the limits for an episode in which the policy is told these values.

        The rare value that falls just outside those measured gets the worst limits.
        """
        if self._given and self._key in known and self._given.covers(known[self._key]):
            return self._given.limits(self._risk, {self._key: known[self._key]}, gradual=False)
        return self.worst

    def _covers(self, quantity: float | Distribution, tail: float) -> bool:
        """Whether the stops speak for a key's values, but for this share at each end."""
        ends = (quantile(quantity, share) for share in (tail, 1 - tail))
        return self._given is not None and all(map(self._given.covers, ends))
