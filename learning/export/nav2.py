"""Stop zones for Nav2's collision monitor, as its parameters.

The monitor takes the first polygon whose ranges, ends included, hold the *commanded* velocity. Where none
does, it only warns and keeps the last one it used.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any

import shapely

from brakelab.common.errors import InputError
from brakelab.learning.bound.claim import Claim
from brakelab.learning.export.clearance import Clearance
from brakelab.learning.export.nav2_robot import ANY, Band, Nav2Robot
from brakelab.learning.export.slowing import Slowing
from brakelab.learning.export.straight_zones import UNMEASURED, rectangle, straight_zones
from brakelab.learning.export.turning_zones import turning_zones
from brakelab.learning.sweeps.rounding import round_down, round_up
from brakelab.learning.sweeps.sweep_claims import HOW_TO_TURN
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
SIDEWAYS_UNBOUNDED = (
    "Before 1.3.12, and in Kilted, no band bounds the sideways speed. So the smoother's limits for x and y "
    "must keep a diagonal command within the top speed."
)


@dataclass(frozen=True)
class Nav2Zones:
    """The `bands` of a `robot` in the monitor's order. Under Humble they all share one polygon."""

    robot: Nav2Robot
    bands: list[Band]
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

    @property
    def halts_when_too_fast(self) -> bool:
        """Whether any command outside the bands keeps the robot stopped. If not, the smoother must bar it."""
        return self.robot.releases[-1].has_bands and self.robot.bands_bound_speed

    def polygon(self) -> dict[str, Any]:
        """Return the dotted parameters of the monitor's polygon, in the release's spelling."""
        robot = self.robot
        return stop_zone(
            self.bands, robot.releases[-1], holonomic=robot.holonomic, whole=robot.bands_bound_speed
        )

    def smoother(self) -> SmootherSettings:
        """Return the limits that the zones rely on."""
        low, high = min(band.speeds[0] for band in self.bands), max(band.speeds[1] for band in self.bands)
        sharpest = _sharpest_at_any_speed(self.bands)
        if self.bands[-1].name == UNMEASURED:  # so nothing speaks for more than Nav2's own limits
            nav2 = SmootherSettings()
            low, sharpest = max(low, nav2.min_velocity[0]), min(sharpest, nav2.max_velocity[2])
        if not self.robot.bands_bound_speed:
            high = round_down(high / math.sqrt(2))
            low = max(low, -high)
        sideways, (ramp, side_ramp, turn_ramp) = high * self.robot.holonomic, self.robot.smoother.max_decel
        return SmootherSettings(
            max_velocity=(high, sideways, sharpest),
            min_velocity=(low + 0.0, 0.0 - sideways, 0.0 - sharpest),
            max_decel=(ramp, side_ramp, round(turn_ramp, 6)),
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


def stop_zone(
    bands: list[Band], release: Release, *, holonomic: bool = False, whole: bool = True
) -> dict[str, Any]:
    """Return the dotted parameters of a stop zone with these bands, in a release's spelling.

    A holonomic band bounds the `whole` speed, or else only its part ahead.
    """
    polygons, shape = {}, dict[str, Any](type="polygon", points=_around(bands))
    if release.has_bands:
        reach = EVERYWHERE + max(band.reach for band in bands)
        last = Band("too_fast", (-ANY, ANY), (-ANY, ANY), rectangle(*[reach] * 4))
        polygons = {band.name: _settings(band, whole).written() for band in [*bands, last]}
        shape = {"type": "velocity_polygon", "holonomic": holonomic, "velocity_polygons": [*polygons]}
    zone = ZoneSettings(action_type="stop", enabled=True, min_points=1, **shape)  # a leg may be one point
    shown = {"visualize": True, "polygon_pub_topic": "brakelab_stop"}
    return release.spelled(dotted({POLYGON: zone.written() | shown | polygons}))


def _settings(band: Band, whole: bool) -> BandSettings:
    right, left = band.turn_rates
    keys: dict[str, Any] = {"points": band.points, "theta_min": right, "theta_max": left}
    along = 1.0  # the least share of the speed that the monitor compares with the band's bounds
    if band.direction is not None:
        keys |= {"direction_start_angle": -band.direction, "direction_end_angle": band.direction}
        along = 1.0 if whole else math.cos(band.direction)
    return BandSettings(linear_min=band.speeds[0] * along, linear_max=band.speeds[1] * along, **keys)


def _around(bands: list[Band]) -> list[list[float]]:
    """Return one polygon around all bands, for a release whose zones cannot follow the command."""
    hull = shapely.MultiPoint([point for band in bands for point in band.points]).convex_hull
    corners: list[list[float]] = shapely.get_coordinates(hull)[:-1].tolist()
    return corners


def nav2_zones(clearance: Clearance, robot: Nav2Robot) -> Nav2Zones:
    """Size a zone for each band of commands. They follow turns and reverse if the model's stops did."""
    areas = None if robot.holonomic else clearance.areas
    if areas and not (areas.proven or clearance.accept_unproven):
        raise InputError(f"{' '.join(areas.claim.verdict)} To export anyway, give `accept_unproven=True`.")
    slowing = Slowing.of(robot, clearance, areas)

    def bands_up_to(top: float) -> list[Band]:
        slower = replace(clearance, top_speed=top)
        return list(
            turning_zones(slower, areas, robot, slowing) if areas else straight_zones(slower, robot, slowing)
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
    assumed = *_assumptions(bands, robot, slowing, areas is not None), _blind_side(clearance.world)
    return Nav2Zones(robot, bands, claim & Claim((), (), assumed))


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


def _assumptions(bands: list[Band], robot: Nav2Robot, slowing: Slowing, turning: bool) -> tuple[str, ...]:
    low, high = min(zone.speeds[0] for zone in bands), max(zone.speeds[1] for zone in bands)
    sharpest = max(zone.turn_rates[1] for zone in bands)
    turns = f", or turning at over {sharpest:g} rad/s," if sharpest < ANY else ""
    has_bands, (ramp, turn_ramp) = robot.releases[-1].has_bands, robot.ramps
    beyond = "stops the robot whenever the sensor sees anything" if has_bands else "outruns the zone"
    gentler = f", or in reverse at {slowing.reverse:.2g} m/s²" * (slowing.reverse < slowing.ahead.braking)
    unmeasured = (
        "Reversing, turning and moving sideways get one zone, which reaches all round. In them, each wheel "
        f"is taken to brake as it does straight ahead{gentler}. {'' if robot.holonomic else HOW_TO_TURN}"
    )
    return (
        "The monitor comes last before the drive, which brakes on a zero command as it did in the tests. "
        "It goes no faster and turns no more sharply than it is told, except while it slows. "
        f"A wheel gains speed at {slowing.acceleration:.2g} m/s² or more.",
        f"The command falls by at most {ramp:g} m/s² and {turn_ramp:g} rad/s²: the velocity "
        f"smoother's max_decel is [{-ramp}, 0.0, {-round(turn_ramp, 6)}] or gentler. " + slowing.advice(),
        *([] if turning else [unmeasured.strip()]),
        f"A command outside {low:g} to {high:g} m/s{turns} {beyond}, so keep the velocity smoother's "
        "max_velocity and min_velocity within that.",
        *([] if (held := _sharpest_at_any_speed(bands)) == sharpest else [HELD.format(held)]),
        *([] if has_bands else [ONE_POLYGON]),
        *([] if robot.bands_bound_speed else [SIDEWAYS_UNBOUNDED]),
        *([] if robot.holonomic else ["The robot cannot move sideways."]),
    )
