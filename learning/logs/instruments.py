"""The tracks in one log, and what they show together: whether the robot turns, and which way it drives."""

from functools import cached_property

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.learning.logs.findings import NoTestError
from brakelab.learning.logs.flaws import echoes
from brakelab.learning.logs.onsets import Onset
from brakelab.learning.logs.slips import Localiser, Slip
from brakelab.learning.logs.tracks import EXACT, LEAD, SETTLE, SensorTrack
from brakelab.learning.logs.turns import Unrolled, Way
from brakelab.learning.recordings.signals import ARM, Log

STRAIGHT = np.radians(15)  # the most that a straight stop turns, with its approach
WOBBLE = np.radians(3)  # the most that it turns unasked, where the log does not say what was asked
SLOWEST_TURN = 0.05  # rad/s: a gentler turn is the wander of a robot that drives straight


class Sensors:
    """`track` is the best record of where the robot was, and `wheels` a second opinion, if there is one."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.rolling = wheels = SensorTrack.from_wheels(log.wheels) if log.wheels else None
        # The odometry's position comes before its speed, which drivers often smooth.
        place = log.pose or log.odometry
        track = SensorTrack.from_pose(place) if place else wheels
        assert track  # a log has one or the other
        self.track, self.wheels = track, wheels if place else None
        self.localiser = Localiser(log.corrections, track) if log.corrections else None
        self.unrolled = None
        # A heading that never changes was not filled in, or belongs to straight stops, which need none.
        heading, sideways = log.heading, log.sideways_command
        if place and place.values.shape[1] > 1 and heading and (np.ptp(heading.values) or sideways):
            self.unrolled = Unrolled(place, heading, sideways)
        self.asked, self.turned = (
            SensorTrack.from_wheels(rate) if rate else None for rate in (log.turn_command, log.turn_rate)
        )

    @cached_property
    def echoes_command(self) -> bool:
        """Whether the odometry merely repeats either part of the command, as in open-loop control."""
        turn = self.log.turn_command
        return echoes(self.log.command.without(turn, ARM), self.rolling or self.track) or bool(
            turn and self.turned and echoes(turn, self.turned)
        )

    def finer_than(self, track: SensorTrack) -> SensorTrack | None:
        """Return the odometry as a track of the same kind as one of the pose, if it is much less noisy."""
        if not (self.log.pose and self.log.odometry) or track.noise <= EXACT:
            return None
        odometry = self._odometry if track is self.track else self._unrolled_odometry
        return odometry if odometry and odometry.noise < track.noise / 2 else None

    @cached_property
    def _odometry(self) -> SensorTrack | None:
        return SensorTrack.from_pose(self.log.odometry) if self.log.odometry else None

    @cached_property
    def _unrolled_odometry(self) -> SensorTrack | None:
        place, heading = self.log.odometry, self.log.odometry_heading
        return Unrolled(place, heading, self.log.sideways_command).track if place and heading else None

    def turns(self, unrolled: Unrolled, onset: Onset, until: float) -> bool:
        """Say whether a stop that is over by some time must be measured as a turn."""
        start = onset.earliest
        if unrolled.round.gap(start - LEAD, start) or not unrolled.turned(start - LEAD, until) > 0:
            return False
        rest = unrolled.track.rest(start, until)
        turned = unrolled.turned(start - LEAD, rest[0] if rest else until)
        meant = (
            self.asked.mean_speed(start - LEAD, start) > SLOWEST_TURN / 2 if self.asked else turned > WOBBLE
        )
        return bool(turned > STRAIGHT or (meant and abs(unrolled.rates(start)[1]) > SLOWEST_TURN))

    def refuse_blind_turn(self, onset: Onset, arrival: float, place: Floats) -> None:
        """Refuse a stop that the heading does not show as a turn, if something else does."""
        turned = self.track.bend(onset.earliest, place)
        if rates := self.turned or (None if self.unrolled else self.asked):
            turned = max(turned, float(np.ptp(rates.at([onset.earliest - LEAD, arrival]))))
        if turned > STRAIGHT:
            lack = (
                "the pose's heading does not show it"
                if self.unrolled
                else "only a pose with x, y and a heading can measure that"
            )
            raise NoTestError(
                f"the robot turned by about {np.degrees(turned):.0f}° around the stop, and {lack}"
            )

    def straight_way(self, onset: Onset, arrival: float, slip: Slip, facing: float) -> Way | None:
        """Return the way of a straight stop, which may still veer, if the heading shows it."""
        unrolled, start = self.unrolled, onset.earliest
        if not unrolled or unrolled.track.gap(start - LEAD, arrival) or unrolled.moves_sideways(start):
            return None
        rest = unrolled.track.rest(start, min(onset.end, arrival + SETTLE))
        return unrolled.way(onset.moment, *rest, slip, facing) if rest else None

    def directions(self, onset: Onset) -> tuple[float, float]:
        """Return the sign of the speed, and -1 if the heading points the other way, else 1.

        Any one of the command, the wheels and the heading may be unsigned or turned round, so they vote.
        """
        span = np.array([onset.earliest - LEAD, onset.earliest])
        witnesses = self.rolling, self.unrolled.ahead if self.unrolled else None
        rolled, faced = (
            float(np.sign(np.diff(each.at(span)[:, 0])[0])) if each else 0.0 for each in witnesses
        )
        direction = float(
            np.sign((0.9 if self._reverses_unsigned else 1.1) * onset.direction + rolled + faced)
        )
        return direction, direction * faced or 1.0

    @cached_property
    def _reverses_unsigned(self) -> bool:
        """Whether the command is never negative, though the robot obeys it both forward and backward."""
        command = self.log.command
        if not self.unrolled or command.values.min() < 0:
            return False
        way = np.append(
            0, np.cumsum(np.diff(self.unrolled.ahead.at(command.time)[:, 0]) * (command.values[:-1] > 0))
        )
        return bool((way - np.minimum.accumulate(way)).max() > 0.3)  # m
