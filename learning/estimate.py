"""The bound for stops too few to prove a risk. It has to assume a shape for their scatter."""

import math
from dataclasses import dataclass

import numpy as np

from brakelab.learning.tables import Floats
from brakelab.learning.windows import DOUBT

MAX_STOPS = 5000  # more would not change the estimate
LEAST_SCATTER = 0.03  # of the distance: a few stops that agree closely may do so by luck
STEADY_PARTS = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 100.0)  # the scatter at rest, over its growth to the top
PLAUSIBLE = 1.35  # the loss of log-likelihood at which a shape is ruled out, one-sided at 95%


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

        rough = np.linalg.lstsq(inputs, y)[0]
        top = max(abs(inputs @ rough).max(), 1e-30)
        # No stop is typically much shorter than the square law makes it, wherever the rough fit dips.
        size, grid_size = (
            np.maximum(at @ rough / top, v**2 / 2) for at, v in ((inputs, x), (grid_inputs, grid))
        )
        # The scatter may be steady or grow with the distance. Keep the worst of the mixes that fit the stops.
        fits = []
        for steady in STEADY_PARTS:
            shape, grid_shape = size + steady, grid_size + steady
            solver = np.linalg.pinv(inputs / shape[:, None])
            weights = solver @ (y / shape)
            variance = (((y - inputs @ weights) / shape) ** 2).sum() / max(len(x) - terms, 1)
            scatter = np.maximum(math.sqrt(variance) * grid_shape, LEAST_SCATTER * top * grid_size)
            leverage = np.linalg.norm(grid_inputs @ solver, axis=1) / grid_shape * math.sqrt(len(x) / count)
            mean = grid_inputs @ weights + stdtrit(freedom, 1 - DOUBT) * leverage * scatter
            loss = count * (math.log(variance + (1e-9 * top) ** 2) / 2 + np.log(shape).mean())
            fits.append((loss, mean, scatter))
        best = min(loss for loss, _, _ in fits)
        mean, scatter = np.max([fit[1:] for fit in fits if fit[0] <= best + PLAUSIBLE], axis=0)
        spread = scatter * math.sqrt(freedom / chdtri(freedom, 1 - DOUBT))
        return cls(tuple(speeds.tolist()), tuple(mean.tolist()), tuple(spread.tolist()))

    def bound(self, speeds: Floats, risk: float) -> Floats:
        """Return the bound in m, if long stops thin out at least exponentially."""
        deviations = max(-math.log(risk) - 1, math.sqrt(3) * (1 - 2 * risk), 0)  # exponential, or uniform
        return np.interp(speeds, self.speeds, np.add(self.mean, np.multiply(deviations, self.spread)))
