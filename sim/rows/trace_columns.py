"""One stop's course as columns: the truth, before any sensor reads it."""

import numpy as np

from brakelab.sim.result_columns import Columns
from brakelab.sim.robot.body import Body
from brakelab.sim.trace import Trace, sample_times
from brakelab.sim.turning.pose import Path
from brakelab.sim.turning.rig import Wheel

TRACE_UNITS = {
    "time": "s",
    **dict.fromkeys(("position", "range", "x", "y"), "m"),
    "heading": "rad",
    "sideways_speed": "m/s",
    **{f"wheel_speed_{where}": "rad/s" for where in ("front", "rear", "left", "right")},
}


def straight_course(trace: Trace, rate: float, *, among_turns: bool) -> Columns:
    """Return a straight stop's samples. `among_turns` gives it the columns of a turn too."""
    samples = trace.sample(rate)
    front, rear = samples.braked[0], samples.braked[-1]
    columns: Columns = {
        "time": samples.time,
        "position": samples.position,
        "speed": samples.speed,
        "wheel_speed_front": samples.wheel_speeds[:, front],
        "wheel_speed_rear": samples.wheel_speeds[:, rear],
        "slip_front": samples.slip[:, front],
        "slip_rear": samples.slip[:, rear],
    }
    if among_turns:
        columns |= {"x": samples.position}
        columns |= dict.fromkeys(("y", "heading", "sideways_speed", "turn_rate"), np.zeros_like(samples.time))
        for name, values in (("wheel_speed", samples.wheel_speeds), ("slip", samples.slip)):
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
    spins = tyres / [wheel.radius for wheel in wheels]
    slips = np.sign(hubs) * (hubs - tyres) / np.maximum(np.maximum(np.abs(hubs), np.abs(tyres)), 1e-9)
    xs = [wheel.place.real for wheel in wheels if wheel.side is not None]
    ends = {
        end: [wheel.side is not None and wheel.place.real == at for wheel in wheels]
        for end, at in (("front", max(xs)), ("rear", min(xs)))
    }
    sides = {name: [wheel.side == side for wheel in wheels] for side, name in enumerate(("left", "right"))}

    def means(groups: dict[str, list[bool]]) -> Columns:
        kinds = (("wheel_speed", spins), ("slip", slips))
        return {
            f"{name}_{where}": values[:, at].mean(axis=1)
            for name, values in kinds
            for where, at in groups.items()
        }

    return {
        "time": times,
        "position": path.lengths(times),
        "speed": velocity.real,
        **means(ends),
        **{"x": x, "y": y, "heading": heading, "sideways_speed": velocity.imag},
        "turn_rate": np.array([motion.turn for motion in motions]),
        **means(sides),
    }
