"""The robot as straight-line braking sees it: a rigid chassis on mirrored axles.

x points at the wall and z up from the floor, with x = 0 under the centre of mass. Units are SI.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from brakelab.common.errors import WorldError
from brakelab.sim.robot.plan import Plan, Row
from brakelab.worlds.schema import Robot

TALLEST = 10  # wheelbases; beyond it the solver cannot balance the robot


@dataclass(frozen=True)
class Axle:
    """A mirrored pair of wheels or, with no track, one on the centre line. Mass and inertia are per wheel."""

    x: float
    radius: float
    track: float
    mass: float
    inertia: float
    braked: bool = True

    @cached_property
    def sides(self) -> tuple[float, ...]:
        """Where each wheel sits across the robot."""
        return (self.track / 2, -self.track / 2) if self.track else (0.0,)

    @cached_property
    def spin_mass(self) -> float:
        """The mass that rolling these wheels adds to the robot's, in kg."""
        return len(self.sides) * self.inertia / self.radius**2


@dataclass(frozen=True)
class Body:
    """All that the engine needs to build a robot. `mass` and `com_height` include wheels, not payload."""

    mass: float
    max_acceleration: float
    com_height: float
    pitch_inertia: float  # of the chassis alone, about its own centre
    axles: tuple[Axle, ...]
    front: float  # the box around the whole robot, whose front face is the bumper
    rear: float
    width: float
    height: float
    plan: Plan
    sliders: tuple[float, ...] = ()  # x of each caster that has no wheel joint; it glides without friction

    def __post_init__(self) -> None:
        if max(self.com_height, *(axle.radius for axle in self.axles)) > TALLEST * self.wheelbase:
            raise WorldError(
                f"The robot's com_height ({self.com_height:g} m) and wheel_radius may be at most "
                f"{TALLEST} times its wheelbase ({self.wheelbase:g} m)."
            )

    @cached_property
    def feet(self) -> list[float]:
        """The x of everything that touches the floor, rearmost first."""
        return sorted([*(axle.x for axle in self.axles), *self.sliders])

    @cached_property
    def braked(self) -> list[Axle]:
        """The axles that drive and brake."""
        return [axle for axle in self.axles if axle.braked]

    @cached_property
    def spin_mass(self) -> float:
        """The mass that rolling all its wheels adds to the robot's, in kg."""
        return sum(axle.spin_mass for axle in self.axles)

    def folded(self) -> "Body":
        """Return the same robot with each mirrored pair of wheels as one, on the centre line."""
        axles = (
            replace(axle, track=0.0, mass=axle.mass * 2, inertia=axle.inertia * 2) if axle.track else axle
            for axle in self.axles
        )
        return replace(self, axles=tuple(axles))

    def torque_for(self, force: float) -> float:
        """Return the torque (N·m) on each braked wheel that adds up to this force (N) at the floor."""
        return force / sum(len(axle.sides) / axle.radius for axle in self.braked)

    def balance(self, com_height: float) -> float:
        """Return the pitch (rad) at which the loaded robot balances over its farthest foot."""
        above_hub = com_height - max(axle.radius for axle in self.axles)
        return math.atan2(max(self.feet[-1], -self.feet[0]), above_hub)

    @cached_property
    def wheelbase(self) -> float:
        """The distance from the rearmost foot to the foremost."""
        return self.feet[-1] - self.feet[0]

    @cached_property
    def chassis(self) -> tuple[float, float, float]:
        """The mass, x and height of what is left without the wheels."""
        wheels = [axle for axle in self.axles for _ in axle.sides]
        mass = self.mass - sum(wheel.mass for wheel in wheels)
        x = -sum(wheel.mass * wheel.x for wheel in wheels) / mass
        return (
            mass,
            x,
            (self.mass * self.com_height - sum(wheel.mass * wheel.radius for wheel in wheels)) / mass,
        )


def behind_casters(axle: Axle, casters: float, wheel_load: float) -> Axle:
    """Return a braked axle moved to where it carries `wheel_load` of the weight, with casters at this x."""
    return replace(axle, x=-casters * (1 - wheel_load) / wheel_load)


def built_in_body(robot: Robot) -> Body:
    """Return a compact chassis on four solid discs, or on two between gliding casters."""
    half, radius, skids = robot.wheelbase / 2, robot.wheel_radius, robot.drive == "skid"
    reach, width, height = half + radius, robot.track + radius / 2, 2 * max(robot.com_height, radius)
    disc = robot.wheel_mass * radius**2 / 2
    axles = [
        Axle(x, radius, robot.track, robot.wheel_mass, disc) for x in ((half, -half) if skids else (0.0,))
    ]
    wheels = 2 * len(axles) * robot.wheel_mass
    chassis, tall = robot.mass - wheels, min(height, robot.wheelbase)
    pitch_inertia = chassis * (robot.wheelbase**2 + tall**2) / 6
    along, across = wheels * (axles[0].x ** 2 + radius**2 / 4), wheels * (robot.track**2 + radius**2) / 4
    below = wheels * robot.mass / chassis * (robot.com_height - radius) ** 2  # of wheels under the body
    inertia = (
        chassis * (width**2 + height**2) / 12 + across + below,
        pitch_inertia + along + below + wheels * radius**2 / 4,
        chassis * (4 * reach**2 + width**2) / 12 + along + wheels * robot.track**2 / 4,
    )
    rows = [Row("braked", axle.x, axle.track, radius, disc) for axle in axles]
    if not skids:
        rows = [Row("caster", half, robot.track, radius), *rows, Row("caster", -half, robot.track, radius)]
    outline = (-reach, -width / 2, reach, width / 2)
    return Body(
        mass=robot.mass,
        max_acceleration=robot.max_acceleration,
        com_height=robot.com_height,
        pitch_inertia=pitch_inertia,
        axles=tuple(axles) if skids else (behind_casters(axles[0], half, robot.wheel_load),),
        front=reach,
        rear=-reach,
        width=width,
        height=height,
        plan=Plan(tuple(rows), 0.0, (0.0, 0.0), outline, inertia, None if skids else robot.wheel_load),
        sliders=() if skids else (half,),
    )
