import numpy as np
import pytest

from brakelab.sim import Simulator
from brakelab.sim.simulator import UnheldTurnError
from brakelab.worlds import World, draws, load_world

WORLDS = [("warehouse", []), ("lesson", []), ("mir100", []), ("warehouse", ["robot.drive=differential"])]


@pytest.fixture(params=WORLDS, ids=str)
def robot(request):
    world = load_world(*request.param)
    with Simulator(world) as simulator:
        yield simulator, draws.typical(world)


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ((1, 0), (1, 0.8)),
        ((1, 0), (0, 1)),
        ((1, 1), (0.7, 0.3)),
        ((0.5, 0.5), (-0.3, 0)),
        ((0, 0), (0.5, -0.5)),
    ],
)
def test_a_command_is_reached_without_running_past_it(robot, first, then):
    simulator, conditions = robot
    drive = simulator.steer(conditions, *first)
    drive.command(*then)
    drive.advance(8.0)
    assert (drive.speed, drive.turn_rate) == pytest.approx(then, abs=0.005)
    assert max(knot.motion.velocity.real for knot in drive.path.knots) < max(first[0], then[0]) + 0.01


@pytest.mark.parametrize("kind", ["skid", "differential"])
def test_a_fork_goes_on_as_its_drive_did_whatever_ran_meanwhile(kind):
    def finish(drive):
        for command in [(0.0, 0.0), (0.4, -0.8), (0.0, 0.0)]:
            drive.command(*command)
            drive.advance(drive.time + 0.2)
        return drive.pose

    with Simulator(
        World(robot={"drive": kind}, brake={"latency": 0.1, "torque": 1.0}, floor={"slope": 2.0})
    ) as simulator:
        conditions = draws.typical(simulator.world)
        drive = simulator.steer(conditions, 1.0, 0.5)
        drive.command(0.6, 1.0)
        drive.advance(0.15)
        saved, end = drive.fork(), finish(drive)
        simulator.turning_stop(conditions._replace(payload=9.0, friction=0.2), 1.0, 0.2)
        assert [finish(saved.fork()), finish(saved.fork())] == [end, end]


def test_steering_in_fits_and_starts_ends_where_plain_steps_do():
    world, ends = load_world("lesson"), []
    for timestep in (None, 1e-3):
        with Simulator(world, timestep) as simulator:
            drive = simulator.steer(draws.typical(world), 0.5, 1.0)
            for command in [(0.0, 0.0), (0.5, 1.0)] * 2 + [(0.6, -0.5)]:
                drive.command(*command)
                drive.advance(drive.time + 0.2)
            ends.append(drive.pose)
    assert ends[0] == pytest.approx(ends[1], abs=0.003)


def test_a_halt_in_ticks_is_a_measured_stop(robot):
    simulator, conditions = robot
    measured, drive = simulator.turning_stop(conditions, 0.9, 0.6), simulator.steer(conditions, 0.9, 0.6)
    for tick in range(1, 61):
        drive.command(0.0, 0.0)
        drive.advance(tick / 10)
    assert drive.parked
    assert drive.pose == pytest.approx(measured.end, abs=0.002)


def test_steering_slows_no_harder_than_the_brake(robot):
    simulator, conditions = robot
    straight, drive = simulator.turning_stop(conditions, 1.0, 0.0), simulator.steer(conditions, 1.0, 0.0)
    drive.command(0.1, 0.1)
    drive.advance(straight.time / 2)
    assert drive.speed > straight.path.sample(1 / drive.time).speed[1] - 0.02


def test_it_speeds_up_at_its_acceleration_after_the_latency():
    world = load_world("mir100", ["brake.latency=0.2", "robot.max_acceleration=0.5"])
    with Simulator(world) as simulator:
        drive = simulator.steer(draws.typical(world))
        drive.command(1.0, 0.0)
        drive.advance(3.2)
    times = np.array([0.1, 1.2, 2.2, 3.2])
    assert drive.path.poses(times)[:, 0] == pytest.approx([0, 0.25, 1, 2], abs=1e-4)


def test_it_cannot_start_in_a_turn_that_the_tyres_cannot_hold():
    world = load_world("ice")
    with Simulator(world) as simulator, pytest.raises(UnheldTurnError):
        simulator.steer(draws.typical(world), 3.0, 1.0)


BETWEEN_CASTERS = [
    "robot.drive=differential",
    "robot.wheel_load=0.9",
    "robot.wheelbase=0.32",
    "robot.com_height=0.25",
]


@pytest.mark.parametrize("speed", [1.0, -1.0])
def test_the_trailing_casters_keep_a_robot_from_rearing_up(speed):
    world = load_world("warehouse", [*BETWEEN_CASTERS, "robot.max_acceleration=2", "brake.latency=0"])
    with Simulator(world) as simulator:
        drive = simulator.steer(draws.typical(world))
        drive.command(speed, 0.0)
        drive.advance(1.0)
    assert drive.pose.x == pytest.approx(0.75 * speed, abs=1e-3)
    assert drive.run.tilt == pytest.approx(2 / 9.81 * 0.25 / 0.16 / 2, rel=0.02)


