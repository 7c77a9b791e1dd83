"""Exported zones, as Nav2's monitor would use them."""

import json
import re
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import shapely
import yaml

from brakelab.learning import Clearance, Footprint, InputError, Nav2Robot, Stops, fit, nav2_zones
from brakelab.ros.nav2.monitor import CollisionMonitor
from brakelab.sim import Simulator, measure
from brakelab.worlds import draws, load_world

BOX = [(0.45, 0.325), (-0.45, 0.325), (-0.45, -0.325), (0.45, -0.325)]
EXPORT = ("export", "model.json", "--format", "nav2", "--reaction-time", 0.15, "--margin", 0.03)


def zones_of(model, corners=BOX, max_speed=None, **robot):
    clearance = Clearance.of(model, reaction_time=0.15, margin=0, max_speed=max_speed, accept_unproven=True)
    return nav2_zones(clearance, Nav2Robot(Footprint.around(corners), **robot))


def zone_for(zones, speed, turn):
    fitting = (
        z
        for z in zones.bands
        if z.speeds[0] <= speed <= z.speeds[1] and z.turn_rates[0] <= turn <= z.turn_rates[1]
    )
    return next(fitting, None)


def simulated_model(world):
    """In a world that draws nothing, each round of stops is like the first."""
    table = pa.concat_tables([measure(world, 45, turning=True)] * 720)
    return fit(Stops.from_table(table.set_column(0, "trial", pa.array(np.arange(len(table))))))


def carrier(drive, **brake):
    body = {"mass": 60.0, "wheel_mass": 1.0, "wheel_radius": 0.1, "wheelbase": 0.6, "track": 0.55}
    robot = body | {"drive": f"'{drive}'", "max_speed": 1.6, "footprint": json.dumps(BOX)}
    sets = [f"robot.{key}={value}" for key, value in robot.items()]
    Path("carrier.toml").write_text(
        "[brake]\n" + "".join(f"{key} = {value}\n" for key, value in brake.items())
    )
    return load_world("carrier.toml", sets)


@pytest.mark.parametrize(
    ("drive", "brake", "width"),
    [("differential", {"deceleration": 1.15}, 1.9), ("skid", {"torque": 1.8}, 1.2)],
)
def test_a_carrier_can_be_driven_and_stops_inside_its_zones(cli, drive, brake, width):
    world = carrier(drive, **brake)
    simulated_model(world).save("model.json")
    report = cli(*EXPORT, "--max-decel", 0.5, "--accept-unproven", "-o", "zones.yaml", "--json").json
    parameters = yaml.safe_load(Path("zones.yaml").read_bytes())["collision_monitor"]["ros__parameters"]
    monitor = CollisionMonitor.from_parameters(parameters)

    def passes(speed, turn, points):
        return tuple(monitor.filter((speed, 0.0, turn), points)) == (speed, 0.0, turn)

    aisle = [(x, y) for x in np.arange(-3, 6, 0.02) for y in (-width / 2, width / 2)]
    obstacle, far = [(0.68, y) for y in np.arange(-0.5, 0.5, 0.02)], [(9.0, 9.0)]
    assert passes(1.6, 0.0, aisle) and passes(0.6, 0.12, aisle) and passes(0.6, -0.12, aisle)
    assert passes(-0.3, 0.0, obstacle) and passes(0.05, 0.0, obstacle) and not passes(0.6, 0.0, obstacle)
    assert all(
        passes(speed, turn, far)
        for speed, turn in product(np.linspace(-0.3, 1.6, 20), np.linspace(-1, 1, 21))
    )
    assert not any(passes(*command, far) for command in [(1.6001, 0.0), (-0.3001, 0.0), (0.0, 1.0001)])
    assert report["aisles"][-1]["speed"] == 1.6 and 0.71 <= report["aisles"][-1]["width"] < width
    assert Path("zones.yaml.png").read_bytes().startswith(b"\x89PNG")

    with Simulator(world) as simulator:
        for speed, turn in [(1.6, 1.0), (1.6, -0.1), (0.9, -0.45), (0.0, 1.0), (-0.3, 0.6), (-0.2, 0.0)]:
            drive = simulator.steer(draws.typical(world), speed, turn)
            drive.advance(0.15)
            drive.command(0.0, 0.0)
            drive.advance(3.0)
            x, y, heading = drive.path.poses(np.linspace(0, 3, 13)).T[..., None]
            for point in (x + 1j * y + np.exp(1j * heading) * (np.array(BOX) @ [1, 1j])).ravel():
                assert not passes(speed, turn, [(point.real, point.imag)])


@pytest.mark.parametrize(
    ("drive", "brake"), [("differential", {"deceleration": 1.15, "latency": 0.1}), ("skid", {"torque": 1.8})]
)
def test_a_slowing_robot_stops_inside_the_zone_of_its_command(cli, drive, brake):
    world = carrier(drive, **brake)
    zones = zones_of(simulated_model(world))
    with Simulator(world) as simulator:
        for goal, ticks in [((0.35, 1.0), 10), ((1.6, 0.0), 6), ((-0.1, -0.3), 14), ((-0.1, -1.0), 14)]:
            command = np.array([1.6, 1.0])
            drive = simulator.steer(draws.typical(world), *command)
            for _ in range(ticks):
                command += np.clip(goal - command, [-0.125, -0.16], 0)
                drive.command(*command)
                drive.advance(seen := drive.time + 0.05)
            drive.advance(seen + 0.15)
            drive.command(0.0, 0.0)
            drive.advance(seen + 3)
            x, y, heading = drive.path.poses(np.linspace(seen, seen + 3, 60)).T[..., None]
            points = x + 1j * y + np.exp(1j * heading) * (np.array(BOX) @ [1, 1j])
            points = (points - x[0] - 1j * y[0]) * np.exp(-1j * heading[0])
            polygon = shapely.Polygon(zone_for(zones, *command).points)
            assert shapely.contains_xy(polygon, points.real, points.imag).all()


