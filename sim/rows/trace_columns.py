"""One stop's course as columns: the truth, before any sensor reads it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from brakelab.common.arrays import Floats
from brakelab.sim.engine.turning_assembly import Wheel
from brakelab.sim.robot.body import Body
from brakelab.sim.robot.motion import Lean
from brakelab.sim.robot.path import Path
from brakelab.sim.rows.result_columns import Columns
from brakelab.sim.trace import Trace, sample_times

TRACE_UNITS = {
    "time": "s",
    **dict.fromkeys(("position", "x", "y"), "m"),
    **dict.fromkeys(("heading", "pitch", "roll"), "rad"),
    "sideways_speed": "m/s",
    **{f"wheel_speed_{where}": "rad/s" for where in ("front", "rear", "left", "right")},
    **{f"wheel_angle_{where}": "rad" for where in ("front", "rear", "left", "right")},
    **dict.fromkeys(("acceleration", "sideways_acceleration"), "m/s^2"),
}


def straight_course(trace: Trace, rate: float, *, among_turns: bool) -> Columns:
    """Return a straight stop's samples. `among_turns` gives it the columns of a turn too."""
    samples = trace.sample(rate)
    front, rear = samples.braked[0], samples.braked[-1]
    columns: Columns = {
        "time": samples.time,
        "position": samples.position,
        "speed": samples.speed,
        "acceleration": _mean_change(samples.time, samples.speed, rate),
        "wheel_speed_front": samples.wheel_speeds[:, front],
        "wheel_speed_rear": samples.wheel_speeds[:, rear],
        "slip_front": samples.slip[:, front],
        "slip_rear": samples.slip[:, rear],
        "wheel_angle_front": samples.wheel_angles[:, front],
        "wheel_angle_rear": samples.wheel_angles[:, rear],
        "pitch": samples.pitch,
    }
    if among_turns:
        columns |= {"x": samples.position}
        sideways = ("y", "heading", "sideways_speed", "sideways_acceleration", "turn_rate", "roll")
        columns |= dict.fromkeys(sideways, np.zeros_like(samples.time))
        kinds = {
            "wheel_speed": samples.wheel_speeds,
            "slip": samples.slip,
            "wheel_angle": samples.wheel_angles,
        }
        for name, values in kinds.items():
            columns |= dict.fromkeys(
                (f"{name}_left", f"{name}_right"), values[:, samples.braked].mean(axis=1)
            )
    return columns


def turning_course(path: Path, body: Body, wheels: list[Wheel], rate: float) -> Columns:
    """Return a turning stop's samples. An axle's or a side's value is the mean of its braked wheels."""
    times = np.array(sample_times(path.knots[-1].time, rate))
    motions, (x, y, heading) = path.motions(times), path.poses(times).T
    velocity = np.array([motion.at(complex(*body.plan.origin)) for motion in motions])
    tyres = np.array([motion.tyres for motion in motions])
    hubs = np.array([[motion.at(wheel.place).real for wheel in wheels] for motion in motions])
    radii = [wheel.radius for wheel in wheels]
    turn_rate = np.array([motion.turn for motion in motions])
    acceleration = _mean_change(times, velocity, rate) + 1j * turn_rate * velocity  # the frame turns too
    slips = np.sign(hubs) * (hubs - tyres) / np.maximum(np.maximum(np.abs(hubs), np.abs(tyres)), 1e-9)
    xs = [wheel.place.real for wheel in wheels if wheel.side is not None]
    ends = {
        end: [wheel.side is not None and wheel.place.real == at for wheel in wheels]
        for end, at in (("front", max(xs)), ("rear", min(xs)))
    }
    sides = {name: [wheel.side == side for wheel in wheels] for side, name in enumerate(("left", "right"))}

    roll, pitch = _leans(path, times)
    kinds = (("wheel_speed", tyres / radii), ("slip", slips), ("wheel_angle", _rolled(path, times) / radii))

    def means(groups: dict[str, list[bool]]) -> Columns:
        return {
            f"{name}_{where}": values[:, at].mean(axis=1)
            for name, values in kinds
            for where, at in groups.items()
        }

    return {
        "time": times,
        "position": path.lengths(times),
        "speed": velocity.real,
        "acceleration": acceleration.real,
        **means(ends),
        "pitch": pitch,
        **{"x": x, "y": y, "heading": heading, "sideways_speed": velocity.imag},
        "sideways_acceleration": acceleration.imag,
        "turn_rate": turn_rate,
        "roll": roll,
        **means(sides),
    }


def _mean_change(times: Floats, speeds: NDArray[Any], rate: float) -> NDArray[Any]:
    """Return the mean acceleration over the period before each sample, so that no jolt falls between two."""
    return np.asarray((speeds - np.interp(times - 1 / rate, times, speeds)) * rate)


def _leans(path: Path, times: Floats) -> list[Floats]:
    """Return the roll and the pitch (rad) at these times."""
    leans = [knot.motion.lean or Lean(0.0) for knot in path.knots]
    angles = [lean.roll for lean in leans], [lean.pitch for lean in leans]
    return [np.interp(times, [knot.time for knot in path.knots], each) for each in angles]


def _rolled(path: Path, times: Floats) -> Floats:
    """Return the metres that each tyre has rolled. The knots catch a wheel that locks between samples."""
    cuts = np.union1d(times, [knot.time for knot in path.knots])
    tyres = np.array([motion.tyres for motion in path.motions(np.r_[0, (cuts[:-1] + cuts[1:]) / 2])])
    return np.asarray(
        np.cumsum(tyres * np.diff(cuts, prepend=0)[:, None], axis=0)[np.searchsorted(cuts, times)]
    )
