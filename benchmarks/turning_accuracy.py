"""How far the corners of turning stops end from those of a separate model, over random robots."""

import cmath
import math
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from planar_robot import NoReferenceError, PlanarRobot

from brakelab.sim import Simulator
from brakelab.worlds import World, draws


def random_case(seed: int) -> tuple[dict, float, float]:
    """Return a world's keys, a speed and a turn rate."""
    rng = np.random.default_rng(seed)
    even = rng.uniform

    def spread(low: float, high: float) -> float:
        return math.exp(even(math.log(low), math.log(high)))

    mass, friction = spread(2, 300), even(0.15, 0.9)
    size = 0.15 * mass ** (1 / 3)
    robot = {
        "drive": str(rng.choice(["skid", "differential"])),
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
    return {"robot": robot, "brake": brake, "floor": floor}, speed, even(-1.5, 1.5)


def error(keys: dict, speed: float, turn_rate: float) -> tuple[bool, float] | None:
    """Return whether a tyre slid, and the worst corner's miss as a share of its tolerance."""
    world, direction = World.model_validate(keys), math.copysign(1, speed)
    with Simulator(world) as simulator:
        stop, body = simulator.turning_stop(draws.typical(world), speed, turn_rate), simulator.body
    if stop.outcome != "safe":
        return None
    rows, weight_x = body.stance(direction)
    feet = {
        kind: [(row.x, side * row.track / 2) for row in rows if row.kind == kind for side in (1, -1)]
        for kind in ("driven", "caster")
    }
    wheel, floor = (
        stop.path.wheels[0],
        keys["floor"] | {"slope": direction * math.radians(keys["floor"]["slope"])},
    )
    makings = (body.mass, body.inertia[2], body.com_height, feet["driven"], wheel.radius, wheel.inertia)
    reference = PlanarRobot(*makings, feet["caster"], weight_x=weight_x, **keys["brake"], **floor)
    start = stop.path.knots[0].motion
    place, heading, length = reference.stop(speed, turn_rate, near=(start.velocity, start.tyres))
    swing = cmath.rect(1, stop.end.heading) - cmath.rect(1, heading)
    miss = max(
        abs(complex(*stop.end[:2]) - place + complex(*corner) * swing) for corner in simulator.footprint
    )
    slid = any(
        abs(knot.motion.at(each.place) - tyre) > 1e-3
        for knot in stop.path.knots
        for each, tyre in zip(stop.path.wheels, knot.motion.tyres, strict=True)
    )
    return slid, miss / max(length, 1) / (0.003 if slid else 0.002)


def main() -> None:
    """Print the median and the worst error, as a share of the tolerance."""
    results, unsolved = [], 0
    for seed in range(3000, 3500):
        try:
            results.append(error(*random_case(seed)))
        except NoReferenceError:
            unsolved += 1
    for name, slid in (("Every tyre grips", False), ("A tyre slides", True)):
        shares = np.array([share for kind, share in filter(None, results) if kind == slid])
        spread = f"median {np.median(shares):.2f}, worst {shares.max():.2f}"
        print(f"{name}: {len(shares)} stops, {spread}, {(shares > 1).sum()} over the tolerance")
    print(f"Not held or not stopped: {results.count(None)}. The separate model could not solve {unsolved}.")


if __name__ == "__main__":
    main()
