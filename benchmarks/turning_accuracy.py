"""How far the corners of turning stops end from those of a separate model, over random robots."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from planar.comparison import random_case, worst_miss
from planar.robot import NoReferenceError

from brakelab.sim import Simulator
from brakelab.worlds import World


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
