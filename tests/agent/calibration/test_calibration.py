import numpy as np
import pandas as pd
import pytest
from physics import world

from brakelab.agent import calibrate, evaluate
from brakelab.learning import InputError, LogColumns, Stops, extract, fit, read_stops
from brakelab.sim import Simulator, measure
from brakelab.worlds import load_world, typical

SPEEDS = [0.4, 1.0, 1.9]


def typical_distances(source, speeds=SPEEDS):
    with Simulator(source) as simulator:
        usual = typical(simulator.world)
        return np.array([simulator.stop(usual, speed).distance + usual.range_bias for speed in speeds])


@pytest.mark.parametrize(
    "keys",
    [
        {"brake__torque": 0.2, "brake__damping": 0.01, "brake__latency": 0.12},
        {"brake__torque": 100.0, "floor__friction": 0.3, "brake__latency": 0.05},
        {"brake__torque": 100.0, "floor__friction": 1.1},
        {"robot__mass": 90.0, "brake__torque": 1.0, "floor__slope": 1.0},
        {"brake__torque": 0.002, "brake__damping": 0.0225, "sensor__range_bias": 0.093},
    ],
)
def test_a_known_world_is_recovered(keys):
    known = world(**keys, robot__max_speed=2.0, sensor__range_noise=0.002)
    found = calibrate(Stops.from_table(measure(known, 80))).world
    assert typical_distances(found) == pytest.approx(typical_distances(known), rel=0.01, abs=0.003)
    assert found.robot.max_speed == pytest.approx(2, abs=0.1)


def test_the_scatter_is_recovered_and_errs_wide():
    found = calibrate(Stops.from_table(measure("warehouse", 500)), "warehouse").world
    real, simulated = (
        measure(each, 1000, speeds=[1.8], seed=1)["distance"].to_numpy() for each in ("warehouse", found)
    )
    assert np.median(simulated) == pytest.approx(np.median(real), rel=0.03)
    assert simulated.std() == pytest.approx(real.std(), rel=0.2)
    assert np.quantile(simulated, 0.99) > np.quantile(real, 0.99)


def test_rare_long_stops_are_not_smoothed_away():
    puddles = world(brake__torque=100.0, floor__friction={"choice": [0.25] + [0.6] * 32})
    found = calibrate(Stops.from_table(measure(puddles, 600))).world
    simulated = measure(found, 3000, speeds=[2.5])["distance"].to_numpy()
    assert np.quantile(simulated, 0.99) >= 2.5**2 / 2 / 9.81 / 0.25


def test_scatter_from_a_varying_slope_is_covered():
    hills = world(brake__torque=0.1, floor__slope={"uniform": [-8, 0]}, sensor__range_noise=0.01)
    found = calibrate(Stops.from_table(measure(hills, 400, seed=3)), hills).world
    model = fit(Stops.from_table(measure(found, 3000)))
    assert evaluate(hills, "safe", model=model).scores[0].crashed.mean() <= 0.01


CARRIER = {"robot__mass": 40.0, "robot__max_speed": 2.0, "brake__latency": 0.1, "sensor__range_noise": 0.005}
RAMP, LOADS = {"brake__deceleration": 0.8}, {"robot__payload": {"choice": [0, 60]}}


def calibrated(keys, base=None, n=60):
    stops = Stops.from_table(measure(world(**CARRIER, **keys), n, speed_range=(0.3, 2)))
    return calibrate(stops, world(robot__mass=40.0, **base or {}))


def loaded_stop(found, payload):
    return typical_distances(load_world(found.world, {"robot.payload": payload}), [2.0])[0]


def test_stops_that_ignore_the_load_are_a_ramp_as_far_as_they_were_measured():
    found = calibrated(RAMP | LOADS)
    assert found.summary()["drive"] == "ramp" and "up to 60 kg" in found.notes[0]
    assert typical(found.world).deceleration == pytest.approx(0.8, rel=0.01)
    assert [loaded_stop(found, kg) for kg in (0, 60)] == pytest.approx([0.2 + 4 / 1.6] * 2, rel=0.005)
    assert loaded_stop(found, 120) > 1.4 * loaded_stop(found, 60)


