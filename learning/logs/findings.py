"""What is found in a log: stops, and orders to stop that are no brake test."""

from dataclasses import dataclass, field

from brakelab.common.arrays import Floats
from brakelab.learning.logs.turns import Way

Samples = tuple[Floats, Floats]  # the time since the command, and a value at each


@dataclass(frozen=True)
class LoggedStop:
    """One stop, in SI units. The distances, `stop_time` and `way` are None if the robot rolled on."""

    log: str
    time: float  # of the brake command, on the log's clock
    speed: float  # negative in reverse
    turn_rate: float  # positive to the left
    timing_uncertainty: float  # s between the earliest and the latest moment at which the stop may have begun
    sideways_speed: float = 0.0  # positive to the left
    distance: float | None = None  # along the path
    distance_upper: float | None = None  # from the earliest such moment
    stop_time: float | None = None
    source: str = "wheels"  # or "pose", if nothing of it may depend on the wheels
    traces: dict[str, Samples] = field(default_factory=dict)  # by sensor: the distance since the command
    way: Way | None = None
    turns: Samples | None = None  # the angle since the command, unless the stop is straight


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
