"""What a lidar without noise sees of one round post."""

import numpy as np

POST_RADIUS = 0.035  # m


class Scan:
    """One scan in each run. Its points lie within `spread` of `centre`, in the frame of the monitor's zones.

    `post` is in the robot's frame at the scan. `turn` and `shift` carry a place from there into the zones'.
    """

    def __init__(self, lidar, post, turn=1.0, shift=0.0):
        self._bias, (self._nearest, self._farthest) = lidar.get("range_bias", 0.0), lidar["range"]
        self.centre, self.spread = post * turn + shift, POST_RADIUS + abs(self._bias)
        offset = post - complex(*lidar["position"])
        self._distance = np.maximum(abs(offset), POST_RADIUS)
        self._toward = offset / self._distance * turn
        self._bearing = np.angle(offset * np.exp(-1j * np.radians(lidar["heading"])))
        self._beams, view = lidar["beams"], np.radians(lidar["field_of_view"])
        all_round = lidar["field_of_view"] == 360
        self._step = view / (self._beams if all_round else self._beams - 1)
        self._middle = self._beams // 2 if all_round else (self._beams - 1) / 2
        half = np.arcsin(POST_RADIUS / self._distance)
        first = np.ceil((self._bearing - half) / self._step + self._middle)
        last = np.floor((self._bearing + half) / self._step + self._middle)
        if not all_round:
            first, last = np.maximum(first, 0), np.minimum(last, self._beams - 1)
        self._first, self.hits = first, np.maximum(last - first + 1, 0).astype(int)
        # Where no beam's reading can be out of range, each hit is a point.
        nearest, farthest = self._distance - self.spread, self._distance + self.spread
        self.complete = (nearest >= self._nearest) & (farthest <= self._farthest)

    def points(self, runs):
        """Return the points of these runs in one row, after the index into `runs` that each belongs to."""
        hits = self.hits[runs]
        owners = np.repeat(np.arange(len(runs)), hits)
        run = runs[owners]
        beams = self._first[run] + np.arange(len(owners)) - (np.cumsum(hits) - hits)[owners]
        directions = np.exp(1j * ((beams - self._middle) * self._step - self._bearing[run]))
        distance = self._distance[run]
        half_chord = np.sqrt(np.maximum(POST_RADIUS**2 - (distance * directions.imag) ** 2, 0))
        true = distance * directions.real - half_chord
        kept = (true + min(self._bias, 0) >= self._nearest) & (true + max(self._bias, 0) <= self._farthest)
        points = self.centre[run] + ((true + self._bias) * directions - distance) * self._toward[run]
        return owners[kept], points[kept]
