"""The commands that a file allows, divided into cells in which the same stop zones are in force."""

import math
from dataclasses import dataclass, replace

import numpy as np

from brakelab.common.arrays import Floats
from brakelab.common.errors import InputError
from brakelab.common.geometry import Points, Range, Twist
from brakelab.ros.controllers import BaseController
from brakelab.ros.nav2.reachable import Commands
from brakelab.ros.nav2.settings import SmootherSettings
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.ros.nav2.zones import Shape, Zone
from brakelab.worlds.schema import MAX_SPEED, MAX_TURN_RATE

MOST_TRIED = 400_000  # commands at the edges of bands. Each takes a look through all the bands
HAIR = 1e-9  # from an edge to a command beside it
ALL_ROUND = 72  # directions that are tried besides. They include the axes, where an arc is outermost
KINDS = "straight", "arc", "spin", "sideways", "reverse"
AXES = "min_velocity", "max_velocity", "max_accel", "max_decel"  # the smoother's keys with a sideways part
NOT_HOLONOMIC = "The robot's wheels show no rollers. If they have some, set robot.drive to mecanum or omni."
GENTLE = 0.1  # m/s or rad/s: a cell within that is called a spin, or straight


@dataclass(frozen=True, eq=False)
class Cell:
    """A box around some `commands`, and the shape that each stop zone has for them, if a band covers them."""

    commands: Commands
    shapes: dict[Zone, Shape | None]

    @property
    def hardest(self) -> Twist:
        """The fastest speeds, with the sharpest turn."""
        return self.commands.hardest

    @property
    def kind(self) -> str:
        """One of the `KINDS`."""
        speed, sideways, turn_rate = self.hardest
        if abs(sideways) > max(GENTLE, abs(speed) / 2):
            return "sideways"
        if speed < 0:
            return "reverse"
        return "straight" if abs(turn_rate) <= GENTLE else "spin" if speed < GENTLE else "arc"

    def holds(self, command: Twist) -> bool:
        """Whether a command is one of its own."""
        (slowest, fastest), (right, left), (least, most) = self.commands
        boxed = slowest <= command.ahead <= fastest and right <= command.turn <= left
        boxed = boxed and least <= command.sideways <= most
        return boxed and all(zone.shape_for(command) is shape for zone, shape in self.shapes.items())

    def __str__(self) -> str:
        speeds, turn_rates, sideways = self.commands
        way = "in reverse" if speeds[0] < 0 else "ahead"
        parts = [f"{way} at {_span(sorted(map(abs, speeds)))} m/s"] * any(speeds)
        parts += [f"to the left at {_span(sideways)} m/s"] * any(sideways)
        return ", ".join(parts + [f"turning at {_span(turn_rates)} rad/s"] * any(turn_rates))


def limits_of(setup: Nav2Setup) -> Commands:
    """Return all the commands that the smoother lets through, as far as any robot could follow them."""
    smoother = setup.smoother
    most = np.array([MAX_SPEED, MAX_SPEED * bool(smoother.max_accel[1]), MAX_TURN_RATE])
    return Commands.between(*np.clip([smoother.min_velocity, smoother.max_velocity], -most, most))


def with_all_commands(setup: Nav2Setup, base: BaseController | None, *, holonomic: bool) -> Nav2Setup:
    """Let files with no smoother go as fast as their controller asks, or else as bands and base allow."""
    smoother = setup.smoother if setup.smoother_given else setup.controller or _guessed(setup, base)
    findings = [each for each in setup.findings if each.subject != "sideways"]
    if not holonomic:
        findings += [
            each._replace(text=f"{each.text} {NOT_HOLONOMIC}")
            for each in setup.findings
            if each not in findings
        ]
        smoother = smoother.model_copy(
            update={key: (x, 0.0, turn) for key in AXES for x, _, turn in [getattr(smoother, key)]}
        )
    return replace(setup, smoother=smoother, findings=findings)


