"""Tables and logs in, models and speed limits out."""

from brakelab.learning.advice import Advice, safe_speeds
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
from brakelab.learning.limits import Limits
from brakelab.learning.model import Model, fit
from brakelab.learning.reader import read_table
from brakelab.learning.stops import Evidence, Stops, read_stops
from brakelab.learning.tables import Table

__all__ = [
    "STOP_DATA",
    "Advice",
    "Evidence",
    "InputError",
    "Limits",
    "Model",
    "Stops",
    "Table",
    "fit",
    "fit_line",
    "fit_line_until",
    "gradients",
    "max_safe_speed",
    "mse",
    "predict",
    "read_stops",
    "read_table",
    "safe_speeds",
]
