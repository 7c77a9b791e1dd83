"""The argument that stop zones keep the robot off every standing piece, whatever its commands.

Suppose that no piece stands where the robot would go if the monitor sent only zeros from now on. That is
so at rest. A zero keeps it so. A command that is passed on keeps it so if the stop zones in force would have
noticed a piece anywhere in the sweep of that command, from any motion that can go with it. So if that holds
for every cell of commands, the robot can never touch.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from statistics import fmean

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.agent.audit.blind_side import BlindSide
from brakelab.agent.audit.cells import Cell, cells_of, limits_of
from brakelab.agent.audit.sight import PIECE_RADIUS, Sight
from brakelab.agent.audit.sweeps import WEAKEST, StopTable, hull_of
from brakelab.agent.worst_case import chance_each, worst_conditions
from brakelab.common.arrays import Floats
from brakelab.common.geometry import (
    STANDSTILL,
    Outline,
    Points,
    Pose,
    Twist,
    as_pairs,
    as_points,
    outermost,
    placed,
)
from brakelab.ros.nav2.reachable import Commands, histories
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.ros.nav2.smoother import VelocitySmoother
from brakelab.ros.nav2.zones import Zone
from brakelab.sim import Simulator
from brakelab.sim.closed_loop import within_limits
from brakelab.sim.hard_changes import lifting_changes
from brakelab.sim.robot.drive import Drive
from brakelab.sim.robot.stop_timeout import LONGEST_STOP
from brakelab.sim.steppers.turning.speed_control import SpeedControl
from brakelab.worlds import draws

CLEAR = 0.005  # m between the body and a piece as the robot starts, at the least
GRAZE = 1e-3  # m of overlap that is rounding, and no touch. It is half of the simulator's tolerance
# Pieces are tried so many metres apart: along the edge of a sweep, where zones fall short, and within it,
# where a gap has to be wider than that to hide a piece. A sweep of many square metres gets fewer.
ALONG_EDGE, WITHIN, MOST_PLACES = 0.01, 0.03, 3000
PAST_DIRECTIONS = np.exp(
    1j * np.radians([0, 60, 120, 180, 240, 300])
)  # of the earlier motions that are tried
PAST_IN_SPACE = np.r_[np.eye(3), -np.eye(3), [*product((-1, 1), repeat=3)]]  # the same on rollers
# In turns, a sweep grows by a share of how far it reaches past the body. Arcs bulge between the poses that
# stand for them. Tyres that scrub carry the robot off the path of steady turns, and more so across a slope.
# Each is about twice what PyBullet's robots need.
BULGE, SCRUB, SCRUB_PER_DEGREE = 0.004, 0.05, 0.02
NEAR_END = 0.6  # m. The near end of a long sweep grows only as if it reached so much farther than it does
AROUND = 1j ** np.arange(0, 4, 0.5)
CHECK_COMMANDS, CHECK_EVERY = 14, 0.15  # in a run that checks the sweeps, and s between its stops
MOST_LIFTS = 4  # changes of command that the search tries for a fall; each takes many plain steps
CHECK_SLACK = 0.003  # m, the simulator's own tolerance in a slide


@dataclass(frozen=True)
class Sweep:
    """The convex `area` that the body's corners may sweep, and the `pasts` for `Sight.notices`.

    It is not `sure` if the robot may slide out of its turn, tip or run on.
    """

    area: BaseGeometry
    pasts: dict[str, Floats]
    sure: bool
    motions: Commands  # that the robot may have meanwhile


@dataclass(frozen=True, eq=False)
class Case:
    """One step of the argument: the `places` of pieces in a cell's sweep, and those that go `unnoticed`."""

    cell: Cell
    sweep: Sweep
    places: Points
    unnoticed: Points


@lru_cache(maxsize=2)  # releases, and changes to a file's zones, share them
def _worst_stops(simulator: Simulator, limits: Commands, chance: float, wait: float) -> list[StopTable]:
    """Return the stops in the worst conditions, if each command comes `wait` s later."""
    if real := simulator.world.evidence:  # real stops may have been longer than they were read
        wait += real.timing + real.doubt / max(fmean(real.speed_range), 0.01)
    worst = worst_conditions(simulator, limits, chance)
    return [StopTable(simulator, each._replace(latency=each.latency + wait), limits) for each in worst]


