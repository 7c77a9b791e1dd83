"""How a robot stands in one frame: in a straight run, or in a turn."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from brakelab.common.geometry import Pose
from brakelab.sim.engine.bullet import pybullet
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.path import Path, Samples
from brakelab.sim.simulator import Stop

Triple = Sequence[float]
Frame = tuple[Triple, Sequence[float]]  # a place, and a quaternion
UNTURNED = (0.0, 0.0, 0.0, 1.0)


class StraightPosture(NamedTuple):
    """In a straight run: where the robot is (m), its pitch, and the angle of each axle's wheels (rad)."""

    position: float = 0.0
    pitch: float = 0.0
    wheel_angles: Sequence[float] = (0.0,) * 64

    @classmethod
    def at(cls, samples: Samples, index: int) -> "StraightPosture":
        """Return the posture in one sample."""
        return cls(
            float(samples.position[index]), float(samples.pitch[index]), samples.wheel_angles[index].tolist()
        )

    def frame(self, body: Body) -> Frame:
        """Return the frame that stands on the floor under the level robot's centre of mass."""
        _, x, z = body.chassis  # the point whose travel the trace records
        return _resting(body, (0.0, self.pitch, 0.0), (x, 0.0, z), self.position - body.front + x)

    def wheel_angle(self, axle: int, hub: Triple) -> float:
        """Return how far a wheel has turned, in radians."""
        return self.wheel_angles[axle]


class TurningPosture(NamedTuple):
    """In a turn: where the base link's origin is (m), the robot's angles (rad), and how it moves."""

    place: complex  # x + y·j
    heading: float
    roll: float
    pitch: float
    wheel_angles: Mapping[complex, float]  # rad, by the place of each wheel
    speed: float  # m/s ahead
    turn_rate: float  # rad/s
    skids: bool

    def frame(self, body: Body) -> Frame:
        """Return the frame that stands on the floor under the level robot's centre of mass."""
        origin = (body.origin.real, body.origin.imag, body.com_height)
        return _resting(body, (self.roll, self.pitch, self.heading), origin, self.place)

    def wheel_angle(self, axle: int, hub: Triple) -> float:
        """Return how far a wheel has turned, in radians."""
        return self.wheel_angles[min(self.wheel_angles, key=lambda place: abs(place - complex(*hub[:2])))]

    def outline(self, footprint: Sequence[tuple[float, float]]) -> list[complex]:
        """Return where the corners of a footprint lie on the floor."""
        return [Pose.at(self.place, self.heading).to_world(complex(x, y)) for x, y in footprint]


def turning_poses(path: Path, rate: float) -> list[TurningPosture]:
    """Return the postures along a path `rate` times a second, and at the very end."""
    samples, places = path.sample(rate), [wheel.place for wheel in path.wheels]
    tyres = samples.wheel_speeds * [wheel.radius for wheel in path.wheels]
    hubs = samples.speed[:, None] - np.outer(samples.turn_rate, np.imag(places) - path.origin.imag)
    skids = (np.abs(tyres) < np.abs(hubs) / 2 - 0.01)[:, samples.braked].any(axis=1)
    x, y, heading = path.poses(samples.time).T
    angles = np.array([dict(zip(places, row, strict=True)) for row in samples.wheel_angles.tolist()])
    columns = x + 1j * y, heading, samples.roll, samples.pitch, angles, samples.speed, samples.turn_rate
    return list(map(TurningPosture, *(column.tolist() for column in columns), skids.tolist()))


def turning_verdict(stop: Stop) -> str:
    """Say in a few words how a turning stop ended."""
    return {
        "safe": f"stopped in {stop.distance:.2f} m and {abs(math.degrees(stop.end.heading)):.0f} degrees",
        "tipped": "tipped over",
        "timeout": "cannot stop",
        "unheld": "the tyres cannot hold this turn",
    }[stop.outcome]


def _resting(body: Body, angles: Triple, point: Triple, place: complex) -> Frame:
    """Return the robot's frame at these angles, its lowest foot on the floor and `point` over `place`."""
    turn = pybullet.getQuaternionFromEuler(angles)

    def turned(arm: Triple) -> Triple:
        return tuple(pybullet.multiplyTransforms((0, 0, 0), turn, arm, UNTURNED)[0])

    lowest = min(
        turned((row.x, body.centre_line + side * row.track, row.radius))[2] - row.radius
        for row in body.rows
        for side in (0.5, -0.5)
    )
    x, y, _ = turned(point)
    return (place.real - x, place.imag - y, -lowest), turn
