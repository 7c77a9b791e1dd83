import math
import tomllib

import numpy as np
import pytest
from scipy import stats

from brakelab.worlds import World, WorldError, bundled_worlds, draws, load_world, to_toml, typical

MANY = range(20_000)


def test_omitted_keys_take_their_documented_values(tmp_path):
    (tmp_path / "empty.toml").write_text("")
    keys = load_world(tmp_path / "empty.toml").to_dict()
    assert keys["robot"] == {
        "drive": "skid",
        "mass": 11,
        "wheel_mass": 0.25,
        "wheel_radius": 0.08,
        "wheelbase": 0.32,
        "track": 0.38,
        "com_height": 0.08,
        "max_speed": 3,
        "max_turn_rate": 1,
        "max_reverse_speed": 0.3,
        "max_acceleration": 1,
        "payload": 0,
    }
    assert keys["brake"] == {"latency": 0, "torque": 0.3, "damping": 0, "rise_time": 0}
    assert keys["floor"] == {"friction": 0.8, "slope": 0, "rolling_resistance": 0, "sliding_share": 1}
    assert keys["task"]["distance"] == {"uniform": [0.5, 3]}


@pytest.mark.parametrize("name", bundled_worlds())
def test_a_printed_world_loads_as_itself(cli, tmp_path, name):
    printed = cli("worlds", name).out
    (tmp_path / "copy.toml").write_text(printed)
    assert load_world(tmp_path / "copy.toml") == load_world(name)
    assert name in cli("worlds").out


def test_a_file_from_notepad_loads(tmp_path):
    (tmp_path / "w.toml").write_bytes('\ufeffdescription = "glacé"\r\n[floor]\r\nfriction = 0.1\r\n'.encode())
    assert load_world(tmp_path / "w.toml") == load_world(World(), ["floor.friction=.1", "description=glacé"])


def test_a_description_stays_text():
    text = '"\n[brake]\ntorque = 9'
    assert tomllib.loads(to_toml(load_world("ice", {"description": text})))["description"] == text


def test_settings_take_distributions_and_reach_into_patches():
    world = load_world("puddle", ["floor.patches.0.friction=0.05", "brake.torque={ choice = [1, 2] }"])
    assert typical(load_world("ice", ["floor.patches.0.friction=0.05"])).patches == ((0, 1, 0.05),)
    assert typical(world).patches[0][2] == 0.05
    assert set(draws.draw(world, 0, "measure", range(50))["brake.torque"]) == {1, 2}


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("floor.fricton=0.3", ["floor.fricton", "floor.friction"]),
        ("flor.friction=0.3", ["flor.friction", "floor.friction"]),
        ("robot.torque=1", ["robot.torque", "brake.torque"]),
        ("friction=1", ["floor.friction"]),
        ("floor.friction=-1", ["floor.friction", "-1"]),
        ("floor.friction=nan", ["floor.friction", "nan"]),
        ("floor.friction=wet", ["floor.friction", "wet"]),
        ("floor.friction=true", ["floor.friction", "True"]),
        ("robot.mass=inf", ["robot.mass", "inf"]),
        ("robot.mass=0.5", ["robot.mass", "0.5", "wheel_mass"]),
        ("robot.mass={uniform=[1,2]}", ["robot.mass"]),
        ("brake.latency={gauss=[1,2]}", ["gauss", "normal"]),
        ("brake.latency={uniform=[2,1]}", ["brake.latency", "low end"]),
        ("brake.latency={normal=[-1,0.01]}", ["brake.latency", "outside"]),
        ("brake.latency={normal=[80,30]}", ["brake.latency", "outside"]),
        ("brake.latency={normal=[1]}", ["[mean, sd]"]),
        ("obstacle.distance={normal=[1,0.1]}", ["how near"]),
        ("obstacle.after=1", ["obstacle.distance", "missing"]),
        ("floor.patches.3.friction=1", ["floor.patches"]),
        ("task.known=['robot.mass']", ["task.known", "robot.mass", "cannot draw"]),
        ("task.known=['brake.deceleration']", ["brake.deceleration", "cannot draw"]),
        ("task.known=['payload']", ["'payload'", "robot.payload"]),
        ("task.known=['task.distance', 'task.distance']", ["task.distance", "twice"]),
        ("sensor.encoder_ticks=1.5", ["sensor.encoder_ticks", "1.5"]),
        ("floor=3", ["floor", "table"]),
        ("format_version=3", ["format_version is 3"]),
        ("floor.friction", ["KEY=VALUE"]),
    ],
)
def test_a_bad_key_is_named(setting, words):
    with pytest.raises(WorldError) as refusal:
        load_world("lesson", [setting])
    assert all(word in str(refusal.value) for word in words), refusal.value


def test_an_unknown_world_suggests_the_nearest(cli):
    result = cli("worlds", "wetfloor")
    assert result.status == 2 and "'wetfloor'" in result.err and "'wet-floor'" in result.err


@pytest.mark.parametrize(
    ("value", "reference"),
    [
        ({"uniform": [0.1, 0.4]}, stats.uniform(0.1, 0.3)),
        ({"uniform": [-0.1, 0.4]}, stats.uniform(0, 0.4)),
        ({"normal": [0.05, 0.1]}, stats.truncnorm(-0.5, math.inf, 0.05, 0.1)),
        ({"lognormal": [0.1, 0.5]}, stats.lognorm(0.5, scale=0.1)),
    ],
)
def test_draws_follow_their_truncated_distribution(value, reference):
    drawn = draws.draw(load_world(World(), {"brake.latency": value}), 0, "measure", MANY)["brake.latency"]
    assert drawn.min() > 0
    assert stats.kstest(drawn, reference.cdf).pvalue > 0.01


def test_a_draw_depends_on_its_number_and_key_alone():
    world = load_world("wet-floor")
    whole = draws.draw(world, 7, "measure", range(100))
    assert np.array_equal(
        whole["floor.friction"][40:43], draws.draw(world, 7, "measure", range(40, 43))["floor.friction"]
    )
    changed = load_world(world, {"brake.latency": 0, "robot.payload": {"uniform": [0, 1]}})
    assert np.array_equal(
        whole["floor.friction"], draws.draw(changed, 7, "measure", range(100))["floor.friction"]
    )


def test_keys_streams_and_seeds_are_unrelated():
    series = [
        draws.shares(seed, stream, key, MANY)
        for seed in (0, 1)
        for stream in ("measure", "evaluate", "stress", "gymnasium")
        for key in ("floor.friction", "speed")
    ]
    assert np.abs(np.corrcoef(series) - np.eye(len(series))).max() < 0.03


def test_conditions_take_each_drawn_key_of_the_schema_by_its_last_name():
    values = {key: 0.01 * number for number, key in enumerate((*draws.STOP_KEYS, "task.distance"), 1)}
    usual = draws.typical(load_world("ice", values))
    assert {key: getattr(usual, key.partition(".")[2]) for key in values} == values
    released = (
        "payload latency torque damping friction slope range_bias speed_error distance patches obstacle"
    )
    assert [name for name in usual._fields if name in released.split()] == released.split()
