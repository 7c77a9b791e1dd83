"""`brakelab health` against a world, and everyday logs in `calibrate` and `audit`."""

import json

import numpy as np
import pytest
from made_up.everyday_logs import STEP, Base, commands_of
from physics import world

from brakelab.agent import calibrate_logs
from brakelab.agent.audit import audit
from brakelab.agent.health import health
from brakelab.common.errors import InputError
from brakelab.sim import Simulator
from brakelab.worlds import load_world, to_toml, typical

PLAN = [(1, 0), (4, 0.8), (3, 0.3), (3, 0.7), (4, 0)]
USUAL = Base()
SOUND = world(brake={"latency": 0.1, "deceleration": 1.5})
ROUND = world(robot={"radius": 0.3}, lidars=[{"beams": 720}])
ONE_STOP = [(1, 0), (3, 0.8), (3, 0)]
FILE = """
velocity_smoother:
  ros__parameters: {max_velocity: [0.8, 0.0, 0.0], min_velocity: [0.0, 0.0, 0.0]}
collision_monitor:
  ros__parameters:
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    base_frame_id: base_link
    polygons: [Stop]
    Stop:
      type: polygon
      points: '[[1.15, 0.6], [1.15, -0.6], [-0.6, -0.6], [-0.6, 0.6]]'
      action_type: stop
      min_points: 1
    observation_sources: [scan]
    scan: {type: scan, topic: scan}
"""


def write(path, base=USUAL, smoother=0.5, plan=PLAN, then=None, **columns):
    """`then` is a time, and the base from that time on."""
    commands = commands_of(plan, smoother)
    time, speeds = np.arange(len(commands)) * STEP, base.speeds(commands)
    if then:
        speeds = np.where(time < then[0], speeds, then[1].speeds(commands))
    speeds = speeds + np.random.default_rng(0).normal(0, 0.005, len(time)) * (speeds > 1e-6)
    table = {"time": time, "cmd_vel": commands, "speed": speeds} | {
        key: each(time) for key, each in columns.items()
    }
    np.savetxt(
        path, np.column_stack([*table.values()])[::10], "%.5f", ",", header=",".join(table), comments=""
    )
    return path


def test_only_a_worse_robot_fails_and_a_damaged_log_loses_no_other(cli, tmp_path):
    (tmp_path / "w.toml").write_text(to_toml(SOUND))
    (tmp_path / "broken.mcap").write_text("hello")
    logs = [
        write(tmp_path / f"{at}.csv", each) for at, each in enumerate([Base(), Base(0.24), Base(braking=0.3)])
    ]
    result = cli("health", "broken.mcap", *logs, "--world", "w.toml", "--json", "-o", "trend.png")
    broken, sound, late, weak = json.loads(result.out)["logs"]
    assert result.status == 1 and "broken.mcap" in broken["error"] and (tmp_path / "trend.png").exists()
    assert not sound["worse"] and "too little" in sound["notes"][-1]
    assert "reacts after 0.2" in late["worse"][0] and "brakes at 0.3" in weak["worse"][0]
    alone = cli("health", logs[0], "--world", "w.toml", "-o", "fit.png")
    assert alone.status == 0 and "at least 0.4" in alone.out and (tmp_path / "fit.png").exists()
    assert cli("health", logs[0], "broken.mcap").status == cli("health", "broken.mcap").status == 2


def test_one_late_stop_is_named_by_its_moment(tmp_path):
    log = write(tmp_path / "log.csv", smoother=np.inf, plan=PLAN * 4, then=(55.5, Base(0.5)))
    (line,) = health(log, SOUND).logs[0].worse
    assert line.startswith("At 56.0 s") and "farther" in line


def test_a_ramp_that_keeps_its_arc_is_no_worse_for_it(tmp_path):
    """The outer wheel slows at 1.5 m/s², so the centre at 0.8 / (0.8 + 2 × 0.19) of that."""
    plan, slower = [(1, 0), (3, 0.8), (3, 0)] * 2, Base(braking=1.5 * 0.8 / 1.18)
    commands = commands_of(plan)
    turn = {"cmd_omega": lambda _: 2.5 * commands, "yaw_rate": lambda _: 2.5 * slower.speeds(commands) * 0.99}
    assert health(write(tmp_path / "straight.csv", slower, np.inf, plan), SOUND).worse
    found = health(write(tmp_path / "arc.csv", slower, np.inf, plan, **turn), SOUND).logs[0]
    assert not [line for line in found.worse if "(ahead)" in line]


def test_workers_and_tables_of_one_topic_change_nothing(tmp_path):
    log = write(tmp_path / "log.csv")
    rows = np.loadtxt(log, delimiter=",", skiprows=1)
    for name, column in (("cmd_vel.csv", 1), ("odom.csv", 2)):
        np.savetxt(tmp_path / name, rows[:, [0, column]], "%.5f", ",", header="time,linear_x", comments="")
    whole, joined = health([log, tmp_path / "cmd_vel.csv", tmp_path / "odom.csv"], workers=2).logs
    assert whole == health(log).logs[0]
    assert 0.47 < joined.summary()["deceleration"] <= 0.5 and "cmd_vel.csv + " in joined.log


def test_a_world_without_a_latency_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"brake\.latency"):
        health(write(tmp_path / "log.csv"), load_world(SOUND, {"brake": {}}))


