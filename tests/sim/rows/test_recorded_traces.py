import math

import numpy as np
import pandas as pd
import pytest
from physics import G, world

from brakelab.agent import write_dataset
from brakelab.learning import fit, read_stops
from brakelab.sim.measurement import Measurement
from brakelab.sim.rows.command_plan import CommandPlan
from brakelab.worlds import WorldError, load_world

SKID = {"brake__torque": 1e4, "floor__friction": 0.3, "brake__latency": 0.105}


@pytest.fixture
def traced(tmp_path):
    def measure(played, n=None, **options):
        stops, traces = tmp_path / "stops.parquet", tmp_path / "traces.parquet"
        write_dataset(played, stops, n, traces=traces, force=True, **options)
        return pd.read_parquet(stops), pd.read_parquet(traces)

    return measure


def test_an_accelerometer_feels_the_tyres_and_not_the_slope(traced):
    _, trace = traced(world(**SKID, floor__slope=5.0, sensor__accelerometer_bias=0.2), speeds=[2])
    cruising, sliding, slope = trace[trace.time < 0.1], trace[trace.time > 0.3], math.radians(5)
    assert np.allclose(cruising.accelerometer_x, 0.2 - G * math.sin(slope), atol=1e-6)
    assert np.allclose(sliding.accelerometer_x, 0.2 - 0.3 * G * math.cos(slope), atol=0.06)
    assert sliding.acceleration.median() == pytest.approx(
        G * (math.sin(slope) - 0.3 * math.cos(slope)), abs=0.01
    )


def test_imu_noise_has_its_deviation_and_is_independent_and_the_bias_is_the_stops_own(traced):
    imu = {
        "sensor__accelerometer_noise": 0.3,
        "sensor__gyro_noise": 0.01,
        "sensor__gyro_bias": {"normal": [0, 1]},
    }
    stops, traces = traced(world(**SKID, **imu), 20, speeds=[2], trace_rate=200)
    errors = [
        (traces.accelerometer_x - traces.acceleration) / 0.3,
        traces.accelerometer_y / 0.3,
        (traces.gyro_z - stops["sensor.gyro_bias"].to_numpy()[traces.trial]) / 0.01,
    ]
    assert np.allclose(np.cov(errors), np.eye(3), atol=0.08) and np.allclose(np.mean(errors, 1), 0, atol=0.06)
    assert stops.distance.equals(traced(world(**SKID), 20, speeds=[2])[0].distance)


def test_encoders_count_only_what_the_wheels_roll_however_seldom_they_are_read(traced):
    per_metre = 1000 / (2 * math.pi * 0.08)
    _, locked = traced(world(**SKID, sensor__encoder_ticks=1000), speeds=[2], trace_rate=2)
    assert locked.encoder_front.dtype == np.int64
    assert locked.encoder_front.iloc[-1] == pytest.approx(2 * 0.105 * per_metre, abs=1)
    _, rolling = traced(world(sensor__encoder_ticks=1000), speeds=[2], trace_rate=2)
    assert np.abs(rolling.encoder_rear - rolling.position * per_metre).max() < 0.6


def test_a_turn_shows_in_the_gyro_the_sideways_force_and_the_encoders(traced):
    keys = {"robot__drive": "differential", "brake__deceleration": 0.5, "brake__latency": 0.105}
    played = world(**keys, sensor__encoder_ticks=4096)
    stops, traces = traced(played, speeds=[0.6, 0.5], turn_rates=[0.5, 0], trace_rate=3)
    turn, straight = (traces[traces.trial == trial] for trial in (0, 1))
    assert turn[["gyro_z", "accelerometer_y"]].iloc[0].tolist() == pytest.approx([0.5, 0.3], abs=1e-3)
    left, right = turn[["encoder_left", "encoder_right"]].iloc[-1] / 4096 * 2 * math.pi * 0.08
    assert ((right - left) / 0.38, (right + left) / 2) == pytest.approx(
        (stops.end_heading[0], stops.true_distance[0]), abs=1e-3
    )
    assert straight.encoder_left.equals(straight.encoder_right) and not traces.isna().any(axis=None)


def test_reversing_down_a_slope_feels_it_from_behind(traced):
    _, trace = traced(world(floor__slope=3.0, brake__latency=0.1), speeds=[-0.3], turn_rates=[0])
    assert trace.accelerometer_x[0] == pytest.approx(G * math.sin(math.radians(3)), abs=1e-3)


