"""Turns the misses of a fitted brake into distributions for a world."""

import math
from typing import Any, NamedTuple

import numpy as np

from brakelab.agent.calibration.brake_fit import BrakeFit
from brakelab.agent.calibration.reverse_fit import REVERSE_RAMP
from brakelab.agent.calibration.turn_fit import TURN_RAMP, TurnSlopes
from brakelab.agent.calibration.value_search import EXACT
from brakelab.agent.intervals import upper_bound
from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.sim import measure
from brakelab.worlds import World, load_world
from brakelab.worlds.distributions import normal_quantile

STRENGTHS = ("brake.torque", "brake.damping", "brake.deceleration", REVERSE_RAMP, "floor.friction")
TAIL = 0.05  # the world must match the real stops at risks up to this: more would widen it for common ones
WIDEST = 0.5  # sigma of a lognormal brake, beyond which distances are far from linear in it
FARTHEST_SLIP = 2.0  # times the RMS sideways miss: more covers rarer slips, and widens every zone
CHECKED_STOPS, ROUNDS = 2000, 10  # simulated to check the scatter: more check rarer stops, and take longer


class Scatter(NamedTuple):
    """Standard deviations: of the sensor (m), the latency (s), and the logarithms of the brake's keys.

    `sideslip` is no deviation, but the most (m) that the simulated robot misses sideways for each radian.
    """

    noise: float = 0.0
    latency: float = 0.0
    brake: float = 0.0
    turn_ramp: float = 0.0
    sideslip: float = 0.0

    def settings(self, fit: BrakeFit) -> dict[str, Any]:
        """Return the keys of a world that scatters so about this fit."""
        sigmas = dict.fromkeys(_strengths(fit), self.brake) | {TURN_RAMP: self.turn_ramp}
        laws = {key: {"lognormal": [fit.values[key], sigma]} for key, sigma in sigmas.items() if sigma}
        if self.latency:
            laws["brake.latency"] = {"normal": [fit.values["brake.latency"], self.latency]}
        return {**laws, "sensor.range_noise": self.noise}


def turning_scatter(fit: BrakeFit, found: TurnSlopes, *, whole: bool) -> Scatter:
    """Return the scatter that explains the misses of turning stops, widened to cover the longest.

    Unless the `whole` brake was fitted to them, they may all be shorter than simulated, which is no scatter.
    """
    slopes, count = found.slopes, len(found.misses)
    by_brake = sum((slopes[key] * fit.values[key] for key in _strengths(fit)), 0 * found.misses)
    by_turn = slopes[TURN_RAMP] * fit.values[TURN_RAMP] if TURN_RAMP in slopes else 0 * found.misses
    # Tyres that scrub pivot about another point than the simulated ones. No brake explains that miss.
    aside, noises = found.stops.end[:, 2:] * [0, 1, 0], np.ones((2, count, 1)) * [[[1, 1, 0]], [[0, 0, 1]]]
    sources = np.stack([*noises, aside, slopes["brake.latency"], by_brake, by_turn], axis=-1) ** 2
    misses = found.misses * math.sqrt(count / max(count - len(slopes), 1))
    if not whole:
        speed, ahead = found.stops.speed, misses[:, 0]
        sooner = np.sign(speed) * np.sqrt(abs(speed * found.stops.turn_rate))
        ahead -= sooner * min(float(np.linalg.lstsq(sooner[:, None], ahead)[0][0]), 0.0)
    parts, spread = _split_variance(sources.reshape(3 * count, -1), misses.ravel())
    # A stop is long by what it misses in the direction of a later brake.
    onward = slopes["brake.latency"]
    scores = np.sum(misses * onward, axis=1) / (np.sum(spread.reshape(-1, 3) * abs(onward), axis=1) + 1e-30)
    noise, _, slip, latency, brake, turn = (np.sqrt(parts) * _widening(*_longest(scores))).tolist()
    return Scatter(noise, latency, min(brake, WIDEST), min(turn, WIDEST), FARTHEST_SLIP * slip)


def add_scatter(world: World, brake: BrakeFit, speed: Floats, distance: Floats, in_turns: Scatter) -> World:
    """Return the fitted world with sensor noise, and with a latency and a brake that vary between stops.

    They show as scatter that is constant, grows with speed, and grows with the braking distance. Latency and
    brake vary at least as much as they do `in_turns`.
    """
    slopes = (brake.slopes.get(key, 0) * brake.values[key] for key in _strengths(brake))
    by_strength = sum((slope**2 for slope in slopes), np.zeros(len(speed)))
    sources = np.column_stack([np.ones(len(speed)), speed**2, by_strength])
    misses = (distance - brake.distances) * math.sqrt(len(speed) / max(len(speed) - len(brake.slopes), 1))
    parts, spread = _split_variance(sources, misses)
    longest, risks = _longest(misses / spread)
    noise, latency, sigma = (np.sqrt(parts) * _widening(longest, risks)).tolist()
    latency, sigma = max(latency, in_turns.latency), min(max(sigma, in_turns.brake), WIDEST)

    # That holds for a small scatter. Simulating shows whether it does here.
    rows = np.linspace(0, len(speed) - 1, CHECKED_STOPS if len(risks) else 300).astype(int)
    seen = risks * CHECKED_STOPS >= 5
    for _ in range(ROUNDS):
        scattered = load_world(world, Scatter(noise, latency, sigma, in_turns.turn_ramp).settings(brake))
        stops = measure(scattered, speeds=speed[rows].tolist())
        if stops["true_distance"].null_count:  # every real stop ended, so the brake varies too much
            sigma /= 1.5
            continue
        scores = (stops["distance"].to_numpy() - brake.distances[rows]) / spread[rows]
        short = np.max(longest[seen] - np.nanquantile(scores, 1 - risks[seen]), initial=0.0)
        if short <= 0.1:
            return scattered
        latency = math.hypot(latency, math.sqrt(short) * float(np.median(spread / speed.clip(1e-3))))
    raise InputError(
        "No calibrated world scatters as these stops do, so it would hide the longest. "
        "Fit them directly with `fit`."
    )


def _strengths(fit: BrakeFit) -> list[str]:
    return [key for key in STRENGTHS if key in fit.scales and fit.values[key] > 0]


def _longest(scores: Floats) -> tuple[Floats, Floats]:
    """Return some of the longest stops' scores, and the risk that each proves."""
    ranks = np.unique(np.geomspace(1, len(scores), 40).astype(int))
    risks = np.array([upper_bound(rank - 1, len(scores)) for rank in ranks])
    return np.sort(scores)[::-1][ranks - 1][risks <= TAIL], risks[risks <= TAIL]


def _widening(longest: Floats, risks: Floats) -> float:
    """Return the factor that keeps a normal law's quantile at each risk from falling below the real stop."""
    return float(np.max(longest / normal_quantile(1 - risks), initial=1.0))


def _split_variance(sources: Floats, misses: Floats) -> tuple[Floats, Floats]:
    """Return the likeliest weight of each source of variance, and each stop's standard deviation."""
    from scipy.optimize import nnls

    variance = np.full(len(misses), np.mean(misses**2) + EXACT**2)
    floor = 1e-3 * variance[0] + EXACT**2
    for _ in range(20):  # reweighted least squares on the squared misses
        parts = nnls(sources / variance[:, None], misses**2 / variance)[0]
        variance = (variance + sources @ parts + floor) / 2
    return parts, np.sqrt(variance)
