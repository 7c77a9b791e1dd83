"""Why a test failed."""

import math
from typing import NamedTuple

import numpy as np
import shapely

from brakelab.agent.audit.argument import Argument, Case
from brakelab.agent.audit.sight import PIECE_RADIUS
from brakelab.common.geometry import Points, Pose
from brakelab.ros.nav2.zones import Shape, Zone
from brakelab.sim.scene.surroundings import PIECE_HEIGHT

ALL_RAYS = 400  # enough to count the beams on a piece, wherever so few hit it that it matters
NO_ZONE_ADVICE = "Let `fix` enlarge an approach zone, or add zones that follow the command."
BLIND_ADVICE = (
    "No zone cures that. Add a sensor and a source that see that side from near by, allow no such motion, "
    "or accept slow touches there by `accept_blind`."
)


class Fault(NamedTuple):
    """A failure's `cause` in a few words, its `detail`, and `advice` where no zone can mend it."""

    cause: str
    detail: str
    advice: tuple[str, ...] = ()


def diagnose(argument: Argument, case: Case, place: complex | None, ending: str) -> Fault:
    """Say why a piece went unnoticed: at the `place` where the robot last moved on, or else the farthest."""
    if ending == "tipped" or not case.sweep.sure:
        cause = (
            "tips over"
            if ending == "tipped"
            else "cannot stop"
            if not argument.can_stop
            else "slides or leans"
        )
        return Fault(
            cause, f"The robot {cause} under these commands.", ("Lower the smoother's velocity limits.",)
        )
    if not len(case.unnoticed):
        detail = (
            "The robot does not follow its commands as the argument takes it to, as when its tyres slide."
        )
        return Fault("slides or leans", detail, ("Make the zones larger, or the smoother's ramps gentler.",))
    nearness = -abs(case.unnoticed) if place is None else abs(case.unnoticed - place)
    place, zone = complex(case.unnoticed[nearness.argmin()]), guard_of(argument, case)
    faults = _sight_faults(argument, case, zone, np.array([place]))
    if not zone:
        faults.append(Fault("no stop zone", "No stop zone guards these commands.", (NO_ZONE_ADVICE,)))
    elif not (shape := case.cell.shapes[zone]):
        faults.append(Fault("velocity not covered", f"No polygon of {zone.name!r} covers these commands."))
    elif not faults:
        faults.append(_size_fault(argument, case, zone, shape, place))
    faults += [
        each for each in _sight_faults(argument, case, zone, case.places) if each.cause != faults[0].cause
    ]
    approach = [each.name for each in argument.setup.monitor.zones if each.settings.action_type == "approach"]
    faults += [
        Fault("", f"The approach zone {name!r} leaves too little room around the robot.") for name in approach
    ]
    return Fault(
        faults[0].cause,
        " ".join(each.detail for each in faults),
        tuple(line for each in faults for line in each.advice),
    )


def guard_of(argument: Argument, case: Case) -> Zone | None:
    """Return the stop zone that holds most of a case's places."""
    shapes = case.cell.shapes
    return max(
        argument.guards,
        key=lambda zone: shape.holds(case.places).sum() if (shape := shapes[zone]) else -1,
        default=None,
    )


def _size_fault(argument: Argument, case: Case, zone: Zone, shape: Shape, place: complex) -> Fault:
    """Tell a zone that ends too soon from one that the piece passes by."""
    (back, right, front, left), (tail, _, nose, _) = shape.outline.bounds, argument.body.bounds
    where = f"A piece at x = {place.real:.2f}, y = {place.imag:.2f} m can be hit"
    if (trigger := zone.trigger) > 1:
        where += f" within the {trigger} commands that it takes to act"
    beside, beyond = max(place.imag - left, right - place.imag), max(place.real - front, back - place.real)
    within = max(beside, beyond) < -3 * PIECE_RADIUS and argument.setup.monitor.settings.base_shift_correction
    if within or 0 < place.real < back or front < place.real < 0:
        return Fault(
            "gap in the zone", f"{where}, where {shape.name!r} leaves a gap or an exclusion zone lies."
        )
    if beside > beyond and beside > -2 * PIECE_RADIUS:
        return Fault("zone too narrow", f"{where}, beside {shape.name!r} or at its very edge.")
    rear, _, ahead, _ = shapely.buffer(case.sweep.area, argument.outline.padding + 1e-9).bounds
    needs, gives = (ahead - nose, front - nose) if place.real > 0 else (tail - rear, tail - back)
    detail = f"The robot needs {needs:.2f} m to react and stop, besides any error of its lidar"
    return Fault("zone too short", f"{detail}, and {shape.name!r} gives {max(gives, 0):.2f} m.")


