"""Measuring stops on an open floor: which speeds, which draws, and the rows that come of them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from brakelab.sim.jobs.packing import versions
from brakelab.sim.jobs.runner import Progress, Runner, pieces
from brakelab.sim.result_columns import Columns, concatenate, to_table
from brakelab.sim.robot import sensor
from brakelab.sim.simulator import Simulator
from brakelab.sim.trace import Trace
from brakelab.worlds import WorldError, WorldLike, draws
from brakelab.worlds.distributions import Floats
from brakelab.worlds.errors import check_range
from brakelab.worlds.schema import MAX_SPEED, UNITS

if TYPE_CHECKING:
    import pyarrow as pa

DEFAULT_STOPS = 30_000
SLOWEST = 0.08  # of the top speed, by default
MAX_STOPS = 100_000_000
COLUMN_UNITS = {
    **dict.fromkeys(("speed", "true_speed", "real_speed_low", "real_speed_high"), "m/s"),
    **dict.fromkeys(("distance", "true_distance", "distance_upper", "position", "range"), "m"),
    **dict.fromkeys(("stop_time", "time"), "s"),
    **dict.fromkeys(("wheel_speed_front", "wheel_speed_rear"), "rad/s"),
    **{key: UNITS[key] for key in draws.STOP_KEYS if key in UNITS},
}


class Batch(NamedTuple):
    """The rows for some consecutive trials."""

    stops: Columns
    traces: Columns | None


class Measurement:
    """A job of `n` stops, at the speeds that `measure` describes."""

    def __init__(
        self,
        world: WorldLike,
        n: int | None = None,
        *,
        speeds: Sequence[float] | None = None,
        speed_range: Sequence[float] | None = None,
        seed: int = 0,
        timestep: float | None = None,
        trace_rate: float | None = None,
    ) -> None:
        self.simulator = Simulator(world, timestep)
        self.world, self.seed, self.trace_rate = self.simulator.world, seed, trace_rate
        if speeds is not None and (speed_range is not None or not len(speeds)):
            raise WorldError("Give either `speed_range`, or `speeds` with at least one speed.")
        self.speeds = None if speeds is None else [float(speed) for speed in speeds]
        self.speed_range = None if speed_range is None else [float(speed) for speed in speed_range]
        for speed in self.speeds or self.speed_range or ():
            check_range("A speed", speed, 0, MAX_SPEED)
        if self.speed_range is not None and (
            len(self.speed_range) != 2 or self.speed_range != sorted(self.speed_range)
        ):
            raise WorldError(f"`speed_range` {self.speed_range} must be a low speed and then a high one.")
        self.n = n if n is not None else len(self.speeds or range(DEFAULT_STOPS))
        check_range("n", self.n, 1, MAX_STOPS)
        largest = 20 if timestep else 2000
        if trace_rate is not None:
            check_range("trace_rate", trace_rate, 0.1, 1000)
            largest = min(largest, int(20_000 / trace_rate))
        self._largest_piece = largest

    def pieces(self) -> list[range]:
        """Return the trial numbers of each piece of work."""
        return pieces(self.n, self._largest_piece)

    def record(self) -> dict[str, Any]:
        """Return all that is needed to make these stops again."""
        return {
            "versions": versions(),
            "world": self.world.to_dict(),
            **({"body": asdict(self.simulator.body)} if self.world.robot.urdf else {}),
            "seed": self.seed,
            "n": self.n,
            "speeds": self.speeds,
            "speed_range": self.speed_range,
            "timestep": self.simulator.timestep,
            "trace_rate": self.trace_rate,
            "units": COLUMN_UNITS,
        }

    def __call__(self, trials: range) -> Batch:
        """Simulate these trials."""
        world, count, numbers = self.world, len(trials), np.arange(trials.start, trials.stop)
        speeds = self._speeds(trials)
        drawn = draws.draw(world, self.seed, "measure", trials)
        conditions = list(draws.conditions(world, drawn, count))
        stop, record = self.simulator.stop, self.trace_rate is not None
        stops = [
            stop(each, speed, record=record) for each, speed in zip(conditions, speeds.tolist(), strict=True)
        ]

        stopped = np.array([stop.outcome == "safe" for stop in stops])
        true_distance, time = np.where(stopped, np.array([stop[1:3] for stop in stops]).T, np.nan)
        bias, speed_error = np.array([(each.range_bias, each.speed_error) for each in conditions]).T
        noise = sensor.draw_noise(world.sensor, self.seed, "measure", trials)
        distance = sensor.read_all(world.sensor, true_distance, bias, noise)
        columns: Columns = {
            "trial": numbers,
            "speed": speeds,
            "distance": distance,
            "true_speed": speeds * (1 + speed_error),
            "true_distance": true_distance,
            "stop_time": time,
            "stopped": stopped,
            "tipped": np.array([stop.outcome == "tipped" for stop in stops]),
            "tilt": np.array([stop.tilt for stop in stops]),
            **{
                key: values
                for key, values in drawn.items()
                if key in draws.STOP_KEYS or key.endswith("friction")
            },
            **self._evidence(count),
        }
        # A stop and a wall can round to the same reading although the stop is the longer.
        timing, step = world.evidence.timing if world.evidence else 0.0, world.sensor.quantisation
        if timing or step:
            columns["distance_upper"] = distance + speeds * timing + step
        traces = [
            self._trace(trials[at], stop.trace, bias[at]) for at, stop in enumerate(stops) if stop.trace
        ]
        return Batch(columns, concatenate(traces) if traces else None)

    def _speeds(self, trials: range) -> Floats:
        if self.speeds:
            return np.take(self.speeds, np.arange(trials.start, trials.stop) % len(self.speeds))
        shares = draws.shares(self.seed, "measure", "speed", trials)
        if self.speed_range:
            low, high = self.speed_range
            return low + (high - low) * shares
        evidence = self.world.evidence
        low, high = evidence.speed_range if evidence else (0.0, self.world.robot.max_speed)
        # A bound learns from stops within a few percent of a speed, so each such step gets as many.
        return np.asarray(high * max(low / (high or 1), SLOWEST) ** (1 - shares))

    def _evidence(self, count: int) -> Columns:
        """Return the real stops behind a calibrated world, as columns, since those survive a copy."""
        if (evidence := self.world.evidence) is None:
            return {}
        facts = (evidence.real_stops, *evidence.speed_range, evidence.source)
        names = ("real_stops", "real_speed_low", "real_speed_high", "real_source")
        return {name: np.full(count, fact) for name, fact in zip(names, facts, strict=True)}

    def _trace(self, trial: int, trace: Trace, bias: float) -> Columns:
        samples = trace.sample(self.trace_rate or 0)
        count, front, rear = len(samples.time), samples.braked[0], samples.braked[-1]
        noise = sensor.draw_noise(self.world.sensor, self.seed, "measure", range(trial, trial + 1), count)
        return {
            "trial": np.full(count, trial),
            "time": samples.time,
            "position": samples.position,
            "speed": samples.speed,
            "wheel_speed_front": samples.wheel_speeds[:, front],
            "wheel_speed_rear": samples.wheel_speeds[:, rear],
            "slip_front": samples.slip[:, front],
            "slip_rear": samples.slip[:, rear],
            "range": sensor.read_all(self.world.sensor, samples.position, np.full(count, bias), noise),
        }


def measure(
    world: WorldLike,
    n: int | None = None,
    *,
    speeds: Sequence[float] | None = None,
    speed_range: Sequence[float] | None = None,
    seed: int = 0,
    timestep: float | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> pa.Table:
    """Return `n` stops as a table in memory, with their record as its metadata.

    `brakelab.agent.write_dataset` streams them to a file instead.

    Speeds (m/s) are `speeds` in turn, or uniform over `speed_range`. By default they are uniform on a log
    scale, from 8% of `max_speed` up to it. `progress` is called with the stops done and their total.
    """
    job = Measurement(world, n, speeds=speeds, speed_range=speed_range, seed=seed, timestep=timestep)
    with job.simulator, Runner(workers, scheduler) as runner:
        batches = runner.map(job, job.pieces(), progress)
        table = to_table(concatenate(batch.stops for batch in batches))
    return table.replace_schema_metadata({"brakelab": json.dumps(job.record())})
