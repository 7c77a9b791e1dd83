"""One stop's course as columns: the truth, before any sensor reads it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from brakelab.common.arrays import Floats
from brakelab.sim.robot.path import Path
from brakelab.sim.rows.result_columns import Columns

EACH_WHEEL = tuple("12345678")
WHERE = ("front", "rear", "left", "right", *EACH_WHEEL)
TRACE_UNITS = {
    "time": "s",
    **dict.fromkeys(("position", "x", "y"), "m"),
    **dict.fromkeys(("heading", "pitch", "roll", "steering_angle"), "rad"),
    "sideways_speed": "m/s",
    **{f"wheel_speed_{where}": "rad/s" for where in WHERE},
    **{f"wheel_angle_{where}": "rad" for where in WHERE},
    **dict.fromkeys(("acceleration", "sideways_acceleration"), "m/s^2"),
}


def course_columns(path: Path, rate: float, *, turns: bool, lead: float = 0.0) -> Columns:
    """Return a stop's samples, with the columns of a turn if the dataset `turns`.

    The value of an end or a side is the mean of its braked wheels. One on the centre line is on both sides.
    The samples begin `lead` seconds before the brake command.
    """
    samples = path.sample(rate)
    places = np.array([path.wheels[index].place for index in samples.braked])
    velocity = samples.speed + 1j * samples.sideways_speed
    acceleration = _mean_change(samples.time, velocity, rate) + 1j * samples.turn_rate * velocity
    kinds = {"wheel_speed": samples.wheel_speeds, "slip": samples.slip, "wheel_angle": samples.wheel_angles}

    def means(**groups: NDArray[np.bool_]) -> Columns:
        return {
            f"{name}_{where}": values[:, np.compress(members, samples.braked)].mean(axis=1)
            for name, values in kinds.items()
            for where, members in groups.items()
        }

    columns: Columns = {
        "time": samples.time,
        "position": samples.position,
        "speed": samples.speed,
        "acceleration": acceleration.real,
        **means(front=places.real == places.real.max(), rear=places.real == places.real.min()),
        "pitch": samples.pitch,
    }
    if not turns:
        return _with_lead(columns, velocity[0], 0.0, lead, rate)
    columns |= {
        **dict(zip(("x", "y", "heading"), path.poses(samples.time).T, strict=True)),
        "sideways_speed": samples.sideways_speed,
        "sideways_acceleration": acceleration.imag,
        "turn_rate": samples.turn_rate,
        "roll": samples.roll,
        **means(left=places.imag >= places.imag.mean(), right=places.imag <= places.imag.mean()),
    }
    if path.kinematics and path.kinematics.holonomic:  # its wheels' means hide a motion sideways
        order = np.lexsort([-places.imag, -places.real])
        columns |= means(**{str(at): places == places[wheel] for at, wheel in enumerate(order, 1)})
    if any(wheel.steers for wheel in path.wheels):
        columns["steering_angle"] = np.full(len(samples.time), path.knots[0].motion.angle)
    return _with_lead(columns, velocity[0], samples.turn_rate[0], lead, rate)


def _with_lead(course: Columns, velocity: complex, turn_rate: float, seconds: float, rate: float) -> Columns:
    """Put the steady motion in which a stop begins before it. Places and angles stay 0 at the command."""
    if not seconds:
        return course
    times = np.arange(-math.floor(seconds * rate + 1e-9), 0) / rate
    turned = turn_rate * times
    places = velocity * times * np.sinc(turned / math.tau) * np.exp(0.5j * turned)  # along an arc
    lead = {name: np.full(len(times), values[0]) for name, values in course.items()}
    lead |= {name: times * lead[name.replace("angle", "speed")] for name in lead if "wheel_angle" in name}
    lead |= {
        "time": times,
        "position": abs(velocity) * times,
        "heading": turned,
        "x": places.real,
        "y": places.imag,
    }
    return {name: np.append(lead[name], values) for name, values in course.items()}


def _mean_change(times: Floats, speeds: NDArray[Any], rate: float) -> NDArray[Any]:
    """Return the mean acceleration over the period before each sample, so that no jolt falls between two."""
    return np.asarray((speeds - np.interp(times - 1 / rate, times, speeds)) * rate)
