"""Why a test failed, and the change that would make it pass."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from brakelab.agent.audit.band_commands import Envelope
from brakelab.agent.audit.lanes import PIECE_RADIUS, SPACING, grown, within
from brakelab.agent.audit.proving_ground import Course, ProvingGround
from brakelab.agent.audit.trials import LONGEST_TRIAL, Trial
from brakelab.agent.audit.worst_case import RAYS
from brakelab.ros.nav2.zones import Points, Shape, Zone

NEW_ZONE, NEW_BAND = "AddedStop", "added"
SPARE = 0.02  # m added to a zone that is proposed


@dataclass
class Fault:
    """A failure's `cause` in a few words, and its `detail`.

    It is mended by `advice` on the robot, and by a `zone` that holds `room` and acts on fewer `points`.
    """

    cause: str
    detail: str
    advice: list[str] = field(default_factory=list)
    zone: Zone | None = None
    shape: Shape | None = None
    room: Points | None = None
    points: int | None = None


def diagnose(ground: ProvingGround, course: Course, worst: Trial) -> Fault:
    """Work out where the piece must be noticed in the worst conditions, and what keeps it from that."""
    lane, motion = course.lane, course.motion
    stop = _stopping_lead(ground, course)
    if isinstance(stop, str):
        return Fault(stop, f"The robot {stop} from this command.", ["Lower the smoother's velocity limits."])
    lead, rate = stop
    age = max((sight.age for sight in ground.worst.sights), default=0.0)
    seen = lead + rate * (ground.period + age)
    acted = seen - rate * age * ground.setup.monitor.settings.base_shift_correction
    places = lane.places[: lane.leads.searchsorted(acted) + 1]
    errors = [max(map(abs, sight.error(abs(places[-1] - sight.mount)))) for sight in ground.worst.sights]
    error = max(errors, default=0.0)
    square = (PIECE_RADIUS + error) * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
    room = (places[:, None] + square).ravel()

    def fit(zone: Zone) -> tuple[bool, int]:
        shape = zone.shape_for(motion.twist)
        return bool(shape), int(within(grown(shape.outline), places).sum()) if shape else 0

    zone = max(
        (z for z in ground.setup.monitor.zones if z.settings.action_type == "stop"), key=fit, default=None
    )
    shape = zone.shape_for(motion.twist) if zone else None
    faults = _sight_faults(ground, zone, lane.places[: lane.leads.searchsorted(seen) + 1])
    if not zone:
        faults.append(Fault("no stop zone", "No stop zone guards this command."))
    elif not shape:
        faults.append(Fault("velocity not covered", f"No polygon of {zone.name!r} covers this command."))
    elif worst.ending == "moving" and shape.holds(room).all() and not faults:
        detail = f"The robot is slowed so much that it has not reached {shape.name!r} in {LONGEST_TRIAL:g} s."
        faults.append(Fault("creeps on", detail, ["Let the zones that slow it pass more speed."]))
    elif not shape.holds(room).all() or not faults:
        # It comes first if the lidars serve the zone as far as that now reaches.
        held = places[: max(np.flatnonzero(shape.holds(places)).max(initial=0), 1)]
        first = not shape.holds(places[-1:])[0] and not _sight_faults(ground, zone, held)
        faults.insert(0 if first else len(faults), _size_fault(course, shape, room, acted * lane.pace, error))
    faults += _approach_faults(ground, course)
    fits = bool(shape and shape.holds(room).all())
    return Fault(
        faults[0].cause,
        " ".join(fault.detail for fault in faults),
        [advice for fault in faults for advice in fault.advice],
        zone,
        shape,
        None if fits else room,
        min((fault.points for fault in faults if fault.points), default=None),
    )


def _size_fault(course: Course, shape: Shape, room: Points, needed: float, error: float) -> Fault:
    """Tell a zone that ends too soon from one that the piece passes by.

    The robot `needed` so many metres, and a reading may be off by `error` more.
    """
    lane, (back, right, front, left) = course.lane, shape.outline.bounds
    if lane.cruise.turn_rate:
        short = max(room.real.max() - front, back - room.real.min(), 0.0)
        narrow = max(room.imag.max() - left, right - room.imag.min(), 0.0)
        at = lane.place(needed / lane.pace)
        detail = f"The stop must begin with the piece at x = {at.real:.2f}, y = {at.imag:.2f} m"
        detail += f", and {shape.name!r} does not hold all of it from there on."
        return Fault("zone too short" if short > narrow else "zone too narrow", detail)
    ways = np.r_[
        np.linspace(-2 * abs(lane.places[0]), 0, 200), lane.leads * lane.pace
    ]  # from within the body
    given = ways[shape.holds(lane.cruise.earlier(lane.places[0], ways / lane.pace))].max(initial=-math.inf)
    if given == -math.inf or given > needed + error + 2 * PIECE_RADIUS:
        return Fault("zone too narrow", f"The piece passes beside {shape.name!r}, or at its very edge.")
    needs = f"The robot needs {needed:.2f} m to react and stop"
    if error >= 0.005:
        needs += f", plus {error:.2f} m for the lidar's error"
    return Fault("zone too short", f"{needs}, and {shape.name!r} gives {max(given + PIECE_RADIUS, 0):.2f} m.")


def _approach_faults(ground: ProvingGround, course: Course) -> list[Fault]:
    """Say why each approach zone, which its user may have counted on, did not stop the robot."""
    faults = []
    for zone in ground.setup.monitor.zones:
        if zone.settings.action_type == "approach" and (shape := zone.shape_for(course.motion.twist)):
            small = not shape.outline.covers(ground.body)
            why = "is smaller than the robot" if small else "leaves too little room around the robot"
            faults.append(Fault("approach zone", f"The approach zone {shape.name!r} {why}."))
    return faults


def _stopping_lead(ground: ProvingGround, course: Course) -> tuple[float, float] | str:
    """Return the least lead from which a stop misses the piece, and the lead used in a second."""
    lane, lead, rate = course.lane, 0.0, 1.0
    for run in ground.worst_runs(course.motion, course.motion.before or course.motion[:2]):
        drive = Trial.begin(run, ground.setup, course.motion).drive
        rate = max(
            rate, math.hypot(*drive.odometry) / math.hypot(abs(lane.cruise.velocity), lane.cruise.turn_rate)
        )
        x, y, heading = drive.halt().T[:, :, None]
        if drive.moment.tipped or not drive.moment.parked:
            return "tips over as it stops" if drive.moment.tipped else "cannot stop"
        hit = within(grown(ground.body), (lane.places - x - 1j * y) * np.exp(-1j * heading)).any(axis=0)
        lead = max(lead, lane.leads[hit].max(initial=0.0) + 2 * SPACING / lane.pace)
    return lead, rate


def _sight_faults(ground: ProvingGround, zone: Zone | None, places: Points) -> list[Fault]:
    """Return what keeps the lidars from giving a zone enough points all along these places."""
    topics = {topic for source, topic in ground.setup.lidars.items() if not zone or source in zone.sources}
    sights = [sight for sight in ground.worst.sights if sight.lidar.topic in topics]
    if not sights:
        advice = "Give the monitor a scan source, and the world a [[lidars]] with that topic."
        return [Fault("no source", "The monitor has no source that is modelled.", [advice])]
    far = places[-1]
    nearest = min(sights, key=lambda sight: abs(far - sight.mount) - sight.lidar.range[1])
    distance = abs(far - nearest.mount)
    if (needed := distance + max(nearest.error(distance)[1], 0)) > nearest.lidar.range[1]:
        detail = (
            f"The piece must be seen {distance:.2f} m off, and the range is {nearest.lidar.range[1]:g} m."
        )
        return [
            Fault(
                "scanner range",
                detail,
                [f"Use a lidar that reaches {_up(needed + SPARE):g} m, or go slower."],
            )
        ]
    looks = np.r_[places[:: max(len(places) // 12, 1)], far]
    for place in looks[::-1]:
        if not any(sight.faces(place) for sight in sights):
            detail = f"No lidar sees the piece at x = {place.real:.2f}, y = {place.imag:.2f} m."
            advice = "Add a lidar and a source that see that side from near by, or allow no such motion."
            if any(abs(place - sight.mount) - PIECE_RADIUS < sight.lidar.range[0] for sight in sights):
                detail += " It is nearer than a lidar's range begins."
            return [Fault("blind side", detail, [advice])]
    beams = min(sum(max(len(sight.rays(place)[0]) - 1, 0) // RAYS for sight in sights) for place in looks)
    wanted = zone.min_points if zone else 1
    if beams >= ground.worst.beams_for(wanted):
        return []
    detail = f"At {distance:.2f} m the piece may be hit by only {beams} beams, and min_points is {wanted}."
    if enough := [
        points for points in range(1, min(wanted, beams + 1)) if ground.worst.beams_for(points) <= beams
    ]:
        return [Fault("min_points out of reach", detail, points=enough[-1])]
    step = math.degrees(2 * PIECE_RADIUS / distance / ground.worst.beams_for(1))
    advice = (
        f"Use a lidar whose beams are at most {math.floor(step * 95) / 100 or step:.2g}° apart, or go slower."
    )
    return [Fault("beams too far apart", detail, [advice], points=1 if wanted > 1 else None)]


def changes(faults: list[Fault], ground: ProvingGround, envelope: Envelope) -> list[dict[str, Any]]:
    """Return the monitor's parameters that mend each fault. Faults of one zone share one change."""
    merged: dict[object, dict[str, Any]] = {}
    for fault in faults:
        if (fault.zone, fault.shape) not in merged:
            alike = [each for each in faults if each.zone is fault.zone]
            rooms = [each.room for each in alike if each.shape is fault.shape and each.room is not None]
            change = _reshaped(fault, np.concatenate(rooms), ground, envelope) if rooms else {}
            if fault.zone and (points := min((each.points for each in alike if each.points), default=0)):
                humble = fault.zone.settings.max_points is not None
                change[f"{fault.zone.name}.{'max' if humble else 'min'}_points"] = points - humble
            merged[fault.zone, fault.shape] = change
    return [merged[fault.zone, fault.shape] for fault in faults]


