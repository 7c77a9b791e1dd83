"""Policies, tasks and scores; datasets, stress tests and calibration; Gymnasium. `app` and users call it."""

import gymnasium

from brakelab.agent.calibration.calibrated_world import Calibration, calibrate
from brakelab.agent.dataset import write_dataset
from brakelab.agent.nav2_nodes.collision_monitor import CollisionMonitor
from brakelab.agent.pipeline import Experiment, run
from brakelab.agent.playback import Replay, replay, side_by_side
from brakelab.agent.policies.errors import PolicyError
from brakelab.agent.rare_events.rare_crashes import StressReport, stress
from brakelab.agent.routes.messages import RouteObservation
from brakelab.agent.scoring.evaluation import Evaluation, evaluate
from brakelab.agent.tasks import EPISODES
from brakelab.agent.tasks.episodes import Result
from brakelab.agent.tasks.wall_episodes import Observation
from brakelab.agent.turning_playback import TurningReplay, turning_replays

__all__ = [
    "Calibration",
    "CollisionMonitor",
    "Evaluation",
    "Experiment",
    "Observation",
    "PolicyError",
    "Replay",
    "Result",
    "RouteObservation",
    "StressReport",
    "TurningReplay",
    "calibrate",
    "evaluate",
    "replay",
    "run",
    "side_by_side",
    "stress",
    "turning_replays",
    "write_dataset",
]

for _task in EPISODES:
    gymnasium.register(
        f"brakelab/{_task.title()}-v0",
        "brakelab.agent.environments:BrakingEnv",
        kwargs={"task": _task, "world": "corner" if _task == "route" else "lesson"},
    )
