"""Which true motions can go with a band of commands. The monitor picks a zone by the command alone.

A robot follows its commands late, and no faster than it can. Meanwhile the smoother runs on, even while
the monitor holds the robot. So going back from a command in the band, each earlier one lies in a box that
grows by the smoother's ramps. The monitor passed on any share of it. The robot's twists are then carried
forward through those boxes, as a convex set that errs large.

An array of twists has the speeds ahead and sideways and the turn rate along its first axis.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Bicycle, Points, Range, Twist, arcs, composed, directions, outermost
from brakelab.ros.nav2.settings import SmootherSettings

SIDES = 32  # of the polygon around a set of twists. With 16, a slow band's set errs centimetres too large
NORMALS = np.exp(1j * math.tau * np.arange(SIDES) / SIDES)
SHORTEST_STEP = 0.04  # s. The ticks of a faster smoother are taken several at a time, which errs large
MOST_STEPS = 120  # that are looked back. Before them the robot may have done anything
AROUND = np.array([(x, y) for x in np.linspace(0, 1, 4) for y in np.linspace(0, 1, 4) if {x, y} & {0, 1}])
# The twists that stand for a set's edge lie this share of its size apart, and their stops differ by at most
# so many rad of heading. The arc between two then bulges by about a thousandth of its radius.
SPACING, HEADING_STEP, MOST_ON_A_SIDE = 1 / 12, 0.08, 60
# A set in three dimensions is carried as its outermost twists in these directions, and in longer steps. The
# margin is a share of its size, and more than seven times as many directions would add.
IN_SPACE, SPACE_STEP, SPACE_MARGIN = directions(3), 0.1, 0.06
SPACE_HEADING, MOST_TURN_STEPS = 0.35, 10  # rad between stops; with twice that, arcs bulge by millimetres
SLIGHT = 1e-3  # share of a command that is next to nothing, and yet no stop
FAN = np.linspace(-1, 1, 17)  # shares of its lock that stand for any steering angle
TURN_MARGIN = 1.02  # for histories that change from one side of the set to another, which add a little


class Commands(NamedTuple):
    """A box of `speeds` (m/s), `turn_rates` (rad/s) and `sideways` speeds, each from lowest to highest."""

    speeds: Range
    turn_rates: Range
    sideways: Range = (0.0, 0.0)

    @classmethod
    def between(cls, low: Sequence[float], high: Sequence[float]) -> "Commands":
        """Return the box between two twists."""
        speeds, sideways, turn_rates = (
            (float(a) + 0.0, float(b) + 0.0) for a, b in zip(low, high, strict=True)
        )
        return cls(speeds, turn_rates, sideways)

    @property
    def box(self) -> Floats:
        """A row of the lowest and the highest for each part of a twist."""
        return np.array([self.speeds, self.sideways, self.turn_rates], float)

    @property
    def extremes(self) -> list[Twist]:
        """Every command whose parts are each at an end of their range, or 0."""
        ends = (sorted({0.0, *each}) for each in (self.speeds, self.sideways, self.turn_rates))
        return [Twist(*each) for each in product(*ends)]

    @property
    def hardest(self) -> Twist:
        """The end of each range that is farthest from 0."""
        return Twist(*(max(each[::-1], key=abs) for each in (self.speeds, self.sideways, self.turn_rates)))

    def reach(self, rays: Points) -> Floats:
        """Return the fastest speed (m/s) in each of some directions, which are complex numbers of size 1."""
        parts = zip((rays.real, rays.imag), (self.speeds, self.sideways), strict=True)
        shares = [
            part.round(12) / np.where(part < 0, low - 1e-12, high + 1e-12) for part, (low, high) in parts
        ]
        return np.asarray(1 / np.maximum(*shares))

    def __str__(self) -> str:
        (back, ahead), (_, sideways, sharpest) = self.speeds, map(abs, self.hardest)
        aside = f", {sideways:g} m/s sideways" * bool(sideways)
        return f"{ahead:g} m/s ahead, {abs(back):g} m/s in reverse{aside} and {sharpest:g} rad/s"


@dataclass(frozen=True)
class BaseResponse:
    """The least that a base does to follow its commands, which it clips to its `limits`.

    It waits `latency` s, and its brake takes `rise_time` s more. A tyre `lever` m from the middle then
    changes speed by `acceleration` or `deceleration` (m/s²), so that all tyres arrive together. With a
    `turn_deceleration` (rad/s²), speed and turn each have their own ramp. It may go `overspeed` times as
    fast as it is told. A brake that weakens as it slows adds a first-order `lag` (s). If `deceleration` is
    that of a weak brake in reverse, `firmer_ahead` is how many times as hard it brakes otherwise.

    On rollers, a tyre needs `side_lever` m/s for each m/s sideways. Such a base may ramp its three
    `axes_apart`, except in a stop. With `steering`, the rates are those of the traction.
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
    side_lever: float = 0.0
    axes_apart: bool = False
    steering: Bicycle | None = None

    @property
    def scale(self) -> Floats:
        """The m/s at a tyre for a unit of each part of a twist."""
        return np.array([1.0, self.side_lever or 1.0, self.lever])

    def stop_time(self, twist: Iterable[float]) -> float:
        """Return the seconds that the brake takes, once it acts, from a twist."""
        ahead, sideways, turn_rate = map(abs, twist)
        speed = ahead + self.side_lever * sideways
        return max(
            (speed + self.lever * turn_rate) / self.deceleration,
            turn_rate / (self.turn_deceleration or math.inf),
        )

    @property
    def delay(self) -> float:
        """The seconds until the brake acts fully."""
        return self.latency + self.rise_time + self.lag

    def toward(self, twists: Floats, goals: Floats, seconds: float) -> Floats:
        """Return where twists have come to, at the least. They are in m/s at the tyre, as by `scale`."""
        (ahead, _, turn), (goal, _, turn_goal), gaps = twists, goals, goals - twists
        firm, own_ramp = self.deceleration * self.firmer_ahead, self.turn_deceleration
        left = np.maximum(seconds - self.reverse_delay(ahead, goal), seconds / self.firmer_ahead)
        if self.side_lever:  # except in a stop, some tyres slow as others speed up
            rate = np.where(goals.any(axis=0), min(firm, self.acceleration), firm)
            needed = abs(gaps[: 2 if own_ramp else 3]).sum(axis=0) / rate
        elif own_ramp:
            needed = self._time(ahead, goal, firm)
        else:
            needed = np.maximum(
                *(self._time(ahead + side * turn, goal + side * turn_goal, firm) for side in (-1, 1))
            )
        moved = gaps * self._share(needed, left)
        if self.axes_apart:
            moved = np.where(
                goals.any(axis=0), gaps * self._share(self._time(twists, goals, firm), left), moved
            )
        if own_ramp:
            moved[2] = gaps[2] * self._share(self._time(turn, turn_goal, own_ramp * self.lever), seconds)
        return np.asarray(twists + moved)

    def reverse_delay(self, speeds: Floats, goals: Floats) -> Floats:
        """Return the seconds that a weak brake in reverse adds to the way from speeds to their goals."""
        backing = (goals.clip(max=0) - speeds).clip(0)
        return np.asarray(backing / self.deceleration * (1 - 1 / self.firmer_ahead))

    def _share(self, needed: Floats, seconds: Floats | float) -> Floats:
        return np.asarray(seconds / (np.maximum(needed, seconds) + self.lag))

    def _time(self, start: Floats, end: Floats, deceleration: float) -> Floats:
        rate = np.where(abs(end) < abs(start), deceleration, self.acceleration)
        rate = np.where((start * end < 0) & self.reverses_slowly, min(deceleration, self.acceleration), rate)
        return np.asarray(abs(end - start) / rate)


