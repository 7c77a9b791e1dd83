"""Each way in which a robot records its stops gives them whole, or rejects them."""

from dataclasses import replace

import numpy as np
import pytest
from robot_bags import BRAKE, EPOCH, HEADING, PERIOD, Drive, Topic, record

from brakelab.learning import InputError, Topics, extract

ROLL, SKID, SLIP = Drive(), Drive(wheel_braking=100), Drive(wheel_braking=4)
COMMANDS, ODOMETRY = ROLL.commands(), ROLL.odometry()
CEASING = ROLL.commands(zero=PERIOD, until=BRAKE + 0.01)
TRIALS = np.arange(2) * PERIOD


@pytest.fixture
def read(tmp_path):
    def read(*others, commands=COMMANDS, odometry=ODOMETRY, name="bag", **topics):
        usual = [each for each in (("/cmd_vel", commands), ("/odom", odometry)) if each[1]]
        return extract(record(tmp_path / name, *usual, *others), topics=Topics(**topics))

    return read


def assert_whole(found, drive=ROLL, source="wheels", count=2, within=0.003):
    assert [stop.source for stop in found.stops] == [source] * count
    for stop, speed, distance in zip(found.stops, drive.speeds, drive.distances, strict=False):
        assert (stop.speed, stop.distance) == pytest.approx((speed, distance), abs=within)
        assert distance <= stop.distance_upper <= distance + 0.1 * speed + within


def in_tree(drive, corrections):
    return ("/tf", replace(drive.odometry(), kind="TFMessage")), ("/tf", corrections)


@pytest.mark.parametrize("name", ["bag", "ros1.bag"])
@pytest.mark.parametrize("rate", [1, 20])
def test_a_skid_is_measured_through_tf(read, name, rate):
    # At 1 Hz, one correction comes half a second before the command and the next in mid skid.
    found = read(*in_tree(SKID, SKID.corrections(SKID.times(rate, 0.5))), odometry=SKID.odometry(), name=name)
    assert_whole(found, SKID, "pose")
    assert found.stops[1].stop_time == pytest.approx(0.1 + 1.4 / 1.2, abs=0.05)
    assert found.stops[1].traces["pose"][1][-1] == pytest.approx(SKID.distances[1], abs=0.003)


@pytest.mark.parametrize("wheels", [True, False])
@pytest.mark.parametrize("drive", [SKID, SLIP])
def test_a_localiser_that_waits_for_travel_measures_only_the_stops_that_it_saw(read, drive, wheels):
    corrections = drive.corrections(drive.times(10), updates=drive.after_each(0.25, wheels))
    dated_ahead = replace(corrections, stamped=corrections.time + 1)
    found = read(*in_tree(drive, dated_ahead), odometry=drive.odometry())
    assert_whole(found, drive, "pose", count=1)
    assert len(found.rejected) == 1


