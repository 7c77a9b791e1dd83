"""Whether a model's stops prove a risk, and what its limits rest on, as sentences."""

from brakelab.learning.bound.estimate import LEAST_SCATTER
from brakelab.learning.bound.limits import NOT_PROVEN
from brakelab.learning.bound.proof import significance_for
from brakelab.learning.bound.speed_windows import SIGNIFICANCE, stops_needed
from brakelab.learning.bound.tail_summary import TailSummary
from brakelab.learning.bound.tipping import may_fail
from brakelab.learning.stops.evidence import Evidence
from brakelab.learning.stops.measured import count_of

AMPLE = 10  # times the stops that prove a risk: from there on the bound gives little speed away
BY_WHEELS = (
    "stops were measured by the wheels alone, which hide a skid. "
    "Measure them with a pose that is independent of the wheels."
)


def shortfall(risk: float, tails: TailSummary, evidence: Evidence, share: float = 1.0) -> list[str]:
    """Return why these stops do not prove a risk, and what would. It is empty if they do."""
    count, stops = _stops(tails, evidence)
    needed = stops_needed(risk, significance_for(tails, share))
    robot = " for a robot that may tip over or run on" if may_fail(tails) else ""
    too_few = f"{_chance(risk)} takes {needed:,} stops to prove{robot}, and this model rests on {stops}."
    return [BY_WHEELS] * evidence.wheels_only + [too_few] * (count < needed)


def claims(
    risk: float, tails: TailSummary, evidence: Evidence, speed_range: tuple[float, float], lacking: list[str]
) -> list[str]:
    """Return the verdict first, then each assumption. `lacking` are the reasons that there is no proof."""
    said = [NOT_PROVEN + reason for reason in lacking] or [_proof(risk, tails, evidence)]
    if lacking and lacking != [BY_WHEELS]:
        said.append(
            f"Assumed instead: stops follow a curve in v and v², scatter by at least {LEAST_SCATTER:.0%}, "
            "and have no rare long ones (a tail no heavier than exponential)."
        )
    said.append(
        "Assumed: apart from the sensor's error, a stop grows at least as the speed and at most as its "
        f"square, and a long one no slower than the mean. Below {speed_range[0]:.3g} m/s nothing was "
        "measured, and a stop is taken to shrink at least as the speed does."
    )
    if may_fail(tails):
        said.append("The robot may tip over or run on, so a proof takes enough stops at or above each speed.")
    elif tails.tilt is None:
        said.append(
            "Assumed: the robot is far from tipping over at these speeds. "
            "The stops have no `tilt` to show it, and slower stops give no warning."
        )
    if evidence.calibrated:
        said.append(
            "The calibrated world stops as the real robot does. Simulating more stops adds no evidence."
        )
    elif evidence.simulated:
        said.append("The stops were simulated. They speak for their own world, and not for a real robot.")
    stay = "The robot, its load, its sensor and the floor stay as measured, at {:.3g} to {:.3g} m/s."
    return [*said, stay.format(*speed_range)]


def _proof(risk: float, tails: TailSummary, evidence: Evidence) -> str:
    ample = AMPLE * stops_needed(risk)
    more = f" About {ample:,} stops would allow more speed." if tails.counts.sum() < ample / 2 else ""
    return (
        f"Proven by {_stops(tails, evidence)[1]}: {_chance(risk)} at every distance, "
        f"with {1 - SIGNIFICANCE:.0%} confidence.{more}"
    )


def _stops(tails: TailSummary, evidence: Evidence) -> tuple[int, str]:
    """Return how many stops count as evidence, as a number and in words."""
    count = min(int(tails.counts.sum()), evidence.count)
    real = evidence.calibrated and count == evidence.count
    return count, count_of(count, "real stop" if real else "simulated stop" if evidence.simulated else "stop")


def _chance(risk: float) -> str:
    return f"a risk of {100 * risk:g}%"
