"""How far a robot slid past its wheels in a stop, by a localiser whose corrections may be few and late.

Interpolating between corrections would move part of a skid to before the command. So a stop takes all that
changes between the last correction before it and the first that saw the robot at rest.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import as_pairs, as_points
from brakelab.learning.logs.onsets import Onset
from brakelab.learning.logs.tracks import LEAD, STILL, SensorTrack, along
from brakelab.learning.recordings.signals import ARM, Corrections

REACH = 1.0  # m of driving within which a localiser that waits for the wheels has caught up
DELAY = 0.3  # s from a scan to its correction: a correction so soon after rest may be from before it
DRIFT = 0.005  # m: a localiser whose corrections are smaller updates all the time, and not in steps
JUMP = 0.03  # m: a larger correction is more than noise


@dataclass(frozen=True)
class Slip:
    """The best and the longer reading (m). It is `complete` if a correction saw the robot at rest."""

    distance: float = 0.0
    upper: float = 0.0
    complete: bool = False
    independent: bool = False  # the localiser owes nothing to the wheels
    sliding_on: bool = False
    skidded: bool = False  # by more than the localiser's noise
    time: Floats = field(default_factory=lambda: np.zeros(1))
    so_far: Floats = field(default_factory=lambda: np.zeros(1))
    moves: Floats = field(default_factory=lambda: np.zeros((1, 3)))  # x, y and heading, up to the one at rest
    true_share: float = 1.0  # of the turn that the odometry shows

    def at(self, times: Floats) -> Floats:
        """Return the slip (m) that the corrections had shown by some times."""
        return np.asarray(self.so_far[np.maximum(np.searchsorted(self.time, times, "right") - 1, 0)])


class Localiser:
    """Corrections of the odometry's track."""

    def __init__(self, corrections: Corrections, odometry: SensorTrack) -> None:
        self.corrections, self.odometry = corrections, odometry
        # Coarse steps, without those at rest, do not add up the noise.
        self.ticks = odometry.time[:: max(1, round(DELAY / 3 / odometry.interval))]
        steps = np.linalg.norm(np.diff(odometry.at(self.ticks), axis=0), axis=1)
        self.driven = np.append(0.0, np.cumsum(steps * (steps > 3 * odometry.tolerance)))
        self.jump_while_driving = self._largest_jump_while_driving()

    def slip(self, onset: Onset, arrival: float, place: Floats, following: float, *, turning: bool) -> Slip:
        """Return the slip of a stop whose wheels rest at `arrival` and `place`, up to the `following` one.

        It counts along the way, or in a turn in any direction.
        """
        time, fresh = self.corrections.time, self.corrections.fresh
        before = int(np.searchsorted(time, onset.earliest, "right")) - 1
        if before < 0:
            return Slip()
        first = max(int(np.searchsorted(time, self._after_driving(onset.earliest, -REACH / 2))) - 1, 0)
        first = min(first, before)
        horizon = min(following, max(onset.end, self._after_driving(arrival, REACH)))
        near = slice(first, max(int(np.searchsorted(time, horizon, "right")), before + 1))
        moves = self._moves(near, before, place)
        ahead = (place - self.odometry.at([onset.earliest - LEAD])[0])[:2]
        slips = np.linalg.norm(moves * [1, 1, ARM], axis=1) if turning else along(moves[:, :2], ahead)
        # What the localiser changed on the approach, it may also have changed in the stop.
        scatter = float(np.ptp(slips[: before - first + 1]))
        slips, time, fresh = slips[before - first :], time[before : near.stop], fresh[before : near.stop]

        standing = int(np.searchsorted(time, onset.end, "right")) - 1
        earlier = max(int(np.searchsorted(time, time[standing] - STILL, "right")) - 1, 0)
        at_rest = time[fresh & (time > arrival) & (time <= onset.end)]
        # One correction just after the wheels stop may have been on its way since they rolled.
        delay = DELAY if self.jump_while_driving and at_rest.size == 1 else 0.0
        watched = bool((at_rest > arrival + delay).any()) and not self._waits_for_wheels
        settled = time[earlier] > arrival and slips[standing] - slips[earlier] < max(2 * scatter, 1e-3)
        settled |= time[earlier] > arrival + 2 * LEAD and slips[standing] - slips[earlier] < JUMP
        later = np.flatnonzero(fresh & (time > onset.end))
        last = int(later[0]) if later.size else standing
        if watched and settled:  # later corrections would only add the drift of the next drive
            slips, time = slips[: last + 1], time[: last + 1]
        return Slip(
            distance=max(float(slips[last]), 0.0),
            upper=float(slips.max()) + scatter,
            complete=bool(watched and settled) or later.size > 0,
            independent=self.corrections.independent,
            sliding_on=bool(watched and not settled and (at_rest.size > 2 or not later.size)),
            skidded=bool(slips[last] > JUMP + scatter),
            time=time,
            so_far=slips,
            moves=moves[before - first :][: last + 1],
        )

    def true_share(self, moment: float, heading: SensorTrack) -> float:
        """Return the share of the odometry's turn before a moment that the robot made: tyres scrub."""
        time = self.corrections.time
        first, last = time.searchsorted([moment - 4 * LEAD, moment], "right")
        seen = first + np.flatnonzero(self.corrections.fresh[first:last])
        turned = float(np.diff(heading.at(time[seen[[0, -1]]])[:, 0])[0]) / ARM if seen.size else 0.0
        if abs(turned) < 0.3:  # rad: too little to tell from the localiser's noise
            return 1.0
        return 1 + float(np.diff(np.unwrap(np.angle(self.corrections.turn[seen]))).sum()) / turned

    def _moves(self, near: slice, before: int, place: Floats) -> Floats:
        """Return x, y (m) and heading by which each correction moves a place from where `before` had it."""
        turn, shift = self.corrections.turn, self.corrections.shift
        moved = (turn[near] - turn[before]) * complex(*place[:2]) + shift[near] - shift[before]
        turned = np.unwrap(np.angle(turn[near] / turn[before]))
        return np.column_stack([as_pairs(moved / turn[before]), turned])

    def _after_driving(self, moment: float, way: float) -> float:
        """Return the time at which the wheels had rolled `way` metres more than at a moment."""
        index = int(np.searchsorted(self.driven, np.interp(moment, self.ticks, self.driven) + way))
        return float(self.ticks[index]) if index < len(self.ticks) else np.inf

    @cached_property
    def _waits_for_wheels(self) -> bool:
        """Whether the corrections come in steps while the robot drives, and pause while it stands."""
        pauses = np.diff(self.corrections.time[self.corrections.fresh])
        return self.jump_while_driving > DRIFT and bool(pauses.max() > 2 * np.quantile(pauses, 0.25) + DELAY)

    def _largest_jump_while_driving(self) -> float:
        """Return the most (m) that one correction moves the robot while its wheels keep up their speed."""
        time, turn, shift = self.corrections.time[1:], self.corrections.turn, self.corrections.shift
        jumps = np.abs(np.diff(turn) * as_points(self.odometry.at(time)[:, :2]) + np.diff(shift))
        driven = [np.interp(time + step * DELAY, self.ticks, self.driven) for step in (-1, 0, 1)]
        before, after = np.diff(driven, axis=0)
        return float(jumps[(before > 0) & (after > 0.9 * before)].max(initial=0.0))
