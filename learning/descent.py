"""Fit the line and the curve by gradient descent.

The squared error depends on the data only through a few means, so one pass over the rows pays for all steps.
"""

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from brakelab.learning.arrays import Floats
from brakelab.learning.errors import InputError
from brakelab.learning.lesson import MAX_STEPS, divergence_message

Speed = TypeVar("Speed", float, Floats)
History = tuple[tuple[int, float], ...]

RATE = 0.25  # on scaled inputs the bowl is round, and this halves the way to the bottom at each step
FLAT = 1e-15  # the size of gradient, relative to the first, at which descent stops
HISTORY_POINTS = 200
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


def descend_line(speed: Floats, distance: Floats) -> Line:
    """Fit the line with no learning rate to choose, in any units."""
    (b, w), mse, steps, history = _fit_polynomial(speed, distance, 1)
    return Line(w, b, mse, steps, history)


def descend_curve(speed: Floats, distance: Floats) -> Curve:
    """Fit the curve in the same way. Stops at only two speeds show no bend, and give the line."""
    (b, w, w2), mse, steps, history = _fit_polynomial(speed, distance, 2)
    return Curve(w2, w, b, mse, steps, history)


def descend_plainly(speed: Floats, distance: Floats, lr: float | None, steps: int | None) -> Line:
    """Take the lesson's steps: from (0, 0), at a fixed rate, on the speeds as they are."""
    lr, steps = LESSON_RATE if lr is None else lr, LESSON_STEPS if steps is None else steps
    if not 1 <= steps <= MAX_STEPS:
        raise InputError(f"`steps` is {steps}. Give a number from 1 to {MAX_STEPS:,}.")
    if not 0 < lr < math.inf:
        raise InputError(f"`lr` is {lr:g}. Give a positive learning rate, such as {LESSON_RATE}.")
    inputs = np.array([np.ones_like(speed), speed])
    limit = 1 / float(np.linalg.eigvalsh(inputs @ inputs.T / len(speed))[-1])
    if lr >= limit:
        raise InputError(divergence_message(lr, limit))
    (b, w), mse, steps, history = _descend(inputs, distance, lr, steps, flat=-1.0)
    settled = mse <= 1.01 * descend_line(speed, distance).mse + 1e-12 * history[0][1]
    return Line(float(w), float(b), mse, steps, history, settled)


def _fit_polynomial(x: Floats, y: Floats, degree: int) -> tuple[list[float], float, int, History]:
    """Descend on inputs scaled to make the bowl round, and return the weights of 1, x and so on."""
    inputs = np.ones((degree + 1, len(x)))
    powers = np.eye(degree + 1)  # each input as a polynomial in x
    for index in range(1, degree + 1):
        # The next input is x times the last, less what the earlier ones already explain, at unit size.
        centre = x.mean()
        inputs[index] = (x - centre) * inputs[index - 1]
        powers[index] = np.roll(powers[index - 1], 1) - centre * powers[index - 1]
        whole = np.linalg.norm(inputs[index])
        shared = inputs[:index] @ inputs[index] / len(x)
        inputs[index] -= shared @ inputs[:index]
        powers[index] -= shared @ powers[:index]
        left = np.linalg.norm(inputs[index])
        scale = math.sqrt(len(x)) / left if left > 1e-6 * whole else 0.0
        inputs[index] *= scale
        powers[index] *= scale
    weights, mse, steps, history = _descend(inputs, y, RATE, 1000, FLAT)
    return (weights @ powers).tolist(), mse, steps, history


def _descend(
    inputs: Floats, y: Floats, lr: float, steps: int, flat: float
) -> tuple[Floats, float, int, History]:
    """Step downhill from zero, until the gradient is `flat` or the steps run out."""
    products, targets = inputs @ inputs.T / len(y), inputs @ y / len(y)
    small = flat * math.hypot(*targets)
    path = np.zeros((steps + 1, len(inputs)))
    for step in range(1, steps + 1):
        half_gradient = products @ path[step - 1] - targets
        path[step] = path[step - 1] - 2 * lr * half_gradient
        if math.hypot(*half_gradient) <= small:
            break
    misses = path[step] @ inputs - y
    mse = float(misses @ misses / len(y))
    # Earlier errors follow from the last one, without the rounding of a difference of large sums.
    shown = np.unique(np.geomspace(1, step + 1, HISTORY_POINTS).round().astype(int)) - 1
    away = path[shown] - path[step]
    errors = mse + ((away @ products + 2 * (products @ path[step] - targets)) * away).sum(axis=1)
    return path[step], mse, step, tuple(zip(shown.tolist(), errors.clip(0).tolist(), strict=True))
