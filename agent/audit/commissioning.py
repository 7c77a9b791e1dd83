"""The audit: argue that a Nav2 file keeps the robot off a standing piece, or else search for a touch."""

from collections.abc import Callable
from dataclasses import replace
from time import process_time

import shapely
from shapely.geometry.base import BaseGeometry

from brakelab.agent.audit.argument import Argument, Case
from brakelab.agent.audit.cells import as_fast_as_its_bands
from brakelab.agent.audit.remedies import changes, diagnose
from brakelab.agent.audit.results import Audit, BrakeTest, Corners, TrialRecord
from brakelab.agent.audit.search import Run, Search
from brakelab.agent.audit.sight import PIECE_RADIUS
from brakelab.agent.audit.trials import last_passed
from brakelab.agent.audit.workability import Workability
from brakelab.common.defaults import DEFAULT_RISK, MAX_RISK, MIN_RISK
from brakelab.common.errors import InputError, check_range
from brakelab.common.geometry import Pose
from brakelab.common.jobs.runner import Progress
from brakelab.common.saving.whole_files import PathLike
from brakelab.ros.nav2.releases import in_words
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.sim import Simulator
from brakelab.worlds import WorldLike, load_world
from brakelab.worlds.draws import STOP_KEYS, distributions

# The search's runs for each minute of the time limit. Being a count, it gives every machine the same verdict.
# A robot whose tyres scrub takes so much longer to simulate that it gets fewer.
RUNS, SCRUBBING_RUNS = 70, 50
LAST_CALL = 0.9  # of the time limit; the rest is for the report


def audit(
    world: WorldLike,
    parameters: PathLike,
    *,
    nav2: str | None = None,
    wired: bool = False,
    risk: float = DEFAULT_RISK,
    test: int | None = None,
    seed: int = 0,
    time_limit: float = 60.0,
    progress: Progress | None = None,
) -> Audit:
    """Check that no commands under a Nav2 parameter file make a world's robot touch a standing piece.

    `nav2` names the release, and `wired` states that the monitor stands last before the base. `test` keeps
    only the test with that number. The search's runs are counted, and grow with `time_limit`. A file does
    not pass if that many seconds of the processor end its search.
    """
    check_range("risk", risk, MIN_RISK, MAX_RISK)
    check_range("time_limit", time_limit, 10, 86_400)
    given, deadline, found = load_world(world), process_time() + LAST_CALL * time_limit, []

    def goes_on(done: int, runs: int) -> bool:
        if progress:
            progress(done, runs)
        return process_time() < deadline

    with Simulator(given.model_copy(update={"scene": None})) as simulator:
        topics, footprint = simulator.topics, simulator.footprint
        setups = Nav2Setup.read_all(parameters, topics, nav2=nav2, wired=wired, footprint=footprint)
        for setup in setups:
            argument = Argument(simulator, as_fast_as_its_bands(setup), risk, seed)
            runs = round((SCRUBBING_RUNS if argument.scrubs else RUNS) * max(time_limit / 60, 1))
            found.append(_judge(argument, risk, runs, goes_on))
            if found[-1].status == "failed":
                break
        releases = in_words([release for each in setups for release in each.versions])
        worst = next((each for each in found[::-1] if not each.passed), None) or _together(found, releases)
        if test is None:
            return replace(worst, workability=Workability.of(argument))
    if not 1 <= test <= len(worst.tests):
        raise InputError(f"`test` is {test}, but this audit has the tests 1 to {len(worst.tests)}.")
    chosen = worst.tests[test - 1]
    return replace(worst, tests=[chosen], others=tuple(each for each in worst.tests if each is not chosen))


def _together(audits: list[Audit], releases: str) -> Audit:
    """Return the pass that rests most on a search, as one for all the releases."""
    weakest = max(audits, key=lambda each: sum(test.runs for test in each.tests))
    findings = list(dict.fromkeys(finding for each in audits for finding in each.findings))
    clear = max(each.clear_at_start for each in audits)
    return replace(weakest, releases=releases, findings=findings, clear_at_start=clear)


