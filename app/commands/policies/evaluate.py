"""`brakelab evaluate`."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import BadParameter, Exit, Option

from brakelab.app import options
from brakelab.app.outputs import claim_with_plot
from brakelab.app.terminal import note, print_json, say, working
from brakelab.app.wording import for_command_line
from brakelab.common.defaults import DEFAULT_RISK, POLICY_TIMEOUT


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
    traces: Annotated[
        Path | None, Option(metavar="DIR", help="Write each observation and action to DIR/ticks.parquet.")
    ] = None,
    model: options.ModelFile = None,
    risk: Annotated[
        list[str],
        Option(
            metavar="P",
            help="The chance of a crash that the safe policy may take. "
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
    from brakelab.worlds import load_world

    risks = options.numbers(",".join(risk), "--risk") or []
    ticks = traces and traces / TICKS_FILE
    if output and ticks and output.resolve() == ticks.resolve():
        raise BadParameter(f"'{output}' is where --traces writes. Choose another name", param_hint="--output")
    check_table_output(output, force=force)
    plot = output and claim_with_plot(output, force=force)
    loaded = load_world(world, settings)
    with working("episodes") as progress:
        evaluation = agent.evaluate(
            loaded,
            policies,
            n,
            model=model,
            risk=risks,
            task=task,
            max_crash_rate=max_crash_rate,
            traces=traces,
            force=force,
            policy_timeout=policy_timeout,
            progress=progress,
            **simulating,
        )
    if output and plot:
        from brakelab.app.figures.episodes import comparison_figure
        from brakelab.app.figures.style import saving

        with saving(comparison_figure(evaluation), plot, force=force):
            evaluation.save(output, force=force)
    failures = {name: list(map(for_command_line, why)) for name, why in evaluation.failures().items()}
    if json:
        summary = evaluation.summary()
        if failures:
            summary["gate"]["failures"] = failures
        print_json(summary)
    else:
        report_scores(evaluation)
        report_details(evaluation)
        if any(each.crashed.any() for each in evaluation.scores):
            say("\nTo see one, give `brakelab replay` or `watch` the same options, and --episode K.")
        if output:
            say(f"\nWrote {output} and {plot}.")
        if ticks:
            say(f"\nWrote every tick to {ticks}.")
    if failures:
        note("\n".join(f"Gate failed for {name}: {why}" for name in failures for why in failures[name]))
        raise Exit(1)
    if max_crash_rate is not None and not json:
        say(f"\nGate passed: every policy crashes less than {max_crash_rate:g}, with 95% confidence.")
