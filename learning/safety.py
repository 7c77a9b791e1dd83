"""Choose between the proven bound and the estimate, and say what the result rests on."""

import math

import numpy as np

from brakelab.learning.bound import proven_bound
from brakelab.learning.errors import InputError
from brakelab.learning.estimate import LEAST_SCATTER, Estimate
from brakelab.learning.limits import Limits
from brakelab.learning.sketch import Sketch
from brakelab.learning.stops import Evidence, count_of
from brakelab.learning.tables import Floats
from brakelab.learning.windows import DOUBT, stops_needed

MIN_RISK, MAX_RISK = 1e-12, 0.5
USUAL_RISK = 0.01
AMPLE = 10  # times the stops that prove a risk: from there on the bound gives little speed away


def limits_at(risk: float, sketch: Sketch, estimate: Estimate, evidence: Evidence) -> Limits:
    """Return the speed limits at one risk."""
    if not MIN_RISK <= risk <= MAX_RISK:
        raise InputError(
            f"--risk is {risk:g}. Give a chance from {MIN_RISK:g} to {MAX_RISK}, as in 0.01 for 1%."
        )
    low, high = estimate.speeds[0], estimate.speeds[-1]
    speeds = np.unique([*estimate.speeds, *(each.speed for each in sketch.bins if low < each.speed < high)])
    rows = sum(each.count for each in sketch.bins)
    count, needed = min(rows, evidence.count), stops_needed(risk)

    if rows >= needed:
        distances = proven_bound(sketch, speeds, risk)
    elif rows >= stops_needed(USUAL_RISK):
        # Asking for less risk than can be proven must not allow more speed.
        distances = proven_bound(sketch, speeds, -math.expm1(math.log(DOUBT) / rows))
    else:
        distances = _longest_seen(sketch, speeds)
    if count < needed:
        distances = np.maximum(distances, estimate.bound(speeds, risk))
    distances = np.maximum.accumulate(distances.clip(1e-9))  # no speed is safe with no room at all

    proven = count >= needed and not evidence.wheels_only
    assumptions = [
        *_claims(risk, rows, evidence),
        f"The robot, its load, its sensor and the floor stay as measured, at {low:.3g} to {high:.3g} m/s.",
    ]
    return Limits(risk, proven, assumptions, speeds, distances)


def _longest_seen(sketch: Sketch, speeds: Floats) -> Floats:
    """Return the longest stop seen at each speed or below. Among few stops, one without end rules out all."""
    ended = [each for each in sketch.bins if each.longest]
    if not ended or any(each.endless and each.speed <= ended[-1].speed for each in sketch.bins):
        return np.full(len(speeds), np.inf)
    centres = [each.speed for each in ended]
    longest = np.maximum.accumulate([0, *(each.longest[0] for each in ended)])
    seen: Floats = longest[np.searchsorted(centres, speeds, side="right")]
    if sketch.bins[-1].endless:  # only faster stops failed, as when a robot tips over
        seen[speeds > centres[-1]] = np.inf
    return seen


def _claims(risk: float, rows: int, evidence: Evidence) -> list[str]:
    count, needed = min(rows, evidence.count), stops_needed(risk)
    stops = count_of(count, "real stop" if evidence.calibrated and count == evidence.count else "stop")
    chance = f"a risk of {100 * risk:g}%"
    claims = []
    if evidence.wheels_only:
        claims.append(
            "Not proven: stops were measured by the wheels alone, which hide a skid. "
            "Measure them with a pose that is independent of the wheels."
        )
    if count < needed:
        claims += [
            f"Not proven: {chance} takes {needed:,} stops to prove, and this model rests on {stops}.",
            f"Assumed instead: stops follow a curve in v and v², scatter by at least {LEAST_SCATTER:.0%}, "
            "and have no rare long ones (a tail no heavier than exponential).",
        ]
    else:
        if not evidence.wheels_only:
            more = (
                f" About {AMPLE * needed:,} stops would allow more speed."
                if rows < AMPLE * needed / 2
                else ""
            )
            claims.append(
                f"Proven by {stops}: {chance} at every distance, with {1 - DOUBT:.0%} confidence.{more}"
            )
        claims.append(
            "Assumed: apart from the sensor's error, which the slower stops show, "
            "a stop grows at least as the speed and at most as its square."
        )
    if evidence.calibrated:
        claims.append(
            "The calibrated world stops as the real robot does. Simulating more stops adds no evidence."
        )
    return claims