def _judge(argument: Argument, risk: float, runs: int, goes_on: Callable[[int, int], bool]) -> Audit:
    setup = argument.setup
    if not argument.cases or not any(any(each) for each in argument.limits):
        raise InputError("The smoother's limits and the robot's allow no motion that could hit anything.")
    open_ = [case for case in argument.cases if not argument.proves(case)]
    search, levels = Search(argument, open_), {finding.level for finding in setup.findings}
    # If a zone has no source that can be simulated, a touch says nothing of the real robot.
    unfed = any(setup.lidars.keys().isdisjoint(zone.sources) for zone in setup.monitor.zones)
    searched = bool(open_) and not (unfed and "conditional" in levels)
    finished = searched and search.go(runs, goes_on)
    timed_out, finished = searched and not (finished or search.found), finished and argument.can_stop
    mended = {} if finished else dict(zip(open_, changes(argument, open_), strict=True))
    tests = []
    for number, case in enumerate(argument.cases, start=1):
        test, run = _proven(argument, case, number), search.nearest.get(case)
        if case in search.runs:
            trial = run and _record(argument, run)
            basis = "search" if finished or (run and not run.nearness) else "undecided"
            test = replace(test, passed=finished, basis=basis, runs=search.runs[case], trial=trial)  # type: ignore[arg-type]
        if not test.passed:
            tick = last_passed(run.trial) if run and not run.nearness else None
            place = tick.pose.to_local(run.piece) if tick and run else None
            fault = diagnose(argument, case, place, run.trial.ending if run else "clear")
            test = replace(
                test,
                cause=fault.cause,
                detail=fault.detail,
                advice=tuple(fault.advice),
                changes=tuple(mended[case].items()),
            )
        tests.append(test)
    limits, footprint = argument.limits, list(argument.simulator.footprint)
    return Audit(
        risk,
        setup.releases,
        tests,
        timed_out,
        limits,
        argument.clear_at_start,
        setup.findings,
        _assumptions(argument),
        footprint,
        None,
    )


def _proven(argument: Argument, case: Case, number: int) -> BrakeTest:
    cell = case.cell
    shapes = {
        zone: cell.shapes.get(zone, zone.shape_for(cell.hardest)) for zone in argument.setup.monitor.zones
    }
    zones = [
        (shape.name, str(zone.settings.action_type), _corners(shape.outline))
        for zone, shape in shapes.items()
        if shape
    ]
    sweep = _corners(case.sweep.area.buffer(argument.outline.padding + 1e-6).simplify(0.002))
    return BrakeTest(
        number, str(cell), cell.kind, cell.hardest.ahead, cell.hardest.turn, True, "argument", zones, sweep
    )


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


def _assumptions(argument: Argument) -> list[str]:
    world, setup, ((reverse, top), turn_rates) = argument.simulator.world, argument.setup, argument.limits
    lidar = world.fitted_lidars[0]
    said = [
        f"The robot moves at up to {top:g} m/s ahead, {abs(reverse):g} m/s in reverse and "
        f"{max(map(abs, turn_rates)):g} rad/s: the smoother's limits, or the world's where those are lower.",
        f"The test piece is {2000 * PIECE_RADIUS:g} mm thick, stands still, and reflects every beam. It may "
        f"stand as near as {1000 * argument.clear_at_start:.0f} mm as the robot starts from rest.",
        "The worst conditions take each drawn key, and each error of a lidar, so far out that worse has a "
        f"chance of {100 * argument.chance:.2g}%, all at once and with the worst timing.",
    ]
    if argument.wait:
        said.append(
            f"The monitor waits up to {argument.wait:.3g} s for odometry, which comes at the world's "
            f"sensor.odometry_rate of {world.sensor.odometry_rate:g} Hz."
        )
    if not world.lidars:
        said.append(
            f"The world has no [[lidars]], so the default lidar was used: {lidar.beams} beams all round from "
            f"the base link, {lidar.range[0]:g} to {lidar.range[1]:g} m, at {world.sensor.rate:g} Hz."
        )
    if world.floor.patches:
        said.append("The slipperiest patch of the floor was taken to lie under every stop.")
    if world.evidence and top > world.evidence.speed_range[1]:
        said.append(f"The world's real stops reach only {world.evidence.speed_range[1]} m/s.")
    for name, feed in argument.sight.feeds.items():
        age, timeout = feed.source.bounds(0.5).age, setup.timeout(name)
        if not setup.stale_stops(name):
            said.append(f"The robot would drive on if the lidar of {name!r} died.")
        elif age > timeout + 1e-9:
            said.append(
                f"Scans of {name!r} grow {age:.3g} s old, so its source_timeout of {timeout:g} s will keep "
                "stopping the robot."
            )
    return [
        *said,
        "Both of Nav2's nodes are active, and nothing else commands the base.",
        "The stops are simulated, and hold for a real robot only as far as the world describes it.",
        "This is no safety certification.",
    ]