class Histories(NamedTuple):
    """Rows of `twists` at `times` (s from a tick) that go round the edge of all that the robot may do.

    `last` are those that it may stop from, with more between them where their stops differ much.
    """

    times: Floats
    twists: Floats
    last: Floats

    def poses(self, end: float, slip: Floats | float = 0.0) -> Floats:
        """Return a row of poses for each history, from the tick to a time before or after it.

        `slip` is a further sideways speed (m/s) for each history, per rad/s that it turns.
        """
        times = np.unique(np.append(self.times, [0, end]).clip(min(end, 0), max(end, 0)))[
            :: 1 if end > 0 else -1
        ]
        place = np.interp((times[1:] + times[:-1]) / 2, self.times, np.arange(len(self.times)))
        before, share = np.minimum(place.astype(int), len(self.times) - 2), place
        ahead, sideways, turn = (
            self.twists[..., before] + (share - before) * np.diff(self.twists)[..., before]
        )
        velocity = ahead + 1j * (sideways + np.reshape(slip, (-1, 1)) * turn)
        poses = [np.zeros((len(turn), 3))]
        for step in np.moveaxis(arcs(velocity, turn, np.diff(times)), 1, 0):
            poses.append(composed(poses[-1], step))
        return np.stack(poses, axis=1)


