"""The terms 1, x and x², made independent of each other over some points.

In such terms the bowl of squared errors is round, and a weight takes one pass over the rows.
"""

import math
from dataclasses import dataclass

import numpy as np

from brakelab.common.arrays import Floats

FAINT = 1e-12  # of its mean square: a bend with no more than this of its own is left out


@dataclass(frozen=True)
class Terms:
    """Up to `degree`: 1, the line `t = slope·(x - centre)`, and the bend `bend·(t² - skew·t - 1)`."""

    degree: int
    centre: float
    slope: float
    skew: float = 0.0
    bend: float = 0.0

    @classmethod
    def over(cls, x: Floats, degree: int) -> tuple["Terms", Floats]:
        """Return the terms, and a row of each at these points. It has a mean square of 1, or is all 0."""
        count, rows = len(x), np.empty((degree + 1, len(x)))
        rows[0], centre = 1, float(x.sum()) / count
        line = np.subtract(x, centre, out=rows[1])
        spread = math.sqrt(line @ line / count)
        slope = 1 / spread if spread > 1e-14 * abs(centre) else 0.0
        line *= slope
        if degree == 1:
            return cls(degree, centre, slope), rows
        curve = np.square(line, out=rows[2])
        whole, skew = curve @ curve / count, float(curve @ line) / count
        np.subtract(line, skew, out=curve)
        curve *= line
        curve -= 1
        own = curve @ curve / count
        bend = 1 / math.sqrt(own) if own > FAINT * whole > 0 else 0.0
        curve *= bend
        return cls(degree, centre, slope, skew, bend), rows

    @property
    def powers(self) -> Floats:
        """Each of the three terms as weights of 1, x and x²."""
        line = np.array([-self.centre * self.slope, self.slope, 0])
        curve = np.convolve(line, line)[:3] - self.skew * line - (1, 0, 0)
        return np.array([(1, 0, 0), line, self.bend * curve])

    def at(self, x: Floats) -> Floats:
        """Return the terms at any points, along a new last axis."""
        terms = np.ones((*x.shape, self.degree + 1))
        terms[..., 1] = line = (x - self.centre) * self.slope
        if self.degree == 2:
            terms[..., 2] = self.bend * ((line - self.skew) * line - 1)
        return terms


def least_squares(rows: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return the best weights for the rows of some `Terms`, and how far each y lies above their sum."""
    weights = rows @ y / len(y)
    fitted = weights @ rows
    return weights, np.subtract(y, fitted, out=fitted)


def mean_products(rows: Floats) -> Floats:
    """Return the mean product of each pair of a few long rows. A matrix product takes far longer."""
    products = np.empty((len(rows), len(rows)))
    for first, row in enumerate(rows):
        for second in range(first + 1):
            products[first, second] = products[second, first] = row @ rows[second]
    return products / len(rows[0])
