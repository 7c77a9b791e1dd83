"""A robot's wheels, and the axles that they form.

A place is a complex number, ahead + left·j metres from the centre of mass.
"""

import cmath
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Literal

Kind = Literal["driven", "idle", "caster"]
SAME_AXLE = 0.005  # m; more than a description's rounding, and less than any two wheels stand apart
CROSSWISE = 0.05  # cosine of the heading under which a wheel stands across the robot, rounding aside


@dataclass(frozen=True)
class Wheel:
    """A `driven` wheel also brakes. An `idle` one rolls freely, but not sideways.

    A `caster` goes any way.
    """

    kind: Kind
    place: complex
    radius: float  # m
    mass: float = 0.0  # kg
    inertia: float = 0.0  # kg·m² about its axle
    glides: bool = False  # a caster with no joint, which is part of the chassis and has no friction
    heading: float = 0.0  # rad to the left of straight ahead, in which it rolls
    roller: float | None = None  # rad from there to the axis of its lowest roller, the only way that it grips
    steers: bool = False

    @classmethod
    def disc(cls, kind: Kind, place: complex, radius: float, mass: float) -> "Wheel":
        """Return a solid wheel."""
        return cls(kind, place, radius, mass, mass * radius**2 / 2)

    def gain(self, heading: float) -> complex:
        """Return what multiplies its hub's velocity, so that the real part is the speed of a rolling tyre."""
        roller = self.roller or 0.0
        return cmath.rect(1 / math.cos(roller), -heading - roller)

    def facing_ahead(self) -> "Wheel":
        """Return the plain wheel that spins and brakes as this one does on a straight line."""
        if (share := math.cos(self.heading)) < CROSSWISE:
            return Wheel("caster", self.place, self.radius, glides=True)
        return replace(self, radius=self.radius / share, heading=0.0, roller=None, steers=False)


@dataclass(frozen=True)
class Axle:
    """Wheels abreast, evened out into a mirrored pair or, with no track, one on the centre line.

    Mass and inertia are those of one wheel, and the heading and the roller those of the left one.
    """

    kind: Kind
    x: float
    radius: float
    track: float
    mass: float
    inertia: float
    heading: float = 0.0
    roller: float | None = None
    steers: bool = False

    @classmethod
    def of(cls, wheels: list[Wheel]) -> "Axle":
        """Return the axle of these wheels."""
        across = [wheel.place.imag for wheel in wheels]
        track, count = (span, 2) if (span := max(across) - min(across)) > SAME_AXLE else (0.0, 1)
        x, radius = fmean(wheel.place.real for wheel in wheels), fmean(wheel.radius for wheel in wheels)
        mass, inertia = sum(wheel.mass for wheel in wheels), sum(wheel.inertia for wheel in wheels)
        left = max(wheels, key=lambda wheel: wheel.place.imag)
        return cls(
            left.kind, x, radius, track, mass / count, inertia / count, left.heading, left.roller, left.steers
        )

    @cached_property
    def braked(self) -> bool:
        """Whether its wheels drive and brake."""
        return self.kind == "driven"

    @cached_property
    def count(self) -> int:
        """How many wheels it has."""
        return 2 if self.track else 1

    @cached_property
    def spin_mass(self) -> float:
        """The mass that rolling these wheels adds to the robot's, in kg."""
        return self.count * self.inertia / self.radius**2

    def wheels(self, centre_line: float = 0.0) -> list[Wheel]:
        """Return its wheels, about a line so many metres to the left."""
        wheel = Wheel(self.kind, 0j, self.radius, self.mass, self.inertia, steers=self.steers)
        return [
            replace(
                wheel,
                place=complex(self.x, centre_line + side * self.track / 2),
                heading=side * self.heading + 0.0,
                roller=self.roller and side * self.roller,
            )
            for side in (1, -1)[: self.count]
        ]

    def folded(self) -> "Axle":
        """Return it as one wheel on the centre line."""
        return Axle(self.kind, self.x, self.radius, 0.0, self.mass * self.count, self.inertia * self.count)


def abreast(wheels: Iterable[Wheel]) -> list[list[Wheel]]:
    """Group wheels that stand side by side, rearmost first."""
    groups: list[list[Wheel]] = []
    for wheel in sorted(wheels, key=lambda wheel: wheel.place.real):
        if groups and wheel.place.real - groups[-1][0].place.real < SAME_AXLE:
            groups[-1].append(wheel)
        else:
            groups.append([wheel])
    return groups


def axles_of(wheels: Iterable[Wheel]) -> list[Axle]:
    """Return the axles that these wheels form, rearmost first."""
    return [Axle.of(group) for group in abreast(wheels)]
