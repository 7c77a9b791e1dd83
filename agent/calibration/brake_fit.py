"""Least squares with PyBullet in the loop: the brake values whose simulated stops match measured ones."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from brakelab.agent.calibration.value_search import (
    AMPLE_GRIP,
    EXACT,
    ByKey,
    Candidate,
    search,
    standard_errors,
    with_values,
    worthwhile,
)
from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.sim import Simulator
from brakelab.sim.engine.engine import GRAVITY
from brakelab.worlds import typical

GRID = 12  # speeds simulated for each guess, joined by a spline: more follow a kink, and take longer
TORQUE, DAMPING, RAMP, LATENCY = "brake.torque", "brake.damping", "brake.deceleration", "brake.latency"
BIAS, FRICTION = "sensor.range_bias", "floor.friction"
LIFTING, LIFTED = 0.499, 0.52  # the `tilt` that counts as tipping: with ample grip, and in a skid, which hops
MOST_LIFTS = 6  # guesses that may tip the robot before a search is given up, since each is slow to simulate
TOO_TALL = "No brake stops the base robot like this on all its wheels. Check the units, and its com_height."


class BrakeFit(NamedTuple):
    """Fitted keys with their standard errors, and at each measured speed the distance and its slopes."""

    values: ByKey
    errors: ByKey  # of the values that the data fix
    distances: Floats
    slopes: dict[str, Floats]  # m for a unit change of each key
    confounded: list[tuple[str, str]]
    scales: ByKey  # a change of each fitted key that matters
    fixed: ByKey  # the brake's other keys, while it was fitted

    def with_key(self, key: str, guess: float) -> "BrakeFit":
        """Return the fit with one more key, which does not change these stops."""
        return self._replace(values=self.values | {key: guess}, scales=self.scales | {key: guess})


def fit_drives(
    simulator: Simulator, speed: Floats, distance: Floats, *, unbiased: bool
) -> tuple[BrakeFit, BrakeFit | None, bool]:
    """Fit a friction brake and, if the robot could stand one, a ramp. Also say if the stops allow the ramp.

    `unbiased` stops are known to have no sensor bias.
    """
    problem = _Problem(simulator, speed, distance)
    gain = worthwhile(len(speed))

    def best_of(guess: ByKey, free: list[str], *others: tuple[ByKey, list[str]]) -> Candidate:
        """Fit the `free` values, and a sensor bias or one of the `others` where the stops call for it."""
        plain = problem.solve(guess, free)
        needed = plain.variance * gain
        if len(speed) < 10 or len(np.unique(speed)) < 5 or problem.smooth_variance() >= needed:
            return plain
        biased = () if unbiased else ((plain.values, [*free, BIAS]),)
        richer = (problem.solve(*each) for each in (*biased, *others))
        return min(
            (each for each in richer if each.variance < needed), key=lambda x: x.variance, default=plain
        )

    free = [TORQUE, DAMPING, LATENCY]
    brake = best_of(problem.rolling_guess, free, (problem.skidding_guess, [*free, FRICTION]))
    described = problem.describe(brake)
    with suppress(InputError):  # a ramp that would lift the robot's rear
        ramp = best_of(problem.ramp_guess, [RAMP, LATENCY])
        return described, problem.describe(ramp), ramp.variance * gain <= brake.variance
    return described, None, False


def fit_skid(simulator: Simulator, speed: Floats, distance: Floats) -> BrakeFit | None:
    """Fit a brake that locks the wheels, which only stops in a turn can tell from a weaker one."""
    problem = _Problem(simulator, speed, distance)
    with suppress(InputError):  # it would lift the robot's rear
        return problem.describe(problem.solve(problem.locking_guess, [LATENCY, FRICTION]))
    return None


class _Problem:
    """Weighted least squares on all the stops, reduced to one on `GRID` numbers however many they are."""

    def __init__(self, simulator: Simulator, speed: Floats, distance: Floats) -> None:
        from scipy.interpolate import CubicSpline

        self._simulator, self._usual, self._count = simulator, typical(simulator.world), len(speed)
        self._grid = np.linspace(speed.min(), speed.max(), GRID)
        self._basis = CubicSpline(self._grid, np.eye(GRID))(speed)
        trend = np.polyval(np.polyfit(speed, distance, 1), speed).clip(0)
        weights = 1 / np.hypot(distance.std(), trend)  # long stops scatter more
        orthonormal, self._triangle = np.linalg.qr(self._basis * weights[:, None])
        self._targets = orthonormal.T @ (distance * weights)
        unreachable = np.sum((distance * weights - orthonormal @ self._targets) ** 2)
        self._least_misses = float(unreachable + np.sum((weights * EXACT) ** 2))
        self._lifts = 0
        self._never = 10 * float(np.abs(distance).max())

        # First guesses only: half of the deceleration from dry friction, and half from damping.
        deceleration = min(float(np.sum(speed**2) / 2 / np.sum(np.abs(distance))), 0.6 * GRAVITY)
        pull = max(GRAVITY * math.sin(math.radians(self._usual.slope)), 0.0)
        radii = [wheel.radius for wheel in simulator.body.wheels if wheel.kind == "driven"]
        torque_for_one = (simulator.body.mass + self._usual.payload) * np.mean(radii) / len(radii)  # 1 m/s²
        torque = torque_for_one * (deceleration / 2 + pull)
        damping = torque_for_one * deceleration / 2 * np.mean(radii) / speed.mean()
        grip = (1.2 * deceleration + pull) / GRAVITY
        others = {RAMP: math.inf, LATENCY: 0.02, BIAS: self._usual.range_bias, FRICTION: AMPLE_GRIP}
        self.rolling_guess: ByKey = {TORQUE: float(torque), DAMPING: float(damping), **others}
        self.skidding_guess = self.rolling_guess | {DAMPING: 4 * damping, FRICTION: max(grip, 0.02)}
        self.locking_guess = self.skidding_guess | {TORQUE: 2 * torque_for_one * grip * GRAVITY, DAMPING: 0.0}
        self.ramp_guess = {TORQUE: math.inf, DAMPING: 0.0, **others, RAMP: max(deceleration, 0.002)}
        if math.isfinite(self._usual.deceleration):  # a base world that ramps may also know its motor's limit
            self.ramp_guess |= {TORQUE: self._usual.torque, DAMPING: self._usual.damping}
        scales = np.array([2 * torque, 2 * damping, deceleration, 0.1, 0.1 * distance.std(), 0.3])
        self._scales = dict(zip(self.rolling_guess, scales.tolist(), strict=True))

    def solve(self, start: ByKey, free: list[str]) -> Candidate:
        """Vary the `free` values from `start`."""

        def misses(values: ByKey) -> Floats:
            return np.asarray(self._triangle @ self._simulate(values) - self._targets)

        scales = {key: self._scales[key] for key in free}
        best, left = search(misses, start, scales, step=1e-4)
        return Candidate(best, scales, self._variance(left))

    def smooth_variance(self) -> float:
        """Return the variance about the best quartic, which no brake is likely to beat."""
        powers = self._triangle @ np.vander(self._grid / self._grid[-1], 5)
        return self._variance(powers @ np.linalg.lstsq(powers, self._targets)[0] - self._targets)

    def describe(self, best: Candidate) -> BrakeFit:
        """Return a candidate's distances, and how well the data fix each value."""
        values, scales = best.values, best.scales
        fitted = self._simulate(values)
        if np.any(fitted == self._never):
            raise InputError(TOO_TALL)
        nudged = (values | {key: values[key] + 1e-3 * scale} for key, scale in scales.items())
        slopes = np.array([self._simulate(each) - fitted for each in nudged]).T / 1e-3
        if FRICTION not in scales:
            values = values | {FRICTION: self._enough_grip(values, fitted)}

        errors, confounded = standard_errors(self._triangle @ slopes, best, self._count)
        return BrakeFit(
            {key: value for key, value in values.items() if key in scales or key == FRICTION},
            errors,
            self._basis @ fitted,
            {key: self._basis @ slopes[:, at] / scales[key] for at, key in enumerate(scales)},
            confounded,
            scales,
            {key: value for key, value in values.items() if key not in scales and key.startswith("brake.")},
        )

    def _enough_grip(self, values: ByKey, fitted: Floats) -> float:
        """Return the base floor's friction, raised if it could not carry this brake with room to spare."""
        friction = max(self._usual.friction, 0.05)
        while friction < AMPLE_GRIP:
            if np.allclose(self._simulate(values | {FRICTION: 0.7 * friction}), fitted, 1e-3, 1e-4):
                return friction
            friction *= 1.25
        return AMPLE_GRIP

    def _simulate(self, values: ByKey) -> Floats:
        conditions = with_values(self._usual, values)
        lifted = LIFTING if conditions.friction == AMPLE_GRIP else LIFTED
        distances = np.full(GRID, self._never)
        for index in reversed(range(GRID)):  # the fastest tips first, and tipping is slow to simulate
            stop = self._simulator.stop(conditions, float(self._grid[index]))
            if stop.tilt > lifted:
                self._lifts += 1
                if self._lifts > MOST_LIFTS:
                    raise InputError(TOO_TALL)
                break
            if stop.outcome == "safe":
                distances[index] = stop.distance + conditions.range_bias
        return distances

    def _variance(self, misses: Floats) -> float:
        return (float(misses @ misses) + self._least_misses) / self._count
