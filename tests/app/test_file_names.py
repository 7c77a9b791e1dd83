"""File names that are not UTF-8 work, or get a clear error."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from brakelab.sim.robot.urdf.urdf_robot import urdf_path

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
EXAMPLES = Path(__file__).parents[2] / "examples"
ODD = b"caf\xe9".decode(errors="surrogateescape")


def test_they_work_as_inputs_and_outputs(cli, tmp_path):
    shutil.copy(EXAMPLES / "my_policy.py", tmp_path / f"{ODD}.py")
    shutil.copy(EXAMPLES / "synthetic_robot_log.csv", tmp_path / f"{ODD}.csv")
    for command in (
        "measure ice -n 30 -o @/stops.parquet --traces @/traces.csv",
        "fit @/stops.parquet",
        "evaluate ice --policy @.py:hopeful -n 5 -o @/episodes.csv",
        "extract @.csv -o @/real.csv",
    ):
        assert cli(*command.replace("@", ODD).split(), "--json").json
    assert b"stops.parquet" in os.listdir(b"caf\xe9")  # noqa: PTH208
    assert r"caf\xe9.py:hopeful" in (tmp_path / ODD / "episodes.csv").read_text()


def test_a_urdf_may_have_one(cli, tmp_path):
    shutil.copytree(urdf_path("pybullet_data:husky"), tmp_path / ODD)
    result = cli(
        "measure", "husky", "--set", f"robot.urdf={ODD}/husky.urdf", "-n", 3, "-o", "s.csv", "--json"
    )
    assert result.json["stops"] == 3
