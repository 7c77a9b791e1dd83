"""How a robot stands in one frame: in a straight run, or in a turn."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.sim.engine.bullet import pybullet
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.path import Path
from brakelab.sim.steppers.turning.turning_stop import TurningStop
from brakelab.sim.trace import Samples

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
        """Return the pose in one sample."""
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
    rolled: tuple[float, float]  # m that the left tyres and the right ones have turned through
    speed: float  # m/s ahead
    turn_rate: float  # rad/s
    skids: bool

    def frame(self, body: Body) -> Frame:
        """Return the frame that stands on the floor under the level robot's centre of mass."""
        origin = (*body.plan.origin, body.com_height)
        return _resting(body, (self.roll, self.pitch, self.heading), origin, self.place)

    def wheel_angle(self, axle: int, hub: Triple) -> float:
        """Return how far a wheel has turned, in radians."""
        return self.rolled[hub[1] < 0] / hub[2]

    def outline(self, footprint: Sequence[tuple[float, float]]) -> list[complex]:
        """Return where the corners of a footprint lie on the floor."""
        return [self.place + complex(x, y) * cmath.rect(1, self.heading) for x, y in footprint]


def turning_poses(body: Body, path: Path, rate: float) -> list[TurningPosture]:
    """Return the poses along a path `rate` times a second, and at the very end."""
    knots, plan = path.knots, body.plan
    times = np.append(np.arange(math.ceil(knots[-1].time * rate - 1e-9)) / rate, knots[-1].time)

    def between_knots(values: Sequence[float]) -> Floats:
        return np.asarray(np.interp(times, [knot.time for knot in knots], values))

    wheels = [row for row in plan.stance(1)[0] if row.kind != "caster" for _ in range(1 + bool(row.track))]
    left = next(number for number, row in enumerate(wheels) if row.kind == "braked")
    motions = path.motions(times)
    tyres = np.array([motion.tyres[left : left + 2] for motion in motions])
    rolled = np.cumsum(tyres * np.diff(times, prepend=0)[:, None], axis=0)
    rolls = between_knots([knot.motion.lean.roll if knot.motion.lean else 0.0 for knot in knots])
    pitches = between_knots([knot.motion.lean.pitch if knot.motion.lean else 0.0 for knot in knots])
    poses = []
    for index, (x, y, heading) in enumerate(path.poses(times).tolist()):
        motion, lean = motions[index], (float(rolls[index]), float(pitches[index]))
        sides = [motion.at(1j * (plan.centre_line + y * wheels[left].track)).real for y in (0.5, -0.5)]
        skids = bool(np.any(np.abs(tyres[index]) < np.abs(sides) / 2 - 0.01))
        speed = motion.at(complex(*plan.origin)).real
        poses.append(
            TurningPosture(complex(x, y), heading, *lean, tuple(rolled[index]), speed, motion.turn, skids)
        )
    return poses


def turning_verdict(stop: TurningStop) -> str:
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
        turned((row.x, body.plan.centre_line + side * row.track, row.radius))[2] - row.radius
        for row in body.plan.rows
        for side in (0.5, -0.5)
    )
    x, y, _ = turned(point)
    return (place.real - x, place.imag - y, -lowest), turn
