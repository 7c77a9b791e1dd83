"""A world that takes its brake from the stops in logs, and its lidars from their scans."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from physics import world
from robot_bags import Drive, Topic, record
from robot_logs import Run

from brakelab.agent import calibrate
from brakelab.agent.calibration import from_logs
from brakelab.agent.calibration.from_logs import world_from_logs
from brakelab.common.errors import InputError
from brakelab.ros.bags.scans import read_scans
from brakelab.ros.bags.storage import open_storage
from brakelab.sim import Simulator
from brakelab.worlds import bundled_worlds, load_world, typical
from brakelab.worlds.distributions import quantile

TIME = np.arange(200) / 10
STATED = {"position": [0.2, 0.1], "height": 0.3, "heading": 30.0, "dropout_rate": 0.01, "delay": 0.01}
DRIVE = Drive((0.3, 0.9, 0.5, 1.1, 0.7))


@dataclass
class Scans(Topic):
    """Scans of a lidar that never gets a return."""

    angles: tuple[float, float] = (-110, 110)
    beams: int = 111
    dead: float = np.inf  # what the beams read between 40° and 80°

    def _message(self, store, stamped, *_):
        header = (
            Topic("PoseStamped", self.time, frames=("laser", ""))._message(store, stamped, 0, 0j, 0, 0).header
        )
        low, high = np.radians(self.angles)
        ranges, step = np.full(self.beams, np.inf, np.float32), (high - low) / (self.beams - 1)
        ranges[abs(np.linspace(*self.angles, self.beams) - 60) < 20] = self.dead
        kind = store.types["sensor_msgs/msg/LaserScan"]
        return kind(header, low, high, step, 0.0, 0.1, 0.25, 8.0, ranges, ranges[:0])


@dataclass
class Mount(Topic):
    """A lidar 0.1 m above a base_link that is 0.05 m above the floor."""

    upside_down: bool = False

    def _message(self, store, *row):
        tree, (floor,) = super()._message(store, *row), super()._message(store, 0, 0, 0j, 0, 0).transforms
        floor.header.frame_id, floor.child_frame_id = "base_footprint", "base_link"
        mount, floor.transform.translation.z = tree.transforms[0].transform, 0.05
        mount.translation.z, turn = 0.1, mount.rotation
        if self.upside_down:
            turn.x, turn.y, turn.z, turn.w = turn.w, turn.z, 0.0, 0.0
        tree.transforms.append(floor)
        return tree


def scans(lag=0.05, time=TIME, **keys):
    return Scans("LaserScan", time, recorded=time + lag, **keys)


def logged(path, *topics, base=None):
    return world_from_logs(base or world(lidars=[STATED]), [record(path, *topics)])


@pytest.mark.parametrize("name", ["bag", "ros1.bag"])
def test_scans_outrank_a_lidar_which_keeps_its_mount_and_its_errors(tmp_path, name):
    time = np.delete(TIME, np.s_[::20])  # a twentieth are lost, and as many come late
    found = logged(tmp_path / name, ("/scan", scans(np.where(np.arange(190) % 20, 0.05, 0.12), time)))
    measured = {"beams": 111, "field_of_view": 220, "range": [0.25, 8], "rate": 5, "delay": 0.12}
    for key, value in (STATED | measured).items():
        assert getattr(found.world.lidars[0], key) == pytest.approx(value, abs=1e-3)
    assert (found.stops, found.scanners, found.world.brake) == (0, ("scan",), world().brake)
    assert "gives no stops" in found.notes[0]


@pytest.mark.parametrize(("upside_down", "heading"), [(False, 135), (True, 45)])
def test_a_transform_places_a_lidar(tmp_path, upside_down, heading):
    frames = ("base_link", "laser")
    mount = Mount("TFMessage", TIME[:1], 0, 0.3 - 0.1j, math.pi / 2, frames, upside_down=upside_down)
    found = logged(tmp_path / "bag", ("/rear/scan", scans(angles=(90, 0))), ("/tf_static", mount))
    stated, new = found.world.lidars
    assert stated == world(lidars=[STATED]).lidars[0] and found.scanners == ("/rear/scan",)
    assert [*new.position, new.height, new.heading] == pytest.approx([0.3, -0.1, 0.15, heading], abs=1e-3)


def test_a_lidar_without_a_place_is_left_out(tmp_path):
    found = logged(tmp_path / "bag", ("/rear/scan", scans()))
    assert found.world == world(lidars=[STATED]) and not found.scanners and "left out" in found.notes[-1]


def test_a_topic_in_the_robots_namespace_is_the_worlds(tmp_path):
    assert logged(tmp_path / "bag", ("/r1/scan", scans()), ("/r1/odom", Drive().odometry(1))).scanners == (
        "scan",
    )


@pytest.mark.parametrize(
    ("stated", "angles", "view"),
    [
        (360, (0, 180), (120, 180)),
        (180, (0, 180), (75, 90)),
        (180, (-60, 60), (30, 120)),
        (90, (0, 357), (30, 360)),
    ],
)
def test_angles_count_from_the_mount(tmp_path, stated, angles, view):
    base = world(lidars=[STATED | {"field_of_view": float(stated)}])
    (lidar,) = logged(tmp_path / "bag", ("/scan", scans(angles=angles)), base=base).world.lidars
    assert (lidar.heading, lidar.field_of_view) == pytest.approx(view, abs=1e-3)


def test_a_descriptions_uncentred_angles_are_not_taken_for_its_mount(tmp_path):
    sensor = """<gazebo reference="base_link"><sensor name="l" type="gpu_lidar"><topic>scan</topic>
        <pose>0.3 0 0.4 0 0 -1.5708</pose><lidar><range><min>0.1</min><max>9</max></range><scan><horizontal>
        <min_angle>0</min_angle><max_angle>3.1416</max_angle></horizontal></scan></lidar></sensor></gazebo>"""
    text = bundled_worlds()["mir100"].with_suffix(".urdf").read_text()
    (path := tmp_path / "robot.urdf").write_text(text.replace("</robot>", sensor + "</robot>"))
    found = logged(tmp_path / "bag", ("/scan", scans(angles=(20, 180))), base=world(robot__urdf=str(path)))
    assert found.world.lidars[0].heading == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize(("offset", "pace"), [(-0.25, 0), (-40, 0), (3000, 0), (1e8, 0.2)])
@pytest.mark.parametrize("odometry", [False, True])
def test_another_clock_gives_no_age_that_is_too_short(tmp_path, offset, pace, odometry):
    lag = 0.3 if odometry else 0.08  # without odometry to compare with, one period is allowed
    topics = {"/scan": scans(lag + offset + pace * (TIME + lag))}
    if odometry:
        topics["/odom"] = Topic("Odometry", TIME, recorded=TIME + offset + pace * TIME)
    found = logged(tmp_path / "bag", *topics.items())
    assert lag - 1e-4 <= found.world.lidars[0].delay < lag + 0.1 and "clock" in found.notes[-1]


def test_a_long_bag_is_sampled_from_end_to_end(tmp_path):
    time, read = np.arange(1200.0), []
    with open_storage(record(tmp_path / "bag", ("/scan", scans(0.1 + 0.3 * (time > 900), time)))) as (
        bag,
        decode,
    ):
        (found,) = read_scans(bag, lambda *message: read.append(1) or decode(*message))
    assert len(read) <= 110 and (found.period, found.age) == (1, 0.4)


def test_stops_set_the_brake_and_leave_the_rest_no_milder(tmp_path):
    base = load_world("mir100", {"sensor.range_bias": 0.05, "sensor.outlier_rate": 0.01})
    found = logged(tmp_path / "bag", ("/cmd_vel", DRIVE.commands()), ("/odom", DRIVE.odometry()), base=base)
    new = found.world
    assert (found.stops, found.scanners, new.robot, new.floor, new.sensor) == (
        5,
        (),
        base.robot,
        base.floor,
        base.sensor,
    )
    with Simulator(new) as simulator:
        assert simulator.stop(typical(new), 1.1).distance == pytest.approx(DRIVE.distances[3], abs=0.03)


def test_an_offset_that_all_stops_share_stays_in_the_world(tmp_path, monkeypatch):
    def offset(stops, base):
        fit = calibrate(stops, base)
        return replace(
            fit, world=load_world(fit.world, {"sensor": {"range_bias": 0.03, "range_noise": 0.02}})
        )

    monkeypatch.setattr(from_logs, "calibrate", offset)
    base = world(lidars=[{"range_bias": 0.01, "range_noise": 0.001}], sensor__range_noise=0.05)
    new = logged(
        tmp_path / "bag", ("/cmd_vel", DRIVE.commands()), ("/odom", DRIVE.odometry()), base=base
    ).world
    errors = [(each.range_bias, each.range_noise) for each in (new.sensor, *new.lidars)]
    assert errors == [(0.03, 0.05), (0.04, 0.02)]


def test_a_friction_brake_is_credited_with_the_lightest_load(tmp_path):
    base = world(robot__payload={"uniform": [0.0, 20.0]})
    new = logged(
        tmp_path / "bag", ("/cmd_vel", DRIVE.commands()), ("/odom", DRIVE.odometry()), base=base
    ).world
    with Simulator(new) as simulator:
        empty = simulator.stop(typical(new)._replace(payload=0.0), 1.1).distance
    assert empty == pytest.approx(DRIVE.distances[3], abs=0.03) and new.robot == base.robot


@pytest.mark.parametrize("drive", [Drive(), Drive((0.5, 0.52) * 3)])
def test_too_few_stops_give_the_cautious_ends(tmp_path, drive):
    found = logged(tmp_path / "bag", ("/cmd_vel", drive.commands()), ("/odom", drive.odometry(20)))
    brake, evidence = found.world.brake, found.world.evidence
    assert brake.latency >= drive.latency and 0.7 * drive.braking < brake.deceleration <= drive.braking
    assert evidence.everyday and evidence.speed_range[1] == pytest.approx(max(drive.speeds), abs=0.02)


@pytest.mark.parametrize("drive", [Drive(), DRIVE])
def test_straight_logs_keep_the_slip_of_earlier_turns(tmp_path, drive):
    base = world(evidence={"real_stops": 20, "speed_range": [0.2, 1.0], "sideslip": 0.1})
    new = logged(tmp_path / "bag", ("/cmd_vel", drive.commands()), ("/odom", drive.odometry(20)), base=base)
    assert new.world.evidence.real_stops < 20 and new.world.evidence.sideslip == 0.1


@pytest.mark.parametrize(("drive", "zero"), [(Drive(), 9), (Drive((0.3, 0.4), wheel_braking=100), 3)])
def test_no_braking_or_locked_wheels_leave_the_brake_alone(tmp_path, drive, zero):
    found = logged(tmp_path / "bag", ("/cmd_vel", drive.commands(zero=zero)), ("/odom", drive.odometry(50)))
    assert (found.stops, found.world) == (0, world(lidars=[STATED]))


@pytest.mark.parametrize("name", ["missing.bag", "notes.txt", "broken.mcap", ""])
def test_what_is_no_log_is_refused(tmp_path, name):
    for file in ("notes.txt", "broken.mcap"):
        (tmp_path / file).write_text("hello")
    with pytest.raises(InputError, match=name or "no ROS 2 bag"):
        world_from_logs(world(), [tmp_path / name])


@pytest.mark.parametrize(("reading", "blind"), [(np.nan, True), (0.0, True), (0.26, True), (2.0, False)])
def test_beams_that_never_read_beyond_the_robot_are_blind(tmp_path, reading, blind):
    [lidar] = Simulator(logged(tmp_path / "bag", ("/scan", scans(dead=reading))).world).sources
    off = np.degrees(lidar.fan.angles)
    assert lidar.hidden[abs(off - 60) < 19].all() == blind and not lidar.hidden[abs(off) < 35].any()


def crabbing_log(path, sideways_braking):
    """Six stops ahead at 1.2 m/s², and four sideways."""
    velocities, place, parts = [0.3, 0.9, 0.5j, 0.6, -0.8j, 1.0, 0.4j, 0.4, 0.7j, 0.8], 0j, []
    for number, velocity in enumerate(velocities):
        run = Run(abs(velocity), sideways_braking if velocity.imag else 1.2)
        time, way = np.arange(0, 6, 0.02), velocity / abs(velocity)
        command, pose = run.command(time) * way, place + run.position(time) * way
        parts.append(np.c_[6 * number + time, command.real, command.imag, pose.real, pose.imag, 0 * time])
        place = pose[-1]
    header = "time,cmd_vx,cmd_vy,mocap_x,mocap_y,mocap_yaw"
    np.savetxt(path, np.vstack(parts), "%.9f", ",", header=header, comments="")
    return path


@pytest.mark.parametrize("braking", [1.2, 0.9])
def test_sideways_stops_that_are_longer_widen_the_world(tmp_path, braking):
    found = world_from_logs(load_world("mecanum"), [crabbing_log(tmp_path / "log.csv", braking)])
    weakest = quantile(found.world.brake.deceleration, 0.05)
    assert found.stops == 10 and 0.6 * braking < weakest <= braking + 0.01
