import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from robot_logs import Run

from brakelab.common.errors import InputError
from brakelab.learning import fit, read_stops
from brakelab.learning.logs.extraction import extract
from brakelab.learning.recordings.channels import LogColumns

EXAMPLE = Path(__file__).resolve().parents[3] / "examples" / "synthetic_robot_log.csv"
RUN = Run(brake_at=2.01)
TIME = RUN.times()
COMMAND, WHEELS, (X, Y) = RUN.command(TIME), RUN.wheels(TIME), RUN.pose(TIME).T
PLAIN = {"time": TIME, "command": COMMAND, "speed": WHEELS}
DATES = pd.Timestamp("2024-01-01") + pd.to_timedelta(TIME, "s")


def write(path, columns, **options):
    pd.DataFrame(columns).to_csv(path, index=False, **options)
    return path


@pytest.mark.parametrize(
    ("columns", "source"),
    [
        (PLAIN, "wheels"),
        ({"Time [ms]": TIME * 1000, "Throttle (%)": COMMAND * 40, "Speed (km/h)": WHEELS * 3.6}, "wheels"),
        ({"stamp_ns": (TIME * 1e9).astype(int) + 17 * 10**17, "cmd_vel": COMMAND, "vx": WHEELS}, "wheels"),
        ({"timestamp": DATES, "cmd_speed": COMMAND, "v": WHEELS}, "wheels"),
        ({"timestamp": DATES.tz_localize("CET"), "cmd": COMMAND, "v": WHEELS, "acc x": -WHEELS}, "wheels"),
        (PLAIN | {"x": X, "y": Y}, "wheels"),
        (PLAIN | {"odom_x": X / 2, "odom_y": Y / 2, "vicon_x_mm": X * 1e3, "vicon_y_mm": Y * 1e3}, "pose"),
        ({"t": TIME, "cmd": COMMAND, "gt_x": X, "gt_y": Y}, "pose"),
        (
            {
                "__time": TIME,
                "/cmd_vel/linear/x": np.where(np.arange(len(TIME)) % 7 == 1, np.nan, COMMAND),
                "/cmd_vel/linear/y": 0,
                "/cmd_vel/angular/z": 0,
                "/odom/header/stamp": TIME,
                "/odom/twist/twist/linear/x": WHEELS,
                "/mocap/pose/position/x": X,
                "/mocap/pose/position/y": Y,
                "/mocap/pose/orientation/x": 0,
            },
            "pose",
        ),
    ],
)
def test_usual_headers_and_units_give_the_same_stop(tmp_path, columns, source):
    (stop,) = extract(write(tmp_path / "log.csv", columns, sep=";", decimal=",")).stops
    assert stop.source == source
    assert (stop.speed, stop.distance) == pytest.approx((RUN.speed, RUN.distance), abs=1e-3)


def test_nan_is_a_lost_reading(tmp_path):
    brief, long = (np.where((TIME > 2.29) & (end > TIME), np.nan, X) for end in (2.31, 2.6))
    log = write(tmp_path / "log.csv", PLAIN | {"x": brief, "y": Y}, na_rep="nan")
    assert extract(log).stops[0].distance == pytest.approx(RUN.distance, abs=1e-3)
    with pytest.raises(InputError, match="gap"):
        extract(write(log, PLAIN | {"x": long, "y": Y}, na_rep="NaN"))


def test_columns_of_any_name_can_be_chosen(cli, tmp_path):
    write(tmp_path / "log.csv", {"a": TIME * 1000, "b": COMMAND, "c": WHEELS * 1000})
    columns = ("--time-column", "a", "--command-column", "2", "--speed-column", "c")
    units = ("--time-unit", "ms", "--speed-unit", "mm/s")
    (stop,) = cli("extract", "log.csv", "-o", "stops.csv", *columns, *units, "--json").json["stops"]
    assert stop["distance"] == pytest.approx(RUN.distance, abs=1e-3)


def test_a_named_x_brings_its_y_and_vouches_for_the_pose(tmp_path):
    log = write(tmp_path / "log.csv", PLAIN | {"cam_x": X, "cam_y": Y})
    (stop,) = extract(log, LogColumns(pose=("cam_x",))).stops
    assert (stop.source, stop.distance) == ("pose", pytest.approx(RUN.distance, abs=1e-3))


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        (PLAIN | {"time": TIME * 1000}, "--time-unit"),
        (PLAIN | {"time": TIME % 3}, "backward"),
        (PLAIN | {"time": np.nan}, "fewer than two"),
        (PLAIN | {"speed": ["fast", *WHEELS[1:]]}, "'fast'"),
        (PLAIN | {"speed": WHEELS * 1e300}, "limit"),
        (PLAIN | {"command": 1.0}, "never falls to zero"),
        ({"time": TIME, "speed": WHEELS}, "--command-column"),
        (
            {"time": TIME, "cmd": COMMAND, "left_vel": WHEELS, "right_vel": WHEELS},
            "'left_vel' or 'right_vel'",
        ),
    ],
)
def test_a_bad_log_is_refused_by_name_and_leaves_no_file(cli, tmp_path, columns, words):
    write(tmp_path / "log.csv", columns)
    result = cli("extract", "log.csv", "-o", "stops.csv")
    assert result.status == 2
    assert words in result.err and "log.csv" in result.err
    assert [file.name for file in tmp_path.iterdir()] == ["log.csv"]


