"""Stops per CPU second: the whole process, with its file written."""

import json
import statistics
import tempfile
from pathlib import Path

from timing import brakelab, python

from brakelab.worlds import bundled_worlds

PEERS = Path(__file__).resolve().with_name("peers")
WORK = (
    "measure plain.toml --speed-range 0.2 2 --force -o stops.csv"  # the default robot, as the peers stop it
)
TURNS = "measure {} --speed-range 0.2 1.5 --turn-range -1 1 --force -o stops.csv"


def peer(script: str) -> float:
    """Return a peer's rate by its own timing, which leaves out its start-up."""
    return json.loads(python(PEERS / script).output.splitlines()[-1])["stops_per_cpu_second"]


def main() -> None:
    """Print the rates beside the peers', then for each world, for workers, and the memory."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "plain.toml").touch()

        def rate(command: str, count: int) -> float:
            return count / brakelab(f"{command} -n {count}", folder).cpu

        runs = {
            "brakelab, 100,000 stops": lambda: rate(WORK, 100_000),
            "brakelab, 10,000 stops": lambda: rate(WORK, 10_000),
            "brakelab, 50,000 skids": lambda: rate(f"{WORK} --set brake.torque=10000", 50_000),
            "brakelab, 50,000 partly locked": lambda: rate(f"{WORK} --set brake.torque=1.6", 50_000),
        }
        runs |= {
            "tuned MuJoCo": lambda: peer("tuned_mujoco.py"),
            "plain PyBullet": lambda: peer("plain_pybullet.py"),
            "brakelab, 20,000 turning stops": lambda: rate(TURNS.format(PEERS / "turn.toml"), 20_000),
            "tuned MuJoCo, turning": lambda: peer("tuned_mujoco_turn.py"),
            "brakelab, 20,000 skid-steered": lambda: rate(TURNS.format(PEERS / "skid.toml"), 20_000),
            "MuJoCo, skid-steered": lambda: peer("mujoco_skid.py"),
        }
        rounds = [[run() for run in runs.values()] for _ in range(3)]  # interleaved, so drift hits all alike
        for name, rates in zip(runs, zip(*rounds, strict=True), strict=True):
            print(f"{name:32}{statistics.median(rates):8,.0f}")

        print(f"\n{'World':12}{'measure':>10}{'evaluate':>10}")
        for world in bundled_worlds():
            measured = rate(f"measure {world} -o stops.parquet --force", 30_000)
            print(f"{world:12}{measured:10,.0f}{rate(f'evaluate {world} --policy textbook', 30_000):10,.0f}")

        small, large, shared = (
            brakelab(f"{WORK} {more}", folder)
            for more in ("-n 100000", "-n 1000000", "-n 1000000 --workers 2")
        )
        print(
            f"\nA million stops: {large.wall:.1f} s on one worker, "
            f"{shared.wall:.1f} s on two ({large.wall / shared.wall:.2f}x)."
        )
        print(f"Peak memory: {small.memory:.0f} MB for 100,000 stops, {large.memory:.0f} MB for a million.")


if __name__ == "__main__":
    main()
