"""The outline of a robot, from the forms in which people write it."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from brakelab.common.errors import InputError
from brakelab.common.geometry import Outline

LARGEST = 20.0  # m from the robot's origin
MOST_CORNERS = 200


@dataclass(frozen=True)
class Footprint:
    """How far (m) the body reaches from its origin: along each axis (x forward, y left), and at most.

    A body without `corners` is round if it reaches equally far all round, and else a rectangle.
    """

    front: float
    back: float
    left: float
    right: float
    radius: float
    corners: tuple[tuple[float, float], ...] = field(default=(), compare=False)

    @property
    def outline(self) -> Outline:
        """The body that it describes."""
        front, back, left, right = self.front, self.back, self.left, self.right
        if not self.corners and front == back == left == right == self.radius:
            return Outline(np.zeros(1, complex), self.radius)
        return Outline.of(self.corners or ((front, left), (-back, left), (-back, -right), (front, -right)))

    @classmethod
    def around(cls, corners: Iterable[Sequence[float]]) -> "Footprint":
        """Take three or more corners (m), such as a model's `footprint`."""
        points = tuple((float(x), float(y)) for x, y in corners)
        xs, ys = [x for x, _ in points], [y for _, y in points]
        flat = min(len(set(xs)), len(set(ys))) < 2
        if flat or not (3 <= len(points) <= MOST_CORNERS and all(map(math.isfinite, xs + ys))):
            raise InputError(f"A footprint needs 3 to {MOST_CORNERS} finite corners, around some area.")
        return cls(max(xs), -min(xs), max(ys), -min(ys), max(map(math.hypot, xs, ys)), points)

    @classmethod
    def parse(cls, text: str) -> "Footprint":
        """Read Nav2's `[[x, y], ...]`, a length and width such as `0.5x0.4`, or a radius, all in metres."""
        try:
            footprint = cls._from_points(text) if "[[" in text.replace(" ", "") else cls._from_size(text)
        except (ValueError, TypeError, RecursionError, OverflowError):
            raise InputError(
                f"Cannot read the footprint {text[:200]!r}. Give metres: a length and width (0.5x0.4), "
                'a radius (0.3), or 3 to 200 corners ("[[0.3, 0.2], [0.3, -0.2], [-0.2, 0]]").'
            ) from None
        if footprint.radius > LARGEST:
            raise InputError(f"The footprint {text[:200]!r} reaches past {LARGEST:g} m. Give it in metres.")
        return footprint

    @classmethod
    def _from_points(cls, text: str) -> "Footprint":
        return cls.around(json.loads(re.sub(r"(?<!\d)\.(?=\d)", "0.", text)))

    @classmethod
    def _from_size(cls, text: str) -> "Footprint":
        words = re.split(r"\s*[xX×*,]\s*|\s+", text.strip("[] "))
        sizes = [float(word.removesuffix("m")) for word in words if word != "m"]
        # "1,5" may be a radius with a decimal comma.
        if not all(size > 0 for size in sizes) or re.fullmatch(r"\s*\d+,\d+\s*", text):
            raise ValueError
        if len(sizes) == 1:
            return cls(radius := sizes[0], radius, radius, radius, radius)
        length, width = sizes
        return cls(length / 2, length / 2, width / 2, width / 2, math.hypot(length, width) / 2)
