"""`brakelab stress`."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Option

from brakelab.app import options
from brakelab.app.outputs import claim_outputs
from brakelab.app.terminal import print_json, say, working
from brakelab.common.defaults import STRESS_EPISODES


def stress(
    world: options.WorldName,
    policy: Annotated[str, options.policy()],
    n: Annotated[
        int | None,
        Option(
            "-n",
            help=f"The most episodes to play. Default: {STRESS_EPISODES:,}, for rates down to 1e-7, "
            "or on a route 2,000, for rates down to 1e-4.",
        ),
    ] = None,
    output: Annotated[
        Path | None, options.output("FILE.json", "Save the report, for `replay --crash`.")
    ] = None,
    settings: options.Settings = None,
    json: options.Json = False,
    force: options.Force = False,
    **playing: Unpack[options.PlayingMany],
) -> None:
    """Estimate a crash rate too small to count, and find the likeliest crash."""
    from brakelab import agent
    from brakelab.app.reports import report_unproven
    from brakelab.sim import load_described

    claim_outputs(output, force=force)
    with working("episodes") as progress:
        report = agent.stress(load_described(world, settings), policy, n, progress=progress, **playing)
    if output:
        report.save(output, force=force)
    if json:
        print_json(report.summary())
        return
    rate, (low, high), episodes = report.crash_rate, report.interval, report.episodes
    if report.likeliest is None:
        say(f"No crash found in {episodes:,} episodes: the rate is under {high:.2g}.")
    else:
        say(f"Crash rate {rate:.2g} (95% interval {low:.2g} to {high:.2g}), from {episodes:,} episodes.")
    if report.counted_upper > 2 * high:
        say("The search can miss crashes that no near miss leads to.")
        say(f"With those too, the rate is under {report.counted_upper:.2g}.")
    report_unproven(policy, report.claim)
    if report.likeliest is None:
        return
    say("\nThe likeliest crash" + (":" if report.likeliest.conditions else " needs no drawn condition."))
    for key, value in report.likeliest.conditions.items():
        say(f"  --set {key}={value!r}")
    if report.likeliest.luck:
        say("It also depends on the sensor's errors, which the report holds.")
    how = f"--crash {output}" if output else "--crash REPORT, once you have saved this report with -o"
    say(f"\nSee it with `brakelab replay` or `watch`: the same world and policy, and {how}.")
