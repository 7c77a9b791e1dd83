"""The commands to test: the hardest of each band that a file's zones tell apart."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

from brakelab.common.errors import InputError
from brakelab.common.geometry import Twist
from brakelab.ros.nav2.settings import BandSettings
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.ros.nav2.zones import Shape
from brakelab.worlds.schema import Robot

NUDGE = 1e-3  # m/s or rad/s past the edge of a band
CREEP = 0.05  # m/s
MOST_CORNERS = 18_000  # each with its eight neighbours
TURNS_IN_A_DENT = 8
LONGEST_SLOWING = 6.0  # s of the smoother's ramp, by when the robot trails it steadily


class Motion(NamedTuple):
    """A command in m/s and rad/s. One that the robot is still slowing to has `before`, the one it left."""

    speed: float
    turn_rate: float
    before: tuple[float, float] | None = None

    @property
    def twist(self) -> Twist:
        """The command as Nav2 takes it."""
        return Twist(self.speed, 0.0, self.turn_rate)

    @property
    def side(self) -> int:
        """-1 if the robot turns to the right, or comes out of such a turn, and else 1."""
        return -1 if min(self.turn_rate, self.before[1] if self.before else 0) < 0 else 1

    @property
    def slows_in_arc(self) -> bool:
        """Whether the robot both drives and turns as it slows."""
        return bool(self.before and all(self.before))

    @property
    def kind(self) -> str:
        """One of straight, reverse, arc, spin and slowing."""
        if self.before:
            return "slowing"
        return (
            "spin"
            if not self.speed
            else "reverse"
            if self.speed < 0
            else "arc"
            if self.turn_rate
            else "straight"
        )

    def __str__(self) -> str:
        side = "left" if self.turn_rate > 0 else "right"
        way = "reverse" if self.speed < 0 else "ahead" if self.speed else f"spin {side}"
        value, unit = (abs(self.speed), "m/s") if self.speed else (abs(self.turn_rate), "rad/s")
        if self.before and self.slows_in_arc:
            return f"{Motion(*self[:2])}, slowing from {Motion(*self.before)}"
        if self.before:
            return f"{way}, slowing from {abs(sum(self.before)):.4g} to {value:.4g} {unit}"
        turning = f", {side} at {abs(self.turn_rate):.4g} rad/s" if self.speed and self.turn_rate else ""
        return f"{way} at {value:.4g} {unit}{turning}"


class Envelope(NamedTuple):
    """The signed limits of the commands: the smoother's, or the robot's where those are lower."""

    speeds: tuple[float, float]
    turn_rates: tuple[float, float]

    @classmethod
    def of(cls, setup: Nav2Setup, robot: Robot) -> "Envelope":
        """Combine a file's limits with a robot's."""
        low, high = setup.smoother.min_velocity, setup.smoother.max_velocity
        return cls(
            (max(low[0], -robot.top_reverse_speed), min(high[0], robot.max_speed)),
            (max(low[2], -robot.max_turn_rate), min(high[2], robot.max_turn_rate)),
        )


def as_fast_as_its_bands(setup: Nav2Setup) -> Nav2Setup:
    """Let a file with no smoother go as fast as its bands expect, since that may stand in another file."""
    bands, low, high = _bands(setup), setup.smoother.min_velocity, setup.smoother.max_velocity
    speeds = [low[0], high[0], *(edge for band in bands for edge in (band.linear_min, band.linear_max))]
    turns = [low[2], high[2], *(edge for band in bands for edge in (band.theta_min, band.theta_max))]
    limits = {
        "min_velocity": (min(speeds), low[1], min(turns)),
        "max_velocity": (max(speeds), high[1], max(turns)),
    }
    if setup.smoother_given or [*limits.values()] == [low, high]:
        return setup
    return replace(setup, smoother=setup.smoother.model_copy(update=limits))


def motions(setup: Nav2Setup, envelope: Envelope) -> list[Motion]:
    """Return the commands at the outer corners of every band, then those for slowing into a band."""
    bands = _bands(setup)
    edges = [edge for band in bands for edge in (band.linear_min, band.linear_max)]
    if any(zone.settings.holonomic for zone in setup.monitor.zones):
        edges += [-edge for edge in edges]
    dead = setup.smoother.deadband_velocity
    speeds = _values(edges, envelope.speeds, dead[0])
    turns = _values(
        (e for band in bands for e in (band.theta_min, band.theta_max)), envelope.turn_rates, dead[2]
    )

    if len(speeds) * len(turns) > MOST_CORNERS:
        raise InputError(f"The file's bands meet in over {MOST_CORNERS // 9:,} corners. Use fewer bands.")
    cells: dict[tuple[object, ...], list[Motion]] = defaultdict(list)
    for speed, turn in product(speeds, turns):
        if max(abs(speed), abs(turn)) > NUDGE * 1.01:
            shapes = _shapes(setup, Motion(speed, turn))
            for quarter in product(_sides(speed), _sides(turn)):
                cells[*quarter, *shapes].append(Motion(speed, turn))
    steady = {corner for cell in cells.values() for corner in _outer_corners(cell)}
    gentler = {
        part
        for each in steady
        for part in _gentler(each, setup)
        if _shapes(setup, part) == _shapes(setup, each)
    }
    if any(zone.settings.action_type == "approach" for zone in setup.monitor.zones):
        gentler.add(
            Motion(min(CREEP, envelope.speeds[1]), 0.0)
        )  # the slower, the nearer it lets the robot come
    steady |= {
        each
        for each in gentler
        if each.speed and _sent(each.speed, dead[0]) and _sent(each.turn_rate, dead[2])
    }
    ordered = sorted(
        steady, key=lambda each: (_KINDS.index(each.kind), -abs(each.speed), -abs(each.turn_rate), each)
    )
    hardest = {max(cell, key=lambda each: (abs(each.speed), abs(each.turn_rate))) for cell in cells.values()}
    slowing = (test for each in ordered for test in _slowing_to(each, setup, envelope))
    return ordered + [each for each in slowing if not each.slows_in_arc or Motion(*each[:2]) in hardest]


_KINDS = ("straight", "arc", "spin", "reverse")


def _bands(setup: Nav2Setup) -> list[BandSettings]:
    return [shape.band for zone in setup.monitor.zones for shape in zone.shapes if shape.band]


def _shapes(setup: Nav2Setup, motion: Motion) -> list[Shape | None]:
    return [zone.shape_for(motion.twist) for zone in setup.monitor.zones]


def _values(edges: Iterable[float], limits: tuple[float, float], deadband: float) -> list[float]:
    """Return the values on, and just either side of, each edge. A narrow band gets its middle instead."""
    low, high = limits
    lines = sorted(
        {low + 0.0, 0.0, high, *(e + 0.0 for e in (*edges, deadband, -deadband) if low < e < high)}
    )
    values = set(lines)
    for left, right in pairwise(lines):
        nudge = min(NUDGE, (right - left) / 2)
        values |= {left + nudge, right - nudge}
    return [value for value in sorted(values) if _sent(value, deadband)]


def _sent(value: float, deadband: float) -> bool:
    return not value or abs(value) >= deadband


def _gentler(motion: Motion, setup: Nav2Setup) -> list[Motion]:
    """Return the commands at half the speed and at half the turn, which a wide band must serve too.

    A dent in a zone may lie on any arc, so such a zone gets more turns.
    """
    parts = TURNS_IN_A_DENT if any(shape and shape.dented for shape in _shapes(setup, motion)) else 2
    turns = (motion.turn_rate * part / parts for part in range(1, parts))
    slower = [Motion(motion.speed / 2, motion.turn_rate)] * (abs(motion.speed / 2) >= CREEP * 2)
    return slower + [Motion(motion.speed, turn) for turn in turns if abs(turn) >= CREEP * 2]


def _sides(value: float) -> list[int]:
    return [side for side in (1, -1) if side * value >= 0]


def _outer_corners(cell: list[Motion]) -> set[Motion]:
    """Return the commands that no other outdoes in both speed and turn, the straightest and the tightest."""
    corners, sharpest = set(), -1.0
    for each in sorted(cell, key=lambda each: (-abs(each.speed), -abs(each.turn_rate))):
        if abs(each.turn_rate) > sharpest:
            corners.add(each)
            sharpest = abs(each.turn_rate)
    straightest = min(cell, key=lambda each: (abs(each.turn_rate), -abs(each.speed)))
    tightest = min(cell, key=lambda each: (abs(each.speed), -abs(each.turn_rate)))
    return corners | {straightest, tightest}


def _slowing_to(motion: Motion, setup: Nav2Setup, envelope: Envelope) -> list[Motion]:
    """Return the tests of slowing to a command: from the top speed, and out of the sharpest turn."""
    speed, turn = motion[:2]
    most_speed, _, most_turn = (-rate * LONGEST_SLOWING for rate in setup.smoother.max_decel)
    fastest = _towards(speed, envelope.speeds[speed > 0], most_speed) if speed else 0.0
    sharpest = [_towards(turn, limit, most_turn) for limit in envelope.turn_rates if limit * turn >= 0]
    starts = [(speed, each) for each in sharpest]
    if speed:
        starts.insert(0, (fastest, min(turn * fastest / speed, *sharpest, key=abs)))
    return [
        motion._replace(before=start)
        for start in dict.fromkeys(starts)
        if math.dist(start, motion[:2]) > NUDGE
    ]


def _towards(value: float, limit: float, most: float) -> float:
    return min(max(limit, value - most), value + most)
