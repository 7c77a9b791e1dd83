"""A grid of commands, and the stops that speak for each. Right turns are mirrored into left ones."""

from dataclasses import dataclass, replace

import numpy as np

from brakelab.common.arrays import Floats, Integers
from brakelab.common.geometry import arcs, composed
from brakelab.learning.bound.speed_windows import SIGNIFICANCE
from brakelab.learning.stops.turning_columns import STRAIGHT_AHEAD, TurningStops
from brakelab.learning.sweeps.pose_regions import MIRROR, ways_to
from brakelab.learning.sweeps.rounding import round_down

STEERING = 0.1  # rad/s: a turn so gentle that straight stops can stand in for it
SPINNING = 0.01  # m/s: a robot that turns at a lower speed is spinning on the spot
SPEED_STEPS, REVERSE_STEPS, TURN_STEPS = 6, 2, 3  # for scattered commands: more leave fewer stops to each
REPEATED = 0.02  # of the turning stops: a speed or turn rate that so many share is a line of the grid
FARTHEST = 1.25  # times its own speed or turn rate: no stop speaks for a faster command
CLOSE = 0.1  # log distance past the nearest command within which stops count too; twice that if they are few
PLENTY, MOST = 30, 1000  # stops for one command; `PLENTY` of its own need no neighbours
UNKNOWN_SCATTER = 0.2  # of a stop's length, taken where the stops are too few to show theirs
CLEAR = 0.2  # of its length: a stop whose poses are so uncertain has half the weight in the scatter
MOST_SIDEWAYS = 200  # commands; more are scattered, and too few stops speak for each
CHUNK = 20_000  # stops worked on at once


@dataclass(frozen=True)
class Sample:
    """The stops (by `index`) that speak for a command. They are `carried` if any had a milder one."""

    speed: float
    turn_rate: float
    index: Integers
    carried: bool
    sideways: float = 0.0
    asked: float | None = None  # the command's turn rate, if the robot cannot turn so tightly


