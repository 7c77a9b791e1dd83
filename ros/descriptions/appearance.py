"""What a link looks like. Nothing here may fail, since looks take no part in a stop."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.ros.descriptions.description import Description
from brakelab.ros.descriptions.errors import UrdfError
from brakelab.ros.descriptions.frames import numbers
from brakelab.ros.descriptions.links import Link
from brakelab.ros.descriptions.shapes import LinkShape

if TYPE_CHECKING:
    from trimesh import Trimesh

Colour = list[float]  # red, green, blue and opacity, from 0 to 1
GREY = [0.55, 0.57, 0.6, 1.0]


def coloured_surfaces(description: Description, link: Link) -> "list[tuple[Trimesh, Colour]]":
    """Return a link's visuals. Its collision shapes stand in if it has none, or if one cannot be read."""

    def surfaces(element: Element) -> "list[Trimesh]":
        try:
            return LinkShape.of(description, link.xml, element, link.frame).surfaces()
        except (UrdfError, OSError):
            return []

    drawn = [(visual, surfaces(visual)) for visual in link.xml.iterfind("visual")]
    lost = [visual for visual, parts in drawn if not parts]
    if lost or not drawn:
        drawn += [((lost or [each])[0], surfaces(each)) for each in link.xml.iterfind("collision")]
    return [
        (part, _material_colour(description, element) or _own_colour(part))
        for element, parts in drawn
        for part in parts
    ]


def drawn_triangles(description: Description, link: Link) -> Iterator[Floats]:
    """Yield the triangles of each of a link's visuals that can be read."""
    for visual in link.xml.iterfind("visual"):
        with suppress(UrdfError, OSError):
            triangles = LinkShape.of(description, link.xml, visual, link.frame).triangles()
            if np.isfinite(triangles).all():
                yield triangles


def _material_colour(description: Description, visual: Element) -> Colour | None:
    """Return the colour that a visual gives, or names from elsewhere in the description."""
    for own in visual.iterfind("material"):
        namesakes = (each for each in description.xml.iter("material") if each.get("name") == own.get("name"))
        for material in (own, *namesakes):
            if np.isfinite(colour := numbers(material.find("color"), "rgba", 4)).all():
                return list(colour)
    return None


def _own_colour(part: "Trimesh") -> Colour:
    colour = getattr(getattr(part.visual, "material", None), "main_color", None)
    return GREY if colour is None else [*(colour[:3] / 255), 1.0]
