"""Judges parameter files on one robot: by the argument where that holds, and else by a search."""

from dataclasses import dataclass, field, replace
from time import process_time

import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.agent.audit.argument import Argument, Case
from brakelab.agent.audit.cells import limits_of, with_all_commands
from brakelab.agent.audit.described_robot import BEST_LIDAR, BrakeKeys, DescribedRobot
from brakelab.agent.audit.remedies.causes import diagnose
from brakelab.agent.audit.remedies.changes import changes
from brakelab.agent.audit.results import BrakeTest, Corners, TrialRecord
from brakelab.agent.audit.search.evolution import Outcome, Run, Search
from brakelab.agent.audit.search.trials import last_passed
from brakelab.common.errors import InputError
from brakelab.common.geometry import Pose
from brakelab.common.jobs.runner import Progress
from brakelab.ros.controllers import BaseController
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.ros.parameters.files import LayeredFiles, naming
from brakelab.sim import Simulator
from brakelab.worlds import World, load_world
from brakelab.worlds.draws import STOP_KEYS, distributions

# The search's runs for each minute of the time limit. Being a count, it gives every machine the same verdict.
# A robot whose tyres scrub takes so much longer to simulate that it gets fewer.
RUNS, SCRUBBING_RUNS = 70, 50
QUICK_RUNS = 15  # that sift changes to a file or brakes. What they let through gets the whole search
LAST_CALL = 0.9  # of the time limit; the rest is for the report


@dataclass(frozen=True)
class Judgement:
    """An `argument`, and the `search` of the cases that it left open. `outcome` is None if none was made."""

    argument: Argument
    search: Search
    outcome: Outcome | None

    @property
    def holds(self) -> bool:
        """Whether no touch is known or suspected."""
        return self.outcome == "clear" and self.argument.can_stop

    def tests(self) -> list[BrakeTest]:
        """Return a test for each case. One that did not pass has its cause and the change that mends it."""
        open_ = [] if self.holds else list(self.search.runs)
        mended = dict(zip(open_, changes(self.argument, open_), strict=True))
        tests = []
        for number, case in enumerate(self.argument.cases, start=1):
            test, run = self._test(case, number), self.search.nearest.get(case)
            if case in mended:
                tick = last_passed(run.trial) if run and not run.nearness else None
                place = tick.pose.to_local(run.piece) if tick and run else None
                cause, detail, advice = diagnose(
                    self.argument, case, place, run.trial.ending if run else "clear"
                )
                test = replace(
                    test, cause=cause, detail=detail, advice=advice, changes=tuple(mended[case].items())
                )
            tests.append(test)
        return tests

    def _test(self, case: Case, number: int) -> BrakeTest:
        argument, cell, run, argued = (
            self.argument,
            case.cell,
            self.search.nearest.get(case),
            case not in self.search.runs,
        )
        zones = [
            (shape.name, str(zone.settings.action_type), _corners(shape.outline))
            for zone in argument.setup.monitor.zones
            if (shape := cell.shapes.get(zone, zone.shape_for(cell.hardest)))
        ]
        return BrakeTest(
            number,
            str(cell),
            cell.kind,
            cell.hardest.ahead,
            cell.hardest.turn,
            argued or self.holds,
            "argument" if argued else "search" if self.holds or (run and not run.nearness) else "undecided",
            zones,
            _corners(case.sweep.area.buffer(argument.outline.padding + 1e-6).simplify(0.002)),
            self.search.runs.get(case, 0),
            run and _record(argument, run),
            sideways_speed=cell.hardest.sideways,
        )


