"""Where the test piece stands: in the middle of the path, and at each edge."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely

from brakelab.agent.audit.band_commands import Motion
from brakelab.agent.audit.shared_runs import Cruise
from brakelab.common.arrays import Floats, Mask
from brakelab.ros.nav2.zones import Points, Zone

PIECE_RADIUS = 0.035  # m
OVERLAP = 0.01  # m by which a piece at the edge reaches into the path
SPACING = 0.005  # m between the places of a lane, near the robot
ACROSS = 0.04  # m at most between the lanes that fill a path
RUN_UP = 0.3  # m before a piece that no zone holds
Seed = tuple[str, complex]  # the name of a line or circle on which a piece comes, and its point by the body


def corners_of(outline: shapely.Geometry) -> Points:
    """Return the corners of an outline as points."""
    return np.asarray(shapely.get_coordinates(outline) @ np.array([1, 1j]))


@lru_cache(maxsize=1024)
def grown(outline: shapely.Geometry) -> shapely.Polygon:
    """Return where the centre of a piece that touches an outline may be."""
    area = shapely.make_valid(outline).buffer(PIECE_RADIUS)
    shapely.prepare(area)
    return area


def within(area: shapely.Geometry, places: Points) -> Mask:
    """Tell which places lie in an area."""
    return np.asarray(shapely.contains_xy(area, places.real, places.imag))


@dataclass(frozen=True, eq=False)
class Lane:
    """A standing piece as a cruising robot sees it. It is at `places`, `leads` seconds before the touch."""

    name: str
    cruise: Cruise
    leads: Floats
    places: Points
    pace: float  # m/s at which it comes nearer

    def place(self, lead: float) -> complex:
        """Return the piece's centre in the robot's frame, `lead` seconds before the touch."""
        return complex(self.cruise.earlier(self.places[0], np.array(lead)))

    def covered(self, zones: Sequence[Zone], motion: Motion) -> Mask:
        """Tell at which places some zone could notice the piece."""
        covered = np.zeros(len(self.leads), bool)
        for zone in zones:
            if shape := zone.shape_for(motion.twist):
                inside = np.where(within(grown(shape.outline), self.places), self.leads, -np.inf)
                covered |= self.leads <= np.maximum.accumulate(inside) + horizon(zone)
        return covered

    def entry(self, zones: Sequence[Zone], motion: Motion, pivots: bool) -> float | None:
        """Return the lead from which to drive at the piece, or None if it is never outside the zones.

        That is where it last enters them. But a robot that `pivots` may find it anywhere beside itself.
        """
        covered = self.covered(zones, motion)
        first = int(covered.argmax())
        if not covered.any() or (pivots and first > 0):
            free = self.leads[: first or None]
            return float(min(free[-1], RUN_UP / self.pace))
        if not covered[first:].all():
            return float(self.leads[first + covered[first:].argmin()])
        if self.cruise.turn_rate:
            return float(self.leads[first - 1]) if first else None
        return float(self.leads[-1])  # the lidars see no further


def horizon(zone: Zone) -> float:
    """Return how many seconds a zone looks ahead."""
    settings = zone.settings
    return (
        settings.time_before_collision + settings.simulation_time_step
        if settings.action_type == "approach"
        else 0
    )


def lanes(
    body: shapely.Polygon, cruise: Cruise, farthest: float, seeds: Iterable[Seed] | None = None
) -> list[Lane]:
    """Return a lane for each point at which a piece in the middle or at an edge would hit the body.

    They lead back `farthest` metres, or until the piece would have stood in the body. Other `seeds` give
    other lanes.
    """
    corners = corners_of(body)
    length, found = 2 * (np.abs(corners).max() + PIECE_RADIUS) * math.pi, []
    for name, seed in _edges(body, corners, cruise) if seeds is None else seeds:
        pace = abs(cruise.velocity + 1j * cruise.turn_rate * seed)
        lap = math.tau * pace / abs(cruise.turn_rate) if cruise.turn_rate else math.inf
        half = min(lap / 2, length)
        around = cruise.earlier(seed, np.linspace(-half, half, math.ceil(2 * half / SPACING) + 1) / pace)
        inside = within(grown(body), around)
        contacts = around[1:][inside[:-1] & ~inside[1:]]
        for contact in contacts:
            far = min(lap, farthest + length)
            leads = np.unique(np.r_[0 : min(far, 4.0) : SPACING, 0 : far : max(far / 1000, SPACING)]) / pace
            places = cruise.earlier(contact, leads)
            free = int(within(grown(body), places).argmax()) or len(leads)
            where = f", by the {_corner_name(contact - corners[:-1].mean())}" if len(contacts) > 1 else ""
            found.append(Lane(name + where, cruise, leads[:free], places[:free], pace))
    return found


def _edges(body: shapely.Polygon, corners: Points, cruise: Cruise) -> Iterator[Seed]:
    """Yield the middle of the path, and its two edges."""
    spare = PIECE_RADIUS - OVERLAP
    if not cruise.turn_rate:
        right, left = corners.imag.min(), corners.imag.max()
        yield from [
            ("middle", 0.5j * (left + right)),
            ("left edge", 1j * (left + spare)),
            ("right edge", 1j * (right - spare)),
        ]
        return
    centre = cruise.centre
    pivot, outward = shapely.Point(centre.real, centre.imag), -centre / abs(centre) if centre else 1
    near, far = body.exterior.distance(pivot), np.abs(corners - centre).max()
    inner = near + PIECE_RADIUS + OVERLAP if body.intersects(pivot) else near - spare
    for name, radius in [
        ("middle", (inner + far + spare) / 2),
        ("outer edge", far + spare),
        ("inner edge", inner),
    ]:
        if radius > SPACING:
            yield name, centre + outward * radius


def between(body: shapely.Polygon, cruise: Cruise, spots: Points | None) -> Iterator[Seed]:
    """Yield the lines or circles that fill a path: all of them, or those on which a piece meets some spot."""
    corners = corners_of(body)
    if cruise.turn_rate:
        centre = cruise.centre
        low, high = (
            body.exterior.distance(shapely.Point(centre.real, centre.imag)),
            abs(corners - centre).max(),
        )
    else:
        low, high = corners.imag.min(), corners.imag.max()
    for across in np.linspace(low, high, math.ceil((high - low) / ACROSS) + 1).tolist():
        if spots is not None:
            lying = abs(spots - centre) if cruise.turn_rate else spots.imag
            if not (abs(lying - across) <= ACROSS / 2 + PIECE_RADIUS).any():
                continue
        if not cruise.turn_rate:
            yield f"{abs(across):.2f} m to the {'left' if across > 0 else 'right'}", 1j * across
        elif across > SPACING:
            outward = -centre / abs(centre) if centre else 1
            yield f"{high - across:.2f} m from the outer edge", centre + outward * across


def _corner_name(place: complex) -> str:
    return f"{'front' if place.real > 0 else 'rear'} {'left' if place.imag > 0 else 'right'}"
