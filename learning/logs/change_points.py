"""When a robot began to brake, from what speed, and for how long: fits that see through a sensor's noise.

The samples before a command show little of a change that has just begun. Those after it show much more,
since the curve of the stop points back to where it left the line of the approach.
"""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brakelab.common.arrays import Floats
from brakelab.learning.logs.tracks import EXACT, LEAD, STILL, SensorTrack, along, is_fresh

# Times (s after the command) at which braking may have begun, and a change of speed may have ended.
BRAKE_TIMES = (
    np.r_[-40, -30, -22, -16, -12, -9, -6.5, -4.5, -3:1, 1.5, 3:12:2, 13.5, 16:23:3, 26, 30, 35, 42, 50, 60]
    / 100
)
CHANGES = np.array([-np.inf, -0.8, -0.6, -0.42, -0.28, -0.17, -0.08, 0.0])
STEADY_CHANCE = 0.6  # that the speed did not change, before the samples are seen
STEP, RUN_UP = 0.15, 1.0  # prior sizes of a change before the stop: a share of the speed, and m/s²
HARDER, FADE = 0.15, 0.3  # prior shares by which a brake is harder than its mean, or fades
DEPTH = 60  # standard deviations of braking that are fitted: more would test the shape of the brake's law
END_DEPTH = 200  # likewise for the end of a stop: fewer leave more doubt whether a pose froze
BRAKINGS = np.geomspace(0.01, 20, 400)  # m/s² that are tried for the end of a stop
TIMING_ERROR = 0.015  # s by which clocks and the law of a brake may move its start
START_TAIL, SPEED_TAIL = 0.01, 0.001  # chances of an earlier start or a lower speed; less pads stops more
_SHARES = np.append(STEADY_CHANCE, np.full(len(CHANGES) - 1, (1 - STEADY_CHANCE) / (len(CHANGES) - 1)))
_NORMAL = np.linspace(-4, 4, 33)
_MASSES = np.exp(-(_NORMAL**2) / 2) / np.exp(-(_NORMAL**2) / 2).sum()
_EDGES = BRAKE_TIMES + np.diff(BRAKE_TIMES, append=1) / 2  # up to which each stands for the times around it
_PRIOR = np.log(np.outer(_SHARES, np.gradient(BRAKE_TIMES)))


def _cells() -> NDArray[np.intp]:
    """Return where each model finds its normal equations among those of all terms, in `fit_start`'s order."""
    change, braked = np.indices(_PRIOR.shape)
    starts = np.cumsum([0, *[len(CHANGES)] * 2, *[len(BRAKE_TIMES)] * 2, 1, 1, len(BRAKE_TIMES)])
    terms = np.stack(np.broadcast_arrays(change, change, braked, braked, 0, 0, braked), axis=-1) + starts[:-1]
    return np.asarray(terms[..., None] * starts[-1] + terms[..., None, :])


_CELLS = _cells()


@dataclass(frozen=True)
class Start:
    """What the samples around a command say. `early` is the chance that braking began before it."""

    early: float
    clearly_early: float  # by more than `TIMING_ERROR`
    earliest: float  # s: braking surely began no sooner
    steady: float  # the chance that the speed held until the braking
    speed: float  # m/s
    slowest: float  # m/s: the speed was surely no lower


