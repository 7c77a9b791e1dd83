"""A rough model of the closed loop, which drives hundreds of runs at once to tell the search where to look.

It decides nothing. Only a run on the closed loop can fail a file.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from brakelab.agent.audit.argument import Argument
from brakelab.agent.audit.cells import BandGrid
from brakelab.agent.audit.sight import PIECE_RADIUS
from brakelab.common.arrays import Floats, Integers
from brakelab.common.geometry import Points, Twist, as_pairs, as_points
from brakelab.ros.nav2.reachable import SHORTEST_STEP
from brakelab.ros.nav2.zones import Zone
from brakelab.sim.sensors.source import RAYS

MOST_RAYS = 9  # across a piece, which is about as fine as the closed loop's
MOST_LOOKS = 24  # ahead, by an approach zone. One that has more steps takes longer ones here
NEAR, CELLS = 0.3, 160  # m around the body in which gaps are mapped, and the map's cells each way


Memory = dict[Zone, tuple[Integers, Floats]]  # in each run, a zone's shape and its hits in a row


class Rays(NamedTuple):
    """A row of `points` on each piece, NaN where unseen, and the `beams` that one of them stands for."""

    points: Points
    beams: Floats


class Screening:
    """Many robots under one file. Their commands and twists are points: speed + j × turn rate."""

    def __init__(self, argument: Argument) -> None:
        self._argument, self._smoother = argument, argument.setup.smoother
        self._base = replace(argument.response, reverses_slowly=False)
        self.step = argument.setup.period * math.ceil(SHORTEST_STEP / argument.setup.period - 1e-9)
        self._zones = [zone for zone in argument.setup.monitor.zones if zone.settings.action_type != "none"]
        self._grid = BandGrid(argument.setup, self._zones)
        self._shapes = {zone: self._grid.shape_numbers(zone) for zone in self._zones}
        left, low, right, high = argument.body.buffer(NEAR).bounds
        self._corner, self._cell = complex(left, low), complex(right - left, high - low) / (CELLS - 1)
        xs, ys = np.meshgrid(np.linspace(left, right, CELLS), np.linspace(low, high, CELLS), indexing="ij")
        inside = shapely.contains_xy(argument.body, xs, ys)
        self._gaps = shapely.distance(argument.body.boundary, shapely.points(xs, ys)) * (1 - 2 * inside)

    def gaps(self, places: Points) -> Floats:
        """Return how far (m) pieces stand from the body, up to `NEAR`. It is negative if they overlap."""
        from scipy.ndimage import map_coordinates

        offsets = places - self._corner
        cells = [offsets.real / self._cell.real, offsets.imag / self._cell.imag]
        return np.asarray(map_coordinates(self._gaps, cells, order=1, cval=NEAR) - PIECE_RADIUS)

    def drive(self, wanted: Points, pieces: Points | None) -> tuple[Points, Floats]:
        """Return the places and headings after each step. `wanted` has a row of commands for each step."""
        count, base, (speeds, turns) = wanted.shape[1], self._base, self._base.limits
        smoothed, twist, place = np.zeros((3, count), complex)
        places, headings = [place], [heading := np.zeros(count)]
        late, part = divmod((base.latency + base.rise_time / 2) / self.step, 1)
        sent = deque([twist] * (int(late) + 2), int(late) + 2)
        memory = {zone: (np.full(count, -1), np.zeros(count)) for zone in self._zones}
        for commands in wanted:
            true = twist.real + 1j * twist.imag / base.lever
            smoothed = self._smoothed(commands, smoothed if self._smoother.feedback == "OPEN_LOOP" else true)
            scans = {} if pieces is None else dict(self._scans(places, headings, pieces))
            passed = smoothed * (self._share(smoothed, scans, memory) if scans else 1)
            speed, turn = passed.real.clip(*speeds), passed.imag.clip(*turns)
            sent.append(speed * base.overspeed + 1j * turn * base.lever)
            for index, seconds in enumerate(self.step * np.array([part, 1 - part]) + 1e-9):
                before, twist = twist, base.toward(twist, _goal(twist, list(sent)[index:]), seconds)
                moved = (before + twist) / 2 * seconds
                place = place + moved.real * np.exp(1j * (heading + moved.imag / base.lever / 2))
                heading = heading + moved.imag / base.lever
            places.append(place)
            headings.append(heading)
        return np.array(places), np.array(headings)

    def _smoothed(self, wanted: Points, current: Points) -> Points:
        settings, goal, now = self._smoother, as_pairs(wanted), as_pairs(current)
        gains, change = (abs(goal) >= abs(now)) & (goal * now >= 0), goal - now
        most = abs(np.where(gains, settings.max_accel[::2], settings.max_decel[::2])) * self.step
        if settings.scale_velocities:
            steps = np.divide(abs(change), most, out=np.ones_like(most), where=most > 0)
            change /= steps.max(axis=1, initial=1, keepdims=True)
        return as_points(now + change.clip(-most, most))

    def _scans(
        self, places: list[Points], headings: list[Floats], pieces: Points
    ) -> Iterator[tuple[str, Rays]]:
        """Yield what each source's oldest scan shows of the pieces, as the monitor has it."""
        monitor, now = self._argument.setup.monitor, len(places) - 1
        for name, feed in self._argument.sight.feeds.items():
            tick, part = divmod(max(now - feed.age / self.step, 0), 1)
            first, second = int(tick), min(int(tick) + 1, now)
            place, heading = (
                each[first] + part * (each[second] - each[first]) for each in (places, headings)
            )
            centres = (pieces - place) * np.exp(-1j * heading)
            points = feed.bounds.rays(centres, PIECE_RADIUS, MOST_RAYS)[1]
            width = 2 * PIECE_RADIUS / abs(centres - feed.source.mount).clip(PIECE_RADIUS)
            beams = np.minimum(width / (MOST_RAYS - 1), _widest_angle(points - feed.source.mount))
            beams = np.maximum(beams / feed.source.spacing, 1 / RAYS)
            if monitor.settings.base_shift_correction:
                shift = (place - places[now]) * np.exp(-1j * headings[now]) / (1 + feed.odometry_error)
                points = points * np.exp(1j * (heading - headings[now]))[:, None] + shift[:, None]
            yield name, Rays(np.where(monitor.kept(name, points) & (not feed.blind), points, np.nan), beams)

    def _share(self, commands: Points, scans: dict[str, Rays], memory: Memory) -> Floats:
        """Return the share of each command that the monitor passes on."""
        shares, cells = np.ones(len(commands)), self._grid.cells(commands)
        for zone, (chosen, streak) in memory.items():
            np.copyto(chosen, self._shapes[zone][cells], where=self._shapes[zone][cells] >= 0)
            left = self._time_left(
                zone, chosen, commands, [scans[name] for name in zone.sources if name in scans]
            )
            if zone.settings.action_type != "approach":
                streak[:] = (streak + self.step / self._argument.setup.period) * (left < 1)
                left = np.where(streak >= zone.trigger - 1e-6, _held(zone, commands), 1)
            shares = np.minimum(shares, left)
        return shares

    def _time_left(self, zone: Zone, chosen: Integers, commands: Points, scans: list[Rays]) -> Floats:
        """Return the share of its look ahead before a zone holds enough points, or 1 if it never does."""
        ahead = zone.settings.time_before_collision
        step = max(zone.settings.simulation_time_step, ahead / MOST_LOOKS)
        looks = np.arange(int(ahead / step + 1e-9) + 2 if zone.settings.action_type == "approach" else 1)
        turns = np.exp(1j * commands.imag[:, None] * step * looks)
        places = commands.real[:, None] * step * (turns.cumsum(axis=1) - turns)
        beams, needed = np.zeros(turns.shape), self._argument.sight.beams_for(zone.min_points)
        outlines = np.array([*(shape.outline for shape in zone.shapes), None])[chosen]  # none for -1
        bounds = shapely.bounds(outlines) + 2 * PIECE_RADIUS * np.array([-1, -1, 1, 1])
        left, low, right, high = bounds.T[..., None]
        for number, (points, each) in enumerate(scans):
            # One ray that is seen rules out most looks. Those after a hit do not matter.
            first = (np.fmax.reduce(points, axis=1)[:, None] - places) * turns.conj()
            near = (left < first.real) & (first.real < right) & (low < first.imag) & (first.imag < high)
            rank = near.cumsum(axis=1)
            for some in [rank <= 3, rank > 3][: len(looks)]:
                run, look = np.nonzero(near & some & ((beams >= needed).cumsum(axis=1) == 0))
                seen = (points[run] - places[run, look, None]) * turns[run, look, None].conj()
                if zone.shapes[0].corners:
                    inside = shapely.contains_xy(outlines[run, None], seen.real, seen.imag)
                else:
                    inside = zone.shapes[0].holds(seen)
                rays = inside.sum(axis=1) - inside[:, [0, -1]].sum(axis=1) / 2 * (each[run] > 1 / RAYS)
                # As on the closed loop, parts of a beam from two sources make no whole one.
                beams[run, look] += (rays * np.minimum(each[run], 0.9 * needed) - bool(number)).clip(0)
        hits = beams >= needed
        return np.where(hits.any(axis=1), (hits.argmax(axis=1) - 1).clip(0) * step / ahead, 1.0)


def _widest_angle(rays: Points) -> Floats:
    """Return the most rad between neighbours in each row. Those on a partly hidden piece lie closer."""
    return np.asarray(np.fmax.reduce(abs(np.angle(rays[:, 1:] * rays[:, :-1].conj())), axis=1, initial=0))


def _goal(twists: Points, waiting: list[Points]) -> Points:
    """Return what a `Drive` heads for: it gains no speed beyond a later command, and stops to reverse."""
    goal, way = waiting[0], np.sign(waiting[0].real)
    ceiling = np.min([way * each.real for each in waiting], axis=0)
    speed = way * np.minimum(abs(goal.real), np.maximum(ceiling, way * twists.real).clip(0))
    return np.where(way * twists.real < -1e-3, 0, speed + 1j * goal.imag)


def _held(zone: Zone, commands: Points) -> Floats:
    """Return the share of each command that a zone leaves while it holds enough points."""
    if zone.settings.action_type == "limit":
        limits = np.maximum([zone.settings.linear_limit, zone.settings.angular_limit], 1e-9)
        return np.asarray(1 / (abs(as_pairs(commands)) / limits).max(axis=1, initial=1))
    return np.full(len(commands), zone.held(Twist(1.0)).ahead)
