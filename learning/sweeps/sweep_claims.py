"""Whether turning stops prove a risk, and what their areas rest on."""

import math

from brakelab.learning.bound.claim import Claim
from brakelab.learning.bound.grounds import flaws
from brakelab.learning.bound.speed_windows import SIGNIFICANCE, stops_needed
from brakelab.learning.sweeps.sweep_summary import SHAPING, CommandSweep, Sweeps

HOW_TO_TURN = (
    "For zones that follow turns and reverse, fit stops in turns, in spins and in reverse: from a robot's "
    "logs, or from `measure` with `turning=True`."
)


def sweep_claim(sweeps: Sweeps, usable: list[CommandSweep], risk: float) -> Claim:
    """Return what the stops show of a risk at the `usable` commands. The others have no area."""
    closed = len(sweeps.commands) - len(usable)
    needed = stops_needed(risk, sweeps.significance)
    lacking = sum(each.carried or each.count < needed for each in usable)
    each_way = "each way " if sweeps.sides == "apart" else ""
    reasons = {
        "the turns were simulated in a calibrated world, and no real stops prove them.": (
            sweeps.evidence.calibrated
        ),
        f"in turns, a risk of {100 * risk:g}% takes {math.ceil(needed * SHAPING / (SHAPING - 1)):,} stops "
        f"{each_way}from each of {len(sweeps.commands)} commands, and {lacking} of them have fewer.": lacking,
        "this model pooled left and right turns, in which a real robot may differ. Fit the stops again.": (
            sweeps.sides == "pooled" and not sweeps.evidence.simulated
        ),
    }
    objections = (*flaws(sweeps.evidence), *(reason for reason, applies in reasons.items() if applies))
    proof = (
        f"Proven in turns: a risk of {100 * risk:g}% that any part of the robot leaves its area, at each of "
        f"{len(usable)} measured commands, with {1 - SIGNIFICANCE:.0%} confidence in all at once."
    )
    said = {
        "Assumed instead: the stops nearest to a command speak for it, a stop lasts longer at most in "
        "proportion to its command, and there are no rare long ones.": bool(objections),
        "Assumed: between measured commands, a stop's travel per unit of speed and its turn per unit of "
        "turn rate lie within those of the commands around it, and it fails no more often.": True,
        "Assumed instead: a turn to the right mirrors one to the left.": (
            bool(objections) and not sweeps.evidence.simulated
        ),
        "Assumed: on its way to rest the robot swings no farther than it ends, since the stops give no "
        "poses on the way.": not sweeps.on_the_way,
        f"From {closed} of the measured commands, the robot too often cannot hold the turn, leans over or "
        "runs on. The bands beside them have no area.": closed > 0,
    }
    return Claim((proof,), objections, tuple(sentence for sentence, applies in said.items() if applies))
