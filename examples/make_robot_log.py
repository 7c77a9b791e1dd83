"""Write synthetic_robot_log.csv: brake tests of an imaginary robot, from a formula and seeded noise.

Its wheels slip under hard braking, so their speed hides part of each stop. The motion-capture pose does not.
"""

from pathlib import Path

import numpy as np

RATE = 20  # Hz
SPEEDS = np.repeat([0.3, 0.6, 0.9, 1.2, 1.5], 2)  # m/s
ACCELERATION = 1.5  # m/s²
HEADING = 0.4  # rad
FINE = 0.001  # s


def drive(speed: float, random: np.random.Generator, ramp: float = 0.0) -> np.ndarray:
    """Return rows of command, true speed and wheel speed for one run, whose command falls over `ramp` s."""
    latency, braking = random.normal(0.12, 0.01), random.normal(2.4, 0.12)
    brake_at = speed / ACCELERATION + random.uniform(0.8, 1.0)
    slowing = speed / ramp if ramp else braking
    time = np.arange(0, brake_at + latency + speed / slowing + 1.0, FINE)
    command = np.interp(time, [brake_at, brake_at + max(ramp, FINE)], [speed, 0])
    true = np.clip(np.minimum(ACCELERATION * time, speed - slowing * (time - brake_at - latency)), 0, speed)
    grip = 1.0 if ramp else np.interp(time - brake_at - latency, [0, 0.2], [1.0, 0.55])
    return np.column_stack([command, true, true * grip])


def main() -> None:
    """Write the log beside this script."""
    random = np.random.default_rng(0)
    runs = [drive(speed, random) for speed in SPEEDS] + [drive(1.0, random, ramp=1.5)]
    command, true, wheels = np.vstack(runs).T
    way = np.cumsum(true) * FINE
    noise = random.normal(0, [[0.01], [0.001], [0.001]], (3, len(way)))
    columns = [
        np.arange(len(way)) * FINE,
        command,
        wheels + noise[0] * (wheels > 0),
        way * np.cos(HEADING) + noise[1],
        way * np.sin(HEADING) + noise[2],
    ]
    np.savetxt(
        Path(__file__).with_name("synthetic_robot_log.csv"),
        np.column_stack(columns)[:: round(1 / RATE / FINE)],
        fmt="%.3f",
        delimiter=",",
        header="time (s),cmd_vel,wheel_speed (m/s),mocap_x (m),mocap_y (m)",
        comments="",
    )


if __name__ == "__main__":
    main()
