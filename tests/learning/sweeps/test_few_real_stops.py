"""Zones from an afternoon's brake tests with a noisy pose: they hold the robot, and it can still drive."""

import numpy as np
import pyarrow as pa
import pytest

from brakelab.learning import Clearance, Footprint, Nav2Robot, Stops, fit
from brakelab.learning.export.nav2 import nav2_zones
from brakelab.learning.export.slowing import Slowing

BOX = [(0.445, 0.29), (-0.445, 0.29), (-0.445, -0.29), (0.445, -0.29)]
CARRIER = Nav2Robot(Footprint.parse("0.89x0.58"), max_decel=0.5)
COMMANDS = np.array(
    [(speed, 0) for speed in (0.2, 0.4, 0.6, 0.8, 1.0) * 3 + (-0.15, -0.3) * 2]
    + [(speed, side * turn) for speed in (0, 0.5, 1.0) for turn in (0.5, 1.0, 1.5) for side in (1, -1)]
    + [(-0.3, turn) for turn in (0.5, -1, 1.5)]
)


@pytest.fixture
def carrier(robot):
    return robot(braking=(2.0, 2.2), latency=0.1, turn_braking=2.5)


def logged(robot, seed=0, noise=0.0, timing=0.0, doubt=0.0):
    """Return the model of stops as `extract` writes them."""
    random = np.random.default_rng(seed)
    columns = robot.table(*(COMMANDS * random.normal(1, 0.005, COMMANDS.shape)).T, seed=seed).to_pandas()
    for name in columns.filter(regex="via|end"):
        columns[name] += random.normal(0, noise, len(columns))
    columns["distance_upper"] = columns.distance + timing * columns.speed.abs() + doubt
    columns["timing_uncertainty"] = timing
    return fit(Stops.from_table(pa.Table.from_pandas(columns.drop(columns="true_distance"))))


def clearance_of(model):
    return Clearance.of(model, reaction_time=0.15, margin=0.03, accept_unproven=True)


def test_the_zones_hold_each_band_and_fit_an_aisle(carrier):
    zones = nav2_zones(clearance_of(logged(carrier, 0, 0.005, 0.05, 0.02)), CARRIER)
    for zone in zones.bands:
        command = (max(each, key=abs) for each in (zone.speeds, zone.turn_rates))
        assert carrier.escapes(zone.points, BOX, *command, n=10, reaction=0.15) == 0
    assert max(width for _, width in zones.aisles) < 1.15


@pytest.mark.parametrize("seed", [5, 9, 17])
def test_a_few_stops_that_happen_to_be_short_still_give_room_for_long_ones(robot, seed):
    wet = robot(braking=(0.6, 1.5), latency=0.1)
    areas = logged(wet, seed).swept_areas()
    speed, turn = areas.speeds[-1], areas.turn_rates[-1]
    for rate in (0, 0.2, 0.3, 0.7, turn):
        assert wet.escapes(areas.area(BOX, (speed, speed), (0, rate)), BOX, speed, rate, n=300) <= 0.01


@pytest.mark.parametrize("speed", [0.24, -0.12])
def test_doubt_in_metres_lengthens_a_slow_stop_by_that_much_and_turns_nothing(carrier, speed):
    short, covered = (logged(carrier, doubt=doubt).swept_areas() for doubt in (0, 0.1))
    far = [abs(each.area([(0, 0)], (speed, speed), (0, 0))[:, 0]).max() for each in (short, covered)]
    assert 0.1 < far[1] - far[0] < 0.15
    assert covered.extent(0.0, covered.turn_rates[-1])[2] < 1.2 * short.extent(0.0, short.turn_rates[-1])[2]


@pytest.mark.parametrize("speed", [0.24, -0.12])
def test_a_stop_that_may_be_longer_is_also_held_if_it_is_not(carrier, speed):
    areas = logged(carrier, doubt=0.3).swept_areas()
    turn = areas.turn_rates[-1]
    assert carrier.escapes(areas.area(BOX, (speed, speed), (turn, turn)), BOX, speed, turn, n=50) == 0


def test_doubt_in_metres_is_no_delay_and_a_slow_brake_is(robot, carrier):
    def delay(model):
        clearance = clearance_of(model)
        return Slowing.of(CARRIER, clearance, clearance.areas).ahead.delay

    assert 0.1 < delay(logged(carrier, doubt=0.05)) < 0.3
    assert delay(logged(robot(braking=(2.0, 2.2), latency=0.4), doubt=0.05)) > 0.4


def test_the_smoother_is_held_to_round_limits_that_the_bands_cover(carrier):
    zones = nav2_zones(clearance_of(logged(carrier)), CARRIER)
    smoother = zones.parameters(0.15)["velocity_smoother"]["ros__parameters"]
    assert smoother["max_decel"] == [-0.5, 0.0, -0.64]
    for key, asked in (("max_velocity", [1, 0, 1.5]), ("min_velocity", [-0.3, 0, -1.5])):
        speed, _, turn = limits = smoother[key]
        assert limits == pytest.approx(asked, abs=0.02) and limits == np.round(limits, 3).tolist()
        assert any(speed in zone.speeds and turn in zone.turn_rates for zone in zones.bands)
