"""The audit, from the user's files to a verdict, and to a file that passes."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain

from brakelab.agent.audit.auditor import Auditor, Judgement
from brakelab.agent.audit.cells import limits_of
from brakelab.agent.audit.described_robot import DescribedRobot
from brakelab.agent.audit.facts import assumptions, facts_of, remarks
from brakelab.agent.audit.remedies.causes import NO_ZONE_ADVICE
from brakelab.agent.audit.remedies.fixes import Draft, mended, with_all_lidars
from brakelab.agent.audit.remedies.needs import needs_of
from brakelab.agent.audit.results import Audit, FixedFile
from brakelab.agent.audit.workability import Workability
from brakelab.common.defaults import DEFAULT_RISK, MAX_RISK, MIN_RISK
from brakelab.common.errors import InputError, check_range
from brakelab.common.jobs.runner import Progress
from brakelab.common.saving.whole_files import PathLike
from brakelab.learning.export.turning_zones import CREEP
from brakelab.ros.nav2.findings import Finding
from brakelab.ros.nav2.reachable import Commands
from brakelab.ros.nav2.releases import in_words
from brakelab.ros.parameters.files import LayeredFiles
from brakelab.worlds import WorldLike, load_world
from brakelab.worlds.schema import MAX_SPEED
from brakelab.worlds.toml_files import Settings

CREEPING = Commands((0.0, CREEP), (0.0, 0.0))
BLIND_SIDE = (
    "Even without reversing, the robot can touch a piece that no source sees, at up to {:g} m/s. Add a "
    "sensor there, or give `accept_blind` the speed that you accept."
)


def audit(
    world: WorldLike,
    parameters: PathLike,
    *more: PathLike,
    settings: Settings | None = None,
    logs: Sequence[PathLike] = (),
    fix: bool = False,
    accept_blind: float = 0.0,
    nav2: str | None = None,
    wired: bool = False,
    risk: float = DEFAULT_RISK,
    test: int | None = None,
    seed: int = 0,
    time_limit: float = 60.0,
    progress: Progress | None = None,
) -> Audit:
    """Check that no commands under Nav2's parameter files make a robot touch a standing piece.

    `world` may be a URDF. `more` files override earlier ones, and may hold the base controller. `settings`
    change the world's keys, and only there do its top speeds narrow the test. `logs` give the brake and the
    scans. `fix` looks for a copy of the monitor's file that passes. Touches on a side that no source sees are
    accepted up to `accept_blind` m/s.

    `nav2` names the release, and `wired` states that the monitor stands last before the base. `test` keeps
    only the test with that number. The search's runs are counted, and grow with `time_limit`. A file does
    not pass if that many seconds of the processor end its search.
    """
    check_range("risk", risk, MIN_RISK, MAX_RISK)
    check_range("time_limit", time_limit, 10, 86_400)
    check_range("accept_blind", accept_blind, 0, MAX_SPEED)
    files = LayeredFiles.of(parameters, *more)
    robot = DescribedRobot.of(world, settings, logs, files)
    with closing(Auditor(robot, nav2, wired, accept_blind, risk, seed, time_limit, progress)) as auditor:
        needs, judged = (None, auditor.judge(files)) if robot.has_brake else needs_of(auditor, files)
        found = _audit(auditor, files, judged, whole=test is None)
        if found.status == "conditional" and robot.has_brake and robot.untested(found.limits) and not fix:
            needs = needs_of(auditor, files)[0] or None
        # No brake makes up for a file that Nav2 would not run as it should.
        found = replace(found, needs=needs and [need for need in needs if found.status != "failed"])
        found = _with_fix(auditor, files, found) if fix else found
    if test is None:
        return found
    if not 1 <= test <= len(found.tests):
        raise InputError(f"`test` is {test}, but this audit has the tests 1 to {len(found.tests)}.")
    chosen = found.tests[test - 1]
    return replace(found, tests=[chosen], others=tuple(each for each in found.tests if each is not chosen))


def _audit(auditor: Auditor, files: LayeredFiles, judged: list[Judgement], *, whole: bool = True) -> Audit:
    """Report on the releases that fail, or else on all of them by the pass that rests most on a search."""
    shown = judged[-1:] if not judged[-1].holds else judged
    weakest = max(shown, key=lambda each: sum(each.search.runs.values()))
    argument, robot = weakest.argument, auditor.robot
    setup, simulator, base = argument.setup, argument.simulator, auditor.base(files, argument.setup)
    findings = [
        *robot.unknowns(argument.response, argument.sources, wired=auditor.wired),
        *(finding for each in judged for finding in each.argument.setup.findings),
        *robot.notes(argument.limits),
        *map(Finding, remarks(argument, base)),
    ]
    world = robot.driven(limits_of(setup), base)
    return Audit(
        auditor.risk,
        in_words([release for each in shown for release in each.argument.setup.versions]),
        weakest.tests(),
        weakest.outcome == "timeout",
        argument.limits,
        max(each.argument.clear_at_start for each in shown),
        list(dict.fromkeys(findings)),
        list(assumptions(argument)),
        list(simulator.footprint),
        {each.topic: each.view() for each in robot.sensors(simulator)},
        list(facts_of(robot, argument, base)),
        load_world(world, {"brake": {}}) if robot.outrunning(argument.response) else world,
        auditor.accept_blind,
        Workability.of(argument) if whole else None,
    )


def _with_fix(auditor: Auditor, files: LayeredFiles, found: Audit) -> Audit:
    """Add a copy of the monitor's file that passes, or say what stands in the way of one."""
    original = Draft.of(auditor, files)
    if found.passed:
        return replace(found, fixed=FixedFile(original.path, original.text, original.text, found))
    argument = (draft := with_all_lidars(original)).argument()
    # Speeds beyond the real stops are no obstacle, since a fix can lower them, down to a creep.
    creeping = replace(argument.response, limits=CREEPING)
    unknown = auditor.robot.unknowns(creeping, argument.sources, wired=auditor.wired)
    serious = (
        each for setup in auditor.setups(draft.files) for each in setup.findings if each.level != "note"
    )
    if first := next(chain(unknown, serious), None):
        return replace(found, unfixed=f"No change to the zones can make up for this: {first.text}")
    if (result := mended(draft)) and (after := _audit(auditor, result[0].files, result[1])).passed:
        return replace(found, fixed=FixedFile(original.path, original.text, result[0].text, after))
    advice = [line for each in found.failures for line in each.advice if line != NO_ZONE_ADVICE]
    if not auditor.has_time:
        advice = ["Time ran out, so raise `time_limit`."]
    elif not argument.setup.smoother_given:
        advice.append("With the velocity_smoother among the files, its limits could be lowered too.")
    elif later := draft.overriding():
        advice.append(f"'{later}' overrides any change to the smoother, so give it first.")
    elif argument.blind:
        ahead = argument.limits._replace(speeds=(0.0, argument.limits.speeds[1]))
        speed = argument.blind.fastest(ahead, too_near=True)
        advice = [BLIND_SIDE.format(math.ceil(20 * max(speed, 1.2 * auditor.accept_blind)) / 20)]
    return replace(found, unfixed=" ".join(dict.fromkeys(["No change was found that passes.", *advice])))
