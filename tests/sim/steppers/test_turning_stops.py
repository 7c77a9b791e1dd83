import cmath
import math

import numpy as np
import pandas as pd
import pytest
from planar.comparison import random_case
from planar.robot import PlanarRobot

from brakelab.common.geometry import Pose
from brakelab.sim import Simulator, measure
from brakelab.worlds import World, WorldError, draws

CARRIER = """<robot name="carrier">
<link name="base"><inertial><origin xyz="0.12 {left} 0.2"/><mass value="38"/>
<inertia ixx="1" iyy="1.3" izz="2" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><origin xyz="0.1 0 0.2"/><geometry><box size="0.7 0.4 0.2"/></geometry></collision></link>
<link name="caster"><collision><geometry><sphere radius="0.02"/></geometry></collision></link>
<joint name="c" type="fixed"><parent link="base"/><child link="caster"/><origin xyz="0.4 0 0.02"/></joint>
{wheels}</robot>"""
WHEEL = """<link name="{0}"><inertial><mass value="1"/>
<inertia ixx="0.002" iyy="0.004" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><geometry><sphere radius="0.09"/></geometry></collision></link>
<joint name="{0}_joint" type="continuous"><parent link="base"/><child link="{0}"/>
<origin xyz="0 {1} 0.09"/><axis xyz="0 1 0"/></joint>"""
SKID = {
    "mass": 20.0,
    "wheel_mass": 0.4,
    "wheel_radius": 0.1,
    "wheelbase": 0.4,
    "track": 0.5,
    "com_height": 0.12,
}


def world(robot, brake, floor=None):
    return World.model_validate({"robot": robot, "brake": brake, "floor": floor or {}})


def stop(described, speed, turn_rate, timestep=None):
    with Simulator(described, timestep) as simulator:
        return simulator.turning_stop(draws.typical(described), speed, turn_rate)


def miss(end, place, heading, reach=0.45 + 0.3j):
    corners = (reach, reach.conjugate(), -reach, -reach.conjugate())
    swing = cmath.rect(1, end.heading) - cmath.rect(1, heading)
    return max(abs(complex(end.x, end.y) - place + corner * swing) for corner in corners)


def radians(floor):
    return {**floor, "slope": math.radians(floor.get("slope", 0))}


def carrier(tmp_path, left=0.0):
    """A differential robot's keys, and the makings of its reference, summed here by hand."""
    path = tmp_path / "carrier.urdf"
    path.write_text(
        CARRIER.format(left=left, wheels=WHEEL.format("left", 0.22) + WHEEL.format("right", -0.22))
    )
    centre, chassis, wheels = complex(0.12, left) * 38 / 40, complex(0.12, left), (0.22j, -0.22j)
    inertia = 2 + 38 * abs(chassis - centre) ** 2 + sum(0.002 + abs(each - centre) ** 2 for each in wheels)
    places = [((each - centre).real, (each - centre).imag) for each in (*wheels, 0.4)]
    return {"urdf": str(path)}, (
        40,
        inertia,
        (38 * 0.2 + 2 * 0.09) / 40,
        places[:2],
        0.09,
        0.004,
        places[2:],
        -centre,
    )


def skid_steered():
    wheels = [(x, y) for x in (0.2, -0.2) for y in (0.25, -0.25)]
    inertia = 18.4 * (0.6**2 + 0.55**2) / 12 + 1.6 * (0.2**2 + 0.25**2 + 0.1**2 / 4)
    return 20, inertia, 0.12, wheels, 0.1, 0.002