class CommandGrid:
    """The lines of the grid: `speeds` (m/s) of both signs, and `turn_rates` (rad/s) from 0 up.

    A robot that is told to turn more tightly than its `curvature` (1/m) drives its tightest circle.
    """

    def __init__(self, stops: TurningStops, curvature: float | None = None) -> None:
        self._stops, self._curvature, evidence = stops, curvature, stops.evidence
        spins = abs(stops.speed) < min(SPINNING, 0.02 * abs(stops.speed).max())
        self._speed = speed = np.where(spins & ~stops.straight, 0.0, stops.speed)
        self._turn = turn = np.where(abs(stops.turn_rate) < STRAIGHT_AHEAD, 0.0, abs(stops.turn_rate))
        self._sideways = stops.sideways_speed
        # Each stop is mirrored so that it moves to the left, or else turns to the left.
        self._side = np.where(
            self._sideways != 0, np.sign(self._sideways), np.sign(stops.turn_rate) * (turn > 0)
        )
        self._planar = self._sideways == 0
        turning = ~stops.straight & self._planar
        at_lock = turn >= abs(speed) * curvature * (1 - 1e-9) if curvature else np.zeros(len(turn), bool)
        # Limits that somebody set stay exact, and those that were measured are rounded.
        limit = float if evidence.simulated and not evidence.calibrated else round_down
        ahead, back = (
            _lines(way * speed[turning], limit(float(min((way * speed).max(), evidence.speed_high))), steps)
            for way, steps in ((1, SPEED_STEPS), (-1, REVERSE_STEPS))
        )
        self.speeds = [-each for each in reversed(back)] + [0.0, *ahead]
        # A real robot has to steer, whatever its tests did.
        sharpest = max(
            limit(float(min(turn.max(), stops.real_turn_rate))), STEERING * (not evidence.simulated)
        )
        turns = [each for each in _lines(turn[turning & ~at_lock], sharpest, TURN_STEPS) if each > STEERING]
        self.turn_rates = sorted({0.0, float(min(STEERING, sharpest)), *turns})

    def sample(self, speed: float, turn_rate: float) -> Sample | None:
        """Return the stops of this command, or else those nearest to it. None come near, if unmeasured."""
        if self._curvature and turn_rate > (tightest := abs(speed) * self._curvature):
            found = self.sample(speed, tightest) if speed else None
            return found and replace(found, asked=turn_rate)
        own = np.flatnonzero((self._speed == speed) & (self._turn == turn_rate) & self._planar)
        if len(own) >= PLENTY:
            return Sample(speed, turn_rate, own, False)
        fast_enough = (speed == 0) | (FARTHEST * self._speed * speed >= speed**2)
        sharp_enough = (FARTHEST * self._turn >= turn_rate) | ((self._turn == 0) & (turn_rate <= STEERING))
        index = np.flatnonzero(fast_enough & sharp_enough & self._planar)
        if not len(index):
            return None
        speeds, turns, slow = abs(self._speed[index]), self._turn[index], 0.1 * max(map(abs, self.speeds))
        unlike = abs(np.log((speeds + slow) / (abs(speed) + slow)))
        unlike += abs(np.log((turns + STEERING) / (turn_rate + STEERING)))
        close, nearby = (int(np.sum(unlike <= unlike.min() + gap)) for gap in (CLOSE, 2 * CLOSE))
        nearest = np.argsort(unlike, kind="stable")[: min(max(close, min(nearby, PLENTY)), MOST)]
        carried = (speeds[nearest] < abs(speed)).any() or (turns[nearest] < turn_rate).any()
        return Sample(speed, turn_rate, index[nearest], bool(carried))

    def sideways_samples(self) -> list[Sample]:
        """Return the stops of each simulated command that moves to the left, if those lie on a small grid."""
        aside = np.flatnonzero(~self._planar)
        mirrored = np.c_[self._stops.speed, self._sideways * self._side, self._stops.turn_rate * self._side]
        commands, which = np.unique(mirrored[aside] + 0.0, axis=0, return_inverse=True)
        if not self._stops.evidence.simulated or len(commands) > MOST_SIDEWAYS:
            return []
        return [
            Sample(speed, turn_rate, aside[which == number], False, sideways)
            for number, (speed, sideways, turn_rate) in enumerate(commands.tolist())
        ]

    def scatter(self) -> float:
        """Return how much stops from one command differ, as a share of their length, erring high.

        All of them tell it together, by how far they lie off a smooth function of the command.
        """
        from scipy.special import chdtri

        length = np.hypot(*self._stops.end[:, :2].T)
        moving = np.flatnonzero((self._speed != 0) & (length > 0) & self._planar)[:CHUNK]
        speed, turn, length = self._speed[moving], self._turn[moving], length[moving]
        pace, bend = np.log(abs(speed)), np.log1p(turn / abs(speed))
        terms = np.c_[np.ones(len(moving)), pace, pace**2, bend, bend**2, speed < 0][
            :, : max(len(moving) // 4, 2)
        ]
        # A stop that is short beside the doubt in its poses shows more of their noise than of the robot.
        precision = 1 / np.hypot(1, self._stops.doubt[moving] / (CLEAR * length))
        weights, _, rank, _ = np.linalg.lstsq(terms * precision[:, None], np.log(length) * precision)
        if (freedom := len(moving) - rank) < 2:
            return UNKNOWN_SCATTER
        # Regions grow by a share of their whole length, with what is in doubt.
        whole = length + abs(speed) * self._stops.timing[moving] + self._stops.doubt[moving]
        misses = (np.log(length) - terms @ weights) * length / whole
        squares = np.average(misses**2, weights=precision**2) * len(moving)
        return float(np.sqrt(squares / chdtri(freedom, 1 - SIGNIFICANCE)))

    def ended(self, index: Integers) -> Integers:
        """Return those of some stops that came to rest."""
        return index[self._stops.ended[index]]

    def sides(self, index: Integers) -> list[Integers]:
        """Return those of some stops that speak for left turns, and for right ones, if those may differ."""
        if self._stops.symmetric:
            return [index]
        return [index[self._side[index] >= 0], index[self._side[index] <= 0]]

    def paths(self, sample: Sample, index: Integers) -> list[Floats]:
        """Return paths that enclose each of some finished stops, as if it had had the sample's command."""
        stops, speed, turn = self._stops, self._speed[index, None], self._turn[index, None]
        poses = np.concatenate([np.zeros((len(index), 1, 3)), stops.poses[index]], axis=1)
        unknown = np.isnan(poses).any(axis=(1, 2), keepdims=True)
        ways = [np.where(unknown, way, poses) for way in ways_to(poses[:, -1])] if unknown.any() else [poses]
        side = np.where(self._side[index, None, None] < 0, MIRROR, 1.0)
        if sample.sideways:  # they are all its own. What is in doubt lies along the way
            velocity = speed + 1j * self._sideways[index, None]
            early = arcs(velocity, stops.turn_rate[index, None], stops.timing[index, None])
            onward = arcs(np.sign(velocity), 0.0, stops.doubt[index, None])
            return [each * side for way in ways for each in (way, composed(composed(early, way), onward))]
        # The gentle arc of a stop that counts as straight is no scatter, and is taken out. Any veer stays.
        gentle = (turn == 0) * stops.turn_rate[index, None] / np.where(speed == 0, np.inf, speed)
        ways = [way - arcs(way[..., 0], gentle * way[..., 0], 1.0) * [0, 1, 1] for way in ways]
        early = arcs(speed, stops.turn_rate[index, None], stops.timing[index, None])
        paths = [_carried(composed(early, way) * side, speed, turn, sample) for way in ways]
        # What the pose leaves in doubt does not depend on the command, and lies along the way.
        onward = np.sign(sample.speed) * stops.doubt[index, None, None] * [1, 0, 0]
        paths = [composed(path, onward) for path in paths]
        if early.any() or onward.any():  # the stop may also be just as read, and then swings out sooner
            paths += [_carried(way * side, speed, turn, sample) for way in ways]
        if slip := stops.real_sideslip:
            return [path + path[..., 2:] * [0, way, 0] for path in paths for way in (slip, -slip)]
        return paths


def _lines(values: Floats, top: float, steps: int) -> list[float]:
    """Return ascending lines above 0 and up to `top`: where the values gather, or else spread out."""
    if top <= 0:
        return []
    distinct, counts = np.unique(values[values > 0], return_counts=True)
    repeated = counts >= max(REPEATED * len(values), 2)
    if counts[repeated].sum() > 0.8 * counts.sum() and repeated.sum() <= 2 * steps + 2:
        lines = distinct[repeated].tolist()
    else:
        lines = [float(f"{top * (step / steps) ** 1.3:.2g}") for step in range(1, steps)]
    return [*(line for line in lines if line < top), float(top)]


def _carried(paths: Floats, speed: Floats, turn: Floats, to: Sample) -> Floats:
    """Scale paths to another command. A stronger one lasts longer in proportion, a milder one as long."""
    faster = np.divide(to.speed, speed, out=np.ones_like(speed), where=speed != 0)
    sharper = np.divide(to.turn_rate, turn, out=np.ones_like(turn), where=turn != 0)
    longer = np.maximum(np.maximum(faster, sharper), 1)
    x, y, heading = np.moveaxis(paths, -1, 0)
    length = np.hypot(*np.diff([x, y], prepend=0)).cumsum(axis=1)
    # A straight stop is bent as if the robot kept its turn rate for as long as steady braking takes.
    bend = (
        (turn == 0) * to.turn_rate * 2 * longer * np.divide(x, speed, out=np.zeros_like(x), where=speed != 0)
    )
    x = x + (np.sign(speed) * length - x) * (1 - sharper).clip(0)  # a gentler turn gets farther ahead
    x, y, heading = x * faster * longer, y * faster * sharper * longer**2, heading * sharper * longer
    return np.stack([x, y + x * bend / 2, heading + bend], axis=-1)
