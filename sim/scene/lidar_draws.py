"""The uniform draws behind an episode's scans, few enough for a search to follow."""

import math

import numpy as np

from brakelab.sim.scene.scanner import Scanner
from brakelab.sim.sensors.sensor import NoiseDraws
from brakelab.worlds import Conditions, World


def counts(world: World) -> dict[str, int]:
    """Return the draws in each stream. A lidar has a phase, a seed for its noise, and each scan's dropout."""
    found = {}
    for index, lidar in enumerate(world.fitted_lidars):
        errors = world.sensor_of(lidar)
        found[f"lidars.{index}.phase_and_seed"] = 2
        if errors.dropout_rate:
            found[f"lidars.{index}.dropout"] = math.floor(world.task.time_limit * errors.rate) + 2
    return found


def scanners_from(world: World, conditions: Conditions, drawn: NoiseDraws) -> list[Scanner]:
    """Return the scanners that one episode's draws describe."""
    made = []
    for index in range(len(world.fitted_lidars)):
        phase, seed = drawn[f"lidars.{index}.phase_and_seed"].tolist()
        chance = np.random.default_rng(int(seed * 2**53))
        made.append(Scanner(world, index, conditions, chance, phase, drawn.get(f"lidars.{index}.dropout")))
    return made
