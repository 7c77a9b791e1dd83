"""A small summary of any number of stops, from which the bound at any risk can be worked out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brakelab.learning.tables import Floats

EQUAL_BINS, GEOMETRIC_BINS = 64, 96  # the edges of both are used, so a bin is neither full nor wide
DIGITS = 5
DISTINCT = 1.2  # speeds differ clearly from this ratio on
# A bin keeps its longest stop, its second longest... and later only one rank in each step of a fifth.
RANKS = np.unique(np.round(1.2 ** np.arange(120)).astype(np.int64))


@dataclass(frozen=True)
class Bin:
    """Stops of nearly one `speed` (m/s). `longest` are their distances (m) at `RANKS`, longest first.

    The `endless` of the `count` stops never ended, and have no rank. `growth` is the part of a fairly long
    stop, in m, that is due to its speed.
    """

    speed: float
    count: int
    endless: int
    growth: float
    longest: tuple[float, ...]

    def count_over(self, distance: Floats) -> NDArray[np.int64]:
        """Return how many stops may be longer than each distance: never fewer than really are."""
        kept = np.searchsorted(np.negative(self.longest), -distance)
        return self.endless + np.minimum(RANKS[kept] - 1, self.count - self.endless)


@dataclass(frozen=True)
class Sketch:
    """Bins in order of speed, and `rest`: a low estimate of the mean reading at no speed (the bias), in m."""

    bins: tuple[Bin, ...]
    rest: float

    @classmethod
    def of(cls, speed: Floats, distance: Floats) -> "Sketch":
        """Summarise stops that are sorted by speed."""
        ended = np.isfinite(distance)
        rest, growth = _split_off_rest(speed[ended], distance[ended])
        distance, speed = distance[speed > 0], speed[speed > 0]
        edges = np.r_[
            speed[:: -(-len(speed) // EQUAL_BINS)], np.geomspace(speed[0], speed[-1], GEOMETRIC_BINS)
        ]
        cuts = np.unique(np.searchsorted(speed, edges[edges < speed[-1]], side="right"))
        bins = []
        for speeds, distances in zip(np.split(speed, cuts), np.split(distance, cuts), strict=True):
            if not len(speeds):
                continue
            middle = float(speeds[0] + speeds[-1]) / 2
            ratio, excess = middle / speeds, distances - rest
            carried = np.sort(rest + np.maximum(excess * ratio, excess * ratio**2)[np.isfinite(distances)])
            longest = tuple(_round_up(carried[::-1][RANKS[len(carried) >= RANKS] - 1]))
            grown = max(float(np.polyval(growth, middle)), 0.0)
            bins.append(Bin(middle, len(speeds), len(speeds) - len(carried), grown, longest))
        return cls(tuple(bins), rest)


def _split_off_rest(speed: Floats, distance: Floats) -> tuple[float, Floats]:
    """Fit the slower stops. Return their reading at no speed, erring low, and the polynomial of growth."""
    # The slower third, or as many more as it takes to hold three clearly different speeds.
    end = 0
    for _ in range(2):
        end = int(np.searchsorted(speed, speed[min(end, len(speed) - 1)] * DISTINCT, side="right"))
    bent = end < len(speed)
    end = int(np.searchsorted(speed, speed[min(max(end, len(speed) // 3, 30), len(speed) - 1)], side="right"))
    scale = speed[end - 1]
    x, y = speed[:end] / scale, distance[:end]
    # Two speeds show no bend. Then a line gives the lowest rest, and a parabola the least growth.
    low_powers, growth_powers = ([0, 1, 2], [0, 1, 2]) if bent else ([0, 1], [0, 2])
    weights, misses, influence = _least_squares(x, y, low_powers)
    rest = weights[0] - 2 * np.linalg.norm(influence[0] * misses)
    growth = np.zeros(3)
    growth[growth_powers] = _least_squares(x, y + 2 * abs(misses), growth_powers)[0]
    return float(rest), (growth * [0, 1 / scale, 1 / scale**2])[::-1]


def _least_squares(x: Floats, y: Floats, powers: list[int]) -> tuple[Floats, Floats, Floats]:
    """Return the weights of the powers of x, the misses, and each stop's influence on each weight."""
    inputs = np.array([x**power for power in powers])
    influence = np.linalg.pinv(inputs @ inputs.T) @ inputs
    weights = influence @ y
    return weights, y - weights @ inputs, influence


def _round_up(values: Floats) -> list[float]:
    """Shorten the saved numbers without shortening a stop."""
    return [float(f"{value + abs(value) * 0.5 * 10 ** (1 - DIGITS):.{DIGITS}g}") for value in values]
