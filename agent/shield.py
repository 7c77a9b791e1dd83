"""A Gymnasium wrapper under which any agent keeps the risk of `safe`."""

import logging
import os
from typing import Any, SupportsFloat, cast

import gymnasium
import numpy as np

from brakelab.agent.environments import base_of
from brakelab.agent.policies.built_in import ModelLike, make_policy
from brakelab.agent.policies.guard import Guard, lowered
from brakelab.agent.tasks.episodes import AnyEpisode
from brakelab.agent.tasks.observer import Vector
from brakelab.common.defaults import DEFAULT_RISK
from brakelab.common.errors import InputError
from brakelab.learning import Model


class Shield(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Lowers each action to what `safe` allows, by a `model` and at a `risk`. An action with a NaN stops.

    `info` gains `shielded`, which is true if the action was lowered, the `allowed_action`, and whether the
    risk is `proven`. It acts on what reaches the robot, so other wrappers may lie on either side of it.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], model: ModelLike, risk: float = DEFAULT_RISK) -> None:
        plain = model if isinstance(model, Model) else os.fspath(model)  # a name can be saved with a dataset
        gymnasium.utils.RecordConstructorArgs.__init__(self, model=plain, risk=risk)
        gymnasium.Wrapper.__init__(self, env)
        self._base = base = base_of(env)
        if env.has_wrapper_attr("guard"):
            raise InputError("`env` has a shield already. Keep the one with the lower `risk`.")
        safe = make_policy("safe", base.simulator, base.task, model, risk)
        assert safe.claim
        self.guard, self.claim = cast("Guard", safe.function), safe.claim
        for warning in (*safe.warnings, *(() if self.claim.proven else self.claim.verdict)):
            logging.getLogger("brakelab").warning("Warning for the shield: %s", warning)
        self._episode: AnyEpisode | None = None
        self._shielded, self._allowed = False, np.zeros(base.action_space.shape or (), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin the next episode."""
        self._shielded, self._allowed = False, np.zeros_like(self._allowed)
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._told(info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Give as much of a command as is safe."""
        self._base.intercept = self._lower
        try:
            observation, reward, terminated, truncated, info = self.env.step(action)
        finally:
            self._base.intercept = None
        return observation, reward, terminated, truncated, self._told(info)

    def _lower(self, episode: AnyEpisode, action: Vector) -> Any:
        if episode is not self._episode:  # an inner wrapper may have begun it
            self._episode = episode
            self.guard.reset()
        numbers = np.asarray(action)
        is_lost = numbers.dtype.kind == "f" and bool(np.isnan(numbers).any())
        if (wanted := episode.as_action(np.zeros_like(numbers) if is_lost else numbers)) is None:
            return None
        allowed = lowered(self.guard, episode.observe(), episode.allowed(wanted))
        self._shielded = is_lost or episode.as_cell(allowed) != episode.as_cell(wanted)
        self._allowed = np.array(episode.as_cell(allowed), np.float32, ndmin=1)[: len(self._allowed)]
        return allowed

    def _told(self, info: dict[str, Any]) -> dict[str, Any]:
        # The risk is an average over the world's conditions, so it is not proven for fixed ones.
        proven = self.claim.proven and not self._base.has_fixed_conditions
        return info | {"shielded": self._shielded, "allowed_action": self._allowed, "proven": proven}
