"""Measures a user's URDF robot in PyBullet, and keeps what matters to a straight stop.

Joints other than the wheels' are frozen, and left and right are averaged. That drops what makes stock
URDFs stop short: polygonal wheels, soft contacts, and the kilogram given to a link with no inertial.
"""

import math
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from brakelab.sim.body import Axle, Body
from brakelab.sim.bullet import pybullet, silenced
from brakelab.sim.links import Link, read_links
from brakelab.worlds import WorldError
from brakelab.worlds.distributions import Floats
from brakelab.worlds.errors import suggest
from brakelab.worlds.files import BUNDLED_URDF
from brakelab.worlds.schema import Robot

MAX_BYTES = 20_000_000
TOUCHING = 0.004  # m above the lowest point that still counts as on the floor
SAME_AXLE = 0.005  # m


class Model(NamedTuple):
    """A URDF robot standing at the origin: its body for physics, and the links to draw it with."""

    body: Body
    offset: tuple[float, float, float]  # of the URDF's origin from the floor under the centre of mass
    wheels: dict[int, tuple[int, float]]  # joint index to (axle, 1 or -1 for the way its axis points)


def urdf_path(urdf: str) -> Path:
    """Return the file that `robot.urdf` names."""
    if urdf.startswith(BUNDLED_URDF):
        import pybullet_data

        return Path(pybullet_data.getDataPath(), urdf.removeprefix(BUNDLED_URDF))
    return Path(urdf)


