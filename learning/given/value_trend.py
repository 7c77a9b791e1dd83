"""How the typical stop and a long stop change with value and speed. It is a guess, for the stops to test."""

from dataclasses import dataclass, replace

import numpy as np

from brakelab.common.arrays import Floats, Mask
from brakelab.common.defaults import DEFAULT_RISK
from brakelab.learning.given.cells import Cells, gathers, in_windows
from brakelab.learning.given.surface import Surface

MAX_STOPS = 120_000  # more would hardly change the guess
LONG_STOPS = 30  # a straight piece of the scatter rests on at least so many stops that exceed it
TYPICAL_STOPS = 400  # and one of the typical stop on so many in all, or on a tenth of few
BENDS = (0.5, 0.7, 0.87)  # the shares of the stops below the speeds where the typical stop may bend anew
LEAST_SCATTER = 0.02  # of the typical stop
TOLERANCE = 0.005  # of the typical stop: a smaller miss earns no further knot
BY_CHANCE = 1e-4
HALVINGS = 6
PEAK = 2.0  # times the least scatter on each side
LEAP, SHORT = 4.0, 1 / 6  # times the scatter at the other end of a piece, and that piece's share of the range


@dataclass(frozen=True)
class Trend:
    """The `typical` stop, which half exceed, and the `scatter` above it, which about 1% exceed."""

    typical: Surface
    scatter: Surface

    @classmethod
    def of(cls, value: Floats, speed: Floats, distance: Floats, cells: Cells) -> "Trend":
        """Fit finished stops that are sorted by speed."""
        value, speed, distance = (each[:: len(value) // MAX_STOPS + 1] for each in (value, speed, distance))
        size, pieces = _large(abs(distance)), _Pieces(value, speed, cells)
        bends = np.quantile(speed, BENDS if len(value) > 5 * TYPICAL_STOPS else [])
        typical = pieces.fit(
            distance, 0.5, size / 10, TOLERANCE * size, min(TYPICAL_STOPS, len(value) / 10), bends
        )
        middle, share = typical(value, speed), float(np.clip(LONG_STOPS / len(value), DEFAULT_RISK, 0.25))
        above, scale = distance - middle, _large(abs(distance - middle)) + TOLERANCE * size
        scatter = pieces.fit(above, share, scale, TOLERANCE * abs(middle), LONG_STOPS / share, bends[:0])
        return cls(typical, _without_dips(scatter))

    @property
    def bends(self) -> bool:
        """Whether the stops were too far from straight in the value for one piece."""
        return len(self.typical.values) + len(self.scatter.values) > 4

    def __call__(self, value: Floats | float, speed: Floats) -> tuple[Floats, Floats]:
        """Return the typical stop, and the scatter, which is positive. Both are in m."""
        typical = self.typical(value, speed)
        return typical, np.maximum(self.scatter(value, speed), LEAST_SCATTER * abs(typical) + 1e-9)

    def carry(self, distance: Floats, speed: Floats, start: Floats | float, end: float) -> Floats:
        """Return how long stops made at the value `start` would be at `end`. A long stop stays a long one."""
        (typical, scatter), (new_typical, new_scatter) = self(start, speed), self(end, speed)
        stretch = (abs(new_typical) + new_scatter) / (abs(typical) + scatter)
        return np.asarray(new_typical + new_scatter + (distance - typical - scatter) * stretch)

    def swells(self, value: Floats, speed: float) -> Mask:
        """Mark the values on a peak or a leap of the scatter, which a few straight pieces cannot follow."""
        knots = np.array(self.scatter.values)
        typical, scatter = self(knots, np.full(len(knots), speed))
        sides = np.maximum(np.minimum.accumulate(scatter), np.minimum.accumulate(scatter[::-1])[::-1])
        changes = abs(np.diff(np.log([scatter, scatter / (abs(typical) + 1e-9)]))).min(axis=0)
        leaps = (changes > np.log(LEAP)) & (np.diff(knots) < SHORT * np.ptp(knots))
        piece = np.searchsorted(knots[1:-1], value)
        return np.asarray((np.interp(value, knots, scatter > PEAK * sides) > 0) | leaps[piece])


class _Pieces:
    """Fits surfaces that are straight between knots of the value, and adds knots where the stops stray."""

    def __init__(self, value: Floats, speed: Floats, cells: Cells) -> None:
        self._value, self._speed, self._cells = value, speed, cells
        self._places, self._ordered = cells.place_of(value, speed), np.sort(value)

    def fit(
        self, target: Floats, share: float, scale: Floats, tolerance: Floats, fewest: float, bends: Floats
    ) -> Surface:
        """Fit what a `share` of the targets exceed. Each piece keeps at least the `fewest` stops."""
        cells = self._cells
        knots, centres = np.array([cells.lows[0], cells.highs[-1]]), np.add(cells.lows, cells.highs) / 2
        for _ in range(HALVINGS + 1):
            surface = Surface.fit(self._value, self._speed, target, scale, share, knots, bends)
            miss = target - surface(self._value, self._speed)
            strays = self._gather(miss > tolerance, share) | self._gather(miss < -tolerance, 1 - share)
            ends = np.unique(np.searchsorted(knots, centres[strays]).clip(1, len(knots) - 1))
            inside = (self._between(knots[end - 1], knots[end]) for end in ends)
            if not (middles := [each[len(each) // 2] for each in inside if len(each) >= 2 * fewest]):
                break
            knots = np.unique([*knots, *middles])
        return surface

    def _gather(self, marked: Mask, share: float) -> Mask:
        """Mark the cells around which more stops are marked than this share explains."""
        narrow = (in_windows(self._cells.count(each))[:5] for each in (self._places[marked], self._places))
        return np.asarray(gathers(next(narrow), next(narrow), share, BY_CHANCE).any(axis=(0, 2)))

    def _between(self, low: float, high: float) -> Floats:
        ordered = self._ordered
        return ordered[np.searchsorted(ordered, low, "right") : np.searchsorted(ordered, high)]


def _without_dips(scatter: Surface) -> Surface:
    """Let the scatter grow no faster than the square of the speed. Rare long stops can bend its fit."""
    squares = np.maximum(np.square(scatter.speeds), 1e-30)
    per_square = np.maximum.accumulate((scatter.distances / squares)[:, ::-1], axis=1)[:, ::-1]
    return replace(scatter, distances=tuple(map(tuple, (per_square * squares).tolist())))


def _large(figure: Floats) -> Floats:
    """Return for each stop what the figure reaches among stops of like speed. It is positive."""
    parts = np.array_split(figure, int(np.clip(len(figure) // 50, 1, 24)))
    found = np.repeat([np.quantile(part, 0.9) for part in parts], list(map(len, parts)))
    return np.asarray(np.maximum(found, 1e-3 * found.max() + 1e-12))
