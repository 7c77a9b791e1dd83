"""The tasks as Gymnasium environments."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, ClassVar

import gymnasium
import numpy as np

from brakelab.agent.routes.overhead import Overhead
from brakelab.agent.routes.route_record import RouteRecord
from brakelab.agent.tasks import EPISODES, Task
from brakelab.agent.tasks.episodes import AnyEpisode, Result
from brakelab.agent.tasks.observer import Observer, Vector
from brakelab.agent.tasks.scenarios import known_quantities
from brakelab.common.errors import InputError, check_range, suggest
from brakelab.sim import Simulator, load_described
from brakelab.sim.view.camera import Camera
from brakelab.sim.view.postures import Posture, postures
from brakelab.worlds import World, WorldLike, draws, load_world, world_from_dict
from brakelab.worlds.distributions import quantile
from brakelab.worlds.toml_files import Settings

OPTIONS = ("conditions", "episode", "stream")
PICTURE = (640, 400)  # pixels of a route from above
RENDER_MODES = ["rgb_array", "rgb_array_list"]
STOP_FPS = 25  # frames a second of a stop; more are smoother, and take longer
STREAMS = ("gymnasium", "evaluate")


class BrakingEnv(gymnasium.Env[Vector, Vector]):
    """A task in a `world`, with some keys changed by `settings`. `Observer` says what it shows.

    An episode's rewards add up to the score of `evaluate`, plus `progress_reward` times the share of its way
    that the robot came. `reset(seed=s)` starts episode 0 of that seed, and each plain `reset()` the next.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": RENDER_MODES, "render_fps": 10}  # type: ignore[misc]

    def __init__(
        self,
        task: Task,
        world: WorldLike | Mapping[str, Any] = "lesson",
        render_mode: str | None = None,
        timestep: float | None = None,
        wheel_speed: bool = False,
        settings: Settings | None = None,
        progress_reward: float = 0.0,
    ) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f"'{render_mode}' is no render mode. {suggest(str(render_mode), RENDER_MODES)}")
        check_range("progress_reward", progress_reward, 0, 1e6)
        world = load_described(world_from_dict(world) if isinstance(world, Mapping) else world, settings)
        self.task, self.render_mode, self.simulator = task, render_mode, Simulator(world, timestep)
        self.world, self._kind, self._progress_reward = self.simulator.world, EPISODES[task], progress_reward
        self._kind.check(self.simulator)
        self._fps = self.world.task.control_rate if self._kind.closed_loop else STOP_FPS
        self.metadata = {**self.metadata, "render_fps": self._fps}  # type: ignore[misc]
        self.observer = Observer(self._kind, self.world, wheel_speed=wheel_speed)
        self.observation_space = gymnasium.spaces.Box(self.observer.low, self.observer.high)
        self.action_space = gymnasium.spaces.Box(*np.array(self._kind.action_bounds(self.world), np.float32))
        self.intercept: Callable[[AnyEpisode, Vector], Any] | None = None  # a shield's last word on an action
        self._blank_row = self._kind.blank.row() | {"outcome": ""}
        self._frames: list[Any] = []
        self._seed: int | None = None
        self._next_number = self._number = 0
        self._episode: AnyEpisode | None = None
        self._over = self.has_fixed_conditions = False
        self._camera: Camera | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        """Begin the next episode. `options` hold for it alone.

        `conditions` fixes keys, as in `{"floor.friction": 0.2}`. `episode` replays the one of that number,
        and with `"stream": "evaluate"` it is the one that `evaluate` played under this seed.
        """
        super().reset(seed=seed)
        fixed, number, stream = _read_options(options or {}, self.world)
        self._episode = None
        self._fix(fixed)
        self.has_fixed_conditions = bool(fixed)
        if seed is not None or self._seed is None:
            self._seed, self._next_number = int(self.np_random.integers(2**63)) if seed is None else seed, 0
        self._number = self._next_number if number is None else number
        self._next_number += number is None
        numbers = range(self._number, self._number + 1)
        [scenario] = self._kind.scenarios(self.simulator.world, self._seed, stream, numbers)
        self._episode = self._kind(self.simulator, scenario, record=self.render_mode is not None)
        self._over, self._frames = False, []
        self._film()
        return self._report(self._episode, 0.0, None)

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        """Give a command. `info` has the `cost` and the episode's row, which is blank until the end."""
        episode = self._episode
        if episode is None or self._over:
            raise gymnasium.error.ResetNeeded("Call reset() to begin an episode.")
        answer = self.intercept(episode, action) if self.intercept else np.asarray(action)
        if (command := episode.as_action(answer)) is None:
            raise InputError(
                f"The action is {action!r:.80} in episode {self._number}. It must be {episode.action_name}."
            )
        before, result = episode.progress, episode.act(command)
        self._over = result is not None
        self._film()
        reward, cost, terminated, truncated = episode.feedback(result)
        reward += self._progress_reward * (episode.progress - before)
        vector, info = self._report(episode, cost, result)
        return vector, reward, terminated, truncated, info

    def render(self) -> Any:
        """Return the scene as an RGB array, or under `rgb_array_list` all the frames since the last call."""
        if self.render_mode == "rgb_array_list":
            frames, self._frames = self._frames, []
            return frames
        return self._shoot(self._episode)[0] if self.render_mode and self._episode else None

    def close(self) -> None:
        """Release the PyBullet clients."""
        self.simulator.close()
        if self._camera:
            self._camera.close()
        self._episode = self._camera = None

    def _fix(self, conditions: Mapping[str, Any]) -> None:
        """Simulate the world with these keys changed. A robot built to carry nothing must be built anew."""
        world = load_world(self.world, conditions)
        for key, value in known_quantities(world).items() if conditions else ():
            low, high = self.observer.known_ranges[key]
            if not low <= quantile(value, 0.0) <= quantile(value, 1.0) <= high:
                raise InputError(
                    f"That {key} lies outside the observation space, {low:g} to {high:g}. "
                    "Widen it in the `world`."
                )
        if world is not self.simulator.world and world != self.simulator.world:
            changed = Simulator(world, self.simulator.timestep, self.simulator.body)
            self.simulator.close()
            self.simulator = changed

    def _report(self, episode: AnyEpisode, cost: float, end: Result | None) -> tuple[Vector, dict[str, Any]]:
        seen = episode.observe()
        info = {"episode_number": self._number, "cost": cost, "wheel_speed": seen.wheel_speed}
        return self.observer(seen), info | (end.row() if end else self._blank_row)

    def _film(self) -> None:
        if self.render_mode == "rgb_array_list" and self._episode:
            self._frames += self._shoot(self._episode, whole=not self._kind.closed_loop)

    def _shoot(self, episode: AnyEpisode, *, whole: bool = False) -> list[Any]:
        """Return the present frame, or those of the `whole` way to the wall."""
        if isinstance(stage := episode.stage, RouteRecord):
            return [np.array(Overhead(stage, PICTURE).picture(stage.times[-1]))]
        self._camera = camera = self._camera or Camera(self.world)
        shown = postures(trace, self._fps) if (trace := episode.trace()) else [Posture()]
        return [camera.shoot(stage, posture) for posture in (shown if whole else shown[-1:])]


