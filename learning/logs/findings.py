"""What is found in a log: stops, and orders to stop that are no brake test."""

from dataclasses import dataclass

from brakelab.common.arrays import Floats
from brakelab.learning.logs.turns import Way


@dataclass(frozen=True)
class LoggedStop:
    """One stop, in SI units. The distances, `stop_time` and `way` are None if the robot rolled on."""

    log: str
    time: float  # of the brake command, on the log's clock
    speed: float  # negative in reverse
    distance: float | None  # along the path
    distance_upper: float | None  # from the earliest moment at which the stop may have begun
    stop_time: float | None
    timing_uncertainty: float  # s between the earliest and the latest such moment
    source: str  # "pose", or "wheels" for anything that may depend on them
    traces: dict[str, tuple[Floats, Floats]]  # by sensor: time since the command, and distance since then
    turn_rate: float = 0.0  # positive to the left
    way: Way | None = None
    turns: tuple[Floats, Floats] | None = (
        None  # time and angle since the command, unless the stop is straight
    )


@dataclass(frozen=True)
class Rejection:
    """An order to stop that is no brake test."""

    log: str
    time: float
    reason: str

    def __str__(self) -> str:
        return f"{self.log} at {self.time:.2f} s: {self.reason}"


class NoTestError(Exception):
    """Carries the reason for a rejection."""
