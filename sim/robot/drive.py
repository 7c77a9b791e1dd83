"""The drive takes commands: for one stop, or as a stream."""

import math
from copy import copy
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

from brakelab.common.geometry import STANDSTILL, Pose, Twist
from brakelab.sim.robot.path import Path, recorded
from brakelab.sim.robot.run_state import Outcome, RunState
from brakelab.sim.robot.state import INSTANT, REST
from brakelab.sim.robot.stop_timeout import FIRST_LOOK, LONGEST_STOP, will_not_stop


class Setpoint(NamedTuple):
    """The command in force, and the speed (m/s, along it) up to which the robot may accelerate."""

    twist: Twist
    ceiling: float


HALT = Setpoint(STANDSTILL, 0.0)


class Controller(Protocol):
    """Turns a setpoint into a `WheelCommand`, and has its stepper carry that out."""

    @property
    def run(self) -> RunState:
        """The run that it moves."""

    def follow(self, setpoint: Setpoint, until: float) -> None:
        """Head for a setpoint. It may return before the time `until`, to be called again."""

    def hold(self, until: float) -> None:
        """Keep the speeds that the run began with, until a time."""

    def stop(self, until: float) -> bool:
        """Brake until a time at the latest. Return whether the robot has stopped."""


class Forkable(Controller, Protocol):
    """A controller whose run can go two ways."""

    def fork(self) -> Self:
        """Return one that goes on from here just as this one would."""


AnyController = TypeVar("AnyController", bound=Controller)
AnyForkable = TypeVar("AnyForkable", bound=Forkable)


class Drive(Generic[AnyController]):
    """A command takes effect after the brake's latency. Meanwhile the robot speeds up no further than it.

    The `first` command is in force from the start.
    """

    def __init__(self, controller: AnyController, first: Twist = STANDSTILL) -> None:
        self.controller, self.run = controller, controller.run
        self._latest, self.setpoint = first, HALT
        if any(first):  # however slight a turn the robot starts in, a long stop carries it sideways
            true = self._true(first)
            self._latest = twist = true if true.turn else true._replace(turn=first.turn)
            self.setpoint = Setpoint(twist, abs(twist.velocity))
        self.waiting: list[tuple[float, Twist]] = []  # the commands not yet in force, each after its time

    def command(self, speed: float, turn_rate: float = 0.0, sideways_speed: float = 0.0) -> None:
        """Ask for a speed (m/s, negative in reverse), a turn rate (rad/s) and a speed to the left."""
        self.send(Twist(speed, sideways_speed, turn_rate))

    def send(self, command: Twist) -> None:
        """Ask for a twist, from now on."""
        if command.sideways and not self.run.body.holonomic:
            command = command._replace(sideways=0.0)
        if (twist := self._true(command)) != self._latest:
            self._latest = twist
            self.waiting.append((self.run.time + self.run.conditions.latency, twist))
            self._aim_at(self.setpoint.twist)

    def _true(self, command: Twist) -> Twist:
        """Return what a command means to a robot whose speedometer errs. Less than `REST` is nothing."""
        (ahead, sideways, turn), scale = command, 1 + self.run.conditions.speed_error
        turn *= scale if self.run.body.steers else 1  # its steering sets the arc, whatever the speed
        return Twist(
            ahead * scale if abs(ahead) > REST else 0.0,
            sideways * scale if abs(sideways) > REST else 0.0,
            turn if abs(turn) * self.run.body.radius > REST else 0.0,
        )

    def advance(self, until: float) -> None:
        """Follow the commands up to a time (s), or to an accident."""
        run, waiting = self.run, self.waiting
        while run.lasts(until):
            while waiting and waiting[0][0] <= run.time + INSTANT:
                self._aim_at(waiting.pop(0)[1])
            self.controller.follow(self.setpoint, min(until, waiting[0][0]) if waiting else until)

    def _aim_at(self, twist: Twist) -> None:
        ceiling = speed = abs(twist.velocity)
        for _, later in self.waiting if speed else ():
            ceiling = min(
                ceiling, later.ahead * (twist.ahead / speed) + later.sideways * (twist.sideways / speed)
            )
        self.setpoint = Setpoint(twist, max(ceiling, 0.0))

    def brake_to_rest(self) -> Outcome:
        """Make the stop that is commanded at the start of the run: wait out the latency, and then brake."""
        run, window = self.run, FIRST_LOOK
        self.controller.hold(run.conditions.latency)
        while run.lasts(LONGEST_STOP):
            before = run.pace
            if self.controller.stop(min(run.time + window, LONGEST_STOP)):
                return run.accident or "safe"
            if run.wall == math.inf and will_not_stop(run.conditions, run.time, window, before, run.pace):
                break
            window *= 2
        return run.accident or "timeout"

    def fork(self: "Drive[AnyForkable]") -> "Drive[AnyForkable]":
        """Return a drive that goes on from here just as this one would. Forking it again resumes it."""
        fork = copy(self)
        fork.controller, fork.waiting = self.controller.fork(), [*self.waiting]
        fork.run = fork.controller.run
        return fork

    @property
    def parked(self) -> bool:
        """Whether the robot is at rest and told to stay so."""
        return self._latest == STANDSTILL and self.run.at_rest

    @property
    def time(self) -> float:
        """The seconds since the start."""
        return self.run.time

    @property
    def pose(self) -> Pose:
        """Where the base link's origin is."""
        return self.run.pose

    @property
    def path(self) -> Path:
        """The way that it came."""
        return recorded(self.run.trace)

    @property
    def speed(self) -> float:
        """The origin's true speed ahead, in m/s."""
        return self.run.twist.ahead

    @property
    def turn_rate(self) -> float:
        """The body's true turn rate, in rad/s."""
        return self.run.twist.turn

    @property
    def tipped(self) -> bool:
        """Whether it has fallen over, which ends the run."""
        return self.run.accident == "tipped"
