"""The usual mistakes, each as the advice to give and a function that makes the mistake."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from brakelab.app.homework.exercises import Data
from brakelab.learning.lesson import STOP_DATA, gradients, max_safe_speed, mse, predict


def _misses(w: float, b: float, data: Data) -> list[float]:
    return [predict(w, b, speed) - distance for speed, distance in data]


def _gradients_times(dw_factor: float, db_factor: float, w: float, b: float, data: Data) -> tuple[float, ...]:
    dw, db = gradients(w, b, data)
    return dw * dw_factor, db * db_factor


def _gradients_of(stops: slice, w: float, b: float, data: Data) -> tuple[float, ...]:
    return _gradients_times(1 / len(data), 1 / len(data), w, b, data[stops])


def _descend(slip: str, data: Data, lr: float = 0.1, steps: int = 2000) -> tuple[float, float, list[float]]:
    """Descend as `fit_line` does, but for one slip."""
    rate = {"uphill": -lr, "no rate": 1.0, "fixed rate": 0.1}.get(slip, lr)
    data = STOP_DATA if slip == "fixed data" else data
    counts = {"extra step": steps + 1, "step short": steps - 1, "one step": 1, "fixed steps": 2000}
    w = b = 0.0
    errors = [mse(w, b, data)]
    for _ in range(counts.get(slip, steps)):
        dw, db = gradients(0, 0, data) if slip == "stale" else gradients(w, b, data)
        w -= rate * dw
        if slip == "one at a time":
            db = gradients(w, b, data)[1]
        b -= 0 if slip == "b stays" else rate * db
        errors.append(mse(w, b, data))
    return w, b, {"early": errors[:-1], "with start": errors, "last only": errors[-1:]}.get(slip, errors[1:])


def _with_margin(
    used: Callable[[float], float], w: float, b: float, free: float, margin: float = 0.2
) -> float:
    return max_safe_speed(w, b, free, used(margin))


def _unrounded(w: float, b: float, free: float, margin: float = 0.2) -> float:
    return (free - margin - b) / w


def _strictly(w: float, b: float, free: float, margin: float = 0.2) -> float:
    return max_safe_speed(w, b, free - 1e-6, margin)


FIXED_DATA = "It always uses STOP_DATA. Use `data`."
FIRST_ONLY = "Only the first stop counts. Is `return` inside the loop?"
LAST_ONLY = "Only the last stop counts. Add to the total with +=."
ROUNDING_TIP = (
    "Tip: a computer's decimals are slightly off, so a speed that fits exactly can be missed. "
    "Allow 1e-9 more in the comparison."
)

MISTAKES: dict[str, dict[str, Callable[..., Any]]] = {
    "predict": {
        "The intercept b is missing.": lambda w, b, speed: w * speed,
        "w and b are swapped: w multiplies the speed.": lambda w, b, speed: b * speed + w,
        "b is subtracted. Add it.": lambda w, b, speed: w * speed - b,
        "b is added before the multiplication. Add it after.": lambda w, b, speed: w * (speed + b),
    },
    "mse": {
        "That is the sum, not the mean: divide by len(data).": lambda w, b, data: mse(w, b, data) * len(data),
        "The misses are not squared.": lambda w, b, data: sum(_misses(w, b, data)) / len(data),
        "miss * 2 doubles it. Square it with miss ** 2.": lambda w, b, data: (
            2 * sum(_misses(w, b, data)) / len(data)
        ),
        "In Python, ^ is not a power. Square with miss ** 2.": lambda w, b, data: (
            sum(int(miss) ^ 2 for miss in _misses(w, b, data)) / len(data)
        ),
        "Square each miss; do not take its absolute value.": lambda w, b, data: (
            sum(map(abs, _misses(w, b, data))) / len(data)
        ),
        "Square each miss before adding, not after.": lambda w, b, data: (
            (sum(_misses(w, b, data)) / len(data)) ** 2
        ),
        "That is the RMSE: leave out the square root.": lambda w, b, data: math.sqrt(mse(w, b, data)),
        FIRST_ONLY: lambda w, b, data: mse(w, b, data[:1]) / len(data),
        LAST_ONLY: lambda w, b, data: mse(w, b, data[-1:]) / len(data),
        "Each pair is (speed, distance), in that order.": lambda w, b, data: mse(
            w, b, [(distance, speed) for speed, distance in data]
        ),
        "Call predict with w, b and the speed, in that order.": lambda w, b, data: mse(b, w, data),
        FIXED_DATA: lambda w, b, data: mse(w, b, STOP_DATA),
        "Not every list has 13 stops: divide by len(data).": lambda w, b, data: (
            mse(w, b, data) * len(data) / len(STOP_DATA)
        ),
    },
    "gradients": {
        "The factor 2 is missing: the slope of miss ** 2 is 2 * miss.": partial(_gradients_times, 0.5, 0.5),
        "The factor 2 is missing from dw.": partial(_gradients_times, 0.5, 1),
        "The factor 2 is missing from db.": partial(_gradients_times, 1, 0.5),
        "The signs are flipped, so descent would step uphill: a miss is prediction minus distance.": partial(
            _gradients_times, -1, -1
        ),
        "That is the sum, not the mean: divide by len(data).": lambda w, b, data: _gradients_times(
            len(data), len(data), w, b, data
        ),
        "They are swapped: return dw first, then db.": lambda w, b, data: gradients(w, b, data)[::-1],
        "In dw, multiply each miss by its speed.": lambda w, b, data: [gradients(w, b, data)[1]] * 2,
        "In db, do not multiply by the speed.": lambda w, b, data: [gradients(w, b, data)[0]] * 2,
        FIRST_ONLY: partial(_gradients_of, slice(1)),
        LAST_ONLY: partial(_gradients_of, slice(-1, None)),
        FIXED_DATA: lambda w, b, data: gradients(w, b, STOP_DATA),
    },
    "fit_line": {
        advice: partial(_descend, slip)
        for slip, advice in {
            "uphill": "You are stepping uphill. Subtract lr times the gradient; do not add it.",
            "early": "The history is recorded too early. Append the error after the step, not before.",
            "with start": "The history starts too early: leave out the error before the first step.",
            "last only": "The history has only the last error. Append inside the loop.",
            "no rate": "The learning rate is missing: multiply each gradient by lr.",
            "fixed rate": "The learning rate is always 0.1. Use lr.",
            "fixed steps": "The loop always takes 2000 steps. Use `steps`.",
            "fixed data": FIXED_DATA,
            "one at a time": "w moves before db is found. Find both gradients first, then move both.",
            "stale": "The gradients never change. Find them again inside the loop.",
            "b stays": "b never moves. Step it as you step w.",
            "extra step": "The loop takes one step too many.",
            "step short": "The loop takes one step too few.",
            "one step": "Only one step is taken. Is `return` inside the loop?",
        }.items()
    },
    "max_safe_speed": {
        "The margin is forgotten. Add it to the prediction.": partial(_with_margin, lambda margin: 0),
        "The margin is on the wrong side. Add it.": partial(_with_margin, lambda margin: -margin),
        "The margin is always 0.2. Use `margin`.": partial(_with_margin, lambda margin: 0.2),
        "That is one step too fast, and not safe. Round down, never up.": lambda *line_and_room: (
            max_safe_speed(*line_and_room) + 0.05
        ),
        "The answer has to be one of 0, 0.05, 0.10 ... 3.00.": _unrounded,
        "A speed that fits exactly is safe: use <=, and allow 1e-9 for rounding.": _strictly,
        "That is the predicted distance. Return the speed.": lambda w, b, *room: predict(
            w, b, max_safe_speed(w, b, *room)
        ),
        "That is the slowest safe speed. Keep looking for the fastest.": lambda *_: 0.0,
        "The speeds go up to 3.00 inclusive, so there are 61.": lambda *line_and_room: min(
            max_safe_speed(*line_and_room), 2.95
        ),
        ROUNDING_TIP: _strictly,
    },
}
