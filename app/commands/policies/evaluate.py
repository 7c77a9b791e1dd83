"""`brakelab evaluate`."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Unpack

from typer import BadParameter, Exit, Option

from brakelab.app import options
from brakelab.app.outputs import claim_page, claim_with_plot
from brakelab.app.terminal import note, print_json, say, working
from brakelab.app.wording import for_command_line
from brakelab.common.defaults import DEFAULT_RISK, MAX_SLOWDOWN, POLICY_TIMEOUT
from brakelab.common.saving.whole_files import write_text

MOST_LISTED = 10  # new crashes of one policy


def evaluate(
    world: options.WorldName,
    policies: Annotated[list[str], options.policy(" Repeatable.")],
    n: Annotated[
        int | None, Option("-n", help="Episodes. Default: 1,000, or enough for --max-crash-rate.")
    ] = None,
    output: Annotated[
        Path | None, options.output("FILE", "Write each episode (.csv, .parquet) and a plot.")
    ] = None,
    max_crash_rate: Annotated[
        float | None, Option(metavar="P", help="Exit 1 unless every policy is shown to crash less than this.")
    ] = None,
    baseline: Annotated[
        Path | None,
        Option(metavar="EPISODES", help="Exit 1 on more crashes or less speed than in this earlier -o file."),
    ] = None,
    max_slowdown: Annotated[
        float, Option(metavar="SHARE", help="The share of the speed in --baseline that may be lost.")
    ] = MAX_SLOWDOWN,
    report: Annotated[Path | None, Option(metavar="PAGE.html", help="Write one offline page.")] = None,
    traces: Annotated[
        Path | None, Option(metavar="DIR", help="Write each observation and action to DIR/ticks.parquet.")
    ] = None,
    model: options.ModelFile = None,
    risk: Annotated[
        list[str],
        Option(
            metavar="P",
            help="The chance of a crash that the policy 'safe' may take. "
            "Repeat it, or give 0.001,0.01, for the curve of speed against risk.",
        ),
    ] = [str(DEFAULT_RISK)],  # noqa: B006  (Typer only reads it)
    task: options.TaskName = "stop",
    policy_timeout: options.PolicyTimeout = POLICY_TIMEOUT,
    settings: options.Settings = None,
    json: options.Json = False,
    force: options.Force = False,
    **simulating: Unpack[options.Simulating],
) -> None:
    """Count the crashes of policies that choose speeds, and optionally fail on too many."""
    from brakelab import agent
    from brakelab.agent.scoring.ticks import TICKS_FILE
    from brakelab.app.reports import report_details, report_scores
    from brakelab.learning.tables.dataset_format import check_table_output
    from brakelab.sim import load_described

    risks = options.numbers(",".join(risk), "--risk") or []
    ticks = traces and traces / TICKS_FILE
    if output and ticks and output.resolve() == ticks.resolve():
        raise BadParameter(f"'{output}' is where --traces writes. Choose another name", param_hint="--output")
    check_table_output(output, force=force)
    plot = output and claim_with_plot(output, force=force)
    claim_page(report, force=force)
    loaded = load_described(world, settings)
    with working("episodes") as progress:
        evaluation = agent.evaluate(
            loaded,
            policies,
            n,
            model=model,
            risk=risks,
            task=task,
            max_crash_rate=max_crash_rate,
            baseline=baseline,
            max_slowdown=max_slowdown,
            traces=traces,
            force=force,
            policy_timeout=policy_timeout,
            progress=progress,
            **simulating,
        )
        if report:
            from brakelab.app.pages.score_pages import evaluation_page

            write_text(report, evaluation_page(evaluation, world), force=force)
    if output and plot:
        from brakelab.app.figures.episodes import comparison_figure
        from brakelab.app.figures.style import saving

        with saving(comparison_figure(evaluation), plot, force=force):
            evaluation.save(output, force=force)
    failures = {name: list(map(for_command_line, why)) for name, why in evaluation.failures().items()}
    played: dict[str, Any] = {"model": model, "task": task, **simulating}
    replays = {
        each.policy: _replays(world, settings or [], each.policy, each.new_crashes, risks[0], played)
        for each in evaluation.comparisons
    }
    if json:
        summary = evaluation.summary()
        if failures:
            summary["gate"]["failures"] = failures
        for each in summary.get("baseline", ()):
            each["replays"] = replays[each["policy"]]
        print_json(summary)
    else:
        report_scores(evaluation)
        report_details(evaluation)
        if any(each.crashed.any() for each in evaluation.scores):
            say("\nTo see one, give `brakelab replay` or `watch` the same options, and --episode K.")
        for name, commands in replays.items():
            if commands:
                say(f"\nNew crashes of policy {name}, the hardest first:", *commands[:MOST_LISTED])
            if len(commands) > MOST_LISTED:
                say(f"and {len(commands) - MOST_LISTED:,} more, which --json lists")
        if report:
            say(f"\nWrote {report}.")
        if output:
            say(f"\nWrote {output} and {plot}.")
        if ticks:
            say(f"\nWrote every tick to {ticks}.")
    if failures:
        note("\n".join(f"Gate failed for {name}: {why}" for name in failures for why in failures[name]))
        raise Exit(1)
    if max_crash_rate is not None and not json:
        say(f"\nGate passed: each policy's crash rate is under {max_crash_rate:g}, with 95% confidence.")
    if baseline and not json:
        say("\nGate passed: no significant rise in crashes, and no slowdown beyond --max-slowdown.")


def _replays(
    world: str, settings: list[str], policy: str, episodes: list[int], risk: float, played: dict[str, Any]
) -> list[str]:
    """Return the command that replays each of these episodes."""
    name, own_risk = policy.split("@") if policy.startswith("safe@") else (policy, str(risk))
    words = [
        "brakelab",
        "replay",
        world,
        "--policy",
        name,
        *(["--risk", own_risk] if played["model"] else []),
    ]
    words += [f"--{key}={played[key]}" for key in ("task", "model", "seed", "timestep") if played[key]]
    words += [f"--set={each}" for each in settings]
    return [f"{shlex.join(words)} --episode {number}" for number in episodes]
