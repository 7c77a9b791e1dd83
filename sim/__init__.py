"""Stops in PyBullet, which nothing else touches. `agent`, `app` and users call it. Start at `simulator`."""

from brakelab.common.errors import JobError
from brakelab.sim.measurement import measure
from brakelab.sim.robot.path import Path, Samples
from brakelab.sim.simulator import Simulator, Stop

__all__ = ["JobError", "Path", "Samples", "Simulator", "Stop", "measure"]
