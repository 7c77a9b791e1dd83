"""An observation as a vector: the same in Gymnasium, in recorded ticks and for a trained agent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from brakelab.agent.tasks.episodes import AnyEpisode
from brakelab.agent.tasks.scenarios import known_quantities
from brakelab.common.errors import InputError
from brakelab.worlds import World
from brakelab.worlds.distributions import quantile
from brakelab.worlds.schema import MAX_SPEED

Vector = NDArray[np.float32]


class Observer:
    """Gives the task's vector, then the wheels' speed if `wheel_speed` is set, then each `task.known`."""

    def __init__(self, kind: type[AnyEpisode], world: World, *, wheel_speed: bool = False) -> None:
        self._kind, self._shows_wheels = kind, wheel_speed
        self.known_ranges: dict[str, tuple[float, float]] = {}
        for key, each in known_quantities(world).items():
            low, high = quantile(each, 0.0), quantile(each, 1.0)
            self.known_ranges[key] = low, high if high > low else low + 1  # Gymnasium wants some width
        added = [(-MAX_SPEED, MAX_SPEED)] * wheel_speed + list(self.known_ranges.values())
        bounds = np.hstack([kind.observation_bounds(world), np.reshape(added, (-1, 2)).T])
        self.low, self.high = bounds.astype(np.float32)

    def __call__(self, seen: Any) -> Vector:
        """Return the vector of what a policy sees, clipped from `low` to `high`."""
        values = np.asarray(self._kind.as_vector(seen), np.float32)
        if added := [seen.wheel_speed] * self._shows_wheels + list(seen.known.values()):
            values = np.append(values, np.array(added, np.float32))
        if len(values) != len(self.low):
            raise InputError(
                f"The observation has {len(values)} numbers, and the environment's {len(self.low)}. "
                "Give both worlds the same lidars' beams and task.known."
            )
        return np.asarray(np.minimum(np.maximum(values, self.low), self.high))
