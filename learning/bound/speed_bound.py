"""The makings of a bound at any risk, and the choice between the proof and the estimate."""

import math
from dataclasses import dataclass, replace

import numpy as np

from brakelab.common.arrays import Floats, ascending, finished
from brakelab.common.defaults import DEFAULT_RISK, MAX_RISK, MIN_RISK
from brakelab.common.errors import InputError
from brakelab.learning.bound.estimate import Estimate, speed_grid
from brakelab.learning.bound.grounds import ESTIMATED, claim_for
from brakelab.learning.bound.limits import Limits
from brakelab.learning.bound.proof import proven_bound, significance_for
from brakelab.learning.bound.speed_windows import stops_needed
from brakelab.learning.bound.tail_summary import TailSummary, top_tilt
from brakelab.learning.stops.evidence import Evidence
from brakelab.learning.stops.independence import find_drift
from brakelab.learning.stops.measured import MIN_SPEED, Stops

AMPLE = 10  # times the stops that prove a risk: from there on the proof gives little speed away


def check_risk(risk: float) -> None:
    """Refuse a risk that no bound can be given for."""
    if not MIN_RISK <= risk <= MAX_RISK:
        raise InputError(
            f"`risk` is {risk:g}. Give a chance from {MIN_RISK:g} to {MAX_RISK}, as in 0.01 for 1%."
        )


@dataclass(frozen=True)
class SpeedBound:
    """A summary of stops. One of several proofs that must hold together has a `share` of the significance."""

    evidence: Evidence
    estimate: Estimate
    tails: TailSummary
    share: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.share <= 1:
            raise ValueError("the share of the significance is impossible")

    @classmethod
    def of(cls, stops: Stops, rounding: float, share: float = 1.0) -> "SpeedBound":
        """Summarise stops that ended from two speeds or more, and may exceed a reading by `rounding` (m)."""
        speed, upper = _by_speed(stops.speed, stops.distance_upper)
        evidence = stops.evidence
        slowest = max(float(speed[speed.searchsorted(MIN_SPEED)]), evidence.speed_low)
        if slowest > (fastest := min(float(speed[-1]), evidence.speed_high)):
            raise InputError(
                f"These stops lie outside the {evidence.speed_low:g} to {evidence.speed_high:g} m/s of the "
                "real stops behind them. Measure within that `speed_range`."
            )
        grid = speed_grid(slowest, fastest)
        estimate = Estimate.of(*finished(speed, upper), grid, evidence.count)
        # Simulated stops are independent by construction. With a known value, each value is tested alone.
        tested = not (evidence.simulated or stops.known)
        if tested and (drift := find_drift(stops.speed, stops.distance, stops.timeline, share)):
            evidence = replace(evidence, dependence=drift.dependence)
            if drift.worst is not None:
                worst = _by_speed(stops.speed[drift.worst], stops.distance_upper[drift.worst])
                estimate = estimate.covering(*finished(*worst))
        tilt = top_tilt(stops.speed, stops.tilt)
        return cls(evidence, estimate, TailSummary.of(speed, upper, tilt, rounding, stops.error_known), share)

    def limits(self, risk: float, *, gradual: bool) -> Limits:
        """Return the proof wherever the stops suffice for it, and else the estimate.

        A bound that is only just proven is slow. With `gradual`, the estimate gives way as the stops grow.
        """
        check_risk(risk)
        tails, (low, *_, high) = self.tails, self.estimate.speeds * 2
        speeds = np.unique(
            [0, *self.estimate.speeds, *tails.speeds[(low < tails.speeds) & (tails.speeds < high)]]
        )
        rows, significance = int(tails.counts.sum()), significance_for(tails, self.share)
        claim = claim_for(risk, tails, self.evidence, low, high, self.share)

        def limits(distances: Floats) -> Limits:
            rising = np.maximum.accumulate(distances.clip(1e-9))  # no speed is safe with no room at all
            return Limits(risk, claim, speeds, rising, low)

        # If the risk is too small to prove, the estimate may not beat the smallest risk that is proven.
        onset = stops_needed(max(risk, DEFAULT_RISK), significance)
        estimated = self.estimate.bound(
            speeds, risk, tails, past_every_stop=rows < AMPLE * stops_needed(risk)
        )
        if rows < onset:
            return limits(estimated)
        provable = -math.expm1(math.log(significance) / rows) * (1 + 1e-9)
        proof = proven_bound(tails, speeds, max(risk, provable), self.share)
        enough = min(rows, self.evidence.count) >= stops_needed(risk, significance)
        settled = limits(proof if enough and not self.evidence.dependence else np.maximum(proof, estimated))
        ample = AMPLE * stops_needed(max(risk, DEFAULT_RISK))
        if not gradual or rows >= ample:
            return settled
        progress = math.log(rows / onset) / math.log(ample / onset)
        eased = settled.raised_toward(limits(estimated), 1 - progress**2)
        if eased is settled or not claim.proven:
            return eased
        reason = f"these speeds lie between the estimate and the proof, which takes over at {ample:,} stops."
        return eased.doubting(reason).assuming(ESTIMATED)


def _by_speed(speed: Floats, distance: Floats) -> tuple[Floats, Floats]:
    ordered, order = ascending(speed)
    return ordered, distance.take(order)
