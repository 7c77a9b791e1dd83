"""Opens the trend that model format 3 fitted through the values of a number, as estimates for ranges."""

from dataclasses import asdict
from typing import Any

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.defaults import DEFAULT_RISK
from brakelab.learning.bound.estimate import Estimate, deviations_for
from brakelab.learning.bound.speed_bound import SpeedBound
from brakelab.learning.bound.tipping import may_fail

LEAST_SCATTER = 0.02  # of the typical stop, as in that format
# Where the robot may tip, this share of a cell's stops must be at or above a speed: so many over the number
# of stops, within these limits. That is no faster than the format's own rule was, on our test robots.
UPRIGHT_STOPS, UPRIGHT_SHARES = 3000, (0.15, 0.5)
MARGIN = 0.04  # of the typical stop, which that format added for the corners of its fit


def ranges_from_trend(pooled: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a group for each of its cells, which covers the bound of all stops and the cell's longest."""
    from pydantic import TypeAdapter

    carried = TypeAdapter(SpeedBound).validate_python(pooled["carried"])
    common, cells, ceilings = carried.limits(DEFAULT_RISK, gradual=True), pooled["cells"], pooled["ceilings"]
    speeds = np.array(carried.estimate.speeds)
    speeds = speeds[speeds <= common.speed(np.inf)]
    # The longest stop of each cell, from each band of speeds up, in scatters above the typical one.
    counts, levels = np.array(pooled["excesses"]["counts"])[..., :-1], pooled["excesses"]["levels"]
    longest = np.maximum.accumulate(np.where(counts > 0, levels, 1).max(axis=2), axis=1)
    band = np.searchsorted(cells["speeds"], speeds, "right").clip(1, len(cells["speeds"]) - 1)
    reference = _trend(pooled, pooled["reference"], speeds)
    upright = may_fail(carried.tails) * np.clip(UPRIGHT_STOPS / counts.sum(), *UPRIGHT_SHARES)
    groups = []
    for cell, (low, high) in enumerate(zip(cells["lows"], cells["highs"], strict=True)):
        typical, scatter = np.max([_trend(pooled, value, speeds) for value in (low, high)], axis=0)
        long = typical + scatter
        moved = long + (common.distances_at(speeds) - reference.sum(axis=0)) * abs(long) / abs(reference).sum(
            axis=0
        )
        room = (
            np.maximum(moved, typical + scatter * longest[cell, band])
            + MARGIN * abs(typical)
            + pooled["rounding"]
        )
        faster = np.array(ceilings["counts"][cell])
        reached = np.array(ceilings["speeds"])[faster > faster[0] * upright]
        kept = speeds <= reached.max(initial=0)
        parts = speeds, typical, (room - typical) / deviations_for(DEFAULT_RISK)
        bound = asdict(Estimate(*(tuple(each[kept].tolist()) for each in parts))) if kept.any() else None
        groups.append({"value": low, "high": high, "centre": (low + high) / 2, "bound": bound})
    return groups


def _trend(pooled: dict[str, Any], value: float, speeds: Floats) -> Floats:
    """Return a row of the typical stop and one of the scatter above it, in m."""
    typical, scatter = (
        np.interp(
            speeds,
            each["speeds"],
            [np.interp(value, each["values"], at) for at in np.transpose(each["distances"])],
        )
        for each in (pooled["trend"]["typical"], pooled["trend"]["scatter"])
    )
    return np.array([typical, np.maximum(scatter, LEAST_SCATTER * abs(typical) + 1e-9)])
