"""Finds the world whose PyBullet robot stops as a measured robot does."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from brakelab.agent.calibration.brake_fit import FRICTION, BrakeFit
from brakelab.agent.calibration.drive_fit import as_if_straight, fit_drive
from brakelab.agent.calibration.reverse_fit import BACKING, REVERSE_RAMP
from brakelab.agent.calibration.scatter import add_scatter
from brakelab.agent.calibration.turn_check import TurningMisses, turning_limits
from brakelab.agent.calibration.turn_fit import TURN_RAMP
from brakelab.agent.calibration.value_search import LIMITS
from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.common.saving.whole_files import PathLike, write_text
from brakelab.learning import Stops, read_stops
from brakelab.learning.stops.independence import find_drift
from brakelab.learning.stops.turning_columns import TurningStops, is_straight
from brakelab.learning.sweeps.rounding import round_up
from brakelab.sim import Simulator
from brakelab.worlds import World, WorldLike, draws, load_world, to_toml
from brakelab.worlds.distributions import quantile
from brakelab.worlds.schema import MAX_SPEED

FEWEST_STOPS = 5  # two more than a brake's three values, so that some scatter shows
AMPLE_STRAIGHT = 10  # stops that set the brake by themselves, however many others turned
PLAIN_SENSOR = {"sensor.noise_per_metre": 0.0, "sensor.outlier_rate": 0.0}
OTHER_BODY = (
    "Check the base world's body: its robot.urdf, or its robot.drive, track, wheelbase and com_height. "
    "Or make zones without a simulation, by giving the real stops to `fit`."
)

MISSHAPEN = "The world's robot does not turn as the real one does, so it is held to {} = 0. " + OTHER_BODY


@dataclass(frozen=True)
class Calibration:
    """The `world`, the real `stops`, and the typical `simulated` distance at each of their speeds.

    `simulated` is None if too few went straight ahead. `turning` compares those that turned or reversed.
    """

    world: World
    stops: Stops
    simulated: Floats | None
    values: dict[str, tuple[float, float | None]]  # key: (value, standard error if the data fix it)
    notes: list[str]
    turning: TurningMisses | None = None

    @property
    def rms(self) -> float:
        """The root mean square (m) of the world's misses: on straight stops, or else on turning ones."""
        if self.simulated is None:
            assert self.turning
            return self.turning.rms
        return math.sqrt(float(np.mean((self.simulated - self.stops.distance) ** 2)))

    def summary(self) -> dict[str, Any]:
        """Return what `brakelab calibrate --json` prints."""
        values = {
            key: {"value": value, "standard_error": error} for key, (value, error) in self.values.items()
        }
        return {
            "n": len(self.stops.turning or self.stops),
            "drive": "friction brake" if self.world.brake.deceleration is None else "ramp",
            "rms": self.rms,
            **({"turning": self.turning.summary()} if self.turning else {}),
            "values": values,
            "notes": self.notes,
        }

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the world as TOML."""
        write_text(path, to_toml(self.world, Path(path).parent, all_keys=False), force=force)


def calibrate(data: Stops | PathLike, base: WorldLike | None = None) -> Calibration:
    """Fit the brake, its latency and the scatter to measured stops. `base` gives the body and the slope."""
    stops = data if isinstance(data, Stops) else read_stops(Path(data))
    straight, turning = _split(stops)
    start = load_world(World() if base is None else base)
    # The stops already hold whatever varied while they were measured, so it must not be added twice.
    pinned = {
        key: quantile(law, 0.5) for key, law in draws.distributions(start).items() if key in draws.STOP_KEYS
    }
    load = {} if stops.payload is None else {"robot.payload": float(np.median(stops.payload))}
    world = load_world(start, {**pinned, **load, **PLAIN_SENSOR, "floor.patches": []})
    backed = turning and turning.speed.min() < -BACKING
    with Simulator(_without(world, {REVERSE_RAMP}) if backed else world) as simulator:
        brake, motor, reason, in_turns, misshapen = fit_drive(simulator, straight, turning)
    # Stops that never turned say nothing of the turn's own ramp, nor those ahead of the ramp in reverse.
    turned = turning and not is_straight(abs(turning.speed), turning.turn_rate, 0 * turning.speed).all()
    unseen = {key for key, seen in ((TURN_RAMP, turned), (REVERSE_RAMP, backed)) if not seen}
    # A friction that the stops left alone may be only our default, and must not pass for a measured one.
    fitted = {
        key: each for key, each in brake.values.items() if (key, each) != (FRICTION, world.floor.friction)
    }
    world = load_world(_without(world, LIMITS.keys() - unseen), motor | fitted)
    if straight:
        world = add_scatter(world, brake, straight.speed, straight.distance, in_turns)
    else:
        world = load_world(world, in_turns.settings(brake))

    settings, notes, misses = _evidence(stops, straight), [reason, *_notes(start, brake, pinned)], None
    settings["evidence"] |= {"sideslip": round(in_turns.sideslip, 3)} if turned else start.turn_evidence
    if start.task.distance == World().task.distance:  # the default need not suit these stops
        longest = max(float(stops.distance.max()), 0.01)
        settings["task.distance"] = {"uniform": [min(0.5, longest / 4), 1.25 * longest]}
    if stops.turning:
        with Simulator(world) as simulator:
            limits, remarks = turning_limits(simulator, stops.turning)
            misses = TurningMisses.of(simulator, turning) if turning else None
        if misshapen:
            limits, remarks = dict.fromkeys(limits, 0.0), [MISSHAPEN.format(" = ".join(limits))]
        settings["evidence"]["reverse_speed"] = limits.get("robot.max_reverse_speed", 0.0)
        if remarks and "robot.max_turn_rate" in limits:  # which alone would not narrow an audit
            settings["evidence"]["turn_limit"] = limits["robot.max_turn_rate"]
        settings, notes = settings | limits, notes + remarks + _unrepeated(misses)
    simulated = brake.distances if straight else None
    values = {key: (value, brake.errors.get(key)) for key, value in brake.values.items()}
    return Calibration(load_world(world, settings), stops, simulated, values, notes, misses)


def _without(world: World, keys: set[str]) -> World:
    """Return the world with these dotted keys of its brake omitted."""
    own = world.brake.model_dump(exclude_none=True, exclude_unset=True)
    return load_world(world, {"brake": {key: own[key] for key in own if f"brake.{key}" not in keys}})


def _split(stops: Stops) -> tuple[Stops | None, TurningStops | None]:
    """Return the straight stops if they suffice to fit the brake, and the others that came to rest."""
    every = stops.turning
    endless = np.sum(~every.ended & every.straight) if every else np.sum(~stops.stopped)
    if endless:
        raise InputError(
            f"{endless:,} of these stops never ended, and a calibrated world would hide that. "
            "Fit them directly with `fit`."
        )
    if every is None:
        if not stops.straight:
            raise InputError(
                "Too few of these stops went straight ahead, and the others do not say where they ended. "
                "Add the columns 'end_x', 'end_y' and 'end_heading', or more straight stops."
            )
        _check(stops.speed, stops.distance)
        return stops, None
    others = every.where(every.ended & ~every.straight)
    if stops.straight and len(stops) >= min(max(len(others), FEWEST_STOPS), AMPLE_STRAIGHT):
        _check(stops.speed, stops.distance)
        return stops, others or None
    ended = every.where(every.ended)
    _check(*as_if_straight(ended, World().robot.track))
    return None, ended


def _check(speed: Floats, distance: Floats) -> None:
    if len(speed) < FEWEST_STOPS or len(np.unique(speed[speed > 0])) < 2:
        raise InputError(
            f"Calibration needs {FEWEST_STOPS} stops or more, at two or more speeds. There are {len(speed)}."
        )
    if not 0.02 <= speed.max() <= MAX_SPEED:
        raise InputError(
            f"The top speed is {speed.max():g} m/s, outside 0.02 to {MAX_SPEED:g}. Check `speed_unit`."
        )
    if np.corrcoef(speed, distance + 1e-12 * speed)[0, 1] <= 0:
        raise InputError(
            "These distances do not grow with speed, so no brake explains them. Check the columns."
        )


def _evidence(stops: Stops, straight: Stops | None) -> dict[str, Any]:
    """Return the keys that record the real stops. Only straight ones count toward a proof."""
    every, evidence, speed = stops.turning, stops.evidence, stops.speed
    count = evidence.count if stops.straight else 1
    if every and not straight:
        evidence, ahead = every.evidence, every.speed[every.ended & (every.speed > 0)]
        speed = ahead if len(ahead) else speed
    low, high = float(max(evidence.speed_low, speed.min())), float(min(evidence.speed_high, speed.max()))
    drift = not evidence.simulated and find_drift(stops.speed, stops.distance, stops.timeline)
    whole = every.evidence if every else evidence
    return {
        "description": f"Calibrated on {whole.count:,} stops from {low:.3g} to {high:.3g} m/s.",
        "robot.max_speed": high,
        "evidence": {
            "real_stops": count,
            "speed_range": [low, high],
            "ahead": not every or bool(every.speed[every.ended].max() > BACKING),
            "source": "wheels" if whole.wheels_only else "pose",
            "independent": not (evidence.dependence or whole.dependence or drift),
            **_longer_reading(stops),
        },
    }


def _longer_reading(stops: Stops) -> dict[str, float]:
    """Return the `timing` (s) and `doubt` (m) that cover each stop's longer reading, and add the least."""
    from scipy.optimize import linprog

    speed, longer, least = stops.speed, stops.distance_upper - stops.distance, 0.0
    if every := stops.turning:
        every = every.where(every.ended)
        speed = np.append(speed, abs(every.speed))
        longer = np.append(longer, abs(every.speed) * every.timing + every.doubt)
        least = float(every.timing[~every.straight].max(initial=0.0))  # only a time covers a heading
    # The line rises with speed, so only a stop that adds more than every slower one can constrain it.
    order = np.lexsort([-longer, speed])
    order = order[longer[order] > np.append(-np.inf, np.maximum.accumulate(longer[order])[:-1])]
    terms = np.column_stack([speed, np.ones(len(speed))])
    line = linprog(terms.mean(axis=0), -terms[order], -longer[order], bounds=[(least, None), (0, None)]).x
    timing, doubt = map(round_up, np.round(np.asarray(line), 6).tolist())
    return {"timing": timing, "doubt": doubt}


def _unrepeated(turning: TurningMisses | None) -> list[str]:
    """Refuse a world that can repeat none of the turning stops, and name those that it cannot."""
    if turning is None or not (lost := int(np.isnan(turning.misses).sum())):
        return []
    if lost == len(turning.misses):
        raise InputError(f"The base robot slides out of all these turns, or tips over. {OTHER_BODY}")
    return [
        f"The world's robot slides or tips in {lost} of the turns, which the miss leaves out. {OTHER_BODY}"
    ]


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
