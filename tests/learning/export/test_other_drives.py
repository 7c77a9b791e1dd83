"""Zones for robots on rollers and with steering: as each release picks them, and against PyBullet's robot."""

import numpy as np
import pytest
import shapely
import yaml

from brakelab.agent.audit import audit
from brakelab.common.geometry import Twist, placed
from brakelab.learning import Clearance, Footprint, InputError, Nav2Robot, Stops, export_nav2, fit
from brakelab.learning.sweeps.sideways_areas import SidewaysAreas
from brakelab.sim import Simulator, measure
from brakelab.worlds import load_world, typical

REACTION = 0.1


def model_of(world, count):
    return fit(Stops.from_table(measure(world, count, turning=True)))


def exported(model, path, margin=0.0, **robot):
    clearance = Clearance.of(model, reaction_time=REACTION, margin=margin, risk=0.2, accept_unproven=True)
    return export_nav2(clearance, Nav2Robot(Footprint.around(model.footprint), **robot), path)


@pytest.fixture(scope="module")
def mecanum():
    world = load_world("mecanum", {"brake.latency": 0.08, "floor.friction": 0.7})
    return world, model_of(world, 2800)


def band_for(zones, command, by_magnitude):
    """Nav2's choice, written anew: the first band that holds the speed, the turn and the direction."""
    speed, way = abs(command.velocity) if by_magnitude else command.ahead, np.angle(command.velocity)
    for band in zones.bands:
        start, end = band.directions
        heads = start <= way <= end if start <= end else way >= start or way <= end
        turns = band.turn_rates[0] <= command.turn <= band.turn_rates[1]
        if heads and turns and band.speeds[0] <= speed <= band.speeds[1]:
            return band
    raise AssertionError(f"No band holds {command}")


def driven_at_random(simulator, smoother, rng):
    """Yield commands of a random drive through the smoother, and where the corners go if one is the last."""
    drive, command = simulator.steer(typical(simulator.world)), np.zeros(3)
    corners = np.array(simulator.footprint) @ [1, 1j]
    for tick in range(400):
        if tick % 50 == 0:
            goal = np.where(rng.random(3) < 0.6, smoother.max_velocity, smoother.min_velocity)
            goal *= rng.choice([0, 0.4, 1, 1], 3)
        ramps = np.where((goal - command) * command < 0, smoother.max_decel, smoother.max_accel)
        command += np.clip(goal - command, -abs(ramps) / 20, abs(ramps) / 20)
        drive.send(Twist(*command.tolist()))
        if tick % 10 == 9:
            seen, fork = drive.time, drive.fork()
            fork.advance(seen + REACTION)
            fork.command(0.0)
            fork.advance(seen + 4)
            poses = fork.path.poses(np.linspace(seen, seen + 4, 40))
            points = (placed(poses, corners) - complex(*poses[0, :2])) * np.exp(-1j * poses[0, 2])
            yield Twist(*command.tolist()), points
        drive.advance(drive.time + 0.05)


def holds(band, points):
    return shapely.contains_xy(shapely.Polygon(band.points), points.real, points.imag).all()


def test_a_mecanum_robot_stops_inside_the_zone_that_either_kind_of_release_picks(mecanum, tmp_path):
    world, model = mecanum
    zones, ways = exported(model, tmp_path / "zones.yaml"), set()
    with Simulator(world) as simulator:
        for command, points in driven_at_random(simulator, zones.smoother(), np.random.default_rng(1)):
            for by_magnitude in (True, False):
                band = band_for(zones, command, by_magnitude)
                assert holds(band, points)
                ways.add(band.way)
    assert len(ways) >= 5


def test_a_square_mecanum_robot_needs_an_aisle_of_1_1_m_ahead_or_sideways(mecanum, tmp_path):
    zones = exported(mecanum[1], tmp_path / "zones.yaml", margin=0.05, nav2="1.3.12")
    assert zones.smoother().max_velocity[:2] == (1.0, 1.0) and zones.smoother().min_velocity[1] == -1.0
    for command, across in ((Twist(1.0), 1), (Twist(0.0, 1.0), 0), (Twist(0.0, -1.0), 0)):
        points = np.array(band_for(zones, command, True).points)
        assert 0.6 < np.ptp(points[:, across]) <= 1.1 < np.ptp(points[:, 1 - across])


def test_humble_gets_one_zone_for_all_directions(mecanum, tmp_path):
    exported(mecanum[1], path := tmp_path / "zones.yaml", nav2="humble")
    zone = yaml.safe_load(path.read_text())["collision_monitor"]["ros__parameters"]["BrakelabStop"]
    points = np.reshape(zone["points"], (-1, 2))
    assert zone["type"] == "polygon" and min(*points.max(axis=0), *-points.min(axis=0)) > 0.3 + 1 / 3 + 0.18


def test_a_steered_robot_stops_inside_its_zones_and_passes_the_audit(tmp_path):
    keys = {"robot.payload": 300.0, "brake.latency": 0.15, "floor.friction": 0.7}
    world = load_world("forklift", keys | {"lidars": [{"beams": 3600}]})
    zones = exported(model_of(world, 450), path := tmp_path / "zones.yaml", margin=0.05)
    with Simulator(world) as simulator:
        for (speed, _, turn), points in driven_at_random(
            simulator, zones.smoother(), np.random.default_rng(2)
        ):
            fitting = (
                band
                for band in zones.bands
                if band.speeds[0] <= speed <= band.speeds[1]
                and band.turn_rates[0] <= turn <= band.turn_rates[1]
            )
            assert holds(next(fitting), points)
    assert audit(world, path).passed


def test_a_stop_between_two_measured_turn_rates_swings_outside_their_blend_by_no_more_than_the_bulge():
    world = load_world("mecanum", {"brake.latency": 0.0, "brake.deceleration": 0.4, "floor.friction": 0.7})
    with Simulator(world) as simulator:

        def end(*twist):
            return np.array([simulator.stop_from(typical(world), Twist(*twist)).end])

        left = {Twist(1.0, 0.2, turn): end(1.0, 0.2, turn) for turn in (0.0, 0.5, 1.0)}
        left |= {Twist(0.9, 0.2, turn): end(0.9, 0.2, turn) for turn in (0.0, 0.5, 1.0)}
        areas, between = SidewaysAreas(left, {}), np.array([[1.0], [0.2], [0.75]])
        missed = np.hypot(*(areas.poses_from(between, 0.0)[0] - end(1.0, 0.2, 0.75)[0])[:2])
    assert 0.005 < missed < areas.bulge(between)


@pytest.mark.parametrize("slope", [-4.0, {"uniform": [-4, 1]}, {"normal": [-2, 1]}])
def test_stops_that_went_uphill_give_no_zones_for_turning_and_reversing(tmp_path, slope):
    with pytest.raises(InputError, match="went uphill"):
        exported(model_of(load_world("burger", {"floor.slope": slope}), 300), tmp_path / "zones.yaml")
