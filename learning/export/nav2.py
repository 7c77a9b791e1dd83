"""Stop zones for Nav2's collision monitor, as its parameters.

The monitor takes the first polygon whose ranges, ends included, hold the *commanded* velocity. Where none
does, it only warns and keeps the last one it used.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from brakelab.common.errors import InputError
from brakelab.learning.bound.claim import Claim
from brakelab.learning.export.clearance import Clearance
from brakelab.learning.export.direction_bands import direction_bands
from brakelab.learning.export.nav2_robot import ANY, Band, Nav2Robot
from brakelab.learning.export.slowing import Slowing
from brakelab.learning.export.straight_zones import UNMEASURED, rectangle, straight_zones
from brakelab.learning.export.turning_zones import turning_zones, zone_for
from brakelab.learning.sweeps.rounding import round_up
from brakelab.learning.sweeps.sweep_claims import HOW_TO_TURN
from brakelab.ros.nav2.reachable import Commands
from brakelab.ros.nav2.releases import Release
from brakelab.ros.nav2.settings import (
    MONITOR,
    SMOOTHER,
    BandSettings,
    MonitorSettings,
    SmootherSettings,
    SourceSettings,
    ZoneSettings,
)
from brakelab.ros.parameters.files import MARKER
from brakelab.ros.parameters.yaml_text import dotted, nested

POLYGON = "BrakelabStop"
EVERYWHERE = 1000.0  # m: past every sensor's range
SHORTEST_TIMEOUT = 0.01  # s: the monitor reads a timeout of zero as none
ONE_POLYGON = (
    "Humble has no velocity_polygon, so one polygon surrounds all bands: even a slow robot needs the room of "
    "its fastest turn, and cannot back away from what stopped it. Humble drives on if the scans cease. "
    "Its bringup starts no monitor, so start one between the smoother and the base."
)
HELD = (
    "At top speed the robot is known to hold a turn of only {:g} rad/s, so keep the smoother's limit to "
    "that. A lower `max_speed` may allow more."
)
SIDEWAYS = (
    "Moving sideways at up to {:g} m/s, the robot needs an aisle of {:g} m. Before 1.3.12, and in Kilted, no "
    "band tells that speed from a creep, so give `nav2` if yours is another."
)
AXES_APART = (
    "Until it is told to stop, the base ramps x, y and its turn each by itself, as ros2_control's does."
)
ALL_ROUND = "Reversing and turning get one zone, which reaches all round."
ANY_ANGLE = "A zero leaves the steering as it is, so each zone allows for any steering angle."


@dataclass(frozen=True)
class Nav2Zones:
    """The `bands` of a `robot` in the monitor's order. Under Humble they all share one polygon.

    `limits` are those of a holonomic robot's commands, which its bands cannot enforce.
    """

    robot: Nav2Robot
    bands: list[Band]
    claim: Claim
    limits: Commands | None = None

    @property
    def proven(self) -> bool:
        """Whether real stops prove the risk in every band."""
        return self.claim.proven

    @property
    def aisles(self) -> list[tuple[float, float]]:
        """The narrowest aisle (m) for driving straight at up to each speed (m/s, negative in reverse)."""
        lanes = [zone for zone in self.bands if sum(zone.turn_rates) == 0]
        if self.limits:
            (back, top), ways = self.limits.speeds, {"forward": 1, "reverse": -1}
            return sorted(
                (min(max(ways[zone.way] * zone.speeds[1], back), top), zone.width)
                for zone in lanes
                if zone.way in ways
            )
        return sorted((max(zone.speeds, key=abs), zone.width) for zone in lanes if sum(zone.speeds))

    @property
    def halts_when_too_fast(self) -> bool:
        """Whether any command outside the bands keeps the robot stopped. If not, the smoother must bar it."""
        return self.robot.releases[-1].has_bands and not self.limits

    def polygon(self) -> dict[str, Any]:
        """Return the dotted parameters of the monitor's polygon, in the release's spelling."""
        return stop_zone(self.bands, self.robot.releases[-1])

    def smoother(self) -> SmootherSettings:
        """Return the limits that the zones rely on."""
        own, limits = self.robot.smoother, self.limits or _limits_of(self.bands)
        (low, high), (ramp, side_ramp, turn_ramp) = map(tuple, (limits.box.T + 0.0).tolist()), own.max_decel
        ramps: dict[str, Any] = {"max_accel": own.max_accel} if self.limits else {}
        return SmootherSettings(
            max_velocity=high, min_velocity=low, max_decel=(ramp, side_ramp, round(turn_ramp, 6)), **ramps
        )

    def scan_timeout(self, reaction_time: float) -> float:
        """Return the `source_timeout` (s): the age that the zones allow for, or where that blinds, longer."""
        if self.robot.releases[-1].stale_stops:
            return max(float(reaction_time), SHORTEST_TIMEOUT)
        return max(2.0 * reaction_time, MonitorSettings(polygons=[]).source_timeout)

    def parameters(self, reaction_time: float) -> dict[str, Any]:
        """Return the contents of a parameter file for `collision_monitor` and `velocity_smoother`."""
        topics = enumerate(self.robot.topics or [SourceSettings().topic], start=1)
        sources = {
            f"scan_{number}".removesuffix("_1"): SourceSettings(
                type="scan", topic=topic, enabled=True
            ).written()
            for number, topic in topics
        }
        timeout = self.scan_timeout(reaction_time)
        node = MonitorSettings(polygons=[POLYGON], observation_sources=[*sources], source_timeout=timeout)
        monitor = nested(node.written() | sources | self.polygon())
        return {MONITOR: {MARKER: monitor}, SMOOTHER: {MARKER: self.smoother().written()}}


def stop_zone(bands: list[Band], release: Release) -> dict[str, Any]:
    """Return the dotted parameters of a stop zone with these bands, in a release's spelling."""
    holonomic = bands[0].directions is not None
    polygons, shape = {}, dict[str, Any](type="polygon", points=_around(bands))
    if release.has_bands:
        reach = EVERYWHERE + max(band.reach for band in bands)
        last = Band("too_fast", (-ANY, ANY), (-ANY, ANY), rectangle(*[reach] * 4))
        polygons = {band.name: _settings(band).written() for band in [*bands, last]}
        shape = {"type": "velocity_polygon", "holonomic": holonomic, "velocity_polygons": [*polygons]}
    zone = ZoneSettings(action_type="stop", enabled=True, min_points=1, **shape)  # a leg may be one point
    shown = {"visualize": True, "polygon_pub_topic": "brakelab_stop"}
    return release.spelled(dotted({POLYGON: zone.written() | shown | polygons}))


