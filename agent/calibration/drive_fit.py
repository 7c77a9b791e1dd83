"""Fits both kinds of drive to straight stops, turning ones or both, and picks one."""

import math
from typing import NamedTuple

import numpy as np

from brakelab.agent.calibration.brake_fit import BrakeFit, fit_drives, fit_skid
from brakelab.agent.calibration.drive_kind import CLEARLY, choose_drive, least_torque
from brakelab.agent.calibration.reverse_fit import REVERSE_RAMP, reverse_ramp
from brakelab.agent.calibration.scatter import Scatter, turning_scatter
from brakelab.agent.calibration.turn_fit import TURN_RAMP, Turns, finish, fit_turns
from brakelab.agent.calibration.value_search import EXACT
from brakelab.common.arrays import Floats
from brakelab.learning import Stops
from brakelab.learning.stops.turning_columns import TurningStops
from brakelab.sim import Simulator

SIMILAR = 1.5  # times the best brake's squared misses on straight stops: a skid within that is tried in turns
SAME_LENGTH = 0.01  # m between the mean distance and the mean pose: any more may be a sensor's bias
CAPPED = (
    " brake.torque is the least that the stops took, so they err long under more load. "
    "Raise it if you know the motors' limit."
)


class DriveFit(NamedTuple):
    """The chosen `fit`, the `motor`'s keys that were not fitted, why it was chosen, and turns' scatter."""

    fit: BrakeFit
    motor: dict[str, float]
    reason: str
    in_turns: Scatter
    misshapen: bool = False  # it does not turn as the real robot does


def fit_drive(base: Simulator, straight: Stops | None, turning: TurningStops | None) -> DriveFit:
    """Fit the brake to the `straight` stops if there are any, since the body's shape cannot mislead those."""
    every = straight.turning if straight else turning
    planar = every and every.where(every.sideways_speed == 0)
    reverse = reverse_ramp(planar, or_firmer=not straight) if planar else None
    if straight:
        speed, distance = straight.speed, straight.distance
    else:
        assert turning
        speed, distance = as_if_straight(turning, base.body.kinematics.track)
    brake, ramp, allowed = fit_drives(base, speed, distance, unbiased=not straight or _poses_agree(straight))
    skid = fit_skid(base, speed, distance) if turning else None
    if reverse:  # a first guess, which the turning stops refine
        brake = brake.with_key(REVERSE_RAMP, reverse)
        ramp, skid = (each and each.with_key(REVERSE_RAMP, reverse) for each in (ramp, skid))
    allowed = allowed or not straight  # lengths guessed from turns are too rough to rule a ramp out
    kind = choose_drive(base, straight, ramp if allowed else None)
    fit, turns, scatter, misshapen = ramp if ramp and kind.ramps else brake, None, Scatter(), False
    if turning:
        turns, whole = Turns(base, turning), not straight
        braking = brake, fit_turns(turns, brake, whole=whole)
        if skid and (whole or _squares(skid, distance) < SIMILAR * _squares(brake, distance)):
            skidding = skid, fit_turns(turns, skid, whole=whole)
            braking = skidding if CLEARLY * skidding[1].variance < braking[1].variance else braking
        drives = {False: braking, True: (ramp, fit_turns(turns, ramp, whole=whole)) if ramp else braking}
        in_turns = drives[True][1].variance / braking[1].variance
        if ramp and not allowed:  # a few straight stops may speak against it by chance
            allowed = in_turns * _squares(ramp, distance) < _squares(brake, distance) / CLEARLY
        shown = choose_drive(base, straight, ramp if allowed else None, in_turns)
        fit, slopes = finish(turns, *drives[shown.ramps])
        if not (misshapen := slopes.misshapen(turns)):
            kind = shown
        elif straight:  # turns that the base robot cannot repeat say nothing of its drive
            fit, turns = ramp if ramp and kind.ramps else brake, None
        else:
            fit, slopes = finish(turns, *drives[kind.ramps])
        scatter = turning_scatter(fit, slopes, whole=whole) if turns else scatter

    motor, reason = {key: value for key, value in fit.fixed.items() if math.isfinite(value)}, kind.reason
    if kind.shown_up_to is not None:
        values = {TURN_RAMP: math.nan} | fit.values
        if torque := least_torque(base, values, kind.shown_up_to, float(speed.max()), turns):
            motor, reason = {"brake.torque": torque}, reason + CAPPED
    return DriveFit(fit, motor, reason, scatter, misshapen)


def _poses_agree(stops: Stops) -> bool:
    """Whether the distances are those of the poses. An offset then is no sensor's, and turns have it too."""
    every = stops.turning
    if every is None or not (chosen := every.straight & every.ended).any():
        return False
    return bool(abs(every.end[chosen, 0].mean() - stops.distance.mean()) < SAME_LENGTH)


def _squares(fit: BrakeFit, distance: Floats) -> float:
    return float(np.sum((fit.distances - distance) ** 2 + EXACT**2))


def as_if_straight(stops: TurningStops, track: float) -> tuple[Floats, Floats]:
    """Return about how fast (m/s) and how far (m) the outer wheels went, for a first guess."""
    lever, speed = track / 2, abs(stops.speed) + abs(stops.sideways_speed)
    return speed + abs(stops.turn_rate) * lever, stops.length + abs(stops.end[:, 2]) * lever
