"""The robot, or one test, drawn from above with the robot heading right."""

import math
from collections.abc import Mapping
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.agent.audit.results import BrakeTest, Corners
from brakelab.agent.audit.sight import PIECE_RADIUS
from brakelab.common.display import tag
from brakelab.common.geometry import ORIGIN, Points, Pose, as_pairs, as_points

WIDTH, HEIGHT, BORDER = 300, 190, 18  # of the picture, in its own units
AROUND = 2.5  # times the robot's radius that its own picture shows


def top_view(test: BrakeTest, footprint: Corners) -> Element:
    """Draw the zones and the sweep. Of a run that touches, add its way from the last command that passed."""
    trial, poses, pieces = (
        None if test.passed or test.basis == "undecided" else test.trial,
        [ORIGIN],
        np.empty(0, complex),
    )
    if trial:
        start = trial.ticks[trial.last].pose
        poses = [
            pose.relative_to(start)
            for pose in (*(each.pose for each in trial.ticks[trial.last :]), trial.end)
        ]
        pieces = np.array([start.to_local(complex(*trial.piece))])
    way, body = np.array([pose.place for pose in poses]), _places(footprint)
    subject = np.r_[
        _places(test.sweep),
        poses[-1].to_world(body),
        pieces + PIECE_RADIUS * (1 + 1j),
        pieces - PIECE_RADIUS * (1 + 1j),
    ]
    # A zone that dwarfs the robot's run is left to spill over the edge.
    near = 2.5 * np.abs(subject).max()
    shown = np.concatenate(
        [subject, *(z for *_, each in test.zones if np.abs(z := _places(each)).max() < near)]
    )
    canvas = Canvas(shown)
    return canvas.picture(
        test.name,
        *(canvas.line("polygon", _places(each), f"zone {action}", name) for name, action, each in test.zones),
        canvas.line("polygon", _places(test.sweep), "sweep"),
        canvas.line("polygon", body, "before") if trial else None,
        *canvas.robot(body, poses[-1]),
        canvas.line("polyline", np.r_[way, way[-1]], "way"),
        *(
            tag(
                "circle",
                cx=f"{spot.real:.1f}",
                cy=f"{spot.imag:.1f}",
                r=f"{max(PIECE_RADIUS * canvas.scale, 2.5):.1f}",
                class_="piece touch",
            )
            for spot in canvas.on_page(pieces)
        ),
    )


def robot_view(footprint: Corners, views: Mapping[str, BaseGeometry]) -> Element:
    """Draw the outline, and the floor near by that each sensor sees."""
    body = _places(footprint)
    canvas = Canvas(AROUND * abs(body).max() * np.array([1 + 1j, -1 - 1j]))
    seen = (
        canvas.area(view, f"view view{number % 4}", topic)
        for number, (topic, view) in enumerate(views.items())
    )
    names = (
        tag("text", topic, x="6", y=str(14 + 12 * number), class_=f"view{number % 4}")
        for number, topic in enumerate(views)
    )
    return canvas.picture("The robot, and what each sensor sees", *seen, *canvas.robot(body, ORIGIN), *names)


class Canvas:
    """A picture in which some places on the floor just fit."""

    def __init__(self, shown: Points) -> None:
        low, high = complex(shown.real.min(), shown.imag.min()), complex(shown.real.max(), shown.imag.max())
        self._middle = (low + high) / 2
        self.scale = min((WIDTH - 2 * BORDER) / (high - low).real, (HEIGHT - 2 * BORDER) / (high - low).imag)

    def on_page(self, places: Points) -> Points:
        """Return where places lie in the picture."""
        return np.asarray(((places - self._middle) * self.scale).conj() + complex(WIDTH, HEIGHT - 8) / 2)

    def line(self, name: str, places: Points, style: str, title: str = "") -> Element:
        """Return a polygon or a polyline."""
        return tag(name, tag("title", title) if title else None, points=self._listed(places), class_=style)

    def area(self, floor: BaseGeometry, style: str, title: str) -> Element:
        """Return some floor, which may have holes and several parts."""
        rings = (
            as_points(shapely.get_coordinates(each)) for each in shapely.get_rings(shapely.get_parts(floor))
        )
        return tag(
            "path", tag("title", title), d=" ".join(f"M{self._listed(ring)}Z" for ring in rings), class_=style
        )

    def robot(self, body: Points, pose: Pose) -> tuple[Element, Element]:
        """Return a body at a pose, and an arrow for its heading."""
        nose = body.real.max() * np.array([0.35 + 0.2j, 0.7, 0.35 - 0.2j])
        return self.line("polygon", pose.to_world(body), "after"), self.line(
            "polyline", pose.to_world(nose), "nose"
        )

    def picture(self, label: str, *parts: Element | None) -> Element:
        """Return the whole, with a scale."""
        bar = 10 ** math.floor(math.log10(WIDTH / 2 / self.scale))
        return tag(
            "svg",
            *parts,
            tag("path", d=f"M8 {HEIGHT - 8}h{bar * self.scale:.1f}", class_="scale"),
            tag("text", f"{bar:g} m", x=f"{12 + bar * self.scale:.1f}", y=str(HEIGHT - 4)),
            viewBox=f"0 0 {WIDTH} {HEIGHT}",
            role="img",
            aria_label=label,
        )

    def _listed(self, places: Points) -> str:
        few = shapely.simplify(shapely.linestrings(as_pairs(self.on_page(places))), 0.3)
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in shapely.get_coordinates(few))


def _places(outline: Corners) -> Points:
    return np.array([complex(*corner) for corner in outline])
