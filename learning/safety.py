"""Choose between the proven bound and the estimate."""

import math
from dataclasses import replace

import numpy as np

from brakelab.learning.bound import doubt_for, proven_bound
from brakelab.learning.claims import AMPLE, claims, shortfall
from brakelab.learning.errors import InputError
from brakelab.learning.estimate import Estimate
from brakelab.learning.evidence import Evidence
from brakelab.learning.limits import Limits
from brakelab.learning.sketch import Sketch
from brakelab.learning.windows import stops_needed

MIN_RISK, MAX_RISK = 1e-12, 0.5
DEFAULT_RISK = 0.01


def limits_at(
    risk: float, sketch: Sketch, estimate: Estimate, evidence: Evidence, *, gradual: bool
) -> Limits:
    """Return the proof wherever the stops suffice for it, and else the estimate.

    A bound that is only just proven is slow. With `gradual`, the estimate gives way to it as the stops grow.
    """
    if not MIN_RISK <= risk <= MAX_RISK:
        raise InputError(
            f"--risk is {risk:g}. Give a chance from {MIN_RISK:g} to {MAX_RISK}, as in 0.01 for 1%."
        )
    low, high = estimate.speeds[0], estimate.speeds[-1]
    speeds = np.unique([0, *estimate.speeds, *sketch.speeds[(low < sketch.speeds) & (sketch.speeds < high)]])
    rows, doubt = int(sketch.counts.sum()), doubt_for(sketch)
    lacking = shortfall(risk, sketch, evidence)

    def limits(distances: np.ndarray) -> Limits:
        rising = np.maximum.accumulate(distances.clip(1e-9))  # no speed is safe with no room at all
        said = claims(risk, sketch, evidence, (low, high), lacking)
        return Limits(risk, not lacking, said, speeds, rising, low)

    # Where a risk is too small to prove, the least that can be proven still holds the estimate back.
    onset = stops_needed(max(risk, DEFAULT_RISK), doubt)
    estimated = estimate.bound(speeds, risk, sketch, past_every_stop=rows < AMPLE * stops_needed(risk))
    if rows < onset:
        return limits(estimated)
    proof = proven_bound(sketch, speeds, max(risk, -math.expm1(math.log(doubt) / rows) * (1 + 1e-9)))
    enough = min(rows, evidence.count) >= stops_needed(risk, doubt)
    settled = limits(proof if enough else np.maximum(proof, estimated))
    ample = AMPLE * stops_needed(max(risk, DEFAULT_RISK))
    if not gradual or rows >= ample:
        return settled
    progress = math.log(rows / onset) / math.log(ample / onset)
    eased = settled.raised_toward(limits(estimated), 1 - progress**2)
    if eased is settled or lacking:
        return eased
    reason = f"these speeds lie between the estimate and the proof, which takes over at {ample:,} stops."
    return replace(eased, proven=False, assumptions=claims(risk, sketch, evidence, (low, high), [reason]))
