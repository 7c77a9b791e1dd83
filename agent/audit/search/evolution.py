"""A search for commands and a place that make the robot touch, where the argument falls short.

An evolution strategy starts from the places that the argument left unnoticed, and commands that reach them.
It tries thousands of attempts on a rough model, and the most promising on the closed loop.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike

from brakelab.agent.audit.argument import Argument, Case
from brakelab.agent.audit.cells import limits_of
from brakelab.agent.audit.search.screening import NEAR, Screening
from brakelab.agent.audit.search.trials import Order, Trial, last_passed
from brakelab.agent.audit.sight import PIECE_RADIUS
from brakelab.common.arrays import Floats, Integers
from brakelab.common.errors import InputError
from brakelab.common.geometry import Points, Pose, Twist, as_pairs, as_points
from brakelab.sim.closed_loop import ClosedLoop
from brakelab.sim.scene.contact import Touch
from brakelab.sim.scene.surroundings import Disc, Surroundings
from brakelab.worlds import draws

# An attempt is a row. The controller gives four commands, and the third is meant for the attempt's case.
# Without a monitor, the robot would be at some pose after a share of the first three. The piece has its
# place from there. The last command may also interrupt the third `EVERY` few steps, as can upset a count.
COMMANDS, DURATIONS, PLACE = slice(0, 12), slice(12, 15), slice(16, 18)
SHARE, EVERY, CASE, CONDITIONS = 15, 18, 19, 20
LONGEST = 1.5  # times the run-up to top speed, which the first three commands share at most
LONGEST_RUN_UP = 60.0  # s. The search takes time and memory in proportion
LONGEST_RUN_OUT = 20.0  # s that the rough model follows a stop. The closed loop follows it further
NUDGE = 1e-3  # m/s or rad/s within the edge of a cell, which may belong to the next
POPULATION = 800  # attempts in a generation. More take longer, and fewer save little
REPLAYS, VARIED = 5, 2  # runs on the closed loop after each generation, and those that vary an earlier one
FINE_STEPS = 0.1  # of the usual, for runs on the closed loop: they only make up for the rough model's errors
FRESH = 0.4  # of each generation starts afresh, lest one near miss crowd out a touch of another kind
SECTORS, KEPT = 12, 3  # of the body's outline, and the attempts that are kept for coming nearest to each
RINGS = 0.02, 0.06, NEAR / 2  # m from the body. Pieces that start in different ones do not compete
NICHES = SECTORS * (len(RINGS) + 1)
STALE = 2.0  # times worse a niche ranks for each generation without progress, lest a dead end take them all
SOFT = 0.003  # m added to each gap, so that a piece which starts very near is no near miss for that alone
NEAR_MISS, AFTER_A_NEAR_MISS = (
    0.15,
    3,
)  # of nearness, which earns so many times the runs: late touches come so
PROGRESS, AFTER_PROGRESS = 0.9, 8  # of the best nearness so far, which earns so many more generations
MOST_PLAIN = 14  # cases that get a steady run first. More would show more causes, and take longer
AFTER_A_TOUCH = 18  # more runs, which show further causes. The file has failed by then
FAR = 100.0  # m
INSTANT = 0.002  # s over which the speed of a touch is taken
Outcome = Literal["clear", "touch", "tipped", "timeout"]


class Run(NamedTuple):
    """A finished trial with its `piece`. `nearness` is 0 for a touch, and 1 if it came no nearer."""

    attempt: Floats
    trial: Trial
    piece: complex
    nearness: float


class Search:
    """Looks for a touch in some cases of an argument. `nearest` holds the run that came nearest in each."""

    def __init__(self, argument: Argument, cases: Sequence[Case]) -> None:
        self._argument, self._cases, self._limits = argument, cases, limits_of(argument.setup).box
        self._chance = draws.generator(argument.seed, "evaluate", "audit search")
        base, smoother, tops = argument.response, argument.setup.smoother, np.abs(argument.limits.hardest)
        gains = (top / (gain or math.inf) for top, gain in zip(tops, smoother.max_accel, strict=True))
        self._run_up = float(max(*gains, base.scale @ tops / base.acceleration)) + 1
        self._run_out = min(base.latency + base.stop_time(tops * [1, 1, 0]) + 1, LONGEST_RUN_OUT)
        self.nearest: dict[Case, Run] = {}
        self.runs = dict.fromkeys(cases, 0)

    @cached_property
    def _screening(self) -> Screening:
        return Screening(self._argument)

    @cached_property
    def _too_late(self) -> float:
        """The seconds before a touch, in which a piece that comes into view can no longer be avoided."""
        argument, base = self._argument, self._argument.response
        age = max((feed.age for feed in argument.sight.feeds.values()), default=0.0)
        braking = base.delay + base.stop_time(argument.limits.hardest)
        return age + self._screening.step + braking

    @property
    def found(self) -> Outcome | None:
        """The accident that some run has had, if any. A touch comes first."""
        endings = {run.trial.ending for run in self.nearest.values() if not run.nearness}
        return "touch" if "touch" in endings else "tipped" if endings else None

    def go(
        self, count: int, goes_on: Callable[[int, int], bool], *, extends: bool = True, to_first: bool = False
    ) -> Outcome:
        """Make so many runs on the closed loop, for as long as it `goes_on`.

        If it `extends`, a near miss earns more. It may go only `to_first` accident, and not a little further.
        """
        if self._run_up > LONGEST_RUN_UP:
            raise InputError(
                f"The robot takes {self._run_up - 1:.0f} s to reach its top speed or turn rate, and a "
                f"search covers {LONGEST_RUN_UP:g} s. Raise the acceleration, or lower the limits."
            )
        size = POPULATION // 3 if self._argument.scrubs else POPULATION  # the rough model scrubs poorly
        made, tried = list[Run](), set[bytes]()
        kept, scores, niches = np.empty((0, CONDITIONS + 1)), np.empty(0), np.empty(0, int)
        records, stale = np.full(NICHES, np.inf), np.zeros(NICHES)  # generations since each made progress
        queue = self._plain()
        count += min(len(self._cases), MOST_PLAIN) + int(np.sum(queue[:, EVERY] * (queue[:, SHARE] == 0) > 0))
        count += len(self._argument.lifts)
        most = AFTER_A_NEAR_MISS * count if extends else count
        while True:
            wanted, pieces, headings = self._aimed(queue)
            for attempt, commands, piece, heading in zip(
                queue, np.moveaxis(wanted, 2, 0), pieces.tolist(), headings.tolist(), strict=True
            ):
                if len(made) >= count or not goes_on(len(made), count):
                    return self.found or ("clear" if len(made) >= count else "timeout")
                made.append(self._run(attempt, commands, piece, heading))
                if self.found:
                    count = min(count, len(made) + (0 if to_first else AFTER_A_TOUCH))
                elif made[-1].nearness < NEAR_MISS:
                    count = most
            if len(made) >= count:
                return self.found or "clear"
            fresh = self._fresh(round(size * FRESH) if len(kept) else 2 * size)
            parents = kept[np.argsort(scores * STALE ** stale[niches], kind="stable")]
            attempts = np.vstack([fresh, self._varied(parents, size - len(fresh))]) if len(kept) else fresh
            new_scores, new_niches = self._screened(attempts)
            before = records.copy()
            np.minimum.at(records, new_niches, new_scores)
            stale = (stale + 1) * (records > PROGRESS * before)
            scores, niches = np.append(scores, new_scores), np.append(niches, new_niches)
            gains = new_scores.min() < PROGRESS * scores[: len(kept)].min(initial=np.inf)
            chosen = _best_few(scores, niches)
            kept, scores, niches = np.vstack([kept, attempts])[chosen], scores[chosen], niches[chosen]
            if scores[0] < NEAR_MISS and not (self.found or self._argument.scrubs):
                count = most
            elif gains and not self.found:
                count = min(max(count, len(made) + AFTER_PROGRESS * REPLAYS), most)
            untried = [each for each in kept[_best_few(scores, niches, 1)] if each.tobytes() not in tried]
            best = [*untried, *kept[self._chance.integers(len(kept), size=REPLAYS)]][: REPLAYS - VARIED]
            tried.update(each.tobytes() for each in best)
            nearest = np.array([run.attempt for run in sorted(made, key=lambda run: run.nearness)])
            queue = np.vstack([*best, self._varied(nearest[:REPLAYS], VARIED, FINE_STEPS)])

    def _plain(self) -> Floats:
        """Return steady runs in the fastest cases: straight at a piece, or in a turn that may slide or tip.

        One comes at speed, and one sets off right before a piece, if any goes unnoticed there. If a zone
        counts commands, others creep up to a piece, with the case's command before each count is full.
        """
        cases = np.arange(min(len(self._cases), MOST_PLAIN))
        fast, near = self._fresh(len(cases), cases), []
        fast[:, DURATIONS], fast[:, SHARE] = (0, 0, self._run_up), 1
        for attempt, case in zip(fast, self._cases, strict=False):
            (speed, sideways, turn), box = case.cell.hardest, self._inner(case.cell.commands.box)
            ahead = case.unnoticed[(case.unnoticed.real * speed > 0) & case.sweep.sure]
            attempt[COMMANDS] = np.tile(
                np.clip(np.array([speed, sideways, turn]) * [1, not len(ahead), not len(ahead)], *box.T), 4
            )
            if len(ahead):
                place = ahead[np.argmin(abs(ahead.imag) + abs(ahead.real) / 3)]
                attempt[PLACE], attempt[CONDITIONS] = (place.real, place.imag), 0
                if self._screening.gaps(np.array([place])) < NEAR / 5:
                    near.append(np.where(np.arange(len(attempt)) == SHARE, 0, attempt))
            for way in np.flatnonzero(self._limits[0] * (self._argument.trigger > 1)):
                near.append(creep := attempt.copy())
                end = self._argument.body.bounds[2 * way] + math.copysign(PIECE_RADIUS, way - 0.5)
                creep[COMMANDS][6:9], creep[PLACE] = (self._limits[0, way], 0, 0), (end, 0)
                creep[SHARE], creep[EVERY] = 0, self._argument.trigger
        for number, first, second in self._argument.lifts:  # with a piece out of reach
            near.append(fall := fast[0].copy())
            fall[COMMANDS], fall[DURATIONS] = (
                [*first, *first, *second, *second],
                (0, 2 * self._run_up, self._run_up),
            )
            fall[PLACE], fall[EVERY], fall[CONDITIONS] = (0, FAR), 0, number
        return np.vstack([fast, *near])

    def _fresh(self, count: int, cases: Integers | None = None) -> Floats:
        """Return attempts with commands from the corners of cells, and pieces on unnoticed places.

        The chances only aim the search. They were chosen so that it soon finds the touches in random files.
        """
        chance, attempts = self._chance, np.zeros((count, CONDITIONS + 1))
        cases = chance.integers(len(self._cases), size=count) if cases is None else cases
        cells = np.array([self._inner(case.cell.commands.box) for case in self._argument.cases])
        boxes = np.where(
            chance.random((count, 4, 1, 1)) < 0.5, self._limits, chance.choice(cells, (count, 4))
        )
        boxes[:, 2] = [self._inner(self._cases[each].cell.commands.box) for each in cases]
        # Mostly an end of each range, and the far end more often than the near one.
        shares = chance.uniform(-1, 2, (count, 4, 3)).clip(0, 1)
        shares = np.where(chance.random(shares.shape) < 0.25, abs(boxes[..., 1]) > abs(boxes[..., 0]), shares)
        commands = (boxes[..., 0] + shares * np.diff(boxes)[..., 0]) * (chance.random(shares.shape) > 0.08)
        commands[:, 3] = np.where(chance.random((count, 1)) < 0.5, commands[:, 2], commands[:, 3])
        durations = chance.random((count, 3)) ** chance.choice([1, 2], (count, 3))
        durations *= chance.random((count, 3)) > [0.5, 0.2, 0]  # the first two commands are often left out
        attempts[:, COMMANDS], attempts[:, DURATIONS] = commands.reshape(count, -1), durations * self._run_up
        attempts[:, SHARE], attempts[:, CASE] = chance.uniform(-1.0, 2.0, count).clip(0, 1), cases
        attempts[:, CONDITIONS] = chance.integers(-3, len(self._argument.conditions), count).clip(
            0
        )  # most are long
        # A robot that the monitor holds slips out in brief bursts, which add up if it turns one way.
        brief, one_way, alternating = (chance.random((3, count)) < [[0.7], [0.6], [0.25]]) & (
            attempts[:, SHARE] == 0
        )
        attempts[brief, DURATIONS] = chance.exponential(0.25, (np.count_nonzero(brief), 3)).clip(
            0, self._run_up
        )
        turns = attempts[:, COMMANDS][:, 2::3]
        turns[one_way] = np.copysign(turns, turns[:, 2:3])[one_way].clip(*self._limits[2])
        alternating |= chance.random(count) < 0.4 * (self._argument.trigger > 1)
        attempts[:, EVERY] = chance.integers(2, max(self._argument.trigger, 5) + 1, count) * alternating
        for number, case in enumerate(self._cases):
            own, aside = cases == number, np.array([self._argument.outline.radius + NEAR + 0j])
            places = next(each for each in (case.unnoticed, case.places, aside) if len(each))
            attempts[own, PLACE] = as_pairs(chance.choice(places, np.count_nonzero(own)))
            # From rest, the robot is likeliest to reach what stands right beside it.
            beside, weights = (
                own & (attempts[:, SHARE] == 0),
                1 / (self._screening.gaps(places).clip(0) + 0.04) ** 2,
            )
            attempts[beside, PLACE] = as_pairs(
                chance.choice(places, np.count_nonzero(beside), p=weights / weights.sum())
            )
        return attempts

    def _varied(self, parents: Floats, count: int, size: float = 1.0) -> Floats:
        """Return attempts that differ a little or much from some parents, of which the best come first."""
        chance = self._chance
        attempts = parents[(len(parents) * chance.random(count) ** 3).astype(int)]
        spans = np.r_[np.tile(np.diff(self._limits)[:, 0], 4), [self._run_up / 2] * 3, 1, 0.5, 0.5, 0, 0, 0]
        steps = (
            size * spans * chance.normal(size=attempts.shape) * np.exp(chance.uniform(-4.5, -0.7, (count, 1)))
        )
        attempts += steps * (chance.random(attempts.shape) < 0.35)
        attempts = np.where(chance.random(attempts.shape) < 0.05 * size, self._fresh(count), attempts)
        attempts[:, COMMANDS] = attempts[:, COMMANDS].clip(*np.tile(self._limits.T, 4))
        attempts[:, DURATIONS] = attempts[:, DURATIONS].clip(0, self._run_up)
        attempts[:, SHARE] = attempts[:, SHARE].clip(0, 1)
        return attempts

    def _aimed(self, attempts: Floats) -> tuple[Floats, Points, Floats]:
        """Return the attempts' commands at each step, their pieces, and how far each turns on its way."""
        switches, runs = self._switches(attempts), np.arange(len(attempts))
        steps = np.arange(switches.max() + round(self._run_out / self._screening.step))
        commands = attempts[:, COMMANDS].reshape(-1, 4, 3)
        phases, every = (steps[:, None, None] >= switches).sum(axis=2), attempts[:, EVERY].clip(1)
        wanted = commands[
            runs, np.where((phases >= 2) & (every > 1), 2 + (steps[:, None] % every == 0), phases)
        ].swapaxes(1, 2)
        ends = (attempts[:, SHARE] * switches[:, -1]).astype(int)
        places, headings = (each[ends, runs] for each in self._screening.drive(wanted[: ends.max()], None))
        pieces = places + as_points(attempts[:, PLACE]) * np.exp(1j * headings)
        clear = min(self._argument.clear_at_start + NUDGE, NEAR - PIECE_RADIUS)
        while (short := clear - self._screening.gaps(pieces)).max() > NUDGE / 10:
            pieces += short.clip(0) * np.exp(1j * np.angle(pieces))
        return wanted, pieces, headings.real

    def _screened(self, attempts: Floats) -> tuple[Floats, Integers]:
        """Return each attempt's nearness on the rough model, and its niche: how the piece came near."""
        wanted, pieces, _ = self._aimed(attempts)
        places, headings = self._screening.drive(wanted, pieces)
        gaps = self._screening.gaps(seen := (pieces - places) * np.exp(-1j * headings))
        if self._argument.simulator.world.sideslip:
            since = (np.arange(len(seen)) - round(self._too_late / self._screening.step)).clip(0)
            gaps = self._slipped_gaps(seen, (headings - headings[since]).real)
        runs, step = np.arange(len(pieces)), gaps.clip(0).argmin(axis=0)  # of the nearest, or the first touch
        nearness = _nearness(gaps.min(axis=0), gaps[0])
        if self._argument.accept_blind:
            way = places if self._argument.outline.padding else seen  # a round body's spin does not count
            speeds = abs(way[step - 1, runs] - way[step, runs]) / self._screening.step
            steps = np.arange(len(seen))[:, None]
            places, recent = (
                seen[np.minimum(steps, step), runs],
                (step - steps) * self._screening.step <= self._too_late,
            )
            nearness[self._argument.blind.accepts(places, recent, speeds)] = 1.0
        sectors = np.angle(seen[gaps.argmin(axis=0), runs]) * SECTORS // math.tau % SECTORS
        return nearness, (sectors + SECTORS * np.digitize(gaps[0], RINGS)).astype(int)

    def _ends_accepted(self, trial: Trial, piece: complex) -> bool:
        if not (trial.touch and self._argument.accept_blind):
            return False
        ago = np.r_[INSTANT, np.arange(0, trial.touch.time, self._screening.step), trial.touch.time]
        poses = trial.loop.drive.path.poses((trial.touch.time - ago).clip(0))
        places = np.array([Pose(*pose).to_local(piece) for pose in poses.tolist()])
        way = as_points(poses[:, :2]) if self._argument.outline.padding else places
        recent = ago[:, None] <= self._too_late
        return bool(
            self._argument.blind.accepts(places[::-1, None], recent[::-1], abs(np.diff(way[:2])) / INSTANT)[0]
        )

    def _run(self, attempt: Floats, wanted: Floats, piece: complex, turned: float) -> Run:
        argument, case = self._argument, self._cases[int(attempt[CASE])]
        gap = argument.body.distance(shapely.Point(piece.real, piece.imag)) - PIECE_RADIUS
        changes = [0, *(np.flatnonzero(np.diff(wanted, axis=0).any(axis=1)) + 1).tolist()]
        orders = [Order(each * self._screening.step, Twist(*wanted[each].tolist())) for each in changes]
        start = Pose(0.0, 0.0, -math.atan2(*attempt[COMMANDS][7:5:-1]) - turned)  # so that it ends downhill
        conditions, piece = argument.conditions[int(attempt[CONDITIONS])], start.to_world(piece)
        around = Surroundings([Disc(piece.real, piece.imag, PIECE_RADIUS)])
        loop = ClosedLoop(argument.simulator, conditions, [*argument.sight.feeds.values()], around, start)
        alternates = (
            attempt[EVERY] > 1 and len(orders) > 3 and np.ptp(wanted[-int(attempt[EVERY]) :], axis=0).any()
        )
        trial = Trial(loop, argument.sight.setup, orders, attempt[EVERY] * self._screening.step * alternates)
        trial.finish(piece)
        gap_left = min(loop.contact.clearance, self._slip(trial, piece), gap)
        nearness = float(_nearness(gap_left, gap)) if trial.ending == "clear" else 0.0
        run = Run(attempt, trial, piece, 1.0 if self._ends_accepted(trial, piece) else nearness)
        self.runs[case] += 1
        if not run.nearness and (tick := last_passed(trial)):  # it is that command's case which failed
            case = blamed if (blamed := argument.case_of(tick.smoothed)) in self.runs else case
        if case not in self.nearest or run.nearness < self.nearest[case].nearness:
            self.nearest[case] = run
        return run

    def _slip(self, trial: Trial, piece: complex) -> float:
        """Return the least gap (m) of a real robot that slips aside while a zone acts. Mark any touch."""
        if trial.ending != "clear" or not self._argument.simulator.world.sideslip:
            return math.inf
        ticks, poses = np.arange(len(trial.ticks)), np.array([tick.pose for tick in trial.ticks])
        # Scans show the true place, so only what it slips after the monitor could last react adds up.
        free = np.maximum.accumulate(ticks * [tick.zone is None for tick in trial.ticks])
        since = np.maximum(free, ticks - round(self._too_late / trial.setup.period))
        seen = (piece - as_points(poses[:, :2])) * np.exp(-1j * poses[:, 2])
        gaps = self._slipped_gaps(seen, poses[:, 2] - poses[since, 2])
        if (gaps := np.where(since < ticks, gaps, math.inf)).min() < 0:
            del trial.ticks[np.argmax(gaps < 0) + 1 :]
            trial.touch = Touch(trial.ticks[-1].time, abs(trial.ticks[-1].twist.velocity), "obstacle", 0)
        return float(gaps.min())

    def _slipped_gaps(self, places: Points, turned: Floats) -> Floats:
        """Return the gaps to pieces, if the robot is off to the worse side after it has `turned` so far."""
        aside = 1j * self._argument.simulator.world.sideslip * turned * np.exp(-1j * turned)
        return np.minimum(self._screening.gaps(places + aside), self._screening.gaps(places - aside))

    def _switches(self, attempts: Floats) -> Integers:
        """Return the steps at which the second command and each later one begin."""
        seconds = attempts[:, DURATIONS] / (
            attempts[:, DURATIONS].sum(axis=1, keepdims=True) / (LONGEST * self._run_up)
        ).clip(1)
        return np.asarray((seconds / self._screening.step).round().astype(int).cumsum(axis=1))

    @staticmethod
    def _inner(box: Floats) -> Floats:
        return np.asarray(box + np.minimum(np.diff(box) / 2, NUDGE) * [1, -1])


def _nearness(least: ArrayLike, first: ArrayLike) -> Floats:
    """Return the share of its gap that a piece keeps. Of a wide gap, only the last part counts."""
    return np.asarray(np.add(least, SOFT) / (np.minimum(first, NEAR / 2) + SOFT))


def _best_few(scores: Floats, niches: Integers, most: int = KEPT) -> Integers:
    """Return the indices of the lowest scores of each niche, the lowest first."""
    order = scores.argsort(kind="stable")
    kept = np.concatenate([order[niches[order] == niche][:most] for niche in np.unique(niches)])
    return np.asarray(kept[scores[kept].argsort(kind="stable")])