def _settings(band: Band) -> BandSettings:
    right, left = band.turn_rates
    keys: dict[str, Any] = {"points": band.points, "theta_min": right, "theta_max": left}
    if band.directions:
        keys |= dict(zip(("direction_start_angle", "direction_end_angle"), band.directions, strict=True))
    return BandSettings(linear_min=band.speeds[0], linear_max=band.speeds[1], **keys)


def _around(bands: list[Band]) -> list[list[float]]:
    """Return one polygon around all bands, for a release whose zones cannot follow the command."""
    hull = shapely.MultiPoint([point for band in bands for point in band.points]).convex_hull
    corners: list[list[float]] = shapely.get_coordinates(hull)[:-1].tolist()
    return corners


def nav2_zones(clearance: Clearance, robot: Nav2Robot) -> Nav2Zones:
    """Size a zone for each band of commands. They follow turns and reverse if the model's stops did."""
    areas, robot = clearance.areas, replace(robot, holonomic=robot.holonomic or clearance.holonomic)
    if areas and not (areas.proven or clearance.accept_unproven):
        raise InputError(f"{' '.join(areas.claim.verdict)} To export anyway, give `accept_unproven=True`.")
    if areas and _climbs(clearance.world):
        raise InputError(
            "These stops went uphill, and a robot that turns or reverses there goes down. "
            "Measure again with a positive floor.slope."
        )
    slowing = Slowing.of(robot, clearance, areas)
    if robot.holonomic and not robot.own_smoother:
        robot = (slowing := slowing.gentler()).robot

    def bands_up_to(top: float) -> list[Band]:
        slower = replace(clearance, top_speed=top)
        if robot.holonomic:
            limits = _holonomic_limits(slower, robot)
            return list(
                direction_bands(
                    limits, robot.releases, lambda band: zone_for(band, limits, slower, areas, slowing)
                )
            )
        return list(
            turning_zones(slower, areas, slowing) if areas else straight_zones(slower, robot, slowing)
        )

    def outreach(bands: list[Band]) -> bool:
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
    if not robot.releases[-1].has_bands:
        around = _around(bands)
        bands = [replace(band, points=around) for band in bands]
    claim = areas.claim & clearance.claim if areas else clearance.claim
    limits = _holonomic_limits(clearance, robot) if robot.holonomic else None
    measured = bool(areas and (areas.sideways or not limits))
    assumed = *_assumptions(bands, limits, slowing, measured), _blind_side(clearance.world)
    return Nav2Zones(robot, bands, claim & Claim((), (), assumed), limits)


