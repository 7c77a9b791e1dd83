"""The outline of a robot, from the forms in which people write it."""

import json
import math
import re
from dataclasses import dataclass

from brakelab.learning.errors import InputError

LARGEST = 20.0  # m from the robot's origin


@dataclass(frozen=True)
class Footprint:
    """How far (m) the body reaches from its origin: along each axis (x forward, y left), and at most."""

    front: float
    back: float
    left: float
    right: float
    radius: float

    @classmethod
    def parse(cls, text: str) -> "Footprint":
        """Read Nav2's `[[x, y], ...]`, a length and width such as `0.5x0.4`, or a radius, all in metres."""
        try:
            footprint = cls._from_points(text) if "[[" in text.replace(" ", "") else cls._from_size(text)
        except (ValueError, TypeError, RecursionError, OverflowError):
            raise InputError(
                f"Cannot read the footprint {text[:200]!r}. Give metres: a length and width (0.5x0.4), "
                'a radius (0.3), or three or more corners ("[[0.3, 0.2], [0.3, -0.2], [-0.2, 0]]").'
            ) from None
        if footprint.radius > LARGEST:
            raise InputError(f"The footprint {text[:200]!r} reaches past {LARGEST:g} m. Give it in metres.")
        return footprint

    @classmethod
    def _from_points(cls, text: str) -> "Footprint":
        points = [(float(x), float(y)) for x, y in json.loads(re.sub(r"(?<!\d)\.(?=\d)", "0.", text))]
        xs, ys = zip(*points, strict=True)
        if len(points) < 3 or not all(map(math.isfinite, xs + ys)) or min(len(set(xs)), len(set(ys))) < 2:
            raise ValueError
        return cls(max(xs), -min(xs), max(ys), -min(ys), max(map(math.hypot, xs, ys)))

    @classmethod
    def _from_size(cls, text: str) -> "Footprint":
        words = re.split(r"\s*[xX×*,]\s*|\s+", text.strip("[] "))
        sizes = [float(word.removesuffix("m")) for word in words if word != "m"]
        # "1,5" may be a radius with a decimal comma.
        if not all(size > 0 for size in sizes) or re.fullmatch(r"\s*\d+,\d+\s*", text):
            raise ValueError
        if len(sizes) == 1:
            return cls(*sizes * 5)
        length, width = sizes
        return cls(length / 2, length / 2, width / 2, width / 2, math.hypot(length, width) / 2)
