"""How a robot stands in one frame of a picture."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from brakelab.common.geometry import ORIGIN, Pose
from brakelab.sim.engine.bullet import pybullet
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
    speed: float = 0.0  # m/s ahead
    turn_rate: float = 0.0  # rad/s
    skids: bool = False
    wheel_angles: Sequence[tuple[Wheel, float]] = ()  # rad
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

    def wheel_angle(self, hub: Triple, *, driven: bool) -> float:
        """Return how far (rad) the simulated wheel of this kind that is nearest to a hub has turned."""
        matches = (
            ((wheel.kind == "driven") != driven, abs(wheel.place - complex(*hub[:2])), angle)
            for wheel, angle in self.wheel_angles
        )
        return min(matches, default=(0.0,))[-1]


def postures(path: Path, rate: float) -> list[Posture]:
    """Return the postures along a path `rate` times a second, and at the very end."""
    samples, wheels = path.sample(rate), path.wheels
    tyres = samples.wheel_speeds * [wheel.radius for wheel in wheels]
    hubs = samples.speed[:, None] - np.outer(
        samples.turn_rate, [(each.place - path.origin).imag for each in wheels]
    )
    skids = np.asarray((np.abs(tyres) < np.abs(hubs) / 2 - 0.01)[:, samples.braked].any(axis=1))
    skids[-1] = False  # the last frame stays on show
    poses = map(Pose._make, path.poses(samples.time).tolist())
    columns = (
        each.tolist() for each in (samples.roll, samples.pitch, samples.speed, samples.turn_rate, skids)
    )
    angles = (list(zip(wheels, row, strict=True)) for row in samples.wheel_angles.tolist())
    return list(map(partial(Posture, origin=path.origin), poses, *columns, angles))


def turning_verdict(stop: Stop) -> str:
    """Say in a few words how a turning stop ended."""
    return {
        "safe": f"stopped in {stop.distance:.2f} m and {abs(math.degrees(stop.end.heading)):.0f} degrees",
        "tipped": "tipped over",
        "timeout": "cannot stop",
        "unheld": "the tyres cannot hold this turn",
    }[stop.outcome]
