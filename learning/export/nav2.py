"""Stop zones for Nav2's collision monitor (Jazzy and later), as its parameters.

The monitor takes the first polygon whose ranges, ends included, hold the *commanded* velocity. Where none
does, it only warns and keeps the last one it used.
"""

import json
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any

from brakelab.common.defaults import SCAN_TOPIC
from brakelab.common.errors import InputError
from brakelab.learning.bound.claim import Claim
from brakelab.learning.export.clearance import Clearance
from brakelab.learning.export.nav2_robot import ANY, Nav2Robot, Zone
from brakelab.learning.export.slowing import Slowing
from brakelab.learning.export.straight_zones import UNMEASURED, rectangle, straight_zones
from brakelab.learning.export.turning_zones import turning_zones
from brakelab.learning.sweeps.rounding import round_up
from brakelab.learning.sweeps.sweep_claims import HOW_TO_TURN

POLYGON = "BrakelabStop"
EVERYWHERE = 1000.0  # m: past every sensor's range
NAV2_REVERSE, NAV2_TURN_RATE = 0.5, 2.5  # m/s and rad/s: the smoother's defaults
SHORTEST_TIMEOUT = 0.01  # s: the monitor reads a timeout of zero as none


@dataclass(frozen=True)
class Nav2Zones:
    """The `bands` of a `robot` in the monitor's order. Any other command keeps it stopped."""

    robot: Nav2Robot
    bands: list[Zone]
    claim: Claim

    @property
    def proven(self) -> bool:
        """Whether real stops prove the risk in every band."""
        return self.claim.proven

    @property
    def aisles(self) -> list[tuple[float, float]]:
        """The narrowest aisle (m) for driving straight at up to each speed (m/s, negative in reverse)."""
        lanes = (zone for zone in self.bands if sum(zone.turn_rates) == 0 and sum(zone.speeds) != 0)
        return sorted((max(zone.speeds, key=abs), zone.width) for zone in lanes)

    def polygon(self) -> dict[str, Any]:
        """Return the parameters of the monitor's polygon."""
        reach = EVERYWHERE + max(zone.reach for zone in self.bands)
        zones = [*self.bands, Zone("too_fast", (-ANY, ANY), (-ANY, ANY), rectangle(*[reach] * 4))]
        return {
            "type": "velocity_polygon",
            "action_type": "stop",
            "enabled": True,
            "min_points": 1,  # a chair's leg may be a single point
            "visualize": True,
            "polygon_pub_topic": "brakelab_stop",
            "holonomic": self.robot.holonomic,
            "velocity_polygons": [zone.name for zone in zones],
            **{zone.name: _parameters(zone) for zone in zones},
        }

    def smoother(self) -> dict[str, list[float]]:
        """Return the limits that the zones rely on, as parameters of the velocity smoother."""
        low, high = min(zone.speeds[0] for zone in self.bands), max(zone.speeds[1] for zone in self.bands)
        sharpest = max(zone.turn_rates[1] for zone in self.bands)
        if self.bands[-1].name == UNMEASURED:  # so nothing speaks for more than Nav2's own limits
            low, sharpest = max(low, -NAV2_REVERSE), min(sharpest, NAV2_TURN_RATE)
        (ramp, turn_ramp), sideways = self.robot.ramps, self.robot.holonomic
        limits = {
            "max_velocity": [high, high * sideways, sharpest],
            "min_velocity": [low, -high * sideways, -sharpest],
            "max_decel": [-ramp, -ramp * sideways, -round(turn_ramp, 6)],
        }
        return {key: [value + 0.0 for value in values] for key, values in limits.items()}

    def parameters(self, reaction_time: float) -> dict[str, Any]:
        """Return the contents of a parameter file for `collision_monitor` and `velocity_smoother`."""
        topics = enumerate(self.robot.topics or [SCAN_TOPIC], start=1)
        sources = {f"scan_{number}".removesuffix("_1"): scan_source(topic) for number, topic in topics}
        node = {
            "source_timeout": scan_timeout(reaction_time),
            "observation_sources": list(sources),
            **sources,
        }
        return {
            "collision_monitor": {"ros__parameters": node | {"polygons": [POLYGON], POLYGON: self.polygon()}},
            "velocity_smoother": {"ros__parameters": self.smoother()},
        }


