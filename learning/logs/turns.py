"""Stops in a turn, from a pose with a heading.

Each step is taken in the robot's own frame: so far ahead, so far to the left, and so far round. Added up,
these unroll a steady turn into a straight line, on which a stop is found like any other.
"""

from dataclasses import dataclass

import numpy as np

from brakelab.common.arrays import Floats, Mask
from brakelab.common.geometry import Points, Pose, as_pairs, as_points, composed
from brakelab.learning.logs.slips import Slip
from brakelab.learning.logs.tracks import CHORD, LEAD, SETTLE, SensorTrack
from brakelab.learning.recordings.signals import ARM, FASTEST_TURN, Signal, longest_pause

FLIP = 0.5  # rad: a heading that jumps by more than this, beyond any turn, is a tracker's mistake
RESET = 0.5  # m between two poses: more than a robot drives, or than its markers lie apart
MOST_CHORDS = 32  # that measure a path: more follow a bend more closely, but add up more noise


@dataclass(frozen=True)
class Way:
    """Poses (rows of x, y and heading) from the command to rest, in the robot's frame at the command."""

    poses: Floats
    length: float  # m that the origin travels
    milestones: Floats  # the poses after each quarter of the way


class Unrolled:
    """A pose's `track` of three axes (m): ahead, to the left, and its heading times `ARM`."""

    def __init__(self, place: Signal, heading: Signal, sideways: Signal | None = None) -> None:
        # Where the heading was lost for long, the track has a gap too.
        later = np.clip(heading.time.searchsorted(place.time), 1, len(heading.time) - 1)
        known = np.diff(heading.time)[later - 1] <= longest_pause(heading.interval())
        known &= np.abs(place.time - np.clip(place.time, *heading.time[[0, -1]])) <= heading.interval()
        known[[0, -1]] = True
        time, path = place.time[known], place.values[known, :2]
        angle = np.interp(time, heading.time, _without_flips(heading, place))
        # Only where the robot was not told to go sideways, now or lately, does its way show its front.
        crabbed = np.cumsum(sideways.held(time) != 0 if sideways else np.zeros(len(time)))
        ahead = crabbed == np.interp(time - SETTLE, time, crabbed, left=0)
        angle += _offset(time, as_points(path), angle, ahead)
        self.first = float(angle[0])
        points = _unroll(np.column_stack([path, angle]))
        self.track, self.ahead, self.left, self.round = (
            SensorTrack.from_pose(Signal(place.name, time, axes)) for axes in (points, *np.hsplit(points, 3))
        )

    def turned(self, start: float, end: float) -> float:
        """Return the angle (rad) that the headings between two times surely span."""
        return float(np.ptp(self.round.points[self.round.around(start, end)]) - 6 * self.round.noise) / ARM

    def rates(self, moment: float) -> tuple[float, float]:
        """Return the speed ahead (m/s) and the turn rate (rad/s). What noise may explain is 0."""
        return self.ahead.velocity(moment), self.round.velocity(moment) / ARM

    def moves_sideways(self, moment: float) -> bool:
        """Say whether the robot moves across its heading by more than a turn explains."""
        ahead, left, turn = np.abs(np.diff(self.track.at([moment - LEAD, moment]), axis=0))[0]
        return bool(left > 0.5 * ahead + 1.5 * turn + 3 * self.left.tolerance)

    def way(self, start: float, arrival: float, rest: Floats, slip: Slip, facing: float) -> Way:
        """Follow a stop from a time to the point of `rest`. `facing` is -1 if the heading points backward."""
        samples, slid = self.track.time[self.track.around(start, arrival)], slip.time[: len(slip.moves)]
        later = np.unique([*samples[samples < arrival], arrival, *slid])
        time = np.array([start, *later[later > start], max(start, later[-1])])
        points = np.where((time >= arrival)[:, None], rest, self.track.at(np.minimum(time, arrival)))
        points[0] = self._smoothed(start)
        poses = _roll_up(points * [1, 1, slip.true_share])
        if len(slid) > 1:
            latest = slid.searchsorted(time, "right") - 1
            latest[0] = 0
            seen, moves = latest > 0, slip.moves[latest]
            rolled = _roll_up(points)
            # The moves are those of the place of rest, in the odometry's frame.
            moved = as_points(moves[:, :2]) * np.exp(-1j * (self.first + points[0, 2] / ARM))
            moved += (np.exp(1j * moves[:, 2]) - 1) * as_points(rolled[:, :2] - rolled[-1, :2])
            corrected = rolled + np.column_stack([as_pairs(moved), moves[:, 2]])
            drift = self._drift(min(float(slid[0]), start), start, slip.true_share)
            poses[seen] = composed(np.array(drift.inverse()), corrected[seen])
        noise = max(self.ahead.noise, self.left.noise, (slip.upper - slip.distance) / 4)
        return _resampled(_unroll(poses * [facing, facing, 1]), noise)

    def _drift(self, since: float, start: float, share: float) -> Pose:
        """Return where the robot is at a stop's `start`, as seen from where odometry has it: tyres scrub."""
        points = self.track.at(np.linspace(since, start, MOST_CHORDS))
        return Pose(*_roll_up(points * [1, 1, share])[-1]).relative_to(Pose(*_roll_up(points)[-1]))

    def _smoothed(self, moment: float) -> Floats:
        """Return the point at a moment from the line of the approach, where that is within the noise."""
        seen = self.track.at([moment])[0]
        near = slice(*self.track.time.searchsorted([moment - LEAD, moment + 1e-9]))
        if near.stop - near.start < 3:
            return np.asarray(seen)
        fitted = np.polyfit(self.track.time[near] - moment, self.track.points[near], 1)[1]
        noises = np.array([axis.noise for axis in (self.ahead, self.left, self.round)])
        return np.asarray(np.where(np.abs(fitted - seen) < 3 * noises, fitted, seen))


