"""Robots that only look the part: they are posed from a trace, and take no part in the physics."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from brakelab.ros.descriptions.appearance import coloured_surfaces
from brakelab.sim.engine.bullet import pybullet
from brakelab.sim.robot.body import Body, built_in_body
from brakelab.sim.robot.deck import Load
from brakelab.sim.robot.urdf.urdf_robot import read_urdf
from brakelab.sim.robot.wheels import Wheel
from brakelab.sim.view.postures import UNTURNED, Posture, Triple
from brakelab.worlds.schema import Robot

HIDDEN = (0.0, 0.0, -1000.0)
BLUE, DARK, PALE, YELLOW = (0.0, 0.45, 0.7), (0.13, 0.13, 0.15), (0.93, 0.93, 0.93), (0.98, 0.8, 0.15)
BROWN, CRATE_DENSITY = (0.76, 0.6, 0.4), 600.0  # kg/m³
ORANGE, ROLLERS = (0.9, 0.45, 0.1), 10
SIDEWAYS = (math.sqrt(0.5), 0.0, 0.0, math.sqrt(0.5))


def add_shape(client: int, kind: int, colour: Triple, at: Triple = HIDDEN, **geometry: object) -> int:
    """Add a body that is only for show, in RGB or RGBA. `geometry` is as `createVisualShape` takes it."""
    shape = pybullet.createVisualShape(kind, rgbaColor=(*colour, 1)[:4], physicsClientId=client, **geometry)
    return int(pybullet.createMultiBody(0, -1, shape, at, physicsClientId=client))


def block(client: int, size: Triple, at: Triple, colour: Triple, offset: Triple = (0, 0, 0)) -> int:
    """Add a box, `offset` from its own origin."""
    halves = [side / 2 for side in size]
    return add_shape(client, pybullet.GEOM_BOX, colour, at, halfExtents=halves, visualFramePosition=offset)


def _disc(
    client: int, radius: float, length: float, colour: Triple, offset: Triple, *, upright: bool = False
) -> int:
    frame = {"visualFramePosition": offset, "visualFrameOrientation": UNTURNED if upright else SIDEWAYS}
    return add_shape(client, pybullet.GEOM_CYLINDER, colour, radius=radius, length=length, **frame)


class Visual:
    """Parts that move with a body. With each part of a wheel go whether it is driven, its hub and heading."""

    def __init__(self, body: Body, client: int) -> None:
        self.body, self._client = body, client
        self._chassis: list[int] = []
        self._wheels: list[tuple[int, bool, Triple, float]] = []
        self._crate: list[int] = []

    def carry(self, load: Load) -> None:
        """Show a payload that rides on or over the body, as a crate. One inside it cannot be seen."""
        body, client = self.body, self._client
        while self._crate:
            pybullet.removeBody(self._crate.pop(), client)
        if load.payload and (above := load.height - body.height) > -1e-9:
            side = min((load.payload / CRATE_DENSITY) ** (1 / 3), 0.7 * body.width, body.height)
            self._crate = [block(client, (side,) * 3, HIDDEN, BROWN, (0, 0, load.height))]
            if above > side / 2:
                post = (side / 5, side / 5, above)
                self._crate.append(block(client, post, HIDDEN, DARK, (0, 0, body.height + above / 2)))

    def move(self, posture: Posture, start: float) -> None:
        """Take a posture of a run that began at x = `start`."""
        frame = posture.frame(self.body, start)
        for part in self._chassis + self._crate:
            pybullet.resetBasePositionAndOrientation(part, *frame, self._client)
        for part, driven, hub, heading in self._wheels:
            spin = posture.wheel_turn(hub, heading, driven=driven)
            pybullet.resetBasePositionAndOrientation(
                part, *pybullet.multiplyTransforms(*frame, hub, spin), self._client
            )


class BuiltInVisual(Visual):
    """A chassis with a bumper and a range finder, on wheels whose one spoke shows them turn or lock."""

    def __init__(self, robot: Robot, client: int) -> None:
        super().__init__(body := built_in_body(robot), client)
        radius, length, width = robot.wheel_radius, body.front - body.rear, 0.8 * robot.track
        middle = (body.front + body.rear) / 2
        tall, tyre = body.height - radius / 2, radius / 2
        top, eye = body.height, min(radius / 2, length / 8)
        self._chassis = [
            block(
                client,
                (0.92 * length, width, tall),
                HIDDEN,
                BLUE,
                (middle - 0.02 * length, 0, top - tall / 2),
            ),
            block(
                client,
                (0.06 * length, body.width, 0.6 * radius),
                HIDDEN,
                YELLOW,
                (middle + 0.47 * length, 0, radius),
            ),
            block(client, (0.5 * length, 0.8 * width, eye), HIDDEN, PALE, (-0.12 * length, 0, top + eye / 2)),
            _disc(client, eye / 3, 2 * eye, PALE, (0.27 * length, 0, top + eye), upright=True),
            _disc(client, 1.1 * eye, 1.1 * eye, DARK, (0.27 * length, 0, top + 2.2 * eye), upright=True),
        ]
        self._chassis += [
            _disc(client, radius / 2, tyre / 2, DARK, (row.x, side * width / 2, radius / 2))
            for row in body.rows
            if row.kind == "caster"
            for side in (1, -1)
        ]
        self._wheels = [
            (part, wheel.kind == "driven", (wheel.place.real, wheel.place.imag, radius), wheel.heading)
            for wheel in body.wheels
            if wheel.kind != "caster"
            for part in _wheel_parts(client, wheel)
        ]


def _wheel_parts(client: int, wheel: Wheel) -> list[int]:
    """Add a tyre, a hub cap and a spoke, and any rollers round the rim."""
    radius, tyre = wheel.radius, wheel.radius / 2

    def part(kind: int, colour: Triple, at: Triple, turn: Triple, spun: float = 0.0, **size: Any) -> int:
        wheel_turn = pybullet.getQuaternionFromEuler((0, spun, wheel.heading))
        place, frame = pybullet.multiplyTransforms(
            (0, 0, 0), wheel_turn, at, pybullet.getQuaternionFromEuler(turn)
        )
        return add_shape(
            client, kind, colour, visualFramePosition=place, visualFrameOrientation=frame, **size
        )

    across, rim = (math.pi / 2, 0, 0), radius if wheel.roller is None else 0.75 * radius
    parts = [
        part(pybullet.GEOM_CYLINDER, DARK, (0, 0, 0), across, radius=rim, length=tyre),
        part(pybullet.GEOM_CYLINDER, PALE, (0, 0, 0), across, radius=0.28 * radius, length=1.2 * tyre),
        part(
            pybullet.GEOM_BOX,
            PALE,
            (0, 0, 0.48 * rim),
            (0, 0, 0),
            halfExtents=(0.15 * rim, 0.55 * tyre, 0.45 * rim),
        ),
    ]
    if wheel.roller is not None:
        lowest, along = (0, 0, -0.85 * radius), (0, math.pi / 2, wheel.roller)
        parts += [
            part(
                pybullet.GEOM_CYLINDER,
                ORANGE,
                lowest,
                along,
                math.tau * each / ROLLERS,
                radius=0.15 * radius,
                length=tyre,
            )
            for each in range(ROLLERS)
        ]
    return parts


class UrdfVisual(Visual):
    """The user's robot as its URDF draws it."""

    def __init__(self, robot: Robot, client: int) -> None:
        urdf = read_urdf(robot)
        super().__init__(urdf.body, client)
        with TemporaryDirectory() as folder:
            for link in urdf.links:
                for surface, colour in coloured_surfaces(urdf.description, link):
                    surface.apply_translation(-link.hub if link in urdf.wheels else urdf.offset)
                    # Binary STL is the one form that PyBullet reads at any size. It caches files by name.
                    file = Path(folder, f"{len(self._chassis) + len(self._wheels)}.stl")
                    surface.export(file)
                    part = add_shape(client, pybullet.GEOM_MESH, colour, fileName=str(file))
                    if link in urdf.wheels:
                        self._wheels.append(
                            (part, urdf.wheels[link], (link.hub + urdf.offset).tolist(), link.heading)
                        )
                    else:
                        self._chassis.append(part)
