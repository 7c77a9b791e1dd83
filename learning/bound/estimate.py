"""The bound for stops too few to prove a risk. It has to assume a shape for their scatter."""

import math
from dataclasses import dataclass, replace

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.defaults import DEFAULT_RISK
from brakelab.learning.bound.speed_windows import SIGNIFICANCE
from brakelab.learning.bound.tail_summary import TailSummary
from brakelab.learning.polynomials import Terms

MAX_STOPS = 3000  # more would not change the estimate
LEAST_SCATTER = 0.03  # of the distance: a few stops that agree closely may do so by luck
STEADY_PARTS = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 100.0)  # the scatter at rest, over its growth to the top
RULED_OUT = 10.0  # loss of log-likelihood that rules a shape out: more is safer with few stops, and slower
WORST_CASE_WEIGHT = 0.6  # 0 averages the plausible shapes, which is faster, and 1 takes the worst
NOISE_DEVIATIONS = 2.5  # of the sensor's noise: a reading further off is taken at its word
LONG = 0.05  # the risk at which estimates are compared: a smaller one would magnify their noise

GRID_POINTS = 64  # speeds: the chords between them err long, and more make a larger model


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
        terms, inputs = Terms.over(x, 2 if np.count_nonzero(np.diff(x)) > 1 else 1)
        grid_inputs, unknowns = terms.at(grid).T, len(inputs)
        count = max(min(len(x), evidence), 1)
        freedom = max(count - unknowns, 1)

        # The scatter has a steady part and one that grows. Try many mixes, since few stops fit several.
        precision, grid_shapes = 1 / _variances(x), np.sqrt(_variances(grid))
        products = precision @ (inputs[:, None] * inputs).reshape(-1, len(x)).T
        unused = np.diag(~inputs.any(axis=1))  # any weight will do for a term that is left out
        inverse = np.linalg.inv(products.reshape(-1, unknowns, unknowns) + unused)
        fits = np.einsum("sij,sj->si", inverse, precision @ (inputs * y).T)
        misses = fits @ inputs
        misses -= y
        variance = np.einsum("sn,sn,sn->s", misses, misses, precision) / max(len(x) - unknowns, 1)
        # No stop is typically much shorter than the square law makes it, wherever the fit dips.
        size = np.maximum(fits @ grid_inputs, abs(fits @ terms.at(np.ones(1)).T) * grid**2 / 2)
        scatters = np.maximum(np.sqrt(variance)[:, None] * grid_shapes, LEAST_SCATTER * size)
        mean_error = np.sqrt(abs((inverse @ grid_inputs * grid_inputs).sum(axis=1)) * len(x) / count)
        means = fits @ grid_inputs + stdtrit(freedom, 1 - SIGNIFICANCE) * mean_error / grid_shapes * scatters
        exact = (1e-9 * max(abs(y).max(), 1e-30)) ** 2
        losses = count / 2 * (np.log(variance + exact) - np.log(precision, out=precision).mean(axis=1))
        # A shape fades out as the stops speak against it, so that one more stop changes little.
        weights = np.interp(losses - losses.min(), (0, RULED_OUT), (WORST_CASE_WEIGHT, 0))[:, None]
        mean, scatter = (
            (weights * each + (1 - weights) * (weights.T @ each) / weights.sum()).max(axis=0)
            for each in (means, scatters)
        )
        spread = scatter * math.sqrt(freedom / chdtri(freedom, 1 - SIGNIFICANCE))
        return cls(tuple(speeds.tolist()), tuple(mean.tolist()), tuple(spread.tolist()))

    def room(self, risk: float) -> Floats:
        """Return the bound in m at each of `speeds`, if long stops thin out at least exponentially."""
        return np.add(self.mean, np.multiply(deviations_for(risk), self.spread))

    def covering(self, speed: Floats, distance: Floats) -> "Estimate":
        """Return the estimate, raised to that of some of its finished stops, which are sorted by speed."""
        if not len(speed) or speed[-1] <= 0:
            return self
        grid = np.unique(np.clip(self.speeds, max(speed[0], self.speeds[0]), speed[-1]))
        own = np.interp(grid, self.speeds, self.room(DEFAULT_RISK))
        theirs = Estimate.of(speed, distance, grid, len(speed)).room(DEFAULT_RISK)
        # In proportion, so that it carries over to speeds at which those stops were not made.
        excess = np.interp(self.speeds, grid, ((theirs - own) / np.maximum(abs(own), 1e-9)).clip(0))
        mean = self.mean + excess * abs(self.room(DEFAULT_RISK))
        return replace(self, mean=tuple(mean.tolist()))

    def excess_over(self, other: "Estimate", speeds: Floats) -> Floats:
        """Return by how much (m) its long stops exceed the other's at some speeds, or 0."""
        own, theirs = (np.interp(speeds, each.speeds, each.room(LONG)) for each in (self, other))
        shared = speeds.clip(max=min(self.speeds[-1], other.speeds[-1]))
        return np.asarray(np.interp(shared, speeds, (own - theirs).clip(0)))

    def bound(self, speeds: Floats, risk: float, tails: TailSummary, *, past_every_stop: bool) -> Floats:
        """Return the `room` in m at ascending speeds from 0."""
        bound = np.interp(speeds, self.speeds, self.room(risk))
        growth = tails.growth_to(speeds)[1]
        if past_every_stop:
            bias = min(max(tails.rest, 0.0), self.mean[0] - growth)  # the plausible one nearest to none
            bound = np.maximum(bound, _least_by_stops(tails, speeds, bias))
        return np.append(bound[1] - growth, bound[1:])


def deviations_for(risk: float) -> float:
    """Return how many standard deviations lie under this risk in an exponential tail, or a uniform one."""
    return max(-math.log(risk) - 1, math.sqrt(3) * (1 - 2 * risk), 0)


def _variances(speed: Floats) -> Floats:
    """Return a row for each shape of the scatter, at speeds that are shares of the top one."""
    squares = speed * speed
    growing = np.array([squares, squares * speed, squares * squares])
    return np.asarray(np.square(STEADY_PARTS)[:, None, None] + growing).reshape(-1, len(speed))


def _least_by_stops(tails: TailSummary, speeds: Floats, bias: float) -> Floats:
    """Return the room that the stops themselves call for, apart from the sensor's error.

    A stop of d metres from speed v implies d·u/v from a faster speed u, and d·(u/v)² from a slower one.
    Among few stops, one without end rules out every speed.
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
