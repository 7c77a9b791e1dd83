"""Which drive a description has, and which of its links roll, steer and are driven."""

import math
from pathlib import Path
from typing import NamedTuple

from brakelab.ros.controllers import find_controller
from brakelab.ros.descriptions.description import Description
from brakelab.ros.descriptions.drives import DriveSign, drive_signs, motor_joints
from brakelab.ros.descriptions.errors import UrdfError
from brakelab.ros.descriptions.links import Link
from brakelab.ros.parameters.files import ParameterFile
from brakelab.sim.robot.kinematics import DRIVES, SteeredDrive
from brakelab.sim.robot.urdf.supports import TOUCHING
from brakelab.sim.robot.wheels import SAME_AXLE, Wheel, abreast
from brakelab.worlds.schema import STEERING_RATE, Robot

ASK = f"set robot.drive to one of: {', '.join(DRIVES)}."


class Running(NamedTuple):
    """The `rolling` links, those of them that are `steered`, and the `driven` ones if that is known."""

    rolling: list[Link]
    steered: list[Link]
    driven: list[Link]


def named_drive(description: Description, links: list[Link], robot: Robot) -> DriveSign | None:
    """Return the drive that the world states or the files show, unless that is just plain wheels."""
    sign = next(drive_signs(description, links), None)
    if robot.states_drive:
        despite = f", though {sign.reason}" if sign and sign.drive != robot.drive else ""
        return DriveSign(robot.drive, f"robot.drive says so{despite}", sign.pivots if sign else ())
    for element in description.xml.iterfind("gazebo/plugin/parameters"):
        if (path := Path((element.text or "").strip())).is_file():
            sign = with_controller(sign, ParameterFile.read(path), robot)
    return sign and modelled(sign, robot)


def modelled(sign: DriveSign, robot: Robot) -> DriveSign:
    """Return the sign of a drive, unless that cannot be simulated."""
    if sign.drive not in DRIVES:
        raise UrdfError(
            robot.urdf or "the robot",
            f"has a drive that brakelab does not model: {sign.drive}, since {sign.reason}. Simulated as "
            f"another, it could seem to stop sooner than it does. If that is not its drive, {ASK}",
        )
    return sign


def with_controller(sign: DriveSign | None, file: ParameterFile, robot: Robot) -> DriveSign | None:
    """Return the drive that a description's sign and a file's base controller agree on."""
    if not (found := find_controller(file)) or (sign.drive if sign else "skid") in found.drives:
        return sign
    if sign:
        raise UrdfError(
            robot.urdf,
            f"seems to be {sign.drive}, since {sign.reason}, but its controller '{found.name}' is for a "
            f"{found.kind} drive. To say which it is, {ASK}",
        )
    return DriveSign(found.drives[0], f"its controller '{found.name}' is for one")


def plain_drive(wheels: list[Wheel]) -> DriveSign:
    """Return the drive of wheels that neither steer nor roll sideways."""
    if (axles := len(abreast(wheel for wheel in wheels if wheel.kind != "caster"))) > 1:
        return DriveSign("skid", f"it has plain, unsteered wheels on {axles} axles")
    return DriveSign("differential", "it has plain, unsteered wheels on one axle")


def running_gear(description: Description, links: list[Link], sign: DriveSign | None) -> Running:
    """Sort out the wheels. Where no joint steers, the front ones do."""
    rolling = [
        each for each in links if each.is_wheel or (sign and sign.drive == "omni" and each.is_askew_wheel)
    ]
    if not (sign and issubclass(DRIVES[sign.drive], SteeredDrive) and rolling):
        return Running(rolling, [], [])
    floor = min(each.bottom for each in rolling)
    rolling += [
        each
        for each in sign.pivots
        if each.is_skate
        and each.bottom < floor + TOUCHING
        and not any(wheel.hangs_from(each) for wheel in rolling)
    ]
    standing = [each for each in rolling if each.bottom < floor + TOUCHING]
    front = max(each.hub[0] for each in standing) - SAME_AXLE
    steered = [each for each in standing if any(map(each.hangs_from, sign.pivots))]
    steered = steered or [each for each in standing if each.hub[0] > front]
    fixed = [each for each in standing if each not in steered and not each.is_caster]
    motors = motor_joints(description.xml)
    driven = [each for each in standing if each.joint in motors and not each.pivots]
    return Running(rolling, steered, driven or (steered if sign.drive == "tricycle" else fixed))


def steering_limits(sign: DriveSign, robot: Robot) -> tuple[float, float]:
    """Return the top angle (rad) and the rate (rad/s): as stated, or else as the steering joints allow."""
    angle, rate = (max((each.limits[part] for each in sign.pivots), default=0.0) for part in (0, 1))
    if robot.max_steering_angle or not angle:
        angle = math.radians(robot.steering_angle(sign.drive))
    if robot.steering_rate or not rate > 0:
        rate = math.radians(robot.steering_rate or STEERING_RATE)
    return min(angle, math.pi / 2), rate
