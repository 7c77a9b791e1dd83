"""The robot: a rigid chassis on a list of wheels, and the ways that it stands on them.

x points ahead and z up from the floor, with x = 0 under the centre of mass. Units are SI.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple, get_args

from brakelab.common.arrays import Floats
from brakelab.common.errors import WorldError
from brakelab.common.geometry import Bicycle
from brakelab.ros.descriptions.sensors import DeclaredSensor
from brakelab.sim.robot.kinematics import DRIVES, Kinematics, SteeredDrive
from brakelab.sim.robot.wheels import Axle, Kind, Wheel, axles_of
from brakelab.worlds.schema import STEERING_RATE, Robot

TALLEST = 10  # wheelbases; beyond it the solver cannot balance the robot
LEAST_MASS, LEAST_INERTIA = 1e-3, 1e-9  # of a wheel; PyBullet holds one that has none still
LANDING = 0.01  # rad by which a step may carry a body past its overhang's touch; more hides a lifted wheel


class Overhang(NamedTuple):
    """The low nose or tail that catches a body which rocks over its driven axle. It has no friction."""

    x: float
    clearance: float  # m above the floor while the body is level
    pitch: float  # rad, nose down, at which it touches
    swing: float  # m along x by which that lean carries the end of the body

    def holds(self, shift: float, com_height: float) -> bool:
        """Whether a body whose load moves `shift` m along x lands here with too little energy to go over.

        This takes the worst case, in which the overhang digs in and the load stays shifted.
        """
        reach, lean = abs(self.x), math.atan2(math.copysign(1, self.x) * shift, com_height)
        # Heights of the centre of mass above the overhang, against gravity and deceleration together.
        start = com_height * math.cos(lean) + reach * math.sin(lean)
        return lean < math.atan2(reach, com_height) and start < math.hypot(reach, com_height - self.clearance)


@dataclass(frozen=True)
class Body:
    """All that the engine needs to build a robot. `mass` and `com_height` include wheels, not payload."""

    drive: str  # its kinematics, as a key of `DRIVES`
    wheels: tuple[Wheel, ...]
    wheel_load: float  # the driven wheels' share of the weight, if they stand between casters
    mass: float
    max_acceleration: float
    com_height: float
    inertia: tuple[float, float, float]  # of the whole robot: roll, pitch and yaw
    pitch_inertia: float  # of the chassis alone, about its own centre
    origin: complex  # the place of the base link's origin
    box: tuple[float, float, float, float]  # around the whole robot, from there: rear, right, front, left
    height: float
    lock: float  # rad; the most that a steered wheel on the centre line may turn
    steering_rate: float  # rad/s
    # Only a URDF gives the rest. Its x and y are from the base link's origin.
    outline: tuple[tuple[float, float], ...] = ()  # convex, from above
    overhang: Overhang | None = None  # its x is from the centre of mass
    parts: tuple[Floats, ...] = field(default=(), compare=False, repr=False)  # the triangles of each shape
    links: tuple[str, ...] = field(default=(), compare=False)  # their names
    base_heights: dict[str, float] = field(default_factory=dict, compare=False)  # of each frame of the base
    sensors: tuple[DeclaredSensor, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if max(self.com_height, *(axle.radius for axle in self.axles)) > TALLEST * self.wheelbase:
            raise WorldError(
                f"The robot's com_height ({self.com_height:g} m) and wheel_radius may be at most "
                f"{TALLEST} times its wheelbase ({self.wheelbase:g} m)."
            )

    @cached_property
    def front(self) -> float:
        """The x of the bumper."""
        return self.origin.real + self.box[2]

    @property
    def rear(self) -> float:
        """The x of the box's rear face."""
        return self.origin.real + self.box[0]

    @property
    def width(self) -> float:
        """The width of the box."""
        return self.box[3] - self.box[1]

    @property
    def corners(self) -> list[tuple[float, float]]:
        """The corners of the box, from the base link's origin."""
        rear, right, front, left = self.box
        return [(front, left), (front, right), (rear, right), (rear, left)]

    @cached_property
    def radius(self) -> float:
        """The distance from the centre of mass to the farthest corner."""
        return max(abs(self.origin + complex(*corner)) for corner in self.corners)

    @cached_property
    def centre_line(self) -> float:
        """How far the middle of the driven wheels lies to the left of the centre of mass."""
        return fmean(wheel.place.imag for wheel in self.wheels if wheel.kind == "driven")

    @cached_property
    def rows(self) -> list[Axle]:
        """The axles of wheels and of casters in their true places, front first."""
        kinds = ([wheel for wheel in self.wheels if wheel.kind == kind] for kind in get_args(Kind))
        return sorted((row for wheels in kinds for row in axles_of(wheels)), key=lambda row: -row.x)

    @cached_property
    def kinematics(self) -> Kinematics:
        """Its drive, on the wheels of its `rows`."""
        wheels = [
            wheel for row in self.rows if row.kind != "caster" for wheel in row.wheels(self.centre_line)
        ]
        return DRIVES[self.drive](wheels, self.lock)

    @property
    def holonomic(self) -> bool:
        """Whether it can move sideways."""
        return DRIVES[self.drive].holonomic

    @cached_property
    def steers(self) -> bool:
        """Whether some wheel does."""
        return any(wheel.steers for wheel in self.wheels)

    @cached_property
    def bicycle(self) -> Bicycle | None:
        """How it steers, if it does."""
        if not (self.steers and isinstance(drive := self.kinematics, SteeredDrive)):
            return None
        offset, pull = (
            self.origin - drive.centre,
            fmean(each.steers for each in self.wheels if each.kind == "driven"),
        )
        curvature = 1 / (1 / drive.curvature + abs(offset.imag)) if drive.curvature < math.inf else None
        return Bicycle(drive.wheelbase, self.lock, pull, offset.real, curvature)

    @cached_property
    def between_casters(self) -> bool:
        """Whether feet stand before and behind the driven wheels. Unknown springs then share the weight."""
        return not (self.rows[0].braked or self.rows[-1].braked)

    def past_rocking(self, pitch: float) -> float:
        """Return by how much a pitch (rad) lies outside those from level to resting on any overhang."""
        touch = self.overhang.pitch if self.overhang else 0.0
        return pitch - min(max(pitch, min(touch, 0.0)), max(touch, 0.0))

    def only_rocks(self, pitch: float, roll: float = 0.0) -> bool:
        """Whether it has an overhang, and leans (rad) no further than onto that."""
        return self.overhang is not None and math.hypot(self.past_rocking(pitch), roll) < LANDING

    def stance(self, direction: float, *, rocked: bool = False) -> tuple[list[Axle], float]:
        """Return the rows that carry a robot that steers ahead (1) or back (-1), and the x of its weight.

        Between casters, the driven axle carries `wheel_load` with only the leading casters on the floor, as
        in a straight stop. A turn needs the axle in its true place, so the casters and the weight move.
        Of several rows of casters at one end, it stands on the one that leaves the driven wheels least load.
        A body that has `rocked` stands on its overhang in place of its casters.
        """
        driven = next(row for row in self.rows if row.braked)
        others = [row for row in self.rows if not row.braked]
        if rocked and self.overhang:
            carrying, x, weight_x = replace(others[0], track=0.0), self.overhang.x, 0.0
            others = []  # they are off the floor, so their spin does not count
        elif self.between_casters:
            carrying = self.rows[0 if direction > 0 else -1]
            span = direction * abs(carrying.x) / self.wheel_load
            x, weight_x = driven.x + span, driven.x + span * (1 - self.wheel_load)
        elif len(others) > 1 and all(row.kind == "caster" for row in others):
            carrying = min(others, key=lambda row: (row.x * driven.x > 0, abs(row.x)))
            x, weight_x = carrying.x, 0.0
        else:
            return self.rows, 0.0
        casters = replace(_standing_for(others, carrying), kind="caster", x=x)
        return sorted([casters, driven], key=lambda row: -row.x), weight_x

    @cached_property
    def _straight_stance(self) -> tuple[list[Axle], list[float]]:
        """The `axles` and the `sliders`."""
        wheels = [wheel.facing_ahead() for wheel in self.wheels]
        driven = axles_of(wheel for wheel in wheels if wheel.kind == "driven")
        # Unbraked wheels only carry weight and spin, so one on the centre line stands for each row of them.
        rolling = axles_of(wheel for wheel in wheels if wheel.kind != "driven" and not wheel.glides)
        driven, free = [*map(_with_some_mass, driven)], [_with_some_mass(axle.folded()) for axle in rolling]
        sliders = sorted({round(wheel.place.real, 4) for wheel in wheels if wheel.glides})
        others = [*sliders, *(axle.x for axle in free)]
        if others and min(others) < driven[0].x < max(others):
            # On the front casters, with the driven axle moved to where it carries `wheel_load`, the robot
            # has just one way to stand.
            front = max(others)
            driven = [replace(driven[0], x=-front * (1 - self.wheel_load) / self.wheel_load)]
            free, sliders = ([replace(_standing_for(free, free[0]), x=front)], []) if free else ([], [front])
        return sorted(driven + free, key=lambda axle: -axle.x), sliders

    @cached_property
    def axles(self) -> list[Axle]:
        """The axles that roll in a straight stop, front first."""
        return self._straight_stance[0]

    @property
    def sliders(self) -> list[float]:
        """The x of each caster that glides in a straight stop."""
        return self._straight_stance[1]

    @cached_property
    def straight_shares(self) -> tuple[float, float]:
        """The shares of its wheels' friction and rolling resistance that act along a straight line."""
        wheels = [wheel for wheel in self.wheels if wheel.facing_ahead().kind == "driven"]
        grip = min(math.cos(wheel.heading + (wheel.roller or 0.0)) for wheel in wheels)
        return grip, min(math.cos(wheel.heading) for wheel in wheels)

    @cached_property
    def feet(self) -> list[float]:
        """The x of everything that touches the floor in a straight stop, rearmost first."""
        return sorted([*(axle.x for axle in self.axles), *self.sliders])

    @cached_property
    def braked(self) -> list[Axle]:
        """The `axles` that drive and brake."""
        return [axle for axle in self.axles if axle.braked]

    @cached_property
    def spin_mass(self) -> float:
        """The mass that rolling all its wheels adds to the robot's, in kg."""
        return sum(axle.spin_mass for axle in self.axles)

    @cached_property
    def wheelbase(self) -> float:
        """The distance from the rearmost foot to the foremost."""
        return self.feet[-1] - self.feet[0]

    @cached_property
    def chassis(self) -> tuple[float, float, float]:
        """The mass, x and height of what is left without the `axles`."""
        wheels = [wheel for axle in self.axles for wheel in axle.wheels()]
        mass = self.mass - sum(wheel.mass for wheel in wheels)
        moment = self.mass * self.com_height - sum(wheel.mass * wheel.radius for wheel in wheels)
        return mass, -sum(wheel.mass * wheel.place.real for wheel in wheels) / mass, moment / mass

    def torque_for(self, force: float) -> float:
        """Return the torque (N·m) on each braked wheel that adds up to this force (N) at the floor."""
        return force / sum(axle.count / axle.radius for axle in self.braked)

    def record(self) -> dict[str, Any]:
        """Return the measures by which a saved dataset, model or report knows a URDF robot again."""

        def values(source: object, names: str) -> dict[str, Any]:
            return {name: getattr(source, name) for name in names.split()}

        rows = [
            {"kind": "braked" if row.braked else row.kind, **values(row, "x track radius inertia")}
            for row in self.rows
        ]
        return {
            **values(self, "mass max_acceleration com_height pitch_inertia front rear width height sliders"),
            "axles": [values(axle, "x radius track mass inertia braked") for axle in self.axles],
            **(values(self, "drive lock") if self.drive not in ("differential", "skid") else {}),
            "plan": {
                "rows": rows,
                **values(self, "centre_line inertia"),
                "origin": (self.origin.real, self.origin.imag),
                "outline": self.box,
                "wheel_load": self.wheel_load if self.between_casters else None,
            },
        }


