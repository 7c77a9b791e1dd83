"""`safe` in `approach`, from default stops, beside a policy tuned by hand and what no policy can beat."""

from pathlib import Path

import numpy as np

from brakelab.agent import evaluate
from brakelab.learning import Stops, fit
from brakelab.sim import Simulator, measure
from brakelab.worlds import draws

EPISODES = 2000
TUNED = Path(__file__).parents[2] / "shared" / "bench" / "tuned_policy.py"
CLASSES = {"wet-floor": "WetFloor", "warehouse": "Warehouse"}


def ceiling(world: str) -> float:
    """Return the mean speed of a robot that knows all, speeds up fully, and brakes to touch the wall."""
    with Simulator(world) as simulator:
        robot, speeds = simulator.world.robot, []
        drawn = draws.draw(simulator.world, 0, "evaluate", range(EPISODES))
        for conditions in draws.conditions(simulator.world, drawn, EPISODES):
            # On both worlds the brake slows evenly, so a stop from 1 m/s says how fast.
            braking = 2 * simulator.stop(conditions._replace(latency=0.0), 1.0).distance  # s for each m/s
            seconds = np.sqrt(2 * conditions.distance * (1 / robot.max_acceleration + braking))
            speeds.append(conditions.distance / (conditions.latency + seconds))
    return float(np.mean(speeds))


def main() -> None:
    """Print the mean speed, crashes and timeouts of each policy on the same episodes."""
    print(f"{'World':12}{'Policy':10}{'m/s':>7}{'crashes':>9}{'timeouts':>10}")
    for world, name in CLASSES.items():
        policies = {"safe": "safe"} | ({"tuned": f"{TUNED}:{name}"} if TUNED.exists() else {})
        model = fit(Stops.from_table(measure(world)))
        summary = evaluate(world, list(policies.values()), EPISODES, model=model, task="approach").summary()
        for label, each in zip(policies, summary["policies"], strict=True):
            print(f"{world:12}{label:10}{each['mean_speed']:7.3f}{each['crashes']:9}{each['timeouts']:10}")
        print(f"{world:12}{'ceiling':10}{ceiling(world):7.3f}")
        for each in summary["differences"]:
            low, high = each["mean_speed"]["interval"]
            print(f"{world:12}safe leads by {-high:+.4f} to {-low:+.4f} m/s (95%)")


if __name__ == "__main__":
    main()
