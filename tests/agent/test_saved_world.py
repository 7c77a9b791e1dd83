"""`replay --crash` refuses a world other than the report's."""

import json
import shutil

import pytest

from brakelab.agent import replay, stress
from brakelab.agent.saved_world import difference
from brakelab.learning import InputError
from brakelab.sim import Simulator
from brakelab.sim.robot.urdf.urdf_robot import urdf_path
from brakelab.worlds import load_world


@pytest.mark.parametrize(
    ("command", "setting", "words"),
    [
        ("replay", "robot.mass=12", "robot.mass was 11.0, and is now 12.0"),
        ("watch", "sensor.delay=0.7", "sensor.delay was"),
        ("replay", "floor.patches.0.length=0.123", "floor.patches.0.length was"),
        ("replay", "task.distance={uniform=[1,2]}", "task.distance was 0.2, and is now {"),
        ("replay", "obstacle.distance=1", "obstacle.distance was not set"),
    ],
)
def test_a_changed_key_is_named(cli, setting, command, words):
    common = ("puddle", "--set", "task.distance=0.2")
    assert cli("stress", *common, "--policy", "reckless", "-n", 30, "-o", "r.json").status == 0
    policies = ("--policy", "reckless") * (2 if command == "watch" else 1)
    result = cli(command, *common, *policies, "--crash", "r.json", "--set", setting)
    assert result.status == 2 and words in result.err


def test_keys_that_a_report_predates_take_their_defaults(tmp_path):
    saved = stress("ice", "reckless", 30).summary()
    del saved["world"]["sensor"]["outlier_size"]
    (file := tmp_path / "r.json").write_text(json.dumps(saved))
    assert replay(load_world("ice", ["description=Renamed"]), "reckless", crash=file).result.crashed
    with pytest.raises(InputError, match="outlier_size was 1"):
        replay(load_world("ice", ["sensor.outlier_size=2"]), "reckless", crash=file)


def test_a_urdf_may_move_but_not_change(tmp_path):
    near = ["task.distance=0.01"]
    stress(load_world("husky", near), "reckless", 30).save(tmp_path / "r.json")
    urdf = shutil.copytree(urdf_path("pybullet_data:husky"), tmp_path / "moved") / "husky.urdf"
    moved = load_world("husky", [*near, f"robot.urdf={urdf}"])
    assert replay(moved, "reckless", crash=tmp_path / "r.json").result.crashed
    urdf.write_text(urdf.read_text().replace('<mass value="33.455"', '<mass value="40"'))
    with pytest.raises(InputError, match=r"the mass of the robot in robot\.urdf"):
        replay(moved, "reckless", crash=tmp_path / "r.json")


@pytest.mark.parametrize(("shift", "same"), [(0.001, True), (0.005, False)])
def test_a_row_of_wheels_may_have_been_recorded_slightly_off_its_hubs(shift, same):
    simulator = Simulator("husky")
    saved = json.loads(json.dumps(simulator.body.record()))
    saved["plan"]["rows"][0]["x"] += shift
    assert (difference(simulator.world.to_dict(), saved, simulator) is None) == same
