"""Tables and logs in, models and speed limits out."""

from brakelab.learning.advice import Advice, safe_speeds
from brakelab.learning.bags import Topics
from brakelab.learning.clearance import Clearance
from brakelab.learning.errors import InputError
from brakelab.learning.evidence import Evidence
from brakelab.learning.export import export_nav2, export_table, speed_table
from brakelab.learning.extraction import Extraction, extract
from brakelab.learning.footprint import Footprint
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
from brakelab.learning.log_tables import LogColumns
from brakelab.learning.model import Model, fit
from brakelab.learning.nav2 import Nav2Robot
from brakelab.learning.reader import read_table
from brakelab.learning.stops import Stops, read_stops
from brakelab.learning.tables import Table

__all__ = [
    "STOP_DATA",
    "Advice",
    "Clearance",
    "Evidence",
    "Extraction",
    "Footprint",
    "InputError",
    "Limits",
    "LogColumns",
    "Model",
    "Nav2Robot",
    "Stops",
    "Table",
    "Topics",
    "export_nav2",
    "export_table",
    "extract",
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
    "speed_table",
]
