"""`distance_upper` must not be short of the truth where the pose is."""

import numpy as np
from robot_logs import Run, log_of

from brakelab.learning.logs.brake_tests import find_stops

RUN = Run(brake_at=2.0001)  # just after a sample, so that the timing leaves nothing to spare
TIME = RUN.times()


def upper(**signals):
    (stop,), _ = find_stops(log_of(TIME, RUN.command(TIME), **signals))
    return stop.distance_upper


def test_a_noisy_pose_is_rarely_short():
    noises = np.random.default_rng(0).normal(0, 0.005, (40, len(TIME), 2))
    assert sum(upper(pose=RUN.pose(TIME) + noise) < RUN.distance for noise in noises) <= 2


def test_the_wheels_count_where_they_rolled_further_than_the_pose():
    assert upper(pose=0.9 * RUN.pose(TIME), wheels=RUN.wheels(TIME)) >= RUN.distance - 0.003