def nav2_zones(clearance: Clearance, robot: Nav2Robot) -> Nav2Zones:
    """Size a zone for each band of commands. They follow turns and reverse if the model's stops did."""
    areas = None if robot.holonomic else clearance.areas
    if areas and not (areas.proven or clearance.accept_unproven):
        raise InputError(f"{' '.join(areas.claim.verdict)} To export anyway, give `accept_unproven=True`.")
    slowing = Slowing.of(robot, clearance.top_speed, clearance.limits, areas)

    def bands_up_to(top: float) -> list[Zone]:
        slower = replace(clearance, top_speed=top)
        return list(
            turning_zones(slower, areas, robot, slowing) if areas else straight_zones(slower, robot, slowing)
        )

    def outreach(bands: list[Zone]) -> bool:
        return any(zone.reach > (robot.scan_range or ANY) for zone in bands)

    if not (bands := bands_up_to(clearance.top_speed)):
        raise InputError("The robot too often tips over or runs on from every command, so it gets no zone.")
    if outreach(bands):
        speeds = range(1, int(clearance.top_speed * 100) + 1)  # cm/s
        fits = bisect_left(speeds, True, key=lambda speed: outreach(bands_up_to(speed / 100))) / 100
        farthest = max(bands, key=lambda zone: zone.reach)
        way_out = f"Up to {fits:g} m/s fits: give that as `max_speed`." if fits else "No speed fits."
        raise InputError(
            f"The zone {farthest.name} reaches {round_up(farthest.reach):g} m, past the `scan_range` of "
            f"{robot.scan_range:g} m. {way_out}"
        )
    claim = areas.claim & clearance.claim if areas else clearance.claim
    return Nav2Zones(
        robot, bands, claim & Claim((), (), _assumptions(bands, robot, slowing, areas is not None))
    )


def monitor_parameters(clearance: Clearance, robot: Nav2Robot) -> dict[str, Any]:
    """Return the contents of a parameter file for `collision_monitor` and `velocity_smoother`."""
    return nav2_zones(clearance, robot).parameters(clearance.reaction_time)


def scan_source(topic: str) -> dict[str, Any]:
    """Return the parameters of a source that reads one scanner."""
    return {"type": "scan", "topic": topic, "enabled": True}


def scan_timeout(reaction_time: float) -> float:
    """Return the age (s) at which a scan is too old for the zones."""
    return max(float(reaction_time), SHORTEST_TIMEOUT)


def _assumptions(bands: list[Zone], robot: Nav2Robot, slowing: Slowing, turning: bool) -> tuple[str, ...]:
    low, high = min(zone.speeds[0] for zone in bands), max(zone.speeds[1] for zone in bands)
    sharpest = max(zone.turn_rates[1] for zone in bands)
    turns = f", or turning at over {sharpest:g} rad/s," if sharpest < ANY else ""
    unmeasured = (
        "Reversing, turning and moving sideways get one zone, which reaches all round by the longest stop "
        f"ahead. They are taken to need no more. {'' if robot.holonomic else HOW_TO_TURN}"
    )
    return (
        "The monitor comes last before the drive, which brakes on a zero command as it did in the tests. "
        "It goes no faster and turns no more sharply than it is told, except while it slows.",
        f"The command falls by at most {slowing.ramp:g} m/s² and {slowing.turn_ramp:g} rad/s²: the velocity "
        f"smoother's max_decel is [{-slowing.ramp}, 0.0, {-round(slowing.turn_ramp, 6)}] or gentler. "
        + slowing.advice(),
        *([] if turning else [unmeasured.strip()]),
        f"A command outside {low:g} to {high:g} m/s{turns} stops the robot whenever the sensor sees "
        "anything, so keep the velocity smoother's max_velocity and min_velocity within that.",
        *([] if robot.holonomic else ["The robot cannot move sideways."]),
    )


def _parameters(zone: Zone) -> dict[str, Any]:
    """Nav2 wants a string of points, and floats."""
    bounds = dict(
        zip(
            ("linear_min", "linear_max", "theta_min", "theta_max"), zone.speeds + zone.turn_rates, strict=True
        )
    )
    if zone.direction is not None:
        bounds |= {"direction_start_angle": -zone.direction, "direction_end_angle": zone.direction}
    return {"points": json.dumps(zone.points), **{key: float(value) for key, value in bounds.items()}}
