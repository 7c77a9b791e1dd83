"""Simulated runs on an open floor. Trials that send the same commands share one."""

import cmath
import math
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import ORIGIN, Pose
from brakelab.ros.nav2.zones import Points
from brakelab.sim import Simulator
from brakelab.sim.robot.drive import Drive
from brakelab.sim.simulator import UnheldTurnError
from brakelab.sim.steppers.turning.speed_control import SpeedControl
from brakelab.worlds import Conditions

Command = tuple[float, float]  # m/s and rad/s
HALT: Command = (0.0, 0.0)
STRIDES_TO_START = 4  # the work of finding a steady turn
HALTING_STEPS = 200
OFF_CENTRE = 1e-4  # m by which the weight of a symmetric robot may lie to one side


def compose(base: Pose, pose: Pose) -> Pose:
    """Return a pose that is given in the frame of `base`, in the frame that `base` is given in."""
    place = complex(base.x, base.y) + complex(pose.x, pose.y) * cmath.rect(1, base.heading)
    return Pose(place.real, place.imag, base.heading + pose.heading)


def seen_from(pose: Pose, place: complex) -> complex:
    """Return a place in the robot's frame at a pose."""
    return (place - complex(pose.x, pose.y)) * cmath.rect(1, -pose.heading)


def relative(base: Pose, pose: Pose) -> Pose:
    """Return a pose in the frame of `base`."""
    place = seen_from(base, complex(pose.x, pose.y))
    return Pose(place.real, place.imag, pose.heading - base.heading)


class Cruise(NamedTuple):
    """Steady motion from the origin: a `velocity` (m/s, x + iy in the robot's frame) and a `turn_rate`."""

    velocity: complex
    turn_rate: float

    def pose(self, time: float) -> Pose:
        """Return the pose at a time, which may be negative."""
        turn = self.turn_rate * time
        place = self.velocity * ((cmath.rect(1, turn) - 1) / (1j * self.turn_rate) if turn else time)
        return Pose(place.real, place.imag, turn)

    def earlier(self, place: complex | Points, leads: float | Floats) -> Points:
        """Return where a standing thing was in the robot's frame, so many seconds before it is at `place`."""
        if not self.turn_rate:
            return np.asarray(place + self.velocity * leads)
        return np.asarray(self.centre + (place - self.centre) * np.exp(1j * self.turn_rate * leads))

    @property
    def centre(self) -> complex:
        """The point that a turning robot goes round."""
        return 1j * self.velocity / self.turn_rate


@dataclass(eq=False, slots=True)
class Moment:
    """The robot after a series of commands, one for each step, and the moments known to follow.

    The series begins at the origin, in a `steady` motion. Where the robot is steady again it `rejoins` such a
    beginning, so that what follows is shared with every other trial that came to it.
    """

    pose: Pose
    speed: float
    turn_rate: float
    parked: bool = False
    tipped: bool = False
    last: "tuple[Moment, Command] | None" = None
    has_braked: bool = False
    steady: Command = HALT
    rejoins: "Moment | None" = None
    saved: Drive[SpeedControl] | None = None  # to go on from, where a stop begins
    after: "dict[Command, Moment]" = field(default_factory=dict)


class Track:
    """The one simulator, stepped `step` seconds at a time. `work` counts the engine's strides."""

    def __init__(self, simulator: Simulator, step: float) -> None:
        self.simulator, self.step, self.work = simulator, step, 0
        self.live: Moment | None = None  # where the simulator stands
        body = simulator.body
        # Then a turn to the right is the mirror image of one to the left, and needs no run of its own.
        self.symmetric = max(abs(body.centre_line), abs(body.origin.imag)) < OFF_CENTRE


