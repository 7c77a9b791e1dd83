"""How a stop began, where noise leaves that in doubt: how early it may have, and from how low a speed."""

from dataclasses import replace
from math import log10, sqrt
from typing import NamedTuple

from brakelab.learning.logs.change_points import TIMING_ERROR, Start, fit_start
from brakelab.learning.logs.findings import NoTestError
from brakelab.learning.logs.flaws import ALREADY_SLOWING
from brakelab.learning.logs.instruments import Sensors
from brakelab.learning.logs.onsets import Onset
from brakelab.learning.logs.tracks import EXACT, LEAD, RIPPLE, SETTLE, SensorTrack

# Chances that braking began before the command. `PERHAPS` puts a stop in doubt (`LIKELY` if only a speed was
# logged), and `SURELY` rejects it. Lower ones let fewer early stops pass, and cost more sound ones.
PERHAPS, LIKELY, SURELY = 0.1, 0.5, 0.98
HARDLY = 0.03  # of the first: here `HIDDEN_DELAY` begins to count, and at ten times this it counts in full
HIDDEN_DELAY = 0.2  # s that are allowed from a cause that was not recorded to the braking


class Beginning(NamedTuple):
    """The `earliest` time (s) at which a stop may have begun, and its likely and `slowest` speed (m/s)."""

    earliest: float
    speed: float
    slowest: float
    in_doubt: bool  # braking may well have begun before the command

    @property
    def stretch(self) -> float:
        """Had the slowest speed made this stop, the likely one would need so many times the room."""
        return max(self.speed / self.slowest, 1.0) ** 2


def beginning(
    sensors: Sensors,
    track: SensorTrack,
    onset: Onset,
    arrival: float,
    pace: float,
    rolled: float,
    slid: float,
) -> Beginning:
    """Judge a stop from about `pace` (m/s) that `rolled` and `slid` (m). Refuse one that began early."""
    known = onset.moment if sensors.log.messages else onset.earliest  # the zero came no sooner
    start = _fit(track, onset, known, arrival, pace, rolled)
    by_speed, noisy = track.readings is not None, track.noise > EXACT
    if by_speed and track.approach(onset.earliest)[1] > RIPPLE / 4:  # so it was not braking
        start = replace(start, early=0.0, clearly_early=0.0)
    settled = noisy and start.steady > LIKELY and start.earliest > known
    witnesses = () if settled else filter(None, (track, sensors.wheels))
    braking = pace**2 / (2 * max(rolled + slid, track.tolerance))
    if start.clearly_early > SURELY or any(each.is_slowing(known, braking) for each in witnesses):
        raise NoTestError(ALREADY_SLOWING)
    if start.early > HARDLY * PERHAPS or start.slowest < 0.97 * start.speed:
        start = _with_odometry(start, sensors.finer_than(track), track, onset, known, arrival)

    # A logged speed is rounded and late, so it looks like early braking more often than a pose does.
    doubt, earliest = start.early / (LIKELY if by_speed else PERHAPS), onset.earliest
    if doubt > HARDLY:
        earliest = min(earliest, start.earliest - HIDDEN_DELAY * min(log10(doubt / HARDLY), 1))
    speed = min(pace + track.speed_noise, start.speed) if noisy else pace
    slowest = track.slowest(onset.earliest) if by_speed else start.slowest if noisy else pace
    if slowest < speed / 2:
        raise NoTestError("the log is too noisy to show the speed: drive steadily for longer, or faster")
    return Beginning(earliest, speed, slowest, doubt > 1)


def _fit(track: SensorTrack, onset: Onset, known: float, arrival: float, pace: float, rolled: float) -> Start:
    slack, latest = onset.moment - known, -TIMING_ERROR / 3
    # A table's zero may have come later than midway between two rows, and noise blurs the braking.
    by_fine_speed = track.readings is not None and slack < TIMING_ERROR and track.reading_noise(known) > EXACT
    if track.noise > EXACT or by_fine_speed:
        latest = slack + TIMING_ERROR / 2
    return fit_start(track, known, arrival, pace, rolled + pace * slack, latest)


def _with_odometry(
    start: Start, odometry: SensorTrack | None, pose: SensorTrack, onset: Onset, known: float, arrival: float
) -> Start:
    """Let the odometry settle what a pose's noise hides. Wheels skid only once they brake.

    Only the shape of its track counts, since its scale may be wrong.
    """
    steady = onset.earliest - 2 * LEAD, onset.earliest
    if not (odometry and odometry.covers(steady[0], arrival) and pose.covers(*steady)):
        return start
    rest, pace = odometry.rest(steady[1], min(onset.end, arrival + SETTLE)), odometry.approach(steady[1])[0]
    if not rest or min(pace, usual := odometry.mean_speed(*steady)) <= odometry.creep:
        return start
    seen = _fit(odometry, onset, known, rest[0], pace, odometry.distance(onset.moment, *rest))
    least = pose.mean_speed(*steady) - 3 * sqrt(2) * pose.noise / (2 * LEAD)
    start = replace(start, slowest=max(start.slowest, least * seen.slowest / usual))
    # Odometry that is stamped late would show the braking late, so it never overrules a pose that is sure.
    return start if start.early > SURELY else replace(start, early=seen.early, earliest=seen.earliest)