def histories(band: Commands, smoother: SmootherSettings, base: BaseResponse, ticks: int = 1) -> Histories:
    """Return what a robot may do around a tick with a command in the band, until a later zero takes effect.

    The monitor passes on that command and those of further `ticks`, so many in all.
    """
    period, holonomic = 1 / smoother.smoothing_frequency, any(base.limits.sideways)
    stride = math.ceil((SPACE_STEP if holonomic else SHORTEST_STEP) / period - 1e-9)
    rising = math.ceil(base.rise_time / period)
    boxes = _boxes(band, smoother, MOST_STEPS * stride + rising, later=False)[rising:]
    # Once a box holds every command, the robot may already have been doing anything.
    earlier = boxes[stride : stride + int((boxes != boxes[-1]).any(axis=(1, 2)).sum()) + 1 : stride][::-1]
    later = _boxes(band, smoother, ticks - 1, later=True)
    later = np.stack([np.minimum(later, boxes[0])[..., 0], np.maximum(later, boxes[0])[..., 1]], axis=-1)
    whole = _boxes(Commands.between(smoother.min_velocity, smoother.max_velocity), smoother, 0, later=False)
    boxes = np.concatenate([whole, earlier, later])
    steps = np.r_[np.full(len(earlier), stride * period), np.full(ticks, period)]
    times = base.latency + ticks * period - np.append(np.cumsum(steps[::-1])[::-1], 0)
    if holonomic:
        return _in_space(boxes, steps, times, base)
    # The monitor may pass on any share of a command, and the base may put off part of one.
    limits = base.limits.box
    goals = np.stack([boxes[..., 0].clip(limits[:, 0], 0), boxes[..., 1].clip(0, limits[:, 1])], axis=-1)
    if not base.steering:
        return _in_plane(goals, steps, times, base)
    # A zero leaves the steering as it is, so that may stand at any angle under any later command.
    goals[:, 0] = base.steering.controls(goals[:, 0], abs(goals[:, 2]).max(axis=1, keepdims=True))[0]
    goals[:, 2] = 0
    traction = _in_plane(goals, steps, times, base).twists[0]
    ends = TURN_MARGIN * np.array([traction.min(axis=0), traction.max(axis=0)])
    twists = base.steering.twists(ends[:, None], base.steering.lock * FAN[:, None]).reshape(3, -1, len(times))
    return Histories(times, twists, twists[..., -1])


