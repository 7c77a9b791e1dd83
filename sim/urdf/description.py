"""Opens the file that `robot.urdf` names, and finds the meshes that it names in turn."""

from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from brakelab.sim.urdf.errors import UrdfError
from brakelab.sim.urdf.macros import expand
from brakelab.sim.urdf.packages import HOW_TO_ADD, find_packages
from brakelab.worlds import toml_files
from brakelab.worlds.schema import Robot
from brakelab.worlds.toml_files import OWN_URDF, PYBULLET_URDF

MAX_BYTES = 20_000_000


def urdf_path(urdf: str) -> Path:
    """Return the file that `robot.urdf` names."""
    if urdf.startswith(PYBULLET_URDF):
        import pybullet_data

        return Path(pybullet_data.getDataPath(), urdf.removeprefix(PYBULLET_URDF))
    if urdf.startswith(OWN_URDF):
        return Path(toml_files.__file__).with_name(Path(urdf.removeprefix(OWN_URDF)).name or "none")
    return Path(urdf).absolute()


class Description:
    """A robot's description. `xml` is plain URDF, with any xacro expanded."""

    def __init__(self, robot: Robot) -> None:
        self.name = robot.urdf or ""
        self._path = urdf_path(self.name)
        if not self._path.is_file() or self._path.stat().st_size > MAX_BYTES:
            raise UrdfError(self.name, f"is not a file of at most {MAX_BYTES:,} bytes.")
        self.xml = self._parse(self._path.read_bytes())
        arguments = robot.urdf_args or {}
        if (
            arguments
            or self._path.suffix == ".xacro"
            or any("xacro}" in each.tag for each in self.xml.iter())
        ):
            self.xml = self._parse(expand(self._path, arguments, self._packages))
        if self.xml.tag != "robot":
            raise UrdfError(self.name, f"holds <{self.xml.tag}>, not <robot>. Name the robot's URDF.")

    def find_mesh(self, address: str) -> Path:
        """Return the file at a mesh's address: in its package, or else from this folder or one above."""
        scheme, _, relative = address.rpartition("://")
        places, hint = [], "Put it in the file's folder, or in one above."
        if scheme in ("package", "model"):
            package, _, within = relative.partition("/")
            if package in self._packages:
                places, hint = [self._packages[package] / within], f"It belongs in {self._packages[package]}."
            else:
                hint = f"The package '{package}' was not found. {HOW_TO_ADD}"
        for place in places + [folder / relative for folder in self._path.parents]:
            if place.is_file():
                return place
        raise UrdfError(self.name, f"lacks its mesh '{relative}'. {hint}")

    @cached_property
    def _packages(self) -> dict[str, Path]:
        return find_packages(self._path)

    def _parse(self, text: bytes | str) -> ElementTree.Element:
        try:
            return ElementTree.fromstring(text)
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise UrdfError(self.name, f"is not XML: {error}.") from None
