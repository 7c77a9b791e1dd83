"""A fan of beams, and how far each one gets."""

import math

import numpy as np

from brakelab.common.arrays import Floats, Integers
from brakelab.common.geometry import Points

SEAM = 1e-9  # rad by which things overlap, so that no beam slips through the joint of two walls
MANY = 200  # bearings, whose beams are quicker to work out than to look up


class Fan:
    """A lidar's beams, from right to left. Things are given in its own frame, with x along its heading.

    Each thing is tested only against the beams that point at it, so the cost follows the number of hits.
    """

    def __init__(self, count: int, degrees: float) -> None:
        view, self.all_round = math.radians(degrees), degrees == 360
        self.step = view / (count if self.all_round else max(count - 1, 1))  # rad between beams
        middle = count // 2 if self.all_round else (count - 1) / 2
        self.angles = (np.arange(count) - middle) * self.step
        self.directions = np.exp(1j * self.angles)
        self._three_turns = (self.angles + math.tau * np.arange(-1, 2)[:, None]).ravel()
        self._beam_at = np.tile(np.arange(count), 3)

    def cast(self, wall_ends: Points, centres: Points, radii: Floats) -> Floats:
        """Return the metres along each beam to the first wall or disc, or inf."""
        ranges = np.full(len(self.angles), np.inf)
        if len(wall_ends):
            np.minimum.at(ranges, *self.crossings(wall_ends[:, 0], wall_ends[:, 1])[1:])
        if len(centres):
            np.minimum.at(ranges, *self._to_discs(centres, radii))
        return ranges

    def crossings(self, first: Points, second: Points) -> tuple[Integers, Integers, Floats]:
        """Return each wall between these ends, a beam that meets it, and the metres along that beam."""
        between = second * first.conj()
        half = 0.5 * np.arctan2(between.imag, between.real)
        wall, beam = self._pointing_at(np.arctan2(first.imag, first.real) + half, np.abs(half) + SEAM)
        across = np.abs(((second - first)[wall] * self.directions[beam].conj()).imag)
        if across.min(initial=1.0) > SEAM:
            return wall, beam, np.abs(between.imag)[wall] / across
        nearer_end = np.minimum(np.abs(first), np.abs(second))[wall]  # where a wall seen edge-on is met
        return wall, beam, np.divide(np.abs(between.imag)[wall], across, out=nearer_end, where=across > SEAM)

    def _to_discs(self, centres: Points, radii: Floats) -> tuple[Integers, Floats]:
        distances = np.abs(centres)
        half = np.where(distances > radii, np.arcsin(radii / np.maximum(distances, radii)), math.pi)
        disc, beam = self._pointing_at(np.arctan2(centres.imag, centres.real), half)
        seen = centres[disc] * self.directions[beam].conj()
        depth = np.sqrt(np.maximum(radii[disc] ** 2 - seen.imag**2, 0.0))
        return beam, np.maximum(seen.real - depth, 0.0)

    def _pointing_at(self, bearings: Floats, half_widths: Floats) -> tuple[Integers, Integers]:
        """Return every pair of a thing and a beam that lies within its bearings."""
        low = self._beams_before(bearings - half_widths)
        counts = self._beams_before(bearings + half_widths) - low
        things = np.arange(len(low)).repeat(counts)
        return things, self._beam_at[np.arange(len(things)) + (low + counts - counts.cumsum())[things]]

    def _beams_before(self, bearings: Floats) -> Integers:
        """Return how many beams of the three turns lie to the right of each bearing."""
        if len(bearings) < MANY:
            return np.asarray(self._three_turns.searchsorted(bearings))
        steps, count = (bearings - self._three_turns[0]) / self.step, len(self.angles)
        if not self.all_round:
            turns = np.floor(steps * (self.step / math.tau))
            steps = turns * count + np.minimum(steps - turns * (math.tau / self.step), count)
        return np.asarray(np.ceil(steps).clip(0, 3 * count), np.intp)
