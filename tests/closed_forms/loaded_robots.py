"""Robots whose stops depend on a known value, with exact quantiles. Nothing here is fitted.

`python tests/closed_forms/loaded_robots.py STOPS FITS [NAME...]` prints how the bound does on each.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
from scipy.special import ndtr, ndtri

from brakelab.learning import Stops, fit

G, TOP, FULL, STOPS = 9.81, 2.0, 60.0, 60_000
SPEEDS = np.geomspace(0.08 * TOP, TOP, 23)
LOADS = np.unique([*np.linspace(0, FULL, 25), 0.5, 1, 1.9, 29, 29.7, 30.3, 31, 36.9, 37.1, 58.5, 59.5])


@dataclass(frozen=True)
class Robot:
    """A stop is `braking(v, load, u)`, with u uniform from 0 to 1, plus normal latency and sensor noise."""

    braking: Callable
    latency_scatter: float = 0.01
    noise: float = 0.01
    loads: Callable = lambda rng, n: rng.uniform(0, FULL, n)

    def mean_and_scatter(self, v, load, u):
        return 0.08 * v + self.braking(v, load, u), np.hypot(self.latency_scatter * v, self.noise)

    def measure(self, n, seed):
        rng = np.random.default_rng(seed)
        v, load = TOP * 0.08 ** rng.random(n), self.loads(rng, n)
        mean, scatter = self.mean_and_scatter(v, load, rng.random(n))
        return v, load, mean + scatter * rng.normal(size=n)

    def quantiles(self, load, risk):
        """The distance at each of SPEEDS that a share `risk` exceed: a sum over u, and bisection."""
        u = (np.arange(2000) + 0.5) / 2000
        mean, scatter = self.mean_and_scatter(SPEEDS[:, None], load, u)
        low, high = np.full((len(SPEEDS), 1), -1.0), np.full((len(SPEEDS), 1), 64.0)
        for _ in range(22):
            middle = (low + high) / 2
            short = ndtr((mean - middle) / scatter).mean(axis=1, keepdims=True) > risk
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return np.where(high < 64, high, np.inf)[:, 0]


def carrier(v, load, u, force=120.0):
    return v**2 * (48 + load) / (2 * force)


def skid(v, friction):
    return v**2 / (2 * G * friction)


def locking(low, high, force=240.0):
    """The brake's force is fixed, so a light robot skids where the floor is slippery."""
    return lambda v, load, u: np.maximum(carrier(v, load, u, force), skid(v, low + (high - low) * u))


def damped(v, load, u):
    """Damping, until it asks more of the tyres than they have."""
    grip, rate = G * (0.3 + 0.3 * u), 150 / (48 + load)
    rolling = np.minimum(v, grip / rate)
    return rolling / rate + (v**2 - rolling**2) / (2 * grip)


def carrier_times(factor):
    return lambda v, load, u: carrier(v, load, u) * factor(v, load, u)


def tipping(tips):
    return Robot(carrier_times(lambda v, load, u: np.where(tips(v, load, u), np.inf, 1)))


def near(load, centre, width):
    return abs(load - centre) < width / 2


