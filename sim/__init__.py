"""A world in PyBullet: the robot, its sensor, a camera, and the one job runner."""

from brakelab.sim.jobs.packing import JobError
from brakelab.sim.measurement import measure
from brakelab.sim.simulator import Simulator, Stop
from brakelab.sim.trace import Samples, Trace

__all__ = ["JobError", "Samples", "Simulator", "Stop", "Trace", "measure"]
