"""Trials of one file in one world: under the worst conditions, or under drawn ones."""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from time import process_time
from typing import NamedTuple

import numpy as np
import shapely

from brakelab.agent.audit.band_commands import Motion
from brakelab.agent.audit.lanes import PIECE_RADIUS, Lane, Seed, between, horizon, lanes
from brakelab.agent.audit.shared_runs import HALT, Command, Cruise, SharedRun, Track
from brakelab.agent.audit.trials import Sense, Trial
from brakelab.agent.audit.weak_spots import weak_spots
from brakelab.agent.audit.worst_case import WorstCase
from brakelab.common.geometry import Pose
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.sim import Simulator
from brakelab.sim.engine.floor import worst_floors
from brakelab.sim.scene.scanner import Scan, Scanner
from brakelab.sim.scene.surroundings import Disc, Surroundings
from brakelab.worlds import Conditions, draws

STEPS = (0.02, 0.05)  # s: the shortest and the longest step of a trial
STANDING = 1.0  # s at rest that end a drawn trial, in which noise may yet let the robot creep on
STRIDE = 0.04  # m between the first looks for where the monitor acts
HEADINGS = 0.3  # rad between those that runs start from. Half of it off, a slope keeps 99% of its pull
LAST_CALL = 0.9  # of the time limit; the rest is for the report
BY_A_LIDAR = 0.06  # m: no robot starts with the piece so near one, since hardly any lidar reads that
HARDER = 0.25  # the share by which a touch in a gap has to be faster than the others
LATER = 0.01  # s by which it has to come with less warning
# Work is counted in ticks of Nav2 with one zone. These are the costs of other things.
STRIDE_WORK, LANE_WORK, APPROACH_WORK, SCAN_WORK, BEAM_WORK = 9, 15, 2, 1.5, 1 / 2000


class Course(NamedTuple):
    """One test: a motion and a lane, entered `lead` seconds before the touch, perhaps from rest."""

    motion: Motion
    lane: Lane
    lead: float
    from_rest: bool

    @property
    def first_command(self) -> Command:
        """What the robot is doing before the trial."""
        return HALT if self.from_rest else self.motion.before or self.motion[:2]


