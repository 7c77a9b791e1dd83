"""`brakelab audit`."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from brakelab.app import options
from brakelab.app.outputs import claim_outputs
from brakelab.app.terminal import print_json, print_table, say, working
from brakelab.app.wording import for_command_line
from brakelab.common.defaults import DEFAULT_RISK
from brakelab.common.errors import InputError

if TYPE_CHECKING:
    from brakelab.agent.audit.results import Audit, BrakeTest

MOST_CHANGES = 20  # that are printed. The page has them all
CONTROLS = dict.fromkeys([*range(32), 127], " ")  # which would end a comment in TOML, or spoil it


def audit(
    world: Annotated[
        str,
        Argument(metavar="ROBOT", help="A URDF or xacro file, a world, or a name from `brakelab worlds`."),
    ],
    parameters: Annotated[
        list[Path],
        Argument(
            metavar="PARAMS.yaml...",
            help="Nav2's and the base controller's. Later files override earlier ones.",
        ),
    ],
    output: Annotated[
        Path | None, options.output("REPORT.html", "Write the report as a web page that works offline.")
    ] = None,
    logs: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A bag or table that shows the brake or the scans. Repeatable."),
    ] = None,
    fix: Annotated[
        Path | None,
        Option(
            metavar="OUT.yaml", help="Write a copy of the monitor's file that passes. Exit 0 if it could."
        ),
    ] = None,
    save_world: Annotated[
        Path | None, Option(metavar="OUT.toml", help="Write the world that was put together.")
    ] = None,
    accept_blind: Annotated[
        float,
        Option(
            metavar="SPEED", help="Accept touches on a side that no source sees, up to this speed in m/s."
        ),
    ] = 0.0,
    nav2: Annotated[
        str | None,
        Option(
            metavar="RELEASE",
            help="humble, jazzy, kilted, or a version such as 1.3.11. Default: all that load the file.",
        ),
    ] = None,
    wired: Annotated[
        bool, Option("--wired", help="The monitor stands last before the base, whatever its topics.")
    ] = False,
    risk: Annotated[
        float, Option(metavar="P", help="The chance that conditions are worse than the worst tested.")
    ] = DEFAULT_RISK,
    test: Annotated[
        int | None, Option(metavar="K", help="Replay only the test with this number, step by step.")
    ] = None,
    time_limit: Annotated[float, Option(metavar="S", help="The most CPU seconds to take.")] = 60.0,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Brake-test Nav2's parameter files on your robot. Exit 1 unless they stop it in time."""
    from brakelab.agent.audit import commissioning
    from brakelab.app.audit_page.report import audit_page
    from brakelab.common.saving.whole_files import printable, write_text
    from brakelab.worlds import to_toml

    if output and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"'{output}' is to be a page, so end its name in .html.")
    for written in filter(None, (output, fix, save_world)):
        if written.resolve() in (each.resolve() for each in (Path(world), *parameters)):
            raise InputError(f"'{written}' is one of your own files. Write to another.")
    claim_outputs(output, fix, save_world, force=force)
    with working("runs") as progress:
        found = commissioning.audit(
            world,
            *parameters,
            settings=settings,
            logs=logs or (),
            fix=bool(fix),
            accept_blind=accept_blind,
            nav2=nav2,
            wired=wired,
            risk=risk,
            test=test,
            seed=seed,
            time_limit=time_limit,
            progress=progress,
        )
    files = [
        "./" * name.startswith("-") + name for name in map(str, (world, *parameters))
    ]  # or it is an option
    again = ["brakelab", "audit", *files, *(f"--set={each}" for each in settings or ())]
    again += [f"--risk={risk}"] * (risk != DEFAULT_RISK) + [f"--seed={seed}"] * (seed != 0)
    again += [f"--nav2={nav2}"] * bool(nav2) + ["--wired"] * wired
    again += [f"--logs={each}" for each in logs or ()] + [f"--accept-blind={accept_blind}"] * bool(
        accept_blind
    )
    again += [f"--time-limit={time_limit:g}"] * (time_limit > 60)

    def replay(test: "BrakeTest") -> str:
        return printable(shlex.join([*again, "--test", str(test.number)]))

    subject = printable(f"{', '.join(each.name for each in parameters)} on {Path(world).name}")
    facts = "".join(
        printable(f"# {name}: {value} ({source})").translate(CONTROLS) + "\n"
        for name, value, source in found.facts
    )
    texts = {
        output: output and audit_page(found, subject, replay),
        fix: found.fixed and found.fixed.text,
        save_world: save_world and facts + to_toml(found.world, save_world.parent, all_keys=False),
    }
    wrote = [path for path, text in texts.items() if path and text]
    for path in wrote:
        write_text(path, str(texts[path]), force=force)
    if json:
        summary = found.summary()
        for listed, each in zip(summary["tests"], found.tests, strict=True):
            listed["replay"] = replay(each)
        print_json(summary)
    else:
        if test:
            _report_trial(found.tests[0])
        _report(found, replay)
        say(
            "",
            *(f"Wrote {path}." for path in wrote),
            *["Add -o report.html to see it from above."] * (not output),
        )
    if not (found.fixed if fix else found.passed):
        raise Exit(1)


