"""How the accelerations of a gripping robot change with its speeds. That only shapes a leap's forecast."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from brakelab.sim.steppers.turning.run import Stance

Pair = tuple[complex, float]  # the velocity of the centre of mass and the turn rate, or how fast they change
# The rates for a unit of the speed ahead, the speed sideways, the turn rate, and each speed times that.
Coupling = tuple[Pair, ...]
UNCOUPLED: Coupling = ((0j, 0.0),) * 5
RIGID = 1e7  # robot masses that stand for a way in which it cannot move


@lru_cache(maxsize=64)
def coupling(stance: Stance, mass: float, angle: float, dampings: Sequence[float | None]) -> Coupling:
    """Return it at a mass (kg) and a steering angle, for each wheel's damping, or None if that is tracked."""
    rows, masses, drags = [], [], []
    for wheel, (along, around), damping in zip(
        stance.robot.wheels, stance.gains(angle), dampings, strict=True
    ):
        rows.append((along.real, -along.imag, around))
        masses.append(RIGID * mass if damping is None else wheel.inertia / wheel.radius**2)
        drags.append((damping or 0.0) / wheel.radius**2)
        if wheel.roller is None:
            rows.append((along.imag, along.real, (wheel.place * along).real))
            masses.append(RIGID * mass)
            drags.append(0.0)
    gains = np.array(rows)
    inertia = np.diag([mass, mass, stance.robot.inertia[2]]) + gains.T * masses @ gains
    forces = np.hstack([-gains.T * drags @ gains, [[0, mass], [-mass, 0], [0, 0]]])
    return tuple((complex(x, y), turn) for x, y, turn in np.linalg.solve(inertia, forces).T.tolist())


def coupled(terms: Coupling, rates: Pair, velocity: complex, turn: float) -> Pair:
    """Return some rates plus the part that depends on the speeds."""
    (ahead, sideways, around, swung_ahead, swung_sideways), x, y = terms, velocity.real, velocity.imag
    return (
        rates[0]
        + ahead[0] * x
        + sideways[0] * y
        + (around[0] + swung_ahead[0] * x + swung_sideways[0] * y) * turn,
        rates[1]
        + ahead[1] * x
        + sideways[1] * y
        + (around[1] + swung_ahead[1] * x + swung_sideways[1] * y) * turn,
    )


def change_rate(terms: Coupling, velocity: complex, turn: float) -> float:
    """Return about how fast (1/s) the rates change at these speeds."""
    ahead, sideways, around, swung_ahead, swung_sideways = terms
    swing = abs(swung_ahead[1] * velocity.real + swung_sideways[1] * velocity.imag)
    return swing + abs(turn) + abs(ahead[0].real + sideways[0].imag + around[1])
