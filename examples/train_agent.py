"""Train a Stable-Baselines3 agent to pick braking speeds on a wet floor, and score it beside `safe`.

Needs `pip install stable-baselines3`, and takes a few minutes on a CPU.
"""

import gymnasium
import numpy as np
from stable_baselines3 import PPO

from brakelab.agent import Observation, evaluate
from brakelab.app.reports import report_scores
from brakelab.learning import Stops, fit
from brakelab.sim import measure

WORLD, TRAINING_EPISODES = "wet-floor", 100_000

learner = PPO("MlpPolicy", gymnasium.make("brakelab/Stop-v0", world=WORLD), seed=0, device="cpu")
learner.learn(TRAINING_EPISODES)


def ppo(seen: Observation) -> float:
    """Ask the trained network for a speed."""
    action, _ = learner.predict(np.array([seen.distance, seen.speed, seen.age]), deterministic=True)
    return float(action[0])


model = fit(Stops.from_table(measure(WORLD)))
report_scores(evaluate(WORLD, ["safe", ppo], 10_000, model=model))