def _report(found: "Audit", replay: Callable[["BrakeTest"], str]) -> None:
    from brakelab.app.audit_page.report import changes_as_yaml, fix_in_words

    def tell(*lines: str) -> None:
        say(*map(for_command_line, lines))

    tell(f"{found.status.upper()}. {found.verdict}", "")
    print_table(("Fact", "Value", "From"), found.facts, text_columns=3)
    for cause, (test, *others) in found.causes.items():
        tell(
            f"\n{cause}: test {test.number}" + (f", and {len(others)} more" if others else ""),
            f"  {test.name}: {test.evidence}.",
            f"  {test.detail}",
            f"  To pass: {test.fix}",
        )
        say(f"  Replay: {replay(test)}")
    if found.changes and not found.fixed and len(found.changes) <= MOST_CHANGES:
        say("\nAll changes to the collision monitor's parameters:", changes_as_yaml(found).rstrip())
    lists = {
        "Found in the files": list(map(str, found.findings)),
        "What does not fail a file": found.workability.sentences() if found.workability else [],
        "What the result rests on": found.assumptions,
    }
    for title, sentences in lists.items():
        if sentences:
            tell(f"\n{title}:", *(f"- {sentence}" for sentence in sentences))
    if found.fixed or found.unfixed:
        tell("", f"FIXED. {fix_in_words(found)}" if found.fixed else f"NOT FIXED. {found.unfixed}")
    if found.fixed and len(found.fixed.difference) <= 2 * MOST_CHANGES:
        say(*found.fixed.difference)


def _report_trial(test: "BrakeTest") -> None:
    """Print the commands of a test's run, its ticks at which the base's command changes, and its last."""
    say(f"Test {test.number}, {test.name}.")
    if not (trial := test.trial):
        return
    say(
        *(f"  {key} = {value:.4g}" for key, value in trial.conditions.items()),
        "The robot starts at rest, with the piece at x = {:.3f}, y = {:.3f} m.".format(*trial.piece),
        "The controller asks for:",
        *(f"  {command.in_words('.4g')} from {time:.2f} s" for time, command in trial.orders),
    )
    pairs = zip([None, *trial.ticks], trial.ticks, strict=False)
    changes = [now for before, now in pairs if not before or before.command != now.command]
    step = 1 if any(order.command.sideways for order in trial.orders) else 2
    parts = [("speed", "sideways", "turn rate"), ("commanded speed", "commanded sideways", "commanded turn")]
    print_table(
        ["zone acting", "time (s)", *parts[0][::step], *parts[1][::step]],
        (
            [
                tick.zone or "",
                *(f"{value:z.2f}" for value in (tick.time, *tick.twist[::step], *tick.command[::step])),
            ]
            for tick in dict.fromkeys([*changes, trial.ticks[-1]])
        ),
    )
    endings = {"touch": "touched the piece", "tipped": "tipped over"}
    say(f"The robot {endings.get(trial.ending, f'kept {trial.gap:.3f} m from the piece')}.\n")
