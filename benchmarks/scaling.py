"""Each job at its usual size and at ten times that. Neither time nor memory may grow faster than the job.

To add a row, write a function that makes an input of a given size and returns Python's arguments, and list
it in `JOBS`. Words on the command line pick the rows whose names hold them.
"""

import math
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from pathlib import Path

from timing import python

BRAKELAB = "-m brakelab.app "
GYMNASIUM = """
import gymnasium, brakelab.agent
env = gymnasium.make("brakelab/Route-v0", world="world.toml")
seen, _ = env.reset(seed=0)
for _ in range(3000):
    seen, _, *over, _ = env.step(seen[:2])
    seen = env.reset()[0] if any(over) else seen
"""
AISLES, CELL = 4.0, 0.05  # m between the middles of two aisles, and across a cell of the map


def write_map(cells: int) -> str:
    """Write a square warehouse as SLAM leaves it: racks with ragged faces, and specks among them."""
    import numpy as np
    from PIL import Image

    side, chance = math.isqrt(cells), np.random.default_rng(0)
    off_middle = np.abs((np.arange(side)[:, None] * CELL + AISLES / 2) % AISLES - AISLES / 2)
    noise = chance.random((side, side), np.float32)
    face = (np.abs(off_middle - 1.3) < 0.06) | ((np.abs(off_middle - 1.3) < 0.11) & (noise < 0.15))
    occupied = face | ((off_middle > 1.3) & (noise < 0.004))
    Image.fromarray(np.where(occupied, np.uint8(0), np.uint8(254))[::-1]).save("map.pgm")
    Path("map.yaml").write_text(f"image: map.pgm\nresolution: {CELL}\norigin: [-2, {-AISLES}, 0]\n")
    return "map.yaml"


def write_world(
    length: int = 30, people: int = 0, walls: int = 0, cells: int = 0, lidars: int = 1, beams: int = 360
) -> None:
    """Write an aisle of `length` m. People walk along the next aisles, and pieces of wall line this one."""
    from brakelab.worlds import load_world, to_toml

    pieces = [(length * count / max(walls, 1), 1.2 * (-1) ** count) for count in range(walls)]
    walker = {"x": {"uniform": [0, length]}, "y": {"choice": [-AISLES, AISLES]}, "start": {"uniform": [0, 9]}}
    scene = {
        "route": [[0, 0], [length, 0]],
        "walls": [[[round(x, 3), y], [round(x + 0.1, 3), 1.1 * y]] for x, y in pieces],
        "people": [walker] * people,
        **({"map": write_map(cells)} if cells else {}),
    }
    fitted = [{"topic": f"scan{count}", "beams": beams} for count in range(lidars)]
    world = load_world("corner", {"scene": scene, "lidars": fitted, "task.time_limit": 2.0 * length})
    Path("world.toml").write_text(to_toml(world))


def route(key: str, size: int, options: str = "--policy safe -n 5", **others: int) -> list[str]:
    """Drive the aisle with one of its keys at this size."""
    write_world(**{key: size}, **others)
    if not Path("turns.json").exists():
        python(*f"{BRAKELAB}measure corner --turning -n 2000 -o turns.parquet".split())
        python(*f"{BRAKELAB}fit turns.parquet -o turns.json".split())
    return f"{BRAKELAB}evaluate world.toml --task route --model turns.json --force {options}".split()


def gymnasium(key: str, size: int) -> list[str]:
    """Take 3,000 steps along the aisle."""
    write_world(**{key: size})
    return ["-c", GYMNASIUM]


def command(line: str) -> Callable[[int], list[str]]:
    """Return the job that puts its size into a command line."""
    return partial(_filled, line)


def _filled(line: str, size: int) -> list[str]:
    return (BRAKELAB + line.format(size)).split()


STOPS = "measure warehouse -n {} -o stops.parquet --force --traces "
SLOW_STOPS = "measure lesson -n 100 --speeds {} --set robot.max_speed=20 --set floor.friction=0.02"
TICKS = "--policy textbook --traces ticks --force -n {}"
JOBS: list[tuple[str, int, Callable[[int], list[str]]]] = [
    ("route, map cells", 1_600_000, partial(route, "cells")),
    ("route, metres", 50, partial(route, "length", walls=100)),
    ("route, people", 10, partial(route, "people")),
    ("route, walls", 1000, partial(route, "walls")),
    ("route, beams of each of 4 lidars", 360, partial(route, "beams", walls=100, lidars=4)),
    ("Route-v0, map cells", 1_600_000, partial(gymnasium, "cells")),
    ("Route-v0, people", 100, partial(gymnasium, "people")),
    ("traces, stops, Parquet", 2000, command(STOPS + "traces.parquet")),
    ("traces, stops, CSV", 2000, command(STOPS + "traces.csv")),
    ("traces, stops, Parquet, 2 workers", 2000, command(STOPS + "traces.parquet --workers 2")),
    ("traces, stops, CSV, 2 workers", 2000, command(STOPS + "traces.csv --workers 2")),
    ("traces, m/s on ice", 1, command(SLOW_STOPS + " -o stops.csv --traces traces.parquet --force")),
    *(
        (f"turning stops, {world}", 3000, command(f"measure {world} --turning -n {{}} -o stops.csv --force"))
        for world in ("lesson", "mecanum", "forklift")
    ),
    (
        "several worlds, stops of each",
        10_000,
        command("measure ice husky mecanum -n {} -o stops.csv --force"),
    ),
    ("ticks, approach episodes", 200, command("evaluate warehouse --task approach " + TICKS)),
    ("ticks, route episodes", 20, command("evaluate corner --task route " + TICKS)),
    ("ticks, route episodes, 2 workers", 20, command("evaluate corner --task route --workers 2 " + TICKS)),
    ("ticks, metres", 100, partial(route, "length", options=TICKS.format(2), walls=100, beams=1080)),
]


def main() -> None:
    """Print the CPU seconds and the peak memory of the whole process, or of its largest worker."""
    print(f"{'Job':36}{'size':>10}{'CPU s':>8}{'at 10x':>8}{'MB':>7}{'at 10x':>8}")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ProcessPoolExecutor(1) as maker:
        for name, size, make in JOBS:
            if all(word in name for word in sys.argv[1:]):
                # Another process makes the inputs, since a child's peak memory starts from its parent's.
                usual, large = (python(*maker.submit(make, each).result()) for each in (size, 10 * size))
                costs = f"{usual.cpu:8.1f}{large.cpu:8.1f}{usual.memory:7.0f}{large.memory:8.0f}"
                print(f"{name:36}{size:10,}{costs}", flush=True)


if __name__ == "__main__":
    main()
