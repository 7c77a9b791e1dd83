"""`brakelab benchmark`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from brakelab.app import options
from brakelab.app.outputs import claim_page
from brakelab.app.terminal import print_json, print_table, say, working
from brakelab.common.defaults import POLICY_TIMEOUT
from brakelab.common.saving.whole_files import write_text


def benchmark(
    policies: Annotated[list[str], options.policy(" Repeatable. The policy 'safe' always plays.")],
    output: Annotated[Path | None, options.output("PAGE.html", "Write one offline page.")] = None,
    task: Annotated[str | None, Option(help="Play only the worlds of stop, approach or route.")] = None,
    workers: options.Workers = 1,
    policy_timeout: options.PolicyTimeout = POLICY_TIMEOUT,
    json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Score policies on a fixed suite of worlds, so that anyone can compare the results."""
    from brakelab import agent
    from brakelab.app.pages.score_pages import benchmark_page

    claim_page(output, force=force)
    with working("worlds") as progress:
        result = agent.benchmark(
            policies, task=task, policy_timeout=policy_timeout, workers=workers, progress=progress
        )
        if output:
            write_text(output, benchmark_page(result), force=force)
    if json:
        print_json(result.summary())
        return
    title, header, rows, notes = result.overview()
    say(f"{title}:\n")
    print_table(header, rows)
    say("", *notes, *([f"\nWrote {output}."] if output else []))
