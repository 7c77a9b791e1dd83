"""The recorded course of one stop or episode."""

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from brakelab.sim.forecast import Forecast
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.state import INSTANT, State
from brakelab.worlds.distributions import Floats
from brakelab.worlds.errors import WorldError

MAX_SAMPLES = 200_000  # of one stop, which is sampled whole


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
        self._rolled.append(self._rolled_by(time, -1) if self._starts else [0.0] * len(self._radii))
        self._starts.append(time)
        self._pitch_rates.append(state.speeds.pitch_rate)
        self._pieces.append((state.position, state.pitch, motion))

    def sample(self, rate: float) -> Samples:
        """Return the state `rate` times a second, and at the very end."""
        rows, rolled = [], []
        for time in sample_times(self._starts[-1], rate):
            index = bisect_right(self._starts, time) - 1
            (position, _, motion), since = self._pieces[index], time - self._starts[index]
            speeds = motion.speeds_at(since)
            rows.append((time, position + motion.chassis.travel(since), speeds.forward, *speeds.tyres))
            rolled.append(self._rolled_by(time, index))
        table = np.array(rows)
        speed, tyres = table[:, 2:3], table[:, 3:]
        pitch = self._pitch_at(table[:, 0])
        spins, angles = tyres / self._radii, np.array(rolled) / self._radii
        slip = (speed - tyres) / np.maximum(np.maximum(np.abs(speed), np.abs(tyres)), 1e-9)
        return Samples(table[:, 0], table[:, 1], table[:, 2], pitch, spins, angles, slip, self._braked)

    def _pitch_at(self, times: Floats) -> Floats:
        """Return the pitch on a parabola through each piece, which holds the pitch at its end."""
        starts, pitches = np.array(self._starts), np.array([0.0, *(piece[1] for piece in self._pieces[:-1])])
        index = np.searchsorted(starts, times, side="right") - 1
        lasts, turns = (np.diff(values, append=values[-1])[index] for values in (starts, pitches))
        share = (times - starts[index]) / np.maximum(lasts, INSTANT)
        at_first_rate = np.array(self._pitch_rates)[index] * lasts
        return np.asarray(pitches[index] + (at_first_rate + (turns - at_first_rate) * share) * share)

    def _rolled_by(self, time: float, piece: int) -> list[float]:
        tyres, since = self._pieces[piece][2].tyres, time - self._starts[piece]
        return [before + tyre.travel(since) for before, tyre in zip(self._rolled[piece], tyres, strict=True)]
