"""Tell the part of a reading that is there at no speed, the sensor's, from the part that grows with speed.

Every function here takes finished stops, sorted by speed.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.learning.polynomials import Terms, least_squares, mean_products

DISTINCT = 1.02  # speeds differ clearly from this ratio on
FEWEST = 30  # stops for one fit: fewer follow a bend more closely, but give no sound standard error
CAUTION = 2.3  # standard errors: enough for the best of three fits
BEYOND_CHANCE = 3.5  # standard errors that show a fading brake: fewer would slow sound robots by chance
STEPS = np.linspace(0, 1, 17)  # of the way from one speed to another: finer steps take longer
LACK_OF_FIT = 2.5  # standard errors off a parabola at which it is halved: fewer give more and noisier fits
COARSE_STEP = 0.1  # m: a few readings may share a larger factor by chance
NOTABLE = 1.01  # times the square law: a smaller excess may be the simulator's error or rounding


def fit_growth(speed: Floats, distance: Floats) -> tuple[float, Callable[[Floats], Floats]]:
    """Return the mean reading at no speed, and the mean growth up to some speeds, both in m and erring low.

    No curve can be trusted below the slowest stop. But a stop grows at least as the speed, so a line through
    slow stops ends too low at rest. And it grows at most as the square, so a fit in v² grows too little.
    """
    ends = {_end_of_part(speed, 0, len(speed) // share) for share in (3, 6, 12)}
    squares = np.square(speed[: max(ends)])
    rest = max(_Fit(speed[:end], distance[:end], 1).at_rest() for end in ends)
    slowest = max(_Fit(squares[:end], distance[:end], 1).change(np.array([0, squares[0]]))[0] for end in ends)
    parts = list(_parabolas(speed, distance, 3))

    def growth(up_to: Floats) -> Floats:
        total = np.full(len(up_to), max(slowest, 0.0))
        for part in parts:
            total += part.growth(up_to)
        return total

    return rest, growth


class _Fit:
    """A line or a parabola, fitted to stops from `low` to `high` m/s. Its answers err low."""

    def __init__(self, speed: Floats, distance: Floats, degree: int) -> None:
        self.low, self.high = float(speed[0]), float(speed[-1])
        self._terms, rows = Terms.over(speed, degree)
        self._weights, misses = least_squares(rows, distance)
        self.fits_badly = degree == 2 and _fits_badly(misses)
        rows *= misses  # stop by stop, since the scatter changes with speed
        self._covariance = mean_products(rows) / len(speed)

    def at_rest(self) -> float:
        return float(self._cautious(self._terms.at(np.zeros(1)))[0])

    def change(self, speeds: Floats) -> Floats:
        """Return the change from each speed to the next, along the last axis."""
        terms = self._terms.at(speeds)
        return self._cautious(terms[..., 1:, :] - terms[..., :-1, :])

    def growth(self, up_to: Floats) -> Floats:
        """Add up small steps that each err low, so that the growth between any two speeds does too."""
        inside = (self.low < up_to) & (up_to < self.high)
        spans = np.append(up_to[inside], self.high) - self.low
        grown = np.maximum(self.change(self.low + spans[:, None] * STEPS), 0).sum(axis=1)
        total = (up_to >= self.high) * grown[-1]
        total[inside] = grown[:-1]
        return np.asarray(total)

    def _cautious(self, mixes: Floats) -> Floats:
        variances = abs(np.einsum("...k,...k", mixes @ self._covariance, mixes))
        return np.asarray(mixes @ self._weights - CAUTION * np.sqrt(variances))


def _parabolas(speed: Floats, distance: Floats, count: int) -> Iterator[_Fit]:
    """Fit about `count` parabolas end to end, and halve any that the stops visibly stray from."""
    start = end = 0
    while end < len(speed):
        end = _end_of_part(speed, start, len(speed) // count)
        following = int(speed.searchsorted(speed[end - 1]))
        if len(speed) - end < FEWEST or _end_of_part(speed, following, 0) == len(speed):
            end = len(speed)
        part = speed[start:end], distance[start:end]
        parabola = _Fit(*part, 2)
        if (count == 3 or end - start < len(speed)) and parabola.fits_badly:
            yield from _parabolas(*part, 2)
        else:
            yield parabola
        start = following


def _end_of_part(speed: Floats, start: int, size: int) -> int:
    """Return where a part of about this size ends. It holds three clearly different speeds, if there are."""
    last = start
    for _ in range(2):
        last = min(int(speed.searchsorted(speed[last] * DISTINCT, side="right")), len(speed) - 1)
    last = min(max(last, start + size, start + FEWEST), len(speed) - 1)
    return int(speed.searchsorted(speed[last], side="right"))


def _fits_badly(misses: Floats) -> bool:
    """Whether some stretch of stops lies off its parabola by more than chance and rounding."""
    if len(misses) <= 2 * FEWEST:
        return False
    size, longer = divmod(len(misses), 8)
    stretches = pairwise(index * size + min(index, longer) for index in range(9))
    found = (_mean_and_error(misses[start:end]) for start, end in stretches)
    return any(abs(mean) > LACK_OF_FIT * error + 1e-6 for mean, error in found)


def _mean_and_error(values: Floats) -> tuple[float, float]:
    mean = float(values.sum()) / len(values)
    return mean, math.sqrt(max(float(values @ values) / len(values) - mean**2, 0) / len(values))


def sensor_noise(speed: Floats, distance: Floats) -> float:
    """Estimate the sensor's standard deviation in m from the slowest stops, heedless of a few long ones."""
    slowest = slice(max(len(speed) // 20, min(len(speed) // 3, FEWEST), 8))
    misses = least_squares(Terms.over(speed[slowest], 2)[1], distance[slowest])[1]
    # Neighbours' misses differ by the noise alone, even where a long stop has bent the curve.
    return float(np.median(abs(np.diff(misses))) / 0.954)


def outgrows_square(speed: Floats, distance: Floats, rest: float) -> bool:
    """Whether the fastest stops are longer than the square of their speed explains, as when a brake fades."""
    for share in (3, 10):
        fast = int(speed.searchsorted(speed[-1 - len(speed) // share]))
        parts = slice(max(2 * fast - len(speed), fast // 2), fast), slice(fast, None)
        if fast < FEWEST or speed[parts[0].start] < 1e-6 * speed[-1]:
            continue
        (below, one), (above, other) = (
            _mean_and_error((distance[part] - rest) / np.square(speed[part])) for part in parts
        )
        if above > NOTABLE * below + BEYOND_CHANCE * math.hypot(one, other):
            return True
    return False


def rounding_step(distance: Floats) -> float:
    """Return the step in m to which readings were rounded, or 0 where too few of them differ to tell."""
    readings = set(np.round(distance[:: len(distance) // 1000 + 1] * 1e6).astype(np.int64).tolist())
    step = math.gcd(*readings) / 1e6
    return 0.0 if len(readings) < 4 else step if len(readings) >= 8 else min(step, COARSE_STEP)
