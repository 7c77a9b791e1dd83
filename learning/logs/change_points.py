"""When a robot began to brake, from what speed, and for how long: fits that see through a sensor's noise.

The samples before a command show little of a change that has just begun. Those after it show much more,
since the curve of the stop points back to where it left the line of the approach.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from brakelab.learning.arrays import Floats
from brakelab.learning.logs.tracks import LEAD, STILL, Track, is_fresh

# Times (s after the command) at which braking may have begun, and a change of speed may have ended.
BITES = (
    np.r_[-40, -30, -22, -16, -12, -9, -6.5, -4.5, -3:1, 1.5, 3:12:2, 13.5, 16:23:3, 26, 30, 35, 42, 50, 60]
    / 100
)
CHANGES = np.array([-np.inf, -0.8, -0.6, -0.42, -0.28, -0.17, -0.08, 0.0])
STEADY_CHANCE = 0.6  # that the speed did not change, before the samples are seen
STEP, RUN_UP, HARDER, FADE = 0.15, 1.0, 0.15, 0.3  # shares of the speed, m/s², and shares of the brake
DEPTH = 60  # standard deviations of braking that are fitted: more would test the shape of the brake's law
BLUR = 0.015  # s by which clocks and the law of a brake may move its start
DOUBT, SPEED_DOUBT = 0.01, 0.001  # the chances that are left beyond the earliest start and the least speed
_SHARES = np.append(STEADY_CHANCE, np.full(len(CHANGES) - 1, (1 - STEADY_CHANCE) / (len(CHANGES) - 1)))
_NORMAL = np.linspace(-4, 4, 33)
_MASSES = np.exp(-(_NORMAL**2) / 2) / np.exp(-(_NORMAL**2) / 2).sum()
_PRIOR = np.log(np.outer(_SHARES, np.gradient(BITES)))


def _cells() -> NDArray[np.intp]:
    """Return where each model finds its normal equations among those of all terms, in `fit_start`'s order."""
    change, bite = np.indices(_PRIOR.shape)
    starts = np.cumsum([0, *[len(CHANGES)] * 2, *[len(BITES)] * 2, 1, 1, len(BITES)])
    terms = np.stack(np.broadcast_arrays(change, change, bite, bite, 0, 0, bite), axis=-1) + starts[:-1]
    return np.asarray(terms[..., None] * starts[-1] + terms[..., None, :])


_CELLS = _cells()


@dataclass(frozen=True)
class Start:
    """What the samples around a command say. `early` is the chance that braking began before it."""

    early: float
    clearly_early: float  # by more than `BLUR`
    earliest: float  # s: braking surely began no sooner
    steady: float  # the chance that the speed held until the braking
    speed: float  # m/s
    slowest: float  # m/s: the speed was surely no lower


