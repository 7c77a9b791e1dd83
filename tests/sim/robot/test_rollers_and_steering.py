"""Mecanum, omni, car-like and tricycle robots, against closed forms and the separate planar model."""

import math

import pandas as pd
import pytest
from physics import G, rolling, tolerance, world
from planar.comparison import random_case, worst_miss

from brakelab.common.geometry import Twist
from brakelab.sim import Simulator
from brakelab.worlds import World, typical

DRIVES = "mecanum", "omni", "ackermann", "tricycle"
MASS, WHEEL, RADIUS, BASE, HEIGHT, FRICTION = 30.0, 0.5, 0.1, 0.6, 0.12, 0.5
LOCKED = 1000.0  # N·m


def built(drive, torque=1.0, **keys):
    sizes = {"mass": MASS, "wheel_mass": WHEEL, "wheel_radius": RADIUS, "wheelbase": BASE, "track": 0.5}
    sizes |= {"com_height": HEIGHT, "drive": drive}
    robot = {f"robot__{key}": value for key, value in sizes.items()}
    return world(**robot, brake__torque=torque, floor__friction=FRICTION, **keys)


def stop(robot, *command):
    with Simulator(robot) as simulator:
        return simulator.stop_from(typical(robot), Twist(*command))


@pytest.mark.parametrize("way", [1, -1, 1j, -1j])
def test_mecanum_wheels_roll_to_a_stop_as_plain_ones_do(way):
    expected = rolling(1.2, MASS, RADIUS, 1.0, spin_mass=2 * WHEEL)
    end = stop(built("mecanum"), 1.2 * way.real, 1.2 * way.imag).end
    assert end.place == pytest.approx(expected * way, abs=tolerance(expected))
    assert end.heading == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(("way", "share"), [(1, 0.5**0.5), (1j, 0.5**0.5), (-1 + 1j, 0.5), (1 + 1j, 0.5)])
def test_locked_rollers_grip_only_along_their_axes(way, share):
    velocity = 1.5 * way / abs(way)
    expected = velocity * 1.5 / (2 * share * FRICTION * G)
    found = stop(built("mecanum", LOCKED), velocity.real, velocity.imag).end.place
    assert found == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("payload", [0.0, 45.0])
@pytest.mark.parametrize("speed", [1.5, -1.5])
@pytest.mark.parametrize(("drive", "gains_load"), [("tricycle", 1), ("ackermann", -1)])
def test_only_the_driven_wheels_brake_with_the_load_that_they_carry(drive, gains_load, speed, payload):
    mass, height = MASS + payload, (MASS * HEIGHT + payload * 0.3) / (MASS + payload)
    # The two idle wheels spin down through the floor, which pushes the robot on.
    inertia, moment = mass + WHEEL, (mass * height + WHEEL * RADIUS) * math.copysign(1, speed * gains_load)
    deceleration = FRICTION * mass * G / 2 / (inertia - FRICTION * moment / BASE)
    robot = built(drive, LOCKED, robot__payload=payload, robot__payload_height=0.3)
    with Simulator(robot) as simulator:
        stops = [simulator.stop_from(typical(robot), Twist(speed))]
        stops += [simulator.stop(typical(robot), speed)] if speed > 0 else []
    for each in stops:
        assert each.distance == pytest.approx(speed**2 / 2 / deceleration, abs=0.003)


@pytest.mark.parametrize("torque", [0.5, LOCKED])
@pytest.mark.parametrize("drive", DRIVES)
def test_a_stop_at_a_wall_is_as_long_as_one_on_the_open_floor(drive, torque):
    robot = built(drive, torque, brake__latency=0.1)
    with Simulator(robot) as simulator:
        straight = simulator.stop(typical(robot), 1.3).distance
    assert straight == pytest.approx(stop(robot, 1.3).end.x, abs=0.003)


@pytest.mark.parametrize("seed", [*range(4000, 4010), *range(4011, 4016)])
def test_every_corner_ends_where_the_planar_model_has_it(seed):
    keys, command = random_case(seed, (DRIVES[seed % 4],))
    with Simulator(World.model_validate(keys)) as simulator:
        _, share_of_tolerance = worst_miss(simulator, command._replace(turn=command.turn / 2))
    assert share_of_tolerance < 1


@pytest.mark.parametrize("seed", [4255, 4405])
def test_damped_wheels_that_slide_carry_the_right_loads_in_long_strides(seed):
    keys, command = random_case(seed, DRIVES)
    with Simulator(World.model_validate(keys)) as simulator:
        slid, share_of_tolerance = worst_miss(simulator, command)
    assert keys["brake"]["damping"] and slid
    assert share_of_tolerance < 0.6