@pytest.mark.parametrize(("resistance", "slope"), [(0.04, 0.0), (0.02, 2.0)])
def test_the_motors_get_no_more_torque_than_the_floor_left_to_them(resistance, slope):
    floor = {"floor__rolling_resistance": resistance, "floor__slope": slope}
    pull = 9.81 * (np.sin(np.radians(slope)) - resistance * np.cos(np.radians(slope)))
    needed = (100.5 * 0.8 + 100 * pull) * 0.08 / 4
    assert calibrated(RAMP | LOADS | floor, floor).world.brake.torque == pytest.approx(needed, rel=0.01)


def test_motors_that_push_up_a_climb_get_no_limit_that_would_shorten_the_stops():
    climb = {"floor__slope": -8.0}
    assert loaded_stop(calibrated(RAMP | LOADS | climb, climb), 200) == pytest.approx(2.7, rel=0.005)


def test_stops_at_one_load_keep_the_friction_brake_and_name_the_test():
    found = calibrated(RAMP)
    assert found.world.brake.deceleration is None and "fully loaded" in found.notes[0]
    assert loaded_stop(found, 0) == pytest.approx(2.7, rel=0.005) and loaded_stop(found, 40) > 5


def test_the_base_world_settles_what_one_load_cannot():
    found = calibrated(RAMP, {"brake__deceleration": 2.0})
    assert found.world.brake.torque is None and "base world" in found.notes[0]
    assert loaded_stop(found, 200) == pytest.approx(2.7, rel=0.005)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"brake__torque": 1.5} | LOADS, "grow with the load"),
        (RAMP | {"brake__torque": 1.2} | LOADS, "grow with the load"),
        ({"brake__torque": 0.02, "brake__damping": 0.1}, "no ramp fits"),
    ],
)
def test_stops_overrule_a_base_world_that_ramps(keys, reason):
    found = calibrated(keys, RAMP)
    assert found.world.brake.deceleration is None and reason in found.notes[0]


def test_loads_that_went_with_the_speeds_settle_nothing():
    table = measure(world(**CARRIER, brake__torque=1.5), 40, speeds=[0.5, 2.0])
    stops = Stops.from_table(table.append_column("payload (kg)", [[0.0, 60.0] * 20]))
    assert calibrate(stops).world.brake.deceleration is None


def test_a_base_robot_that_would_tip_is_refused():
    hard = Stops.from_table(measure("ice", 30))
    with pytest.raises(InputError, match="com_height"):
        calibrate(hard, world(robot__com_height=2.0))


def test_simulating_more_adds_no_evidence(cli, tmp_path):
    cli("measure", "downhill", "-n", 25, "--speed-range", 0.5, 1.5, "-o", "real.csv")
    assert "cannot tell" in cli("calibrate", "real.csv", "-o", "mine.toml").out
    assert (tmp_path / "mine.toml.png").exists()
    cli("measure", "mine.toml", "-n", 1000, "--speed-range", 0.2, 3, "-o", "many.csv")
    pd.read_csv(tmp_path / "many.csv").to_csv(tmp_path / "copy.csv")
    limits = fit(read_stops(tmp_path / "copy.csv")).proof_or_estimate()
    assert not limits.proven and 1.3 < limits.speed(100) <= 1.5
    cli("calibrate", "copy.csv", "-o", "again.toml")
    assert load_world(tmp_path / "again.toml").evidence.real_stops == 25


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([(1, 1), (2, 2)], "5 stops"),
        ([(1, 1)] * 9, "two or more speeds"),
        ([(speed, 9 - speed) for speed in range(1, 7)], "do not grow"),
        ([(speed, speed) for speed in range(1, 7)] + [(7, np.inf)], "never ended"),
        ([(speed * 100, speed) for speed in range(1, 7)], "`speed_unit`"),
    ],
)
def test_unusable_stops_are_refused(pairs, cause):
    with pytest.raises(InputError, match=cause):
        calibrate(Stops.from_pairs(pairs))


def test_the_dart_car_is_predicted_leaving_one_out(shared_data, tmp_path):
    columns = LogColumns(time="elapsed time sensors", speed="vel encoder", command="throttle")
    extract(sorted((shared_data / "dart").glob("*.csv")), columns).save(tmp_path / "dart.csv")
    stops = read_stops(tmp_path / "dart.csv")
    pairs = np.column_stack([stops.speed, stops.distance])
    misses = [
        typical_distances(calibrate(Stops.from_pairs(np.delete(pairs, index, 0))).world, [speed])[0]
        - distance
        for index, (speed, distance) in enumerate(pairs.tolist())
    ]
    assert len(misses) == 23 and np.sqrt(np.mean(np.square(misses))) <= 0.12
