"""How a robot stands in one frame of a picture."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from brakelab.common.geometry import ORIGIN, Pose, Twist
from brakelab.sim.engine.bullet import pybullet
from brakelab.sim.engine.parts import yawed
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.path import Path
from brakelab.sim.robot.wheels import Wheel
from brakelab.sim.simulator import Stop

Triple = Sequence[float]
Frame = tuple[Triple, Sequence[float]]  # a place, and a quaternion
UNTURNED = (0.0, 0.0, 0.0, 1.0)


class Posture(NamedTuple):
    """Where the robot is, how it leans and how it moves. By default it stands at the start."""

    pose: Pose = ORIGIN
    roll: float = 0.0  # rad
    pitch: float = 0.0  # rad
    speed: float = 0.0  # m/s over the floor, negative backward
    turn_rate: float = 0.0  # rad/s
    skids: bool = False
    wheel_angles: Sequence[tuple[Wheel, float, float]] = ()  # rad that each has rolled, and its heading
    origin: complex = 0j  # the place on the robot that `pose` follows

    def frame(self, body: Body, start: float = 0.0) -> Frame:
        """Return the frame under the centre of mass, with the lowest foot on the floor, `start` m along x."""
        turn = pybullet.getQuaternionFromEuler((self.roll, self.pitch, self.pose.heading))

        def turned(arm: Triple) -> Triple:
            return tuple(pybullet.multiplyTransforms((0, 0, 0), turn, arm, UNTURNED)[0])

        feet = (wheel for row in body.rows for wheel in row.wheels(body.centre_line))
        lowest = min(
            turned((each.place.real, each.place.imag, each.radius))[2] - each.radius for each in feet
        )
        x, y, _ = turned((self.origin.real, self.origin.imag, body.com_height))
        return (start + self.pose.x - x, self.pose.y - y, -lowest), turn

    def wheel_turn(self, hub: Triple, heading: float, *, driven: bool) -> Sequence[float]:
        """Return the quaternion by which a wheel that is drawn at this heading (rad) has rolled and steered.

        It follows the simulated wheel of its kind that is nearest to its hub.
        """
        matches = (
            (
                (wheel.kind == "driven") != driven,
                abs(wheel.place - complex(*hub[:2])),
                angle,
                steered * wheel.steers,
            )
            for wheel, angle, steered in self.wheel_angles
        )
        *_, angle, steered = min(matches, default=(0.0, 0.0))
        turn = pybullet.getQuaternionFromEuler((0, angle, heading + steered))
        return tuple(pybullet.multiplyTransforms((0, 0, 0), turn, (0, 0, 0), yawed(-heading))[1])


def postures(path: Path, rate: float) -> list[Posture]:
    """Return the postures along a path `rate` times a second, and at the very end."""
    samples, wheels = path.sample(rate), path.wheels
    tyres = samples.wheel_speeds * [wheel.radius for wheel in wheels]
    skids = np.asarray((np.abs(tyres) < np.abs(samples.hub_speeds) / 2 - 0.01)[:, samples.braked].any(axis=1))
    skids[-1] = False  # the last frame stays on show
    poses = map(Pose._make, path.poses(samples.time).tolist())
    speeds = np.array(
        [Twist(*each).speed for each in zip(samples.speed, samples.sideways_speed, strict=True)]
    )
    columns = (each.tolist() for each in (samples.roll, samples.pitch, speeds, samples.turn_rate, skids))
    rows = zip(samples.wheel_angles.tolist(), samples.wheel_headings.tolist(), strict=True)
    angles = (list(zip(wheels, *row, strict=True)) for row in rows)
    return list(map(partial(Posture, origin=path.origin), poses, *columns, angles))


def turning_verdict(stop: Stop) -> str:
    """Say in a few words how a turning stop ended."""
    return {
        "safe": f"stopped in {stop.distance:.2f} m and {abs(math.degrees(stop.end.heading)):.0f} degrees",
        "tipped": "tipped over",
        "timeout": "cannot stop",
        "unheld": "it cannot hold this turn",
    }[stop.outcome]
