"""The two halves of `safe` in closed loop, each against plain kinematics and exact probabilities."""

from itertools import cycle, product

import numpy as np
import pytest
from physics import world
from scipy.stats import binom, norm

from brakelab.agent import Observation
from brakelab.agent.policies.command_limit import CommandLimit
from brakelab.agent.policies.gap_filter import GapFilter, best_window
from brakelab.learning import Limits
from brakelab.learning.bound.claim import Claim

STEP = 0.001  # s


def clearance(limit, period, latency, deceleration, room, doubts=(0,)):
    """Follow the limit from its own steady speed, with a brake of `deceleration(speed)`, to rest.

    The room that it is told falls short by each of `doubts` in turn.
    """
    speed = limit.fastest(room, 0, 0)
    queue, last = [speed] * round(latency / STEP), speed
    doubt = cycle(doubts)
    while speed > 1e-3 and room > 0:
        last = limit.fastest(room - next(doubt), speed, last)
        queue += [last] * round(period / STEP)
        for _ in range(round(period / STEP)):
            slower = max(min(queue.pop(0), speed), speed - deceleration(speed) * STEP)
            room, speed = room - (speed + slower) / 2 * STEP, slower
    return room


@pytest.mark.parametrize(("period", "latency"), [(0.1, 0.1), (0.05, 0.3), (0.3, 0.05), (0.2, 0.0)])
@pytest.mark.parametrize("damped", [False, True])
def test_no_brake_within_the_bound_overshoots_and_the_weakest_wastes_no_room(period, latency, damped):
    speeds = np.linspace(0, 4, 400)
    stops = speeds * latency + (speeds / 1.5 if damped else speeds**2 / 3)
    limit = CommandLimit(Limits(0.01, Claim(()), speeds, stops, 0.0), period, latency)
    left = [
        clearance(limit, period, latency, lambda speed, a=strength: a * (speed if damped else 1), room)
        for strength, room in product((1.5, 1.7, 2.5), (0.5, 1.1, 2.0))
    ]
    assert min(left) > -1e-4 and max(left[:3]) < 0.003


def test_a_brake_that_lags_behind_a_low_command_is_not_taken_to_have_reached_it():
    speeds = np.linspace(0, 4, 400)
    limit = CommandLimit(Limits(0.01, Claim(()), speeds, speeds * 0.1 + speeds**2 / 3, 0.0), 0.1, 0.1)
    for doubts, room in product([(1, 0), (0, 1), (1, 0, 0), (0, 0, 1)], (0.3, 0.7, 1.5)):
        assert clearance(limit, 0.1, 0.1, lambda _: 1.5, room, doubts) > -1e-4


@pytest.mark.parametrize(("size", "rate"), [(1, 0.0), (7, 0.0), (7, 0.05), (63, 0.3)])
def test_a_window_errs_long_with_exactly_its_chance(size, rate):
    _, rank, deviations = best_window(size, rate, 1e-6)
    too_long = rate / 2 + (1 - rate) * norm.sf(deviations)
    assert binom.sf(size - rank - 1, size, too_long) == pytest.approx(1e-6)


def test_too_few_readings_cannot_outvote_outliers():
    assert best_window(3, 0.1, 1e-6) is None


def test_the_least_distance_is_rarely_too_long_and_closes_in():
    keys = {"sensor__range_noise": 0.02, "sensor__noise_per_metre": 0.02, "sensor__outlier_rate": 0.1}
    gap = GapFilter(world(**keys, task__time_limit=4.0), 0.1, 1.0, 0.0, np.inf)
    random, times = np.random.default_rng(0), np.arange(40) / 10

    def free(time):  # speeding up at 1 m/s² to 0.75 m/s, which it reaches between two ticks
        return 3 - np.minimum(time, 0.75) ** 2 / 2 - 0.75 * (time - 0.75).clip(0)

    ages, errors = times.clip(max=0.23), []
    for _ in range(200):
        gap.reset()
        seen = free(times - ages)
        seen += (0.02 + 0.02 * seen) * random.normal(size=40) + (random.random(40) < 0.1) * random.normal(
            size=40
        )
        least = [
            gap.update(Observation(reading, min(time, 0.75), time, age)) or gap.least
            for reading, time, age in zip(seen, times, ages, strict=True)
        ]
        errors.append(least - free(times))
    assert np.mean(np.max(errors, axis=1) > 0) <= 0.1
    assert np.median(errors, axis=0)[-1] > -0.06
