"""The bound for each value of a condition that the robot knows, and for the worst of them."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from brakelab.common.errors import InputError
from brakelab.learning.bound.limits import NOT_PROVEN, Limits
from brakelab.learning.given.known_stops import KnownStops, SpeedBound
from brakelab.learning.given.pooled import Pooled
from brakelab.learning.given.turning_share import turning_share
from brakelab.learning.stops.known_column import Known, category_of, names_column
from brakelab.learning.stops.measured import Stops

Values = Mapping[str, float | str]  # a column, and its value

FEW_VALUES, MANY_STOPS = 8, 20_000  # so few values of a number are kept apart, unless the stops are so many
FEWEST_POOLED, FEWEST_EACH = 100, 3000  # stops in all, and of each of few values
UNSEEN = 12  # mean gaps between values: the true end of a range lies no further beyond the last one drawn
DRAWN = 100  # more different values than this were drawn from a range, rather than chosen
KEPT_RISKS = 16


@dataclass(frozen=True)
class Group:
    """The stops of one `value`. There is no `bound` if too few of them ended."""

    value: float | str
    bound: SpeedBound | None


@dataclass(frozen=True)
class Given:
    """What a model learned of a `column`: from `groups` of stops that are kept apart, or from all `pooled`.

    A number may lie `reach` beyond those measured. Turning stops cover the worst value if together they
    keep the `turning_share` of a risk.
    """

    column: str
    groups: tuple[Group, ...]
    pooled: Pooled | None
    reach: float
    turning_share: float

    def __post_init__(self) -> None:
        kinds = {isinstance(value, str) for value in self.values}
        if bool(self.groups) == bool(self.pooled) or len(kinds) != 1 or self.values != sorted(self.values):
            raise ValueError("the values are missing, mixed or out of order")
        if not 0 < self.turning_share <= 1:
            raise ValueError("the share of the risk for turns is impossible")

    @cached_property
    def values(self) -> list[Any]:
        """Measured values in ascending order: all the categories, or numbers that span the range."""
        return [each.value for each in (self.pooled.marks if self.pooled else self.groups)]

    @property
    def measured(self) -> str:
        """The measured values, in words."""
        if isinstance(self.values[0], str):
            return ", ".join(map(repr, self.values))
        return f"{self.examples[0]:g} to {self.examples[-1]:g}"

    @property
    def examples(self) -> list[float | str]:
        """Every group's value, or five numbers across the range, which are round where they can be."""
        if not self.pooled or len(self.values) <= FEW_VALUES:
            return self.values
        low, high = self.values[0], self.values[-1]
        rounded = (
            (round(each, 2 - math.floor(math.log10(high - low))), each)
            for each in np.linspace(low, high, 5).tolist()
        )
        return [short if self.covers(short) else exact for short, exact in rounded]

    @classmethod
    def of(cls, stops: Stops, known: Known, rounding: float) -> "Given":
        """Learn from stops, which may exceed their readings by `rounding` (m), and their `known` values."""
        column, order = known.column, np.argsort(stops.speed)
        tilt = None if stops.tilt is None else stops.tilt[order]
        readings = known.values[order], stops.speed[order], stops.distance_upper[order]
        by_speed = KnownStops(*readings, tilt, rounding, stops.evidence)
        distinct, counts = np.unique(known.values, return_counts=True)
        few = bool(known.categories) or len(distinct) <= FEW_VALUES
        plenty = len(distinct) > 1 and len(stops) >= MANY_STOPS and counts.min() >= FEWEST_EACH
        groups, pooled = [], None
        if known.categories or (few and not plenty):
            for value in distinct.tolist():
                name = known.categories[int(value)] if known.categories else value
                groups.append(_group(column, name, by_speed.at(value), 1 / len(distinct)))
        else:
            pooled = _pooled(column, by_speed)

        reach = (len(distinct) > DRAWN) * float(np.ptp(distinct)) * min(UNSEEN / len(stops), 0.01)
        share = turning_share(stops.turning, known, apart=few) if stops.turning else 1.0
        return cls(column, tuple(groups), pooled, reach, share)

    def summary(self) -> dict[str, Any]:
        """Return the column, with its categories or its range."""
        if isinstance(self.values[0], str):
            return {"column": self.column, "categories": self.values}
        return {"column": self.column, "range": [self.values[0], self.values[-1]]}

    def covers(self, value: float | str) -> bool:
        """Whether the stops speak for this value."""
        return bool(self._neighbours(value))

    def limits(self, risk: float, given: Values | None, *, gradual: bool) -> Limits:
        """Return the limits for the value that is given, or for the worst one. Equal calls share a result."""
        chosen = self._choose(given)
        if (risk, gradual) not in self._answers:
            if len(self._answers) >= KEPT_RISKS:
                self._answers.clear()
            self._answers[risk, gradual] = self._at_each_value(risk, gradual), {}
        each, answers = self._answers[risk, gradual]
        if (key := (chosen, not given)) not in answers:
            answers[key] = self._answer([each[index] for index in chosen], worst=not given)
        return answers[key]

    @cached_property
    def _answers(self) -> dict[tuple[float, bool], tuple[list[Limits], dict[tuple[range, bool], Limits]]]:
        return {}

    def _choose(self, given: Values | None) -> range:
        if not given:
            return range(len(self.values))
        for key in given:
            if not names_column(key, self.column):
                raise InputError(f"`given` names '{key}', but this model depends on {self.column!r} alone.")
        value = given[key]
        if not (chosen := self._neighbours(value)):
            raise InputError(
                f"`given` has {self.column!r} at '{value}', but the stops were measured at {self.measured}. "
                "Give one of those, or measure stops with this value."
            )
        return chosen

    def _neighbours(self, value: float | str) -> range:
        """Return the index of a measured value, those of the two around a number, or none."""
        values = self.values
        if isinstance(values[0], str):
            name = category_of(str(value))
            return range(values.index(name), values.index(name) + 1) if name in values else range(0)
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            return range(0)
        slack = 1e-6 * (values[-1] - values[0] or abs(values[0]))  # as a number of single precision is off by
        if not values[0] - self.reach - slack <= number <= values[-1] + self.reach + slack:
            return range(0)
        above = min(bisect_left(values, number - slack), len(values) - 1)
        between = above > 0 and number + slack < values[above]
        return range(above - between, above + 1)

    def _at_each_value(self, risk: float, gradual: bool) -> list[Limits]:
        if self.pooled:
            return self.pooled.limits(self.column, risk, gradual=gradual)
        return [self._group_limits(group, risk, gradual) for group in self.groups]

    def _group_limits(self, group: Group, risk: float, gradual: bool) -> Limits:
        where = f"{self.column!r} is {_named(group.value)}"
        if group.bound is None:
            said = [f"No speed is safe where {where}: its stops did not end."]
            return Limits(risk, True, said, np.array([0.0, 1e-9]), np.array([1e-9, math.inf]), 1e-9)
        limits = group.bound.limits(risk, gradual=gradual)
        said = [each.replace(NOT_PROVEN, f"{NOT_PROVEN}where {where}, ", 1) for each in limits.assumptions]
        return replace(limits, assumptions=said)

    def _answer(self, each: list[Limits], *, worst: bool) -> Limits:
        limits = longest_of(each)
        if worst:
            return limits.assuming(f"This is for the worst value of {self.column!r} among {self.measured}.")
        between = f"Assumed: between two measured values of {self.column!r}, the worse of them holds."
        return limits.assuming(*[between] * (len(each) > 1))


