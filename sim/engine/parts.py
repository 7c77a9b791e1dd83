"""Builds a robot from its parts in a PyBullet client, curing the stock settings that make stops too short."""

import math
from typing import NamedTuple

from brakelab.sim.engine.bullet import pybullet

Vector = tuple[float, float, float]
LEVEL = (0.0, 0.0, 0.0, 1.0)
WEIGHTLESS = 1e-9  # kg; PyBullet takes a mass of exactly 0 to mean "fixed"
SLIDER_RADIUS = 0.01  # m of the frictionless ball that stands for a caster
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
    heading: float = 0.0  # rad by which its frame is turned about the vertical


def yawed(angle: float) -> tuple[float, float, float, float]:
    """Return the quaternion of a turn (rad) about the vertical."""
    return 0.0, 0.0, math.sin(angle / 2), math.cos(angle / 2)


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
        linkOrientations=[yawed(link.heading) for link in links],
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
