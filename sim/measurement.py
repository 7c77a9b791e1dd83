"""Measuring stops on an open floor: which speeds, which draws, and the rows that come of them."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from brakelab.common.errors import WorldError, check_range
from brakelab.common.geometry import Twist
from brakelab.common.jobs.packing import versions
from brakelab.common.jobs.runner import Progress, Runner, pieces
from brakelab.sim.robot.path import sample_times
from brakelab.sim.rows.command_plan import CommandPlan, is_straight
from brakelab.sim.rows.patch_crossings import Crossing, crossing_columns
from brakelab.sim.rows.pose_columns import POSE_UNITS, turn_columns
from brakelab.sim.rows.result_columns import Columns, concatenate, to_table
from brakelab.sim.rows.sensor_columns import SENSOR_UNITS, recorded
from brakelab.sim.rows.trace_columns import TRACE_UNITS, course_columns
from brakelab.sim.sensors import range_errors
from brakelab.sim.simulator import Simulator, Stop
from brakelab.worlds import Conditions, WorldLike, draws
from brakelab.worlds.schema import UNITS

if TYPE_CHECKING:
    import pyarrow as pa

MAX_STOPS = 100_000_000
PIECE_SAMPLES = 30_000  # of traces, which one piece of work holds in memory
COLUMN_UNITS = {
    **dict.fromkeys(("speed", "sideways_speed", "true_speed", "real_speed_low", "real_speed_high"), "m/s"),
    "real_sideslip": "m/rad",
    **dict.fromkeys(("distance", "true_distance", "distance_upper", "crossing_length"), "m"),
    **dict.fromkeys(("stop_time", "timing_uncertainty"), "s"),
    "turn_rate": "rad/s",
    **POSE_UNITS,
    **TRACE_UNITS,
    **SENSOR_UNITS,
    **{key: UNITS[key] for key in draws.STOP_KEYS if key in UNITS},
}


class Batch(NamedTuple):
    """The rows for some consecutive trials."""

    stops: Columns
    traces: Columns | None


class Measurement:
    """A job of `n` stops, from the commands of a `plan`."""

    def __init__(
        self,
        world: WorldLike,
        n: int | None,
        plan: CommandPlan,
        *,
        seed: int = 0,
        timestep: float | None = None,
        trace_rate: float | None = None,
        trace_lead: float = 0.0,
        cross_patches: bool = False,
    ) -> None:
        self.simulator = Simulator(world, timestep)
        self.world, self.seed, self.trace_rate = self.simulator.world, seed, trace_rate
        self.plan, self.n = plan, n if n is not None else plan.default_count(self.world, self.simulator.body)
        self._sideways = bool(plan.sideways_speeds or (plan.turning and self.simulator.body.holonomic))
        check_range("n", self.n, 1, MAX_STOPS)
        largest = 20 if timestep else 500 if plan.turns else 2000  # stops in about a second's work
        check_range("trace_lead", trace_lead, 0, 60)
        if trace_rate is not None:
            check_range("trace_rate", trace_rate, 0.1, 1000)
            samples = len(sample_times(trace_lead + self._slow_stop(), trace_rate))
            largest = min(largest, math.ceil(PIECE_SAMPLES / samples))
        elif trace_lead:
            raise WorldError("`trace_lead` takes `traces`.")
        self._largest_piece, self.cross_patches, self._lead = largest, cross_patches, trace_lead
        if cross_patches and (self.plan.turns or trace_rate is None or not self.world.floor.patches):
            raise WorldError(
                "`cross_patches` takes `traces`, a world with floor.patches, and stops without turning."
            )

    def pieces(self) -> list[range]:
        """Return the trial numbers of each piece of work."""
        return pieces(self.n, self._largest_piece)

    def record(self) -> dict[str, Any]:
        """Return all that is needed to make these stops again."""
        return {
            "versions": versions(),
            "world": self.world.to_dict(),
            **({"body": self.simulator.body.record()} if self.world.robot.urdf else {}),
            "seed": self.seed,
            "n": self.n,
            **asdict(self.plan),
            "footprint": self.simulator.footprint,
            **({"steering": asdict(bicycle)} if (bicycle := self.simulator.body.bicycle) else {}),
            "holonomic": self.simulator.body.holonomic and self.world.robot.top_sideways_speed > 0,
            "timestep": self.simulator.timestep,
            "trace_rate": self.trace_rate,
            **({"trace_lead": self._lead} if self._lead else {}),
            "cross_patches": self.cross_patches,
            "units": COLUMN_UNITS,
        }

    def starts(self, trials: range) -> list[tuple[Conditions, Twist]]:
        """Return the conditions and the command of these trials."""
        conditions = draws.sample(self.world, self.seed, "measure", trials)
        return list(
            zip(
                conditions,
                self.plan.commands(self.world, self.simulator.body, self.seed, trials),
                strict=True,
            )
        )

    def __call__(self, trials: range) -> Batch:
        """Simulate these trials."""
        world, count, numbers = self.world, len(trials), np.arange(trials.start, trials.stop)
        drawn = draws.draw(world, self.seed, "measure", trials)
        conditions = list(draws.conditions(world, drawn, count))
        commands = self.plan.commands(world, self.simulator.body, self.seed, trials)
        stops = list(map(self._stop, conditions, commands))
        speeds = np.array([each.ahead for each in commands])

        stopped = np.array([stop.outcome == "safe" for stop in stops])
        true_distance, time = np.where(stopped, np.array([stop[1:3] for stop in stops]).T, np.nan)
        bias, speed_error = np.array([(each.range_bias, each.speed_error) for each in conditions]).T
        noise = range_errors.draw_noise(world.sensor, self.seed, "measure", trials)
        distance = range_errors.read_all(world.sensor, true_distance, bias, noise)
        columns: Columns = {
            "trial": numbers,
            "speed": speeds,
            **({"sideways_speed": np.array([each.sideways for each in commands])} if self._sideways else {}),
            "distance": distance,
            "true_speed": speeds * (1 + speed_error),
            "true_distance": true_distance,
            "stop_time": time,
            "stopped": stopped,
            "tipped": np.array([stop.outcome == "tipped" or stop.tilt == 1 for stop in stops]),
            "tilt": np.array([stop.tilt for stop in stops]),
            **(
                {"outlier": range_errors.faults(world.sensor, noise, count).jump != 0}
                if world.sensor.outlier_rate
                else {}
            ),
            **(turn_columns(commands, stops) if self.plan.turns else {}),
            **{
                key: values
                for key, values in drawn.items()
                if key in draws.STOP_KEYS or key.endswith("friction")
            },
            **self._evidence(count),
        }
        # A stop and a wall can round to the same reading although the stop is the longer.
        timing, excess = (world.evidence.timing, world.evidence.doubt) if world.evidence else (0.0, 0.0)
        if timing or excess or world.sensor.quantisation:
            columns["distance_upper"] = (
                distance
                + np.abs([each.velocity for each in commands]) * timing
                + excess
                + world.sensor.quantisation
            )
        if excess and self.plan.turns:
            columns["timing_uncertainty"] = np.full(count, timing)
        if world.sideslip and self.plan.turns:
            columns["real_sideslip"] = np.full(count, world.sideslip)
        crossings = []
        if self.cross_patches:
            shares = draws.shares(self.seed, "measure", "crossing", trials).tolist()
            crossings = [
                Crossing.of(self.simulator, *each)
                for each in zip(conditions, speeds.tolist(), shares, strict=True)
            ]
            columns |= crossing_columns(crossings)
        shown: Sequence[Stop | Crossing] = crossings or stops
        traced = zip(trials, conditions, commands, shown, strict=True) if self.trace_rate else ()
        traces = [self._trace(*each) for each in traced]
        return Batch(columns, concatenate(traces) if traces else None)

    def _stop(self, conditions: Conditions, command: Twist) -> Stop:
        body = self.simulator.body
        # Traces of turns on rollers or steered wheels have columns that a straight run's axles cannot give.
        if is_straight(command) and not (self.plan.turns and (body.holonomic or body.steers)):
            return self.simulator.stop(conditions, command.ahead, record=self.trace_rate is not None)
        return self.simulator.stop_from(conditions, command)

    def _slow_stop(self) -> float:
        """Return the seconds of the slowest stop among the fastest few of the first trials, or at least 1."""
        starts = sorted(self.starts(range(min(self.n, 200))), key=lambda start: -math.hypot(*start[1]))
        with self.simulator:
            return max(1.0, *(self._stop(*start).time for start in starts[:8]))

    def _evidence(self, count: int) -> Columns:
        """Return the real stops behind a calibrated world, as columns, since those survive a copy."""
        if (evidence := self.world.evidence) is None:
            return {}
        facts = (evidence.real_stops, *evidence.speed_range, evidence.source)
        names = ("real_stops", "real_speed_low", "real_speed_high", "real_source")
        columns = {name: np.full(count, fact) for name, fact in zip(names, facts, strict=True)}
        return columns | ({} if evidence.independent else {"real_independent": np.full(count, False)})

    def _trace(self, trial: int, conditions: Conditions, command: Twist, stop: Stop | Crossing) -> Columns:
        rate, traced = self.trace_rate or 0, stop.stop if isinstance(stop, Crossing) else stop
        course = course_columns(traced.path, rate, turns=self.plan.turns, lead=self._lead)
        if traced.outcome == "unheld":
            course = {name: values[:0] for name, values in course.items()}
        return {
            "trial": np.full(len(course["time"]), trial),
            **course,
            **(stop.frictions(course["position"]) if isinstance(stop, Crossing) else {}),
            **recorded(course, self.world.sensor, conditions, command, self.seed, trial),
        }


def measure(
    world: WorldLike,
    n: int | None = None,
    *,
    speeds: Sequence[float] | None = None,
    speed_range: Sequence[float] | None = None,
    turn_rates: Sequence[float] | None = None,
    turn_range: Sequence[float] | None = None,
    turning: bool = False,
    sideways_speeds: Sequence[float] | None = None,
    seed: int = 0,
    timestep: float | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> pa.Table:
    """Return `n` stops as a table in memory, with their record as its metadata.

    `brakelab.agent.write_dataset` streams them to a file instead.

    Speeds (m/s) are `speeds` in turn, or uniform over `speed_range`. By default they are uniform on a log
    scale, from 8% of `max_speed` up to it. Turn rates (rad/s) are `turn_rates` in turn, or uniform over
    `turn_range`, and with either a speed may be negative. `sideways_speeds` (m/s, to the left) go with them.
    `turning` covers every command that the robot may get. `progress` is called with the stops done and their
    total.
    """
    plan = CommandPlan(speeds, speed_range, turn_rates, turn_range, turning, sideways_speeds)
    job = Measurement(world, n, plan, seed=seed, timestep=timestep)
    with job.simulator, Runner(workers, scheduler) as runner:
        batches = runner.map(job, job.pieces(), progress)
        table = to_table(concatenate(batch.stops for batch in batches))
    return table.replace_schema_metadata({"brakelab": json.dumps(job.record())})
