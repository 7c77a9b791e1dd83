"""One stop or drive under way."""

import math
from abc import ABC, abstractmethod
from typing import Literal

from brakelab.common.geometry import Pose, Twist
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.path import Path
from brakelab.sim.robot.state import INSTANT
from brakelab.worlds import Conditions

# `timeout` means that the robot cannot stop, and `unheld` that it cannot drive at the command.
Outcome = Literal["safe", "crash", "tipped", "timeout", "unheld"]


class RunState(ABC):
    """What a drive and its callers know of any run. Each family of steppers adds the state that it moves."""

    def __init__(self, body: Body, conditions: Conditions, wall: float = math.inf) -> None:
        self.body, self.conditions, self.wall = body, conditions, wall  # the wall is m ahead of the start
        self.time = 0.0  # s
        self.accident: Literal["crash", "tipped"] | None = None

    def lasts(self, until: float) -> bool:
        """Whether there is time left before `until`, and no accident."""
        return self.time < until - INSTANT and not self.accident

    @property
    @abstractmethod
    def pose(self) -> Pose:
        """Where the base link's origin is."""

    @property
    @abstractmethod
    def twist(self) -> Twist:
        """How that origin truly moves."""

    @property
    @abstractmethod
    def pace(self) -> float:
        """The speed (m/s) that a stop has to take away."""

    @property
    @abstractmethod
    def at_rest(self) -> bool:
        """Whether the robot stands still."""

    @property
    @abstractmethod
    def distance(self) -> float:
        """The metres that count as the length of the run so far."""

    @property
    @abstractmethod
    def tilt(self) -> float:
        """How near the robot has come to tipping: 0.5 as a side or an end lifts, 1 as it goes over."""

    @property
    @abstractmethod
    def trace(self) -> Path | None:
        """The way that it came, if that is recorded."""
