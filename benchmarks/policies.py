"""`safe` in `approach`, from default stops, beside a policy tuned by hand and what no policy can beat.

With the argument `routes`, it scores `safe` among people instead.
"""

import sys
import time
from pathlib import Path

import numpy as np

from brakelab.agent import evaluate, stress
from brakelab.learning import Stops, fit
from brakelab.sim import Simulator, measure
from brakelab.worlds import draws, load_world

EPISODES = 2000
TUNED = Path(__file__).parent / "peers" / "tuned_policy.py"
CLASSES = {"wet-floor": "WetFloor", "warehouse": "Warehouse"}


def between(low: float, high: float) -> dict[str, list[float]]:
    """Return a uniform distribution."""
    return {"uniform": [low, high]}


WALKER, LINE = {"heading": 90, "speed": between(0.8, 1.4)}, [[0, 0], [8, 0]]
DOOR = [[[-1, 1], [10, 1]], [[-1, -1], [4, -1], [4, -4]], [[5, -4], [5, -1], [10, -1]]]
CROWD = [
    {"x": between(1.5, 9), "y": 3 * side, "start": between(0, 8), "speed": between(0.5, 1.6)}
    | {"waypoints": [[number + 1, -2 * side], [8 - number, 4 * side]], "pause": between(0, 2)}
    | {"behaviour": "steps_aside" if number % 3 else "heedless"}
    for number, side in enumerate([1, -1] * 4)
]
SCENES = {  # for the robot of `corner`
    "side door": {
        "walls": DOOR,
        "people": [WALKER | {"x": 4.5, "y": -3.5, "distance": 4.2, "start": between(0, 4)}],
    },
    "standing start": {"people": [WALKER | {"x": between(3, 6), "y": -1, "start": between(0, 6)}]},
    "crowd": {"people": CROWD},
    "adversary": {
        "walls": DOOR,
        "people": [{"x": 4.25, "y": -1.3, "after": between(2, 5), "behaviour": "adversary"}],
    },
}
AT_LENGTH = ("side door", "standing start", "crowd", "corner")


def routes(episodes: int = 1000, others: int = 100, searched: int = 400) -> None:
    """Print each policy's crashes, timeouts, speed and CPU time in each scene, and what `stress` finds."""
    model = fit(Stops.from_table(measure("corner", turning=True)))
    worlds = {
        name: load_world("corner", {"scene": {"route": LINE} | scene}) for name, scene in SCENES.items()
    }
    for name, world in (worlds | {name: name for name in ("corner", "aisle", "crossing")}).items():
        for policy in "safe", "textbook", "reckless":
            count, began = episodes if policy == "safe" and name in AT_LENGTH else others, time.process_time()
            [each] = evaluate(world, policy, count, model=model, task="route").summary()["policies"]
            print(
                f"{name:16}{policy:10}{each['crashes']:5} of {count:,} crash,{each['timeouts']:4} time out, "
                f"{each['mean_speed']:.3f} m/s, {(time.process_time() - began) / count:.3f} CPU s"
            )
        if name in AT_LENGTH:
            found = stress(world, "safe", searched, model=model, task="route")
            print(f"{name:16}stress finds {found.likeliest}, and a rate of at most {found.interval[1]:.2g}")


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
        policies = {"safe": "safe", "tuned": f"{TUNED}:{name}"}
        model = fit(Stops.from_table(measure(world)))
        summary = evaluate(world, list(policies.values()), EPISODES, model=model, task="approach").summary()
        for label, each in zip(policies, summary["policies"], strict=True):
            print(f"{world:12}{label:10}{each['mean_speed']:7.3f}{each['crashes']:9}{each['timeouts']:10}")
        print(f"{world:12}{'ceiling':10}{ceiling(world):7.3f}")
        for each in summary["differences"]:
            low, high = each["mean_speed"]["interval"]
            print(f"{world:12}safe leads by {-high:+.4f} to {-low:+.4f} m/s (95%)")


if __name__ == "__main__":
    routes() if sys.argv[1:] == ["routes"] else main()