def test_a_turn_trails_its_command_while_the_robot_gains_speed(cli):
    """Its wheels reach their speeds together, so it still turns at 0.45 rad/s when told 0.1."""
    world = carrier("differential", deceleration=1.15)
    zone = zone_for(zones_of(simulated_model(world), max_decel=0.5), 1.6, 0.1)
    with Simulator(world) as simulator:
        drive = simulator.steer(draws.typical(world), 0.0, 1.0)
        for time in np.arange(0, 1.5, 0.05):
            drive.command(min(2.5 * time, 1.6), max(1 - 0.64 * time, 0.1))
            drive.advance(time + 0.05)
        drive.command(0.0, 0.0)
        drive.advance(5.0)
        x, y, heading = drive.path.poses(np.linspace(time, 5, 60)).T[..., None]
    points = x + 1j * y + np.exp(1j * heading) * (np.array(BOX) @ [1, 1j])
    points = (points - x[0] - 1j * y[0]) * np.exp(-1j * heading[0])
    assert points.imag.max() > 0.5
    assert shapely.contains_xy(shapely.Polygon(zone.points), points.real, points.imag).all()


def test_a_brake_that_beats_the_ramp_trails_by_little(fitted):
    robot, model = fitted(latency=0.2)
    zones = zones_of(model, max_decel=0.5)
    assert "with a delay of 0.2" in " ".join(zones.claim.assumptions)
    creep = zone_for(zones, 0.1, 0).points
    assert robot.escapes(creep, BOX, 0.1 + 0.5 * 0.2, 0.1 + 0.64 * 0.2, reaction=0.15) == 0
    assert robot.escapes(creep, BOX, 0.6, 0, reaction=0.15) == 1


@pytest.mark.parametrize("options", [{}, {"turn_braking": 0.5}])
def test_the_named_max_decel_shrinks_the_allowance_of_a_weaker_brake(fitted, options):
    robot, model = fitted(**options)
    steep = zones_of(model)
    named = float(re.search(r"A max_decel of ([\d.]+) m/s²", " ".join(steep.claim.assumptions))[1])
    gentle = zones_of(model, max_decel=named)
    assert 0.2 < named < 1.15 and "keeps up with these" in " ".join(gentle.claim.assumptions)
    # Where its command has fallen to a creep, the robot has shed only what its brake can.
    speed, turn = 1.6 - 1.15 * 1.5 / 2.5, 1 - options.get("turn_braking", 4.1) * 0.9 / 3.2
    escapes = [
        robot.escapes(zone_for(each, 0.1, 0.1).points, BOX, speed, max(turn, 0)) for each in (steep, gentle)
    ]
    assert escapes == [0, 1]


def test_a_turn_that_is_not_held_keeps_the_robot_stopped(fitted):
    model = fitted(grip=0.7)[1]
    zones = zones_of(model, max_decel=0.5)
    for speed, turn in product(np.linspace(-0.3, 1.6, 39), np.linspace(-1, 1, 41)):
        assert not (abs(speed * turn) > 0.7 and zone_for(zones, speed, turn))
    assert zone_for(zones, 1.6, -0.3) and zone_for(zones, 0.6, 1.0)
    assert zones_of(model, holonomic=True).limits.turn_rates == (-0.3, 0.3)


def test_a_zone_past_the_scanner_is_refused_with_the_speed_that_fits(fitted):
    model, corners = fitted()[1], [(0.3, 0.2), (-0.3, 0.2), (0, -0.2)]
    with pytest.raises(InputError, match="past the `scan_range` of 1 m") as refusal:
        zones_of(model, corners, max_decel=0.5, scan_range=1.0)
    fits = float(re.search(r"Up to ([\d.]+) m/s", str(refusal.value))[1])
    bands = zones_of(model, corners, fits, max_decel=0.5, scan_range=1.0).bands
    assert 0.95 < max(zone.reach for zone in bands) <= 1 and max(zone.speeds[1] for zone in bands) == fits


def test_turns_that_real_stops_do_not_prove_have_to_be_accepted(cli, robot):
    speed = np.r_[np.random.default_rng(1).permutation(np.linspace(0.1, 1.5, 400)), [0.5, 1.0, 1.5]]
    table = (
        robot(braking=(1, 1.2)).table(speed, np.r_[np.zeros(400), [0.5] * 3]).drop_columns("true_distance")
    )
    fit(Stops.from_table(table)).save("model.json")
    assert cli(*EXPORT, "--format", "table", "-o", "limits.csv", "--json").json["proven"]
    nav2 = (*EXPORT, "--footprint", 0.3, "-o", "zones.yaml")
    assert "in turns" in cli(*nav2).err and not Path("zones.yaml").exists()
    assert not cli(*nav2, "--accept-unproven", "--json").json["proven"]
    assert "NOT PROVEN" in (text := Path("zones.yaml").read_text(encoding="utf-8")) and "Proven" not in text
