"""One trial, drawn from above with the robot heading right."""

import math
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from brakelab.agent.audit.audit_results import Outline, TrialRecord
from brakelab.agent.audit.lanes import PIECE_RADIUS
from brakelab.app.audit_page.markup import tag
from brakelab.ros.nav2.zones import Points

WIDTH, HEIGHT, BORDER = 300, 190, 18  # of the picture, in its own units


def top_view(trial: TrialRecord, footprint: Outline, label: str) -> Element:
    """Draw the zones and the robot as the monitor first acts, its way from there, and the piece."""
    x, y, heading = np.array(trial.poses).T
    way, piece = x + 1j * y, complex(*trial.piece)
    first, last = (way[at] + np.exp(1j * heading[at]) * _places(footprint) for at in (0, -1))
    subject = np.r_[first, last, way, piece + PIECE_RADIUS * np.array([1 + 1j, -1 - 1j])]
    # A zone that dwarfs the robot's run is left to spill over the edge.
    near = 2.5 * np.abs(subject).max()
    shown = np.concatenate(
        [subject, *(z for *_, each in trial.zones if np.abs(z := _places(each)).max() < near)]
    )
    low, high = complex(shown.real.min(), shown.imag.min()), complex(shown.real.max(), shown.imag.max())
    scale = min((WIDTH - 2 * BORDER) / (high - low).real, (HEIGHT - 2 * BORDER) / (high - low).imag)

    def on_page(places: Points) -> Points:
        return np.asarray(((places - (low + high) / 2) * scale).conj() + complex(WIDTH, HEIGHT - 8) / 2)

    def line(name: str, places: Points, style: str, *title: Element) -> Element:
        points = shapely.linestrings(on_page(places).view(float).reshape(-1, 2))
        few = shapely.get_coordinates(shapely.simplify(points, 0.3))
        return tag(name, *title, points=" ".join(f"{x:.1f},{y:.1f}" for x, y in few), class_=style)

    spot, bar = complex(on_page(np.array([piece]))[0]), 10 ** math.floor(math.log10(WIDTH / 2 / scale))
    nose = (first - way[0]).real.max() * np.array([0.35 + 0.2j, 0.7, 0.35 - 0.2j])
    return tag(
        "svg",
        *(
            line("polygon", _places(each), f"zone {action}", tag("title", name))
            for name, action, each in trial.zones
        ),
        line("polygon", first, "before"),
        line("polygon", last, "after"),
        line("polyline", way[-1] + np.exp(1j * heading[-1]) * nose, "nose"),
        line("polyline", np.r_[way, way[-1]], "way"),
        tag(
            "circle",
            cx=f"{spot.real:.1f}",
            cy=f"{spot.imag:.1f}",
            r=f"{max(PIECE_RADIUS * scale, 2.5):.1f}",
            class_=f"piece {trial.ending}",
        ),
        tag("path", d=f"M8 {HEIGHT - 8}h{bar * scale:.1f}", class_="scale"),
        tag("text", f"{bar:g} m", x=f"{12 + bar * scale:.1f}", y=str(HEIGHT - 4)),
        viewBox=f"0 0 {WIDTH} {HEIGHT}",
        role="img",
        aria_label=label,
    )


def _places(outline: Outline) -> Points:
    return np.array([complex(*corner) for corner in outline])
