"""A search for commands and a place that make the robot touch, where the argument falls short.

It starts from the places that the argument left unnoticed, with commands that reach them, and then varies
the runs that came nearest.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.agent.audit.argument import Argument, Case
from brakelab.agent.audit.cells import limits_of
from brakelab.agent.audit.sight import PIECE_RADIUS
from brakelab.agent.audit.sweeps import hull_of
from brakelab.agent.audit.trials import Order, Trial, last_passed
from brakelab.common.geometry import STANDSTILL, Pose, Twist, as_pairs, placed
from brakelab.ros.nav2.reachable import Commands
from brakelab.ros.nav2.smoother import VelocitySmoother
from brakelab.sim.closed_loop import ClosedLoop, within_limits
from brakelab.sim.scene.surroundings import Disc, Surroundings
from brakelab.worlds import draws

CLEAR = 0.005  # m between the body and the piece at the start, at the least
NUDGE = 1e-3  # m/s or rad/s within the edge of a cell
LONGEST_RUN_UP = 8.0  # s. A robot that takes longer to reach its speed is tried short of it
FRESH = 0.55  # of the runs start afresh, and the rest vary a near miss. Either alone misses more touches
STEPS = (0.3, 0.1, 0.03)  # of a value's range, or in m and s, by which a near miss is varied
NEAR = 0.3  # m. A piece that starts nearer is judged by the share of its gap that the robot closes
ELITE = 4  # kinds of run, at the median, from among which near misses are taken
AFTER_A_TOUCH = 30  # more runs, which show further causes. The file has failed by then
OPENINGS = ("steady", "at rest", "changing", "at rest", "changing", "swerving")


class Approach(NamedTuple):
    """The robot is told `first` for `lead` s, and then `main` for `until` s, in the worst `conditions`."""

    first: Twist
    lead: float
    main: Twist
    until: float
    conditions: int


@dataclass(frozen=True)
class Attempt:
    """An approach, and a piece at `place` from where that would end on an empty floor.

    So many seconds `later`, the robot is told `last`.
    """

    case: Case
    opening: str
    approach: Approach
    place: complex
    later: float
    last: Twist


class Run(NamedTuple):
    """A finished trial with its `piece`. `nearness` is 0 for a touch, and 1 if it came no nearer."""

    attempt: Attempt
    trial: Trial
    piece: complex
    nearness: float


class Search:
    """Looks for a touch in some cases of an argument. `nearest` holds the run that came nearest in each."""

    def __init__(self, argument: Argument, cases: Sequence[Case]) -> None:
        self._argument, self._cases, self._limits = argument, cases, limits_of(argument.setup)
        self._chance = draws.generator(argument.seed, "evaluate", "audit search")
        self._best: dict[tuple[Case, str], Run] = {}
        self._on_empty_floor = lru_cache(64)(self._drive_on_empty_floor)
        self.nearest: dict[Case, Run] = {}
        self.runs = dict.fromkeys(cases, 0)

    @property
    def found(self) -> bool:
        """Whether some run has touched."""
        return any(not run.nearness for run in self.nearest.values())

    def go(self, count: int, goes_on: Callable[[int], bool]) -> None:
        """Make so many runs, for as long as it `goes_on`. After a touch, each case gets only its openings."""
        done = turn = 0
        while done < count and goes_on(done):
            openings, place = divmod(turn, len(self._cases))
            case = self._cases[place]
            if self.found:
                count = min(count, done + AFTER_A_TOUCH)
                if openings >= len(OPENINGS):
                    return
            if self.found or done < FRESH * count / 2 or self._chance.random() < FRESH / 2 or not self._best:
                turn += 1
                if case in self.nearest and not self.nearest[case].nearness:
                    continue
                attempt = self._opening(
                    case, OPENINGS[(openings + place * bool(openings)) % len(OPENINGS)], openings
                )
            else:
                elite = sorted(self._best.values(), key=lambda run: run.nearness)
                attempt = self._varied(elite[int(self._chance.exponential(ELITE)) % len(elite)].attempt)
            done += 1
            self._keep(self._run(attempt))

    def _keep(self, run: Run) -> None:
        case, kind = run.attempt.case, (run.attempt.case, run.attempt.opening)
        self.runs[case] += 1
        if not run.nearness and (tick := last_passed(run.trial)):  # it is that command's case which failed
            blamed = self._argument.case_of(tick.smoothed)
            case = blamed if blamed in self.runs else case
        elif kind not in self._best or run.nearness <= self._best[kind].nearness:
            self._best[kind] = run
        if case not in self.nearest or run.nearness < self.nearest[case].nearness:
            self.nearest[case] = run

    def _opening(self, case: Case, opening: str, number: int) -> Attempt:
        """Return a way into the case's cell, with a piece on an unnoticed place that the robot may reach."""
        chance, commands = self._chance, case.cell.commands
        main = self._corner(commands) if number else _inside(commands, Twist(case.cell.hardest.ahead))
        main = main if any(main) else _inside(commands, case.cell.hardest)
        first, lead, until = STANDSTILL, 0.0, self._time_to(STANDSTILL, main, true=True)
        if opening in ("changing", "swerving"):
            first = self._corner(self._limits)
            first = first._replace(ahead=math.copysign(first.ahead, main.ahead)) if main.ahead else first
            if not all(case.cell.shapes.values()) and chance.random() < 0.7:
                # The zone is that of the last band on the way, so come in along one axis.
                first = Twist(main.ahead) if chance.random() < 0.3 else Twist(turn=main.turn)
            lead = self._time_to(STANDSTILL, first, true=True)
            until = self._time_to(first, main, true=not all(case.cell.shapes.values()))
            until *= chance.random() if opening == "swerving" else 1
        elif opening == "at rest":  # first it may be held under another command, which leaves its zone
            first, until = self._corner(self._limits), 0.0
            lead = -self._time_to(STANDSTILL, first, true=False) * (chance.random() < 0.4)
        approach = Approach(
            first, lead, main, until, int(chance.integers(len(self._argument.conditions))) if number else 0
        )
        places = case.unnoticed if len(case.unnoticed) else case.places
        if not len(places):
            places = self._argument.places_in(self._argument.body.buffer(NEAR))
        gaps = shapely.distance(self._on_empty_floor(approach)[1], shapely.points(as_pairs(places)))
        gaps = (gaps - self._argument.outline.padding - PIECE_RADIUS / 2).clip(0)
        place = complex(places[np.argmin(gaps + chance.exponential(0.02, len(places)))])
        swerves = opening == "swerving" and chance.random() < 0.5
        return Attempt(
            case,
            opening,
            approach,
            place,
            chance.exponential(0.5) * swerves,
            self._corner(self._limits) if swerves else main,
        )

    def _varied(self, attempt: Attempt) -> Attempt:
        chance, step = self._chance, STEPS[self._chance.integers(len(STEPS))]

        def command(twist: Twist) -> Twist:
            if chance.random() < 0.5:
                return twist
            speed, turn = (
                float(np.clip(value + step * (high - low) * chance.normal(), low, high))
                for value, (low, high) in zip(twist[::2], self._limits, strict=True)
            )
            return Twist(speed, 0.0, turn)

        first, lead, main, until, conditions = approach = attempt.approach
        place = attempt.place + step / 2 * complex(*chance.normal(size=2))
        if chance.random() < 0.4:  # the same approach costs less, since its empty floor is remembered
            return replace(attempt, place=place)
        varied = command(main)
        varied = _inside(attempt.case.cell.commands, varied) if chance.random() < 0.7 else varied
        approach = Approach(
            command(first), lead, varied, until and max(until + step * chance.normal(), 0.0), conditions
        )
        steady = attempt.last == main and chance.random() < 0.7
        later = 0.0 if steady else abs(attempt.later + 3 * step * chance.normal())
        place = place if chance.random() < 0.5 else attempt.place
        return replace(
            attempt,
            approach=approach,
            place=place,
            later=later,
            last=varied if steady else command(attempt.last),
        )

    def _run(self, attempt: Attempt) -> Run:
        argument, (first, lead, main, until, number) = self._argument, attempt.approach
        conditions, start = argument.conditions[number], _start(attempt.approach)
        piece = self._on_empty_floor(attempt.approach)[0].to_world(attempt.place)
        while (gap := self._gap(start.to_local(piece))) < CLEAR:
            piece += (CLEAR - gap + 1e-4) * np.exp(1j * np.angle(piece))
        feeds = [
            replace(each, odometry_error=conditions.speed_error) for each in argument.sight.feeds.values()
        ]
        loop = ClosedLoop(
            argument.simulator,
            conditions,
            feeds,
            Surroundings([Disc(piece.real, piece.imag, PIECE_RADIUS)]),
            start,
        )
        orders = [
            Order(0.0, first),
            Order(abs(lead), main),
            Order(abs(lead) + until + attempt.later, attempt.last),
        ]
        trial = Trial(loop, argument.sight.setup, orders)
        trial.finish(piece)
        nearness = (
            0.0 if trial.ending != "clear" else max(min(loop.contact.clearance, gap) / min(gap, NEAR), 1e-9)
        )
        return Run(attempt, trial, complex(piece), nearness)

    def _gap(self, place: complex) -> float:
        return float(self._argument.body.distance(shapely.Point(place.real, place.imag))) - PIECE_RADIUS

    def _drive_on_empty_floor(self, approach: Approach) -> tuple[Pose, BaseGeometry]:
        """Return where an approach ends, and what the body's corners sweep from there on.

        That is one more tick and a stop or, from rest, the first moments of the main command. A negative
        `lead` is for a robot that the monitor holds meanwhile.
        """
        argument, (first, lead, main, until, number) = self._argument, approach
        drive = argument.simulator.steer(argument.conditions[number], pose=_start(approach))
        smoother, period = VelocitySmoother(argument.setup.smoother), argument.setup.period

        def drive_for(seconds: float, wanted: Twist) -> None:
            for _ in range(round(seconds / period)):
                drive.send(
                    within_limits(argument.simulator.world.robot, smoother.tick(wanted, drive.run.twist))
                )
                drive.advance(drive.time + period)

        drive_for(max(lead, 0), first)
        drive_for(until, main)
        end, knots = drive.pose, len(drive.path.knots)
        drive_for(period if until else max(0.6, period), main)
        drive.send(STANDSTILL)
        drive.advance(drive.time + LONGEST_RUN_UP)
        poses = np.array(
            [Pose.at(knot.place, knot.heading).relative_to(end) for knot in drive.path.knots[knots - 1 :]]
        )
        return end, hull_of(placed(poses, argument.outline.corners).ravel())

    def _corner(self, commands: Commands) -> Twist:
        """Return a command of a box: more often than not, at its faster end and at one of its sharpest."""
        chance, (speeds, turns) = self._chance, commands
        speed = chance.choice(
            [max(speeds, key=abs), *speeds, chance.uniform(*speeds)], p=[0.45, 0.15, 0.15, 0.25]
        )
        turn = chance.choice([*turns, 0.0, chance.uniform(*turns)], p=[0.33, 0.33, 0.09, 0.25])
        return _inside(commands, Twist(float(speed), 0.0, float(turn)))

    def _time_to(self, start: Twist, end: Twist, *, true: bool) -> float:
        """Return the seconds that the smoother, or the `true` robot, takes from one command to another."""
        argument, settings = self._argument, self._argument.setup.smoother
        smoother = VelocitySmoother(settings.model_copy(update={"feedback": "OPEN_LOOP"}), start)
        last, ticks, period = start, 0, argument.setup.period
        while ticks * period < LONGEST_RUN_UP and (now := smoother.tick(end, last)) != last:
            last, ticks = now, ticks + 1
        speed, _, turn = within_limits(argument.simulator.world.robot, end)
        gain = (abs(speed) + abs(turn) * argument.outline.radius) / argument.simulator.body.max_acceleration
        seconds = (
            max(ticks * period, gain) + 2 * argument.conditions[0].latency if true else (ticks - 1) * period
        )
        return min(max(seconds, period), LONGEST_RUN_UP)


def _start(approach: Approach) -> Pose:
    """Return the pose from which an approach ends about downhill, on a floor that falls toward +x."""
    first, lead, main, until, _ = approach
    return Pose(0.0, 0.0, math.pi * (main.ahead < 0) - first.turn * max(lead, 0) - main.turn * until)


def _inside(commands: Commands, command: Twist) -> Twist:
    """Return the nearest command that lies clear of the box's edges, which may belong to the next cell."""
    speed, turn = (
        value
        if value == 0 and low <= 0 <= high
        else min(max(value, low + (nudge := min(NUDGE, (high - low) / 2))), high - nudge)
        for value, (low, high) in zip(command[::2], commands, strict=True)
    )
    return Twist(speed, 0.0, turn)
