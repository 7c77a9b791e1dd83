"""The robot seen from above: what a turn needs to know, and a straight stop does not.

A place is a complex number, ahead + left·j metres from the centre of mass.
"""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Row:
    """A mirrored pair of feet or, with no track, one on the centre line.

    `idle` wheels roll freely but grip sideways. A `caster` moves any way, and glides if it has no inertia.
    """

    kind: Literal["braked", "idle", "caster"]
    x: float
    track: float
    radius: float
    inertia: float = 0.0  # kg·m² of each wheel about its axle


@dataclass(frozen=True)
class Plan:
    """Where the feet are, and how the mass is spread."""

    rows: tuple[Row, ...]  # front first
    centre_line: float  # m to the left of the centre of mass
    origin: tuple[float, float]  # of the base link
    outline: tuple[float, float, float, float]  # the body's box about that origin: rear, right, front, left
    inertia: tuple[float, float, float]  # kg·m² of the whole robot: roll, pitch and yaw
    wheel_load: float | None = None  # the braked wheels' share of the weight, if casters stand at both ends

    @property
    def corners(self) -> list[tuple[float, float]]:
        """The corners of the body's box, from the base link's origin."""
        rear, right, front, left = self.outline
        return [(front, left), (front, right), (rear, right), (rear, left)]

    def trailing_casters(self, direction: float) -> list[complex]:
        """Return the places of the casters that `stance` leaves off the floor."""
        if self.wheel_load is None:
            return []
        row = self.rows[-1 if direction > 0 else 0]
        return [complex(row.x, self.centre_line + side * row.track / 2) for side in (1, -1)]

    def stance(self, direction: float) -> tuple[list[Row], float]:
        """Return the rows that carry the robot as it drives ahead (1) or back (-1), and its weight's x.

        Between casters, the braked axle carries `wheel_load` with only the leading casters on the floor, as
        in a straight stop. A turn needs the axle in its true place, so the casters and the weight move.
        Of casters at several distances on one side, the nearest beyond the weight leave the wheels least.
        """
        braked = next(row for row in self.rows if row.kind == "braked")
        others = [row for row in self.rows if row.kind != "braked"]
        if self.wheel_load is not None:
            carrying = self.rows[0 if direction > 0 else -1]
            span = direction * abs(carrying.x) / self.wheel_load
            x, weight_x = braked.x + span, braked.x + span * (1 - self.wheel_load)
        elif len(others) > 1 and all(row.kind == "caster" for row in others):
            carrying = min(others, key=lambda row: (row.x * braked.x > 0, abs(row.x)))
            x, weight_x = carrying.x, 0.0
        else:
            return list(self.rows), 0.0
        spin_mass = sum((1 + bool(row.track)) * row.inertia / row.radius**2 for row in others)
        inertia = spin_mass * carrying.radius**2 / (1 + bool(carrying.track))
        casters = replace(carrying, kind="caster", x=x, inertia=inertia)
        return sorted([casters, braked], key=lambda row: -row.x), weight_x
