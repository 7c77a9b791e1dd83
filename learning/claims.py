"""Whether a model's stops prove a risk, and what its limits rest on, as sentences."""

from brakelab.learning.bound import doubt_for
from brakelab.learning.estimate import LEAST_SCATTER
from brakelab.learning.evidence import Evidence
from brakelab.learning.limits import NOT_PROVEN
from brakelab.learning.sketch import Sketch
from brakelab.learning.stops import count_of
from brakelab.learning.tipping import may_fail
from brakelab.learning.windows import DOUBT, stops_needed

AMPLE = 10  # times the stops that prove a risk: from there on the bound gives little speed away
BY_WHEELS = (
    "stops were measured by the wheels alone, which hide a skid. "
    "Measure them with a pose that is independent of the wheels."
)


def shortfall(risk: float, sketch: Sketch, evidence: Evidence) -> list[str]:
    """Return why these stops do not prove a risk, and what would. It is empty if they do."""
    count, stops = _stops(sketch, evidence)
    needed = stops_needed(risk, doubt_for(sketch))
    robot = " for a robot that may tip over or run on" if may_fail(sketch) else ""
    too_few = f"{_chance(risk)} takes {needed:,} stops to prove{robot}, and this model rests on {stops}."
    return [BY_WHEELS] * evidence.wheels_only + [too_few] * (count < needed)


def claims(
    risk: float, sketch: Sketch, evidence: Evidence, speed_range: tuple[float, float], lacking: list[str]
) -> list[str]:
    """Return the verdict first, then each assumption. `lacking` are the reasons that there is no proof."""
    said = [NOT_PROVEN + reason for reason in lacking] or [_proof(risk, sketch, evidence)]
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
    if may_fail(sketch):
        said.append("The robot may tip over or run on, so a proof takes enough stops at or above each speed.")
    elif sketch.tilt is None:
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


def _proof(risk: float, sketch: Sketch, evidence: Evidence) -> str:
    ample = AMPLE * stops_needed(risk)
    more = f" About {ample:,} stops would allow more speed." if sketch.counts.sum() < ample / 2 else ""
    return (
        f"Proven by {_stops(sketch, evidence)[1]}: {_chance(risk)} at every distance, "
        f"with {1 - DOUBT:.0%} confidence.{more}"
    )


def _stops(sketch: Sketch, evidence: Evidence) -> tuple[int, str]:
    """Return how many stops count as evidence, as a number and in words."""
    count = min(int(sketch.counts.sum()), evidence.count)
    real = evidence.calibrated and count == evidence.count
    return count, count_of(count, "real stop" if real else "simulated stop" if evidence.simulated else "stop")


def _chance(risk: float) -> str:
    return f"a risk of {100 * risk:g}%"