def fit_start(track: Track, command: float, arrival: float, speed: float, distance: float) -> Start:
    """Weigh every model of a change of speed, a steady run and then braking, by how well it fits.

    `speed` (m/s) and the `distance` (m) from the command need only be roughly right.
    """
    time, lag, noise = _lag(track, command, arrival, speed)
    if len(time) < 5:
        return Start(0.0, 0.0, command, 0.0, speed, speed)
    before = np.maximum(CHANGES[:, None] - time, 0)
    # A steady brake that bites at each time takes this long to end the stop where it did.
    takes = np.maximum(2 * (distance / speed - BITES), 0.01)[:, None]
    after = np.maximum(time - BITES[:, None], 0)
    done = np.minimum(after / takes, 1)
    # Each term is scaled to its likely size: a step in speed, a run-up, a harder brake, and one that fades.
    if track.readings is None:
        size = speed * takes * done * done
        lost = size / 2 + speed * (after - done * takes)
        terms = [
            STEP * speed * before,
            RUN_UP / 2 * before**2,
            HARDER * size / 2,
            FADE * size * (1 - done) / 2,
        ]
        terms += [np.ones((1, len(time))), time[None]]
    else:
        lost = speed * done
        terms = [STEP * speed * (before > 0), RUN_UP * before, HARDER * lost, FADE * lost * (1 - 1.5 * done)]
        terms += [np.zeros((1, len(time))), np.ones((1, len(time)))]
    rows = np.concatenate([*terms, lag + lost + terms[3]])
    gram = rows @ rows.T
    gram[np.diag_indices_from(gram)] = gram.diagonal() * (1 + 1e-11) + noise**2
    # The factor of each model's normal equations holds its misfit, its evidence and its speed.
    factors = np.linalg.cholesky(gram.take(_CELLS))
    pivots = factors.diagonal(axis1=-2, axis2=-1)
    misfits = pivots[..., -1] ** 2
    variance = max(noise**2, float(misfits.min()) / (len(time) - 3))
    scores = _PRIOR - misfits / (2 * variance) - np.log(pivots[..., :-1].prod(axis=-1))
    weights = np.exp(scores - scores.max())
    weights /= weights.sum()
    gains = factors[..., -1, -2] / pivots[..., -2]
    # The speed's distribution has a long tail where a change is in doubt, so each change gives its own.
    chances = weights.sum(axis=1) + 1e-300
    means = (weights * gains).sum(axis=1) / chances
    spreads = (weights * ((gains - means[:, None]) ** 2 + variance / pivots[..., -2] ** 2)).sum(
        axis=1
    ) / chances
    options = (means[:, None] + np.sqrt(spreads)[:, None] * _NORMAL).ravel()
    order = options.argsort()
    least = options[order[(chances[:, None] * _MASSES).ravel()[order].cumsum().searchsorted(SPEED_DOUBT)]]
    so_far = weights.sum(axis=0).cumsum()
    early, clearly_early = (float(so_far[BITES.searchsorted(-margin) - 1]) for margin in (0.0, BLUR))
    earliest = command + float(BITES[so_far.searchsorted(DOUBT)])
    return Start(
        early,
        clearly_early,
        earliest,
        float(chances[0]),
        speed + float(chances @ means),
        speed + float(least),
    )


def _lag(track: Track, command: float, arrival: float, speed: float) -> tuple[Floats, Floats, float]:
    """Return times (s after the command), the readings' lead on a steady run then, and their noise."""
    first, last = track.time.searchsorted([command - 2 * LEAD, min(arrival + STILL, command + 2 * LEAD)])
    time, points = track.time[first:last] - command, track.points[first:last]
    if track.readings is None:
        fresh = is_fresh(points)
        before, here = track.at(np.array([command - LEAD, command]))
        way = track.at(np.array([arrival]))[0] - before
        time = time[fresh]
        lag, noise = (points[fresh] - here) @ way / (np.linalg.norm(way) or 1.0) - speed * time, track.noise
    else:
        lag, noise = np.abs(track.readings[first:last]) - speed, track.reading_noise(command)
    noise = max(noise, 1e-6)
    deep = np.flatnonzero((time > 0) & (lag < -DEPTH * noise))
    end = deep[0] + 3 if deep.size else len(time)
    return time[:end], lag[:end], noise


def fit_duration(track: Track, start: float, arrival: float, speed: float) -> tuple[float, float]:
    """Return how long (s) the steady braking that fits a stop best takes, and its standard deviation."""
    from scipy.optimize import least_squares

    near = track.around(start - LEAD, arrival + LEAD / 2)
    time, points = track.time[near] - start, track.points[near]
    way = points[-1] - points[0]
    along = (points - track.at(np.array([start]))) @ way / (np.linalg.norm(way) or 1.0)

    def misses(guess: Floats) -> Floats:
        rest, rate, middle, duration = guess
        left = np.maximum(middle + duration / 2 - time, 0)
        slowing = np.minimum(left, duration)
        return np.asarray(rest - rate * (left - slowing + slowing**2 / (2 * duration)) - along)

    middle = max(float(along[-1]) / speed, track.interval)
    fit = least_squares(misses, [along[-1], speed, middle, middle], bounds=([-np.inf] * 3 + [1e-3], np.inf))
    variance = max(track.noise**2, 2 * fit.cost / max(len(time) - 4, 1))
    slopes = np.asarray(fit.jac)
    return float(fit.x[-1]), sqrt(variance * np.linalg.inv(slopes.T @ slopes + 1e-9 * np.eye(4))[-1, -1])
