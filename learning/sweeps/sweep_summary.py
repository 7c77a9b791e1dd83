"""A small summary of turning stops, from which the poses that they stay within follow at any risk.

A few of each command's stops give the shape of a region. Each of the others is scored by how much that
region has to grow to hold its whole path. Those scores are independent draws of one number, so their ranks
prove a risk whatever the scatter, just as distances do for a straight stop. Where left and right turns may
differ, each side is ranked by itself, and the worse one counts.
"""

import math
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, Literal

import numpy as np

from brakelab.common.arrays import Floats, Integers
from brakelab.learning.bound.estimate import LEAST_SCATTER
from brakelab.learning.bound.speed_windows import SIGNIFICANCE, stops_needed
from brakelab.learning.bound.tail_summary import RANKS
from brakelab.learning.stops.evidence import Evidence
from brakelab.learning.stops.turning_columns import TurningStops
from brakelab.learning.sweeps.command_grid import CHUNK, PLENTY, CommandGrid, Sample
from brakelab.learning.sweeps.pose_regions import DIRECTIONS, reaches, region_corners

SHAPING = 16  # one stop in so many gives the shape: more of them fit it better, and leave fewer to prove
FEWEST_SHAPING, MOST_SHAPING = 8, 500  # stops: fewer give a ragged shape, and more no better one
TYPICAL = 0.95  # of those lie within the shape in each direction, so that one wild stop cannot distort it
ALL_ROUND = 0.1  # of its size: how fast a region grows in directions that no stop took
POSE_ERROR = (0.002, 0.002, 0.005)  # m, m, rad: it grows by so much more, however short the stop
SPARE = 0.02  # growth that every region gets, for the commands between the grid's
HIDDEN_SCATTER = 0.15  # of a stop's length, assumed at least, over the root of the number of stops
AXES = [int(np.flatnonzero((row == DIRECTIONS).all(axis=1))[0]) for row in np.r_[np.eye(3), -np.eye(3)]]


