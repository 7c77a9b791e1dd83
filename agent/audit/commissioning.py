"""The audit: drive at a test piece with every kind of command that a Nav2 file allows."""

import math
from collections.abc import Sequence
from itertools import product

from brakelab.agent.audit.audit_results import Audit, BrakeTest, Tick, TrialRecord
from brakelab.agent.audit.band_commands import Envelope, Motion, as_fast_as_its_bands, motions
from brakelab.agent.audit.lanes import PIECE_RADIUS
from brakelab.agent.audit.proving_ground import Course, ProvingGround
from brakelab.agent.audit.remedies import changes, diagnose
from brakelab.agent.audit.shared_runs import relative, seen_from
from brakelab.agent.audit.trials import Trial
from brakelab.agent.audit.verdicts import Verdict
from brakelab.agent.audit.workability import Workability
from brakelab.common.defaults import DEFAULT_RISK, MAX_RISK, MIN_RISK
from brakelab.common.errors import InputError, check_range
from brakelab.common.jobs.runner import Progress
from brakelab.common.saving.whole_files import PathLike
from brakelab.ros.nav2.findings import Finding
from brakelab.ros.nav2.setup import Nav2Setup
from brakelab.sim import Simulator
from brakelab.worlds import World, WorldLike, load_world
from brakelab.worlds.draws import STOP_KEYS, distributions

# The work, for each minute of the time limit, that ends the draws, and the tests of a file that has failed.
# Being counts, they give every machine the same verdicts. They take about 25 s and 20 s.
WORK, FAILING_WORK = 700_000, 550_000
MOST_OPEN = 20  # doubtful tests, beyond which the draws cannot pass them all
HEAD_START = 200  # draws
ROUNDS = (3, 12, 48, math.inf)  # how many draws each doubtful test has had by the end of each


def audit(
    world: WorldLike,
    parameters: PathLike,
    *,
    risk: float = DEFAULT_RISK,
    test: int | None = None,
    seed: int = 0,
    time_limit: float = 60.0,
    progress: Progress | None = None,
) -> Audit:
    """Brake-test a Nav2 parameter file on a world's robot, or repeat the one `test` with that number.

    A test fails unless its chance of a touch is shown to be within `risk`. The draws for that are counted,
    and grow with `time_limit`. A file does not pass if that many seconds of the processor end its audit.
    """
    check_range("risk", risk, MIN_RISK, MAX_RISK)
    check_range("time_limit", time_limit, 10, 86_400)
    given = load_world(world)
    with Simulator(given.model_copy(update={"lidars": given.fitted_lidars, "scene": None})) as simulator:
        setup = as_fast_as_its_bands(
            Nav2Setup.read(parameters, [lidar.topic for lidar in given.fitted_lidars])
        )
        envelope, ground = (
            Envelope.of(setup, given.robot),
            ProvingGround(simulator, setup, risk, seed, time_limit),
        )
        verdicts, untested = _judge(
            ground,
            motions(setup, envelope),
            risk,
            test,
            time_limit / 60,
            progress or (lambda done, total: None),
        )
        timed_out = ground.overdue and bool(untested or any(each.open for each in verdicts))
        ahead = [each.shown.gap for each in verdicts if each.passed and each.course.motion.kind == "straight"]
        return Audit(
            risk,
            _tests(ground, envelope, verdicts, test or 1),
            untested,
            timed_out,
            envelope.speeds[1],
            setup.findings + _stale_in_humble(ground) + _weakened_later(parameters),
            _assumptions(given, ground, envelope, verdicts),
            list(simulator.footprint),
            None if test else Workability.of(ground, envelope, max(min(ahead, default=0.0), 0.05), risk),
        )


def _judge(
    ground: ProvingGround,
    planned: Sequence[Motion],
    risk: float,
    only: int | None,
    minutes: float,
    progress: Progress,
) -> tuple[list[Verdict], int]:
    """Return the verdicts, and how many commands were left untested."""
    verdicts, count, failed, untested = [], 0, False, 0
    for done, motion in enumerate(planned):
        progress(done, len(planned))
        for course in ground.courses(motion):
            count += 1
            if only in (None, count):
                verdicts.append(verdict := Verdict.of(ground, course, risk))
                verdict.draw(ground, 1, math.inf)
                failed = failed or verdict.failed
        spent = ground.work > FAILING_WORK * minutes
        hopeless = spent and (failed or sum(each.open for each in verdicts) > MOST_OPEN)
        if verdicts and (only or ground.overdue or hopeless):
            untested = 0 if only else len(planned) - done - 1
            break
    if not count:
        raise InputError("The smoother's limits and the robot's allow no motion that could hit anything.")
    if not verdicts:
        raise InputError(f"`test` is {only}, but this audit has the tests 1 to {count}.")
    _draw(ground, verdicts, WORK * minutes)
    return verdicts, untested


def _draw(ground: ProvingGround, verdicts: Sequence[Verdict], work: float) -> None:
    """Spend the work on the open tests, the hardest touch first. After a failure the rest need less care."""
    failed, least = any(each.failed for each in verdicts), ground.work + work / 8
    doubtful = sorted((each for each in verdicts if each.open), key=lambda each: -each.worst.impact)
    # The likeliest failure gets a head start. Then in rounds, so that one close call cannot use up the work.
    for most, verdict in [*product([HEAD_START], doubtful[:1]), *product(ROUNDS, doubtful)]:
        verdict.draw(ground, most, least if failed else max(work, least))
        failed = failed or verdict.failed