def _in_plane(goals: Floats, steps: Floats, times: Floats, base: BaseResponse) -> Histories:
    """Carry a polygon of speeds and turn rates through some boxes, as points of speed + j × turn."""
    goals = goals[:, ::2] * [[base.overspeed], [base.lever]]
    edges = goals[:, None, :, 0] + AROUND * np.diff(goals)[:, None, :, 0]
    points = edges[..., 0] + 1j * edges[..., 1]
    sets = [_polygon(points[0])]
    for seconds, targets in zip(steps.tolist(), points[1:], strict=True):
        ahead, _, turn = base.toward(_twists(sets[-1][:, None]), _twists(targets[None]), seconds)
        sets.append(_polygon(np.append(ahead + 1j * turn, targets)))
    corners = np.transpose(sets)
    sides = (np.roll(corners, -1, axis=0) - corners)[:, max(times.searchsorted(0) - 1, 0) :]
    size = abs(corners[:, -1]).max() + 1e-12
    turned = abs(sides.imag) / base.lever * (times[-1] + base.lag + size / (2 * base.deceleration))
    counts = np.maximum(abs(sides) / (SPACING * size), turned / HEADING_STEP).max(axis=1)
    counts = np.ceil(counts - 1e-6).clip(0, MOST_ON_A_SIDE).astype(int)
    corner, step = np.nonzero(np.arange(max(counts.max(), 1)) < np.maximum(counts, not counts.any())[:, None])
    share = (step / np.maximum(counts[corner], 1))[:, None]
    edge = corners[corner] + share * (corners[(corner + 1) % SIDES] - corners[corner])
    twists = _twists(edge.real + 1j * edge.imag * TURN_MARGIN / base.lever)
    return Histories(times, twists, twists[..., -1])


def _in_space(boxes: Floats, steps: Floats, times: Floats, base: BaseResponse) -> Histories:
    """Carry the outermost twists of a holonomic base through some boxes."""
    limits, scale = base.limits.box, base.scale[:, None]
    if base.axes_apart:  # so one may arrive before another has begun
        boxes = np.stack([boxes[..., 0].clip(max=0), boxes[..., 1].clip(0)], axis=-1)
    corners = np.take_along_axis(boxes, np.transpose([*product((0, 1), repeat=3)])[None], axis=2)
    goals = np.concatenate([corners, corners / 2, corners * SLIGHT, 0 * corners[..., :1]], axis=2)
    goals = goals.clip(limits[:, :1], limits[:, 1:])
    goals *= scale * [[base.overspeed], [base.overspeed], [1]]
    sets = [outermost(goals[0], IN_SPACE)]
    for seconds, targets in zip(steps.tolist(), goals[1:], strict=True):
        moved = base.toward(np.unique(sets[-1], axis=1)[..., None], targets[:, None], seconds)
        sets.append(outermost(np.hstack([moved.reshape(3, -1), targets]), IN_SPACE))
    twists = np.stack(sets, axis=-1) / scale[..., None] * (1 + SPACE_MARGIN)
    fastest = goals[0, ..., None] / scale[..., None]
    inside = twists.clip(fastest.min(axis=1, keepdims=True), fastest.max(axis=1, keepdims=True))
    last = np.unique(inside[..., -1], axis=1)
    turned = abs(last[2]).max() * (base.delay + base.stop_time(abs(last).max(axis=1)) / 2)
    shares = np.linspace(0, 1, turn_steps(turned) + 2)
    return Histories(times, inside, np.hstack([last * [[1], [1], [share]] for share in shares]))


def turn_steps(heading: float) -> int:
    """Return how many turn rates stand for all of a holonomic robot's, if its stops turn so far (rad)."""
    return min(max(math.ceil(heading / SPACE_HEADING), 2), MOST_TURN_STEPS)


def _twists(points: Points) -> Floats:
    return np.array([points.real, np.zeros(points.shape), points.imag])


def _boxes(band: Commands, smoother: SmootherSettings, count: int, *, later: bool) -> Floats:
    """Return the box of the smoother's commands at a tick, and at each of so many ticks before or after."""
    rise, fall = (
        abs(np.array(each))[:, None] / smoother.smoothing_frequency
        for each in (smoother.max_accel, smoother.max_decel)
    )
    most: Floats = abs(np.array([smoother.min_velocity, smoother.max_velocity]).T)
    dead = abs(np.array(smoother.deadband_velocity))[:, None]
    ends = band.box * [-1, 1]  # how far the box reaches each way from zero
    ends = np.where(ends >= 0, np.maximum(ends, dead), ends)  # a zero may hide a slight command
    found: list[Floats] = [np.minimum(ends, most)]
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