def test_calibrate_takes_the_cautious_ends_and_the_lightest_load(cli, tmp_path):
    log = write(tmp_path / "log.csv", Base(lag=0.1))
    found = cli("calibrate", log, "-o", "r.toml", "--set", "robot.payload={uniform=[0,20]}", "--json").json
    new = load_world(tmp_path / "r.toml")
    assert 0.2 <= new.brake.latency < 0.25 and 0.45 < new.brake.deceleration <= 0.5
    assert new.evidence.speed_range[1] == pytest.approx(0.8, abs=0.01) and "one test" in found["notes"][-1]
    with Simulator(new) as simulator:
        empty, laden = (simulator.stop(typical(new)._replace(payload=kg), 0.8).distance for kg in (0.0, 20.0))
    assert 0.8 <= empty < 0.9 and laden > 1.5 * empty


def test_a_log_in_which_the_brake_was_weak_outranks_a_better_one(tmp_path):
    logs = [write(tmp_path / f"{each}.csv", Base(braking=each), np.inf) for each in (2, 0.4)]
    assert 0.35 < calibrate_logs(logs, SOUND).world.brake.deceleration <= 0.4


def test_an_audit_names_the_one_test_which_then_settles_it(cli, tmp_path):
    (tmp_path / "nav2.yaml").write_text(FILE)
    command = "audit", "mir100", "nav2.yaml", "--nav2", "jazzy", "--logs", write(tmp_path / "day.csv")
    result = cli(*command)
    assert result.status == 1 and "everyday driving" in result.out and "hold 0.8 m/s ahead" in result.out
    test = write(tmp_path / "test.csv", smoother=np.inf, plan=[(1, 0), (3, 0.8), (3, 0)])
    assert cli(*command, "--logs", test).status == 0


@pytest.mark.parametrize(("speeds", "wired"), [((), False), ((0.3, 0.6, 0.4), False), ((), True)])
def test_a_second_publisher_keeps_a_file_from_passing_until_it_is_said_to_be_wired(tmp_path, speeds, wired):
    (file := tmp_path / "nav2.yaml").write_text(FILE)
    stops = [part for speed in speeds for part in ((2, speed), (2, 0))]
    plan = [*ONE_STOP, *stops, (2, 0.8), *[(1, 0.8), (0.05, 0)] * 6, (2, 0.8), (2, 0)]
    found = audit(ROUND, file, logs=[write(tmp_path / "log.csv", USUAL, np.inf, plan)], wired=wired)
    assert found.passed == wired and ("second publisher" in found.verdict) != wired


def test_slow_stops_that_show_coasting_weaken_the_whole_brake(tmp_path):
    commands = commands_of([(1, 0), *[(4, 1.0), (3, 0.15), (2, 0)] * 3])
    speeds = Base(braking=2.0).speeds(commands)
    for start in np.flatnonzero(np.diff(commands == 0) & (commands[:-1] > 0)) + round(0.1 / STEP):
        speeds[start : start + round(1 / STEP)] = (0.15 - 0.5 * STEP * np.arange(round(1 / STEP))).clip(0)
    rows = np.c_[np.arange(len(commands)) * STEP, commands, speeds][::10]
    np.savetxt(tmp_path / "log.csv", rows, "%.5f", ",", header="time,cmd_vel,speed", comments="")
    assert 0.3 < calibrate_logs(tmp_path / "log.csv", SOUND).world.brake.deceleration <= 0.5


def test_driving_that_brakes_worse_than_the_stops_outranks_them(tmp_path):
    stops = [part for speed in (0.3, 0.9, 0.5, 1.0, 0.7, 0.4) for part in ((3, speed), (3, 0))]
    plan = [(1, 0), *stops, *[(3, 1.0), (3, 0.3)] * 2, (2, 0.3)]
    found = [
        calibrate_logs(write(tmp_path / "log.csv", USUAL, np.inf, plan, (38, Base(braking=later))), SOUND)
        for later in (1.5, 0.6)
    ]
    assert found[0].summary()["n"] == 6
    with Simulator(found[1].world) as simulator:
        assert simulator.stop(typical(found[1].world), 0.7).distance > 0.07 + 0.7**2 / 1.2


def test_coasting_shows_in_the_last_moments_behind_a_smoother(tmp_path):
    base, plan = Base(braking=2.0, lag=0.15), [(1, 0), (4, 1.0), (3, 0.4), (3, 1.0), (5, 0)]
    commands = commands_of(plan, 1.0)
    speeds = base.speeds(commands)
    zero = np.flatnonzero(commands)[-1] + round(base.delay / STEP)
    speeds[zero:] = (speeds[zero] - 0.3 * STEP * np.arange(len(speeds) - zero)).clip(0)
    rows = np.c_[np.arange(len(commands)) * STEP, commands, speeds][::10]
    np.savetxt(tmp_path / "log.csv", rows, "%.5f", ",", header="time,cmd_vel,speed", comments="")
    found = calibrate_logs(tmp_path / "log.csv", SOUND)
    assert 0.25 < found.world.brake.deceleration <= 0.3 and "seems to coast" in str(found.notes)
    assert (
        calibrate_logs(write(tmp_path / "sound.csv", base, 1.0, plan), SOUND).world.brake.deceleration > 0.9
    )


def test_a_pass_says_that_the_base_may_coast_until_a_log_has_a_zero_at_speed(tmp_path):
    (file := tmp_path / "nav2.yaml").write_text(FILE.replace("1.15", "2.0"))
    day = write(tmp_path / "day.csv")
    found = audit("mir100", file, logs=[day], nav2="jazzy")
    assert found.passed and "coasts on a zero" in found.verdict and "hold 0.8 m/s ahead" in found.verdict
    assert "cannot show a skid" in found.verdict
    test = write(tmp_path / "test.csv", smoother=np.inf, plan=[(1, 0), (3, 0.8), (3, 0)])
    assert "coasts" not in calibrate_logs([day, test], SOUND).notes[-1]
