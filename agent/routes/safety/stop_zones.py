"""The floor that a stop can sweep from any span of commands, and for how long it can do harm."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely

from brakelab.common.arrays import Floats
from brakelab.common.geometry import Points, Range, Twist, as_pairs, as_points
from brakelab.learning.sweeps.command_grid import STEERING
from brakelab.learning.sweeps.swept_areas import SweptAreas, polygon_around

# The steps of the commands, as shares of their limits. Finer ones allow more speed, and make more zones.
_EIGHTIETHS = (*range(4, 16, 2), *range(16, 32), *range(32, 48, 2), *range(48, 81, 4))
SPEED_SHARES = (0.015, 0.03, *(each / 80 for each in _EIGHTIETHS))
TURN_SHARES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)
ROUNDING = 1e-3  # of a limit, by which a measured speed or turn rate may pass a step
MOST_ZONES = 5000  # kept at once; more take memory, and fewer are built again more often
SLOWING = 0.1  # the logarithm of each fall in speed over which a stop is timed; less is tighter, and slower
DIRECTIONS = np.exp(1j * math.tau * np.arange(32) / 32)  # more measure gaps more closely, and take longer
Span = tuple[int, int]  # the first and the last of some steps
Box = tuple[Span, ...]  # a span for each part of a twist


class StopZone(NamedTuple):
    """A convex zone in the robot's frame, and the seconds until a robot that stops in it is harmless."""

    corners: Points
    reaches: Floats  # m in each of the `DIRECTIONS`
    seconds: float
    turned: float  # rad at most
    later: Floats  # the reaches of the part in which the robot can be once its brake may act


