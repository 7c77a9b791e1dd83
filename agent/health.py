"""What a robot's everyday logs show of its brake, and whether it is still as good as its world says."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import isfinite, sqrt
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from brakelab.agent.worst_case import chance_each, worst_conditions
from brakelab.common.errors import InputError, WorldError
from brakelab.common.geometry import Twist
from brakelab.common.jobs.runner import Runner
from brakelab.common.saving.whole_files import PathLike, printable
from brakelab.learning.health.intervals import AxisFit
from brakelab.learning.health.log_health import LogHealth, examine
from brakelab.learning.health.response import BRAKES
from brakelab.learning.health.slowdowns import find_slowdowns
from brakelab.learning.logs.extraction import listed, read_logs
from brakelab.learning.recordings.channels import LogColumns
from brakelab.learning.recordings.topic_roles import Topics
from brakelab.ros.bags.storage import is_bag
from brakelab.ros.nav2.reachable import Commands
from brakelab.sim import Simulator
from brakelab.worlds import Conditions, World, WorldLike, load_world, typical
from brakelab.worlds.schema import MAX_SPEED, MAX_TURN_RATE

FALSE_ALARM_RATE = 0.05  # for all the logs of a sound robot together
CHECKS = 4  # that share a log's part of it: the world's draws, the latency, the brake and each slowdown
TESTED = 0.8  # of a world's deceleration: a log that shows less has not tested the brake
ANY_SPEED = {
    "robot.max_speed": MAX_SPEED,
    "robot.max_reverse_speed": MAX_SPEED,
    "robot.max_turn_rate": MAX_TURN_RATE,
}
Examined = tuple[LogHealth, dict[str, AxisFit]]


@dataclass(frozen=True)
class Health:
    """What each of the `logs` shows. Of a single log, the `fits` of its axes are kept too."""

    logs: list[LogHealth]
    fits: dict[str, AxisFit] = field(default_factory=dict)

    @property
    def worse(self) -> bool:
        """Whether the robot was worse than its world allows in any log."""
        return any(each.worse for each in self.logs)

    def summary(self) -> dict[str, Any]:
        """Return what `brakelab health --json` prints."""
        return {"worse": self.worse, "logs": [each.summary() for each in self.logs]}


def health(
    logs: PathLike | Iterable[PathLike],
    world: WorldLike | None = None,
    columns: LogColumns | None = None,
    topics: Topics | None = None,
    *,
    use_pose: bool = True,
    workers: int = 1,
    scheduler: str | None = None,
) -> Health:
    """Estimate a robot's latency and brake from each of some bags or tables, and name its troubles.

    With a `world`, also say where it reacted later or braked worse than that allows. A log that cannot be
    read has an `error`, and it is an `InputError` if none can. `scheduler` is a Dask cluster's address.
    """
    paths, stated = listed(logs), None if world is None else load_world(world, ANY_SPEED)
    if stated and not stated.states("brake.latency"):
        raise InputError("`world` states no brake.latency to compare with. Add it, or `calibrate` the world.")
    job = _Check(stated, columns or LogColumns(), topics or Topics(), use_pose, len(paths))
    with Runner(workers, scheduler) as runner:
        found = [each for results in runner.each(job, ([path] for path in paths)) for each in results]
    # Tables of one topic each can only be read together.
    parts = [path for path, (each, _) in zip(paths, found, strict=True) if each.error and not is_bag(path)]
    if len(parts) > 1 and not (joined := job(parts))[0][0].error:
        found = [each for path, each in zip(paths, found, strict=True) if path not in parts] + joined
    if all(each.error for each, _ in found):
        raise InputError("\n".join(str(each.error) for each, _ in found) or "`logs` is empty.")
    return Health([each for each, _ in found], found[0][1] if len(found) == 1 else {})


@dataclass(frozen=True)
class _Check:
    """The job for one of `count` logs."""

    world: World | None
    columns: LogColumns
    topics: Topics
    use_pose: bool
    count: int

    def __call__(self, paths: Sequence[Path]) -> list[Examined]:
        found = []
        try:
            for result, fits in map(examine, read_logs(paths, self.columns, self.topics, self.use_pose)):
                if self.world and fits:
                    compare(result, fits, self.world, FALSE_ALARM_RATE / self.count)
                found.append((result, fits if self.count == len(paths) else {}))
        except (InputError, OSError) as error:
            return [(LogHealth(printable(str(paths[0])), error=str(error)), {})]
        return found


def compare(log: LogHealth, fits: dict[str, AxisFit], world: World, chance: float) -> None:
    """Add to a log's health where it is `worse` than a world allows, which is wrong with this `chance`."""
    slowdowns = max(sum(len(fit.slowdowns) for fit in fits.values()), 1)
    speed = min(fits["ahead"].top, MAX_SPEED) if "ahead" in fits else 0.1
    with Simulator(world) as simulator:
        rare = chance_each(world, [], chance / CHECKS / slowdowns)
        worst = worst_conditions(simulator, Commands((0.0, speed), (0.0, 0.0)), rare)[0]
        motions = [(name, way) for name, fit in fits.items() for way in fit.ways]
        for name, way in motions:
            if allowed := _allowance(simulator, worst, name, way * fits[name].top):
                _judge(log, fits, name, way, allowed, chance / CHECKS / len(motions))
            else:
                log.notes.append(f"The world's robot makes no such stop ({name}), so that was not compared.")
    log.notes[:] = dict.fromkeys(log.notes)  # left and right say the same


