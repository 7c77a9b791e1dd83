import pytest

from brakelab.worlds import load_world


@pytest.fixture(autouse=True)
def no_workspace(monkeypatch):
    for variable in ("AMENT_PREFIX_PATH", "ROS_PACKAGE_PATH"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def robot(tmp_path):
    """Write a description and its world, and return the world. `a__b=1` sets the key `a.b`."""

    def make(parts, file="robot.urdf", **settings):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(
            f'<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{parts}</robot>', encoding="utf-8"
        )
        (tmp_path / "world.toml").write_text(f'[robot]\nurdf = "{file}"\n[brake]\ntorque = 0.3\n')
        return load_world(
            tmp_path / "world.toml", {key.replace("__", "."): value for key, value in settings.items()}
        )

    return make


@pytest.fixture
def package(tmp_path):
    """Make a ROS package, and return its folder."""

    def make(folder, name):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "package.xml").write_text(f"<package><name>{name}</name></package>")
        return tmp_path / folder

    return make
