"""How fast may the robot go, with this much room ahead?"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from brakelab.common.defaults import DEFAULT_RISK
from brakelab.common.errors import InputError
from brakelab.learning.given.by_value import Values
from brakelab.learning.lesson import SPEEDS
from brakelab.learning.model import LINE_MARGIN, Model


@dataclass(frozen=True)
class Advice:
    """A speed in m/s for each distance, what limits it, and what the answer rests on."""

    speeds: list[float]
    limited_by: list[str]
    proven: bool
    assumptions: list[str]


def safe_speeds(
    model: Model,
    distances: Iterable[float],
    *,
    policy: str = "safe",
    risk: float = DEFAULT_RISK,
    margin: float | None = None,
    given: Values | None = None,
    accept_unproven: bool = False,
) -> Advice:
    """Return the fastest safe speed for each free distance in m.

    The policy `safe` keeps the `risk`; `line` is the lesson's rule. The `margin` is room to keep spare,
    by default 0 for `safe` and 0.2 m for `line`. Where the stops do not prove the risk, `safe` is refused
    unless you `accept_unproven`. `given` is the value of the column that the model depends on, if any.
    """
    if policy not in ("safe", "line"):
        raise InputError(f"`policy` is '{policy}'. Choose 'safe' or 'line'.")
    if margin is None:
        margin = LINE_MARGIN if policy == "line" else 0.0
    _check_length("`margin`", margin)
    free = [_check_length("A distance", distance) for distance in distances]
    if policy == "line":
        if given:
            raise InputError(
                "The line is the same for every value. Leave out `given`, or use the policy 'safe'."
            )
        return _line_advice(model, free, margin)
    limits = model.limits(risk, given=given, accept_unproven=accept_unproven)
    speeds = [limits.speed(distance - margin) for distance in free]
    fastest, measured = limits.speed(math.inf), limits.speeds[-1] if model.given else model.speed_range[1]

    def limited_by(speed: float) -> str:
        if speed == fastest and not math.isclose(fastest, measured):
            return "stops that never ended" if model.sketch.endless.any() else "too few faster stops"
        if speed == fastest:
            return "fastest measured speed"
        return "slowest measured speed" if speed < limits.slowest else "distance"

    return Advice(speeds, list(map(limited_by, speeds)), limits.proven, limits.assumptions)


def _line_advice(model: Model, free: list[float], margin: float) -> Advice:
    speeds = [model.line_speed(distance, margin) for distance in free]
    assumptions = [f"Not proven: every stop is taken to be within {margin:g} m of the line. No risk is kept."]
    if not model.line.settled:
        assumptions.append(
            "The line is only half trained, and may allow far too much. Fit it for more steps."
        )
    if max(speeds, default=0) > model.speed_range[1]:
        assumptions.append(
            f"The line is extended beyond the fastest measured stop, at {model.speed_range[1]:.3g} m/s."
        )
    limited_by = ["top of the grid" if speed == SPEEDS[-1] else "distance" for speed in speeds]
    return Advice(speeds, limited_by, False, assumptions)


def _check_length(name: str, value: float) -> float:
    if not 0 <= value < math.inf:
        raise InputError(f"{name} is {value:g}. Give a finite length in m, of 0 or more.")
    return float(value)