@pytest.mark.parametrize(
    ("speed", "turn_rate", "brake", "floor", "slides"),
    [
        (1.5, 0.8, {"torque": 2.0}, {}, False),
        (0.0, 1.5, {"torque": 1.0}, {}, False),
        (-0.5, 0.6, {"torque": 2.0}, {}, False),
        (0.2, -1.4, {"torque": 1.5, "rise_time": 0.3}, {}, False),
        (1.2, 0.5, {"torque": 0.3, "damping": 0.4}, {"slope": 0.5}, False),
        (1.0, 0.9, {"torque": 1.0}, {"rolling_resistance": 0.03}, False),
        (1.4, 1.0, {"deceleration": 1.0, "turn_deceleration": 0.6}, {}, False),
        (1.4, -0.6, {"deceleration": 3.0, "torque": 3.0, "rise_time": 0.2}, {}, False),
        (1.6, 0.5, {"torque": 30.0}, {"friction": 0.25}, True),
        (1.5, 0.7, {"torque": 3.6}, {"friction": 0.3}, True),
        (1.2, -1.0, {"deceleration": 3.0}, {"friction": 0.35}, True),
    ],
)
def test_a_differential_robot_ends_as_a_separate_model(tmp_path, speed, turn_rate, brake, floor, slides):
    robot, makings = carrier(tmp_path)
    place, heading, length = PlanarRobot(*makings, **brake, **radians(floor)).stop(speed, turn_rate)
    found, share = stop(world(robot, brake, floor), speed, turn_rate), 0.003 if slides else 0.002
    assert found.outcome == "safe"
    assert miss(found.end, place, heading) < share * max(length, 1)
    assert found.distance == pytest.approx(length, abs=share * max(length, 1))


@pytest.mark.parametrize("turn_rate", [0.6, -0.6])
def test_a_load_off_the_centre_line_makes_left_and_right_differ(tmp_path, turn_rate):
    robot, makings = carrier(tmp_path, left=0.06)
    place, heading, _ = PlanarRobot(*makings, friction=0.4, torque=4.0).stop(1.4, turn_rate)
    assert (
        miss(stop(world(robot, {"torque": 4.0}, {"friction": 0.4}), 1.4, turn_rate).end, place, heading)
        < 0.003
    )


@pytest.mark.parametrize(
    ("speed", "turn_rate", "brake", "floor"),
    [
        (1.5, 0.8, {"torque": 1.0}, {}),
        (1.8, 0.5, {"torque": 50.0}, {"friction": 0.4}),
        (0.0, 2.0, {"deceleration": 0.5}, {}),
        (2.0, 1.0, {"torque": 0.6}, {"friction": 0.3}),
        (1.3, 1.0, {"deceleration": 1.0}, {"friction": 0.3}),
        (-0.6, -0.7, {"deceleration": 1.0}, {"friction": 0.5}),
        (1.2, 0.9, {"deceleration": 1.5, "turn_deceleration": 2.0}, {}),
        (1.4, -0.6, {"torque": 0.1, "damping": 0.3, "rise_time": 0.2}, {"rolling_resistance": 0.02}),
    ],
)
def test_a_skid_steered_robot_ends_where_a_separate_model_does(speed, turn_rate, brake, floor):
    place, heading, length = PlanarRobot(*skid_steered(), **brake, **floor).stop(speed, turn_rate)
    found = stop(world(SKID, brake, floor), speed, turn_rate)
    assert miss(found.end, place, heading, 0.3 + 0.275j) < 0.003 * max(length, 1)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_skid_steered_robot_holds_every_turn_short_of_its_grip(direction):
    described = world(SKID, {"torque": 1.0}, {"friction": 0.3})
    with Simulator(described) as simulator:
        for share in np.arange(0.05, 0.95, 0.04):
            drive = simulator.steer(draws.typical(described), direction * share * 0.3 * 9.81, 1.0)
            assert (drive.speed, drive.turn_rate) == pytest.approx((direction * share * 0.3 * 9.81, 1.0))
    assert stop(described, direction * 3.0, 1.0).outcome == "unheld"


