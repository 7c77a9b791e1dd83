"""Least squares on the poses at which stops in a turn or in reverse came to rest."""

import math
from typing import NamedTuple

import numpy as np

from brakelab.agent.calibration.brake_fit import BrakeFit
from brakelab.agent.calibration.reverse_fit import BACKING, REVERSE_RAMP
from brakelab.agent.calibration.value_search import (
    EXACT,
    ByKey,
    Candidate,
    search,
    standard_errors,
    with_values,
    worthwhile,
)
from brakelab.common.arrays import Floats
from brakelab.common.geometry import Twist, as_pairs, as_points, placed
from brakelab.learning.stops.turning_columns import STRAIGHT_AHEAD, TurningStops
from brakelab.sim import Simulator
from brakelab.worlds import Conditions, typical

TURN_RAMP = "brake.turn_deceleration"
FEW, MOST = 20, 150  # stops simulated for each guess of a search, and for its last step
STEP = 5e-3  # share of a value over which a slope is taken; a sliding stop is less smooth than a straight one
HOPELESS = 4.0  # times the variance without a turn's ramp: a first guess that is worse is not worth a search
MISSHAPEN = 0.1  # of a stop's size, missed in ways that no scatter of the brake explains
MOST_GRIP = 1.5  # the most friction that a floor is given to hold the measured turns: rubber has no more
LEAST_GRIP, LESS_GRIP = 0.05, (0.75, 0.92)  # the friction falls by the first share, then by the second


class Turns:
    """Stops that came to rest, as the simulator is asked to repeat them.

    A pose becomes three lengths: the place of the footprint's middle, and the heading times the footprint's
    radius. For small misses, the sum of their squares is the mean square of the corners' misses.
    """

    def __init__(self, simulator: Simulator, stops: TurningStops, most: int = MOST) -> None:
        # Spread evenly through the order of turn rates, so that the extremes are among them.
        order, chosen = np.lexsort([stops.speed, abs(stops.turn_rate)]), np.zeros(len(stops), bool)
        chosen[order[np.linspace(0, len(stops) - 1, min(most, len(stops))).round().astype(int)]] = True
        chosen[stops.speed.argmin()] |= stops.speed.min() < -BACKING  # which may be the only one in reverse
        self.simulator, self.stops = simulator, stops.where(chosen)
        self._corners = as_points(simulator.footprint)
        self._middle = self._corners.mean()
        self._radius = float(np.sqrt(np.mean(abs(self._corners - self._middle) ** 2)))
        self._real = self._lengths(self.stops.end)
        moved = self.apart(self.stops.end, np.zeros(3))
        self.weights = 1 / np.hypot(np.hypot(moved.std(), EXACT), moved)[:, None]  # long stops scatter more

    def ends(self, conditions: Conditions) -> Floats:
        """Return each command's simulated pose at rest, or NaN if it does not come to one."""
        commands = np.c_[self.stops.speed, self.stops.sideways_speed, self.stops.turn_rate].tolist()
        stops = (self.simulator.stop_from(conditions, Twist(*command)) for command in commands)
        return np.array([stop.end if stop.outcome == "safe" else [np.nan] * 3 for stop in stops])

    def misses(self, ends: Floats) -> Floats:
        """Return the real poses less these, as three lengths each. One that is missing is a large miss."""
        return np.asarray(np.where(np.isnan(ends), 1 / self.weights, self._real - self._lengths(ends)))

    def apart(self, poses: Floats, others: Floats) -> Floats:
        """Return how far (m) the worst corner of the footprint lies between each two poses."""
        return np.asarray(abs(placed(poses, self._corners) - placed(others, self._corners)).max(axis=1))

    def _lengths(self, poses: Floats) -> Floats:
        middle = placed(poses, self._corners).mean(axis=1) - self._middle
        return np.column_stack([as_pairs(middle), self._radius * poses[:, 2]])


class TurnSlopes(NamedTuple):
    """The misses of a fit as three lengths for each stop, and their change for a unit change of each key.

    `stops` are the real ones.
    """

    misses: Floats
    slopes: dict[str, Floats]
    stops: TurningStops

    def misshapen(self, turns: Turns) -> bool:
        """Whether the simulated stops take other ways than the real ones, and not just longer or shorter."""
        brakes = [slope for key, slope in self.slopes.items() if key not in ("brake.latency", TURN_RAMP)]
        ways = [self.slopes[TURN_RAMP]] if TURN_RAMP in self.slopes else []
        scatter = np.stack([sum(each / (np.linalg.norm(each) or 1) for each in brakes), *ways], axis=-1)
        left = self.misses - (scatter @ np.linalg.pinv(scatter) @ self.misses[..., None])[..., 0]
        noise = np.sum(self.stops.doubt**2)  # of the real poses, which no robot could repeat
        return bool(np.sum(left**2) > MISSHAPEN**2 * np.sum(turns.weights**-2) + noise)