def load_urdf(path: Path, client: int) -> tuple[int, set[str]]:
    """Load a URDF, and return its body id and the names of the links that declare a mass."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise WorldError(f"robot.urdf: '{path}' is not a file of at most {MAX_BYTES:,} bytes.")
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise WorldError(f"robot.urdf: '{path}' is not XML: {error}.") from None
    if any("xacro}" in element.tag for element in root.iter()):
        raise WorldError(f"robot.urdf: '{path}' holds xacro macros. Expand it with xacro first.")
    _check_tree(root, path)
    for mesh in root.iterfind("link/*/geometry/mesh"):
        name = mesh.get("filename", "")
        relative = name.removeprefix("package://").removeprefix("model://").removeprefix("file://")
        if not any((folder / relative).is_file() for folder in path.absolute().parents):
            raise WorldError(f"robot.urdf: '{path}' needs the mesh '{name}', which is missing.")
    flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_USE_IMPLICIT_CYLINDER
    try:
        with silenced():
            robot = pybullet.loadURDF(str(path.absolute()), flags=flags, physicsClientId=client)
    except pybullet.error:
        raise WorldError(f"robot.urdf: PyBullet cannot load '{path}'. Check its joints and meshes.") from None
    return robot, {
        link.get("name", "") for link in root.iterfind("link") if link.find("inertial") is not None
    }


def read_model(robot: Robot) -> Model:
    """Return the robot in `robot.urdf`, which must face along +x with z up."""
    path = urdf_path(robot.urdf or "")
    client = pybullet.connect(pybullet.DIRECT)
    try:
        links = read_links(*load_urdf(path, client), client)
    finally:
        pybullet.disconnect(client)

    shaped = [link for link in links if link.low is not None and link.high is not None]
    braked = _braked_wheels(links, robot.wheels, path)
    floor = min(link.bottom for link in braked)
    if lower := [link for link in shaped if link.bottom < floor - TOUCHING]:
        raise WorldError(f"robot.urdf: link '{lower[0].name}' of '{path}' reaches below the wheels.")
    supports = [link for link in shaped if link.bottom < floor + TOUCHING and link not in braked]
    free = [link for link in supports if link.is_wheel]

    mass = sum(link.mass for link in links)
    rigid = [link for link in links if link not in braked and link not in free]
    if not any(link.mass > 0 for link in rigid) or any(
        link.mass <= 0 or link.pitch_inertia <= 0 for link in braked
    ):
        raise WorldError(f"robot.urdf: the chassis and wheels of '{path}' each need a mass and an inertia.")
    centre = _centre_of_mass(links)
    chassis = _centre_of_mass(rigid)
    inertia = sum(
        link.pitch_inertia + link.mass * np.sum((link.centre - chassis)[::2] ** 2) for link in rigid
    )

    groups = sorted([*_by_axle(braked), *_by_axle(free)], key=lambda wheels: -wheels[0].hub[0])
    axles = tuple(_axle(wheels, centre[0], wheels[0] in braked, path) for wheels in groups)
    sliders = tuple(sorted({round(link.middle[0] - centre[0], 4) for link in supports if link not in free}))
    feet = [axle.x for axle in axles] + list(sliders)
    if not min(feet) - 1e-4 <= 0 <= max(feet) + 1e-4 or max(feet) - min(feet) < SAME_AXLE:
        raise WorldError(
            f"robot.urdf: '{path}' would fall over. Its wheels and casters must surround its weight."
        )
    low, high = np.min([link.low for link in shaped], axis=0), np.max([link.high for link in shaped], axis=0)
    body = Body(
        mass=mass,
        max_acceleration=robot.max_acceleration,
        com_height=float(centre[2] - floor),
        pitch_inertia=max(float(inertia), 1e-6 * mass),
        axles=axles,
        front=float(high[0] - centre[0]),
        rear=float(low[0] - centre[0]),
        width=float(high[1] - low[1]),
        height=float(high[2] - floor),
        sliders=tuple(map(float, sliders)),
    )
    wheels = {
        link.index: (axle, math.copysign(1, link.axis[1]))
        for axle, group in enumerate(groups)
        for link in group
    }
    return Model(body, (-float(centre[0]), -float(centre[1]), -floor), wheels)


def _centre_of_mass(links: list[Link]) -> Floats:
    return np.asarray(np.average([link.centre for link in links], 0, [link.mass for link in links]))


def _check_tree(root: ElementTree.Element, path: Path) -> None:
    """Refuse links that do not form one tree, on which PyBullet would crash."""
    names = [link.get("name") for link in root.iterfind("link")]
    children = [child.get("link") for child in root.iterfind("joint/child")]
    if len(set(children)) != len(children) or len(set(names) - set(children)) != 1 or len(names) > 500:
        raise WorldError(f"robot.urdf: the links of '{path}' must form one tree, of at most 500.")


def _braked_wheels(links: list[Link], names: list[str] | None, path: Path) -> list[Link]:
    wheels = {link.joint: link for link in links if link.is_wheel}
    if not wheels:
        raise WorldError(
            f"robot.urdf: '{path}' has no wheels: no continuous joint turns a round collision shape about y."
        )
    if names is not None:
        for name in names:
            if name not in wheels:
                raise WorldError(
                    f"robot.wheels: '{name}' is no wheel joint of '{path}'. {suggest(name, wheels)}"
                )
        return [wheels[name] for name in dict.fromkeys(names)]
    floor = min(link.bottom for link in wheels.values())
    grounded = [link for link in wheels.values() if link.bottom < floor + TOUCHING]
    driven = [
        link for link in grounded if not link.swivels and "caster" not in f"{link.name} {link.joint}".lower()
    ]
    if not driven:
        raise WorldError(
            f"robot.urdf: every wheel of '{path}' looks like a caster. Name them in robot.wheels."
        )
    # Small wheels beside large ones are there to carry weight, and braking them would shorten the stop.
    largest = max(link.radius for link in driven)
    return [link for link in driven if link.radius > 0.7 * largest]


def _by_axle(wheels: list[Link]) -> list[list[Link]]:
    groups: list[list[Link]] = []
    for wheel in sorted(wheels, key=lambda link: link.hub[0]):
        if groups and wheel.hub[0] - groups[-1][0].hub[0] < SAME_AXLE:
            groups[-1].append(wheel)
        else:
            groups.append([wheel])
    return groups


def _axle(wheels: list[Link], centre_x: float, braked: bool, path: Path) -> Axle:
    sides = [float(link.middle[1]) for link in wheels]
    if braked and (len(wheels) > 2 or np.ptp([link.radius for link in wheels]) > TOUCHING):
        names = ", ".join(link.joint for link in wheels)
        raise WorldError(
            f"robot.urdf: an axle of '{path}' must have one or two equal braked wheels, not {names}."
        )
    # Unbraked wheels only carry weight and spin, so one on the centre line stands for them all.
    track = max(sides) - min(sides) if braked else 0.0
    count = len(wheels) if track else 1
    return Axle(
        x=float(np.mean([link.hub[0] for link in wheels]) - centre_x),
        radius=float(np.mean([link.radius for link in wheels])),
        track=track,
        mass=max(sum(link.mass for link in wheels) / count, 1e-3),
        inertia=max(sum(link.pitch_inertia for link in wheels) / count, 1e-9),
        braked=braked,
    )