@pytest.mark.parametrize(("seed", "speed", "share"), [(7025, 2.627, 0.74), (7004, 0.854, 0.46)])
def test_a_hard_turn_is_held_as_one_that_grew_from_a_spin_and_not_in_a_power_slide(seed, speed, share):
    keys = random_case(seed, ["skid"])[0]
    turn_rate = share * keys["floor"]["friction"] * 9.81 / speed
    with Simulator(
        world(keys["robot"], {"torque": 1.0}, {"friction": keys["floor"]["friction"]})
    ) as simulator:
        body, conditions = simulator.body, draws.typical(simulator.world)
        start = simulator.steer(conditions, speed, turn_rate).run.motion
    wheel, places = body.wheels[0], [(each.place.real, each.place.imag) for each in body.kinematics.wheels]
    makings = body.mass, body.inertia[2], body.com_height, places, wheel.radius, wheel.inertia
    velocity, tyres = PlanarRobot(*makings, friction=conditions.friction).steady(speed, turn_rate)
    assert [start.velocity, *start.tyres] == pytest.approx([velocity, *tyres], abs=0.005)


def test_wheels_that_lock_out_of_a_power_slide_do_so_as_in_plain_steps():
    keys = random_case(20602, ["skid"])[0]
    described = world(keys["robot"], {"torque": 153.9}, keys["floor"])
    found, stepped = (stop(described, 2.1, 2.11, timestep).end for timestep in (None, 2e-4))
    assert miss(found, stepped.place, stepped.heading) < 0.002


def test_a_ramp_whose_torque_rises_lets_the_robot_gain_speed_downhill_at_first():
    brake = {"deceleration": 0.3, "torque": 1.2, "rise_time": 1.5}
    described = world(SKID, brake, {"slope": 6.0})
    found, stepped = (stop(described, -0.5, 0.0, timestep) for timestep in (None, 1e-3))
    assert found.distance == pytest.approx(stepped.distance, abs=0.002)
    assert max(abs(knot.velocity) for knot in found.path.knots) > 0.6


def test_a_slow_turn_on_ice_is_held_where_a_leading_wheel_begins_to_grip():
    with Simulator("ice") as simulator:
        for friction in np.linspace(0.09, 0.1, 40):
            conditions = draws.typical(simulator.world)._replace(friction=friction)
            assert simulator.steer(conditions, 0.3, 1.0).turn_rate == pytest.approx(1.0)


def test_a_turn_about_one_gripping_wheel_has_the_wheel_speeds_of_the_separate_model():
    described = world(SKID, {"deceleration": 2.0, "turn_deceleration": 0.6}, {"friction": 0.2})
    start = stop(described, 0.8, 1.2).path.knots[0].motion
    velocity, tyres = PlanarRobot(*skid_steered(), friction=0.2).steady(
        0.8, 1.2, (start.velocity, start.tyres)
    )
    slips = [
        abs(start.at(complex(*place)) - tyre) for place, tyre in zip(skid_steered()[3], tyres, strict=True)
    ]
    assert sum(slip < 1e-3 for slip in slips) == 1
    assert [start.velocity, *start.tyres] == pytest.approx([velocity, *tyres], abs=5e-4)


def test_a_robot_that_lifts_one_wheel_stands_on_the_other_three():
    mass, inertia, _, *rest = skid_steered()
    reference = PlanarRobot(mass, inertia, 0.24, *rest, friction=0.7, torque=50.0)
    place, heading, _ = reference.stop(2.0, 1.0)
    found = stop(world({**SKID, "com_height": 0.24}, {"torque": 50.0}, {"friction": 0.7}), 2.0, 1.0)
    assert reference.lifted
    assert miss(found.end, place, heading, 0.3 + 0.275j) < 0.003


def test_of_two_rows_of_casters_the_one_that_leaves_the_wheels_less_load_counts(tmp_path):
    robot, makings = carrier(tmp_path)
    path = tmp_path / "carrier.urdf"
    farther = """<link name="far"><collision><geometry><sphere radius="0.02"/></geometry></collision></link>
    <joint name="f" type="fixed"><parent link="base"/><child link="far"/><origin xyz="0.9 0 0.02"/></joint>"""
    path.write_text(path.read_text().replace("</robot>", f"{farther}</robot>"))
    place, heading, _ = PlanarRobot(*makings, friction=0.3, torque=20.0).stop(1.5, 0.3)
    assert miss(stop(world(robot, {"torque": 20.0}, {"friction": 0.3}), 1.5, 0.3).end, place, heading) < 0.003


