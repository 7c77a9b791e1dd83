"""The way that a run went, and samples of it."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from brakelab.common.arrays import Floats
from brakelab.common.errors import WorldError
from brakelab.common.geometry import Pose
from brakelab.sim.robot.forecast import Forecast, GrowingCurve, SpeedCurve
from brakelab.sim.robot.kinematics import Kinematics
from brakelab.sim.robot.motion import BodyMotion, Lean
from brakelab.sim.robot.state import INSTANT
from brakelab.sim.robot.wheels import Wheel

Number = TypeVar("Number", float, complex)
MAX_SAMPLES = 500_000  # of one stop, which is sampled whole in memory
TIME, WAY = attrgetter("time"), attrgetter("way")


class Knot(NamedTuple):
    """The robot between two steps. Vectors are those of the base link's origin, in the floor's frame."""

    time: float
    place: complex
    heading: float
    length: float  # m of path so far
    way: float  # m that the corners can have moved so far
    velocity: complex
    motion: BodyMotion
    forecast: Forecast | None = None  # what a straight run follows from here, since no cubic fits a long leap


class Samples(NamedTuple):
    """A path at even times. The wheel arrays have a column for each of the path's `wheels`."""

    time: Floats  # s
    position: Floats  # m along the path
    speed: Floats  # m/s ahead
    sideways_speed: Floats  # m/s
    turn_rate: Floats  # rad/s
    roll: Floats  # rad, positive right side down
    pitch: Floats  # rad, positive nose down
    hub_speeds: Floats  # m/s that each tyre would have if it rolled
    wheel_headings: Floats  # rad
    wheel_speeds: Floats  # rad/s
    wheel_angles: Floats  # rad
    slip: Floats  # 0 rolling, 1 locked, negative spinning
    braked: list[int]  # the columns of the braked wheels, front first


def sample_times(end: float, rate: float) -> list[float]:
    """Return times `rate` a second from 0, and the `end`."""
    if end * rate > MAX_SAMPLES:
        raise WorldError(
            f"A stop of {end:,.0f} s has over {MAX_SAMPLES:,} samples at {rate:g} Hz. Lower `trace_rate`."
        )
    return [*(count / rate for count in range(math.ceil(end * rate - 1e-9))), end]