def fewest_beams(argument: Argument, case: Case, zone: Zone | None, places: Points) -> int:
    """Return how few beams of a zone's sources may hit a piece at one of these places."""
    sources = zone.sources if zone else list(argument.sight.feeds)
    most = min(ALL_RAYS, 5 * argument.sight.beams_for(zone.min_points if zone else 1) + 1)
    return int(argument.sight.beams(sources, None, places, case.sweep.pasts, most).min(initial=ALL_RAYS))


def _sight_faults(argument: Argument, case: Case, zone: Zone | None, places: Points) -> list[Fault]:
    """Return what keeps the sources from giving a zone enough points at these places, whatever its shape."""
    sight, wanted = argument.sight, zone.min_points if zone else 1
    feeds = {name: feed for name, feed in sight.feeds.items() if not zone or name in zone.sources}
    if not feeds:
        advice = "Give the monitor a scan source, and the world a [[lidars]] with that topic."
        return [Fault("no source", "The zone has no source that is modelled.", (advice,))]
    if (fewest := fewest_beams(argument, case, zone, places)) >= sight.beams_for(wanted):
        return []
    if stale := [feed for feed in feeds.values() if feed.blind]:
        detail = f"This release drives on blind when a scan is too old, as {stale[0].source.topic!r} can be."
        return [Fault("scans too old", detail, (f"Set source_timeout over {stale[0].bounds.age:.2f}.",))]
    counts = sight.beams(list(feeds), None, places, case.sweep.pasts, 5 * sight.beams_for(wanted) + 1)
    place = complex(max(places[counts == counts.min()], key=abs))
    source = min(
        (feed.source for feed in feeds.values()), key=lambda each: abs(place - each.mount) - each.farthest
    )
    distance = abs(place - source.mount)
    rays = min(
        sum(
            np.count_nonzero(~np.isnan(sight.points(name, np.array([place]), Pose(*past), ALL_RAYS)[1]))
            for name in feeds
        )
        for past in case.sweep.pasts[next(iter(feeds))].tolist()
    )
    sparse = 2 * PIECE_RADIUS / distance < (sight.beams_for(wanted) + 1.5) * source.spacing
    if distance > 0.8 * source.farthest and not (rays and sparse):
        detail = f"The piece must be seen {distance:.2f} m off, and the range is {source.farthest:g} m."
        return [Fault("scanner range", detail, ("Use a lidar that reaches farther, or go slower.",))]
    if not (rays and sparse):
        detail = f"No source sees the piece at x = {place.real:.2f}, y = {place.imag:.2f} m."
        detail += " It is nearer than a sensor's range begins." * (
            distance - 2 * PIECE_RADIUS < source.nearest <= source.reach(PIECE_HEIGHT)
        )
        detail += " An exclusion zone may hide it." * bool(argument.setup.monitor.exclusions)
        detail += " Check the cloud's min_height, max_height and min_range." * (source.kind == "pointcloud")
        return [
            Fault(
                "blind side",
                detail,
                (BLIND_ADVICE,),
            )
        ]
    detail = f"At {distance:.2f} m the piece may be hit by only {fewest} beams, and min_points is {wanted}."
    if fewest >= sight.beams_for(1):
        return [Fault("min_points out of reach", detail)]
    step = math.degrees(2 * PIECE_RADIUS / distance / sight.beams_for(1))
    advice = (
        f"Use a lidar whose beams are at most {math.floor(step * 90) / 100 or step:.2g}° apart, or go slower."
    )
    return [Fault("beams too far apart", detail, (advice,))]