@pytest.mark.parametrize("speed", [1.0, -0.4, 0.0])
def test_a_ramp_keeps_its_arc(speed):
    brake = {"deceleration": 0.8, "latency": 0.15, "rise_time": 0.2}
    found = stop(world({"drive": "differential"}, brake), speed, 0.9)
    fastest = abs(speed) + 0.9 * 0.38 / 2
    seconds = 0.15 + fastest / 0.8 / 2 + 0.2 / 2 - 0.8 * 0.2**2 / 24 / fastest  # at the starting speed
    heading = 0.9 * seconds
    assert miss(found.end, speed / 0.9 * (cmath.rect(1, heading) - 1) / 1j, heading) < 2e-4
    assert found.distance == pytest.approx(abs(speed) * seconds, abs=2e-4)


@pytest.mark.parametrize("drive", ["skid", "differential"])
@pytest.mark.parametrize(
    ("brake", "floor"),
    [
        ({"torque": 0.4, "latency": 0.1}, {}),
        ({"torque": 5.0}, {"friction": 0.5, "sliding_share": 0.7}),
        ({"deceleration": 2.0}, {"friction": 0.45, "sliding_share": 0.8, "slope": 2.0}),
    ],
)
def test_small_steps_a_mirror_and_a_straight_stop_all_agree(drive, brake, floor):
    described = world({"drive": drive}, brake, floor)
    left, right, plain = (
        stop(described, 1.0, 0.5),
        stop(described, 1.0, -0.5),
        stop(described, 1.0, 0.5, 5e-4),
    )
    assert miss(left.end, complex(plain.end.x, plain.end.y), plain.end.heading, 0.24 + 0.21j) < 0.003
    assert miss(left.end, complex(right.end.x, -right.end.y), -right.end.heading, 0.24 + 0.21j) < 5e-4
    with Simulator(described) as simulator:
        straight = simulator.stop(draws.typical(described), 1.0).distance
    assert stop(described, 1.0, 0.0).distance == pytest.approx(straight, abs=0.002)
    assert stop(described, -1.0, 0.0).end.x == pytest.approx(-straight, abs=0.002)


def test_a_skid_does_not_depend_on_the_heading_or_on_earlier_stops():
    described = world({}, {"torque": 5.0}, {"friction": 0.3})
    conditions, ends = draws.typical(described), []
    with Simulator(described) as simulator:
        for heading in (0.0, 0.4, 2.0):
            drive = simulator.steer(conditions, 1.5, 0.4, Pose(0.0, 0.0, heading))
            drive.command(0.0, 0.0)
            drive.advance(2.0)
            ends.append((complex(*drive.pose[:2]) * cmath.rect(1, -heading), drive.pose.heading - heading))
            simulator.turning_stop(conditions._replace(friction=0.9), 0.7, -1.0)
    assert np.allclose(ends, ends[0], atol=1e-9, rtol=0)


def test_a_stop_on_three_rows_of_feet_does_not_depend_on_earlier_stops(tmp_path):
    path = tmp_path / "carrier.urdf"
    wheels = WHEEL.format("left", 0.22) + WHEEL.format("right", -0.22)
    for name, (x, y) in enumerate([(0.2, 0.1), (0.2, -0.1), (0.45, 0.2), (0.45, -0.2)]):
        wheels += f"""<link name="{name}"><collision><geometry><sphere radius="0.1"/></geometry></collision>
        </link><joint name="{name}" type="fixed"><parent link="base"/><child link="{name}"/>
        <origin xyz="{x} {y} 0.1"/></joint>"""
    path.write_text(CARRIER.format(left=0.0, wheels=wheels))
    described = world({"urdf": str(path)}, {"torque": 1e6}, {"friction": 0.3})
    with Simulator(described) as simulator:
        commands = ((0.6, -0.8), (0.6, 0.8), (0.0, 1.5), (0.6, 0.0), (0.6, -0.8))
        first, *_, last = (simulator.turning_stop(draws.typical(described), *each) for each in commands)
    assert first.outcome == "safe" and first.end == last.end


