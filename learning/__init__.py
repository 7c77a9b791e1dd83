"""Tables and logs in, models and speed limits out. `agent`, `app` and users call it.

To learn how a line is fitted, read `lesson` and then `descent`.
"""

from brakelab.learning.advice import Advice, safe_speeds
from brakelab.learning.bound.limits import Limits
from brakelab.learning.errors import InputError
from brakelab.learning.export.clearance import Clearance
from brakelab.learning.export.footprint import Footprint
from brakelab.learning.export.limit_files import export_nav2, export_table, speed_table
from brakelab.learning.export.nav2 import Nav2Robot
from brakelab.learning.lesson import (
    STOP_DATA,
    fit_line,
    fit_line_until,
    gradients,
    max_safe_speed,
    mse,
    predict,
)
from brakelab.learning.logs.bags import Topics
from brakelab.learning.logs.extraction import Extraction, extract
from brakelab.learning.logs.log_tables import LogColumns
from brakelab.learning.model import Model, fit
from brakelab.learning.stops.evidence import Evidence
from brakelab.learning.stops.measured import Stops, read_stops
from brakelab.learning.tables.named_columns import Table
from brakelab.learning.tables.reader import read_table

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
