"""Builds a body in a PyBullet client, curing the stock settings that make stops too short."""

import math
from functools import partial
from typing import NamedTuple

from brakelab.sim.engine.bullet import pybullet
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.deck import Deck, Load

Vector = tuple[float, float, float]
LEVEL = (0.0, 0.0, 0.0, 1.0)
WEIGHTLESS = 1e-9  # kg; PyBullet takes a mass of exactly 0 to mean "fixed"
SLIDER_RADIUS = 0.01
MOST_FEEDBACK = 0.4  # of a wheel's load on itself, through its friction; at 1 the solver never settles
FLOOR, WHEELS = 1, 2  # collision groups. The hull has none, and is tested against the wall when asked


class Part(NamedTuple):
    """One link of a robot to `create`."""

    parent: int  # -1 is the chassis
    position: Vector
    mass: float
    inertia: Vector
    axis: Vector | None = None  # None makes a fixed joint
    radius: float = 0.0
    grip: float = 0.0
    centre: Vector = (0.0, 0.0, 0.0)  # of its mass, from its joint


class Assembly:
    """A robot in a client, with its chassis at the origin: the ids of its parts, and their inertias."""

    def __init__(self, body: Body, deck: Deck, client: int) -> None:
        self._body, self._deck, (mass, centre_x, centre_z) = body, deck, body.chassis
        # Track, roll and yaw take no part in a straight stop, so they are chosen for the solver to converge.
        half_track = max(deck.highest_centre, body.wheelbase / 2)
        self._upright = half_track**2 / 2  # the inertia of each kilogram in roll and in yaw
        self._rolls = any(axle.track for axle in body.axles)
        links: list[Part] = []
        self.wheels: list[list[int]] = []  # by axle
        self.pivots: list[int] = []
        for number, axle in enumerate(body.axles):
            parent, x, z = -1, axle.x - centre_x, axle.radius - centre_z
            if axle.track and any(earlier.track for earlier in body.axles[:number]):
                # Four rigid feet can share a load in many ways. A pivot leaves one: left equals right.
                links.append(Part(-1, (x, 0, z), WEIGHTLESS, (body.mass * self._upright, 0, 0), (1, 0, 0)))
                parent, x, z = len(links) - 1, 0, 0
                self.pivots.append(parent)
            self.wheels.append([len(links) + index for index in range(len(axle.sides))])
            inertia = (axle.inertia / 2, axle.inertia, axle.inertia / 2)
            for y in (half_track, -half_track) if axle.track else (0.0,):
                # Contact friction is the product of both bodies' values, so tyres have 1.
                links.append(Part(parent, (x, y, z), axle.mass, inertia, (0, 1, 0), axle.radius, 1.0))
        for x in body.sliders:
            position = (x - centre_x, 0, SLIDER_RADIUS - centre_z)
            links.append(Part(-1, position, WEIGHTLESS, (0, 0, 0), radius=SLIDER_RADIUS))
        self._mounts = range(len(links), len(links) + len(deck.mounts))
        links += [Part(-1, (-centre_x, 0, z - centre_z), WEIGHTLESS, (0, 0, 0)) for z in deck.mounts]

        hull = pybullet.createCollisionShape(
            pybullet.GEOM_BOX,
            halfExtents=((body.front - body.rear) / 2, body.width / 2, body.height / 2),
            collisionFramePosition=((body.front + body.rear) / 2 - centre_x, 0, body.height / 2 - centre_z),
            physicsClientId=client,
        )
        self.robot = create(mass, hull, links, client)
        self.change = partial(pybullet.changeDynamics, self.robot, physicsClientId=client)
        pybullet.setCollisionFilterGroupMask(self.robot, -1, 0, 0, client)
        self._load, self._share = Load.on(body, 0.0, 0.0), math.nan
        self.flywheels: list[float] = []  # kg·m² added to each wheel, by axle, while they are fitted

    def load(self, load: Load, friction: float) -> None:
        """Put a payload on the deck, and lower the roll inertia to suit this grip.

        A sliding wheel's friction can take load off that wheel. Where it takes more than it was given, the
        solver swings between too much load and none. With less roll inertia it moves load in smaller steps.
        """
        share = MOST_FEEDBACK / max(friction * load.feedback, MOST_FEEDBACK) if self._rolls else 1.0
        if share == self._share and load == self._load:
            return
        if share != self._share:
            self._set_chassis(share)
        self._set_payload(load, share)
        for pivot in self.pivots:
            self.change(
                pivot, localInertiaDiagonal=((self._body.mass + load.payload) * share * self._upright, 0, 0)
            )
        self._load, self._share = load, share
        if self.flywheels:
            self.fit_flywheels(fitted=False)

    def fit_flywheels(self, *, fitted: bool) -> None:
        """Move up to half of the loaded chassis's pitch inertia into the driven wheels, or move it back."""
        body = self._body
        count, mass = sum(len(axle.sides) for axle in body.braked), body.mass + self._load.payload
        added = [
            fitted * axle.braked * mass / count * min(axle.radius**2, body.pitch_inertia / body.mass / 2)
            for axle in body.axles
        ]
        for axle, wheels, extra in zip(body.axles, self.wheels, added, strict=True):
            inertia = (axle.inertia / 2, axle.inertia + extra, axle.inertia / 2)
            for wheel in wheels:
                self.change(wheel, localInertiaDiagonal=inertia)
        self._set_chassis(
            self._share, sum(extra * len(wheels) for extra, wheels in zip(added, self.wheels, strict=True))
        )
        self.flywheels = added if fitted else []

    def _set_payload(self, load: Load, share: float) -> None:
        """Give each mount its mass, less the inertia that it has only by lying away from the payload."""
        upright, pitch = self._upright, self._body.pitch_inertia / self._body.mass
        for link, (mass, offset) in zip(self._mounts, self._deck.split(load), strict=True):
            spread = mass * offset**2
            roll = mass * share * upright - spread - load.apart / len(self._mounts)
            self.change(
                link, mass + WEIGHTLESS, localInertiaDiagonal=(roll, mass * pitch - spread, mass * upright)
            )

    def _set_chassis(self, share: float, lent: float = 0.0) -> None:
        body, upright = self._body, self._body.mass * self._upright
        inertia = (share * upright, body.pitch_inertia - lent, upright)
        self.change(-1, body.chassis[0], localInertiaDiagonal=inertia)


