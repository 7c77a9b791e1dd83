"""The tasks that a policy plays, and what chance decides in each episode.

`policies`, `scoring`, `rare_events`, the top of `agent` and `app` may call it. A task is one
`Episode` in a module of its own, listed here.
"""

from brakelab.agent.tasks.approach_task import ApproachEpisode
from brakelab.agent.tasks.episodes import Episode
from brakelab.agent.tasks.scenarios import Task
from brakelab.agent.tasks.stop_task import StopEpisode

EPISODES: dict[Task, type[Episode]] = {"stop": StopEpisode, "approach": ApproachEpisode}
