"""The recorded course of one stop or episode."""

import math
from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import WorldError
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.forecast import Forecast
from brakelab.sim.robot.state import INSTANT, State

MAX_SAMPLES = 500_000  # of one stop, which is sampled whole


class Samples(NamedTuple):
    """A trace at even times. The wheel arrays have one column for each axle, front first."""

    time: Floats  # s
    position: Floats  # m from the start
    speed: Floats  # m/s
    pitch: Floats  # rad, positive nose down
    wheel_speeds: Floats  # rad/s
    wheel_angles: Floats  # rad
    slip: Floats  # 0 rolling, 1 locked, negative spinning
    braked: list[int]  # the columns of the braked axles


def sample_times(end: float, rate: float) -> list[float]:
    """Return times `rate` a second from 0, and the `end`."""
    if end * rate > MAX_SAMPLES:
        raise WorldError(
            f"A stop of {end:,.0f} s has over {MAX_SAMPLES:,} samples at {rate:g} Hz. Lower `trace_rate`."
        )
    return [*(count / rate for count in range(math.ceil(end * rate - 1e-9))), end]


class Trace:
    """The steps and leaps that a run took. Recording them does not change the run."""

    def __init__(self, body: Body) -> None:
        self._radii = np.array([axle.radius for axle in body.axles])
        self._braked = [index for index, axle in enumerate(body.axles) if axle.braked]
        self._starts: list[float] = []
        self._pieces: list[tuple[float, float, Forecast]] = []
        self._pitch_rates: list[float] = []  # rad/s at the start of each piece
        self._rolled: list[list[float]] = []  # m at each axle's tyres, by the start of each piece

    def add(self, time: float, state: State, motion: Forecast) -> None:
        """Note that `motion` holds from this time until the next one noted."""
        self._rolled.append(self._rolled_by(time) if self._starts else [0.0] * len(self._radii))
        self._starts.append(time)
        self._pitch_rates.append(state.speeds.pitch_rate)
        self._pieces.append((state.position, state.pitch, motion))

    def sample(self, rate: float) -> Samples:
        """Return the state `rate` times a second, and at the very end."""
        times = sample_times(self._starts[-1], rate)
        firsts = [*(bisect_left(times, start) for start in self._starts), len(times)]
        ways: list[list[float]] = [[] for _ in range(1 + len(self._radii))]  # the chassis, then each axle
        speeds: list[list[float]] = [[] for _ in ways]
        for index, (first, end) in enumerate(pairwise(firsts)):
            if first < end:
                position, _, motion = self._pieces[index]
                since = [time - self._starts[index] for time in times[first:end]]
                courses = zip([motion.chassis, *motion.tyres], [position, *self._rolled[index]], strict=True)
                for column, (course, before) in enumerate(courses):
                    ways[column] += [before + course.travel(each) for each in since]
                    speeds[column] += map(course.speed_at, since)
        at, speed, tyres = np.array(times), np.transpose(speeds[:1]), np.transpose(speeds[1:])
        spins, angles = tyres / self._radii, np.transpose(ways[1:]) / self._radii
        ahead = np.where(speed < 0, -1, 1)  # a locked wheel stays locked as a diving robot rocks back
        slip = ahead * (speed - tyres) / np.maximum(np.maximum(np.abs(speed), np.abs(tyres)), 1e-9)
        return Samples(
            at, np.array(ways[0]), speed[:, 0], self._pitch_at(at), spins, angles, slip, self._braked
        )

    def _pitch_at(self, times: Floats) -> Floats:
        """Return the pitch on a parabola through each piece, which holds the pitch at its end."""
        starts, pitches = np.array(self._starts), np.array([0.0, *(piece[1] for piece in self._pieces[:-1])])
        index = np.searchsorted(starts, times, side="right") - 1
        lasts, turns = (np.diff(values, append=values[-1])[index] for values in (starts, pitches))
        share = (times - starts[index]) / np.maximum(lasts, INSTANT)
        at_first_rate = np.array(self._pitch_rates)[index] * lasts
        return np.asarray(pitches[index] + (at_first_rate + (turns - at_first_rate) * share) * share)

    def _rolled_by(self, time: float) -> list[float]:
        tyres, since = self._pieces[-1][2].tyres, time - self._starts[-1]
        return [before + tyre.travel(since) for before, tyre in zip(self._rolled[-1], tyres, strict=True)]
