"""One stop from a steady turn."""

import math
from typing import Literal, NamedTuple

from brakelab.common.geometry import Pose
from brakelab.sim.engine.turning_assembly import Wheel
from brakelab.sim.robot.path import Path
from brakelab.sim.robot.stop_timeout import FIRST_LOOK, LONGEST_STOP, will_not_stop
from brakelab.sim.steppers.turning.speed_control import Steering

TurningOutcome = Literal["safe", "tipped", "timeout", "unheld"]


class TurningStop(NamedTuple):
    """How it ended. `timeout` means that it cannot stop, and `unheld` that it cannot drive that turn."""

    outcome: TurningOutcome
    distance: float  # m along the path of the base link's origin, from the brake command
    time: float  # s
    tilt: float  # how near it came to tipping: 0.5 as a side or an end lifts, 1 as it goes over
    end: Pose  # in the robot's frame at the brake command
    path: Path
    wheels: list[Wheel]  # whose tyres the path's motions hold


def brake_in_turn(drive: Steering, speed: float, turn_rate: float) -> TurningStop:
    """Start a fresh drive in a steady turn, and command it to stop."""
    outcome = _outcome(drive) if drive.begin(speed, turn_rate) else "unheld"
    length = math.nan if outcome == "unheld" else drive.path.knots[-1].length
    return TurningStop(
        outcome, length, drive.time, drive.tilt, drive.pose, drive.path, drive.journey.rig.wheels
    )


def _outcome(drive: Steering) -> TurningOutcome:
    journey, conditions, window = drive.journey, drive.conditions, FIRST_LOOK
    drive.command(0.0, 0.0)
    drive.cruise(conditions.latency)
    while journey.time < LONGEST_STOP:
        before = journey.pace
        drive.follow(min(journey.time + window, LONGEST_STOP))
        if journey.tipped or journey.at_rest:
            return "tipped" if journey.tipped else "safe"
        if will_not_stop(conditions, journey.time, window, before, journey.pace):
            break
        window *= 2
    return "timeout"