@pytest.mark.parametrize(
    ("seed", "brake", "command"),
    [
        pytest.param(5655, None, None, id="a motor slowly falls behind its ramp"),
        pytest.param(5120, None, None, id="the same for 10 m"),
        pytest.param(5529, None, None, id="a car turns across a slope"),
        pytest.param(23134, {"torque": 2.452}, (1.57, 0.0, -1.87), id="a tricycle circles on a slope"),
        pytest.param(23004, {"torque": 0.988}, (1.19, 1.38, -0.3), id="an omni robot begins to spin"),
    ],
)
def test_the_errors_of_many_leaps_do_not_add_up(seed, brake, command):
    keys, drawn = random_case(seed, DRIVES)
    with Simulator(World.model_validate(keys | {"brake": brake or keys["brake"]})) as simulator:
        slid, share_of_tolerance = worst_miss(simulator, Twist(*command or drawn))
    assert not slid and share_of_tolerance < 0.6


@pytest.mark.parametrize("drive", ["ackermann", "tricycle"])
def test_the_steering_holds_its_angle_during_a_stop(drive):
    end = stop(built(drive), 1.0, 0.0, 0.5).end
    assert end.heading > 0.1 and abs(end.place - 2j) == pytest.approx(2, abs=1e-3)


@pytest.mark.parametrize(
    ("drive", "command", "outcome"),
    [
        ("ackermann", (0.0, 0.0, 0.5), "unheld"),
        ("ackermann", (0.5, 0.0, 0.5 * math.tan(math.radians(34)) / BASE), "safe"),
        ("ackermann", (0.5, 0.0, 0.5 * math.tan(math.radians(36)) / BASE), "unheld"),
        ("tricycle", (0.0, 0.0, 0.5), "safe"),
        ("tricycle", (0.5, 0.2, 0.0), "unheld"),
    ],
)
def test_a_command_that_the_steering_cannot_follow_is_not_held(drive, command, outcome):
    assert stop(built(drive), *command).outcome == outcome


def test_the_steering_turns_at_its_rate_up_to_its_top_angle():
    robot = built("ackermann", robot__steering_rate=20, robot__max_steering_angle=30)
    with Simulator(robot) as simulator:
        drive = simulator.steer(typical(robot), 0.5, 0.0)
        drive.command(0.5, 1.0)
        for time, degrees in ((0.5, 10), (1.0, 20), (3.0, 30)):
            drive.advance(time)
            angle = math.atan(drive.turn_rate * BASE / drive.speed)
            assert math.degrees(angle) == pytest.approx(degrees, abs=0.2)


@pytest.mark.parametrize("drive", DRIVES)
def test_a_stop_does_not_depend_on_those_before_it(drive):
    robot = built(drive, 4.0, floor__rolling_resistance=0.02)
    with Simulator(robot) as simulator:
        ends = [simulator.stop_from(typical(robot), Twist(1.5, 0, turn)).end for turn in (0.4, -1, 0, 0.4)]
    assert ends[0] == ends[-1]


def test_sideways_stops_are_measured_with_their_poses(cli):
    options = "--speeds", "0,0.5", "--sideways-speeds", "0.5,0", "-n", 2, "--set", "brake.latency=0.1"
    assert cli("measure", "mecanum", *options, "-o", "stops.csv").status == 0
    rows, way = pd.read_csv("stops.csv"), 0.5 * 0.1 + 0.5**2 / 3
    assert rows.sideways_speed.tolist() == [0.5, 0] and rows.held.all()
    assert [*rows.end_x, *rows.end_y] == pytest.approx([0, way, way, 0], abs=0.002)
    assert "Skipped 1 that the robot cannot hold" in cli("measure", "husky", *options, "-o", "other.csv").out


def test_traces_show_each_wheel_on_rollers_and_the_steering_angle(cli):
    def first_rows(*arguments):
        options = "-o", "stops.csv", "--traces", "traces.csv", "--force", "--set", "sensor.encoder_ticks=100"
        assert cli("measure", *arguments, *options).status == 0
        traces = pd.read_csv("traces.csv")
        assert not traces.isna().any(axis=None)
        return traces[traces.time == 0]

    rows = first_rows("mecanum", "--speeds", "0,0.38", "--sideways-speeds", "0.38,0")
    spins = rows[[f"wheel_speed_{number}" for number in "1234"]].to_numpy()
    assert spins.ravel() == pytest.approx([-5, 5, 5, -5, 5, 5, 5, 5]) and "encoder_4" in rows
    rows = first_rows("forklift", "--speeds", "1,1", "--turn-rates", "0.5,0")
    assert rows.steering_angle.tolist() == pytest.approx([math.atan(0.5 * 1.2), 0])