SMOOTH = {
    "carrier": Robot(carrier),
    "carrier, exact sensor": Robot(carrier, 0.001, 1e-4),
    "carrier, noisy sensor": Robot(carrier, noise=0.02),
    "load of five times its mass": Robot(lambda v, load, u: v**2 * (12 + load) / 150),
    "load changes nothing": Robot(lambda v, load, u: skid(v, 0.3 + 0.4 * u), 0.02),
    "brake and latency vary": Robot(carrier_times(lambda v, load, u: np.exp(0.12 * ndtri(u))), 0.025),
    "heavier is shorter": Robot(
        lambda v, load, u: skid(v, (0.5 + 0.3 * u) * (15 + load) / (48 + load)), 0.02
    ),
    "locks below 25 kg": Robot(locking(0.335, 0.335)),
    "locks below 5 kg": Robot(locking(0.46, 0.46)),
    "locks, friction varies": Robot(locking(0.3, 0.7), 0.02),
    "locks until nearly full": Robot(locking(0.24, 0.6), 0.02),
    "locks above 40 kg": Robot(
        lambda v, load, u: skid(v, np.minimum(0.35, (0.4 + 0.2 * u) * 70 / (40 + load)))
    ),
    "damped, locks when fast": Robot(damped),
    "damped, exact sensor": Robot(lambda v, load, u: damped(v, load, 0 * u), 0.001, 1e-4),
    "locks, exact sensor": Robot(locking(0.335, 0.335), 0.001, 1e-4),
    "sensor reads long": Robot(lambda v, load, u: carrier(v, load, u) + 0.1),
    "sensor reads short": Robot(lambda v, load, u: carrier(v, load, u) - 0.1),
    "two floors": Robot(lambda v, load, u: np.maximum(carrier(v, load, u), skid(v, 0.15) * (u < 0.1))),
    "value is the friction": Robot(lambda v, load, u: skid(v, 0.15 + load / 80), 0.02),
    "four loads": Robot(locking(0.3, 0.7), 0.02, loads=lambda rng, n: rng.choice([0.0, 20, 40, 60], n)),
}
WILD = {
    "outliers, 1.5%": Robot(lambda v, load, u: carrier(v, load, u) + (u < 0.015) * (0.4 + 7 * u)),
    "outliers, 0.2%": Robot(lambda v, load, u: carrier(v, load, u) + (u < 0.002) * 3),
    "puddles, 1.2%": Robot(lambda v, load, u: np.maximum(carrier(v, load, u), skid(v, 0.08) * (u < 0.012))),
    "heavy-tailed brake": Robot(carrier_times(lambda v, load, u: 0.7 + 0.3 * u**-0.4)),
}
BROKEN = {
    "bump of 20%": Robot(carrier_times(lambda v, load, u: 1 + 0.2 * np.exp(-(((load - 30) / 4) ** 2)))),
    "bump of 4%": Robot(carrier_times(lambda v, load, u: 1 + 0.04 * np.exp(-(((load - 30) / 2) ** 2)))),
    "bump 0.2 kg wide": Robot(carrier_times(lambda v, load, u: 1 + 0.2 * near(load, 30.3, 0.2))),
    "step up": Robot(carrier_times(lambda v, load, u: 1 + 0.25 * (load > 37))),
    "step down": Robot(carrier_times(lambda v, load, u: 1 + 0.25 * (load < 37))),
    "step in the last kg": Robot(carrier_times(lambda v, load, u: 1 + 0.1 * (load > 59))),
    "bend in the last corner": Robot(carrier_times(lambda v, load, u: 1 + 0.035 * (load > 59.9) * (v > 1.7))),
    "rare slips at 27 to 33 kg": Robot(
        carrier_times(lambda v, load, u: 1 + 0.5 * near(load, 30, 6) * (u < 0.015))
    ),
    "rare slips grow with load": Robot(carrier_times(lambda v, load, u: 1 + 0.5 * (u < 0.015 * load / FULL))),
    "rare slips when empty": Robot(carrier_times(lambda v, load, u: 1 + 0.5 * (load < 2) * (u < 0.02))),
    "slips when empty": Robot(carrier_times(lambda v, load, u: 1 + 0.5 * (load < 2) * (u < 0.05))),
    "scatter swells at 30 kg": Robot(
        carrier_times(lambda v, load, u: 1 + ndtri(u) * (0.05 + 0.04 * np.exp(-(((load - 30) / 3) ** 2))))
    ),
    "tips when loaded": tipping(lambda v, load, u: (load > 40) & (v > 1.8 - (load - 40) / 25)),
    "tips when full and fast": tipping(lambda v, load, u: (load > 58) & (v > 1.7)),
    "tips rarely when loaded": tipping(lambda v, load, u: (v > 1) & (u < (load - 45) / 500)),
    "tips when fast": tipping(lambda v, load, u: v > 1.5 + 0 * u),
    "runs on when empty": tipping(lambda v, load, u: (load < 3) & (u < 0.02)),
    "runs on, 0.1%": tipping(lambda v, load, u: u < 0.001),
}
ROBOTS = SMOOTH | WILD | BROKEN


@cache
def true_quantiles(name, load, risk):
    return ROBOTS[name].quantiles(load, risk)


def fit_given(speed, load, distance, **columns):
    """Fit stops through a table, as a user's would be."""
    ended = np.isfinite(distance)
    stops = {"speed": speed, "distance": np.where(ended, distance, np.nan), "stopped": ended, "load": load}
    return fit(Stops.from_table(pa.table({"trial": np.arange(len(speed)), **stops, **columns}), given="load"))


@cache
def fitted(name, seed=0, n=STOPS):
    return fit_given(*ROBOTS[name].measure(n, seed))


def judge(model, name, loads=LOADS, risk=0.01):
    """Return for each load whether it is proven and safe, and its mean share of the best speed."""
    results, fast = [], SPEEDS >= TOP / 4 * 0.99
    for load in loads:
        limits, truth = model.proof_or_estimate(risk, given={"load": load}), true_quantiles(name, load, risk)
        safe = all(limits.distance(speed) >= true for speed, true in zip(SPEEDS, truth, strict=True))
        shares = (np.array([limits.speed(room) for room in truth]) / SPEEDS)[fast & np.isfinite(truth)]
        results.append((limits.proven, safe, shares.mean() if len(shares) else np.nan))
    proven, safe, share = np.array(results).T
    return proven > 0, safe > 0, share


def worst_risk(model, name, risk=0.01):
    """Return the largest true risk at any speed, on average over any range of loads that is proven."""
    worst, u = 0.0, (np.arange(1000) + 0.5) / 1000
    for group in model.given.groups:
        limits = model.proof_or_estimate(risk, given={"load": group.value})
        loads = np.linspace(group.value, group.last, 81)[1::2, None]
        for speed in SPEEDS[::2] if limits.proven else ():
            if np.isfinite(room := limits.distance(speed)):
                mean, scatter = ROBOTS[name].mean_and_scatter(speed, loads, u)
                worst = max(worst, ndtr((mean - room) / scatter).mean())
    return worst


if __name__ == "__main__":
    stops, fits = map(int, sys.argv[1:3])
    for name in sys.argv[3:] or ROBOTS:
        loads = [0, 20, 40, 60] if name == "four loads" else np.linspace(0, FULL, 13)
        models = [fit_given(*ROBOTS[name].measure(stops, seed)) for seed in range(1000, 1000 + fits)]
        proven, safe, share = np.array([judge(model, name, loads) for model in models]).transpose(1, 0, 2)
        wrong = sum(worst_risk(model, name) > 0.01 for model in models)
        print(
            f"{name:30} of {fits}: wrong {wrong}, short at one load {(proven > safe).any(axis=1).sum()}, "
            f"not proven {(proven == 0).any(axis=1).sum()}, speed {np.nanmean(share):.3f}",
            flush=True,
        )
