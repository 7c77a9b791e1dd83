"""Turns the misses of a fitted brake into distributions for a world."""

import math

import numpy as np

from brakelab.agent.calibration.brake_fit import EXACT, BrakeFit
from brakelab.agent.intervals import upper_bound
from brakelab.learning import InputError
from brakelab.sim import measure
from brakelab.worlds import World, load_world
from brakelab.worlds.distributions import Floats, normal_quantile

STRENGTHS = ("brake.torque", "brake.damping", "brake.deceleration", "floor.friction")
TAIL = 0.05
WIDEST = 0.5  # sigma of a lognormal brake, beyond which distances are far from linear in it
CHECKED_STOPS, ROUNDS = 2000, 10


def add_scatter(world: World, brake: BrakeFit, speed: Floats, distance: Floats) -> World:
    """Return the fitted world with sensor noise, and with a latency and a brake that vary between stops.

    They show as scatter that is constant, grows with speed, and grows with the braking distance.
    """
    values = {key: value for key, (value, _) in brake.values.items()}
    strengths = [key for key in STRENGTHS if key in brake.slopes and values[key] > 0]
    by_strength = sum(((brake.slopes[key] * values[key]) ** 2 for key in strengths), np.zeros(len(speed)))
    sources = np.column_stack([np.ones(len(speed)), speed**2, by_strength])
    misses = (distance - brake.distances) * math.sqrt(len(speed) / max(len(speed) - len(brake.slopes), 1))
    parts, spread = _split_variance(sources, misses)

    # The k-th longest real stop proves a certain risk, and the world's quantile there must not fall below it.
    ranks = np.unique(np.geomspace(1, len(speed), 40).astype(int))
    risks = np.array([upper_bound(rank - 1, len(speed)) for rank in ranks])
    longest, risks = np.sort(misses / spread)[::-1][ranks - 1][risks <= TAIL], risks[risks <= TAIL]
    widening = np.max(longest / normal_quantile(1 - risks), initial=1.0)
    noise, latency, sigma = (np.sqrt(parts) * widening).tolist()

    # That holds for a small scatter. Simulating shows whether it does here.
    rows = np.linspace(0, len(speed) - 1, CHECKED_STOPS if len(risks) else 300).astype(int)
    sigma, seen = min(sigma, WIDEST), risks * CHECKED_STOPS >= 5
    for _ in range(ROUNDS):
        settings = {key: {"lognormal": [values[key], sigma]} for key in strengths if sigma}
        settings |= {"brake.latency": {"normal": [values["brake.latency"], latency]}} if latency else {}
        scattered = load_world(world, {**settings, "sensor.range_noise": noise})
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


def _split_variance(sources: Floats, misses: Floats) -> tuple[Floats, Floats]:
    """Return the likeliest weight of each source of variance, and each stop's standard deviation."""
    from scipy.optimize import nnls

    variance = np.full(len(misses), np.mean(misses**2) + EXACT**2)
    floor = 1e-3 * variance[0] + EXACT**2
    for _ in range(20):  # reweighted least squares on the squared misses
        parts = nnls(sources / variance[:, None], misses**2 / variance)[0]
        variance = (variance + sources @ parts + floor) / 2
    return parts, np.sqrt(variance)
