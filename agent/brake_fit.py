"""Least squares with PyBullet in the loop: the brake values whose simulated stops match measured ones."""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from brakelab.learning import InputError
from brakelab.sim import Simulator
from brakelab.sim.engine import GRAVITY
from brakelab.worlds import typical
from brakelab.worlds.distributions import Floats

GRID = 16  # speeds simulated for each guess; a spline joins them
KEYS = ("brake.torque", "brake.damping", "brake.latency", "sensor.range_bias", "floor.friction")
TORQUE, DAMPING, LATENCY, BIAS, FRICTION = range(5)
AMPLE_GRIP = 10.0
CONFOUNDED = 0.9  # correlation of two estimates


class BrakeFit(NamedTuple):
    """Fitted keys with their standard errors, and at each measured speed the distance and its slopes."""

    values: dict[str, tuple[float, float | None]]
    distances: Floats
    slopes: dict[str, Floats]  # m for a unit change of each key
    confounded: list[tuple[str, str]]


def fit_brake(simulator: Simulator, speed: Floats, distance: Floats) -> BrakeFit:
    """Fit torque, damping and latency, and a sensor bias or a skid only where the stops call for one."""
    from scipy.interpolate import CubicSpline

    usual, body = typical(simulator.world), simulator.body
    grid = np.linspace(speed.min(), speed.max(), GRID)
    basis = CubicSpline(grid, np.eye(GRID))(speed)
    # Weighted least squares on all the stops equals one on GRID numbers, however many stops there are.
    weights = 1 / np.hypot(distance.std() / 2, np.polyval(np.polyfit(speed, distance, 1), speed).clip(0) / 2)
    orthonormal, triangle = np.linalg.qr(basis * weights[:, None])
    targets = orthonormal.T @ (distance * weights)
    unreachable = max(float(np.sum((distance * weights) ** 2) - targets @ targets), 0.0)
    far = 10 * float(np.abs(distance).max())

    def simulate(values: Floats) -> Floats:
        torque, damping, latency, bias, friction = values.tolist()
        conditions = usual._replace(torque=torque, damping=damping, latency=latency, friction=friction)
        stops = (simulator.stop(conditions, each) for each in grid.tolist())
        return np.array([stop.distance + bias if stop.outcome == "safe" else far for stop in stops])

    # A first guess only: half of the deceleration from dry friction, and half from damping.
    deceleration = min(float(np.sum(speed**2) / 2 / max(np.sum(np.abs(distance)), 1e-9)), 0.6 * GRAVITY)
    wheels = [axle.radius for axle in body.axles for _ in axle.sides if axle.braked]
    torque_for_one = (body.mass + usual.payload) * np.mean(wheels) / len(wheels)  # N·m for 1 m/s²
    pull = max(GRAVITY * math.sin(math.radians(usual.slope)), 0.0)
    damping = torque_for_one * deceleration / 2 * np.mean(wheels) / speed.mean()
    guess = np.array(
        [torque_for_one * (deceleration / 2 + pull), damping, 0.02, usual.range_bias, AMPLE_GRIP]
    )
    scale = np.array([2 * guess[TORQUE], 2 * damping, 0.1, 0.1 * distance.std(), 0.3])

    def solve(start: Floats, free: list[int]) -> tuple[float, Floats, list[int], float]:
        values, misses = _least_squares(lambda each: triangle @ simulate(each) - targets, start, free, scale)
        # Below a tenth of the simulator's tolerance, a better fit means nothing.
        variance = (misses + unreachable) / len(speed) + float(np.mean(weights**2)) * 2e-4**2
        return len(speed) * math.log(variance) + 2 * len(free) * math.log(len(speed)), values, free, variance

    brake = [TORQUE, DAMPING, LATENCY]
    fits = [solve(guess, brake)]
    if len(speed) >= 10 and len(np.unique(speed)) >= 5:
        fits.append(solve(fits[0][1], [*brake, BIAS]))
        skidding = np.array(
            [guess[TORQUE], 4 * damping, *guess[LATENCY:FRICTION], (1.2 * deceleration + pull) / GRAVITY]
        )
        fits.append(solve(skidding, [*brake, FRICTION]))
    _, values, free, variance = min(fits, key=lambda fit: fit[0])

    fitted = simulate(values)
    if np.any(fitted == far):
        raise InputError(
            "No brake makes the base robot stop like this without tipping over. Check the units and --world."
        )
    slopes = {
        index: (simulate(values + 1e-3 * scale * np.eye(5)[index]) - fitted) / (1e-3 * scale[index])
        for index in free
    }
    if FRICTION not in free:  # keep the base floor, unless it could not carry this brake with room to spare
        values[FRICTION] = max(usual.friction, 0.05)
        while values[FRICTION] < AMPLE_GRIP and not np.allclose(
            simulate(values * [1, 1, 1, 1, 0.7]), fitted, 1e-3, 1e-4
        ):
            values[FRICTION] = min(1.25 * values[FRICTION], AMPLE_GRIP)

    jacobian = triangle @ np.array([slopes[index] * scale[index] for index in free]).T
    information = jacobian.T @ jacobian
    covariance = np.linalg.inv(information + 1e-12 * np.trace(information) * np.eye(len(free)))
    spread = np.sqrt(np.diag(covariance))
    errors = dict(
        zip(
            free,
            (
                spread * scale[free] * math.sqrt(variance * len(speed) / max(len(speed) - len(free), 1))
            ).tolist(),
            strict=True,
        )
    )
    return BrakeFit(
        {KEYS[index]: (float(values[index]), errors.get(index)) for index in sorted({*free, FRICTION})},
        basis @ fitted,
        {KEYS[index]: basis @ slope for index, slope in slopes.items()},
        [
            (KEYS[free[a]], KEYS[free[b]])
            for a, b in combinations(range(len(free)), 2)
            if abs(covariance[a, b]) > CONFOUNDED * spread[a] * spread[b]
            and max(errors[free[a]] / scale[free[a]], errors[free[b]] / scale[free[b]]) > 0.02
        ],
    )


def _least_squares(
    misses: Callable[[Floats], Floats], start: Floats, free: list[int], scale: Floats
) -> tuple[Floats, float]:
    """Vary the `free` values, and return them all with the sum of squared misses."""
    from scipy.optimize import least_squares

    def complete(scaled: Floats) -> Floats:
        values = start.copy()
        values[free] = (scaled - 1) * scale[free]
        return values

    def scaled_misses(scaled: Floats) -> Floats:
        return misses(complete(scaled))

    low, high = np.array([[0, 0, 0, -100, 0.01], [1e9, 1e6, 10, 100, AMPLE_GRIP]])[:, free] / scale[free] + 1
    # The offset of 1 keeps the relative difference step well above the engine's noise for values near 0.
    found = least_squares(
        scaled_misses,
        start[free] / scale[free] + 1,
        bounds=(low, high),
        diff_step=[1e-4] * len(free),
        max_nfev=40,
    )
    return complete(found.x), 2 * float(found.cost)
