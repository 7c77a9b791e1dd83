"""Homework: teach a robot when to brake.

A robot slides after it brakes. Fit the line  distance = w * speed + b  to its stops, then use the
line to choose a speed that keeps the robot off the wall.

Write the five functions in order. In each, put your code in place of `raise NotImplementedError`.
Run this file with Python to see your marks. Stuck? There are hints below the last function.

Marking hides what your functions print. To try one, call it below: print(predict(2, 1, 3))
"""

from brakelab.learning.lesson import STOP_DATA  # noqa: F401

Data = list[tuple[float, float]]


def predict(w: float, b: float, speed: float) -> float:
    """Return the stopping distance that the line with slope w and intercept b expects at this speed.

    >>> predict(2, 1, 3)
    7
    """
    raise NotImplementedError


def mse(w: float, b: float, data: Data) -> float:
    """Return the line's mean squared error on data, a list of (speed, distance) pairs.

    >>> mse(0, 0, [(1, 1), (2, 3)])
    5.0
    >>> round(mse(1, 0, STOP_DATA), 6)
    0.029338
    """
    raise NotImplementedError


def gradients(w: float, b: float, data: Data) -> tuple[float, float]:
    """Return (dw, db): how steeply the mean squared error rises as w grows, and as b grows.

    >>> gradients(0, 0, [(1, 1), (2, 3)])
    (-7.0, -4.0)
    """
    raise NotImplementedError


def fit_line(data: Data, lr: float = 0.1, steps: int = 2000) -> tuple[float, float, list[float]]:
    """Start at w = 0 and b = 0, and take `steps` steps downhill with the learning rate lr.

    Return (w, b, history), where history lists the mean squared error after each step.

    >>> w, b, history = fit_line(STOP_DATA)
    >>> round(w, 4), round(b, 4)
    (0.8095, 0.0712)
    >>> len(history), round(history[0], 4)
    (2000, 0.3259)
    """
    raise NotImplementedError


def max_safe_speed(w: float, b: float, free_distance: float, margin: float = 0.2) -> float:
    """Return the fastest of 0, 0.05, 0.10 ... 3.00 m/s that is safe, or 0.0 if none is.

    A speed is safe if its predicted distance plus the margin is at most free_distance.

    >>> max_safe_speed(0.81, 0.07, 1.0)
    0.9
    >>> max_safe_speed(1, 0, 0.1)
    0.0
    """
    raise NotImplementedError


# HINTS. Each gives away more than the last, so read one, then try again.
#
# predict
#   Hint 1: The slope says how much distance each 1 m/s adds. The intercept is the distance at speed 0.
#   Hint 2: You need one multiplication and one addition.
#   Hint 3: Multiply w by the speed, add b, and return the result.
#
# mse
#   Hint 1: Read the name backwards: find each error, square it, take the mean.
#   Hint 2: `for speed, distance in data:` visits each stop. Its miss is the prediction minus the distance.
#   Hint 3: Start a total at 0 and add miss ** 2 for each stop. After the loop, divide by len(data).
#
# gradients
#   Hint 1: When a miss grows a little, its square grows 2 * miss times as much.
#   Hint 2: Raising b by 1 raises every miss by 1. Raising w by 1 raises each miss by that stop's speed.
#   Hint 3: dw is the mean of 2 * miss * speed, and db is the mean of 2 * miss.
#
# fit_line
#   Hint 1: The gradients point uphill, and you want to go down.
#   Hint 2: In each step, find both gradients first, then move w and b, then record the error.
#   Hint 3: Subtract lr * dw from w and lr * db from b. Then append mse(w, b, data) to the history.
#
# max_safe_speed
#   Hint 1: There are only 61 speeds. Try them all, and remember the fastest that is safe.
#   Hint 2: `for i in range(61):` with `speed = round(i * 0.05, 2)` visits each.
#   Hint 3: Start with best = 0.0. Where predict(w, b, speed) + margin <= free_distance + 1e-9, set best
#           to that speed. The 1e-9 is there because a computer's decimals are slightly off.
