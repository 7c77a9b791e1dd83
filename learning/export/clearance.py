"""The free room that a real robot needs at each speed: its reaction, its stop and a margin."""

import math
from dataclasses import dataclass, field
from typing import Any

from brakelab.common.defaults import DEFAULT_RISK
from brakelab.common.errors import InputError
from brakelab.common.geometry import Bicycle
from brakelab.learning.bound.claim import Claim
from brakelab.learning.bound.limits import Limits
from brakelab.learning.given.by_value import Values
from brakelab.learning.model import Model
from brakelab.learning.stops.measured import count_of
from brakelab.learning.sweeps.rounding import round_down
from brakelab.learning.sweeps.swept_areas import SweptAreas

LONGEST_REACTION = 60.0  # s
WIDEST_MARGIN = 100.0  # m
FASTEST = 100.0  # m/s


@dataclass(frozen=True)
class Clearance:
    """The room needed up to `top_speed` (m/s), given a `reaction_time` (s) and a `margin` (m).

    `areas` are those swept in turns and in reverse, if the model knows them. Zones are made from areas that
    are not proven only with `accept_unproven`.
    """

    limits: Limits
    reaction_time: float
    margin: float
    top_speed: float
    evidence: str
    areas: SweptAreas | None = None
    accept_unproven: bool = False
    world: dict[str, Any] = field(default_factory=dict)  # the keys of the world that simulated the stops
    steering: Bicycle | None = None
    holonomic: bool = False

    @classmethod
    def of(
        cls,
        model: Model,
        *,
        reaction_time: float,
        margin: float,
        risk: float = DEFAULT_RISK,
        max_speed: float | None = None,
        given: Values | None = None,
        accept_unproven: bool = False,
    ) -> "Clearance":
        """Take the limits of a model, no faster than `max_speed`.

        Limits that real stops do not prove are refused. `accept_unproven` gives those of `Model.limits`.
        `given` is the value of the column that the model depends on, if any. The default is the worst value.
        """
        if not 0 <= reaction_time <= LONGEST_REACTION:
            raise InputError(f"`reaction_time` is {reaction_time:g}. Give 0 to {LONGEST_REACTION:g} s.")
        if not 0 <= margin <= WIDEST_MARGIN:
            raise InputError(f"`margin` is {margin:g}. Give 0 to {WIDEST_MARGIN:g} m.")
        limits = _for_a_real_robot(model, risk, given, accept_unproven)
        fastest = limits.speed(math.inf)
        top = min(fastest, FASTEST)
        top = top if model.sweeps and top in model.sweeps.speeds else round_down(top)  # a limit stays exact
        if top < 0.001:
            raise InputError(
                "No speed of 1 mm/s or more is safe in this model, so there is nothing to export."
            )
        if max_speed is not None:
            if not 0.001 <= max_speed <= FASTEST:
                raise InputError(f"`max_speed` is {max_speed:g}. Give 0.001 to {FASTEST:g} m/s.")
            top = min(top, max_speed)
        if not (limits.proven or accept_unproven):
            raise InputError(
                f"{' '.join(limits.claim.verdict)} To export anyway, give `accept_unproven=True`."
            )
        areas = model.swept_areas(risk) if model.sweeps else None
        world = model.origin.world if model.origin else {}
        robot = world, model.steering, model.holonomic
        return cls(limits, reaction_time, margin, top, _evidence(model), areas, accept_unproven, *robot)

    def room(self, speed: float) -> float:
        """Return the free distance (m) that a speed (m/s) needs, from the moment an obstacle is in view."""
        return speed * self.reaction_time + self.limits.distance(speed) + self.margin

    @property
    def claim(self) -> Claim:
        """Whether the room is proven, and what it rests on."""
        assumptions = (
            f"The brake is commanded within {self.reaction_time:g} s of an obstacle coming into view, "
            "and the obstacle stands still.",
            f"A margin of {self.margin:g} m covers the error of the robot's range sensor.",
            "This is no safety certification.",
        )
        return self.limits.claim & Claim((), (), assumptions)


def _for_a_real_robot(model: Model, risk: float, given: Values | None, accept_unproven: bool) -> Limits:
    limits, simulated = (
        model.proof_or_estimate(risk, given=given, gradual=accept_unproven),
        model.evidence.simulated,
    )
    for key, value in (given or {}).items():
        limits = limits.assuming(f"These limits hold only while {key!r} is {str(value)!r}.")
    if simulated is False:
        return limits
    return limits.doubting(
        "the stops were simulated, and prove nothing about a real robot. Fit its own stops instead."
        if simulated
        else "this model is of format 1, which does not record whether its stops were real. Fit them again."
    )


def _evidence(model: Model) -> str:
    evidence = model.evidence
    in_all = model.sweeps.evidence.count if model.sweeps and model.straight and not evidence.calibrated else 0
    kind = "real stop" if evidence.calibrated else "simulated stop" if evidence.simulated else "stop"
    return (
        f"{count_of(evidence.count, kind)} at {evidence.speed_low:.3g} to {evidence.speed_high:.3g} m/s"
        + (f" straight ahead, of {in_all:,} in all" if in_all else "")
        + (", measured by the wheels alone" if evidence.wheels_only else "")
        + (", simulated in a calibrated world" if evidence.calibrated else "")
    )