def test_a_skid_steered_turn_drifts_down_a_slope_during_the_latency():
    described = world(SKID, {"torque": 50.0, "latency": 0.5}, {"friction": 0.3, "slope": 6.0})
    found, stepped = (stop(described, 0.3, 1.5, timestep).end for timestep in (None, 1e-3))
    assert miss(found, complex(stepped.x, stepped.y), stepped.heading) < 0.003


def test_a_turn_is_held_up_to_the_grip_of_the_driven_wheels(tmp_path):
    robot, _ = carrier(tmp_path)
    described, load = world(robot, {"torque": 2.0}, {"friction": 0.2}), 1 - 0.114 / 0.4
    limit = 0.2 * 9.81 * load / 2.0  # rad/s at 2 m/s, if steering took none of the grip
    assert stop(described, 2.0, 0.7 * limit).outcome == "safe"
    assert stop(described, 2.0, 1.02 * limit).outcome == "unheld"
    row = measure(described, speeds=[2.0], turn_rates=[1.02 * limit]).to_pylist()[0]
    assert (row["held"], row["stopped"], row["tipped"], row["distance"], row["end_x"]) == (
        False,
        False,
        False,
        None,
        None,
    )


@pytest.mark.parametrize(("drive", "friction"), [("skid", 0.8), ("differential", 1.6)])
def test_a_turn_that_throws_the_robot_over_is_reported_as_tipping(drive, friction):
    robot = {"drive": drive, "com_height": 0.28, "wheelbase": 0.5, "track": 0.3}
    rows = measure(
        world(robot, {"torque": 0.3}, {"friction": friction}), speeds=[2.0, 2.0], turn_rates=[0.1, 3.2]
    ).to_pylist()
    assert [(row["held"], row["tipped"]) for row in rows] == [(True, False), (False, True)]


@pytest.mark.parametrize("payload", [0.0, 20.0])
def test_a_dive_in_the_slightest_turn_goes_as_deep_as_a_straight_one(payload):
    robot = SKID | {"wheel_mass": 0.8, "com_height": 0.45, "payload": payload}
    tall = world(robot, {"torque": 30.0}, {"friction": 0.6})
    with Simulator(tall) as simulator:
        straight = simulator.stop(draws.typical(tall), 1.3)
    assert 0.65 < straight.tilt < 1
    assert stop(tall, 1.3, 1e-6).tilt == pytest.approx(straight.tilt, abs=0.005)


def test_a_robot_that_keeps_its_turn_as_it_speeds_up_tips_over_sideways():
    tall = world(
        {"com_height": 0.6, "wheelbase": 0.8, "track": 0.3, "drive": "differential"},
        {},
        {"friction": 1.5},
    )
    with Simulator(tall) as simulator:
        drive = simulator.steer(draws.typical(tall), 1.0, 1.5)
        drive.command(3.0, 1.5)
        drive.advance(10.0)
    lean = drive.path.knots[-1].motion.lean
    assert drive.tipped and drive.run.tilt == 1 and lean.roll > abs(lean.pitch)


def test_a_robot_that_cannot_stop_says_so():
    assert stop(world({"drive": "differential"}, {"torque": 0.0}), 1.0, 0.01).outcome == "timeout"


def test_the_rows_hold_poses_on_the_path_and_the_traces_end_at_them(cli, tmp_path):
    commands = ["--speeds", "1,0,-0.3,1", "--turn-rates", "0.5,1,0,0", "--trace-rate", 1000]
    files = ["-o", tmp_path / "s.csv", "--traces", tmp_path / "t.csv", "--plot", tmp_path / "p.png"]
    cli("measure", "warehouse", *commands, *files)
    traces = pd.read_csv(tmp_path / "t.csv")
    for row in pd.read_csv(tmp_path / "s.csv").to_dict("records"):
        course = traces[traces.trial == row["trial"]]
        poses = course[["x", "y", "heading"]].to_numpy()
        assert course.speed.iloc[0] == pytest.approx(row["true_speed"])
        assert course.turn_rate.iloc[0] == row["turn_rate"]
        assert course.position.iloc[-1] == pytest.approx(row["true_distance"])
        nearest = [
            np.abs(poses - [row[f"{name}_{part}"] for part in Pose._fields]).max(axis=1)
            for name in ("via1", "via2", "via3", "end")
        ]
        assert max(map(min, nearest)) < 1e-3 and (np.diff([each.argmin() for each in nearest]) > 0).all()
    assert (tmp_path / "p.png").stat().st_size > 10_000


