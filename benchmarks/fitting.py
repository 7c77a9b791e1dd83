"""Fit the same rows with brakelab and with scikit-learn's SGDRegressor, and compare time and exactness.

Every call gets rows that neither has seen, and a count of its own.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.linear_model import SGDRegressor

from brakelab.common.arrays import Floats
from brakelab.learning import fit
from brakelab.sim import measure

SIZES = {3_000: 15, 100_000: 15, 1_000_000: 3}  # rows, and repeats
REST = 0.02  # s after a call, in which any threads that it left spinning count too
SPREADS: dict[str, Callable[[Floats], Floats]] = {
    "uniform": lambda share: 0.15 + 2.85 * share,
    "log scale": lambda share: 0.15 * 20**share,
    "six speeds": lambda share: 0.5 * (1 + np.floor(6 * share)),
}
FORMS: dict[str, Callable[[pa.Table], Any]] = {
    "array": lambda table: np.column_stack([table["speed"], table["distance"]]),
    "DataFrame": lambda table: pd.DataFrame({name: table[name].to_numpy() for name in table.column_names}),
    "table": lambda table: table,
}


def stops_like(measured: pa.Table, speed: Floats, rng: np.random.Generator) -> pa.Table:
    """Return a table with all the columns of `measure`, and closed-form stops on a wet floor."""
    distance = 0.1 * speed + speed**2 / (2 * 9.81 * rng.uniform(0.15, 0.35, len(speed)))
    table = measured.take(rng.integers(len(measured), size=len(speed)))
    for name, values in {"trial": np.arange(len(speed)), "speed": speed, "distance": distance}.items():
        table = table.set_column(table.column_names.index(name), name, pa.array(values))
    return table


def sgd_line(table: pa.Table) -> Callable[[], tuple[float, float]]:
    """Fit with the default settings, less the penalty, which would pull the line off least squares."""
    speed, distance = table["speed"].to_numpy()[:, None], table["distance"].to_numpy()

    def work() -> tuple[float, float]:
        model = SGDRegressor(penalty=None, random_state=0).fit(speed, distance)
        return model.coef_[0], model.intercept_[0]

    return work


def our_line(data: Any) -> Callable[[], tuple[float, float]]:
    """Read the rows, and fit the line, the curve and the bound."""

    def work() -> tuple[float, float]:
        line = fit(data).line
        return line.w, line.b

    return work


def trial(work: Callable[[], tuple[float, float]], table: pa.Table) -> tuple[float, float]:
    """Return the CPU time in ms, and the line's relative error against least squares."""
    start = time.process_time()
    line = work()
    time.sleep(REST)
    seconds = time.process_time() - start
    exact = statistics.linear_regression(table["speed"].to_pylist(), table["distance"].to_pylist())
    return 1000 * seconds, abs(np.divide(line, exact) - 1).max()


def main() -> None:
    """Print the median time and the worst error of each method."""
    rng, measured = np.random.default_rng(0), measure("warehouse", 200)
    print(f"{'Rows':>9}  {'Speeds':12}{'Method':16}{'CPU ms':>8}{'Times SGD':>11}{'Error':>10}")
    for size, repeats in SIZES.items():
        for spread, speeds_of in SPREADS.items():
            found: dict[str, list[tuple[float, float]]] = {name: [] for name in ("SGDRegressor", *FORMS)}
            for _ in range(repeats):
                for name, trials in found.items():
                    table = stops_like(measured, speeds_of(rng.random(size + rng.integers(100))), rng)
                    trials.append(
                        trial(our_line(FORMS[name](table)) if name in FORMS else sgd_line(table), table)
                    )
            times = {name: np.median(trials, axis=0)[0] for name, trials in found.items()}
            for name, trials in found.items():
                ratio, error = times["SGDRegressor"] / times[name], np.max(trials, axis=0)[1]
                method = f"fit, {name}" if name in FORMS else name
                print(f"{size:9,}  {spread:12}{method:16}{times[name]:8.1f}{ratio:11.1f}{error:10.0e}")


if __name__ == "__main__":
    main()
