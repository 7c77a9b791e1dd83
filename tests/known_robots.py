"""Robots with closed-form stops, and the true risk of a speed limit on each. Nothing here is fitted.

`python tests/known_robots.py STOPS FITS [RISK [SPEED...]]` prints how the bound does on each. STOPS may be
`default`, for the count and speeds of `measure`.
"""

import sys
from functools import cache

import numpy as np

from brakelab.learning import Evidence, Stops, fit
from brakelab.sim.rows.command_plan import DEFAULT_STOPS
from brakelab.sim.rows.coverage import SLOWEST as SLOWEST_BY_DEFAULT

G = 9.81
SLOWEST, FASTEST = 0.15, 3.0
SPEEDS = np.geomspace(SLOWEST, FASTEST, 41)


def skid(v, friction, latency=0.1):
    return v * latency + v**2 / (2 * G * friction)


def wet(rng, v):
    return skid(v, rng.uniform(0.15, 0.35, len(v)), rng.normal(0.1, 0.015, len(v)))


def damped(rng, v):
    return 0.8 * v * rng.uniform(0.9, 1.1, len(v))


def noise(rng, v, size=0.02):
    return rng.normal(0, size, len(v))


def sometimes(rng, v, share):
    return rng.random(len(v)) < share


def dragged(rng, v):
    """Dry friction of 0.6 m/s² with damping of 1/s, under a payload."""
    return (v - 0.6 * np.log1p(v / 0.6)) * rng.uniform(1, 1.5, len(v))


def locking(rng, v):
    """Damping of 1.5/s, until it asks more of the tyres than they have."""
    grip = G * rng.uniform(0.15, 0.6, len(v))
    rolling = np.minimum(v, grip / 1.5)
    return rolling / 1.5 + (v**2 - rolling**2) / (2 * grip)


def downhill(rng, v):
    slope = np.radians(rng.uniform(0, 12, len(v)))
    return skid(v, rng.uniform(0.3, 0.6, len(v)) * np.cos(slope) - np.sin(slope)) + noise(rng, v, 0.005)


# Bounded or mildly skewed noise, where the bound must also be quick.
MILD = {
    "wet floor": wet,
    "wet floor, noisy sensor": lambda rng, v: wet(rng, v) + noise(rng, v),
    "sensor reads long": lambda rng, v: wet(rng, v) + 0.1 + noise(rng, v, 0.01),
    "sensor reads short": lambda rng, v: wet(rng, v) - 0.1 + noise(rng, v, 0.01),
    "noise grows with range": lambda rng, v: wet(rng, v) * (1 + noise(rng, v, 0.03)),
    "lognormal friction": lambda rng, v: (
        skid(v, rng.lognormal(np.log(0.5), 0.15, len(v))) + noise(rng, v, 0.01)
    ),
    "damped": lambda rng, v: damped(rng, v) + 0.07 + noise(rng, v),
    "damped, noisy sensor": lambda rng, v: 0.81 * v + 0.07 + noise(rng, v),
    "friction and damping": lambda rng, v: dragged(rng, v) + noise(rng, v, 0.01),
    "long latency": lambda rng, v: skid(v, 0.6, rng.uniform(0.2, 0.4, len(v))) + noise(rng, v, 0.01),
    "wheels lock when fast": lambda rng, v: locking(rng, v) + noise(rng, v, 0.005),
    "pure skid": lambda rng, v: skid(v, rng.uniform(0.15, 0.35, len(v)), 0),
}
WILD = {
    "downhill": downhill,
    "heavy-tailed brake": lambda rng, v: skid(v, 0.5) * (1 + 0.3 * rng.pareto(2.5, len(v))),
    "heavy-tailed sensor": lambda rng, v: damped(rng, v) + 0.02 * rng.standard_t(2, len(v)),
    "puddles, 0.5%": lambda rng, v: wet(rng, v) * np.where(sometimes(rng, v, 0.005), 3, 1),
    "puddles, 1.2%": lambda rng, v: (
        skid(v, np.where(sometimes(rng, v, 0.012), 0.1, 0.7)) + noise(rng, v, 0.01)
    ),
    "outliers, 1.5%": lambda rng, v: (
        damped(rng, v) + sometimes(rng, v, 0.015) * rng.uniform(0.4, 0.5, len(v))
    ),
    "outliers on a wet floor": lambda rng, v: wet(rng, v) + 0.45 * sometimes(rng, v, 0.015),
    "never stops, 0.1%": lambda rng, v: np.where(sometimes(rng, v, 0.001), np.inf, wet(rng, v)),
    "never stops, 1.2%": lambda rng, v: np.where(sometimes(rng, v, 0.012), np.inf, wet(rng, v)),
    "second brake when fast": lambda rng, v: (
        0.1 * v + np.where(v < 1, v**2 / 2, 0.5 + (v**2 - 1) / 3.2) + noise(rng, v, 0.003)
    ),
    "square, then linear": lambda rng, v: 0.4 * v * np.minimum(v, 1) + noise(rng, v, 0.005),
    "drag, sensor reads long": lambda rng, v: v - 0.6 * np.log1p(v / 0.6) + 0.05 + noise(rng, v, 0.002),
    "tips over when fast": lambda rng, v: np.where(v > rng.uniform(2, 4, len(v)), np.inf, wet(rng, v)),
}