def fit_start(
    track: SensorTrack, command: float, arrival: float, speed: float, distance: float, latest: float
) -> Start:
    """Weigh every model of a change of speed, a steady run and then braking, by how well it fits.

    `speed` (m/s) and the `distance` (m) from the command need only be roughly right. The command
    came no sooner than the time `command`, and is taken to have come by `latest` seconds after it.
    """
    time, lag, noise = _lag(track, command, arrival, speed)
    if len(time) < 5:
        return Start(0.0, 0.0, command, 0.0, speed, speed)
    before = np.maximum(CHANGES[:, None] - time, 0)
    # A steady brake that acts from each time takes this long to end the stop where it did.
    takes = np.maximum(2 * (distance / speed - BRAKE_TIMES), 0.01)[:, None]
    after = np.maximum(time - BRAKE_TIMES[:, None], 0)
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
    # The Cholesky factor of each model's normal equations gives its misfit, marginal likelihood and speed.
    factors = np.linalg.cholesky(gram.take(_CELLS))
    pivots = factors.diagonal(axis1=-2, axis2=-1)
    misfits = pivots[..., -1] ** 2
    variance = max(noise**2, float(misfits.min()) / (len(time) - 3))
    scores = _PRIOR - misfits / (2 * variance) - np.log(pivots[..., :-1].prod(axis=-1))
    weights = np.exp(scores - scores.max())
    weights /= weights.sum()
    gains = factors[..., -1, -2] / pivots[..., -2]
    # The speed's posterior is a mixture: one normal law for each time at which the speed may have changed.
    chances = weights.sum(axis=1) + 1e-300
    means = (weights * gains).sum(axis=1) / chances
    spreads = (weights * ((gains - means[:, None]) ** 2 + variance / pivots[..., -2] ** 2)).sum(
        axis=1
    ) / chances
    options = (means[:, None] + np.sqrt(spreads)[:, None] * _NORMAL).ravel()
    order = options.argsort()
    least = options[order[(chances[:, None] * _MASSES).ravel()[order].cumsum().searchsorted(SPEED_TAIL)]]
    so_far = weights.sum(axis=0).cumsum()
    early, clearly_early = (
        float(np.interp(latest, _EDGES, so_far)),
        float(so_far[BRAKE_TIMES < -TIMING_ERROR][-1]),
    )
    earliest = command + float(BRAKE_TIMES[so_far.searchsorted(START_TAIL)])
    return Start(
        early,
        clearly_early,
        earliest,
        float(chances[0]),
        speed + float(chances @ means),
        speed + float(least),
    )


def _lag(track: SensorTrack, command: float, arrival: float, speed: float) -> tuple[Floats, Floats, float]:
    """Return times (s after the command), the readings' lead on a steady run then, and their noise."""
    first, last = track.time.searchsorted([command - 2 * LEAD, min(arrival + STILL, command + 2 * LEAD)])
    time, points = track.time[first:last] - command, track.points[first:last]
    if track.readings is None:
        fresh = is_fresh(points)
        before, here = track.at([command - LEAD, command])
        way = track.at([arrival])[0] - before
        time = time[fresh]
        lag, noise = along(points[fresh] - here, way) - speed * time, track.noise
    else:
        lag, noise = np.abs(track.readings[first:last]) - speed, track.reading_noise(command)
    noise = max(noise, 1e-6)
    deep = np.flatnonzero((time > 0) & (lag < -DEPTH * noise))
    end = deep[0] + 3 if deep.size else len(time)
    return time[:end], lag[:end], noise


def fit_duration(track: SensorTrack, start: float, arrival: float, speed: float) -> tuple[float, float]:
    """Return how long (s) a stop would take at its hardest braking, and the standard deviation of that.

    The speed is fitted as an even ramp, which the robot trails by a lag if the samples show one.
    """
    from scipy.optimize import least_squares

    near = track.around(start - LEAD, arrival + LEAD / 2)
    time, points = track.time[near] - start, track.points[near]
    ahead = along(points - track.at([start]), points[-1] - points[0])

    def misses(guess: Floats) -> Floats:
        place, rate, middle, duration, lag = (*guess, 1e-9)[:5]
        since = np.maximum(time - middle + np.array([[0.5], [-0.5]]) * duration, 0)
        lost = since**2 / 2 - lag * since - lag**2 * np.expm1(-since / lag)
        return np.asarray(place + rate * (time - (lost[0] - lost[1]) / duration) - ahead)

    def fit(*guess: float) -> tuple[Floats, float, Floats]:
        found = least_squares(
            misses, guess, bounds=(np.where(np.arange(len(guess)) < 3, -np.inf, 1e-3), np.inf)
        )
        return found.x, 2 * float(found.cost), np.asarray(found.jac)

    middle = max(float(ahead[-1]) / speed, track.interval)
    even, misfit, slopes = fit(0.0, speed, middle, middle)
    lagging, least_misfit, lagging_slopes = fit(*even, even[3] / 10 + 1e-3)
    variance = max(track.noise**2, least_misfit / max(len(time) - 5, 1))
    taken, gradient = float(even[3]), np.array([0, 0, 0, 1.0])
    if misfit - least_misfit > 9 * variance:
        ratio = lagging[3] / lagging[4]
        reached = -np.expm1(-ratio)  # the share of the ramp's slope that the robot gets to
        change = ratio * (1 - reached) / reached**2
        taken, slopes = float(lagging[3] / reached), lagging_slopes
        gradient = np.array([0, 0, 0, 1 / reached - change, ratio * change])
    return taken, sqrt(
        variance * gradient @ np.linalg.solve(slopes.T @ slopes + 1e-9 * np.eye(len(gradient)), gradient)
    )


