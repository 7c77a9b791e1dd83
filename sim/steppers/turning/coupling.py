"""How the accelerations of a gripping robot change with its speeds. That only shapes a leap's forecast."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from brakelab.sim.robot.motion import Pair
from brakelab.sim.steppers.turning.run import Stance

# The rates for a unit of the speed ahead, the speed sideways, the turn rate, and each speed times that:
# five of the velocity, and then five of the turn rate.
Coupling = tuple[complex, complex, complex, complex, complex, float, float, float, float, float]
UNCOUPLED: Coupling = 0j, 0j, 0j, 0j, 0j, 0.0, 0.0, 0.0, 0.0, 0.0
RIGID = 1e7  # robot masses that stand for a way in which it cannot move


@lru_cache(maxsize=1024)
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
    inertia = np.diag([mass, mass, mass * stance.robot.own_inertia[2]]) + gains.T * masses @ gains
    forces = np.hstack([-gains.T * drags @ gains, [[0, mass], [-mass, 0], [0, 0]]])
    ahead, sideways, turning = np.linalg.solve(inertia, forces)
    return *(ahead + 1j * sideways).tolist(), *turning.tolist()


def coupled(terms: Coupling, rate: complex, turning: float, velocity: complex, turn: float) -> Pair:
    """Return the rates of the velocity and of the turn rate, plus the part that depends on those speeds."""
    v_x, v_y, v_w, v_xw, v_yw, w_x, w_y, w_w, w_xw, w_yw = terms
    x, y = velocity.real, velocity.imag
    return (
        rate + v_x * x + v_y * y + (v_w + v_xw * x + v_yw * y) * turn,
        turning + w_x * x + w_y * y + (w_w + w_xw * x + w_yw * y) * turn,
    )


def change_rate(terms: Coupling, velocity: complex, turn: float) -> float:
    """Return about how fast (1/s) the rates change at these speeds."""
    ahead, sideways, _, _, _, _, _, around, swung_ahead, swung_sideways = terms
    swing = abs(swung_ahead * velocity.real + swung_sideways * velocity.imag)
    return swing + abs(turn) + abs(ahead.real + sideways.imag + around)
