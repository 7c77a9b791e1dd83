"""Choose between the proven bound and the estimate."""

import math
from dataclasses import replace

import numpy as np

from brakelab.common.defaults import DEFAULT_RISK, MAX_RISK, MIN_RISK
from brakelab.common.errors import InputError
from brakelab.learning.bound.claims import AMPLE, claims, shortfall
from brakelab.learning.bound.estimate import Estimate
from brakelab.learning.bound.limits import Limits
from brakelab.learning.bound.proof import proven_bound, significance_for
from brakelab.learning.bound.speed_windows import stops_needed
from brakelab.learning.bound.tail_summary import TailSummary
from brakelab.learning.stops.evidence import Evidence


def check_risk(risk: float) -> None:
    """Refuse a risk that no bound can be given for."""
    if not MIN_RISK <= risk <= MAX_RISK:
        raise InputError(
            f"`risk` is {risk:g}. Give a chance from {MIN_RISK:g} to {MAX_RISK}, as in 0.01 for 1%."
        )


def limits_at(
    risk: float,
    tails: TailSummary,
    estimate: Estimate,
    evidence: Evidence,
    *,
    gradual: bool,
    share: float = 1.0,
) -> Limits:
    """Return the proof wherever the stops suffice for it, and else the estimate.

    A bound that is only just proven is slow. With `gradual`, the estimate gives way to it as the stops grow.
    One of several proofs that must hold together gets only a `share` of the significance.
    """
    check_risk(risk)
    low, high = estimate.speeds[0], estimate.speeds[-1]
    speeds = np.unique([0, *estimate.speeds, *tails.speeds[(low < tails.speeds) & (tails.speeds < high)]])
    rows, significance = int(tails.counts.sum()), significance_for(tails, share)
    lacking = shortfall(risk, tails, evidence, share)

    def limits(distances: np.ndarray) -> Limits:
        rising = np.maximum.accumulate(distances.clip(1e-9))  # no speed is safe with no room at all
        said = claims(risk, tails, evidence, (low, high), lacking)
        return Limits(risk, not lacking, said, speeds, rising, low)

    # Where a risk is too small to prove, the least that can be proven still holds the estimate back.
    onset = stops_needed(max(risk, DEFAULT_RISK), significance)
    estimated = estimate.bound(speeds, risk, tails, past_every_stop=rows < AMPLE * stops_needed(risk))
    if rows < onset:
        return limits(estimated)
    proof = proven_bound(
        tails, speeds, max(risk, -math.expm1(math.log(significance) / rows) * (1 + 1e-9)), share
    )
    enough = min(rows, evidence.count) >= stops_needed(risk, significance)
    settled = limits(proof if enough else np.maximum(proof, estimated))
    ample = AMPLE * stops_needed(max(risk, DEFAULT_RISK))
    if not gradual or rows >= ample:
        return settled
    progress = math.log(rows / onset) / math.log(ample / onset)
    eased = settled.raised_toward(limits(estimated), 1 - progress**2)
    if eased is settled or lacking:
        return eased
    reason = f"these speeds lie between the estimate and the proof, which takes over at {ample:,} stops."
    return replace(eased, proven=False, assumptions=claims(risk, tails, evidence, (low, high), [reason]))
