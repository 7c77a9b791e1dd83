"""The numbers and frames in URDF elements. What cannot be read is NaN, since it may never be needed."""

import math
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from brakelab.common.arrays import Floats


def numbers(element: Element | None, attribute: str, count: int, default: str = "") -> Floats:
    """Return the `count` numbers in an attribute, with any white space between them."""
    text = default if element is None else element.get(attribute, default)
    # Models that ship with PyBullet have vectors such as "0.07, 0, -0.69" and "1 1 1 1".
    words = text.replace(", ", " ").split()[:count] if count > 1 else text.split()
    try:
        values = np.array(words, float).reshape(count)
    except ValueError:
        return np.full(count, math.nan)
    return np.where(np.isfinite(values), values, math.nan)


def number(element: Element | None, attribute: str, default: str = "") -> float:
    """Return the one number in an attribute."""
    return float(numbers(element, attribute, 1, default)[0])


class Frame(NamedTuple):
    """A position (m) and a rotation matrix, in the frame of the root link."""

    position: Floats = np.zeros(3)
    rotation: Floats = np.eye(3)

    def place(self, points: Floats) -> Floats:
        """Return where points given in this frame are."""
        return np.asarray(points @ self.rotation.T + self.position)

    def heading(self, angle: float) -> float:
        """Return in degrees where a beam at an angle (rad) points. A frame that is upside down mirrors it."""
        x, y, _ = self.rotation @ (math.cos(angle), math.sin(angle), 0.0)
        return round(math.degrees(math.atan2(y, x)), 3) + 0.0

    def at_origin_of(self, element: Element) -> "Frame":
        """Return the frame that an element's <origin> gives within this one."""
        origin = element.find("origin")
        rotation = _rotation(numbers(origin, "rpy", 3, "0 0 0"))
        return Frame(self.place(numbers(origin, "xyz", 3, "0 0 0")), self.rotation @ rotation)

    def at_pose_of(self, element: Element) -> "Frame":
        """Return the frame that an element's <pose>, as SDF writes it, gives within this one."""
        pose = next(element.iterfind("pose"), Element("pose"))
        values = numbers(Element("pose", text=(pose.text or "").strip() or "0 0 0 0 0 0"), "text", 6)
        angles = np.radians(values[3:]) if pose.get("degrees") in ("true", "1") else values[3:]
        if pose.get("rotation_format", "euler_rpy") != "euler_rpy":
            angles = angles * math.nan
        return Frame(self.place(values[:3]), self.rotation @ _rotation(angles))


def _rotation(angles: Floats) -> Floats:
    """Return the matrix of a roll, then a pitch, then a yaw (rad), each about a fixed axis."""
    (cos_r, cos_p, cos_y), (sin_r, sin_p, sin_y) = np.cos(angles), np.sin(angles)
    roll = np.array([(1, 0, 0), (0, cos_r, -sin_r), (0, sin_r, cos_r)])
    pitch = np.array([(cos_p, 0, sin_p), (0, 1, 0), (-sin_p, 0, cos_p)])
    yaw = np.array([(cos_y, -sin_y, 0), (sin_y, cos_y, 0), (0, 0, 1)])
    return np.asarray(yaw @ pitch @ roll)
