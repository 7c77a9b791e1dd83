"""One test, drawn from above with the robot heading right."""

import math
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from brakelab.agent.audit.results import BrakeTest, Corners
from brakelab.agent.audit.sight import PIECE_RADIUS
from brakelab.app.audit_page.markup import tag
from brakelab.common.geometry import ORIGIN, Points, as_pairs

WIDTH, HEIGHT, BORDER = 300, 190, 18  # of the picture, in its own units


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
    low, high = complex(shown.real.min(), shown.imag.min()), complex(shown.real.max(), shown.imag.max())
    scale = min((WIDTH - 2 * BORDER) / (high - low).real, (HEIGHT - 2 * BORDER) / (high - low).imag)

    def on_page(places: Points) -> Points:
        return np.asarray(((places - (low + high) / 2) * scale).conj() + complex(WIDTH, HEIGHT - 8) / 2)

    def line(name: str, places: Points, style: str, *title: Element) -> Element:
        points = shapely.linestrings(as_pairs(on_page(places)))
        few = shapely.get_coordinates(shapely.simplify(points, 0.3))
        return tag(name, *title, points=" ".join(f"{x:.1f},{y:.1f}" for x, y in few), class_=style)

    bar = 10 ** math.floor(math.log10(WIDTH / 2 / scale))
    nose, radius = (
        body.real.max() * np.array([0.35 + 0.2j, 0.7, 0.35 - 0.2j]),
        f"{max(PIECE_RADIUS * scale, 2.5):.1f}",
    )
    return tag(
        "svg",
        *(
            line("polygon", _places(each), f"zone {action}", tag("title", name))
            for name, action, each in test.zones
        ),
        line("polygon", _places(test.sweep), "sweep"),
        line("polygon", body, "before") if trial else None,
        line("polygon", poses[-1].to_world(body), "after"),
        line("polyline", poses[-1].to_world(nose), "nose"),
        line("polyline", np.r_[way, way[-1]], "way"),
        *(
            tag("circle", cx=f"{spot.real:.1f}", cy=f"{spot.imag:.1f}", r=radius, class_="piece touch")
            for spot in on_page(pieces)
        ),
        tag("path", d=f"M8 {HEIGHT - 8}h{bar * scale:.1f}", class_="scale"),
        tag("text", f"{bar:g} m", x=f"{12 + bar * scale:.1f}", y=str(HEIGHT - 4)),
        viewBox=f"0 0 {WIDTH} {HEIGHT}",
        role="img",
        aria_label=test.name,
    )


def _places(outline: Corners) -> Points:
    return np.array([complex(*corner) for corner in outline])
