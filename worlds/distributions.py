"""Values that are drawn afresh for each stop or episode."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import suggest

FORMS = {
    "uniform": "[low, high]",
    "normal": "[mean, sd]",
    "lognormal": "[median, sigma]",
    "choice": "[a, b, ...]",
}
LEAST_WEIGHT = 1e-12
_STANDARD = NormalDist()
_TINY = 2.0**-53


def normal_quantile(shares: Floats) -> Floats:
    """Return standard normal quantiles, finite even at 0 and 1. SciPy would add its import to every run."""
    inside = np.clip(shares, _TINY, 1 - _TINY)
    return np.fromiter(map(_STANDARD.inv_cdf, inside.ravel().tolist()), float, inside.size).reshape(
        inside.shape
    )


@dataclass(frozen=True)
class Distribution:
    """One of `FORMS`, truncated to the physical range [low, high] of its key.

    A choice may have `weights`, one for each value, which need not add up to 1.
    """

    kind: str
    parameters: tuple[float, ...]
    low: float
    high: float
    weights: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.kind not in FORMS:
            raise ValueError(f"'{self.kind}' is no distribution. {suggest(self.kind, FORMS)}")
        if not self.parameters or (self.kind != "choice" and len(self.parameters) != 2):
            raise ValueError(f"write it as {{ {self.kind} = {FORMS[self.kind]} }}")
        if fault := self._fault() or self._fault_in_weights():
            raise ValueError(fault)

    def quantile(self, shares: Floats) -> Floats:
        """Return the values below which these shares (0 to 1) of the draws lie."""
        if self.kind == "choice":
            order = np.argsort(self.parameters)
            ends = np.cumsum(np.take(self.weights or np.ones(len(order)), order))
            chosen = np.searchsorted(ends, shares * ends[-1], side="right")
            return np.asarray(np.sort(self.parameters).take(chosen, mode="clip"))
        first, second = self.parameters
        if self.kind == "uniform":
            low, high = max(first, self.low), min(second, self.high)
            return low + shares * (high - low)
        below, within = self._truncation()
        spread = second * normal_quantile(below + shares * within)
        return np.clip(
            first + spread if self.kind == "normal" else first * np.exp(spread), self.low, self.high
        )

    def _truncation(self) -> tuple[float, float]:
        """Return the shares of a normal or lognormal that lie below, and within, the physical range."""
        centre, spread = self.parameters
        if spread == 0:
            return 0.0, float(self.low <= centre <= self.high)
        limits = [self.low, self.high]
        if self.kind == "lognormal":
            centre, *limits = (math.log(value) if value > 0 else -math.inf for value in (centre, *limits))
        below, up_to = (NormalDist(centre, spread).cdf(limit) for limit in limits)
        return below, up_to - below

    def _fault(self) -> str | None:
        possible = f"the possible range, {self.low:g} to {self.high:g}"
        if self.kind == "choice":
            outside = [value for value in self.parameters if not self.low <= value <= self.high]
            return f"{outside[0]:g} is outside {possible}" if outside else None
        first, second = self.parameters
        if self.kind == "uniform":
            if first > second:
                return "the low end must come first"
            return f"it reaches outside {possible}" if second < self.low or second > self.high else None
        if second < 0:
            return "the spread cannot be negative"
        if self.kind == "lognormal" and (first <= 0 or second > 10):
            return "the median must be positive, and sigma at most 10"
        mostly_outside = first > self.high or self._truncation()[1] < 1e-3
        return f"most of it lies outside {possible}" if mostly_outside else None

    def _fault_in_weights(self) -> str | None:
        if self.weights is None:
            return None
        if self.kind != "choice":
            return "only a choice takes weights"
        if len(self.weights) != len(self.parameters):
            return f"give one weight for each of the {len(self.parameters)} values"
        if not all(LEAST_WEIGHT <= weight <= 1 / LEAST_WEIGHT for weight in self.weights):
            return (
                f"a weight must be from {LEAST_WEIGHT:g} to {1 / LEAST_WEIGHT:g}. Leave out what never occurs"
            )
        return None


def parse_quantity(raw: Any, low: float, high: float) -> float | Distribution:
    """Turn a TOML value into a number or a distribution within [low, high]."""
    if _is_number(raw):
        if not low <= raw <= high:
            raise ValueError(f"it must be from {low:g} to {high:g}")
        return float(raw)
    if not (isinstance(raw, dict) and len(raw.keys() - {"weights"}) == 1):
        raise ValueError("it must be a finite number, or one distribution such as { uniform = [low, high] }")
    if not all(isinstance(each, list | tuple) and all(map(_is_number, each)) for each in raw.values()):
        raise ValueError("a distribution takes a list of finite numbers")
    lists = {key: tuple(map(float, each)) for key, each in raw.items()}
    weights = lists.pop("weights", None)
    ((kind, parameters),) = lists.items()
    return Distribution(kind, parameters, low, high, weights)


def plain_quantity(quantity: float | Distribution) -> float | dict[str, list[float]]:
    """Return the TOML value that `parse_quantity` reads."""
    if not isinstance(quantity, Distribution):
        return quantity
    return {quantity.kind: list(quantity.parameters)} | (
        {"weights": list(quantity.weights)} if quantity.weights else {}
    )


def quantile(quantity: float | Distribution, share: float) -> float:
    """Return one quantile of a number or distribution."""
    return float(quantity.quantile(np.array([share]))[0]) if isinstance(quantity, Distribution) else quantity


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300