def _standing_for(axles: list[Axle], one: Axle) -> Axle:
    """Return `one` of these axles, with the mass and the spin of them all."""
    mass, spin_mass = sum(axle.mass * axle.count for axle in axles), sum(axle.spin_mass for axle in axles)
    return replace(one, mass=mass / one.count, inertia=spin_mass * one.radius**2 / one.count)


def _with_some_mass(axle: Axle) -> Axle:
    return replace(axle, mass=max(axle.mass, LEAST_MASS), inertia=max(axle.inertia, LEAST_INERTIA))


def built_in_body(robot: Robot) -> Body:
    """Return a compact chassis on the solid wheels that its drive lays out."""
    wheels, radius = DRIVES[robot.drive].layout(robot), robot.wheel_radius
    reach, width = robot.wheelbase / 2 + radius, robot.track + radius / 2
    fixed = [wheel.place.real for wheel in wheels if not wheel.steers]
    origin = fixed[0] if len(fixed) < len(wheels) else 0.0  # a steered robot's is on its fixed axle
    front = max(wheel.place.real for wheel in wheels) + radius - origin
    height, rolling = 2 * max(robot.com_height, radius), sum(wheel.mass for wheel in wheels)
    chassis = robot.mass - rolling
    pitch_inertia = chassis * (robot.wheelbase**2 + min(height, robot.wheelbase) ** 2) / 6
    # What the wheels add: by their spin, and by lying ahead of, beside and below the centre of mass.
    spin = sum(wheel.inertia for wheel in wheels)
    along = sum(wheel.mass * wheel.place.real**2 for wheel in wheels)
    across = sum(wheel.mass * wheel.place.imag**2 for wheel in wheels)
    below = rolling * robot.mass / chassis * (robot.com_height - radius) ** 2
    return Body(
        drive=robot.drive,
        wheels=tuple(wheels),
        wheel_load=robot.wheel_load,
        mass=robot.mass,
        max_acceleration=robot.max_acceleration,
        com_height=robot.com_height,
        inertia=(
            chassis * (width**2 + height**2) / 12 + across + below + spin / 2,
            pitch_inertia + along + below + spin,
            chassis * (4 * reach**2 + width**2) / 12 + along + across + spin / 2,
        ),
        pitch_inertia=pitch_inertia,
        origin=complex(origin),
        box=(front - 2 * reach, -width / 2, front, width / 2),
        height=height,
        lock=math.radians(robot.steering_angle(robot.drive)),
        steering_rate=math.radians(robot.steering_rate or STEERING_RATE),
    )
