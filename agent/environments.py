"""The two tasks as Gymnasium environments."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from numpy.typing import NDArray

from brakelab.agent.tasks import EPISODES
from brakelab.agent.tasks.approach_task import ApproachEpisode
from brakelab.agent.tasks.episodes import Episode, Result
from brakelab.agent.tasks.scenarios import Task, scenarios
from brakelab.learning import InputError
from brakelab.sim import Simulator
from brakelab.sim.view.camera import Camera
from brakelab.sim.view.visual_bodies import Pose
from brakelab.worlds import WorldLike
from brakelab.worlds.distributions import quantile
from brakelab.worlds.schema import MAX_SPEED

Vector = NDArray[np.float32]


class BrakingEnv(gymnasium.Env[Vector, Vector]):
    """Observes `[distance, speed, age]` in SI units, and takes `[speed]` in m/s.

    An episode's rewards add up to the score of `evaluate`. `reset(seed=s)` starts episode 0 of that seed,
    and each plain `reset()` the next.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 10}  # type: ignore[misc]

    def __init__(
        self,
        task: Task,
        world: WorldLike = "lesson",
        render_mode: str | None = None,
        timestep: float | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(
                f"'{render_mode}' is no render mode. Use rgb_array. `brakelab watch` has a live window."
            )
        self.task, self.render_mode, self.simulator = task, render_mode, Simulator(world, timestep)
        self.world = self.simulator.world
        self.metadata = {**self.metadata, "render_fps": self.world.task.control_rate}  # type: ignore[misc]
        farthest = 2 * quantile(self.world.task.distance, 1.0) + 10  # readings beyond it are clipped
        self._low = np.array([-farthest, 0, 0], np.float32)
        self._high = np.array([farthest, MAX_SPEED, self.world.task.time_limit + 1], np.float32)
        self.observation_space = gymnasium.spaces.Box(self._low, self._high)
        self.action_space = gymnasium.spaces.Box(0.0, self.world.robot.max_speed, (1,), np.float32)
        self._seed: int | None = None
        self._number = 0
        self._episode: Episode | None = None
        self._result: Result | None = None
        self._camera: Camera | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        """Begin the next episode."""
        super().reset(seed=seed)
        self._number += 1
        if seed is not None or self._seed is None:
            self._seed, self._number = int(self.np_random.integers(2**63)) if seed is None else seed, 0
        numbers = range(self._number, self._number + 1)
        scenario = scenarios(self.world, self.task, self._seed, "gymnasium", numbers)[0]
        self._episode = EPISODES[self.task](self.simulator, scenario, record=self.render_mode is not None)
        self._result = None
        return self._observation(self._episode), {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        """Command a speed. The last step's `info` holds the episode's row."""
        episode = self._episode
        if episode is None or self._result is not None:
            raise gymnasium.error.ResetNeeded("Call reset() to begin an episode.")
        speed = float(np.asarray(action).item())
        if speed != speed:
            raise InputError(f"The action is NaN in episode {self._number}. It must be a speed in m/s.")
        self._result = result = episode.act(speed)
        if result is None:
            return self._observation(episode), 0.0, False, False, {}
        truncated = result.outcome == "timeout" and self.task == "approach"
        return self._observation(episode), result.score, not truncated, truncated, result.row()

    def render(self) -> Any:
        """Return the scene as an RGB array, or None without a render mode."""
        if self.render_mode is None or self._episode is None:
            return None
        self._camera = self._camera or Camera(self.world)
        running = self._episode.run.finished_trace() if isinstance(self._episode, ApproachEpisode) else None
        trace = self._result.trace if self._result else running
        return self._camera.shoot(self._episode.stage, Pose.at(trace.sample(50), -1) if trace else Pose())

    def close(self) -> None:
        """Release the PyBullet clients."""
        self.simulator.close()
        if self._camera:
            self._camera.close()
        self._episode = self._camera = None

    def _observation(self, episode: Episode) -> Vector:
        seen = episode.observe()
        values = np.array([seen.distance, seen.speed, seen.age], np.float32)
        return np.minimum(np.maximum(values, self._low), self._high)