def straight_way(distance: float) -> Way:
    """Return the way of a stop whose heading is not known. `distance` (m) is negative in reverse."""
    poses = np.outer(np.linspace(0, distance, 5), [1, 0, 0])
    return Way(poses, abs(distance), poses[1:])


def _resampled(points: Floats, noise: float) -> Way:
    """Measure an unrolled way by chords that are too long for noise to add up."""
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    progress = np.append(0.0, np.cumsum(steps))

    def spaced(count: int) -> Floats:
        marks = np.linspace(0, progress[-1], count + 1)
        return np.column_stack([np.interp(marks, progress, axis) for axis in points.T])

    reach = float(np.linalg.norm(points[:, :2], axis=1).max())
    count = int(np.clip(reach / (CHORD * noise + 1e-9), 1, MOST_CHORDS))
    length = max(
        float(np.linalg.norm(np.diff(spaced(count)[:, :2], axis=0), axis=1).sum()), reach - 5 * noise
    )
    poses = _roll_up(fine := spaced(4 * MOST_CHORDS))
    # Quarter the way by the unrolled distance from its start. A sum of steps would add up the noise.
    away = np.maximum.accumulate(np.linalg.norm(fine, axis=1))
    quarters = away.searchsorted(away[-1] * np.array([0.25, 0.5, 0.75]))
    return Way(poses, length, poses[[*quarters, -1]])


def _unroll(poses: Floats) -> Floats:
    """Add up the steps between poses, each as an arc in the robot's own frame."""
    along = np.append(0, np.cumsum(np.diff(as_points(poses[:, :2])) / _chords(poses[:, 2])))
    return np.column_stack([as_pairs(along), ARM * (poses[:, 2] - poses[0, 2])])


def _roll_up(points: Floats) -> Floats:
    """Undo `_unroll`, in the frame of the first point."""
    angle = (points[:, 2] - points[0, 2]) / ARM
    place = np.append(0, np.cumsum(np.diff(as_points(points[:, :2])) * _chords(angle)))
    return np.column_stack([as_pairs(place), angle])


def _chords(angle: Floats) -> Points:
    """Return the chord of an arc of length 1 between each two headings."""
    shrink = np.sinc(np.clip(np.diff(angle) / (2 * np.pi), -0.5, 0.5))
    return np.asarray(shrink * np.exp(0.5j * (angle[1:] + angle[:-1])))


def _without_flips(heading: Signal, place: Signal) -> Floats:
    """Unwrap a heading. Where it jumps, as when a tracker confuses its markers, it goes on as before.

    If the place jumps too, as when the odometry is reset, the whole frame has moved and the jump is kept.
    """
    steps = np.diff(np.unwrap(heading.values))
    flips = np.abs(steps) > FLIP + FASTEST_TURN * np.diff(heading.time)
    before = (place.time.searchsorted(heading.time[:-1][flips], "right") - 1).clip(0)
    after = place.time.searchsorted(heading.time[1:][flips]).clip(max=len(place.time) - 1)
    flips[flips] = np.linalg.norm(place.values[after] - place.values[before], axis=1) < RESET
    steps[flips] = np.append(0.0, steps * ~flips)[:-1][flips]
    return np.asarray(heading.values[0] + np.append(0.0, np.cumsum(steps)))


def _offset(time: Floats, place: Points, angle: Floats, ahead: Mask) -> float:
    """Return the angle (rad, within ±90°) from the heading to the way that the robot drives straight.

    A tracker's markers seldom line up with the robot.
    """
    ticks = np.unique(
        time.searchsorted(np.linspace(time[0], time[-1], min(int(np.ptp(time) / LEAD), len(time)) + 1))
    )
    steps = np.diff(place[ticks]) / _chords(angle[ticks])
    steps *= ahead[ticks[1:]]
    straight = steps[(np.abs(np.diff(angle[ticks])) < 0.1 * np.abs(steps)) & (np.abs(steps) > 0.05)]
    if (sizes := np.abs(straight)).sum() <= 0.5:
        return 0.0
    driven = sizes < 5 * np.median(sizes)  # a longer step may be a jump of the pose
    return float(np.angle((straight[driven] ** 2).sum())) / 2