class SharedRun:
    """All that follows from one steady command in one set of conditions.

    Where the tyres cannot hold the turn, the robot makes only the share `held` of it. It sets off
    `heading` rad to the left of the way that the floor falls.
    """

    def __init__(self, track: Track, conditions: Conditions, command: Command, heading: float = 0.0) -> None:
        self.track, self.conditions, self.held = track, conditions, 1.0
        self._origin = Pose(0.0, 0.0, heading)
        while True:
            try:
                self._steer(command)
                break
            except UnheldTurnError:
                if not self.held:
                    raise
                self.held *= 0.8 * (self.held > 0.05)
        # How the robot truly moves under the steady command, with any drift.
        self.cruise = Cruise(
            seen_from(self._origin, self._drive.path.knots[-1].velocity), self._drive.turn_rate
        )
        self._beginnings: dict[Command, Moment] = {}
        self.start = track.live = self._beginning(command)

    def following(self, moment: Moment, command: Command) -> Moment:
        """Return the robot one step after a moment, under a command."""
        if moment.parked and command == HALT:
            return moment
        if not moment.last and math.dist(command, moment.steady) < 1e-9:
            command = moment.steady
        if command not in moment.after:
            if self.track.live is not moment:
                self._return_to(moment)
            if command == HALT and (not moment.last or moment.last[1] != HALT):
                moment.saved = self._drive.fork()
            if command == HALT and not moment.has_braked:
                self._halt(moment)
            else:
                self._advance(command, 1)
                drive = self._drive
                self.track.live = moment.after[command] = Moment(
                    relative(self._origin, drive.pose),
                    drive.speed,
                    drive.turn_rate,
                    drive.parked,
                    drive.tipped,
                    (moment, command),
                    moment.has_braked,
                    rejoins=self._beginning(command)
                    if drive.controller.has_settled and not drive.waiting
                    else None,
                )
        return moment.after[command]

    def _beginning(self, command: Command) -> Moment:
        """Return the beginning of a series in the steady motion that the simulator is in."""
        if command not in self._beginnings:
            drive = self._drive
            speeds = drive.speed, drive.turn_rate
            first = self._beginnings[command] = Moment(ORIGIN, *speeds, command == HALT, steady=command)
            cruise = Cruise(drive.run.twist.velocity, drive.turn_rate)
            first.after[command] = Moment(cruise.pose(self.track.step), *speeds, rejoins=first)
        return self._beginnings[command]

    def _halt(self, moment: Moment) -> None:
        """Brake in one go, which is far cheaper than by steps, and read the steps off the path.

        Only a run's first stop is made so, since a robot that is let go midway must be simulated afresh.
        """
        drive, step, begun = self._drive, self.track.step, self._drive.time
        self._advance(HALT, HALTING_STEPS)
        times = np.minimum(begun + step * np.arange(1, HALTING_STEPS + 1), drive.time)
        for time, row in zip(times.tolist(), drive.path.poses(times).tolist(), strict=True):
            pose = relative(self._origin, Pose(*row))
            moved, there = relative(moment.pose, pose), math.dist(row, drive.pose) < 1e-6
            parked, tipped = drive.parked and there, drive.tipped and time == drive.time
            speeds = (0.0, 0.0) if parked else (moved.x / step, moved.heading / step)
            moment.after[HALT] = Moment(pose, *speeds, parked, tipped, (moment, HALT), has_braked=True)
            moment = moment.after[HALT]
            if parked or tipped:
                break
        self.track.live = None

    def _return_to(self, moment: Moment) -> None:
        commands = []
        while moment.last and not moment.saved:
            moment, command = moment.last
            commands.append(command)
        if moment.saved:
            self._drive = moment.saved.fork()
        else:
            self._steer(moment.steady)
        leapt = moment.has_braked
        for command, alike in groupby(reversed(commands)):
            steps, leaps = len(list(alike)), command == HALT and not leapt
            for each in [steps] if leaps else [1] * steps:
                self._advance(command, each)
            leapt |= leaps

    def _steer(self, command: Command) -> None:
        self.track.work += STRIDES_TO_START
        self._drive = self.track.simulator.steer(
            self.conditions, command[0], command[1] * self.held, self._origin
        )

    def _advance(self, command: Command, steps: int) -> None:
        drive, before = self._drive, len(self._drive.path.knots)
        drive.command(command[0], command[1] * self.held)
        drive.advance(drive.time + steps * self.track.step)
        self.track.work += len(drive.path.knots) - before
