"""Robots that only look the part: they are posed from a trace, and take no part in the physics."""

import math
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from brakelab.sim.bullet import pybullet
from brakelab.sim.robot.body import Body, built_in_body
from brakelab.sim.trace import Samples
from brakelab.sim.urdf.appearance import coloured_surfaces
from brakelab.sim.urdf.urdf_robot import read_urdf
from brakelab.worlds.schema import Robot

Triple = Sequence[float]
HIDDEN = (0.0, 0.0, -1000.0)
BLUE, DARK, PALE, YELLOW = (0.0, 0.45, 0.7), (0.13, 0.13, 0.15), (0.93, 0.93, 0.93), (0.98, 0.8, 0.15)
SIDEWAYS = (math.sqrt(0.5), 0.0, 0.0, math.sqrt(0.5))


class Pose(NamedTuple):
    """Where the robot is (m), its pitch, and the angle of each axle's wheels (rad)."""

    position: float = 0.0
    pitch: float = 0.0
    wheel_angles: Sequence[float] = (0.0,) * 64

    @classmethod
    def at(cls, samples: Samples, index: int) -> "Pose":
        """Return the pose in one sample."""
        return cls(
            float(samples.position[index]), float(samples.pitch[index]), samples.wheel_angles[index].tolist()
        )


def block(client: int, size: Triple, at: Triple, colour: Triple, offset: Triple = (0, 0, 0)) -> int:
    """Add a box that is only for show, `offset` from its own origin."""
    shape = pybullet.createVisualShape(
        pybullet.GEOM_BOX,
        halfExtents=[side / 2 for side in size],
        rgbaColor=(*colour, 1),
        visualFramePosition=offset,
        physicsClientId=client,
    )
    return int(pybullet.createMultiBody(0, -1, shape, at, physicsClientId=client))


def _disc(
    client: int, radius: float, length: float, colour: Triple, offset: Triple, *, upright: bool = False
) -> int:
    shape = pybullet.createVisualShape(
        pybullet.GEOM_CYLINDER,
        radius,
        length=length,
        rgbaColor=(*colour, 1),
        visualFramePosition=offset,
        visualFrameOrientation=(0, 0, 0, 1) if upright else SIDEWAYS,
        physicsClientId=client,
    )
    return int(pybullet.createMultiBody(0, -1, shape, HIDDEN, physicsClientId=client))


def _mesh(client: int, file: Path, colour: Sequence[float]) -> int:
    shape = pybullet.createVisualShape(
        pybullet.GEOM_MESH, fileName=str(file), rgbaColor=colour, physicsClientId=client
    )
    return int(pybullet.createMultiBody(0, -1, shape, HIDDEN, physicsClientId=client))


def _place(body: Body, pose: Pose, point: Triple) -> Triple:
    """Return where a point of the robot is. It pitches about the axle that stays on the floor."""
    pivot = body.axles[0 if pose.pitch > 0 else -1]
    cos, sin = math.cos(pose.pitch), math.sin(pose.pitch)

    def turned(x: float, z: float) -> tuple[float, float]:
        return (x - pivot.x) * cos + (z - pivot.radius) * sin, (z - pivot.radius) * cos - (x - pivot.x) * sin

    _, centre_x, centre_z = body.chassis  # the point whose travel the trace records
    x, z = turned(point[0], point[2])
    return (
        pose.position - body.front + centre_x + x - turned(centre_x, centre_z)[0],
        point[1],
        pivot.radius + z,
    )


def _pitched(angle: float) -> tuple[float, float, float, float]:
    return 0.0, math.sin(angle / 2), 0.0, math.cos(angle / 2)


class Visual:
    """Parts that move with a body. Each part of a wheel comes with its axle's number and its hub."""

    body: Body
    _client: int
    _chassis: list[int]
    _wheels: list[tuple[int, int, Triple]]

    def move(self, pose: Pose) -> None:
        """Take a pose."""
        parts: list[tuple[int, Triple, float]] = [(part, (0.0, 0.0, 0.0), 0.0) for part in self._chassis]
        for part, point, angle in parts + [
            (part, hub, pose.wheel_angles[axle]) for part, axle, hub in self._wheels
        ]:
            at = _place(self.body, pose, point)
            pybullet.resetBasePositionAndOrientation(part, at, _pitched(pose.pitch + angle), self._client)


class BuiltInVisual(Visual):
    """A chassis with a bumper and a range finder, on wheels whose one spoke shows them turn or lock."""

    def __init__(self, robot: Robot, client: int) -> None:
        self.body = body = built_in_body(robot)
        self._client = client
        radius, length, width = robot.wheel_radius, 2 * body.front, 0.8 * robot.track
        tall, tyre = body.height - radius / 2, radius / 2
        top, eye = body.height, min(radius / 2, length / 8)
        self._chassis = [
            block(client, (0.92 * length, width, tall), HIDDEN, BLUE, (-0.02 * length, 0, top - tall / 2)),
            block(
                client, (0.06 * length, body.width, 0.6 * radius), HIDDEN, YELLOW, (0.47 * length, 0, radius)
            ),
            block(client, (0.5 * length, 0.8 * width, eye), HIDDEN, PALE, (-0.12 * length, 0, top + eye / 2)),
            _disc(client, eye / 3, 2 * eye, PALE, (0.27 * length, 0, top + eye), upright=True),
            _disc(client, 1.1 * eye, 1.1 * eye, DARK, (0.27 * length, 0, top + 2.2 * eye), upright=True),
        ]
        self._wheels = [
            (part, number, (axle.x, side, radius))
            for number, axle in enumerate(body.axles)
            for side in axle.sides
            for part in (
                _disc(client, radius, tyre, DARK, (0, 0, 0)),
                _disc(client, 0.28 * radius, 1.2 * tyre, PALE, (0, 0, 0)),
                block(client, (0.3 * radius, 1.1 * tyre, 0.9 * radius), HIDDEN, PALE, (0, 0, 0.48 * radius)),
            )
        ]


class UrdfVisual(Visual):
    """The user's robot as its URDF draws it."""

    def __init__(self, robot: Robot, client: int) -> None:
        urdf = read_urdf(robot)
        self.body, self._client, self._chassis, self._wheels = urdf.body, client, [], []
        with TemporaryDirectory() as folder:
            for link in urdf.links:
                for surface, colour in coloured_surfaces(urdf.description, link):
                    surface.apply_translation(-link.hub if link in urdf.axles else urdf.offset)
                    # Binary STL is the one form that PyBullet reads at any size. It caches files by name.
                    file = Path(folder, f"{len(self._chassis) + len(self._wheels)}.stl")
                    surface.export(file)
                    part = _mesh(client, file, colour)
                    if link in urdf.axles:
                        self._wheels.append((part, urdf.axles[link], (link.hub + urdf.offset).tolist()))
                    else:
                        self._chassis.append(part)
