"""The tasks as Gymnasium environments."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, ClassVar

import gymnasium
import numpy as np
from numpy.typing import NDArray

from brakelab.agent.routes.overhead import Overhead
from brakelab.agent.routes.route_record import RouteRecord
from brakelab.agent.tasks import EPISODES, Task
from brakelab.agent.tasks.episodes import AnyEpisode
from brakelab.agent.tasks.scenarios import known_quantities
from brakelab.common.errors import InputError, suggest
from brakelab.sim import Simulator
from brakelab.sim.view.camera import Camera
from brakelab.sim.view.postures import Posture, postures
from brakelab.worlds import World, WorldLike, draws, load_world
from brakelab.worlds.distributions import quantile
from brakelab.worlds.schema import MAX_SPEED

Vector = NDArray[np.float32]
OPTIONS = ("conditions", "episode", "stream")
PICTURE = (640, 400)  # pixels of a route from above
STREAMS = ("gymnasium", "evaluate")


class BrakingEnv(gymnasium.Env[Vector, Vector]):
    """Observes the task's vector, then the wheels' speed if `wheel_speed` is set, then each `task.known`.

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
        wheel_speed: bool = False,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(
                f"'{render_mode}' is no render mode. Use rgb_array. `brakelab watch` has a live window."
            )
        self.task, self.render_mode, self.simulator = task, render_mode, Simulator(world, timestep)
        self.world, self._kind, self._shows_wheels = self.simulator.world, EPISODES[task], wheel_speed
        self._kind.check(self.simulator)
        self.metadata = {**self.metadata, "render_fps": self.world.task.control_rate}  # type: ignore[misc]
        self._known_ranges = _known_ranges(self.world)
        added = [(-MAX_SPEED, MAX_SPEED)] * wheel_speed + list(self._known_ranges.values())
        bounds = np.hstack([self._kind.observation_bounds(self.world), np.reshape(added, (-1, 2)).T])
        self._low, self._high = bounds.astype(np.float32)
        self.observation_space = gymnasium.spaces.Box(self._low, self._high)
        self.action_space = gymnasium.spaces.Box(*np.array(self._kind.action_bounds(self.world), np.float32))
        self._seed: int | None = None
        self._next_number = self._number = 0
        self._episode: AnyEpisode | None = None
        self._over = False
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
        if seed is not None or self._seed is None:
            self._seed, self._next_number = int(self.np_random.integers(2**63)) if seed is None else seed, 0
        self._number = self._next_number if number is None else number
        self._next_number += number is None
        numbers = range(self._number, self._number + 1)
        [scenario] = self._kind.scenarios(self.simulator.world, self._seed, stream, numbers)
        self._episode = self._kind(self.simulator, scenario, record=self.render_mode is not None)
        self._over = False
        return self._vector(self._episode.observe()), {"episode_number": self._number}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        """Give a command. `info` holds the `cost`, the `wheel_speed` and, at the end, the episode's row."""
        episode = self._episode
        if episode is None or self._over:
            raise gymnasium.error.ResetNeeded("Call reset() to begin an episode.")
        if (command := episode.as_action(np.asarray(action))) is None:
            raise InputError(
                f"The action is {action!r:.80} in episode {self._number}. It must be {episode.action_name}."
            )
        result = episode.act(command)
        self._over = result is not None
        seen, (reward, cost, terminated, truncated) = episode.observe(), episode.feedback(result)
        info = {"cost": cost, "wheel_speed": seen.wheel_speed, **(result.row() if result else {})}
        return self._vector(seen), reward, terminated, truncated, info

    def render(self) -> Any:
        """Return the scene as an RGB array, or None without a render mode."""
        if self.render_mode is None or self._episode is None:
            return None
        if isinstance(stage := self._episode.stage, RouteRecord):
            return np.array(Overhead(stage, PICTURE).picture(stage.times[-1]))
        self._camera = self._camera or Camera(self.world)
        trace = self._episode.trace()
        return self._camera.shoot(stage, postures(trace, 50)[-1] if trace else Posture())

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
            low, high = self._known_ranges[key]
            if not low <= quantile(value, 0.0) <= quantile(value, 1.0) <= high:
                raise InputError(
                    f"That {key} lies outside the observation space, {low:g} to {high:g}. "
                    "Widen it in the `world`."
                )
        if world is not self.simulator.world and world != self.simulator.world:
            changed = Simulator(world, self.simulator.timestep, self.simulator.body)
            self.simulator.close()
            self.simulator = changed

    def _vector(self, seen: Any) -> Vector:
        values = np.asarray(self._kind.as_vector(seen), np.float32)
        if added := [seen.wheel_speed] * self._shows_wheels + list(seen.known.values()):
            values = np.append(values, np.array(added, np.float32))
        return np.asarray(np.minimum(np.maximum(values, self._low), self._high))


def _known_ranges(world: World) -> dict[str, tuple[float, float]]:
    """Return the least and the most of each known key. Gymnasium wants some width even for a constant."""
    ends = {key: (quantile(each, 0.0), quantile(each, 1.0)) for key, each in known_quantities(world).items()}
    return {key: (low, high if high > low else low + 1) for key, (low, high) in ends.items()}


def _read_options(
    options: Mapping[str, Any], world: World
) -> tuple[dict[str, Any], int | None, draws.Stream]:
    """Return the keys to fix, which may also stand among the options, and the episode's number and stream."""
    fixed = {key: value for key, value in options.items() if key not in OPTIONS}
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
