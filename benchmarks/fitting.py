"""Fit the same rows with brakelab and with scikit-learn's SGDRegressor, and compare time and exactness."""

import time
from collections.abc import Callable

import numpy as np
from sklearn.linear_model import SGDRegressor

from brakelab.learning import fit
from brakelab.learning.arrays import Floats
from brakelab.learning.descent import descend_line

SIZES = (3_000, 100_000, 1_000_000)
REPEATS = 5


def line_alone(speed: Floats, distance: Floats) -> tuple[float, float]:
    """Fit the line and nothing else, as SGDRegressor does."""
    line = descend_line(speed, distance)
    return line.w, line.b


def whole_model(speed: Floats, distance: Floats) -> tuple[float, float]:
    """Fit the line, the curve and the bound."""
    line = fit(np.column_stack([speed, distance])).line
    return line.w, line.b


def sgd_regressor(speed: Floats, distance: Floats) -> tuple[float, float]:
    """Fit with the default settings, less the penalty, which would pull the line off least squares."""
    model = SGDRegressor(penalty=None, random_state=0).fit(speed[:, None], distance)
    return model.coef_[0], model.intercept_[0]


def best_time(work: Callable[[Floats, Floats], object], speed: Floats, distance: Floats) -> float:
    """Return the least CPU time of several runs, in s."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work(speed, distance)
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    """Print the comparison."""
    print(f"{'Rows':>9}  {'Method':14}{'CPU ms':>9}{'Times SGD':>11}{'Error against least squares':>30}")
    for size in SIZES:
        rng = np.random.default_rng(0)
        speed = rng.uniform(0.15, 3, size)
        distance = 0.1 * speed + speed**2 / (2 * 9.81 * rng.uniform(0.15, 0.35, size))
        exact = np.polyfit(speed, distance, 1)
        times = {work: best_time(work, speed, distance) for work in (sgd_regressor, line_alone, whole_model)}
        for work, seconds in times.items():
            error = abs(work(speed, distance) / exact - 1).max()
            ratio = times[sgd_regressor] / seconds
            print(f"{size:9,}  {work.__name__:14}{seconds * 1000:9.2f}{ratio:11.1f}{error:30.1e}")


if __name__ == "__main__":
    main()
