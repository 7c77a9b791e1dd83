"""The links of a loaded URDF, measured in the frame of its root link."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from brakelab.sim.bullet import pybullet
from brakelab.sim.robot.urdf_file import UrdfError, load_urdf
from brakelab.worlds.distributions import Floats

ROUND = 0.05  # share by which a wheel's height and length may differ
REACH = 100.0  # m from which shapes are measured


@dataclass(frozen=True, eq=False)
class Link:
    """One link, in SI units. `low` and `high` bound its collision shape, and are None without one."""

    index: int
    name: str
    joint: str
    mass: float
    centre: Floats
    pitch_inertia: float
    hub: Floats
    axis: Floats  # zero unless the joint can turn without end
    swivels: bool  # it hangs from a joint that turns without end about the vertical
    low: Any
    high: Any

    @property
    def bottom(self) -> float:
        """The height of its lowest point."""
        return float(self.low[2])

    @property
    def middle(self) -> Floats:
        """The centre of its shape."""
        return np.asarray((self.low + self.high) / 2)

    @property
    def radius(self) -> float:
        """How far it reaches below its joint."""
        return float(self.hub[2] - self.low[2])

    @property
    def is_wheel(self) -> bool:
        """Whether it can roll forward: as long as it is tall, and centred on a sideways joint."""
        if self.low is None or abs(self.axis[1]) < 0.99:
            return False
        reaches = np.concatenate([self.high - self.hub, self.hub - self.low])[[0, 2, 3, 5]]
        return bool(np.ptp(reaches) < ROUND * reaches.max())


def read_links(urdf: str, client: int) -> list[Link]:
    """Load a URDF and measure every link."""
    robot, xml = load_urdf(urdf, client)
    declared = {link.get("name"): link for link in xml.iterfind("link")}
    continuous = {joint.get("name") for joint in xml.iterfind("joint[@type='continuous']")}
    box = pybullet.createCollisionShape(
        pybullet.GEOM_BOX, halfExtents=[REACH / 2] * 3, physicsClientId=client
    )
    gauge = pybullet.createMultiBody(0, box, useMaximalCoordinates=True, physicsClientId=client)
    links: list[Link] = []
    for index in range(-1, pybullet.getNumJoints(robot, client)):
        if index < 0:
            centre, turned = pybullet.getBasePositionAndOrientation(robot, client)
            name, joint = pybullet.getBodyInfo(robot, client)[0].decode(), ""
            hub, axis, swivels = centre, np.zeros(3), False
        else:
            info = pybullet.getJointInfo(robot, index, client)
            centre, turned, _, _, hub, _ = pybullet.getLinkState(robot, index, 0, 1, client)
            name, joint, parent = info[12].decode(), info[1].decode(), links[info[16] + 1]
            wide = info[2] == pybullet.JOINT_REVOLUTE and not 0 <= info[9] - info[8] < 2 * np.pi
            axis = _rotation(turned) @ info[13] * (joint in continuous or wide)  # given in the inertial frame
            swivels = parent.swivels or abs(parent.axis[2]) > 0.9
        mass, _, inertia = pybullet.getDynamicsInfo(robot, index, client)[:3]
        mass *= declared[name].find("inertial") is not None  # PyBullet gives the others 1 kg
        spin = float(_rotation(turned)[1] ** 2 @ inertia) if mass else 0.0
        shaped = pybullet.getCollisionShapeData(robot, index, client)
        if not shaped and declared[name].find("collision") is not None:
            raise UrdfError(
                urdf, f"has a shape in '{name}' that PyBullet cannot read. Use binary STL or OBJ."
            )
        bounds = _extent(robot, index, gauge, client) if shaped else (None, None)
        links.append(
            Link(index, name, joint, mass, np.array(centre), spin, np.array(hub), axis, swivels, *bounds)
        )
    return links


def _rotation(quaternion: tuple[float, ...]) -> Floats:
    return np.reshape(pybullet.getMatrixFromQuaternion(quaternion), (3, 3))


def _extent(robot: int, link: int, gauge: int, client: int) -> tuple[Floats, Floats]:
    """Return a link's exact bounds, from its distance to a big box on each side. `getAABB` is padded."""
    pybullet.changeDynamics(robot, link, collisionMargin=0, physicsClientId=client)
    reaches = []
    for direction in np.vstack([-np.eye(3), np.eye(3)]):
        pybullet.resetBasePositionAndOrientation(gauge, direction * REACH, (0, 0, 0, 1), client)
        points = pybullet.getClosestPoints(robot, gauge, 2 * REACH, link, physicsClientId=client)
        reaches.append(round(REACH / 2 - min(point[8] for point in points), 6))
    return -np.array(reaches[:3]), np.array(reaches[3:])
