"""The bound for each value of a condition that the robot knows, and for the worst of them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from brakelab.common.errors import InputError
from brakelab.learning.bound.claim import Claim
from brakelab.learning.bound.estimate import Estimate
from brakelab.learning.bound.limits import Limits
from brakelab.learning.bound.speed_bound import SpeedBound, check_risk
from brakelab.learning.given.turning_share import turning_share
from brakelab.learning.given.value_ranges import FEW_VALUES, range_starts
from brakelab.learning.stops.known_column import Known, category_of, names_column
from brakelab.learning.stops.measured import MIN_SPEED, Stops

Values = Mapping[str, float | str]  # a column, and its value

FEWEST_FOR_RANGES = 100  # stops: fewer leave too few in each range for an estimate
UNSEEN = 12  # mean gaps between values: the true end of a range lies no further beyond the last one drawn
DRAWN = 100  # more different values than this were drawn from a range, rather than chosen
KEPT_RISKS = 16  # whose limits are remembered


@dataclass(frozen=True)
class Group:
    """The stops of one `value`, or of the numbers from there up to `high`, whose mean is the `centre`.

    There is no `bound` if too few of them ended, and only an `Estimate` if an older model had a trend.
    """

    value: float | str
    bound: SpeedBound | Estimate | None
    high: float | None = None
    centre: float | None = None

    def __post_init__(self) -> None:
        if self.high is not None and not float(self.value) <= (self.centre or 0) <= self.high:
            raise ValueError("a range of values is out of order")

    @property
    def last(self) -> Any:
        """The highest value."""
        return self.value if self.high is None else self.high

    @property
    def estimate(self) -> Estimate | None:
        """The mean stop and its scatter."""
        return self.bound.estimate if isinstance(self.bound, SpeedBound) else self.bound

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return repr(self.value)
        return f"{self.value:g}" if self.high is None else f"{self.value:.4g} to {self.high:.4g}"

    def limits(self, column: str, risk: float, *, gradual: bool) -> Limits:
        """Return the limits from these stops alone."""
        where = f"{column!r} is {self}"
        if self.bound is None:
            claim = Claim((f"No speed is safe where {where}: its stops did not end.",))
            return Limits(risk, claim, np.array([0.0, 1e-9]), np.array([1e-9, math.inf]), 1e-9)
        if isinstance(self.bound, Estimate):
            claim = Claim(
                (), (f"this model fitted a trend in {column!r}, which is no proof. Fit the stops again.",)
            )
            room = np.maximum.accumulate(self.bound.room(risk).clip(1e-9))
            return Limits(
                risk, claim, np.append(0, self.bound.speeds), np.append(room[0], room), self.bound.speeds[0]
            )
        limits = self.bound.limits(risk, gradual=gradual)
        return replace(limits, claim=limits.claim.where(where))


@dataclass(frozen=True)
class Given:
    """What a model learned of a `column`, from `groups` of stops in ascending order of their values.

    A number may lie `reach` beyond those measured. Turning stops cover the worst value if together they
    keep the `turning_share` of a risk.
    """

    column: str
    groups: tuple[Group, ...]
    reach: float
    turning_share: float

    def __post_init__(self) -> None:
        ends = [end for each in self.groups for end in (each.value, each.last)]
        if len({isinstance(end, str) for end in ends}) != 1 or ends != sorted(ends):
            raise ValueError("the values are missing, mixed or out of order")
        if not 0 < self.turning_share <= 1:
            raise ValueError("the share of the risk for turns is impossible")

    @classmethod
    def of(cls, stops: Stops, known: Known, rounding: float) -> "Given":
        """Learn from stops, which may exceed their readings by `rounding` (m), and their `known` values."""
        distinct = np.unique(known.values)
        apart = bool(known.categories) or len(distinct) <= FEW_VALUES
        if not apart and len(stops) < FEWEST_FOR_RANGES:
            raise InputError(
                f"{len(stops)} stops are too few to learn how they change with {known.column!r}. Measure at "
                f"least {FEWEST_FOR_RANGES}, or keep to {FEW_VALUES} different values."
            )
        starts = distinct if apart else range_starts(known.values)
        places, groups = starts.searchsorted(known.values, "right") - 1, []
        for place, start in enumerate(starts.tolist()):
            values, own = known.values[places == place], stops.where(places == place)
            group = Group(known.categories[int(start)] if known.categories else start, None)
            if values.max() > start:
                group = Group(
                    start, None, float(values.max()), float(values.mean().clip(start, values.max()))
                )
            if _gives_bound(own):
                group = replace(group, bound=SpeedBound.of(own, rounding, 1 / len(starts)))
            elif own.stopped.all():
                raise InputError(
                    f"Where {known.column!r} is {group}, the stops have but one speed, {own.speed[0]:g} m/s. "
                    "Measure each value at two or more different speeds, or correct the value."
                )
            groups.append(group)
        reach = (len(distinct) > DRAWN) * float(np.ptp(distinct)) * min(UNSEEN / len(stops), 0.01)
        share = turning_share(stops.turning, known, apart=apart) if stops.turning else 1.0
        return cls(known.column, tuple(groups), reach, share)

    @property
    def measured(self) -> str:
        """The measured values, in words."""
        low, high = self.groups[0].value, self.groups[-1].last
        if isinstance(low, str):
            return ", ".join(map(str, self.groups))
        digits = 2 - math.floor(math.log10(high - low or 1))
        ends = (short if self.covers(short := round(end, digits) + 0.0) else end for end in (low, high))
        return "{:g} to {:g}".format(*ends)

    def summary(self) -> dict[str, Any]:
        """Return the column, with its categories, or with its span and the ranges that it is cut into."""
        if isinstance(self.groups[0].value, str):
            return {"column": self.column, "categories": [each.value for each in self.groups]}
        ranges = [[each.value, each.last] for each in self.groups]
        return {"column": self.column, "range": [ranges[0][0], ranges[-1][1]], "ranges": ranges}

    def covers(self, value: float | str) -> bool:
        """Whether the stops speak for this value."""
        return bool(self._holding(value))

    def limits(self, risk: float, given: Values | None, *, gradual: bool) -> Limits:
        """Return the limits for the value that is given, or for the worst one. Equal calls share a result."""
        check_risk(risk)
        chosen = self._choose(given)
        if (risk, gradual) not in self._answers and len(self._answers) >= KEPT_RISKS:
            self._answers.clear()
        own, answers = self._answers.setdefault((risk, gradual), ({}, {}))
        if (key := (chosen, not given)) not in answers:
            # Under a steady trend, the next range up or down is worse than any value of this one.
            spread = len(chosen) == 1 and self.groups[chosen[0]].high is not None
            near = range(max(chosen[0] - 1, 0), min(chosen[0] + 2, len(self.groups))) if spread else chosen
            for index in set(near) - own.keys():
                own[index] = self._with_trend(
                    index, self.groups[index].limits(self.column, risk, gradual=gradual)
                )
            weakest = min(
                (own[index] for index in chosen), key=lambda each: (each.proven, each.speed(math.inf))
            )
            claim = self._placed(weakest.claim, [self.groups[index] for index in chosen], worst=not given)
            answers[key] = longest_of([own[index] for index in near], claim)
        return answers[key]

    @cached_property
    def _answers(
        self,
    ) -> dict[tuple[float, bool], tuple[dict[int, Limits], dict[tuple[tuple[int, ...], bool], Limits]]]:
        return {}

    def _placed(self, claim: Claim, groups: list[Group], *, worst: bool) -> Claim:
        """Say which values a claim is for."""
        ranges = any(each.high is not None for each in groups)
        if worst:
            place = f"Every {'range' if ranges else 'value'} of {self.column!r} has such a proof of its own."
            claim = claim.assuming(f"This is for the worst value of {self.column!r} among {self.measured}.")
        else:
            place = f"That is where {self.column!r} is {' or '.join(map(str, groups))}."
            between = f"Assumed: between two measured values of {self.column!r}, the worse of them holds."
            claim = claim.assuming(*[between] * (len(groups) > 1))
        average = " The risk is an average over the range." * ranges
        return replace(claim, proofs=tuple(f"{proof} {place}{average}" for proof in claim.proofs))

    def _with_trend(self, index: int, limits: Limits) -> Limits:
        """Extrapolate an outermost range's limits to its outer end, by its rise over its only neighbour."""
        group, last = self.groups[index], len(self.groups) - 1
        inner = self.groups[index + 1 if index < last else index - 1]
        if (
            0 < index < last
            or group.centre is None
            or inner is group
            or not (group.estimate and inner.estimate)
        ):
            return limits
        step = group.centre - float(inner.value if inner.centre is None else inner.centre)
        onward = ((group.last if index else float(group.value)) - group.centre) / step
        rise = onward * group.estimate.excess_over(inner.estimate, limits.speeds)
        return replace(limits, distances=np.maximum.accumulate(limits.distances + rise))

    def _choose(self, given: Values | None) -> tuple[int, ...]:
        if not given:
            return tuple(range(len(self.groups)))
        for key in given:
            if not names_column(key, self.column):
                raise InputError(f"`given` names '{key}', but this model depends on {self.column!r} alone.")
        if not (chosen := self._holding(given[key])):
            raise InputError(
                f"`given` has {self.column!r} at '{given[key]}', but the stops were measured at "
                f"{self.measured}. Give one of those, or measure stops with this value."
            )
        return chosen

    def _holding(self, value: float | str) -> tuple[int, ...]:
        """Return the index of the group that holds a value, those of the two around a number, or none."""
        groups = list(enumerate(self.groups))
        low, high = self.groups[0].value, self.groups[-1].last
        if isinstance(low, str):
            return tuple(
                index for index, each in groups if category_of(str(each.value)) == category_of(str(value))
            )
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            return ()
        slack = 1e-6 * (high - low or abs(low))  # as a number of single precision is off by
        if not low - self.reach - slack <= number <= high + self.reach + slack:
            return ()
        above = next((index for index, each in groups if number - slack <= each.last), len(groups) - 1)
        between = above > 0 and number + slack < float(self.groups[above].value)
        return tuple(range(above - between, above + 1))


def longest_of(each: list[Limits], claim: Claim) -> Limits:
    """Return limits that keep all of these."""
    knots = np.concatenate([limits.speeds for limits in each])
    speeds = np.unique([knots, np.nextafter(knots, math.inf)])  # the room can leap at a knot
    speeds = speeds[speeds <= min(limits.speeds[-1] for limits in each)]
    distances = np.max([limits.distances_at(speeds) for limits in each], axis=0)
    return Limits(each[0].risk, claim, speeds, distances, max(limits.slowest for limits in each))


def _gives_bound(stops: Stops) -> bool:
    """Whether stops ended from two different speeds, within those that the evidence covers."""
    speed, evidence = stops.speed[stops.stopped], stops.evidence
    covered = len(speed) and speed.min() < evidence.speed_high and speed.max() > evidence.speed_low
    return bool(covered and np.ptp(speed) > 1e-9 * speed.max() + MIN_SPEED)