@dataclass(frozen=True)
class CommandSweep:
    """The stops from one `speed` (m/s) and `turn_rate` (rad/s, to the left), or `carried` up to it.

    Stops so few that all gave the shape count as carried too, since their scores prove nothing. Of a robot
    that may be uneven, `count` is that of the side with fewer stops, and each score is the worse side's.

    In units of `size` (m, m, rad), the `shape` reaches so far in each of the `DIRECTIONS`. Of `count` scored
    stops, some were `endless`. The others need it to grow by `scores`, kept at `RANKS`, largest first.
    """

    speed: float
    turn_rate: float
    count: int
    endless: int
    carried: bool
    size: tuple[float, float, float]
    shape: tuple[float, ...]
    scores: tuple[float, ...]
    sideways: float = 0.0  # m/s to the left. With it, the turn may be to the right

    def __post_init__(self) -> None:
        if not (0 <= self.endless <= self.count and 0 < self.count < RANKS[-1] and min(self.size) > 0):
            raise ValueError("a sweep has an impossible count or size")
        if len(self.shape) != len(DIRECTIONS) or not 0 <= min(self.shape) <= max(self.shape) < 1e3:
            raise ValueError("a sweep's shape is incomplete or impossible")
        ranks = np.count_nonzero(self.count - self.endless >= RANKS)
        if len(self.scores) != ranks or any(first < second for first, second in pairwise(self.scores)):
            raise ValueError("a sweep's scores do not match its count, or are out of order")

    @classmethod
    def of(cls, grid: CommandGrid, sample: Sample) -> "CommandSweep":
        """Summarise the stops that speak for one command."""

        def reach(index: Integers, directions: Floats) -> Floats:
            parts = (grid.paths(sample, part) for part in np.array_split(index, len(index) // CHUNK + 1))
            return np.concatenate([np.max([reaches(way, directions) for way in ways], 0) for ways in parts])

        index, ended = sample.index, grid.ended(sample.index)
        command = sample.speed, sample.asked or sample.turn_rate
        if not len(ended):
            return cls(
                *command,
                len(index),
                len(index),
                sample.carried,
                (1, 1, 1),
                (0,) * len(DIRECTIONS),
                (),
                sample.sideways,
            )
        if few := len(index) <= PLENTY:
            # So few stops prove nothing, so all give the shape. Against a shape from one or two, the others'
            # sideways noise would score high, and so lengthen the region.
            shaping, scored, typical = ended, ended, 1.0
        else:  # drawn, so that no rhythm in the table can favour one side or one floor
            taken = min(max(len(ended) // SHAPING, min(len(ended) // 3, FEWEST_SHAPING)), MOST_SHAPING)
            shaping, scored = np.split(np.random.default_rng(0).permutation(ended), [taken])
            shaping, typical = shaping if taken else scored, TYPICAL
        extent = np.quantile(reach(shaping, DIRECTIONS[AXES]), typical, axis=0).reshape(2, 3).max(axis=0)
        size = np.round(np.maximum(extent, _all_round(extent)), 5)
        shape = np.round(np.quantile(reach(shaping, DIRECTIONS / size), typical, axis=0).clip(0), 3)

        def scores_of(judged: Integers) -> Floats:
            finished = grid.ended(judged)
            beyond = (
                reach(finished, DIRECTIONS / size) - shape if len(finished) else np.empty((0, len(shape)))
            )
            grown = (beyond / _growth(shape, size)).max(axis=1)
            return np.append(grown, np.full(len(judged) - len(finished), np.inf))

        judged = np.append(scored, np.setdiff1d(index, ended))
        scores = _worse_side([scores_of(side) for side in ([judged] if few else grid.sides(judged))])
        endless = int(np.isinf(scores).sum())
        kept = np.ceil(scores[endless:][RANKS[len(scores) - endless >= RANKS] - 1] * 1e3) / 1e3 + 0.0
        sizes, reach_of, ranked = (tuple(each.tolist()) for each in (size, shape, kept))
        return cls(
            *command, len(scores), endless, sample.carried or few, sizes, reach_of, ranked, sample.sideways
        )

    def region(
        self, risk: float, significance: float, evidence: int, scatter: float, part: float = 1.0
    ) -> Floats | None:
        """Return the corners of a region that all but `risk` of stops stay in, or None if too many fail.

        The stops count for no more than `evidence`. Too few for a proof give an estimate, from their
        `scatter`. The risk may be only a `part` of the one asked for, so as to hold for a worst case.
        """
        from scipy.special import bdtr

        fewer = np.arange(int(self.count * risk) + 1)
        rank = max(int(np.count_nonzero(bdtr(fewer, self.count, risk) <= significance)), 1)
        if rank <= self.endless:
            return None
        score = max(self.scores[int(np.searchsorted(RANKS, rank - self.endless, side="right")) - 1], 0.0)
        count = min(self.count, evidence)
        # Add what the missing stops would, if long ones thin out exponentially.
        if count < stops_needed(risk, significance):
            # The longest stop surely lies beyond all but this share of stops.
            beyond = -math.expm1(math.log(significance) / count)
            tail, asked = self._tail_spread(), min(risk / part, beyond)
            # A few stops may all be short ones, and the scatter is a larger share of those.
            scatter /= 1 - min(scatter, 0.5) * beyond
            score += max(scatter, tail) * math.log(beyond / asked)
            score += (tail or scatter) * math.log(asked / risk)  # down to the worst value's part
        shape = np.array(self.shape)
        return region_corners(shape + (score + SPARE) * _growth(shape, np.array(self.size))) * self.size

    def _tail_spread(self) -> float:
        """Return the scale on which the longest stops thin out, if enough of this very command show it."""
        if self.carried or self.count < PLENTY:
            return 0.0
        middle = len(self.scores) * 2 // 3
        return (self.scores[0] - self.scores[middle]) / (math.log(RANKS[middle]) + np.euler_gamma)


@dataclass(frozen=True)
class Sweeps:
    """A sweep for each measured command on a grid of `speeds` (m/s) and `turn_rates` (rad/s, from 0 up).

    `share` is their part of the chance that a proof is wrong. `on_the_way` tells whether every stop gave
    poses besides its last. `scatter` is how much stops from one command differ, as a share of their length.
    `sides` says how left and right turns were judged. Only older models have `pooled` those of any robot.
    Any `commands` that move sideways lie on a coarser grid. A steered robot has a tightest `curvature` (1/m).
    """

    speeds: tuple[float, ...]
    turn_rates: tuple[float, ...]
    commands: tuple[CommandSweep, ...]
    evidence: Evidence
    on_the_way: bool
    share: float
    scatter: float
    sides: Literal["symmetric", "apart", "pooled"] = "pooled"
    curvature: float | None = None

    def __post_init__(self) -> None:
        ordered = all(0 in lines and (np.diff(lines) > 0).all() for lines in (self.speeds, self.turn_rates))
        if not (
            ordered
            and self.turn_rates[0] == 0
            and 0 < self.share <= 1
            and min(self.evidence.count, self.scatter) > 0
        ):
            raise ValueError("the grid of commands is out of order, or its evidence is impossible")

    @classmethod
    def of(cls, stops: TurningStops, curvature: float | None = None) -> "Sweeps":
        """Summarise stops with any commands, few or many."""
        grid = CommandGrid(stops, curvature)
        samples = (grid.sample(*command) for command in product(grid.speeds, grid.turn_rates) if any(command))
        sweeps = tuple(
            CommandSweep.of(grid, sample) for sample in (*samples, *grid.sideways_samples()) if sample
        )
        scatter = max(
            grid.scatter(), LEAST_SCATTER + HIDDEN_SCATTER / math.sqrt(max(stops.evidence.count, 1))
        )
        on_the_way = not np.isnan(stops.poses[stops.ended & ~stops.straight]).any()
        lines = tuple(grid.speeds), tuple(grid.turn_rates)
        sides: Literal["symmetric", "apart"] = "symmetric" if stops.symmetric else "apart"
        return cls(*lines, sweeps, stops.evidence, on_the_way, 1.0, scatter, sides, curvature)

    @property
    def significance(self) -> float:
        """The chance that the proof for one command may be wrong."""
        return SIGNIFICANCE * self.share / max(len(self.commands), 1)

    def summary(self) -> dict[str, Any]:
        """Return the limits of the measured commands."""
        limits = {"speed_range": [self.speeds[0], self.speeds[-1]], "max_turn_rate": self.turn_rates[-1]}
        return {"commands": len(self.commands), **limits}


def _worse_side(sides: list[Floats]) -> Floats:
    """Return the largest score that any side has at each rank, for the ranks that all have, or the first.

    Whichever side is truly worse, its own scores are no larger, so a proof from these holds for it.
    """
    count = max(min(map(len, sides)), 1)
    return np.asarray(np.max([np.sort(side)[::-1][:count] for side in sides if len(side)], axis=0))


def _all_round(extent: Floats) -> Floats:
    """Return the x, y (m) and heading (rad) by which a region of this extent grows where no stop went."""
    x, y, heading = extent
    length = x + y + 0.1 * heading
    return np.asarray(ALL_ROUND * np.array([length, length, heading + min(x, 0.5)]) + POSE_ERROR)


def _growth(shape: Floats, size: Floats) -> Floats:
    """Return how far a region grows in each direction for a score of 1: by its own box, and a little more."""
    box = shape[AXES].reshape(2, 3)
    above, below = box + _all_round(box.max(axis=0) * size) / size
    return np.asarray(DIRECTIONS.clip(0) @ above + (-DIRECTIONS).clip(0) @ below)