class Allowance(NamedTuple):
    """A world's longest stops, as a `latency` (s) and a `slowness` (s for each m/s or rad/s).

    A ramp that keeps an arc takes as much longer as if the speed were higher by `coupling` times the other
    axis's. A `damped` brake has no latency or deceleration of its own, but only their joint effect. `scatter`
    (s) is how much later the latest stops begin than the usual ones.
    """

    latency: float
    slowness: float
    coupling: float
    damped: bool
    scatter: float


def _allowance(simulator: Simulator, worst: Conditions, axis: str, speed: float) -> Allowance | None:
    """Match the stops from a speed and from half of it. That is None if the world's robot makes none."""
    try:
        stops = [simulator.stop_from(worst, Twist(**{axis: share * speed})) for share in (1.0, 0.5)]
    except WorldError:  # such as a speed beyond any robot's
        return None
    full, half = (abs(stop.end.heading if axis == "turn" else stop.distance) / abs(speed) for stop in stops)
    latency = max(4 * half - full, worst.latency)
    if any(stop.outcome != "safe" for stop in stops) or not full > latency:
        return None
    lever, real = simulator.body.braked[0].track / 2, simulator.world.evidence
    coupling = 0.0 if isfinite(worst.turn_deceleration) else 1 / lever if axis == "turn" else lever
    slowness = 2 * (full - latency) / abs(speed)
    scatter = worst.latency - typical(simulator.world).latency
    return Allowance(latency + (real.timing if real else 0.0), slowness, coupling, worst.damping > 0, scatter)


def _judge(
    log: LogHealth, fits: dict[str, AxisFit], axis: str, way: int, allowed: Allowance, chance: float
) -> None:
    """Test the usual latency, the brake, and each slowdown. Name the one that overran the most."""
    fit, other = fits[axis], fits.get("ahead" if axis == "turn" else "turn")
    motion, unit = "reverse" if (axis, way) == ("ahead", -1) else axis, "rad" if axis == "turn" else "m"
    limit = {"delay": allowed.latency + fit.axis.timing, "lag": 0.0, BRAKES[way]: allowed.slowness}
    slowdowns = [each for each in find_slowdowns(fit.axis, fit.response._replace(**limit)) if each.way == way]
    beside = (
        other.response.aim(other.axis.command.held(np.array([each.time for each in slowdowns])))
        if other
        else 0.0
    )
    longer = allowed.slowness * allowed.coupling * np.abs(beside) * np.ones(len(slowdowns))  # s, in an arc
    excess = [
        fit.excess(each, chance) - each.drop * more for each, more in zip(slowdowns, longer, strict=True)
    ]
    slowness = allowed.slowness + max(longer / [each.speed for each in slowdowns], default=0.0)
    faults, hardest = [], fit.hardest(way, chance)
    if not allowed.damped and fit.latency(chance)[0] > allowed.latency:
        faults.append(
            f"reacts after {fit.response.latency:.2f} s, where its world allows {allowed.latency:.2f} s"
        )
    # A few stops that are late by chance look like a weaker brake, if they are the fast ones.
    by_chance = 2 * allowed.scatter / fit.top / sqrt(max(len(slowdowns), 1))
    if not allowed.damped and hardest * (slowness + by_chance) < 1:
        faults.append(f"brakes at {hardest:.2f} {unit}/s² at most, where its world has {1 / slowness:.2f}")
    if not faults and max(excess, default=0.0) > 0:
        faults.append(f"went at least {max(excess):.2f} {unit} farther than its world allows")
    if faults:
        moment = slowdowns[int(np.argmax(excess))].time if slowdowns else fit.axis.command.time[1]
        log.worse.append(f"At {log.start + moment:.1f} s ({motion}), the robot {', and '.join(faults)}.")
    elif (shown := log.motions.get(motion)) and (shown.deceleration or 0) * slowness < TESTED:
        log.notes.append(f"It asked too little of the brake ({motion}), or is too noisy, to tell.")
