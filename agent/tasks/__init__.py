"""The tasks that a policy plays, and what chance decides in each episode.

`policies`, `scoring`, `rare_events`, the top of `agent` and `app` may call it. A task is one
`Episode` in a module of its own, listed here. Its callers ask that class, and never test a task's name.
"""

from typing import Literal

from brakelab.agent.tasks.approach_task import ApproachEpisode
from brakelab.agent.tasks.episodes import AnyEpisode
from brakelab.agent.tasks.route_task import RouteEpisode
from brakelab.agent.tasks.stop_task import StopEpisode
from brakelab.common.errors import InputError, suggest

Task = Literal["stop", "approach", "route"]
EPISODES: dict[Task, type[AnyEpisode]] = {
    "stop": StopEpisode,
    "approach": ApproachEpisode,
    "route": RouteEpisode,
}


def check_task(task: str) -> Task:
    """Return the task of this name."""
    if task not in EPISODES:
        raise InputError(f"'{task}' is no task. {suggest(task, EPISODES)}")
    return task