def test_a_crossing_stop_slows_by_the_floor_under_it(traced):
    patch = {"friction": 0.1, "length": 3.0}
    stops, traces = traced(
        world(**SKID | {"brake__latency": 0.0}, floor__patches=[patch]), 30, speeds=[3], cross_patches=True
    )
    by_trial = traces.groupby("trial")
    assert (by_trial.friction_front.nunique() == 2).all() and set(by_trial.friction_front.first()) == {
        0.1,
        0.3,
    }
    assert np.allclose(by_trial.position.last(), stops.crossing_length, atol=1e-3)
    even = (traces.friction_front == traces.friction_rear) & (traces.time > 0.2)
    settled = traces[
        even & (traces.friction_front == traces.friction_rear.shift()) & even.shift(fill_value=False)
    ]
    assert len(settled) > 1000 and np.allclose(settled.acceleration, -G * settled.friction_front, atol=0.06)


def test_crossing_stops_change_nothing_that_is_fitted(traced, tmp_path):
    models = []
    for crossing in (False, True):
        stops, _ = traced("puddle", 60, trace_rate=1, cross_patches=crossing)
        models.append(fit(read_stops(tmp_path / "stops.parquet")))
    assert models[0] == models[1] and stops.crossing_length.mean() < 0.9 * stops.true_distance.mean()


@pytest.mark.parametrize(("name", "options"), [("ice", {}), ("puddle", {"turning": True})])
def test_crossing_needs_patches_and_straight_stops(traced, name, options):
    with pytest.raises(WorldError, match="cross_patches"):
        traced(load_world(name), 5, cross_patches=True, **options)


def test_a_piece_of_work_holds_few_slow_stops_and_too_slow_a_one_is_refused():
    def job(friction):
        icy = load_world("lesson", {"floor.friction": friction})
        return Measurement(icy, 1000, CommandPlan([0.1, 3]), trace_rate=200)

    seconds = 3 / (0.01 * 9.81)
    assert 10_000 < len(job(0.01).pieces()[0]) * seconds * 200 < 40_000
    with pytest.raises(WorldError, match=r"A stop of 3,0\d\d s has over 500,000 samples"):
        job(0.0001)


TALL = {"robot__com_height": 0.3, "brake__torque": 1e4, "floor__friction": 0.8}


def test_the_pitch_of_a_dive_explains_why_the_stop_is_longer_than_its_trace(traced):
    stops, trace = traced(world(**TALL), speeds=[1], trace_rate=1000)
    chassis_height = (11 * 0.3 - 4 * 0.25 * 0.08) / 10
    ahead, above = 0.32 / 2 + 0.08, 2 * 0.3 - chassis_height
    top_edge = trace.position + ahead * (np.cos(trace.pitch) - 1) + above * np.sin(trace.pitch)
    assert stops.true_distance[0] > trace.position.max() + 0.02
    assert top_edge.max() == pytest.approx(stops.true_distance[0], abs=1e-3)


def test_locked_wheels_read_as_locked_while_a_diving_robot_rocks_back(traced):
    _, trace = traced(world(**TALL), speeds=[1])
    assert trace.speed.iloc[-1] < 0 and np.allclose(trace.slip_front[1:], 1, atol=0.02)


def test_a_diving_robot_pitches_in_a_turn_too_and_a_low_one_stays_level(traced):
    commands = {"speeds": [1, 1, 1], "turn_rates": [0, 0.3, -0.3]}
    by_trial = traced(world(**TALL), **commands)[1].groupby("trial")
    straight, left, right = by_trial.pitch.max()
    assert left == pytest.approx(straight, rel=0.25) and right == pytest.approx(left, rel=0.02)
    assert not traced(world(**SKID), **commands)[1][["pitch", "roll"]].any(axis=None)


def test_a_narrow_robot_that_spins_out_leans_away_from_its_turn(traced):
    body = {"robot.com_height": 0.15, "robot.track": 0.2, "robot.wheelbase": 0.3}
    narrow = load_world("lesson", body | {"brake.torque": 1.0, "floor.friction": 0.8})
    roll = traced(narrow, speeds=[5, 5], turn_rates=[0.2, -0.2])[1].groupby("trial").roll
    assert roll.max()[0] > 1e-4 and roll.min()[1] < -1e-4