class Argument:
    """The argument for one setup on one robot, in the `conditions` that are worst at a `risk`."""

    def __init__(
        self, simulator: Simulator, setup: Nav2Setup, risk: float, seed: int, accept_blind: float = 0.0
    ) -> None:
        self.simulator, self.setup, self.seed, world = simulator, setup, seed, simulator.world
        self.outline = Outline.of(simulator.footprint)
        corners, padding = self.outline
        self.body = (hull_of(corners) if padding else shapely.Polygon(simulator.footprint)).buffer(
            padding, 32
        )
        low, high = (within_limits(world.robot, Twist(*each)) for each in limits_of(setup).box.T.tolist())
        self.limits = Commands.between(low, high)  # of the true motion
        sources = [each for each in simulator.sources if each.topic in setup.lidars.values()]
        self.chance = chance_each(world, sources, risk)
        self.wait = setup.waits_for_odometry / world.sensor.odometry_rate
        self._tables = _worst_stops(simulator, self.limits, self.chance, self.wait)
        self.conditions, self.accept_blind = [table.conditions for table in self._tables], accept_blind
        self.sight = Sight(setup, sources, self.body, self.chance, self.conditions[0].speed_error)
        self.sources = [feed.source for feed in self.sight.feeds.values()]
        self.response = self._tables[0].response  # in the conditions of the longest stops
        self._stops = [zone for zone in setup.monitor.zones if zone.settings.action_type == "stop"]
        self.trigger = max((zone.trigger for zone in self._stops), default=1)

    @property
    def guards(self) -> list[Zone]:
        """The stop zones that the argument relies on."""
        return self._best[0]

    @property
    def cases(self) -> list[Case]:
        """Its steps."""
        return self._best[1]

    @cached_property
    def _best(self) -> tuple[list[Zone], list[Case]]:
        # A zone that counts commands starts again at any that it misses. So it has to do by itself.
        teams = [
            [zone for zone in self._stops if zone.trigger == 1],
            *([each] for each in self._stops if each.trigger > 1),
        ]
        tried = []
        for team in list(filter(None, teams)) or [[]]:
            cases = self._cases(team)
            tried.append((sum(len(case.unnoticed) for case in cases), team, cases))
            if not tried[-1][0]:
                break
        return min(tried, key=lambda each: each[0])[1:]

    @cached_property
    def blind(self) -> BlindSide:
        """The sides that the monitor's sources do not see."""
        return BlindSide(self.body, self.sources, self.accept_blind, is_round=bool(self.outline.padding))

    @cached_property
    def scrubs(self) -> bool:
        """Whether the robot's tyres have to slide for it to turn."""
        return self.simulator.body.kinematics.scrubs and any(self.limits.turn_rates)

    @cached_property
    def clear_at_start(self) -> float:
        """How far (m) a piece must stand off at the start, when zones that count commands have seen none."""
        at_once = all(each.trigger == 1 for each in self.guards) and not any(
            len(each.unnoticed) for each in self.cases
        )
        if at_once or self.trigger == 1:
            return CLEAR
        base, seconds = self.response, (self.trigger - 1) * self.setup.period
        gains = np.minimum(self.setup.smoother.max_accel, base.acceleration / base.scale)
        x, y, turn = np.minimum(np.abs(self.limits.hardest), gains * seconds) * base.overspeed
        speed, turn = math.hypot(x, y), max(turn, x * (base.steering.curvature or 0) if base.steering else 0)
        seconds += base.delay + base.stop_time((x, y, turn)) / 2
        return max(CLEAR, math.ceil(1000 * seconds * (speed + turn * abs(self.outline.corners).max())) / 1000)

    @property
    def can_stop(self) -> bool:
        """Whether the robot comes to rest from every speed."""
        return all(table.response.deceleration > WEAKEST for table in self._tables)

    def proves(self, case: Case) -> bool:
        """Whether the step holds."""
        return case.sweep.sure and not len(case.unnoticed) and self.confirmed and not self.lifts

    def case_of(self, command: Twist) -> Case | None:
        """Return the step that answers for a command."""
        return next((case for case in self.cases if case.cell.holds(command)), None)

    def sweep(self, commands: Commands, ticks: int, part: Outline | None = None) -> Sweep:
        """Return what the robot, or a `part` of it, may sweep in some ticks of these commands and a stop."""
        each = [histories(commands, self.setup.smoother, table.response, ticks) for table in self._tables]
        corners, sure = zip(
            *(
                table.sweep(history, part or self.outline)
                for table, history in zip(self._tables, each, strict=True)
            ),
            strict=True,
        )
        pasts = {}
        for name, feed in self.sight.feeds.items():
            poses = np.concatenate([history.poses(-feed.age)[:, -1] for history in each])
            ways = poses[:, 0] + 1j * poses[:, 2] * self.outline.radius
            farthest = poses[(ways[:, None] * PAST_DIRECTIONS).real.argmax(axis=0)]
            if any(self.limits.sideways):
                farthest = outermost(poses.T, PAST_IN_SPACE).T
            pasts[name] = np.unique(np.vstack([farthest, np.zeros(3)]).round(4), axis=0)
        area = hull_of(np.concatenate(corners))
        share = BULGE + self.scrubs * (SCRUB + SCRUB_PER_DEGREE * max(each.slope for each in self.conditions))
        if any(self.limits.turn_rates):
            edge = shapely.get_coordinates(area)
            reach = shapely.distance(self.body, shapely.points(edge))
            spare = share * np.minimum(reach + NEAR_END, reach.max())
            area = hull_of((as_points(edge)[:, None] + spare[:, None] * AROUND).ravel())
        later = (history.twists[..., max(history.times.searchsorted(0) - 1, 0) :] for history in each)
        twists = np.hstack([np.zeros((3, 1)), *(part.reshape(3, -1) for part in later)])
        motions = Commands.between(twists.min(axis=1), twists.max(axis=1))
        return Sweep(area, pasts, all(sure), motions)

    def to_notice(self, commands: Commands, ticks: int, sweep: Sweep) -> Points:
        """Return the places in a sweep, less those on a blind side that the body meets only slowly enough."""
        places = self._places_in(sweep.area)
        if not self.accept_blind:
            return places
        pasts = np.vstack([np.zeros(3), *sweep.pasts.values()]).tolist()
        excused = np.any([self.blind.aside(Pose(*past).to_local(places)) for past in pasts], axis=0)
        if len(fast := self.blind.edge[self.blind.speeds(sweep.motions) > self.accept_blind]):
            corners = as_points(shapely.get_coordinates(hull_of(fast)))
            reached = self.sweep(commands, ticks, Outline(corners)).area.buffer(PIECE_RADIUS - GRAZE, 32)
            excused &= ~shapely.contains_xy(reached, places.real, places.imag)
        return np.asarray(places[~excused])

    def _cases(self, guards: list[Zone]) -> list[Case]:
        """Return a step for each cell, in which only these zones count."""
        ticks = max((zone.trigger for zone in guards), default=1)
        cells, cases = cells_of(self.setup, with_zero=ticks > 1), []
        shapeless = {zone for zone in guards if self._may_have_no_shape(zone, cells)}
        for cell in cells:
            sweep = self.sweep(cell.commands, ticks)
            unnoticed = places = self.to_notice(cell.commands, ticks, sweep)
            for zone in guards:
                # Where no band covers a command, a zone keeps its last shape, which can be any.
                if (shape := cell.shapes[zone]) or zone not in shapeless:
                    shapes = [shape] if shape else zone.shapes
                    noticed = [self.sight.notices(zone, each, unnoticed, sweep.pasts) for each in shapes]
                    unnoticed = unnoticed[~np.all(noticed, axis=0)]
            cases.append(Case(cell, sweep, places, unnoticed))
        return cases

    def _may_have_no_shape(self, zone: Zone, cells: list[Cell]) -> bool:
        """Whether no band need cover the first command that it gets. An earlier zone may keep any from it."""
        first = np.array(self.setup.smoother.max_accel) * self.setup.period
        boxes = (cell.commands.box for cell in cells if cell.shapes[zone] is None)
        return zone is not self._stops[0] or any(
            ((box[:, 0] <= first) & (-first <= box[:, 1])).all() for box in boxes
        )

    def _places_in(self, area: BaseGeometry) -> Points:
        """Return the centres of pieces that are clear of the body, but not of its corners' `area`."""
        reached = area.buffer(self.outline.padding + PIECE_RADIUS - GRAZE, 32)
        region = reached - self.body.buffer(PIECE_RADIUS, 32)
        if region.is_empty:
            return np.empty(0, complex)
        along, within = (
            max(ALONG_EDGE, region.length / MOST_PLACES),
            max(WITHIN, math.sqrt(region.area / MOST_PLACES)),
        )
        rings = shapely.get_rings(shapely.get_parts(region))
        edge = [shapely.line_interpolate_point(ring, np.arange(0, ring.length, along)) for ring in rings]
        left, low, right, high = region.bounds
        grid = (np.arange(left, right, within) + 1j * np.arange(low, high, within)[:, None]).ravel()
        inside = grid[shapely.contains_xy(region, grid.real, grid.imag)]
        return np.append(as_points(shapely.get_coordinates(np.concatenate(edge))), inside)

    @cached_property
    def lifts(self) -> list[tuple[int, Twist, Twist]]:
        """The changes of command that lift the robot most, each after the number of its conditions."""
        smoother, extremes = self.setup.smoother, self.limits.extremes
        found = []
        for number, conditions in enumerate(self.conditions):
            for tilt, *change in lifting_changes(
                self.simulator,
                conditions,
                extremes,
                self.setup.period,
                lambda: VelocitySmoother(smoother).tick,
            ):
                found.append((tilt, number, change[0], change[1]))
                if tilt == 1:
                    return [found[-1][1:]]
        return [each[1:] for each in sorted(found)[-MOST_LIFTS:]]

    @cached_property
    def confirmed(self) -> bool:
        """Whether PyBullet's robot keeps to the sweeps, when it is thrown from one command to another."""
        runs = range(len(self.conditions))
        return all(escape <= CHECK_SLACK for number in runs for escape in self.escapes(number))

    def escapes(self, number: int) -> Iterator[float]:
        """Yield how far (m) each stop along a run leaves its sweep. At times the monitor holds the robot."""
        chance, period = draws.generator(self.seed, "evaluate", f"audit check {number}"), self.setup.period
        drive, smoother = self.simulator.steer(self.conditions[number]), VelocitySmoother(self.setup.smoother)
        robot, limits, due = self.simulator.world.robot, limits_of(self.setup), 0.0
        run_up = max(map(abs, self.limits.speeds)) / self.simulator.body.max_acceleration
        for index in range(CHECK_COMMANDS):
            box = self.cases[chance.integers(len(self.cases))].cell.commands if index % 2 else limits
            wanted = Twist(box.speeds[chance.random() < 0.7], 0.0, box.turn_rates[chance.random() < 0.5])
            if any(box.sideways):
                wanted = wanted._replace(sideways=box.sideways[chance.random() < 0.5])
            held = drive.time + chance.exponential(0.3) * (chance.random() < 0.3)
            end = drive.time + chance.uniform(0.3, 1.0) + run_up * (index % 6 == 0)
            while drive.time < end and not drive.tipped:
                command, until = smoother.tick(wanted, drive.run.twist), drive.time + period
                drive.send(within_limits(robot, command) if drive.time >= held else STANDSTILL)
                if max(held, due) <= drive.time and (case := self.case_of(command)) and case.sweep.sure:
                    saved, due = drive.fork(), drive.time + CHECK_EVERY
                    yield self._escape(saved.fork(), case.sweep)
                    drive = saved.fork()  # the drives share one engine, and a fork takes it back
                drive.advance(until)
        yield math.inf if drive.tipped else 0.0

    def _escape(self, drive: Drive[SpeedControl], sweep: Sweep) -> float:
        start, first = drive.pose, len(drive.path.knots)
        drive.advance(drive.time + self.setup.period)
        drive.send(STANDSTILL)
        drive.advance(drive.time + LONGEST_STOP)
        poses = [
            Pose.at(knot.place, knot.heading).relative_to(start) for knot in drive.path.knots[first - 1 :]
        ]
        corners = shapely.points(as_pairs(placed(np.array(poses), self.outline.corners)))
        return float(shapely.distance(sweep.area, corners).max())
