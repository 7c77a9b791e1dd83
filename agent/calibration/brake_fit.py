"""Least squares with PyBullet in the loop: the brake values whose simulated stops match measured ones."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from brakelab.agent.calibration.value_search import AMPLE_GRIP, EXACT, doubt, search, with_values, worthwhile
from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.sim import Simulator
from brakelab.sim.engine.engine import GRAVITY
from brakelab.worlds import typical

GRID = 12  # speeds simulated for each guess; a spline joins them
KEYS = (
    *("brake.torque", "brake.damping", "brake.deceleration", "brake.latency"),
    *("sensor.range_bias", "floor.friction"),
)
TORQUE, DAMPING, DECELERATION, LATENCY, BIAS, FRICTION = range(len(KEYS))
BRAKE, RAMP = [TORQUE, DAMPING, LATENCY], [DECELERATION, LATENCY]
LIFTING, LIFTED, MOST_LIFTS = 0.499, 0.52, 6
TOO_TALL = "No brake stops the base robot like this on all its wheels. Check the units, and its com_height."


class BrakeFit(NamedTuple):
    """Fitted keys with their standard errors, and at each measured speed the distance and its slopes."""

    values: dict[str, tuple[float, float | None]]
    distances: Floats
    slopes: dict[str, Floats]  # m for a unit change of each key
    confounded: list[tuple[str, str]]
    scales: dict[str, float]  # a change of each fitted key that matters
    fixed: dict[str, float]  # the brake's other keys, while it was fitted


class _Candidate(NamedTuple):
    variance: float
    values: Floats
    free: list[int]


def fit_drives(
    simulator: Simulator, speed: Floats, distance: Floats, *, unbiased: bool
) -> tuple[BrakeFit, BrakeFit | None, bool]:
    """Fit a friction brake and, if the robot could stand one, a ramp. Also say if the stops allow the ramp.

    `unbiased` stops are known to have no sensor bias.
    """
    problem = _Problem(simulator, speed, distance)
    gain = worthwhile(len(speed))

    def best_of(guess: Floats, free: list[int], *others: tuple[Floats, list[int]]) -> _Candidate:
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

    brake = best_of(problem.rolling_guess, BRAKE, (problem.skidding_guess, [*BRAKE, FRICTION]))
    described = problem.describe(brake)
    with suppress(InputError):  # a ramp that would lift the robot's rear
        ramp = best_of(problem.ramp_guess, RAMP)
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
        torque_for_one = (
            (simulator.body.mass + self._usual.payload) * np.mean(radii) / len(radii)
        )  # at 1 m/s²
        torque = torque_for_one * (deceleration / 2 + pull)
        damping = torque_for_one * deceleration / 2 * np.mean(radii) / speed.mean()
        bias, grip = self._usual.range_bias, (1.2 * deceleration + pull) / GRAVITY
        self.rolling_guess = np.array([torque, damping, math.inf, 0.02, bias, AMPLE_GRIP])
        self.skidding_guess = np.array([torque, 4 * damping, math.inf, 0.02, bias, max(grip, 0.02)])
        self.locking_guess = np.array([2 * torque_for_one * grip * GRAVITY, 0.0, *self.skidding_guess[2:]])
        # A base world that ramps may also know its motor's limit.
        ramps = math.isfinite(self._usual.deceleration)
        motor = (self._usual.torque, self._usual.damping) if ramps else (math.inf, 0.0)
        self.ramp_guess = np.array([*motor, max(deceleration, 0.002), 0.02, bias, AMPLE_GRIP])
        self._scale = np.array([2 * torque, 2 * damping, deceleration, 0.1, 0.1 * distance.std(), 0.3])

    def solve(self, start: Floats, free: list[int]) -> _Candidate:
        """Vary the `free` values from `start`."""

        def complete(chosen: Floats) -> Floats:
            values = start.copy()
            values[free] = chosen
            return values

        def misses(chosen: Floats) -> Floats:
            return np.asarray(self._triangle @ self._simulate(complete(chosen)) - self._targets)

        best, left = search(misses, start[free], self._scales(free), step=1e-4)
        return _Candidate(self._variance(left), complete(best), free)

    def smooth_variance(self) -> float:
        """Return the variance about the best quartic, which no brake is likely to beat."""
        powers = self._triangle @ np.vander(self._grid / self._grid[-1], 5)
        return self._variance(powers @ np.linalg.lstsq(powers, self._targets)[0] - self._targets)

    def describe(self, best: _Candidate) -> BrakeFit:
        """Return a candidate's distances, and how well the data fix each value."""
        values, free = best.values.copy(), best.free
        fitted = self._simulate(values)
        if np.any(fitted == self._never):
            raise InputError(TOO_TALL)
        nudges = 1e-3 * np.diag(self._scale)[free]
        slopes = np.array([self._simulate(values + nudge) - fitted for nudge in nudges]).T / 1e-3
        if FRICTION not in free:
            values[FRICTION] = self._enough_grip(values, fitted)

        scales = self._scales(free)
        errors, confounded = doubt(self._triangle @ slopes, scales, best.variance, self._count)
        reported = [KEYS[index] for index in sorted({*free, FRICTION})]
        named = dict(zip(KEYS, values.tolist(), strict=True))
        return BrakeFit(
            {key: (named[key], errors.get(key)) for key in reported},
            self._basis @ fitted,
            {key: self._basis @ slopes[:, at] / scales[key] for at, key in enumerate(scales)},
            confounded,
            scales,
            {key: value for key, value in named.items() if key not in reported and key.startswith("brake.")},
        )

    def _scales(self, free: list[int]) -> dict[str, float]:
        return {KEYS[index]: float(self._scale[index]) for index in free}

    def _enough_grip(self, values: Floats, fitted: Floats) -> float:
        """Return the base floor's friction, raised if it could not carry this brake with room to spare."""
        friction = max(self._usual.friction, 0.05)
        while friction < AMPLE_GRIP:
            if np.allclose(self._simulate(np.append(values[:FRICTION], 0.7 * friction)), fitted, 1e-3, 1e-4):
                return friction
            friction *= 1.25
        return AMPLE_GRIP

    def _simulate(self, values: Floats) -> Floats:
        conditions = with_values(self._usual, dict(zip(KEYS, values.tolist(), strict=True)))
        # The wheels of a skid may hop as they lock. With ample grip, the same load means that it tips.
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
