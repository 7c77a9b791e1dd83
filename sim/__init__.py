"""Stops in PyBullet, which nothing else touches. `agent`, `app` and users call it. Start at `simulator`."""

from brakelab.common.errors import JobError
from brakelab.sim.measurement import measure
from brakelab.sim.simulator import Simulator, Stop
from brakelab.sim.trace import Samples, Trace

__all__ = ["JobError", "Samples", "Simulator", "Stop", "Trace", "measure"]