def base_of(env: gymnasium.Env[Any, Any]) -> BrakingEnv:
    """Return the environment of brakelab's inside any wrappers."""
    if not isinstance(base := getattr(env, "unwrapped", None), BrakingEnv):
        raise InputError(f"`env` is {env!r:.80}. Give one such as gymnasium.make('brakelab/Route-v0').")
    return base


def _read_options(
    options: Mapping[str, Any], world: World
) -> tuple[dict[str, Any], int | None, draws.Stream]:
    """Return the keys to fix, which may also stand among the options, and the episode's number and stream."""
    fixed = {key: value for key, value in options.items() if key not in (*OPTIONS, "minari_autoseed")}
    if not isinstance(conditions := options.get("conditions", {}), Mapping):
        raise InputError(
            f"The option conditions is {conditions!r:.80}. Write it as {{'floor.friction': 0.2}}."
        )
    fixed |= conditions
    for key in fixed:
        if key not in (keys := draws.quantities(world)):
            raise InputError(f"'{key}' is no option and no condition. {suggest(str(key), [*OPTIONS, *keys])}")
    number, stream = options.get("episode"), options.get("stream", STREAMS[0])
    if number is not None and not (isinstance(number, Integral) and 0 <= int(number) <= 10**12):
        raise InputError(f"The option episode is {number!r:.80}. Give a whole number from 0 to 10^12.")
    if stream not in STREAMS:
        raise InputError(f"'{stream}' is no stream. {suggest(str(stream), STREAMS)}")
    # A known key has to stay a drawn one.
    plain = {
        key: {"choice": [float(value)]} if isinstance(value, Real) else value for key, value in fixed.items()
    }
    return plain, None if number is None else int(number), stream
