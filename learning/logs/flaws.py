"""The checks that tell a brake test from other stops. Each raises a `NoTestError` with its reason."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.learning.logs.change_points import fit_duration, fit_endings
from brakelab.learning.logs.findings import NoTestError
from brakelab.learning.logs.onsets import Onset
from brakelab.learning.logs.tracks import LEAD, SensorTrack
from brakelab.learning.recordings.signals import PLAUSIBLE, Log, Signal

HARDEST_BRAKING = 15.0  # m/s²: more than a tyre can give
OUTPACED = 1.15  # times its command's ramp: a robot that slows for longer is held back by its brake
ALREADY_SLOWING = (
    "the robot was already slowing before the command: record what stopped it, or stamp the commands"
)
ECHO = "the odometry only repeats the command, so it measures nothing: log the encoders, or a tracker's pose"
LOCKED = "the wheels stop dead, which hides a skid: log a pose that is independent of them"
FROZEN = "the pose stops dead: tracking was lost or froze, or the robot hit something"
# A body does not end a stop this many times harder than it was slowing. A lower ratio rejects more brakes
# that grab at the end, and a higher one leaves more for `distance_upper` to cover.
ABRUPT = 4.0
# χ² over the best fit. Higher values lengthen `distance_upper`, and reject fewer stops, frozen or not.
LIKELY_FIT, POSSIBLE_FIT = 6.0, 12.0
SAME_SPEED = 1e-4  # m/s: more than a logger rounds off, and less than an encoder's noise
LONGEST_ECHO = 1.0  # s by which odometry may trail the command that it repeats
ECHOED = 0.95  # of its changes must repeat a command: the rest allows for commands that were not recorded


def refuse_alarm(log: Log, onset: Onset, interval: float) -> None:
    """Refuse a stop that a flag may have begun, as the part before the command would be missing."""
    for alarm in log.alarms:
        first, last = alarm.time.searchsorted([onset.earliest - 2 * LEAD, onset.moment - interval])
        if (np.diff(alarm.values[max(first - 1, 0) : last]) > 0).any():
            raise NoTestError(
                f"'{alarm.name}' turned true before the command: if it stops the robot, give it as "
                "`topics.trigger`"
            )


def refuse_followed_ramp(
    track: SensorTrack, onset: Onset, arrival: float, speed: float, skidding: float
) -> None:
    """Refuse a ramp unless the robot, with `skidding` seconds that its track misses, surely took longer."""
    if not (ramp := onset.ramp):
        return
    # An even ramp's length follows from the spread of the times at which the command drops.
    times, drops = ramp.time[1:], np.maximum(-np.diff(ramp.values), 0)
    spread = np.average((times - np.average(times, weights=drops)) ** 2, weights=drops)
    asked = OUTPACED * sqrt(12 * spread + float(np.median(np.diff(times))) ** 2)
    taken, noise = fit_duration(track, onset.earliest, arrival, speed)
    if taken + skidding < asked:
        raise NoTestError("the command ramps down and the robot keeps up, so the brake was not tested")
    if taken + skidding - 2.5 * noise < asked:
        raise NoTestError("the command ramps down, and the noise hides whether the robot keeps up: step it")


def refuse_dead_stop(
    log: Log, track: SensorTrack, onset: Onset, arrival: float, speeds: Sequence[tuple[SensorTrack, float]]
) -> None:
    """Refuse a stop that ends too abruptly to be the body's. `speeds` (m/s) are by sensor, best first."""
    dead, speed = _stops_dead(track, arrival), speeds[0][1]
    if dead and speed > PLAUSIBLE:
        raise NoTestError(f"no robot stops so soon from {speed:.3g} m/s: check the speed's unit")
    if dead and log.pose:
        raise NoTestError(FROZEN)
    if log.independent:
        return
    # A pose of unknown origin clears the wheels only if it is seen not to lock with them.
    witnesses = speeds[:1] if log.pose else speeds
    if dead or any(speed and sensor.locks(onset.earliest, arrival, speed) for sensor, speed in witnesses):
        raise NoTestError(LOCKED)


