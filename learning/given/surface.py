"""A distance for each value and speed, fitted so that a chosen share of the stops exceed it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from brakelab.common.arrays import Floats, Integers

ROUNDING = 0.005  # of the scale: the corner of the loss is rounded over this width


@dataclass(frozen=True)
class Surface:
    """Distances in m: a row for each of `values`, a column for each of `speeds`, and straight between."""

    values: tuple[float, ...]
    speeds: tuple[float, ...]
    distances: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        ordered = all(len(axis) > 1 and (np.diff(axis) > 0).all() for axis in (self.values, self.speeds))
        if not ordered or np.shape(self.distances) != (len(self.values), len(self.speeds)):
            raise ValueError("the distances do not match the values and speeds")

    @classmethod
    def fit(
        cls,
        value: Floats,
        speed: Floats,
        target: Floats,
        scale: Floats,
        share: float,
        knots: Floats,
        bends: Floats,
    ) -> "Surface":
        """Fit stops, sorted by speed, whose targets scatter by about `scale`: a quantile regression.

        Each of the `knots` gets a parabola in the speed, which may bend anew at each of `bends`. It is kept
        only at measured speeds, since it says nothing of others.
        """
        by_ratio = np.searchsorted(speed, np.geomspace(speed[speed > 0][0], speed[-1], 24))
        speeds = np.unique(
            speed.take(np.r_[by_ratio, np.linspace(0, len(speed), 16).astype(int)], mode="clip")
        )
        terms = np.c_[np.vander(speeds / speed[-1], 3), ((speeds[:, None] - bends) / speed[-1]).clip(0) ** 2]
        inputs = np.column_stack([np.interp(speed, speeds, term) / scale for term in terms.T])
        weights = _weights(*_locate(knots, value), inputs, target / scale, share, len(knots))
        rows = tuple(map(tuple, (weights @ terms.T).tolist()))
        return cls(tuple(knots.tolist()), tuple(speeds.tolist()), rows)

    def __call__(self, value: Floats | float, speed: Floats) -> Floats:
        """Return the distance at each pair of a value and a speed."""
        values, speeds, table = self._arrays
        if isinstance(value, float):  # one row will do, which is far quicker
            row, up = _locate(values, value)
            return np.interp(speed, speeds, table[row] * (1 - up) + table[row + 1] * up)
        (row, up), (column, on) = _locate(values, value), _locate(speeds, speed)
        low, high = (table[at, column] * (1 - on) + table[at, column + 1] * on for at in (row, row + 1))
        return np.asarray(low * (1 - up) + high * up)

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        return np.array(self.values), np.array(self.speeds), np.array(self.distances)


def _weights(knot: Integers, up: Floats, inputs: Floats, target: Floats, share: float, knots: int) -> Floats:
    """Return each knot's weights for the inputs. A stop lies the share `up` from its `knot` to the next."""
    from scipy.optimize import minimize
    from scipy.sparse import csr_array

    count, width = inputs.shape
    entries = np.c_[inputs * (1 - up[:, None]), inputs * up[:, None]].ravel()
    columns = (knot[:, None] * width + np.arange(2 * width)).ravel()
    design = csr_array((entries, columns, np.arange(count + 1) * 2 * width), (count, knots * width))
    # Make the bowl round, as for the line, and leave out the directions that no stop speaks for.
    sizes, directions = np.linalg.eigh((design.T @ design).toarray() / count)
    kept = sizes > 1e-12 * sizes[-1]
    rounder = directions[:, kept] / np.sqrt(sizes[kept])
    target = target.clip(-1e3, 1e3)  # a wild stop pulls no harder than a long one, but would swamp the loss

    def loss(point: Floats) -> tuple[float, Floats]:
        miss = target - design @ (rounder @ point)
        size = np.sqrt(miss**2 + ROUNDING**2)
        slope = ((miss / size + 1) / 2 - share) @ design @ rounder
        return float(((miss + size) / 2 - share * miss).mean() / share), -slope / count / share

    start = target.clip(-100, 100) @ design @ rounder / count
    best = minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100, "ftol": 1e-6, "gtol": 1e-3}
    )
    return np.asarray(rounder @ best.x).reshape(knots, width)


def _locate(marks: Floats, points: Floats | float) -> tuple[Integers, Floats]:
    """Return the mark before each point, and the share of the way to the next."""
    position = np.interp(points, marks, np.arange(len(marks)))
    before = np.minimum(position, len(marks) - 2).astype(np.int64)
    return before, np.asarray(position - before)