class ProvingGround:
    """Lays out the tests of a motion, and runs their trials."""

    def __init__(
        self, simulator: Simulator, setup: Nav2Setup, risk: float, seed: int, time_limit: float = math.inf
    ) -> None:
        self.world, self.setup, self.seed = simulator.world, setup, seed
        self.body, period = shapely.Polygon(simulator.footprint), setup.period
        # A faster smoother is heard only once a step, which can only make the stop later.
        step = period * math.ceil(STEPS[0] / period - 1e-9) / math.ceil(period / STEPS[1] - 1e-9)
        self.track, self.period = Track(simulator, step), max(period, step)
        self.worst = WorstCase(self.world, setup, self.track, risk)
        self._ticks, self._begun, self._time_limit = 0.0, process_time(), time_limit
        actions = [zone.settings.action_type for zone in setup.monitor.zones]
        self._tick = (2 + len(actions)) / 3 + APPROACH_WORK * actions.count("approach")
        self.worst_trial = lru_cache(200)(self._worst_trial)
        self.drawn_conditions = lru_cache(1000)(self._draw_conditions)
        self._worst_conditions: dict[Command, list[Conditions]] = {}
        self._runs = lru_cache(1000)(partial(SharedRun, self.track))
        self._heading = lru_cache(1000)(self._find_heading)

    @property
    def work(self) -> int:
        """How much has been simulated. Unlike the time taken, it is the same on every machine."""
        return round(self._ticks + STRIDE_WORK * self.track.work)

    @property
    def overdue(self) -> bool:
        """Whether the time is up. It is the processor's, so a busy machine agrees with an idle one."""
        return process_time() - self._begun > LAST_CALL * self._time_limit

    def courses(self, motion: Motion) -> list[Course]:
        """Return the tests of a motion. One that cannot hit a standing piece has none.

        The path is searched between its middle and its edges too. The hardest touch there is one more test,
        and so is the touch with the least warning, unless one of the others is as bad.
        """
        cruise = self._cruise(motion)
        found = self._courses(motion, cruise, None)
        spots = None
        if motion.turn_rate or motion.before:
            runs = self.worst_runs(motion, motion.before or motion[:2])
            trials = (
                Trial.begin(run, self.setup, motion) for run in runs[: 1 if motion.slows_in_arc else None]
            )
            spots = np.concatenate([weak_spots(each, self.worst, self.body, self.period) for each in trials])
        others = self._courses(motion, cruise, between(self.body, cruise, spots))
        if not (touching := [each for each in others if self._impact(each) >= 0]):
            return found
        hardest, latest = max(touching, key=self._impact), min(touching, key=self._warning)
        if self._impact(hardest) > (1 + HARDER) * max(map(self._impact, found), default=-1.0):
            found.append(hardest)
        # In bad enough conditions every lane is hit at full speed, though draws would pass only some.
        if self._warning(latest) < min(map(self._warning, found), default=math.inf) - LATER:
            found.append(latest)
        return found

    def _impact(self, course: Course) -> float:
        return round(self.worst_trial(course).impact, 6)

    def _warning(self, course: Course) -> float:
        return round(self.worst_trial(course).warning(self.body), 6)

    def _courses(self, motion: Motion, cruise: Cruise, seeds: Iterable[Seed] | None) -> list[Course]:
        zones = self.setup.monitor.zones
        reaches = [
            shape.reach + horizon(zone) * abs(cruise.velocity)
            for zone in zones
            if (shape := zone.shape_for(motion.twist))
        ]
        sights = [sight.lidar.range[1] + abs(sight.mount) for sight in self.worst.sights]
        pivots = bool(cruise.turn_rate) and self.body.intersects(
            shapely.Point(cruise.centre.real, cruise.centre.imag)
        )
        found = []
        for lane in lanes(self.body, cruise, min(max(reaches, default=0), max(sights, default=0)), seeds):
            self._ticks += LANE_WORK
            if (lead := lane.entry(zones, motion, pivots)) is not None:
                found.append(Course(motion, lane, lead, from_rest=False))
            elif not motion.before and (lead := self._least_noticed(motion, lane)) is not None:
                found.append(Course(motion, lane, lead, from_rest=True))
        return found

    def _worst_trial(self, course: Course) -> Trial:
        """Return the trial under the worst conditions that came nearest to the piece."""
        trials, runs = [], self.worst_runs(course.motion, course.first_command)
        # The harshest brake trails its command least, so the steady tests of an arc speak for it.
        for run in runs[:1] if course.motion.slows_in_arc else runs:
            trial = Trial.begin(run, self.worst.setup, course.motion)
            trial.put(
                course.lane.place(course.lead if course.from_rest else self._latest_lead(trial, course))
            )
            oldest = max((sight.age for sight in self.worst.sights), default=0.0)
            trials.append(self._finish(trial, self._worst_sense(trial), course, oldest + 2 * self.period))
            if trial.ending != "clear":
                return trial
        return min(trials, key=lambda trial: trial.gap)

    def drawn_trial(self, course: Course, number: int) -> Trial:
        """Return the trial with this number among those under drawn conditions."""
        run = self._run(self.drawn_conditions(number), course.motion, course.first_command)
        trial = Trial.begin(run, self.setup, course.motion)
        chance = draws.generator(self.seed, "evaluate", f"audit {course.motion} {course.lane.name} {number}")
        early = 0.0 if course.from_rest or course.motion.before else chance.random() * self.period
        trial.put(course.lane.place(min(course.lead + early, course.lane.leads[-1])))
        around = Surroundings([Disc(trial.piece.real, trial.piece.imag, PIECE_RADIUS)])
        oldest = max((sight.age for sight in self.worst.sights), default=0.0)
        return self._finish(
            trial, self.drawn_sense(trial, around, chance), course, max(STANDING, oldest + self.period)
        )

    def _draw_conditions(self, number: int) -> Conditions:
        """Return a trial's conditions. A patch has no place here, so the slipperiest lies everywhere."""
        drawn = draws.draw(self.world, self.seed, "evaluate", range(number, number + 1))
        return worst_floors(next(draws.conditions(self.world, drawn, 1)))[0]

    def drawn_sense(self, trial: Trial, around: Surroundings, chance: np.random.Generator) -> Sense:
        """Return the world's lidars, running since well before the trial, their beams falling anywhere."""
        drive, steps = trial.drive, {sight.lidar.topic: sight.beam_step for sight in self.worst.sights}
        turned = [
            each.model_copy(
                update={
                    "heading": each.heading + math.degrees(steps.get(each.topic, 0)) * (chance.random() - 0.5)
                }
            )
            for each in self.world.lidars
        ]
        world = self.world.model_copy(update={"lidars": turned})
        lidars = [
            Scanner(world, index, drive.run.conditions, chance)
            for index, each in enumerate(turned)
            if each.topic in steps
        ]
        running = max((each.sensor.delay + 10 / each.sensor.rate for each in lidars), default=0.0)

        def sense(time: float) -> tuple[Pose, Mapping[str, Scan]]:
            scans = {}
            for lidar in lidars:
                self._ticks += SCAN_WORK + BEAM_WORK * lidar.lidar.beams
                scan = lidar.latest(time + running, lambda times: drive.poses_at(times - running), around)
                taken = scan.time - running
                scans[scan.topic] = scan._replace(time=taken, pose=drive.odometry_at(taken, time))
            return drive.poses[-1], scans

        return sense

    def _cruise(self, motion: Motion) -> Cruise:
        """Return the motion that lays out the lanes. A slowing robot may leave its command's arc."""
        tested = motion if motion.slows_in_arc else Motion(*motion[:2])
        run = self.worst_runs(tested, tested.before or tested[:2])[0]
        cruise = Trial.begin(run, self.setup, tested).drive.present_cruise()
        return cruise._replace(velocity=cruise.velocity or complex(motion.speed))

    def _finish(self, trial: Trial, sense: Sense, course: Course, patience: float) -> Trial:
        trial.finish(sense, self.body, course.lead * course.lane.pace, patience)
        self._ticks += self._tick * len(trial.drive.poses)
        return trial

    def worst_runs(self, motion: Motion, first: Command) -> list[SharedRun]:
        """Return the runs from a `first` command, in the conditions that are worst for a motion."""
        command = self._as_simulated(motion[:2])
        # The search is costly, so commands on either side of a band's edge share one.
        alike = round(command[0], 2), round(command[1], 2)
        if alike not in self._worst_conditions:
            self._worst_conditions[alike] = self.worst.conditions(command)
        return [self._run(each, motion, first) for each in self._worst_conditions[alike]]

    def _run(self, conditions: Conditions, motion: Motion, first: Command) -> SharedRun:
        """Start a run at its `first` command, on a floor that falls toward the piece."""
        if motion.speed < 0 and conditions.slope:
            conditions = conditions._replace(slope=-conditions.slope)
        first = self._as_simulated(first)
        turns = conditions.slope and motion.before and first[1]
        return self._runs(conditions, first, self._heading(conditions, first, motion) if turns else 0.0)

    def _find_heading(self, conditions: Conditions, first: Command, motion: Motion) -> float:
        """Return the heading from which a robot that turns as it slows comes to drive straight downhill."""
        drive = Trial.begin(self._runs(conditions, first, 0.0), self.setup, motion).drive
        return -HEADINGS * round(drive.moment.pose.heading / HEADINGS)

    def _as_simulated(self, command: Command) -> Command:
        return (command[0], abs(command[1])) if self.track.symmetric else command

    def _worst_sense(self, trial: Trial) -> Sense:
        """Return the worst scans, a whole tick late, since the piece may enter a zone just after one."""
        drive = trial.drive

        def sense(time: float) -> tuple[Pose, Mapping[str, Scan]]:
            time -= self.period
            scans = self.worst.scans(time, drive.pose_at, trial.piece)
            if drive.run.conditions.speed_error:
                ages = {sight.lidar.topic: sight.age for sight in self.worst.sights}
                scans = {
                    topic: scan._replace(pose=drive.odometry_at(time - ages[topic], time))
                    for topic, scan in scans.items()
                }
            return drive.pose_at(time), scans

        return sense

    def _passed_on(self, trial: Trial, place: complex) -> float:
        """Return the share of its command that the monitor would now let through, with a piece at a place."""
        trial.put(place)
        self._ticks += self._tick
        command = trial.chain.monitored(
            trial.motion.twist, trial.start, *self._worst_sense(trial)(trial.start)
        )
        return math.hypot(*command) / math.hypot(*trial.motion.twist)

    def _latest_lead(self, trial: Trial, course: Course) -> float:
        """Return the lead at which the monitor only just acts, by marching in and then halving."""
        lane = course.lane
        far = near = course.lead
        while self._passed_on(trial, lane.place(near)) > 1 - 1e-9:
            if near <= 0:
                return course.lead
            far, near = near, max(near - max(STRIDE / lane.pace, near / 20), 0.0)
        while (far - near) * lane.pace > 0.001:
            middle = (far + near) / 2
            far, near = (
                (middle, near) if self._passed_on(trial, lane.place(middle)) > 1 - 1e-9 else (far, middle)
            )
        return near

    def _least_noticed(self, motion: Motion, lane: Lane) -> float | None:
        """Return the lead at which a robot at rest is held back least by a piece that is always in a zone.

        It is None if the whole lane lies by a lidar.
        """
        trial = Trial.begin(self.worst_runs(motion, HALT)[0], self.worst.setup, motion)
        end, mounts = lane.leads[-1], np.array([sight.mount for sight in self.worst.sights])
        leads = np.linspace(0, end, min(math.ceil(end * lane.pace / STRIDE), 60) + 2)[1:-1].tolist() or [0.0]
        return max(
            (lead for lead in leads if (abs(lane.place(lead) - mounts) > PIECE_RADIUS + BY_A_LIDAR).all()),
            key=lambda lead: (round(self._passed_on(trial, lane.place(lead)), 6), -abs(lead - end / 2)),
            default=None,
        )
