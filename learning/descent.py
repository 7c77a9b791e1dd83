"""Fit the line and the curve by gradient descent.

The squared error depends on the data only through a few means, so one pass over the rows pays for all steps.
"""

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.learning.lesson import MAX_STEPS, divergence_message
from brakelab.learning.polynomials import Terms, mean_products

Speed = TypeVar("Speed", float, Floats)
History = tuple[tuple[int, float], ...]

RATE = 0.25  # on scaled inputs the bowl is round, and this halves the way to the bottom at each step
FLAT = 1e-15  # the size of gradient, relative to the first, at which descent stops
HISTORY_SPACING = np.linspace(0, 1, 200)  # the steps that are kept, on a log scale
LESSON_RATE, LESSON_STEPS = 0.1, 2000


@dataclass(frozen=True)
class Line:
    """`distance = w·speed + b`, with its mean squared error, and (step, error) pairs from its descent.

    It is not `settled` if descent ended while the error was still more than 1% above the least.
    """

    w: float
    b: float
    mse: float
    steps: int
    history: History
    settled: bool = True

    def __call__(self, speed: Speed) -> Speed:
        """Predict the distance in m at a speed in m/s."""
        return self.w * speed + self.b


@dataclass(frozen=True)
class Curve:
    """`distance = w2·speed² + w·speed + b`, with its mean squared error and history as for `Line`."""

    w2: float
    w: float
    b: float
    mse: float
    steps: int
    history: History

    def __call__(self, speed: Speed) -> Speed:
        """Predict the distance in m at a speed in m/s."""
        return (self.w2 * speed + self.w) * speed + self.b


def descend(speed: Floats, distance: Floats) -> tuple[Line, Curve]:
    """Fit the line and the curve with no learning rate to choose, in any units.

    Stops at only two speeds show no bend, and their curve is the line.
    """
    terms, inputs = Terms.over(speed, 2)
    products, targets = mean_products(inputs), inputs @ distance / len(speed)
    line, curve = (_steps(products[:size, :size], targets[:size], RATE, 1000, FLAT) for size in (2, 3))
    least = _error(inputs, distance, curve[-1])
    errors = _errors(np.c_[line, np.zeros(len(line))], curve[-1], least, products, targets)
    b, w = (line[-1] @ terms.powers[:2, :2]).tolist()
    b2, w1, w2 = (curve[-1] @ terms.powers).tolist()
    history = _errors(curve, curve[-1], least, products, targets)
    return Line(w, b, errors[-1][1], len(line) - 1, errors), Curve(w2, w1, b2, least, len(curve) - 1, history)


def descend_plainly(speed: Floats, distance: Floats, lr: float | None, steps: int | None) -> Line:
    """Take the lesson's steps: from (0, 0), at a fixed rate, on the speeds as they are."""
    lr, steps = LESSON_RATE if lr is None else lr, LESSON_STEPS if steps is None else steps
    if not 1 <= steps <= MAX_STEPS:
        raise InputError(f"`steps` is {steps}. Give a number from 1 to {MAX_STEPS:,}.")
    if not 0 < lr < math.inf:
        raise InputError(f"`lr` is {lr:g}. Give a positive learning rate, such as {LESSON_RATE}.")
    inputs = np.array([np.ones_like(speed), speed])
    products, targets = mean_products(inputs), inputs @ distance / len(speed)
    limit = 1 / float(np.linalg.eigvalsh(products)[-1])
    if lr >= limit:
        raise InputError(divergence_message(lr, limit))
    path = _steps(products, targets, lr, steps, flat=-1.0)
    (b, w), mse = path[-1].tolist(), _error(inputs, distance, path[-1])
    history = _errors(path, path[-1], mse, products, targets)
    settled = mse <= 1.01 * descend(speed, distance)[0].mse + 1e-12 * history[0][1]
    return Line(w, b, mse, len(path) - 1, history, settled)


def _steps(products: Floats, targets: Floats, lr: float, steps: int, flat: float) -> Floats:
    """Step downhill from zero, until the gradient is `flat` or the steps run out. Return the whole path."""
    small = flat * math.hypot(*targets)
    path = np.zeros((steps + 1, len(targets)))
    weights = path[0]
    for step in range(1, steps + 1):
        half_gradient = products.dot(weights) - targets
        path[step] = weights = weights - 2 * lr * half_gradient
        if math.hypot(*half_gradient.tolist()) <= small:
            break
    return path[: step + 1]


def _error(inputs: Floats, y: Floats, weights: Floats) -> float:
    misses = weights @ inputs
    misses -= y
    return float(misses @ misses / len(y))


def _errors(path: Floats, known: Floats, error: float, products: Floats, targets: Floats) -> History:
    """Return errors along a path from the `error` at `known` weights. A difference of large sums is rough."""
    shown = sorted(set((len(path) ** HISTORY_SPACING).round().astype(int).tolist()))
    away = path[np.subtract(shown, 1)] - known
    errors = error + ((away @ products + 2 * (products @ known - targets)) * away).sum(axis=1)
    return tuple(zip([each - 1 for each in shown], errors.clip(0).tolist(), strict=True))
