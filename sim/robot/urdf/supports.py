"""What a URDF robot stands on: its braked wheels and its casters, as axles and sliders."""

from dataclasses import replace
from typing import Literal

import numpy as np

from brakelab.common.errors import suggest
from brakelab.ros.descriptions.errors import UrdfError
from brakelab.ros.descriptions.links import Link
from brakelab.sim.robot.body import Axle, Body, behind_casters
from brakelab.sim.robot.plan import Row
from brakelab.worlds.schema import Robot

TOUCHING = 0.004  # m above the lowest point that still counts as on the floor
SAME_AXLE = 0.005  # m


def braked_wheels(links: list[Link], robot: Robot) -> list[Link]:
    """Return the wheels named in `robot.wheels`, or else those that look driven."""
    wheels = {link.joint: link for link in links if link.is_wheel}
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
    floor = min(link.bottom for link in wheels.values())
    driven = [link for link in wheels.values() if link.bottom < floor + TOUCHING and not _is_caster(link)]
    if not driven:
        raise UrdfError(
            robot.urdf, "has only wheels that look like casters. Name the driven ones in robot.wheels."
        )
    # Small wheels beside large ones are there to carry weight, and braking them would shorten the stop.
    largest = max(link.radius for link in driven)
    return [link for link in driven if link.radius > 0.7 * largest]


def arrange(
    braked: list[Link], casters: list[Link], centre_x: float, robot: Robot
) -> tuple[list[Axle], list[float]]:
    """Return the axles, front first, and the x of each slider, measured from the centre of mass."""
    driven = [_axle(wheels, centre_x, robot, braked=True) for wheels in _by_axle(braked)]
    rolling = [link for link in casters if link.is_wheel]
    free = [_axle(wheels, centre_x, robot, braked=False) for wheels in _by_axle(rolling)]
    sliders = sorted({round(float(link.middle[0]) - centre_x, 4) for link in casters if not link.is_wheel})
    others = [*sliders, *(axle.x for axle in free)]
    feet = [*others, *(axle.x for axle in driven)]
    if not min(feet) - 1e-4 <= 0 <= max(feet) + 1e-4 or max(feet) - min(feet) < SAME_AXLE:
        raise UrdfError(robot.urdf, "would fall over. Its wheels and casters must surround its weight.")
    if others and (len(driven) > 1 or min(abs(x - driven[0].x) for x in others) < SAME_AXLE):
        raise UrdfError(
            robot.urdf,
            "does not show how much weight its braked wheels carry. Brake every wheel on the floor, "
            "or exactly those of one axle, with robot.wheels.",
        )
    if others and min(others) < driven[0].x < max(others):
        # Springs that no URDF describes share the weight here. Standing on the front casters, with the
        # braked axle moved to where it carries `wheel_load`, the robot has just one way to stand.
        front = max(others)
        driven = [behind_casters(driven[0], front, robot.wheel_load)]
        free, sliders = ([_merged(free, front)], []) if free else ([], [front])
    return sorted(driven + free, key=lambda axle: -axle.x), sliders


def rows_of_feet(braked: list[Link], casters: list[Link], centre_x: float) -> list[Row]:
    """Return the feet in their true places, front first."""
    idle = [link for link in casters if link.is_wheel and not _is_caster(link)]
    kinds: dict[Literal["braked", "idle", "caster"], list[Link]] = {
        "braked": braked,
        "idle": idle,
        "caster": [link for link in casters if link not in idle],
    }
    rows = []
    for kind, links in kinds.items():
        for feet in _by_axle(links):
            x, y, _ = np.transpose([link.middle for link in feet])
            track = float(np.ptp(y)) if np.ptp(y) > SAME_AXLE else 0.0
            radius = max(float(np.mean([link.middle[2] - link.bottom for link in feet])), 1e-3)
            inertia = sum(link.pitch_inertia for link in feet if link.is_wheel) / (1 + bool(track))
            rows.append(Row(kind, float(x.mean()) - centre_x, track, radius, inertia))
    return sorted(rows, key=lambda row: -row.x)


def braked_shares(body: Body) -> tuple[float, float]:
    """Return the least and the most of its weight that a body at rest can put on its braked wheels.

    They differ where casters stand at several distances, since any of those may take the rest.
    """
    braked = [axle.x for axle in body.axles if axle.braked]
    shares = [min(max(foot / (foot - braked[0]), 0.0), 1.0) for foot in body.feet if foot not in braked]
    return min(shares, default=1.0), max(shares, default=1.0)


def _is_caster(wheel: Link) -> bool:
    return wheel.swivels or "caster" in f"{wheel.name} {wheel.joint}".lower()


def _merged(axles: list[Axle], x: float) -> Axle:
    inertia = sum(axle.spin_mass for axle in axles) * axles[0].radius ** 2
    return replace(axles[0], x=x, mass=sum(axle.mass for axle in axles), inertia=inertia)


def _by_axle(wheels: list[Link]) -> list[list[Link]]:
    groups: list[list[Link]] = []
    for wheel in sorted(wheels, key=lambda link: link.middle[0]):
        if groups and wheel.middle[0] - groups[-1][0].middle[0] < SAME_AXLE:
            groups[-1].append(wheel)
        else:
            groups.append([wheel])
    return groups


def _axle(wheels: list[Link], centre_x: float, robot: Robot, *, braked: bool) -> Axle:
    track = float(np.ptp([link.middle[1] for link in wheels]))
    if braked and (len(wheels) > 1 + bool(track) or np.ptp([link.radius for link in wheels]) > TOUCHING):
        names = ", ".join(link.joint for link in wheels)
        raise UrdfError(robot.urdf, f"must have one or two equal braked wheels on an axle, not {names}.")
    # Unbraked wheels only carry weight and spin, so one on the centre line stands for them all.
    count = len(wheels) if braked else 1
    return Axle(
        x=float(np.mean([link.hub[0] for link in wheels])) - centre_x,
        radius=float(np.mean([link.radius for link in wheels])),
        track=track if braked else 0.0,
        mass=max(sum(link.mass for link in wheels) / count, 1e-3),
        inertia=max(sum(link.pitch_inertia for link in wheels) / count, 1e-9),
        braked=braked,
    )
