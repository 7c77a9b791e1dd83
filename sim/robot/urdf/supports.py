"""What a URDF robot stands on: its driven wheels, its idle ones and its casters."""

import math

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import suggest
from brakelab.ros.descriptions.errors import UrdfError
from brakelab.ros.descriptions.links import Link
from brakelab.sim.robot.body import Body, Overhang
from brakelab.sim.robot.wheels import SAME_AXLE, Axle, Kind, Wheel, abreast, axles_of
from brakelab.worlds.schema import Robot

TOUCHING = 0.004  # m above the lowest point that count as on the floor, since casters are often drawn high
MIRRORED = 0.05  # rad by which two wheels' headings may miss each other's mirror image, as rounding
MOST_ROCKING = math.radians(10)  # a turning robot is held level on its overhang, which suits only small leans


def braked_wheels(rolling: list[Link], robot: Robot, likely: list[Link]) -> list[Link]:
    """Return the wheels named in `robot.wheels`, or else any `likely` ones, or those that look driven."""
    wheels = {link.joint: link for link in rolling}
    if not wheels:
        raise UrdfError(
            robot.urdf,
            "has no wheels: no continuous joint turns a round collision shape about y. It must face +x.",
        )
    if robot.wheels is not None:
        for name in robot.wheels:
            if name not in wheels:
                raise UrdfError(
                    robot.urdf, f"has no wheel joint '{name}' for robot.wheels. {suggest(name, wheels)}"
                )
        return [wheels[name] for name in dict.fromkeys(robot.wheels)]
    if likely:
        return likely
    floor = min(link.bottom for link in wheels.values())
    driven = [link for link in wheels.values() if link.bottom < floor + TOUCHING and not link.is_caster]
    if not driven:
        raise UrdfError(
            robot.urdf, "has only wheels that look like casters. Name the driven ones in robot.wheels."
        )
    # Small wheels beside large ones are there to carry weight, and braking them would shorten the stop.
    largest = max(link.radius for link in driven)
    return [link for link in driven if link.radius > 0.7 * largest]


def measured_wheels(
    braked: list[Link],
    others: list[Link],
    rolling: list[Link],
    steered: list[Link],
    centre: complex,
    robot: Robot,
) -> list[Wheel]:
    """Return the links on the floor as wheels about the `centre` of mass, if the robot can stand on them."""

    def measured(link: Link) -> Wheel:
        x, y, z = link.middle.tolist()
        if link not in rolling:
            return Wheel("caster", complex(x, y) - centre, max(z - link.bottom, 1e-3), glides=True)
        kind: Kind = (
            "driven" if link in braked else "caster" if link.is_caster and link not in steered else "idle"
        )
        place = complex(x if link.heading else link.hub[0], y) - centre
        makings = link.radius, link.mass, link.spin_inertia
        return Wheel(kind, place, *makings, heading=link.heading, steers=link in steered)

    driven, rest = [*map(measured, braked)], [*map(measured, others)]
    for group in abreast(driven):
        if len(group) > Axle.of(group).count or np.ptp([wheel.radius for wheel in group]) > TOUCHING:
            names = ", ".join(
                link.joint for link, wheel in zip(braked, driven, strict=True) if wheel in group
            )
            raise UrdfError(robot.urdf, f"must have one or two equal braked wheels on an axle, not {names}.")
        if abs(math.sin(group[0].heading + group[-1].heading)) > MIRRORED:
            raise UrdfError(
                robot.urdf, "must have the same omni wheels to the left as to the right, mirrored."
            )
    axles, unbraked = [axle.x for axle in axles_of(driven)], [wheel.place.real for wheel in rest]
    rear, front = min(axles + unbraked), max(axles + unbraked)
    if not rear - 1e-4 <= 0 <= front + 1e-4 or front - rear < SAME_AXLE:
        raise UrdfError(robot.urdf, "would fall over. Its wheels and casters must surround its weight.")
    if unbraked and (len(axles) > 1 or min(abs(x - axles[0]) for x in unbraked) < SAME_AXLE):
        raise UrdfError(
            robot.urdf,
            "does not show how much weight its braked wheels carry. Brake every wheel on the floor, "
            "or exactly those of one axle, with robot.wheels.",
        )
    return driven + rest


def overhang_of(wheels: list[Wheel], points: Floats) -> Overhang | None:
    """Return the first of a chassis's points to touch the floor as it rocks away from its casters, if any.

    The points are (x, y, z) in metres from the floor under the centre of mass.
    """
    axle, *others = axles_of(wheel for wheel in wheels if wheel.kind != "caster")
    sides = {math.copysign(1, axle.x - wheel.place.real) for wheel in wheels if wheel.kind == "caster"}
    if others or len(sides) != 1:
        return None
    side = sides.pop()
    arms = side * (points[:, 0] - axle.x) + 1j * (points[:, 2] - axle.radius)  # outward + up·j from the hub
    arms = arms[(arms.real > SAME_AXLE) & (abs(arms) > axle.radius)]
    leans = np.angle(arms) + np.arcsin(axle.radius / abs(arms))
    if leans.min(initial=math.inf) > MOST_ROCKING:
        return None
    first, lean = complex(arms[leans.argmin()]), float(leans.min())
    # The wheels roll along with the lean, and whatever lies above their hubs swings further.
    swing = axle.radius * lean + max(float((arms * np.exp(-1j * lean)).real.max() - arms.real.max()), 0.0)
    return Overhang(axle.x + side * first.real, first.imag + axle.radius, side * lean, side * swing)


def braked_shares(body: Body) -> tuple[float, float]:
    """Return the least and the most of its weight that a body at rest can put on its braked wheels.

    They differ where casters stand at several distances, since any of those may take the rest.
    """
    braked = [axle.x for axle in body.axles if axle.braked]
    shares = [min(max(foot / (foot - braked[0]), 0.0), 1.0) for foot in body.feet if foot not in braked]
    return min(shares, default=1.0), max(shares, default=1.0)
