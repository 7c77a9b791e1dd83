"""How far the corners of turning stops end from those of a separate model, over random robots."""

import math
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from planar_comparison import worst_miss
from planar_robot import NoReferenceError

from brakelab.common.geometry import Twist
from brakelab.sim import Simulator
from brakelab.worlds import World


def random_case(seed: int, drives: tuple[str, ...]) -> tuple[dict, Twist]:
    """Return a world's keys and a command."""
    rng = np.random.default_rng(seed)
    even = rng.uniform

    def spread(low: float, high: float) -> float:
        return math.exp(even(math.log(low), math.log(high)))

    mass, friction = spread(2, 300), even(0.15, 0.9)
    size = 0.15 * mass ** (1 / 3)
    robot = {
        "drive": str(rng.choice(drives)),
        "mass": mass,
        "wheel_mass": mass * spread(0.003, 0.05),
        "wheel_radius": size * even(0.15, 0.35),
        "wheelbase": size * even(0.8, 1.4),
        "track": size * even(0.8, 1.4),
        "com_height": size * even(0.1, 0.45),
    }
    locking = friction * mass * 9.81 * robot["wheel_radius"] / 4
    brake = [
        {"torque": locking * even(0.2, 1.5)},
        {"torque": locking * spread(3, 100)},
        {"torque": locking * even(0.1, 0.2), "damping": locking * robot["wheel_radius"] * spread(0.3, 5)},
        {"deceleration": spread(0.5, 6)},
        {"deceleration": spread(0.5, 4), "turn_deceleration": spread(0.5, 5)},
        {"deceleration": spread(0.5, 4), "torque": locking * even(0.2, 1)},
    ][rng.integers(6)] | {"rise_time": even(0.05, 0.4) * (even() < 0.3)}
    floor = {
        "friction": friction,
        "rolling_resistance": even(0, 0.03) * (even() < 0.25),
        "slope": even(-1.5, 1.5) * (even() < 0.25),
    }
    speed = float(rng.choice([0, even(-0.6, 0), even(0, 2)], p=[0.2, 0.2, 0.6]))
    command = Twist(speed, 0.0, even(-1.5, 1.5))
    if robot["drive"] in ("mecanum", "omni"):
        sideways = rng.choice([0, speed, -speed, even(-1.5, 1.5)], p=[0.1, 0.2, 0.1, 0.6])
        command = Twist(speed, float(sideways), command.turn * bool(even() < 0.6 or not speed))
    elif robot["drive"] in ("ackermann", "tricycle"):
        robot |= {"payload": mass * even(0, 1.5) * (even() < 0.5), "payload_height": size * even(0.2, 0.7)}
        brake.pop("turn_deceleration", None)
        if robot["drive"] == "ackermann":
            speed = speed or 1.0
            command = Twist(speed, 0.0, speed * math.tan(even(-0.6, 0.6)) / robot["wheelbase"])
    return {"robot": robot, "brake": brake, "floor": floor}, command


def report(drives: tuple[str, ...], seeds: range) -> None:
    """Print the median and the worst error, as a share of the tolerance."""
    results, unsolved = [], 0
    for keys, command in (random_case(seed, drives) for seed in seeds):
        try:
            with Simulator(World.model_validate(keys)) as simulator:
                results.append(worst_miss(simulator, command))
        except NoReferenceError:
            unsolved += 1
    print(", ".join(drives))
    for name, slid in (("Every tyre grips", False), ("A tyre slides", True)):
        shares = np.array([share for kind, share in filter(None, results) if kind == slid])
        spread = f"median {np.median(shares):.2f}, worst {shares.max():.2f}"
        print(f"{name}: {len(shares)} stops, {spread}, {(shares > 1).sum()} over the tolerance")
    print(f"Not held or not stopped: {results.count(None)}. The separate model could not solve {unsolved}.")


def main() -> None:
    """Try 500 robots with plain wheels, and 500 with rollers or steering."""
    report(("skid", "differential"), range(3000, 3500))
    report(("mecanum", "omni", "ackermann", "tricycle"), range(4000, 4500))


if __name__ == "__main__":
    main()