@pytest.mark.parametrize(("last", "sources"), [(0.6, ["pose"]), (1.4, ["pose", "wheels"])])
def test_the_end_of_the_last_drive_is_left_out_unless_it_tests_something_new(read, last, sources):
    drive = Drive(speeds=(1.0, last))
    corrections = drive.corrections(drive.times(10), updates=drive.after_each(0.25, wheels=True))
    drifting = replace(corrections, place=corrections.place + 0.008 * (drive.way(corrections.time) // 0.25))
    found = read(*in_tree(drive, drifting), commands=drive.commands(), odometry=drive.odometry())
    assert [stop.source for stop in found.stops] == sources and len(found.rejected) == 2 - len(sources)


def test_corrections_that_end_in_mid_skid_are_rejected(read):
    time = SKID.times(20)
    found = read(
        *in_tree(SKID, SKID.corrections(time[time < PERIOD + BRAKE + 0.8])), odometry=SKID.odometry()
    )
    assert_whole(found, SKID, "pose", count=1)
    assert "still slid" in found.rejected[0].reason


def test_a_fixed_map_vouches_for_nothing(read):
    assert_whole(read(*in_tree(ROLL, ROLL.corrections(ROLL.times(10)))))


def test_a_tracker_may_place_the_base_in_tf(read):
    tracked = replace(SKID.pose(SKID.times(50)), kind="TFMessage", frames=("world", "base_link"))
    assert_whole(read(("/tf", tracked), odometry=SKID.odometry()), SKID, "pose")


def test_a_sparse_pose_corrects_the_odometry(read):
    found = read(("/amcl_pose", SKID.pose(SKID.after_each(0.5, wheels=False))), odometry=SKID.odometry())
    assert_whole(found, SKID, "pose", count=1)


@pytest.mark.parametrize(
    ("name", "odometry"), [("/pose", ODOMETRY), ("/amcl_pose", replace(ODOMETRY, place=0j))]
)
def test_a_sparse_pose_costs_no_stop(read, name, odometry):
    assert_whole(read((name, ROLL.pose(ROLL.after_each(0.2, wheels=False))), odometry=odometry))


def test_a_late_recorder_changes_nothing(read):
    assert_whole(read(commands=replace(COMMANDS, kind="TwistStamped", recorded=COMMANDS.time + 0.3)))


@pytest.mark.parametrize("stamps", [-EPOCH, 2.0, COMMANDS.time + 40, np.minimum(COMMANDS.time, 1)])
def test_stamps_that_are_unset_stale_or_from_another_clock_are_not_believed(read, stamps):
    assert_whole(read(commands=replace(COMMANDS, kind="TwistStamped", stamped=stamps)))


def test_a_simulation_of_changing_pace_changes_nothing(read):
    commands, odometry = (
        replace(each, recorded=2 * each.time + np.sin(each.time), stamped=each.time - EPOCH + 5)
        for each in (COMMANDS, ODOMETRY)
    )
    assert_whole(read(commands=commands, odometry=odometry))


def test_a_reset_simulation_is_refused(read):
    with pytest.raises(InputError, match="run backward"):
        read(odometry=replace(ODOMETRY, stamped=ODOMETRY.time % PERIOD))


def test_a_time_out_is_measured_from_the_last_command(read):
    waits = Drive(latency=0.6)
    assert_whole(read(commands=CEASING, odometry=waits.odometry()), waits)


@pytest.mark.parametrize("late", [0.3, 2.5])
def test_a_zero_after_the_time_out_does_not_shorten_the_stop(read, late):
    assert_whole(read(("/cmd_vel", Topic("Twist", TRIALS + BRAKE + late)), commands=CEASING))


def test_a_zero_that_may_have_come_after_a_time_out_is_rejected(read):
    with pytest.raises(InputError, match=r"gap of 0\.55 s in the commands"):
        read(("/cmd_vel", Topic("Twist", TRIALS + BRAKE + 0.05)), commands=ROLL.commands(until=BRAKE - 0.49))


def test_a_base_without_a_time_out_stops_at_the_zero(read):
    assert_whole(read(("/cmd_vel", Topic("Twist", TRIALS + BRAKE)), commands=ROLL.commands(until=0.8)))


@pytest.mark.parametrize("commands", [ROLL.commands(zero=6), ROLL.commands(zero=BRAKE + 0.25), None])
def test_a_trigger_starts_the_stop(read, commands):
    found = read(("/halt", ROLL.flag()), commands=commands, trigger="halt")
    assert_whole(found)
    assert not found.rejected


def test_a_trigger_may_be_sent_only_when_it_changes(read):
    flag = Topic("Bool", np.array([BRAKE, PERIOD, PERIOD + BRAKE]), np.array([True, False, True]))
    assert_whole(read(("/halt", flag), commands=ROLL.commands(zero=6), trigger="halt"))


def test_an_emergency_stop_just_before_the_zero_is_pointed_out(cli, tmp_path):
    late = ROLL.commands(zero=BRAKE + 0.1)  # before the robot slows
    record(tmp_path / "bag", ("/cmd_vel", late), ("/odom", ODOMETRY), ("/e_stop", ROLL.flag()))
    result = cli("extract", "bag", "-o", "stops.csv")
    assert result.status == 2 and "'/e_stop' turned true" in result.err and "--trigger-topic" in result.err
    assert cli("extract", "bag", "-o", "stops.csv", "--trigger-topic", "/e_stop", "--json").json["n"] == 2


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("/cmd_vel_nav", "/cmd_vel"),
        ("/cmd_vel_nav", "/cmd_vel_smoothed"),
        ("/cmd_vel", "/base_controller/cmd_vel"),
    ],
)
def test_the_command_is_the_one_that_reached_the_base(read, before, after):
    assert_whole(read((before, ROLL.commands(zero=2)), (after, ROLL.commands(ramp=2.5)), commands=None))


def test_a_smoother_that_the_robot_follows_is_rejected(read):
    with pytest.raises(InputError, match="keeps up"):
        read(commands=ROLL.commands(ramp=ROLL.braking))


@pytest.mark.parametrize("rate", [25, 50])
def test_smoothed_odometry_does_not_hide_locked_wheels(read, rate):
    with pytest.raises(InputError, match="hides a skid"):
        read(odometry=SKID.odometry(rate, smoothing=10 / rate))


def test_smoothed_odometry_does_not_lengthen_a_stop(read):
    assert_whole(read(odometry=ROLL.odometry(smoothing=0.3)))


def test_the_turn_rate_shows_a_turn_without_a_pose(read):
    with pytest.raises(InputError, match="turned by"):
        read(odometry=replace(ODOMETRY, place=0j, turn_rate=ODOMETRY.speed))


@pytest.mark.parametrize("seed", range(3))
def test_noise_and_jitter_neither_lose_a_stop_nor_shorten_it(read, seed):
    random = np.random.default_rng(seed)

    def jittered(topic, metres):
        count = len(topic.time)
        recorded = topic.time + random.uniform(0, 0.01, count)
        place = topic.place + random.normal(0, metres, (count, 2)) @ [HEADING, 1j * HEADING]
        return replace(topic, recorded=recorded, stamped=random.normal(topic.time, 5e-4), place=place)

    odometry = jittered(SLIP.odometry(), 0.001)
    odometry.speed = random.normal(odometry.speed, 0.02)
    corrections = jittered(SLIP.corrections(SLIP.times(5)), 0.005)
    found = read(("/tf", corrections), commands=jittered(SLIP.commands(ramp=2.5), 0), odometry=odometry)
    assert_whole(found, SLIP, "pose", within=0.03)