def _guessed(setup: Nav2Setup, base: BaseController | None) -> SmootherSettings:
    """Return Nav2's smoother, as fast as any band or the base's limits, and as fast sideways as ahead."""
    stated = _edges(setup.monitor.zones)
    for edges, own in zip(stated, (base.speeds, base.turn_rates) if base else (), strict=False):
        edges += own
    # An edge beyond any robot's motion is only a way to write that the band has none.
    speeds, turns = (
        [*limits, *(edge for edge in own if abs(edge) < most)]
        for own, limits, most in zip(stated, limits_of(setup), (MAX_SPEED, MAX_TURN_RATE), strict=False)
    )
    top, (gain, _, turn_gain), (loss, _, turn_loss) = (
        max(speeds),
        setup.smoother.max_accel,
        setup.smoother.max_decel,
    )
    limits = (
        (min(speeds), -top, min(turns)),
        (top, top, max(turns)),
        (gain, gain, turn_gain),
        (loss, loss, turn_loss),
    )
    return setup.smoother.model_copy(update=dict(zip(AXES, limits, strict=True)))


def cells_of(setup: Nav2Setup, *, with_zero: bool) -> list[Cell]:
    """Return the cells: the fastest first, and those ahead before those in reverse.

    A zero moves nothing, and matters only to a zone that counts commands.
    """
    from scipy.ndimage import label

    zones = [zone for zone in setup.monitor.zones if zone.settings.action_type == "stop"]
    limits, (speeds, rates) = limits_of(setup), _edges(zones)
    turns = _beside(rates, limits.turn_rates)
    velocities = (
        _all_round(zones, speeds, limits) if any(limits.sideways) else _beside(speeds, limits.speeds) + 0j
    )
    if velocities.size * len(turns) > MOST_TRIED:
        raise InputError("The file's bands meet in too many corners. Use fewer bands.")
    commands = np.array(np.broadcast_arrays(velocities.real[..., None], velocities.imag[..., None], turns))
    flat = commands.reshape(3, -1)
    kinds, numbers = np.unique(
        [flat[0] < 0, *(zone.shape_numbers(flat) for zone in zones)], axis=1, return_inverse=True
    )
    numbers = np.where(flat.any(axis=0) | with_zero, numbers, -1).reshape(commands.shape[1:])
    cells = []
    for number, (_, *chosen) in enumerate(kinds.T.tolist()):
        shapes = {zone: zone.shapes[at] if at >= 0 else None for zone, at in zip(zones, chosen, strict=True)}
        parts = numbers == number if velocities.ndim > 1 else label(numbers == number, np.ones((3, 3)))[0]
        for part in range(1, int(parts.max()) + 1):
            own = commands[:, parts == part].round(7)
            cells.append(Cell(Commands.between(own.min(axis=1), own.max(axis=1)), shapes))
    return sorted(
        cells,
        key=lambda cell: (
            KINDS.index(cell.kind),
            -abs(cell.hardest.velocity),
            -abs(cell.hardest.turn),
            cell.commands,
        ),
    )


def _all_round(zones: list[Zone], speeds: list[float], limits: Commands) -> Points:
    """Return a row of velocities in each direction at which a band or a limit may begin, and between them."""
    bands = [shape.band for zone in zones for shape in zone.shapes if shape.band]
    edges = [angle for band in bands for angle in (band.direction_start_angle, band.direction_end_angle)]
    edges += [math.atan2(y, x) for x in (*limits.speeds, *speeds) for y in limits.sideways]
    edges += [
        math.acos(x / speed) * side
        for x in limits.speeds
        for speed in speeds
        if abs(x) < speed
        for side in (1, -1)
    ]
    edges += [
        side * math.pi / 2 - math.acos(y / speed) * way * side
        for y in map(abs, limits.sideways)
        for speed in speeds
        if y < speed
        for side in (1, -1)
        for way in (1, -1)
    ]
    angles = np.union1d(_beside(edges, (-math.pi, math.pi)), np.linspace(-math.pi, math.pi, ALL_ROUND + 1))
    rays, sizes = np.exp(1j * angles)[:, None], _beside([*map(abs, speeds)], (0.0, MAX_SPEED * 2))
    return np.asarray(
        np.minimum(np.hstack([sizes + 0 * rays.real, sizes / abs(rays.real).clip(1e-9)]), limits.reach(rays))
        * rays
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


def _beside(edges: list[float], limits: Range) -> Floats:
    """Return each edge within some limits, since a band may hold just that value, and its two neighbours."""
    lines = np.array([0.0, *(edge for edge in (*edges, *limits) if limits[0] <= edge <= limits[1])])
    return np.unique(np.add.outer(lines, [-HAIR, 0.0, HAIR]).clip(*limits))


def _span(ends: Range | list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{end:.4g}" for end in ends))
