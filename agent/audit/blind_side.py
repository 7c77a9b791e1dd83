"""The sides of the robot that no source sees, and the touches there that the user accepts."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import shapely
from shapely.affinity import scale
from shapely.geometry.base import BaseGeometry

from brakelab.agent.audit.sight import PIECE_RADIUS
from brakelab.common.arrays import Floats, Mask
from brakelab.common.geometry import Points, Range, as_points
from brakelab.ros.nav2.reachable import Commands
from brakelab.sim.sensors.source import Source

SPACING = 0.01  # m between the pieces that are laid around the body
DEPTHS = np.arange(0.0, 0.6, 0.02)  # m from it, at which a piece that was too near may come into view
GLIDING = 1e-6  # of a point's speed: one that moves outward by less only slides along the outline
INWARD = 0.4 ** np.arange(5)  # a view shrunk by each of these about its sensor covers its directions


class BlindSide:
    """A piece may be `aside`, where no source looks, or only too near for one. Either way it is `hidden`.

    `edge` goes round the outline, and a piece may be too near up to `depth` m from it. The part of it
    that touches a hidden piece may move at up to `speed` m/s, whether toward the piece or past it.
    A body that `is_round` has its centre's speed all over, since its spin hits nothing.
    """

    def __init__(
        self, body: BaseGeometry, sources: Sequence[Source], speed: float, *, is_round: bool
    ) -> None:
        self.speed, views = speed, [each.view() for each in sources]
        directions = [
            scale(view, share, share, origin=(each.mount.real, each.mount.imag))
            for each, view in zip(sources, views, strict=True)
            for share in INWARD
        ]
        self._in_view, self._faced = (
            shapely.union_all([body, *each]).buffer(-PIECE_RADIUS) for each in (views, directions)
        )
        shapely.prepare([self._in_view, self._faced])
        ring = shapely.get_coordinates(body.buffer(PIECE_RADIUS, 32).boundary.segmentize(SPACING))
        self.edge = as_points(shapely.get_coordinates(shapely.shortest_line(body, shapely.points(ring)))[::2])
        self._ring = as_points(ring)
        self._arms = self._ring * (not is_round)  # to the pieces' centres, where the search takes a speed too
        self._outward = (self._ring - self.edge) / PIECE_RADIUS
        places = self._ring + np.multiply.outer(DEPTHS, self._outward)
        self.depth = float(DEPTHS[(self.hidden(places) & ~self.aside(places)).argmin(axis=0)].max())

    def __bool__(self) -> bool:
        """Whether a piece can be hidden as it touches the body."""
        return bool(self.hidden(self._ring).any())

    def hidden(self, places: Points) -> Mask:
        """Tell which pieces are not in full view."""
        return np.asarray(~shapely.contains_xy(self._in_view, places.real, places.imag))

    def aside(self, places: Points) -> Mask:
        """Tell which pieces reach outside every field of view, or into a shadow."""
        return np.asarray(~shapely.contains_xy(self._faced, places.real, places.imag))

    def accepts(self, places: Points, recent: Mask, speeds: Floats) -> Mask:
        """Tell which touches are accepted, from a column of places since the start and a speed for each.

        At a `recent` time a piece must have been aside, or hidden ever since the start. One that was seen to
        come too near is a fault of the zones.
        """
        unseen = ((self.aside(places) | np.logical_and.accumulate(self.hidden(places))) & recent).any(axis=0)
        return np.asarray(unseen & (speeds <= self.speed))

    def speeds(self, motions: Commands) -> Floats:
        """Return the most m/s of each point of the `edge` in some motions, or 0 if it never moves outward."""
        velocities = np.array([complex(x, y) + 1j * turn * self._arms for x, turn, y in product(*motions)])
        outward = (velocities * self._outward.conj()).real > GLIDING * abs(velocities)
        return np.asarray(abs(velocities).max(axis=0) * outward.any(axis=0))

    def fastest(self, motions: Commands, *, too_near: bool) -> float:
        """Return the most speed (m/s) at which it can meet a piece that is aside, or also `too_near`."""
        return float(
            self.speeds(motions)[(self.hidden if too_near else self.aside)(self._ring)].max(initial=0.0)
        )

    def swing(self, turn_rates: Range, *, too_near: bool) -> float:
        """Return the most speed (m/s) that some turn rates add to such a touch."""
        exposed = self._arms[(self.hidden if too_near else self.aside)(self._ring)]
        return float(abs(exposed).max(initial=0.0) * max(map(abs, turn_rates)))