class Endings(NamedTuple):
    """Steady brakings that may have led to the last sample at which a robot moved, one an element."""

    misfit: Floats  # χ² over that of the best
    speed: Floats  # m/s at that sample
    braking: Floats  # m/s²
    left: Floats  # m from there to where the track rests
    step: float  # s after which the track is there


def fit_endings(track: SensorTrack, start: float, arrival: float, place: Floats) -> Endings | None:
    """Fit the end of a stop for each time that it may have braked, and each deceleration."""
    near = slice(*track.time.searchsorted([start - LEAD, arrival + 1e-9]))
    fresh = is_fresh(track.points[near])
    time, away = track.time[near][fresh], np.linalg.norm(track.points[near][fresh] - place, axis=1)
    # Noise can put a sample at rest just outside the track's tolerance, but hardly twice as far.
    moving = int(np.argmax(np.append(away, 0) < 2 * track.tolerance))
    if not 5 <= moving < len(time):
        return None
    step, time, away = time[moving] - time[moving - 1], time[:moving], away[:moving]
    count = max(5, int((away < END_DEPTH * track.noise).sum()))
    ago, away = time[-1] - time[-count:], away[-count:]
    tries = 200 if track.noise < EXACT else 40  # noise hides the error of a coarser and quicker search
    braked = np.linspace(0, min(ago[0], max(time[-1] - start, 0)), tries)[:, None]
    # A sample lies behind the place by: left + speed × ago + braking × bow. The first two are a fitted line.
    rows, line = np.vstack([(ago**2 - np.maximum(ago - braked, 0) ** 2) / 2, away]), np.vander(ago, 2)
    fitted = rows @ np.linalg.pinv(line).T
    misses = rows - fitted @ line.T
    squares, shared = (misses**2).sum(axis=1, keepdims=True), misses[:-1] @ misses[-1:].T
    misfit = squares[-1] - 2 * BRAKINGS * shared + BRAKINGS**2 * squares[:-1]
    variance = max(track.noise**2, 1e-12, misfit.min() / (count - 4))
    speed, left = (fitted[-1, axis] - BRAKINGS * fitted[:-1, axis, None] for axis in (0, 1))
    return Endings((misfit - misfit.min()) / variance, np.maximum(speed, 0), BRAKINGS, left, step)


def head_start(track: SensorTrack, moment: float) -> float:
    """Return how much better (in χ²) a pose at rest moves off before a moment than after it."""
    first, last = track.time.searchsorted([moment - 2 * LEAD, moment + 2 * LEAD])
    time, points = track.time[first:last] - moment, track.points[first:last] - track.points[first]
    ahead = along(points, points[-1])
    noise = max(track.noise, 0.0005)
    near = np.arange(len(time)) < np.argmax(np.append(ahead, np.inf) > DEPTH * noise) + 2
    time, ahead = time[near], ahead[near] - ahead[near].mean()
    # The robot gathers speed evenly for some time, and then holds it.
    starts, takes = np.linspace(-LEAD, LEAD, 51), np.geomspace(0.02, 2, 14)[:, None, None]
    since = np.maximum(time - starts[:, None], 0)
    shapes = since**2 - np.maximum(since - takes, 0) ** 2
    shapes -= shapes.mean(axis=-1, keepdims=True)
    misfits = (ahead @ ahead - (shapes @ ahead) ** 2 / ((shapes**2).sum(axis=-1) + 1e-12)).min(axis=0)
    variance = max(noise**2, float(misfits.min()) / max(len(time) - 4, 1))
    return float(misfits[starts > -1e-9].min() - misfits[starts < -1e-9].min()) / variance
