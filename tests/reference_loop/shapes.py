"""Circles and polygons. A polygon's corners have the shape (corners, 1), or (corners, places)."""

import numpy as np


def places_of(pairs):
    return np.array([complex(*pair) for pair in pairs])


def in_polygon(corners, places):
    """Whether a ray from each place toward +x crosses the outline an odd number of times."""
    offsets = corners - places
    following = np.concatenate([offsets[1:], offsets[:1]])
    above = following.imag >= 0
    to_the_left = offsets.real * following.imag > offsets.imag * following.real
    return np.logical_xor.reduce(((offsets.imag >= 0) != above) & (to_the_left == above))


def distance_to_polygon(corners, places):
    """Return the metres from each place to the outline, negative inside it."""
    edges, offsets = np.concatenate([corners[1:], corners[:1]]) - corners, places - corners
    along = (offsets * edges.conj()).real / (edges.real**2 + edges.imag**2 + 1e-18)
    misses = offsets - np.minimum(np.maximum(along, 0), 1) * edges
    distances = np.sqrt((misses.real**2 + misses.imag**2).min(axis=0))
    return np.where(in_polygon(corners, places), -distances, distances)


class Circle:
    def __init__(self, radius):
        self.radius = radius
        self.box = (-radius, radius, -radius, radius)

    def holds(self, places, runs):
        return abs(places) < self.radius

    def distance(self, places, runs):
        return abs(places) - self.radius


class Polygons:
    """Several polygons, of which each run has `chosen` one."""

    def __init__(self, polygons, runs):
        most = max(map(len, polygons))
        self._corners = np.array([np.pad(each, (0, most - len(each)), "edge") for each in polygons]).T
        self.chosen = np.zeros(runs, int)
        x, y = self._corners.real, self._corners.imag
        self.box = (x.min(), x.max(), y.min(), y.max())

    def holds(self, places, runs):
        return in_polygon(self._of(runs), places)

    def distance(self, places, runs):
        return distance_to_polygon(self._of(runs), places)

    def _of(self, runs):
        return self._corners if self._corners.shape[1] == 1 else self._corners.take(self.chosen[runs], axis=1)
