"""Nav2's velocity smoother in open loop, and its collision monitor, for a robot that cannot move sideways."""

import json
from itertools import pairwise

import numpy as np

from reference_loop.shapes import Circle, Polygons, places_of

SMOOTHER_DEFAULTS = {
    "smoothing_frequency": 20.0,
    "scale_velocities": False,
    "max_velocity": [0.5, 0.0, 2.5],
    "min_velocity": [-0.5, 0.0, -2.5],
    "max_accel": [2.5, 0.0, 3.2],
    "max_decel": [-2.5, 0.0, -3.2],
}


class Smoother:
    def __init__(self, settings, runs):
        settings = SMOOTHER_DEFAULTS | settings
        self.period, self._scales = 1 / settings["smoothing_frequency"], settings["scale_velocities"]
        self.low, self.high, self.accel, self._decel = (
            np.array(settings[key])[::2, None]
            for key in ("min_velocity", "max_velocity", "max_accel", "max_decel")
        )
        self._last = np.zeros((2, runs))

    def tick(self, command):
        command, last = np.clip(command, self.low, self.high), self._last
        grows = (abs(command) >= abs(last)) & (command * last >= 0)
        most, change = np.where(grows, self.accel, -self._decel) * self.period, command - last
        if self._scales:
            change = change / np.maximum((abs(change) / most).max(axis=0), 1)
        # Adding the last change could miss the command by a rounding, and so miss a band that ends there.
        arrives = (abs(command - last) <= most) & (change == command - last)
        self._last = np.where(arrives, command, last + np.clip(change, -most, most))
        return self._last


class Zone:
    def __init__(self, settings, runs):
        self.settings, self.action = settings, settings["action_type"]
        self._bands = [settings[name] for name in settings.get("velocity_polygons", [])]
        if settings["type"] == "circle":
            self._shape = Circle(settings["radius"])
        else:
            corners = [places_of(json.loads(each["points"])) for each in self._bands or [settings]]
            self._shape = Polygons(corners, runs)
        self._has_shape, self._hits = np.full(runs, not self._bands), np.zeros(runs, int)

    def ratio(self, command, scans, looked_at):
        """Return the share of the command that it lets pass. Runs not `looked_at` keep their state."""
        settings, (speed, turn) = self.settings, command
        scans = [scans[name] for name in settings.get("sources_names", scans)]
        for index, band in reversed(list(enumerate(self._bands))):  # so that the first match wins
            matches = looked_at & (band["linear_min"] <= speed) & (speed <= band["linear_max"])
            matches &= (band["theta_min"] <= turn) & (turn <= band["theta_max"])
            self._shape.chosen[matches], self._has_shape[matches] = index, True
        if self.action == "approach":
            return self._approach(command, scans)
        still = np.zeros((1, len(speed)), complex)
        hit = self._first_hit(scans, still, still + 1) == 0
        self._hits = np.where(looked_at, (self._hits + 1) * hit, self._hits)
        if self.action == "limit":
            excess = np.maximum(abs(speed) / settings["linear_limit"], abs(turn) / settings["angular_limit"])
            ratio = 1 / np.maximum(excess, 1)
        else:
            ratio = settings["slowdown_ratio"] if self.action == "slowdown" else 0.0
        return np.where(self._hits >= settings.get("trigger_consecutive_points", 1), ratio, 1.0)

    def _approach(self, command, scans):
        horizon, step = self.settings["time_before_collision"], self.settings["simulation_time_step"]
        times = [0.0]
        while times[-1] + step <= horizon:  # summed as Nav2 does, since rounding decides on the last step
            times.append(times[-1] + step)
        turns = np.ones((len(times) + 1, command.shape[1]), complex)
        turns[1:] = np.exp(1j * step * command[1])
        turns = turns.cumprod(axis=0)
        places = step * command[0] * (turns.cumsum(axis=0) - turns)
        return np.array([0.0, *times, horizon])[self._first_hit(scans, places, turns.conj())] / horizon

    def _first_hit(self, scans, places, unturns):
        """Return the first pose (row) at which each run's zone holds `min_points`, or one past the last."""
        (poses, width), shape = places.shape, self._shape
        counts, doubts = np.zeros(places.size, int), []

        def first():
            hit = (counts.reshape(poses, width) >= self.settings["min_points"]) & self._has_shape
            return np.where(hit.any(axis=0), hit.argmax(axis=0), poses)

        for scan in scans:
            centres = ((scan.centre - places) * unturns).ravel()
            rear, front, right, left = np.add(shape.box, scan.spread * np.array([-1, 1, -1, 1]))
            x, y = centres.real, centres.imag
            near = np.flatnonzero((rear <= x) & (x <= front) & (right <= y) & (y <= left))
            runs = near % width
            distances = shape.distance(centres[near], runs)
            whole = (distances < -scan.spread) & scan.complete[runs]
            counts[near[whole]] += scan.hits[runs[whole]]
            doubts.append(near[~whole & (distances <= scan.spread)])
        # Single points take most of the time, so they are found only where they could bring the hit forward.
        for start, end in pairwise([0, 1, 4, 10, poses] if poses > 10 else [0, poses]):
            for scan, doubtful in zip(scans, doubts, strict=True):
                rows = doubtful // width
                cells = doubtful[(start <= rows) & (rows < np.minimum(end, first())[doubtful % width])]
                owners, points = scan.points(cells % width)
                cells = cells[owners]
                inside = shape.holds((points - places.ravel()[cells]) * unturns.ravel()[cells], cells % width)
                counts += np.bincount(cells[inside], minlength=places.size)
        return first()


class Monitor:
    def __init__(self, settings, runs):
        self._zones = [Zone(settings[name], runs) for name in settings["polygons"]]

    def tick(self, command, scans):
        """Return the command for the base. `scans` holds the latest of each source, by its name."""
        least, going = np.ones(command.shape[1]), np.ones(command.shape[1], bool)
        for zone in self._zones:
            ratio = zone.ratio(command, scans, going)
            least = np.minimum(least, ratio)
            if zone.action == "stop":
                going = going & (ratio > 0)
        return command * least
