"""Finds the world whose PyBullet robot stops as a measured robot does."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from brakelab.agent.calibration.brake_fit import KEYS, BrakeFit, fit_drives
from brakelab.agent.calibration.drive_kind import choose_drive
from brakelab.agent.calibration.scatter import add_scatter
from brakelab.learning import InputError, Stops, read_stops
from brakelab.learning.saving.whole_files import PathLike, write_text
from brakelab.sim import Simulator
from brakelab.worlds import World, WorldLike, draws, load_world, to_toml
from brakelab.worlds.distributions import Floats, quantile
from brakelab.worlds.schema import MAX_SPEED

FEWEST_STOPS = 5
PLAIN_SENSOR = {"sensor.noise_per_metre": 0.0, "sensor.outlier_rate": 0.0}


@dataclass(frozen=True)
class Calibration:
    """The `world`, the real `stops`, and the typical `simulated` distance at each of their speeds."""

    world: World
    stops: Stops
    simulated: Floats
    values: dict[
        str, tuple[float, float | None]
    ]  # key: (value, standard error, or None if the data do not fix it)
    notes: list[str]

    @property
    def rms(self) -> float:
        """The root mean square by which the world's typical stop misses the real ones, in metres."""
        return math.sqrt(float(np.mean((self.simulated - self.stops.distance) ** 2)))

    def summary(self) -> dict[str, Any]:
        """Return what `brakelab calibrate --json` prints."""
        values = {
            key: {"value": value, "standard_error": error} for key, (value, error) in self.values.items()
        }
        drive = "friction brake" if self.world.brake.deceleration is None else "ramp"
        return {"n": len(self.stops), "drive": drive, "rms": self.rms, "values": values, "notes": self.notes}

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the world as TOML."""
        write_text(path, to_toml(self.world, Path(path).parent), force=force)


def calibrate(data: Stops | PathLike, base: WorldLike | None = None) -> Calibration:
    """Fit the brake, its latency and the scatter to measured stops. `base` gives the body and the slope."""
    stops = data if isinstance(data, Stops) else read_stops(Path(data))
    _check(stops)
    start = load_world(World() if base is None else base)
    # The stops already hold whatever varied while they were measured, so it must not be added twice.
    pinned = {
        key: quantile(law, 0.5) for key, law in draws.distributions(start).items() if key in draws.STOP_KEYS
    }
    load = {} if stops.payload is None else {"robot.payload": float(np.median(stops.payload))}
    world = load_world(start, {**pinned, **load, **PLAIN_SENSOR, "floor.patches": []})
    with Simulator(world) as simulator:
        brake, kept, reason = choose_drive(
            simulator, stops, *fit_drives(simulator, stops.speed, stops.distance)
        )
    unfitted = {key: value for key, value in world.to_dict()["brake"].items() if f"brake.{key}" not in KEYS}
    fitted = {key: value for key, (value, _) in brake.values.items()}
    world = load_world(world, {"brake": unfitted | kept, **fitted})
    world = add_scatter(world, brake, stops.speed, stops.distance)

    evidence = stops.evidence
    low, high = max(evidence.speed_low, stops.speed.min()), min(evidence.speed_high, stops.speed.max())
    moving = stops.speed > 0
    settings: dict[str, Any] = {
        "description": f"Calibrated on {evidence.count:,} stops from {low:.3g} to {high:.3g} m/s.",
        "robot.max_speed": float(high),
        "evidence": {
            "real_stops": evidence.count,
            "speed_range": [float(low), float(high)],
            "source": "wheels" if evidence.wheels_only else "pose",
            "timing": float(np.max((stops.distance_upper - stops.distance)[moving] / stops.speed[moving])),
        },
    }
    if start.task.distance == World().task.distance:  # the default need not suit these stops
        longest = max(float(stops.distance.max()), 0.01)
        settings["task.distance"] = {"uniform": [min(0.5, longest / 4), 1.25 * longest]}
    return Calibration(
        load_world(world, settings),
        stops,
        brake.distances,
        brake.values,
        [reason, *_notes(start, brake, pinned)],
    )


def _check(stops: Stops) -> None:
    if not stops.stopped.all():
        raise InputError(
            f"{np.sum(~stops.stopped):,} of these stops never ended, and a calibrated world would hide that. "
            "Fit them directly with `fit`."
        )
    if len(stops) < FEWEST_STOPS or len(np.unique(stops.speed[stops.speed > 0])) < 2:
        raise InputError(
            f"Calibration needs {FEWEST_STOPS} stops or more, at two or more speeds. There are {len(stops)}."
        )
    if not 0.02 <= stops.speed.max() <= MAX_SPEED:
        raise InputError(
            f"The top speed is {stops.speed.max():g} m/s, outside 0.02 to {MAX_SPEED:g}. Check `speed_unit`."
        )
    if np.corrcoef(stops.speed, stops.distance + 1e-12 * stops.speed)[0, 1] <= 0:
        raise InputError(
            "These distances do not grow with speed, so no brake explains them. Check the columns."
        )


def _notes(base: World, brake: BrakeFit, pinned: dict[str, float]) -> list[str]:
    notes = [
        "Stops cannot tell the brake from the mass, wheel size and slope, which come from the base world, "
        "nor a weak brake from a slippery floor. Measure again before trusting another load or floor.",
        "The brake, the sensor's noise and the top speed come from the stops, whatever the base world says.",
    ]
    notes += [
        f"The data cannot tell {first} from {second}: more of one fits as well as a change in the other."
        for first, second in brake.confounded
    ]
    if "sensor.range_bias" in brake.values:
        notes.append(
            "The stops do not shrink to zero with speed. That offset is put down to sensor.range_bias."
        )
    if pinned or base.floor.patches:
        held = ", ".join([*pinned, *(["floor.patches"] if base.floor.patches else [])])
        notes.append(f"The measured scatter replaces the base world's variation in {held}.")
    return notes