def create(mass: float, hull: int, links: list[Part], client: int) -> int:
    """Build a chassis of this mass and collision shape, with these links, and return its id."""
    # A sphere touches the floor at one exact point, where a cylinder would be a polygon.
    shapes = [
        pybullet.createCollisionShape(pybullet.GEOM_SPHERE, link.radius, physicsClientId=client)
        if link.radius
        else -1
        for link in links
    ]
    robot: int = pybullet.createMultiBody(
        mass,
        hull,
        linkMasses=[link.mass for link in links],
        linkCollisionShapeIndices=shapes,
        linkVisualShapeIndices=[-1] * len(links),
        linkPositions=[link.position for link in links],
        linkOrientations=[LEVEL] * len(links),
        linkInertialFramePositions=[link.centre for link in links],
        linkInertialFrameOrientations=[LEVEL] * len(links),
        linkParentIndices=[link.parent + 1 for link in links],
        linkJointTypes=[pybullet.JOINT_REVOLUTE if link.axis else pybullet.JOINT_FIXED for link in links],
        linkJointAxis=[link.axis or (0, 0, 1) for link in links],
        physicsClientId=client,
    )
    # A call that sets one of these applies all its arguments to the base, so it stands alone.
    pybullet.changeDynamics(
        robot, -1, linearDamping=0, angularDamping=0, maxJointVelocity=1e12, physicsClientId=client
    )
    for index, link in enumerate(links):
        pybullet.changeDynamics(
            robot, index, link.mass, link.grip, localInertiaDiagonal=link.inertia, physicsClientId=client
        )
        pybullet.setCollisionFilterGroupMask(robot, index, WHEELS, FLOOR if link.radius else 0, client)
        if link.axis:  # every joint starts with a motor that holds it
            pybullet.setJointMotorControl2(
                robot, index, pybullet.VELOCITY_CONTROL, force=0, physicsClientId=client
            )
    return robot
