"""Opens a URDF or xacro file, and finds the meshes that it names."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from brakelab.ros.descriptions.errors import UrdfError
from brakelab.ros.descriptions.macros import Omissions, expand
from brakelab.ros.descriptions.packages import HOW_TO_ADD, find_packages, install_layout

MAX_BYTES = 20_000_000


class Description:
    """A robot's description. `xml` is plain URDF, with any xacro expanded."""

    def __init__(self, name: str, path: Path, arguments: dict[str, Any]) -> None:
        self.name, self._path, self.omissions = name, path, Omissions()
        if not self._path.is_file() or self._path.stat().st_size > MAX_BYTES:
            raise UrdfError(self.name, f"is not a file of at most {MAX_BYTES:,} bytes.")
        self.xml = self._parse(self._path.read_bytes())
        if (
            arguments
            or self._path.suffix == ".xacro"
            or any("xacro}" in each.tag for each in self.xml.iter())
        ):
            urdf, self.omissions = expand(self._path, arguments, self._packages)
            self.xml = self._parse(urdf)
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
        for place in chain(
            places,
            self._before_install(places[0]) if places else (),
            (folder / relative for folder in self._path.parents),
            self._before_install(Path(relative)),
        ):
            if place.is_file():
                return place
        raise UrdfError(self.name, f"lacks its mesh '{relative}'. {hint}")

    def _before_install(self, path: Path) -> Iterator[Path]:
        """Yield the places from which CMake may install a file at this path."""
        for new, old in install_layout(self._packages):
            if path.is_relative_to(new):
                yield Path(old, path.relative_to(new))

    @cached_property
    def _packages(self) -> dict[str, Path]:
        return find_packages(self._path)

    def _parse(self, text: bytes | str) -> ElementTree.Element:
        try:
            return ElementTree.fromstring(text)
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise UrdfError(self.name, f"is not XML: {error}.") from None
