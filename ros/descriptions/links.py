"""The links of a description, measured in the frame of its root link with every joint at zero.

PyBullet's own reader is not used. It zeroes an inertia that breaks the triangle inequality, misreads a line
break between numbers, leaves an axis unscaled, pads meshes, and gives a link with no <inertial> 1 kg.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.ros.descriptions.description import Description
from brakelab.ros.descriptions.errors import UrdfError
from brakelab.ros.descriptions.frames import Frame, number, numbers
from brakelab.ros.descriptions.shapes import LinkShape

MAX_LINKS = 500
ROUND = 0.05  # share by which a wheel's height and length may differ
DECIMALS = 6  # of a shape's reach in metres, so that a right angle typed as 1.570796 is one


@dataclass(frozen=True, eq=False)
class Link:
    """One link, in SI units. `low` and `high` bound its collision shape, and are None without one."""

    name: str
    joint: str
    mass: float
    centre: Floats
    inertia: Floats  # about x, y and z through its centre
    axis: Floats  # zero unless the joint can turn without end
    swivels: bool  # it hangs from a joint that turns without end about the vertical
    low: Any
    high: Any
    xml: Element
    frame: Frame
    shapes: list[LinkShape]  # of its collisions
    fixed: bool  # no joint between it and the root can move
    parent: "Link | None"
    pivots: bool  # its own joint turns about the vertical, with or without end
    limits: tuple[float, float]  # of its joint: rad to either side and rad/s, or 0 where it has none

    def hangs_from(self, other: "Link") -> bool:
        """Whether it is that link, or is carried by it."""
        return self is other or (self.parent is not None and self.parent.hangs_from(other))

    @property
    def named_caster(self) -> bool:
        """Whether it or its joint is called a caster."""
        return bool(re.search("cast[eo]r", f"{self.name} {self.joint}", re.IGNORECASE))

    @property
    def is_caster(self) -> bool:
        """Whether it swivels, or is called a caster."""
        return self.swivels or self.named_caster

    @property
    def pitch_inertia(self) -> float:
        """Its inertia about y."""
        return float(self.inertia[1])

    @property
    def hub(self) -> Floats:
        """Where its joint is."""
        return self.frame.position

    @property
    def bottom(self) -> float:
        """The height of its lowest point."""
        return float(self.low[2])

    @property
    def middle(self) -> Floats:
        """The centre of its shape."""
        return np.asarray((self.low + self.high) / 2)

    @property
    def radius(self) -> float:
        """How far it reaches below its joint."""
        return float(self.hub[2] - self.low[2])

    @property
    def is_wheel(self) -> bool:
        """Whether it can roll forward: as long as it is tall, and centred on a sideways joint."""
        return abs(self.axis[1]) >= 0.99 and self._is_centred([0, 2])

    @property
    def is_askew_wheel(self) -> bool:
        """Whether it can roll some other way than forward."""
        return bool(np.hypot(*self.axis[:2]) >= 0.99 > abs(self.axis[1])) and self._is_centred([2])

    @property
    def is_skate(self) -> bool:
        """Whether it is shaped like a wheel and steers, but was given no joint to roll on."""
        return self.pivots and self._is_centred([0, 2])

    @property
    def heading(self) -> float:
        """The radians to the left of ahead or behind in which it rolls."""
        x, y, _ = self.axis.tolist()
        return 0.0 if not self.is_askew_wheel else -math.atan(x / y) if abs(y) > 0.01 else math.pi / 2

    @property
    def spin_inertia(self) -> float:
        """Its inertia about its axle, as a wheel."""
        x, y, z = self.inertia.tolist()
        return float(x + y - z if self.is_askew_wheel else y)

    def _is_centred(self, axes: list[int]) -> bool:
        if self.low is None:
            return False
        reaches = np.array([self.high - self.hub, self.hub - self.low])[:, axes]
        return bool(np.ptp(reaches) < ROUND * reaches.max())


def read_links(description: Description) -> list[Link]:
    """Measure every link, the root first and each parent before its children."""
    declared, joints = description.xml.findall("link"), description.xml.findall("joint")
    if not declared:
        raise UrdfError(
            description.name, "has no links. If it only defines macros, name the file that calls them."
        )
    no_tree = UrdfError(description.name, f"must have links that form one tree, of at most {MAX_LINKS}.")
    unplaced = {link.get("name"): link for link in declared}
    roots = unplaced.keys() - {_end(joint, "child") for joint in joints}
    if len(roots) != 1 or not len(joints) + 1 == len(declared) <= MAX_LINKS:
        raise no_tree
    links: list[Link] = []
    waiting: list[tuple[str | None, Element, Link | None]] = [(roots.pop(), Element("joint"), None)]
    while waiting:
        name, joint, parent = waiting.pop()
        if name not in unplaced:
            raise no_tree
        link = _measure(description, unplaced.pop(name), joint, parent)
        links.append(link)
        waiting += [
            (_end(each, "child"), each, link) for each in joints[::-1] if _end(each, "parent") == name
        ]
    if len(links) < len(declared):
        raise no_tree
    return links


def with_rollers_merged(links: list[Link]) -> list[Link]:
    """Return the links with each wheel that has rollers as one link, which reaches as far as they do."""
    for hub in [each for each in links if np.hypot(*each.axis[:2]) > 0.99]:
        parts = [each for each in links if each.hangs_from(hub)]
        if sum(each.parent is hub and bool(each.axis.any()) for each in parts) > 2:
            shapes, mass = (
                [shape for each in parts for shape in each.shapes],
                sum(each.mass for each in parts),
            )
            spread = np.sum([each.mass * (each.centre - hub.hub) ** 2 for each in parts], axis=0)
            inertia = np.sum([each.inertia for each in parts], axis=0) + spread.sum() - spread
            points = np.vstack([hub.hub, *(shape.triangles().reshape(-1, 3) for shape in shapes)])
            reach = abs(points - hub.hub).max(axis=0)
            reach[[0, 2] if abs(hub.axis[1]) >= 0.99 else [2]] = 0  # until it is rounded
            whole = replace(hub, mass=mass, centre=hub.hub, inertia=inertia, shapes=shapes)
            whole = _rounded(replace(whole, low=hub.hub - reach, high=hub.hub + reach), points)
            links = [whole if each is hub else each for each in links if each is hub or each not in parts]
    return links


def _end(joint: Element, which: str) -> str | None:
    end = joint.find(which)
    return None if end is None else end.get("link")


def _measure(description: Description, xml: Element, joint: Element, parent: Link | None) -> Link:
    name, frame = xml.get("name", ""), (parent.frame if parent else Frame()).at_origin_of(joint)
    axis = frame.rotation @ _unit_axis(joint) if _turns_without_end(joint) else np.zeros(3)
    mass, centre, inertia = _inertial(xml.find("inertial"), frame)
    shapes = [LinkShape.of(description, xml, each, frame) for each in xml.iterfind("collision")]
    outlines = [shape.outline() for shape in shapes]
    points = np.vstack([np.empty((0, 3)), *outlines])
    if not (mass >= 0 and inertia.min() >= 0 and np.isfinite([centre, axis, *points]).all()):
        raise UrdfError(
            description.name,
            f"has a missing or unreadable number, or a negative mass or inertia, in the link '{name}' "
            "or a joint that carries it.",
        )
    low, high = np.round([points.min(0), points.max(0)], DECIMALS) if shapes else (None, None)
    swivels = parent is not None and (parent.swivels or abs(parent.axis[2]) > 0.9)
    fixed = parent is None or (parent.fixed and joint.get("type") == "fixed")
    limit = joint.find("limit")
    turns = axis.any() or (
        joint.get("type") == "revolute" and number(limit, "upper", "0") > number(limit, "lower", "0")
    )
    pivots = bool(turns and abs((frame.rotation @ _unit_axis(joint))[2]) > 0.9)
    link = Link(
        name,
        joint.get("name", ""),
        mass,
        centre,
        inertia,
        axis,
        swivels,
        low,
        high,
        xml,
        frame,
        shapes,
        fixed,
        parent,
        pivots,
        (
            0.0 if axis.any() else max(abs(number(limit, end, "0")) for end in ("lower", "upper")),
            number(limit, "velocity", "0"),
        ),
    )
    meshes = [each for shape, each in zip(shapes, outlines, strict=True) if shape.geometry.tag == "mesh"]
    return _rounded(link, np.vstack(meshes)) if meshes and (link.is_wheel or link.is_askew_wheel) else link


def _turns_without_end(joint: Element) -> bool:
    limit = joint.find("limit")
    span = number(limit, "upper", "-1") - number(limit, "lower", "0")
    return joint.get("type") == "continuous" or (
        joint.get("type") == "revolute" and not 0 <= span < 2 * math.pi
    )


def _unit_axis(joint: Element) -> Floats:
    axis = numbers(joint.find("axis"), "xyz", 3, "1 0 0")
    return axis / (math.hypot(*axis) or 1)


def _inertial(inertial: Element | None, link_frame: Frame) -> tuple[float, Floats, Floats]:
    """Return the mass (kg), its centre (m), and the inertia about x, y and z through that centre (kg·m²)."""
    if inertial is None or (mass := number(inertial.find("mass"), "value")) == 0:
        return 0.0, np.zeros(3), np.zeros(3)
    frame, inertia = link_frame.at_origin_of(inertial), inertial.find("inertia")
    tensor = [
        [number(inertia, f"i{min(a, b)}{max(a, b)}", "" if a == b else "0") for a in "xyz"] for b in "xyz"
    ]
    return mass, frame.position, np.array([axis @ np.array(tensor) @ axis for axis in frame.rotation])


def _rounded(wheel: Link, vertices: Floats) -> Link:
    """Return a mesh wheel as the circle through its corners. Standing on a flat, it would brake too hard."""
    radius = np.linalg.norm(np.cross(vertices - wheel.hub, wheel.axis), axis=1).max()
    low, high = np.round([wheel.hub - radius, wheel.hub + radius], DECIMALS)
    kept = [1] if abs(wheel.axis[1]) >= 0.99 else [0, 1]
    low[kept], high[kept] = wheel.low[kept], wheel.high[kept]
    return replace(wheel, low=np.minimum(wheel.low, low), high=np.maximum(wheel.high, high))
