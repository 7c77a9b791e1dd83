"""The sides of the robot that no source sees, and the touches there that the user accepts."""

from collections.abc import Iterable
from itertools import product

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.agent.audit.sight import PIECE_RADIUS
from brakelab.common.arrays import Floats, Mask
from brakelab.common.geometry import Points, as_points
from brakelab.ros.nav2.reachable import Commands
from brakelab.sim.sensors.source import Source

SPACING = 0.01  # m between the pieces that are laid around the body


class BlindSide:
    """A touch is accepted at up to `speed` m/s, if the piece was not in full view just before it.

    `edge` goes round the outline, and `blind` marks where a piece that lies against it is not in full view.
    """

    def __init__(self, body: BaseGeometry, sources: Iterable[Source], speed: float) -> None:
        self.speed = speed
        self._in_view = shapely.union_all([each.view() for each in sources]).union(body).buffer(-PIECE_RADIUS)
        shapely.prepare(self._in_view)
        ring = shapely.get_coordinates(body.buffer(PIECE_RADIUS, 32).exterior.segmentize(SPACING))
        self.edge = as_points(shapely.get_coordinates(shapely.shortest_line(body, shapely.points(ring)))[::2])
        self._outward, self.blind = (as_points(ring) - self.edge) / PIECE_RADIUS, self.hides(as_points(ring))

    def hides(self, places: Points) -> Mask:
        """Tell which pieces are not in full view."""
        return np.asarray(~shapely.contains_xy(self._in_view, places.real, places.imag))

    def closing(self, motions: Commands) -> Floats:
        """Return the most speed (m/s) at which each point of the `edge` moves outward in some motions."""
        velocities = np.array([speed + 1j * turn * self.edge for speed, turn in product(*motions)])
        return np.asarray((velocities * self._outward.conj()).real.max(axis=0))

    def fastest(self, motions: Commands) -> float:
        """Return the most speed (m/s) at which a blind side can meet a piece in some motions."""
        return float(self.closing(motions)[self.blind].max(initial=0.0))
