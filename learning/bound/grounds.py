"""The grounds on which a model's stops prove a risk, or fail to."""

from brakelab.learning.bound.claim import Claim
from brakelab.learning.bound.estimate import LEAST_SCATTER
from brakelab.learning.bound.proof import significance_for
from brakelab.learning.bound.speed_windows import SIGNIFICANCE, stops_needed
from brakelab.learning.bound.tail_summary import TailSummary
from brakelab.learning.bound.tipping import may_fail
from brakelab.learning.stops.evidence import Dependence, Evidence
from brakelab.learning.stops.measured import count_of

ESTIMATED = (
    f"Assumed instead: stops follow a curve in v and v², scatter by at least {LEAST_SCATTER:.0%}, "
    "and have no rare long ones (a tail no heavier than exponential)."
)


def flaws(evidence: Evidence) -> list[str]:
    """Return why no number of such stops proves anything."""
    by_wheels = (
        "stops were measured by the wheels alone, which hide a skid. "
        "Measure them with a pose that is independent of the wheels."
    )
    return [by_wheels] * evidence.wheels_only + ([_dependent(each)] if (each := evidence.dependence) else [])


def claim_for(
    risk: float, tails: TailSummary, evidence: Evidence, low: float, high: float, share: float
) -> Claim:
    """Return what stops from `low` to `high` m/s show of a risk, on their `share` of the significance."""
    count = min(int(tails.counts.sum()), evidence.count)
    real = evidence.calibrated and count == evidence.count
    stops = count_of(count, "real stop" if real else "simulated stop" if evidence.simulated else "stop")
    needed, chance = stops_needed(risk, significance_for(tails, share)), f"a risk of {100 * risk:g}%"
    robot = " for a robot that may tip over or run on" if may_fail(tails) else ""
    too_few = (
        f"{chance} takes {needed:,} stops to prove{robot}, and this model rests on {stops}. Measure more."
    )
    speeds = f"{low:.3g} to {high:.3g} m/s"
    growth = "at least as the speed and at most as its square"
    assumed = {
        ESTIMATED: count < needed or bool(evidence.dependence),
        f"Assumed: no stop was longer than its upper reading, and a stop grows {growth}.": tails.error_known,
        f"Assumed: apart from the sensor's error, a stop grows {growth}, and a long one no slower than the "
        "mean.": not tails.error_known,
        f"Below {low:.3g} m/s nothing was measured, and a stop is taken to shrink at least as the speed "
        "does.": True,
        "The robot may tip over or run on, so a proof takes enough stops at or above each speed.": bool(
            robot
        ),
        "Assumed: the robot is far from tipping over at these speeds. The stops have no `tilt` to show it, "
        "and slower stops give no warning.": not robot and tails.tilt is None,
        "The calibrated world stops as the real robot does. Simulating more stops adds no evidence.": (
            evidence.calibrated
        ),
        "The stops were simulated. They speak for their own world, and not for a real robot.": (
            evidence.simulated and not evidence.calibrated
        ),
        f"The robot, its load, its sensor and the floor stay as measured, at {speeds}.": True,
    }
    return Claim(
        (f"Proven by {stops}: {chance} at every distance, with {1 - SIGNIFICANCE:.0%} confidence.",),
        (*flaws(evidence), *[too_few] * (count < needed)),
        tuple(sentence for sentence, applies in assumed.items() if applies),
    )


def _dependent(found: Dependence) -> str:
    if found.kind == "speed order":
        return (
            "the speeds were tested in order, so a drift over time, as of a battery, cannot be told from "
            "speed. Shuffle the speeds as you test. If the rows were sorted afterward, add a column 'time'."
        )
    if found.kind == "inherited":
        return "the real stops behind the calibrated world were not independent. `fit` on them says why."
    cause = f"column {found.column!r}" if found.column else "the order of the rows"
    worst = f" The estimate follows the worst period, when {found.worst}." if found.worst else ""
    return (
        f"the stops are not independent, since their length depends on {cause}.{worst} "
        "Look for wear, a battery or the floor, and measure in the worst state."
    )