def _holonomic_limits(clearance: Clearance, robot: Nav2Robot) -> Commands:
    """Return the commands that a holonomic robot gets zones for: as measured, or else its smoother's."""
    top, areas, smoother = clearance.top_speed, clearance.areas, robot.smoother
    back, sharpest = smoother.min_velocity[0], max(smoother.max_velocity[2], -smoother.min_velocity[2])
    if not (areas and areas.sideways):
        if areas:  # turns that fail must not be made
            speeds = (areas.speeds[0], min(top, areas.speeds[-1]))
            sharpest = max(
                (each for each in areas.turn_rates if areas.allows(speeds, (-each, each))), default=0.0
            )
        return Commands((max(back, -top), top), (-sharpest, sharpest), (-top, top))
    box = np.array([lines[[0, -1]] for lines in areas.sideways.lines])
    box[:2] = box[:2].clip(-top, top)
    if not areas.sideways.allows(box):
        raise InputError(
            "The robot too often slides out of a turn, leans or runs on when it also moves sideways. Measure "
            "it again with a lower robot.max_turn_rate or robot.max_sideways_speed, or give `max_speed`."
        )
    return Commands.between(*box.T)


def _limits_of(bands: list[Band]) -> Commands:
    """Return the commands that have a zone."""
    low, high = min(band.speeds[0] for band in bands), max(band.speeds[1] for band in bands)
    sharpest = _sharpest_at_any_speed(bands)
    if bands[-1].name == UNMEASURED:  # so nothing speaks for more than Nav2's own limits
        nav2 = SmootherSettings()
        low, sharpest = max(low, nav2.min_velocity[0]), min(sharpest, nav2.max_velocity[2])
    return Commands((low, high), (-sharpest, sharpest))


def _climbs(world: dict[str, Any]) -> bool:
    """Whether the middle of the slopes that a world records, as a number or a distribution, is uphill."""
    slope = world.get("floor", {}).get("slope", 0.0)
    law = slope if isinstance(slope, dict) else {"choice": [slope]}
    ends = law.get("uniform") or law.get("choice") or law.get("normal", [0.0])[:1]
    return bool(min(ends) + max(ends) < 0)


def _blind_side(world: dict[str, Any]) -> str:
    """Warn of the directions in which no lidar of the stops' world looks, or of those that may be unseen."""
    views = [(each["heading"], each["field_of_view"]) for each in world.get("lidars", ())]
    unseen = sum(
        all(abs(math.remainder(way - heading, 360)) > view / 2 for heading, view in views)
        for way in range(360)
    )
    known = (
        f"The robot's lidars leave {unseen}° blind"
        if views and unseen
        else "The scanners are taken to see all round"
    )
    return f"{known}. No zone protects a blind side, as in reverse or when the tail swings, so run `audit`."


def _sharpest_at_any_speed(bands: list[Band]) -> float:
    """Return the turn rate that has a zone at every speed. A slowing robot may turn so at any of them."""
    return min(
        max(other.turn_rates[1] for other in bands if other.speeds[0] <= speed <= other.speeds[1])
        for speed in (sum(band.speeds) / 2 for band in bands)
    )


def _assumptions(
    bands: list[Band], limits: Commands | None, slowing: Slowing, turning: bool
) -> tuple[str, ...]:
    robot = slowing.robot
    low, high = min(zone.speeds[0] for zone in bands), max(zone.speeds[1] for zone in bands)
    sharpest, (low, high) = (
        max(zone.turn_rates[1] for zone in bands),
        limits.speeds if limits else (low, high),
    )
    aside = max(
        (zone.width for zone in bands if zone.way == "left" and not sum(zone.turn_rates)), default=0.0
    )
    turns = f", or turning at over {sharpest:g} rad/s," if sharpest < ANY else ""
    has_bands, (ramp, turn_ramp) = robot.releases[-1].has_bands, robot.ramps
    beyond = (
        "stops the robot whenever the sensor sees anything"
        if has_bands and not limits
        else "outruns the zone"
    )
    gentler = f", or in reverse at {slowing.reverse:.2g} m/s²" * (slowing.reverse < slowing.ahead.braking)
    lacking = "No grid of sideways stops was measured." if limits else ALL_ROUND
    unmeasured = f"{lacking} In those, each wheel is taken to brake as it does straight ahead{gentler}."
    return (
        "The monitor comes last before the drive, which brakes on a zero command as it did in the tests. "
        "It goes no faster and turns no more sharply than it is told, except while it slows. "
        f"A wheel gains speed at {slowing.acceleration:.2g} m/s² or more.",
        f"The command falls by at most {ramp:g} m/s² and {turn_ramp:g} rad/s²: the velocity "
        f"smoother's max_decel is {[round(each, 6) for each in robot.smoother.max_decel]} or gentler. "
        + slowing.advice(),
        *([] if turning else [f"{unmeasured} {HOW_TO_TURN}"]),
        f"A command outside {low:g} to {high:g} m/s{turns} {beyond}, so keep the velocity smoother's "
        "max_velocity and min_velocity within that.",
        *([] if limits or (held := _sharpest_at_any_speed(bands)) == sharpest else [HELD.format(held)]),
        *([] if has_bands else [ONE_POLYGON]),
        SIDEWAYS.format(limits.sideways[1], aside) if limits else "The robot cannot move sideways.",
        *[AXES_APART] * slowing.axes_apart,
        *[ANY_ANGLE] * bool(slowing.steering),
    )
