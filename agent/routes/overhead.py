"""A moment of a route episode, drawn from above."""

import math

import numpy as np
from PIL import Image, ImageDraw

from brakelab.agent.routes.route_record import RouteRecord
from brakelab.common.geometry import ORIGIN, Points, Pose, as_points

# From the Okabe-Ito palette, which survives colour blindness.
COLOURS = {
    "route": "#BBBBBB",
    "robot": "#0072B2",
    "wall": "#222222",
    "obstacle": "#666666",
    "person": "#CC79A7",
    "scan": "#E69F00",
    "zone": "#009E73",
    "zone that acts": "#D55E00",
}
FLOOR, SEEN = "#ECECEC", "#FFFFFF"
BORDER = 1.8  # m around the route, for a robot 1 m across
WIDEST = 30  # robots across; beyond that the view follows the robot
FINER = 2  # drawn this much larger and shrunk, to smooth the edges


class Overhead:
    """Draws a record, `size` pixels wide and high."""

    def __init__(self, record: RouteRecord, size: tuple[int, int]) -> None:
        self._record, self._size = record, size
        self._body = as_points(record.footprint)
        across = 2 * np.abs(self._body).max()
        places = np.array([*record.route, *(pose[:2] for pose in record.poses)])
        low, high = places.min(axis=0), places.max(axis=0)
        whole = float(((high - low + 2 * BORDER * across) / size).max())
        self._metres = min(whole, WIDEST * across / size[0])  # in a pixel
        self._follows, self._centre = self._metres < whole, complex(*(low + high) / 2)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The left, right, bottom and top of the last picture, in m."""
        half = complex(*self._size) * self._metres / 2
        low, high = self._centre - half, self._centre + half
        return low.real, high.real, low.imag, high.imag

    def picture(self, time: float) -> Image.Image:
        """Return the scene at a time (s), with the policy's last scans and zones."""
        record, tick = self._record, self._record.tick_at(time)
        trail = record.poses_at(np.linspace(0, time, math.ceil(10 * time) + 2))
        pose = Pose(*trail[-1])
        self._centre = pose.place if self._follows else self._centre
        image = Image.new("RGB", (self._size[0] * FINER, self._size[1] * FINER), FLOOR)
        self._draw = ImageDraw.Draw(image, "RGBA")
        scans, span = tick[0].scans if tick else (), abs(complex(*self._size)) * self._metres
        for scan in scans:
            tips = complex(*scan.position) + scan.ranges.clip(0, scan.farthest) * np.exp(1j * scan.angles)
            closed = np.ptp(scan.angles) * (1 + 1.5 / len(tips)) > math.tau
            fan = tips if closed else np.append(tips, complex(*scan.position))
            self._draw.polygon(self._pixels(scan.seen_from(ORIGIN, fan)), SEEN)
        self._line(as_points(record.route), COLOURS["route"], 3)
        if tick:
            for zone in tick[1].zones:
                colour = COLOURS["zone that acts" if zone.acting else "zone"]
                outline = tick[0].pose.to_world(as_points(zone.corners))
                self._draw.polygon(self._pixels(outline), colour + "30", colour, FINER)
        self._scenery(time, span)
        for scan in scans:
            for point in as_points(scan.points(ORIGIN)):
                self._disc(point, 1.2 * self._metres, COLOURS["scan"])
        self._line(as_points(trail[:, :2]), COLOURS["robot"], 1.5)
        self._draw.polygon(self._pixels(pose.to_world(self._body)), COLOURS["robot"])
        self._line(pose.to_world(np.array([0, self._body.real.max()], complex)), "white", 1.5)
        return image.reduce(FINER)

    def _scenery(self, time: float, span: float) -> None:
        around = self._record.surroundings
        for ends in around.walls.near(self._centre, math.ceil(span / 2)):
            self._line(ends, COLOURS["wall"], 2.5)
        discs = zip(around.centres(time), around.radii, around.is_person, around.leaves, strict=True)
        for centre, radius, is_person, leaves in discs:
            if time < leaves:
                self._disc(
                    centre, max(radius, 2 * self._metres), COLOURS["person" if is_person else "obstacle"]
                )

    def _line(self, places: Points, colour: str, width: float) -> None:
        self._draw.line(self._pixels(places), colour, round(width * FINER))

    def _disc(self, centre: complex, radius: float, colour: str) -> None:
        self._draw.ellipse(self._pixels(centre + radius * np.array([-1 + 1j, 1 - 1j])), colour)

    def _pixels(self, places: Points) -> list[float]:
        pixels = ((places - self._centre).conj() / self._metres + complex(*self._size) / 2) * FINER
        return list(pixels.view(float).tolist())
