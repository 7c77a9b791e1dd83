"""Counts how often `health` is wrong on made-up logs. From tests/, run: python -m made_up.coverage 1000"""

import sys

import numpy as np
from made_up.everyday_logs import random_log

from brakelab.agent.health import ANY_SPEED, FALSE_ALARM_RATE, compare
from brakelab.learning.health.log_health import examine
from brakelab.worlds import World, load_world

MONTH = 30


def outcome(seed):
    """The world is exactly as good as the robot, which is the likeliest to raise a false alarm."""
    base, log = random_log(seed)
    health, fits = examine(log)
    brake = {"latency": float(base.delay + base.lag), "deceleration": float(base.braking)}
    compare(health, fits, load_world(World(), {**ANY_SPEED, "brake": brake}), FALSE_ALARM_RATE / MONTH)
    found = health.motions["ahead"]
    missed = found.latency_high < base.latency or (found.deceleration or 0) > base.braking
    return missed, bool(health.worse), bool(health.findings), found.latency_high - base.latency


if __name__ == "__main__":
    missed, alarms, findings, margins = np.array([outcome(1000 + each) for each in range(int(sys.argv[1]))]).T
    months = alarms[: len(alarms) // MONTH * MONTH].reshape(-1, MONTH).any(axis=1)
    print(f"A cautious end misses in {missed.sum():.0f} of {len(missed)}. Findings: {findings.sum():.0f}.")
    print(f"The delay's upper end is {np.median(margins):.3f} s over the truth, at the median.")
    print(f"Months with a false alarm: {months.sum()} of {len(months)}.")
