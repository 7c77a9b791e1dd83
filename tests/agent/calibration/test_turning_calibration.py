"""Calibration on stops in a turn or in reverse."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from physics import world
from scipy.integrate import trapezoid

from brakelab.agent import calibrate
from brakelab.agent.calibration.brake_fit import fit_drives
from brakelab.agent.calibration.reverse_fit import reverse_ramp
from brakelab.learning import InputError, Stops, fit
from brakelab.sim import Simulator, measure
from brakelab.worlds import load_world, typical

BASE = {"robot__drive": "differential", "robot__mass": 40.0}
TRACK = 0.38


def commands(count, straight):
    speed, turn_rate = np.random.default_rng(0).uniform([-0.5, -1], [1.5, 1], (count, 2)).T
    speed[:straight], turn_rate[:straight] = np.linspace(0.2, 1.5, straight), 0
    return speed, turn_rate


def ramped(count=20, straight=0, turn_deceleration=None, latency=0.1):
    """Stops that slow at 0.8 m/s², by plain integration. Without a ramp for the turn, the arc is kept."""
    (speed, turn_rate), rng = commands(count, straight), np.random.default_rng(1)
    lasts = [abs(speed) / 0.8, abs(turn_rate) / (turn_deceleration or 1)]
    if turn_deceleration is None:
        lasts = [(abs(speed) + abs(turn_rate) * TRACK / 2) / 0.8] * 2
    time = np.linspace(0, 3, 6001)[:, None]
    ahead, turn = (
        start * (1 - (time - latency) / (last + 1e-9)).clip(0, 1)
        for start, last in zip((speed, turn_rate), lasts, strict=True)
    )
    heading = (np.cumsum(turn, axis=0) - turn / 2 - turn[0] / 2) * 5e-4
    end, noise = trapezoid(ahead * np.exp(1j * heading), dx=5e-4, axis=0), rng.normal(0, 0.001, (4, count))
    results = np.array([trapezoid(abs(ahead), dx=5e-4, axis=0), end.real, end.imag, heading[-1]]) + noise
    names = ("distance", "end_x", "end_y", "end_heading")
    return pd.DataFrame({"speed": speed, "turn_rate": turn_rate, **dict(zip(names, results, strict=True))})


def calibrated(frame, **base):
    return calibrate(Stops.from_table(pa.Table.from_pandas(frame)), world(**BASE | base))


def simulated(**keys):
    speed, turn_rate = commands(20, 10)
    table = measure(world(**BASE | keys), speeds=speed.tolist(), turn_rates=turn_rate.tolist())
    return table.to_pandas()


@pytest.mark.parametrize("straight", [0, 10])
def test_a_ramp_of_the_turn_is_recovered(straight):
    found = calibrated(ramped(22, straight, 1.5))
    usual = typical(found.world)
    assert (usual.deceleration, usual.turn_deceleration) == pytest.approx((0.8, 1.5), rel=0.02)
    assert usual.latency == pytest.approx(0.1, abs=0.005) and found.turning.rms < 0.004
    assert found.world.evidence.real_stops == max(straight, 1)


def test_a_kept_arc_shows_a_ramp_and_overrules_the_base_worlds_ramp_of_the_turn():
    stops = ramped(20, 10)
    found = calibrated(stops, brake__turn_deceleration=5.0)
    assert found.summary()["drive"] == "ramp" and found.world.brake.turn_deceleration is None
    robot = found.world.robot
    assert (robot.max_turn_rate, robot.max_reverse_speed) == (stops.turn_rate.abs().max(), -stops.speed.min())
    with Simulator(load_world(found.world, {"robot.payload": 40.0})) as heavier:
        assert heavier.stop(typical(heavier.world), 1.5).distance > 1.5 * (0.15 + 1.5**2 / 1.6)


def test_the_miss_is_that_of_the_worst_corner(cli, tmp_path):
    stops = ramped(20, 10)
    stops.loc[15, "end_heading"] += 0.1
    stops.to_csv(tmp_path / "real.csv", index=False)
    footprint = "robot.footprint=[[1, 0.2], [1, -0.2], [-0.2, -0.2], [-0.2, 0.2]]"
    base = ("--set", "robot.drive='differential'", "--set", footprint)
    turning = json.loads(cli("calibrate", "real.csv", "-o", "w.toml", *base, "--json").out)["turning"]
    assert turning["n"] == 10 and turning["worst"] == pytest.approx(0.1 * np.hypot(1, 0.2), abs=0.005)


@pytest.mark.parametrize(("columns", "bias"), [(["distance"], 0.03), (["distance", "end_x"], 0)])
def test_an_offset_is_the_sensors_only_if_the_poses_lack_it(columns, bias):
    stops = ramped(13, 10)
    stops.loc[:9, columns] += 0.03
    assert typical(calibrated(stops).world).range_bias == pytest.approx(bias, abs=0.005)


def test_turns_show_a_ramp_that_a_few_straight_stops_speak_against_by_chance():
    stops = ramped(18, 10, 1.5)
    stops.loc[:9, ["distance", "end_x"]] += np.array([12, 8, 0, -12, -30, -15, 0, 5, 15, 30])[:, None] / 1000
    with Simulator(world(**BASE)) as base:
        assert not fit_drives(base, *stops[["speed", "distance"]][:10].to_numpy().T, unbiased=True)[2]
    found = calibrated(stops)
    assert found.summary()["drive"] == "ramp" and found.turning.rms < 0.02


def test_turns_tell_a_skid_from_a_weak_brake():
    found = calibrated(simulated(brake__torque=50.0, floor__friction=0.4))
    assert typical(found.world).friction == pytest.approx(0.4, rel=0.02) and found.turning.rms < 0.01


def test_a_skid_steered_ramp_gets_no_more_torque_than_its_real_floor_took():
    real = simulated(robot__drive="skid", brake__deceleration=0.8, floor__friction=0.3)
    found = calibrated(real[:14], robot__drive="skid")
    usual = typical(found.world)
    assert usual.friction == pytest.approx(0.3, rel=0.08) and found.turning.rms < 0.01
    assert usual.deceleration == pytest.approx(0.8, rel=0.01)
    assert usual.torque < 0.3 * 40 * 9.81 * 0.08 / 4 * 1.1  # what locks a wheel


def test_a_base_robot_that_turns_otherwise_is_kept_from_turning():
    found = calibrated(simulated(brake__torque=1.5)[:15], robot__drive="skid")
    assert found.world.robot.max_turn_rate == 0 and found.summary()["drive"] == "friction brake"
    assert found.rms < 0.002 and "does not turn as the real one" in found.notes[-1]


def test_scatter_that_only_the_turns_show_reaches_the_world():
    latency = np.append(np.full(10, 0.15), 0.15 + 0.03 * np.resize([1, -1], 14))
    latencies = measure(calibrated(ramped(24, 10, latency=latency)).world, 200)["brake.latency"]
    assert np.std(latencies) > 0.02


def test_a_localisers_noise_is_no_reason_to_keep_a_robot_from_turning():
    stops = ramped(24, 10, 1.5).assign(timing_uncertainty=0.0)
    stops.loc[10:, ["end_x", "end_y"]] += np.random.default_rng(0).normal(0, 0.15, (14, 2))
    worlds = [calibrated(stops.assign(distance_upper=stops.distance + doubt)).world for doubt in (0.0, 0.3)]
    assert [each.robot.max_turn_rate for each in worlds] == [0, stops.turn_rate.abs().max()]
    assert [each.evidence.turn_limit for each in worlds] == [0, None]


def test_a_robot_that_pivots_elsewhere_gets_wider_turns_and_no_longer_stops():
    stops = ramped(24, 10, 1.5)
    stops["end_y"] += 0.1 * stops.end_heading
    found = calibrated(stops).world
    assert np.std(measure(found, 100, speeds=[1.5])["true_distance"]) < 0.01
    table = measure(found, speeds=[0.0, 0.5, 1.0] * 40, turn_rates=[0.9, 0, 0] * 40)
    spins = (fit(each).swept_areas() for each in (table, table.drop_columns("real_sideslip")))
    wide, narrow = (each.extent(0.0, 0.9)[1] for each in spins)
    assert narrow < 0.1 * (0.09 + 0.9**2 / 3) < wide < 0.15


def test_turns_that_all_end_sooner_than_simulated_add_no_scatter():
    stops = ramped(24, 10, 1.5)
    stops["end_x"] -= 0.04 * np.sign(stops.speed) * np.sqrt(abs(stops.speed * stops.turn_rate))
    assert np.std(measure(calibrated(stops).world, 100, speeds=[1.5])["true_distance"]) < 0.01


def test_turns_end_before_one_that_the_real_robot_failed():
    stops = ramped(20, 10).assign(stopped=True)
    stops.loc[20] = [1.0, 0.5, *[np.nan] * 4, False]
    assert 0.2 < calibrated(stops).world.robot.max_turn_rate < 0.5


def test_turns_without_poses_do_not_stand_in_for_straight_stops():
    with pytest.raises(InputError, match="end_x"):
        calibrated(ramped()[["speed", "turn_rate", "distance"]].query("speed > 0"))


def test_a_doubt_in_metres_stays_one_in_the_world_and_its_stops():
    speed = np.linspace(0.1, 1.5, 12)
    distance = 0.1 * speed + speed**2 / 4
    upper = distance + 0.05 * speed + np.where(np.arange(12) % 2, 0.01, 0.03)
    stops = Stops.from_table(pa.table({"speed": speed, "distance": distance, "distance_upper": upper}))
    world = calibrate(stops).world
    assert (world.evidence.timing, world.evidence.doubt) == (0.05, 0.03)
    turning = Stops.from_table(measure(world, speeds=[0.2, 1.5, 0.2], turn_rates=[0, 0, 0.3])).turning
    assert turning.timing == pytest.approx([0.05] * 3) and turning.doubt == pytest.approx([0.03] * 3)


def both_ways(share, ahead, back, seed=1):
    """Straight stops at 1 m/s², and in reverse at a share of that, with 1% of scatter and 2 mm of noise."""
    rng = np.random.default_rng(seed)
    speed = rng.permutation(np.r_[np.linspace(0.2, 1, ahead), -np.linspace(0.5, 0.3, back)])
    braking = np.where(speed < 0, share, 1.0) * rng.lognormal(0, 0.01, len(speed))
    length = 0.1 * abs(speed) + speed**2 / 2 / braking + rng.normal(0, 0.002, len(speed))
    ends = {"end_x": np.sign(speed) * length, "end_y": 0.0, "end_heading": 0.0}
    return pd.DataFrame({"speed": speed, "turn_rate": 0.0, "distance": length, **ends})


@pytest.mark.parametrize(("share", "ahead", "back"), [(0.2, 30, 1), (0.9, 12, 2), (0.5, 3, 2), (1, 12, 3)])
def test_a_few_stops_show_a_weak_brake_in_reverse(share, ahead, back):
    found = calibrated(both_ways(share, ahead, back), brake__reverse_deceleration=0.1).world
    assert (found.brake.reverse_deceleration is None) == (share == 1)
    assert found.evidence.reverse_speed == 0.5
    with Simulator(found) as simulator:
        lengths = [simulator.turning_stop(typical(found), speed, 0.0).distance for speed in (1.0, -0.5)]
    assert lengths == pytest.approx([0.6, 0.05 + 0.125 / share], rel=0.03)


def test_noise_seldom_passes_for_a_brake_in_reverse():
    tables = (Stops.from_table(pa.Table.from_pandas(both_ways(1, 8, 2, seed))) for seed in range(40))
    assert sum(bool(reverse_ramp(each.turning, or_firmer=False)) for each in tables) <= 1


def test_stops_ahead_leave_the_brake_in_reverse_as_it_was_stated():
    found = calibrated(both_ways(1, 8, 0), brake__reverse_deceleration=0.1).world
    assert (found.brake.reverse_deceleration, found.evidence.reverse_speed) == (0.1, 0)
