"""Train a Stable-Baselines3 agent to pick braking speeds on a wet floor, and score it beside `safe`.

Needs `pip install stable-baselines3`, and takes a few minutes on a CPU.
"""

import gymnasium
from stable_baselines3 import PPO

from brakelab.agent import AgentPolicy, evaluate
from brakelab.app.reports import report_scores
from brakelab.learning import Stops, fit
from brakelab.sim import measure

WORLD, TRAINING_EPISODES = "wet-floor", 100_000

env = gymnasium.make("brakelab/Stop-v0", world=WORLD)
learner = PPO("MlpPolicy", env, seed=0, device="cpu").learn(TRAINING_EPISODES)

model = fit(Stops.from_table(measure(WORLD)))
report_scores(evaluate(WORLD, ["safe", AgentPolicy(learner, env)], 10_000, model=model))
