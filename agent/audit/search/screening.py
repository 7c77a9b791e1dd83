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
from brakelab.agent.audit.sight import PIECE_RADIUS
from brakelab.common.arrays import Floats, Integers
from brakelab.common.geometry import Points, Twist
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
    """Many robots under one file. Their commands and twists have the three parts along the first axis."""

    def __init__(self, argument: Argument) -> None:
        self._argument, self._smoother = argument, argument.setup.smoother
        self._base = replace(argument.response, reverses_slowly=False)
        self.step = argument.setup.period * math.ceil(SHORTEST_STEP / argument.setup.period - 1e-9)
        self._zones = [zone for zone in argument.setup.monitor.zones if zone.settings.action_type != "none"]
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

    def drive(self, wanted: Floats, pieces: Points | None) -> tuple[Points, Floats]:
        """Return the places and headings after each step. `wanted` has an array of commands for each step."""
        count, base, (low, high) = wanted.shape[2], self._base, self._base.limits.box.T[..., None]
        smoothed, true, state = np.zeros((3, 3, count))  # its state is what `_follow` makes the twist of
        places, headings = [place := np.zeros(count, complex)], [heading := np.zeros(count)]
        late, part = divmod((base.latency + base.rise_time / 2) / self.step, 1)
        sent = deque([smoothed] * (int(late) + 2), int(late) + 2)
        memory = {zone: (np.full(count, -1), np.zeros(count)) for zone in self._zones}
        for commands in wanted:
            smoothed = self._smoothed(commands, smoothed if self._smoother.feedback == "OPEN_LOOP" else true)
            scans = {} if pieces is None else dict(self._scans(places, headings, pieces))
            passed = smoothed * (self._share(smoothed, scans, memory) if scans else 1)
            sent.append(passed.clip(low, high) * [[base.overspeed], [base.overspeed], [1]])
            for index, seconds in enumerate(self.step * np.array([part, 1 - part]) + 1e-9):
                before, (state, true) = true, self._follow(state, list(sent)[index:], seconds)
                ahead, sideways, turned = (before + true) / 2 * seconds
                sideways += turned * (base.steering.offset if base.steering else 0.0)
                place = place + (ahead + 1j * sideways) * np.exp(1j * (heading + turned / 2))
                heading = heading + turned
            places.append(place)
            headings.append(heading)
        return np.array(places), np.array(headings)

    def _follow(self, state: Floats, waiting: list[Floats], seconds: float) -> tuple[Floats, Floats]:
        """Return the next state and its twist. A steered robot's is its traction, 0 and its angle."""
        base, scale = self._base, self._base.scale[:, None]
        goal = waiting[0] if base.side_lever else _goal(state[0], waiting)
        if not base.steering:
            return (state := base.toward(state * scale, goal * scale, seconds) / scale), state
        traction, _ = base.steering.controls(goal[0], goal[2])
        angle, most = (
            base.steering.controls(*waiting[0][::2])[1],
            self._argument.simulator.body.steering_rate * seconds,
        )
        angle = state[2] + (angle - state[2]).clip(-most, most) * (traction != 0)
        traction = base.toward(state * [[1], [0], [0]], traction * np.array([[1], [0], [0]]), seconds)[0]
        return np.array([traction, state[1], angle]), base.steering.twists(traction, angle)

    def _smoothed(self, goal: Floats, now: Floats) -> Floats:
        settings, gains, change = self._smoother, (abs(goal) >= abs(now)) & (goal * now >= 0), goal - now
        most = abs(np.where(gains.T, settings.max_accel, settings.max_decel).T) * self.step
        if settings.scale_velocities:
            change /= np.divide(abs(change), most, out=np.ones_like(most), where=most > 0).max(
                axis=0, initial=1
            )
        return np.asarray(now + change.clip(-most, most))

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

    def _share(self, commands: Floats, scans: dict[str, Rays], memory: Memory) -> Floats:
        """Return the share of each command that the monitor passes on."""
        shares = np.ones(commands.shape[1])
        for zone, (chosen, streak) in memory.items():
            np.copyto(chosen, numbers := zone.shape_numbers(commands), where=numbers >= 0)
            left = self._time_left(
                zone, chosen, commands, [scans[name] for name in zone.sources if name in scans]
            )
            if zone.settings.action_type != "approach":
                streak[:] = (streak + self.step / self._argument.setup.period) * (left < 1)
                left = np.where(streak >= zone.trigger - 1e-6, _held(zone, commands), 1)
            shares = np.minimum(shares, left)
        return shares

    def _time_left(self, zone: Zone, chosen: Integers, commands: Floats, scans: list[Rays]) -> Floats:
        """Return the share of its look ahead before a zone holds enough points, or 1 if it never does."""
        ahead = zone.settings.time_before_collision
        step = max(zone.settings.simulation_time_step, ahead / MOST_LOOKS)
        looks = np.arange(int(ahead / step + 1e-9) + 2 if zone.settings.action_type == "approach" else 1)
        turns = np.exp(1j * commands[2, :, None] * step * looks)
        places = (commands[0] + 1j * commands[1])[:, None] * step * (turns.cumsum(axis=1) - turns)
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


def _goal(speeds: Floats, waiting: list[Floats]) -> Floats:
    """Return what a `Drive` heads for: it gains no speed beyond a later command, and stops to reverse."""
    (ahead, sideways, turn), way = waiting[0], np.sign(waiting[0][0])
    ceiling = np.min([way * each[0] for each in waiting], axis=0)
    ahead = way * np.minimum(abs(ahead), np.maximum(ceiling, way * speeds).clip(0))
    return np.where(way * speeds < -1e-3, 0, [ahead, sideways, turn])


def _held(zone: Zone, commands: Floats) -> Floats:
    """Return the share of each command that a zone leaves while it holds enough points."""
    if zone.settings.action_type == "limit":
        limits = np.maximum([[zone.settings.linear_limit], [zone.settings.angular_limit]], 1e-9)
        return np.asarray(1 / ([np.hypot(*commands[:2]), abs(commands[2])] / limits).max(axis=0, initial=1))
    return np.full(commands.shape[1], zone.held(Twist(1.0)).ahead)