class StopZones:
    """Zones for a robot that drives on for `reaction_time` s, and is harmless from `harmless_speed` m/s down.

    Its brake does nothing before the first of the `delays` (s), and is fully on by the second. No zone goes
    beyond `reach` m, and the `longest` stop takes about so many seconds. Its true speed is at least
    `least_scale` times what it measures.
    """

    def __init__(
        self,
        areas: SweptAreas,
        body: Sequence[complex],
        reaction_time: float,
        delays: Range,
        harmless_speed: float,
        least_scale: float = 1.0,
    ) -> None:
        self._areas, self._body, self._reaction_time = areas, np.array(body), reaction_time
        self._delays, self.harmless_speed = delays, harmless_speed
        self._unbraked, self._least_scale = reaction_time + delays[0], min(least_scale, 1)
        self._steps = (_steps(areas.speeds, SPEED_SHARES), [0.0], _steps(areas.turn_rates, TURN_SHARES))
        self._radius = float(np.abs(body).max())
        everything = [(lines[0], lines[-1]) for lines in (areas.speeds, areas.turn_rates)]
        travel = float(np.hypot(*areas.poses(everything[0], everything[1], reaction_time).T[:2]).max())
        self.reach = travel + self._radius
        self.longest = reaction_time + 2 * travel / max(*map(abs, areas.speeds), 1e-3)
        self._cells: dict[Box, StopZone | None] = {}
        self._zones: dict[Box, StopZone | None] = {}
        self._lags: dict[Twist, float] = {}

    def holding(self, commands: Sequence[Twist]) -> StopZone | None:
        """Return the zone for these commands and all between them, or None if no stop is known."""
        box = tuple(map(_span, self._steps, zip(*commands, strict=True)))
        if box not in self._zones:
            if len(self._zones) > MOST_ZONES:
                self._zones.clear()
            self._zones[box] = self._zone(box)
        return self._zones[box]

    def shares(self, command: Twist) -> list[float]:
        """Return the rising shares, under 1, that scale a command to the steps of its largest part."""
        tops = (steps[-1] if part > 0 else steps[0] for part, steps in zip(command, self._steps, strict=True))
        usage = max(part / top if top else math.inf for part, top in zip(command, tops, strict=True) if part)
        return [share / usage for share in SPEED_SHARES if share < usage]

    def fastest_point(self, commands: Sequence[Twist]) -> float:
        """Return a bound on the speed (m/s) of any part of the body, at these commands and between them."""
        ahead, sideways, turn = (max(map(abs, parts)) for parts in zip(*commands, strict=True))
        return float(math.hypot(ahead, sideways) + turn * self._radius)

    def within_a_walk(self, zone: StopZone, speed: float) -> Floats:
        """Return the reaches of the floor from which someone at this speed can meet it while it does harm."""
        seconds = zone.seconds / self._least_scale
        return np.maximum(zone.reaches + speed * self._unbraked, zone.later + speed * seconds)

    def _zone(self, box: Box) -> StopZone | None:
        if any(
            first < 0 or last == len(steps) for (first, last), steps in zip(box, self._steps, strict=True)
        ):
            return None
        cells = [self._cell(each) for each in product(*map(_parts, box))]
        if len(known := [cell for cell in cells if cell]) < len(cells):
            return None
        corners, reaches, seconds, turns, _ = zip(*known, strict=True)
        hull = shapely.convex_hull(shapely.linestrings(as_pairs(np.concatenate(corners))))
        outline, turned = as_points(shapely.get_coordinates(hull)), max(turns)
        later = whole = np.max(reaches, axis=0)
        # Before it can brake, its tail has left this much floor, less what a turn can swing or slide back.
        way = self._steps[0][box[0][0]] * self._least_scale * self._unbraked
        if turned < 1 and (left := way * (1 - turned) - self._radius * turned * (1 + turned)) > 0:
            far = whole.max() + 1
            ahead = shapely.clip_by_rect(hull, self._body.real.min() + left, -far, far, far)
            later = reaches_of(as_points(shapely.get_coordinates(ahead))).max(axis=1)
        return StopZone(outline, whole, max(seconds), turned, later)

    def _cell(self, box: Box) -> StopZone | None:
        if box not in self._cells:
            ranges = [
                (steps[first], steps[last]) for (first, last), steps in zip(box, self._steps, strict=True)
            ]
            self._cells[box], hardest = None, Twist(*(max(ends, key=abs) for ends in ranges))
            if (poses := self._poses(ranges, self._reaction_time)) is not None:
                bulge = abs(hardest.velocity * hardest.turn) * self._reaction_time**2 / 8  # of the tick's arc
                corners = as_points(polygon_around(poses, self._body, bulge))
                seconds = self._reaction_time + self._time_to_harmless(hardest)
                reaches, turned = reaches_of(corners).max(axis=1), float(np.abs(poses[:, 2]).max())
                self._cells[box] = StopZone(corners, reaches, seconds, turned, reaches)
        return self._cells[box]

    def _poses(self, ranges: Sequence[Range], seconds: float) -> Floats | None:
        """Look up the poses of a drive and a stop, for a range of each part of a twist, if known."""
        speeds, _, turn_rates = ranges
        outline = np.transpose([*product(*ranges)])
        return self._areas.poses_from(outline, seconds) if self._areas.allows(speeds, turn_rates) else None

    def _time_to_harmless(self, command: Twist) -> float:
        """Return the most seconds from the order to stop until the robot is down to the harmless speed.

        Let B(u) be the way that a stop from the speed u takes after the latency. A robot that brakes through
        u has no more than that left, so integrating dt = dB/u by parts, from v down to h, gives
        t + B(h)/h ≤ B(v)/v + ∫ B(u)/u² du. Once it is fully on, a brake grows no stronger as the robot slows,
        so B(h)/h ≥ t·h / 2(v − h). The result is exact for a steady brake, and holds for one that weakens.
        """
        share = self.harmless_speed / max(self.fastest_point([command]), self.harmless_speed)  # h/v
        count, (latency, fully_on) = max(math.ceil(-math.log(share) / SLOWING), 1), self._delays
        lags = [
            max(self._lag(command.scaled(share ** (step / count))) - latency, 0.0) for step in range(count)
        ]
        most = lags[0] - math.log(share) * sum(lags) / count
        return min(latency + most, fully_on + most * 2 * (1 - share) / (2 - share))

    def _lag(self, command: Twist) -> float:
        """Return the seconds of driving that a stop amounts to, in its travel or else in its turn."""
        spans = map(_span, self._steps, zip(command))
        command = Twist(
            *(
                max((steps[at] for at in span), key=abs)
                for span, steps in zip(spans, self._steps, strict=True)
            )
        )
        if command not in self._lags:
            self._lags[command] = math.inf
            if (poses := self._poses([(part, part) for part in command], 0.0)) is not None:
                turned = np.abs(poses[:, 2]).max()
                way = np.hypot(*poses.T[:2]).max() / np.sinc(min(turned, math.pi) / math.tau)  # of an arc
                turn_rate = command.turn and max(abs(command.turn), STEERING)  # gentler ones share its area
                self._lags[command] = max(
                    way / (abs(command.velocity) or math.inf), turned / (turn_rate or math.inf)
                )
        return self._lags[command]


def reaches_of(points: Points) -> Floats:
    """Return a row for each of the `DIRECTIONS`, of how far (m) each point lies that way."""
    return as_pairs(DIRECTIONS) @ as_pairs(points).T


def _steps(lines: Sequence[float], shares: Sequence[float]) -> list[float]:
    return sorted({0.0, *(float(end * share) for end in (lines[0], lines[-1]) for share in shares)})


def _span(steps: list[float], values: Sequence[float]) -> Span:
    """Return the indices of the steps just below and above the values: -1 or the length, if beyond them."""
    slack = ROUNDING * max(steps[-1], -steps[0], 1e-3)
    first, last = bisect_right(steps, min(values) + slack) - 1, bisect_left(steps, max(values) - slack)
    return min(first, last), max(first, last)


def _parts(span: Span) -> list[Span]:
    return [(step, step + 1) for step in range(*span)] or [span]
