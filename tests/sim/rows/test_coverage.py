import numpy as np
import pytest

from brakelab.learning import Stops, fit
from brakelab.learning.bound.speed_windows import stops_needed
from brakelab.learning.sweeps.sweep_summary import SHAPING
from brakelab.sim import measure
from brakelab.sim.robot.body import built_in_body
from brakelab.sim.rows import coverage
from brakelab.worlds import load_world, world_from_dict


def world(evidence=None, **robot):
    return world_from_dict({"robot": robot} | ({"evidence": evidence} if evidence else {}))


def commands(world, seed, trials):
    return coverage.commands(world, built_in_body(world.robot), seed, trials)[::2]


def default_count(world):
    return coverage.default_count(world, built_in_body(world.robot))


@pytest.mark.parametrize("n", [5, 50, 3000])
@pytest.mark.parametrize(("turn", "reverse"), [(1.3, 0.3), (0.07, 1.7), (0.0, 0.2), (1.0, 0.0)])
def test_even_a_few_stops_reach_every_limit_and_pass_none(n, turn, reverse):
    robot = world(max_speed=1.7, max_turn_rate=turn, max_reverse_speed=reverse)
    speeds, turn_rates = commands(robot, 0, range(n))
    assert (speeds.max(), turn_rates.min(), turn_rates.max()) == (1.7, -turn, turn)
    assert speeds.min() == -reverse
    assert ((speeds != 0) | (turn_rates != 0)).all()
    assert len(set(speeds[(turn_rates == 0) & (speeds > 0)])) > 1  # enough for a line


def test_a_command_depends_only_on_the_seed_and_its_number():
    whole = np.array(commands(world(), 3, range(200)))
    assert (np.array(commands(world(), 3, range(83, 170))) == whole[:, 83:170]).all()
    assert (np.array(commands(world(), 4, range(200))) != whole).any()


def test_the_default_count_repeats_each_command_to_both_sides_alike():
    speeds, turn_rates = commands(world(), 0, range(default_count(world())))
    assert np.count_nonzero(turn_rates) < 25_000  # those are the costly ones
    for speed in (3.0, 0.0, -0.3):
        assert [np.sum((speeds == speed) & (turn_rates == turn)) for turn in (-1, 1)] == [360, 360]
    assert np.histogram2d(speeds, turn_rates, 8)[0].all()


def test_a_calibrated_world_goes_no_faster_than_its_real_stops():
    calibrated = world({"real_stops": 9, "speed_range": [0.1, 0.25]})
    speeds, _ = commands(calibrated, 0, range(500))
    assert (speeds.min(), speeds.max()) == (-0.25, 0.25)


def test_the_default_count_proves_every_command_of_a_holonomic_robot():
    robot = load_world("mecanum", {"robot.max_reverse_speed": 0.9})  # which has the largest grid
    count = default_count(robot) // coverage.MORE_ROUNDS
    table = measure(robot, count, turning=True)
    sweeps = fit(Stops.from_table(table)).sweeps
    assert any(each.sideways for each in sweeps.commands)
    assert stops_needed(0.01, sweeps.significance) <= coverage.MORE_ROUNDS * (1 - 1 / SHAPING)