def test_the_example_gives_a_table_a_record_and_a_picture(cli, tmp_path):
    shutil.copy(EXAMPLE, "=é $1$.csv")
    result = cli("extract", "=é $1$.csv", "-o", "stops.csv")
    assert result.status == 0 and "ramps down" in result.out
    table = pd.read_csv("stops.csv")
    assert table.speed.tolist() == pytest.approx(np.repeat([0.3, 0.6, 0.9, 1.2, 1.5], 2), abs=0.01)
    assert table.distance.tolist() == pytest.approx(0.12 * table.speed + table.speed**2 / 4.8, rel=0.16)
    assert set(table.source) == {"pose"} and set(table.log) == {"'=é $1$.csv"}
    assert len(json.loads(Path("stops.csv.meta.json").read_text())["rejected"]) == 1
    assert Path("stops.csv.png").read_bytes().startswith(b"\x89PNG")
    assert read_stops("stops.csv").distance_upper == pytest.approx(table.distance_upper)
    assert "--force" in cli("extract", EXAMPLE, "-o", "stops.csv").err
    assert cli("extract", "=é $1$.csv", "-o", "=é $1$.csv", "--force").status == 2


def test_a_copy_of_a_log_adds_no_evidence(tmp_path):
    found = extract([write(tmp_path / name, PLAIN) for name in ("a.csv", "b.csv")])
    assert len(found.stops) == 1
    assert "same stop" in found.rejected[0].reason


def test_only_a_pose_can_prove_a_risk(tmp_path):
    time = np.arange(0, 4, 0.1)
    runs = [Run(speed, brake_at=1.03) for speed in np.random.default_rng(0).uniform(0.5, 2, 300)]
    log = write(
        tmp_path / "log.csv",
        {
            "time": np.arange(len(runs) * len(time)) / 10,
            "command": np.concatenate([run.command(time) for run in runs]),
            "speed": np.concatenate([run.wheels(time) for run in runs]),
            "mocap_x": np.cumsum([np.diff(run.position(time), prepend=0) for run in runs]),
        },
    )
    for use_pose in (True, False):
        extract(log, use_pose=use_pose).save(tmp_path / "stops.parquet", force=True)
        model = fit(read_stops(tmp_path / "stops.parquet"))
        assert (model.n, model.proof_or_estimate().proven) == (300, use_pose)


def test_a_missing_log_is_named():
    with pytest.raises(InputError, match=r"nowhere\.csv"):
        extract("nowhere.csv")


def test_the_23_dart_logs_give_23_stops(shared_data):
    logs = sorted((shared_data / "dart").glob("*.csv"))
    found = extract(logs)
    assert [stop.log for stop in found.stops] == list(map(str, logs))
    assert [rejection.reason for rejection in found.rejected] == ["the robot was not moving"]
    for stop in found.stops:
        log = pd.read_csv(stop.log)
        time, speed = log["elapsed time sensors"], log["vel encoder"]
        last_driven = np.flatnonzero(log.throttle)[-1]
        shorter, longer = (np.trapezoid(speed[i:], time[i:]) for i in (last_driven + 1, last_driven))
        assert shorter < stop.distance < stop.distance_upper
        # Past the row before the zero, only the encoder's noise is added.
        assert longer - 1e-9 <= stop.distance_upper <= 1.05 * longer + 0.27
        assert (stop.source, stop.speed) == ("wheels", pytest.approx(speed[last_driven + 1], abs=0.05))


@pytest.mark.parametrize(
    ("others", "axis"),
    [
        (PLAIN, "mocap_x"),
        (PLAIN | {"mocap_z": 0.2}, "mocap_x"),
        ({"t": TIME, "cmd_vel": COMMAND}, "position"),
    ],
)
def test_a_pose_without_its_y_counts_only_along_a_track(tmp_path, caplog, others, axis):
    along = RUN.position(TIME) + np.random.default_rng(0).normal(0, 0.002, len(TIME))
    (stop,) = extract(write(tmp_path / "track.csv", others | {axis: along})).stops
    assert stop.distance == pytest.approx(RUN.distance, abs=0.01) and not caplog.text
    with pytest.raises(InputError, match=r"has no y, and moves only 9\d% as fast"):
        extract(write(tmp_path / "askew.csv", others | {axis: 0.92 * along}))


def test_a_lone_axis_that_nothing_can_check_is_named_until_it_gets_a_y(tmp_path, caplog):
    columns = {"t": TIME, "throttle": 1.2 * COMMAND, "x": RUN.position(TIME)}
    assert extract(write(tmp_path / "log.csv", columns | {"y": 0})).stops and not caplog.text
    assert extract(write(tmp_path / "log.csv", columns)).stops and "drove along 'x'" in caplog.text