def longest_of(each: list[Limits]) -> Limits:
    """Return limits that keep all of these. They say what the least proven of them says."""
    weakest = min(each, key=lambda limits: (limits.proven, limits.speed(math.inf)))
    speeds = weakest.speeds
    if all(limits.speeds is speeds for limits in each):
        distances = np.max([limits.distances for limits in each], axis=0)
    else:
        knots = np.concatenate([limits.speeds for limits in each])
        speeds = np.unique([knots, np.nextafter(knots, math.inf)])  # the room can leap at a knot
        speeds = speeds[speeds <= min(limits.speeds[-1] for limits in each)]
        distances = np.max([limits.distances_at(speeds) for limits in each], axis=0)
    return replace(
        weakest, speeds=speeds, distances=distances, slowest=max(limits.slowest for limits in each)
    )


def _named(value: float | str) -> str:
    return repr(value) if isinstance(value, str) else f"{value:g}"


def _group(column: str, name: float | str, stops: KnownStops, share: float) -> Group:
    if stops.gives_bound:
        return Group(name, SpeedBound.of(stops, share))
    if stops.ended.all():
        raise InputError(
            f"Where {column!r} is {_named(name)}, the stops have but one speed, {stops.speed[0]:g} m/s. "
            "Measure each value at two or more different speeds, or correct the value."
        )
    return Group(name, None)


def _pooled(column: str, stops: KnownStops) -> Pooled:
    if len(stops) < FEWEST_POOLED:
        raise InputError(
            f"{len(stops)} stops are too few to learn how they change with {column!r}. Measure at least "
            f"{FEWEST_POOLED}, or keep to {FEW_VALUES} different values."
        )
    if (pooled := Pooled.of(stops)) is None:
        raise InputError(f"At each value of {column!r} even the slowest stops fail. Measure slower ones.")
    return pooled