class Path:
    """The steps that a run took. Recording them does not change the run.

    `wheels` are those whose tyres its motions hold; in a straight run, one for each axle, front first.
    `origin` is the place of the base link's origin among them. Any `kinematics` says how they are steered.
    """

    def __init__(
        self,
        knots: list[Knot],
        wheels: Sequence[Wheel],
        origin: complex,
        kinematics: Kinematics | None = None,
    ) -> None:
        self.knots, self.wheels, self.origin, self.kinematics = knots, wheels, origin, kinematics

    def poses(self, times: ArrayLike) -> Floats:
        """Return a row of x, y and heading for each of these times (s) within the run so far."""
        found = (self._find(time, TIME) for time in np.ravel(times).tolist())
        return np.array([_between(*each) for each in found])

    def sample(self, rate: float) -> Samples:
        """Return the state `rate` times a second, and at the very end."""
        knots, times = self.knots, sample_times(self.knots[-1].time, rate)
        ways: list[list[float]] = [[] for _ in range(1 + len(self.wheels))]  # the path, then each tyre
        speeds: list[list[float]] = [[] for _ in ways]  # ahead, then each tyre
        rolled, first = [0.0] * len(self.wheels), 0
        for before, after in zip(knots, [*knots[1:], knots[-1]], strict=True):
            along, forecast = self._curves(before, after)
            end = len(times) if before is after else bisect_left(times, after.time)
            since, first = [time - before.time for time in times[first:end]], end
            for way, curve, start in zip(
                ways, [along, *forecast.tyres], [before.length, *rolled], strict=True
            ):
                way += [start + curve.travel(each) for each in since]
            for speed, curve in zip(speeds, [forecast.chassis, *forecast.tyres], strict=True):
                speed += map(curve.speed_at, since)
            rolled = [
                was + tyre.travel(after.time - before.time)
                for was, tyre in zip(rolled, forecast.tyres, strict=True)
            ]

        at, ahead, tyres = np.array(times), np.array(speeds[0]), np.transpose(speeds[1:])
        sideways, turn, roll, pitch = self._attitudes(at)
        headings = self._headings(at)
        arms = np.array([wheel.place - self.origin for wheel in self.wheels])
        gains = np.array([wheel.gain(0.0) for wheel in self.wheels]) * np.exp(-1j * headings)
        hubs = (((ahead + 1j * sideways)[:, None] + 1j * np.outer(turn, arms)) * gains).real
        onward = np.where(hubs < 0, -1, 1)  # a locked wheel stays locked as a diving robot rocks back
        slip = onward * (hubs - tyres) / np.maximum(np.maximum(np.abs(hubs), np.abs(tyres)), 1e-9)
        radii = np.array([wheel.radius for wheel in self.wheels])
        braked = [index for index, wheel in enumerate(self.wheels) if wheel.kind == "driven"]
        spins, angles = tyres / radii, np.transpose(ways[1:]) / radii
        return Samples(
            at,
            np.array(ways[0]),
            ahead,
            sideways,
            turn,
            roll,
            pitch,
            hubs,
            headings,
            spins,
            angles,
            slip,
            braked,
        )

    def _curves(self, before: Knot, after: Knot) -> tuple[SpeedCurve, Forecast]:
        """Return how the speed along the path, and those ahead and of the tyres, go from knot to knot."""
        if before.forecast:
            return before.forecast.chassis, before.forecast
        span = max(after.time - before.time, INSTANT)
        starts, ends = ([knot.motion.at(self.origin).real, *knot.motion.tyres] for knot in (before, after))
        ahead, *tyres = (
            SpeedCurve(start, (end - start) / span) for start, end in zip(starts, ends, strict=True)
        )
        start, end, mean = abs(before.velocity), abs(after.velocity), (after.length - before.length) / span
        growth = 6 * (start + end - 2 * mean) / span**2
        along = GrowingCurve(start, (end - start) / span - growth * span / 2, growth=growth)
        return along, Forecast(ahead, tyres)

    def _headings(self, times: Floats) -> Floats:
        """Return a row of the directions (rad) in which the wheels roll at each of these times."""
        if not self.kinematics:
            return np.zeros((len(times), len(self.wheels)))
        columns = zip(*(self.kinematics.headings(knot.motion.angle) for knot in self.knots), strict=True)
        return np.transpose([np.interp(times, [*map(TIME, self.knots)], column) for column in columns])

    def _attitudes(self, times: Floats) -> Floats:
        """Return rows of the sideways speed, the turn rate, the roll and the pitch at these times."""
        rows = []
        for knot in self.knots:
            motion, lean = knot.motion, knot.motion.lean or Lean(0.0)
            rows.append(
                (knot.time, lean.tumble.imag, motion.at(self.origin).imag, motion.turn, lean.roll, lean.pitch)
            )
        table = np.array([*rows, rows[-1]])
        index = np.searchsorted(table[:-1, 0], times, side="right") - 1
        (start, pitch_rate, *_), (lasts, *_) = first, change = table[index].T, np.diff(table, axis=0)[index].T
        share = (times - start) / np.maximum(lasts, INSTANT)
        values: Floats = (first + change * share)[2:]
        # A stride may span much of a dive, so the pitch follows a parabola that starts at the knot's rate.
        values[-1] += (pitch_rate * lasts - change[-1]) * share * (1 - share)
        return values

    def waypoints(self, count: int) -> list[Pose]:
        """Return poses between the two ends, about evenly spaced by how far the corners have moved."""
        way = self.knots[-1].way / (count + 1)
        return [_between(*self._find(way * number, WAY)) for number in range(1, count + 1)]

    def _find(self, value: float, measure: Callable[[Knot], float]) -> tuple[Knot, Knot, float]:
        """Return the knots on both sides of where a rising measure has this value, and the share between."""
        index = bisect_left(self.knots, value, hi=len(self.knots) - 1, key=measure)
        before, after = self.knots[index and index - 1], self.knots[index]
        start = measure(before)
        return before, after, min((value - start) / (measure(after) - start or 1), 1.0)


def recorded(trace: Path | None) -> Path:
    """Return a run's path, which must have been recorded."""
    if trace is None:
        raise WorldError("This run was not recorded. Make it with `record` set.")
    return trace


def _between(before: Knot, after: Knot, share: float) -> Pose:
    span = after.time - before.time
    if before.forecast:
        return Pose.at(before.place + before.forecast.chassis.travel(share * span))
    place = _cubic(before.place, after.place, before.velocity * span, after.velocity * span, share)
    heading = _cubic(
        before.heading, after.heading, before.motion.turn * span, after.motion.turn * span, share
    )
    return Pose.at(place, heading)


def _cubic(start: Number, end: Number, start_slope: Number, end_slope: Number, share: float) -> Number:
    change, rest = end - start, 1 - share
    return start + share * (change + rest * (rest * (start_slope - change) - share * (end_slope - change)))