def uniform(rng, v, low, high):
    return rng.uniform(low, high, len(v))


def rolling(v, deceleration, latency):
    return skid(v, deceleration / G, latency)


def two_floors(rng, v):
    friction = np.where(sometimes(rng, v, 0.04), 0.2, uniform(rng, v, 0.6, 0.7))
    return skid(v, friction, 0.08) + noise(rng, v, 0.01)


# Friction, payload or slope varies, and the sensor's noise is less than a stop from a tenth of the top speed.
VARYING = {
    "wet floor": wet,
    "ice": lambda rng, v: skid(v, uniform(rng, v, 0.08, 0.15), 0.05) + noise(rng, v, 0.01),
    "payload": lambda rng, v: rolling(v, 120 / uniform(rng, v, 42, 102), 0.08) + noise(rng, v, 0.01),
    "ramp": lambda rng, v: rolling(v, uniform(rng, v, 1.2, 1.85), 0.05) + noise(rng, v, 0.01),
    "friction and damping": MILD["friction and damping"],
}
ROBOTS = MILD | WILD | VARYING | {"two floors": two_floors}


def default_speeds(rng, n, top=FASTEST):
    return top * SLOWEST_BY_DEFAULT ** rng.random(n)


def measure(name, n, seed, speeds=None):
    rng = np.random.default_rng([seed, n])
    v = rng.uniform(SLOWEST, FASTEST, n) if speeds is None else np.resize(speeds, n).astype(float)
    return np.column_stack([v, ROBOTS[name](rng, v)])


def independent(speed, distance, **others):
    """Return stops that are independent by construction, as simulated ones are, however alike or ordered."""
    speed, distance = np.asarray(speed, float), np.asarray(distance, float)
    evidence = Evidence(len(speed), speed.min(), speed.max(), simulated=True)
    return Stops(speed, distance, distance, evidence, **others)


def shuffled(values):
    return np.random.default_rng(0).permutation(values)


@cache
def true_quantiles(name, risk):
    """The distance at each of SPEEDS that a share `risk` of stops exceed, from 1,000 such stops each."""
    draws = [ROBOTS[name](np.random.default_rng(1), np.full(round(1000 / risk), v)) for v in SPEEDS]
    return np.array([np.quantile(stops, 1 - risk, method="inverted_cdf") for stops in draws])


def judge(name, n, fits, risk=0.01, speeds=None, rooms=(0.5, 1, 2, 3)):
    """Return how many of the fits break the risk at any speed, and their share of the best speed."""
    truth = true_quantiles(name, risk)
    top = FASTEST if speeds is None else max(speeds)
    finite = np.isfinite(truth)
    best = np.interp(rooms, truth[finite], SPEEDS[finite]).clip(max=top) if finite.any() else np.nan
    broken, shares = 0, []
    for seed in range(fits):
        limits = fit(measure(name, n, seed, speeds)).proof_or_estimate(risk)
        broken += any(limits.distance(v) < true for v, true in zip(SPEEDS, truth, strict=True))
        shares.append(np.array([limits.speed(room) for room in rooms]) / best)
    return broken, np.mean(shares, axis=0)


def judge_by_default(name, fits):
    """Judge as many stops, at such speeds, as `measure` makes: from a stop at a tenth of the top speed up."""
    rooms = true_quantiles(name, 0.01)[SPEEDS >= FASTEST / 10]
    rooms = rooms[np.isfinite(rooms) & (rooms > 0)] if np.isfinite(rooms[0]) else (1,)
    speeds = default_speeds(np.random.default_rng(0), DEFAULT_STOPS)
    return judge(name, DEFAULT_STOPS, fits, speeds=speeds, rooms=rooms)


if __name__ == "__main__":
    stops, fits = sys.argv[1], int(sys.argv[2])
    risk, *fixed = [float(word) for word in sys.argv[3:]] or [0.01]
    for name in ROBOTS:
        if stops == "default":
            broken, shares = judge_by_default(name, fits)
        else:
            broken, shares = judge(name, int(stops), fits, risk, fixed or None, np.linspace(0.15, 2, 20))
        print(f"{name:26}{broken:4} of {fits} broken, speed {shares.mean():.3f}, least {shares.min():.3f}")
