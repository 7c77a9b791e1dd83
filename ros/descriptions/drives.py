"""What shows that a description's wheels steer, or roll sideways: its joints, plugins and friction."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from brakelab.ros.descriptions.description import Description
from brakelab.ros.descriptions.frames import number, numbers
from brakelab.ros.descriptions.links import Link

# What each drive is called in plugins and meshes. A plugin that only slides the base about is `holonomic`.
NAMES = {
    "mecanum": "mecanum",
    "omni": "omni(?!verse)",
    "holonomic": "planar_?move|force_?based_?move|(?<!non)(?<!non_)holonomic",
    "ackermann": "ackerman|car_?like",
    "tricycle": "tricycle",
    "swerve": "swerve|four_?wheel_?steer",
    "articulated": "articulated",
}
NEAR = 0.01  # m within which wheels are on the floor, or abreast; more takes in wheels that hang clear
TRAIL = 0.002  # m behind its pivot from which a free wheel is a caster; less may be only rounding
ASKEW = 0.2  # sine of the angle from which two axes differ; above any toe-in, and far below a roller's
SLICK = 0.1  # friction across a wheel that means rollers; skid-steered robots are given more, to ease a turn


class DriveSign(NamedTuple):
    """A kind of drive, the clause that says how it is known, and any links that steer its wheels."""

    drive: str
    reason: str
    pivots: tuple[Link, ...] = ()


def motor_joints(robot: Element) -> set[str | None]:
    """Return the names of the joints that a transmission or ros2_control commands."""
    motors = robot.findall("ros2_control/joint[command_interface]") + robot.findall("transmission/joint")
    return {each.get("name") for each in motors}


def drive_signs(description: Description, links: list[Link]) -> Iterator[DriveSign]:
    """Yield each sign of a drive other than plain fixed wheels and casters, the surest first."""
    rolling = [
        link
        for link in links
        if link.shapes and (_lies_flat(link) or link.is_skate or "wheel" in link.name.lower())
    ]
    floor = min((link.bottom for link in rolling), default=0.0)
    wheels = [link for link in rolling if link.bottom < floor + NEAR]
    yield from _steering(description.xml, links, wheels)
    wheels = [link for link in wheels if _lies_flat(link) and not link.is_caster]
    for wheel in wheels:
        hub = wheel.parent
        if hub and _lies_flat(hub) and sum(each.parent is hub and each.axis.any() for each in links) > 2:
            drive = "mecanum" if abs(hub.axis @ wheel.axis) > ASKEW else "omni"
            yield DriveSign(drive, f"the wheel '{hub.name}' has rollers")
    if askew := [each for each in wheels if abs(np.cross(each.axis, wheels[0].axis)[2]) > ASKEW]:
        yield DriveSign("omni", f"the wheels '{wheels[0].name}' and '{askew[0].name}' roll different ways")
    for wheel in wheels:
        yield from _friction(description.xml, wheel)
    yield from _names(description.xml, wheels)


def _names(robot: Element, wheels: list[Link]) -> Iterator[DriveSign]:
    """Yield the drives that the robot's plugins, or these wheels or their meshes, are named for."""
    plugins = robot.findall("gazebo/plugin") + robot.findall("ros2_control/hardware/plugin")
    meshes = [mesh.get("filename", "") for wheel in wheels for mesh in wheel.xml.iter("mesh")]
    names = [("plugin", each.get(key) or each.text) for each in plugins for key in ("filename", "name")]
    names += [("wheel", each.name) for each in wheels] + [("mesh", each.split("/")[-1]) for each in meshes]
    for thing, name in names:
        for drive, pattern in NAMES.items():
            if name and re.search(pattern, name, re.IGNORECASE):
                kind = drive if drive != "holonomic" else "mecanum" if len(wheels) == 4 else "omni"
                yield DriveSign(kind, f"it has the {thing} '{name.strip()}'")


def _lies_flat(link: Link) -> bool:
    """Whether it turns without end about an axis that is nearer to level than to upright."""
    return bool(np.hypot(*link.axis[:2]) > abs(link.axis[2]))


def _steering(robot: Element, links: list[Link], wheels: list[Link]) -> Iterator[DriveSign]:
    """Yield the drive that the upright joints above some of these wheels make, unless all are casters'."""
    driven, steered = motor_joints(robot), list[Link]()
    for pivot in (link for link in links if link.pivots):
        carried = [wheel for wheel in wheels if wheel.hangs_from(pivot)]
        if not 0 < len(carried) < len(wheels):
            continue  # an arm, a head or a lidar, or a turntable above the whole base
        wide = np.ptp([each.middle[1] for each in carried]) > np.ptp([each.middle[1] for each in wheels]) / 2
        ball = carried[0].shapes[0].geometry.tag == "sphere"
        trails = ball or abs(carried[0].middle[0] - pivot.hub[0]) > TRAIL
        free = pivot.axis.any() and trails and not wide and "steer" not in pivot.joint.lower()
        if pivot.joint in driven or not (free or any(each.named_caster for each in (pivot, *carried))):
            if wide:
                yield DriveSign("articulated", f"the joint '{pivot.joint}' swings a whole axle")
            steered.append(pivot)
    if steered:
        fixed = [each for each in wheels if not (each.is_caster or any(map(each.hangs_from, steered)))]
        abreast = np.ptp([pivot.hub[0] for pivot in steered]) < NEAR
        drive = "swerve" if not (fixed and abreast) else "tricycle" if len(steered) == 1 else "ackermann"
        yield DriveSign(drive, f"it steers by {', '.join(pivot.joint for pivot in steered)}", tuple(steered))


def _friction(robot: Element, wheel: Link) -> Iterator[DriveSign]:
    """Yield the drive whose rollers Gazebo imitates, if this wheel grips one way only."""
    blocks = [wheel.xml, *(each for each in robot.iterfind("gazebo") if each.get("reference") == wheel.name)]
    keys = {each.tag: each.get("value") or each.text or "" for block in blocks for each in block.iter()}
    given = Element("friction", {"mu1": keys.get("mu", "1"), **keys})
    least, most = sorted(number(given, key, "1") for key in ("mu1", "mu2"))
    diagonal = sum(abs(numbers(given, "fdir1", 3, "0 0 0")) > ASKEW) > 1
    if least < most and (diagonal or least < SLICK * min(most, 1)):
        yield DriveSign("mecanum" if diagonal else "omni", f"the wheel '{wheel.name}' grips one way only")
