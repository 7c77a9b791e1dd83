import brakelab.common.errors

from .measurement import measure as measure
from .robot.path import Path as Path
from .robot.path import Samples as Samples
from .robot.urdf.declared import load_described as load_described
from .simulator import Simulator as Simulator
from .simulator import Stop as Stop

JobError = brakelab.common.errors.JobError
