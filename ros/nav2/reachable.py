"""Which true motions can go with a band of commands. The monitor picks a zone by the command alone.

A robot follows its commands late, and no faster than it can. Meanwhile the smoother runs on, even while
the monitor holds the robot. So going back from a command in the band, each earlier one lies in a box that
grows by the smoother's ramps. The monitor passed on any share of it. The robot's twists are then carried
forward through those boxes, as a convex set that only ever errs large.

A twist is here a complex number: the speed in m/s, plus the turn rate in rad/s times j.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Points, Range, arcs, composed
from brakelab.ros.nav2.settings import SmootherSettings

SIDES = 32  # of the polygon around a set of twists. With 16, a slow band's set errs centimetres too large
NORMALS = np.exp(1j * math.tau * np.arange(SIDES) / SIDES)
SHORTEST_STEP = 0.04  # s. The ticks of a faster smoother are taken several at a time, which errs large
MOST_STEPS = 120  # that are looked back. Before them the robot may have done anything
AROUND = np.array([(x, y) for x in np.linspace(0, 1, 4) for y in np.linspace(0, 1, 4) if {x, y} & {0, 1}])
# The twists that stand for a set's edge lie this share of its size apart, and their stops differ by at most
# so many rad of heading. The arc between two then bulges by about a thousandth of its radius.
SPACING, HEADING_STEP, MOST_ON_A_SIDE = 1 / 12, 0.08, 60
TURN_MARGIN = 1.02  # for histories that change from one side of the set to another, which add a little


class Commands(NamedTuple):
    """A box of `speeds` (m/s) and `turn_rates` (rad/s), each from the lowest to the highest."""

    speeds: Range
    turn_rates: Range

    def __str__(self) -> str:
        (back, ahead), sharpest = self.speeds, max(map(abs, self.turn_rates))
        return f"{ahead:g} m/s ahead, {abs(back):g} m/s in reverse and {sharpest:g} rad/s"


@dataclass(frozen=True)
class BaseResponse:
    """The least that a base does to follow its commands, which it clips to its `limits`.

    It waits `latency` s, and its brake takes `rise_time` s more. A tyre `lever` m from the middle then
    changes speed by `acceleration` or `deceleration` (m/s²), so that all tyres arrive together. With a
    `turn_deceleration` (rad/s²), speed and turn each have their own ramp. It may go `overspeed` times as
    fast as it is told. A brake that weakens as it slows adds a first-order `lag` (s). If `deceleration` is
    that of a weak brake in reverse, `firmer_ahead` is how many times as hard it brakes otherwise.
    """

    limits: Commands
    latency: float
    acceleration: float
    deceleration: float
    lever: float
    turn_deceleration: float | None = None
    rise_time: float = 0.0
    overspeed: float = 1.0
    lag: float = 0.0
    firmer_ahead: float = 1.0
    reverses_slowly: bool = True  # by the lesser rate, and not by that for its goal, as a simulated base does

    def stop_time(self, speed: float, turn_rate: float) -> float:
        """Return the seconds that the brake takes, once it acts, from an unsigned speed and turn rate."""
        return max(
            (speed + self.lever * turn_rate) / self.deceleration,
            turn_rate / (self.turn_deceleration or math.inf),
        )

    @property
    def delay(self) -> float:
        """The seconds until the brake acts fully."""
        return self.latency + self.rise_time + self.lag

    def toward(self, twists: Points, goals: Points, seconds: float) -> Points:
        """Return where twists have come to, at the least. Their turns are in m/s at the tyre."""
        firm = self.deceleration * self.firmer_ahead
        left = np.maximum(seconds - self.reverse_delay(twists, goals), seconds / self.firmer_ahead)
        if self.turn_deceleration is None:
            needed = np.maximum(
                self._time(twists.real - twists.imag, goals.real - goals.imag, firm),
                self._time(twists.real + twists.imag, goals.real + goals.imag, firm),
            )
            return np.asarray(twists + (goals - twists) * self._share(needed, left))
        ahead = self._time(twists.real, goals.real, firm)
        around = self._time(twists.imag, goals.imag, self.turn_deceleration * self.lever)
        gaps = goals - twists
        return np.asarray(
            twists + gaps.real * self._share(ahead, left) + 1j * gaps.imag * self._share(around, seconds)
        )

    def reverse_delay(self, twists: Points, goals: Points) -> Floats:
        """Return the seconds that a weak brake in reverse adds to the way from twists to their goals."""
        backing = (goals.real.clip(max=0) - twists.real).clip(0)
        return np.asarray(backing / self.deceleration * (1 - 1 / self.firmer_ahead))

    def _share(self, needed: Floats, seconds: Floats | float) -> Floats:
        return np.asarray(seconds / (np.maximum(needed, seconds) + self.lag))

    def _time(self, start: Floats, end: Floats, deceleration: float) -> Floats:
        rate = np.where(abs(end) < abs(start), deceleration, self.acceleration)
        rate = np.where((start * end < 0) & self.reverses_slowly, min(deceleration, self.acceleration), rate)
        return np.asarray(abs(end - start) / rate)


class Histories(NamedTuple):
    """Rows of `twists` at `times` (s from a tick) that go round the edge of all that the robot may do."""

    times: Floats
    twists: Points

    def poses(self, end: float, slip: Floats | None = None) -> Floats:
        """Return a row of poses for each history, from the tick to a time before or after it.

        `slip` is a sideways speed (m/s) for each history, per rad/s that it turns.
        """
        times = np.unique(np.append(self.times, [0, end]).clip(min(end, 0), max(end, 0)))[
            :: 1 if end > 0 else -1
        ]
        place = np.interp((times[1:] + times[:-1]) / 2, self.times, np.arange(len(self.times)))
        before, share = np.minimum(place.astype(int), len(self.times) - 2), place
        twists = self.twists[:, before] + (share - before) * np.diff(self.twists)[:, before]
        velocity = twists.real + (0 if slip is None else 1j * slip[:, None] * twists.imag)
        poses = [np.zeros((len(twists), 3))]
        for step in np.moveaxis(arcs(velocity, twists.imag, np.diff(times)), 1, 0):
            poses.append(composed(poses[-1], step))
        return np.stack(poses, axis=1)


def histories(band: Commands, smoother: SmootherSettings, base: BaseResponse, ticks: int = 1) -> Histories:
    """Return what a robot may do around a tick with a command in the band, until a later zero takes effect.

    The monitor passes on that command and those of further `ticks`, so many in all.
    """
    period = 1 / smoother.smoothing_frequency
    stride, rising = math.ceil(SHORTEST_STEP / period - 1e-9), math.ceil(base.rise_time / period)
    boxes = _boxes(band, smoother, MOST_STEPS * stride + rising, later=False)[rising:]
    # Once a box holds every command, the robot may already have been doing anything.
    earlier = boxes[stride : stride + int((boxes != boxes[-1]).any(axis=(1, 2)).sum()) + 1 : stride][::-1]
    later = _boxes(band, smoother, ticks - 1, later=True)
    later = np.stack([np.minimum(later, boxes[0])[..., 0], np.maximum(later, boxes[0])[..., 1]], axis=-1)
    limits, scale = np.array(base.limits), np.array([[base.overspeed], [base.lever]])
    whole = _boxes(
        Commands(*zip(smoother.min_velocity[::2], smoother.max_velocity[::2], strict=True)),
        smoother,
        0,
        later=False,
    )
    # The monitor may pass on any share of a command, and the base may put off part of one.
    goals = np.concatenate([whole, earlier, later])
    goals = (
        np.stack([goals[..., 0].clip(limits[:, 0], 0), goals[..., 1].clip(0, limits[:, 1])], axis=-1) * scale
    )
    edges = goals[:, None, :, 0] + AROUND * np.diff(goals)[:, None, :, 0]
    steps = np.r_[np.full(len(earlier), stride * period), np.full(ticks, period)]
    points = edges[..., 0] + 1j * edges[..., 1]
    sets = [_polygon(points[0])]
    for seconds, targets in zip(steps.tolist(), points[1:], strict=True):
        sets.append(_polygon(np.append(base.toward(sets[-1][:, None], targets, seconds), targets)))
    times = base.latency + ticks * period - np.append(np.cumsum(steps[::-1])[::-1], 0)
    corners = np.transpose(sets)
    sides = (np.roll(corners, -1, axis=0) - corners)[:, max(times.searchsorted(0) - 1, 0) :]
    size = abs(corners[:, -1]).max() + 1e-12
    turned = abs(sides.imag) / base.lever * (times[-1] + base.lag + size / (2 * base.deceleration))
    counts = np.maximum(abs(sides) / (SPACING * size), turned / HEADING_STEP).max(axis=1)
    counts = np.ceil(counts - 1e-6).clip(0, MOST_ON_A_SIDE).astype(int)
    corner, step = np.nonzero(np.arange(max(counts.max(), 1)) < np.maximum(counts, not counts.any())[:, None])
    share = (step / np.maximum(counts[corner], 1))[:, None]
    edge = corners[corner] + share * (corners[(corner + 1) % SIDES] - corners[corner])
    return Histories(times, edge.real + 1j * edge.imag * TURN_MARGIN / base.lever)


def _boxes(band: Commands, smoother: SmootherSettings, count: int, *, later: bool) -> Floats:
    """Return the box of the smoother's commands at a tick, and at each of so many ticks before or after."""
    rise, fall = (
        abs(np.array(each[::2]))[:, None] / smoother.smoothing_frequency
        for each in (smoother.max_accel, smoother.max_decel)
    )
    most = abs(np.array([smoother.min_velocity[::2], smoother.max_velocity[::2]]).T)
    dead = abs(np.array(smoother.deadband_velocity[::2]))[:, None]
    ends = np.array(band) * [-1, 1]  # how far the box reaches each way from zero
    ends = np.where(ends >= 0, np.maximum(ends, dead), ends)  # a zero may hide a slight command
    found = [np.minimum(ends, most)]
    for _ in range(count):
        ends = found[-1]
        if smoother.feedback == "CLOSED_LOOP":  # it starts from the odometry, and not from its last command
            ends = most
        elif later:
            ends = ends + np.maximum(rise, fall)
        else:
            ends = np.maximum(ends + fall, np.minimum(ends + rise, 0))
        found.append(np.minimum(ends, most))
    return np.asarray(np.array(found) * [-1, 1])


def _polygon(points: Points) -> Points:
    """Return the corners of the polygon with `SIDES` that lies around some points."""
    reach = (points.view(float).reshape(-1, 2) @ [NORMALS.real, NORMALS.imag]).max(axis=0)
    step = math.tau / SIDES
    return np.asarray(NORMALS * (reach + 1j * (np.roll(reach, -1) - reach * math.cos(step)) / math.sin(step)))
