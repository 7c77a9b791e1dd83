"""Measures a user's URDF robot, and keeps what matters to a stop.

Joints other than the wheels' are frozen, and left and right feet are averaged. That drops what makes stock
URDFs stop short: polygonal wheels, soft contacts, and the kilogram given to a link with no inertial.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.ros.descriptions.appearance import drawn_triangles
from brakelab.ros.descriptions.description import Description
from brakelab.ros.descriptions.errors import UrdfError
from brakelab.ros.descriptions.links import Link, read_links, with_rollers_merged
from brakelab.ros.descriptions.sensors import read_sensors
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.kinematics import DRIVES
from brakelab.sim.robot.urdf.drive_of import named_drive, plain_drive, running_gear, steering_limits
from brakelab.sim.robot.urdf.outline import outline_around
from brakelab.sim.robot.urdf.supports import (
    TOUCHING,
    braked_shares,
    braked_wheels,
    measured_wheels,
    overhang_of,
)
from brakelab.worlds import toml_files
from brakelab.worlds.distributions import quantile
from brakelab.worlds.schema import HEAVIEST, Robot
from brakelab.worlds.toml_files import OWN_URDF, PYBULLET_URDF


class UrdfRobot(NamedTuple):
    """A URDF robot: its body for physics, what was read in a few sentences, and what it takes to draw it."""

    body: Body
    summary: str
    description: Description
    links: list[Link]
    wheels: dict[Link, bool]  # each link that rolls, and whether it is driven
    offset: tuple[float, float, float]  # of the URDF's origin from the floor under the centre of mass
    undrawn: list[str]  # the links with a visual that cannot be read


def describe(robot: Robot) -> Description:
    """Return the description in `robot.urdf`."""
    return Description(robot.urdf or "", urdf_path(robot.urdf or ""), robot.urdf_args or {})


def read_urdf(robot: Robot) -> UrdfRobot:
    """Return the robot in `robot.urdf`, which must face along +x with z up."""
    description = describe(robot)
    links = read_links(description)
    named, links = named_drive(description, links, robot), with_rollers_merged(links)
    shaped = [link for link in links if link.low is not None]
    rolling, steered, driven = running_gear(description, links, named)
    braked = braked_wheels(rolling, robot, driven)
    floor = min(link.bottom for link in braked)
    if lower := [link for link in shaped if link.bottom < floor - TOUCHING]:
        raise UrdfError(robot.urdf, f"has a link '{lower[0].name}' that reaches below its wheels.")
    casters = [link for link in shaped if link.bottom < floor + TOUCHING and link not in braked]
    wheels = braked + [link for link in casters if link in rolling]
    rigid = [link for link in links if link not in wheels]
    mass = sum(link.mass for link in links)
    _check_masses(robot, mass, rigid, braked)

    centre, chassis = _centre_of_mass(links), _centre_of_mass(rigid)
    inertia = sum(
        link.pitch_inertia + link.mass * np.sum((link.centre - chassis)[::2] ** 2) for link in rigid
    )
    x, y, z = centre.tolist()
    standing = measured_wheels(braked, casters, rolling, steered, complex(x, y), robot)
    spread = np.sum([link.mass * (link.centre - centre) ** 2 for link in links], axis=0)
    roll, pitch, yaw = (sum(link.inertia for link in links) + spread.sum() - spread).tolist()
    low, high = np.min([link.low for link in shaped], axis=0), np.max([link.high for link in shaped], axis=0)
    drive, reason, _ = sign = named or plain_drive(standing)
    lock, steering_rate = steering_limits(sign, robot)
    solids = {link: [shape.triangles() for shape in link.shapes] for link in links}
    drawn = {link: list(drawn_triangles(description, link)) for link in links}
    # A wheel often collides as a ball, though it is far thinner. A cover may be drawn beyond what collides.
    balls = [link for link in wheels if drawn[link] and link.shapes[0].geometry.tag == "sphere"]
    outer = [part for link in links for part in drawn[link] + solids[link] * (link not in balls)]
    hull = [part for link in rigid for part in solids[link]]
    body = Body(
        drive=drive,
        wheels=tuple(DRIVES[drive].fitted(standing)),
        wheel_load=robot.wheel_load,
        mass=mass,
        max_acceleration=robot.max_acceleration,
        com_height=z - floor,
        pitch_inertia=max(float(inertia), 1e-6 * mass),
        inertia=(roll, pitch, yaw),
        origin=complex(-x, -y),
        box=(float(low[0]), float(low[1]), float(high[0]), float(high[1])),
        height=float(high[2] - floor),
        lock=lock,
        steering_rate=steering_rate,
        outline=outline_around(np.vstack(outer)[..., :2].reshape(-1, 2)),
        # A bracket or a mast that is only drawn still blocks a beam.
        parts=tuple(
            (part - (0, 0, floor)).astype(np.float32) for link in links for part in solids[link] + drawn[link]
        ),
        overhang=overhang_of(
            standing, np.vstack([np.empty((0, 3, 3)), *hull]).reshape(-1, 3) - (x, y, floor)
        ),
        links=tuple(link.name for link in links),
        base_heights={link.name: float(link.hub[2] - floor) for link in links if _is_base(link)},
        sensors=tuple(read_sensors(description, links, floor)),
    )
    shares = dict.fromkeys(f"{share:.0%}" for share in braked_shares(body))
    summary = (
        f"The URDF weighs {mass:.4g} kg, centred {body.com_height:.3g} m above the floor. "
        f"Drive: {drive}, since {reason}. "
        f"Braked: {', '.join(link.joint for link in braked)} (radius {braked[0].radius:.4g} m), "
        f"with {' to '.join(shares)} of the weight at rest. "
        f"{_steering(body, steered)}"
        f"{'Unbraked' if steered else 'Casters'}: {', '.join(link.name for link in casters) or 'none'}. "
        f"The bumper is {high[0]:.3f} m ahead of the origin of {links[0].name}."
    )
    undrawn = [link.name for link in links if len(drawn[link]) < len(link.xml.findall("visual"))]
    driven_wheels = {link: link in braked for link in wheels}
    return UrdfRobot(body, summary, description, links, driven_wheels, (-x, -y, -floor), undrawn)


def _steering(body: Body, steered: list[Link]) -> str:
    names, (lock, rate) = (
        ", ".join(link.name for link in steered),
        np.degrees([body.lock, body.steering_rate]),
    )
    return f"Steered: {names}, by up to {lock:.3g}° at {rate:.3g}° a second. " if steered else ""


def _is_base(link: Link) -> bool:
    """Whether a link is fixed upright at the root's x, y and heading, to a millimetre or a milliradian."""
    apart = np.append(link.hub[:2], link.frame.rotation - np.eye(3))
    return link.fixed and bool(abs(apart).max() < 1e-3)


