"""The bound for stops too few to prove a risk. It has to assume a shape for their scatter."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from brakelab.learning.arrays import Floats
from brakelab.learning.bound.speed_windows import SIGNIFICANCE
from brakelab.learning.bound.tail_summary import TailSummary

MAX_STOPS = 3000  # more would not change the estimate
LEAST_SCATTER = 0.03  # of the distance: a few stops that agree closely may do so by luck
STEADY_PARTS = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 100.0)  # the scatter at rest, over its growth to the top
RULED_OUT = 10.0  # the loss of log-likelihood at which a shape no longer counts
WARY = 0.6  # how far to go from the average of the plausible shapes toward the worst
NOISE_DEVIATIONS = 2.5  # of the sensor's noise: a reading further off is taken at its word

GRID_POINTS = 64


def speed_grid(slowest: float, fastest: float) -> Floats:
    """Return the speeds at which to estimate."""
    return np.unique(np.geomspace(slowest, fastest, GRID_POINTS).clip(slowest, fastest))


@dataclass(frozen=True)
class Estimate:
    """The `mean` stop and its standard deviation `spread` in m, both erring high, at each of `speeds`."""

    speeds: tuple[float, ...]
    mean: tuple[float, ...]
    spread: tuple[float, ...]

    def __post_init__(self) -> None:
        ordered = self.speeds and self.speeds[0] > 0 and (np.diff(self.speeds) > 0).all()
        if not (ordered and len(self.speeds) == len(self.mean) == len(self.spread)):
            raise ValueError("the speeds are out of order, or do not match the distances")

    @classmethod
    def of(cls, speed: Floats, distance: Floats, speeds: Floats, evidence: int) -> "Estimate":
        """Estimate from finished stops, sorted by speed, that are worth no more than `evidence` stops."""
        from scipy.special import chdtri, stdtrit

        picked = np.linspace(0, len(speed) - 1, min(len(speed), MAX_STOPS)).round().astype(int)
        x, y, grid = speed[picked] / speed[-1], distance[picked], speeds / speed[-1]
        terms = 3 if len(np.unique(x)) > 2 else 2
        inputs, grid_inputs = np.vander(x, terms), np.vander(grid, terms)
        count = max(min(len(x), evidence), 1)
        freedom = max(count - terms, 1)

        top = max(abs(y).max(), 1e-30)
        # The scatter has a steady part and one that grows. Try many mixes, since few stops fit several.
        fits = []
        for steady, power in product(STEADY_PARTS, (1, 1.5, 2)):
            shape, grid_shape = np.hypot(x**power, steady), np.hypot(grid**power, steady)
            solver = np.linalg.pinv(inputs / shape[:, None])
            weights = solver @ (y / shape)
            variance = (((y - inputs @ weights) / shape) ** 2).sum() / max(len(x) - terms, 1)
            # No stop is typically much shorter than the square law makes it, wherever the fit dips.
            size = np.maximum(grid_inputs @ weights, abs(weights.sum()) * grid**2 / 2)
            scatter = np.maximum(math.sqrt(variance) * grid_shape, LEAST_SCATTER * size)
            leverage = np.linalg.norm(grid_inputs @ solver, axis=1) / grid_shape * math.sqrt(len(x) / count)
            mean = grid_inputs @ weights + stdtrit(freedom, 1 - SIGNIFICANCE) * leverage * scatter
            loss = count * (math.log(variance + (1e-9 * top) ** 2) / 2 + np.log(shape).mean())
            fits.append((loss, mean, scatter))
        losses, means, scatters = map(np.array, zip(*fits, strict=True))
        # A shape fades out as the stops speak against it, so that one more stop changes little.
        weights = np.interp(losses - losses.min(), (0, RULED_OUT), (WARY, 0))[:, None]
        mean, scatter = (
            (weights * each + (1 - weights) * np.average(each, 0, weights[:, 0])).max(axis=0)
            for each in (means, scatters)
        )
        spread = scatter * math.sqrt(freedom / chdtri(freedom, 1 - SIGNIFICANCE))
        return cls(tuple(speeds.tolist()), tuple(mean.tolist()), tuple(spread.tolist()))

    def bound(self, speeds: Floats, risk: float, tails: TailSummary, *, past_every_stop: bool) -> Floats:
        """Return the bound in m at ascending speeds from 0, if long stops thin out at least exponentially."""
        deviations = max(-math.log(risk) - 1, math.sqrt(3) * (1 - 2 * risk), 0)  # exponential, or uniform
        bound = np.interp(speeds, self.speeds, np.add(self.mean, np.multiply(deviations, self.spread)))
        growth = tails.growth_to(speeds)[1]
        if past_every_stop:
            bias = min(max(tails.rest, 0.0), self.mean[0] - growth)  # the plausible one nearest to none
            bound = np.maximum(bound, _least_by_stops(tails, speeds, bias))
        return np.append(bound[1] - growth, bound[1:])


def _least_by_stops(tails: TailSummary, speeds: Floats, bias: float) -> Floats:
    """Return the room that the stops themselves call for, apart from the sensor's error.

    One of d metres from speed v means d·u/v from a faster speed u, and d·(u/v)² from a slower one. Among few
    stops, one without end rules out every speed.
    """
    ended = [each for each in tails.bins if each.longest]
    if not ended or any(each.endless and each.speed <= ended[-1].speed for each in tails.bins):
        return np.full(len(speeds), np.inf)
    centres, longest = np.array([(each.speed, each.longest[0]) for each in ended]).T[..., None]
    ratio, beyond_noise = speeds / centres, (longest - bias - NOISE_DEVIATIONS * tails.noise).clip(0)
    implied = np.where(ratio < 1, bias + (longest - bias) * ratio**2, longest + beyond_noise * (ratio - 1))
    least: Floats = implied.max(axis=0)
    if tails.bins[-1].endless:  # only faster stops failed, as when a robot tips over
        least[speeds > centres[-1]] = np.inf
    return least
