import brakelab.common.errors

from .advice import Advice as Advice
from .advice import safe_speeds as safe_speeds
from .bound.limits import Limits as Limits
from .export.clearance import Clearance as Clearance
from .export.footprint import Footprint as Footprint
from .export.limit_files import export_nav2 as export_nav2
from .export.limit_files import export_table as export_table
from .export.limit_files import speed_table as speed_table
from .export.nav2 import Nav2Zones as Nav2Zones
from .export.nav2 import nav2_zones as nav2_zones
from .export.nav2_robot import Nav2Robot as Nav2Robot
from .lesson import STOP_DATA as STOP_DATA
from .lesson import fit_line as fit_line
from .lesson import fit_line_until as fit_line_until
from .lesson import gradients as gradients
from .lesson import max_safe_speed as max_safe_speed
from .lesson import mse as mse
from .lesson import predict as predict
from .logs.extraction import Extraction as Extraction
from .logs.extraction import extract as extract
from .model import Model as Model
from .model import fit as fit
from .recordings.channels import LogColumns as LogColumns
from .recordings.topic_roles import Topics as Topics
from .stops.evidence import Evidence as Evidence
from .stops.measured import Stops as Stops
from .stops.measured import read_stops as read_stops
from .stops.turning_columns import TurningStops as TurningStops
from .sweeps.swept_areas import SweptAreas as SweptAreas
from .tables.named_columns import Table as Table
from .tables.reader import read_table as read_table

InputError = brakelab.common.errors.InputError