def _check_masses(robot: Robot, mass: float, rigid: list[Link], braked: list[Link]) -> None:
    if not any(link.mass > 0 for link in rigid):
        raise UrdfError(robot.urdf, "gives its chassis no mass. Add an <inertial>.")
    loaded = mass + quantile(robot.payload, 0.999)
    for link in braked:
        if loaded > HEAVIEST * min(link.mass, 2 * link.spin_inertia / link.radius**2):
            raise UrdfError(
                robot.urdf,
                f"gives the wheel '{link.name}' too little mass or inertia: "
                f"less than a disc of 1/{HEAVIEST:,} of the loaded robot's {loaded:g} kg.",
            )


def _centre_of_mass(links: list[Link]) -> Floats:
    return np.asarray(np.average([link.centre for link in links], 0, [link.mass for link in links]))


def urdf_path(urdf: str) -> Path:
    """Return the file that `robot.urdf` names."""
    if urdf.startswith(PYBULLET_URDF):
        import pybullet_data

        return Path(pybullet_data.getDataPath(), urdf.removeprefix(PYBULLET_URDF))
    if urdf.startswith(OWN_URDF):
        return Path(toml_files.__file__).with_name(Path(urdf.removeprefix(OWN_URDF)).name or "none")
    return Path(urdf).absolute()
