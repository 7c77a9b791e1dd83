"""A model's limits in one world, for the conditions that the robot knows."""

from collections.abc import Mapping

from brakelab.agent.saved_world import BESIDE_THE_STOPS, difference
from brakelab.learning import Limits, Model
from brakelab.sim import Simulator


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
        self.worst = model.proof_or_estimate(risk)  # for a robot that knows nothing
        if reason := other_world(simulator, model, ignored):
            self.worst = self.worst.unproven(reason)

    def given(self, known: Mapping[str, float]) -> Limits:
        """Return the limits for an episode in which the policy is told these values."""
        return self.worst
