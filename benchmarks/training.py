"""PPO on each environment's default world, without the shield and then for as many steps with it.

`python benchmarks/training.py route` saves its agents in the working folder. Once all three tasks have
theirs, `brakelab benchmark --policy benchmarks/training.py:ppo` scores them.
"""

import sys
import time
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import RescaleAction, TransformObservation
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from brakelab.agent import AgentPolicy, Shield, evaluate
from brakelab.agent.scoring.scores import Scores
from brakelab.learning import Model, Stops, fit
from brakelab.sim import measure

GOAL, CHECKED = 0.96, 100  # it stops once this share of so many episodes arrive
CHECK_EVERY, MOST_SECONDS = 20_480, 580  # steps, and CPU s
TEST_EPISODES = 200
SECTORS, SIGHT = 12, 3.0  # into which a scan is pooled, and the metres that matter
torch.set_num_threads(1)


def features(observation: np.ndarray) -> np.ndarray:
    """Return a route's motions, and how near the nearest return in each sector is, from 0 to 1."""
    nearest = observation[5:].reshape(SECTORS, -1).min(axis=1)
    return np.append(observation[:4], 1 - np.minimum(nearest, SIGHT) / SIGHT)


def environment(task: str, model: Model | None = None) -> gymnasium.Env:
    """Return a task as the agent sees it, under the shield if there is a model."""
    env = gymnasium.make(f"brakelab/{task.title()}-v0", progress_reward=5.0 if task == "route" else 1.0)
    env = Shield(env, model) if model else env
    if task == "route":
        env = TransformObservation(env, features, gymnasium.spaces.Box(-np.inf, np.inf, (4 + SECTORS,)))
    return RescaleAction(env, np.float32(-1), np.float32(1))


def arrive(outcomes: Sequence[str]) -> bool:
    """Whether enough of these episodes arrived."""
    return list(outcomes).count("safe") >= GOAL * CHECKED


def train(task: str, model: Model | None, steps: int | None = None) -> PPO:
    """Train for so many steps, or else to the goal. Print the crashes on the way, and a test's arrivals."""
    began, outcomes, env = time.process_time(), [], environment(task, model)

    def play(episodes: int, seed: int) -> Scores:
        done = evaluate(env.unwrapped.world, AgentPolicy(agent, env), episodes, task=task, seed=seed)
        return done.scores[0]

    def goes_on(variables: dict[str, Any], _: object) -> bool:
        outcomes.extend(info["outcome"] for info in variables["infos"] if info["outcome"])
        if steps is None and agent.num_timesteps % CHECK_EVERY == 0 and arrive(outcomes[-CHECKED:]):
            return not arrive(play(CHECKED, 2).columns["outcome"])  # without the noise of exploring
        return time.process_time() - began < MOST_SECONDS

    envs = make_vec_env(partial(environment, task, model), 8, seed=0)
    settings = {
        "n_steps": 256,
        "batch_size": 256,
        "learning_rate": 1e-3,
        "policy_kwargs": {"log_std_init": -1},
    }
    agent = PPO("MlpPolicy", envs, **settings, seed=0, device="cpu")
    agent.learn(steps or 10**9, goes_on)
    seconds, test = time.process_time() - began, play(TEST_EPISODES, 0)
    print(
        f"{task}, {'with' if model else 'no'} shield: {agent.num_timesteps:,} steps in {seconds:.0f} CPU s, "
        f"{outcomes.count('crash'):,} of {len(outcomes):,} episodes crashed. Then, of {TEST_EPISODES}, "
        f"{np.sum(test.columns['outcome'] == 'safe')} arrive and {test.crashed.sum()} crash, "
        f"at {test.columns['speed'].mean():.2f} m/s."
    )
    agent.save(f"ppo-{task}{'-shielded' * bool(model)}")
    return agent


@cache
def _saved(name: str, task: str) -> AgentPolicy:
    return AgentPolicy(PPO.load(name, device="cpu"), environment(task))


def ppo(seen: Any) -> Any:
    """Ask the agent that trained on this task without the shield."""
    return _saved(f"ppo-{seen.task}", seen.task)(seen)


def shielded_ppo(seen: Any) -> Any:
    """Ask the one that trained with it. Name it with `+shield`."""
    return _saved(f"ppo-{seen.task}-shielded", seen.task)(seen)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        stops = measure(environment(name).unwrapped.world, turning=name == "route")
        train(name, fit(Stops.from_table(stops)), train(name, None).num_timesteps)