def _weakened_later(parameters: PathLike) -> list[Finding]:
    """Name the releases that count commands or exclude points, since the tests are run as in Jazzy."""
    return [
        Finding(f"Nav2 {setup.releases} may stop later for the file's counts or exclusion zones.", "fails")
        for setup in Nav2Setup.read_all(parameters, [])
        if setup.monitor.counts_commands or setup.monitor.exclusions
    ]


def _stale_in_humble(ground: ProvingGround) -> list[Finding]:
    """Name each lidar whose old scan would stop the robot in Jazzy, and leave it blind in Humble."""
    timeout, why = (
        ground.setup.monitor.settings.source_timeout,
        "Humble drives on blind when a scan is too old",
    )
    return [
        Finding(
            f"{why}, as {sight.lidar.topic!r} can be. Set source_timeout over {sight.age_unchecked:.2f}.",
            "fails",
        )
        for sight in ground.worst.sights
        if not ground.setup.release.stale_stops and 0 < timeout < sight.age_unchecked
    ]


def _tests(
    ground: ProvingGround, envelope: Envelope, verdicts: Sequence[Verdict], first: int
) -> list[BrakeTest]:
    faults = {
        index: diagnose(ground, each.course, each.worst)
        for index, each in enumerate(verdicts)
        if not each.passed
    }
    mended = dict(zip(faults, changes(list(faults.values()), ground, envelope), strict=True))
    tests = []
    for index, verdict in enumerate(verdicts):
        motion, fault = verdict.course.motion, faults.get(index)
        tests.append(
            BrakeTest(
                first + index,
                f"{motion}: {verdict.course.lane.name}",
                motion.kind,
                motion.speed,
                motion.turn_rate,
                verdict.passed,
                verdict.basis,
                verdict.draws,
                verdict.touches,
                _record(ground, verdict.course, verdict.shown),
                fault.cause if fault else None,
                fault.detail if fault else None,
                tuple(fault.advice if fault else ()),
                tuple(mended.get(index, {}).items()),
            )
        )
    return tests


def _record(ground: ProvingGround, course: Course, trial: Trial) -> TrialRecord:
    ticks = [Tick(*each) for each in trial.log]
    acts = next((index for index, tick in enumerate(ticks) if tick.zone), 0)
    poses = trial.drive.poses[len(trial.drive.poses) - 1 - len(ticks) + acts :]
    piece, conditions, drawn = (
        seen_from(poses[0], trial.piece),
        trial.drive.run.conditions,
        distributions(ground.world),
    )
    return TrialRecord(
        trial.ending,
        trial.gap,
        (piece.real, piece.imag),
        [relative(poses[0], pose) for pose in poses],
        [
            (shape.name, zone.settings.action_type, [(x, y) for x, y in shape.outline.exterior.coords[:-1]])
            for zone in ground.setup.monitor.zones
            if (shape := zone.shape_for(course.motion.twist))
        ],
        {key: getattr(conditions, key.partition(".")[2]) for key in STOP_KEYS if key in drawn},
        ticks,
    )


def _assumptions(
    world: World, ground: ProvingGround, envelope: Envelope, verdicts: Sequence[Verdict]
) -> list[str]:
    (reverse, top), lidar = envelope.speeds, world.fitted_lidars[0]
    said = [
        f"Commands were tested up to {top:g} m/s ahead, {abs(reverse):g} m/s in reverse and "
        f"{max(map(abs, envelope.turn_rates)):g} rad/s: the smoother's limits, or the robot's where lower.",
        f"The test piece is {2000 * PIECE_RADIUS:g} mm thick, stands still, and reflects every beam.",
        f"The worst conditions take each drawn key, and each error of a lidar, so far out that worse has a "
        f"chance of {100 * ground.worst.share:.2g}%, all at once and with the worst timing.",
    ]
    if not world.lidars:
        said.append(
            f"The world has no [[lidars]], so the default lidar was used: {lidar.beams} beams all round from "
            f"the base link, {lidar.range[0]:g} to {lidar.range[1]:g} m, at {world.sensor.rate:g} Hz."
        )
    if world.floor.patches:
        said.append("The slipperiest patch of the floor was taken to lie under every stop.")
    if any(each.worst.drive.run.held < 1 for each in verdicts):
        said.append(
            "The tyres cannot hold some turns that the file allows. Those were driven as wide as they need."
        )
    for source, topic in ground.setup.lidars.items():
        sensor = next(sight.sensor for sight in ground.worst.sights if sight.lidar.topic == topic)
        if (age := sensor.delay + 1 / sensor.rate) > ground.setup.timeout(source) + 1e-9:
            said.append(
                f"Scans of {source!r} grow {age:.3g} s old, so its source_timeout of "
                f"{ground.setup.timeout(source):g} s will keep stopping the robot."
            )
        if ground.setup.timeout(source) == math.inf:
            said.append(
                f"With a source_timeout of 0, the robot would drive on if the lidar of {source!r} died."
            )
    if world.evidence and top > world.evidence.speed_range[1]:
        said.append(f"The world's real stops reach only {world.evidence.speed_range[1]:g} m/s.")
    return [
        *said,
        "Nav2 acts as release 1.3.13 does, both nodes are active, and nothing else commands the base.",
        "The stops are simulated, and hold for a real robot only as far as the world describes it.",
        "This is no safety certification.",
    ]
