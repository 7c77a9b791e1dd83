"""The cost of one stop over random robots: the median, and the slowest hundredth."""

import statistics
import sys
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import physics

from brakelab.sim import Simulator
from brakelab.worlds import typical

KINDS = {
    **{kind: partial(physics.closed_form_case, kind=kind) for kind in physics.CLOSED_FORMS},
    **{kind: partial(physics.stepped_case, kind=kind) for kind in physics.STEPPED_KINDS},
    "mixed drives and floors": physics.mixed_case,
    "lifts its rear": lambda seed: physics.dive_case(2 * seed),
    "lifts its rear, damped": lambda seed: physics.dive_case(2 * seed + 1),
}


def cost(keys: dict, speed: float) -> float:
    """Return the CPU seconds of one stop in a simulator that is already built: the best of three."""
    with Simulator(physics.world(**keys)) as simulator:
        conditions, costs = typical(simulator.world), []
        for _ in range(3):
            began = time.process_time()
            simulator.stop(conditions, speed)
            costs.append(time.process_time() - began)
    return min(costs)


def main(count: int = 100) -> None:
    """Print the costs for `count` robots of each kind, and for all of them."""
    costs = {name: [cost(*case(seed)[:2]) for seed in range(count)] for name, case in KINDS.items()}
    costs["all"] = [each for kind in costs.values() for each in kind]
    skid = statistics.median(costs["skid"])
    print(f"{'Random robots':26}{'median':>10}{'slowest 1%':>14}{'median in skids':>18}")
    for name, kind in costs.items():
        median, slowest = statistics.median(kind), statistics.mean(sorted(kind)[-max(len(kind) // 100, 1) :])
        print(f"{name:26}{median * 1e3:7.2f} ms{slowest * 1e3:11.1f} ms{median / skid:18.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
