"""Tell the part of a reading that is there at no speed, the sensor's, from the part that grows with speed.

Every function here takes finished stops, sorted by speed.
"""

from collections.abc import Callable, Iterator

import numpy as np

from brakelab.learning.arrays import Floats

DISTINCT = 1.02  # speeds differ clearly from this ratio on
FEWEST = 30
CAUTION = 2.3  # standard errors: enough for the best of three fits
BEYOND_CHANCE = 3.5  # standard errors
STEPS = 16
STRAY = 2.5  # standard errors
COARSE_STEP = 0.1  # m: a few readings may share a larger factor by chance
NOTABLE = 1.01  # times the square law


def fit_growth(speed: Floats, distance: Floats) -> tuple[float, Callable[[float], float]]:
    """Return the mean reading at no speed, and the mean growth up to a speed, both in m and erring low.

    No curve can be trusted below the slowest stop. But a stop grows at least as the speed, so a line through
    slow stops ends too low at rest. And it grows at most as the square, so a fit in v² grows too little.
    """
    ends = {_end_of_part(speed, 0, len(speed) // share) for share in (3, 6, 12)}
    rest = max(_Fit(speed[:end], distance[:end], [0, 1]).at_rest() for end in ends)
    slowest = max(_Fit(speed[:end], distance[:end], [0, 2]).growth(0, speed[0]) for end in ends)
    parts = list(_parabolas(speed, distance, 3))

    def growth(up_to: float) -> float:
        above = (part.growth(part.low, min(up_to, part.high)) for part in parts if part.low < up_to)
        return slowest + sum(above)

    return rest, growth


class _Fit:
    """Some powers of the speed, fitted to stops from `low` to `high` m/s. Its answers err low."""

    def __init__(self, speed: Floats, distance: Floats, powers: list[int]) -> None:
        self.low, self.high, self._powers = float(speed[0]), float(speed[-1]), np.array(powers)
        inputs = np.array([(speed / self.high) ** power for power in powers])
        influence = np.linalg.pinv(inputs @ inputs.T) @ inputs
        self._weights = influence @ distance
        self.misses = distance - self._weights @ inputs
        errors = influence * self.misses  # stop by stop, since the scatter changes with speed
        self._covariance = errors @ errors.T

    def at_rest(self) -> float:
        return float(self._cautious(np.array([0.0**self._powers]))[0])

    def growth(self, slow: float, fast: float) -> float:
        """Add up small steps that each err low, so that the growth between any two speeds does too."""
        terms = (np.linspace(slow, fast, STEPS + 1)[:, None] / self.high) ** self._powers
        return float(self._cautious(np.diff(terms, axis=0)).clip(0).sum())

    def _cautious(self, mixes: Floats) -> Floats:
        variances = abs((mixes @ self._covariance * mixes).sum(axis=1))
        return np.asarray(mixes @ self._weights - CAUTION * np.sqrt(variances))


def _parabolas(speed: Floats, distance: Floats, count: int) -> Iterator[_Fit]:
    """Fit about `count` parabolas end to end, and halve any that the stops visibly stray from."""
    start = end = 0
    while end < len(speed):
        end = _end_of_part(speed, start, len(speed) // count)
        following = int(np.searchsorted(speed, speed[end - 1]))
        if len(speed) - end < FEWEST or _end_of_part(speed, following, 0) == len(speed):
            end = len(speed)
        part = speed[start:end], distance[start:end]
        parabola = _Fit(*part, [0, 1, 2])
        if (count == 3 or end - start < len(speed)) and _strays(parabola.misses):
            yield from _parabolas(*part, 2)
        else:
            yield parabola
        start = following


def _end_of_part(speed: Floats, start: int, size: int) -> int:
    """Return where a part of about this size ends. It holds three clearly different speeds, if there are."""
    last = start
    for _ in range(2):
        last = min(int(np.searchsorted(speed, speed[last] * DISTINCT, side="right")), len(speed) - 1)
    last = min(max(last, start + size, start + FEWEST), len(speed) - 1)
    return int(np.searchsorted(speed, speed[last], side="right"))


def _strays(misses: Floats) -> bool:
    """Whether some stretch of stops lies off its parabola by more than chance and rounding."""
    return len(misses) > 2 * FEWEST and any(
        abs(part.mean()) > STRAY * part.std() / len(part) ** 0.5 + 1e-6 for part in np.array_split(misses, 8)
    )


def sensor_noise(speed: Floats, distance: Floats) -> float:
    """Estimate the sensor's standard deviation in m from the slowest stops, heedless of a few long ones."""
    slowest = slice(max(len(speed) // 20, min(len(speed) // 3, FEWEST), 8))
    inputs = np.vander(speed[slowest] / speed[-1], 3)
    misses = distance[slowest] - inputs @ np.linalg.lstsq(inputs, distance[slowest])[0]
    # Neighbours' misses differ by the noise alone, even where a long stop has bent the curve.
    return float(np.median(abs(np.diff(misses))) / 0.954)


def outgrows_square(speed: Floats, distance: Floats, rest: float) -> bool:
    """Whether the fastest stops are longer than the square of their speed explains, as when a brake fades."""
    for share in (3, 10):
        fast = int(np.searchsorted(speed, speed[-1 - len(speed) // share]))
        parts = slice(max(2 * fast - len(speed), fast // 2), fast), slice(fast, None)
        if fast < FEWEST or speed[parts[0].start] < 1e-6 * speed[-1]:
            continue
        below, above = ((distance[part] - rest) / (speed[part] / speed[-1]) ** 2 for part in parts)
        error = np.sqrt(below.var() / len(below) + above.var() / len(above))
        if above.mean() > NOTABLE * below.mean() + BEYOND_CHANCE * error:
            return True
    return False


def rounding_step(distance: Floats) -> float:
    """Return the step in m to which readings were rounded, or 0 where too few of them differ to tell."""
    readings = np.unique(np.round(distance[:: len(distance) // 1000 + 1] * 1e6).astype(np.int64))
    step = float(np.gcd.reduce(readings)) / 1e6
    return 0.0 if len(readings) < 4 else step if len(readings) >= 8 else min(step, COARSE_STEP)