def fit_turns(turns: Turns, start: BrakeFit, *, whole: bool) -> Candidate:
    """Fit `turn_deceleration` if the stops show one, and with `whole` the brake and its latency too."""
    few = Turns(turns.simulator, turns.stops, FEW)
    values = {**start.fixed, **start.values, TURN_RAMP: math.nan}
    if "floor.friction" not in start.slopes:
        values["floor.friction"] = _holding_grip(few, values)
    free = start.scales.keys() - {"sensor.range_bias"} if whole else {REVERSE_RAMP}
    scales = {key: scale for key, scale in start.scales.items() if key in free}
    # A skid-steered turn depends on the friction, which straight stops on rolling wheels do not show.
    scrubs = turns.simulator.body.kinematics.scrubs and "floor.friction" not in start.slopes
    solve = _solve_on_least_grip if scrubs and np.any(abs(few.stops.turn_rate) >= STRAIGHT_AHEAD) else _solve
    plain = solve(few, values, scales)
    turn, heading = abs(few.stops.turn_rate), abs(few.stops.end[:, 2])
    if np.count_nonzero(turn >= STRAIGHT_AHEAD) < 3 or turns.simulator.body.steers:
        return plain
    guess = float(np.sum(turn**2) / 2 / np.sum((heading - turn * values["brake.latency"]).clip(1e-3 * turn)))
    values = plain.values | {TURN_RAMP: guess, "floor.friction": values["floor.friction"]}
    if _solve(few, values, {}).variance > HOPELESS * plain.variance:
        return plain
    ramped = solve(few, values, scales | {TURN_RAMP: guess})
    return ramped if ramped.variance < plain.variance * worthwhile(len(few.stops)) else plain


def finish(turns: Turns, start: BrakeFit, fit: Candidate) -> tuple[BrakeFit, TurnSlopes]:
    """Adjust a fit to all the stops, and return `start` with its values."""
    if len(turns.stops) > FEW:
        fit = _solve(turns, fit.values, fit.scales, tries=2)
    misses, scales = _misses(turns, fit.values), start.scales | fit.scales
    slopes = {
        key: (misses - _misses(turns, fit.values | {key: fit.values[key] + STEP * scale})) / (STEP * scale)
        for key, scale in scales.items()
        if key != "sensor.range_bias"
    }
    errors, confounded = start.errors, start.confounded
    if fit.scales:
        columns = [(slopes[key] * turns.weights).ravel() * scale for key, scale in fit.scales.items()]
        # The three lengths of one stop err together, so each stop counts once.
        found, pairs = standard_errors(np.column_stack(columns), fit, len(misses))
        errors, confounded = errors | found, pairs if "brake.latency" in fit.scales else confounded
    values = {key: fit.values[key] for key in start.values | errors}
    adjusted = start._replace(values=values, errors=errors, confounded=confounded)
    return adjusted, TurnSlopes(misses, slopes, turns.stops)


def _misses(turns: Turns, values: ByKey) -> Floats:
    return turns.misses(turns.ends(with_values(typical(turns.simulator.world), values)))


def _solve(turns: Turns, values: ByKey, scales: ByKey, tries: int = 12) -> Candidate:
    def weighted(tried: ByKey) -> Floats:
        return np.ravel(_misses(turns, tried) * turns.weights)

    values, misses = search(weighted, values, scales, STEP, tries)
    variance = float(misses @ misses + np.sum((5 * EXACT * turns.weights) ** 2)) / len(turns.stops)
    return Candidate(values, scales, variance)


def _solve_on_least_grip(turns: Turns, values: ByKey, scales: ByKey) -> Candidate:
    """Fit on the slipperiest floor that repeats the turns as well as any, and still carries the brake.

    More grip than the real floor's would make the turns seem to prove a stronger motor.
    """
    fitted = least = _solve(turns, values, scales)
    usual, best = with_values(typical(turns.simulator.world), fitted.values), fitted.variance
    speed = float(abs(turns.stops.speed).max())
    longest = turns.simulator.stop(usual, speed).distance + 5 * EXACT
    for share in LESS_GRIP:
        while (friction := share * least.values["floor.friction"]) > LEAST_GRIP:
            if turns.simulator.stop(usual._replace(friction=friction), speed).distance > longest:
                break
            tried = _solve(turns, fitted.values | {"floor.friction": friction}, {})
            if tried.variance * worthwhile(len(turns.stops)) > best:
                break
            least, best = tried, min(best, tried.variance)
    return fitted if least is fitted else _solve(turns, least.values, scales)


def _holding_grip(turns: Turns, values: ByKey) -> float:
    """Return the friction, raised until it holds the turns that the real robot drove, if any can."""
    usual, friction = with_values(typical(turns.simulator.world), values), values["floor.friction"]
    missing = {friction: np.isnan(turns.ends(usual)).sum()}
    while missing[friction] and (friction := 1.25 * friction) < MOST_GRIP:
        missing[friction] = np.isnan(turns.ends(usual._replace(friction=friction))).sum()
    return min(missing, key=missing.__getitem__)