def _reshaped(fault: Fault, room: Points, ground: ProvingGround, envelope: Envelope) -> dict[str, Any]:
    zone, shape = fault.zone, fault.shape
    if shape and not shape.corners:
        return {f"{shape.name}.radius": _up(np.abs(room).max() + SPARE)}
    left, low, right, high = shapely.total_bounds([shape.outline if shape else ground.body]).tolist()
    back, front = -_up(max(-left, SPARE - room.real.min())), _up(max(right, SPARE + room.real.max()))
    low, high = -_up(max(-low, SPARE - room.imag.min())), _up(max(high, SPARE + room.imag.max()))
    points = json.dumps([[front, high], [front, low], [back, low], [back, high]])
    if shape:
        return {f"{shape.name}.points": points}
    if not zone:
        keys = {"type": "polygon", "action_type": "stop", "min_points": 1, "points": points}
        listed = {"polygons": [*ground.setup.monitor.settings.polygons, NEW_ZONE]}
        return listed | {f"{NEW_ZONE}.{key}": value for key, value in keys.items()}
    fastest, sharpest = (max(map(abs, limits)) for limits in envelope)
    bounds = {"linear_min": -fastest, "linear_max": fastest, "theta_min": -sharpest, "theta_max": sharpest}
    listed = {f"{zone.name}.velocity_polygons": [*(zone.settings.velocity_polygons or ()), NEW_BAND]}
    return listed | {
        f"{zone.name}.{NEW_BAND}.{key}": value for key, value in ({"points": points} | bounds).items()
    }


def _up(metres: float) -> float:
    """Round up to a centimetre."""
    return math.ceil(round(metres * 100, 6)) / 100
