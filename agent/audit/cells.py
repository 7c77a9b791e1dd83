"""The commands that a file allows, divided into cells in which the same stop zones are in force."""

from dataclasses import dataclass, replace

import numpy as np

from brakelab.common.arrays import Integers
from brakelab.common.errors import InputError
from brakelab.common.geometry import Points, Range, Twist
from brakelab.ros.controllers import BaseController
from brakelab.ros.nav2.reachable import Commands
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.ros.nav2.zones import Shape, Zone
from brakelab.worlds.schema import MAX_SPEED, MAX_TURN_RATE

MOST_CORNERS = 2000  # at which bands meet. Each takes a look through all the bands
GENTLE = 0.1  # m/s or rad/s: a cell within that is called a spin, or straight


@dataclass(frozen=True, eq=False)
class Cell:
    """A box around some `commands`, and the shape that each stop zone has for them, if a band covers them."""

    commands: Commands
    shapes: dict[Zone, Shape | None]

    @property
    def hardest(self) -> Twist:
        """The fastest speed, with the sharpest turn."""
        speed, turn_rate = (max(each[::-1], key=abs) for each in self.commands)
        return Twist(speed, 0.0, turn_rate)

    @property
    def kind(self) -> str:
        """One of straight, arc, spin and reverse."""
        speed, _, turn_rate = self.hardest
        return (
            "reverse"
            if speed < 0
            else "straight"
            if abs(turn_rate) <= GENTLE
            else "spin"
            if speed < GENTLE
            else "arc"
        )

    def holds(self, command: Twist) -> bool:
        """Whether a command is one of its own."""
        (slowest, fastest), (right, left) = self.commands
        boxed = slowest <= command.ahead <= fastest and right <= command.turn <= left
        return boxed and all(zone.shape_for(command) is shape for zone, shape in self.shapes.items())

    def __str__(self) -> str:
        speeds, turn_rates = self.commands
        way = "in reverse" if speeds[0] < 0 else "ahead"
        parts = [f"{way} at {_span(sorted(map(abs, speeds)))} m/s"] * any(speeds)
        return ", ".join(parts + [f"turning at {_span(turn_rates)} rad/s"] * any(turn_rates))


def limits_of(setup: Nav2Setup) -> Commands:
    """Return all the commands that the smoother lets through, as far as any robot could follow them."""
    low, high = setup.smoother.min_velocity, setup.smoother.max_velocity
    return Commands(
        (max(low[0], -MAX_SPEED), min(high[0], MAX_SPEED)),
        (max(low[2], -MAX_TURN_RATE), min(high[2], MAX_TURN_RATE)),
    )


def with_all_commands(setup: Nav2Setup, base: BaseController | None) -> Nav2Setup:
    """Let files with no smoother go as fast as their controller asks, or else as bands and base allow."""
    if setup.smoother_given:
        return setup
    if setup.controller:
        return replace(setup, smoother=setup.controller)
    stated = _edges(setup.monitor.zones)
    for edges, own in zip(stated, (base.speeds, base.turn_rates) if base else (), strict=False):
        edges += own
    # An edge beyond any robot's motion is only a way to write that the band has none.
    speeds, turns = (
        [*limits, *(edge for edge in own if abs(edge) < most)]
        for own, limits, most in zip(stated, limits_of(setup), (MAX_SPEED, MAX_TURN_RATE), strict=True)
    )
    limits = {"min_velocity": (min(speeds), 0.0, min(turns)), "max_velocity": (max(speeds), 0.0, max(turns))}
    return replace(setup, smoother=setup.smoother.model_copy(update=limits))


class BandGrid:
    """All commands, cut at the edges of some zones' bands. Each edge is a row or a column by itself."""

    def __init__(self, setup: Nav2Setup, zones: list[Zone]) -> None:
        self.speeds, self.turns = map(_pieces, _edges(zones), limits_of(setup))
        if len(self.speeds) * len(self.turns) > 4 * MOST_CORNERS:
            raise InputError(f"The file's bands meet in over {MOST_CORNERS:,} corners. Use fewer bands.")
        self.commands = [
            [Twist(sum(speed) / 2, 0.0, sum(turn) / 2) for turn in self.turns] for speed in self.speeds
        ]

    def shape_numbers(self, zone: Zone) -> Integers:
        """Return which of its shapes a zone has in each row and column, or -1 if no band covers it."""
        numbers: dict[Shape | None, int] = {shape: number for number, shape in enumerate(zone.shapes)}
        return np.array([[numbers.get(zone.shape_for(each), -1) for each in row] for row in self.commands])

    def cells(self, commands: Points) -> tuple[Integers, Integers]:
        """Return the row and the column of each command: speed + j × turn rate."""
        row, column = (
            (np.searchsorted(lines, values) + np.searchsorted(lines, values, "right") - 1).clip(
                0, 2 * len(lines) - 2
            )
            for lines, values in (
                (np.unique(self.speeds), commands.real),
                (np.unique(self.turns), commands.imag),
            )
        )
        return row, column


def cells_of(setup: Nav2Setup, *, with_zero: bool) -> list[Cell]:
    """Return the cells: the fastest first, and those ahead before those in reverse.

    A zero moves nothing, and matters only to a zone that counts commands.
    """
    from scipy.ndimage import find_objects, label

    zones = [zone for zone in setup.monitor.zones if zone.settings.action_type == "stop"]
    grid, kinds = BandGrid(setup, zones), dict[tuple[bool, tuple[Shape | None, ...]], int]()

    def kind_of(command: Twist) -> int:
        kind = command.ahead < 0, tuple(zone.shape_for(command) for zone in zones)
        return kinds.setdefault(kind, len(kinds) + 1) if with_zero or any(command) else 0

    numbers = np.array([[kind_of(command) for command in row] for row in grid.commands])
    cells = [
        Cell(
            Commands(_joined(grid.speeds[rows]), _joined(grid.turns[columns])),
            dict(zip(zones, shapes, strict=True)),
        )
        for (_, shapes), number in kinds.items()
        for rows, columns in find_objects(label(numbers == number, np.ones((3, 3)))[0])
    ]
    order = "straight", "arc", "spin", "reverse"
    return sorted(
        cells,
        key=lambda cell: (
            order.index(cell.kind),
            -abs(cell.hardest.ahead),
            -abs(cell.hardest.turn),
            cell.commands,
        ),
    )


def _edges(zones: list[Zone]) -> tuple[list[float], list[float]]:
    """Return the speeds and the turn rates at which a zone may change its shape."""
    bands = [(zone, shape.band) for zone in zones for shape in zone.shapes if shape.band]
    speeds = [
        side * edge
        for zone, band in bands
        for edge in (band.linear_min, band.linear_max)
        for side in (1, -1)[: 1 + zone.settings.holonomic]
    ]
    return speeds, [edge for _, band in bands for edge in (band.theta_min, band.theta_max)]


def _pieces(edges: list[float], limits: Range) -> list[Range]:
    """Return each edge by itself, since a band may hold just that value, and the spans between them."""
    lines = sorted({0.0, *(edge + 0.0 for edge in (*edges, *limits) if limits[0] <= edge <= limits[1])})
    return [(lines[index // 2], lines[(index + 1) // 2]) for index in range(2 * len(lines) - 1)]


def _joined(pieces: list[Range]) -> Range:
    return pieces[0][0], pieces[-1][1]


def _span(ends: Range | list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{end:.4g}" for end in ends))
