"""A robot's wheels, and the axles that they form.

A place is a complex number, ahead + left·j metres from the centre of mass.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Literal

Kind = Literal["driven", "idle", "caster"]
SAME_AXLE = 0.005  # m; more than a description's rounding, and less than any two wheels stand apart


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

    @classmethod
    def disc(cls, kind: Kind, place: complex, radius: float, mass: float) -> "Wheel":
        """Return a solid wheel."""
        return cls(kind, place, radius, mass, mass * radius**2 / 2)


@dataclass(frozen=True)
class Axle:
    """Wheels abreast, evened out into a mirrored pair or, with no track, one on the centre line.

    Mass and inertia are those of one wheel.
    """

    kind: Kind
    x: float
    radius: float
    track: float
    mass: float
    inertia: float

    @classmethod
    def of(cls, wheels: list[Wheel]) -> "Axle":
        """Return the axle of these wheels."""
        across = [wheel.place.imag for wheel in wheels]
        track, count = (span, 2) if (span := max(across) - min(across)) > SAME_AXLE else (0.0, 1)
        x, radius = fmean(wheel.place.real for wheel in wheels), fmean(wheel.radius for wheel in wheels)
        mass, inertia = sum(wheel.mass for wheel in wheels), sum(wheel.inertia for wheel in wheels)
        return cls(wheels[0].kind, x, radius, track, mass / count, inertia / count)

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
        offsets = (self.track / 2, -self.track / 2)[: self.count]
        return [
            Wheel(self.kind, complex(self.x, centre_line + offset), self.radius, self.mass, self.inertia)
            for offset in offsets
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