def test_the_trailing_casters_carry_a_robot_that_turns_on_a_climb():
    world = load_world("ice", [*BETWEEN_CASTERS, "floor.slope=-8", "floor.friction=0.5"])
    with Simulator(world) as simulator:
        stop = simulator.turning_stop(draws.typical(world), 1.0, 0.5)
    assert stop.outcome == "safe" and stop.tilt < 0.5


@pytest.mark.parametrize(
    ("brake", "deceleration"),
    [
        (["brake.torque=1e6"], 0.3 * 9.81 * 0.5 / (1 + 0.3 * 0.08 / 0.32)),
        (["brake.deceleration=1", "brake.rise_time=0.01"], 1.0),
        (["brake.deceleration=1", "brake.torque=1000"], 1.0),
    ],
)
def test_a_brake_that_could_lock_the_wheels_still_slows_a_robot_that_steers(brake, deceleration):
    world = load_world(World(), ["robot.drive=differential", "floor.friction=0.3", *brake])
    with Simulator(world) as simulator:
        drive = simulator.steer(draws.typical(world), 1.0, 0.1)
        drive.command(0.2, 0.02)
        drive.advance(0.4)
    assert (1 - drive.speed) / 0.4 == pytest.approx(deceleration, rel=0.05)


def driven(keys, commands, timestep=None):
    """Return the pose after each of some commands, which are twists with their seconds."""
    with Simulator(load_world(World(), keys), timestep) as simulator:
        drive, poses = simulator.steer(draws.typical(simulator.world)), []
        for seconds, speed, turn_rate in commands:
            drive.command(speed, turn_rate)
            drive.advance(drive.time + seconds)
            poses.append(drive.pose)
    return poses


@pytest.mark.parametrize("drive", ["mecanum", "omni", "differential"])
@pytest.mark.parametrize("speed", [0.3, 0.5, 0.7])
def test_the_brake_rises_anew_once_an_earlier_slowdown_is_over(drive, speed):
    brake = {"brake.deceleration": 1.0, "brake.rise_time": 0.3, "brake.torque": 0.6}
    keys = {"robot.drive": drive, "floor.slope": 2.0} | brake
    fresh, later = (driven(keys, [(2, first, 0), (2, speed, 0), (2, 0, 0)]) for first in (speed, 1.0))
    assert later[2].x - later[1].x == pytest.approx(fresh[2].x - fresh[1].x, abs=5e-4)


OMNI = {"robot.drive": "omni", "robot.com_height": 0.1, "robot.max_acceleration": 3.8, "floor.friction": 0.32}


def test_what_rounding_leaves_of_the_speed_in_a_spin_does_not_change_how_the_robot_sets_off():
    keys = OMNI | {"brake.deceleration": 2.8, "brake.torque": 1.6}
    ways = [
        driven(keys, [(0.3, before, 0), (0.6, 0, -0.4), (1, 1.1, 0)])[1:] for before in np.arange(-4, 5) / 40
    ]
    assert np.ptp([end.relative_to(start) for start, end in ways], axis=0).max() < 1e-3


def test_tyres_that_spin_one_way_and_then_the_other_carry_the_robot_as_in_plain_steps():
    sizes = {"mass": 112.6, "wheel_mass": 2.064, "wheel_radius": 0.2353, "wheelbase": 0.8268, "track": 0.9763}
    keys = {
        "robot": {"drive": "mecanum", "com_height": 0.086, "max_acceleration": 3.119, **sizes},
        "brake": {"torque": 27.51, "damping": 8.639, "deceleration": 3.356},
        "floor": {"friction": 0.3659, "slope": -2.931},
    }
    commands = [(0.157, 1.164, 0), (0.4549, -0.9238, 0), (0.3559, 0.948, 0)]
    found, stepped = (driven(keys, commands, timestep)[-1].x for timestep in (None, 2e-3))
    assert found == pytest.approx(stepped, abs=0.002)


@pytest.mark.parametrize("drive", ["differential", "tricycle"])
@pytest.mark.parametrize("deceleration", [2.0, 5.0])
def test_a_spinning_tyre_pushes_on_until_the_ramp_has_slowed_it(drive, deceleration):
    keys = {
        "robot": {"drive": drive, "max_acceleration": 2.0},
        "brake": {"deceleration": deceleration, "latency": 0.0},
        "floor": {"friction": 0.16},
    }
    commands = [(0.4, 1.5, 0.2), (1.0, 0, 0)]
    found, stepped = (driven(keys, commands, timestep)[-1].x for timestep in (None, 1e-3))
    assert found == pytest.approx(stepped, abs=0.002)


@pytest.mark.parametrize("seconds", [0.2, 0.25])
def test_scrubbing_tyres_push_on_too_if_the_ramp_is_steeper_than_their_grip(seconds):
    keys = {
        "robot": {"max_acceleration": 12.0},
        "brake": {"deceleration": 6.2, "turn_deceleration": 2.9, "latency": 0.0},
        "floor": {"friction": 0.19},
    }
    commands = [(seconds, 2.0, 0.37), (1.0, 0, 0)]
    found, stepped = (driven(keys, commands, timestep)[-1].x for timestep in (None, 1e-3))
    assert found == pytest.approx(stepped, abs=0.003)
