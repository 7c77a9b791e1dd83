"""Builds a body in a PyBullet client, curing the stock settings that make stops too short."""

from typing import NamedTuple

from brakelab.sim.bullet import pybullet
from brakelab.sim.robot.body import Body

Vector = tuple[float, float, float]
LEVEL = (0.0, 0.0, 0.0, 1.0)
WEIGHTLESS = 1e-9  # kg; PyBullet takes a mass of exactly 0 to mean "fixed"
SLIDER_RADIUS = 0.01
MOST_FEEDBACK = 0.4  # of a wheel's load on itself, through its friction; at 1 the solver never settles
# Collision groups: wheels meet the floor, and the hull meets the wall.
FLOOR, WHEELS, WALL, HULL = 1, 2, 4, 8


class Assembly(NamedTuple):
    """The ids of a built robot and of its links."""

    robot: int
    wheels: list[list[int]]  # by axle
    pivots: list[int]
    payload: int | None


class _Link(NamedTuple):
    parent: int  # -1 is the chassis
    position: Vector
    mass: float
    inertia: Vector
    axis: Vector | None = None  # None makes a fixed joint
    radius: float = 0.0
    grip: float = 0.0


def assemble(body: Body, client: int, *, with_payload: bool) -> Assembly:
    """Create the robot with its chassis at the origin."""
    mass, centre_x, centre_z = body.chassis
    half_track, inertia_per_kg = _stance(body)
    roll = body.mass * inertia_per_kg[0]
    links: list[_Link] = []
    wheels, pivots = [], []
    for number, axle in enumerate(body.axles):
        parent, x, z = -1, axle.x - centre_x, axle.radius - centre_z
        if axle.track and any(earlier.track for earlier in body.axles[:number]):
            # Four rigid feet can share a load in many ways. A pivot leaves one: left equals right.
            links.append(_Link(-1, (x, 0, z), WEIGHTLESS, (roll, 0, 0), (1, 0, 0)))
            parent, x, z = len(links) - 1, 0, 0
            pivots.append(parent)
        wheels.append([len(links) + index for index in range(len(axle.sides))])
        inertia = (axle.inertia / 2, axle.inertia, axle.inertia / 2)
        # Contact friction is the product of both bodies' values, so tyres have 1.
        sides = (half_track, -half_track) if axle.track else (0.0,)
        links += [_Link(parent, (x, y, z), axle.mass, inertia, (0, 1, 0), axle.radius, 1.0) for y in sides]
    for x in body.sliders:
        position = (x - centre_x, 0, SLIDER_RADIUS - centre_z)
        links.append(_Link(-1, position, WEIGHTLESS, (0, 0, 0), radius=SLIDER_RADIUS))
    if with_payload:
        links.append(_Link(-1, (-centre_x, 0, body.com_height - centre_z), WEIGHTLESS, (0, 0, 0)))

    hull = pybullet.createCollisionShape(
        pybullet.GEOM_BOX,
        halfExtents=((body.front - body.rear) / 2, body.width / 2, body.height / 2),
        collisionFramePosition=((body.front + body.rear) / 2 - centre_x, 0, body.height / 2 - centre_z),
        physicsClientId=client,
    )
    robot = _create(mass, hull, links, client)
    set_chassis(robot, body, 1.0, client)
    # A call that sets one of these applies all its arguments to the base, so it stands alone.
    pybullet.changeDynamics(
        robot, -1, linearDamping=0, angularDamping=0, maxJointVelocity=1e12, physicsClientId=client
    )
    pybullet.setCollisionFilterGroupMask(robot, -1, HULL, WALL, client)
    return Assembly(robot, wheels, pivots, len(links) - 1 if with_payload else None)


def roll_share(body: Body, friction: float) -> float:
    """Return the share of its usual roll inertia that lets the solver settle at this grip.

    A sliding wheel's friction can take load off that wheel. Where it takes more than it was given, the
    solver swings between too much load and none. With less roll inertia it moves the load in smaller steps.
    """
    lever = body.wheelbase / 2
    feedback = friction * body.com_height * lever / (body.pitch_inertia / body.mass + lever**2)
    return MOST_FEEDBACK / max(feedback, MOST_FEEDBACK)


def set_chassis(robot: int, body: Body, share: float, client: int) -> None:
    """Give the chassis its inertia, with this share of the usual about the roll axis."""
    roll, _, yaw = (body.mass * each for each in _stance(body)[1])
    inertia = (share * roll, body.pitch_inertia, yaw)
    pybullet.changeDynamics(robot, -1, body.chassis[0], localInertiaDiagonal=inertia, physicsClientId=client)


def set_payload(assembly: Assembly, body: Body, payload: float, share: float, client: int) -> None:
    """Put this many kilograms at the robot's centre of mass, with this share of the usual roll inertia."""
    robot, (roll, pitch, yaw) = assembly.robot, _stance(body)[1]
    if assembly.payload is not None:
        inertia = [payload * share * roll, payload * pitch, payload * yaw]
        pybullet.changeDynamics(
            robot,
            assembly.payload,
            payload + WEIGHTLESS,
            localInertiaDiagonal=inertia,
            physicsClientId=client,
        )
    for pivot in assembly.pivots:
        inertia = [(body.mass + payload) * share * roll, 0, 0]
        pybullet.changeDynamics(robot, pivot, localInertiaDiagonal=inertia, physicsClientId=client)


def _stance(body: Body) -> tuple[float, Vector]:
    """Return half the track, and the inertia of each kilogram about x, y and z.

    Track, roll and yaw take no part in a straight stop, so they are chosen for the solver to converge fast.
    """
    half_track = max(body.com_height, body.wheelbase / 2)
    return half_track, (half_track**2 / 2, body.pitch_inertia / body.mass, half_track**2 / 2)


def _create(mass: float, hull: int, links: list[_Link], client: int) -> int:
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
        linkInertialFramePositions=[(0, 0, 0)] * len(links),
        linkInertialFrameOrientations=[LEVEL] * len(links),
        linkParentIndices=[link.parent + 1 for link in links],
        linkJointTypes=[pybullet.JOINT_REVOLUTE if link.axis else pybullet.JOINT_FIXED for link in links],
        linkJointAxis=[link.axis or (0, 0, 1) for link in links],
        physicsClientId=client,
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
