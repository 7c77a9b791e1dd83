"""A moment of a route episode, drawn from above."""

import cmath
import math

import numpy as np
from PIL import Image, ImageDraw

from brakelab.agent.routes.route_record import RouteRecord
from brakelab.common.geometry import Pose
from brakelab.worlds.occupancy import Places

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
        self._body = np.array(record.footprint) @ [1, 1j]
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
        place, facing = complex(*trail[-1, :2]), cmath.exp(1j * trail[-1, 2])
        self._centre = place if self._follows else self._centre
        image = Image.new("RGB", (self._size[0] * FINER, self._size[1] * FINER), FLOOR)
        self._draw = ImageDraw.Draw(image, "RGBA")
        scans, span = tick[0].scans if tick else (), abs(complex(*self._size)) * self._metres
        for scan in scans:
            tips = complex(*scan.position) + scan.ranges.clip(0, scan.farthest) * np.exp(1j * scan.angles)
            closed = np.ptp(scan.angles) * (1 + 1.5 / len(tips)) > math.tau
            fan = tips if closed else np.append(tips, complex(*scan.position))
            self._draw.polygon(self._pixels(scan.seen_from((0, 0, 0), fan)), SEEN)
        self._line(np.array([complex(*place) for place in record.route]), COLOURS["route"], 3)
        if tick:
            (x, y, heading), zones = tick[0].pose, tick[1].zones
            for zone in zones:
                colour = COLOURS["zone that acts" if zone.acting else "zone"]
                outline = Pose(x, y, heading).to_world(np.asarray(zone.corners @ [1, 1j], complex))
                self._draw.polygon(self._pixels(outline), colour + "30", colour, FINER)
        self._scenery(time, span)
        for scan in scans:
            for point in scan.points((0, 0, 0)) @ [1, 1j]:
                self._disc(point, 1.2 * self._metres, COLOURS["scan"])
        self._line(trail[:, 0] + 1j * trail[:, 1], COLOURS["robot"], 1.5)
        self._draw.polygon(self._pixels(place + facing * self._body), COLOURS["robot"])
        self._line(place + facing * np.array([0, self._body.real.max()]), "white", 1.5)
        return image.reduce(FINER)

    def _scenery(self, time: float, span: float) -> None:
        around = self._record.surroundings
        for ends in around.walls.near(self._centre, math.ceil(span / 2)):
            self._line(ends, COLOURS["wall"], 2.5)
        discs = zip(around.centres(time), around.radii, around.speeds, around.leaves, strict=True)
        for centre, radius, speed, leaves in discs:
            if time < leaves:
                self._disc(centre, max(radius, 2 * self._metres), COLOURS["person" if speed else "obstacle"])

    def _line(self, places: Places, colour: str, width: float) -> None:
        self._draw.line(self._pixels(places), colour, round(width * FINER))

    def _disc(self, centre: complex, radius: float, colour: str) -> None:
        self._draw.ellipse(self._pixels(centre + radius * np.array([-1 + 1j, 1 - 1j])), colour)

    def _pixels(self, places: Places) -> list[float]:
        pixels = ((places - self._centre).conj() / self._metres + complex(*self._size) / 2) * FINER
        return list(pixels.view(float).tolist())
