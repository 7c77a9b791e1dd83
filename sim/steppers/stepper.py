"""What every way through time offers."""

from typing import Protocol, TypeVar

from brakelab.sim.robot.run_state import RunState
from brakelab.sim.robot.wheel_command import WheelCommand

Run_contra = TypeVar("Run_contra", bound=RunState, contravariant=True)


class Stepper(Protocol[Run_contra]):
    """Moves a run on, by what the engine answers."""

    timestep: float | None  # s of its plain steps. None if it chooses its own, and may take short cuts

    def advance(self, run: Run_contra, command: WheelCommand, until: float) -> None:
        """Move on until the command is carried out, there is an accident, or the time is `until`."""
