"""The change to the monitor's stop zones that would let the argument hold."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from brakelab.agent.audit.argument import Argument, Case
from brakelab.agent.audit.cells import limits_of
from brakelab.agent.audit.remedies.bands import following_zone
from brakelab.agent.audit.remedies.causes import fewest_beams, guard_of
from brakelab.agent.audit.sight import PIECE_RADIUS
from brakelab.common.geometry import Points, Pose
from brakelab.ros.nav2.zones import Shape, Zone

NEW_BAND = "added"
SPARE = 0.01  # m added to a zone that is proposed, for the pieces between those that were tried
OUTLINE_RAYS = 5  # enough to show how far a piece's points reach


def changes(argument: Argument, cases: Sequence[Case]) -> list[dict[str, Any]]:
    """Return the monitor's parameters that mend each case. Cases of one shape share one change."""
    if not argument.guards:
        return [following_zone(argument)] * len(cases) if cases else []
    guards = {
        case: (zone := guard_of(argument, case), case.cell.shapes[zone] if zone else None) for case in cases
    }
    beams = {case: fewest_beams(argument, case, zone, case.places) for case, (zone, _) in guards.items()}
    found = {}
    for zone, shape in set(guards.values()):
        rooms = [
            _room(argument, case)
            for case, guard in guards.items()
            if guard == (zone, shape) and len(case.unnoticed)
        ]
        room = np.concatenate([*rooms, np.empty(0, complex)])
        change = (
            _reshaped(argument, zone, shape, room)
            if len(room) and not (shape and shape.holds(room).all())
            else {}
        )
        fewest = min(beams[case] for case, (each, _) in guards.items() if each is zone)
        if zone and fewest and argument.sight.beams_for(zone.min_points) > fewest:
            enough = (points for points in range(1, fewest + 1) if argument.sight.beams_for(points) <= fewest)
            change[f"{zone.name}.min_points"] = max(enough, default=1)
        found[zone, shape] = argument.setup.spelled(change)
    return [found[guards[case]] for case in cases]


def _room(argument: Argument, case: Case) -> Points:
    """Return every point that the monitor may get from a piece in a case's sweep."""
    found = [
        points.ravel()
        for name, pasts in case.sweep.pasts.items()
        for past in pasts.tolist()
        for points in argument.sight.points(name, case.places, Pose(*past), OUTLINE_RAYS)
    ]
    room = np.concatenate([*found, (case.places[:, None] + PIECE_RADIUS * 1j ** np.arange(4)).ravel()])
    return np.asarray(room[~np.isnan(room)])


def _reshaped(argument: Argument, zone: Zone | None, shape: Shape | None, room: Points) -> dict[str, Any]:
    if shape and not shape.corners:
        return {f"{shape.name}.radius": _up(np.abs(room).max() + SPARE)}
    left, low, right, high = (shape.outline if shape else argument.body).bounds
    back, front = -_up(max(-left, SPARE - room.real.min())), _up(max(right, SPARE + room.real.max()))
    low, high = -_up(max(-low, SPARE - room.imag.min())), _up(max(high, SPARE + room.imag.max()))
    points = [(front, high), (front, low), (back, low), (back, high)]
    if shape:
        return {f"{shape.name}.points": points}
    assert zone
    hardest = limits_of(argument.setup).hardest
    fastest, sharpest = (
        _up(abs(hardest.velocity)) if hardest.sideways else abs(hardest.ahead),
        abs(hardest.turn),
    )
    bounds = {"linear_min": -fastest, "linear_max": fastest, "theta_min": -sharpest, "theta_max": sharpest}
    listed = {f"{zone.name}.velocity_polygons": [*(zone.settings.velocity_polygons or ()), NEW_BAND]}
    return listed | {
        f"{zone.name}.{NEW_BAND}.{key}": value for key, value in ({"points": points} | bounds).items()
    }


def _up(metres: float) -> float:
    """Round up to a centimetre."""
    return math.ceil(round(metres * 100, 6)) / 100