def test_a_turning_stop_depends_only_on_its_number():
    options = {"speed_range": (-0.3, 1.5), "turn_range": (-1, 1)}
    assert (
        measure("wet-floor", 40, workers=2, **options).slice(0, 9).equals(measure("wet-floor", 9, **options))
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"speeds": [-1.0]}, "turn_rates"),
        ({"speeds": [1.0, 2.0, 3.0], "turn_rates": [0.1, 0.2]}, "one turn rate for each"),
        ({"turn_rates": [21.0]}, "turn rate"),
        ({"turn_rates": [math.nan]}, "turn rate"),
        ({"turn_range": [1.0, -1.0]}, "low turn rate"),
        ({"turning": True, "speeds": [1.0]}, "itself"),
    ],
)
def test_commands_that_make_no_sense_are_refused(options, words):
    with pytest.raises(WorldError, match=words):
        measure("lesson", 2, **options)


@pytest.mark.parametrize("lack", [0.004, 0.008, 0.012])
def test_motors_that_lack_a_hair_of_their_ramp_fall_behind_it(lack):
    torque = (0.4 - lack) * (SKID["mass"] + SKID["wheel_mass"]) * SKID["wheel_radius"] / 2
    described = world(SKID | {"drive": "differential"}, {"deceleration": 0.4, "torque": torque})
    plain = stop(described, 1.0, 0.05, timestep=2e-3).end
    assert miss(stop(described, 1.0, 0.05).end, plain.place, plain.heading) < 2e-4


@pytest.mark.parametrize("brake", [{"deceleration": 2.6}, {"torque": 0.6}])
@pytest.mark.parametrize("turn_rate", [1e-3, 1e-4])
def test_even_a_faint_scrub_leaves_a_tyre_only_its_sliding_friction(brake, turn_rate):
    described = world({}, brake, {"friction": 0.3, "sliding_share": 0.7})
    plain = stop(described, 1.5, turn_rate, timestep=5e-4).end
    assert plain.x > 0.5 and miss(stop(described, 1.5, turn_rate).end, plain.place, plain.heading) < 0.003


def test_long_strides_give_a_slight_scrub_its_whole_friction():
    floor = {"friction": 0.74, "rolling_resistance": 0.077}
    described = world({"urdf": "pybullet_data:husky/husky.urdf"}, {"deceleration": 0.32}, floor)
    plain = stop(described, 1.34, 0.074, timestep=2e-3).end
    assert miss(stop(described, 1.34, 0.074).end, plain.place, plain.heading) < 0.003 * plain.x


def test_a_turn_is_not_held_by_spinning_one_side_ever_faster():
    long = {"mass": 4.68, "wheel_mass": 0.223, "wheel_radius": 0.094, "wheelbase": 0.343, "track": 0.195}
    floor = {"friction": 0.592, "rolling_resistance": 0.021, "slope": -6.12, "sliding_share": 0.668}
    described = world(long | {"com_height": 0.094}, {"deceleration": 5.3}, floor)
    assert stop(described, 0.307, 0.0714).outcome == "unheld"


def test_a_motor_brakes_at_its_limit_only_once_it_has_fallen_behind_its_ramp():
    described = world(SKID, {"deceleration": 2.7, "torque": 1.0}, {"friction": 0.5, "slope": 7.0})
    plain = stop(described, 1.0, 0.046, timestep=5e-4).end
    assert miss(stop(described, 1.0, 0.046).end, plain.place, plain.heading) < 0.0015
