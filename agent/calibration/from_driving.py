"""A world with the cautious ends of what everyday driving shows, for logs that hold too few brake tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from brakelab.agent.calibration.controller_limits import RARE
from brakelab.agent.calibration.drive_kind import least_torque
from brakelab.common.saving.whole_files import PathLike, write_text
from brakelab.learning.health.log_health import NEAR_TOP, WHEELS, Braking, examine
from brakelab.learning.logs.brake_tests import UNSEEN
from brakelab.learning.logs.extraction import Extraction, read_logs
from brakelab.learning.logs.flaws import FROZEN, LOCKED
from brakelab.learning.logs.onsets import LATE
from brakelab.learning.recordings.channels import LogColumns
from brakelab.learning.recordings.topic_roles import Topics
from brakelab.sim import Simulator
from brakelab.worlds import World, load_world, to_toml
from brakelab.worlds.distributions import quantile
from brakelab.worlds.schema import RealStops

# The ends of the reasons for which a rejected stop shows that its log would flatter the brake.
SENSOR_FAULTS = FROZEN, LOCKED, LATE, UNSEEN, " unit", " units"
KEYS = {"ahead": "deceleration", "reverse": "reverse_deceleration", "turn": "turn_deceleration"}
AT_LEAST = "Everyday driving shows only the least that the brake can do. If that is too little,"
MAY_COAST = (
    "No log shows a zero command at top speed. The brake may be stronger than everyday driving shows, but a "
    "base that coasts on a zero would stop far later. Before you rely on this,"
)


@dataclass(frozen=True)
class CautiousWorld:
    """A `world` whose brake has only the `values` that its logs have surely shown."""

    world: World
    values: dict[str, float]
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        """Return what `brakelab calibrate --json` prints."""
        values = {
            f"brake.{key}": {"value": each, "standard_error": None} for key, each in self.values.items()
        }
        return {"n": 0, "drive": "ramp", "rms": None, "values": values, "notes": self.notes}

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the world as TOML."""
        write_text(path, to_toml(self.world, Path(path).parent, all_keys=False), force=force)


def settling_test(evidence: RealStops, speed: float) -> str:
    """Name the one test that shows the whole brake from a speed (m/s, negative in reverse)."""
    return (
        f"{AT_LEAST if evidence.zero_tested else MAY_COAST} one test would settle it: hold {abs(speed):.2g} "
        f"m/s {'ahead' if speed > 0 else 'in reverse'} for 2 s, step the base's command to zero, past any "
        "smoother, and log until 2 s after rest."
    )


def easiest(world: World) -> dict[str, float]:
    """Return the load and slope that credit the weakest brake, since logs do not say what they had."""
    load, slope = quantile(world.robot.payload, RARE), min(quantile(world.floor.slope, 0.5), 0.0)
    return {"robot.payload": load, "floor.slope": slope}


def cautious_world(
    base: World, paths: Sequence[Path], found: Extraction, notes: list[str]
) -> CautiousWorld | None:
    """Give a world the latest delay and the least braking that some logs allow, if they show any ahead.

    It covers the stops that were `found` in them too. Add to the `notes`.
    """
    faulty = {each.log: each for each in found.rejected if each.reason.endswith(SENSOR_FAULTS)}
    notes += [f"Its driving does not count either: {each}." for each in faulty.values()]
    logs = [examine(log)[0] for log in read_logs(paths, LogColumns(), Topics(), True)]
    notes += [f"'{log.log}': {finding}" for log in logs for finding in log.findings]
    logs = [log for log in logs if log.log not in faulty]
    shown = {
        motion: brakings
        for motion in KEYS
        if (
            brakings := [
                each for log in logs if (each := log.motions.get(motion)) and each.deceleration_at_speed
            ]
        )
    }
    if "ahead" not in shown:
        return None
    speeds, values = {}, {}
    for motion, brakings in shown.items():
        values[KEYS[motion]], speeds[motion] = _at_speed(brakings)
    latency = max(each.latency_high for brakings in shown.values() for each in brakings)
    soonest = max(min(each.latency_low for each in shown["ahead"]), 0.0)
    # A longer stop shows a skid, or a zero that only lets the robot coast. Either grows as the speed squared.
    for stop in found.stops:
        key, speed = KEYS["reverse" if stop.speed < 0 else "ahead"], abs(stop.speed)
        straight = key in values and speed and not (stop.turn_rate or stop.sideways_speed)
        if straight and (length := stop.distance or 0.0) > speed * latency + speed**2 / 2 / values[key]:
            values[key] = speed**2 / 2 / (length - speed * soonest)
    values["latency"] = latency
    if base.brake.deceleration is None or base.brake.torque is not None:  # more load may weaken it
        load = easiest(base)["robot.payload"]
        with Simulator(load_world(base, {"brake": values, **easiest(base)})) as simulator:
            if torque := least_torque(simulator, {}, load, speeds["ahead"], None):
                values["torque"] = torque
                notes.append(f"The logs are taken to have had {load:.3g} kg of load, so more brakes worse.")
    wheels = any(log.source == "wheels" for log in logs if log.motions)
    evidence = {
        "real_stops": 1,
        "speed_range": [0.0, speeds["ahead"]],
        "reverse_speed": speeds.get("reverse", 0.0),
        "source": "wheels" if wheels else "pose",
        **base.turn_evidence,
        "everyday": True,
        "zero_tested": max(log.zero_speed for log in logs) >= NEAR_TOP * speeds["ahead"],
    }
    notes += [WHEELS] * wheels
    brake = base.brake.model_dump(include=set(KEYS.values()), exclude_none=True) | values
    return CautiousWorld(load_world(base, {"brake": brake, "evidence": evidence}), values, notes)


def _at_speed(found: list[Braking]) -> tuple[float, float]:
    """Return the most that was shown from about the top speed, and that speed. A lower limit outranks it."""
    rows = [(each.deceleration_at_speed or 0.0, each.speed or 0.0) for each in found]
    hardest, speed = max(row for row in rows if row[1] >= NEAR_TOP * max(speed for _, speed in rows))
    weak = [each.deceleration or 0.0 for each in found if (each.deceleration_high or hardest) < hardest]
    return min([hardest, *weak]), round(speed, 3)
