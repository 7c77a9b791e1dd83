"""What the episodes of one policy add up to, and how two policies differ."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from brakelab.agent.intervals import Interval, mean_interval, rate_difference_interval, upper_bound
from brakelab.agent.policies.contract import Policy
from brakelab.learning.stops.measured import mean_rank
from brakelab.sim.rows.result_columns import Columns

CRASHES = ("crash", "tipped")
BANDS = 5  # of distance in a summary; more locate crashes better, on fewer episodes each
SIGNIFICANT = 3.0  # standard errors by which the crashes' conditions must stand out; fewer flag chance


class DistanceBand(NamedTuple):
    """The episodes with a free distance from `low` to `high` metres."""

    low: float
    high: float
    episodes: int
    crashes: int


class SharedCondition(NamedTuple):
    """A drawn key whose values in the crashes stand out. The ranges hold the middle 80%."""

    key: str
    in_crashes: Interval
    in_all: Interval
    leaning: str  # "low" or "high"


class Difference(NamedTuple):
    """A mean over paired episodes, and its 95% interval."""

    mean: float
    interval: Interval | None


@dataclass(frozen=True, eq=False)
class Scores:
    """One policy's episodes, as columns, and the `drawn` values that all policies share."""

    policy: Policy
    columns: Columns
    drawn: Columns

    @cached_property
    def crashed(self) -> NDArray[np.bool_]:
        """Which episodes ended at the wall or tipped over."""
        return np.isin(self.columns["outcome"], CRASHES)

    def summary(self) -> dict[str, Any]:
        """Return this policy's entry in `evaluate --json`."""
        episodes, crashes = len(self.crashed), int(self.crashed.sum())
        return {
            "name": self.policy.name,
            "episodes": episodes,
            "crashes": crashes,
            "timeouts": int(np.sum(self.columns["outcome"] == "timeout")),
            "tipped": int(np.sum(self.columns["outcome"] == "tipped")),
            **self._route_counts(),
            "crash_rate": crashes / episodes,
            "crash_rate_upper": upper_bound(crashes, episodes),
            "mean_speed": float(self.columns["speed"].mean()),
            "mean_score": float(self.columns["score"].mean()),
            "clipped": int(self.columns["clipped"].sum()),
            "worst_episodes": self.worst_episodes(),
            "by_distance": [band._asdict() for band in self.bands()],
            "crashes_share": [condition._asdict() for condition in self.shared_conditions()],
            **self.policy.claims,
            **(
                {"risk": self.policy.risk, "warnings": list(self.policy.warnings)} if self.policy.risk else {}
            ),
        }

    def _route_counts(self) -> dict[str, Any]:
        if "bumps" not in self.columns:
            return {}
        hits = {thing: int(np.sum(self.columns["hit"] == thing)) for thing in ("wall", "obstacle", "person")}
        waits = [
            f"In {count:,} of its timeouts it waited or crawled, since {why}."
            for zone, why in self.policy.why_it_waits.items()
            if (count := int(np.sum(self.columns["held_by"] == zone)))
        ]
        promised = {"promise": self.policy.promise, "waits": waits} if self.policy.promise else {}
        return {"hits": hits, "bumps": int(self.columns["bumps"].sum()), **promised}

    def worst_episodes(self, count: int = 3) -> list[int]:
        """Return the numbers of the hardest crashes."""
        crashes = np.flatnonzero(self.crashed)
        hardest_first = np.argsort(self.columns["score"][crashes], kind="stable")
        return list(crashes[hardest_first[:count]].tolist())

    def bands(self, count: int = BANDS) -> list[DistanceBand]:
        """Return the crashes in up to `count` bands of distance that hold about as many episodes each."""
        distance = self.columns["free_distance"]
        band_of = np.searchsorted(np.quantile(distance, np.arange(1, count) / count), distance)
        parts = ((distance[band_of == band], self.crashed[band_of == band]) for band in np.unique(band_of))
        return [
            DistanceBand(float(d.min()), float(d.max()), len(d), int(crashed.sum())) for d, crashed in parts
        ]

    def shared_conditions(self) -> list[SharedCondition]:
        """Return the drawn keys that set the crashes apart by a rank-sum test, the most significant first."""
        total, crashes = len(self.crashed), int(self.crashed.sum())
        if crashes in (0, total):
            return []
        found = []
        for key, values in self.drawn.items():
            crashing = values[self.crashed]
            excess = (mean_rank(crashing, values) - 0.5) / math.sqrt((1 - crashes / total) / 12 / crashes)
            if abs(excess) > SIGNIFICANT:
                in_crashes, in_all = (tuple(np.quantile(x, [0.1, 0.9]).tolist()) for x in (crashing, values))
                leaning = "high" if excess > 0 else "low"
                found.append((abs(excess), SharedCondition(key, in_crashes, in_all, leaning)))
        return [condition for _, condition in sorted(found, reverse=True)]

    def minus(self, other: "Scores") -> dict[str, Difference]:
        """Return how this policy differs from another on the same episodes."""
        only = (int(np.sum(self.crashed & ~other.crashed)), int(np.sum(other.crashed & ~self.crashed)))
        total = len(self.crashed)
        differences = {
            "crash_rate": Difference((only[0] - only[1]) / total, rate_difference_interval(*only, total))
        }
        for name in ("speed", "score"):
            gaps = self.columns[name] - other.columns[name]
            differences[f"mean_{name}"] = Difference(float(gaps.mean()), mean_interval(gaps))
        return differences