def unseen_slides(pose: SensorTrack, onset: Onset, arrival: float, place: Floats) -> Floats:
    """Return how far (m) each likely braking takes the robot past its `place`, had the pose frozen there.

    Refuse a pose that loses the last of its speed far faster than it was slowing, or than tyres allow.
    """
    if not (fits := fit_endings(pose, onset.earliest, arrival, place)):
        return np.zeros(1)
    # The last of the speed must go within the distance left, yet bring the robot there by the next sample.
    slack = 3 * pose.tolerance + 0.001  # m: a hard stop may still creep this far after that sample
    room = np.minimum(fits.left, fits.speed * fits.step - fits.left + slack)
    final = fits.speed**2 / (2 * (np.maximum(room, 0) + pose.tolerance))
    sound = (final < ABRUPT * fits.braking) & (np.maximum(final, fits.braking) < HARDEST_BRAKING)
    if not sound[fits.misfit < POSSIBLE_FIT].any():
        raise NoTestError(FROZEN)
    beyond = fits.speed**2 / (2 * fits.braking) - fits.left - pose.tolerance
    return np.maximum(beyond[fits.misfit < LIKELY_FIT], 0)


def echoes(command: Signal, odometry: SensorTrack) -> bool:
    """Say whether the odometry starts from rest, and only ever changes to a speed that was just commanded."""
    if odometry.readings is None:
        speeds = np.linalg.norm(np.diff(odometry.points, axis=0), axis=1) / np.diff(odometry.time)
    else:
        speeds = np.abs(odometry.readings[1:])
    changes = np.flatnonzero(np.abs(np.diff(speeds)) > SAME_SPEED) + 1
    if not (speeds[changes - 1] < SAME_SPEED).any() or not command.values.any():
        return False
    # Between two positions, even an instant change shows as a mean speed, so the next one counts too.
    width, sizes = 2 if odometry.readings is None else 1, np.abs(command.values)

    def was_commanded(index: int, scale: float) -> bool:
        first, last = command.time.searchsorted(
            odometry.time[index + 1] + np.array([-LONGEST_ECHO, LEAD / 2])
        )
        asked = scale * np.append(sizes[max(first - 1, 0) : last], 0.0)
        return bool(np.abs(speeds[index : index + width, None] - asked).min() <= SAME_SPEED)

    return any(
        np.mean([was_commanded(index, scale) for index in changes[:: 1 + len(changes) // 200]]) > ECHOED
        for scale in (1.0, speeds.max() / sizes.max())  # the command may be in any unit
    )


def refuse_other_speed(track: SensorTrack, wheels: SensorTrack, moment: float, speed: float) -> None:
    """Refuse a `speed` (m/s) by the pose that is far from that of the wheels."""
    if wheels.covers(moment - LEAD / 2, moment):
        rolling = wheels.approach(moment)[0]
        if abs(rolling - speed) > 0.3 * max(rolling, speed) + track.creep + wheels.creep:
            raise NoTestError(
                f"the pose moved at {speed:.3g} m/s and the wheels at {rolling:.3g} m/s: check the units"
            )


def _stops_dead(track: SensorTrack, arrival: float) -> bool:
    """Say whether the track comes to rest more abruptly than a robot on tyres can."""
    spans = track.interval * np.ceil(np.array([0.2, 0.1, 0.05]) / track.interval - 0.01)
    points = track.at(np.append(arrival - spans, arrival))
    covered = np.linalg.norm(points[:-1] - points[-1], axis=1)
    unseen = np.sqrt(4 * track.tolerance / HARDEST_BRAKING)  # s left of the stop when it seems over
    return bool((covered > HARDEST_BRAKING / 2 * (spans + unseen) ** 2 + 3 * track.tolerance).any())
