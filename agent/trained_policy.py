"""An agent that was trained in Gymnasium, as a policy for `evaluate`."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from brakelab.agent.environments import base_of
from brakelab.agent.policies.guard import Guard, lowered
from brakelab.agent.routes.messages import Command
from brakelab.agent.shield import Shield
from brakelab.common.errors import InputError


class AgentPolicy:
    """Shows an `agent` what `env` would, through its observation wrappers, action wrappers and shield.

    The agent is a function from an observation to an action, or has `predict` as in Stable-Baselines3.
    """

    def __init__(self, agent: Any, env: gymnasium.Env[Any, Any]) -> None:
        base = base_of(env)
        self._agent, self._observer, self._task = agent, base.observer, base.task
        self._limits: Any = base.action_space
        self.__name__ = getattr(agent, "__name__", type(agent).__name__)
        self._outward: list[Callable[[Any], Any]] = []  # what an observation passes on its way to the agent
        self._inward: list[Callable[[Any], Any]] = []
        self._guard: Guard | None = None
        while isinstance(env, gymnasium.Wrapper):
            if isinstance(env, gymnasium.ObservationWrapper):
                self._outward.insert(0, env.observation)
            elif isinstance(env, gymnasium.ActionWrapper):
                self._inward.append(env.action)
            elif isinstance(env, Shield):
                self._guard, self.__name__ = env.guard, f"{self.__name__}+shield"
            elif (env.observation_space, env.action_space) != (
                env.env.observation_space,
                env.env.action_space,
            ):
                raise InputError(f"{type(env).__name__} cannot be applied outside `env`. Do that in `agent`.")
            env = env.env

    def reset(self) -> None:
        """Begin an episode."""
        if self._guard:
            self._guard.reset()

    def __call__(self, seen: Any) -> Any:
        """Return the agent's command."""
        if seen.task != self._task:
            raise InputError(f"The agent's `env` is for the {self._task} task, and this one is {seen.task}.")
        vector, agent = self._observer(seen), self._agent
        for change in self._outward:
            vector = change(vector)
        action = agent.predict(vector, deterministic=True)[0] if hasattr(agent, "predict") else agent(vector)
        for change in self._inward:
            action = change(action)
        if self._guard is None:
            return np.asarray(action)
        numbers = np.clip(np.reshape(action, self._limits.shape), self._limits.low, self._limits.high)
        speed, *turn = (np.zeros_like(numbers) if np.isnan(numbers).any() else numbers).tolist()
        return lowered(self._guard, seen, Command(speed, *turn) if turn else speed)
