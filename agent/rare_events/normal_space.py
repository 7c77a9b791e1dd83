"""Episodes as points in a space of standard normal numbers, one for each thing that chance decides."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

import numpy as np

from brakelab.agent.tasks import EPISODES, Task
from brakelab.agent.tasks.scenarios import Scenario, build
from brakelab.common.arrays import Floats
from brakelab.sim.sensors import range_errors
from brakelab.worlds import Distribution, World

RARE_OUTLIERS = 0.02  # chance an episode, below which a search may never come across one


@dataclass(frozen=True)
class Crash:
    """One crash: the drawn keys, and the uniform draws behind each sensor reading."""

    conditions: dict[str, float]
    luck: dict[str, list[float]]  # under this name in a saved report

    def scenario(self, world: World, task: Task) -> Scenario:
        """Return the scenario in which it happens."""
        drawn = {key: np.array([value]) for key, value in self.conditions.items()}
        noise = {key: np.array([values]) for key, values in self.luck.items()}
        return build(world, drawn, EPISODES[task].readings(world, 1, noise))[0]


@dataclass(frozen=True)
class Space:
    """The drawn keys, then each of the sensor's streams. `outliers` picks out a part of it."""

    world: World
    task: Task
    outliers: Literal["any", "none", "some"] = "any"

    @property
    def size(self) -> int:
        """The numbers in a point. The last places a forced outlier."""
        return len(self._laws) + sum(self._noise_counts.values()) + 1

    @property
    def _laws(self) -> dict[str, Distribution]:
        return EPISODES[self.task].distributions(self.world)

    @property
    def _noise_counts(self) -> dict[str, int]:
        return EPISODES[self.task].noise_counts(self.world)

    def strata(self, budget: int) -> list[tuple[float, "Space", int]]:
        """Return the parts to search, each with its probability and its share of the episodes.

        Nothing leads a search toward a rare outlier, so episodes with one are searched on their own.
        """
        chance = 1 - (1 - self.world.sensor.outlier_rate) ** self._noise_counts.get(range_errors.OUTLIER, 0)
        if not 0 < chance < RARE_OUTLIERS or budget < 5:
            return [(1.0, self, budget)]
        some = budget // 5
        return [
            (1 - chance, replace(self, outliers="none"), budget - some),
            (chance, replace(self, outliers="some"), some),
        ]

    def scenarios(self, points: Floats) -> list[Scenario]:
        """Return the scenario at each point."""
        drawn, noise = self._draws(points)
        return build(self.world, drawn, EPISODES[self.task].readings(self.world, len(points), noise))

    def crash(self, point: Floats) -> Crash:
        """Describe a point so that it can be replayed."""
        drawn, noise = self._draws(point[None])
        return Crash(
            {key: float(row[0]) for key, row in drawn.items()},
            {key: row[0].tolist() for key, row in noise.items()},
        )

    def _draws(self, points: Floats) -> tuple[dict[str, Floats], dict[str, Floats]]:
        from scipy.special import ndtr

        shares, laws = ndtr(points), self._laws
        drawn = {key: law.quantile(shares[:, index]) for index, (key, law) in enumerate(laws.items())}
        counts = self._noise_counts
        starts = accumulate(counts.values(), initial=len(laws))
        noise = {
            key: shares[:, start : start + counts[key]] for key, start in zip(counts, starts, strict=False)
        }
        count = counts.get(range_errors.OUTLIER, 0)
        if self.outliers == "none":
            noise[range_errors.OUTLIER] = np.ones((len(points), count))
        elif self.outliers == "some":
            forced = np.minimum(shares[:, -1] * count, count - 1).astype(int)
            noise[range_errors.OUTLIER][np.arange(len(points)), forced] = 0
        return drawn, noise
