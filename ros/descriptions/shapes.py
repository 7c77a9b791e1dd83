"""The shapes of a link: how far they reach, and their surfaces for drawing."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Points
from brakelab.ros.descriptions.description import Description
from brakelab.ros.descriptions.errors import UrdfError
from brakelab.ros.descriptions.frames import Frame, number, numbers
from brakelab.ros.descriptions.meshes import read_mesh

if TYPE_CHECKING:
    from trimesh import Trimesh

KINDS = ("box", "capsule", "cylinder", "mesh", "sphere")
SIDES, HOOPS = 64, 16  # of a round shape, around and along it. They stand off by 0.1% and 0.5% of its radius
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_ENDS = np.array([(0, 0, -0.5), (0, 0, 0.5)])


@dataclass(frozen=True)
class LinkShape:
    """The geometry of a <collision> or a <visual>, and where it is."""

    description: Description
    geometry: Element
    frame: Frame

    @classmethod
    def of(cls, description: Description, link: Element, element: Element, link_frame: Frame) -> "LinkShape":
        """Return the shape in one of a link's elements."""
        geometry = element.find("geometry/*")
        if geometry is None or geometry.tag not in KINDS:
            raise UrdfError(
                description.name, f"has a shape in '{link.get('name')}' that is none of: {', '.join(KINDS)}."
            )
        return cls(description, geometry, link_frame.at_origin_of(element))

    def outline(self) -> Floats:
        """Return points (m) that reach exactly as far as the shape does along x, y and z."""
        kind = self.geometry.tag
        if kind == "mesh":
            return self.frame.place(np.vstack([part.vertices for part in self._whole_mesh]))
        if kind == "box":
            return self.frame.place(_CORNERS * numbers(self.geometry, "size", 3))
        ends = self.frame.place(_ENDS * (kind != "sphere" and number(self.geometry, "length")))
        # A cylinder's rim reaches less far along the directions that its axis leans toward.
        share = np.linalg.norm(self.frame.rotation[:, :2], axis=1) if kind == "cylinder" else 1
        reach = number(self.geometry, "radius") * share
        return np.vstack([ends - reach, ends + reach])

    def triangles(self) -> Floats:
        """Return the corners (m) of each triangle, anticlockwise, of a surface that just holds the shape."""
        kind = self.geometry.tag
        if kind == "mesh":
            return self.frame.place(np.vstack([part.triangles for part in self._whole_mesh]))
        # Each is a profile, of radius + height·j, that is turned about z. A box has four sides.
        radius, length = number(self.geometry, "radius"), number(self.geometry, "length", "0")
        profile, sides = np.array([-0.5j, 0.5 - 0.5j, 0.5 + 0.5j, 0.5j]), 4 if kind == "box" else SIDES
        size = numbers(self.geometry, "size", 3) if kind == "box" else np.array([2 * radius] * 2 + [length])
        if kind in ("sphere", "capsule"):
            arc = radius * np.array([-1j, *-1j * _around(2 * HOOPS)[:HOOPS], 1j])
            profile, size = arc + 0.5j * length * (kind == "capsule") * np.sign(arc.imag), np.ones(3)
        rings = np.outer(profile.real, _around(sides))
        grid = np.stack(np.broadcast_arrays(rings.real, rings.imag, profile.imag[:, None]), axis=-1) * size
        first, last = grid[:-1, :-1], grid[1:, 1:]  # opposite corners of each face
        halves = np.stack([first, grid[:-1, 1:], last, first, last, grid[1:, :-1]], axis=2)
        return self.frame.place(np.reshape(halves, (-1, 3, 3)))

    def surfaces(self) -> "list[Trimesh]":
        """Return the shape in place, for drawing. A mesh keeps its parts and their colours."""
        from trimesh import Trimesh

        if self.geometry.tag != "mesh":
            corners = self.triangles().reshape(-1, 3)
            faces = np.arange(len(corners)).reshape(-1, 3)
            return [Trimesh(corners, faces)] if np.isfinite(corners).all() else []
        parts = self._mesh(whole=False)
        for part in parts:
            part.vertices = self.frame.place(part.vertices)
        return [part for part in parts if np.isfinite(part.vertices).all()]

    @cached_property
    def _whole_mesh(self) -> "list[Trimesh]":
        return self._mesh(whole=True)

    def _mesh(self, *, whole: bool) -> "list[Trimesh]":
        file = self.description.find_mesh(self.geometry.get("filename", ""))
        try:
            parts = read_mesh(file, whole=whole)
        except ValueError as error:
            raise UrdfError(
                self.description.name,
                f"has a mesh '{file}' that cannot be read: {error}. Save it again as STL, OBJ or Collada.",
            ) from None
        scale = numbers(self.geometry, "scale", 3, "1 1 1")
        if np.isnan(scale).any():  # one number scales all three ways
            scale = np.full(3, number(self.geometry, "scale"))
        for part in parts:
            part.vertices = part.vertices * scale
            if scale.prod() < 0:  # a mirror turns the faces inside out
                part.invert()
        return parts


def _around(sides: int) -> Points:
    """Return the corners of a closed polygon whose sides touch the unit circle."""
    return np.asarray(
        np.exp(1j * math.tau / sides * (np.arange(sides + 1) + 0.5)) / math.cos(math.pi / sides)
    )
