"""Tables and logs in, models and speed limits out."""

from brakelab.learning.errors import InputError
from brakelab.learning.lesson import (
    STOP_DATA,
    fit_line,
    fit_line_until,
    gradients,
    max_safe_speed,
    mse,
    predict,
)

__all__ = [
    "STOP_DATA",
    "InputError",
    "fit_line",
    "fit_line_until",
    "gradients",
    "max_safe_speed",
    "mse",
    "predict",
]
