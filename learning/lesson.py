"""The lesson: fit a line to a robot's stops by gradient descent, in plain Python.

The model is `distance = w * speed + b`. `data` is a list or an array of (speed, distance) pairs.
"""

import math
import warnings
from collections.abc import Collection, Sequence
from typing import Any

from brakelab.common.errors import InputError

Pairs = Collection[Sequence[float]] | Collection[Any]  # the second admits the rows of an array

# (speed in m/s, distance in m)
STOP_DATA = [
    (0.2, 0.27),
    (0.4, 0.40),
    (0.5, 0.45),
    (0.6, 0.57),
    (0.8, 0.70),
    (1.0, 0.86),
    (1.1, 0.95),
    (1.2, 1.05),
    (1.4, 1.18),
    (1.5, 1.30),
    (1.6, 1.36),
    (1.8, 1.55),
    (2.0, 1.70),
]
SPEEDS = [step / 20 for step in range(61)]  # 0, 0.05 ... 3.00 m/s
ROUNDING = 1e-9  # m: in floating point, 0.7 + 0.2 is not quite 0.9
MAX_STEPS = 1_000_000


def predict(w: float, b: float, speed: float) -> float:
    """Return the stopping distance that the line expects at this speed."""
    return w * speed + b


def mse(w: float, b: float, data: Pairs) -> float:
    """Return the mean squared error: square each miss, then take the average."""
    average = 0.0
    for speed, distance in _numbers(data):
        miss = predict(w, b, speed) - distance
        average += miss * miss / len(data)
    return average


def gradients(w: float, b: float, data: Pairs) -> tuple[float, float]:
    """Return how steeply the error rises as `w` grows, and as `b` grows."""
    dw = db = 0.0
    for speed, distance in _numbers(data):
        miss = predict(w, b, speed) - distance
        dw += 2 * miss * speed
        db += 2 * miss
    return dw / len(data), db / len(data)


def fit_line(data: Pairs, lr: float = 0.1, steps: int = 2000) -> tuple[float, float, list[float]]:
    """Start from (0, 0) and step downhill. Return `w`, `b` and the error after each step.

    With too large a learning rate `lr` the error grows. That gives a warning, and a history to watch,
    which ends early if the error overflows.
    """
    if lr >= largest_stable_rate(data):
        warnings.warn(divergence_message(lr, largest_stable_rate(data)), RuntimeWarning, stacklevel=2)
    w = b = 0.0
    history = []
    for _ in range(steps):
        dw, db = gradients(w, b, data)
        w -= lr * dw
        b -= lr * db
        history.append(mse(w, b, data))
        if math.isinf(history[-1]):
            break
    return w, b, history


def fit_line_until(data: Pairs, lr: float = 0.1, tol: float = 1e-9) -> tuple[float, float, int]:
    """Step downhill until a step gains less than `tol`. Return `w`, `b` and the number of steps."""
    # A step that makes the error grow also "gains less than tol", so rule that out first.
    if not 0 < lr < largest_stable_rate(data):
        raise InputError(divergence_message(lr, largest_stable_rate(data)))
    w = b = 0.0
    error = mse(w, b, data)
    for step in range(1, MAX_STEPS + 1):
        dw, db = gradients(w, b, data)
        w -= lr * dw
        b -= lr * db
        before, error = error, mse(w, b, data)
        if before - error < tol:
            return w, b, step
    raise InputError(f"Each step still gains over {tol:g} after {MAX_STEPS:,} steps. Raise tol or lr.")


def max_safe_speed(w: float, b: float, free_distance: float, margin: float = 0.2) -> float:
    """Return the fastest of 0, 0.05 ... 3.00 m/s whose predicted stop, plus the margin, fits. Else 0."""
    for speed in reversed(SPEEDS):
        if predict(w, b, speed) + margin <= free_distance + ROUNDING:
            return speed
    return 0.0


def largest_stable_rate(data: Pairs) -> float:
    """Return the learning rate from which each step overshoots the valley by more than it gained."""
    speeds = [speed for speed, _ in _numbers(data)]
    mean = sum(speeds) / len(speeds)
    mean_square = sum(speed * speed for speed in speeds) / len(speeds)
    # Half the curvature of the bowl of errors, in the direction where it is steepest.
    steepest = (mean_square + 1) / 2 + math.hypot((mean_square - 1) / 2, mean)
    return 1 / steepest


def divergence_message(lr: float, limit: float) -> str:
    """Say that descent diverges at this rate, and name a rate that works."""
    return (
        f"Gradient descent diverged: the learning rate {lr:g} is not between 0 and {limit:.4g}, "
        f"the largest stable rate for these data. Try {limit / 2:.1g}."
    )


def _numbers(data: Pairs) -> list[tuple[float, float]]:
    pairs = [(float(speed), float(distance)) for speed, distance in data]
    if not pairs:
        raise InputError("The data are empty. Give a list of (speed, distance) pairs.")
    for speed, distance in pairs:
        if not (math.isfinite(speed) and math.isfinite(distance)):
            raise InputError(f"The pair ({speed}, {distance}) is not two finite numbers. Leave it out.")
    return pairs