@dataclass
class Auditor:
    """Holds the options of `audit`, and the work that its tries share. Close it afterwards."""

    robot: DescribedRobot
    nav2: str | None
    wired: bool
    accept_blind: float
    risk: float
    seed: int
    time_limit: float
    progress: Progress | None
    _started: float = field(init=False, default_factory=lambda: process_time())
    _simulators: dict[str, Simulator] = field(init=False, default_factory=dict)
    _arguments: dict[str, Argument] = field(init=False, default_factory=dict)

    def setups(self, files: LayeredFiles) -> list[Nav2Setup]:
        """Read some files, once for each way in which Nav2's releases behave."""
        simulator = self._simulator(self.robot.world)

        def read(topics: dict[str, str]) -> list[Nav2Setup]:
            return Nav2Setup.read_all(
                files,
                topics,
                nav2=self.nav2,
                wired=self.wired,
                footprint=simulator.footprint,
                frames=simulator.frames,
            )

        setups, stand_in = read(simulator.topics), not self.robot.world.lidars and simulator.sources[0].topic
        if stand_in and stand_in not in setups[0].lidars.values():
            setups = read({topic: kind for topic, kind in simulator.topics.items() if topic != stand_in})
        return [
            with_all_commands(each, self.base(files, each), holonomic=simulator.body.holonomic)
            for each in setups
        ]

    def base(self, files: LayeredFiles, setup: Nav2Setup) -> BaseController | None:
        """Return the base controller in the files, at its worst under a setup's releases."""
        with naming(*files.paths):
            return BaseController.under_any(files, setup.versions)

    def argument(self, files: LayeredFiles, setup: Nav2Setup, brake: BrakeKeys = None) -> Argument:
        """Return the argument for one of the files' setups."""
        if (
            key := repr(([each.text for each in files.layers], setup.versions, brake))
        ) not in self._arguments:
            simulator = self._simulator(self.robot.driven(limits_of(setup), self.base(files, setup), brake))
            self._arguments[key] = Argument(simulator, setup, self.risk, self.seed, self.accept_blind)
        if not any(any(each) for each in self._arguments[key].limits):
            raise InputError(
                "The limits in the files and the settings allow no motion that could hit anything."
            )
        return self._arguments[key]

    def judge(
        self,
        files: LayeredFiles,
        brake: BrakeKeys = None,
        *,
        quick: bool = False,
        to_first: bool = False,
    ) -> list[Judgement]:
        """Judge each setup of some files, up to the first that does not hold.

        A `quick` search has few runs. One that goes only `to_first` accident looks for no further causes.
        """
        found: list[Judgement] = []
        for setup in self.setups(files):
            argument = self.argument(files, setup, brake)
            search = Search(argument, [case for case in argument.cases if not argument.proves(case)])
            runs = round((SCRUBBING_RUNS if argument.scrubs else RUNS) * max(self.time_limit / 60, 1))
            # Without its body, or a zone's source, a touch would say nothing of the real robot.
            unfed = any(setup.lidars.keys().isdisjoint(zone.sources) for zone in setup.monitor.zones)
            outcome: Outcome | None = None if search.runs else "clear"
            if search.runs and self.robot.has_body and not (unfed and setup.has("conditional")):
                outcome = search.go(
                    QUICK_RUNS if quick else runs, self._goes_on, extends=not quick, to_first=to_first
                )
            found.append(Judgement(argument, search, outcome))
            if not found[-1].holds:
                break
        return found

    @property
    def has_time(self) -> bool:
        """Whether the time limit allows more work."""
        return process_time() < self._started + LAST_CALL * self.time_limit

    def close(self) -> None:
        """Release the simulators."""
        for each in self._simulators.values():
            each.close()

    def _goes_on(self, done: int, runs: int) -> bool:
        if self.progress:
            self.progress(done, runs)
        return self.has_time

    def _simulator(self, world: World) -> Simulator:
        if not world.lidars:
            world = load_world(world, {"lidars": [BEST_LIDAR | {"topic": world.fitted_lidars[0].topic}]})
        if (key := world.model_dump_json()) not in self._simulators:
            body = replace(self.robot.body, max_acceleration=world.robot.max_acceleration)
            self._simulators[key] = Simulator(world, body=body)
        return self._simulators[key]


def _corners(outline: BaseGeometry) -> Corners:
    return [(x, y) for x, y in shapely.get_coordinates(outline)[:-1].tolist()]


def _record(argument: Argument, run: Run) -> TrialRecord:
    trial, drawn = run.trial, distributions(argument.simulator.world)
    drive, start, last = trial.loop.drive, trial.ticks[0].pose, last_passed(trial)
    conditions = drive.run.conditions._replace(latency=drive.run.conditions.latency - argument.wait)
    piece = start.to_local(run.piece)
    end = Pose(*drive.path.poses([trial.touch.time])[0].tolist()) if trial.touch else drive.pose
    return TrialRecord(
        trial.ending,
        0.0 if trial.touch else min(trial.loop.contact.clearance, abs(piece)),
        (piece.real, piece.imag),
        [
            order
            for order, before in zip(trial.orders, [None, *trial.orders], strict=False)
            if (not before or before.command != order.command) and order.time <= drive.time
        ],
        {key: getattr(conditions, key.partition(".")[2]) for key in STOP_KEYS if key in drawn},
        [tick._replace(pose=tick.pose.relative_to(start)) for tick in trial.ticks],
        trial.ticks.index(last) if last else 0,
        end.relative_to(start),
    )
